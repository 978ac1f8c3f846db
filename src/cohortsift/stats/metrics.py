"""Measures of how well scores predict.

They take a matrix of row weights and give a figure for each of its rows. One pass thus serves all
the resamples of a bootstrap, and weights restate a sample for another prevalence.
"""

from collections import UserDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_SPELT_OUT = {
    "AUROC": "the area under the ROC curve (AUROC)",
    "Harrell's C": "Harrell's concordance index (C)",
}


@dataclass(frozen=True)
class Metric:
    #: Its name in run.json and results.csv.
    key: str
    label: str
    #: 1 if higher is better, −1 if lower is; 0 if neither, as for a slope whose ideal is 1.
    direction: int = 1
    bounds: tuple[float, float] = (0, 1)
    #: What a useless model scores: a number, or the key of the metric that says.
    chance: float | str | None = None
    #: Its sampling variance for some scored rows, if there is a formula; else it is bootstrapped.
    variance: Callable[[Any], float] | None = None
    #: A second name in run.json, which the same figure has for other kinds of outcome.
    alias: str | None = None
    #: Whether it follows how common or how high the outcome is, and hardly which variables won.
    steady: bool = False

    @property
    def spelt_out(self) -> str:
        """For its first use on a page."""
        return _SPELT_OUT.get(self.label, self.label)

    @property
    def definite(self) -> str:
        """Such as "the AUROC", but "Harrell's C"."""
        return self.label if "'s " in self.label else f"the {self.label}"


class Measured(UserDict[str, Any]):
    """Metrics by key. A costly one is given as a function, which runs only if it is looked up."""

    def __getitem__(self, key: str) -> Floats:
        return np.asarray(found() if callable(found := self.data[key]) else found)


def weighted_aurocs(y: NDArray[Any], scores: NDArray[Any], weights: NDArray[Any]) -> Floats:
    """The chance that a case scores above a control, ties counting half.

    >>> weighted_aurocs(np.array([0, 0, 1, 1]), np.array([0.1, 0.4, 0.4, 0.8]), np.ones((1, 4)))
    array([0.875])
    """
    return area_under_roc(*above_each_score(y, scores, weights))


def above_each_score(
    y: NDArray[Any], scores: NDArray[Any], weights: NDArray[Any]
) -> tuple[Floats, Floats]:
    """The weight of cases, and of controls, at or above each distinct score, highest first."""
    falling = scores[order := np.argsort(-scores)]
    last_of_ties = np.flatnonzero(np.append(falling[1:] != falling[:-1], True))
    ordered, is_case = weights.take(order, axis=1), y[order] == 1
    cases = (ordered * is_case).cumsum(axis=1, dtype=float).take(last_of_ties, axis=1)
    controls = (ordered * ~is_case).cumsum(axis=1, dtype=float).take(last_of_ties, axis=1)
    return cases, controls


def area_under_roc(cases: Floats, controls: Floats) -> Floats:
    area = np.vecdot(cases - _gains(cases) / 2, _gains(controls))
    return ratio(area, cases[:, -1] * controls[:, -1])


def average_precision(cases: Floats, controls: Floats) -> Floats:
    precisions = cases / np.maximum(cases + controls, 1e-30)
    return ratio(np.vecdot(_gains(cases), precisions), cases[:, -1])


def _gains(totals: Floats) -> Floats:
    gains = totals.copy()
    gains[:, 1:] -= totals[:, :-1]
    return gains


def ratio(above: Any, below: Any) -> Floats:
    return np.asarray(above / np.where(below > 1e-30, below, np.nan))
