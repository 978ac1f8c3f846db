"""A random-effects summary of one figure from several sites."""

from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so predict need not wait for them.

from cohortsift.stats.intervals import reach_of
from cohortsift.stats.metrics import Floats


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

    def misfit(tau: float) -> float:
        weights = 1 / (variances + tau**2)
        squares = weights @ (values - np.average(values, weights=weights)) ** 2
        return float(squares - np.log(weights).sum() + np.log(weights.sum()))

    # The likelihood can have a peak at 0 and another beyond it.
    grid = np.linspace(0, np.ptp(values) + 1e-9, 50)
    best, step = min(grid, key=misfit), grid[1]
    bounds = max(best - step, 0), best + step
    tau = scipy.optimize.minimize_scalar(misfit, bounds=bounds, options={"xatol": 1e-9}).x
    weights = 1 / (variances + tau**2)
    mean = float(np.average(values, weights=weights))
    variance = max(weights @ (values - mean) ** 2 / (count - 1), 1) / weights.sum()
    margin = reach_of(count - 1) * np.sqrt(variance)
    reach = reach_of(count - 2) * np.sqrt(variance + tau**2)
    return Summary(mean, mean - margin, mean + margin, mean - reach, mean + reach, float(tau))
