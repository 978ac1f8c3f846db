"""A grid's models, side by side."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from cohortsift.appraisal.sets import CROSS_VALIDATION, PREFIXES, TITLES
from cohortsift.errors import InputError
from cohortsift.report.figures.canvas import (
    FAINT,
    GREY,
    INK,
    RED,
    REFERENCE,
    SMALL,
    heatmap,
    label_columns,
    label_rows,
    legend,
    one_of,
    prepared,
    row_height,
    styles,
)
from cohortsift.report.figures.lettering import as_typed, wrapped
from cohortsift.report.views import further_metrics, grid
from cohortsift.runs.findings import Findings

_CALLS = ("accuracy", "precision", "recall", "f1")
#: The cells across a figure, and the rows between tiles, which hold their titles and sizes.
_MOST_COLUMNS, _HEADING = 35, 3


def auroc_grid(run: Findings, ax: Axes | None = None, *, data: str = CROSS_VALIDATION) -> Axes:
    """A heatmap of classifiers by sizes for each ranking; or, with one size, of rankings."""
    table, prefix = _models(run, data)
    metric = run.record.headline
    every = table[[f"{PREFIXES[name]}_{metric.key}" for name in run.record.performance]]
    low, high = max(every.min(axis=None), -1), every.max(axis=None)
    scale = (np.floor(20 * low) / 20, np.floor(20 * high + 1) / 20, f"{metric.label} × 100")
    ranking, rankings = pd.factorize(table["ranking"])
    classifier, classifiers = pd.factorize(table["classifier"])

    if tiled := table.groupby("ranking")["size"].nunique().max() > 1:
        size, sizes = pd.factorize(table["size"])
        wide, tall = len(sizes) + 1, len(classifiers) + _HEADING
        across = min(len(rankings), max((_MOST_COLUMNS + 1) // max(wide, 6), 1))
        tops = np.arange(len(rankings)) // across * tall + _HEADING - 1
        lefts = np.arange(len(rankings)) % across * wide
        rows, columns = tops[ranking] + classifier, lefts[ranking] + size
        cell = max(0.23, 1.4 / wide), 0.18
    else:
        rows, columns = ranking, classifier
        labels = [wrapped(name, 44, 2) for name in rankings]
        cell = 0.75, row_height(labels)
    values = np.full((rows.max() + 1, columns.max() + 1), np.nan)
    values[rows, columns] = table[f"{prefix}_{metric.key}"]
    ax = prepared(ax, cell[0] * values.shape[1], cell[1] * len(values), labels=1.6)
    heatmap(ax, values, *scale)

    if tiled:
        ax.set_xticks([])
        names = [wrapped(name, 24, 1) for name in classifiers]
        at = [top + row for top in np.unique(tops) for row in range(len(names))]
        label_rows(ax, names * len(np.unique(tops)), at)
        for name, top, left in zip(rankings, tops.tolist(), lefts.tolist(), strict=True):
            title = wrapped(name, int(15 * cell[0] * wide), 1)
            ax.text(
                left - 0.5,
                top - 1.6,
                title,
                size=SMALL,
                weight="bold",
                color=INK,
                **as_typed([title]),
            )
            for column, each in enumerate(sizes):
                ax.text(left + column, top - 0.7, each, size=7, ha="center", color=GREY)
    else:
        label_rows(ax, labels)
        label_columns(ax, [wrapped(name, 12) for name in classifiers])
    kept = table.index.get_loc(run.record.model.number)
    corner = (columns[kept] - 0.5, rows[kept] - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec=RED, lw=1.8, clip_on=False, zorder=3))
    return ax


def metrics(run: Findings, ax: Axes | None = None, *, data: str = CROSS_VALIDATION) -> Axes:
    """Every model's other measures, by classifier: for two classes, accuracy to F1."""
    table, prefix = _models(run, data)
    ax, by_classifier = prepared(ax, 3.4, 2.7), styles(table["classifier"].unique())
    shares = [each.key for each in further_metrics(run) if each.bounds[1] == 1]
    keys = _CALLS if set(_CALLS) <= set(shares) else shares
    width = 0.8 / len(by_classifier)
    for at, (name, style) in enumerate(by_classifier.items()):
        scores = table.loc[table["classifier"] == name, [f"{prefix}_{each}" for each in keys]]
        # Within its strip, a model stands by its place in the grid, so that equal ones both show.
        spread = 0.7 * (np.arange(len(scores)) + 0.5) / len(scores) + 0.15
        x = np.arange(len(keys)) - 0.4 + width * (at + spread[:, None])
        ax.plot(x.ravel(), scores.to_numpy(float).ravel(), label=name, **_dots(table), **style)
    ax.vlines(np.arange(len(keys) - 1) + 0.5, 0, 1, FAINT, linewidth=0.8)
    ax.set_xticks(range(len(keys)), [wrapped(run.record.metrics[each].label, 14) for each in keys])
    ax.set(ylim=(-0.01, 1.01), ylabel=TITLES[data])
    legend(ax, 3)
    return ax


def train_against_test(
    run: Findings, ax: Axes | None = None, *, data: str = CROSS_VALIDATION
) -> Axes:
    """Every model's headline figure on new rows against that on its own training rows."""
    table, prefix = _models(run, data)
    ax = prepared(ax, 3.4, 2.7)
    key, label = run.record.headline.key, run.record.headline.label
    xy = [f"cv_train_{key}" if data == CROSS_VALIDATION else f"train_{key}", f"{prefix}_{key}"]
    for name, style in styles(table["classifier"].unique()).items():
        points = table.loc[table["classifier"] == name, xy].to_numpy(float)
        ax.plot(*points.T, label=name, **_dots(table), **style)
    kept = table.loc[run.record.model.number, xy]
    ax.plot(*kept, "o", ms=9, mfc="none", mec=INK, label="The model kept")
    ends = [table[xy].min(axis=None), table[xy].max(axis=None)]
    ax.plot(ends, ends, **REFERENCE)
    rows = "each fold’s training rows (mean)" if data == CROSS_VALIDATION else "all training rows"
    ax.set(xlabel=f"{label} on {rows}", ylabel=f"{label}, {TITLES[data].lower()}")
    legend(ax, 3)
    return ax


def _models(run: Findings, data: str) -> tuple[pd.DataFrame, str]:
    if not run.record.grid:
        raise InputError("This run has no grid of models to draw. That needs compare.")
    return grid(run), PREFIXES[one_of(data, list(run.record.performance), "data")]


def _dots(table: pd.DataFrame) -> dict[str, Any]:
    return {"linestyle": "", "mew": 0, "alpha": 0.75, "ms": 3 if len(table) > 150 else 4.5}
