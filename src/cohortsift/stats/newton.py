"""The solver: Newton's method for a weighted loss with a ridge penalty.

A study makes thousands of small fits, where a library's input checks would outlast the arithmetic.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import scipy
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.stats.descent import (
    LAST_STEP,
    LEAST_GAIN,
    LEAST_RIDGE,
    MOST_HALVINGS,
    MOST_STEPS,
    ROUNDING,
    Problem,
)

Floats = NDArray[np.float64]
#: The gradient, and a function that gives the curvature, which a wide problem never asks for.
Derivatives = tuple[Floats, Callable[[], Floats]]

#: With more parameters than this, BLAS forms the curvature faster than a compiled loop.
_MOST_COMPILED = 48


class Loss(Protocol):
    """A negative log likelihood. Each row of ``parameters`` goes with that row of ``weights``.

    Its value is infinite where the parameters describe no model.
    """

    def value(self, parameters: Floats, weights: Floats) -> Floats: ...

    def derivatives(self, parameters: Floats, weights: Floats) -> Derivatives: ...


class RowLoss(Loss, Protocol):
    """The loss of one score, which can say each row's part in it. These take one set of weights."""

    def working(self, parameters: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """For each row of weight 1: its residual on the score's scale, and its curvature."""
        ...

    def gradients(self, parameters: Floats, weights: Floats) -> Floats:
        """Rows by parameters, for a weight of 1."""
        ...


class CompiledLoss:
    """A loss that a study fits so often that the whole search is compiled, as in ``descent``."""

    def descend(self, problem: Problem) -> None:
        raise NotImplementedError


class Solution(NamedTuple):
    #: A row for each set of weights: the lowest point that the search reached.
    parameters: Floats
    #: False where that is no minimum, as when a score separates the classes.
    converged: NDArray[np.bool_]

    def or_nearest(self, what: str) -> Floats:
        """The first row, for a caller that needs a model whether or not it is the best one."""
        if not self.converged[0]:
            warn_unconverged(what)
        return np.asarray(self.parameters[0])


def warn_unconverged(what: str) -> None:
    checks.warn(
        "not-converged", f"The fit of {what} did not converge, so the nearest fit was used."
    )


def minimise(
    loss: Loss,
    start: Floats,
    weights: Floats,
    precision: Floats | float = 0,
    centre: Floats | float = 0,
    directions: Floats | None = None,
) -> Solution:
    """Minimise loss + Σ precision × (parameter − centre)² / 2, for each row of ``weights``.

    The parameters move from ``start`` along the columns of ``directions`` only, if it is given.
    """
    weights = np.atleast_2d(weights)
    if isinstance(loss, CompiledLoss) and len(start) <= _MOST_COMPILED:
        loss.descend(problem := Problem.of(start, weights, precision, centre, directions))
        return Solution(problem.found, problem.converged)
    found, converged = start + np.zeros((len(weights), 1)), np.zeros(len(weights), bool)
    precision = precision + np.zeros(len(start))
    ridge = np.diag(precision + LEAST_RIDGE)

    def penalised(parameters: Floats, sets: NDArray[np.intp]) -> Floats:
        return loss.value(parameters, weights[sets]) + (parameters - centre) ** 2 @ precision / 2

    going = np.arange(len(weights))
    height = penalised(found, going)
    for _ in range(MOST_STEPS):
        gradient, curvature = loss.derivatives(found[going], weights[going])
        gradient = gradient + precision * (found[going] - centre)
        if directions is None:
            step = solve(curvature() + ridge, gradient[..., None])[..., 0]
        else:
            along = directions.T @ (curvature() + ridge) @ directions
            step = solve(along, (gradient @ directions)[..., None])[..., 0] @ directions.T
        converged[going] = (np.abs(step) <= LAST_STEP).all(axis=1)
        is_solved = np.isfinite(step).all(axis=1)
        trying, step, has_moved = going[is_solved], step[is_solved], np.zeros(len(found), bool)
        for _ in range(MOST_HALVINGS):
            if not len(trying):
                break
            reached, before = penalised(found[trying] - step, trying), height[trying]
            is_lower = reached <= before + ROUNDING * (1 + np.abs(before))
            moved = trying[is_lower]
            found[moved] -= step[is_lower]
            height[moved], has_moved[moved] = reached[is_lower], True
            trying, step = trying[~is_lower], step[~is_lower] / 2
        if not len(going := np.flatnonzero(has_moved & ~converged)):
            break
    return Solution(found, converged)


def solve(matrices: Floats, right: Floats) -> Floats:
    """As NumPy's, but with NaN for each matrix that is singular, where it gives up on them all."""
    try:
        return np.asarray(np.linalg.solve(matrices, right))
    except np.linalg.LinAlgError:
        if matrices.ndim == 2:
            return np.full(right.shape, np.nan)
        return np.array([solve(*each) for each in zip(matrices, right, strict=True)])


def minimise_wide(
    loss: Loss, start: Floats, weights: Floats, precision: Floats, curvature: Floats | float
) -> Solution:
    """The same by L-BFGS, for many parameters. ``curvature`` is about the loss's along each."""
    unit = 1 / np.sqrt(precision + curvature)
    if isinstance(loss, CompiledLoss):
        loss.descend(problem := Problem.of(start, weights[None], precision, unit=unit**2))
        return Solution(problem.found, problem.converged)

    def penalised(parameters: Floats) -> float:
        return float(loss.value(parameters[None], weights[None])[0] + precision @ parameters**2 / 2)

    def objective(scaled: Floats) -> tuple[float, Floats]:
        if np.isinf(height := penalised(parameters := scaled * unit)):
            # SciPy's line search stops at an infinite loss, but steps back from a high one.
            return penalised(start) + 1, np.zeros(len(start))
        gradient = loss.derivatives(parameters[None], weights[None])[0][0] + precision * parameters
        return height, gradient * unit

    found = scipy.optimize.minimize(
        objective, start / unit, jac=True, method="L-BFGS-B", options={"ftol": LEAST_GAIN}
    )
    return Solution(found.x[None] * unit, np.array([found.success]))


def weighted_gram(design: Floats, weights: Floats) -> Floats:
    """designᵀ diag(w) design, for each row w of ``weights``."""
    return (design.T * weights[:, None]) @ design
