"""The guided method as scikit-learn estimators, one for each kind of y."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from cohortsift import checks
from cohortsift.errors import InputError, listing
from cohortsift.outcomes import Classified, Outcome, RiskByHorizon, Survival
from cohortsift.outcomes.survival.horizons import knots, rounded_up
from cohortsift.selection.base import Training
from cohortsift.selection.guided.selector import GuidedSelector, with_shared_parameters
from cohortsift.selection.targets import outcome_of

_HANDFUL = 10


@with_shared_parameters
@dataclass(repr=False, eq=False)
class GuidedClassifier(ClassifierMixin, GuidedSelector):
    """Picks at most k variables, guided by their wording, and predicts a class from those alone.

    >>> import pandas as pd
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
class GuidedRegressor(RegressorMixin, GuidedSelector):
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
class GuidedSurvival(GuidedSelector):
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
