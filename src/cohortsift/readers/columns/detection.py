"""Laboratory results beyond a detection limit, such as <0.5 and >90."""

import math
import re
from collections.abc import Collection, Mapping

from cohortsift import checks
from cohortsift.cohort import Kind
from cohortsift.errors import counted, listing
from cohortsift.readers.columns.kinds import MOST_POINTS
from cohortsift.readers.columns.numbers import is_whole, number
from cohortsift.readers.sheet import Column

_RESULT = re.compile(r"(<=?|>=?|[≤≥]|)\s*(-?[\d.,]*\d)(\s*[%a-zµ][a-zµ°/²]*|)", re.IGNORECASE)
_AWAY = {"<": -math.inf, ">": math.inf}


def without_sign(cell: str) -> str:
    return cell.lstrip("<>≤≥= ")


def limits_as_numbers(column: Column, counts: Collection[str]) -> dict[str, str]:
    """Each such cell as the nearest number beyond its limit, so that <50 is no case of >=50.

    Empty for bands such as <18, 18-24 and for counts such as 0, 1, >1, which are scales.
    """
    said, decimal = column.field, column.field.decimal or "."
    is_undescribed = said.kind is None and not said.choices
    if not (is_undescribed or said.kind is Kind.NUMERIC):
        return {}
    if not re.search("[<>≤≥]", "".join(counts)):
        return {}
    numbers, measured = {}, []
    for cell in set(counts).difference((said.choices or {}).values()):
        match = _RESULT.fullmatch(cell)
        if not match or (value := number(match[2], decimal)) is None:
            continue
        if match[1]:
            beyond = math.nextafter(value, _AWAY.get(match[1], value))
            numbers[cell] = repr(beyond).replace(".", decimal) + match[3]
        else:
            measured.append(match[2])
    are_points = all(is_whole(cell) and int(cell) < MOST_POINTS for cell in measured)
    n_others = len(counts) - len(numbers) - len(measured)
    return {} if is_undescribed and (are_points or n_others >= len(measured)) else numbers


def report_limits(times: Mapping[str, int]) -> None:
    if times:
        where = listing((f'{n:,} in "{name}"' for name, n in times.items()), most=20, quote=False)
        checks.mended(
            "detection-limit",
            'Results beyond a detection limit, written with "<" or ">", were given the value of '
            f"that limit and ranked just past it: {counted(sum(times.values()), 'result')} "
            f"({where}).",
            columns=times,
        )
