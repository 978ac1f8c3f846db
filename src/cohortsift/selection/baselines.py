"""The usual model-based selectors, to compare with."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import lasso_path
from sklearn.svm import LinearSVC, LinearSVR

from cohortsift.errors import InputError, near_names
from cohortsift.models.classifiers import fit_estimator, xgboost_model
from cohortsift.selection.base import AnyOutcomeSelector, Training, checked_k
from cohortsift.selection.rules import Limits, Scores, top
from cohortsift.silence import silenced
from cohortsift.stats.newton import warn_unconverged

_MOST_LASSO_STEPS = 1000


class _Problem(NamedTuple):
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


def _svm_weights(problem: _Problem) -> NDArray[np.float64]:
    """the size of each variable's weights in a linear SVM (C = 1)"""
    svm = LinearSVC() if problem.has_classes else LinearSVR(loss="squared_epsilon_insensitive")
    fit_estimator(
        svm.set_params(C=1, dual=False), problem.terms, problem.y, problem.training.weights
    )
    return np.sqrt(problem.by_variable((np.atleast_2d(svm.coef_) ** 2).sum(axis=0)))


def _recursive_elimination(problem: _Problem) -> NDArray[np.float64]:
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


def _boosting_importance(problem: _Problem) -> NDArray[np.float64]:
    """each variable's share of the gain in XGBoost's trees"""
    booster = xgboost_model(
        problem.has_classes, importance_type="total_gain", random_state=problem.seed
    )
    booster.fit(problem.terms, problem.y, sample_weight=problem.training.weights)
    return problem.by_variable(booster.feature_importances_)


def _lasso_entry(problem: _Problem) -> NDArray[np.float64]:
    """the penalty at which each variable enters the lasso's path"""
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


BASELINES: dict[str, Callable[[_Problem], NDArray[np.float64]]] = {
    "svm": _svm_weights,
    "xgboost": _boosting_importance,
    "rfe": _recursive_elimination,
    "lasso": _lasso_entry,
}


@dataclass(repr=False, eq=False)
class BaselineSelector(AnyOutcomeSelector):
    """Keep the k variables that a standard model weighs most.

    Parameters
    ----------
    method : "lasso", by order of entry; "svm", by weight; "xgboost", by gain; or "rfe", which
        drops the weakest tenth of a linear SVM's variables again and again
    k : how many variables to pick, forced ones included
    linear : take every number as it is, with no ranks and no curves

    >>> X = pd.DataFrame({"noise": [0, 1] * 20, "signal": [0] * 20 + [1] * 20})
    >>> BaselineSelector("lasso", k=1).fit(X, X["signal"]).selected_
    ['signal']
    """

    method: str = "lasso"
    k: int = 10
    _: KW_ONLY
    linear: bool = False

    def _pick(self, training: Training) -> tuple[NDArray[np.intp], pd.DataFrame]:
        if self.method not in BASELINES:
            raise InputError(
                f'There is no baseline "{self.method}".{near_names(self.method, BASELINES)}'
            )
        training = training.balanced(self.adjust, self.random_state)
        table = training.table
        preparation = training.preparation(self.linear)
        problem = _Problem(
            preparation.transform(table), preparation.variable, training, self.random_state
        )
        forced = training.forced(self.forced)
        limits = Limits(
            checked_k(self.k, table.shape[1], len(forced)),
            0,
            forced,
            problem.by_variable(np.isfinite(preparation.scale)) > 0,
        )
        relevance = BASELINES[self.method](problem)
        picks, figures = top(Scores(relevance, lambda _: np.zeros_like(relevance)), limits)
        return picks, pd.DataFrame(figures)
