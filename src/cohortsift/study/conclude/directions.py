"""What raises the outcome, in words that are true of a variable's whole curve."""

from typing import NamedTuple

import numpy as np

from cohortsift.cohort import Kind, as_code
from cohortsift.models.saved import ModelVariable
from cohortsift.stats.newton import Floats

#: An answer with less than this share of the rows is too uncertain to name.
_RARE = 0.02
#: A dip or a step of less than this share of a curve's whole rise is not worth a word.
_SLIGHT = 0.15


class Direction(NamedTuple):
    #: 1 if the effect rises with the value, −1 if it falls; 0 if neither, or if there is no order.
    sign: int
    words: str


def direction_of(
    variable: ModelVariable, x: Floats, heights: Floats, counts: Floats | None
) -> Direction:
    """From the effect at each answer, whose ``counts`` are given, or at some values in order."""
    if counts is not None and (common := counts >= _RARE * counts.sum()).sum() >= 2:
        x, heights = x[common], heights[common]
    if len(x) < 2 or not np.ptp(heights):
        return Direction(0, "")
    level = (heights - heights.min()) / np.ptp(heights)
    rises, falls = (
        (np.maximum.accumulate(each) - each).max() <= _SLIGHT for each in (level, -level)
    )
    sign = int(rises) - int(falls)
    highest, lowest = (
        f"“{variable.answer_at(as_code(x[at]))}”" for at in (level.argmax(), level.argmin())
    )
    if not variable.ordered:
        return Direction(sign * (len(variable.known or ()) == 2), highest)
    if variable.kind is Kind.GENOTYPE:
        return Direction(sign, _of_genotype(variable, sign, level))
    if sign:
        return Direction(sign, _end_of_scale(variable, sign > 0))
    if counts is not None:
        return Direction(0, f"{highest}; lowest with {lowest}")
    if min(level[0], level[-1]) > _SLIGHT and max(level[0], level[-1]) >= 1 - _SLIGHT:
        return Direction(0, f"low or high values; lowest {_around(x, level)}")
    if max(level[0], level[-1]) < 1 - _SLIGHT and min(level[0], level[-1]) <= _SLIGHT:
        return Direction(0, f"middle values; highest {_around(x, 1 - level)}")
    return Direction(0, f"values {_around(x, 1 - level)}; lowest {_around(x, level)}")


def _around(x: Floats, level: Floats) -> str:
    """The stretch about the lowest point, between the knots, where the curve stays near it."""
    fine = np.unique(np.append(x, np.linspace(x[0], x[-1], 201)))
    heights = np.interp(fine, x, level)
    above, lowest = np.flatnonzero(heights > _SLIGHT), heights.argmin()
    ends = fine[
        [
            above[above < lowest].max(initial=-1) + 1,
            above[above > lowest].min(initial=len(fine)) - 1,
        ]
    ]
    decimals = int(-np.floor(np.log10(np.ptp(ends) / 2 or np.ptp(x) / 100)))
    low, high = (f"{round(end, decimals):,.12g}".replace("-", "−") for end in ends)
    return f"between {low} and {high}"


def _of_genotype(variable: ModelVariable, sign: int, level: Floats) -> str:
    counted = variable.alleles[0] if variable.alleles else "present"
    allele = "the allele" if counted == "present" else counted
    if variable.carrier:
        return f"{'' if sign > 0 else 'not '}carrying {allele}"
    if not sign:
        return f"one copy of {allele}" if level[1] == 1 else f"no copy or two of {allele}"
    if len(level) == 3 and not _SLIGHT < level[1] < 1 - _SLIGHT:
        like_first = abs(level[1] - level[0]) < 0.5
        copies = {1: ("at least one copy", "two copies"), -1: ("no copy", "at most one copy")}
        return f"{copies[sign][int(like_first)]} of {allele}"
    return f"{'more' if sign > 0 else 'fewer'} copies of {allele}"


def _end_of_scale(variable: ModelVariable, upper: bool) -> str:
    numbered = sorted(code for code, _ in variable.choices if not isinstance(code, str))
    scale = variable.levels or numbered
    is_worded = variable.levels or any(variable.label(code) != str(code) for code in numbered)
    is_listed = len(scale) > 1 and len(scale) >= len(variable.known or ())
    if variable.kind is Kind.ORDINAL and is_listed and is_worded:
        return f"answers towards “{variable.label(scale[-1 if upper else 0])}”"
    return "higher values" if upper else "lower values"
