"""Projection predictive selection: a reference model, and the few variables that reproduce it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.association.linkage import COPY
from cohortsift.cohort.costs import Limit
from cohortsift.compiled import dense, kernel
from cohortsift.selection.guided.sample import Sample
from cohortsift.stats.newton import Floats

#: The reference model's size. More terms add time and no accuracy.
N_CANDIDATES = 200
#: The sum of the reference model's prior variances, for an outcome of variance 1.
PRIOR_VARIANCE = 0.08
#: It rises where the ten best terms each explain more than this, as in gene expression.
USUAL_STRENGTH = 0.15
#: Eigenvalue shrinkage halves an eigenvalue of this many times terms / rows, which noise can reach.
NOISE_EDGE = 4.0
#: The projection's ridge is this, divided by the rows.
RIDGE = 30.0
#: A number or a time can be explained far better than a class. For those, both penalties fall
#: as the best term explains more than this, beyond the best of so many by chance.
#: With no cap, one strong variable would leave a rare answer almost unshrunk.
USUAL_BEST, MOST_SCALE, RIDGE_SLOPE = 0.06, 30, 0.6
#: Both penalties are also divided by up to 1 + this, where the signal is sparse.
SPARSE_SCALE = 1.2
#: From this r² with all rows, two terms are looked at as possible copies.
_SUSPECT = 0.5
_SMALLEST_HALF = 16
_MOST_EXPLAINED = 0.95


@dataclass(frozen=True)
class Projection:
    picks: NDArray[np.intp]
    #: The picks' terms, in the same order.
    terms: NDArray[np.intp]
    #: How many terms there are after each pick.
    sizes: list[int]
    #: The terms' Cholesky factor, and their targets as solved by its transpose.
    factor: Floats
    solved: Floats
    with_outcome: Floats
    #: If it was made within a budget: what gives the same reference's projection within another.
    within: "Callable[[Limit], Projection] | None" = None

    def path(self, sample: Sample, counts: Sequence[int] | None = None) -> list[Floats]:
        """After each pick, or after so many: the terms' coefficients by scores, uncalibrated."""
        sizes = self.sizes if counts is None else [self.sizes[count - 1] for count in counts]
        # A triangle's inverse holds the inverses of all its leading triangles.
        steps = np.cumsum(np.linalg.inv(np.triu(self.factor))[..., None] * self.solved, axis=1)
        return [_as_scores(steps[:n, n - 1], self.with_outcome[:n], sample) for n in sizes]


@dataclass(frozen=True)
class Reference:
    """A ridge regression on the likeliest terms. Each array has an entry a term."""

    terms: NDArray[np.intp]
    covariance: Floats
    with_outcome: Floats
    coefficients: Floats
    #: The projection's.
    ridge: float

    @classmethod
    def of(
        cls,
        sample: Sample,
        effect_sizes: Floats,
        k: int,
        forced: Sequence[int],
        sparseness: float,
        also: NDArray[np.intp] | None = None,
    ) -> Self:
        """``also`` are terms to have, however unlikely."""
        is_forced = np.isin(sample.terms.variable, forced) & ~sample.terms.is_gap
        effect_sizes = np.where(is_forced & sample.varies, effect_sizes.max(), effect_sizes)
        terms = _candidates(sample, effect_sizes, k, is_forced)
        terms = terms if also is None else np.union1d(terms, also)
        covariance = denoised(sample, terms)
        prior_variance, ridge = _shrinkage(sample, 1 + SPARSE_SCALE * sparseness)
        deviations = np.where(sample.varies, sample.deviations, 0)[terms, None]

        variances = (
            prior_variance
            * effect_sizes[terms]
            / ((effect_sizes * sample.terms.stands_for).sum() or 1)
        )
        root = np.sqrt(variances)[:, None]
        penalised = root * covariance * root.T + np.eye(len(terms)) / sample.size
        with_outcome = sample.correlations[terms] * deviations
        # Not SciPy's solvers: their BLAS threads fight NumPy's for the cores.
        coefficients = root * np.linalg.solve(penalised, root * with_outcome)
        return cls(terms, covariance, with_outcome, coefficients, ridge)


@dataclass(frozen=True)
class Regression:
    """Of the reference model's predictions on its own terms. Each array has an entry a term."""

    sample: Sample
    reference: Reference
    #: With the projection's ridge.
    covariance: Floats
    target: Floats
    variable: NDArray[np.intp]
    #: Of the predictions, which is the most that any picks could explain.
    variance: float
    _copies: dict[int, NDArray[np.intp]] = field(default_factory=dict)

    @classmethod
    def of(cls, sample: Sample, reference: Reference) -> Self:
        terms, covariance = reference.terms, reference.covariance
        ridged = covariance + reference.ridge / sample.size * np.eye(len(terms))
        target = covariance @ reference.coefficients
        variance = float(np.vdot(target, reference.coefficients))
        return cls(sample, reference, ridged, target, sample.terms.variable[terms], variance)

    def copies_of(self, term: int) -> NDArray[np.intp]:
        if term not in self._copies:
            self._copies[term] = _copies_of(self.sample, self.reference, term)
        return self._copies[term]

    def onto(self, picks: NDArray[np.intp]) -> Projection:
        """On those variables, in that order."""
        starts, stops = (np.searchsorted(self.variable, picks, side) for side in ("left", "right"))
        own = np.concatenate([*map(np.arange, starts, stops)])
        lower = np.linalg.cholesky(self.covariance[np.ix_(own, own)])
        solved, sizes = np.linalg.solve(lower, self.target[own]), np.cumsum(stops - starts).tolist()
        terms, with_outcome = self.reference.terms[own], self.reference.with_outcome[own]
        return Projection(picks, terms, sizes, lower.T, solved, with_outcome)


def project(sample: Sample, reference: Reference, k: int, forced: Sequence[int]) -> Projection:
    regression = Regression.of(sample, reference)
    problem = regression.covariance, regression.target, regression.variable
    picks, taken, sizes, factor, solved = _greedy(*problem, k, forced, regression.copies_of)
    return Projection(
        np.array(picks),
        reference.terms[taken],
        sizes,
        factor,
        solved,
        reference.with_outcome[taken],
    )


def _candidates(
    sample: Sample, effect_sizes: Floats, k: int, is_forced: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """The likeliest terms. Up to a k of 100 they are the same, so that paths nest."""
    best = np.argsort(-effect_sizes, kind="stable")[:N_CANDIDATES]
    leading = sample.terms.best_of_each_variable(effect_sizes)
    ranked = leading[np.argsort(-effect_sizes[leading], kind="stable")]
    chosen = is_forced.copy()
    chosen[best[effect_sizes[best] > 0]] = True
    chosen[ranked[: max(k, N_CANDIDATES // 2)]] = True
    chosen[leading[sample.terms.variable[chosen]]] = True
    return np.flatnonzero(chosen)


def _shrinkage(sample: Sample, least_scale: float) -> tuple[float, float]:
    """The reference model's prior variance, and the projection's ridge."""
    explained = np.sort((sample.correlations**2).sum(axis=1))
    scale = max(least_scale, float(explained[-10:].mean() / USUAL_STRENGTH) ** 3)
    if sample.outcome.has_classes:
        return PRIOR_VARIANCE * scale, RIDGE / least_scale
    by_chance = 2 * np.log(sample.terms.stands_for.sum()) / sample.size
    best = max(explained[-1] - by_chance, 0) / USUAL_BEST
    return PRIOR_VARIANCE * max(scale, min(best**2, MOST_SCALE)), RIDGE / (1 + RIDGE_SLOPE * best)


def denoised(sample: Sample, terms: NDArray[np.intp]) -> Floats:
    """A shrinkage estimate of the covariance, which keeps large eigenvalues and close pairs."""
    if (key := terms.tobytes()) in sample.denoised:  # With expectations, and again without.
        return sample.denoised[key]
    measured = sample.covariance(terms)
    edge = NOISE_EDGE * len(terms) / sample.size
    ridge = edge * np.eye(len(terms))
    factors = measured - ridge + edge**2 * inverse(measured + ridge)  # M (M + ridge)⁻¹ M
    correlation = measured / np.outer(sample.deviations[terms], sample.deviations[terms])
    # By the Schur product theorem, this is still positive semi-definite.
    sample.denoised[key] = factors + (measured - factors) * np.square(correlation**2)
    return sample.denoised[key]


def inverse(matrix: Floats) -> Floats:
    """Block inversion of a positive definite matrix, which is far quicker than LAPACK's."""
    if (half := len(matrix) // 2) < _SMALLEST_HALF:
        return np.asarray(np.linalg.inv(matrix))
    found, first = np.empty(matrix.shape), inverse(matrix[:half, :half])
    slopes = first @ matrix[:half, half:]
    found[half:, half:] = rest = inverse(matrix[half:, half:] - matrix[half:, :half] @ slopes)
    found[:half, half:] = mixed = -slopes @ rest
    found[half:, :half], found[:half, :half] = mixed.T, first - mixed @ slopes.T
    return found


def _copies_of(sample: Sample, reference: Reference, at: int) -> NDArray[np.intp]:
    """The reference's terms that say the same as that one, in the rows that have both."""
    variances = reference.covariance.diagonal()
    is_close = reference.covariance[at] ** 2 > _SUSPECT * variances[at] * variances
    if len(suspects := np.flatnonzero(is_close)) < 2:
        return suspects
    suspects = suspects[suspects != at]
    values = sample.terms.values
    x, y = values[:, reference.terms[suspects]], values[:, reference.terms[at]]
    weights = sample.weights * (y != 0)  # An unanswered term is exactly 0, and adds to no sum.
    powers = np.array([weights, weights * y, weights * y * y])
    total, with_y, y_squares = powers @ (x != 0)
    (with_x, products), x_squares = powers[:2] @ x, weights @ (x * x)
    total = total.clip(1e-300)
    shared = (products - with_x * with_y / total) / total
    own, its = (x_squares - with_x**2 / total) / total, (y_squares - with_y**2 / total) / total
    return np.extract((shared**2 > COPY * own * its) & (own > 1e-9) & (its > 1e-9), suspects)


def _greedy(
    covariance: Floats,
    target: Floats,
    variable: NDArray[np.intp],
    k: int,
    forced: Sequence[int],
    copies_of: Callable[[int], NDArray[np.intp]],
) -> tuple[list[int], list[int], list[int], Floats, Floats]:
    """Forward selection by whole variables, as a Cholesky factorisation that chooses its pivots."""
    starts = np.flatnonzero(np.diff(variable, prepend=-1, append=-1))
    left, new, worth = target.T.copy(), np.diag(covariance).copy(), np.ones(len(variable))
    n_most = min(k * np.diff(starts).max(), len(variable))
    factor, solved = np.empty((n_most, len(variable))), np.empty((n_most, len(left)))
    gains, firsts = np.empty(len(starts) - 1), variable[starts[:-1]]
    picks: list[int] = []
    taken: list[int] = []
    sizes = []
    for step in range(k):
        if step < len(forced):
            best = int(np.searchsorted(firsts, forced[step]))
        else:
            best = _best_variable(left, new, worth, starts, gains)
        picks.append(int(firsts[best]))
        for term in range(starts[best], starts[best + 1]):
            _pivot(dense(covariance[term]), term, len(taken), factor, solved, left, new)
            taken.append(term)
            # The ridge would let a copy add a little. It is taken only when nothing else is left.
            worth[copies_of(term)] = 1e-100
        worth[taken] = -1
        sizes.append(len(taken))
    return picks, taken, sizes, factor[: len(taken), taken], solved[: len(taken)]


@kernel
def _best_variable(
    left: Floats, new: Floats, worth: Floats, starts: NDArray[np.intp], gains: Floats
) -> int:
    """``left`` is what is still to explain, and ``new`` each term's variance beyond the picks."""
    most, best = -1.0, 0
    for at in range(len(gains)):
        gains[at] = 0.0
        for term in range(starts[at], starts[at + 1]):
            for score in range(len(left)):
                gains[at] += worth[term] * left[score, term] * left[score, term] / new[term]
            if worth[term] < 0:
                gains[at] = -1.0
        most = gains[at] if gains[at] > most else most
    # Rounding must not decide between copies of a column: the first one wins.
    while best + 1 < len(gains) and not gains[best] >= most * (1 - 1e-9):
        best += 1
    return best


@kernel
def _pivot(
    shared: Floats, term: int, done: int, factor: Floats, solved: Floats, left: Floats, new: Floats
) -> None:
    """Add the term's row to the factor, and take what it explains from the others."""
    pivot = np.sqrt(new[term])
    for score in range(len(left)):
        solved[done, score] = left[score, term] / pivot
    for other in range(len(new)):
        entry = shared[other]
        for row in range(done):
            entry -= factor[row, term] * factor[row, other]
        factor[done, other] = entry = entry / pivot
        new[other] -= entry * entry
        for score in range(len(left)):
            left[score, other] -= entry * solved[done, score]


def _as_scores(coefficients: Floats, with_outcome: Floats, sample: Sample) -> Floats:
    """From least squares to the outcome's own scale, by the variance that is left unexplained."""
    explained = coefficients.T @ with_outcome
    if len(explained) == 1:
        within = np.array([[1 / (1 - min(max(explained[0, 0], 0), _MOST_EXPLAINED))]])
    else:
        strengths, directions = np.linalg.eigh((explained + explained.T) / 2)
        within = (directions / (1 - strengths.clip(0, _MOST_EXPLAINED))) @ directions.T
    return sample.outcome.from_least_squares(coefficients, within, sample.given)
