"""Forest plots: a figure with its interval for each site or subgroup."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cohortsift.appraisal.sets import CROSS_VALIDATION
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
    table_of,
)
from cohortsift.report.figures.lettering import wrapped
from cohortsift.report.phrases import estimate, wording_of
from cohortsift.report.views import with_interval
from cohortsift.runs.findings import Findings
from cohortsift.stats.intervals import Estimate

#: Where a well-calibrated model lies.
_IDEAL = {"observed_to_expected": 1, "calibration_slope": 1, "calibration_intercept": 0}


def sites(run: Findings, ax: Axes | None = None, *, metric: str | None = None) -> Axes:
    """A ``metric``, by default the headline, at each site that was left out; and their summary."""
    table = table_of(run, "sites", "--site")
    assert run.record.sites is not None
    key = _chosen(run, table, metric)
    summary, last = run.record.sites.summary[key], len(table) + 0.5
    mean, low, high = summary.mean
    ax = _forest(run, ax, table, key, list(table["site"]), [Estimate(*summary.mean)])
    if np.isfinite(mean):
        ax.fill(
            [low, mean, high, mean], last + np.array([0, -0.35, 0, 0.35]), color=INK, lw=0, zorder=3
        )
    if np.isfinite(summary.prediction_interval).all():
        ax.plot(summary.prediction_interval, [last] * 2, color=RED, lw=1.2, label="A new site")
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
    table = table[table["data"] == one_of(data, list(table["data"].unique()), "data")]
    key = _chosen(run, table, metric)
    labels = [
        f"{wrapped(name, 22, 1)}: {part}"
        for name, part in zip(wording_of(table), table["subgroup"], strict=True)
    ]
    ax = _forest(run, ax, table, key, labels, [], data)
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
    summaries: Sequence[Estimate],
    data: str = CROSS_VALIDATION,
) -> Axes:
    figures = with_interval(table, key)
    places = [*range(len(table)), *[len(table) + 0.5] * len(summaries)]
    ax = prepared(ax, 2.3, max(0.2 * (places[-1] + 1), 0.9), labels=3)
    value, low, high = np.transpose(figures)
    ax.hlines(range(len(table)), low, high, BLUE, linewidth=1.1)
    ax.plot(value, range(len(table)), "s", ms=4, color=BLUE)
    line = _IDEAL.get(key, run.record.performance[data][key].value)
    ax.axvline(line, label="Ideal" if key in _IDEAL else "Everyone, together", **REFERENCE)
    # One very wide interval must not squeeze the rest.
    reach = 1.5 * np.nan_to_num(pd.Series(high - low).median())
    ends = [line, *np.maximum(low, value - reach), *np.minimum(high, value + reach), *value]
    ends += [end for each in summaries for end in each]
    margin = 0.08 * (np.nanmax(ends) - np.nanmin(ends)) or 0.1
    ax.set(xlim=(np.nanmin(ends) - margin, np.nanmax(ends) + margin), ylim=(places[-1] + 0.6, -0.6))
    ax.set_xlabel(run.record.metrics[key].label)
    label_rows(
        ax, [wrapped(each, 40, 1) for each in (*labels, *["All sites"] * len(summaries))], places
    )
    notes = [*table["note"].astype(object).fillna(""), *[""] * len(summaries)]
    for place, figure, note in zip(places, [*figures, *summaries], notes, strict=True):
        text, beside = estimate(figure) or note, ax.get_yaxis_transform()
        ax.text(
            1.04,
            place,
            text,
            transform=beside,
            va="center",
            size=SMALL,
            color=GREY if note else INK,
        )
    return ax
