"""The guided method as scikit-learn estimators, one for each kind of y."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cohortsift import checks
from cohortsift.cohort import Table
from cohortsift.cohort.table import as_pandas, column_names, encode, is_polars
from cohortsift.errors import InputError, listing
from cohortsift.models.fitted import LinearModel
from cohortsift.outcomes import Classified, Outcome, RiskByHorizon, Survival
from cohortsift.outcomes.survival.horizons import knots, rounded_up
from cohortsift.selection.base import Training
from cohortsift.selection.estimator import SelectorEstimator
from cohortsift.selection.guided.fit import Fit
from cohortsift.selection.guided.opinions import by_name, named_priors
from cohortsift.selection.guided.selector import GuidedSelector
from cohortsift.selection.targets import outcome_of

_HANDFUL = 10
_LARGE_MEAN_WEIGHT = 10
T = TypeVar("T", bound=type)


class GuidedEstimator(GuidedSelector, SelectorEstimator):
    """Takes X and y as a caller has them, and new rows to predict for."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        confounders: Any = None,
        groups: Any = None,
    ) -> Self:
        """Pick, and calibrate. Whole-number weights count as repeated rows."""
        super().fit(X, y, sample_weight, confounders=confounders, groups=groups)
        self._knows_names = isinstance(X, pd.DataFrame | Table) or is_polars(X)
        assert isinstance(self._path, Fit)
        self._warn_of_input(self._path.training)
        self._path = self._path.calibrated_path()
        return self

    def _check_fitted(self) -> None:
        check_is_fitted(self)

    def _model_and_table(self, X: Any, k: int | None) -> tuple[LinearModel, Table]:
        """The model on all the picks or on the first ``k``, and new rows' answers to them."""
        path = self.path_
        if k is not None and not 1 <= k <= len(path):
            raise InputError(f"k must be from 1 to {len(path)}, the number of picks, not {k}.")
        values, unseen = encode(self._answers(X, self.selected_[:k]), self._levels)
        for name, answers in unseen.items():
            checks.warn(
                "unseen-answers",
                f'"{name}" has answers that the model was not trained on ({listing(answers)}). '
                "They count as unanswered.",
                columns=[name],
            )
        return path[-1 if k is None else k - 1], Table.of(values)

    def _answers(self, X: Any, names: list[str]) -> pd.DataFrame:
        """The named columns of new rows, as their own codes."""
        if isinstance(X, Table):
            table = X.select(X.positions(names, "selected variable"))
            frame = pd.DataFrame(table.values(), columns=names)
            for name in set(names).intersection(table.levels):
                frame[name] = frame[name].map(dict(enumerate(table.levels[name])))
            return frame
        if isinstance(X := as_pandas(X), pd.DataFrame):
            frame = X.set_axis(column_names(X), axis=1)
            if not (absent := [name for name in names if name not in frame]):
                return frame[names]
            if self._knows_names:
                raise InputError(f"X lacks {listing(absent)}, which the model predicts from.")
        X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, skip_check_array=True, reset=False)
        return pd.DataFrame(X[:, self.picks_[: len(names)]], columns=names)

    def _warn_of_input(self, training: Training) -> None:
        """What a caller should hear once, and not again for each fold and resample."""
        names, weights = training.table.names, training.sample_weight
        given = {f'a score in "{n}"': each for n, each in named_priors(self.priors, names).items()}
        if self.wording is not None:
            given["wording"] = by_name(self.wording, names, "wording")
        if self._is_given_expectations():
            given["an expected correlation"] = by_name(self.expected, names, "expected")
        known = set(names)
        for what, keyed in given.items():
            if unknown := [name for name in keyed if name not in known]:
                checks.warn(
                    "unknown-variables",
                    f"There is {what} for {listing(unknown)}, which X lacks. It was passed over.",
                )
        counts = weights is not None and (weights == weights.round()).all()
        if weights is not None and counts and weights.mean() > _LARGE_MEAN_WEIGHT:
            checks.warn(
                "frequency-weights",
                f"The sample weights are whole numbers, so they count as {weights.sum():,.0f} "
                "rows. If they are survey weights, divide them by their mean.",
            )


def with_shared_parameters(estimator: T) -> T:
    """Add to an estimator's own description that of the parameters, for ``help()``."""
    shared = (GuidedSelector.__doc__ or "").partition("\n")[2]
    estimator.__doc__ = (estimator.__doc__ or "").rstrip() + "\n" + shared
    return estimator


@with_shared_parameters
@dataclass(repr=False, eq=False)
class GuidedClassifier(ClassifierMixin, GuidedEstimator):
    """Picks at most k variables, guided by their wording, and predicts a class from those alone.

    >>> random = np.random.default_rng(0)
    >>> X = pd.DataFrame(random.normal(size=(300, 4)), columns=["age", "sleep", "bmi", "mood"])
    >>> y = 2 * X["mood"] - X["sleep"] + random.logistic(size=300) > 0
    >>> model = GuidedClassifier(k=2).fit(X, y)
    >>> model.selected_
    ['mood', 'sleep']
    >>> model.predict(pd.DataFrame({"mood": [2.0, -2.0], "sleep": [0.0, None]}))
    array([ True, False])
    """

    def _outcome(self, y: Any) -> Outcome:
        if not isinstance(outcome := outcome_of(y), Classified):
            raise InputError("y holds times to an event. Use GuidedSurvival.")
        return outcome

    def _note(self, training: Training) -> None:
        assert isinstance(training.outcome, Classified)
        self.classes_ = training.outcome.classes

    def _warn_of_input(self, training: Training) -> None:
        super()._warn_of_input(training)
        if len(small := self.classes_[np.bincount(training.y) < _HANDFUL]):
            checks.warn(
                "few-cases",
                f"There are fewer than {_HANDFUL} rows of class {listing(small)}. The model was "
                "fitted all the same, but its picks and probabilities rest on very little.",
            )

    def predict_proba(self, X: Any, k: int | None = None) -> NDArray[Any]:
        """Each class's probability, from all the picks or from the first ``k``.

        A DataFrame needs only those columns. An array must have all that ``fit`` was given.
        """
        model, table = self._model_and_table(X, k)
        return model.predict_proba(table)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


@with_shared_parameters
@dataclass(repr=False, eq=False)
class GuidedRegressor(RegressorMixin, GuidedEstimator):
    """Picks at most k variables, guided by their wording, and predicts a number from those alone.

    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(300, 4))
    >>> model = GuidedRegressor(k=1).fit(X, 50 + 10 * X[:, 2] + random.normal(size=300))
    >>> model.selected_, model.predict([[0, 0, 1, 0]]).round()
    (['x2'], array([60.]))
    """

    def _outcome(self, y: Any) -> Outcome:
        return outcome_of(y, "continuous")

    def predict(self, X: Any, k: int | None = None) -> NDArray[Any]:
        """From all the picks, or from the first ``k``."""
        model, table = self._model_and_table(X, k)
        return model.scores(table)[:, 0]

    def predict_interval(self, X: Any, k: int | None = None) -> NDArray[Any]:
        """For each row, the two ends of the range that should hold 95% of outcomes."""
        model, table = self._model_and_table(X, k)
        columns = model.link.predict(model.scores(table))
        return np.column_stack([columns["prediction_low"], columns["prediction_high"]])


@with_shared_parameters
@dataclass(repr=False, eq=False)
class GuidedSurvival(GuidedEstimator):
    """Picks at most k variables, guided by their wording, and fits a Cox model on those alone.

    y is a structured array, as in scikit-survival: whether the event happened, and the time.

    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(500, 4))
    >>> time = random.exponential(np.exp(-X[:, 1]))
    >>> y = np.rec.fromarrays([time < 2, time.clip(max=2)], names=["event", "time"])
    >>> model = GuidedSurvival(k=1).fit(X, y)
    >>> model.selected_, model.predict_risk([[0, 0, 0, 0]], horizon=1).round(1)
    (['x1'], array([0.6]))
    """

    def _outcome(self, y: Any) -> Outcome:
        outcome = outcome_of(y, "survival")
        assert isinstance(outcome, Survival)
        if not outcome.is_event.any():
            return outcome
        last = rounded_up(outcome.time.max())
        return replace(outcome, horizons=(*knots(outcome.time[outcome.is_event]), last))

    def predict(self, X: Any, k: int | None = None) -> NDArray[Any]:
        """The log hazard ratio: the higher, the sooner. From all the picks, or the first ``k``."""
        model, table = self._model_and_table(X, k)
        return model.scores(table)[:, 0]

    def predict_risk(self, X: Any, horizon: float, k: int | None = None) -> NDArray[Any]:
        """The probability of the event by that time.

        The baseline hazard is interpolated between times that are no one patient's own.
        """
        model, table = self._model_and_table(X, k)
        link = model.link
        assert isinstance(link, RiskByHorizon)
        if not 0 <= horizon <= link.horizons[-1]:
            raise InputError(
                f"The horizon {horizon:g} is outside the follow-up, which runs from 0 to about "
                f"{link.horizons[-1]:g}."
            )
        hazard = np.interp(horizon, [0, *link.horizons], [0, *link.baseline_hazard])
        return np.asarray(-np.expm1(-hazard * np.exp(model.scores(table)[:, 0])))

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C."""
        return outcome_of(y, "survival").merit(self.predict(X)[:, None])
