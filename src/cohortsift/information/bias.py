"""The small-sample bias of mutual information: its mean when one variable is permuted.

N·I(A;B) is the sum over cells of n·log₂(n / mean n), and under permutation each n is
hypergeometric. Weighted counts are first turned into independent rows, each weighing ``unit``.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import inlined, kernel
from cohortsift.information.counting import Chance, Floats, Others, Tiles
from cohortsift.information.lanes import LANES

#: From this mean count on, three moments give a cell's share to within a thousandth of a bit.
_LARGE_MEAN = 16
_MOST_ROWS = 100_000
_N_LOG_N = np.arange(128) * np.log(np.arange(128).clip(min=1))


def row_units(weights: Floats, repeats: Floats | None, times: NDArray[np.int32] | None) -> Floats:
    """For each sample, its total weight over Kish's effective number of rows.

    ``repeats``, a factor of the weights, are real rows. Balancing and resampling add none.
    """
    drawn = np.ones((1, len(weights))) if times is None else times
    weighed = drawn * weights
    units: Floats = (weighed**2 / (1 if repeats is None else repeats)).sum(axis=1)
    units /= weighed.sum(axis=1).clip(min=1e-300)
    # Weights that sum to a population would need a table of that size, for a negligible bias.
    least = weighed.sum(axis=1) / max(10 * len(weights), _MOST_ROWS)
    return np.where(units > 0, np.maximum(units, least), 1)


def chance_of_outcome(totals: Floats, units: Floats) -> Chance:
    """``totals`` is samples by strata by classes."""
    largest = round((totals.sum(axis=2) / units[:, None]).max())
    chance = Chance(np.zeros((*totals.shape[:2], largest + 2)), units)
    _fill_by_size(totals, totals.sum(axis=2), chance)
    return chance


@kernel
def _fill_by_size(totals: Floats, stratum_totals: Floats, chance: Chance) -> None:
    for sample in range(totals.shape[0]):
        unit = chance.unit[sample]
        for stratum in range(totals.shape[1]):
            n_rows = stratum_totals[sample, stratum] / unit
            for size in range(1, int(n_rows + 0.5)):
                for y in range(totals.shape[2]):
                    excess = _excess(float(size), totals[sample, stratum, y] / unit, n_rows)
                    chance.by_size[sample, stratum, size] += unit * excess


@kernel
def sum_chance_of_pairs(
    tiles: Tiles,
    stratum_totals: Floats,
    others: Others,
    units: Floats,
    places: NDArray[np.intp],
    sums: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill ``sums``, others by places, with the mean of N·I(X;W) under permutation in strata."""
    n_strata = stratum_totals.shape[1]
    n_classes = others.margins.shape[2] // n_strata
    for job in range(start, stop):
        other, tile = job // len(places), job % len(places)
        sample = others.sample[other]
        unit = units[sample]
        for lane in range(LANES):
            total = 0.0
            for stratum in range(n_strata):
                n_rows = stratum_totals[sample, stratum] / unit
                for x in range(tiles.first_level[tile], tiles.first_level[tile + 1]):
                    for w in range(others.n_levels[other]):
                        with_x = with_w = 0.0
                        for cell in range(stratum * n_classes, (stratum + 1) * n_classes):
                            with_x += tiles.margins[sample, x, cell, lane]
                            with_w += others.margins[other, w, cell]
                        total += _excess(with_x / unit, with_w / unit, n_rows)
            if places[tile, lane] >= 0:
                sums[other, places[tile, lane]] = unit * total


@inlined
def _excess(first: float, second: float, n_rows: float) -> float:
    """The mean of n·log₂(n / mean n) for a cell with these margins, rounded to whole rows."""
    share = min(first, 1.0) * min(second, 1.0)
    a, b, n = max(np.rint(first), 1.0), max(np.rint(second), 1.0), np.rint(n_rows)
    if share < 1e-9 or a >= n or b >= n:
        return 0.0
    mean = a * b / n
    if mean >= _LARGE_MEAN:
        variance = mean * (n - a) * (n - b) / (n * (n - 1))
        third = variance * (n - 2 * a) * (n - 2 * b) / (n * (n - 2))
        nats = (variance / 2 - (third / 6 - variance**2 / (4 * mean)) / mean) / mean
    else:
        odds, all_odds, weighed = 1.0, 0.0, 0.0
        for count in range(int(max(0.0, a + b - n)), len(_N_LOG_N)):
            all_odds += odds
            weighed += odds * _N_LOG_N[count]
            odds *= (a - count) * (b - count) / ((count + 1) * (n - a - b + count + 1))
            if odds < 1e-13 * all_odds:
                break
        nats = weighed / all_odds - mean * math.log(mean)
    return float(share * nats / math.log(2))
