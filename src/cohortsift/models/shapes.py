"""The term that each number gets: its value, its normal rank, or a fitted curve."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from cohortsift.cohort import Table
from cohortsift.models.curves import CurveBasis, nonlinearity_p
from cohortsift.models.evaluation import WIDEST_SCALE
from cohortsift.models.preparation import Preparation
from cohortsift.models.ranks import (
    FEWEST_ROWS,
    ROWS_A_KNOT,
    are_skewed,
    knots_of,
    rank_transformed,
)
from cohortsift.models.terms import VALUE, Curve, Term
from cohortsift.outcomes import Outcome
from cohortsift.stats.moments import Moments
from cohortsift.stats.newton import Floats

#: A curve's Bayes factor over the line must pass this for each variable that could have had one,
#: counting no fewer than so many.
ODDS_A_VARIABLE, FEWEST_VARIABLES = 3.0, 20
#: Only columns whose screen is below this p, over that factor, are fitted; and only so many.
_SCREEN, _MOST_FITTED = 0.5, 12


@dataclass(frozen=True)
class Shapes:
    """Terms in place of some columns' plain values."""

    terms: dict[int, tuple[Term, ...]] = field(default_factory=dict)
    #: For the curves that only just passed: the term that they replaced.
    doubtful: Mapping[int, Term] = field(default_factory=dict)


def shaped(
    table: Table,
    outcome: Outcome,
    weights: Floats | None = None,
    groups: NDArray[np.intp] | None = None,
    *,
    linear: bool = False,
) -> Preparation:
    """The preparation of a table, learned from these rows and their outcome."""
    weights = np.ones(len(table)) if weights is None else weights
    if linear:
        return Preparation.fit(table, weights)
    return Preparation.fit(table, weights, shapes_of(table, outcome, weights, groups).terms)


def beside_a_score(
    table: Table,
    outcome: Outcome,
    weights: Floats | None,
    groups: NDArray[np.intp] | None,
    *,
    linear: bool,
) -> Preparation:
    """The same where the first column is an existing score, which must keep its own order.

    It enters as a straight line, or as log odds if it is a probability.
    """
    weights = np.ones(len(table)) if weights is None else weights
    terms = {} if linear else dict(shapes_of(table, outcome, weights, groups).terms)
    terms.pop(0, None)
    values = np.unique(table.dense[~np.isnan(table.dense[:, 0]), 0])
    if len(values) > 2 and not table.nominal[0] and 0 <= values[0] < values[-1] <= 1:
        log_odds = np.linspace(-10, 10, 81)
        terms[0] = (Curve((0, *expit(log_odds), 1), (-10.5, *log_odds, 10.5)),)
    preparation = Preparation.fit(table, weights, terms)
    return replace(preparation, clip=np.inf) if table.shape[1] == 1 else preparation


def shapes_of(
    table: Table,
    outcome: Outcome,
    weights: Floats,
    groups: NDArray[np.intp] | None = None,
    n_variables: int | None = None,
    curves: bool = True,
) -> Shapes:
    """``n_variables`` is how many there are in all, if the table has only some."""
    # Weights that sum to 1 must not make the cohort look like a single row.
    weights = weights / min(1, weights[weights > 0].mean())
    if groups is not None:  # A person's rows may say no more than one of them does.
        weights = weights * len(np.unique(groups)) / len(groups)
    columns = np.flatnonzero(~table.nominal)
    values = np.asfortranarray(table.select(columns).values(), float)
    values = values if weights.all() else np.where(weights > 0, values.T, np.nan).T
    moments = Moments.of(values, weights)
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    is_scale = (high - low <= WIDEST_SCALE) & (moments.n_fractions == 0) | table.genotype[columns]
    usable = (moments.answered >= FEWEST_ROWS) & (high > low) & ~(is_scale & (high - low <= 1))
    if not usable.any():
        return Shapes()
    if not usable.all():
        columns, is_scale, low = columns[usable], is_scale[usable], low[usable]
        values, moments = values.T[usable].T, moments.take(usable)

    z, response, lines = moments.standardised(values), outcome.response(weights), {}
    if len(skewed := np.flatnonzero(~is_scale & are_skewed(moments))):
        own = values.T[skewed].T
        ranks, z[:, skewed] = rank_transformed(own, weights, moments.answered[skewed], response)
        lines = dict(zip(skewed.tolist(), ranks, strict=True))
    terms: dict[int, tuple[Term, ...]] = {int(columns[at]): (line,) for at, line in lines.items()}
    if not curves:
        return Shapes(terms)
    lowest = np.where(is_scale, np.floor(low), np.nan)
    p_values = nonlinearity_p(values, lowest, z, response, weights)
    factor, doubtful = ODDS_A_VARIABLE * max(n_variables or table.shape[1], FEWEST_VARIABLES), {}
    for at in np.argsort(p_values, kind="stable")[:_MOST_FITTED].tolist():
        if p_values[at] > _SCREEN / factor:
            break
        line = lines.get(at, VALUE)
        basis = _basis(values[:, at], weights, moments.take(np.array([at])), line, is_scale[at])
        if basis and (found := basis.curve(values[:, at], outcome, weights, np.log(factor))):
            terms[int(columns[at])] = (line, found[0])[outcome.n_scores == 1 :]
            if found[1] < 2 * np.log(factor):
                doubtful[int(columns[at])] = line
    return Shapes(terms, doubtful)


def _basis(
    values: Floats, weights: Floats, moments: Moments, line: Term, is_scale: bool
) -> CurveBasis | None:
    if isinstance(line, Curve):
        knots, heights = np.array(line.knots), np.array(line.heights)
    else:
        if is_scale:  # Only answers that several people gave have an effect of their own.
            answered = ~np.isnan(values)
            points = np.rint(values[answered])
            given = np.bincount((points - points.min()).astype(np.intp), weights[answered])
            knots = points.min() + np.flatnonzero(given >= ROWS_A_KNOT)
        else:
            knots = np.unique(knots_of(values[:, None], weights, moments.answered))
        heights = (knots - moments.mean) / np.sqrt(moments.variance)
    if len(knots) < 3:
        return None
    return (CurveBasis.of_scale if is_scale else CurveBasis.of_number)(knots, heights)
