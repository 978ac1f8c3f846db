"""Values known only to lie beyond a limit: a laboratory's <0.5 and >90, or an age of 85+."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping

from cohortsift import checks
from cohortsift.cohort import Kind
from cohortsift.errors import counted, listing
from cohortsift.readers.columns.kinds import MOST_POINTS
from cohortsift.readers.columns.non_answers import may_be_no_answer
from cohortsift.readers.columns.numbers import UNIT, is_whole, number
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.columns.suspects import CODES
from cohortsift.readers.columns.units import stated_unit
from cohortsift.readers.sheet import Column

_NUMBER = r"-?[\d.,]*\d"
_RESULT = re.compile(rf"(<=?|>=?|[≤≥]|)\s*({_NUMBER})(\s*{UNIT}|)", re.IGNORECASE)
_AWAY = {"<": -math.inf, ">": math.inf}
_YEARS = r"(?: ?(?:years?|yrs?|y)(?: old| of age)?)?"
#: Each sign, as it is said in words.
_SAID = {
    sign: re.compile(rf"(?:aged? )?(?:{words}){_YEARS}".replace("#", f"({_NUMBER}){_YEARS}"))
    for sign, words in {
        "≥": r"# ?(?:\+|plus)|# (?:or|and|&) (?:more|over|older|above|higher|greater|up)"
        r"|(?:at least|=>|≧) ?#",
        ">": r"(?:over|above|>|(?:more|older|greater|higher) than) ?#",
        "≤": r"# (?:or|and|&) (?:less|under|younger|below|lower|fewer)|(?:at most|up to|=<|≦) ?#",
        "<": r"(?:under|below|<|(?:less|younger|fewer|lower) than) ?#",
    }.items()
}
_IN_WORDS = re.compile(rf"([^\d-]*?)({_NUMBER})(\D*)")


def limits_as_numbers(column: Column, counts: Mapping[str, int]) -> dict[str, str]:
    """Each such cell as the nearest number beyond its limit, so that <50 is no case of >=50.

    Empty for bands such as <18, 18-24 and for counts such as 0, 1, >1, which are scales.
    """
    said, decimal = column.field, column.field.decimal or "."
    is_undescribed = said.kind is None and not said.choices
    if not (is_undescribed or said.kind is Kind.NUMERIC):
        return {}
    limits, measured, others, with_unit = {}, {}, [], defaultdict(list)
    labels = set((said.choices or {}).values())
    for cell in (each for each in counts if each not in labels):
        match = _RESULT.fullmatch(cell)
        if not match or (value := number(match[2], decimal)) is None:
            others.append(cell)
            if len(others) > 100:
                return {}
        elif match[1]:
            limits[cell] = match[1], value, match[3]
        else:
            measured[match[2]] = value
            with_unit[match[3]].append(cell)
    # What looked like the unit of one cell alone may be words, as in "85plus".
    lone = [cells[0] for unit, cells in with_unit.items() if unit and not cells[1:]]
    for cell in (*others, *lone):
        if found := _limit_in_words(cell, counts[cell], measured, decimal):
            limits[cell] = *found, ""
    are_points = all(is_whole(cell) and int(cell) < MOST_POINTS for cell in measured)
    if is_undescribed and (are_points or len(set(others) - set(limits)) >= len(measured)):
        return {}
    units = [unit for unit, cells in with_unit.items() if cells[0] not in limits]
    usual = units[0] if len(units) == 1 else ""
    return {
        cell: repr(math.nextafter(value, _AWAY.get(sign, value))).replace(".", decimal)
        + (unit or usual)
        for cell, (sign, value, unit) in limits.items()
    }


def _spelled_out(cell: str) -> tuple[str, str] | None:
    """The sign and the number of "85+" or "under 18"."""
    for sign, pattern in _SAID.items():
        if match := pattern.fullmatch(folded(cell)):
            return sign, next(filter(None, match.groups()))
    return None


def _limit_in_words(
    cell: str, n_rows: int, measured: Mapping[str, float], decimal: str
) -> tuple[str, float] | None:
    """In any language, words that recur with a number at the very end of the others are a limit."""
    if spelled := _spelled_out(cell):
        value = number(spelled[1], decimal)
        return None if value is None else (spelled[0], value)
    match = _IN_WORDS.fullmatch(cell)
    if not match or n_rows < 2 or len(measured) <= MOST_POINTS or may_be_no_answer(cell):
        return None
    words, value = (match[1] + match[3]).strip(), number(match[2], decimal)
    if value is None or value in CODES - {95} or stated_unit(f"({words})"):
        return None
    if sum(map(str.isalpha, words)) < 2:
        return None
    low, high = min(measured.values()), max(measured.values())
    reach = (high - low) / 10
    if high <= value <= high + reach:
        return "≥", value
    return ("≤", value) if low - reach <= value <= low else None


def report_limits(times: Mapping[str, int]) -> None:
    if times:
        where = listing((f'{n:,} in "{name}"' for name, n in times.items()), most=20, quote=False)
        checks.mended(
            "detection-limit",
            "Results beyond a detection limit or a top code, written with a sign such as "
            '"<" or "+", were given the value of that limit: '
            f"{counted(sum(times.values()), 'result')} ({where}).",
            columns=times,
        )
