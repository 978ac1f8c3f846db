"""How alike the sets of variables picked in different resamples are.

After Nogueira, Sechidis and Brown, "On the stability of feature selection algorithms",
JMLR 18 (2018).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri


class Stability(NamedTuple):
    """1 if every resample picks the same set; about 0 if they pick at random."""

    #: Shadows ``tuple.index``, which nobody wants of three figures.
    index: float  # type: ignore[assignment]
    low: float
    high: float


def stability(chosen: Any, *, n_variables: int | None = None) -> Stability:
    """Nogueira's index with its interval, from a table of resamples by variables: picked or not.

    Given ``n_variables``, the table may leave out those that were never picked.
    All NaN where it is undefined: for one resample, or if all variables or none are picked.

    >>> stability([[1, 1, 0, 0], [1, 1, 0, 0], [1, 1, 0, 0]])
    Stability(index=1.0, low=1.0, high=1.0)
    """
    picked = np.asarray(chosen, dtype=bool)
    n_resamples, n_variables = len(picked), n_variables or picked.shape[1]
    if n_resamples < 2 or picked.sum() in (0, n_resamples * n_variables):
        return Stability(math.nan, math.nan, math.nan)
    frequency = picked.mean(axis=0)
    shares = picked.sum(axis=1) / n_variables
    share = shares.mean()
    by_chance = share * (1 - share)
    index = 1 - picked.var(axis=0, ddof=1).sum() / n_variables / by_chance

    # Each resample's influence on the index, less the terms that are the same for all.
    agreement = picked @ frequency / n_variables - shares * share
    influence = 2 * (agreement + index * shares * (share - 0.5)) / by_chance
    margin = ndtri(0.975) * influence.std() / math.sqrt(n_resamples)
    return Stability(float(index), float(index - margin), float(min(1, index + margin)))
