"""How much the usual models weigh each variable. Each loads its library when it is used."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.models.classifiers import fit_estimator, xgboost_model
from cohortsift.selection.base import Training
from cohortsift.silence import silenced
from cohortsift.stats.newton import warn_unconverged

_MOST_LASSO_STEPS = 1000


class Problem(NamedTuple):
    terms: NDArray[np.float64]
    #: Each term's variable.
    variable: NDArray[np.intp]
    training: Training
    seed: int | None

    @property
    def y(self) -> NDArray[Any]:
        return self.training.y if self.has_classes else self.training.targets()[:, 0]

    @property
    def has_classes(self) -> bool:
        return self.training.outcome.has_classes

    def by_variable(self, term_scores: NDArray[Any]) -> NDArray[np.float64]:
        return np.bincount(self.variable, term_scores).astype(float)


def _svm_weights(problem: Problem) -> NDArray[np.float64]:
    """the size of each variable's weights in a linear SVM (C = 1)"""
    from sklearn.svm import LinearSVC, LinearSVR

    svm = LinearSVC() if problem.has_classes else LinearSVR(loss="squared_epsilon_insensitive")
    fit_estimator(
        svm.set_params(C=1, dual=False), problem.terms, problem.y, problem.training.weights
    )
    return np.sqrt(problem.by_variable((np.atleast_2d(svm.coef_) ** 2).sum(axis=0)))


def _recursive_elimination(problem: Problem) -> NDArray[np.float64]:
    """recursive elimination with a linear SVM (C = 1), a tenth of the variables at a time"""
    left = np.unique(problem.variable)
    outlasted = np.zeros(len(left))
    while len(left):
        kept = np.isin(problem.variable, left)
        rest = problem._replace(terms=problem.terms[:, kept], variable=problem.variable[kept])
        left = left[np.argsort(-_svm_weights(rest)[left], kind="stable")]
        outlasted[left] = len(outlasted) - 1 - np.arange(len(left))
        left = np.sort(left[: -max(1, len(left) // 10)])
    return outlasted


def _boosting_importance(problem: Problem) -> NDArray[np.float64]:
    """each variable's share of the gain in XGBoost's trees"""
    booster = xgboost_model(
        problem.has_classes, importance_type="total_gain", random_state=problem.seed
    )
    booster.fit(problem.terms, problem.y, sample_weight=problem.training.weights)
    return problem.by_variable(booster.feature_importances_)


def _lasso_entry(problem: Problem) -> NDArray[np.float64]:
    """the penalty at which each variable enters the lasso's path"""
    from sklearn.linear_model import lasso_path

    root = np.sqrt(problem.training.weights / problem.training.weights.mean())[:, None]
    target = problem.training.targets() * root
    rows = problem.terms * root, target[:, 0] if target.shape[1] == 1 else target
    with silenced():
        penalties, path, _, n_steps = lasso_path(
            *rows, eps=0.02, tol=1e-3, max_iter=_MOST_LASSO_STEPS, return_n_iter=True
        )
    if max(n_steps) >= _MOST_LASSO_STEPS:
        warn_unconverged("the lasso")
    size = np.abs(path).reshape(-1, *path.shape[-2:]).sum(axis=0)
    first = (size > 0).argmax(axis=1)
    size_on_entry = size[np.arange(len(size)), first]
    # Of terms that enter at the same step, the larger entered first.
    entry = np.where(size_on_entry > 0, penalties[first] * (1 + size_on_entry / 100), 0)
    scores = np.zeros(problem.variable[-1] + 1)
    np.maximum.at(scores, problem.variable, entry)
    return scores


BASELINES: dict[str, Callable[[Problem], NDArray[np.float64]]] = {
    "svm": _svm_weights,
    "xgboost": _boosting_importance,
    "rfe": _recursive_elimination,
    "lasso": _lasso_entry,
}
