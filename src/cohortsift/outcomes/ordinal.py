"""An ordered scale, by proportional odds. A score is the log odds of a higher level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from cohortsift.cohort import Code, as_code
from cohortsift.outcomes.base import Labels, Outcome, Scored, Words, headline_variance
from cohortsift.outcomes.binary import yes_or_no
from cohortsift.outcomes.continuous import (
    Continuous,
    ranges,
    spread_evenly,
    standardised,
)
from cohortsift.outcomes.link import BaseLink, Output, literal
from cohortsift.outcomes.slopes import SLOPE, calibration_slope, fit_baseline
from cohortsift.stats.logistic import softplus
from cohortsift.stats.metrics import Measured, Metric
from cohortsift.stats.newton import Derivatives, Floats, Loss, weighted_gram

#: The rows that a level counts as having if it has none, which keeps the thresholds apart.
_IF_EMPTY = 0.5
#: The standard deviation of the logistic distribution.
_LATENT_SD = np.pi / np.sqrt(3)
#: The cohort table has a column a level only if each has this many rows, and they are this few.
_FEWEST_IN_COLUMN, _MOST_COLUMNS = 10, 6


class ProportionalOddsLoss:
    """P(level ≤ j) = expit(threshold j − score). The thresholds follow the coefficients.

    The chance of a level, expit(a) − expit(b), is also expit(a) × expit(−b) × (1 − exp(b − a)).
    That keeps its digits at any score, and the last factor depends on the level alone.
    """

    def __init__(self, terms: Floats, y: Labels, n_levels: int) -> None:
        # One more row for each level, at a score of 0, which counts only if the level is empty.
        terms = np.vstack([terms, np.zeros((n_levels, terms.shape[1]))])
        self._members = np.eye(n_levels)[y]
        level = np.vstack([self._members, np.eye(n_levels)])
        self._upper = np.hstack([-terms, level[:, :-1]])
        self._lower = np.hstack([-terms, level[:, 1:]])
        self._is_top, self._is_bottom = level[:, -1] == 1, level[:, 0] == 1
        #: For each level between two thresholds: its rows, and what gives the gap between those.
        self._inner, self._gaps = level[:, 1:-1], (self._upper - self._lower)[len(y) + 1 : -1]

    def _at(self, parameters: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The log odds of up to each row's level, and of below it; and the weights."""
        a = np.where(self._is_top, np.inf, parameters @ self._upper.T)
        b = np.where(self._is_bottom, -np.inf, parameters @ self._lower.T)
        return a, b, np.hstack([weights, _IF_EMPTY * (weights @ self._members == 0)])

    def _gap_slopes(self, parameters: Floats) -> Floats:
        """How fast the log of that last factor rises with each gap."""
        gaps = parameters @ self._gaps.T
        return np.asarray(np.exp(-gaps) / -np.expm1(-gaps))

    def value(self, parameters: Floats, weights: Floats) -> Floats:
        a, b, weights = self._at(parameters, weights)
        gaps = parameters @ self._gaps.T
        within = np.log(-np.expm1(-np.where(gaps > 0, gaps, np.inf)))
        value = np.vecdot(weights, softplus(-a) + softplus(b))
        value -= np.vecdot(weights @ self._inner, within)
        return np.where((gaps > 0).all(axis=1), value, np.inf)

    def derivatives(self, parameters: Floats, weights: Floats) -> Derivatives:
        a, b, weights = self._at(parameters, weights)
        above, below, gap_slopes = expit(-a), expit(b), self._gap_slopes(parameters)
        apart = weights @ self._inner * gap_slopes

        def curvature() -> Floats:
            return (
                weighted_gram(self._upper, weights * above * (1 - above))
                + weighted_gram(self._lower, weights * below * (1 - below))
                + weighted_gram(self._gaps, apart * (1 + gap_slopes))
            )

        gradient = weights * below @ self._lower - weights * above @ self._upper
        return gradient - apart @ self._gaps, curvature

    def working(self, parameters: Floats, weights: Floats) -> tuple[Floats, Floats]:
        a, b, _ = self._at(parameters, weights)
        upper, lower = expit(a[: len(weights)]), expit(b[: len(weights)])
        return upper + lower - 1, upper * (1 - upper) + lower * (1 - lower)

    def gradients(self, parameters: Floats, weights: Floats) -> Floats:
        a, b, _ = self._at(parameters, weights)
        by_row = expit(b)[:, None] * self._lower - expit(-a)[:, None] * self._upper
        by_row -= self._inner * self._gap_slopes(parameters) @ self._gaps
        return np.asarray(by_row[: len(weights)])


class LevelRisks(BaseLink):
    kind: Literal["ordinal"] = "ordinal"
    #: From the lowest up, with a threshold between each two.
    levels: list[Code]
    thresholds: list[float]
    #: Each level's share of the training rows.
    shares: list[float]

    def chances(self, scores: Floats) -> Floats:
        return np.asarray(np.diff(expit(self.thresholds - scores), axis=1, prepend=0, append=1))

    @property
    def offset(self) -> float:
        return -float(np.mean(self.thresholds))

    def predict(self, scores: Floats) -> dict[str, NDArray[Any]]:
        chances = self.chances(scores)
        by_level = {
            f"probability_{name}": at for name, at in zip(self.levels, chances.T, strict=True)
        }
        return {"prediction": np.array(self.levels, object)[chances.argmax(axis=1)]} | by_level

    def outputs(self, scores: Sequence[str], exp: str, names: Sequence[str]) -> list[Output]:
        odds = (exp.format(f"{scores[0]} - {literal(each)}") for each in self.thresholds)
        up_to = ["0", *(f"1 / (1 + {each})" for each in odds), "1"]
        return [
            Output(f"probability_{code}", str(name), f"{up_to[at + 1]} - {up_to[at]}")
            for at, (code, name) in enumerate(zip(self.levels, names or self.levels, strict=True))
        ]

    def meaning(self) -> str:
        return "The prediction is the likeliest level, and each level has its probability."

    def by_hand(self) -> str:
        pairs = zip(self.levels, self.thresholds, strict=False)
        listed = "; ".join(
            f"{at:z.6g} for {level}".replace("-", "−", at < 0) for level, at in pairs
        )
        return (
            "The score is any intercept plus the sum of coefficient × z. The probability of a "
            f"level or any lower one is 1 / (1 + exp(score − threshold)). The thresholds "
            f"are {listed}."
        )


@dataclass(frozen=True)
class Ordinal(Outcome):
    kind: ClassVar[str] = "ordinal"
    words: ClassVar[Words] = Words(
        classifier="ordinal",
        regression="proportional odds regression",
        definition="The outcome is {}.",
        effect="Higher level with",
        towards="a later level of the outcome",
        measure="Odds ratio",
        reading="Given two new people at different levels, the model puts them in the right order "
        "{} times in 100; a coin manages 50.",
        metrics="The ranked probability score is the mean Brier score over the cuts between "
        "levels; lower is better. Accuracy takes the likeliest level as the call.",
        methods="Discrimination was measured by the share of pairs at different levels that were "
        "put in order, and by the AUROC at each cut between levels.",
        part="Cut",
    )
    metrics: ClassVar[Sequence[Metric]] = (
        Metric("concordance", "Concordance", chance=0.5, variance=headline_variance),
        Metric("ranked_probability_score", "Ranked probability score", direction=-1),
        Metric("accuracy", "Accuracy"),
        SLOPE,
    )
    by_row: ClassVar[tuple[str, ...]] = ("y",)
    has_intercept: ClassVar[bool] = False

    #: Each row's place in ``levels``, which run from the lowest up.
    y: Labels
    levels: NDArray[Any]
    titles: tuple[str, ...] = ()

    @cached_property
    def labels(self) -> Labels:
        return ranges(self.y.astype(float))

    @property
    def fold_strata(self) -> Labels:
        return self.y

    def response(self, weights: Floats) -> Floats:
        """Mid-ranks, whose correlation with a term is the score test of proportional odds."""
        counts = np.bincount(self.y, weights, len(self.levels))
        return standardised((counts.cumsum() - counts / 2)[self.y], weights)[:, None]

    def from_least_squares(self, coefficients: Floats, within: Floats, weights: Floats) -> Floats:
        return np.asarray(coefficients * np.sqrt(within) * _LATENT_SD)

    def beyond(self, scores: Floats, baseline: Floats, weights: Floats) -> Outcome:
        """The probability-scale residual: the middle of a row's level, in its fitted distribution.

        Those middles still follow the confounders, so the labels come from randomised residuals.
        """
        up_to = np.pad(expit(baseline - scores), ((0, 0), (1, 1)), constant_values=(0, 1))
        low, high = (up_to[np.arange(len(self)), self.y + step] for step in (0, 1))
        middle = standardised(low + high, weights) * _LATENT_SD
        return Continuous(middle, low + (high - low) * spread_evenly(low + high))

    @property
    def information(self) -> float:
        return 1 / 3

    def loss(self, terms: Floats) -> Loss:
        return ProportionalOddsLoss(terms, self.y, len(self.levels))

    def _shares(self, weights: Floats) -> Floats:
        counts = np.bincount(self.y, weights, len(self.levels)).astype(float)
        counts[counts == 0] = _IF_EMPTY
        return np.asarray(counts / counts.sum())

    def baseline(self, weights: Floats) -> Floats:
        return np.asarray(logit(self._shares(weights).cumsum()[:-1]))

    def link(self, scores: Floats, weights: Floats) -> LevelRisks:
        return LevelRisks(
            levels=[as_code(each) for each in self.levels],
            thresholds=fit_baseline(self, scores, weights).tolist(),
            shares=self._shares(weights).tolist(),
        )

    def measure(self, scores: Floats, link: LevelRisks, weights: Floats) -> Measured:
        shares = weights / weights.sum(axis=1, keepdims=True)
        errors = expit(link.thresholds - scores) - (self.y[:, None] <= range(len(link.thresholds)))
        # Levels that these rows lack have no thresholds to fit.
        present = Ordinal(*np.unique(self.y, return_inverse=True)[::-1])
        return Measured(
            concordance=self.discrimination(scores, weights),
            ranked_probability_score=shares @ (errors**2).mean(axis=1),
            accuracy=shares @ (link.chances(scores).argmax(axis=1) == self.y),
            calibration_slope=lambda: calibration_slope(present, scores, weights),
        )

    def parts(self, scored: Scored) -> dict[str, Scored]:
        link, titles = scored.link, self.titles or self.levels
        return {
            f"{titles[at + 1]} or above": yes_or_no(
                self.y > at, scored.scores[:, 0] - cut, sum(link.shares[at + 1 :]), scored
            )
            for at, cut in enumerate(link.thresholds)
        }

    def columns(self) -> dict[str, NDArray[np.bool_]]:
        by_level = {str(name): self.y == at for at, name in enumerate(self.titles or self.levels)}
        is_full = min(map(np.sum, by_level.values())) >= _FEWEST_IN_COLUMN
        return by_level if is_full and len(by_level) <= _MOST_COLUMNS else super().columns()

    def counts(self) -> dict[str, Any]:
        return {"levels": len(np.unique(self.y))}

    @staticmethod
    def in_words(counts: Mapping[str, Any]) -> str:
        return f"{counts['levels']} ordered levels"
