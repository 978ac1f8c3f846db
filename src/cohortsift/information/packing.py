"""From bytes to bit planes: for each level but a column's last, a bit for each row that has it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import inlined, kernel, read_only
from cohortsift.information.columns import FewLevels
from cohortsift.information.lanes import (
    LANES,
    equal,
    everywhere,
    load,
    prefetch,
    store,
    transpose,
    widened,
)
from cohortsift.information.layout import WORD, Layout
from cohortsift.information.threads import spread

_FOUR_MISSING_CALLS = 0b01010101
#: Of an array that has a line for each row, this many tiles are read at a time.
_TILES_AT_ONCE = 256
_BYTES_AHEAD = 192
_PLANES_AHEAD = 8


class _Source(NamedTuple):
    data: NDArray[np.uint8]
    by_column: bool
    two_bits: bool
    #: Tiles by lanes.
    places: NDArray[np.intp]
    #: Tiles by levels by lanes.
    values: NDArray[np.uint8]
    first_plane: NDArray[np.intp]
    #: Samples by bits: where in a column each bit's row stands.
    rows: NDArray[np.int32]
    filled: NDArray[np.uint64]


def pack(
    columns: FewLevels,
    held: NDArray[np.intp],
    first_plane: NDArray[np.intp],
    layout: Layout,
    planes: NDArray[np.uint64],
    threads: int,
) -> None:
    """Fill ``planes`` (samples, planes, words, lanes) for the tiles that hold these columns."""
    rows, n_bytes = layout.rows, columns.data.shape[1]
    if columns.people is not None:
        rows = np.where(columns.people < 0, 4 * n_bytes, columns.people).astype(np.int32)[rows]
    source = _Source(
        read_only(columns.data),
        columns.by_column,
        columns.people is not None,
        columns.places[held],
        np.ascontiguousarray(columns.values.take(held, axis=0).transpose(0, 2, 1)),
        first_plane,
        rows,
        layout.filled,
    )
    n_samples = len(planes)
    over_samples = n_samples > len(held)

    def work(start: int, stop: int) -> None:
        # One line more than the data has: the calls of people who have none.
        turned = np.full((n_bytes + 1 if source.by_column else 1, LANES), _FOUR_MISSING_CALLS, "u1")
        spans = (0, len(held), start, stop) if over_samples else (start, stop, 0, n_samples)
        _pack_tiles(source, planes, turned, np.empty((WORD, LANES), np.uint8), *spans)

    spread(work, n_samples if over_samples else len(held), 5 * len(held) * rows.size, threads)


@kernel
def _pack_tiles(
    source: _Source,
    planes: NDArray[np.uint64],
    turned: NDArray[np.uint8],
    gathered: NDArray[np.uint8],
    first_tile: int,
    last_tile: int,
    first_sample: int,
    last_sample: int,
) -> None:
    n_together = 1 if source.by_column else _TILES_AT_ONCE
    for start in range(first_tile, last_tile, n_together):
        if source.by_column:
            _interleave(source.data, source.places[start], turned)
        for sample in range(first_sample, last_sample):
            for word in range(planes.shape[2]):
                rows = source.rows[sample, word * WORD :]
                for tile in range(start, min(start + n_together, last_tile)):
                    _gather(source, tile, rows, turned, gathered)
                    first = source.first_plane[tile]
                    for level in range(source.first_plane[tile + 1] - first):
                        bits = _bits_where(gathered, load(source.values, (tile, level)))
                        bits = bits & source.filled[sample, word]
                        store(planes, (sample, first + level, word), bits)
                        prefetch(planes, (sample, first + level + _PLANES_AHEAD, word, 0))
                        prefetch(planes, (sample, first + level + _PLANES_AHEAD, word, LANES // 2))


@inlined
def _interleave(
    data: NDArray[np.uint8], lines: NDArray[np.intp], turned: NDArray[np.uint8]
) -> None:
    """Copy sixteen lines so that they stand side by side."""
    n_bytes = data.shape[1]
    if n_bytes >= LANES:
        for start in range(0, n_bytes, LANES):
            transpose(data, lines, min(start, n_bytes - LANES), turned)
    else:
        for lane in range(LANES):
            for byte in range(n_bytes):
                turned[byte, lane] = data[lines[lane], byte]


@inlined
def _gather(
    source: _Source,
    tile: int,
    rows: NDArray[np.int32],
    turned: NDArray[np.uint8],
    gathered: NDArray[np.uint8],
) -> None:
    """Bring the rows of one word together, a byte for each value."""
    if source.two_bits:
        for bit in range(WORD):
            four_calls = load(turned, (rows[bit] >> 2,))
            store(gathered, (bit,), (four_calls >> 2 * (rows[bit] & 3)) & 3)
    elif source.by_column:
        for bit in range(WORD):
            store(gathered, (bit,), load(turned, (rows[bit],)))
    else:
        place = source.places[tile, 0]
        for bit in range(WORD):
            store(gathered, (bit,), load(source.data, (rows[bit], place)))
        # Sixty-four rows are more streams than the processor follows by itself.
        for bit in range(tile % 4, WORD, 4):
            prefetch(source.data, (rows[bit], place + _BYTES_AHEAD))


@inlined
def _bits_where(gathered: NDArray[np.uint8], value: NDArray[np.uint8]) -> NDArray[np.uint64]:
    word: NDArray[np.uint64] = everywhere(np.uint64(0))
    for byte in range(8):
        bits = everywhere(np.uint8(0))
        for bit in range(7, -1, -1):
            bits = bits + bits - equal(load(gathered, (8 * byte + bit,)), value)
        word = word | (widened(bits) << 8 * byte)
    return word
