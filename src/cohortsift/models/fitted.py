"""A fitted model: terms from a table, scores from the terms, and predictions from the scores."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import softmax

from cohortsift.cohort import Table
from cohortsift.compiled import dense
from cohortsift.models.evaluation import add_up
from cohortsift.models.parts import Parts, parts_of
from cohortsift.models.preparation import Preparation
from cohortsift.models.terms import Array
from cohortsift.outcomes import Link
from cohortsift.stats.newton import Floats


@dataclass(frozen=True)
class Linear:
    #: Terms by scores.
    coefficients: Array
    intercept: Array

    def scores(self, terms: Floats) -> Floats:
        """Not by BLAS, whose rounding depends on a row's place: equal rows must tie exactly."""
        if terms.shape[1] != len(self.coefficients):
            raise ValueError(f"Expected {len(self.coefficients)} terms, not {terms.shape[1]}.")
        scores = np.zeros((self.coefficients.shape[1], len(terms)))
        # Taking out a common factor leaves whole points whole, so that equal totals tie too.
        factor = np.abs(self.coefficients).max(initial=0) or 1
        add_up(dense(terms.T), dense(self.coefficients.T / factor), scores)
        return np.asarray(factor * scores.T + self.intercept)

    def calibrated(self, slope: float, intercept: Floats) -> "Linear":
        return Linear(slope * self.coefficients, slope * self.intercept + intercept)


@dataclass(frozen=True)
class Estimator:
    """A fitted scikit-learn estimator, whose own scores are scaled and shifted."""

    estimator: Any
    slope: float = 1
    intercept: Floats | float = 0

    def scores(self, terms: Floats) -> Floats:
        """On a scale like log odds, with no ties made by rounding to 0 or 1."""
        estimator = self.estimator
        if type(estimator).__name__ == "GaussianNB":
            # Naive Bayes reaches thousands of nats, which would swamp the calibration.
            scores = np.arcsinh(_contrasts(estimator.predict_joint_log_proba(terms)))
        elif hasattr(estimator, "decision_function"):
            scores = estimator.decision_function(terms)
        elif hasattr(estimator, "predict_proba"):
            scores = _contrasts(
                np.log(0.001 + 0.998 * estimator.predict_proba(terms).astype(float))
            )
        else:
            # The mean of the same neighbours must not differ with the order of adding them up.
            scores = np.asarray(estimator.predict(terms), np.float32)
        own = np.nan_to_num(scores).astype(float).reshape(len(terms), -1)
        return np.asarray(self.slope * own + self.intercept)

    def calibrated(self, slope: float, intercept: Floats) -> "Estimator":
        return Estimator(self.estimator, slope, intercept)


def _contrasts(by_class: Floats) -> Floats:
    return (
        np.diff(by_class) if by_class.shape[1] == 2 else by_class - by_class.mean(1, keepdims=True)
    )


Scorer: TypeAlias = Linear | Estimator


@dataclass(frozen=True)
class FittedModel:
    """Predicts from a table of just its own variables, in the order of ``preparation``."""

    preparation: Preparation
    scorer: Scorer
    link: Link
    #: One for each score, if a skipped answer is estimated from the others.
    parts: tuple[Parts, ...] = ()
    #: Whether a row that lacks a variable gets NaN.
    needs_all: bool = False

    def sums(self, table: Table) -> Floats:
        """On the scale that the model was fitted on."""
        sums = self.scorer.scores(terms := self.preparation.transform(table))
        if self.parts and (skipped := np.isnan(table.values())).any():
            assert isinstance(self.scorer, Linear)
            for score, parts in enumerate(self.parts):
                own = parts_of(self.preparation, terms, self.scorer.coefficients[:, score])
                sums[:, score] += (parts.given(own, skipped)[0] - own).sum(axis=1)
        if self.needs_all:
            sums = sums.round(12)  # So that equal totals of points tie.
            sums[np.isnan(table.values()).any(axis=1)] = np.nan
        return sums

    def scores(self, table: Table) -> Floats:
        return self.link.from_sums(self.sums(table))


@dataclass(frozen=True)
class LinearModel(FittedModel):
    """The guided method's model, which a checkpoint can hold."""

    scorer: Linear

    @property
    def coefficients(self) -> Floats:
        """Terms by classes; for two classes one column, the log odds of the second."""
        return self.scorer.coefficients

    @property
    def intercept(self) -> Floats:
        return self.scorer.intercept

    def predict_proba(self, table: Table) -> Floats:
        if (scores := self.scores(table)).shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        return np.asarray(softmax(scores, axis=1))
