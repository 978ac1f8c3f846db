"""The few values near a column's quantiles, in order, without sorting the rest.

Values are counted into narrow buckets of equal width. The gap nearest a quantile lies in that
quantile's bucket or at its edge, so only it and its neighbours need sorting.
"""

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import inlined, kernel
from cohortsift.information.counting import Floats
from cohortsift.information.cuts import FEW_VALUES, Rules
from cohortsift.information.lanes import LANES, at_least, everywhere, load, store

Counts = NDArray[np.uint32]
#: With fewer rows, a sort is as quick.
FEWEST_ROWS = 200
_MOST_KEPT, _ROWS_A_BUCKET = 384, 2


def near_quantiles(values: Floats, rules: Rules) -> tuple[Floats, Floats] | None:
    """As ``cut_columns`` takes them, with each one's rank. None if any column needs a sort."""
    n_rows = values.shape[1]
    if n_rows < FEWEST_ROWS or rules.as_is.max() > FEW_VALUES:
        return None
    kept, ranks = np.empty((2, len(values), _MOST_KEPT))
    by_row, by_bucket = (np.empty((2, n), np.uint32) for n in (n_rows, n_rows // _ROWS_A_BUCKET))
    scratch = by_row[0], by_row[1], by_bucket[0], by_bucket[1]
    is_done = _bucket_select(values, rules.n_bins, *scratch, kept, ranks)
    return (kept, ranks) if is_done else None


@kernel
def _bucket_select(
    values: Floats,
    n_bins: NDArray[np.intp],
    buckets: Counts,
    listed: Counts,
    counts: Counts,
    places: Counts,
    kept: Floats,
    ranks: Floats,
) -> bool:
    """The last bucket is for missing values. A bucket's place in ``kept`` counts from 1."""
    last = len(counts) - 1
    for column in range(len(values)):
        line, own = values[column], kept[column]
        least, most = _extremes(line, own)
        scale = (last - 0.5) / (most - least)
        for at in range(len(own)):
            own[at] = np.nan
        if not 0 < scale < np.inf:
            return False
        for bucket in range(len(counts)):
            counts[bucket] = places[bucket] = 0
        for row in range(len(line)):
            place = (line[row] - least) * scale
            buckets[row] = np.int32(place if place < last else last)
        for row in range(len(line)):
            counts[buckets[row]] += 1
        _mark(counts, places, len(line) - counts[last], n_bins[column])
        n_kept = n_marked = below = 0
        for bucket in range(last):
            count = int(counts[bucket])
            if places[bucket]:
                if n_kept + count > len(own):
                    return False
                for each in range(count):
                    ranks[column, n_kept + each] = below + each + 1
                places[bucket], n_kept, n_marked = n_kept + 1, n_kept + count, n_marked + 1
            below += count
        if n_marked <= FEW_VALUES:
            return False
        n_listed = 0
        for row in range(len(line)):  # Listing them first spares a branch that is hard to predict.
            listed[np.uintp(n_listed)] = row
            n_listed += places[buckets[row]] > 0
        for row in listed[:n_listed]:
            own[places[buckets[row]] - np.uint32(1)] = line[row]
            places[buckets[row]] += 1
        for at in range(1, n_kept):
            value, before = own[at], at
            while before and own[before - 1] > value:
                own[before] = own[before - 1]
                before -= 1
            own[before] = value
    return True


@inlined
def _extremes(line: Floats, scratch: Floats) -> tuple[float, float]:
    """NaN is passed over."""
    highest = negated = everywhere(-np.inf)
    for start in range(0, len(line), LANES):
        values = load(line, (min(start, len(line) - LANES),))
        highest, negated = at_least(values, highest), at_least(values * -1.0, negated)
    store(scratch, (0,), highest)
    store(scratch, (LANES,), negated)
    least, most = np.inf, -np.inf
    for lane in range(LANES):
        least, most = min(least, -scratch[LANES + lane]), max(most, scratch[lane])
    return least, most


@inlined
def _mark(counts: Counts, marks: Counts, n_answers: int, n_bins: int) -> None:
    """The buckets around each quantile; the highest; and enough to show that values are many."""
    n_lowest, bucket, highest = 0, 0, len(counts) - 2
    while n_lowest <= FEW_VALUES and bucket <= highest:
        marks[bucket] = counts[bucket] > 0
        n_lowest, bucket = n_lowest + (counts[bucket] > 0), bucket + 1
    while not counts[highest]:
        highest -= 1
    marks[highest] = 1
    bucket, through = 0, int(counts[0])
    for quantile in range(1, n_bins):
        while through * n_bins < n_answers * quantile:
            bucket += 1
            through += int(counts[bucket])
        lower, upper = max(bucket - 1, 0), min(bucket + 1, highest)
        while not counts[lower]:
            lower -= 1
        while not counts[upper]:
            upper += 1
        marks[lower] = marks[bucket] = marks[upper] = 1
