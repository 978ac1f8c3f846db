"""Binned columns made ready for the kernel, in each sample of a layout."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import kernel
from cohortsift.information.columns import MOST_PLANE_LEVELS, Columns, tiled
from cohortsift.information.counting import Floats, Others, Tiles, count_margins
from cohortsift.information.lanes import LANES, lowest_bit
from cohortsift.information.layout import WORD, Layout
from cohortsift.information.packing import pack
from cohortsift.information.threads import spread

_CACHE_LINE = 64


@dataclass(frozen=True)
class Candidates:
    tiles: Tiles
    layout: Layout
    #: Tiles by lanes: the column in each, or -1.
    positions: NDArray[np.intp]

    @classmethod
    def of(cls, columns: Columns, layout: Layout, threads: int) -> "Candidates":
        parts = columns.parts
        held, positions = zip(*(tiled(part.positions) for part in parts), strict=True)
        n_levels = [
            part.n_levels[lanes].max(axis=1) for part, lanes in zip(parts, held, strict=True)
        ]
        first_level = np.concatenate([[0], *n_levels]).cumsum()
        first_plane = first_level - np.arange(len(first_level))
        first_tile = np.cumsum([0, *map(len, held)])
        n_samples, n_words = len(layout.rows), layout.first_word[:, -1].max()
        tiles = Tiles(
            _aligned((n_samples, first_plane[first_tile[-2]], n_words, LANES)),
            np.ascontiguousarray(columns.many.codes[held[-1]].transpose(0, 2, 1)),
            first_level,
            np.empty((n_samples, first_level[-1], layout.totals[0].size, LANES)),
        )
        for number, few in enumerate(columns.few):
            its_planes = first_plane[first_tile[number] : first_tile[number + 1] + 1]
            pack(few, held[number], its_planes, layout, tiles.planes, threads)

        def work(start: int, stop: int) -> None:
            count_margins(tiles, layout, np.empty((made.most_levels, LANES)), start, stop)

        made = cls(tiles, layout, np.concatenate(positions))
        n_jobs = n_samples * len(made.positions)
        spread(work, n_jobs, n_jobs * made.cycles_a_level, threads)
        return made

    @cached_property
    def n_levels(self) -> NDArray[np.intp]:
        """For each tile, the levels of the column that has most."""
        return self.tiles.first_level[1:] - self.tiles.first_level[:-1]

    @cached_property
    def most_levels(self) -> int:
        return int(self.n_levels.max())

    @cached_property
    def cycles_a_level(self) -> float:
        """Roughly what it costs to count one tile against one level of another variable."""
        n_words, n_cells = self.tiles.planes.shape[2], self.tiles.margins.shape[2]
        return float(self.n_levels.mean() * (5 * n_words + 50 * n_cells))

    @cached_property
    def tile_and_lane(self) -> NDArray[np.intp]:
        """Two rows, with an entry for each column."""
        places = np.empty(self.positions.max() + 2, np.intp)  # Spare lanes write to the last.
        places[self.positions.ravel()] = np.arange(self.positions.size)
        return np.array([places[:-1] // LANES, places[:-1] % LANES])

    def margins(self, samples: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats:
        """Columns by levels by cells. Past the levels of a column's tile, entries mean nothing."""
        tile, lane = self.tile_and_lane[:, columns]
        levels = self.tiles.first_level[tile, None] + np.arange(self.n_levels[tile].max())
        levels = np.minimum(levels, self.tiles.first_level[-1] - 1)
        return np.ascontiguousarray(self.tiles.margins[samples[:, None], levels, :, lane[:, None]])

    def as_others(self, samples: NDArray[np.intp], columns: NDArray[np.intp]) -> Others:
        """Some of the columns, each in its sample, to count all the rest against."""
        n_levels = self.most_levels
        if n_levels > MOST_PLANE_LEVELS:  # Room for so many is made only when it is needed.
            n_levels = self.n_levels[self.tile_and_lane[0, columns]].max()
        others, columns = self.room_for_others(samples, n_levels), np.ascontiguousarray(columns)
        copy_out(self.tiles, self.layout, self.tile_and_lane, columns, others, 0)
        return others

    def room_for_others(self, samples: NDArray[np.intp], n_levels: int) -> Others:
        return Others(
            samples,
            np.empty(len(samples), np.intp),
            np.empty((len(samples), n_levels - 1, self.tiles.planes.shape[2]), np.uint64),
            np.empty((len(samples), n_levels, self.tiles.margins.shape[2])),
        )


@kernel
def copy_out(
    tiles: Tiles,
    layout: Layout,
    tile_and_lane: NDArray[np.intp],
    columns: NDArray[np.intp],
    others: Others,
    start: int,
) -> None:
    """Fill ``others``, from ``start`` on, out of the lanes that hold those columns."""
    for other in range(start, len(columns)):
        sample = others.sample[other]
        tile, lane = tile_and_lane[0, columns[other]], tile_and_lane[1, columns[other]]
        first = tiles.first_level[tile]
        # A column with fewer levels than its tile has empty ones at the end, and can drop them.
        n_levels = 1
        for level in range(tiles.first_level[tile + 1] - first):
            for cell in range(tiles.margins.shape[2]):
                margin = tiles.margins[sample, first + level, cell, lane]
                others.margins[other, level, cell] = margin
                n_levels = level + 1 if margin > 0 else n_levels
        others.n_levels[other] = n_levels
        histogram_tile = tile - (len(tiles.first_level) - 1 - len(tiles.codes))
        for word in range(tiles.planes.shape[2]):
            for level in range(n_levels - 1):
                others.planes[other, level, word] = (
                    tiles.planes[sample, first - tile + level, word, lane]
                    if histogram_tile < 0
                    else np.uint64(0)
                )
            bits = layout.filled[sample, word] if histogram_tile >= 0 else np.uint64(0)
            while bits:
                bit = lowest_bit(bits)
                bits &= bits - np.uint64(1)
                level = tiles.codes[histogram_tile, layout.rows[sample, word * WORD + bit], lane]
                if level < n_levels - 1:
                    others.planes[other, level, word] |= np.uint64(1) << np.uint64(bit)


def _aligned(shape: tuple[int, ...]) -> NDArray[np.uint64]:
    """An empty array in which no vector straddles two cache lines."""
    size = math.prod(shape)
    padded = np.empty(size + _CACHE_LINE // 8, np.uint64)
    start = -padded.ctypes.data % _CACHE_LINE // 8
    return padded[start : start + size].reshape(shape)
