"""What each variable adds to a score, and what a skipped one would have added, given the rest."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, model_validator

from cohortsift.compiled import dense
from cohortsift.models.evaluation import add_up
from cohortsift.models.preparation import Preparation
from cohortsift.models.terms import Unanswered
from cohortsift.stats.newton import Floats
from cohortsift.stats.splits import Rows


def parts_of(preparation: Preparation, terms: Floats, coefficients: Floats) -> Floats:
    """Rows by variables: the sum of each one's terms, other than any for "unanswered"."""
    parts = np.zeros((len(terms), preparation.variable.max(initial=-1) + 1), order="F")
    for at in np.flatnonzero(~preparation.are(Unanswered)):
        parts[:, preparation.variable[at]] += coefficients[at] * terms[:, at]
    return parts


class Parts(BaseModel):
    """The parts of one score, taken as jointly normal.

    >>> parts = Parts(means=[0, 0], covariance=[[1, 0.5], [0.5, 1]])
    >>> [each.round(2).tolist() for each in parts.given(np.array([[2.0, 0]]), np.array([[0, 1]]))]
    [[[2.0, 1.0]], [0.75]]
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    #: None stands for 0, even once the variable's centre has been rounded.
    means: list[float | None]
    covariance: list[list[float]]

    @model_validator(mode="after")
    def _is_a_covariance(self) -> Self:
        if {len(self.covariance), *map(len, self.covariance)} != {len(self.means)}:
            raise ValueError("the covariance has a row and a column for each mean")
        if (np.diag(self.covariance) < 0).any() or np.linalg.eigvalsh(self.correlation)[0] <= 0:
            raise ValueError("the covariance is positive definite")
        return self

    @property
    def centre(self) -> Floats:
        return np.array([each or 0.0 for each in self.means])

    @property
    def scales(self) -> Floats:
        """The deviations, with 1 for a part that never varies."""
        variances = np.diag(self.covariance)
        return np.sqrt(np.where(variances > 0, variances, 1))

    @property
    def correlation(self) -> Floats:
        correlation: Floats = self.covariance / np.outer(scales := self.scales, scales)
        np.fill_diagonal(correlation, 1)
        return correlation

    def given(
        self, parts: Floats, skipped: NDArray[np.bool_], cost: Floats | float = 1
    ) -> tuple[Floats, Floats]:
        """The parts with the skipped ones at their expectation, and the variance that is left.

        That is their covariance given the rest, summed with the weights ``cost``.
        """
        centre, scales, precision = self.centre, self.scales, np.linalg.inv(self.correlation)
        cost = cost * np.outer(scales, scales)
        filled, left = np.where(skipped, centre, parts), np.zeros(len(parts))
        pulls = np.zeros(parts.shape[::-1])  # Not by BLAS, so that equal rows tie.
        add_up(dense(((filled - centre) / scales).T), dense(precision), pulls)
        for rows, sets, which in _by_count(np.logical_and(skipped, np.diag(self.covariance))):
            block, at = (sets[:, :, None], sets[:, None, :]), sets.T.take(which, axis=1)
            inverse = np.linalg.inv(precision[block])
            moves = (inverse.T.take(which, axis=2) * pulls[at, rows][:, None]).sum(axis=0)
            filled[rows, at] -= scales[at] * moves
            left[rows] = (inverse * cost[block]).sum(axis=(1, 2))[which]
        return filled, left


def _by_count(skipped: NDArray[np.bool_]) -> Iterator[tuple[Rows, Rows, Rows]]:
    """For each number of skipped answers: its rows, the distinct sets skipped, and each row's."""
    counts = skipped.sum(axis=1)
    rows = np.flatnonzero(counts)
    codes = np.packbits(skipped.take(rows, axis=0), axis=1).T
    order = np.lexsort([*codes, counts[rows]])
    rows, codes, is_new = rows[order], codes.take(order, axis=1), np.ones(len(rows), bool)
    is_new[1:] = (codes[:, 1:] != codes[:, :-1]).any(axis=0)
    for count, (start, end) in enumerate(pairwise(np.bincount(counts[rows]).cumsum()), 1):
        if start < end:
            own, firsts = rows[start:end], is_new[start:end]
            yield own, np.nonzero(skipped[own[firsts]])[1].reshape(-1, count), firsts.cumsum() - 1
