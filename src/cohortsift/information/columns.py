"""The two forms in which binned columns wait to be counted, sixteen to a tile."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.information.lanes import LANES

#: Up to this many levels, bit planes count faster than a histogram.
MOST_PLANE_LEVELS = 16


@dataclass(frozen=True)
class FewLevels:
    """Columns in which a level is a byte, or two bits of one. They will become bit planes."""

    #: C-contiguous, and never copied: it may be the caller's array or a memory map.
    data: NDArray[np.uint8]
    #: Whether ``data`` has a line for each column, rather than for each row.
    by_column: bool
    #: Each column's position in the table; -1 for one that is counted elsewhere.
    positions: NDArray[np.intp]
    #: Each column's place in ``data``. Unless ``by_column``, all of them in order, and 16 or more.
    places: NDArray[np.intp]
    n_levels: NDArray[np.intp]
    #: Columns by levels: what stands for each level, then something that the column never holds.
    #: The last level is whatever the others are not.
    values: NDArray[np.uint8]
    #: For two-bit calls: each row's place in a line, or -1 if it has no calls.
    people: NDArray[np.intp] | None = None

    def part(self, columns: slice) -> Self:
        return replace(
            self,
            positions=self.positions[columns],
            places=self.places[columns],
            n_levels=self.n_levels[columns],
            values=self.values[columns],
        )


@dataclass(frozen=True)
class ManyLevels:
    """Columns for the histogram."""

    #: Columns by rows.
    codes: NDArray[np.int32]
    positions: NDArray[np.intp]
    n_levels: NDArray[np.intp]


NO_MANY_LEVELS = ManyLevels(np.empty((0, 1), np.int32), *np.empty((2, 0), np.intp))


@dataclass(frozen=True)
class Columns:
    few: list[FewLevels]
    many: ManyLevels
    n_columns: int

    @property
    def parts(self) -> list[FewLevels | ManyLevels]:
        return [*self.few, self.many]

    @classmethod
    def of_codes(cls, codes: NDArray[Any], n_levels: NDArray[np.intp]) -> "Columns":
        """From codes that run from 0, columns by rows. Like numbers of levels share a tile."""
        order = np.argsort(n_levels, kind="stable")
        few, many = np.split(order, [np.count_nonzero(n_levels <= MOST_PLANE_LEVELS)])
        values = np.broadcast_to(
            np.arange(MOST_PLANE_LEVELS, dtype=np.uint8), (len(few), MOST_PLANE_LEVELS)
        )
        data = np.ascontiguousarray(codes, dtype=np.int8).view(np.uint8)
        return cls(
            [FewLevels(data, True, few, few, n_levels[few], values)] if len(few) else [],
            ManyLevels(codes[many].astype(np.int32), many, n_levels[many]),
            len(codes),
        )

    @classmethod
    def of(cls, few: FewLevels) -> "Columns":
        return cls([few], NO_MANY_LEVELS, len(few.places))


def tiled(positions: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Tiles by lanes: which of the columns a lane holds, and its position or -1 if it is spare.

    The last tile overlaps the one before, so that its lanes are neighbours too.
    """
    if not (n_columns := len(positions)):
        return np.empty((0, LANES), np.intp), np.empty((0, LANES), np.intp)
    starts = np.arange(0, n_columns, LANES)[:, None]
    held = np.minimum(starts, max(0, n_columns - LANES)) + np.arange(LANES)
    spare = (held < starts) | (held >= n_columns)
    held = np.minimum(held, n_columns - 1)
    return held, np.where(spare, -1, positions[held])
