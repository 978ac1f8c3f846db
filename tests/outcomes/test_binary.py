from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from cohortsift.appraisal.sets import ScoredSet
from cohortsift.outcomes import Binary, Risk, Scored
from cohortsift.stats.intervals import best_of_many
from cohortsift.stats.metrics import weighted_aurocs
from cohortsift.stats.sampling import draw_resamples
from cohortsift.stats.splits import stratified_folds


def scored(y, log_odds, cut=0, prevalence=None, groups=None):
    link = Risk(sample_prevalence=expit(cut), prevalence=prevalence)
    return Scored(Binary(y, np.arange(2), prevalence), log_odds[:, None], link, groups)


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learns_under_weights_and_ties(seed):
    rng, n_rows = np.random.default_rng(seed), 100 * (seed + 1)
    log_odds = rng.normal(size=n_rows).round(1)
    y = (rng.random(n_rows) < expit(log_odds - 0.5)).astype(int)
    draws = rng.integers(0, 3, (2, n_rows))
    found = scored(y, log_odds, cut=-0.25).measure(draws)
    for at, weights in enumerate(draws):
        called, weighted = log_odds > -0.25, {"sample_weight": weights}
        slope = LogisticRegression(C=1e12, tol=1e-10).fit(log_odds[:, None], y, weights).coef_
        expected = {
            "auroc": metrics.roc_auc_score(y, log_odds, **weighted),
            "auprc": metrics.average_precision_score(y, log_odds, **weighted),
            "prevalence": np.average(y, weights=weights),
            "accuracy": metrics.accuracy_score(y, called, **weighted),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **weighted),
            "precision": metrics.precision_score(y, called, **weighted),
            "recall": metrics.recall_score(y, called, **weighted),
            "f1": metrics.f1_score(y, called, **weighted),
            "brier": metrics.brier_score_loss(y, expit(log_odds), **weighted),
            "observed_to_expected": weights @ y / (weights @ expit(log_odds)),
            "calibration_intercept": brentq(
                lambda at, w=weights: w @ (y - expit(log_odds + at)), -5, 5
            ),
            "calibration_slope": slope.item(),
        }
        assert {name: values[at] for name, values in found.items()} == pytest.approx(
            expected, abs=1e-5
        )


def test_a_prevalence_restates_precision_by_bayes_rule():
    # Sensitivity 0.8 and specificity 0.9 in a sample of half cases.
    y = np.repeat([1, 1, 0, 0], [8, 2, 1, 9])
    restated = scored(y, np.repeat([2.0, -2, 2, -2], [8, 2, 1, 9]), prevalence=0.01)
    found = restated.measure()
    assert found["precision"] == pytest.approx(0.8 * 0.01 / (0.8 * 0.01 + 0.1 * 0.99))
    assert found["recall"] == pytest.approx(0.8)
    assert found["auroc"] == pytest.approx(0.85)
    assert restated.link.log_odds(restated.scores)[0] == pytest.approx(2 + logit(0.01))


def test_separated_classes_have_no_calibration_slope():
    found = scored(np.array([0, 0, 1, 1]), np.array([-2.0, -1, 1, 2])).measure()
    assert np.isnan(found["calibration_slope"][0])


def on_test_rows(test):
    rows = np.arange(len(test.outcome))
    everyone = ScoredSet.of(test.outcome, test.groups, None, 0, rows)
    return everyone.tested([(test.scores, test.link)]).figures


@pytest.mark.parametrize(
    ("models", "twice"), [(np.tile([1.0, 0, 0, 0, 0], (5, 1)), 1), (np.eye(5), 2)]
)
def test_the_variance_over_folds_doubles_as_their_models_differ(models, twice):
    """Five folds of 50 cases and 50 controls, of whom four in five are called rightly."""
    y = np.arange(100) // 50
    fold = scored(y, np.where(np.arange(100) % 5 > 0, 2.0 * y - 1, 1 - 2.0 * y), cut=0)
    everyone = ScoredSet.of(Binary(np.tile(y, 5), np.arange(2)), None, None, 0, np.arange(500))
    tested = everyone.tested([(fold.scores, fold.link)] * 5, np.split(np.arange(500), 5))
    found = replace(tested, probes=models).figures
    # A row's share of pairs in order is 0.9 or 0.4, whose variance is 0.04 in each class.
    for metric, variance, tolerance in [
        ("auroc", 0.08 / 250, 1e-9),
        ("accuracy", 0.16 / 500, 0.005),
        ("recall", 0.16 / 250, 0.007),
    ]:
        margin = stats.t.ppf(0.975, 499) * np.sqrt(twice * variance * 50 / 49)
        assert found[metric] == pytest.approx((0.8, 0.8 - margin, 0.8 + margin), abs=tolerance)


def test_one_test_set_has_delongs_interval_on_the_logit_scale_and_percentiles_for_the_rest():
    # Of 50 cases and 50 controls, four in five are called rightly. A row's share of pairs in order
    # is 0.9 or 0.4, so their variance is 0.04 × 50/49 in each class, and the AUROC's is 0.08 / 49.
    y = np.arange(100) // 50
    test = scored(y, np.where(np.arange(100) % 5 > 0, 2.0 * y - 1, 1 - 2.0 * y))
    found = on_test_rows(test)
    margin = 1.959964 * np.sqrt(0.08 / 49) / (0.8 * 0.2)
    assert found["auroc"] == pytest.approx(expit(logit(0.8) + np.array([0, -margin, margin])))
    for metric, n_people in [("accuracy", 100), ("recall", 50)]:
        ends = stats.binom.ppf([0.025, 0.975], n_people, 0.8) / n_people
        assert found[metric] == pytest.approx((0.8, *ends), abs=1.01 / n_people)


def test_repeating_each_persons_row_narrows_no_interval():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    log_odds, person = y + rng.normal(size=60), np.repeat(np.arange(60), 4)
    once = on_test_rows(scored(y, log_odds))
    repeated = scored(y[person], log_odds[person], groups=person)
    for metric, found in on_test_rows(repeated).items():
        assert found == pytest.approx(once[metric], abs=1e-6)


def mean_auroc(y, tests, model, weights):
    pairs = zip(tests, model, strict=True)
    return np.nanmean([weighted_aurocs(y[at], each, weights[:, at]) for at, each in pairs], axis=0)


def test_the_best_of_many_coin_flips_is_corrected_to_a_coin_flip():
    naive, corrected = [], []
    for seed in range(8):
        rng, y = np.random.default_rng(seed), np.arange(100) % 2
        tests = [test for _, test in stratified_folds(y, 5, seed=seed)]
        models = [[rng.normal(size=len(test)) for test in tests] for _ in range(40)]
        means = [
            np.mean(list(map(roc_auc_score, (y[t] for t in tests), model))) for model in models
        ]
        naive.append(max(means))
        judged = [partial(mean_auroc, y, tests, model) for model in models]
        corrected.append(best_of_many(judged, draw_resamples(y, 60)))
    assert np.mean(naive) > 0.6
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.04)
