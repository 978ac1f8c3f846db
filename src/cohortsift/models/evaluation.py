"""Terms worked out for rows, a column at a time, in compiled loops."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import dense, inlined, kernel, summing_kernel
from cohortsift.models.terms import Answer, Curve, Steps, Term, Unanswered, Value
from cohortsift.stats.newton import Floats

Integers = NDArray[np.intp]
#: Whole numbers within a range this wide are the points of a scale.
WIDEST_SCALE = 10
_KINDS = {kind: code for code, kind in enumerate((Value, Answer, Unanswered, Curve, Steps))}
_VALUE, _ANSWER, _UNANSWERED, _CURVE, _STEPS = _KINDS.values()


class TermArrays(NamedTuple):
    """Terms as arrays, which a kernel can read."""

    #: A row a term: its variable, its kind, and where its numbers start.
    terms: Integers
    #: An answer's level; whether a value is clipped; or the count of knots, the knots and heights.
    numbers: Floats

    @classmethod
    def of(cls, terms: Sequence[Term], variable: Integers) -> Self:
        numbers, starts = list[float](), []
        for term in terms:
            starts.append(len(numbers))
            if type(term) is Answer:
                numbers.append(term.level)
            elif type(term) is Value:
                numbers.append(term.clipped)
            elif type(term) is Curve or type(term) is Steps:
                numbers += (len(term.knots), *term.knots, *term.heights)
        rows = np.empty((len(terms), 3), np.intp)
        rows[:, 0], rows[:, 1], rows[:, 2] = variable, [_KINDS[type(t)] for t in terms], starts
        return cls(rows, np.array(numbers, float))

    @classmethod
    def of_curves(cls, knots: Floats, heights: Floats) -> Self:
        """One for each column in turn. Both are knots by columns."""
        (n_knots, n_curves), each = knots.shape, np.arange(knots.shape[1])
        numbers = np.vstack([np.full(n_curves, n_knots), knots, heights])
        return cls(
            np.column_stack([each, 0 * each + _CURVE, each * len(numbers)]), numbers.T.ravel()
        )

    def unscaled(self, values: NDArray[Any]) -> Floats:
        """NaN where there is no answer."""
        return self.scaled(values, np.outer([np.nan, 0, 1], np.ones(len(self.terms))), np.inf)

    def moments(self, values: NDArray[Any], weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Each term's mean, its deviation once that mean fills the missing answers, and its reach.

        The reach is how far the farthest answer lies from the mean; 0 for a measurement's value.
        """
        if len(weights) != len(values):
            raise ValueError(f"There are {len(weights)} weights for {len(values)} rows.")
        means, squares, reaches = np.empty((3, len(self.terms)))
        scratch = np.empty(len(values))
        _moments(self._columns(values), *self, dense(weights), scratch, means, squares, reaches)
        return means, np.sqrt(squares / weights.sum()), reaches

    def scaled(
        self, values: NDArray[Any], scaling: Any, clip: float, out: Floats | None = None
    ) -> Floats:
        """Rows by terms, stored by columns. ``scaling`` is the fills, centres and scales."""
        out = np.empty((len(values), len(self.terms)), order="F") if out is None else out
        _scaled(self._columns(values), *self, dense(scaling), float(clip), out.T)
        return out

    def _columns(self, values: NDArray[Any]) -> Floats:
        # A kernel checks no bounds.
        variables = self.terms[:, 0]
        if len(variables) and not 0 <= variables.min() <= variables.max() < values.shape[1]:
            raise IndexError(f"A term's variable is not among the {values.shape[1]} columns.")
        return dense(values.T)


@kernel
def _write(column: Floats, kind: int, numbers: Floats, start: int, out: Floats) -> None:
    """NaN where there is no answer."""
    rows = range(len(column))
    if kind == _VALUE:
        for row in rows:
            out[row] = column[row]
    elif kind == _ANSWER:
        level = numbers[start]
        for row in rows:
            value = column[row]
            out[row] = 1.0 if value == level else 0.0 if value == value else value
    elif kind == _UNANSWERED:
        for row in rows:
            out[row] = 0.0 if column[row] == column[row] else 1.0
    else:
        _write_pieces(column, kind == _STEPS, numbers, start, out)


@inlined
def _write_pieces(column: Floats, is_steps: bool, numbers: Floats, start: int, out: Floats) -> None:
    """Each piece overwrites the rows that reach it, which is quicker than a search for each row."""
    n_knots, knots = int(numbers[start]), start + 1
    heights = knots + n_knots
    height = numbers[heights]
    for row in range(len(column)):
        value = column[row]
        out[row] = height if value == value else value
    for at in range(n_knots):
        knot, height, slope = numbers[knots + at], numbers[heights + at + is_steps], 0.0
        if not is_steps and at + 1 < n_knots and numbers[knots + at + 1] > knot:
            slope = (numbers[heights + at + 1] - height) / (numbers[knots + at + 1] - knot)
        for row in range(len(column)):
            value, before = column[row], out[row]
            out[row] = slope * (value - knot) + height if value >= knot else before


@inlined
def _reach(raw: Floats, weights: Floats, mean: float, is_value: bool) -> float:
    low = high = mean
    for row in range(len(raw)):
        value = raw[row]
        if value == value and weights[row] > 0:
            low, high = min(low, value), max(high, value)
            if is_value and (value != np.floor(value) or high - low > WIDEST_SCALE):
                return 0.0
    return max(high - mean, mean - low)


@summing_kernel
def _moments(
    columns: Floats,
    terms: Integers,
    numbers: Floats,
    weights: Floats,
    raw: Floats,
    means: Floats,
    squares: Floats,
    reaches: Floats,
) -> None:
    for at in range(len(terms)):
        _write(columns[terms[at, 0]], terms[at, 1], numbers, terms[at, 2], raw)
        answered = total = square = 0.0
        for row in range(len(raw)):
            value, weight = raw[row], weights[row]
            answered += weight if value == value else 0.0
            total += weight * value if value == value else 0.0
        mean = total / answered if answered > 0 else 0.0
        for row in range(len(raw)):
            distance, weight = raw[row] - mean, weights[row]
            square += weight * distance * distance if distance == distance else 0.0
        means[at], squares[at] = mean, square
        reaches[at] = _reach(raw, weights, mean, terms[at, 1] == _VALUE)


@kernel
def _scaled(
    columns: Floats, terms: Integers, numbers: Floats, scaling: Floats, clip: float, out: Floats
) -> None:
    for at in range(len(terms)):
        own, fill, center, scale = out[at], scaling[0, at], scaling[1, at], scaling[2, at]
        _write(columns[terms[at, 0]], terms[at, 1], numbers, terms[at, 2], own)
        most = np.inf if terms[at, 1] == _VALUE and not numbers[terms[at, 2]] else clip
        for row in range(len(own)):
            value = own[row]
            z = ((value if value == value else fill) - center) / scale
            own[row] = most if z > most else -most if z < -most else z


@kernel
def add_up(terms: Floats, coefficients: Floats, scores: Floats) -> None:
    for score in range(len(scores)):
        for at in range(len(terms)):
            own, term, coefficient = scores[score], terms[at], coefficients[score, at]
            for row in range(len(own)):
                own[row] += coefficient * term[row]


def values_of(term: Term, values: Any) -> Floats:
    """One term for some values of its variable.

    >>> values_of(Steps((50,), (0, 3)), [49, 50, np.nan]).tolist()
    [0.0, 3.0, nan]
    """
    return TermArrays.of([term], np.zeros(1, np.intp)).unscaled(np.c_[values])[:, 0]


def answers_given(values: NDArray[Any], nominal: Integers) -> list[bytes]:
    """For each of those columns, a byte a level: whether any row has it."""
    columns = dense(values.T)
    highest = np.fmax.reduce(columns, axis=1, initial=0)[nominal].astype(np.intp)
    starts = np.append(0, np.cumsum(highest + 1))
    given = np.zeros(starts[-1], np.uint8)
    _mark_answers(columns, nominal, starts, given)
    marks = given.tobytes()
    return [marks[start:stop] for start, stop in pairwise(starts.tolist())]


@kernel
def _mark_answers(columns: Floats, nominal: Integers, starts: Integers, given: Any) -> None:
    for at in range(len(nominal)):
        column, start, left = columns[nominal[at]], starts[at], starts[at + 1] - starts[at]
        for value in column:
            if value >= 0 and not given[start + int(value)]:
                given[start + int(value)] = 1
                left -= 1
                if not left:
                    break
