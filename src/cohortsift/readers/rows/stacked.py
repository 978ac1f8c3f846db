"""Files that hold a cohort several times over, once for each imputation of its missing values.

Such a file is folded before its columns are read, so that it reads as the original data would. The
imputed values are kept apart, as only a table that pools them may use them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, FrameBlock, Kind, Variable
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers.columns.numbers import decimal_marks, number
from cohortsift.readers.columns.texts import words_of
from cohortsift.readers.sheet import Column, Field, Sheet

STACKED = "stacked-imputations"
#: The imputation's number as mice, SPSS, Stata, Stata's ice and SAS name it, with 0 for the
#: original rows; and the columns that they add beside it, of which the first three number people.
_NUMBERS = {".imp", "imputation_", "_mi_m", "_mj", "_imputation_"}
_ADDED = (".id", "_mi_id", "_mi", "_mi_miss")
#: Names that count only if the rows agree. A trial's "IMP" is its drug, with two or three arms.
_PERHAPS = re.compile(r"(x )?(imput\w*( \w+)?|imp ?(no|nr|num|number|id|set)?|mi m)")
_FEWEST_FOR_IMP = 4
#: The imputations of one person agree in all that was measured. That is at least this share of the
#: cells in which strangers would differ.
_LEAST_SAME = 0.4
#: No variable is imputed for more than this share of people.
_MOST_IMPUTED = 0.9
#: An imputed answer is often the same in all imputations if they are fewer than this; or if, for
#: over this share of people, it is the same in all but one.
_ENOUGH_TO_TELL, _MOST_NEAR_MISSES = 5, 0.03
#: A column has at most so many ways to write no answer.
_MOST_CODES = 4
_WHY = "added by imputing"


@dataclass(frozen=True)
class ImputedBlock:
    """A file's own imputations. It follows a cohort's rows, and adds no variable."""

    #: For each imputation: the columns that have imputed values.
    frames: Sequence[pd.DataFrame]
    variables: Sequence[Variable] = ()

    @property
    def n_rows(self) -> int:
        return len(self.frames[0])

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        return self.frames[0][[]]

    def calls(self, names: Sequence[str]) -> None:
        return None

    def take(self, rows: NDArray[Any]) -> "ImputedBlock":
        return ImputedBlock([each.reindex(rows).reset_index(drop=True) for each in self.frames])


@dataclass(frozen=True)
class Stack:
    #: By name: a column's cells in the folded sheet, and as imputations by people.
    cells: dict[str, tuple[NDArray[Any], NDArray[Any]]]

    def beside(self, cohort: Cohort, decimal: str | None) -> Cohort:
        """A cell means what it does in the folded sheet. One that is not there is a number."""
        if not (self.cells and isinstance(block := cohort.blocks[0], FrameBlock)):
            return cohort
        drawn = {}
        for name in filter(block.values.columns.__contains__, self.cells):
            folded, imputed = self.cells[name]
            places, texts = pd.factorize(imputed.ravel())
            mark = decimal or ("," if "," in decimal_marks(texts) else ".")
            meanings = dict(zip(folded, block.values[name].astype(object), strict=True))
            values = [meanings[each] if each in meanings else _finite(each, mark) for each in texts]
            drawn[name] = np.array(values, object)[places].reshape(imputed.shape)
        frames = [
            pd.DataFrame(dict(zip(drawn, each, strict=True)))
            for each in zip(*drawn.values(), strict=True)
        ]
        return replace(cohort, blocks=(*cohort.blocks, ImputedBlock(frames))) if frames else cohort


def _finite(cell: str, decimal: str) -> float | None:
    return value if (value := number(cell, decimal)) is None or np.isfinite(value) else None


def unstack(sheet: Sheet) -> Stack:
    """Leave a row for each person, with a blank where a value was imputed."""
    if checks.is_as_is(STACKED) or not len(sheet.rows):
        return Stack({})
    _refuse_wide(sheet)
    for column in (each for each in sheet.columns if "m" in each.name[:9].casefold()):
        is_certain = column.name.casefold() in _NUMBERS
        if not (is_certain or _PERHAPS.fullmatch(name := words_of(column.name))):
            continue
        numbers = _numbers(column)
        count = 0 if numbers is None else len(np.unique(numbers[numbers > 0]))
        if not is_certain and count < (_FEWEST_FOR_IMP if name == "imp" else 2):
            continue
        if numbers is not None and (rows := _lined_up(sheet, column, numbers)) is not None:
            if is_certain or not (changing := _remeasured(sheet, column, rows)):
                count += count < len(rows) and _starts_imputed(sheet, column, rows)
                return _fold(sheet, column, rows, count)
            checks.stop(
                STACKED,
                f'"{column.name}" may number imputations, but {listing(changing)} changes with it '
                "for nearly everyone, as in repeated measures. If it does number them, name it "
                '".imp".',
                as_is="If it is an ordinary variable",
            )
        if is_certain:
            checks.stop(
                STACKED,
                f'"{column.name}" numbers imputations, but the rows of {sheet.source} do not line '
                "up as the same people in each. Export all the rows again, unsorted or with an id.",
                as_is="If it is an ordinary variable",
            )
    return Stack({})


def _refuse_wide(sheet: Sheet) -> None:
    names = set(sheet.names)
    if "_mi_miss" in names and any(f"_1_{name}" in names for name in names):
        raise InputError(
            f"{sheet.source} has Stata's imputations side by side, in columns that begin with _1_. "
            'Stack them with "mi convert flong", and save the file again.'
        )


def _numbers(column: Column) -> NDArray[np.intp] | None:
    """SPSS labels 0 as "Original data"."""
    values = [0 if "original" in each.casefold() else number(each) for each in column.cells]
    numbers = np.array(values, float)[column.codes]
    return numbers.astype(np.intp) if ((numbers >= 0) & (numbers % 1 == 0)).all() else None


def _lined_up(sheet: Sheet, counter: Column, numbers: NDArray[np.intp]) -> NDArray[np.intp] | None:
    """Imputations by people: each one's row. None if the rows are no copies of the same people."""
    copy = np.unique(numbers, return_inverse=True)[1]
    sizes, others = np.bincount(copy), [each for each in sheet.columns if each is not counter]
    for key in sorted(others, key=lambda each: each.name not in _ADDED):
        if len(key.cells) >= sizes[0] == len(key.counts()) and key.filled().all():
            person = pd.factorize(key.distinct_codes())[0]
            if len(np.unique(person * len(sizes) + copy)) == len(copy):
                break
    else:  # SPSS adds no id, and keeps the order of the rows.
        person = pd.Series(copy).groupby(copy).cumcount().to_numpy()
        if np.ptp(sizes):
            return None
    rows = np.full((len(sizes), sizes[0]), -1)
    rows[copy, person] = np.arange(len(copy))
    if (rows < 0).any() and numbers.min() > 0:
        return None
    # Stata's mlong repeats only those who lack a value.
    rows = np.where(rows < 0, rows[0], rows)[:, np.argsort(rows[0])]
    imputed = rows[int(numbers.min() == 0 and len(rows) > 2) :]
    # Strangers also agree, on whatever is rare.
    strangers = np.random.default_rng(0).permuted(imputed, axis=1)
    ours, theirs = (
        sum(_differs(each, copies).mean() for each in others) for copies in (imputed, strangers)
    )
    # A measured value never changes. If some do in every column, the order has slipped somewhere.
    has_slipped = numbers.min() == 0 and all(
        (_differs(each, rows) & each.filled()[rows[0]]).any() or len(each.counts()) < 2
        for each in others
    )
    return rows if others and ours <= (1 - _LEAST_SAME) * theirs and not has_slipped else None


def _differs(column: Column, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
    """For each person."""
    return np.asarray(np.ptp(column.distinct_codes()[rows], axis=0) > 0)


def _remeasured(sheet: Sheet, counter: Column, rows: NDArray[np.intp]) -> list[str]:
    """The columns that change for nearly everyone, other than a number for each row."""
    return [
        each.name
        for each in sheet.columns
        if each is not counter
        and _differs(each, rows).mean() > _MOST_IMPUTED
        and not (len(each.counts()) == len(sheet.rows) and all(map(str.isdigit, each.counts())))
    ]


def _starts_imputed(sheet: Sheet, counter: Column, rows: NDArray[np.intp]) -> bool:
    """Python counts imputations from 0. Original rows have a blank or a code where they differ."""
    lead = 0
    for column in (each for each in sheet.columns if each is not counter):
        differs, texts = _differs(column, rows[1:]), column.texts()
        if differs.any() and not differs.all():
            first = pd.Series(texts[rows[0, differs]])
            is_code = ~first.isin(texts[rows[1:]].ravel()) & (first.nunique() <= _MOST_CODES)
            lead += len(first) - 2 * (is_code | (first == "")).sum()
    return bool(lead > 0)


def _near_misses(column: Column, rows: NDArray[np.intp]) -> float:
    """The share of people for whom one imputation alone differs."""
    cells = column.distinct_codes()[rows]
    return float(np.mean((cells != np.median(cells, axis=0)).sum(axis=0) == 1))


def _fold(sheet: Sheet, counter: Column, rows: NDArray[np.intp], count: int) -> Stack:
    has_originals, cells, columns = len(rows) > count, {}, []
    is_unclear = count < _ENOUGH_TO_TELL
    for column in sheet.columns:
        folded, differs = column.take(rows[0]), _differs(column, rows)
        if column is counter or column.name in _ADDED:
            folded = replace(folded, field=Field(kind=Kind.TEXT, set_aside=_WHY))
        elif differs.any():
            if not has_originals:
                folded = folded.blanked(differs).take(slice(None))
                is_unclear |= _near_misses(column, rows) > _MOST_NEAR_MISSES
            if count > 1 and not differs.all():  # That is the number of the row.
                cells[column.name] = folded.texts(), column.texts()[rows[-count:]]
        columns.append(folded)
    n_repeats = len(sheet.rows) - rows.shape[1]
    sheet.columns, sheet.rows = columns, sheet.rows[rows[0]]
    if n_repeats:
        sheet.rows_left_out["that repeat people in other imputations"] += n_repeats
        checks.mended(
            STACKED,
            f"The file stacks {counted(count, 'imputation')} of {counted(rows.shape[1], 'row')}, "
            f'numbered by "{counter.name}", and each row counted once. Its imputed values were '
            "used for the regression tables alone: they are usually drawn with the outcome, and "
            "would flatter a prediction."
            + (
                " It lacks the original rows, so a value that is the same in every imputation "
                "counted as measured, and the counts of missing values may be too low."
            )
            * (not has_originals),
            columns=[counter.name],
            rows=n_repeats,
        )
    if is_unclear and not has_originals:
        checks.caution(
            STACKED,
            f"With {counted(count, 'imputation')} and no original rows, an imputed value cannot "
            "always be told from a measured one. If it was drawn with the outcome, the figures are "
            "too good. Export the original rows too.",
            columns=[counter.name],
        )
    return Stack(cells)
