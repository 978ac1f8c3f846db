"""A study's expected correlations: their file, their check for a leak, and what they did.

The file is written by ``ask``, or is a run's evidence.csv, or is typed by hand.
``selection.guided.expectations`` has the method that uses them.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import chdtr, ndtri

from cohortsift import checks
from cohortsift.appraisal.rivals import signed
from cohortsift.cohort import Cohort, Table, Variable
from cohortsift.errors import InputError, listing
from cohortsift.readers.columns.numbers import decimal_marks, number
from cohortsift.readers.formats.frames import sheet_of_frame
from cohortsift.readers.formats.tables import read_table
from cohortsift.readers.writing import unguarded
from cohortsift.runs import record
from cohortsift.runs.files import input_checksum
from cohortsift.runs.loading import stored_summary
from cohortsift.selection.base import Training
from cohortsift.selection.guided.explanation import correlations_of
from cohortsift.stats.intervals import Estimate
from cohortsift.wording.concepts import Matches
from cohortsift.wording.concepts.table import SHIPPED_VERSION

VARIABLE, EXPECTED, TOWARDS = "variable", "expected", "towards"
#: The columns of a run's evidence.csv: with signs, and in format 1 without.
CORRELATION, ASSOCIATION = "correlation", "association"
#: What that run itself expected and took a variable to be, which the next one does not borrow.
GIVEN, CONCEPT = "was_expected", "concept"
#: What the table of concepts expected, where a file's values stand under ``GIVEN``.
BY_TABLE = "table_expected"
#: What ``ask`` notes in every row.
ABOUT = ("outcome", "population", "model", "date")
_BLANKS = {"", "na", "n/a", "nan", "null", "none", "-", "?"}
#: Rows × the mean squared gap to these rows' own correlations is 1 or more for an independent
#: source. Under this, the values are those correlations, rounded.
_COPIED = 0.02
#: Variables are correlated, so they count as half as many independent ones, and at most so many.
_MOST_INDEPENDENT, _FEWEST_COMPARED, _BEYOND_LUCK = 30, 5, 1e-4
_REMEDY = "so the folds would not be honest. Take them from other people, or from cohortsift ask."
#: A pick rests on expectation if its own correlation is within this many standard errors of 0.
_UNREMARKABLE = 2
#: A surprise is at least so far from what was expected, however many rows there are.
_LEAST_SURPRISE = 0.15


@dataclass(frozen=True)
class ExpectationFile:
    source: str
    #: Every column as text, by variable, under headers in lower case.
    cells: pd.DataFrame
    #: The column that was read, and its numbers; NaN where it is blank.
    column: str
    values: pd.Series

    @property
    def is_evidence(self) -> bool:
        return self.column in (CORRELATION, ASSOCIATION) and "picked" in self.cells

    def noted(self, column: str) -> list[str]:
        """The different entries of a column, in the rows that have a value."""
        cells = self.cells.get(column, pd.Series("", self.cells.index))
        return [each for each in cells[self.values.notna()].unique() if each]


def read_expectations(source: Path | pd.DataFrame, outcome: str = "") -> ExpectationFile:
    """Of several columns of numbers, the one that is named after the outcome is read."""
    sheet = read_table(source) if isinstance(source, Path) else sheet_of_frame(source)
    cells = pd.DataFrame(
        {each.name.casefold(): [*map(unguarded, each.texts())] for each in sheet.columns},
        dtype=object,
    )
    key = next((each for each in (VARIABLE, "name") if each in cells), next(iter(cells), ""))
    if cells.shape[1] < 2 or number(list(cells)[1].replace(",", ".")) is not None:
        raise InputError(
            f"{sheet.source} must begin with the header {VARIABLE},{EXPECTED} and then have a row "
            "for each variable."
        )
    cells = cells[cells[key] != ""].set_index(key).rename_axis(VARIABLE)
    if len(repeated := cells.index[cells.index.duplicated()].unique()):
        raise InputError(f"{sheet.source} lists {listing(repeated)} more than once. Keep one row.")
    texts = cells[column := _column_to_read(list(cells), outcome, sheet.source)]
    marks = decimal_marks(texts.tolist())
    # In a column of correlations, 0,125 and 1,000 have a decimal comma too.
    decimal = "," if "." not in marks and texts.str.contains(",").any() else "."
    values = pd.Series([number(each, decimal) for each in texts], cells.index, dtype=float)
    if (faulty := ~np.isfinite(values) & ~texts.str.casefold().isin(_BLANKS)).any():
        raise InputError(
            f'In {sheet.source}, "{column}" is no number for {listing(cells.index[faulty])}. Give '
            "a correlation such as -0.25, with one decimal mark throughout, or leave it blank."
        )
    return ExpectationFile(sheet.source, cells, column, values)


def _column_to_read(columns: list[str], outcome: str, source: str) -> str:
    others = [each for each in columns if each not in ("wording", "text", TOWARDS, *ABOUT)]
    for found in (
        *([each] for each in (EXPECTED, CORRELATION, ASSOCIATION, outcome.casefold())),
        [each for each in others if re.search(rf"_{re.escape(each)}$", outcome.casefold())],
        others,
    ):
        if len(found) == 1 and found[0] in columns:
            return found[0]
    raise InputError(
        f"{source} has the columns {listing(columns)}. Name the one with the expected correlations "
        f'"{EXPECTED}".'
    )


@dataclass(frozen=True)
class Expected:
    #: By candidate, for those that have one.
    values: pd.Series
    source: str
    #: Whether they are an earlier run's evidence; and whether that has signs, as format 1 has not.
    borrowed: bool
    signed: bool
    #: The language models that gave them, and when.
    models: list[str]
    dates: list[str]
    #: Whether they match the training rows better than another source could.
    too_close: bool

    @classmethod
    def of(
        cls, source: Path | pd.DataFrame, cohort: Cohort, training: Training, outcome: str
    ) -> Self:
        file, table = read_expectations(source, outcome), training.table
        if isinstance(source, Path) and file.is_evidence:
            _refuse_own_run(source, cohort)
        values = _in_our_coding(file, table, cohort)
        if not values.any():
            raise InputError(
                f"{file.source} has no expected correlation, other than 0, for any candidate. Its "
                f"first column must have their names, such as {listing(table.names[:3])}."
            )
        signed = file.column != ASSOCIATION
        too_close = _is_too_close(values, signed, training, file.source)
        models, dates = file.noted("model"), sorted(file.noted("date"))
        return cls(values, file.source, file.is_evidence, signed, models, dates, too_close)


def ends_of(table: Table, at: int, variable: Variable) -> tuple[str, str]:
    """The answers that a negative and a positive correlation point to; empty for plain numbers."""
    if variable.alleles and variable.alleles[1]:
        return variable.alleles[1], variable.alleles[0]
    numbered = sorted(code for code in variable.choices if not isinstance(code, str))
    codes = table.levels.get(variable.name, numbered)
    if len(codes) < 2 or (table.nominal[at] and len(codes) > 2):
        return "", ""
    low, high = (variable.choices.get(code, str(code)) for code in (codes[0], codes[-1]))
    return low, high


def _in_our_coding(file: ExpectationFile, table: Table, cohort: Cohort) -> pd.Series:
    folded = pd.Series(list(cohort.variables), [name.casefold() for name in cohort.variables])
    ours = folded[~folded.index.duplicated(keep=False)].to_dict()
    given = file.values.dropna()
    names = [
        name if name in cohort.variables else ours.get(name.casefold()) for name in given.index
    ]
    unknown = [theirs for theirs, name in zip(given.index, names, strict=True) if name is None]
    if unknown and len(unknown) < len(given) and not file.is_evidence:
        checks.warn(
            "unknown-variables",
            f"{file.source} names {listing(unknown)}, which the data lack. That was passed over.",
        )
    positions, values = {name: at for at, name in enumerate(table.names)}, {}
    for (theirs, value), name in zip(given.items(), names, strict=True):
        if name in values:
            raise InputError(f'{file.source} lists "{name}" more than once. Keep one row.')
        if name in positions:
            low, high = ends_of(table, positions[name], cohort.variable(name))
            towards = file.cells.at[theirs, TOWARDS].casefold() if TOWARDS in file.cells else ""
            is_turned = towards == low.casefold() != high.casefold() and file.column != ASSOCIATION
            values[name] = -value if is_turned else value
    return pd.Series(values, dtype=float)


def _refuse_own_run(path: Path, cohort: Cohort) -> None:
    theirs = stored_summary(path.resolve().parent.parent).get("inputs", ())
    ours = {input_checksum(each) for each in cohort.sources[:1] if each.is_file()}
    if ours & {each["sha256"] for each in theirs}:
        raise InputError(f"{path.name} is from a run that read this very data file, {_REMEDY}")


def _is_too_close(values: pd.Series, signed: bool, training: Training, source: str) -> bool:
    own = correlations_of(training, training.table.positions(values.index))
    own = own if signed else own.abs()
    gaps = (np.arctanh(own.clip(-0.99, 0.99)) - np.arctanh(values.clip(-0.99, 0.99))).dropna()
    if len(gaps) < _FEWEST_COMPARED:
        return False
    # Sizes agree more easily than signed values do.
    misfit = len(training.table) * (gaps**2).mean() * (1 if signed else 3)
    if misfit < _COPIED:
        raise InputError(f"The values in {source} are these rows' own correlations, {_REMEDY}")
    freedom = min(len(gaps) / 2, _MOST_INDEPENDENT)
    return bool(chdtr(freedom, misfit * freedom) < _BEYOND_LUCK)


def expectations_entry(
    expected: Expected | None,
    concepts: Matches | None,
    training: Training,
    evidence: pd.DataFrame,
    picked_anyway: Collection[str],
    gain: Estimate,
    followed: float,
) -> record.Expectations:
    """``picked_anyway`` are the picks without them, and ``gain`` is the headline's over those."""
    table = evidence.set_index("variable").dropna(subset=CORRELATION)
    by_table = table.get(BY_TABLE, pd.Series(np.nan, table.index))
    table = table.assign(**{BY_TABLE: by_table}).dropna(subset=[GIVEN, BY_TABLE], how="all")
    ordered = training.table.has_order[training.table.positions(table.index)]
    has_sign = ordered & (expected is None or expected.signed) & (training.outcome.n_scores == 1)
    observed, given = (table[key].where(has_sign, table[key].abs()) for key in (CORRELATION, GIVEN))
    # The table takes the outcome's direction from the rows, and its values are already turned.
    followed = followed if expected else abs(followed)
    error = (len(training.table) if training.groups is None else len(set(training.groups))) ** -0.5
    turned = (-given if followed < 0 else given).where(given != 0).fillna(table[BY_TABLE])
    leaning = table["picked"] & ~table.index.isin(picked_anyway) & (turned.abs() > 0)
    leaning &= observed * np.sign(turned).where(has_sign, 1) < _UNREMARKABLE * error
    is_given = given.notna()
    what = "expectations" if expected else "built-in expectations"
    sentence = _on_gain(gain, training.outcome.metrics[0].label, what)
    if expected:
        sentence += f" {_on_signs(followed, bool(has_sign[is_given].any()))}"
    return record.Expectations(
        source=expected.source if expected else None,
        borrowed=bool(expected and expected.borrowed),
        models=expected.models if expected else [],
        dates=expected.dates if expected else [],
        variables=len(expected.values) if expected else len(table),
        followed=followed,
        gain=gain,
        rest_on_them=list(table.index[leaning]),
        # The table is too broad for a gap to be a finding.
        surprises=surprises(observed[is_given], given[is_given], error) if expected else [],
        too_close=bool(expected and expected.too_close),
        sentence=sentence,
        concepts=concepts_entry(concepts),
    )


def concepts_entry(found: Matches | None) -> record.Concepts | None:
    if found is None:
        return None
    return record.Concepts(
        version=found.version,
        outcome=found.outcome,
        variables=len(found.rows),
        edited=found.version != SHIPPED_VERSION,
    )


def surprises(observed: pd.Series, given: pd.Series, error: float) -> list[str]:
    """The furthest first. The scale of ``given`` is free, so it is matched to the data's.

    >>> observed = pd.Series({"a": 0.31, "b": 0.19, "c": -0.2, "d": -0.3, "e": 0.3})
    >>> surprises(observed, pd.Series({"a": 0.3, "b": 0.2, "c": -0.2, "d": 0.2, "e": 0.3}), 0.05)
    ['d']
    """
    if not given.any():
        return []
    at_our_scale = given * observed.abs().nlargest(5).mean() / given.abs().nlargest(5).mean()
    gaps = (observed - at_our_scale).abs()
    bar = max(_LEAST_SURPRISE, -ndtri(0.025 / len(gaps)) * error)
    # A strong variable that is only stronger or weaker than expected is not counted.
    clear = (gaps > bar) & (gaps > 2 / 3 * np.maximum(observed.abs(), at_our_scale.abs()))
    return list(gaps[clear].sort_values(ascending=False, kind="stable").index)


def _on_gain(gain: Estimate, label: str, what: str) -> str:
    figures = f"the cross-validated {label} changed by {signed(gain)}"
    if gain.low > 0 or gain.high < 0:
        return f"The {what} {'helped' if gain.low > 0 else 'did harm'}: {figures}."
    if max(-gain.low, gain.high) < 0.01:
        return f"The {what} made little difference: {figures}."
    return f"These data are too few to show whether the {what} helped: {figures}."


def _on_signs(followed: float, has_signs: bool) -> str:
    if not has_signs:
        return "Only their sizes could be used."
    if followed < -0.3:
        return "Most of their signs were wrong, and were reversed. Check what a case is."
    how = "closely" if followed > 0.7 else "in part" if followed > 0.3 else "little"
    return f"The training rows led the method to follow their signs {how}."
