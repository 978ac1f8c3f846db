"""The time to an event as an outcome. A score is a log hazard ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import InputError, counted, listing
from cohortsift.outcomes.base import (
    Labels,
    Outcome,
    Risks,
    Scored,
    Words,
    headline_variance,
    persons_in,
)
from cohortsift.outcomes.continuous import ranges, spread_evenly, standardised
from cohortsift.outcomes.slopes import INTERCEPT, OBSERVED_TO_EXPECTED, SLOPE, calibration_slope
from cohortsift.outcomes.survival.cox import CoxLoss, RiskSets, proportionality_tests
from cohortsift.outcomes.survival.follow_up import FollowUp
from cohortsift.outcomes.survival.horizons import RiskByHorizon, default_horizon
from cohortsift.outcomes.survival.measures import (
    Followed,
    as_log_odds,
    at_horizon,
    standing,
    survival_curves,
    uno_concordance,
)
from cohortsift.outcomes.survival.sweeps import CENSORED, COMPETING, EVENT
from cohortsift.stats.concordance import concordance, concordance_influence, pairs_below
from cohortsift.stats.metrics import Measured, Metric
from cohortsift.stats.newton import Floats, Loss
from cohortsift.stats.sample_size import Needed, for_events

#: Hazards are clearly not proportional below this p, after Bonferroni, and past this change in
#: the log hazard ratio for one SD. A large cohort finds trifles significant.
_CLEAR_P, _CLEAR_CHANGE = 0.01, 0.2
_EVENTS_A_TESTED_TERM = 5
#: The criteria's classes end where this share of the rows is still at risk.
_LAST_AT_RISK = 0.2


@dataclass(frozen=True)
class Survival(Outcome):
    kind: ClassVar[str] = "survival"
    words: ClassVar[Words] = Words(
        classifier="cox",
        regression="Cox regression",
        definition="The outcome is {}.",
        effect="Higher risk with",
        towards="having the event sooner",
        measure="Hazard ratio",
        reading="Given two new people, the model gives the higher risk to the one whose event "
        "comes sooner {} times in 100; a coin manages 50.",
        metrics="Harrell's C and the calibration slope cover the whole follow-up. The rest hold "
        "at the first horizon, and allow for censoring. A lower Brier score is better.",
        methods="Tied times followed Efron's rule. Discrimination was measured by Harrell's C. "
        "Uno's C, and the AUROC and Brier score at the horizon, were weighted by the inverse "
        "Kaplan-Meier probability of remaining uncensored.",
        part="Horizon",
    )
    metrics: ClassVar[Sequence[Metric]] = (
        Metric("concordance", "Harrell's C", chance=0.5, variance=headline_variance),
        Metric("uno_concordance", "Uno's C", chance=0.5),
        Metric("auroc", "AUROC", chance=0.5),
        Metric("brier", "Brier score", direction=-1),
        Metric("observed_risk", "Observed risk", direction=0, steady=True),
        Metric("predicted_risk", "Mean predicted risk", direction=0, steady=True),
        OBSERVED_TO_EXPECTED,
        INTERCEPT,
        SLOPE,
    )
    by_row: ClassVar[tuple[str, ...]] = ("time", "status")
    has_intercept: ClassVar[bool] = False
    has_risk: ClassVar[bool] = True
    has_time: ClassVar[bool] = True
    effect: ClassVar[str] = "hazard_ratio"

    time: Floats
    #: CENSORED, EVENT or COMPETING.
    status: Labels
    horizons: tuple[float, ...] = ()
    _taken_from: ClassVar[tuple["Survival", Labels] | None] = None

    @cached_property
    def follow_up(self) -> FollowUp:
        if self._taken_from is not None:
            return self._taken_from[0].follow_up.take(self._taken_from[1])
        return FollowUp(self.time, self.status)

    def take(self, rows: NDArray[Any]) -> Self:
        """Every fold, resample and curve takes rows, and can inherit their order in time."""
        taken = super().take(rows)
        if (rows := np.asarray(rows)).dtype.kind == "i" and (np.diff(rows, prepend=-1) > 0).all():
            object.__setattr__(taken, "_taken_from", (self, rows))
        return taken

    @property
    def is_event(self) -> NDArray[np.bool_]:
        return np.asarray(self.status == EVENT)

    def with_horizons(self, asked: Sequence[float], training: Labels, unit: str) -> Self:
        time, is_event = self.time[training], self.is_event[training]
        horizons = tuple(dict.fromkeys(asked)) or (default_horizon(time, is_event, unit),)
        for horizon in horizons:
            if horizon > time.max():
                raise InputError(
                    f"--horizon {horizon:g} is beyond the follow-up, which ends at "
                    f"{f'{time.max():g} {unit}'.strip()}. Give an earlier one, in the units of "
                    "--time."
                )
            if horizon < time[is_event].min():
                raise InputError(
                    f"No event happened by --horizon {horizon:g}. Give a later one, in the units "
                    f"of --time{unit and f' ({unit})'}."
                )
        return replace(self, horizons=horizons)

    def is_followed_to(self, time: float) -> bool:
        return bool(self.time.max() >= time)

    @cached_property
    def labels(self) -> Labels:
        """Ranges of the time to the event. A censored row is given a later time, drawn as the
        whole cohort's curve says, so that whatever predicts only censoring says nothing of it.
        """
        step, risk = self.follow_up.step, self.follow_up.incidence(np.ones((1, len(self))))[0]
        times = self.follow_up.times
        competing = FollowUp(self.time, np.where(self.status, 3 - self.status, 0))
        free = 1 - risk - competing.incidence(np.ones((1, len(self))))[0]
        # Each row's place in the cohort's order of events: the risk by its time.
        drawn = risk[step + 1] + free[step + 1] * spread_evenly(np.where(self.status, -1, step))
        place = np.select([self.is_event, self.status == CENSORED], [risk[step + 1], drawn], 2)
        place = risk[np.searchsorted(risk, place).clip(max=len(times))] + (place > risk[-1])
        last = risk[np.searchsorted(times, np.quantile(self.time, 1 - _LAST_AT_RISK), "right")]
        last = last if last > risk[-1] / 2 else risk[-1]
        return ranges(np.where(place > last, 2, place))

    def as_ranks(self, n_ranks: int) -> NDArray[Any]:
        """For scikit-survival: events, with coarse ranks in place of anyone's own time."""
        time = np.where(self.status == COMPETING, np.inf, self.time)
        ranks = np.searchsorted(np.sort(time), time) * n_ranks // len(time) + 1.0
        return np.rec.fromarrays([self.is_event, ranks], dtype=[("event", bool), ("time", float)])

    @property
    def fold_strata(self) -> Labels:
        return self.is_event.astype(np.intp)

    def scarcest(self, groups: Labels | None) -> tuple[int, str]:
        n_events = self.is_event.sum() if groups is None else len(np.unique(groups[self.is_event]))
        return n_events, counted(n_events, "event")

    def contrasts(self) -> dict[str, Labels]:
        return {"one status": self.fold_strata, "one range of follow-up time": ranges(self.time)}

    def _expected(self, weights: Floats, scores: Floats | None = None) -> Floats:
        flat = np.zeros(len(self)) if scores is None else scores[:, 0]
        return RiskSets(self.follow_up, weights, flat).expected()

    def varies(self, weights: Floats) -> bool:
        """Someone must outlast an event, or be censored when it happens."""
        if not (has_event := self.is_event & (weights > 0)).any():
            return False
        is_at_risk = (self.time > self.time[has_event].min()) & (weights > 0)
        return bool(is_at_risk.any()) or super().varies(weights)

    def response(self, weights: Floats) -> Floats:
        """Martingale residuals, whose correlation with a term is the log-rank test."""
        return standardised(self.is_event - self._expected(weights), weights)[:, None]

    def for_imputing(self) -> Floats:
        """The event, and the cumulative hazard by the row's time (White and Royston, 2009)."""
        hazard = self._expected(np.ones(len(self)))
        return np.column_stack([self.is_event, hazard, self.status == COMPETING])

    def working_response(self, weights: Floats) -> tuple[Floats, Floats]:
        """One Newton step of a Cox fit, with the curvature a third of the way to the answer.

        A row's curvature is its expected events at the start, and about its observed ones at the
        end. With the first alone, a sign of early death would get many times its true effect. With
        this mixture, a term's z² is its likelihood ratio statistic to the third order.
        """
        residuals = self.is_event - (expected := self._expected(weights))
        curvature = np.maximum(expected + residuals / 3, 1e-9)
        share = weights @ curvature / weights.sum()
        return (residuals / curvature)[:, None] * np.sqrt(share), weights * curvature / share

    def from_least_squares(self, coefficients: Floats, within: Floats, weights: Floats) -> Floats:
        return np.asarray(coefficients / np.sqrt(np.average(self.is_event, weights=weights)))

    def beyond(self, scores: Floats, baseline: Floats, weights: Floats) -> Outcome:
        """Cox-Snell residuals: each row's time becomes its cumulative hazard."""
        return Survival(self._expected(weights, scores), self.fold_strata)

    @property
    def information(self) -> float:
        return float(self.is_event.mean())

    def loss(self, terms: Floats) -> Loss:
        return CoxLoss(terms, self.follow_up)

    def baseline(self, weights: Floats) -> Floats:
        return np.empty(0)

    def link(self, scores: Floats, weights: Floats) -> RiskByHorizon:
        hazards = RiskSets(self.follow_up, weights, scores[:, 0]).cumulative_hazard(self.horizons)
        return RiskByHorizon(horizons=list(self.horizons), baseline_hazard=hazards.tolist())

    def effective_events(self, scores: Floats, weights: Floats) -> Floats:
        sets = RiskSets(self.follow_up, weights, scores[:, 0])
        steps = sets.hazards * (self.time[sets.events] <= np.c_[list(self.horizons)])
        return np.asarray(steps.sum(axis=1) ** 2 / (steps**2).sum(axis=1).clip(1e-300))

    def discrimination(self, scores: Floats, weights: NDArray[Any]) -> Floats:
        return concordance(standing(self.follow_up), scores[:, 0], weights, self.is_event)

    def pairs(self, weights: Floats) -> Floats:
        later = pairs_below(standing(self.follow_up), self.time, weights).total
        return np.asarray(np.vecdot(weights * self.is_event, later))

    def influence(self, scores: Floats) -> Floats:
        return concordance_influence(standing(self.follow_up), scores[:, 0], self.is_event)

    def measure(self, scores: Floats, link: RiskByHorizon, weights: Floats) -> Measured:
        follow_up, horizon, risks = self.follow_up, link.horizons[0], link.risks(scores)[:, 0]
        return at_horizon(follow_up, scores[:, 0], risks, horizon, weights) | Measured(
            concordance=lambda: self.discrimination(scores, weights),
            uno_concordance=lambda: uno_concordance(follow_up, scores[:, 0], horizon, weights),
            calibration_slope=lambda: calibration_slope(self, scores, weights),
        )

    def risks(self, scored: Scored) -> Risks | None:
        """By the first horizon. Those whose state is known stand for the censored ones too."""
        horizon, weights = scored.link.horizons[0], self.as_row(scored.weights)
        known = self.follow_up.known_weights(horizon, weights)[0] / weights.sum()
        y, risks = self.follow_up.has_event_by(horizon), scored.link.risks(scored.scores)[:, 0]
        is_whole = np.isclose(known.sum(), 1)
        return Risks(y.astype(np.intp), as_log_odds(risks), known) if is_whole else None

    def needed(self, n_parameters: int, explained: float) -> Needed:
        return for_events(n_parameters, explained, float(self.is_event.mean()))

    def parts(self, scored: Scored) -> dict[str, Scored]:
        pairs = zip(scored.link.horizons, scored.link.baseline_hazard, strict=True)
        links = {f"{at:g}": RiskByHorizon(horizons=[at], baseline_hazard=[h]) for at, h in pairs}
        return {name: replace(scored, link=link) for name, link in links.items() if len(links) > 1}

    def violations(self, terms: Floats, names: Sequence[str]) -> list[str]:
        if not 0 < _EVENTS_A_TESTED_TERM * terms.shape[1] <= self.is_event.sum():
            return []
        found = proportionality_tests(self.follow_up, terms, names)
        clear = [
            n
            for n, each in found.items()
            if each.p * len(found) < _CLEAR_P and each.change > _CLEAR_CHANGE
        ]
        caution = (
            f"The hazards are clearly not proportional: the effect of {listing(clear)} changes "
            "over the follow-up, and the model averages it. Check the calibration at your horizon."
        )
        return [caution] if clear else []

    def curves(self, folds: Sequence[Scored], n_repeats: int) -> pd.DataFrame:
        followed = [
            Followed(rows.time, rows.status, fold.link.risks(fold.scores)[:, 0], fold.row_weights)
            for fold in folds
            for rows in [cast(Survival, fold.outcome)]
        ]
        return survival_curves(followed, folds[0].link.horizons[0], n_repeats, persons_in(folds))

    def columns(self) -> dict[str, NDArray[np.bool_]]:
        names = {CENSORED: "censored", EVENT: "event", COMPETING: "competing event"}
        return {names[each]: self.status == each for each in np.unique(self.status)}

    def counts(self) -> dict[str, Any]:
        censored, events, competing = np.bincount(self.status, minlength=3)
        return {"events": events, "censored": censored, "competing": competing or None}

    @staticmethod
    def in_words(counts: Mapping[str, Any]) -> str:
        competing = [counted(n, "competing event")] if (n := counts.get("competing")) else []
        parts = [counted(counts["events"], "event"), *competing, f"{counts['censored']:,} censored"]
        return listing(parts, quote=False)

    @staticmethod
    def fewest(counts: Mapping[str, Any]) -> tuple[int, str]:
        return counts["events"], "event"
