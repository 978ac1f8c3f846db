"""Rows sorted into blocks of one stratum, class and weight, so that popcounts are weighted counts.

A *sample* is the training rows, or one resample of them with each row repeated as often as it
was drawn. A *cell* is a stratum and a class. Each block starts on a new 64-bit word.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import kernel

WORD = 64
_SPARE_BLOCKS = 32


class Layout(NamedTuple):
    #: Samples by bits: the row that each bit stands for; any row in the padding after a block.
    rows: NDArray[np.int32]
    #: Samples by words: the bits that are not padding.
    filled: NDArray[np.uint64]
    #: Samples by blocks + 1: the word at which each block starts.
    first_word: NDArray[np.intp]
    #: The block at which each cell starts, and one entry more. Cell = stratum × classes + class.
    first_block: NDArray[np.intp]
    block_weight: NDArray[np.float64]
    row_weight: NDArray[np.float64]
    #: Samples by strata by classes: the weight in each cell.
    totals: NDArray[np.float64]
    #: There are too many distinct weights for a block each, so rows are weighed one by one.
    uneven: bool


def lay_out(
    y: NDArray[Any],
    weights: NDArray[np.float64] | None = None,
    strata: NDArray[Any] | None = None,
    times: NDArray[np.int32] | None = None,
) -> Layout:
    """``y`` and ``strata`` are numbered from 0; ``times`` is resamples by rows."""
    weights = np.ones(len(y)) if weights is None else np.array(weights, dtype=float)
    times = np.ones((1, len(y)), np.int32) if times is None else times
    n_classes, n_strata = int(y.max()) + 1, 1 if strata is None else int(strata.max()) + 1
    cell = y.astype(np.intp) + (0 if strata is None else n_classes * strata.astype(np.intp))

    kept = np.flatnonzero(weights)
    order = kept[np.lexsort((weights[kept], cell[kept]))]
    new_cell = _changes(cell[order])
    new_block = new_cell | _changes(weights[order])
    uneven = bool(new_block.sum() - new_cell.sum() > max(_SPARE_BLOCKS, len(order) // WORD))
    starts = np.flatnonzero(new_cell if uneven else new_block)

    most_words = int(times.sum(axis=1).max()) // WORD + len(starts) + 1
    layout = Layout(
        rows=np.zeros((len(times), most_words * WORD), np.int32),
        filled=np.zeros((len(times), most_words), np.uint64),
        first_word=np.zeros((len(times), len(starts) + 1), np.intp),
        first_block=np.searchsorted(cell[order[starts]], np.arange(n_strata * n_classes + 1)),
        block_weight=weights[order[starts]],
        row_weight=weights,
        totals=np.zeros((len(times), n_strata, n_classes)),
        uneven=uneven,
    )
    block_totals = np.zeros((len(times), len(starts)))
    _place_rows(layout, order, np.append(starts, len(order)), times, block_totals)
    np.add.at(layout.totals.reshape(len(times), -1).T, cell[order[starts]], block_totals.T)
    return layout


def _changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    is_new = np.ones(len(values), bool)
    is_new[1:] = values[1:] != values[:-1]
    return is_new


@kernel
def _place_rows(
    layout: Layout,
    order: NDArray[np.intp],
    starts: NDArray[np.intp],
    times: NDArray[np.int32],
    block_totals: NDArray[np.float64],
) -> None:
    for sample in range(len(times)):
        rows, bit = layout.rows[sample], 0
        for block in range(len(starts) - 1):
            first_bit, weight = bit, 0.0
            for position in range(starts[block], starts[block + 1]):
                row = order[position]
                drawn = times[sample, row]
                # Writing four copies regardless spares a branch that cannot be predicted.
                rows[bit] = rows[bit + 1] = rows[bit + 2] = rows[bit + 3] = row
                for copy in range(4, drawn):
                    rows[bit + copy] = row
                bit += drawn
                weight += drawn * layout.row_weight[row]
            block_totals[sample, block] = (
                weight if layout.uneven else (bit - first_bit) * layout.block_weight[block]
            )
            for start in range(first_bit, bit, WORD):
                padding = np.uint64(max(0, start + WORD - bit))
                layout.filled[sample, start // WORD] = ~np.uint64(0) >> padding
            bit += -bit % WORD
            layout.first_word[sample, block + 1] = bit // WORD
