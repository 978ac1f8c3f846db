"""Riley and others' criteria: how many people it takes to develop a model, or to validate one."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

#: With nothing known, the criteria suppose that this share of what can be explained is.
USUAL_SHARE = 0.15
_SHRINKAGE, _OPTIMISM, _RISK_MARGIN = 0.9, 0.05, 0.05
#: Residual degrees of freedom that give the errors' SD within 10%.
_FOR_THE_SD = 234
#: The widths of 95% intervals that a validation aims for: of a concordance or R², and of the
#: calibration slope or the ratio of observed to expected.
HEADLINE_WIDTH, RATIO_WIDTH = 0.1, 0.2
#: A few people can give a perfect figure by luck, which would then seem to need no more of them.
_MOST_AUROC, _MOST_R2 = 0.95, 0.9
_HEADLINE_VARIANCE, _RATIO_VARIANCE = ((each / 3.92) ** 2 for each in (HEADLINE_WIDTH, RATIO_WIDTH))


class Needed(NamedTuple):
    #: The R² supposed: Cox and Snell's, or the ordinary one for a continuous outcome.
    r2: float
    #: People, for coefficients that need shrinking by at most 10%, for an R² that flatters by at
    #: most 0.05, and for a precise overall risk or SD of the errors.
    shrinkage: int
    optimism: int
    precision: int

    @property
    def people(self) -> int:
        return max(self.shrinkage, self.optimism, self.precision)


def for_cases(n_parameters: int, r2: float, share: float) -> Needed:
    most = 1 - (share**share * (1 - share) ** (1 - share)) ** 2
    precision = math.ceil((1.96 / _RISK_MARGIN) ** 2 * share * (1 - share))
    return Needed(*_by_likelihood(n_parameters, r2, most), precision)


def for_events(n_parameters: int, r2: float, share: float) -> Needed:
    """``share`` of the people have an event during their follow-up."""
    most = 1 - math.exp(2 * share * (math.log(share) - 1))
    return Needed(*_by_likelihood(n_parameters, r2, most), 0)


def _by_likelihood(n_parameters: int, r2: float, most: float) -> tuple[float, int, int]:
    r2 = float(np.clip(r2, USUAL_SHARE * most, 0.85 * most))

    def people(shrinkage: float) -> int:
        return math.ceil(n_parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage)))

    return r2, people(_SHRINKAGE), people(r2 / (r2 + _OPTIMISM * most))


def for_values(n_parameters: int, r2: float) -> Needed:
    r2, fewest = float(np.clip(r2, USUAL_SHARE, 0.99)), n_parameters + 2

    def shortfall(n: float) -> float:
        unexplained = (1 - r2) * (n - n_parameters - 1) / (n - 1)
        return 1 + (n_parameters - 2) / (n * math.log(unexplained)) - _SHRINKAGE

    shrinkage = fewest
    if shortfall(fewest) < 0:
        shrinkage = bisect_left(range(10**12), 0.0, fewest, key=shortfall)
    optimism = math.ceil(1 + n_parameters * (1 - r2) / _OPTIMISM)
    return Needed(r2, shrinkage, optimism, _FOR_THE_SD + n_parameters)


def to_validate_risks(
    share: float, auroc: float, log_odds: NDArray[np.float64]
) -> tuple[int, int, int]:
    """For the AUROC, the calibration slope, and observed to expected (Riley and others, 2021)."""
    auroc = float(np.clip(auroc, 1 - _MOST_AUROC, _MOST_AUROC))
    # Newcombe's variance of the AUROC is (a n + b) / n², times this.
    factor = auroc * (1 - auroc) / (share * (1 - share)) / _HEADLINE_VARIANCE
    overlap = (1 - auroc) / (2 - auroc) + auroc / (1 + auroc)
    a, b = factor * overlap / 2, factor * (1 - overlap)
    information = expit(log_odds) * expit(-log_odds)
    spread = information.mean() * float(np.cov(log_odds, aweights=information, ddof=0))
    return (
        math.ceil((a + math.sqrt(a**2 + 4 * b)) / 2),
        math.ceil(1 / (_RATIO_VARIANCE * max(spread, 1e-9))),
        math.ceil((1 - share) / (share * _RATIO_VARIANCE)),
    )


def to_validate_values(r2: float) -> tuple[int, int, int]:
    """For R², the calibration slope, and the errors' SD (Archer and others, 2021)."""
    r2 = float(np.clip(r2, 0.01, _MOST_R2))
    return (
        math.ceil(4 * r2 * (1 - r2) ** 2 / _HEADLINE_VARIANCE),
        math.ceil((1 - r2) / (r2 * _RATIO_VARIANCE) + 1),
        _FOR_THE_SD + 1,
    )
