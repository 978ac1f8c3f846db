"""The rank-based inverse normal transform of skewed numbers, as a curve through a few knots."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri

from cohortsift.compiled import dense, kernel, summing_kernel
from cohortsift.models.evaluation import TermArrays
from cohortsift.models.terms import Curve
from cohortsift.stats.moments import Moments
from cohortsift.stats.newton import Floats

#: A knot is the rounded mean of this many neighbouring rows, so it is no one's own value.
ROWS_A_KNOT = 5
FEWEST_ROWS = 25
_STEPS = np.linspace(-1, 1, 9)[:, None]
_FARTHEST_KNOT = 2.6
#: A column within these keeps its plain value.
MOST_SKEW, MOST_KURTOSIS = 0.5, 6.0
#: In z²: by how much the value must fit better than the rank, to count as much.
_RANKS_LEAD = 1.0


def are_skewed(moments: Moments) -> NDArray[np.bool_]:
    """Clearly skewed, or with long tails."""
    skew, kurtosis = moments.third / moments.deviation**3, moments.fourth / moments.deviation**4
    by_luck = 3 * np.sqrt(6 / moments.answered)
    return np.asarray((np.abs(skew) > np.maximum(MOST_SKEW, by_luck)) | (kurtosis > MOST_KURTOSIS))


def knots_of(values: Floats, weights: Floats, answered: Floats) -> Floats:
    """Knots by columns, evenly spaced in normal rank. The outermost rows lie beyond them."""
    columns = dense(values.T)
    order = np.argsort(np.fmin(columns, np.inf))  # Several times quicker without NaN.
    farthest = np.minimum(-ndtri(ROWS_A_KNOT / answered), _FARTHEST_KNOT)
    middles = ndtr(_STEPS * farthest) * answered
    knots = np.zeros(middles.shape)
    _sum_around(columns, order, dense(weights), middles, knots)
    return _rounded(knots / ROWS_A_KNOT)


@kernel
def _sum_around(
    columns: Floats, order: NDArray[np.intp], weights: Floats, middles: Floats, sums: Floats
) -> None:
    """Sum the values whose rank, counted in weight, is within half a knot's rows of each middle."""
    reach = ROWS_A_KNOT / 2
    for at in range(len(columns)):
        end, first = 0.0, 0
        for row in order[at]:
            value = columns[at, row]
            if np.isnan(value):
                break
            start, end = end, end + weights[row]
            while first < len(middles) and middles[first, at] + reach <= start:
                first += 1
            knot = first
            while knot < len(middles) and middles[knot, at] - reach < end:
                middle = middles[knot, at]
                within = min(end, middle + reach) - max(start, middle - reach)
                sums[knot, at] = sums[knot, at] + within * value
                knot += 1


@summing_kernel
def _weigh_below(columns: Floats, weights: Floats, knots: Floats, below: Floats) -> None:
    """A row at the knot counts half."""
    for at in range(len(columns)):
        column = columns[at]
        for step in range(len(knots)):
            knot, total = knots[step, at], 0.0
            for row in range(len(column)):
                value, weight = column[row], weights[row]
                total += weight if value < knot else weight / 2 if value == knot else 0.0
            below[step, at] = total


def _rounded(knots: Floats) -> Floats:
    """To the fewest digits that keep each knot near its place between its neighbours."""
    gaps = np.abs(knots[:, None] - knots)
    nearest = np.where(gaps > 1e-9 * np.abs(knots), gaps, np.inf).min(axis=1)
    digits = -np.floor(np.log10(np.where(np.isfinite(nearest), nearest, 1) / 2) + 1e-9)
    up, down = 10 ** digits.clip(0), 10 ** (-digits).clip(0)
    return np.maximum.accumulate(np.floor(knots * up / down + 0.5001) * down / up, axis=0)


def rank_transformed(
    values: Floats, weights: Floats, answered: Floats, response: Floats
) -> tuple[list[Curve], Floats]:
    """For each column a curve, and the rows' heights on it, standardised.

    It lies between the normal rank and the value held within the outer knots, nearer to whichever
    follows the response better: some effects grow with a marker's logarithm, and some with itself.
    """
    knots = dense(knots_of(values, weights, answered))
    _weigh_below(dense(values.T), dense(weights), knots, below := np.empty(knots.shape))
    ranks = ndtri((below / answered).clip(1e-3, 1 - 1e-3))
    by_rank = TermArrays.of_curves(knots, ranks).unscaled(values)
    ends, fits = [], []
    for heights, at_rows in [(ranks, by_rank), (knots, values.clip(knots[0], knots[-1]))]:
        moments = Moments.of(at_rows, weights)
        z = moments.standardised(at_rows)
        ends.append(((heights - moments.mean) / moments.deviation, z))
        fits.append((((weights * response.T) @ z) ** 2).sum(axis=0) / answered)
    share = expit((fits[1] - fits[0] - _RANKS_LEAD) / 2)
    heights, z = ((1 - share) * a + share * b for a, b in zip(*ends, strict=True))
    points = (
        dict(zip(*pair, strict=True))
        for pair in zip(knots.T.tolist(), heights.T.tolist(), strict=True)
    )
    return [Curve(tuple(each), tuple(each.values()), ranks=True) for each in points], z
