"""Whether a skewed outcome is modelled as it is, as its square root or as its logarithm."""

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Table
from cohortsift.information.sums import in_blocks
from cohortsift.models.preparation import Preparation
from cohortsift.models.shapes import shaped
from cohortsift.outcomes import Continuous
from cohortsift.outcomes.scale import Scale, as_people, skew
from cohortsift.stats.newton import Floats

#: The trial regression has a variable for so many rows, up to so many, and this ridge penalty.
_ROWS_A_VARIABLE, _MOST_VARIABLES, _PENALTY = 10, 15, 1.0
#: A scale is out if it predicts worse than another by this many standard errors.
_CLEARLY_WORSE = 1.5


def best_scale(
    table: Table,
    outcome: Continuous,
    weights: Floats | None = None,
    groups: NDArray[np.intp] | None = None,
    *,
    linear: bool = False,
) -> Scale:
    """From training rows. If ``linear``, the outcome stays as it is, and only gets its bounds.

    The outcome's skew does not settle the scale, as it may all come from a skewed predictor. So a
    small regression is tried on each. Of the scales that predict about as well as any, in the
    outcome's own units, the one with the most symmetric errors is taken.
    """
    weights = np.ones(len(table)) if weights is None else weights
    plain = Scale.plain(outcome.y, weights, outcome.listed_ends, groups)
    if linear or not (others := plain.others(outcome.y, weights)):
        return plain
    tried = [outcome.on(scale) for scale in (plain, *others)]
    copies = as_people(weights)
    weights = weights * copies.sum() / weights.sum()
    n_variables = int(min(copies.sum() // _ROWS_A_VARIABLE, _MOST_VARIABLES))
    table = table.select(_strongest(table, tried[1].response(weights), weights, n_variables))
    losses, skews = [], []
    for each in tried:
        terms = shaped(table, each, weights, groups).transform(table)
        scores = _left_out_scores(terms, each.y, weights, copies)
        predicted = each.link(scores, weights).from_sums(scores)
        losses.append(((outcome.y - predicted[:, 0]) / outcome.unit) ** 2)
        skews.append(abs(skew(each.y - scores[:, 0], weights)))
    excess = np.array(losses) - losses[int(np.argmin(np.array(losses) @ weights))]
    means = np.average(excess, axis=1, weights=weights)
    errors = np.sqrt((excess - means[:, None]) ** 2 @ (weights**2 / copies)) / weights.sum()
    return tried[int(np.argmin(np.where(means <= _CLEARLY_WORSE * errors, skews, np.inf)))].scale


def _strongest(table: Table, response: Floats, weights: Floats, most: int) -> NDArray[np.intp]:
    strengths = np.zeros(table.shape[1])
    for block in in_blocks(table.shape[1], len(table)) if table.shape[1] > most else ():
        preparation = Preparation.fit(columns := table.select(block), weights)
        products = (weights * response[:, 0]) @ preparation.transform(columns)
        np.maximum.at(strengths, block[preparation.variable], np.abs(products))
    return np.sort(np.argsort(-strengths, kind="stable")[:most])


def _left_out_scores(terms: Floats, y: Floats, weights: Floats, copies: Floats) -> Floats:
    """What a ridge regression on the other rows gives each row, by the leave-one-out identity."""
    design = np.column_stack([np.ones(len(terms)), terms])
    penalty = np.diag(np.append(0, np.full(terms.shape[1], _PENALTY)))
    solved = np.linalg.solve((design.T * weights) @ design + penalty, design.T)
    leverage = np.vecdot(design, solved.T) * weights / copies
    return np.asarray(y - (y - design @ (solved @ (weights * y))) / (1 - leverage))[:, None]
