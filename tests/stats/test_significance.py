import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cohortsift.checks.leaks import log_chance_of
from cohortsift.outcomes import Binary
from cohortsift.stats.significance import (
    compare_families,
    corrected_t_test,
    fdr_adjusted,
    p_of_lower_ranks,
)


def delong(y, a, b, groups=None):
    return Binary(np.array(y), np.arange(2)).difference(np.c_[a], np.c_[b], groups)


def delong_variance(y, scores, groups=None):
    outcome = Binary(np.array(y), np.arange(2))
    return outcome.variance(outcome.influence(np.c_[scores]), groups)


def by_definition(y, *scores):
    """AUROCs and their covariance from every pair of a case and a control (DeLong et al., 1988)."""
    pairs = np.array([np.sign(each[y == 1, None] - each[y == 0]) / 2 + 0.5 for each in scores])
    of_cases, of_controls = pairs.mean(axis=2), pairs.mean(axis=1)
    covariance = np.cov(of_cases) / (y == 1).sum() + np.cov(of_controls) / (y == 0).sum()
    return pairs.mean(axis=(1, 2)), covariance


@pytest.mark.parametrize("seed", range(5))
def test_delong_follows_its_definition_with_ties(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation([1] * 23 + [0] * 41)
    a = (y + rng.normal(size=64)).round()
    b = (a + rng.normal(size=64)).round(1)
    aurocs, covariance = by_definition(y, a, b)
    error = np.sqrt(np.array([1, -1]) @ covariance @ [1, -1])
    difference = aurocs[0] - aurocs[1]
    p = stats.chi2.sf((difference / error) ** 2, 1)
    assert delong(y, a, b) == pytest.approx((difference, error, p), rel=1e-10)
    assert delong_variance(y, a) == pytest.approx(covariance[0, 0], rel=1e-10)


def test_delong_by_hand():
    # Cases beat 1/2 and 2/2 of the controls, and controls likewise: twice (1/8) / 2.
    assert delong_variance([0, 1, 0, 1], [1, 2, 3, 4]) == pytest.approx(1 / 8)


def test_repeating_a_persons_rows_adds_no_precision():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    a, b = y + rng.normal(size=(2, 40))
    rows = np.repeat(np.arange(40), 3)
    assert delong(y[rows], a[rows], b[rows], groups=rows) == pytest.approx(delong(y, a, b))
    assert delong_variance(y[rows], a[rows]) < delong_variance(y, a) / 2


def test_clustered_variance_matches_simulation_when_people_have_both_classes():
    rng = np.random.default_rng(0)
    person, y = np.repeat(np.arange(50), 4), np.tile([0, 0, 1, 1], 50)
    draws = y + 2 * rng.normal(size=(600, 50))[:, person] + rng.normal(size=(600, 200))
    aurocs = stats.mannwhitneyu(draws[:, y == 1], draws[:, y == 0], axis=1).statistic / 100**2
    estimates = [delong_variance(y, scores, groups=person) for scores in draws[:60]]
    assert np.mean(estimates) == pytest.approx(aurocs.var(), rel=0.2)


def test_delong_at_its_edges():
    assert delong([0, 0, 1, 1], [1, 3, 2, 4], [10, 30, 20, 40]) == (0, 0, 1)
    assert np.isnan(delong([0, 0, 1], [1, 2, 3], [3, 2, 1]).p)
    assert np.isnan(delong_variance([1, 1], [1, 2]))


def test_corrected_t_test_widens_the_plain_one():
    differences = [0.02, -0.01, 0.04, 0.03, 0.02]
    plain = stats.ttest_1samp(differences, 0)
    assert corrected_t_test(differences, 0).p == pytest.approx(plain.pvalue)
    # (1/5 + 1/4) / (1/5) = 1.5²
    assert corrected_t_test(differences, 1 / 4) == pytest.approx(
        (0.02, 1.5 * stats.sem(differences), 2 * stats.t.sf(plain.statistic / 1.5, 4))
    )
    assert corrected_t_test([0, 0, 0], 1 / 2).p == 1
    assert np.isnan(corrected_t_test([0.1], 1 / 4).p)


def test_benjamini_yekutieli_by_hand():
    # Three tests: 3 × (1 + 1/2 + 1/3) = 5.5, over each p's rank.
    adjusted = fdr_adjusted([0.03, np.nan, 0.002, 0.9], "by")
    assert adjusted == pytest.approx([0.0825, np.nan, 0.011, 1], nan_ok=True)
    assert len(fdr_adjusted([], "by")) == 0


def test_families_agree_with_scipy():
    rng = np.random.default_rng(0)
    families = [rng.normal(mean, 1, size) for mean, size in [(0, 5), (1, 8), (2, 6)]]
    frame = pd.DataFrame(
        {"rule": np.repeat(list("abc"), [5, 8, 6]), "auroc": np.concatenate(families)}
    )

    table = compare_families(frame, "rule", "auroc")
    assert table["test"].tolist() == ["ANOVA"] + ["Tukey's HSD"] * 3
    assert table["p"][0] == pytest.approx(stats.f_oneway(*families).pvalue)
    tukey, pairs = stats.tukey_hsd(*families), np.triu_indices(3, 1)
    assert table["p"][1:].tolist() == pytest.approx(tukey.pvalue[pairs])
    assert table["difference"][1:].tolist() == pytest.approx(tukey.statistic[pairs])

    # The third rule is left with one row, and so is left out.
    (two,) = compare_families(frame[:14], "rule", "auroc").itertuples()
    assert (two.statistic, two.p) == pytest.approx(tuple(stats.ttest_ind(*families[:2])))
    assert compare_families(frame[:5], "rule", "auroc").empty


@pytest.mark.parametrize("method", ["bh", "by"])
def test_adjusted_p_values_are_scipys(method):
    p = (np.random.default_rng(0).random(60) ** 4).round(3)
    known = np.arange(60) % 7 > 0
    adjusted = fdr_adjusted(np.where(known, p, np.nan), method)
    assert adjusted[known] == pytest.approx(stats.false_discovery_control(p[known], method=method))
    assert np.isnan(adjusted[~known]).all()


@pytest.mark.parametrize("most", [3, 40, 2000, 500_000])
def test_fishers_one_sided_test_is_scipys(most):
    random = np.random.default_rng(most)
    for sizes in random.integers(1, most, (10, 2)):
        hits, misses = random.binomial(sizes, [0.32, 0.3])
        expected = stats.hypergeom.sf(hits - 1, sizes.sum(), sizes[0], hits + misses)
        found = log_chance_of(hits, sizes[0], misses, sizes[1])
        assert found == pytest.approx(np.log(expected), abs=1e-7)


@pytest.mark.parametrize("n_values", [3, 1000])
def test_mann_and_whitneys_test_is_scipys(n_values):
    values = pd.Series(np.random.default_rng(0).integers(n_values, size=50))
    is_in = np.arange(50) < 12
    expected = stats.mannwhitneyu(values[is_in], values[~is_in], alternative="less").pvalue
    assert p_of_lower_ranks(values, is_in) == pytest.approx(expected)
