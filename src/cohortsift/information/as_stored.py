"""Columns that can be counted where they lie: small integers, and packed genotype calls."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import PackedCalls
from cohortsift.cohort.calls import COPIES_OF_CODE, MISSING_CALL
from cohortsift.compiled import read_only
from cohortsift.information.columns import Columns, FewLevels
from cohortsift.information.cuts import FEW_VALUES, scan_bytes
from cohortsift.information.lanes import LANES
from cohortsift.information.layout import lay_out
from cohortsift.information.threads import spread
from cohortsift.information.tiles import Candidates

#: The two-bit codes of 0, 1 and 2 copies, and of a missing call.
_CODE_OF = np.array([COPIES_OF_CODE.tolist().index(n) for n in (0, 1, 2, MISSING_CALL)], np.uint8)
_CALLS_AT_ONCE = 1 << 27


def small_integers(
    dense: NDArray[Any], wanted: NDArray[np.bool_], threads: int
) -> FewLevels | None:
    """Those of the wanted columns that hold at most ten distinct whole numbers, close together."""
    if dense.dtype.kind not in "iu" or not dense.size:
        return None
    if dense.dtype != np.int8 and not (dense.min() >= -128 and dense.max() <= 127):
        return None
    n_columns = dense.shape[1]
    by_column = n_columns < LANES or abs(dense.strides[0]) < abs(dense.strides[1])
    data = np.ascontiguousarray(dense.T if by_column else dense, dtype=np.int8)
    low, high = np.full(n_columns, 127, np.int8), np.full(n_columns, -128, np.int8)
    seen = np.zeros(n_columns, np.uint32)
    given = read_only(data), by_column, low, high, seen
    spread(lambda *span: scan_bytes(*given, *span), n_columns, data.size / 4, threads)

    n_levels = np.bitwise_count(seen).astype(np.intp)
    taken = wanted & (high.astype(np.intp) - low < 32) & (n_levels <= FEW_VALUES)
    if not taken.any():
        return None
    # Columns tend to share their set of values, so each set is spelled out once.
    set_of, sets = pd.factorize(seen.astype(np.int64) << 8 | low.view(np.uint8))
    rising = (sets[:, None] & 255) + np.arange(32)
    present = (sets[:, None] >> 8 + rising % 32) & 1
    values = rising[:, :1] + np.argsort(-present, kind="stable")[:, :FEW_VALUES]
    places = np.arange(n_columns)
    return FewLevels(
        data.view(np.uint8),
        by_column,
        np.where(taken, places, -1),
        places,
        np.where(taken, n_levels, 1),
        values.astype(np.uint8).take(set_of, axis=0),
    )


def packed_calls(
    calls: PackedCalls,
    first_position: int,
    weights: NDArray[np.float64] | None,
    impute: bool,
    threads: int,
) -> tuple[FewLevels, NDArray[np.intp]]:
    """The variants, and for each the level of a missing call: its commonest call, or else 3."""
    n_rows, n_variants = calls.shape
    every_code = FewLevels(
        np.ascontiguousarray(calls.data),
        True,
        first_position + np.arange(n_variants),
        calls.variants.astype(np.intp),
        np.full(n_variants, 4),
        np.where(calls.flipped[:, None], _CODE_OF[[2, 1, 0, 3]], _CODE_OF),
        calls.rows,
    )
    if not impute:
        return every_code, np.full(n_variants, 3)
    layout = lay_out(np.zeros(n_rows, np.intp), weights)
    commonest = np.empty(n_variants, np.intp)
    step = max(LANES, _CALLS_AT_ONCE // layout.rows.size)
    for start in range(0, n_variants, step):
        part = every_code.part(slice(start, start + step))
        numbers = np.arange(len(part.places))
        counted = Candidates.of(Columns.of(replace(part, positions=numbers)), layout, threads)
        counts = counted.margins(np.zeros_like(numbers), numbers)[:, :3, 0]
        most = counts.max(axis=1, keepdims=True) - 1e-11 * layout.totals.sum()
        commonest[start : start + step] = (counts >= most).argmax(axis=1)
    # The last level is whatever the others are not, so putting the commonest there imputes it.
    last_is_commonest = np.add.outer(commonest, [1, 2, 3]) % 3
    values = np.take_along_axis(every_code.values, last_is_commonest, axis=1)
    return replace(every_code, n_levels=np.full(n_variants, 3), values=values), commonest
