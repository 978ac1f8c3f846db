"""Sure independence screening of the variants, where there are too many to unpack them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.association.scan import centred_sums
from cohortsift.information.threads import thread_count
from cohortsift.selection.base import Training
from cohortsift.selection.guided.row_weights import RowWeights, held_out_shares
from cohortsift.stats.newton import Floats

#: Up to this many genotypes, all are unpacked.
MOST_UNPACKED = 20_000_000
#: Each list of leaders has about so many genotypes, within these numbers of variants.
_A_LIST, _LEADERS = 1_000_000, (120, 500)
#: The variants are cut into this many stretches for each leader.
_STRETCHES = 4
_TO_SHUFFLE_BY = 32


@dataclass(frozen=True)
class Shortlist:
    #: Positions in the table, rising. Whatever is no packed genotype is among them.
    kept: NDArray[np.intp]
    #: How many variables each stands for.
    stands_for: Floats
    #: The calibration's folds, if variants were left out.
    shares: list[Floats]

    @classmethod
    def of(
        cls,
        training: Training,
        row_weights: RowWeights,
        k: int,
        forced: Sequence[int],
        seed: int | None,
    ) -> Self:
        """Each fold adds its own leaders, or its held-out rows would have chosen its candidates.

        A random sample of the rest shows how little is to be expected of a variant.
        """
        table = training.table
        (n_rows, n_variables), n_dense = table.shape, table.dense.shape[1]
        n_variants = n_variables - n_dense
        n_leaders = max(int(np.clip(_A_LIST // n_rows, *_LEADERS)), k)
        if n_rows * n_variants <= MOST_UNPACKED or n_variants <= 2 * _STRETCHES * n_leaders:
            return cls(np.arange(n_variables), np.ones(n_variables), [])
        shuffled = n_dense + np.random.default_rng(seed).permutation(n_variants)
        values = np.nan_to_num(table.select(shuffled[:_TO_SHUFFLE_BY]).dense).astype(float)
        shares = list(
            held_out_shares(
                values, training.outcome.order, row_weights.copies, training.groups, seed
            )
        )
        stands_for = np.zeros(n_variables)
        stands_for[:n_dense] = stands_for[list(forced)] = 1
        for strengths in _strengths(training, row_weights, shares):
            stands_for[n_dense + _leaders(strengths, n_leaders)] = 1
        rest = shuffled[stands_for[shuffled] == 0]
        stands_for[rest[:n_leaders]] = max(len(rest) / n_leaders, 1)
        return cls(kept := np.flatnonzero(stands_for), stands_for[kept], shares)


def _strengths(training: Training, row_weights: RowWeights, shares: list[Floats]) -> list[Floats]:
    """In proportion to each variant's z²: in all the rows, and in those that each fold keeps."""
    table, target, columns = training.table, row_weights.target, []
    for weights in (
        row_weights.adjusted * (1 - share) for share in [np.zeros(len(table)), *shares]
    ):
        if target.varies(weights):
            response, working = target.working_response(weights / weights.sum())
            columns.append(working[:, None] * response)
    n_dense = table.dense.shape[1]
    variants = replace(
        table,
        dense=table.dense[:, :0],
        names=table.names[n_dense:],
        nominal=table.nominal[n_dense:],
        genotype=table.genotype[n_dense:],
    )
    # The spread is that under the rows' own weights, which no fold's outcome has a part in.
    products, squares, _ = centred_sums(
        variants, row_weights.as_sampled, np.hstack(columns), thread_count(None)
    )
    return [
        (each**2).sum(axis=1) / squares.clip(1e-300) for each in np.hsplit(products, len(columns))
    ]


def _leaders(strengths: Floats, count: int) -> NDArray[np.intp]:
    """The best, and the best of each good stretch, so that one locus cannot fill the list."""
    order = np.argsort(-strengths, kind="stable")
    firsts = np.unique(order * (_STRETCHES * count) // len(order), return_index=True)[1]
    return np.append(order[:count], order[np.sort(firsts)[:count]])
