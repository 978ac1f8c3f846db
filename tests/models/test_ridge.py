import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from cohortsift.models.classifiers import ridge_path
from cohortsift.outcomes import classes_of


@pytest.mark.parametrize(
    ("n_rows", "n_terms", "tolerance"), [(120, 5, 1e-4), (120, 150, 2e-2), (2000, 30, 5e-3)]
)
def test_the_path_equals_scikit_learns_fits(n_rows, n_terms, tolerance):
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(n_rows, n_terms))
    terms[:, 1] += 2 * terms[:, 0]
    y = (3 * terms[:, 0] + rng.logistic(size=n_rows) > 1).astype(int)
    penalties = [1000, 30, 1]
    for penalty, ours in zip(penalties, ridge_path(terms, classes_of(y), penalties), strict=True):
        theirs = LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=1000).fit(terms, y)
        assert ours.coefficients[:, 0] == pytest.approx(theirs.coef_[0], abs=tolerance)
        assert ours.intercept == pytest.approx(theirs.intercept_, abs=tolerance)
