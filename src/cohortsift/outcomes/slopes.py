"""An outcome regressed on a model's scores: to calibrate the model, or to judge its calibration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.outcomes.base import Outcome
from cohortsift.stats.intervals import UNBOUNDED
from cohortsift.stats.logistic import LogisticLoss
from cohortsift.stats.metrics import Metric
from cohortsift.stats.newton import Floats, Solution, minimise

SLOPE = Metric("calibration_slope", "Calibration slope", direction=0, bounds=UNBOUNDED)
INTERCEPT = Metric("calibration_intercept", "Calibration intercept", 0, UNBOUNDED, steady=True)
OBSERVED_TO_EXPECTED = Metric(
    "observed_to_expected", "Observed to expected", 0, (0, np.inf), steady=True
)
#: Keeps the baseline finite for a class that no row has.
_BASELINE_PRECISION = 1e-6
#: Resamples start from the first row's fit, which halves their steps. But with fewer events than
#: this, or a steeper slope for one SD, a resample that has no slope could seem to have that one.
_AMPLE_INFORMATION, _STEEP = 40, 3


def fit_slope(
    outcome: Outcome, scores: Floats, weights: Floats, usual: float, deviation: float
) -> tuple[float, Floats]:
    """The factor and intercept for scores that were not learned from these rows.

    Beforehand, the factor is taken to be normal, with the mean ``usual``.
    """
    outcome = outcome.under(weights)
    solution = _regress(outcome, scores / outcome.unit, weights, usual, deviation)
    found = solution.or_nearest("a model's calibration")
    return float(found[0]), outcome.intercept(found[scores.shape[1] ** 2 :])


def fit_baseline(outcome: Outcome, scores: Floats, weights: Floats) -> Floats:
    """The baseline that fits best, with the scores as they are."""
    if not len(baseline := outcome.baseline(weights)):
        return baseline
    solution = _regress(outcome, scores / outcome.unit, weights, 1, 0)
    return solution.or_nearest("a model's baseline")[-len(baseline) :]


def calibration_slope(outcome: Outcome, scores: Floats, weights: Floats) -> Floats:
    """For each row of ``weights``; NaN if the scores are constant or separate the classes."""
    if (spread := scores.std(axis=0).max()) < 1e-9:
        return np.full(len(weights), np.nan)
    standard, start = (scores - scores.mean(axis=0)) / spread, None
    weights = np.fmax(weights, 0)
    if len(weights) > 1 and outcome.information * len(outcome) > _AMPLE_INFORMATION:
        (first,), (converged,) = _regress(outcome, standard, weights[0], 0, np.inf)
        start = first if converged and abs(first[0]) < _STEEP else None
    found = _regress(outcome, standard, weights, 0, np.inf, start)
    is_defined = found.converged & outcome.varies(weights[0])
    return np.where(is_defined, found.parameters[:, 0] / spread, np.nan)


def calibration_intercept(y: NDArray[Any], log_odds: Floats, weights: Floats) -> Floats:
    """What must be added to every log odds for the risks to be right on average."""
    loss, known = LogisticLoss(log_odds[:, None], y), np.fmax(weights, 0)
    found = minimise(loss, np.array([1.0, 0]), known, directions=np.array([[0], [1.0]]))
    has_both = (known @ y > 0) & (known @ (y == 0) > 0)
    return np.where(found.converged & has_both, found.parameters[:, 1], np.nan)


def _regress(
    outcome: Outcome,
    scores: Floats,
    weights: Floats,
    usual: float,
    deviation: float,
    start: Floats | None = None,
) -> Solution:
    """One slope multiplies every score. It is fixed at ``usual`` if ``deviation`` is 0."""
    same_slope = np.eye(scores.shape[1]).ravel()
    if start is None:
        baseline = outcome.baseline(np.atleast_2d(weights).mean(axis=0))
        start = np.append(usual * same_slope, baseline)
    directions = None
    if len(same_slope) > 1 or deviation == 0:
        directions = np.eye(len(start))[:, len(same_slope) - 1 :]
        directions[: len(same_slope), 0] = same_slope
        directions = directions[:, deviation == 0 :]
    precision = np.zeros(len(start))
    if np.isfinite(deviation):
        precision[len(same_slope) :] = _BASELINE_PRECISION
        precision[0] = (deviation or 1) ** -2
    return minimise(outcome.loss(scores), start, weights, precision, start, directions)
