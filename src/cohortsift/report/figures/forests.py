"""Forest plots: a figure with its interval for each site or subgroup."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL
from cohortsift.report.figures.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    REFERENCE,
    SMALL,
    label_rows,
    legend,
    one_of,
    prepared,
    set_of,
)
from cohortsift.report.figures.lettering import wrapped
from cohortsift.report.phrases import estimate, span, wording_of
from cohortsift.report.views import table_of, with_interval
from cohortsift.runs.findings import Findings
from cohortsift.stats.intervals import Estimate

#: Where a well-calibrated model lies.
_IDEAL = {"observed_to_expected": 1, "calibration_slope": 1, "calibration_intercept": 0}
_POOLED, _NEW = "All sites", "A new site"
_DIAMOND = np.array([0, -0.35, 0, 0.35])


def sites(run: Findings, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
    """A ``metric``, by default the headline, at each site; and their summary."""
    table = table_of(run, "sites", "--site")
    assert run.record.sites is not None
    key = _chosen(run, table, metric)
    summary = run.record.sites.summary[key]
    summaries = {_POOLED: Estimate(*summary.mean)}
    if np.isfinite(summary.prediction_interval).any():
        summaries[_NEW] = Estimate(np.nan, *summary.prediction_interval)
    data = EXTERNAL if run.record.validation else CROSS_VALIDATION
    ax = _forest(run, ax, table, key, list(table["site"]), summaries, data)
    legend(ax)
    return ax


def subgroups(
    run: Findings,
    ax: Axes | None = None,
    *,
    metric: str | None = None,
    data: str = CROSS_VALIDATION,
) -> Axes:
    """The same within each subgroup, on one set of test rows."""
    table = table_of(run, "subgroups", "--subgroup")
    table = table[table["data"] == (data := set_of(run, data, list(table["data"].unique())))]
    key = _chosen(run, table, metric)
    labels = [
        f"{wrapped(name, 22, 1)}: {part}"
        for name, part in zip(wording_of(table), table["subgroup"], strict=True)
    ]
    ax = _forest(run, ax, table, key, labels, {}, data)
    legend(ax)
    return ax


def _chosen(run: Findings, table: pd.DataFrame, metric: str | None) -> str:
    return one_of(metric, [key for key in run.record.metrics if key in table][::-1], "metric")


def _forest(
    run: Findings,
    ax: Axes | None,
    table: pd.DataFrame,
    key: str,
    labels: Sequence[str],
    summaries: Mapping[str, Estimate],
    data: str,
) -> Axes:
    figures, metric = [*with_interval(table, key), *summaries.values()], run.record.metrics[key]
    places = [*range(len(table)), *(len(table) + 0.5 + np.arange(len(summaries)))]
    ax = prepared(ax, 2.3, max(0.2 * (places[-1] + 1), 0.9), labels=3)
    line = _IDEAL.get(key, run.record.performance[data][key].value)
    ax.axvline(line, label="Ideal" if key in _IDEAL else "Everyone, together", **REFERENCE)
    limits = _limits(figures, line, is_bounded=bool(np.isfinite(metric.bounds).all()))
    ax.set(xlim=limits, ylim=(places[-1] + 0.6, -0.6))
    ax.set_xlabel(run.record.label_of(metric))
    label_rows(ax, [wrapped(each, 40, 1) for each in (*labels, *summaries)], places)
    ax.tick_params(axis="y", pad=7)  # Room for an arrow.
    notes = [*table["note"].astype(object).fillna(""), *[""] * len(summaries)]
    names = [*[""] * len(table), *summaries]
    for place, figure, name, note in zip(places, figures, names, notes, strict=True):
        colour = {_POOLED: INK, _NEW: RED}.get(name, BLUE)
        low, high = _interval(ax, place, figure, colour)
        if name == _POOLED:
            corners = [low, figure.value, high, figure.value], place + _DIAMOND
            ax.fill(*corners, color=colour, lw=0, zorder=3)
        else:
            ax.plot(figure.value, place, "s", ms=4, color=colour)
        ax.text(
            1.06,
            place,
            estimate(figure) or span(figure[1:]) or note,
            transform=ax.get_yaxis_transform(),
            va="center",
            size=SMALL,
            color=GREY if note else INK,
        )
    return ax


def _limits(figures: Sequence[Estimate], line: float, is_bounded: bool) -> tuple[float, float]:
    """On a scale with no ends, one very wide interval must not squeeze the rest."""
    value, low, high = np.transpose(figures)
    ends = np.array([line, *value, *low, *high])
    if not is_bounded:
        middles = pd.Series([line, *value])
        reach = 1.5 * np.nan_to_num(pd.Series(high - low).median(), nan=1)
        ends = ends.clip(middles.min() - reach, middles.max() + reach)
    first, last = pd.Series([*ends, 0.5 if np.isnan(ends).all() else np.nan]).agg(["min", "max"])
    margin = 0.08 * (last - first) or 0.1
    return first - margin, last + margin


def _interval(ax: Axes, place: float, figure: Estimate, colour: str) -> tuple[float, float]:
    """Draw a line, with an arrow where it leaves the axes or has no end. Gives its ends there."""
    if np.isnan(figure[1:]).all():
        return np.nan, np.nan
    edges = ax.get_xlim()
    ends = np.where(np.isnan(figure[1:]), [-np.inf, np.inf], figure[1:])
    low, high = shown = ends.clip(*edges)
    ax.hlines(place, low, high, colour, linewidth=1.1)
    for end, at, arrow in zip(ends, shown, "<>", strict=True):
        if end != at:
            ax.plot(at, place, marker=arrow, ms=5, mew=0, color=colour, clip_on=False, zorder=4)
    return low, high
