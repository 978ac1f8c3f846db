"""Tests of whether models differ. Every p-value is two-sided."""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # Its parts load on first use, so predict need not wait for them.
from numpy.typing import NDArray

from cohortsift.errors import InputError

_FAMILY_COLUMNS = ["factor", "test", "a", "b", "difference", "statistic", "p"]


class Difference(NamedTuple):
    difference: float
    standard_error: float
    p: float


def delong(y: Any, scores_a: Any, scores_b: Any, *, groups: Any = None) -> Difference:
    """The AUROC of a less that of b on the same rows, by DeLong's test. ``y`` is 1 for a case.

    ``groups`` names each row's person, and gives Obuchowski's variance for clustered rows.
    The error and p are NaN with fewer than two cases or two controls.

    >>> y = [0, 0, 0, 1, 1, 1]
    >>> [round(each, 3) for each in delong(y, [1, 2, 3, 4, 5, 6], [1, 3, 5, 2, 4, 6])]
    [0.333, 0.272, 0.221]
    """
    case = _cases(y)
    placements = _placements(case, scores_a) - _placements(case, scores_b)
    error = math.sqrt(_variance(case, placements, groups))
    return _tested(placements[case].mean(), error, scipy.stats.norm)


def delong_variance(y: Any, scores: Any, *, groups: Any = None) -> float:
    """The variance of one AUROC; NaN with fewer than two cases or two controls."""
    case = _cases(y)
    return _variance(case, _placements(case, scores), groups)


def _cases(y: Any) -> NDArray[np.bool_]:
    y = np.asarray(y)
    if set(np.unique(y).tolist()) != {0, 1}:
        raise InputError("An AUROC needs both controls (0) and cases (1), and no other class.")
    return np.asarray(y == 1)


def _placements(case: NDArray[np.bool_], scores: Any) -> NDArray[np.float64]:
    """For each row, the share of its pairs with the other class that are in the right order."""
    scores = np.asarray(scores, dtype=float)
    if scores.shape != case.shape or np.isnan(scores).any():
        raise InputError(f"Expected one score for each of the {len(case):,} rows, and no NaN.")
    others_below = np.empty(len(scores))
    for rows in (case, ~case):
        others, own = np.sort(scores[~rows]), scores[rows]
        others_below[rows] = (others.searchsorted(own) + others.searchsorted(own, "right")) / 2
    n_cases = int(case.sum())
    return np.where(case, others_below / (len(case) - n_cases), 1 - others_below / n_cases)


def _variance(case: NDArray[np.bool_], placements: NDArray[np.float64], groups: Any) -> float:
    """Obuchowski (Biometrics 53, 1997), which is DeLong's when each row is a person."""
    person = np.arange(len(case)) if groups is None else pd.factorize(np.asarray(groups))[0]
    n_people = int(person.max()) + 1
    variance, sums = 0.0, []
    for rows in (case, ~case):
        in_class = len(np.unique(person[rows]))
        if in_class < 2:
            return math.nan
        deviations = (placements[rows] - placements[rows].mean()) / rows.sum()
        sums.append(np.bincount(person[rows], deviations, n_people))
        variance += in_class / (in_class - 1) * float(sums[-1] @ sums[-1])
    return max(0.0, float(variance + 2 * n_people / (n_people - 1) * sums[0] @ sums[1]))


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
    error = math.sqrt(differences.var(ddof=1) * (1 / n_folds + test_share_over_train_share))
    return _tested(differences.mean(), error, scipy.stats.t(n_folds - 1))


def z_test(difference: float, variance: float, freedom: float = math.inf) -> Difference:
    """A t-test, if the variance has few degrees of freedom."""
    return _tested(difference, math.sqrt(variance), scipy.stats.t(freedom))


def _tested(difference: float, error: float, distribution: Any) -> Difference:
    p = 2 * distribution.sf(abs(difference) / error) if error else difference == 0
    return Difference(float(difference), error, float(p))


def benjamini_yekutieli(p: Any) -> NDArray[np.float64]:
    """p-values adjusted for the false discovery rate under any dependence. NaN stays NaN.

    >>> benjamini_yekutieli([0.01, 0.4, float("nan")]).round(2)
    array([0.03, 0.6 ,  nan])
    """
    return _for_false_discoveries(p, "by")


def benjamini_hochberg(p: Any) -> NDArray[np.float64]:
    """The same for tests that are independent, or go together."""
    return _for_false_discoveries(p, "bh")


def _for_false_discoveries(p: Any, method: str) -> NDArray[np.float64]:
    adjusted = np.array(p, dtype=float)
    if (tested := ~np.isnan(adjusted)).any():
        adjusted[tested] = scipy.stats.false_discovery_control(adjusted[tested], method=method)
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
            rows.append(
                (factor, "t-test", a, b, difference, t, 2 * scipy.stats.t.sf(abs(t), freedom))
            )
        else:
            spread = math.sqrt(2) * abs(t)
            p = scipy.stats.studentized_range.sf(spread, len(families), freedom)
            rows.append((factor, "Tukey's HSD", a, b, difference, spread, p))
    return pd.DataFrame(rows, columns=_FAMILY_COLUMNS)
