"""Flags that are marked for yes and left blank for no, as CDISC's are and many a spreadsheet's."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from cohortsift import checks
from cohortsift.cohort import Code, Kind
from cohortsift.errors import listing
from cohortsift.readers.columns.missing import MissingCodes, without_missing
from cohortsift.readers.columns.scales import NO, YES, folded, is_unknown
from cohortsift.readers.columns.texts import words_of
from cohortsift.readers.sheet import Column, Field, Sheet

#: A flag's label for 0. A model keeps it, and so knows what a blank means in new data.
UNMARKED = "No (blank)"
_MARKS = YES | {"1", "1.0", "x", "✓", "✔", "✔️", "√", "☑", "☒", "✅", "×", "+", "checked", "ticked"}
_MARKS |= {"selected", "present", "dead", "died", "death", "deceased", "event"}
_NOT_MARKS = NO | {"0", "0.0", "unchecked", folded(UNMARKED)}
#: Spellings of a mark, of a blank and of no answer.
_MOST_CELLS = 8
#: A column of ones with fewer blanks is as likely a constant with a few gaps.
_FEWEST_BLANKS, _LEAST_SHARE_BLANK = 3, 0.1
#: If so many questions are blank in just the same rows, those rows were not asked.
_QUESTIONS_OF_A_FORM = 4


def is_flag(choices: Mapping[Code, str] | None) -> bool:
    return bool(choices and choices.get(0) == UNMARKED)


def read_flags(sheet: Sheet, expected: Mapping[str, Field], missing: MissingCodes) -> None:
    """Make 1 and 0 of each flag. In new data, the flags are those that training had."""
    gaps = cache(lambda: Counter(c.filled().tobytes() for c in sheet.columns if _varies(c)))
    found = []
    for at, column in enumerate(sheet.columns):
        said = expected.get(column.name, column.field)
        is_known = is_flag(said.choices)
        if not is_known and (column.name in expected or not _may_be_flag(column, sheet)):
            continue
        given = missing.of_column(column.name)
        answers = without_missing(column, given, sheet.missing_codes)
        answers = answers.map(lambda cell: "" if cell and is_unknown(cell) else cell)
        # Beside true blanks, "NA" or "Unknown" is no answer. R writes "NA" for every blank.
        is_blank = ~column.filled()
        if not is_blank.any():
            is_blank = column.where({"NA", "-", "."}.__contains__)
        if is_known:
            sheet.columns[at] = _as_flag(answers, is_blank, (said.choices or {}).get(1, "1"))
        elif mark := _mark_of(answers, is_blank, gaps):
            sheet.columns[at] = _as_flag(answers, is_blank, mark)
            found.append(column.name)
    if found:
        checks.mended(
            "flag-or-blank",
            f"Counted a blank as no in {listing(found)}, where the only answer is a mark for yes.",
            columns=found,
            remedies=[checks.Remedy("If a blank is no answer", {"as_is": ["flag-or-blank"]})],
        )


def _varies(column: Column) -> bool:
    return len(set(column.cells) - {""}) > 1


def _may_be_flag(column: Column, sheet: Sheet) -> bool:
    """A survey's own tick boxes are read by its rules, and a question that offers a no is none."""
    said = column.field
    return (
        len(cells := set(column.cells[: 2 * _MOST_CELLS])) <= _MOST_CELLS
        and cells.isdisjoint(("0", "2"))
        and said.kind in (None, Kind.BINARY, Kind.NOMINAL)
        and len(said.choices or ()) < 2
        and not (said.question or said.set_aside or said.multiple or said.open_ended)
        and not sheet.format.startswith(("REDCap", "Qualtrics"))
        and not checks.is_as_is("flag-or-blank", column.name)
    )


def _mark_of(
    answers: Column, is_blank: np.ndarray, gaps: Callable[[], Mapping[bytes, int]]
) -> str | None:
    counts = answers.counts()
    if not counts or not is_blank.any():
        return None
    mark, words = max(counts, key=counts.__getitem__), set(map(folded, counts))
    if label := next(iter((answers.field.choices or {}).values()), None):
        return mark if len(words) == 1 and folded(label) in _MARKS else None
    if words <= {"1", "1.0"}:
        has_blanks = is_blank.sum() >= max(_FEWEST_BLANKS, _LEAST_SHARE_BLANK * len(is_blank))
        is_flagged = has_blanks and gaps()[(~is_blank).tobytes()] < _QUESTIONS_OF_A_FORM
        return mark if is_flagged else None
    name = words_of(answers.name)
    repeats_name = all(words_of(word) in (name, f"{name}d", f"{name}ed") for word in words)
    return mark if words <= _MARKS or repeats_name else None


def _as_flag(answers: Column, is_blank: np.ndarray, mark: str) -> Column:
    """Where some rows say no, a blank is no answer."""
    marks = _MARKS | {folded(mark)}
    coded = answers.map(
        lambda cell: "1" if folded(cell) in marks else "0" if folded(cell) in _NOT_MARKS else cell
    )
    if "0" not in coded.counts():
        codes = np.where(is_blank, len(coded.cells), coded.codes.astype(np.int32))
        coded = replace(coded, cells=[*coded.cells, "0"], codes=codes)
    return coded.described(Field(kind=Kind.BINARY, choices={0: UNMARKED, 1: mark}))
