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
_A_RESULT = re.compile(
    r"[\d+,=]|\b(neg|pos|trace|normal|abnormal|high|low|raised|elevated|nil|none|zero|never|tntc"
    r"|many|few|lots|one|two|three|four|five|six|seven|eight|nine|ten)(\b|ativ|itiv)",
    re.IGNORECASE,
)


def unreadable(column: Column, fault: InputError) -> Column:
    return column.described(Field(kind=Kind.TEXT, set_aside=UNREADABLE, fault=str(fault)))


def stray_text(column: Column, sheet: Sheet, strays: Mapping[str, int]) -> InputError:
    texts = sorted(strays, key=lambda cell: -strays[cell])
    shown = listing((text[:40] for text in texts), most=3)
    where = f"({sheet.rows_with(column, strays)})"
    if column.field.kind is Kind.ORDINAL:
        return InputError(
            f'Column "{column.name}" is ordinal, but the place of {shown} on its scale is not '
            f"known {where}.\nList its choices in order in the codebook. "
            + _blanking(column.name, texts)
        )
    advice = _blanking(column.name, texts)
    if any(map(_OUT_OF_RANGE.match, texts)):
        advice = "Write a result beyond a detection limit with that limit, as in <0.5."
    return InputError(
        f'Column "{column.name}" mixes numbers with the text {shown} {where}.\nCorrect it, or give '
        f"the column the type nominal or text in a codebook. {advice}".strip()
    )


def _blanking(name: str, texts: Sequence[str]) -> str:
    """The advice to blank them, for this column alone; none where they tell of a result."""
    blanks = [
        text
        for text in texts[:_MOST_EXPLAINED]
        if len(text) <= 40 and not (_A_RESULT.search(text) or _OUT_OF_RANGE.match(text))
    ]
    missing = {"missing": [f"{name}={','.join(blanks)}"]}
    when = f"If {listing(blanks)} mean{'s' * (len(blanks) == 1)} no answer"
    return str(checks.Remedy(when, missing)) if blanks else ""


def infinities(column: Column, sheet: Sheet, cells: Sequence[str]) -> InputError:
    return InputError(
        f'Column "{column.name}" has infinite values ({sheet.rows_with(column, cells)}). '
        f'Correct them, or pass --missing "{column.name}={cells[0][:40]}".'
    )


def tell_of_lost(left_out: Mapping[str, str]) -> None:
    """Reading has warned already. A study's pages must say so too, unless they were excluded."""
    if lost := [name for name, reason in left_out.items() if reason == UNREADABLE]:
        message = (
            f"{counted(len(lost), 'column')} could not be read, and so could not be picked: "
            f"{listing(lost, most=10)}. `cohortsift inspect` says why."
        )
        checks.report(checks.Check("unreadable", "caution", message, tuple(lost)))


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
