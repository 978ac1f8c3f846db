"""How well scores and risks predict a censored time: as figures, and as curves."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from cohortsift.outcomes.base import Labels, Risks, people_among
from cohortsift.outcomes.risk_curves import (
    THRESHOLDS,
    calibration,
    mean_curves,
    roc,
    weighted_share,
)
from cohortsift.outcomes.slopes import calibration_intercept
from cohortsift.outcomes.survival.follow_up import FollowUp
from cohortsift.outcomes.survival.horizons import whole_years
from cohortsift.outcomes.survival.sweeps import COMPETING, EVENT
from cohortsift.stats.concordance import pairs_below
from cohortsift.stats.metrics import Measured, ratio, weighted_aurocs
from cohortsift.stats.newton import Floats
from cohortsift.stats.rounding import round_step

_GROUPS = {2: ("Lower risk", "Higher risk"), 3: ("Low risk", "Middle risk", "High risk")}
#: A curve ends where fewer than this are at risk, and three groups need this many people.
_FEWEST_AT_RISK, _FEWEST_FOR_THIRDS = 10, 90
_MOST_STEPS = 40


def standing(follow_up: FollowUp) -> NDArray[np.intp]:
    """Higher for a sooner event. A competing event counts as never having the event."""
    step = np.where(follow_up.status == COMPETING, len(follow_up.times), follow_up.step)
    return np.asarray((follow_up.status == EVENT) - 2 * step)


def uno_concordance(follow_up: FollowUp, scores: Floats, horizon: float, weights: Floats) -> Floats:
    """Harrell's C for the events by the horizon, weighted so that censoring does not shape it.

    An earlier competing event is compared as Wolbers and others (2014) do.
    """
    followed = np.maximum(follow_up.uncensored(weights).take(follow_up.step, axis=1), 1e-100)
    leads = weights * follow_up.has_event_by(horizon) / followed
    order = (follow_up.status == EVENT) - 2 * follow_up.step
    pairs: Any = np.array(pairs_below(order, scores, weights)) / followed
    if follow_up.has_competing:
        ended = weights * (follow_up.status == COMPETING) / followed
        pairs += pairs_below(follow_up.step, scores, ended)
    return ratio(*np.vecdot(leads, pairs))


def at_horizon(
    follow_up: FollowUp, scores: Floats, risks: Floats, horizon: float, weights: Floats
) -> Measured:
    """NaN where every row has been censored, or has ended, before the horizon."""
    known, y = follow_up.known_weights(horizon, weights), follow_up.has_event_by(horizon)
    total = weights.sum(axis=1)
    # The known rows stand for everyone unless the last of them was censored too soon.
    total = np.where(np.isclose(known.sum(axis=1), total), total, np.nan)
    observed, predicted = known @ y / total, weights @ risks / weights.sum(axis=1)
    log_odds = as_log_odds(risks)
    return Measured(
        auroc=lambda: weighted_aurocs(y, scores, known) + 0 * total,
        brier=known @ (risks - y) ** 2 / total,
        observed_risk=observed,
        predicted_risk=predicted,
        observed_to_expected=ratio(observed, predicted),
        calibration_intercept=lambda: calibration_intercept(y, log_odds, known) + 0 * total,
    )


def as_log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(risks.clip(1e-15, 1 - 1e-15)))


class Followed(NamedTuple):
    """One fold's test rows."""

    time: Floats
    status: NDArray[np.intp]
    risks: Floats
    weights: Floats


def survival_curves(
    folds: Sequence[Followed], horizon: float, n_repeats: int, persons: Labels | None
) -> pd.DataFrame:
    everyone = Followed(*map(np.concatenate, zip(*folds, strict=True)))
    follow_up = FollowUp(*everyone[:2])
    once = Followed(*map(np.concatenate, zip(*folds[: len(folds) // n_repeats], strict=True)))
    by_group = _by_risk_group(once, horizon, None if persons is None else persons[: len(once.time)])
    if everyone.time.max() < horizon:
        return by_group
    y = follow_up.has_event_by(horizon)

    def observed(rows: NDArray[np.bool_]) -> Floats:
        """Censoring may go with the risk, so each group has its own weights."""
        return follow_up.known_weights(horizon, rows[None] * everyone.weights).ravel()

    points = calibration(everyone.risks, y.astype(np.intp), observed, n_repeats, persons)
    lines = mean_curves([each for fold in folds if (each := _of_fold(fold, horizon))])
    return pd.concat([lines, points, by_group])


def _of_fold(fold: Followed, horizon: float) -> dict[str, tuple[Floats, Floats]]:
    follow_up, weights = FollowUp(*fold[:2]), fold.weights[None] / fold.weights.mean()
    y, known = follow_up.has_event_by(horizon), follow_up.known_weights(horizon, weights)[0]
    if not (known @ y and known @ ~y):
        return {}
    # Vickers's net benefit: the risk by the horizon among those whom the model would treat.
    treated = (fold.risks >= np.append(0, THRESHOLDS)[:, None]) * weights
    risk, harm = follow_up.risk_by(horizon, treated), THRESHOLDS / (1 - THRESHOLDS)
    benefit = treated[1:].mean(axis=1) * (risk[1:] - (1 - risk[1:]) * harm)
    return {
        "roc": roc(Risks(y.astype(np.intp), as_log_odds(fold.risks), known)),
        "net_benefit": (THRESHOLDS, benefit),
        "net_benefit_treating_all": (THRESHOLDS, risk[0] - (1 - risk[0]) * harm),
    }


def _by_risk_group(rows: Followed, horizon: float, persons: Labels | None) -> pd.DataFrame:
    """On a grid of round times, so that no step is one person's time."""
    follow_up, n_groups = FollowUp(*rows[:2]), 3 if len(rows.time) >= _FEWEST_FOR_THIRDS else 2
    group = ((pd.Series(rows.risks).rank() - 0.5) * n_groups // len(rows.time)).to_numpy()
    end = np.sort(rows.time)[-min(_FEWEST_AT_RISK, len(rows.time))] or rows.time.max() or 1
    # Where the horizon is whole years in days, so are the ticks under which the numbers stand.
    year = horizon / years if (years := whole_years(horizon)) and end >= 2 * 365 else 1
    times = year * round_step(end / year / _MOST_STEPS) * np.arange(_MOST_STEPS + 1)
    frames = []
    for number, title in enumerate(_GROUPS[n_groups]):
        members = (group == number)[None].astype(float)
        at_risk = (members @ (rows.time[:, None] >= times))[0]
        points = []
        for time in times:
            if people_among((group == number) & (rows.time >= time), persons) < _FEWEST_AT_RISK:
                break
            known = follow_up.known_weights(time, members * rows.weights)[0]
            points.append((time, *weighted_share(follow_up.has_event_by(time), known)))
        frame = pd.DataFrame(points, columns=["x", "y", "low", "high"], dtype=float)
        frames.append(frame.assign(part=title, at_risk=at_risk[: len(points)]))
    return pd.concat(frames).assign(curve="incidence")
