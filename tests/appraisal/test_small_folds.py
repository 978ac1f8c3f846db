"""Figures that a fold is too small to give. The scores are true, so the truth is known."""

import numpy as np
import pytest
from scipy.special import expit

from cohortsift.appraisal.sets import ScoredSet
from cohortsift.outcomes import Binary, Risk, RiskByHorizon, Survival
from cohortsift.selection.targets import outcome_of
from cohortsift.stats.splits import stratified_folds


def in_folds(outcome, scores, link, shifts=(0, 0, 0, 0, 0)):
    tests = [test for _, test in stratified_folds(outcome.fold_strata, 5, seed=0)]
    predicted = [(scores[test] + shift, link) for test, shift in zip(tests, shifts, strict=True)]
    return ScoredSet.of(outcome).tested(predicted, tests)


def drawn(kind, seed, n=100):
    random = np.random.default_rng(seed)
    scores = 1.5 * random.normal(size=(n, 1))
    liability = scores[:, 0] + random.logistic(size=n)
    if kind == "survival":
        outcome = Survival(random.exponential(np.exp(-scores[:, 0])), np.arange(n) % 2)
        return outcome, scores, RiskByHorizon(horizons=[0.5], baseline_hazard=[0.25])
    if kind == "classes":
        scores = random.normal(size=(n, 3))
        outcome = outcome_of((scores + random.gumbel(size=(n, 3))).argmax(axis=1))
    elif kind == "continuous":
        outcome, scores = outcome_of(10 * liability, kind), 10 * scores
    elif kind == "ordinal":
        outcome = outcome_of(np.digitize(liability, [-1, 1]), kind)
    else:
        outcome = outcome_of(liability > 0)
    return outcome, scores, outcome.link(scores, np.ones(n))


@pytest.mark.parametrize("kind", ["binary", "continuous", "ordinal", "survival", "classes"])
def test_scores_twice_too_extreme_have_a_slope_of_a_half(kind):
    found = []
    for seed in range(20):
        outcome, scores, link = drawn(kind, seed)
        found.append(in_folds(outcome, 2 * scores, link).figures["calibration_slope"])
    value, low, high = np.transpose(found)
    assert np.median(value) == pytest.approx(0.5, rel=0.15)
    assert np.mean((low < 0.5) & (high > 0.5)) >= 0.9
    assert np.median(high) < 1


def test_the_intercepts_of_the_folds_do_not_move_the_slope():
    plain, shifted = (
        in_folds(*drawn("binary", 0), shifts).figures["calibration_slope"]
        for shifts in [np.zeros(5), np.arange(5)]
    )
    assert shifted == pytest.approx(plain, rel=1e-4)


def test_noise_has_a_precision_near_the_prevalence():
    """A fold with two cases in twenty has an average precision of 0.23 by chance."""
    outcome, link = Binary(np.arange(100) // 90, np.arange(2)), Risk(sample_prevalence=0.1)
    noise = np.random.default_rng(0).normal(size=(20, 100, 1))
    tested = [in_folds(outcome, each, link) for each in noise]
    assert np.mean([each.figures["auprc"].value for each in tested]) < 0.16
    curves = (outcome.curves(each.folds, 1).query("curve == 'precision_recall'") for each in tested)
    assert np.mean([each["y"].mean() for each in curves]) < 0.16


def test_ratios_and_roots_are_those_of_all_the_rows():
    outcome, scores, link = drawn("continuous", 0)
    figures, missed = in_folds(outcome, scores, link).figures, (outcome.y - scores[:, 0]) ** 2
    assert figures["r2"].value == pytest.approx(1 - missed.mean() / outcome.y.var())
    assert figures["rmse"].value == pytest.approx(np.sqrt(missed.mean()))
    outcome, scores, link = drawn("binary", 0)
    ratio = in_folds(outcome, scores, link).figures["observed_to_expected"].value
    assert ratio == pytest.approx(outcome.y.mean() / expit(scores).mean())
