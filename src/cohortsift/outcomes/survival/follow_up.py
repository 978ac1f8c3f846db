"""Who is at risk when: Kaplan-Meier's and Aalen-Johansen's estimates, and censoring weights.

Weights are sets by rows, so that one pass serves every resample. At a tied time, events come
before censoring.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import dense
from cohortsift.outcomes.survival.sweeps import (
    CENSORED,
    COMPETING,
    EVENT,
    Timeline,
    censoring_survival,
)
from cohortsift.stats.newton import Floats


class FollowUp:
    def __init__(
        self, time: Floats, status: NDArray[np.intp], order: NDArray[np.intp] | None = None
    ) -> None:
        """``order`` is the timeline's, if that is known."""
        self.time, self.status, self.is_event = time, status, status == EVENT
        order = np.lexsort((~self.is_event, time)) if order is None else order
        rising, is_new = time[order], np.ones(len(time), bool)
        is_new[1:] = rising[1:] > rising[:-1]
        #: The distinct times, and each row's place among them.
        self.times, self.step = rising[is_new], np.empty(len(time), np.intp)
        self.step[order] = steps = is_new.cumsum() - 1
        self._starts = np.flatnonzero(is_new)
        first, events = self._starts[steps], np.flatnonzero(self.is_event[order])
        ends = first[events] + np.bincount(steps[events])[steps[events]]
        self.has_competing = bool((status == COMPETING).any())
        places = np.array([events, first[events], ends])
        self.timeline = Timeline(
            order, dense(status[order], np.intp), first, places, self.has_competing
        )
        #: The rows with an event, in order of time.
        self.events = order[events]

    def take(self, rows: NDArray[np.intp]) -> "FollowUp":
        """For rising rows, which need no sorting again."""
        places = np.full(len(self.time), -1)
        places[rows] = np.arange(len(rows))
        order = places[self.timeline.order]
        return FollowUp(self.time[rows], self.status[rows], order[order >= 0])

    def at_each_time(self, values: NDArray[Any]) -> Floats:
        """Sums over the rows that end at each time. Rows are the second axis."""
        if not len(self.times):
            return values.astype(float)
        return np.add.reduceat(values[:, self.timeline.order], self._starts, axis=1, dtype=float)

    def at_risk(self, values: NDArray[Any]) -> Floats:
        """Sums over the rows that end at each time or later."""
        return self.at_each_time(values)[:, ::-1].cumsum(axis=1)[:, ::-1]

    def uncensored(self, weights: Floats) -> Floats:
        """The chance of not being censored before each time, and then before a last, later one."""
        followed = np.empty((len(weights), len(self.time) + 1))
        for each, own in zip(self.in_order(weights), followed, strict=True):
            censoring_survival(self.timeline, each, own)
        return followed.take(np.append(self._starts, len(self.time)), axis=1)

    def in_order(self, values: NDArray[Any]) -> Floats:
        """With the rows, which are the last axis, in the timeline's order."""
        return dense(values.take(self.timeline.order, axis=-1))

    def incidence(self, weights: Floats) -> Floats:
        """The risk of the event before each time, and then before a last, later one."""
        at_risk = self.at_risk(weights)
        free = _surviving(self.at_each_time(weights * (self.status != CENSORED)), at_risk)
        hazard = self.at_each_time(weights * (self.status == EVENT)) / np.maximum(at_risk, 1e-300)
        return np.pad((free[:, :-1] * hazard).cumsum(axis=1), ((0, 0), (1, 0)))

    def risk_by(self, horizon: Any, weights: Floats) -> Floats:
        return self.incidence(weights)[:, np.searchsorted(self.times, horizon, "right")]

    def has_event_by(self, horizon: float) -> NDArray[np.bool_]:
        return np.asarray((self.status == EVENT) & (self.time <= horizon))

    def known_weights(self, horizon: float, weights: Floats) -> Floats:
        """Rows whose state at the horizon is known, weighted to stand for the censored ones too.

        Someone who is censored at the horizon itself is known to have had no event by it.
        """
        steps = np.minimum(self.step, np.searchsorted(self.times, horizon))
        is_known = (self.status != CENSORED) | (self.time >= horizon)
        followed = self.uncensored(weights).take(steps, axis=1)
        return np.asarray(weights * is_known / np.maximum(followed, 1e-300))


def _surviving(ending: Floats, exposed: Floats) -> Floats:
    staying = (1 - ending / np.maximum(exposed, 1e-300)).clip(0)
    return np.pad(staying.cumprod(axis=1), ((0, 0), (1, 0)), constant_values=1)
