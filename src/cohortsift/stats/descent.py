"""Newton's method and L-BFGS, for the losses that are compiled.

Such a loss has ``evaluate(data, weights, is_new, parameters, gradient, curvature)``. It returns
its value, and writes the gradient and the curvature's lower triangle, unless that has no rows.
``is_new`` says that the weights have changed.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import dense, part, summing_kernel
from cohortsift.stats.loops import Floats, add, copy, dot, fill, solve_positive

#: Newton's method converges quadratically, so the error after this step is about its square.
LAST_STEP = 1e-4
#: Near the minimum a step may seem to raise the loss by this share of it.
ROUNDING = 1e-9
MOST_STEPS, MOST_HALVINGS = 20, 60
#: Keeps the curvature invertible.
LEAST_RIDGE = 1e-10
#: L-BFGS remembers so many steps, and stops once one gains less than this share of the loss.
_MEMORY, LEAST_GAIN, _MOST_WIDE_STEPS = 10, 1e-6, 2000
_START, _PRECISION, _CENTRE, _UNIT, _GRADIENT, _STEP, _TRIAL, _SOLVED = range(8)


class Problem(NamedTuple):
    """All that a search reads and writes, since a kernel allocates nothing."""

    #: A row for each of the names above.
    vectors: Floats
    #: Directions by parameters; none where the parameters are free.
    directions: Floats
    #: Newton's: the curvature, and the same along the directions. L-BFGS's: its memory.
    matrices: Floats
    #: A row for each set of weights.
    weights: Floats
    found: Floats
    converged: NDArray[np.bool_]
    is_wide: bool

    @classmethod
    def of(
        cls,
        start: Floats,
        weights: Floats,
        precision: Any,
        centre: Any = 0,
        directions: Floats | None = None,
        unit: Floats | None = None,
    ) -> Self:
        """``unit``, which is about 1 over each parameter's curvature, asks for L-BFGS."""
        size, is_wide = len(start), unit is not None
        vectors = np.zeros((_SOLVED + 1, size))
        vectors[_START], vectors[_PRECISION], vectors[_CENTRE] = start, precision, centre
        vectors[_UNIT] = unit if is_wide else 0
        return cls(
            vectors,
            np.empty((0, size)) if directions is None else dense(directions.T),
            np.empty((2, _MEMORY if is_wide else size, size)),
            dense(weights),
            np.empty((len(weights), size)),
            np.zeros(len(weights), bool),
            is_wide,
        )


@part
def descend(evaluate: Any, data: Any, problem: Problem) -> None:
    """Both searches take a step, and halve it until the loss has fallen, or else give up."""
    vectors, is_wide = problem.vectors, problem.is_wide
    gradient, step, trial = vectors[_GRADIENT], vectors[_STEP], vectors[_TRIAL]
    curvature = problem.matrices[0, : 0 if is_wide else len(step)]
    for each in range(len(problem.weights)):
        found, before = problem.found[each], np.inf
        copy(vectors[_START], found)
        fill(step, 0.0)
        for count in range(_MOST_WIDE_STEPS if is_wide else MOST_STEPS):
            height, is_lower = 0.0, False
            for _ in range(MOST_HALVINGS):
                copy(found, trial)
                add(trial, -1.0, step)
                height = evaluate(
                    data, problem.weights[each], count == 0, trial, gradient, curvature
                )
                height += _penalise(vectors)
                is_lower = height <= before + ROUNDING * (1 + abs(before))
                if is_lower:
                    break
                add(step, -0.5, step)
            if not is_lower:
                break
            copy(trial, found)
            if is_wide:
                is_done = before - height <= LEAST_GAIN * max(abs(height), 1.0)
                _lbfgs_step(vectors, problem.matrices, count)
            else:
                is_done = _newton_step(vectors, problem.matrices, problem.directions)
            before = height
            if is_done:
                problem.converged[each] = True
                break
        if problem.converged[each] and not is_wide:
            add(found, -1.0, step)


@part
def _penalise(vectors: Floats) -> float:
    total = 0.0
    for at in range(vectors.shape[1]):
        distance = vectors[_TRIAL, at] - vectors[_CENTRE, at]
        vectors[_GRADIENT, at] += vectors[_PRECISION, at] * distance
        total += vectors[_PRECISION, at] * distance * distance
    return total / 2


@summing_kernel
def _newton_step(vectors: Floats, matrices: Floats, directions: Floats) -> bool:
    """Write the Newton step, and return whether it is small enough to be the last."""
    curvature, along, step = matrices[0], matrices[1], vectors[_STEP]
    for at in range(len(step)):
        curvature[at, at] += vectors[_PRECISION, at] + LEAST_RIDGE
        for other in range(at):
            curvature[other, at] = curvature[at, other]
    if len(directions):
        solved = vectors[_SOLVED, : len(directions)]
        for one in range(len(directions)):
            solved[one] = dot(vectors[_GRADIENT], directions[one])
            for at in range(len(step)):
                step[at] = dot(curvature[at], directions[one])
            for other in range(one + 1):
                along[one, other] = dot(step, directions[other])
        solve_positive(along, solved)
        fill(step, 0.0)
        for one in range(len(directions)):
            add(step, solved[one], directions[one])
    else:
        copy(vectors[_GRADIENT], step)
        solve_positive(curvature, step)
    is_last = True
    for at in range(len(step)):
        is_last &= abs(step[at]) <= LAST_STEP
    return is_last


@summing_kernel
def _lbfgs_step(vectors: Floats, memory: Floats, count: int) -> None:
    """L-BFGS's two loops, over the last steps and the changes that they made in the gradient."""
    gradient, step = vectors[_GRADIENT], vectors[_STEP]
    earlier, unit = vectors[_SOLVED], vectors[_UNIT]
    steps, changes, shares = memory[0], memory[1], vectors[_TRIAL]
    factor, oldest = 1.0, max(count - min(_MEMORY, len(shares)), 0)
    if count:
        last, change, square = steps[(count - 1) % _MEMORY], changes[(count - 1) % _MEMORY], 1e-300
        for at in range(len(step)):
            last[at], change[at] = step[at], earlier[at] - gradient[at]
            square += change[at] * change[at] * unit[at]
        factor = dot(last, change) / square
    copy(gradient, earlier)
    copy(gradient, step)
    for number in range(count - 1, oldest - 1, -1):
        own, change = steps[number % _MEMORY], changes[number % _MEMORY]
        shares[number - oldest] = dot(own, step) / max(dot(own, change), 1e-300)
        add(step, -shares[number - oldest], change)
    for at in range(len(step)):
        step[at] *= factor * unit[at]
    for number in range(oldest, count):
        own, change = steps[number % _MEMORY], changes[number % _MEMORY]
        add(step, shares[number - oldest] - dot(change, step) / max(dot(own, change), 1e-300), own)
