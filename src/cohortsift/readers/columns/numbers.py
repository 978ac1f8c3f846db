"""Numbers as people write them: decimal commas, grouped thousands, per cent and currency signs."""

import re
from collections.abc import Collection

from cohortsift.cohort import Code, as_code

_PLAIN = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.I | re.ASCII)
_ORNAMENT = re.compile(r"[$€£¥]\s*|\s*[$€£¥%]$|(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"),
}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
#: What may follow a number as its unit: kg, mg/dL, °C, mL/min/1.73m2, x10^9/L or a sign.
UNIT = (
    r"(?:[%$€£¥]|/\w+"
    r"|(?:[x×*] ?10[\^*e]?\d\d?|[°º]?[^\W\d_]{1,12}[23²³]?\.?)(?:/[\w.²³]{1,8}){0,2})"
)
_SIGN_AND_UNIT = re.compile(rf"^[<>≤≥= ]+|(?<=\d)\s*(?:{UNIT}|\+)$")
_WHOLE = re.compile(r"-?(?:0|[1-9]\d{0,14})", re.ASCII)


def number(cell: str, decimal: str = ".") -> float | None:
    """
    >>> number("1,5", ","), number("$1,200.50"), number("45 %"), number("1,2,3")
    (1.5, 1200.5, 45.0, None)
    """
    if decimal == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    if len(cell) > 40:
        return None
    cell = _ORNAMENT.sub("", cell).replace("−", "-")
    if _GROUPED[decimal].fullmatch(cell):
        cell = cell.replace("," if decimal == "." else ".", "")
    cell = cell.replace(decimal, ".")
    return float(cell) if _PLAIN.fullmatch(cell) else None


def plain_numbers(cells: Collection[str]) -> list[float] | None:
    """The cells' values if all are plain numbers, which most columns are."""
    joined = "".join(cells)
    if "_" in joined or not joined.isascii():  # float() takes 1_2 for 12.
        return None
    try:
        return list(map(float, cells))
    except ValueError:
        return None


def bare(cell: str) -> str:
    """
    >>> bare("< 0,5 mg/L"), bare("85+")
    ('0,5', '85')
    """
    return _SIGN_AND_UNIT.sub("", cell) if len(cell) < 50 else cell


def is_whole(cell: str) -> bool:
    """Whether a cell would be written the same way again as an integer: 7 but not 007."""
    return bool(_WHOLE.fullmatch(cell))


def code_of(cell: str) -> Code:
    return as_code(float(cell)) if _PLAIN.fullmatch(cell) else cell


def decimal_marks(cells: Collection[str]) -> set[str]:
    """The decimal marks that the cells prove. 1,234 proves neither."""
    marks = set()
    for cell in cells:
        if ("," in cell or "." in cell) and not _EITHER_WAY.fullmatch(_ORNAMENT.sub("", cell)):
            if number(cell, ".") is not None:
                marks.add(".")
            elif number(cell, ",") is not None:
                marks.add(",")
    return marks
