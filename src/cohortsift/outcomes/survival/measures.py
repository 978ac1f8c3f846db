"""How well scores and risks predict a censored time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from cohortsift.outcomes.slopes import calibration_intercept
from cohortsift.outcomes.survival.follow_up import FollowUp
from cohortsift.outcomes.survival.sweeps import COMPETING, EVENT
from cohortsift.stats.concordance import pairs_below
from cohortsift.stats.metrics import ratio, weighted_aurocs
from cohortsift.stats.newton import Floats


def standing(follow_up: FollowUp) -> NDArray[np.intp]:
    """Higher for a sooner event. A competing event counts as never having the event."""
    step = np.where(follow_up.status == COMPETING, len(follow_up.times), follow_up.step)
    return np.asarray((follow_up.status == EVENT) - 2 * step)


def uno_concordance(follow_up: FollowUp, scores: Floats, horizon: float, weights: Floats) -> Floats:
    """Harrell's C for the events by the horizon, weighted so that censoring does not shape it.

    An earlier competing event is compared as Wolbers and others (2014) do.
    """
    followed = np.maximum(follow_up.uncensored(weights)[:, follow_up.step], 1e-100)
    leads = weights * follow_up.has_event_by(horizon) / followed
    order = (follow_up.status == EVENT) - 2 * follow_up.step
    pairs: Any = np.array(pairs_below(order, scores, weights)) / followed
    if follow_up.has_competing:
        ended = weights * (follow_up.status == COMPETING) / followed
        pairs += pairs_below(follow_up.step, scores, ended)
    return ratio(*np.vecdot(leads, pairs))


def at_horizon(
    follow_up: FollowUp, scores: Floats, risks: Floats, horizon: float, weights: Floats
) -> dict[str, Floats]:
    """NaN where every row has been censored, or has ended, before the horizon."""
    known, y = follow_up.known_weights(horizon, weights), follow_up.has_event_by(horizon)
    total = weights.sum(axis=1)
    # The known rows stand for everyone unless the last of them was censored too soon.
    total = np.where(np.isclose(known.sum(axis=1), total), total, np.nan)
    observed, predicted = known @ y / total, weights @ risks / weights.sum(axis=1)
    return {
        "auroc": weighted_aurocs(y, scores, known) + 0 * total,
        "brier": known @ (risks - y) ** 2 / total,
        "observed_risk": observed,
        "predicted_risk": predicted,
        "observed_to_expected": ratio(observed, predicted),
        "calibration_intercept": calibration_intercept(y, as_log_odds(risks), known) + 0 * total,
    }


def as_log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(risks.clip(1e-15, 1 - 1e-15)))
