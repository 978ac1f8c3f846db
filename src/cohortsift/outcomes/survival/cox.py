"""Cox's partial likelihood, with Efron's rule for tied events.

After a competing event a row stays in the risk sets, weighted by its chance of still being
followed. That is Fine and Gray's model, whose one score orders the absolute risks.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cohortsift.compiled import dense
from cohortsift.outcomes.survival import sweeps
from cohortsift.outcomes.survival.follow_up import FollowUp
from cohortsift.stats.descent import Problem
from cohortsift.stats.newton import CompiledLoss, Derivatives, Floats, minimise

#: Keeps the fit defined where a variable's indicators sum to a constant.
_RIDGE = 1e-4


class RiskSets:
    """The risk set of each event, under given weights and scores."""

    def __init__(self, follow_up: FollowUp, weights: Floats, scores: Floats) -> None:
        self._follow_up, self._sums = follow_up, sweeps.Sums.on(follow_up.timeline)
        self._given, self._row_weights = (follow_up.timeline, self._sums), weights
        sweeps.weigh_ties(*self._given, weights := follow_up.in_order(weights))
        self.shift = sweeps.sum_risk_sets(*self._given, weights, follow_up.in_order(scores))
        #: The rows with an event, in order of time. Tied events share their weights.
        self.events, self.weights = follow_up.events, self._sums.by_event[sweeps.WEIGHT]
        self.sizes, self.hazards = self._sums.by_event[[sweeps.SIZE, sweeps.HAZARD]]

    def means(self, terms: Floats) -> Floats:
        """Events by terms."""
        means = np.empty((terms.shape[1], len(self.events)))
        sweeps.risk_set_means(*self._given, self._follow_up.in_order(terms.T), means)
        return means.T

    def cumulative_hazard(self, horizons: Any) -> Floats:
        """For a score of 0."""
        n_events = np.searchsorted(self._follow_up.time[self.events], horizons, "right")
        return np.asarray(np.append(0, self.hazards.cumsum())[n_events] * np.exp(-self.shift))

    def expected(self, factor: Any = 1) -> Floats:
        """Each row's expected number of events, each event counting ``factor`` times."""
        sweeps.expected_events(*self._given, dense(factor * self.hazards))
        expected = np.empty(len(self._row_weights))
        expected[self._follow_up.timeline.order] = self._sums.by_row[sweeps.EXPECTED, :-1]
        return expected

    def information(self, terms: Floats, factor: Any = 1) -> Floats:
        """The terms' covariance within each risk set, summed over the events."""
        means, exposed = self.means(terms), self._row_weights * self.expected(factor)
        return np.asarray((terms.T * exposed) @ terms - (means.T * (factor * self.weights)) @ means)


class CoxLoss(CompiledLoss):
    def __init__(self, terms: Floats, follow_up: FollowUp) -> None:
        self._terms, self._follow_up = terms, follow_up

    def value(self, parameters: Floats, weights: Floats) -> Floats:
        values = []
        for scores, own in zip(parameters @ self._terms.T, weights, strict=True):
            sets = RiskSets(self._follow_up, own, scores)
            observed = own[sets.events] @ (scores[sets.events] - sets.shift)
            values.append(sets.weights @ np.log(sets.sizes) - observed)
        return np.array(values)

    def derivatives(self, parameters: Floats, weights: Floats) -> Derivatives:
        sets = [self._sets(*each) for each in zip(parameters, weights, strict=True)]
        residuals = np.array([each.expected() for each in sets]) - self._follow_up.is_event
        gradient = weights * residuals @ self._terms
        return gradient, lambda: np.array([each.information(self._terms) for each in sets])

    def descend(self, problem: Problem) -> None:
        timeline, (n_rows, n_terms) = self._follow_up.timeline, self._terms.shape
        assert (problem.weights.shape[1], problem.found.shape[1]) == (n_rows, n_terms)
        means = np.empty((n_terms * (not problem.is_wide), len(self._follow_up.events)))
        given = timeline, sweeps.Sums.on(timeline), self._columns, np.empty((3, n_rows)), means
        sweeps.descend_partial_likelihood(given, problem)

    @cached_property
    def _columns(self) -> Floats:
        return self._follow_up.in_order(self._terms.T)

    def working(self, parameters: Floats, weights: Floats) -> tuple[Floats, Floats]:
        expected = self._sets(parameters, weights).expected()
        return self._follow_up.is_event - expected, expected

    def gradients(self, parameters: Floats, weights: Floats) -> Floats:
        """Lin and Wei's score residuals, reversed. Tied events share the mean of their sets."""
        sets, terms = self._sets(parameters, weights), self._terms
        means, step = sets.means(terms), self._follow_up.step[sets.events]
        found = (terms.T * sets.expected() - [sets.expected(each) for each in means.T]).T
        tied = np.zeros((step.max() + 1, terms.shape[1]))
        np.add.at(tied, step, means * sets.weights[:, None])
        sizes = np.bincount(step, sets.weights).clip(1e-300)[step, None]
        found[sets.events] -= terms[sets.events] - tied[step] / sizes
        return np.asarray(found)

    def _sets(self, parameters: Floats, weights: Floats) -> RiskSets:
        return RiskSets(self._follow_up, weights, self._terms @ parameters)


class Proportionality(NamedTuple):
    p: float
    #: How far the log hazard ratio for one SD moves, from the first tenth of events to the last.
    change: float


def proportionality_tests(
    follow_up: FollowUp, terms: Floats, names: Sequence[str]
) -> dict[str, Proportionality]:
    """Grambsch and Therneau's score test of proportional hazards, against the rank of time.

    It is for each variable, given the others. ``names`` has each term's.
    """
    weights = np.ones(len(terms))
    fit = minimise(CoxLoss(terms, follow_up), np.zeros(terms.shape[1]), weights, _RIDGE)
    if not fit.converged[0]:  # The test holds only at the best fit.
        return {}
    sets = RiskSets(follow_up, weights, terms @ fit.parameters[0])
    when = pd.Series(follow_up.time).rank().to_numpy()[sets.events]
    when = (when - when.mean()) / (np.ptp(np.quantile(when, [0.1, 0.9])) or np.inf)
    score = when @ (terms[sets.events] - sets.means(terms))
    plain, mixed, timed = (sets.information(terms, when**power) for power in range(3))
    variance = timed - mixed @ np.linalg.solve(plain + _RIDGE * np.eye(len(plain)), mixed)
    found = {}
    for name in dict.fromkeys(names):
        own = np.flatnonzero(np.array(names) == name)
        sizes, axes = np.linalg.eigh(variance[np.ix_(own, own)])
        if (kept := sizes > 1e-6).any():
            along = score[own] @ axes[:, kept]
            p = chdtrc(kept.sum(), along**2 @ (1 / sizes[kept]))
            change = (terms[:, own] @ axes[:, kept] @ (along / sizes[kept])).std()
            found[name] = Proportionality(float(p), float(change))
    return found
