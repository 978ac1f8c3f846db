"""What every selector shares: one input gate, and a way to pick from what passes it."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Table
from cohortsift.cohort.table import as_pandas
from cohortsift.errors import InputError, counted
from cohortsift.models.preparation import Preparation
from cohortsift.models.shapes import shaped
from cohortsift.outcomes import Outcome
from cohortsift.progress import stop_if_cancelled
from cohortsift.selection.confounder_model import ConfounderModel
from cohortsift.selection.targets import outcome_of
from cohortsift.stats.balance import balance_weights
from cohortsift.stats.strata import Strata, stratify

ADJUSTMENTS = ("balance", "subsample", "condition")


class Adjusted(NamedTuple):
    """What to select on, so that the confounders have no part in it."""

    outcome: Outcome
    #: A weight of zero leaves the row out.
    weights: NDArray[np.float64] | None
    #: For ``condition``: the strata to count within.
    strata: NDArray[np.intp] | None


@dataclass(frozen=True)
class Training:
    """Checked training rows. Rows of weight zero are gone, as if they had never been given."""

    table: Table
    outcome: Outcome
    #: The caller's weights, which count as repeated rows; None for all ones.
    sample_weight: NDArray[np.float64] | None = None
    #: Each row's person, numbered from 0.
    groups: NDArray[np.intp] | None = None
    confounders: pd.DataFrame | None = None
    #: How many times the same rows follow each other, sharing their weight and their group.
    n_imputations: int = 1

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        *,
        nominal: Sequence[str | int] | None = None,
        sample_weight: Any = None,
        confounders: Any = None,
        groups: Any = None,
    ) -> "Training":
        table = Table.of(X, nominal)
        if not all(table.shape):
            raise InputError(f"X is empty: it has {len(table)} rows and {table.shape[1]} columns.")
        outcome = outcome_of(y)
        if confounders is not None:
            confounders = pd.DataFrame(as_pandas(confounders)).reset_index(drop=True)
        beside = {"sample_weight": sample_weight, "confounders": confounders, "groups": groups}
        for name, given in ({"y": range(len(outcome))} | beside).items():
            if given is not None and len(np.asarray(given)) != len(table):
                raise InputError(f"X has {len(table)} rows, but {name} has {len(given)}.")
        training = cls(
            table,
            outcome,
            sample_weight=None if sample_weight is None else _checked_weights(sample_weight),
            groups=None if groups is None else _numbered_groups(groups),
            confounders=confounders,
        )
        if training.sample_weight is not None and not training.sample_weight.all():
            training = training.take(np.flatnonzero(training.sample_weight))
        if not training.outcome.varies(training.weights):
            raise InputError(
                "The outcome is the same in every row: it has only one class, one value or no "
                "event."
            )
        return training

    def take(self, rows: NDArray[Any]) -> Self:
        """The given rows, by position, with the classes that they still have."""
        confounders = self.confounders
        return replace(
            self,
            table=self.table.take(rows),
            outcome=self.outcome.take(rows).to_learn_from(),
            sample_weight=None if self.sample_weight is None else self.sample_weight[rows],
            groups=None if self.groups is None else self.groups[rows],
            confounders=None if confounders is None else confounders.take(rows),
        )

    def forced(self, given: Sequence[str | int] | None) -> NDArray[np.intp]:
        """Where the forced variables stand, each once, in the order given."""
        found = self.table.positions(
            [given] if isinstance(given, str) else given, "forced variable"
        )
        return np.array(list(dict.fromkeys(found.tolist())), np.intp)

    def strata(self, conditioning: bool = False) -> Strata | ConfounderModel:
        """Strata of rows with similar confounders."""
        assert self.confounders is not None
        if self.outcome.has_classes:
            return stratify(self.confounders, self.y, self.sample_weight, conditioning=conditioning)
        return ConfounderModel.of(self.confounders, self.outcome, self.weights, conditioning)

    def adjusted(self, adjust: str, random_state: int | None = 0) -> Adjusted:
        """Classes are balanced by weights. Any other outcome is replaced by its residual."""
        if adjust not in ADJUSTMENTS:
            raise InputError(f'adjust is "{adjust}"; choose {" or ".join(ADJUSTMENTS)}.')
        if self.confounders is None:
            return Adjusted(self.outcome, self.sample_weight, None)
        if self.n_imputations > 1:
            return self._adjusted_as_one(adjust, random_state)
        if adjust == "subsample" and not self.outcome.has_classes:
            raise InputError(
                f"This outcome ({self.outcome.kind}) has no classes to subsample. Leave --adjust "
                "out: what the confounders explain is then taken out of the outcome."
            )
        strata = self.strata(adjust == "condition")
        within = strata.labels if adjust == "condition" else None
        if isinstance(strata, ConfounderModel):
            return Adjusted(strata.residual, self.sample_weight, within)
        if within is not None:
            return Adjusted(self.outcome, self.sample_weight, within)
        weights = balance_weights(
            strata, self.y, self.sample_weight, subsample=adjust == "subsample", seed=random_state
        )
        return Adjusted(self.outcome, weights, None)

    def _adjusted_as_one(self, adjust: str, random_state: int | None) -> Adjusted:
        """Strata are made of people, and not of their imputations."""
        count = self.n_imputations
        one = self.take(rows := np.arange(len(self.table) // count))
        one = replace(one, sample_weight=one.weights * count, n_imputations=1)
        (outcome, weights, strata), rows = one.adjusted(adjust, random_state), np.tile(rows, count)
        assert weights is not None
        within = None if strata is None else strata[rows]
        return Adjusted(outcome.take(rows), weights[rows] / count, within)

    def balanced(self, adjust: str, random_state: int | None = 0) -> Self:
        """These rows adjusted for the confounders, for a method that cannot condition on strata."""
        if self.confounders is None:
            return self
        if adjust == "condition":
            checks.warn(
                "balanced-instead",
                "Only the information criteria can condition on strata; they were balanced "
                "instead.",
            )
            adjust = "balance"
        outcome, weights, _ = self.adjusted(adjust, random_state)
        found = replace(self, outcome=outcome, sample_weight=weights, confounders=None)
        return found if weights is None else found.take(np.flatnonzero(weights))

    @property
    def y(self) -> NDArray[np.intp]:
        """Each row's class, or its range of the outcome."""
        return self.outcome.labels

    def preparation(self, linear: bool) -> Preparation:
        """Unless ``linear``, skewed numbers are rank-transformed, and clear curves are fitted."""
        return shaped(self.table, self.outcome, self.weights, self.groups, linear=linear)

    def targets(self) -> NDArray[np.float64]:
        """Centred columns for least squares: an indicator a class, or else the response."""
        if not self.outcome.has_classes:
            return self.outcome.response(self.weights)
        indicators = np.eye(self.y.max() + 1)[self.y][:, -self.outcome.n_scores :]
        return np.asarray(indicators - np.average(indicators, axis=0, weights=self.weights))

    @property
    def weights(self) -> NDArray[np.float64]:
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight


Picker = Callable[[Training], NDArray[np.intp]]


def _checked_weights(sample_weight: Any) -> NDArray[np.float64]:
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim != 1 or not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("sample_weight must be one finite number a row, and none negative.")
    if not weights.any():
        raise InputError("Every sample weight is zero; at least one must be above zero.")
    return weights


def _numbered_groups(groups: Any) -> NDArray[np.intp]:
    numbers: NDArray[np.intp] = pd.factorize(np.asarray(groups))[0]
    if missing := int((numbers < 0).sum()):
        raise InputError(f"The group is missing in {counted(missing, 'row')}. Fill it in.")
    return numbers


def checked_k(k: Any, n_variables: int, n_forced: int = 0) -> int:
    """How many variables to pick, forced ones included."""
    if not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
    if n_forced > k:
        raise InputError(f"{n_forced} variables are forced in, but k is {k}. Raise k.")
    if k > n_variables:
        checks.warn(
            "few-variables",
            f"k is {k}, but the data has only {counted(n_variables, 'variable')}: all are "
            "returned.",
        )
    return min(int(k), n_variables)


@dataclass(repr=False, eq=False, kw_only=True)
class Selector:
    """Picks variables in an order. This is all that a study needs, and it loads no scikit-learn.

    Subclasses add ``k`` and their own parameters, and implement ``_pick``.

    Attributes
    ----------
    picks_ : column positions, in pick order
    selected_ : their names
    figures_ : DataFrame with a row a pick, indexed by name: the method's own figures
    """

    nominal: Sequence[str | int] | None = None
    forced: Sequence[str | int] | None = None
    adjust: str = "balance"
    random_state: int | None = 0

    def changed(self, **parameters: Any) -> Self:
        """A copy with those of the parameters that this selector has."""
        other = copy(self)
        vars(other).update({name: parameters[name] for name in parameters.keys() & vars(self)})
        return other

    def _outcome(self, y: Any) -> Outcome:
        return outcome_of(y)

    def _pick(self, training: Training) -> tuple[NDArray[np.intp], pd.DataFrame]:
        """The picks in order, and a row of figures for each."""
        raise NotImplementedError

    def _training(self, X: Any, y: Any, weights: Any, confounders: Any, groups: Any) -> Training:
        return Training.of(
            X,
            self._outcome(y),
            nominal=self.nominal,
            sample_weight=weights,
            confounders=confounders,
            groups=groups,
        )

    def fit_training(self, training: Training) -> Self:
        """Fit on rows that are already checked, as folds and resamples are."""
        stop_if_cancelled()
        self.n_features_in_ = training.table.shape[1]
        self.picks_, figures = self._pick(training)
        self.selected_ = [training.table.names[pick] for pick in self.picks_]
        self.figures_ = figures.set_axis(pd.Index(self.selected_, name="variable"))
        return self

    def picker(self, training: Training, fitted: Self | None = None) -> Picker:
        """What gives the picks in a resample of those rows. ``fitted`` is a fit to them all."""
        return lambda resample: np.asarray(copy(self).fit_training(resample).picks_)
