"""The kernels that find a column's levels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import inlined, kernel
from cohortsift.information.lanes import prefetch

#: A column with at most this many distinct values is taken as it is.
FEW_VALUES = 10
_MOST_COMPARISONS = 24
#: A cache line holds eight floats.
_A_LINE, _ROWS_AHEAD = 8, 16


class Rules(NamedTuple):
    """An entry for each column."""

    #: The most distinct values that are taken as they are.
    as_is: NDArray[np.intp]
    n_bins: NDArray[np.intp]
    impute: NDArray[np.bool_]
    #: Impute the commonest level, not the median's.
    by_mode: NDArray[np.bool_]


class Found(NamedTuple):
    """An entry, or a line, for each column."""

    codes: NDArray[Any]
    n_levels: NDArray[np.intp]
    n_answers: NDArray[np.intp]
    n_distinct: NDArray[np.intp]
    #: Left as they were, but for the first of a column that is cut into bins.
    edges: NDArray[np.float64]


@kernel
def cut_columns(
    values: NDArray[np.float64],
    ordered: NDArray[np.float64],
    cumulative: NDArray[np.float64],
    rules: Rules,
    found: Found,
    last_of: NDArray[np.intp],
) -> None:
    """Code columns, given their training values in order, NaN last, and the running weight.

    ``cumulative`` has one line for all columns, or one for each. ``last_of`` is scratch: where
    in ``ordered`` each level ends.
    """
    for column in range(len(values)):
        rising, weight = ordered[column], cumulative[min(column, len(cumulative) - 1)]
        n_answers = len(rising)
        while n_answers and np.isnan(rising[n_answers - 1]):
            n_answers -= 1
        n_cuts = _find_gaps(rising, n_answers, last_of)
        found.n_answers[column] = n_answers
        found.n_distinct[column] = n_cuts + (n_answers > 0)
        if n_cuts >= rules.as_is[column]:
            n_cuts = _keep_quantiles(last_of, n_cuts, weight, n_answers, rules.n_bins[column])
            for cut in range(n_cuts):
                found.edges[column, cut] = rising[last_of[cut]] / 2 + rising[last_of[cut] + 1] / 2
        last_of[n_cuts] = n_answers - 1

        for_missing = n_cuts + (n_answers > 0)
        if rules.impute[column] and n_answers:
            for_missing = _typical_level(last_of, n_cuts + 1, weight, rules.by_mode[column])
        any_missing = _code(
            values[column], rising, last_of, n_cuts, for_missing, found.codes[column]
        )
        found.n_levels[column] = max(n_cuts, for_missing if any_missing else 0) + 1


@inlined
def _find_gaps(rising: NDArray[np.float64], n_answers: int, last_of: NDArray[np.intp]) -> int:
    """Note where each value but the highest ends, and count them."""
    n_gaps = 0
    for position in range(n_answers - 1):
        last_of[position] = position
        n_gaps += rising[position + 1] > rising[position]
    if n_gaps < n_answers - 1:  # Only ties need this loop, which cannot run on vectors.
        n_gaps = 0
        for position in range(n_answers - 1):
            last_of[n_gaps] = position
            n_gaps += rising[position + 1] > rising[position]
    return n_gaps


@inlined
def _keep_quantiles(
    last_of: NDArray[np.intp], n_cuts: int, weight: NDArray[np.float64], n_answers: int, n_bins: int
) -> int:
    """Of the gaps between distinct values, keep the one nearest each quantile.

    Of two as near, the one towards the median: reversing a scale then gives the same bins.
    """
    total = weight[n_answers - 1]
    n_kept = gap = 0
    for quantile in range(1, n_bins):
        target = total * quantile / n_bins
        slack = 1e-11 * total * (1 if 2 * quantile < n_bins else -1)
        last_gap = n_cuts - 1
        while gap < last_gap:
            middle = (gap + last_gap) // 2
            if weight[last_of[middle]] + weight[last_of[middle + 1]] < 2 * target + slack:
                gap = middle + 1
            else:
                last_gap = middle
        if n_kept == 0 or last_of[n_kept - 1] != last_of[gap]:
            last_of[n_kept] = last_of[gap]
            n_kept += 1
    return n_kept


@inlined
def _typical_level(
    last_of: NDArray[np.intp], n_levels: int, weight: NDArray[np.float64], by_mode: bool
) -> int:
    total = weight[last_of[n_levels - 1]]
    commonest, most, below = 0, 0.0, 0.0
    for level in range(n_levels):
        through = weight[last_of[level]]
        if not by_mode and through >= total * (0.5 - 1e-11):
            return level
        if through - below > most + 1e-11 * total:
            commonest, most = level, through - below
        below = through
    return commonest


@inlined
def _code(
    values: NDArray[np.float64],
    rising: NDArray[np.float64],
    last_of: NDArray[np.intp],
    n_cuts: int,
    for_missing: int,
    codes: NDArray[Any],
) -> bool:
    """Fill ``codes``, and say whether any value is missing."""
    n_missing = 0
    for row in range(len(values)):
        codes[row] = for_missing if np.isnan(values[row]) else 0
        n_missing += np.isnan(values[row])
    if n_cuts <= _MOST_COMPARISONS:
        for cut in range(0, n_cuts, 3):  # Three cuts share each pass over the rows.
            first = rising[last_of[cut]]
            second = rising[last_of[cut + 1]] if cut + 1 < n_cuts else np.inf
            third = rising[last_of[cut + 2]] if cut + 2 < n_cuts else np.inf
            for row in range(len(values)):
                value = values[row]
                codes[row] += int(value > first) + int(value > second) + int(value > third)
    else:
        for row in range(len(values)):
            low, high = 0, n_cuts
            while low < high:
                middle = (low + high) // 2
                if values[row] > rising[last_of[middle]]:
                    low = middle + 1
                else:
                    high = middle
            codes[row] += low
    return n_missing > 0


@kernel
def transpose_columns(table: NDArray[np.float64], first: int, lines: NDArray[np.float64]) -> None:
    """Copy neighbouring columns into lines. The rows are too far apart for hardware prefetch."""
    for start in range(0, len(table), _A_LINE):
        for row in range(start + _ROWS_AHEAD, start + _ROWS_AHEAD + _A_LINE):
            for column in range(first, first + len(lines) + _A_LINE - 1, _A_LINE):
                prefetch(table, (row, column))
        for line in range(len(lines)):
            for row in range(start, min(start + _A_LINE, len(table))):
                lines[line, np.uintp(row)] = table[np.uintp(row), np.uintp(first + line)]


@kernel
def scan_bytes(
    data: NDArray[np.int8],
    by_column: bool,
    low: NDArray[np.int8],
    high: NDArray[np.int8],
    seen: NDArray[np.uint32],
    start: int,
    stop: int,
) -> None:
    """Each column's extremes, and a bit for each of its values modulo 32."""
    if by_column:
        for column in range(start, stop):
            line = data[column]
            least, most, bits = line[0], line[0], np.uint32(0)
            for row in range(len(line)):
                least, most = min(least, line[row]), max(most, line[row])
                bits = np.uint32(bits | _bit_for(line[row]))
            low[column], high[column], seen[column] = least, most, bits
        return
    low, high, seen = low[start:stop], high[start:stop], seen[start:stop]
    last = len(data) - 1
    for row in range(0, len(data), 4):
        # Four rows at a time share one update of the three arrays.
        first, second = data[row, start:stop], data[min(row + 1, last), start:stop]
        third, fourth = data[min(row + 2, last), start:stop], data[min(row + 3, last), start:stop]
        for column in range(len(low)):
            a, b, c, d = first[column], second[column], third[column], fourth[column]
            low[column] = min(low[column], a, b, c, d)
            high[column] = max(high[column], a, b, c, d)
            seen[column] |= _bit_for(a) | _bit_for(b) | _bit_for(c) | _bit_for(d)


@inlined
def _bit_for(value: np.int8) -> np.uint32:
    return np.uint32(np.uint32(1) << np.uint32(value & 31))
