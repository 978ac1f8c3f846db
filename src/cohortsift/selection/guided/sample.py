"""The terms and the outcome under one set of row weights: all training rows, or a fold's."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # Its larger parts load on first use, and most studies use none.
from numpy.typing import NDArray

from cohortsift.compiled import dense, kernel, summing_kernel
from cohortsift.outcomes import Outcome
from cohortsift.selection.guided.terms import Terms
from cohortsift.stats.newton import Floats

Positions = NDArray[np.intp]

#: A standardised term that varies less than this is constant in these rows.
_LEAST_VARIANCE = 1e-9
_TERMS_AT_ONCE = 256
_MOST_IN_FULL_PRECISION = 200_000_000


@dataclass(frozen=True)
class Sample:
    """Moments of the terms. Weights are applied on the way, as a copy may not fit in memory."""

    terms: Terms
    outcome: Outcome
    #: Row weights that sum to 1: as given, and as the outcome's working response has them.
    given: Floats
    weights: Floats
    #: The effective sample size.
    size: float
    means: Floats
    #: Each term's standard deviation; infinite if it is constant, so that it drops out.
    deviations: Floats
    #: Terms by the response's columns. A row's squares sum to the term's R².
    correlations: Floats
    #: By their terms: the estimates that ``projection.denoised`` has made.
    denoised: dict[bytes, Floats] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        terms: Terms,
        outcome: Outcome,
        weights: Floats,
        clustering: float = 1,
        plain: bool = False,
    ) -> Self:
        """``plain`` takes the outcome's own response, in place of its working response."""
        size = max(weights.sum() / clustering, 2)
        given = weights / weights.sum()
        response, weights = (
            (outcome.response(given), given) if plain else outcome.working_response(given)
        )
        sums = np.empty((2 + response.shape[1], terms.values.shape[1]))
        _sum(dense(terms.values.T), dense(weights), dense(weights * response.T), sums)
        means, variances = sums[0], sums[1] - sums[0] ** 2
        deviations = np.sqrt(np.where(variances > _LEAST_VARIANCE, variances, np.inf))
        correlations = dense((sums[2:] / deviations).T)
        return cls(terms, outcome, given, weights, size, means, deviations, correlations)

    @cached_property
    def varies(self) -> NDArray[np.bool_]:
        return np.isfinite(self.deviations)

    @property
    def degrees(self) -> int:
        """The degrees of freedom of one term's association with the outcome."""
        return max(self.outcome.n_scores - 1, 1)

    @cached_property
    def z_squared(self) -> Floats:
        """Each term's measured association, which averages 1 where there is none."""
        squares: Floats = self.size * (self.correlations**2).sum(axis=1) / self.degrees
        return squares

    def correlations_with(self, term: int) -> Floats:
        column = (self.terms.values[:, term] - self.means[term]) / self.deviations[term]
        correlations: Floats = (self.weights * column) @ self.terms.values / self.deviations
        return correlations

    def covariance(self, terms: Positions, dtype: type = float) -> Floats:
        rows = np.flatnonzero(self.weights)
        columns: Floats = np.empty((len(terms), len(rows)), dtype)
        roots = np.sqrt(self.weights[rows])
        _centre(dense(self.terms.values.T), dense(terms, np.intp), rows, self.means, roots, columns)
        covariance: Floats = columns @ columns.T
        return covariance

    def correlation(self, terms: NDArray[np.intp]) -> Floats:
        """Only for judging opinions, where with many rows six digits are worth half the time."""
        is_large = len(self.weights) * len(terms) ** 2 > _MOST_IN_FULL_PRECISION
        covariance = self.covariance(terms, np.float32 if is_large else float)
        return covariance / np.outer(self.deviations[terms], self.deviations[terms])


@summing_kernel
def _sum(terms: Floats, weights: Floats, responses: Floats, sums: Floats) -> None:
    """For each term: its weighted sum and square, and its product with each response."""
    for at in range(len(terms)):
        term, total, square = terms[at], 0.0, 0.0
        for row in range(len(term)):
            total += weights[row] * term[row]
            square += weights[row] * term[row] * term[row]
        sums[0, at], sums[1, at] = total, square
        for each in range(len(responses)):
            response, product = responses[each], 0.0
            for row in range(len(term)):
                product += response[row] * term[row]
            sums[2 + each, at] = product


@kernel
def _centre(
    terms: Floats, chosen: Positions, rows: Positions, means: Floats, roots: Floats, out: Floats
) -> None:
    for at in range(len(chosen)):
        term, mean, own = terms[chosen[at]], means[chosen[at]], out[at]
        if len(rows) == len(term):
            for row in range(len(rows)):
                own[row] = (term[row] - mean) * roots[row]
        else:
            for row in range(len(rows)):
                own[row] = (term[np.uintp(rows[row])] - mean) * roots[row]


def design_effect(
    terms: Terms, outcome: Outcome, weights: Floats, groups: NDArray[np.intp] | None
) -> float:
    """The design effect of clustering by person: 3 if each person is there three times.

    This is the variance of the terms' association with the outcome when people are the units, over
    its variance when rows are.
    """
    if groups is None:
        return 1
    by_person = by_row = 0.0
    for column in outcome.response(weights).T:
        residuals = weights * column
        summing = scipy.sparse.csr_array((residuals, (groups, np.arange(len(groups)))))
        for start in range(0, terms.values.shape[1], _TERMS_AT_ONCE):
            values = terms.values[:, start : start + _TERMS_AT_ONCE]
            by_person += np.sum((summing @ values) ** 2)
            by_row += np.sum(residuals**2 @ values**2)
    return max(1, by_person / by_row) if by_row else 1
