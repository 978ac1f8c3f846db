"""Values far from the rest of their column: slips of the keyboard, or another unit."""

import glob
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.checks.log import Details
from cohortsift.cohort.cohort import Cohort
from cohortsift.cohort.variable import Kind, Variable, as_code
from cohortsift.errors import counted, listing

_MOST_COLUMNS, _AT_ONCE = 10, 500
_FEWEST_VALUES = 20
_SEX = re.compile(r"(?i)(?<![a-z])(sex[eo]?|(ria)?gende?r|geschlecht|(fe)?male)(?![a-z])")
#: In widths of the middle 90% of the values: how far past it a stray one lies. That is about six
#: standard deviations from a normal mean. Towards zero there is less room, so less will do.
_FAR, _FAR_TOWARDS_ZERO = 1.25, 0.6
#: A decimal slipped to the left leaves less than this share of the median.
_SLIPPED = 0.2
#: And how wide a gap parts it from the values that are not stray.
_GAP = 0.25
#: In an outcome, a gap this wide, as a share of the range of the values before it, is asked about.
_WIDE_GAP = 0.75
#: More measurements than this come from one assay, in one unit, and some genes are on or off.
_MOST_BY_HAND = 500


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


def in_two_units(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The lower of two groups of values that are alike but for a factor; none if there are not two.

    >>> in_two_units(np.append(np.linspace(1.5, 1.9, 5), np.linspace(150, 195, 30))).sum().item()
    5
    """
    distinct, none = np.unique(values[values > 0]), np.zeros(len(values), bool)
    if len(distinct) < _FEWEST_VALUES or (values < 0).any():
        return none
    logs = np.log(distinct)
    gaps = np.diff(logs)[3:-3]  # Each group has four values at the least.
    at = int(gaps.argmax()) + 4
    if gaps.max() < np.log(2):
        return none
    groups = logs[:at], logs[at:]
    narrow, wide = sorted(np.ptp(np.quantile(each, [0.25, 0.75])) for each in groups)
    # Units differ by a thousand at most. Values far smaller than that stand in for zero.
    apart = np.median(groups[1]) - np.median(groups[0])
    is_parted = gaps.max() > 1.5 * wide and 4 * wide < apart < np.log(2000)
    # The whole numbers 1, 2, 3 and 4 under a long gap are counts, and no unit.
    are_counts = distinct[0] == 1 and not (distinct % 1).any()
    is_two = is_parted and wide < 6 * narrow and not are_counts
    return (values > 0) & (values < distinct[at]) if is_two else none


def _follows_sex(cohort: Cohort, is_low: NDArray[np.bool_], is_known: NDArray[np.bool_]) -> bool:
    """Testosterone has two true groups. Two that follow a site are likelier two units."""
    names = [name for name in cohort.variables if _SEX.search(name)]
    for _, sex in cohort.columns(names).items():
        counts = pd.crosstab(is_low[is_known], sex.to_numpy()[is_known])
        shares = counts.max(axis=1) / counts.sum(axis=1)
        if len(counts) == 2 and counts.idxmax(axis=1).is_unique and shares.min() > 0.9:
            return True
    return False


def _ask_of_units(
    variable: Variable, values: NDArray[np.float64], is_low: NDArray[np.bool_], is_needed: bool
) -> None:
    name = variable.name
    low, high = values[is_low], values[(values > 0) & ~is_low]
    fewer = np.flatnonzero(is_low if len(low) < len(high) else (values > 0) & ~is_low)
    marks = ", with no marks of thousands" * bool(np.median(high) > 200 * np.median(low))
    message = f'"{name}" has two groups of values far apart, as if in two units'
    checks.stop(
        "mixed-units",
        f"{message}.",
        private=f"{message}: {counted(len(low), 'row')} from {low.min():g} to {low.max():g}, and "
        f"{len(high):,} from {high.min():g} to {high.max():g}. The fewer are rows "
        f"{listing(fewer + 1, quote=False)}. Convert them to one unit{marks}.",
        columns=[name],
        rows=len(fewer),
        remedies=[]
        if is_needed
        else [checks.Remedy("To do without it", {"exclude": [glob.escape(variable.item or name)]})],
        as_is="If they are in one unit",
    )


def _past_a_wide_gap(values: NDArray[np.float64], far: NDArray[np.bool_]) -> list[float]:
    """The far values that are no tail of the others."""
    found: list[float] = []
    for sign in (1, -1):
        distinct = np.unique(sign * values[~np.isnan(values)])
        usual = sign * values[~far & ~np.isnan(values)]
        is_wide = np.diff(distinct) > _WIDE_GAP * (distinct[:-1] - usual.min())
        if len(starts := np.flatnonzero(is_wide & (distinct[1:] > usual.max()))):
            found += (sign * distinct[starts[0] + 1 :]).tolist()
    return sorted(found)


def _with_extremes_alone(cohort: Cohort, names: list[str], outcome: Collection[str]) -> list[str]:
    """A stray record shows in its item's lowest or highest. The other summaries only repeat it."""
    summaries = {name: each for name in names if (each := cohort.variables[name].summary)}
    extremes = {name for name, s in summaries.items() if s.statistic in ("lowest", "highest")}
    items = {summaries[name].item for name in extremes}
    others = {name for name, s in summaries.items() if s.item in items or s.statistic == "count"}
    return [name for name in names if name not in others or name in extremes or name in outcome]


def report_outliers(cohort: Cohort, names: Sequence[str], outcome: Collection[str] = ()) -> None:
    """A predictor's curve is flat at its ends, so only in the outcome does one value weigh much."""
    asked_of = {
        name
        for each in checks.so_far()
        if each.code in ("missing-codes", "survey-design", "decimal-mark")
        and each.level != "mended"
        for name in each.columns
    }
    numbers = [n for n in names if cohort.variable(n).kind is Kind.NUMERIC and n not in asked_of]
    numbers = _with_extremes_alone(cohort, numbers, outcome)
    found: list[_Far] = []
    for start in range(0, len(numbers), _AT_ONCE):
        frame = cohort.columns(numbers[start : start + _AT_ONCE]).select_dtypes("number")
        values = frame.to_numpy(float, na_value=np.nan)
        far = are_far(values)
        for at, name in enumerate(frame.columns):
            is_looked_at = len(numbers) <= _MOST_BY_HAND or name in outcome
            if is_looked_at and (is_low := in_two_units(values[:, at])).any():
                if not _follows_sex(cohort, is_low, values[:, at] > 0):
                    _ask_of_units(cohort.variable(name), values[:, at], is_low, name in outcome)
                far[:, at] = False
        for at in np.flatnonzero(far.any(axis=0)).tolist():
            name, column, is_far = frame.columns[at], values[:, at], far[:, at]
            strays = _past_a_wide_gap(column, is_far) if name in outcome else []
            found.append(_Far(name, np.flatnonzero(is_far), _distance(column, is_far), strays))
    found.sort(key=lambda each: (not each.strays, -each.distance))
    n_told = max(_MOST_COLUMNS, sum(bool(each.strays) for each in found))
    for each in found[:n_told]:
        _tell_of(cohort, each, is_first=each is found[0])
    if more := [each.name for each in found[n_told:]]:
        checks.warn(
            "outliers",
            f"There are such values in {counted(len(more), 'more column')}: {listing(more)}.",
            columns=more,
        )


class _Far(NamedTuple):
    name: str
    rows: NDArray[np.intp]
    distance: float
    #: Those values of an outcome that must be asked about.
    strays: list[float]


def _distance(values: NDArray[np.float64], far: NDArray[np.bool_]) -> float:
    """Of the furthest value from the middle of the others, in widths of their range."""
    usual = values[~far & ~np.isnan(values)]
    return float(np.abs(values[far] - usual.mean()).max() / np.ptp(usual))


def _tell_of(cohort: Cohort, far: _Far, *, is_first: bool) -> None:
    values = cohort.column(far.name).to_numpy(float, na_value=np.nan)
    low, high = np.nanquantile(values, [0.05, 0.95])
    rows = sorted(far.rows, key=lambda row: -max(values[row] - high, low - values[row]))
    ids = cohort.columns(cohort.id_columns)
    places = [
        f"{values[row]:g} in row {row + 1}"
        + "".join(f" ({name} {as_code(each)})" for name, each in ids.iloc[row].dropna().items())
        for row in rows
    ]
    seen = f'"{far.name}" has {counted(len(places), "value")} far outside the rest'
    private = f"{seen}: {listing(places, quote=False)}. Most are from {low:.3g} to {high:.3g}."
    if is_first or far.strays:
        private += " Check for a slipped decimal, other units or a code for no answer."
    if is_first and not far.strays:
        name = glob.escape(cohort.variable(far.name).item or far.name)
        sign = ">" if values[rows[0]] > high else "<"
        private += f' To leave out what is impossible, pass --missing "{name}{sign}LIMIT".'
    details: Details = {"columns": [far.name], "rows": len(places), "private": private}
    if far.strays:
        missing = f"{far.name}={','.join(str(as_code(each)) for each in far.strays)}"
        details["remedies"] = [checks.Remedy("To leave them out", {"missing": [missing]})]
        checks.stop("outliers", f"{seen}.", as_is="If they are real", **details)
    else:
        checks.warn("outliers", f"{seen}. `cohortsift inspect` names the rows.", **details)


def caution_of_stray_picks(cohort: Cohort, picks: Sequence[str]) -> None:
    """One pH of 95 leaves the model as it was, and turns that variable's odds ratio round."""
    known = (cohort.variables[name] for name in picks if name in cohort.variables)
    numbers = [each.name for each in known if each.kind is Kind.NUMERIC][:_AT_ONCE]
    frame = cohort.columns(numbers).select_dtypes("number")
    values = frame.to_numpy(float, na_value=np.nan)
    far = are_far(values)
    has_far = np.flatnonzero(far.any(axis=0))
    if names := [
        frame.columns[at] for at in has_far if _past_a_wide_gap(values[:, at], far[:, at])
    ]:
        message = (
            f"Values far beyond all the others were kept in {listing(names)}. If they are errors, "
            "they distort the means and the regression tables, and should count as missing."
        )
        checks.report(checks.Check("outliers", "caution", message, tuple(names)))
