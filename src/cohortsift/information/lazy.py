"""Taking each pick, and Fleuret's lazy evaluation of CMIM.

A maximum only grows, so an old score is an upper bound. A tile is counted against the picks that it
has missed only while it could still hold the winner.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import inlined, kernel
from cohortsift.information.counting import Chance, Floats, Others, Tiles, sum_tables
from cohortsift.information.lanes import LANES
from cohortsift.information.layout import Layout
from cohortsift.information.measures import ROUNDING, Measures
from cohortsift.information.threads import spread
from cohortsift.information.tiles import copy_out


class Steps(NamedTuple):
    """Each is criteria by samples by steps."""

    picks: NDArray[np.intp]
    scores: Floats
    redundancy: Floats


@kernel
def take_best(
    scores: Floats,
    barred: Floats,
    redundancy: Floats,
    forced: int,
    criterion: int,
    step: int,
    picks: NDArray[np.intp],
    its_scores: Floats,
    its_redundancy: Floats,
) -> None:
    """In each sample, note and bar the first column that equals the highest but for rounding."""
    for sample in range(len(scores)):
        own, bars, pick = scores[sample], barred[sample], forced
        if forced < 0:
            highest, pick = -np.inf, 0
            for column in range(len(own)):
                if own[column] + bars[column] > highest:
                    highest = own[column] + bars[column]
            while own[pick] + bars[pick] < highest - ROUNDING:
                pick += 1
        picks[criterion, sample, step], its_scores[criterion, sample, step] = pick, own[pick]
        its_redundancy[criterion, sample, step] = redundancy[sample, pick] if step else 0.0
        bars[pick] = -np.inf


class _Columns(NamedTuple):
    """An entry for each column."""

    relevance: Floats
    #: The largest overlap with the picks that the column's tile has met.
    redundancy: Floats
    barred: Floats


class _Progress(NamedTuple):
    """An entry for each tile."""

    positions: NDArray[np.intp]
    n_met: NDArray[np.intp]
    #: No score in the tile is higher.
    bound: Floats


class _Step(NamedTuple):
    picks: NDArray[np.intp]
    #: The tiles to look at, the most promising first.
    order: NDArray[np.intp]
    #: One entry: a score that some column does reach. Threads share it without a lock, since
    #: any value that one of them writes is such a score.
    reached: Floats


class LazyOverlaps:
    """Raises ``redundancy`` in place, for one sample. The caller keeps ``barred`` current."""

    def __init__(self, measures: Measures, redundancy: Floats, barred: Floats) -> None:
        self._measures = measures
        self._columns = _Columns(measures.relevance[0], redundancy, barred)
        positions = measures.candidates.positions
        self._progress = _Progress(
            positions, np.zeros(len(positions), np.intp), np.empty(len(positions))
        )
        upper_bounds = measures.relevance[0] - redundancy + barred
        upper_bounds[positions].max(
            1, where=positions >= 0, initial=-np.inf, out=self._progress.bound
        )
        self._lanes = np.tile(np.arange(LANES), (len(positions), 1))
        self._n_tables = self._n_met = 0

    def update(self, picks: NDArray[np.intp], only: int | None = None) -> None:
        """Bring every column that could win up to date with the picks, or else ``only`` one."""
        measures, progress = self._measures, self._progress
        candidates, threads = measures.candidates, measures.threads
        order = (-progress.bound).argsort() if only is None else candidates.tile_and_lane[0, [only]]
        step = _Step(picks, order, np.array([-np.inf]))
        others = candidates.as_others(np.zeros(len(picks), np.intp), picks)
        counting = candidates.tiles, candidates.layout, others, measures.chance, self._lanes
        scale = measures.total.item(), measures.outcome_entropy.item()

        def work(start: int, stop: int) -> None:
            room = measures.scratch(), np.zeros((3, len(picks), LANES))
            share = start, stop, threads
            _catch_up(*counting, *room, *scale, self._columns, progress, step, *share)

        # What a step will cost is not known, so the last one stands for it.
        cycles = self._n_tables * int(others.n_levels[-1]) * candidates.cycles_a_level
        spread(work, threads, cycles, threads)
        n_met = int(progress.n_met.sum())
        self._n_tables, self._n_met = n_met - self._n_met, n_met

    def search(self, steps: Steps) -> None:
        """Make every pick, on one thread and without coming back to Python."""
        measures = self._measures
        candidates = self._measures.candidates
        depth = steps.picks.shape[2]
        others = candidates.room_for_others(np.zeros(depth, np.intp), candidates.most_levels)
        counting = candidates.tiles, candidates.layout, others, measures.chance, self._lanes
        room = measures.scratch(), np.zeros((3, depth, LANES))
        scale = measures.total.item(), measures.outcome_entropy.item()
        step = _Step(steps.picks[0, 0], (-self._progress.bound).argsort(), np.empty(1))
        standing = (
            measures.relevance.copy(),
            self._columns.barred[None],
            self._columns.redundancy[None],
        )
        given = *counting, *room, *scale, self._columns, self._progress
        _search(given, candidates.tile_and_lane, step, standing, steps)


@kernel
def _search(given: Any, places: NDArray[np.intp], step: _Step, standing: Any, steps: Steps) -> None:
    tiles, layout, others, columns, progress = given[0], given[1], given[2], given[9], given[10]
    scores, barred, redundancy = standing
    order, bound = step.order, progress.bound
    for count in range(len(step.picks)):
        if count:
            copy_out(tiles, layout, places, step.picks[:count], others, count - 1)
            step.reached[0] = -np.inf
            _catch_up(*given, _Step(step.picks[:count], order, step.reached), 0, 1, 1)  # type: ignore[call-arg]
            for column in range(len(columns.relevance)):
                scores[0, column] = columns.relevance[column] - columns.redundancy[column]
            for at in range(1, len(order)):  # Few tiles have moved.
                tile, before = order[at], at
                while before and bound[order[before - 1]] < bound[tile]:
                    order[before] = order[before - 1]
                    before -= 1
                order[before] = tile
        take_best(
            scores, barred, redundancy, -1, 0, count, steps.picks, steps.scores, steps.redundancy
        )


@kernel
def _catch_up(
    tiles: Tiles,
    layout: Layout,
    others: Others,
    chance: Chance,
    lanes: NDArray[np.intp],
    scratch: Floats,
    sums: Floats,
    total: float,
    outcome_entropy: float,
    columns: _Columns,
    progress: _Progress,
    step: _Step,
    start: int,
    stop: int,
    n_shares: int,
) -> None:
    """Threads take the tiles round-robin, as most of the work is in the first few."""
    for listed in range(len(step.order)):
        tile = step.order[listed]
        if not start <= listed % n_shares < stop:
            continue
        if progress.bound[tile] < step.reached[0] - ROUNDING:
            return
        while True:
            met = progress.n_met[tile]
            progress.bound[tile] = bound = _highest(columns, progress.positions[tile])
            if bound < step.reached[0] - ROUNDING:
                break
            if met == len(step.picks):
                step.reached[0] = max(step.reached[0], bound)
                break
            job = met * len(lanes) + tile
            sum_tables(tiles, layout, others, chance, lanes, scratch, sums, job, job + 1)
            for lane in range(LANES):
                column = progress.positions[tile, lane]
                if column >= 0:
                    without_y, with_y, by_chance = sums[0, met], sums[1, met], sums[2, met]
                    joint = (with_y[lane] - without_y[lane] - by_chance[lane]) / total
                    apart = columns.relevance[column] + columns.relevance[step.picks[met]]
                    overlap = apart - joint - outcome_entropy
                    columns.redundancy[column] = max(columns.redundancy[column], overlap)
            progress.n_met[tile] += 1


@inlined
def _highest(columns: _Columns, positions: NDArray[np.intp]) -> float:
    highest = -np.inf
    for column in positions:
        if column >= 0:
            score = columns.relevance[column] - columns.redundancy[column]
            highest = max(highest, score + columns.barred[column])
    return highest
