"""The figures that only some kinds of outcome have."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cohortsift.appraisal.sets import CROSS_VALIDATION, TITLES
from cohortsift.errors import InputError
from cohortsift.report.figures.canvas import (
    BLUE,
    COLOURS,
    DATA_STYLES,
    INK,
    RED,
    REFERENCE,
    SMALL,
    legend,
    one_of,
    prepared,
)
from cohortsift.report.figures.lettering import as_typed, wrapped
from cohortsift.runs.findings import Findings

_MOST_TICKS = 6


def kaplan_meier(run: Findings, ax: Axes | None = None, *, data: str = CROSS_VALIDATION) -> Axes:
    """Kaplan-Meier curves by predicted risk, with the numbers at risk.

    With competing events, it is the cumulative incidence.
    """
    table, record = run.tables["curves"], run.record
    data = one_of(data, list(record.performance), "data")
    if (table := table[(table["curve"] == "incidence") & (table["data"] == data)]).empty:
        raise InputError(
            "This run has no Kaplan-Meier curves. That needs --time, and enough people."
        )
    ax, times = prepared(ax, 3.6, 2.4, labels=1.2), np.unique(table["x"])
    every = next(n for n in (1, 2, 4, 5, 10) if len(times[::n]) <= _MOST_TICKS)
    if not record.data.competing:
        table = table.assign(y=1 - table["y"], low=1 - table["high"], high=1 - table["low"])
    groups = list(table.groupby("part", sort=False))
    colours = [BLUE, *[COLOURS[4]] * (len(groups) - 2), RED]
    below = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points", "size": SMALL}
    for row, ((title, points), colour) in enumerate(zip(groups, colours, strict=False)):
        ends = points["low"], points["high"]
        ax.fill_between(points["x"], *ends, step="post", color=colour, alpha=0.13, linewidth=0)
        line = ("-", "--", "-.")[row]
        ax.step(points["x"], points["y"], line, where="post", color=colour, lw=1.5, label=title)
        drop = -50 - 11 * row
        ax.annotate(title, (0, 0), (-16, drop), ha="right", color=colour, **below)  # type: ignore[arg-type]
        for time, at_risk in points[["x", "at_risk"]].to_numpy()[::every]:
            ax.annotate(f"{at_risk:,.0f}", (time, 0), (0, drop), ha="center", color=INK, **below)  # type: ignore[arg-type]
    ax.annotate("At risk", (0, 0), (-16, -39), ha="right", weight="bold", color=INK, **below)  # type: ignore[arg-type]
    for horizon in record.outcome.horizons or ():
        if horizon <= times[-1]:
            ax.axvline(horizon, **REFERENCE)
    ax.set_xticks(times[::every], [f"{time:,g}" for time in times[::every]])
    ax.set(xlim=(0, times[-1] or 1), xlabel=(record.outcome.time_unit or "time").capitalize())
    ax.set_ylabel("Have had the event" if record.data.competing else "Free of the event")
    ax.set(ylim=(0, None) if record.data.competing else (max(table["low"].min() - 0.05, 0), 1.01))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(ax, 3)
    return ax


def predicted_against_observed(
    run: Findings, ax: Axes | None = None, *, data: str | None = None
) -> Axes:
    """The mean outcome in groups of similar prediction, with the range of the middle 80%."""
    table, known = run.tables["curves"], list(run.record.performance)
    if (table := table[table["curve"].isin(["observed", "observed_spread"])]).empty:
        raise InputError(
            "This run has no predictions of a number. That needs a continuous outcome."
        )
    ax = prepared(ax, 3.4, 2.9)
    for number, name in enumerate([one_of(data, known, "data")] if data else known):
        rows, style = table[table["data"] == name], DATA_STYLES[name]
        means, spread = (rows[rows["curve"] == each] for each in ("observed", "observed_spread"))
        if not number:
            ends = spread["low"], spread["high"]
            ax.fill_between(spread["x"], *ends, color=style["color"], alpha=0.12, linewidth=0)
        ax.vlines(means["x"], means["low"], means["high"], style["color"], lw=0.8, alpha=0.6)
        ax.plot(means["x"], means["y"], ms=3.5, lw=1.1, label=TITLES[name], **style)
    ax.axline((table["x"].mean(),) * 2, slope=1, label="Perfect", **REFERENCE)
    name = wrapped(run.record.outcome.name, 30, 1)
    ax.set_xlabel(f"Predicted {name}", **as_typed([name]))
    ax.set_ylabel(f"Observed {name}", **as_typed([name]))
    legend(ax)
    return ax
