"""Information in bits, within strata, for every candidate in every sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import kernel
from cohortsift.information.bias import chance_of_outcome, sum_chance_of_pairs
from cohortsift.information.columns import Columns
from cohortsift.information.counting import Chance, Floats, Others, sum_tables
from cohortsift.information.lanes import LANES
from cohortsift.information.layout import Layout, lay_out
from cohortsift.information.threads import spread, thread_count
from cohortsift.information.tiles import Candidates

#: Bits. Rounding errors stay far below this, and no cohort can measure so small a difference.
ROUNDING = 1e-12


@dataclass
class Pair:
    """What the criteria ask about candidates X and a pick W. Arrays are picks by candidates."""

    #: I(X,W;Y)
    joint: Floats
    #: H(X,W,Y)
    entropy: Floats
    #: I(X;W)
    mutual: Floats
    #: I(X;Y) and I(W;Y)
    relevance: Floats
    pick_relevance: Floats

    @property
    def overlap(self) -> Floats:
        """I(X;W) − I(X;W|Y), which is I(X;Y) − I(X;Y|W). Below zero, the two say more together."""
        return self.relevance + self.pick_relevance - self.joint


class Measures:
    """The candidates' information about the outcome, alone and beside one another.

    With ``units`` (see ``bias.row_units``) each information is less its mean under permutation;
    I(X;W), which is slow to correct and which few criteria use, only if ``correct_mutual``.
    """

    def __init__(
        self,
        columns: Columns,
        layout: Layout,
        threads: int,
        units: Floats | None = None,
        *,
        correct_mutual: bool = True,
    ) -> None:
        self.candidates = Candidates.of(columns, layout, threads)
        self.threads = threads
        self._correct_mutual = units is not None and correct_mutual
        self.chance = Chance(np.empty((0, 0, 0)), np.empty(0))
        if units is not None:
            self.chance = chance_of_outcome(layout.totals, units)
        self._stratum_totals = layout.totals.sum(axis=2)
        self.total = self._stratum_totals.sum(axis=1, keepdims=True).clip(min=1e-300)
        strata_sum = _sum_n_log_n(self._stratum_totals)
        n_samples = len(layout.totals)
        cells = layout.totals.reshape(n_samples, -1)
        self.outcome_entropy = (strata_sum - _sum_n_log_n(cells)) / self.total
        self._of_samples = np.hstack([strata_sum, 1 / self.total, self.outcome_entropy])
        self._n_columns = columns.n_columns

        constant = Others(
            np.arange(n_samples),
            np.ones(n_samples, np.intp),
            np.empty((n_samples, 0, 0), np.uint64),
            cells[:, None],
        )
        #: H(X) and I(X;Y): samples by columns.
        nothing = np.zeros((n_samples, self._n_columns))
        relevance, _, negative = self._in_bits(constant, np.zeros(n_samples, np.intp), nothing)
        self.entropy = -negative  # I(X;W) is H(X) + H(W) − H(X,W), and those two were given as 0.
        self.varies = self.entropy > ROUNDING
        self.relevance: Floats = np.where(self.varies & (abs(relevance) > ROUNDING), relevance, 0)

    def beside(
        self, samples: NDArray[np.intp], picks: NDArray[np.intp]
    ) -> tuple[Floats, Floats, Floats]:
        """I(X,W;Y), H(X,W,Y) and I(X;W) for each pick W in its sample, and every column X."""
        others = self.candidates.as_others(samples, picks := np.ascontiguousarray(picks))
        joint, entropy, mutual = self._in_bits(others, picks, self.entropy)
        if self._correct_mutual:
            mutual -= self._chance_of_pairs(others) / self.total[samples]
        return joint, entropy, mutual

    def scratch(self) -> Floats:
        """Room for one thread in ``sum_tables``."""
        n_classes = self.candidates.layout.totals.shape[2]
        return np.empty((n_classes + 2, max(self.candidates.most_levels, 3), LANES))

    def _in_bits(
        self, others: Others, picks: NDArray[np.intp], entropy: Floats
    ) -> tuple[Floats, Floats, Floats]:
        candidates, samples = self.candidates, others.sample
        sums = np.empty((3, len(samples), self._n_columns))
        given = candidates.tiles, candidates.layout, others, self.chance, candidates.positions
        self._run(lambda *span: sum_tables(*given, self.scratch(), sums, *span), others)
        _to_bits(sums, samples, picks, self._of_samples, entropy)
        return sums[2], sums[1], sums[0]

    def _chance_of_pairs(self, others: Others) -> Floats:
        sums = np.zeros((len(others.sample), self._n_columns))
        tiles, places = self.candidates.tiles, self.candidates.positions
        given = tiles, self._stratum_totals, others, self.chance.unit, places, sums
        self._run(lambda *span: sum_chance_of_pairs(*given, *span), others)
        return sums

    def _run(self, work: Any, others: Others) -> None:
        n_tiles = len(self.candidates.positions)
        cycles = n_tiles * sum(others.n_levels.tolist()) * self.candidates.cycles_a_level
        spread(work, len(others.sample) * n_tiles, cycles, self.threads)


@kernel
def _to_bits(
    sums: Floats,
    samples: NDArray[np.intp],
    picks: NDArray[np.intp],
    of_samples: Floats,
    entropy: Floats,
) -> None:
    """In place: from what ``sum_tables`` gives to I(X;W), H(X,W,Y) and I(X,W;Y)."""
    for other in range(len(samples)):
        own, alone = of_samples[samples[other]], entropy[samples[other]]
        strata_sum, share, of_outcome, of_pick = own[0], own[1], own[2], alone[picks[other]]
        first, second, third = sums[0, other], sums[1, other], sums[2, other]
        for at in range(len(alone)):
            of_pair, with_y = (strata_sum - first[at]) * share, (strata_sum - second[at]) * share
            first[at] = alone[at] - of_pair + of_pick
            # Only where a resample has lost all but one class can this be 0; DISR divides by it.
            second[at] = with_y if with_y > ROUNDING else ROUNDING
            third[at] = of_pair - with_y + of_outcome - third[at] * share


def _sum_n_log_n(counts: Floats) -> Floats:
    sums: Floats = (counts * np.log2(np.where(counts > 0, counts, 1))).sum(axis=1, keepdims=True)
    return sums


def mutual_information(
    codes: NDArray[Any],
    n_levels: NDArray[Any],
    other: NDArray[Any],
    weights: NDArray[np.float64] | None = None,
    *,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """Bits for each column of ``codes`` (rows by columns, levels from 0) against ``other``.

    >>> codes = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> mutual_information(codes, np.array([2, 2]), np.array([5, 5, 7, 7])).round(12)
    array([1., 0.])
    """
    n_levels = np.asarray(n_levels, dtype=np.intp)
    if codes.shape != (len(other), len(n_levels)):
        raise ValueError("codes must have a row for each of other, and a column for each n_levels.")
    if codes.min() < 0 or (codes.max(axis=0) >= n_levels).any():
        raise ValueError("Codes must be at least 0, and below their column's n_levels.")
    layout = lay_out(np.unique(other, return_inverse=True)[1], weights)
    measures = Measures(Columns.of_codes(codes.T, n_levels), layout, thread_count(n_jobs))
    return np.asarray(measures.relevance[0])
