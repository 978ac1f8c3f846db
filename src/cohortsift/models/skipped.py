"""Teaching a linear model, from its training rows, to estimate a skipped answer from the others.

All that is learned is rounded so coarsely that a few people are lost in it. That happens here, in
every fold, so that the model which is saved is the one which was cross-validated.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Persons, Table
from cohortsift.models.fitted import FittedModel, Linear
from cohortsift.models.parts import Parts, parts_of
from cohortsift.models.terms import Unanswered
from cohortsift.outcomes import Outcome
from cohortsift.stats.newton import Floats

#: A larger model has no calculator, and the work grows with the cube of this.
MOST_VARIABLES = 40
#: A part with more values than this is a measurement's, whose variance gives no count away.
_MOST_ANSWERS = 20
#: A correlation is shrunk as if so many more people had shown none.
_PRIOR_PEOPLE = 25
#: Correlations of different pairs of rows can contradict each other. This floor reconciles them.
_LEAST_EIGENVALUE = 0.04
#: Coefficients are revised if this share skipped a variable, under a ridge worth so many people.
_MANY_SKIPPED, _RIDGE_PEOPLE = 0.03, 30
_LEAST_FACTOR = 0.1


def can_estimate(model: FittedModel) -> bool:
    n_variables = len(np.unique(model.preparation.variable))
    is_a_sum = isinstance(model.scorer, Linear) and not model.preparation.unit_norm
    return is_a_sum and 0 < n_variables <= MOST_VARIABLES


@dataclass(frozen=True)
class TrainingRows:
    """Those of a model's own variables."""

    table: Table
    outcome: Outcome
    weights: Floats
    persons: Persons

    @cached_property
    def skipped(self) -> NDArray[np.bool_]:
        return np.asarray(np.isnan(self.table.values()) | (self.weights == 0)[:, None])

    @cached_property
    def known(self) -> Floats:
        return (~self.skipped).astype(float)

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.weights / self.weights.sum())

    def standardised(self, columns: Floats) -> tuple[Floats, Floats]:
        """With their deviations. A constant column becomes 0."""
        centred = columns - self.shares @ columns
        deviations = np.sqrt(self.shares @ centred**2)
        deviations[deviations <= 1e-9 * np.abs(columns).max(axis=0)] = np.inf
        return centred / deviations, deviations

    def products(self, left: Floats, right: Floats) -> Floats:
        return np.asarray((left.T * self.shares) @ right)


def estimating_skips(
    model: FittedModel, rows: TrainingRows, by_mean: NDArray[np.bool_] | bool = False
) -> FittedModel:
    """The variables ``by_mean`` neither are estimated nor serve to estimate."""
    assert isinstance(model.scorer, Linear)
    preparation, scorer = model.preparation, model.scorer
    by_mean = np.broadcast_to(by_mean, rows.table.shape[1])
    is_revised = (rows.shares @ rows.skipped)[~by_mean].max(initial=0) > _MANY_SKIPPED
    response = np.nan_to_num(rows.outcome.response(rows.shares)) if is_revised else None
    terms, is_gap = preparation.transform(rows.table), preparation.are(Unanswered)
    zeros = preparation.transform(Table.of(np.zeros((1, rows.table.shape[1]))))
    coefficients, intercept = scorer.coefficients.copy(), scorer.intercept.astype(float)
    learned = []
    for score, own in enumerate(coefficients.T):
        plain, (at_zero,) = (parts_of(preparation, each, own) for each in (terms, zeros))
        exact = _Exact.of(plain, at_zero, rows)
        if response is not None:
            estimated = exact.rounded(rows.persons, by_mean).given(plain, rows.skipped)[0]
            gaps = terms[:, is_gap] * own[is_gap]
            old, new = (np.vstack([each.T, gaps.T]).T for each in (plain, estimated))
            factors = _factors(old, new, response[:, score], rows)
            intercept[score] += rows.shares @ (old.sum(axis=1) - new @ factors)
            own[~is_gap] *= factors[preparation.variable[~is_gap]]
            own[is_gap] *= factors[plain.shape[1] :]
            exact = exact.times(factors[: plain.shape[1]])
        learned.append(exact.rounded(rows.persons, by_mean))
    if intercept_tells_counts(rows.outcome, rows.table.shape[1]):
        intercept -= np.array([each.centre for each in learned]) @ _has_few(rows)
    return replace(model, scorer=Linear(coefficients, intercept), parts=tuple(learned))


def intercept_tells_counts(outcome: Outcome, n_variables: int) -> bool:
    """Whether the intercept and the outcome's mean can be solved for a part's exact mean."""
    return outcome.has_intercept and (outcome.links_errors or n_variables == 1)


def with_coarse_intercept(points: FittedModel, rows: TrainingRows) -> FittedModel:
    """A points score's intercept would give its variables' mean points, and so a masked count."""
    if not intercept_tells_counts(rows.outcome, rows.table.shape[1]):
        return points
    assert isinstance(points.scorer, Linear)
    given, scorer = points.preparation.transform(rows.table), points.scorer
    steps = _step(2 * rows.persons.min_count / rows.persons.n_people * given.max(axis=0))
    errors = (rows.shares @ given - _nearest(rows.shares @ given, steps)) * _has_few(rows)
    intercept = scorer.intercept + errors @ scorer.coefficients
    return replace(points, scorer=Linear(scorer.coefficients, intercept))


def _has_few(rows: TrainingRows) -> NDArray[np.bool_]:
    """Which variables have an answer, or a lack of one, whose count is masked."""
    found, persons = [], rows.persons
    for values in rows.table.values().T:
        answers, places = np.unique(values, return_inverse=True)
        places = places if len(answers) <= _MOST_ANSWERS else 1 * np.isnan(values)
        columns = (np.where(each, places, -1) for each in rows.outcome.columns().values())
        counts = np.array([persons.per(each, _MOST_ANSWERS) for each in columns])
        found.append(((counts > 0) & (counts < persons.min_count)).any())
    return np.array(found)


class _Exact(NamedTuple):
    """One score's parts in the training rows that have them, before any rounding."""

    #: A row each: their means, deviations and reaches, and a point that is known anyway.
    sizes: Floats
    varies: NDArray[np.bool_]
    correlation: Floats
    #: The share of the rows that has each.
    answered: Floats

    @classmethod
    def of(cls, parts: Floats, at_zero: Floats, rows: TrainingRows) -> Self:
        known = rows.known
        together = rows.products(known, known)
        answered = together.diagonal().clip(1e-300)
        means = rows.shares @ (parts * known) / answered
        centred = (parts - means) * known
        squares = rows.products(centred**2, known)
        deviations = np.sqrt(squares.diagonal() / answered)
        correlation = rows.products(centred, centred) / np.sqrt(squares * squares.T).clip(1e-300)
        correlation *= together / (together + _PRIOR_PEOPLE / rows.persons.n_people)

        in_order = np.sort(np.where(rows.skipped, np.nan, parts), axis=0)
        n_values = (in_order[1:] > in_order[:-1]).sum(axis=0) + 1
        middle = in_order[known.sum(axis=0).astype(int) // 2 % len(parts), np.arange(len(means))]
        is_measured = n_values > _MOST_ANSWERS
        reach = np.where(is_measured, deviations, np.abs(centred).max(axis=0))
        origin = np.where(is_measured, at_zero, np.where(np.isnan(middle), 0, middle))
        return cls(
            np.array([means, deviations, reach, origin]), n_values > 1, correlation, answered
        )

    def times(self, factors: Floats) -> Self:
        return self._replace(sizes=self.sizes * factors)

    def rounded(self, persons: Persons, by_mean: NDArray[np.bool_]) -> Parts:
        """Each figure is rounded to a step as large as ``min_count`` people could move it."""
        (means, deviations, reach, origin), varies, correlation, answered = self
        few = (max(persons.min_count, 1) / persons.n_people / answered).clip(max=0.25)
        # From a point that is known anyway, or the rounded mean would give the exact one away.
        means = origin + _nearest(means - origin, _step(2 * few * reach))
        steps = _step(few * reach**2)
        is_free = varies & (deviations**2 >= steps) & ~by_mean
        deviations = np.sqrt(_middle_of_step(deviations**2, steps)) * varies

        steps = _step(few * reach / np.where(varies, deviations, 1))
        correlation = _nearest(correlation, np.maximum.outer(steps, steps))
        correlation *= np.outer(is_free, is_free)
        np.fill_diagonal(correlation, 1)
        strengths, directions = np.linalg.eigh(correlation)
        if strengths[0] < _LEAST_EIGENVALUE:
            correlation = (directions * strengths.clip(_LEAST_EIGENVALUE)) @ directions.T
            correlation = (correlation + correlation.T).round(12) / 2
            deviations = deviations / np.sqrt(correlation.diagonal())
        return Parts.model_construct(
            means=np.where(by_mean, np.array(None), means).tolist(),
            covariance=(correlation * np.outer(deviations, deviations) + 0.0).tolist(),
        )


def coarse_deviation(values: Floats, share: float) -> float:
    """A standard deviation in which that share of the rows is lost."""
    step = _step(share * np.abs(values - values.mean()).max(keepdims=True) ** 2)
    return float(np.sqrt(_middle_of_step(values.var(keepdims=True), step))[0])


def _step(least: Floats) -> Floats:
    """The next power of two, which tells next to nothing of the number that it came from."""
    return np.asarray(2 ** np.ceil(np.log2(np.maximum(least, 1e-100)) - 1e-9))


def _nearest(values: Floats, steps: Floats) -> Floats:
    return np.asarray(steps * np.rint((values / steps).round(6)))


def _middle_of_step(values: Floats, steps: Floats) -> Floats:
    return np.asarray(steps * (np.floor((values / steps).round(6)) + 0.5))


def _factors(old: Floats, new: Floats, response: Floats, rows: TrainingRows) -> Floats:
    """For the ``new`` columns, so that they leave as much unexplained as the ``old`` ones did.

    Fitted with the mean for a skipped answer, a variable's neighbours make up for it, and would
    count twice beside its estimate. One least-squares step restores the balance, and keeps the
    shrinkage.
    """
    old, (new_z, deviations) = old - rows.shares @ old, rows.standardised(new)
    scores = old.sum(axis=1)
    if (shared := rows.shares @ (scores * response)) <= 0:
        return np.ones(new.shape[1])
    target = response * (rows.shares @ scores**2) / shared
    change = rows.shares * (target - new.sum(axis=1)) @ new_z
    change -= rows.shares * (target - scores) @ old / deviations
    ridge = _RIDGE_PEOPLE / rows.persons.n_people * np.eye(new.shape[1])
    step = np.linalg.solve(rows.products(new_z, new_z) + ridge, change)
    return np.asarray((1 + step / deviations).clip(_LEAST_FACTOR))
