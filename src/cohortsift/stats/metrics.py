"""Measures of how well scores predict.

They take a matrix of row weights and give a figure for each of its rows. One pass thus serves all
the resamples of a bootstrap, and weights restate a sample for another prevalence.
"""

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
    order = np.argsort(-scores, kind="stable")
    last_of_ties = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    ordered, is_case = weights[:, order], y[order] == 1
    cases = np.cumsum(ordered * is_case, axis=1, dtype=float)[:, last_of_ties]
    controls = np.cumsum(ordered * ~is_case, axis=1, dtype=float)[:, last_of_ties]
    return cases, controls


def area_under_roc(cases: Floats, controls: Floats) -> Floats:
    heights = cases - np.diff(cases, prepend=0) / 2
    area = (heights * np.diff(controls, prepend=0)).sum(axis=1)
    return ratio(area, cases[:, -1] * controls[:, -1])


def ratio(above: Any, below: Any) -> Floats:
    return np.asarray(above / np.where(below > 1e-30, below, np.nan))
