"""The greedy search: one loop for every criterion, run on many samples at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from cohortsift.information.counting import Floats
from cohortsift.information.criteria import Criterion
from cohortsift.information.lazy import LazyOverlaps, Steps, take_best
from cohortsift.information.measures import ROUNDING, Measures, Pair

#: Added to the score of a constant column, to put it after every column that varies.
_LAST = -1e300
#: In cycles. Below this cost of a step, Python's share of CMIM outweighs what threads would save.
MOST_FOR_ONE_CALL = 1_000_000


@dataclass(frozen=True)
class Bonus:
    """Added to each column's relevance, and to its redundancy with a given pick. Finite."""

    relevance: Floats
    redundancy: Callable[[int], Floats]


def search(
    measures: Measures,
    criteria: Sequence[Criterion],
    depth: int,
    forced: Sequence[int] | NDArray[np.intp] = (),
    bonus: Bonus | None = None,
) -> Steps:
    """Pick ``depth`` columns by each criterion in each sample, the forced ones first."""
    pairs = _Pairs(measures, bonus, depth, shared=len(criteria) > 1)
    n_samples = len(measures.relevance)
    shape = (len(criteria), n_samples, depth)
    steps = Steps(np.empty(shape, np.intp), np.zeros(shape), np.zeros(shape))
    samples = np.arange(n_samples)
    cycles = measures.candidates.n_levels.sum() * measures.candidates.cycles_a_level
    # The shortcut's kernel works in one sample, and knows no bonus.
    plain_cmim = shape[:2] == (1, 1) and criteria[0].pooled_by == "max" and not bonus
    tallies = [
        (_LazyTally if plain_cmim else _Tally)(criterion, pairs, steps.picks[number])
        for number, criterion in enumerate(criteria)
        if criterion.redundancy
    ]
    greedy = [number for number, criterion in enumerate(criteria) if criterion.redundancy]
    for number in set(range(len(criteria))).difference(greedy):
        steps.picks[number] = _by_relevance(pairs.relevance, measures.varies, forced, depth)
        steps.scores[number] = np.take_along_axis(pairs.relevance, steps.picks[number], 1)

    in_one_call = plain_cmim and not len(forced) and cycles < MOST_FOR_ONE_CALL
    if in_one_call:
        cast(_LazyTally, tallies[0]).overlaps.search(steps)
    for step in range(depth if greedy and not in_one_call else 0):
        if step and pairs.shared:
            pairs.prepare(steps.picks[greedy, :, step - 1])
        for number, tally in zip(greedy, tallies, strict=True):
            only = int(forced[step]) if step < len(forced) else None
            standing = tally.scores(step, only), tally.barred, tally.redundancy
            take_best(*standing, -1 if only is None else only, number, step, *steps)
    for number in greedy:
        if criteria[number].pooled_by == "mean":
            steps.redundancy[number, :, 1:] /= np.arange(1, depth)

    constant = ~measures.varies[samples[:, None], steps.picks]
    for figures in (steps.scores, steps.redundancy):
        figures[constant | (abs(figures) < ROUNDING)] = 0
    return steps


def _by_relevance(
    relevance: Floats,
    varies: NDArray[np.bool_],
    forced: Sequence[int] | NDArray[np.intp],
    depth: int,
) -> NDArray[np.intp]:
    """The first columns in order: with no redundancy, one sort does the work of every step."""
    keys = np.where(varies, -relevance, -_LAST)
    keys[:, forced] = _LAST * np.arange(len(forced), 0, -1)
    order = np.argsort(keys)
    rising, n_columns = keys[np.arange(len(keys))[:, None], order], keys.shape[1]
    order[:, 1:] += (rising[:, 1:] - rising[:, :-1] > ROUNDING).cumsum(axis=1) * n_columns
    ordered: NDArray[np.intp] = np.sort(order)[:, :depth] % n_columns
    return ordered


class _Pairs:
    """Each pick's measures against all candidates, kept if another criterion may ask again."""

    def __init__(self, measures: Measures, bonus: Bonus | None, depth: int, shared: bool) -> None:
        self.measures, self.shared, self._bonus = measures, shared, bonus
        self.relevance = measures.relevance + (bonus.relevance if bonus else 0)
        self._samples = np.arange(len(self.relevance))
        self._slot = np.full(self.relevance.shape if shared else 0, -1)
        self._kept = np.empty((3, 2 * depth * len(self._slot), self.relevance.shape[1]))
        self._n_kept = 0

    def prepare(self, picks: NDArray[np.intp]) -> None:
        """Measure those of the picks, criteria by samples, that are new to their sample."""
        new = np.zeros(self._slot.shape, bool)
        new[self._samples, picks] = self._slot[self._samples, picks] < 0
        samples, columns = (np.ascontiguousarray(each) for each in np.nonzero(new))
        start, stop = self._n_kept, self._n_kept + len(samples)
        if stop == start:
            return
        if stop > self._kept.shape[1]:
            larger = np.empty((3, 2 * stop, self._kept.shape[2]))
            larger[:, :start] = self._kept[:, :start]
            self._kept = larger
        for kept, found in zip(self._kept, self.measures.beside(samples, columns), strict=True):
            kept[start:stop] = found
        self._slot[samples, columns] = np.arange(start, stop)
        self._n_kept = stop

    def of(self, picks: NDArray[np.intp]) -> Pair:
        """A pick for each sample."""
        samples = self._samples
        if self.shared:
            joint, entropy, mutual = self._kept.take(self._slot[samples, picks], axis=1)
        else:
            joint, entropy, mutual = self.measures.beside(samples, picks)
        if self._bonus:
            repeated = np.array([self._bonus.redundancy(pick) for pick in picks.tolist()])
            joint, mutual = joint + self._bonus.relevance - repeated, mutual + repeated
        of_picks = self.measures.relevance[samples, picks, None]
        return Pair(joint, entropy, mutual, self.relevance, of_picks)


class _Tally:
    """One criterion's running terms for every candidate."""

    def __init__(self, criterion: Criterion, pairs: _Pairs, picks: NDArray[np.intp]) -> None:
        assert criterion.redundancy
        self._criterion, self._term = criterion, criterion.redundancy
        self._pairs, self._picks = pairs, picks
        self.redundancy = np.full_like(
            pairs.relevance, -np.inf if criterion.pooled_by == "max" else 0
        )
        self._gain = np.zeros_like(pairs.relevance)
        #: Added to the scores before choosing.
        self.barred = np.where(pairs.measures.varies, 0, _LAST)

    def scores(self, step: int, only: int | None = None) -> Floats:
        """Take the last pick in, and score every candidate, or at least ``only``."""
        if step == 0:
            return self._pairs.relevance
        pair = self._pairs.of(self._picks[:, step - 1])
        pool = np.maximum if self._criterion.pooled_by == "max" else np.add
        pool(self.redundancy, self._term(pair), out=self.redundancy)
        if self._criterion.gain:
            self._gain += self._criterion.gain(pair)
            return self._gain
        return self._pairs.relevance - self.redundancy / (
            step if self._criterion.pooled_by == "mean" else 1
        )


class _LazyTally(_Tally):
    """CMIM in one sample. A score that cannot win may be left too high."""

    def __init__(self, criterion: Criterion, pairs: _Pairs, picks: NDArray[np.intp]) -> None:
        super().__init__(criterion, pairs, picks)
        # Start from the term's floor, which it has at a very low overlap: 0 if it is capped.
        nothing = np.zeros_like(pairs.relevance)
        self.redundancy = self._term(Pair(nothing - _LAST / 2, nothing, nothing, nothing, nothing))
        self.overlaps = LazyOverlaps(pairs.measures, self.redundancy[0], self.barred[0])

    def scores(self, step: int, only: int | None = None) -> Floats:
        if step == 0:
            return self._pairs.relevance
        if only is not None:  # Even a constant must then be brought up to date.
            self.barred[:, only] = 0
        self.overlaps.update(self._picks[0, :step], only)
        return self._pairs.relevance - self.redundancy
