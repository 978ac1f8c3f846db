"""The risk by each horizon, and times that are round or shared by many, so no one's own."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from cohortsift.outcomes.link import ENDS, BaseLink, Output, literal
from cohortsift.stats.newton import Floats
from cohortsift.stats.rounding import roundest

_USUAL = {
    "days": (7, 14, 30, 90, 180, 365, 730, 1096, 1826, 3652),
    "months": (1, 3, 6, 12, 24, 36, 60, 120),
}
_EVENTS_A_KNOT, _MOST_KNOTS = 5, 200


class RiskByHorizon(BaseLink):
    has_risk: ClassVar[bool] = True
    kind: Literal["survival"] = "survival"
    horizons: list[float]
    #: For a score of 0, the cumulative hazard by each horizon. No other time is kept.
    baseline_hazard: list[float]
    #: The risk by the first horizon from which one is called, if it was set for a sensitivity.
    threshold: float | None = None

    @property
    def offset(self) -> float:
        return float(np.log(max(self.baseline_hazard[0], 1e-12)))

    @property
    def cut(self) -> float:
        return float(np.log(-np.log1p(-self.threshold))) - self.offset if self.threshold else np.nan

    def calls(self, scores: Floats) -> NDArray[np.bool_]:
        return np.asarray(self.risks(scores)[:, 0] >= (self.threshold or 0))

    def risks(self, scores: Floats) -> Floats:
        return np.asarray(-np.expm1(-np.exp(scores) * self.baseline_hazard))

    def predict(self, scores: Floats) -> dict[str, NDArray[Any]]:
        risks = self.risks(scores).T
        each = {f"probability_{at:g}": risk for at, risk in zip(self.horizons, risks, strict=True)}
        columns = {"probability": risks[0], **(each if risks[1:].size else {})}
        if self.threshold is not None:
            columns["predicted_case"] = self.calls(scores).astype(int)
        return columns | {"score": scores[:, 0]}

    def ranges(self, sums: Floats, margins: Floats) -> dict[str, Floats]:
        ends = {end: self.risks(sums + sign * margins) for end, sign in ENDS.items()}
        names = {"probability": 0}
        if self.horizons[1:]:
            names |= {f"probability_{horizon:g}": at for at, horizon in enumerate(self.horizons)}
        return {f"{name}_{end}": ends[end][:, at] for name, at in names.items() for end in ends}

    def outputs(self, scores: Sequence[str], exp: str, names: Sequence[str]) -> list[Output]:
        columns = ["probability", *(f"probability_{at:g}" for at in self.horizons[1:])]
        hazards = (f"{literal(-each)} * {exp.format(scores[0])}" for each in self.baseline_hazard)
        return [
            Output(column, f"Risk by {name}", f"1 - {exp.format(hazard)}")
            for column, name, hazard in zip(columns, names, hazards, strict=True)
        ]

    def meaning(self) -> str:
        return (
            f"The probability is the risk of the event by the time {self.horizons[0]:g}, and the "
            "score is the log hazard ratio."
        )

    def by_hand(self) -> str:
        pairs = zip(self.baseline_hazard, self.horizons, strict=True)
        listed = "; ".join(f"{hazard:.6g} at time {at:g}" for hazard, at in pairs)
        return (
            "The score is any intercept plus the sum of coefficient × z. The risk by a horizon is "
            f"1 − exp(−H × exp(score)), where the cumulative baseline hazard H is {listed}."
        )


def rounded_up(time: float) -> float:
    """To two digits, and always past the time itself.

    >>> rounded_up(1826), rounded_up(30)
    (1900.0, 31.0)
    """
    step = 10.0 ** (np.floor(np.log10(time or 1)) - 1)
    return float(f"{(time // step + 1) * step:.2g}")


def whole_years(days: float) -> int:
    """How many years that is, with or without leap days; 0 if it is no whole number of them.

    >>> whole_years(365), whole_years(1826), whole_years(3650), whole_years(1000)
    (1, 5, 10, 0)
    """
    years = round(days / 365.25)
    return years if 365 * years <= days < 365.25 * years + 1 else 0


def default_horizon(time: Floats, is_event: NDArray[np.bool_], unit: str) -> float:
    """The longest usual time that a quarter of the rows are followed to, and with events by it."""
    limit = np.quantile(time, 0.75) or time.max()
    powers = 10.0 ** np.arange(np.floor(np.log10(limit)) - 1, np.log10(time.max()) + 1)
    plain = np.array([float(f"{each:.1g}") for each in np.outer(powers, [1, 2, 3, 5]).ravel()])
    for choices in (np.array(_USUAL.get(unit, ()), float), plain):
        has_events = choices >= np.quantile(time[is_event], 0.1)
        if len(usable := choices[has_events & (choices <= limit)]):
            return float(usable[-1])
    if len(usable := plain[has_events & (plain <= time.max())]):
        return float(usable[0])
    # The longest follow-up is one person's own.
    return roundest(float(np.quantile(time[is_event], 0.1)), float(time.max()))


def knots(event_times: Floats) -> Floats:
    """The means of runs of at least five events, at which a whole baseline hazard can be kept."""
    n_runs = int(np.clip(len(event_times) // _EVENTS_A_KNOT, 1, _MOST_KNOTS))
    return np.unique([run.mean() for run in np.array_split(np.sort(event_times), n_runs)])
