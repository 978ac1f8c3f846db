"""Tests of whether models or groups differ. A p-value is two-sided unless it says otherwise."""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # Its larger parts load on first use, and most studies use none.
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr

_FAMILY_COLUMNS = ["factor", "test", "a", "b", "difference", "statistic", "p"]


class Difference(NamedTuple):
    difference: float
    standard_error: float
    p: float


def corrected_t_test(differences: Any, test_share_over_train_share: float) -> Difference:
    """The mean of differences over folds, by Nadeau and Bengio's corrected resampled t-test.

    Folds share training rows, so the variance of their mean is the differences' variance times
    1 / folds + test rows / training rows. The error and p are NaN for a single fold.

    >>> [round(each, 3) for each in corrected_t_test([0.01, 0.02, 0.03, 0.04, 0.05], 1 / 4)]
    [0.03, 0.011, 0.047]
    """
    differences = np.asarray(differences, dtype=float).ravel()
    if (n_folds := len(differences)) < 2:
        return Difference(float(differences[0]) if n_folds else math.nan, math.nan, math.nan)
    variance = differences.var(ddof=1) * (1 / n_folds + test_share_over_train_share)
    return z_test(differences.mean(), variance, n_folds - 1)


def z_test(difference: float, variance: float, freedom: float = math.inf) -> Difference:
    """A t-test, if the variance has few degrees of freedom."""
    error = math.sqrt(variance)
    p = 2 * stdtr(freedom, -abs(difference) / error) if error else difference == 0
    return Difference(float(difference), error, float(p))


def p_of_lower_ranks(values: pd.Series, is_in: NDArray[np.bool_]) -> float:
    """Mann and Whitney's one-sided test that a group's values are lower, by the normal curve."""
    ranks, n_in = values.rank() - (len(values) + 1) / 2, is_in.sum()
    variance = n_in * (1 - n_in / len(ranks)) * ranks.var()
    return float(ndtr((ranks[is_in].sum() + 0.5) / math.sqrt(variance)))


def fdr_adjusted(p: Any, method: str) -> NDArray[np.float64]:
    """By Benjamini and Hochberg ("bh"), or Benjamini and Yekutieli ("by"). NaN stays NaN.

    >>> fdr_adjusted([0.01, 0.4, float("nan")], "by").round(2)
    array([0.03, 0.6 ,  nan])
    """
    adjusted = np.array(p, dtype=float)
    largest_first = np.argsort(-adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    ranks = np.arange(len(largest_first), 0, -1)
    factor = len(ranks) / ranks * ((1 / ranks).sum() if method == "by" else 1)
    adjusted[largest_first] = np.minimum.accumulate(adjusted[largest_first] * factor).clip(max=1)
    return adjusted


def compare_families(frame: pd.DataFrame, factor: str, value: str) -> pd.DataFrame:
    """Compare ``value`` between the levels of ``factor``. Differences are a less b.

    Two levels get Student's t-test. More get an ANOVA, then Tukey's HSD for each pair, whose
    statistic is the studentised range. Rows with a missing entry, and then levels with a single
    row, are left out; with nothing to test, the table is empty. Pairings that share their
    patients are not independent, so these figures only describe.

    >>> results = pd.DataFrame({"wording": list("nnyy"), "auroc": [0.70, 0.72, 0.74, 0.76]})
    >>> compare_families(results, "wording", "auroc").round(3)
        factor    test  a  b  difference  statistic      p
    0  wording  t-test  n  y       -0.04     -2.828  0.106
    """
    known = frame[[factor, value]].dropna().groupby(factor, observed=True)[value]
    families = {str(level): each.to_numpy(float) for level, each in known if len(each) > 1}
    if len(families) < 2 or not any(np.ptp(each) for each in families.values()):
        return pd.DataFrame(columns=_FAMILY_COLUMNS)
    freedom = sum(len(each) - 1 for each in families.values())
    within = sum(len(each) * each.var() for each in families.values()) / freedom

    rows = []
    if len(families) > 2:
        rows.append((factor, "ANOVA", "", "", math.nan, *scipy.stats.f_oneway(*families.values())))
    for (a, in_a), (b, in_b) in combinations(families.items(), 2):
        difference = in_a.mean() - in_b.mean()
        t = difference / math.sqrt(within * (1 / len(in_a) + 1 / len(in_b)))
        if len(families) == 2:
            rows.append((factor, "t-test", a, b, difference, t, 2 * stdtr(freedom, -abs(t))))
        else:
            spread = math.sqrt(2) * abs(t)
            p = scipy.stats.studentized_range.sf(spread, len(families), freedom)
            rows.append((factor, "Tukey's HSD", a, b, difference, spread, p))
    return pd.DataFrame(rows, columns=_FAMILY_COLUMNS)
