"""Each pick's effect in its own units, above the spread of the data."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cohortsift.errors import InputError
from cohortsift.report.figures.canvas import (
    FAINT,
    GREY,
    INK,
    REFERENCE,
    SMALL,
    legend,
    prepared,
    styles,
    table_of,
)
from cohortsift.report.figures.lettering import as_typed, wrapped
from cohortsift.report.phrases import wording_of
from cohortsift.runs.findings import Findings

#: In inches: a panel's width with its margins, its own height, and the room beside and above it.
_WIDTH, _HEIGHT, _LEFT, _ABOVE = 2.2, 1.1, 0.32, 0.42
_RATIOS = (1.01, 1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10, 20, 50, 100, 1e3, 1e4, 1e6)
_LETTERS_ACROSS, _LETTERS_UPRIGHT, _MOST_UPRIGHT = 34, 22, 15


class _Labels(NamedTuple):
    """The answers under a panel."""

    places: list[float]
    texts: list[str]
    #: Where they would touch each other, they run upwards.
    upright: bool = False

    @classmethod
    def of(cls, points: pd.DataFrame) -> Self:
        answers = points.dropna(subset="x").drop_duplicates("x")
        if answers["answer"].isna().any():
            return cls([], [])
        choices = [answers, answers.iloc[[0, -1]]][: 1 + answers["ordered"].all()]
        for shown in choices:  # A crowded scale keeps the labels of its ends.
            step = min(np.diff(shown["x"]), default=1) / (np.ptp(shown["x"]) + 1)
            letters = int(_LETTERS_ACROSS * min(step, 1 / len(shown))) - 1
            texts = [wrapped(each, max(letters, 3), 3) for each in shown["answer"]]
            is_whole = " ".join(texts).split() == " ".join(shown["answer"]).split()
            is_narrow = max(len(line) for each in texts for line in each.split("\n")) <= letters
            if (is_whole and is_narrow) or shown is not answers:
                return cls(shown["x"].tolist(), texts)
        apart, places = (np.ptp(answers["x"]) + 1) / _MOST_UPRIGHT, list[float]()
        for x in answers.sort_values("share", ascending=False, kind="stable")["x"]:
            places += [x] * all(abs(x - each) >= apart for each in places)
        shown = answers[answers["x"].isin(places)]
        lines = 1 + (len(answers) <= 6)
        texts = [wrapped(each, _LETTERS_UPRIGHT, lines) for each in shown["answer"]]
        return cls(shown["x"].tolist(), texts, upright=True)

    @property
    def depth(self) -> float:
        """In inches."""
        lines = [each.split("\n") for each in self.texts or [""]]
        if self.upright:
            return 0.15 + 0.056 * max(len(line) for each in lines for line in each)
        return 0.15 + 0.115 * max(map(len, lines))


def effects(run: Findings, ax: Axes | None = None, *, top: int = 12) -> Axes:
    """A panel for each of the first ``top`` picks, all on one scale."""
    table, picks = table_of(run, "effects", "a run of this version"), run.tables["selected"]
    picks = picks[picks["variable"].isin(table.loc[table["x"].notna(), "variable"])].head(top)
    if picks.empty:
        raise InputError("No pick has enough people at any of its values to be drawn.")
    table = table[table["variable"].isin(picks["variable"])].fillna({"part": ""})
    across = 2 if len(picks) == 4 else min(len(picks), 3)
    by_pick = [table[table["variable"] == name] for name in picks["variable"]]
    below = [
        max(_Labels.of(each).depth for each in by_pick[at : at + across])
        for at in range(0, len(picks), across)
    ]
    titles = [wrapped(each, 34, 3) for each in wording_of(picks)]
    above = _ABOVE + 0.13 * any(each.count("\n") > 1 for each in titles)
    bottoms = np.cumsum(above + _HEIGHT + np.array(below))
    ax = prepared(ax, _WIDTH * across, bottoms[-1], labels=0.3)
    ax.set_axis_off()
    low, high = min(table["effect"].min(), 0), max(table["effect"].max(), 0)
    measure, unit = run.record.kind.words.measure, run.record.unit
    ticks, numbers = _ticks(low, high, measure.endswith("ratio"))
    low, high = min(low, ticks[0]), max(high, ticks[-1])
    room = (high - low) or 1
    limits = low - 0.3 * room, high + 0.05 * room
    by_part = styles(table["part"].unique())
    for at, (points, title) in enumerate(zip(by_pick, titles, strict=True)):
        row, column = divmod(at, across)
        corner = (column + _LEFT / _WIDTH) / across, 1 - (bottoms[row] - below[row]) / bottoms[-1]
        size = (1 - (_LEFT + 0.15) / _WIDTH) / across, _HEIGHT / bottoms[-1]
        panel = ax.inset_axes((*corner, *size))
        _draw(panel, points, by_part, limits)
        panel.set_title(title, loc="left", size=SMALL, color=INK, y=1, **as_typed([title]))
        panel.set_yticks(ticks, [f"{each:zg}".replace("-", "−") for each in numbers])
        if not column:
            label = f"{measure}\n({unit})" if unit else measure
            panel.set_ylabel(label, size=SMALL, color=INK, **as_typed([label]))
    for part, style in by_part.items():
        ax.plot([], [], label=part, ms=3.5, **style)
    if len(by_part) > 1:
        legend(ax, 4)
    return ax


def _draw(
    ax: Axes, points: pd.DataFrame, by_part: dict[str, dict[str, str]], limits: tuple[float, float]
) -> None:
    blanks, points = points[points["x"].isna()], points[points["x"].notna()]
    for part, effect in zip(blanks["part"], blanks["effect"], strict=True):
        ax.axhline(effect, color=by_part[part]["color"], lw=1.1, dashes=(4, 2))
    if len(blanks):
        is_high = (effect := blanks["effect"].iloc[0]) > np.mean(limits)
        ax.annotate(
            "No answer",
            (0.02, effect),
            (0, -2 if is_high else 2),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="top" if is_high else "bottom",
            size=SMALL - 1,
            color=INK,
        )
    first = points[points["part"] == points["part"].iloc[0]]
    x, has_answers = first["x"].to_numpy(float), bool(first["answer"].notna().all())
    width = np.diff(filled).min() if len(filled := x[first["share"].notna()]) > 1 else 1
    heights = first["share"].fillna(0) / max(first["share"].max(), 0.01) * 0.22 * np.ptp(limits)
    ax.bar(
        x,
        heights,
        width * (0.5 if has_answers else 0.9),
        limits[0],
        color=FAINT,
        ec="#c3ccd5",
        lw=0.4,
    )
    ax.axhline(0, **REFERENCE)
    for part, rows in points.groupby("part", sort=False):
        ax.plot(
            x,
            rows["effect"],
            linestyle="-" if rows["ordered"].all() else "none",
            color=by_part[part]["color"],
            marker=by_part[part]["marker"] * has_answers,
            ms=3.5,
            lw=1.4,
        )
    if has_answers:
        places, labels, upright = _Labels.of(points)
        ax.set_xticks(places, labels, rotation=90 * upright, **as_typed(labels))
        ax.set_xlim(x.min() - 0.5, x.max() + 0.5)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.set_ylim(limits)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=SMALL - 1, length=2)


def _ticks(low: float, high: float, of_ratios: bool) -> tuple[list[float], list[float]]:
    """Places and their round numbers. The outer two hold every effect between them."""
    if not of_ratios:
        places = list(MaxNLocator(4).tick_values(low, high if high > low else 1))
        return places, places
    ratios = np.array([*(float(f"{1 / each:.2g}") for each in _RATIOS[::-1]), 1, *_RATIOS])
    logs, middle = np.log(ratios), len(_RATIOS)
    first = max(int(np.searchsorted(logs, low, "right")) - 1, 0)
    last = min(int(np.searchsorted(logs, high)), len(logs) - 1)
    room, kept = (logs[last] - logs[first]) / 7, [middle]
    for end, step in [(first, -1), (last, 1)]:  # An end too near to 1 moves outwards.
        while end != middle and abs(logs[end]) < room:
            end += step
        kept.append(end)
    for at in range(first, last):
        kept += [at] * bool(np.abs(logs[kept] - logs[at]).min() > 1.3 * room)
    kept = sorted(set(kept))
    return logs[kept].tolist(), ratios[kept].tolist()
