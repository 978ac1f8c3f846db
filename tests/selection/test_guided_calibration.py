"""The guided model's risks can be taken at face value by new people."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from cohortsift import GuidedClassifier


@pytest.mark.parametrize(("n_columns", "effect"), [(20, 1.5), (300, 2)])
def test_two_clear_causes_in_a_hundred_rows_are_not_timid(n_columns, effect):
    random, slopes = np.random.default_rng(0), []
    X = random.normal(size=(3000, n_columns))
    y = random.random(len(X)) < expit(effect * X[:, :2].sum(axis=1) - 0.8)
    for rows in np.split(np.arange(len(X)), 30):
        model = GuidedClassifier(k=3).fit(X[rows], y[rows])
        log_odds = logit(model.predict_proba(np.delete(X, rows, axis=0))[:, 1:])
        slopes.append(LogisticRegression(C=1e9).fit(log_odds, np.delete(y, rows)).coef_.item())
    assert 0.85 < np.median(slopes) < 1.2
