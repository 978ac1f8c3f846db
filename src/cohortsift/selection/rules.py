"""Rules: from scores to picks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks


@dataclass(frozen=True)
class Scores:
    #: Each variable against the outcome.
    relevance: NDArray[np.float64]
    #: Each variable against the variable at a given position.
    between: Callable[[int], NDArray[np.float64]]
    #: Orders variables of equal score; the lower position wins what ties remain.
    tie_break: NDArray[np.float64] | None = None


class Limits(NamedTuple):
    k: int
    c: float
    forced: NDArray[np.intp]
    #: The variables that vary. The others come last, whatever their redundancy.
    usable: NDArray[np.bool_]


#: The picks in order, and figures for each by name.
Picked = tuple[NDArray[np.intp], dict[str, Any]]


def top(scores: Scores, limits: Limits) -> Picked:
    """the k highest scores"""
    picks = _forced_first(_best_first(scores.relevance, scores, limits), limits)[: limits.k]
    return picks, {"score": scores.relevance[picks]}


def threshold(scores: Scores, limits: Limits) -> Picked:
    """every score above the mean + c standard deviations"""
    order = _best_first(scores.relevance, scores, limits)
    among = scores.relevance[limits.usable] if limits.usable.any() else scores.relevance
    bar = among.mean() + limits.c * among.std()
    passing = order[(scores.relevance[order] > bar) & limits.usable[order]]
    if not len(passing):
        checks.warn(
            "few-variables",
            f"No score is above the mean + {limits.c:g} standard deviations ({bar:.3g}), so only "
            "the best variable is kept. Lower c, or take the top k.",
        )
        passing = order[:1]
    picks = _forced_first(passing, limits)
    return picks, {"score": scores.relevance[picks]}


def mrmr(scores: Scores, limits: Limits) -> Picked:
    """at each step, the highest score less its mean score against those already picked"""
    picks: list[int] = []
    figures = []
    overlap = np.zeros(len(scores.relevance))
    for step in range(limits.k):
        if picks:
            overlap += scores.between(picks[-1])
        redundancy = overlap / max(step, 1)
        merit = scores.relevance - redundancy
        if step < len(limits.forced):
            pick = limits.forced[step]
        else:
            free = limits.usable.copy()
            free[picks] = False
            if not free.any():
                free = ~np.isin(np.arange(len(free)), picks)
            tied = np.flatnonzero(free & (merit == merit[free].max()))
            pick = tied[0 if scores.tie_break is None else np.argmax(scores.tie_break[tied])]
        picks.append(int(pick))
        figures.append((scores.relevance[pick], redundancy[pick], merit[pick]))
    return np.array(picks), dict(
        zip(["relevance", "redundancy", "score"], np.transpose(figures), strict=True)
    )


RULES: dict[str, Callable[[Scores, Limits], Picked]] = {
    "top": top,
    "threshold": threshold,
    "mrmr": mrmr,
}


def _best_first(values: NDArray[Any], scores: Scores, limits: Limits) -> NDArray[np.intp]:
    tie_break = np.zeros(len(values)) if scores.tie_break is None else scores.tie_break
    return np.lexsort((-tie_break, -values, ~limits.usable))


def _forced_first(order: NDArray[np.intp], limits: Limits) -> NDArray[np.intp]:
    if not len(limits.forced):
        return order
    return np.concatenate([limits.forced, order[~np.isin(order, limits.forced)]])
