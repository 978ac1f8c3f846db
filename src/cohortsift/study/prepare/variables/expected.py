"""A study's expected correlations: read, turned to its own coding, and checked for a leak."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats

from cohortsift import checks
from cohortsift.cohort import Cohort, Table, Variable
from cohortsift.errors import InputError, listing
from cohortsift.readers.codebooks.expectations import (
    ASSOCIATION,
    TOWARDS,
    ExpectationFile,
    read_expectations,
)
from cohortsift.runs.checksums import input_checksum
from cohortsift.runs.loading import stored_summary
from cohortsift.selection.base import Training
from cohortsift.selection.guided.explanation import correlations_of

#: Rows × the mean squared gap to these rows' own correlations is 1 or more for an independent
#: source. Under this, the values are those correlations, rounded.
_COPIED = 0.02
#: Variables are correlated, so they count as half as many independent ones, and at most so many.
_MOST_INDEPENDENT, _FEWEST_COMPARED, _BEYOND_LUCK = 30, 5, 1e-4
_REMEDY = "so the folds would not be honest. Take them from other people, or from cohortsift ask."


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
    return bool(stats.chi2.cdf(misfit * freedom, freedom) < _BEYOND_LUCK)
