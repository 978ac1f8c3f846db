"""The usual model-based selectors, to compare with."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import InputError, near_names
from cohortsift.selection.base import Training, checked_k
from cohortsift.selection.estimator import AnyOutcomeSelector
from cohortsift.selection.importances import BASELINES, Problem
from cohortsift.selection.rules import Limits, Scores, top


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
        problem = Problem(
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
