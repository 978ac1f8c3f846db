"""Calling someone a case from a risk on: what that finds, and what it costs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from cohortsift.appraisal.entries import NO_FIGURE, Entry, as_columns
from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.sets import TITLES, Sets
from cohortsift.outcomes.base import Risks, Scored
from cohortsift.stats.intervals import Estimate, normal_interval, wilson
from cohortsift.stats.metrics import Floats

MEASURES = {
    "called": "Called cases",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "lr_positive": "Likelihood ratio if called",
    "lr_negative": "Likelihood ratio if not",
}
_ROUND_RISKS = (
    np.array([0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 95]) / 100
)
_ODDS_AGAINST_AVERAGE = np.array([1 / 4, 1 / 2, 1, 2, 4])


class Cutoff(Entry):
    """The threshold that was set for a sensitivity."""

    sensitivity: float
    threshold: float
    sentence: str


def round_thresholds(average_risk: float) -> list[float]:
    """
    >>> round_thresholds(0.1)
    [0.03, 0.05, 0.1, 0.2, 0.3]
    """
    wanted = logit(average_risk) + np.log(_ODDS_AGAINST_AVERAGE)
    nearest = np.abs(logit(_ROUND_RISKS)[:, None] - wanted).argmin(axis=0)
    return [round(float(each), 3) for each in _ROUND_RISKS[np.unique(nearest)]]


def threshold_for(held_out: Scored, sensitivity: float) -> float:
    """The highest risk that a new case reaches at least so often, on average.

    It is rounded down, so that it is no one's own.
    """
    risks = held_out.outcome.risks(held_out)
    if risks is None or not (cases := (risks.y == 1) & (risks.weights > 0)).any():
        return 0
    order = np.argsort(risks.log_odds[cases])
    weights = risks.weights[cases][order]
    missed = weights.cumsum() / (weights.sum() + weights.mean())
    at = max(int(np.searchsorted(missed, 1 - sensitivity + 1e-9)) - 1, 0)
    risk = expit(risks.log_odds[cases][order][at])
    step = 10 ** (np.floor(np.log10(risk)) - 3)
    return float(f"{np.floor(risk / step) * step:.4g}")


def _share(of: NDArray[np.bool_], weights: Floats) -> tuple[float, Floats]:
    """With each row's influence on it."""
    value = min(weights @ of / weights.sum(), 1)
    return float(value), weights * (of - value) / weights.sum()


def _variance(pooled: Tested, influence: Floats) -> float:
    errors = pooled.sampling.errors(influence, pooled.rows[0])
    return float(errors @ errors * pooled.pooled_widening)


def share_with_interval(pooled: Tested, of: NDArray[np.bool_], weights: Floats) -> Estimate:
    """Wilson's, at the share's effective size."""
    if not weights.any():
        return NO_FIGURE
    value, influence = _share(of, weights)
    by_row = np.bincount(pooled.rows[0], weights)
    size, spread = by_row.sum() ** 2 / (by_row @ by_row), _variance(pooled, influence)
    return wilson(value, value * (1 - value) / spread if spread > 1e-20 else size)


def at_cutoff(pooled: Tested, risks: Risks, called: NDArray[np.bool_]) -> dict[str, Estimate]:
    """Ratios have their interval on the log scale."""
    case = risks.y == 1

    def with_interval(of: NDArray[np.bool_], among: NDArray[np.bool_]) -> Estimate:
        return share_with_interval(pooled, of, risks.weights * among)

    def likelihood_ratio(result: NDArray[np.bool_]) -> Estimate:
        if not (risks.weights @ (result & ~case) and risks.weights @ case):
            return NO_FIGURE
        (above, by_cases), (below, by_controls) = (
            _share(result, risks.weights * among) for among in (case, ~case)
        )
        if not above:
            return Estimate(0, np.nan, np.nan)
        influence = (by_cases - above / below * by_controls) / below
        return normal_interval(above / below, _variance(pooled, influence), (0, np.inf))

    found: Sequence[Estimate] = [
        with_interval(called, case | ~case),
        with_interval(called, case),
        with_interval(~called, ~case),
        with_interval(case, called),
        with_interval(~case, ~called),
        likelihood_ratio(called),
        likelihood_ratio(~called),
    ]
    return dict(zip(MEASURES, found, strict=True))


def cutoffs_table(
    tested: Sets, own_threshold: float | None, min_count: int, round_risks: Sequence[float] = ()
) -> pd.DataFrame:
    """In cross-validation, each fold's model has its own threshold for the sensitivity."""
    rows, thresholds = [], list(round_risks)
    for data, each in tested.items():
        (scored,) = each.pooled.folds
        if not (risks := scored.outcome.risks(scored)):
            continue
        predicted = expit(risks.log_odds)
        thresholds = thresholds or round_thresholds(risks.weights @ predicted)
        calls = [(at, False, predicted >= at) for at in thresholds]
        # A round risk that sets only a few people apart would give their outcomes away.
        least = (min_count - 1e-6) / len(np.unique(each.pooled.rows[0]))
        calls = [call for call in calls if min(call[2].mean(), (~call[2]).mean()) >= least]
        if own_threshold is not None:
            called = np.concatenate([fold.link.calls(fold.scores) for fold in each.folds])
            calls.append((own_threshold, True, called))
        for threshold, is_own, called in sorted(calls, key=lambda call: call[0]):
            about = {"data": data, "threshold": threshold, "set_for_sensitivity": is_own}
            rows.append(about | as_columns(at_cutoff(each.pooled, risks, called)))
    return pd.DataFrame(rows)


def cutoff_entry(
    table: pd.DataFrame, sensitivity: float, threshold: float, recruited_apart: bool
) -> Cutoff:
    reached = [
        f"in the {TITLES[str(row.data)].lower()} it found {row.sensitivity:.0%} "
        f"({row.sensitivity_low:.0%} to {row.sensitivity_high:.0%}) at a specificity of "
        f"{row.specificity:.0%}"
        for row in (table[table["set_for_sensitivity"]].itertuples() if len(table) else ())
    ]
    where = f"a risk of {threshold:.1%}"
    if recruited_apart:
        where = f"a probability of {threshold:.1%} among these cases and controls, which is no risk"
    sentence = f"To find {sensitivity:.0%} of cases, the cut-off was set at {where}"
    return Cutoff(
        sensitivity=sensitivity, threshold=threshold, sentence="; ".join([sentence, *reached]) + "."
    )
