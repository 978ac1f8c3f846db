"""Metrics and losses against their definitions."""

import tracemalloc

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn import metrics

from cohortsift.outcomes import Continuous, Ordinal, Scored, Survival, classes_of
from cohortsift.stats.concordance import pairs_below


def outcomes(n, seed=0):
    rng = np.random.default_rng(seed)
    return {
        "binary": classes_of(np.arange(n) % 2),
        "classes": classes_of(np.arange(n) % 3),
        "continuous": Continuous(rng.normal(size=n).round(4)),
        "ordinal": Ordinal(np.arange(n) % 4, np.arange(4)),
        "survival": Survival(rng.integers(0, n // 4, n) * 1.0, rng.integers(0, 3, n), (n / 8,)),
    }


each_kind = pytest.mark.parametrize("kind", outcomes(8))


@pytest.mark.parametrize("seed", range(5))
def test_pairs_are_counted_as_a_matrix_would(seed):
    rng = np.random.default_rng(seed)
    standing, scores, weights = (
        rng.integers(0, 2**seed + 2, 50),
        rng.integers(0, 9, 50),
        rng.random((2, 50)),
    )
    below = standing[:, None] < standing
    beaten = below * (1 - np.sign(scores[:, None] - scores)) / 2
    np.testing.assert_allclose(
        pairs_below(standing, scores, weights), [weights @ beaten, weights @ below], atol=1e-12
    )


@each_kind
def test_a_losss_derivatives_are_its_slopes(kind):
    rng, outcome = np.random.default_rng(0), outcomes(40)[kind]
    loss, weights = outcome.loss(rng.normal(size=(40, 2))), rng.integers(0, 3, (1, 40)) * 0.7
    at = np.append(rng.normal(0, 0.5, 2 * outcome.n_scores), outcome.baseline(weights[0]))
    gradient, curvature = loss.derivatives(at[None], weights)
    assert gradient[0] == pytest.approx(
        approx_fprime(at, lambda p: loss.value(p[None], weights)[0]), abs=1e-4
    )
    slopes = approx_fprime(at, lambda p: loss.derivatives(p[None], weights)[0][0])
    np.testing.assert_allclose(curvature()[0], slopes, atol=1e-4)


@pytest.mark.parametrize("kind", ["classes", "continuous", "ordinal", "survival"])
def test_influence_is_the_headlines_slope_along_each_weight(kind):
    outcome = outcomes(40)[kind]
    scores = np.random.default_rng(1).normal(size=(40, outcome.n_scores))
    slopes = approx_fprime(
        np.ones(40), lambda weights: outcome.headline(scores, weights[None])[0], 1e-5
    )
    np.testing.assert_allclose(outcome.influence(scores), slopes, atol=1e-5)


@each_kind
def test_no_metric_builds_a_matrix_of_rows_by_rows(kind):
    n, outcome = 20_000, outcomes(20_000)[kind]
    scores = np.random.default_rng(1).normal(size=(n, outcome.n_scores))
    scored = Scored(outcome, scores, outcome.link(scores, np.ones(n)))
    tracemalloc.start()
    dict(scored.measure()), outcome.curves([scored], 1), outcome.difference(scores, -scores, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * n / 2  # Half of a matrix of single bytes.


def test_the_metrics_of_a_number():
    rng = np.random.default_rng(0)
    y, weights = rng.normal(50, 9, 80), rng.integers(0, 3, 80)
    predicted = 5 + 0.8 * y + rng.normal(0, 5, 80)
    link = Continuous(y).link(predicted[:, None], np.ones(80))
    found = Continuous(y).measure(predicted[:, None], link, weights[None] * 1.0)
    y, predicted = y.repeat(weights), predicted.repeat(weights)
    lins = (
        2
        * np.cov(y, predicted, ddof=0)[0, 1]
        / (y.var() + predicted.var() + (y - predicted).mean() ** 2)
    )
    expected = {
        "r2": metrics.r2_score(y, predicted),
        "rmse": metrics.root_mean_squared_error(y, predicted),
        "mae": metrics.mean_absolute_error(y, predicted),
        "agreement": lins,
        "calibration_slope": np.polyfit(predicted, y, 1)[0],
    }
    assert {key: found[key][0] for key in expected} == pytest.approx(expected)


def test_the_metrics_of_several_classes():
    rng = np.random.default_rng(0)
    y, weights = rng.integers(0, 3, 90), rng.random(90)
    scores = np.eye(3)[y] + rng.normal(size=(90, 3))
    chances, weighted = (
        np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True),
        {"sample_weight": weights},
    )
    found = classes_of(y).measure(scores, None, weights[None])
    expected = {
        "auroc": metrics.roc_auc_score(y, chances, multi_class="ovr", **weighted),
        "accuracy": metrics.accuracy_score(y, scores.argmax(axis=1), **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, scores.argmax(axis=1), **weighted),
        "brier": 3 * metrics.mean_squared_error(np.eye(3)[y], chances, **weighted),
    }
    assert {key: found[key][0] for key in expected} == pytest.approx(expected)


def test_concordance_with_a_competing_event_worked_by_hand():
    # A competing event at 1, censoring at 2, events at 3 and 4, and censoring at 5. The first
    # event beats only the last row; the second beats that and the competing one.
    outcome = Survival(np.arange(1.0, 6), np.array([2, 0, 1, 1, 0]), (4.5,))
    scores = np.array([[3.0], [9], [2], [4], [1]])
    found = outcome.measure(scores, outcome.link(scores, np.ones(5)), np.ones((1, 5)))
    assert found["concordance"] == pytest.approx(3 / 5)
    # Three of four stay after time 2, so the later rows count 4/3 and the competing one 1.
    assert found["uno_concordance"] == pytest.approx((4 / 3 + 4 / 3 + 1) / (3 * 4 / 3 + 2))


def test_rows_taken_from_a_survival_outcome_keep_their_order_in_time():
    rng = np.random.default_rng(0)
    whole = Survival(rng.integers(0, 9, 60).astype(float), rng.integers(0, 3, 60))
    for rows in (np.flatnonzero(rng.random(60) < 0.6), rng.integers(-60, 60, 40), np.arange(0)):
        found = whole.take(rows).follow_up
        expected = sorted(range(len(rows)), key=lambda at: (found.time[at], found.status[at] != 1))
        assert found.timeline.order.tolist() == expected
        assert found.times[found.step].tolist() == whole.time[rows].tolist()
