"""Sums over risk sets, each in one compiled sweep along the follow-up.

Rows stand in order of time here, with each time's events first. There is one set of weights.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import kernel, part
from cohortsift.stats.descent import Problem, descend
from cohortsift.stats.loops import (
    Floats,
    add_gram,
    combine,
    dot,
    exp_of_negative,
    fill,
    log_of_positive,
)

Integers = NDArray[np.intp]
CENSORED, EVENT, COMPETING = 0, 1, 2
#: The rows of ``by_event``: the share of tied events that Efron's rule has removed, their
#: mean weight, the size of its risk set, and that weight over that size.
EFRON_SHARE, WEIGHT, SIZE, HAZARD = range(4)
#: The rows of ``by_row``: the chance of still being followed; 1 over it after a competing event.
UNCENSORED, _COMPETING_WEIGHT, RELATIVE, _RISK, EXPECTED, _VALUES, _RUNNING = range(7)


class Timeline(NamedTuple):
    #: Where each row stands among the outcome's own.
    order: Integers
    status: Integers
    #: For each row: the first that has its time.
    first: Integers
    #: For each event: its row, the first row at its time, and the row after that time's events.
    events: Integers
    has_competing: bool


class Sums(NamedTuple):
    by_row: Floats
    by_event: Floats

    @classmethod
    def on(cls, timeline: Timeline) -> "Sums":
        n_rows, n_events = len(timeline.order), timeline.events.shape[1]
        return cls(np.zeros((_RUNNING + 1, n_rows + 1)), np.zeros((HAZARD + 1, n_events)))


@kernel
def censoring_survival(timeline: Timeline, weights: Floats, followed: Floats) -> None:
    """Kaplan-Meier's chance of not being censored before each row's time, and after the last."""
    everyone = later = censored = 0.0
    fill(followed, 1.0)
    end = len(weights)
    for row in range(len(weights) - 1, -1, -1):
        everyone += weights[row]
        censored += weights[row] * (timeline.status[row] == CENSORED)
        if timeline.first[row] == row:
            followed[end] = 1 - censored / max(later + censored, 1e-300)
            later, censored, end = everyone, 0.0, row
    for row in range(len(weights)):
        followed[row + 1] *= followed[row]


@kernel
def weigh_ties(timeline: Timeline, sums: Sums, weights: Floats) -> None:
    """What depends on the weights alone: Efron's shares, and Fine and Gray's weights."""
    by_row, by_event, event = sums.by_row, sums.by_event, 0
    if timeline.has_competing:
        censoring_survival(timeline, weights, by_row[UNCENSORED])
        for row in range(len(weights)):
            by_row[UNCENSORED, row] = max(by_row[UNCENSORED, row], 1e-100)
            is_competing = timeline.status[row] == COMPETING
            by_row[_COMPETING_WEIGHT, row] = is_competing / by_row[UNCENSORED, row]
    while event < by_event.shape[1]:
        tied = range(timeline.events[1, event], timeline.events[2, event])
        count, total, seen = 0, 0.0, 0
        for row in tied:
            count, total = count + (weights[row] > 0), total + weights[row]
        for row in tied:
            share = (weights[row] > 0) / max(count, 1)
            by_event[EFRON_SHARE, event], by_event[WEIGHT, event] = seen * share, total * share
            seen, event = seen + (weights[row] > 0), event + 1


@part
def _sum_at_risk(timeline: Timeline, sums: Sums, values: Floats, found: Floats) -> None:
    running, total, gone = sums.by_row[_RUNNING], 0.0, sums.by_event[EFRON_SHARE]
    firsts, ends, n_rows = timeline.events[1], timeline.events[2], len(timeline.order)
    running[n_rows] = 0
    for back in range(n_rows):
        later = np.uintp(n_rows - 1 - back)
        total += values[later]
        running[later] = total
    for event in range(len(found)):
        everyone = running[np.uintp(firsts[event])]
        found[event] = everyone - gone[event] * (everyone - running[np.uintp(ends[event])])
    if timeline.has_competing:
        total = 0.0
        for row in range(n_rows):
            running[row] = total * sums.by_row[UNCENSORED, row]
            total += values[row] * sums.by_row[_COMPETING_WEIGHT, row]
        for event in range(len(found)):
            found[event] += running[np.uintp(firsts[event])]


@kernel
def sum_risk_sets(timeline: Timeline, sums: Sums, weights: Floats, scores: Floats) -> float:
    """The risk sets' sizes, relative to a score of the shift that is returned."""
    shift, relative, risks = 0.0, sums.by_row[RELATIVE], sums.by_row[_RISK]
    for row in range(len(weights)):
        shift = scores[row] if scores[row] > shift else shift
    for row in range(len(weights)):
        relative[row] = exp_of_negative(scores[row] - shift)
    for row in range(len(weights)):
        risks[row] = weights[row] * relative[row]
    sizes, hazards, own = sums.by_event[SIZE], sums.by_event[HAZARD], sums.by_event[WEIGHT]
    _sum_at_risk(timeline, sums, risks, sizes)
    for event in range(len(sizes)):
        sizes[event] = 1e-300 if sizes[event] < 1e-300 else sizes[event]
        hazards[event] = own[event] / sizes[event]
    return shift


@kernel
def risk_set_means(timeline: Timeline, sums: Sums, columns: Floats, means: Floats) -> None:
    """Terms by events: each term's mean over the risk set."""
    values, risks, sizes = sums.by_row[_VALUES], sums.by_row[_RISK], sums.by_event[SIZE]
    for at in range(len(columns)):
        column, own = columns[at], means[at]
        for row in range(len(column)):
            values[row] = risks[row] * column[row]
        _sum_at_risk(timeline, sums, values, own)
        for event in range(len(own)):
            own[event] /= sizes[event]


@kernel
def expected_events(timeline: Timeline, sums: Sums, hazards: Floats) -> None:
    """Each row's expected events: the hazards of the risk sets that it is in, times its own."""
    steps, expected, followed = sums.by_row[_VALUES], sums.by_row[EXPECTED], sums.by_row[UNCENSORED]
    firsts, ends, n_rows = timeline.events[1], timeline.events[2], len(timeline.order)
    fill(steps, 0.0)
    for event in range(len(hazards)):
        spared = hazards[event] * sums.by_event[EFRON_SHARE, event]
        steps[np.uintp(firsts[event])] += hazards[event] - spared
        steps[np.uintp(ends[event])] += spared
    total = 0.0
    for row in range(n_rows):
        total += steps[row]
        expected[row] = total
    if timeline.has_competing:
        total, event = 0.0, len(hazards)
        for row in range(n_rows - 1, -1, -1):
            expected[row] += total * sums.by_row[_COMPETING_WEIGHT, row]
            if timeline.status[row] == EVENT:
                event -= 1
                total += hazards[event] * followed[row]
    relative = sums.by_row[RELATIVE]
    for row in range(n_rows):
        expected[row] *= relative[row]


@part
def _evaluate(
    data: Any, given: Floats, is_new: bool, parameters: Floats, gradient: Floats, curvature: Floats
) -> float:
    timeline, sums, columns, scratch, means = data
    weights, scores, observed = scratch[0], scratch[1], scratch[2]
    if is_new:
        for row in range(len(weights)):
            weights[row] = given[timeline.order[row]]
            observed[row] = weights[row] * (timeline.status[row] == EVENT)
        weigh_ties(timeline, sums, weights)
    combine(columns, parameters, scores)
    shift, value = sum_risk_sets(timeline, sums, weights, scores), -dot(observed, scores)
    own, sizes = sums.by_event[WEIGHT], sums.by_event[SIZE]
    for event in range(len(own)):
        value += own[event] * (log_of_positive(sizes[event]) + shift)
    expected_events(timeline, sums, sums.by_event[HAZARD])
    expected = sums.by_row[EXPECTED, : len(weights)]
    for row in range(len(weights)):
        expected[row] *= weights[row]
        scores[row] = expected[row] - observed[row]
    for at in range(len(columns)):
        gradient[at] = dot(columns[at], scores)
    if len(curvature):
        for at in range(len(columns)):
            fill(curvature[at], 0.0)
        risk_set_means(timeline, sums, columns, means)
        add_gram(curvature, 1.0, columns, expected)
        add_gram(curvature, -1.0, means, own)
    return value


@kernel
def descend_partial_likelihood(data: Any, problem: Problem) -> None:
    descend(_evaluate, data, problem)
