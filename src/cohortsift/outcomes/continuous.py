"""A score or a measurement. A model's score is its prediction, in the outcome's own units."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.outcomes.base import (
    DIFFERENCE,
    Labels,
    Outcome,
    Scored,
    Words,
    people_among,
    persons_in,
)
from cohortsift.outcomes.link import ENDS, BaseLink, Output, literal
from cohortsift.outcomes.scale import Ends, Scale, within, within_formula, within_words
from cohortsift.outcomes.slopes import INTERCEPT, SLOPE
from cohortsift.stats.concordance import concordance_influence, variance_of
from cohortsift.stats.metrics import Metric, ratio
from cohortsift.stats.newton import Derivatives, Floats, Loss, weighted_gram
from cohortsift.stats.sample_size import Needed, for_values

_MOST_BINS, _FEWEST_IN_BIN = 10, 15
#: More ranges keep more of the outcome, and leave fewer rows in each cell of a criterion's table.
_ROWS_A_RANGE, _FEWEST, _MOST = 100, 3, 5


class SquaredLoss:
    def __init__(self, terms: Floats, y: Floats) -> None:
        self._design, self._y = np.column_stack([terms, np.ones(len(terms))]), y

    def value(self, parameters: Floats, weights: Floats) -> Floats:
        return np.asarray(np.vecdot(weights, (parameters @ self._design.T - self._y) ** 2) / 2)

    def derivatives(self, parameters: Floats, weights: Floats) -> Derivatives:
        gradient = weights * (parameters @ self._design.T - self._y) @ self._design
        return gradient, lambda: weighted_gram(self._design, weights)

    def working(self, parameters: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return self._y - self._design @ parameters, np.ones(len(weights))

    def gradients(self, parameters: Floats, weights: Floats) -> Floats:
        return np.asarray(-self.working(parameters, weights)[0][:, None] * self._design)


class Prediction(Scale, BaseLink):
    """From a model's sum on the outcome's scale to the mean outcome, in its own units."""

    kind: Literal["continuous"] = "continuous"
    #: The sum is first held within these.
    limits: Ends = (None, None)
    #: The way back from a skewed outcome's scale leads to about its median. These give its mean.
    factor: float = 1
    addend: float = 0
    #: Added to the sum before the way back, these give the range that holds 95% of outcomes.
    prediction_interval: tuple[float, float]

    def from_sums(self, sums: Floats) -> Floats:
        mean = self.factor * self.back(within(sums, self.limits)) + self.addend
        return within(mean, self.bounds)

    def interval(self, predictions: Floats) -> tuple[Floats, Floats]:
        sums = self.forward((predictions - self.addend) / self.factor)
        low, high = (self.back(sums + end) for end in self.prediction_interval)
        return low, high

    def predict(self, scores: Floats) -> dict[str, NDArray[Any]]:
        low, high = self.interval(scores[:, 0])
        return {"prediction": scores[:, 0], "prediction_low": low, "prediction_high": high}

    def ranges(self, sums: Floats, margins: Floats) -> dict[str, Floats]:
        """The margins add to the model's own errors, in quadrature."""
        columns = {}
        for (name, sign), end in zip(ENDS.items(), self.prediction_interval, strict=True):
            moved = self.from_sums(sums + sign * (np.hypot(end, margins) - abs(end)))
            columns[f"prediction_{name}"] = self.predict(moved)[f"prediction_{name}"]
        return columns

    def outputs(self, scores: Sequence[str], exp: str, names: Sequence[str]) -> list[Output]:
        mean = held = within_formula(scores[0], self.limits)
        if self.transform != "none":
            mean = f"{literal(self.factor)} * {self.back_formula(held, exp)}"
            mean += f" + {literal(self.addend)}" * bool(self.addend)
        low, high = (
            self.back_formula(f"({held} + {literal(end)})", exp) for end in self.prediction_interval
        )
        return [
            Output("prediction", "Prediction", mean, False),
            Output("prediction_low", "Lower end of the 95% range", low, False),
            Output("prediction_high", "Upper end of the 95% range", high, False),
        ]

    def meaning(self) -> str:
        return "95 in 100 outcomes should lie between prediction_low and prediction_high."

    def by_hand(self) -> str:
        low, high, factor, addend = (
            f"{each:z.5g}".replace("-", "−")
            for each in (*self.prediction_interval, self.factor, self.addend)
        )
        limits, bounds = within_words(self.limits), within_words(self.bounds)
        score = "the intercept plus the sum of coefficient × z" + f", kept {limits}" * bool(limits)
        kept = f", and keep both ends {bounds}" * bool(bounds)
        if self.transform == "none":
            return (
                f"The prediction is {score}. For the range that holds 95% of outcomes, add {low} "
                f"and {high} to it{kept}."
            )
        back = "exp(s)" + f" − {self.shift:g}" * bool(self.shift)
        back = back if self.transform == "log" else "max(s, 0)²"
        return (
            f"The model is of {self.name}. Its score s is {score}. In the outcome's own units that "
            f"is u = {back}, and the prediction is {factor} × u{f' + {addend}' * bool(self.addend)}"
            f". For the range that holds 95% of outcomes, work out u after adding {low} and {high} "
            f"to s{kept}."
        )

    def methods(self) -> Iterator[str]:
        if self.transform != "none":
            yield (
                f"As the outcome is positive and skewed, the final model was fitted to {self.name}"
                ". That scale was chosen from the identity, the square root and the logarithm on "
                "the training rows, afresh in each fold. Predictions were transformed back and "
                "corrected to estimate the mean, and accuracy is in the outcome's own units."
            )
        else:
            yield "The final model was fitted to the outcome on its own scale."
        if bounds := within_words(self.bounds):
            yield f"Predictions and their intervals were kept {bounds}."


def _concordance_variance(scored: Scored) -> float:
    y = cast(Continuous, scored.outcome).y
    return variance_of(concordance_influence(y, scored.scores[:, 0]), scored.groups)


@dataclass(frozen=True)
class Continuous(Outcome):
    kind: ClassVar[str] = "continuous"
    words: ClassVar[Words] = Words(
        classifier="linear",
        regression="linear regression",
        definition="The outcome is {}, as a number.",
        effect="Higher outcome with",
        towards="a higher value of the outcome",
        measure="Difference",
        reading="Among new people, the model explains {}% of the outcome's variance; predicting "
        "the mean for everyone explains none.",
        metrics="The errors are in the outcome's own units. The concordance is the share of pairs "
        "of people whom the model puts in the right order. The agreement is Lin's coefficient.",
        methods="Accuracy was measured by R², the root mean squared error and concordance.",
        training="Prediction intervals came from the errors on rows that were left out in "
        "training.",
    )
    metrics: ClassVar[Sequence[Metric]] = (
        Metric("r2", "R²", bounds=(-np.inf, 1), chance=0),
        Metric("rmse", "Root mean squared error", direction=-1, bounds=(0, np.inf)),
        Metric("mae", "Mean absolute error", direction=-1, bounds=(0, np.inf)),
        Metric("concordance", "Concordance", chance=0.5, variance=_concordance_variance),
        Metric("agreement", "Agreement", bounds=(-1, 1), chance=0),
        Metric("interval_coverage", "Within the prediction interval", direction=0),
        replace(INTERCEPT, label="Observed less predicted"),
        SLOPE,
    )
    by_row: ClassVar[tuple[str, ...]] = ("y", "to_cut")
    links_errors: ClassVar[bool] = True
    effect: ClassVar[str] = DIFFERENCE

    y: Floats
    #: What to cut into labels, if not ``y``.
    to_cut: Floats | None = None
    #: The standard deviation under some weights.
    deviation: float | None = None
    #: The least and the most that a codebook allows.
    listed_ends: tuple[float, float] | None = None
    #: The scale that ``y`` is on.
    scale: Scale = field(default_factory=Scale)

    @cached_property
    def labels(self) -> Labels:
        return ranges(self.y if self.to_cut is None else self.to_cut)

    @property
    def order(self) -> Floats:
        return self.y

    def varies(self, weights: Floats) -> bool:
        return bool(weights.any() and np.ptp(self.y[weights > 0]) > 0)

    def response(self, weights: Floats) -> Floats:
        return standardised(self.y, weights)[:, None]

    def from_least_squares(self, coefficients: Floats, within: Floats, weights: Floats) -> Floats:
        return np.asarray(coefficients * np.sqrt(np.cov(self.y, aweights=weights, ddof=0)))

    def beyond(self, scores: Floats, baseline: Floats, weights: Floats) -> Outcome:
        return Continuous(self.y - scores[:, 0])

    @cached_property
    def unit(self) -> float:
        return self.deviation or float(self.y.std() if len(self) and np.ptp(self.y) else 1)

    def under(self, weights: Floats) -> Self:
        if not self.varies(weights):
            return self
        return replace(self, deviation=float(np.sqrt(np.cov(self.y, aweights=weights, ddof=0))))

    @property
    def information(self) -> float:
        return 1

    def loss(self, terms: Floats) -> Loss:
        return SquaredLoss(terms, self.y / self.unit)

    def baseline(self, weights: Floats) -> Floats:
        return np.array([weights @ self.y / (weights.sum() or 1) / self.unit])

    def deviance(self, scores: Floats, baseline: Floats, weights: Floats | None = None) -> float:
        return float(self.as_row(weights)[0] @ (self.y - scores[:, 0]) ** 2)

    def explained(self, scores: Floats) -> float:
        return self.merit(scores)

    def needed(self, n_parameters: int, explained: float) -> Needed:
        return for_values(n_parameters, explained)

    def on(self, scale: Scale) -> Self:
        """To fit a model to. The link of that model leads back to the outcome's own units."""
        return replace(self, y=scale.forward(self.y), scale=scale)

    def link(self, scores: Floats, weights: Floats) -> Prediction:
        """Quantiles of the errors, as in conformal prediction, which need not be symmetric."""
        scale, own = self.scale, self.scale.back(self.y)
        reach = np.array(scale.reach(own))
        usual = scale.back(scores[:, 0].clip(*scale.forward(reach)))
        factor, addend = scale.to_mean(usual, own, weights)
        # The mean must stay in bounds too.
        corrected = ((reach - addend) / factor).clip(*reach)
        limits = scale.forward(corrected)
        errors = self.y - scores[:, 0].clip(*limits)
        order = np.argsort(errors)
        shares = weights[order].cumsum() / (weights.sum() + 1)
        low, high = np.interp([0.025, 0.975], shares, errors[order])
        first, last = (end if np.isfinite(end) else None for end in limits.tolist())
        return Prediction(
            **dict(scale),
            limits=(first, last),
            factor=factor,
            addend=addend,
            prediction_interval=(low, high),
        )

    def headline(self, scores: Floats, weights: NDArray[Any]) -> Floats:
        y, total = (self.y - self.y.mean()) / self.unit, weights.sum(axis=1)
        spread = weights @ y**2 - ratio((weights @ y) ** 2, total)
        return 1 - ratio(weights @ ((self.y - scores[:, 0]) / self.unit) ** 2, spread.round(12))

    def influence(self, scores: Floats) -> Floats:
        missed, spread = (self.y - scores[:, 0]) ** 2, (self.y - self.y.mean()) ** 2
        return ratio(ratio(missed.sum(), spread.sum()) * spread - missed, spread.sum())

    def measure(self, scores: Floats, link: Prediction, weights: Floats) -> dict[str, Floats]:
        shares, errors = weights / weights.sum(axis=1, keepdims=True), self.y - scores[:, 0]
        y, predicted = ((each - self.y.mean()) / self.unit for each in (self.y, scores[:, 0]))
        covariance = shares @ (y * predicted) - (shares @ y) * (shares @ predicted)
        spread = (shares @ predicted**2 - (shares @ predicted) ** 2).round(14)
        (low, high), rounding = link.interval(scores[:, 0]), 1e-9 * self.unit
        is_covered = (low - rounding <= self.y) & (self.y <= high + rounding)
        return {
            "r2": self.headline(scores, weights),
            "rmse": np.sqrt(shares @ errors**2),
            "mae": shares @ np.abs(errors),
            "concordance": self.discrimination(scores, weights),
            "agreement": ratio(2 * covariance, shares @ (y - predicted) ** 2 + 2 * covariance),
            "interval_coverage": shares @ is_covered,
            "calibration_intercept": shares @ errors,
            "calibration_slope": ratio(covariance, spread),
        }

    def curves(self, folds: Sequence[Scored], n_repeats: int) -> pd.DataFrame:
        """In groups by prediction: the mean outcome, and the range of the middle 80%."""
        y = np.concatenate([cast(Continuous, fold.outcome).y for fold in folds])
        x = np.concatenate([fold.scores[:, 0] for fold in folds])
        weights = np.concatenate([fold.row_weights for fold in folds])
        persons = persons_in(folds)
        n_people = people_among(np.ones(len(y), bool), persons, n_repeats)
        n_bins = np.clip(n_people // _FEWEST_IN_BIN, 1, _MOST_BINS)
        bins, points = ((pd.Series(x).rank() - 0.5) * n_bins // len(y)).to_numpy(), []
        for rows in (bins == each for each in np.unique(bins)):
            if people_among(rows, persons, n_repeats) >= 10:
                shares = weights[rows] / weights[rows].sum()
                at = shares @ x[rows], (mean := shares @ y[rows])
                margin = 1.96 * np.linalg.norm(shares * (y[rows] - mean)) * np.sqrt(n_repeats)
                order = np.argsort(y[rows])
                ranks = shares[order].cumsum() - shares[order] / 2
                points += [
                    ("observed", *at, mean - margin, mean + margin),
                    ("observed_spread", *at, *np.interp([0.1, 0.9], ranks, y[rows][order])),
                ]
        table = pd.DataFrame(points, columns=["curve", "x", "y", "low", "high"])
        return table.sort_values("curve", kind="stable")

    def counts(self) -> dict[str, Any]:
        return {"mean": self.y.mean(), "sd": self.y.std(ddof=1)}

    @staticmethod
    def in_words(counts: Mapping[str, Any]) -> str:
        decimals = int(np.clip(2 - np.floor(np.log10(counts["sd"] or 1)), 0, 6))
        mean, sd = (f"{counts[key]:z,.{decimals}f}".replace("-", "−") for key in ("mean", "sd"))
        return f"mean outcome {mean} {counts.get('unit', '')}".strip() + f", SD {sd}"


def standardised(values: Floats, weights: Floats) -> Floats:
    centred = values - weights @ values / weights.sum()
    return np.asarray(centred / (np.sqrt(weights @ centred**2 / weights.sum()) or 1))


def ranges(values: Floats) -> Labels:
    """Equal values stay together, and any two different ones give at least two ranges.

    >>> ranges(np.array([0, 0, 0, 0, 0, 0, 0, 9.0])).tolist()
    [0, 0, 0, 0, 0, 0, 0, 1]
    """
    n_ranges = int(np.clip(len(values) // _ROWS_A_RANGE, _FEWEST, _MOST))
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    middles = (counts.cumsum() - counts / 2) / len(values)
    return np.unique((middles * n_ranges).astype(int), return_inverse=True)[1][which]


def spread_evenly(order: Floats) -> Floats:
    """A number from 0 to 1 for each row, which owes nothing to its variables.

    Rows that are near in ``order`` get numbers far apart, which is steadier than drawing them.
    """
    shuffled = np.random.default_rng(0).permutation(len(order))
    place = np.argsort(np.lexsort((shuffled, order)))
    return np.asarray((place + 0.5) * (np.sqrt(5) - 1) / 2 % 1)
