"""The table of the cohort by outcome, with small counts masked before anything is stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.appraisal.masking import OTHER_SETS, WITHHELD, masked_rows
from cohortsift.cohort import NO_ANSWER, OTHERS, Code, Cohort, Kind, Persons, Variable, as_code
from cohortsift.models.coding import CARRIERS, COPIES
from cohortsift.study.prepare import People, Study
from cohortsift.study.prepare.people.persons import persons_of
from cohortsift.study.prepare.people.subgroups import answers_to_show

Columns = Mapping[str, NDArray[np.bool_]]
#: Of a model's variables, the table has the first so many.
MOST_DESCRIBED = 25
_MOST_LEVELS = 8
_MEAN, _MEDIAN = "Mean (SD)", "Median (quartiles)"
#: Past this skewness, a mean and SD mislead.
_SKEWED = 1


def table_columns(study: Study, external: People | None) -> Columns:
    """The training rows by outcome, and then each other set, among the study's and then its rows.

    No row is in two columns, or their differences would give masked counts away.
    """
    outcome, n_external = study.people.outcome, len(external.outcome) if external else 0
    is_held = np.isin(np.arange(len(outcome)), study.final.test)
    columns = {name: rows & ~is_held for name, rows in outcome.columns().items()}
    columns = {name: np.pad(rows, (0, n_external)) for name, rows in columns.items()}
    is_external = np.arange(len(outcome) + n_external) >= len(outcome)
    others = zip(OTHER_SETS, (np.pad(is_held, (0, n_external)), is_external), strict=True)
    return columns | {
        name + " (set)" * (name in columns): rows for name, rows in others if rows.any()
    }


def describe_sets(study: Study, external: People | None, names: Sequence[str]) -> pd.DataFrame:
    cohort, names = study.people.cohort, list(dict.fromkeys(names))
    theirs = {name: external.column(cohort.variable(name)) for name in names} if external else {}
    groups = table_columns(study, external)
    numbers, min_count = study.persons.numbers, study.settings.min_count
    if external:
        numbers = np.append(numbers, numbers.max() + 1 + persons_of(external, min_count).numbers)
    return cohort_table(cohort, groups, names, min_count, theirs, numbers)


def cohort_table(
    cohort: Cohort,
    groups: Columns,
    names: Sequence[str],
    min_count: int,
    more_rows: Mapping[str, pd.Series | None] | None = None,
    person_numbers: NDArray[np.intp] | None = None,
    summaries: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Counts and shares for answers, a summary for measurements; a column a group of rows.

    ``summaries`` has each variable's first row in another table, whose mean or median to match.
    """
    values, rows = cohort.columns(names), []
    for variable in map(cohort.variable, names):
        answers = values[variable.name]
        if (more := (more_rows or {}).get(variable.name)) is not None:
            answers = pd.concat([answers, more], ignore_index=True)
        within = {name: each[: len(answers)] for name, each in groups.items()}
        numbers = np.arange(len(answers)) if person_numbers is None else person_numbers
        persons = Persons(numbers[: len(answers)], min_count)
        found = _rows(variable, answers, within, persons, (summaries or {}).get(variable.name))
        rows += [(variable.name, variable.wording, *row) for row in found]
    return pd.DataFrame(rows, columns=["variable", "wording", "level", *map(cohort_column, groups)])


def cohort_column(group: str) -> str:
    return f"{group} (outcome)" if group in ("variable", "wording", "level") else group


def _rows(
    variable: Variable, answers: pd.Series, groups: Columns, persons: Persons, title: str | None
) -> Iterator[tuple[str, ...]]:
    unordered = variable.kind in (Kind.NOMINAL, Kind.BINARY) or answers.dtype.kind not in "biuf"
    if variable.kind is Kind.GENOTYPE:
        answers = answers.round()
    counts = {}
    # The mean of two values would give their counts away.
    is_measured = variable.kind is Kind.NUMERIC or title in (_MEAN, _MEDIAN)
    is_short = answers.nunique() <= (2 if is_measured else _MOST_LEVELS)
    if unordered or is_short or _are_codes(variable):
        counts = _levels(variable, answers, persons)
    else:
        if title not in (_MEAN, _MEDIAN):
            title = _MEDIAN if abs(answers.astype(float).skew()) > _SKEWED else _MEAN
        summary = _median if title == _MEDIAN else _mean
        own = [rows for name, rows in groups.items() if not name.startswith(OTHER_SETS)]
        decimals = _decimals(answers[np.any(own, axis=0)].astype(float), title)
        cells = (
            summary(answers[each], persons.take(each), decimals) if each.any() else ""
            for each in groups.values()
        )
        yield (title, *cells)
    if answers.isna().any():
        counts[NO_ANSWER] = answers.isna().to_numpy()
    columns = [
        masked_rows([rows & each for rows in counts.values()], each.sum(), persons)
        # Among fewer people, the zeros would tell what each of them answered.
        if persons.count(each) >= persons.min_count
        else [WITHHELD if each.any() else ""] * len(counts)
        for each in groups.values()
    ]
    yield from zip(counts, *columns, strict=True)


def _are_codes(variable: Variable) -> bool:
    """Whether a scale's numbers only stand for its answers, as 5 may for "60 to 69 years"."""
    named = [code for code, label in variable.choices.items() if label not in ("", str(code))]
    return variable.kind is Kind.ORDINAL and len(named) > _MOST_LEVELS


def _levels(
    variable: Variable, answers: pd.Series, persons: Persons
) -> dict[str, NDArray[np.bool_]]:
    """Rare answers that no codebook lists are pooled: their very text could point to someone."""
    places, given = pd.factorize(answers)
    codes = pd.Series(np.array([*map(as_code, given), None], object)[places], dtype=object)
    if variable.kind is Kind.GENOTYPE and not variable.choices:
        copies = dict[Code, str](enumerate(CARRIERS if variable.carrier else COPIES))
        variable = replace(variable, choices=copies)
    choices, shown = variable.choices, answers_to_show(variable, codes, persons, _MOST_LEVELS)
    levels: dict[str, NDArray[np.bool_]] = {}
    for code in shown:
        label = choices.get(code) or str(code)
        taken = label in (*levels, NO_ANSWER, OTHERS)
        levels[f"{label} ({code})" if taken else label] = (codes == code).to_numpy()
    if (rest := codes.notna() & ~codes.isin(shown)).any():
        levels[OTHERS] = rest.to_numpy()
    return levels


def _decimals(numbers: pd.Series, title: str | None) -> int:
    """For a whole row of the table: three digits of the SD, or two of the quartiles' distance."""
    low, middle, high = numbers.quantile([0.25, 0.5, 0.75])
    digits, spread = (1, high - low or abs(middle)) if title == _MEDIAN else (2, numbers.std())
    return int(np.clip(digits - np.floor(np.log10(spread if spread > 0 else 1)), 0, 6))


def _mean(numbers: pd.Series, persons: Persons, decimals: int) -> str:
    if persons.count(numbers.notna()) < max(persons.min_count, 2):
        return WITHHELD
    return f"{numbers.mean():,.{decimals}f} ({numbers.std():,.{decimals}f})"


def _median(numbers: pd.Series, persons: Persons, decimals: int) -> str:
    """Each quartile needs enough people beyond it to be no one's in particular."""
    if persons.count(numbers.notna()) < 2 * max(persons.min_count, 2):
        return WITHHELD
    middle, low, high = numbers.astype(float).quantile([0.5, 0.25, 0.75])
    return f"{middle:,.{decimals}f} ({low:,.{decimals}f} to {high:,.{decimals}f})"
