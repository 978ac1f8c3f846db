"""The searches, against SciPy's on the losses as the textbooks write them."""

import math

import numba
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp

from cohortsift.outcomes import Survival, classes_of
from cohortsift.outcomes.continuous import SquaredLoss
from cohortsift.outcomes.ordinal import ProportionalOddsLoss
from cohortsift.stats.loops import exp_of_negative, log_of_positive
from cohortsift.stats.newton import minimise, minimise_wide


def test_the_exponential_and_the_logarithm_are_right_to_the_last_bits():
    both = numba.njit(lambda x, y: (exp_of_negative(x), log_of_positive(y)))
    powers = np.append(np.random.default_rng(0).uniform(-700, 0, 500), [0, -1e-20, -0.3466])
    for power in powers:
        for positive in (math.exp(power), math.exp(-power), 1 + math.exp(power / 30)):
            expected = math.exp(power), math.log(positive)
            assert both(power, positive) == pytest.approx(expected, rel=2e-15, abs=0)
    assert np.isnan(both(np.nan, np.nan)).all()


def textbook(kind, n_terms):
    """A loss of ours; the same written plainly; its start; and weights, of which some are 0."""
    rng = np.random.default_rng(n_terms)
    terms, weights = rng.normal(size=(90, n_terms)), rng.choice([0, 0.5, 1, 3], 90)
    y, time = 2 * terms[:, 0] + rng.logistic(size=90) > 0, rng.exponential(np.exp(-terms[:, 0]))

    def logistic(at):
        scores = terms @ at[:-1] + at[-1]
        return weights @ (np.logaddexp(0, scores) - y * scores)

    def cox(at):
        scores = terms @ at
        at_risk = weights * (time >= time[:, None])
        rows = y & (weights > 0)
        return weights[rows] @ (logsumexp(scores[None], axis=1, b=at_risk[rows]) - scores[rows])

    if kind == "logistic":
        return classes_of(y).loss(terms), logistic, np.zeros(n_terms + 1), weights
    return Survival(time, y.astype(np.intp)).loss(terms), cox, np.zeros(n_terms), weights


@pytest.mark.parametrize("kind", ["logistic", "cox"])
@pytest.mark.parametrize("n_terms", [1, 4, 20])
def test_both_searches_reach_the_minimum(kind, n_terms):
    loss, plain, start, weights = textbook(kind, n_terms)
    precision = np.linspace(2, 0.1, len(start))
    best = minimize(lambda at: plain(at) + precision @ at**2 / 2, start, tol=1e-8).x
    found = minimise(loss, start + 3, np.array([weights[::-1], weights]), precision)
    assert found.converged.all()
    assert found.parameters[1] == pytest.approx(best, abs=1e-5)
    found = minimise_wide(loss, start, weights, precision, 20)
    assert found.converged.all()
    assert found.parameters[0] == pytest.approx(best, abs=1e-2)


def test_a_search_keeps_to_its_directions_and_its_centre():
    loss, plain, start, weights = textbook("logistic", 3)
    directions, centre = np.array([[1.0, 0], [1, 0], [0, 0], [0, 1]]), np.arange(4.0)

    def along(steps):
        at = start + 0.5 + directions @ steps
        return plain(at) + 3 * np.sum((at - centre) ** 2) / 2

    best = start + 0.5 + directions @ minimize(along, [0, 0], tol=1e-8).x
    found = minimise(loss, start + 0.5, weights, 3, centre, directions)
    assert found.parameters[0] == pytest.approx(best, abs=1e-5)


def test_crossed_thresholds_describe_no_model():
    terms, y, weights = np.array([[0.5], [-1], [2]]), np.arange(3), np.array([[1.0, 2, 3]] * 3)
    up_to = expit(np.array([-1, 1]) - 0.7 * terms)
    chances = [up_to[0, 0], up_to[1, 1] - up_to[1, 0], 1 - up_to[2, 1]]
    parameters = np.array([[0.7, -1, 1], [0.7, 1, 1], [0.7, 1, -1]])
    assert ProportionalOddsLoss(terms, y, 3).value(parameters, weights) == pytest.approx(
        [-weights[0] @ np.log(chances), np.inf, np.inf]
    )


@pytest.mark.parametrize("rare", [1e-3, 0.1, 1])
def test_both_searches_keep_the_thresholds_of_a_rare_level_in_order(rare):
    """With no terms, the thresholds are the log odds of the cumulative shares."""
    loss, weights = ProportionalOddsLoss(np.empty((3, 0)), np.arange(3), 3), np.array([9, rare, 5])
    start, best = np.array([-2.0, 2]), logit(weights.cumsum()[:2] / weights.sum())
    for found in minimise(loss, start, weights), minimise_wide(loss, start, weights, 0 * start, 4):
        assert found.converged.all()
        assert found.parameters[0] == pytest.approx(best, abs=1e-2)
        assert np.diff(found.parameters[0]) > 0


def test_a_singular_set_of_weights_fails_alone():
    """The first set has only the rows where the term equals the intercept's 1."""
    x = np.array([[1.0], [1], [0], [2]])
    weights = np.array([[2.0**30, 2**30, 0, 0], [1, 1, 1, 1]])
    found = minimise(SquaredLoss(x, 3 * x[:, 0] + 2), np.zeros(2), weights)
    assert found.converged.tolist() == [False, True]
    assert found.parameters == pytest.approx(np.array([[0, 0], [3, 2]]))


@pytest.mark.parametrize("kind", ["logistic", "cox", "ordinal"])
def test_a_score_that_separates_has_no_minimum_and_leaves_finite_numbers(kind):
    x = np.arange(-6.0, 6)[:, None]
    loss, start = {
        "logistic": (classes_of(x[:, 0] > 0).loss(x), [0.0, 0]),
        "cox": (Survival(9 - x[:, 0], np.ones(12, np.intp)).loss(x), [0.0]),
        "ordinal": (ProportionalOddsLoss(x, np.arange(12) // 4, 3), [0.0, -1, 1]),
    }[kind]
    found = minimise(loss, np.array(start), np.ones(12))
    assert not found.converged.any()
    assert np.isfinite(found.parameters).all() and found.parameters[0, 0] > 5
