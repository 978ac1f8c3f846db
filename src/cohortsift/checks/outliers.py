"""Values far outside the rest of their column, which are often slips of the keyboard."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort.cohort import Cohort
from cohortsift.cohort.variable import Kind, as_code
from cohortsift.errors import counted, listing

_MOST_COLUMNS, _AT_ONCE = 10, 500
_FEWEST_VALUES = 20
#: In widths of the middle 90% of the values: how far past it a stray one lies. That is about six
#: standard deviations from a normal mean. Towards zero there is less room, so less will do.
_FAR, _FAR_TOWARDS_ZERO = 1.25, 0.6
#: A decimal slipped to the left leaves less than this share of the median.
_SLIPPED = 0.2
#: And how wide a gap parts it from the values that are not stray.
_GAP = 0.25


def are_far(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each cell. A high value must be far on the log scale too, where there is one.

    >>> weights = np.append(np.linspace(55, 100, 98), [7.65, 765])
    >>> weights[are_far(weights[:, None])[:, 0]].tolist()
    [7.65, 765.0]
    """
    ordered, count = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    places = (np.outer([0.05, 0.5, 0.95], count - 1) + 0.5).astype(int).clip(0)
    low, middle, high = np.take_along_axis(ordered, places, axis=0)
    width = np.where((count >= _FEWEST_VALUES) & (high > low), high - low, np.nan)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # Where many values are zero, the log scale starts from the smallest that is not.
        floor = np.where(low > 0, low, np.fmin.reduce(np.where(values > 0, values, np.nan), axis=0))
        is_skewed = (low >= 0) & (high - middle > middle - low)
        factor = (high / floor) ** _FAR
        top = np.fmax(high + _FAR * width, np.where(is_skewed, high * factor, np.nan))
        near_zero = np.minimum(low - _FAR_TOWARDS_ZERO * width, low / factor)
    near_zero = np.where(near_zero > 0, np.minimum(near_zero, middle * _SLIPPED), np.nan)
    top, bottom = top + 0 * width, np.fmax(low - _FAR * width, near_zero)
    usual = np.where((values > top) | (values < bottom), np.nan, values)
    # The next whole number is no gap: it is the rare top of a count or a grade.
    gap = np.maximum(_GAP * width, ~(values % 1 > 0).any(axis=0))
    top = np.maximum(top, np.fmax.reduce(usual, axis=0) + gap)
    bottom = np.minimum(bottom, np.fmin.reduce(usual, axis=0) - gap)
    return np.asarray((values > top) | (values < bottom))


def report_outliers(cohort: Cohort, names: Sequence[str]) -> None:
    numbers = [name for name in names if cohort.variable(name).kind is Kind.NUMERIC]
    ids, found = cohort.columns(cohort.id_columns), []
    for start in range(0, len(numbers), _AT_ONCE):
        frame = cohort.columns(numbers[start : start + _AT_ONCE]).select_dtypes("number")
        values = frame.to_numpy(float, na_value=np.nan)
        far = are_far(values)
        for at in np.flatnonzero(far.any(axis=0)):
            found.append(frame.columns[at])
            if len(found) > _MOST_COLUMNS:
                continue
            places = [
                f"{values[row, at]:g} in row {row + 1}"
                + "".join(
                    f" ({name} {as_code(each)})" for name, each in ids.iloc[row].dropna().items()
                )
                for row in np.flatnonzero(far[:, at])
            ]
            low, high = np.nanquantile(values[:, at], [0.05, 0.95])
            seen = f'"{frame.columns[at]}" has {counted(len(places), "value")} far outside the rest'
            checks.warn(
                "outliers",
                f"{seen}. `cohortsift inspect` names the rows.",
                columns=[frame.columns[at]],
                rows=len(places),
                private=f"{seen}: {listing(places, quote=False)}. Most are from {low:.3g} to "
                f"{high:.3g}. Check for a slipped decimal, other units or a code for no answer.",
            )
    if more := found[_MOST_COLUMNS:]:
        checks.warn(
            "outliers",
            f"There are such values in {counted(len(more), 'more column')}: {listing(more)}.",
            columns=more,
        )
