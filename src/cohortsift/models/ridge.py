"""An outcome's own regression with a ridge penalty, along a path of penalties."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cohortsift.models.fitted import Linear
from cohortsift.outcomes import Outcome
from cohortsift.stats.newton import Floats, minimise, minimise_wide

#: Heaviest first, so that each fit starts near its answer. scikit-learn's C is 1 / penalty.
PENALTIES = (1e5, 1e4, 3000.0, 1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
#: With more coefficients than this, a Newton step costs more than it saves.
_MOST_FOR_NEWTON = 100


@dataclass(frozen=True)
class RidgeFit(Linear):
    baseline: Floats


def ridge_path(
    terms: Floats, outcome: Outcome, penalties: Sequence[float], weights: Floats | None = None
) -> Iterator[RidgeFit]:
    """Minimise the summed loss + penalty × |coefficients|² / 2. The baseline is free."""
    loss, weights = outcome.loss(terms), np.ones(len(terms)) if weights is None else weights
    n_coefficients = terms.shape[1] * outcome.n_scores
    found = np.append(np.zeros(n_coefficients), outcome.baseline(weights))
    for penalty in penalties:
        precision = penalty * (np.arange(len(found)) < n_coefficients)
        if n_coefficients <= _MOST_FOR_NEWTON:
            solution = minimise(loss, found, weights, precision)
        else:
            curvature = weights.sum() * outcome.information
            solution = minimise_wide(loss, found, weights, precision, curvature)
        found = solution.or_nearest("a ridge regression")
        coefficients, baseline = np.split(found, [n_coefficients])
        coefficients = outcome.unit * coefficients.reshape(-1, outcome.n_scores)
        yield RidgeFit(coefficients, outcome.intercept(baseline), baseline)
