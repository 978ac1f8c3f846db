"""What every kind of outcome gives the selectors, the solver, the validation and the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import counted
from cohortsift.stats.concordance import (
    concordance,
    concordance_influence,
    pairs_below,
    variance_of,
)
from cohortsift.stats.metrics import Metric
from cohortsift.stats.newton import Floats, Loss
from cohortsift.stats.sample_size import Needed
from cohortsift.stats.significance import Difference, z_test
from cohortsift.stats.splits import people_by_class

Labels = NDArray[np.intp]
DIFFERENCE = "difference"
#: A test fold needs this many people for its figures to be defined, or a group of so many rows.
_PEOPLE_A_FOLD, _ROWS_A_FOLD = 4, 50


class Risks(NamedTuple):
    """Test rows as cases and controls."""

    y: Labels
    log_odds: Floats
    #: They sum to 1.
    weights: Floats


class Words(NamedTuple):
    """How the terminal, the page and the methods text speak of a kind."""

    #: The name that compare gives its own regression, and what that is.
    classifier: str
    regression: str
    #: What the outcome is, around its definition.
    definition: str
    #: The heading over a pick's direction.
    effect: str
    #: What a positive correlation points to, as a language model is told.
    towards: str
    #: What a change in the score is.
    measure: str
    #: What the headline figure means, around it as a percentage.
    reading: str
    #: Under the table of every metric, and in the methods text.
    metrics: str
    methods: str
    #: What ``Scored.parts`` divides the outcome by.
    part: str = ""
    #: For the methods too, but only of a run that trained its model.
    training: str = ""


@dataclass(frozen=True)
class Outcome:
    """The outcome of some rows. A model of it gives scores: rows by ``n_scores``."""

    kind: ClassVar[str]
    words: ClassVar[Words]
    #: The first is the headline, by which models are chosen.
    metrics: ClassVar[Sequence[Metric]]
    #: The key of the metric that ``discrimination`` gives.
    discrimination_key: ClassVar[str] = "concordance"
    paired_test: ClassVar[str] = "infinitesimal jackknife"
    #: The fields that have an entry a row.
    by_row: ClassVar[tuple[str, ...]]
    #: Whether its labels are all there is to it. Classes can be balanced, and classified.
    has_classes: ClassVar[bool] = False
    #: Whether the baseline is added to the scores, or is left to the link.
    has_intercept: ClassVar[bool] = True
    #: Whether a model gives one risk, which a cut-off can turn into a call.
    has_risk: ClassVar[bool] = False
    #: Whether it is the time to an event.
    has_time: ClassVar[bool] = False
    #: Whether the link describes a model's errors, which its own training rows understate.
    links_errors: ClassVar[bool] = False
    #: What a coefficient is reported as. Any but a difference is its exponential.
    effect: ClassVar[str] = "odds_ratio"

    def __len__(self) -> int:
        return len(getattr(self, self.by_row[0]))

    def take(self, rows: NDArray[Any]) -> Self:
        present = (each.name for each in fields(self) if getattr(self, each.name) is not None)
        taken = {name: getattr(self, name)[rows] for name in present if name in self.by_row}
        return replace(self, **taken)

    # What only some kinds have.

    @property
    def controls(self) -> NDArray[np.bool_] | None:
        """Who is a control, where all the others are cases."""
        return None

    @property
    def cut_from(self) -> Floats | None:
        """The score that was cut to make cases."""
        return None

    @property
    def titles(self) -> Sequence[str]:
        """The labels of its levels or classes."""
        return ()

    @property
    def horizons(self) -> tuple[float, ...]:
        """The times by which risks are wanted."""
        return ()

    def with_horizons(self, asked: Sequence[float], training: Labels, unit: str) -> Self:
        """Those asked for, or a default, checked against the training rows."""
        return self

    def is_followed_to(self, time: float) -> bool:
        return True

    def effective_events(self, scores: Floats, weights: Floats) -> Floats:
        """If it ``has_time``: 1 over the variance of the log baseline hazard, by each horizon."""
        raise NotImplementedError

    def as_ranks(self, n_ranks: int) -> NDArray[Any]:
        """As scikit-survival's models take it, if it ``has_time``."""
        raise NotImplementedError

    # For splitting and counting.

    @property
    def labels(self) -> Labels:
        """A few classes, cut on these rows, for the criteria to count."""
        raise NotImplementedError

    @property
    def fold_strata(self) -> Labels:
        return self.labels

    @property
    def order(self) -> NDArray[Any]:
        """A number by which to line rows up, which does not depend on the other rows."""
        return self.fold_strata

    @property
    def bootstrap_strata(self) -> Labels:
        """Only classes keep their sizes in a resample."""
        return self.labels if self.has_classes else np.zeros(len(self), np.intp)

    def scarcest(self, groups: Labels | None) -> tuple[int, str]:
        """The most folds that these people can fill, and what limits that, in words.

        Each fold needs a few people, and one of them whose outcome is not the commonest.
        """
        person = np.arange(len(self)) if groups is None else groups
        values, counts = np.unique(self.order, return_counts=True)
        everyone = len(np.unique(person))
        others = len(np.unique(person[self.order != values[counts.argmax()]]))
        n_folds = max(everyone // _PEOPLE_A_FOLD, min(everyone, len(self) // _ROWS_A_FOLD))
        if others < n_folds:
            return others, f"{counted(others, 'person', 'people')} without the commonest answer"
        return n_folds, counted(everyone, "person", "people")

    def contrasts(self) -> dict[str, Labels]:
        """Classes that no candidate should single out, by what to call one."""
        return {"one range of the outcome": self.labels}

    def to_learn_from(self) -> "Outcome":
        """Without any class that these rows lack."""
        return self

    # For selecting.

    def varies(self, weights: Floats) -> bool:
        """Whether rows with these weights have anything to teach."""
        return bool(np.ptp(self.response(weights)[weights > 0]) > 0)

    def response(self, weights: Floats) -> Floats:
        """Columns whose squared covariances with a standardised term sum to its R²."""
        raise NotImplementedError

    def working_response(self, weights: Floats) -> tuple[Floats, Floats]:
        """A response for the guided method, and row weights, under which it is least squares."""
        return self.response(weights), weights

    def from_least_squares(self, coefficients: Floats, within: Floats, weights: Floats) -> Floats:
        """Coefficients for that response, as about those for the scores.

        ``within`` is the inverse of the response's covariance that they leave unexplained.
        """
        raise NotImplementedError

    def beyond(self, scores: Floats, baseline: Floats, weights: Floats) -> "Outcome":
        """What a model of the confounders leaves unexplained, where there are no classes."""
        raise NotImplementedError

    def for_imputing(self) -> Floats:
        """The columns by which it enters an imputation model."""
        response = self.response(np.ones(len(self)))
        return response if self.cut_from is None else np.column_stack([response, self.cut_from])

    # For fitting.

    @property
    def n_scores(self) -> int:
        return 1

    @property
    def unit(self) -> float:
        """The loss takes scores in multiples of this."""
        return 1

    def one_score_each(self) -> Mapping[str, "Outcome"]:
        """Itself; or, by class, each against the rest."""
        return {"": self}

    def under(self, weights: Floats) -> Self:
        """With the ``unit`` that these rows have under those weights."""
        return self

    @property
    def information(self) -> float:
        """About the curvature that a row gives the loss, along a standardised term."""
        raise NotImplementedError

    def loss(self, terms: Floats) -> Loss:
        """Its parameters are the coefficients, term by term, and then the baseline."""
        raise NotImplementedError

    def baseline(self, weights: Floats) -> Floats:
        """The parameters of a model with no terms."""
        raise NotImplementedError

    def intercept(self, baseline: Floats) -> Floats:
        return baseline * self.unit if self.has_intercept else np.zeros(1)

    def deviance(self, scores: Floats, baseline: Floats, weights: Floats | None = None) -> float:
        """The loss of these rows under a model, with its baseline, that other rows gave."""
        parameters = np.append(
            np.eye(self.n_scores), 0 * baseline if self.has_intercept else baseline
        )
        return float(self.loss(scores).value(parameters[None], self.as_row(weights))[0])

    def link(self, scores: Floats, weights: Floats) -> Any:
        """The link of a model that gave these rows these scores."""
        raise NotImplementedError

    # For judging.

    def discrimination(self, scores: Floats, weights: NDArray[Any]) -> Floats:
        """The share of pairs in order, for each row of ``weights``. The scores' scale is free."""
        return concordance(self.order, scores[:, 0], weights)

    def pairs(self, weights: Floats) -> Floats:
        """How many pairs that is a share of: those that differ in ``order``."""
        return np.asarray(np.vecdot(weights, pairs_below(self.order, self.order, weights).total))

    def headline(self, scores: Floats, weights: NDArray[Any]) -> Floats:
        """The first metric, for each row of ``weights``."""
        return self.discrimination(scores, weights)

    def influence(self, scores: Floats) -> Floats:
        """How the headline changes with each row's weight."""
        return concordance_influence(self.order, scores[:, 0])

    def variance(self, influence: Floats, groups: Labels | None) -> float:
        """Of the headline, or of a difference in it."""
        return variance_of(influence, groups)

    def as_row(self, weights: Floats | None) -> Floats:
        return np.ones((1, len(self))) if weights is None else weights[None]

    def merit(self, scores: Floats, weights: Floats | None = None) -> float:
        """The headline of the rows as they are, signed so that higher is better."""
        return self.metrics[0].direction * float(self.headline(scores, self.as_row(weights))[0])

    def risks(self, scored: "Scored") -> Risks | None:
        """None if the outcome is no one event, or if its risk cannot be known from these rows."""
        return None

    def explained(self, scores: Floats) -> float:
        """Cox and Snell's R²."""
        baseline = self.baseline(np.ones(len(self)))
        without = self.deviance(0 * scores + self.intercept(baseline), baseline)
        return float(-np.expm1(min(2 * (self.deviance(scores, baseline) - without) / len(self), 9)))

    def needed(self, n_parameters: int, explained: float) -> Needed | None:
        """The people that Riley's criteria ask for; None if they do not cover this kind."""
        return None

    def difference(self, a: Floats, b: Floats, groups: Labels | None) -> Difference:
        """The headline of the scores ``a`` less that of ``b``."""
        variance = self.variance(self.influence(a) - self.influence(b), groups)
        return z_test(self.metrics[0].direction * (self.merit(a) - self.merit(b)), variance)

    def measure(self, scores: Floats, link: Any, weights: Floats) -> Mapping[str, Floats]:
        """Every metric, for each row of ``weights``. NaN where one is undefined."""
        raise NotImplementedError

    def parts(self, scored: "Scored") -> dict[str, "Scored"]:
        """The same predictions, judged for each class, level or horizon, by its name."""
        return {}

    def violations(self, terms: Floats, names: Sequence[str]) -> list[str]:
        """Cautions where these rows clearly break the model's assumptions. A name a term."""
        return []

    # For the report.

    def curves(self, folds: Sequence["Scored"], n_repeats: int) -> pd.DataFrame:
        """Columns ``curve``, ``x``, ``y``, ``low`` and ``high``, too coarse to describe anyone."""
        parts = [
            {name: replace(each, persons=fold.persons) for name, each in fold.parts.items()}
            for fold in folds
        ]
        table = pd.concat(
            first.outcome.curves([each[name] for each in parts], n_repeats).assign(part=name)
            for name, first in parts[0].items()
        )
        return table[table["curve"].isin(["roc", "calibration"])]

    def columns(self) -> dict[str, NDArray[np.bool_]]:
        """The rows in each column of the cohort table."""
        return {"everyone": np.ones(len(self), bool)}

    def counts(self) -> dict[str, Any]:
        """What run.json says of these rows."""
        raise NotImplementedError

    @staticmethod
    def in_words(counts: Mapping[str, Any]) -> str:
        raise NotImplementedError

    @staticmethod
    def fewest(counts: Mapping[str, Any]) -> tuple[int, str]:
        """The count that limits what can be learned, and what it counts."""
        return counts["people"], "person"


@dataclass(frozen=True)
class Classified(Outcome):
    """What two classes and several have in common."""

    discrimination_key: ClassVar[str] = "auroc"
    by_row: ClassVar[tuple[str, ...]] = ("y",)
    has_classes: ClassVar[bool] = True

    #: Each row's position in ``classes``.
    y: Labels
    classes: NDArray[Any]

    @property
    def labels(self) -> Labels:
        return self.y

    def people(self, groups: Labels | None) -> Labels:
        """How many have a row in each class."""
        counts = people_by_class(self.y, groups)
        return np.pad(counts, (0, len(self.classes) - len(counts)))

    def contrasts(self) -> dict[str, Labels]:
        return {"one class": self.y}

    def varies(self, weights: Floats) -> bool:
        return len(self.classes) > 1 and bool(np.bincount(self.y, weights, len(self.classes)).all())

    def shares(self, weights: Floats) -> Floats:
        return np.asarray(np.bincount(self.y, weights, len(self.classes)) / weights.sum())

    def log_counts(self, weights: Floats) -> Floats:
        counts = np.bincount(self.y, weights, len(self.classes))
        return np.log(np.where(counts > 0, counts, 0.5))


@dataclass(frozen=True)
class Scored:
    """A model's scores for some test rows, with their true outcomes."""

    outcome: Outcome
    scores: Floats
    link: Any
    groups: Labels | None = None
    #: A survey's weights.
    weights: Floats | None = None
    #: Each row's person, where a group may be a whole site. None if each row is one.
    persons: Labels | None = None

    def take(self, rows: NDArray[Any]) -> "Scored":
        groups, weights, persons = (
            None if each is None else each[rows]
            for each in (self.groups, self.weights, self.persons)
        )
        return Scored(
            self.outcome.take(rows), self.scores[rows], self.link, groups, weights, persons
        )

    @property
    def row_weights(self) -> Floats:
        return np.asarray(self.outcome.as_row(self.weights)[0])

    @property
    def headline(self) -> float:
        return self.outcome.metrics[0].direction * self.outcome.merit(self.scores, self.weights)

    @property
    def parts(self) -> dict[str, "Scored"]:
        return self.outcome.parts(self)

    def measure(self, draws: NDArray[Any] | None = None) -> Mapping[str, Floats]:
        """Every metric, for each resample in ``draws``, or for the rows themselves."""
        weights = self.outcome.as_row(self.weights) * (1 if draws is None else draws)
        return self.outcome.measure(self.scores, self.link, weights)


def persons_in(folds: Sequence[Scored]) -> Labels | None:
    """For the folds' rows, end to end."""
    known = [fold.persons for fold in folds if fold.persons is not None]
    return np.concatenate(known) if known else None


def people_among(rows: NDArray[np.bool_], persons: Labels | None, n_repeats: int = 1) -> float:
    """How many people these rows stand for, in one repeat of the folds."""
    n_rows = float(rows.sum() / n_repeats)
    return n_rows if persons is None else min(n_rows, len(np.unique(persons[rows])))


def headline_variance(scored: Scored) -> float:
    return scored.outcome.variance(scored.outcome.influence(scored.scores), scored.groups)
