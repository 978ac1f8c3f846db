"""How well the final model predicts, on each set of test rows."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cohortsift.appraisal.entries import Figures
from cohortsift.appraisal.sets import CROSS_VALIDATION, PREFIXES, TITLES
from cohortsift.cohort.costs import n_places
from cohortsift.errors import InputError
from cohortsift.report.figures.canvas import (
    BLUE,
    COLOURS,
    DATA_STYLES,
    GREY,
    INK,
    RED,
    REFERENCE,
    SMALL,
    legend,
    one_of,
    prepared,
    set_of,
    styles,
)
from cohortsift.report.figures.lettering import as_typed, wrapped
from cohortsift.report.phrases import estimate
from cohortsift.report.views import by_budget, by_size, grid, reference_titles, subject, table_of
from cohortsift.runs.files import MODEL
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import CONFOUNDERS_ALONE, Record
from cohortsift.stats.intervals import Estimate

_UNIT = (-0.01, 1.01)
#: Half of the points lie within this share of the axis.
_CROWDED = 0.15
_MOST_TICKS = 6


def size_curve(run: Findings, ax: Axes | None = None) -> Axes:
    """The headline figure by number of variables: a line a set of test rows, or a classifier."""
    if run.record.validation:
        raise InputError(
            "A validation tries no other numbers of variables, so it has no such curve."
        )
    table, kept, noun = by_size(run), run.record.model.n_variables, "variables"
    if items := {
        each.name: each.summary.item for each in run.models[MODEL].variables if each.summary
    }:
        table, noun = table.assign(n_variables=table["size"].astype(int)), "items"
        kept = n_places(list(run.tables["selected"]["variable"]), items)
    ax = _curve(run, prepared(ax, 4.4), table, "n_variables", kept)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.set_xlabel(f"Number of {noun}")
    return ax


def cost_curve(run: Findings, ax: Axes | None = None) -> Axes:
    """The headline figure of the best set within each budget, up to the study's own."""
    if not (costs := run.record.costs) or costs.budget is None:
        raise InputError("This run had no --budget, so it has no figure by cost.")
    ax = _curve(run, prepared(ax, 4.4), by_budget(run), "budget", costs.budget)
    label = "Budget per person" + f" ({costs.unit})" * bool(costs.unit)
    ax.set_xlabel(label, **as_typed([label]))
    return ax


def _curve(run: Findings, ax: Axes, table: pd.DataFrame, by: str, kept: float) -> Axes:
    record = run.record
    key, label = record.headline.key, record.headline.label
    if table["classifier"].nunique() > 1:
        for name, style in styles(grid(run)["classifier"].unique()).items():
            if len(rows := table[table["classifier"] == name]):
                ax.plot(rows[by], rows[f"cv_{key}"], ms=3.5, lw=1.2, label=name, **style)
        ax.set_ylabel(f"{label} in cross-validation")
    else:
        sizes = table[by]
        ends = table[f"cv_{key}_low"], table[f"cv_{key}_high"]
        ax.fill_between(sizes, *ends, color=BLUE, alpha=0.12, linewidth=0)
        for data in record.performance:
            areas = table[f"{PREFIXES[data]}_{key}"]
            ax.plot(sizes, areas, ms=3.5, lw=1.4, label=TITLES[data], **DATA_STYLES[data])
        ax.set_ylabel(label)
    for name, line in [("all_variables", (0, (5, 2))), (CONFOUNDERS_ALONE, ":")]:
        if figures := record.comparisons.get(name, {}).get(CROSS_VALIDATION):
            ax.axhline(figures[key].value, label=reference_titles(record)[name], **REFERENCE).set(
                linestyle=line
            )
    headline = record.performance[CROSS_VALIDATION][key].value
    ax.plot(kept, headline, "o", ms=9, mfc="none", mec=INK, label="The model kept")
    legend(ax, 3)
    return ax


def roc(run: Findings, ax: Axes | None = None, *, data: str | None = None) -> Axes:
    """ROC curves. Here and below, ``data`` keeps to one set of test rows, as ``"hold_out"``."""
    ax = prepared(ax)
    for name, points, line, figures in _curves(run, "roc", data):
        label = f"{name}: AUROC {estimate(figures['auroc'])}"
        ax.plot(np.append(0, points["x"]), np.append(0, points["y"]), label=label, **line)
    ax.plot([0, 1], [0, 1], label="Chance", **REFERENCE)
    ax.set(xlim=_UNIT, ylim=_UNIT)
    found = f"{_cases(run)} found (sensitivity)"
    return _finished(ax, "Controls called cases (1 − specificity)", found, columns=1)


def precision_recall(run: Findings, ax: Axes | None = None, *, data: str | None = None) -> Axes:
    """Precision against recall, with each set's prevalence as the level of chance."""
    ax = prepared(ax)
    for name, points, line, figures in _curves(run, "precision_recall", data):
        ax.plot(
            points["x"],
            points["y"],
            label=f"{name}: AUPRC {estimate(figures['auprc'])}",
            **line,
        )
        ax.axhline(figures["prevalence"].value, **REFERENCE | {"color": line["color"]})
    ax.plot([], [], label="Chance", **REFERENCE)
    ax.set(xlim=_UNIT, ylim=_UNIT)
    found = f"{_cases(run)} found (recall)"
    return _finished(ax, found, "Calls that are right (precision)", columns=1)


def calibration(run: Findings, ax: Axes | None = None, *, data: str | None = None) -> Axes:
    """Observed against predicted risk: in groups of similar predicted risk, and smoothed."""
    ax, highest, middles = prepared(ax), 0.01, []
    smooth = run.tables.get("calibration", pd.DataFrame(columns=["data"]))
    for name, points, line, _ in _curves(run, "calibration", data):
        ax.vlines(points["x"], points["low"], points["high"], line["color"], lw=0.8, alpha=0.5)
        if len(curve := smooth[smooth["data"] == points["data"].iloc[0]]):
            ax.fill_between(
                curve["x"], curve["low"], curve["high"], color=line["color"], alpha=0.12, lw=0
            )
            ax.plot(curve["x"], curve["y"], color=line["color"], ls=line["linestyle"], lw=1.5)
            line, highest = line | {"linestyle": ""}, max(highest, *curve["x"], *curve["high"])
        ax.plot(points["x"], points["y"], label=name, ms=3.5, **line)
        highest = max(highest, *points["x"], *points["high"])
        middles.append(points["x"].median())
    top = min(1.05 * highest, 1)
    ax.plot([0, 1], [0, 1], label="Perfect", **REFERENCE)
    predicted, observed = map(run.record.by_horizon, ("Predicted risk", "Observed risk"))
    _finished(ax, predicted, observed).set(
        xlim=np.multiply(_UNIT, top), ylim=np.multiply(_UNIT, top)
    )
    if middles and min(middles) < _CROWDED * top:
        _spread_low_risks(ax, top)
    return ax


def _spread_low_risks(ax: Axes, top: float) -> None:
    """Square-root axes, for a rare outcome whose points would all lie in one corner."""
    scale = (lambda risk: np.sqrt(np.maximum(risk, 0))), np.square
    ticks = [0.0]
    for tick in (0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1):
        if tick <= top and np.sqrt(tick) - np.sqrt(ticks[-1]) > 0.11 * np.sqrt(top):
            ticks.append(tick)
    ax.set_xscale("function", functions=scale)
    ax.set_yscale("function", functions=scale)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks(ticks, [f"{100 * each:g}%" for each in ticks])
    ax.set(xlim=(0, top), ylim=(0, top), xlabel=f"{ax.get_xlabel()} (square-root axes)")


def net_benefit(
    run: Findings,
    ax: Axes | None = None,
    *,
    comparator: str | None = None,
    data: str = CROSS_VALIDATION,
) -> Axes:
    """The decision curves of the picks, an existing score and both, on the rows that have it."""
    table = table_of(run, "net_benefit", "--comparator, and cases or an event")
    name = one_of(comparator, list(table["comparator"].unique())[::-1], "comparator")
    table = table[table["comparator"] == name]
    table = table[table["data"] == set_of(run, data, list(table["data"].unique()))]
    ax, lines = prepared(ax), table[table["curve"] == "net_benefit"]
    titles = {"picks": subject(run), "comparator": f"{name}, recalibrated", "both": "Both"}
    titles["published"] = f"{name}, as published"
    titles = {model: title for model, title in titles.items() if (lines["model"] == model).any()}
    for (model, style), dashes in zip(styles(list(titles)).items(), cycle(("-", "--", "-."))):
        points = lines[lines["model"] == model]
        ax.plot(points["x"], points["y"], dashes, color=style["color"], lw=1.5, label=titles[model])
    everyone = table[(table["curve"] != "net_benefit") & (table["model"] == "picks")]
    ax.plot(everyone["x"], everyone["y"], label="Act for everyone", **REFERENCE)
    highest = max(lines["y"].max(), 1e-3)
    last_useful = max([0.05, *lines["x"][lines["y"] > 0.02 * highest]])
    return _as_decision_curves(run, ax, highest, last_useful)


def decision_curve(run: Findings, ax: Axes | None = None, *, data: str | None = None) -> Axes:
    """The net benefit of acting on the model, against acting for everyone or for no one."""
    ax, highest, last_useful = prepared(ax), 1e-3, 0.05
    for name, points, line, figures in _curves(run, "net_benefit", data):
        ax.plot(points["x"], points["y"], label=name, **line)
        prevalence = (figures.get("prevalence") or figures["observed_risk"]).value
        highest = max(highest, prevalence)
        last_useful = max(last_useful, prevalence, *points["x"][points["y"] > 0.02 * prevalence])
    for _, points, line, _ in _curves(run, "net_benefit_treating_all", data):
        ax.plot(points["x"], points["y"], **REFERENCE | {"color": line["color"]})
    ax.plot([], [], label="Act for everyone", **REFERENCE)
    return _as_decision_curves(run, ax, highest, last_useful)


def _as_decision_curves(run: Findings, ax: Axes, highest: float, last_useful: float) -> Axes:
    ax.axhline(0, color=GREY, linewidth=0.9, label="Act for no one")
    ax.set(xlim=(0, min(1.3 * last_useful, 1)), ylim=(-0.15 * highest, 1.05 * highest))
    threshold = f"{run.record.by_horizon('Risk')} at which one would act"
    return _finished(ax, threshold, "Net benefit, in cases per 100 people", "")


def kaplan_meier(run: Findings, ax: Axes | None = None, *, data: str = CROSS_VALIDATION) -> Axes:
    """Kaplan-Meier curves by predicted risk, with the numbers at risk.

    With competing events, it is the cumulative incidence.
    """
    table, record = run.tables["curves"], run.record
    data = set_of(run, data, list(record.performance))
    if (table := table[(table["curve"] == "incidence") & (table["data"] == data)]).empty:
        raise InputError(
            "This run has no Kaplan-Meier curves. That needs --time, and enough people."
        )
    ax, times = prepared(ax, 3.6, 2.4, labels=1.2), np.unique(table["x"])
    unit, ticks = _time_ticks(record, times)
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
        for time, at_risk in points.loc[points["x"].isin(ticks), ["x", "at_risk"]].to_numpy():
            ax.annotate(f"{at_risk:,.0f}", (time, 0), (0, drop), ha="center", color=INK, **below)  # type: ignore[arg-type]
    ax.annotate("At risk", (0, 0), (-16, -39), ha="right", weight="bold", color=INK, **below)  # type: ignore[arg-type]
    for horizon in record.outcome.horizons or ():
        if horizon <= times[-1]:
            ax.axvline(horizon, **REFERENCE)
    ax.set_xticks(list(ticks), [f"{time:,g}" for time in ticks.values()])
    ax.set(xlim=(0, times[-1] or 1), xlabel=unit.capitalize())
    ax.set_ylabel("Have had the event" if record.data.competing else "Free of the event")
    ax.set(ylim=(0, None) if record.data.competing else (max(table["low"].min() - 0.05, 0), 1.01))
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    legend(ax, 3)
    return ax


def _time_ticks(record: Record, times: np.ndarray) -> tuple[str, dict[float, float]]:
    """The unit, and each tick's number in it. They are among ``times``, which have counts."""
    unit, numbers = record.outcome.time_unit or "time", times
    horizon = (record.outcome.horizons or [0])[0]
    if years := record.in_years(horizon):
        in_years = (times * years / horizon).round(6)
        if (is_whole := in_years % 1 == 0).sum() > 2:
            unit, times, numbers = "years", times[is_whole], in_years[is_whole]
    every = next(n for n in (1, 2, 4, 5, 10) if len(times[::n]) <= _MOST_TICKS)
    return unit, dict(zip(times[::every], numbers[::every], strict=True))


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
        ax.plot(means["x"], means["y"], ms=3.5, lw=1.1, label=run.record.titles[name], **style)
    ax.axline((table["x"].mean(),) * 2, slope=1, label="Perfect", **REFERENCE)
    name = run.record.in_unit(run.record.outcome_label)
    for axis, which in [(ax.xaxis, "Predicted"), (ax.yaxis, "Observed")]:
        axis.set_label_text(wrapped(f"{which}: {name}", 44, 2), **as_typed([name]))
    legend(ax)
    return ax


def _curves(
    run: Findings, curve: str, data: str | None
) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any], Figures]]:
    """A line for each set of test rows; or, in one set, for each class or cut of the outcome."""
    table, known = run.tables["curves"], list(run.record.performance)
    if curve != "calibration" and curve not in set(table["curve"]):
        raise InputError(
            f"This run ({run.record.outcome.kind}) has no {curve.replace('_', ' ')} curve."
        )
    table, names = table[table["curve"] == curve], [one_of(data, known, "data")] if data else known
    plain = {"linewidth": 1.1} if curve == "calibration" else {"linewidth": 1.6, "marker": ""}
    if "part" not in table or table["part"].isna().all():
        for name in names:
            if len(points := table[table["data"] == name]):
                yield (
                    run.record.titles[name],
                    points,
                    DATA_STYLES[name] | plain,
                    run.record.performance[name],
                )
        return
    parts = run.tables["parts"].set_index(["data", "part"]).sort_index()
    for part, style in styles(table["part"].unique()).items():
        if len(points := table[(table["data"] == names[0]) & (table["part"] == part)]):
            figures = {row[0]: Estimate(*row[1:]) for row in parts.loc[names[0], part].to_numpy()}
            yield wrapped(part, 28, 1), points, style | plain, figures


def _cases(run: Findings) -> str:
    return run.record.by_horizon("Events") if run.record.outcome.horizons else "Cases"


def _per_hundred(unit: str, share: float, _: int | None) -> str:
    return f"{round(100 * share, 8):zg}{unit}".replace("-", "−")


def _finished(ax: Axes, x: str, y: str, y_unit: str = "%", columns: int = 2) -> Axes:
    ax.set(xlabel=x, ylabel=y)
    for axis, unit in [(ax.xaxis, "%"), (ax.yaxis, y_unit)]:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(partial(_per_hundred, unit))
    legend(ax, columns)
    return ax
