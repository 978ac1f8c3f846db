"""Totals, means and notes that people put under a table."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import counted, listing
from cohortsift.readers.columns.numbers import number
from cohortsift.readers.sheet import Column, Sheet

#: These words are enough. Any other label, such as the gene MAX, needs the arithmetic to agree.
_TOTAL = re.compile(
    r"(grand |sub-? ?)?(totals?|totale|totaal|totalt|sum|summe|suma|soma|somme|gesamt|razem|итого"
    r"|合计|合計|mean|average|mittelwert|moyenne|promedio|média|gemiddelde)( ?[(±].*)?:?",
    re.IGNORECASE,
)
_STATISTICS: tuple[Callable[[Any], Any], ...] = (
    *(np.sum, np.mean, np.median, np.min, np.max, np.std, len),
    lambda values: np.std(values, ddof=1),
    lambda values: np.var(values, ddof=1),
    lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
)
#: How many of the last rows may be summaries, and in how many columns the sums are redone.
_MOST_ROWS, _MOST_COLUMNS = 15, 20
_FEWEST_ABOVE = 8


def drop_summaries(sheet: Sheet) -> None:
    if len(sheet.rows) < 3:
        return
    unwanted = _subtotals(sheet.columns[0])
    unwanted[_end_of_table(sheet, unwanted) :] = True
    if n_rows := int(unwanted.sum()):
        where = listing(sheet.rows[unwanted], most=3, quote=False)
        checks.mended(
            "summary-rows",
            f"Left out {counted(n_rows, 'row')} of totals or notes in {sheet.source} "
            f"(row{'s' * (n_rows > 1)} {where}).",
            rows=n_rows,
        )
        sheet.leave_out(unwanted, "of totals or notes")


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _subtotals(first: Column) -> NDArray[np.bool_]:
    """Anywhere in a first column that is otherwise numbers or codes."""
    if sum(map(_has_digit, first.cells[:_MOST_ROWS])) < _FEWEST_ABOVE:
        return np.zeros(len(first.codes), bool)
    return first.where({*filter(_TOTAL.fullmatch, first.cells)}.__contains__)


def _end_of_table(sheet: Sheet, subtotals: NDArray[np.bool_]) -> int:
    """Rows that stand out are taken from the bottom up, as far as the last that is no person's."""
    end = n_rows = len(sheet.rows)
    columns = sheet.columns[:_MOST_COLUMNS]
    start = max(n_rows - _MOST_ROWS, 2)
    top = [[each.cells[code] for code in each.codes[: min(start, _MOST_ROWS)]] for each in columns]
    odd: list[int] = []
    for row in range(n_rows - 1, start - 1, -1):
        cells = sheet.record(row)
        if not (_is_labelled(sheet, cells) or _is_note(cells, top) or _stands_out(cells, top)):
            break
        odd.insert(0, row)
    numbers = cache(lambda at: _numbers(columns[at]))
    for row in reversed(odd):
        cells = sheet.record(row)
        above = np.flatnonzero(~subtotals[: odd[0]])
        # The rows that stand out may begin with people, as when their ids are blank.
        bodies = (above, np.flatnonzero(~subtotals[:row]))
        if (
            _is_labelled(sheet, cells)
            or (_is_note(cells, top) and end == row + 1)
            or any(_sums_up(numbers, cells[: len(columns)], body) for body in bodies)
        ):
            end = row
    return end


def _is_labelled(sheet: Sheet, cells: Sequence[str]) -> bool:
    words = [at for at, cell in enumerate(cells) if any(map(str.isalpha, cell))]
    if len(words) != 1 or not _TOTAL.fullmatch(cells[words[0]]):
        return False
    # "Total" may be an answer, as for a knee replacement; but then a column has few others.
    counts = sheet.columns[words[0]].counts()
    return counts[cells[words[0]]] == 1 and (not words[0] or len(counts) * 2 > len(sheet.rows))


def _is_note(cells: Sequence[str], top: Sequence[Sequence[str]]) -> bool:
    """A sentence alone in its row, under a column that has none."""
    is_alone = len(cells) > 2 and not any(cells[1:])
    return is_alone and cells[0].count(" ") > max(1, *(cell.count(" ") for cell in top[0]))


def _stands_out(cells: Sequence[str], top: Sequence[Sequence[str]]) -> bool:
    """Whether a row lacks what the first rows all have, or starts with a far larger number."""
    for at, (cell, usual) in enumerate(zip(cells, top, strict=False)):
        if not all(usual):
            continue
        is_coded = all(map(_has_digit, usual))
        is_text = not cell and number(usual[0], ",") is None
        if is_text or (is_coded and not _has_digit(cell) and (cell or not at)):
            return True
    if all(map(_has_digit, top[0])) and " " in cells[0] and " " not in top[0][0]:
        return True
    last, *firsts = (number(cell) or 0 for cell in (cells[0], *top[0]))
    return last > sum(firsts) > 0 and firsts != sorted(firsts)


def _numbers(column: Column) -> NDArray[Any]:
    values = [number(each) if "," not in each else number(each, ",") for each in column.cells]
    return np.array(values, float).take(column.codes)


def _sums_up(numbers: Callable[[int], Any], cells: Sequence[str], body: NDArray[np.intp]) -> bool:
    """Whether most of a row's numbers are one statistic of their columns, to the digits shown."""
    agrees = []
    for at, cell in enumerate(cells):
        mark = "," if "," in cell and "." not in cell else "."
        shown = number(leading := re.split(r" ?[(±]", cell)[0], mark)
        if shown is None or len(body) < _FEWEST_ABOVE:
            continue
        values = numbers(at)[body]
        values = values[np.isfinite(values)]
        # The last of some numbers that were issued in order is their largest too.
        if len(values) < _FEWEST_ABOVE or (shown == values[-1] and (np.diff(values) >= 0).all()):
            continue
        margin = 0.5001 * 10.0 ** -len(leading.partition(mark)[2])
        is_close = np.abs([each(values) - shown for each in _STATISTICS]) <= margin
        # A 0 among zeros and ones may be anybody's, so it says nothing for a statistic.
        is_telling = np.mean(np.abs(values - shown) <= margin) < 0.05
        if is_telling or not is_close.any():
            agrees.append(is_close)
    n_agreeing = np.sum(agrees, axis=0).max(initial=0) if agrees else 0
    return bool(n_agreeing >= 2 and n_agreeing > 0.7 * len(agrees))
