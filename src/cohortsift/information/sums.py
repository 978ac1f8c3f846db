"""Weighted sums over the rows of every column of a table, with no genotype unpacked."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import PackedCalls, Table
from cohortsift.cohort.calls import COPIES_OF_CODE, MISSING_CALL
from cohortsift.compiled import kernel, read_only
from cohortsift.information.counting import Floats
from cohortsift.information.lanes import LANES, load, prefetch, store
from cohortsift.information.threads import spread

#: A cache line of each variant's calls at a time, for which the lookup tables fill a megabyte.
_BYTES_AT_ONCE = 64
_VARIANTS_AHEAD = 8
_VALUES_AT_ONCE = 1 << 20


def power_sums(table: Table, by_power: Sequence[Floats], threads: int = 1) -> list[Floats]:
    """For the powers 0, 1, ...: Σ xᵖ × v over the rows that have an x, as variables by columns v.

    >>> table, v = Table.of(np.array([[1], [np.nan], [3]])), np.array([[1.0], [5], [2]])
    >>> [each.item() for each in power_sums(table, [v, v, v])]
    [3.0, 7.0, 19.0]
    """
    widths = [each.shape[1] for each in by_power]
    sums, packed = np.empty((table.shape[1], sum(widths))), table.packed
    n_plain = table.dense.shape[1] if isinstance(packed, PackedCalls) else table.shape[1]
    blocks = in_blocks(n_plain, len(table))

    def add_up(start: int, stop: int) -> None:
        for block in blocks[start:stop]:
            sums[block] = _of_values(table.select(block).dense, by_power)

    spread(add_up, len(blocks), 4.0 * n_plain * len(table), threads)
    if isinstance(packed, PackedCalls):
        powers = np.repeat(np.arange(len(widths)), widths)
        for is_flipped in np.unique(packed.flipped):
            copies = (2 - COPIES_OF_CODE if is_flipped else COPIES_OF_CODE)[:, None].astype(float)
            of_code = (COPIES_OF_CODE != MISSING_CALL)[:, None] * copies**powers
            at = np.flatnonzero(packed.flipped == is_flipped)
            sums[n_plain + at] = _of_calls(packed.select(at), np.hstack(by_power), of_code, threads)
    return np.split(sums, np.cumsum(widths[:-1]), axis=1)


def in_blocks(n_columns: int, n_rows: int) -> list[NDArray[np.intp]]:
    step = max(LANES, _VALUES_AT_ONCE // n_rows)
    return [np.arange(start, min(start + step, n_columns)) for start in range(0, n_columns, step)]


def _of_values(values: NDArray[Any], by_power: Sequence[Floats]) -> Floats:
    is_known = ~np.isnan(values)
    x, raised, parts = np.where(is_known, values, 0.0), is_known.astype(float), []
    for power, columns in enumerate(by_power):
        if power:
            raised *= x
        parts.append(raised.T @ columns)
    return np.hstack(parts)


def _of_calls(calls: PackedCalls, columns: Floats, of_code: Floats, threads: int) -> Floats:
    """A byte holds four people, so what each of its 256 values adds is worked out beforehand."""
    data, n_columns = read_only(np.asarray(calls.data)), columns.shape[1]
    width, is_there = n_columns + -n_columns % LANES, calls.rows >= 0
    of_person = np.zeros((4 * data.shape[1], width))
    np.add.at(of_person[:, :n_columns], calls.rows[is_there], columns[is_there])
    of_code = np.pad(of_code, ((0, 0), (0, width - n_columns)))
    variants, totals = read_only(calls.variants.astype(np.intp)), np.zeros((calls.shape[1], width))
    part = np.empty((len(variants), LANES), np.float32)
    for first in range(0, data.shape[1], _BYTES_AT_ONCE):
        people = of_person[4 * first : 4 * (first + _BYTES_AT_ONCE)].reshape(-1, 4, 1, width)
        for lanes in (slice(start, start + LANES) for start in range(0, width, LANES)):
            a, b, c, d = (people[..., lanes] * of_code[:, lanes]).astype(np.float32).swapaxes(0, 1)
            low, high = (
                (y[:, :, None] + x[:, None]).reshape(-1, 16, LANES) for x, y in [(a, b), (c, d)]
            )
            tables = (high[:, :, None] + low[:, None]).reshape(-1, 256, LANES)
            given = data, variants, first, tables, part, totals, lanes.start
            spread(
                partial(_look_up, *given), len(variants), 2.0 * len(variants) * len(tables), threads
            )
    return totals[:, :n_columns]


@kernel
def _look_up(
    data: Any,
    variants: Any,
    first: int,
    tables: Any,
    part: Any,
    totals: Any,
    lane: int,
    start: int,
    stop: int,
) -> None:
    """Single precision serves for a few hundred people; the totals are double."""
    for at in range(start, stop):
        prefetch(data, (variants[min(at + _VARIANTS_AHEAD, stop - 1)], first + len(tables) - 1))
        line = variants[at]
        total = load(tables, (0, data[line, first]))
        for byte in range(1, len(tables)):
            total = total + load(tables, (byte, data[line, first + byte]))
        store(part, (at,), total)
        for each in range(LANES):
            totals[at, lane + each] += part[at, each]
