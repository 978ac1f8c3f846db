"""The look that the figures share: axes, colours, legends and heatmaps."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context, rcParams, rcParamsDefault
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from cohortsift.appraisal.sets import CROSS_VALIDATION, TITLES
from cohortsift.errors import InputError
from cohortsift.report.figures.lettering import as_typed, base_fonts, lacks_letters, wrapped
from cohortsift.report.figures.marks import Label, Recorder, as_png, as_svg, box_around
from cohortsift.report.sections.parts import Drawing
from cohortsift.runs.findings import Findings
from cohortsift.silence import silenced

INK, GREY, FAINT = "#1d2733", "#76818d", "#e4e8ec"
#: Okabe and Ito's colours, which stay apart under colour blindness. Markers differ too, for print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, RED = COLOURS[:2]
_MARKERS = "osD^vPX*"
SHADES = LinearSegmentedColormap.from_list("shades", ["#f4f8fb", "#8fc1e0", BLUE, "#08304d"])
SMALL, NORMAL = 8, 9
#: More dots than this are drawn as an image, to keep the page light.
MOST_VECTOR_POINTS = 1500
_SHADES_IN_BAR = 48
#: matplotlib has one set of rcParams for all threads.
_drawing = threading.Lock()


class Plate(Figure):
    """A figure for a file. Its one axes fills it, and saving adds the room that the labels need."""


def prepared(ax: Axes | None, width: float = 3.1, height: float = 2.5, labels: float = 0.8) -> Axes:
    """Axes in the report's style. The sizes, in inches, hold unless the caller brought axes."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width + labels, height + 1.2), layout="constrained").gca()
    elif isinstance(ax.figure, Plate):
        ax.figure.set_size_inches(width, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=SMALL, length=3)
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set(size=NORMAL, color=INK)
    return ax


def one_of(given: str | None, known: Sequence[str], option: str) -> str:
    """The last of those known, if none is given."""
    if given is not None and given not in known:
        raise InputError(f"{option} is {given!r}; this run has {' and '.join(map(repr, known))}.")
    return given or known[-1]


def set_of(run: Findings, data: str, known: Sequence[str]) -> str:
    """A validation with no update has no cross-validation, and shows its one set by default."""
    return one_of(run.record.own_set if data == CROSS_VALIDATION else data, known, "data")


def styles(names: Sequence[str]) -> dict[str, dict[str, Any]]:
    return {
        name: {"color": colour, "marker": marker}
        for name, colour, marker in zip(names, cycle(COLOURS), cycle(_MARKERS))
    }


DATA_STYLES: dict[str, dict[str, Any]] = {
    data: style | {"linestyle": line}
    for (data, style), line in zip(styles(list(TITLES)).items(), ("-", "--", "-."), strict=True)
}
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": ":", "zorder": 1}


def legend(ax: Axes, columns: int = 2) -> None:
    """Above the axes, where it can cover nothing."""
    handles, labels = ax.get_legend_handles_labels()
    drawn = ax.legend(
        handles,
        [wrapped(label, 32 if columns > 1 else 64, 2) for label in labels],
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        ncols=columns,
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
        borderpad=0,
        borderaxespad=0.2,
        columnspacing=1.2,
        handlelength=1.8,
        handletextpad=0.5,
    )
    for text in drawn.get_texts():
        text.set(**as_typed(labels))


def row_height(labels: Sequence[str]) -> float:
    """In inches, so that the label with the most lines clears its neighbours."""
    return 0.09 + 0.125 * max((label.count("\n") + 1 for label in labels), default=1)


def label_rows(ax: Axes, labels: Sequence[str], at: Sequence[float] | None = None) -> None:
    ax.set_yticks(range(len(labels)) if at is None else at, labels, **as_typed(labels))
    ax.tick_params(axis="y", length=0)


def label_columns(ax: Axes, labels: Sequence[str], **text: Any) -> None:
    ax.set_xticks(range(len(labels)), labels, **as_typed(labels), **text)
    ax.xaxis.tick_top()
    ax.tick_params(axis="x", length=0)


def heatmap(
    ax: Axes, values: NDArray[Any], low: float, high: float, title: str, size: float = 7
) -> None:
    """Cells around whole coordinates, first row on top, each with its value × 100. NaN is blank."""
    norm, (n_rows, n_columns) = Normalize(low, high), values.shape
    edges = (np.arange(n_columns + 1) - 0.5, np.arange(n_rows + 1) - 0.5)
    ax.pcolormesh(*edges, values, cmap=SHADES, norm=norm, edgecolors="white", linewidth=0.6)
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(n_rows - 0.5, -0.5))
    ax.spines[:].set_visible(False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_label_coords(0, 0)  # There is none, but finding its place measures each tick.
    ax.add_artist(_Numbers(np.round(100 * values), 100 * (low + 0.52 * (high - low)), size))
    _colour_bar(ax, low, high, title)


class _Numbers(Artist):
    """A number in each cell, white above ``dark``. A text for each would be many times slower."""

    def __init__(self, numbers: NDArray[Any], dark: float, size: float) -> None:
        super().__init__()
        self._numbers, self._dark = numbers, dark
        self._font = FontProperties(family=[*base_fonts(), "sans-serif"], size=size)
        self.set(zorder=2, in_layout=False)

    def draw(self, renderer: Any) -> None:
        pen, drop = renderer.new_gc(), renderer.points_to_pixels(0.36 * self._font.get_size())
        for number in np.unique(self._numbers[np.isfinite(self._numbers)]):
            text = f"{number:z.0f}".replace("-", "−")
            width, _, _ = renderer.get_text_width_height_descent(text, self._font, False)
            pen.set_foreground("white" if number > self._dark else INK)
            cells = np.argwhere(self._numbers == number)[:, ::-1]
            for x, y in self.get_transform().transform(cells) - (width / 2, drop):
                y = renderer.get_canvas_width_height()[1] - y if renderer.flipy() else y
                renderer.draw_text(pen, x, y, text, self._font, 0)
        pen.restore()


def _colour_bar(ax: Axes, low: float, high: float, title: str) -> None:
    """Under the right corner. matplotlib's own needs axes, which cost as much as the heatmap."""
    length = min(1.6, ax.bbox.width / ax.figure.dpi)
    inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    shares, (bottom, top) = np.linspace(0, 1, _SHADES_IN_BAR), (-0.2, -0.12)
    # Each shade runs on under the next ones, so that no seam shows.
    lefts = np.linspace(-length, 0, _SHADES_IN_BAR, endpoint=False)
    boxes = [[(left, bottom), (0, bottom), (0, top), (left, top)] for left in lefts]
    bar = PolyCollection(boxes, facecolors=SHADES(shares), lw=0, transform=inches, clip_on=False)
    ax.add_collection(bar, autolim=False)
    text: dict[str, Any] = {"ha": "center", "va": "top", "size": SMALL, "color": INK}
    for x, end in [(-length, low), (0, high)]:
        ax.text(x, bottom - 0.05, f"{100 * end:z.0f}", transform=inches, **text)
    ax.text(-length / 2, bottom - 0.18, title, transform=inches, **text)


def number_points(ax: Axes, points: np.ndarray, numbers: pd.Series, marked: np.ndarray) -> None:
    """Each number goes on a free side of its point, or is left out."""
    ax.autoscale_view()
    to_points = 72 / ax.figure.dpi
    taken = list(ax.transData.transform(marked) * to_points)
    for point, number in zip(points, numbers, strict=True):
        for side in [(9.5, 0), (-9.5, 0), (0, 8.5), (0, -8.5)]:
            place = ax.transData.transform(point) * to_points + side
            if (np.abs(np.array(taken) - place) > (9, 8)).any(axis=1).all():
                text: dict[str, Any] = {"ha": "center", "va": "center", "size": 7, "color": INK}
                ax.annotate(str(number), point, side, textcoords="offset points", **text)
                taken.append(place)
                break


def drawn(draw: Callable[[Axes], object], with_png: bool = True) -> Drawing:
    """A figure as an SVG and a PNG, the same bytes each time, whatever the rcParams."""
    with _drawing, rc_context(), silenced():
        for name, value in _settings().items():
            rcParams._set(name, value)  # Documented as stable. Checking them all again is slow.
        figure, recorder = Plate(dpi=72, frameon=False), Recorder()
        draw(figure.add_axes((0, 0, 1, 1), facecolor="none"))
        figure.draw(recorder)
        box = box_around(marks := recorder.marks, figure.bbox)
        has_boxes = lacks_letters(each.text for each in marks if isinstance(each, Label))
        png = as_png(marks, box) if with_png else b""
        return Drawing(as_svg(marks, box), png, box.width / 72, box.height / 72, has_boxes)


@cache
def _settings() -> dict[Any, Any]:
    own = {
        "font.family": [*base_fonts(), "sans-serif"],
        "font.sans-serif": ["Arial", "Helvetica", "DejaVu Sans"],
    }
    return {name: rcParamsDefault[name] for name in rcParamsDefault if name != "backend"} | own
