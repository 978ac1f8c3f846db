"""Estimates with 95% intervals: from a variance, from resamples, and over several sites."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its larger parts load on first use, and most studies use none.
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtri, stdtrit

from cohortsift.stats.metrics import Floats

UNBOUNDED = (-np.inf, np.inf)
_Map = Callable[[Any], Any]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def within(self, bounds: tuple[float, float]) -> "Estimate":
        return Estimate(*map(float, np.clip(self, *bounds)))

    def moved_to(self, value: float) -> "Estimate":
        shift = value - self.value
        return Estimate(value, self.low + shift, self.high + shift)


def normal_interval(
    value: float, variance: float, bounds: tuple[float, float], freedom: float = np.inf
) -> Estimate:
    """On the logit scale for a share and the log scale for a ratio, which holds with few cases.

    >>> [round(each, 3) for each in normal_interval(1, 0.01, (0, np.inf))]
    [1, 0.822, 1.217]
    """
    onto, back, slope = scale_for(bounds if bounds[0] < value < bounds[1] else UNBOUNDED)
    margin = critical_value(freedom) * np.sqrt(variance) * slope(value)
    with np.errstate(over="ignore"):
        return Estimate(value, float(back(onto(value) - margin)), float(back(onto(value) + margin)))


def critical_value(freedom: float) -> float:
    """Half the width of a 95% interval, in standard errors: the quantile of t."""
    return float(ndtri(0.975) if np.isinf(freedom) else stdtrit(freedom, 0.975))


def scale_for(bounds: tuple[float, float]) -> tuple[_Map, _Map, _Map]:
    """The map onto the scale on which such a figure is nearest normal, its inverse and slope."""
    if bounds == (0, 1):
        return logit, expit, lambda share: 1 / (share * (1 - share))
    if bounds == (0, np.inf):
        return np.log, np.exp, lambda ratio: 1 / ratio
    return np.positive, np.positive, np.ones_like


def wilson(share: float, size: float) -> Estimate:
    """A share with its 95% interval. SciPy's takes whole counts only."""
    pull = 1.96**2 / size
    middle = (share + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    return Estimate(share, float(middle - margin), float(middle + margin))


def variance_within(resampled: NDArray[Any], long_tailed: bool = False) -> float:
    """The mean over folds of a figure's variance over their bootstraps, which are the columns."""
    is_known = np.isfinite(resampled)
    if is_known.all():
        return float(_variances(resampled, long_tailed).mean())
    known = [each[own] for each, own in zip(resampled, is_known, strict=True) if own.sum() > 1]
    return float(np.mean([_variances(each, long_tailed) for each in known] or [np.nan]))


def _variances(resampled: NDArray[Any], long_tailed: bool) -> Any:
    if not long_tailed:
        return resampled.var(axis=-1, ddof=1)
    lower, upper = np.quantile(resampled, [0.25, 0.75], axis=-1)
    return ((upper - lower) / (2 * ndtri(0.75))) ** 2


def best_of_many(
    models: Sequence[Callable[[NDArray[Any]], NDArray[Any]]], draws: NDArray[Any]
) -> float:
    """The figure to expect of whichever model has the highest. Each gives its own for row weights.

    Each bootstrap in ``draws`` chooses a winner, and the people it left out score that winner
    (bootstrap bias-corrected cross-validation: Tsamardinos, Greasidou and Borboudakis 2018).
    """
    winners = np.argmax([model(draws) for model in models], axis=0)
    left_out = np.concatenate([models[at](draws[winners == at] == 0) for at in np.unique(winners)])
    return float(np.nanmean(left_out))


def with_percentiles(value: Any, resampled: NDArray[Any], runs_off: bool = False) -> Estimate:
    """``runs_off`` says that an undefined resample lies infinitely far out, on the value's side.

    Where those fill the tail, the interval has no end on that side.

    >>> with_percentiles(3, np.array([2, 2, 3, np.nan]), runs_off=True)
    Estimate(value=3.0, low=2.0, high=nan)
    """
    known = resampled[np.isfinite(resampled)]
    ends = np.quantile(known, [0.025, 0.975]) if len(known) else np.full(2, np.nan)
    if runs_off and len(known) < 0.975 * len(resampled):
        ends[int(value > 0)] = np.nan
    return Estimate(float(value), *ends.tolist())


class Summary(NamedTuple):
    mean: float
    low: float
    high: float
    #: The range that a new site's true figure should lie in.
    new_low: float
    new_high: float
    #: The standard deviation between sites.
    tau: float


def random_effects(values: Floats, variances: Floats) -> Summary:
    """By REML, with Hartung and Knapp's interval, which is never made narrower than the plain one.

    The prediction interval has two degrees of freedom fewer than there are sites.
    """
    if (count := len(values)) < 2:
        return Summary(*[np.nan] * 6)

    def restricted_deviance(tau: float) -> float:
        weights = 1 / (variances + tau**2)
        squares = weights @ (values - np.average(values, weights=weights)) ** 2
        return float(squares - np.log(weights).sum() + np.log(weights.sum()))

    # The likelihood can have a peak at 0 and another beyond it.
    grid = np.linspace(0, np.ptp(values) + 1e-9, 50)
    best, step = min(grid, key=restricted_deviance), grid[1]
    bounds = max(best - step, 0), best + step
    tau = scipy.optimize.minimize_scalar(
        restricted_deviance, bounds=bounds, options={"xatol": 1e-9}
    ).x
    weights = 1 / (variances + tau**2)
    mean = float(np.average(values, weights=weights))
    variance = max(weights @ (values - mean) ** 2 / (count - 1), 1) / weights.sum()
    margin = critical_value(count - 1) * np.sqrt(variance)
    reach = critical_value(count - 2) * np.sqrt(variance + tau**2)
    return Summary(mean, mean - margin, mean + margin, mean - reach, mean + reach, float(tau))
