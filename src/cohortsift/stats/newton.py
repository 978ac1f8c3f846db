"""The solver: Newton's method for a weighted loss with a ridge penalty.

A study makes thousands of small fits, where a library's input checks would outlast the arithmetic.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import scipy
from numpy.typing import NDArray

from cohortsift.stats.descent import (
    LAST_STEP,
    LEAST_GAIN,
    LEAST_RIDGE,
    MOST_HALVINGS,
    MOST_STEPS,
    SAFE_GAIN,
    Problem,
)

Floats = NDArray[np.float64]
#: The gradient, and a function that gives the curvature, which a wide problem never asks for.
Derivatives = tuple[Floats, Callable[[], Floats]]

#: With more parameters than this, BLAS forms the curvature faster than a compiled loop.
_MOST_COMPILED = 48


class Loss(Protocol):
    """A negative log likelihood. Each row of ``parameters`` goes with that row of ``weights``."""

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
    #: A row for each set of weights.
    parameters: Floats
    #: False where the loss has no minimum, as when a score separates the classes.
    converged: NDArray[np.bool_]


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
    found, converged = np.empty((len(weights), len(start))), np.ones(len(weights), bool)
    precision = precision + np.zeros(len(start))
    ridge = np.diag(precision + LEAST_RIDGE)

    def penalised(parameters: Floats, weights: Floats) -> Floats:
        return loss.value(parameters, weights) + (parameters - centre) ** 2 @ precision / 2

    # These hold the sets that have not converged. ``height`` is the last that was worked out.
    going, parameters = np.arange(len(weights)), start + np.zeros(found.shape)
    height: Floats | None = None
    for _ in range(MOST_STEPS):
        gradient, curvature = loss.derivatives(parameters, weights)
        gradient = gradient + precision * (parameters - centre)
        if directions is None:
            step = np.linalg.solve(curvature() + ridge, gradient[..., None])[..., 0]
        else:
            along = directions.T @ (curvature() + ridge) @ directions
            step = np.linalg.solve(along, (gradient @ directions)[..., None])[..., 0] @ directions.T
        moving = (np.abs(step) > LAST_STEP).any(axis=1)
        if (far := np.vecdot(gradient, step) > SAFE_GAIN).any():
            before = penalised(parameters, weights) if height is None else height
            height = penalised(parameters - step, weights)
            for _ in range(MOST_HALVINGS):
                if not (far := far & ~(height <= before)).any():
                    break
                step[far] /= 2
                height[far] = penalised(parameters[far] - step[far], weights[far])
        else:
            height = None
        parameters = parameters - step
        if not moving.all():
            found[going] = parameters
            if not moving.any():
                return Solution(found, converged)
            going, parameters, weights = going[moving], parameters[moving], weights[moving]
            height = None if height is None else height[moving]
    found[going], converged[going] = parameters, False
    return Solution(found, converged)


def minimise_wide(
    loss: Loss, start: Floats, weights: Floats, precision: Floats, curvature: float
) -> Floats:
    """The same by L-BFGS, for many parameters. ``curvature`` is about the loss's along any one."""
    unit = 1 / np.sqrt(precision + curvature)
    if isinstance(loss, CompiledLoss):
        loss.descend(problem := Problem.of(start, weights[None], precision, unit=unit**2))
        return np.asarray(problem.found[0])

    def objective(scaled: Floats) -> tuple[float, Floats]:
        parameters = scaled * unit
        at = parameters[None], weights[None]
        gradient = loss.derivatives(*at)[0][0] + precision * parameters
        return loss.value(*at)[0] + precision @ parameters**2 / 2, gradient * unit

    found = scipy.optimize.minimize(
        objective, start / unit, jac=True, method="L-BFGS-B", options={"ftol": LEAST_GAIN}
    )
    return np.asarray(found.x * unit)


def weighted_gram(design: Floats, weights: Floats) -> Floats:
    """designᵀ diag(w) design, for each row w of ``weights``."""
    return (design.T * weights[:, None]) @ design
