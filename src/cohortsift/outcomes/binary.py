"""Cases and controls. A score is the log odds of being a case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtri

from cohortsift.errors import counted
from cohortsift.outcomes.base import (
    Classified,
    Labels,
    Risks,
    Scored,
    Words,
    headline_variance,
    persons_in,
)
from cohortsift.outcomes.continuous import standardised
from cohortsift.outcomes.link import ENDS, BaseLink, Output, literal
from cohortsift.outcomes.risk_curves import risk_curves
from cohortsift.outcomes.slopes import (
    INTERCEPT,
    OBSERVED_TO_EXPECTED,
    SLOPE,
    calibration_intercept,
    calibration_slope,
)
from cohortsift.stats.concordance import variance_of
from cohortsift.stats.logistic import LogisticLoss
from cohortsift.stats.metrics import (
    Measured,
    Metric,
    above_each_score,
    area_under_roc,
    average_precision,
    ratio,
    weighted_aurocs,
)
from cohortsift.stats.newton import Floats, Loss
from cohortsift.stats.sample_size import Needed, for_cases

#: How many times as much as the class the score behind it counts, for the guided method.
_SCORE_WEIGHT = 2


class Risk(BaseLink):
    has_risk: ClassVar[bool] = True
    kind: Literal["binary"] = "binary"
    #: The share of cases in training, which is also the probability above which one is called.
    sample_prevalence: float
    #: The population's, if probabilities are restated for it.
    prevalence: float | None = None
    #: The probability from which one is called instead, if it was set for a sensitivity.
    threshold: float | None = None
    #: Whether the study chose how many cases to have, so that its probabilities are no risks.
    recruited_apart: bool = False
    #: Whether they are a published formula's own. ``sample_prevalence`` is then their mean.
    published: bool = False

    def log_odds(self, scores: Floats) -> Floats:
        """Restated by Bayes's rule."""
        shift = logit(self.prevalence or self.sample_prevalence) - logit(self.sample_prevalence)
        return np.asarray(scores[:, 0] + shift)

    @property
    def cut(self) -> float:
        if self.threshold is None:
            return float(logit(self.sample_prevalence))
        return float(logit(self.threshold) - self.log_odds(np.zeros((1, 1)))[0])

    def calls(self, scores: Floats) -> NDArray[np.bool_]:
        if self.threshold is not None:
            return np.asarray(expit(self.log_odds(scores)) >= self.threshold)
        return np.asarray(scores[:, 0] > logit(self.sample_prevalence))

    def predict(self, scores: Floats) -> dict[str, NDArray[Any]]:
        probability = expit(self.log_odds(scores))
        columns = {"probability": probability, "predicted_case": self.calls(scores).astype(int)}
        if self.recruited_apart:
            columns["relative_odds"] = np.exp(scores[:, 0] - logit(self.sample_prevalence))
        return columns

    def ranges(self, sums: Floats, margins: Floats) -> dict[str, Floats]:
        ends = {end: self.predict(sums + sign * margins) for end, sign in ENDS.items()}
        names = ["probability", *["relative_odds"] * self.recruited_apart]
        return {f"{name}_{end}": ends[end][name] for name in names for end in ends}

    def outputs(self, scores: Sequence[str], exp: str, names: Sequence[str]) -> list[Output]:
        if self.recruited_apart:
            odds = exp.format(f"{scores[0]} - {literal(logit(self.sample_prevalence))}")
            return [Output("relative_odds", "Relative odds", odds, is_share=False, is_ratio=True)]
        against = exp.format(f"{literal(-self.log_odds(np.zeros((1, 1)))[0])} - {scores[0]}")
        return [Output("probability", "Risk", f"1 / (1 + {against})")]

    def meaning(self) -> str:
        if self.recruited_apart:
            return (
                "Cases and controls were recruited apart, so the study cannot say how likely "
                "anyone is to be a case. Relative odds of 2 mean that the answers double the odds. "
                "For someone's own odds, multiply them by the odds among the people whom you see."
            )
        if self.published:
            return (
                "The probabilities are the formula's own. A case is predicted above "
                f"{100 * self.sample_prevalence:.2g}%, which was their mean in the validation."
            )
        holding = f"hold for a prevalence of {self.sample_prevalence:.1%}, as studied"
        if self.prevalence is not None:
            holding = f"are restated for a prevalence of {self.prevalence:g}"
        called = (
            "" if self.threshold is None else f" A case is predicted from {self.threshold:.1%}."
        )
        return f"The probabilities {holding}.{called}"

    def by_hand(self) -> str:
        steps = "The log odds are the intercept plus the sum of coefficient × z. "
        if self.recruited_apart:
            return steps + (
                f"The relative odds are exp(log odds − logit({self.sample_prevalence:.6g}))."
            )
        if self.prevalence is not None:
            steps += (
                f"To restate them for the population, add logit({self.prevalence:g}) − "
                f"logit({self.sample_prevalence:.6g}). "
            )
        return steps + "The risk is 1 / (1 + exp(−log odds))."


def _ratio_variance(scored: Scored) -> float:
    """A bootstrap keeps the number of cases, and so would miss most of it."""
    y, log_odds, weights = cast(Binary, scored.outcome).risks(scored)
    observed, expected = weights * y, weights * expit(log_odds)
    influence = (observed - observed.sum() / expected.sum() * expected) / expected.sum()
    return variance_of(influence, scored.groups)


def _intercept_variance(scored: Scored) -> float:
    y, log_odds, weights = cast(Binary, scored.outcome).risks(scored)
    risks = expit(log_odds + calibration_intercept(y, log_odds, len(y) * weights[None])[0])
    return variance_of(ratio(weights * (y - risks), weights @ (risks * (1 - risks))), scored.groups)


@dataclass(frozen=True)
class Binary(Classified):
    kind: ClassVar[str] = "binary"
    words: ClassVar[Words] = Words(
        classifier="logistic",
        regression="logistic regression",
        definition="A case is {}.",
        effect="Higher risk with",
        towards="being a case",
        measure="Odds ratio",
        reading="Given a new case and a new control, the model gives the case the higher risk {} "
        "times in 100; a coin manages 50.",
        metrics="A person is called a case if their risk is above the average among those that "
        "the model learned from, or the cut-off that was set. "
        "Unless they are restated, risks, precision and AUPRC hold for this sample only.",
        methods="",
    )
    by_row: ClassVar[tuple[str, ...]] = ("y", "cut_from")
    paired_test: ClassVar[str] = "DeLong"
    has_risk: ClassVar[bool] = True
    metrics: ClassVar[Sequence[Metric]] = (
        Metric("auroc", "AUROC", chance=0.5, variance=headline_variance, alias="concordance"),
        Metric("auprc", "AUPRC", chance="prevalence"),
        Metric("prevalence", "Prevalence", direction=0, steady=True),
        Metric("accuracy", "Accuracy"),
        Metric("balanced_accuracy", "Balanced accuracy", chance=0.5),
        Metric("precision", "Precision", chance="prevalence"),
        Metric("recall", "Recall"),
        Metric("f1", "F1"),
        Metric("brier", "Brier score", direction=-1),
        replace(OBSERVED_TO_EXPECTED, variance=_ratio_variance),
        replace(INTERCEPT, variance=_intercept_variance),
        SLOPE,
    )

    #: The share of cases in the population that probabilities and figures are to hold for.
    prevalence: float | None = None
    #: It is higher for a case.
    cut_from: Floats | None = None

    @property
    def controls(self) -> NDArray[np.bool_]:
        return np.asarray(self.y == 0)

    def scarcest(self, groups: Labels | None) -> tuple[int, str]:
        controls, cases = self.people(groups)
        return min(controls, cases), counted(*min((cases, "case"), (controls, "control")))

    def working_response(self, weights: Floats) -> tuple[Floats, Floats]:
        """How far past the cut someone is, or short of it, says more than their side of it."""
        response = self.response(weights)
        if self.cut_from is None:
            return response, weights
        value = np.unique(self.cut_from, return_inverse=True)[1]
        shares = np.bincount(value, weights) / weights.sum()
        normal = ndtri((shares.cumsum() - shares / 2).clip(1e-9, 1 - 1e-9))[value]
        mixed = response[:, 0] + _SCORE_WEIGHT * standardised(normal, weights)
        return standardised(mixed, weights)[:, None], weights

    def response(self, weights: Floats) -> Floats:
        shares = self.shares(weights)
        return np.asarray((self.y - shares[1])[:, None] / np.sqrt(shares.prod()))

    def from_least_squares(self, coefficients: Floats, within: Floats, weights: Floats) -> Floats:
        return np.asarray(coefficients @ within / np.sqrt(self.shares(weights).prod()))

    @property
    def information(self) -> float:
        return float(self.y.var())

    def loss(self, terms: Floats) -> Loss:
        return LogisticLoss(terms, self.y)

    def baseline(self, weights: Floats) -> Floats:
        return np.diff(self.log_counts(weights))

    def link(self, scores: Floats, weights: Floats) -> Risk:
        return Risk(sample_prevalence=self.shares(weights)[1], prevalence=self.prevalence)

    def discrimination(self, scores: Floats, weights: NDArray[Any]) -> Floats:
        return weighted_aurocs(self.y, scores[:, 0], weights)

    def variance(self, influence: Floats, groups: Labels | None) -> float:
        """Obuchowski's (Biometrics 53, 1997), which is DeLong's when each row is a person."""
        person = np.arange(len(self)) if groups is None else pd.factorize(groups)[0]
        in_class = np.array([len(np.unique(person[self.y == each])) for each in (0, 1)])
        if in_class.min() < 2:
            return np.nan
        n_people = person.max() + 1
        controls, cases = (np.bincount(person, influence * (self.y == each)) for each in (0, 1))
        within = in_class / (in_class - 1) @ [controls @ controls, cases @ cases]
        return max(0.0, float(within + 2 * n_people / (n_people - 1) * controls @ cases))

    def measure(self, scores: Floats, link: Risk, weights: Floats) -> Measured:
        y, weights = self.y, self.restated(weights)
        log_odds, called = link.log_odds(scores), link.calls(scores)
        prevalence, share_called = weights @ y, weights @ called
        hits, rejections = weights @ (called & (y == 1)), weights @ (~called & (y == 0))
        ranked = above_each_score(y, log_odds, weights)
        return Measured(
            auroc=lambda: area_under_roc(*ranked),
            auprc=lambda: average_precision(*ranked),
            prevalence=prevalence,
            accuracy=hits + rejections,
            balanced_accuracy=(ratio(hits, prevalence) + ratio(rejections, 1 - prevalence)) / 2,
            precision=ratio(hits, share_called),
            recall=ratio(hits, prevalence),
            f1=ratio(2 * hits, prevalence + share_called),
            brier=weights @ (expit(log_odds) - y) ** 2,
            observed_to_expected=ratio(prevalence, weights @ expit(log_odds)),
            calibration_intercept=lambda: calibration_intercept(y, log_odds, weights * len(y)),
            calibration_slope=lambda: calibration_slope(self, scores, weights * len(y)),
        )

    def risks(self, scored: Scored) -> Risks:
        weights = self.restated(self.as_row(scored.weights))[0]
        return Risks(self.y, scored.link.log_odds(scored.scores), weights)

    def needed(self, n_parameters: int, explained: float) -> Needed:
        return for_cases(n_parameters, explained, float(self.y.mean()))

    def curves(self, folds: Sequence[Scored], n_repeats: int) -> pd.DataFrame:
        risks = [cast(Binary, fold.outcome).risks(fold) for fold in folds]
        return risk_curves(risks, n_repeats, persons_in(folds))

    def columns(self) -> dict[str, NDArray[np.bool_]]:
        return {"controls": self.y == 0, "cases": self.y == 1}

    def counts(self) -> dict[str, Any]:
        return {"cases": self.y.sum(), "controls": len(self) - self.y.sum()}

    @staticmethod
    def in_words(counts: Mapping[str, Any]) -> str:
        return f"{counted(counts['cases'], 'case')} and {counted(counts['controls'], 'control')}"

    @staticmethod
    def fewest(counts: Mapping[str, Any]) -> tuple[int, str]:
        return min((counts["cases"], "case"), (counts["controls"], "control"))

    def restated(self, weights: Floats) -> Floats:
        """Weights that sum to 1, with the population's share on the cases."""
        weights = np.asarray(weights / weights.sum(axis=1, keepdims=True), float)
        if self.prevalence is not None:
            share = (weights @ self.y)[:, None]
            by_class = ratio(self.prevalence, share), ratio(1 - self.prevalence, 1 - share)
            weights *= np.where(self.y, *by_class)
        return weights


def yes_or_no(is_case: NDArray[Any], log_odds: Floats, share: float, whole: Scored) -> Scored:
    """One class or cut of another kind of outcome, whose share of the training rows is given."""
    outcome = Binary(is_case.astype(np.intp), np.arange(2))
    return replace(
        whole, outcome=outcome, scores=log_odds[:, None], link=Risk(sample_prevalence=share)
    )
