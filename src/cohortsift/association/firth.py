"""Firth's correction, which keeps an estimate finite where a variable separates the outcome."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from cohortsift.stats.logistic import LogisticLoss
from cohortsift.stats.newton import Derivatives, Floats, Loss, Solution, minimise, weighted_gram

_STEP, _RIDGE = 1e-5, 1e-9
#: The logistic search has only roughly the right curvature, so it may need this many times longer.
_MOST_SEARCHES = 10
#: Differences are too rough for BFGS's own test. This slope is that many standard errors astray.
_LEVEL_ENOUGH = 1e-2


def firth_fit(loss: Loss, start: Floats, weights: Floats) -> tuple[Solution, Floats]:
    """The parameters that are likeliest under Jeffreys's prior, and their information."""
    if isinstance(loss, LogisticLoss):
        loss = _PenalisedLogistic(loss)
        for _ in range(_MOST_SEARCHES):
            if (found := minimise(loss, start, weights)).converged[0]:
                break
            start = found.parameters[0]
    else:
        found = _by_differences(loss, start, weights)
    return found, loss.derivatives(found.parameters, weights[None])[1]()[0]


class _PenalisedLogistic:
    """The same as giving each row half of its leverage as a case, and half as a control."""

    def __init__(self, plain: LogisticLoss) -> None:
        self._plain = plain

    def value(self, parameters: Floats, weights: Floats) -> Floats:
        return self._plain.value(parameters, weights) - _log_prior(self._plain, parameters, weights)

    def derivatives(self, parameters: Floats, weights: Floats) -> Derivatives:
        design = self._plain.design
        (gradient, curvature) = self._plain.derivatives(parameters, weights)
        risk = expit(parameters @ design.T)
        spread = np.vecdot(design @ np.linalg.pinv(curvature(), hermitian=True), design)
        leverage = weights * risk * (1 - risk) * spread
        gradient = gradient + leverage * (risk - 0.5) @ design
        return gradient, lambda: weighted_gram(design, (weights + leverage) * risk * (1 - risk))


def _log_prior(loss: Loss, parameters: Floats, weights: Floats) -> Floats:
    information = loss.derivatives(parameters, weights)[1]()
    return np.asarray(np.linalg.slogdet(information + _RIDGE * np.eye(parameters.shape[1]))[1] / 2)


def _by_differences(loss: Loss, start: Floats, weights: Floats) -> Solution:
    """In units of the start's standard errors, where the search needs few steps."""
    n = len(start)
    information = loss.derivatives(start[None], weights[None])[1]()[0]
    units = np.linalg.inv(np.linalg.cholesky(information + np.eye(n)))
    nearby, each = np.vstack([np.zeros(n), _STEP * np.eye(n)]), np.tile(weights, (n + 1, 1))

    def objective(moved: Floats) -> tuple[float, Floats]:
        points = start + (moved + nearby) @ units
        if not np.isfinite(values := loss.value(points, each)).all():
            # SciPy's line search stops at an infinite loss, but steps back from a high one.
            return objective(np.zeros(n))[0] + 1, np.zeros(n)
        values -= _log_prior(loss, points, each)
        return values[0], (values[1:] - values[0]) / _STEP

    found = minimize(objective, np.zeros(n), jac=True, method="BFGS", options={"gtol": 1e-4})
    is_level = np.abs(found.jac).max(keepdims=True) < _LEVEL_ENOUGH
    return Solution(start + found.x[None] @ units, is_level)
