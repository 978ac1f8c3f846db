"""A fit that does not converge says so in our words, and its caller decides what follows."""

import warnings

import numpy as np
import pytest
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

from cohortsift import checks
from cohortsift.models.classifiers import fit_estimator, ridge_path
from cohortsift.outcomes import Survival, classes_of
from cohortsift.outcomes.survival.cox import proportionality_tests
from cohortsift.selection.guided.trust import _BASELINE_PRECISION, _fisher_scoring

X = np.arange(-6.0, 6)[:, None]


def codes_of(work):
    with warnings.catch_warnings(action="error"), checks.collecting(lambda _: None) as found:
        work()
    return [each.code for each in found]


@pytest.mark.parametrize(("penalty", "codes"), [(0, ["not-converged"]), (1, [])])
def test_a_separated_regression_converges_only_with_a_penalty(penalty, codes):
    assert codes_of(lambda: next(ridge_path(X, classes_of(X[:, 0] > 0), [penalty]))) == codes


@pytest.mark.parametrize(("most", "codes"), [(2, ["not-converged"]), (2000, [])])
def test_a_perceptron_that_runs_out_of_steps_gives_a_check(most, codes):
    model = MLPClassifier(3, solver="lbfgs", max_iter=most, random_state=0)
    assert codes_of(lambda: fit_estimator(model, X, X[:, 0] > 0)) == codes


def test_hazards_are_not_tested_without_a_fit():
    x = np.linspace(-1, 1, 200)[:, None]
    assert (
        proportionality_tests(Survival(2 - x[:, 0], np.ones(200, np.intp)).follow_up, x, ["x"])
        == {}
    )


@pytest.mark.parametrize("z_squared", [0.6, 0.8, 1])
def test_trust_settles_where_the_score_is_zero_on_noise(z_squared):
    """z is normal with the variance 1 + exp(b), and b has a normal prior."""
    ones = np.ones(50)
    (b,), _ = _fisher_scoring(ones[:, None], 0 * ones, z_squared * ones, ones)
    score = 50 / 2 * expit(b) * (z_squared * expit(-b) - 1)
    assert score == pytest.approx(_BASELINE_PRECISION * b, abs=1e-3)
