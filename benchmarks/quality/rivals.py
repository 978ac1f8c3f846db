"""The methods that the guided one is measured against. Each picks k questions from a split."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression

import cohortsift
from benchmarks.common import installed
from cohortsift.cohort import Table
from cohortsift.models.preparation import Preparation

#: The ridge penalties that follow a selection. The best is chosen in hindsight.
RIDGE_C = (0.001, 0.01, 0.1)
FILTER = "|r|, top k"
LASSO = "Lasso path, stopped at k"


@dataclass(frozen=True)
class Split:
    train: Table
    y: NDArray[np.intp]
    test: Table
    k: int
    #: Each question's cosine with the outcome.
    relevance: NDArray[np.float64] | None = None

    @cached_property
    def preparation(self) -> Preparation:
        return Preparation.fit(self.train)

    @cached_property
    def terms(self) -> NDArray[np.float64]:
        return self.preparation.transform(self.train)

    @cached_property
    def correlations(self) -> NDArray[np.float64]:
        """For each question, the largest |r| among its terms."""
        best = np.zeros(self.train.shape[1])
        np.maximum.at(best, self.preparation.variable, np.abs(_correlate(self.terms, self.y)))
        return best

    def top(self, scores: NDArray[np.float64]) -> list[int]:
        return np.argsort(-scores, kind="stable")[: self.k].tolist()

    def questions_of(self, terms: Iterable[int]) -> list[int]:
        return list(dict.fromkeys(self.preparation.variable[list(terms)].tolist()))

    def columns(self, picks: Sequence[int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The picks' terms in the training rows, and in the test rows."""
        preparation = self.preparation.select(picks)
        train, test = (preparation.transform(t.select(picks)) for t in (self.train, self.test))
        return train, test


def _correlate(columns: NDArray[np.float64], other: NDArray[np.float64]) -> NDArray[np.float64]:
    columns, other = columns - columns.mean(axis=0), other - other.mean()
    lengths = np.linalg.norm(columns, axis=0) * np.linalg.norm(other)
    return other @ columns / np.where(lengths > 0, lengths, 1)


def jmi(split: Split) -> list[int]:
    """The project's own JMI, which picks as FEAST does. A missing answer is a level."""
    values = split.train.values().astype(float)
    for column, nominal in zip(values.T, split.train.nominal, strict=True):
        answered = ~np.isnan(column)
        if not nominal and len(np.unique(column[answered])) > 5:
            thirds = np.quantile(column[answered], [1 / 3, 2 / 3])
            column[answered] = np.searchsorted(thirds, column[answered])
    every = range(values.shape[1])
    ranking = cohortsift.rank(values, split.y, criterion="jmi", k=split.k, nominal=every)
    return list(ranking.indices)


def mrmr(split: Split, *, as_shipped: bool = False) -> list[int]:
    """mrmr_selection's default rule.

    As shipped it finds F and r a column at a time, which takes seconds a split. Its search is
    therefore handed the same two figures from whole arrays; ``surveys`` checks the picks.
    """
    from mrmr import mrmr_classif

    def relevance(X: pd.DataFrame, y: pd.Series) -> pd.Series:
        return pd.Series(f_classif(X, y)[0], X.columns).fillna(0)

    def redundancy(target_column: int, features: list[int], X: pd.DataFrame) -> pd.Series:
        correlations = _correlate(split.terms[:, features], split.terms[:, target_column])
        return pd.Series(correlations, features)

    quick = {} if as_shipped else {"relevance": relevance, "redundancy": redundancy}
    X, y = pd.DataFrame(split.terms), pd.Series(split.y)
    # Several terms may belong to one question, so ask for more until there are k questions.
    for n_terms in (split.k + 4, 2 * split.k, 6 * split.k):
        terms = mrmr_classif(X, y, K=n_terms, n_jobs=1, show_progress=False, **quick)
        if len(picks := split.questions_of(terms)) >= split.k:
            break
    return picks[: split.k]


def lasso(split: Split) -> tuple[list[int], NDArray[np.float64]]:
    """The questions and test scores of the least penalised logistic lasso that has at most k."""
    # Bisect upwards from the C at which the first term enters.
    low = 1 / np.abs((split.y - split.y.mean()) @ split.terms).max()
    high = kept = None
    for _ in range(9):
        C = 2 * low if high is None else np.sqrt(low * high)
        model = LogisticRegression(
            C=C, l1_ratio=1, solver="liblinear", intercept_scaling=10, tol=1e-3, random_state=0
        )
        coefficients = model.fit(split.terms, split.y).coef_[0]
        if len(split.questions_of(np.flatnonzero(coefficients))) > split.k:
            high = C
        else:
            low, kept = C, coefficients
    picks = split.questions_of(np.flatnonzero(kept))
    return picks, split.columns(picks)[1] @ kept[split.preparation.terms_of(picks)]


FILTERS: dict[str, Callable[[Split], list[int]]] = {
    "JMI": jmi,
    "mrmr_selection": mrmr,
    "Wording alone, top k": lambda split: split.top(split.relevance),
    FILTER: lambda split: split.top(split.correlations),
    "|r| + 0.3 × wording, top k": lambda s: s.top(s.correlations + 0.3 * s.relevance),
}
RIVALS = (*installed(FILTERS, {"mrmr_selection": "mrmr"}), LASSO)


def scores_of(rival: str, split: Split) -> list[NDArray[np.float64]]:
    """Test scores under each ridge penalty, and for the lasso also under its own coefficients."""
    picks, *own = lasso(split) if rival == LASSO else (FILTERS[rival](split),)
    train, test = split.columns(picks)
    models = (LogisticRegression(C=C, solver="newton-cholesky") for C in RIDGE_C)
    return [*(model.fit(train, split.y).decision_function(test) for model in models), *own]
