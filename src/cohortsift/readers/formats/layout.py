"""Finding the responses on a page: among empty rows, under any units, above any total."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from cohortsift import checks
from cohortsift.cohort.cohort import BLANK
from cohortsift.errors import InputError, counted
from cohortsift.readers import limits
from cohortsift.readers.columns.numbers import number
from cohortsift.readers.columns.scales import is_off_scale
from cohortsift.readers.columns.units import stated_unit
from cohortsift.readers.formats.header import n_numbers
from cohortsift.readers.rows.summaries import drop_summaries
from cohortsift.readers.sheet import Field, Sheet


def tidy(sheet: Sheet, *, header: bool = True) -> Sheet:
    """Leave out what is on the page but is no response."""
    sheet.columns = [each for each in sheet.columns if each.name or each.filled().any()]
    if not sheet.columns:
        raise InputError(f"{sheet.source} is empty. Export it again.")
    if header:
        _check_header(sheet)
    blank = np.ones(len(sheet.rows), bool)
    repeats_header = np.full(len(sheet.rows), header and len(sheet.columns) > 2)
    # A header right under the header is how some survey tools word their questions.
    repeats_header[:1] = False
    for column in sheet.columns:
        if blank.any():
            blank &= ~column.filled()
        if repeats_header.any():
            repeats_header &= column.where(column.name.__eq__)
    if repeats_header.any():
        checks.mended(
            "header",
            f"Left out {counted(int(repeats_header.sum()), 'repeat')} of the header.",
            rows=repeats_header.sum(),
        )
        sheet.rows_left_out["repeating the header"] += int(repeats_header.sum())
    blank_rows = sheet.rows[blank]
    if (unwanted := blank | repeats_header).any():
        sheet.keep_rows(~unwanted)
    if header:
        drop_summaries(sheet)
        _name_unnamed(sheet)
    # Those under the last person are the rest of the page, and one after everyone is spacing.
    n_blank = int((blank_rows < sheet.rows.max(initial=0)).sum())
    if n_blank and not (np.diff(sheet.rows) > 1).all():
        sheet.rows_left_out[BLANK] += n_blank
    return sheet


def _check_header(sheet: Sheet) -> None:
    row = sheet.rows[0] - 1 if len(sheet.rows) else 1
    for position, name in enumerate(sheet.names, start=1):
        if len(name) > limits.MAX_NAME_LENGTH:
            raise InputError(
                f"The name of column {position} of {sheet.source} (row {row}) is longer than the "
                f"limit of {limits.MAX_NAME_LENGTH:,} characters. Shorten it."
            )
    if n_numbers(sheet.names) * 2 > len(sheet.names):
        seen = f"Row {row} of {sheet.source} was read as the header, but holds numbers"
        if _is_like_a_row(sheet):
            checks.stop(
                "no-header",
                f"{seen} like those under it. If it is a person, add a row of names above it.",
                as_is="If the numbers are the columns' names",
            )
        else:
            checks.warn("header", f"{seen}.")
    elif row > 1:
        checks.note("header", f"The header of {sheet.source} ends in row {row}.")


def _is_like_a_row(sheet: Sheet) -> bool:
    """Years, wavelengths or the numbers of items come in order, or lie far from the values."""
    named = [(c, value) for c in sheet.columns[:50] if (value := number(c.name, ",")) is not None]
    if len(named) > 3 and all(a < b for (_, a), (_, b) in pairwise(named)):
        return False
    n_like = 0
    for column, name in named:
        if values := [v for cell in column.cells[:500] if (v := number(cell, ",")) is not None]:
            margin = (max(values) - min(values)) / 2
            n_like += min(values) - margin <= name <= max(values) + margin
    return n_like > 0.7 * len(named)


def drop_second_header(sheet: Sheet) -> None:
    """Leave out a row of units or of questions under the names. Questions become the wording."""
    if len(sheet.rows) < 4:
        return
    cells = sheet.record(0)
    if n_numbers(cells) or any(map(is_off_scale, cells)):
        return
    over_numbers = set()
    for column, cell in zip(sheet.columns, cells, strict=True):
        counts = column.counts() if cell else {}
        if counts.pop(cell, 1) > 1:
            return
        if counts and all(number(each, ",") is not None for each in counts):
            over_numbers.add(cell)
    if len(over_numbers) < (2 if cells[0] else 1):
        return
    checks.mended(
        "header",
        f"Row {sheet.rows[0]} of {sheet.source} has words above numbers: it was read as a header.",
    )
    sheet.keep_rows(slice(1, None))
    sheet.columns = [
        column.described(Field(cell) if cell.count(" ") >= 2 else Field(unit=_unit_in(cell)))
        for column, cell in zip(sheet.columns, cells, strict=True)
    ]


def _unit_in(cell: str) -> str | None:
    return stated_unit(f"({cell.strip('()[]')})")


def _name_unnamed(sheet: Sheet) -> None:
    for position, column in enumerate(sheet.columns):
        if not column.name:
            sheet.columns[position] = replace(
                column, name=f"column {position + 1}", field=Field(set_aside="has no header")
            )
