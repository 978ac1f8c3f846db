"""Any scorer with any rule, as a scikit-learn selector."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import InputError, listing, near_names
from cohortsift.selection.base import Training, checked_k
from cohortsift.selection.estimator import AnyOutcomeSelector
from cohortsift.selection.rules import RULES, Limits, Scores
from cohortsift.selection.scorers import SCORERS, WITH_WORDING, Evidence, users_scores
from cohortsift.selection.tuning import best_alpha
from cohortsift.wording import EncoderSpec


@dataclass(repr=False, eq=False)
class ScoreSelector(AnyOutcomeSelector):
    """Score every variable on the rows given to ``fit``, then pick by a rule.

    Parameters
    ----------
    scorer : "wording", "mi", "mi-knn", "r", "f" or "chi2"; one of these + "+wording"; or a
        function ``(X, y)`` that gives a score for each column. For the mRMR rule it is also
        called with a picked column as y.
    rule : "top" (k), "threshold" (above the mean + c standard deviations) or "mrmr" (k)
    linear : "r" and "f" take every number as it is, with no ranks and no curves
    kind : "continuous", "ordinal" or "survival"; by default y is classes
    alpha : the weight of the wording in a "+wording" scorer, where None tunes it in inner folds.
        With a function as the scorer, a number or "tune" blends the wording in.

    Attributes
    ----------
    scores_ : each variable's score against the outcome
    alpha_ : the α that was used; None where no wording is blended in

    >>> X = pd.DataFrame({"noise": [1, 0, 0, 1, 1, 0], "pain": [1, 2, 3, 6, 7, 8]})
    >>> ScoreSelector("r", k=1).fit(X, [0, 0, 0, 1, 1, 1]).selected_
    ['pain']
    """

    scorer: str | Callable[..., Any] = "r"
    rule: str = "top"
    k: int = 40
    _: KW_ONLY
    c: float = 1.0
    linear: bool = False
    alpha: float | str | None = None
    wording: Mapping[str, str] | None = None
    outcome_wording: Sequence[str] | str | None = None
    encoder: EncoderSpec = None

    def _pick(self, training: Training) -> tuple[NDArray[np.intp], pd.DataFrame]:
        _look_up(RULES, self.rule, "rule")
        self.alpha_ = None
        if self._blends() and self.alpha in (None, "tune"):
            with checks.quietly():
                self.alpha_ = best_alpha(self._sweep, training, self.adjust, self.random_state)
        elif self._blends():
            self.alpha_ = float(self.alpha or 0)
        scores_at, limits = self._learn(training)
        scores = scores_at(self.alpha_ or 0)
        self.scores_ = scores.relevance
        picks, figures = RULES[self.rule](scores, limits)
        return picks, pd.DataFrame(figures)

    def _blends(self) -> bool:
        if callable(self.scorer):
            return self.alpha is not None
        return self.scorer.endswith(WITH_WORDING)

    def _sweep(self, training: Training) -> Callable[[float], NDArray[np.intp]]:
        scores_at, limits = self._learn(training)
        return lambda alpha: RULES[self.rule](scores_at(alpha), limits)[0]

    def _learn(self, training: Training) -> tuple[Callable[[float], Scores], Limits]:
        """The scores for any α, from one look at the data."""
        evidence = Evidence(
            training.balanced(self.adjust, self.random_state),
            self.wording,
            self.outcome_wording,
            self.encoder,
            self.random_state,
            self.linear,
        )
        if callable(self.scorer):
            parts = [users_scores(self.scorer, evidence)]
        else:
            parts = [_look_up(SCORERS, self.scorer.removesuffix(WITH_WORDING), "scorer")(evidence)]
        if self._blends():
            parts.append(SCORERS["wording"](evidence))
        between = cache(lambda j: np.array([part.between(j) for part in parts]))
        relevance = np.array([part.relevance for part in parts]) * evidence.varies

        def scores_at(alpha: float) -> Scores:
            blend = np.array([1, alpha])[: len(parts), None]
            return Scores(
                (blend * relevance).sum(axis=0),
                lambda j: (blend * between(j)).sum(axis=0),
                parts[0].tie_break,
            )

        forced = training.forced(self.forced)
        n_variables = training.table.shape[1]
        k = n_variables if self.rule == "threshold" else checked_k(self.k, n_variables, len(forced))
        return scores_at, Limits(k, self.c, forced, evidence.varies)


def _look_up(table: Mapping[str, Any], name: str, role: str) -> Any:
    if name not in table:
        hint = near_names(name, table) or f" There are {listing(table, most=9)}."
        raise InputError(f'There is no {role} "{name}".{hint}')
    return table[name]
