"""A model's variables that are worked out from other columns, its inputs."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import OTHERS, Code, Cohort, Kind, Persons, Table, as_code, in_order
from cohortsift.cohort.answers import impersonal, matching_codes
from cohortsift.errors import counted, listing
from cohortsift.formula import Formula
from cohortsift.models.coding import Coding, Recoded, table_of


def input_coding(
    name: str, formulas: Collection[Formula], cohort: Cohort, persons: Persons
) -> Coding:
    """A formula can score any listed answer, even one that nobody gave.

    Words that few people gave, and that no formula names, might point to them, and are not kept.
    """
    variable, answers = cohort.variables[name], cohort.column(name)
    coding = Coding.of(variable, Table.of_cohort(cohort, [name]), 0, persons)
    if coding.levels is None or coding.ordered:
        return coding
    kept: set[Code] = {*impersonal(variable, coding.levels), *map(as_code, persons.common(answers))}
    kept |= {each for each in coding.levels if not isinstance(each, str)}
    for wanted in {each for formula in formulas for each in formula.answers(name)}:
        kept.update(matching_codes(wanted, answers, variable.choices))
    if variable.kind is Kind.BINARY and kept <= {0, 1}:
        kept |= {0, 1}
    levels = in_order(kept)
    choices = [(code, label) for code, label in coding.choices if code in kept]
    if not kept.issuperset(coding.levels):
        levels, choices = [*levels, OTHERS], [*choices, (OTHERS, OTHERS)]
    return coding.model_copy(update={"levels": levels, "known": levels, "choices": choices})


def worked_out(
    answers: Recoded,
    asked: Sequence[Coding],
    variables: Sequence[Coding],
    derived: Mapping[str, Formula],
) -> Recoded:
    """The variables, from the answers to what is asked. Each takes on its inputs' flags."""
    given = pd.DataFrame(
        {
            each.name: codes_of(each, values)
            for each, values in zip(asked, answers.table.dense.T, strict=True)
        }
    )
    labels, columns = {each.name: dict(each.choices) for each in asked}, {}
    uses, undefined = np.zeros((len(asked), len(variables)), bool), list[str]()
    has_no_value = np.zeros((len(given), len(variables)), bool)
    for at, variable in enumerate(variables):
        name, formula = variable.name, derived.get(variable.name)
        uses[:, at] = given.columns.isin(formula.names if formula else [name])
        if formula:
            columns[name], has_no_value[:, at] = formula.on(given, labels)
            undefined += [name] * bool(has_no_value[:, at].any())
        else:  # As an input too, it was asked for with answers that the model pools.
            is_kept = given[name].isna() | given[name].isin(variable.known or given[name])
            columns[name] = given[name] if is_kept.all() else given[name].where(is_kept, OTHERS)
    if n_rows := has_no_value.any(axis=1).sum():
        checks.caution(
            "no-value",
            f"In {counted(n_rows, 'row')}, {listing(undefined)} has no value, as with the "
            "logarithm of 0 or a division by 0.",
            columns=undefined,
            rows=n_rows,
        )
    table = table_of(pd.DataFrame(columns), variables)
    unseen, outside, far = (each @ uses for each in (answers.unseen, answers.outside, answers.far))
    return Recoded(table, unseen, outside, far | has_no_value, {})


def codes_of(coding: Coding, values: np.ndarray) -> np.ndarray:
    """A table holds an answer as its place among the levels."""
    if coding.levels is None:
        return values
    has_words = any(isinstance(each, str) for each in coding.levels)
    codes = np.array([*coding.levels, np.nan], object if has_words else float)
    return np.asarray(codes[np.nan_to_num(values, nan=-1).astype(np.intp)])
