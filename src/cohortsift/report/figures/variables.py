"""The variables: votes, the confounders' balance, and wording and expectations against data."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cohortsift.errors import InputError
from cohortsift.report.figures.canvas import (
    BLUE,
    FAINT,
    GREY,
    MOST_VECTOR_POINTS,
    RED,
    REFERENCE,
    heatmap,
    label_columns,
    label_rows,
    legend,
    number_points,
    one_of,
    prepared,
    row_height,
)
from cohortsift.report.figures.lettering import wrapped
from cohortsift.report.phrases import wording_of
from cohortsift.report.views import is_worded, table_of
from cohortsift.report.vote_changes import VoteChanges
from cohortsift.runs.findings import Findings

#: The standardised difference within which classes are usually called balanced.
_BALANCED = 0.1
_MOST_NUMBERED = 20


def votes(
    run: Findings, ax: Axes | None = None, *, stage: str | None = None, top: int = 15
) -> Axes:
    """The ``top`` variables by criteria. With confounders, ``stage`` is "before" or "after"."""
    table = table_of(run, "votes", "confounders or a voting method, and bootstraps")
    stage = one_of(stage, list(table["stage"].unique()), "stage")
    table = table[table["stage"] == stage].assign(text=wording_of).set_index("variable", drop=False)
    shares = table.iloc[:, table.columns.get_loc("overall_rank") + 1 : -1].head(top)
    if stage != "plain":  # Both stages show the same variables.
        table, own = VoteChanges.of(run).table.head(top), table[shares.columns]
        shares = own.reindex(table.index, fill_value=0).mask(table[stage].isna(), axis=0)
    marks = np.where(table["confounder"], "◆ ", "")
    labels = [mark + wrapped(text, 36) for mark, text in zip(marks, table["text"], strict=True)][
        :top
    ]
    ax = prepared(ax, 0.3 * shares.shape[1], row_height(labels) * len(labels), labels=2.4)
    heatmap(ax, shares.to_numpy(float), 0, 1, "% of resamples")
    label_rows(ax, labels)
    label_columns(ax, ["mRMR" if name == "mrmr" else name.upper() for name in shares], rotation=90)
    return ax


def balance(run: Findings, ax: Axes | None = None, *, top: int = 25) -> Axes:
    """How far the classes differ in the ``top`` most unequal confounders, before and after."""
    table = table_of(run, "balance", "confounders")
    table = table.loc[table["before"].abs().fillna(0).nlargest(top).index.sort_values()]
    # An exact difference in a rare answer would give its masked count away.
    is_masked = table["confounder"].isin(run.masking.names)
    table = table.assign(before=table["before"].mask(is_masked, (5 * table["before"]).round() / 5))
    cohort = run.tables["cohort"]
    texts = table["confounder"].replace(
        dict(zip(cohort["variable"], wording_of(cohort), strict=True))
    )
    labels = [
        wrapped(name if pd.isna(level) or level == "" else f"{name}: {level}", 30, 2)
        for name, level in zip(texts, table["level"], strict=True)
    ]
    ax = prepared(ax, 3.1, max(row_height(labels) * len(labels), 1.1), labels=2)
    rows = np.arange(len(table))
    between = "Widest gap between classes" if run.record.data.classes else "Cases less controls"
    ax.axvspan(-_BALANCED, _BALANCED, color=FAINT, alpha=0.7, linewidth=0)
    ax.axvline(0, **REFERENCE)
    ax.hlines(rows, table["before"], table["after"], GREY, linewidth=0.8)
    ax.plot(table["before"], rows, "s", ms=5, color=RED, mfc="white", label="Before")
    ax.plot(table["after"], rows, "o", ms=5, color=BLUE, label="After")
    ax.set(ylim=(len(table) - 0.5, -0.5), xlabel=f"{between}, in standard deviations")
    label_rows(ax, labels)
    legend(ax)
    return ax


def wording(run: Findings, ax: Axes | None = None) -> Axes:
    """Each variable's likeness to the outcome in wording, against its association in the data."""
    ax = _cloud(run, ax, _worded(run), ["similarity", "association"])
    ax.set_xlabel("Likeness of wording to the outcome (cosine)")
    ax.set_ylabel("Association with the outcome, |r|")
    legend(ax)
    return ax


def expectations(run: Findings, ax: Axes | None = None) -> Axes:
    """Each variable's expected correlation with the outcome, against that in the training rows."""
    if not (given := run.record.expectations):
        raise InputError("This run has no expectations to draw. That needs wording or --expected.")
    table, xy = run.tables["evidence"], ["was_expected", "correlation"]
    ax = _cloud(run, ax, table, xy)
    if given.surprises:
        points = table.loc[table["variable"].isin(given.surprises), xy].to_numpy().T
        ax.plot(*points, "o", ms=7.5, color=RED, mfc="none", mew=0.9, label="Surprise")
    ax.axhline(0, **REFERENCE)
    ax.axvline(0, **REFERENCE)
    ax.set(xlabel="Expected correlation with the outcome", ylabel="Observed correlation")
    legend(ax)
    return ax


def _worded(run: Findings) -> pd.DataFrame:
    if not is_worded(run):
        raise InputError("This run has no evidence table to draw. That needs wording.")
    return run.tables["evidence"]


def _cloud(run: Findings, ax: Axes | None, table: pd.DataFrame, xy: list[str]) -> Axes:
    ax, table = prepared(ax, 4.4, 2.8), table.dropna(subset=xy)
    others, picked = table[~table["picked"]], table[table["picked"]]
    crowded = len(table) > MOST_VECTOR_POINTS
    dots: dict[str, Any] = {"marker": "o", "linestyle": "", "mew": 0, "rasterized": crowded}
    size = 1.5 if crowded else 3.5
    label = "Not picked" if len(others) else ""
    ax.plot(*others[xy].to_numpy().T, ms=size, color=GREY, alpha=0.5, label=label, **dots)
    ax.plot(*picked[xy].to_numpy().T, ms=5.5, color=BLUE, label="Picked", **dots)
    ax.margins(0.06)
    first = run.tables["selected"][["variable", "rank"]].head(_MOST_NUMBERED).merge(picked)
    number_points(ax, first[xy].to_numpy(float), first["rank"], picked[xy].to_numpy(float))
    return ax


def pairs(run: Findings, ax: Axes | None = None, *, by: str = "data", top: int = 15) -> Axes:
    """The first ``top`` picks against the outcome and each other, ``by`` "data" or "wording"."""
    column = {"data": "association", "wording": "similarity"}[one_of(by, ["data", "wording"], "by")]
    if by == "wording":
        _worded(run)
    table = run.tables["pairs"]
    n_picks = table["variable"].nunique()
    # The table has a block for the outcome, then one for each pick.
    scores = table[column].to_numpy(float).reshape(n_picks + 1, n_picks).T[:top, : top + 1].copy()
    np.fill_diagonal(scores[:, 1:], np.nan)
    texts = wording_of(run.tables["selected"])[: len(scores)]
    labels = [wrapped(f"{rank}. {text}", 56) for rank, text in enumerate(texts, 1)]
    ax = prepared(ax, 0.29 * (len(scores) + 2), row_height(labels) * len(labels), labels=3.2)
    title = "Association, |r| × 100" if by == "data" else "Likeness of wording, cosine × 100"
    heatmap(ax, np.insert(scores, 1, np.nan, axis=1), 0, 1, title)
    label_rows(ax, labels)
    label_columns(ax, ["Outcome", "", *map(str, range(1, len(scores) + 1))])
    return ax
