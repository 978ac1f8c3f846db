"""The counting kernel: the table over (X, W, Y) in each stratum, and its entropies.

X is a tile of sixteen candidates and W one other variable. A count is the popcount of two bit
planes ANDed, or comes from a histogram where X has many levels. The last level of X and of W
has no plane: its counts are what the margins leave over.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import inlined, kernel
from cohortsift.information.lanes import (
    LANES,
    at_least,
    bits_of,
    everywhere,
    float_with_bits,
    load,
    lowest_bit,
    multiply_add,
    popcount,
    prefetch,
    store,
)
from cohortsift.information.layout import WORD, Layout

Floats = NDArray[np.float64]


class Tiles(NamedTuple):
    """The candidates. Tiles of bit planes come first, then those for the histogram."""

    #: Samples by planes by words by lanes. Tile t starts at plane ``first_level[t] − t``.
    planes: NDArray[np.uint64]
    #: Histogram tiles by rows by lanes.
    codes: NDArray[np.int32]
    #: Where each tile's levels start in ``margins``, and one entry more.
    first_level: NDArray[np.intp]
    #: Samples by levels by cells by lanes: the weight of each level.
    margins: Floats


class Others(NamedTuple):
    """The variables W, each in one of the samples."""

    sample: NDArray[np.intp]
    n_levels: NDArray[np.intp]
    #: Others by levels by words.
    planes: NDArray[np.uint64]
    #: Others by levels by cells.
    margins: Floats


class Chance(NamedTuple):
    """The information, times its weight, that a level has about Y by chance alone."""

    #: Samples by strata by the level's size in independent rows; no samples if not wanted.
    by_size: Floats
    #: For each sample, the weight of one independent row.
    unit: Floats


@kernel
def count_margins(tiles: Tiles, layout: Layout, counts: Floats, start: int, stop: int) -> None:
    """Fill ``tiles.margins``; jobs run over samples, then tiles."""
    n_tiles, n_classes = len(tiles.first_level) - 1, layout.totals.shape[2]
    for job in range(start, stop):
        sample, tile = job // n_tiles, job % n_tiles
        first = tiles.first_level[tile]
        for cell in range(tiles.margins.shape[2]):
            total = layout.totals[sample, cell // n_classes, cell % n_classes]
            _count(tiles, tile, layout, sample, cell, layout.filled[sample], total, counts)
            for level in range(tiles.first_level[tile + 1] - first):
                store(tiles.margins, (sample, first + level, cell), load(counts, (level,)))


@kernel
def sum_tables(
    tiles: Tiles,
    layout: Layout,
    others: Others,
    chance: Chance,
    places: NDArray[np.intp],
    scratch: Floats,
    sums: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill ``sums``: Σ n·log₂ n over (X, W) and over (X, W, Y), and the sum of ``chance``.

    Jobs run over others, then tiles. ``sums`` is 3 by others by places, and ``places`` is tiles
    by lanes: where a lane's result goes, or -1. ``scratch`` is classes + 2 by levels by lanes.
    """
    _, n_strata, n_classes = layout.totals.shape
    counts, pooled = scratch[n_classes], scratch[n_classes + 1]
    for job in range(start, stop):
        other, tile = job // len(places), job % len(places)
        sample = others.sample[other]
        first = tiles.first_level[tile]
        n_levels = tiles.first_level[tile + 1] - first
        without_y = with_y = by_chance = everywhere(0.0)
        for stratum in range(n_strata):
            for y in range(n_classes):
                for x in range(n_levels):
                    margin = load(tiles.margins, (sample, first + x, stratum * n_classes + y))
                    store(scratch, (y, x), margin)
            for w in range(others.n_levels[other]):
                for x in range(n_levels):
                    store(pooled, (x,), everywhere(0.0))
                for y in range(n_classes):
                    cell = stratum * n_classes + y
                    total = others.margins[other, w, cell]
                    if total <= 0:
                        continue
                    found = left_over = scratch[y]
                    if w < others.n_levels[other] - 1:
                        found, among = counts, others.planes[other, w]
                        _count(tiles, tile, layout, sample, cell, among, total, counts)
                    for x in range(n_levels):
                        count = load(found, (x,))
                        store(left_over, (x,), load(left_over, (x,)) - count)
                        store(pooled, (x,), load(pooled, (x,)) + count)
                        with_y += _n_log_n(count)
                for x in range(n_levels):
                    without_y += _n_log_n(load(pooled, (x,)))
                if len(chance.by_size):
                    by_size = chance.by_size[sample, stratum]
                    by_chance += _by_chance(pooled, n_levels, by_size, chance.unit[sample], counts)
        store(counts, (0,), without_y)
        store(counts, (1,), with_y)
        store(counts, (2,), by_chance)
        for lane in range(LANES):
            place = places[tile, lane]
            if place >= 0:
                for kind in range(len(sums)):
                    sums[kind, other, place] = counts[kind, lane]


@inlined
def _count(
    tiles: Tiles,
    tile: int,
    layout: Layout,
    sample: int,
    cell: int,
    among: NDArray[np.uint64],
    total: float,
    counts: Floats,
) -> None:
    """The weight of each level of X among some rows of a cell, which weigh ``total``."""
    n_levels = tiles.first_level[tile + 1] - tiles.first_level[tile]
    first_word = layout.first_word[sample]
    first_block, last_block = layout.first_block[cell], layout.first_block[cell + 1]
    histogram_tile = tile - (len(tiles.first_level) - 1 - len(tiles.codes))
    if histogram_tile >= 0:
        for level in range(n_levels):
            store(counts, (level,), everywhere(0.0))
        for word in range(first_word[first_block], first_word[last_block]):
            bits = among[word]
            while bits:
                row = layout.rows[sample, word * WORD + lowest_bit(bits)]
                bits &= bits - np.uint64(1)
                weight = layout.row_weight[row]
                for lane in range(LANES):
                    counts[np.uint32(tiles.codes[histogram_tile, row, lane]), lane] += weight
        return

    rest = everywhere(total)
    for level in range(n_levels - 1):
        plane = tiles.first_level[tile] - tile + level
        count = everywhere(0.0)
        for block in range(first_block, last_block):
            words = range(np.uint64(first_word[block]), np.uint64(first_word[block + 1]))
            if not layout.uneven:
                ones = everywhere(np.uint64(0))
                for word in words:
                    # The next tile's word: memory is then read while this tile is counted.
                    prefetch(tiles.planes, (sample, plane + n_levels - 1, word, 0))
                    prefetch(tiles.planes, (sample, plane + n_levels - 1, word, LANES // 2))
                    ones += popcount(load(tiles.planes, (sample, plane, word)) & among[word])
                count += _as_float(ones) * layout.block_weight[block]
                continue
            for word in words:
                has_level, bits = load(tiles.planes, (sample, plane, word)), among[word]
                while bits:
                    bit = lowest_bit(bits)
                    bits &= bits - np.uint64(1)
                    weight = layout.row_weight[layout.rows[sample, np.int64(word) * WORD + bit]]
                    count = multiply_add(_as_float((has_level >> bit) & 1), weight, count)
        store(counts, (level,), count)
        rest -= count
    store(counts, (n_levels - 1,), rest)


@inlined
def _by_chance(pooled: Floats, n_levels: int, by_size: Floats, unit: float, sums: Floats) -> Any:
    for lane in range(LANES):
        total = 0.0
        for level in range(n_levels):
            size = max(pooled[level, lane] / unit, 0.0)
            total += min(size, 1.0) * by_size[min(max(int(size + 0.5), 1), len(by_size) - 1)]
        sums[0, lane] = total
    return load(sums, (0,))


_TWO_TO_52_BITS = 0x4330000000000000
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_ONE_BITS = 0x3FF0000000000000
#: log₂ m = (2 / ln 2) · (s + s³/3 + s⁵/5 + …) with s = (m − 1) / (m + 1); highest power first.
_SERIES = tuple(2 / math.log(2) / power for power in range(17, 0, -2))


@inlined
def _as_float(whole: Any) -> Any:
    """Exact below 2⁵². AVX2 has no instruction for it."""
    return float_with_bits(whole | _TWO_TO_52_BITS) - 2.0**52


@inlined
def _n_log_n(count: Any) -> Any:
    """n·log₂ n to the last few bits, and 0 at 0. On vectors this is as quick as a look-up table,
    and it serves weighted counts too."""
    count = at_least(count, 0.0)
    # Split the count into 2^exponent · m, with m between √½ and √2.
    exponent = (bits_of(count) + (_ONE_BITS - _ROOT_HALF_BITS)) >> 52
    m = float_with_bits(bits_of(count) - (exponent << 52) + _ONE_BITS)
    s = (m - 1.0) / (m + 1.0)
    square, series = s * s, everywhere(_SERIES[0])
    for term in range(1, len(_SERIES)):
        series = multiply_add(series, square, _SERIES[term])
    return count * multiply_add(series, s, _as_float(exponent) - 1023.0)
