"""Columns that cannot be read. They are set aside, and stop only a study that names them."""

import re
from collections.abc import Collection, Mapping, Sequence

from cohortsift import checks
from cohortsift.cohort import Kind, Variable
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers.sheet import Column, Field, Sheet

UNREADABLE = "cannot be read"
_MOST_EXPLAINED = 3
_OUT_OF_RANGE = re.compile(
    r"[<>≤≥]|(n\.?d\.?|b[dlq][lq]|bl?lo[dq]|[lu]?lo[dq])$|(not |un|non-?)detect|below|above", re.I
)


def unreadable(column: Column, fault: InputError) -> Column:
    return column.described(Field(kind=Kind.TEXT, set_aside=UNREADABLE, fault=str(fault)))


def stray_text(column: Column, sheet: Sheet, strays: Mapping[str, int]) -> InputError:
    texts = sorted(strays, key=lambda cell: -strays[cell])
    shown = listing((text[:40] for text in texts), most=3)
    where = f"({sheet.rows_with(column, strays)})"
    word = texts[0] if texts[0].isalnum() else f'"{texts[0][:40]}"'
    if column.field.kind is Kind.ORDINAL:
        return InputError(
            f'Column "{column.name}" is ordinal, but the place of {shown} on its scale is not '
            f"known {where}.\nList its choices in order in the codebook. If that means no answer, "
            f"pass --missing {word}."
        )
    advice = f"If that means no answer, pass --missing {word}."
    if any(map(_OUT_OF_RANGE.match, texts)):
        # Blanking such results would take away exactly the lowest or highest values.
        advice = "Write a result beyond a detection limit with that limit, as in <0.5."
    return InputError(
        f'Column "{column.name}" mixes numbers with the text {shown} {where}.\n{advice} '
        "Otherwise correct it, or give the column the type nominal or text in a codebook."
    )


def infinities(column: Column, sheet: Sheet, cells: Sequence[str]) -> InputError:
    return InputError(
        f'Column "{column.name}" has infinite values ({sheet.rows_with(column, cells)}). '
        f"Correct them, or pass --missing={cells[0][:40]}."
    )


def warn_of_unreadable(source: str, variables: Collection[Variable]) -> None:
    faults = {each.name: each.fault for each in variables if each.fault}
    if not faults:
        return
    message = (
        f"Set aside {counted(len(faults), 'column')} of {source} that cannot be read: "
        f"{listing(faults, most=10)}."
    )
    reasons = list(faults.values())[:_MOST_EXPLAINED]  # They quote cells.
    checks.warn("unreadable", message, columns=faults, private="\n".join([message, *reasons]))
