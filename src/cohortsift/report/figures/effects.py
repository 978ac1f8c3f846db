"""Each pick's effect in its own units, above the spread of the data."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN, TICKLEFT
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform, ScaledTranslation, Transform

from cohortsift.errors import InputError
from cohortsift.report.figures.canvas import (
    BLUE,
    FAINT,
    GREY,
    INK,
    REFERENCE,
    SMALL,
    legend,
    prepared,
    styles,
)
from cohortsift.report.figures.lettering import as_typed, wrapped
from cohortsift.report.phrases import wording_of
from cohortsift.report.views import table_of
from cohortsift.runs.findings import Findings

#: In inches: a panel's width with its margins, its own height, and the room beside and above it.
_WIDTH, _HEIGHT, _LEFT, _ABOVE = 2.2, 1.1, 0.32, 0.42
_RATIOS = (1.01, 1.02, 1.05, 1.1, 1.25, 1.5, 2, 3, 5, 10, 20, 50, 100, 1e3, 1e4, 1e6)
_LETTERS_ACROSS, _LETTERS_UPRIGHT, _MOST_UPRIGHT = 34, 22, 15
_NO_ANSWER: dict[str, Any] = {"linewidth": 1.1, "dashes": (4, 2)}
_UPWARDS: dict[str, Any] = {"rotation": 90, "rotation_mode": "anchor"}


class _Labels(NamedTuple):
    """The answers under a panel, or the numbers along a side."""

    places: list[float]
    texts: list[str]
    #: Where they would touch each other, they run upwards.
    upright: bool = False

    @classmethod
    def of(cls, points: Sequence[Any]) -> Self:
        """Of one line's rows."""
        if any(pd.isna(each.answer) for each in points):
            return cls([], [])
        ends = [points[0], points[-1]]
        # A crowded scale keeps the labels of its ends.
        for shown in [points, ends][: 1 + all(each.ordered for each in points)]:
            places, answers = [each.x for each in shown], [each.answer for each in shown]
            step = min(np.diff(places), default=1) / (np.ptp(places) + 1)
            letters = int(_LETTERS_ACROSS * min(step, 1 / len(shown))) - 1
            texts = [wrapped(each, max(letters, 3), 3) for each in answers]
            is_whole = " ".join(texts).split() == " ".join(answers).split()
            is_narrow = max(len(line) for each in texts for line in each.split("\n")) <= letters
            if (is_whole and is_narrow) or shown is ends:
                return cls(places, texts)
        apart, places = (np.ptp(places) + 1) / _MOST_UPRIGHT, []
        for point in sorted(points, key=lambda each: -np.nan_to_num(each.share, nan=-1)):
            places += [point.x] * all(abs(point.x - each) >= apart for each in places)
        shown, lines = [each for each in points if each.x in places], 1 + (len(points) <= 6)
        texts = [wrapped(each.answer, _LETTERS_UPRIGHT, lines) for each in shown]
        return cls([each.x for each in shown], texts, upright=True)

    @property
    def depth(self) -> float:
        """In inches."""
        lines = [each.split("\n") for each in self.texts or [""]]
        if self.upright:
            return 0.15 + 0.056 * max(len(line) for each in lines for line in each)
        return 0.15 + 0.115 * max(map(len, lines))


class _Panel(NamedTuple):
    """One pick. All are drawn on one axes, as axes of their own would take five times as long."""

    #: The rows of effects.csv, by the part of the outcome.
    lines: dict[str, list[Any]]
    #: Those for having no answer.
    blanks: list[Any]
    labels: _Labels

    @classmethod
    def of(cls, rows: Sequence[Any]) -> Self:
        lines: dict[str, list[Any]] = {}
        for row in rows:
            if pd.notna(row.x):
                lines.setdefault(row.part, []).append(row)
        blanks = [row for row in rows if pd.isna(row.x)]
        return cls(lines, blanks, _Labels.of(next(iter(lines.values()))))

    def draw(
        self,
        ax: Axes,
        place: Bbox,
        limits: tuple[float, float],
        scale: _Labels,
        by_part: dict[str, dict[str, Any]],
    ) -> None:
        (low, high), labels, first = limits, self.labels, next(iter(self.lines.values()))
        x, shares = np.array([(each.x, each.share) for each in first], float).T
        is_filled, has_answers = ~np.isnan(shares), bool(labels.texts)
        half = np.diff(x[is_filled]).min() if is_filled.sum() > 1 else 1
        half *= 0.25 if has_answers else 0.45
        margin = 0.5 if has_answers else half + 0.05 * (np.ptp(x) + 2 * half)
        left, right = x.min() - margin, x.max() + margin
        view = BboxTransform(Bbox([(left, low), (right, high)]), place) + ax.transData

        def line(x: Any, y: Any, **style: Any) -> None:
            ax.add_artist(Line2D(x, y, transform=view, clip_on=False, **style))

        tops = low + shares / max([0.01, *shares[is_filled]]) * 0.22 * (high - low)
        boxes = [
            [(at - half, low), (at + half, low), (at + half, top), (at - half, top)]
            for at, top in zip(x[is_filled], tops[is_filled], strict=True)
        ]
        bars = PolyCollection(boxes, fc=FAINT, ec="#c3ccd5", lw=0.4, transform=view, clip_on=False)
        ax.add_collection(bars, autolim=False)
        line([left, right], [0, 0], **REFERENCE)
        for blank in self.blanks:
            colour = by_part[blank.part]["color"]
            line([left, right], [blank.effect] * 2, color=colour, **_NO_ANSWER)
        for part, rows in self.lines.items():
            line(
                x,
                [each.effect for each in rows],
                linestyle="-" if all(each.ordered for each in rows) else "none",
                color=by_part[part]["color"],
                marker=by_part[part]["marker"] * has_answers,
                ms=3.5,
                lw=1.4,
                gid=first[0].variable,
            )

        if not has_answers:
            are_short = bool(right - left > 0.1 and max(-left, right) < 1e4)
            rounds = MaxNLocator(4 + are_short, steps=[1, 2, 2.5, 5, 10], integer=True)
            places = [each for each in rounds.tick_values(left, right) if left <= each <= right]
            labels = _Labels(places, [f"{each:z.10g}".replace("-", "−") for each in places])
        line([left, left, right], [high, low, low], color=GREY, lw=0.8, solid_joinstyle="miter")
        tick: dict[str, Any] = {"linestyle": "none", "color": GREY, "ms": 2, "mew": 0.8}
        line(labels.places, [low] * len(labels.places), marker=TICKDOWN, **tick)
        line([left] * len(scale.places), scale.places, marker=TICKLEFT, **tick)
        under: dict[str, Any] = {"ha": "center", "va": "top"}
        if labels.upright:
            under = _UPWARDS | {"ha": "right", "va": "center"}
        for at, text in zip(labels.places, labels.texts, strict=True):
            _write(ax, view, (at, low), (0, -5.5), text, **under)
        for at, text in zip(scale.places, scale.texts, strict=True):
            _write(ax, view, (left, at), (-5.5, 0), text, ha="right", va="center_baseline")


def effects(run: Findings, ax: Axes | None = None, *, top: int = 12) -> Axes:
    """A panel for each of the first ``top`` picks, all on one scale."""
    table, picks = table_of(run, "effects", "a run of this version"), run.tables["selected"]
    picks = picks[picks["variable"].isin(table.loc[table["x"].notna(), "variable"])].head(top)
    if picks.empty:
        raise InputError("No pick has enough people at any of its values to be drawn.")
    table = table[table["variable"].isin(picks["variable"])].fillna({"part": ""})
    across = 2 if len(picks) == 4 else min(len(picks), 3)
    rows = list(table.itertuples())
    panels = [
        _Panel.of([each for each in rows if each.variable == name]) for name in picks["variable"]
    ]
    below = [
        max(each.labels.depth for each in panels[at : at + across])
        for at in range(0, len(picks), across)
    ]
    titles = [wrapped(each, 34, 3) for each in wording_of(picks)]
    above = _ABOVE + 0.13 * any(each.count("\n") > 1 for each in titles)
    bottoms = np.cumsum(above + _HEIGHT + np.array(below))
    ax = prepared(ax, _WIDTH * across, bottoms[-1], labels=0.3)
    ax.set(xlim=(0, _WIDTH * across), ylim=(-bottoms[-1], 0))
    ax.set_axis_off()
    low, high = min(table["effect"].min(), 0), max(table["effect"].max(), 0)
    measure, unit = run.record.kind.words.measure, run.record.unit
    ticks, numbers = _ticks(low, high, measure.endswith("ratio"))
    low, high = min(low, ticks[0]), max(high, ticks[-1])
    room = (high - low) or 1
    limits = low - 0.3 * room, high + 0.05 * room
    by_part = styles(table["part"].unique())
    scale = _Labels(ticks, [f"{each:zg}".replace("-", "−") for each in numbers])
    for at, (panel, title) in enumerate(zip(panels, titles, strict=True)):
        row, column = divmod(at, across)
        left, bottom = column * _WIDTH + _LEFT, below[row] - bottoms[row]
        place = Bbox.from_bounds(left, bottom, _WIDTH - _LEFT - 0.15, _HEIGHT)
        panel.draw(ax, place, limits, scale, by_part)
        _write(ax, ax.transData, (left, place.y1), (0, 6), title, size=SMALL)
        if not column:
            label = f"{measure}\n({unit})" if unit else measure
            middle, aside = (left, bottom + _HEIGHT / 2), -9.5 - 4.3 * max(map(len, scale.texts))
            _write(
                ax,
                ax.transData,
                middle,
                (aside, 0),
                label,
                **_UPWARDS,
                size=SMALL,
                ha="center",
                va="bottom",
            )
    for part, style in by_part.items():
        ax.plot([], [], label=part if len(by_part) > 1 else "", ms=3.5, **style)
    if has_blanks := any(each.blanks for each in panels):
        colour = GREY if len(by_part) > 1 else BLUE
        ax.plot([], [], label="No answer", color=colour, **_NO_ANSWER)
    if len(by_part) > 1 or has_blanks:
        legend(ax, 4)
    return ax


def _write(
    ax: Axes,
    view: Transform,
    at: tuple[float, float],
    aside: tuple[float, float],
    text: str,
    **style: Any,
) -> None:
    """``aside`` is in points."""
    moved = view + ScaledTranslation(aside[0] / 72, aside[1] / 72, ax.figure.dpi_scale_trans)
    style = {"size": SMALL - 1, "color": INK, "clip_on": False, **as_typed([text]), **style}
    ax.add_artist(Text(*at, text, transform=moved, **style))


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
