"""Grambsch and Therneau's score test of proportional hazards, against the rank of time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so predict need not wait for them.

from cohortsift.outcomes.survival.cox import CoxLoss, RiskSets
from cohortsift.outcomes.survival.follow_up import FollowUp
from cohortsift.stats.newton import Floats, minimise

#: Keeps the fit defined where a variable's indicators sum to a constant.
_RIDGE = 1e-4


class Drift(NamedTuple):
    p: float
    #: How far the log hazard ratio for one SD moves, from the first tenth of events to the last.
    change: float


def drifts(follow_up: FollowUp, terms: Floats, names: Sequence[str]) -> dict[str, Drift]:
    """For each variable, given the others. ``names`` has each term's."""
    weights = np.ones(len(terms))
    fit = minimise(CoxLoss(terms, follow_up), np.zeros(terms.shape[1]), weights, _RIDGE)
    if not fit.converged[0]:  # The test holds only at the best fit.
        return {}
    sets = RiskSets(follow_up, weights, terms @ fit.parameters[0])
    when = scipy.stats.rankdata(follow_up.time)[sets.events]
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
            p = scipy.stats.chi2.sf(along**2 @ (1 / sizes[kept]), kept.sum())
            change = (terms[:, own] @ axes[:, kept] @ (along / sizes[kept])).std()
            found[name] = Drift(float(p), float(change))
    return found
