"""Every candidate's association: along the genome, against chance, and against its size."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import betaincinv, chdtri

from cohortsift.association.regression import FIRTH
from cohortsift.errors import InputError
from cohortsift.report.figures.canvas import (
    BLUE,
    COLOURS,
    FAINT,
    GREY,
    MOST_VECTOR_POINTS,
    RED,
    REFERENCE,
    legend,
    number_points,
    one_of,
    prepared,
)
from cohortsift.report.figures.lettering import as_typed
from cohortsift.report.views import HEIGHT, as_shown, measured, placed, region_of
from cohortsift.runs.findings import Findings

_P_LABEL = "−log10 p"
_MOST_NUMBERED = 10
#: Of the points in one cell of a grid this fine, one is drawn.
_GRID = np.array([500, 200])
_BY_R2 = {0.2: COLOURS[5], 0.4: COLOURS[2], 0.6: COLOURS[4], 0.8: RED}


def manhattan(run: Findings, ax: Axes | None = None) -> Axes:
    """Each variant's p along the genome."""
    table, ax = _with_positions(run), prepared(ax, 6.2, 2.4)
    names = sorted(set(table["chromosome"]), key=lambda name: (not name.isdigit(), name.zfill(9)))
    ends = table.groupby("chromosome")["position"].agg(["min", "max"]).loc[names] / 1e6
    lengths = ends["max"] - ends["min"]
    lengths += max(lengths.sum() / 100, 1e-6)
    starts = lengths.cumsum() - lengths
    offsets = (starts - ends["min"]) * (len(names) > 1)
    table = table.assign(x=table["position"] / 1e6 + table["chromosome"].map(offsets))
    is_odd = table["chromosome"].isin(names[1::2])
    _dots(ax, table, np.where(is_odd, "#b3bcc6", GREY))
    if len(names) > 1:
        middles, shown = starts + lengths / 2, list[str]()
        for name in names:  # Short chromosomes have no room for a label each.
            shown += [name] * bool(
                not shown or middles[name] - middles[shown[-1]] > lengths.sum() / 36
            )
        ax.set_xticks(middles[shown], shown, **as_typed(shown))
    label = "Chromosome" if len(names) > 1 else f"Position on chromosome {names[0]} (Mb)"
    ax.set_xlabel(label, **as_typed([label]))
    return _finished(run, ax, table)


def qq(run: Findings, ax: Axes | None = None) -> Axes:
    """The variants' p, or all candidates', against those that chance would give."""
    table = as_shown(run).dropna(subset=HEIGHT)
    table = table.dropna(subset="call_rate") if "call_rate" in table else table
    table, n, ax = table.sort_values(HEIGHT, ascending=False), len(table), prepared(ax)
    ranks = np.unique(np.geomspace(1, max(n, 1), 60).round())
    band = -np.log10(betaincinv(ranks, n + 1 - ranks, [[0.025], [0.975]]))
    ax.fill_between(x := -np.log10((ranks - 0.5) / n), *band, color=FAINT, linewidth=0)
    ax.plot([0, x[0]], [0, x[0]], **REFERENCE)
    inflation = chdtri(1, table["p"].median()) / chdtri(1, 0.5)
    table = table.assign(x=-np.log10((np.arange(n) + 0.5) / n))
    _dots(ax, table, BLUE, f"Inflation, λ = {inflation:.2f}")
    ax.set(xlabel=f"Expected {_P_LABEL}", ylabel=f"Observed {_P_LABEL}")
    legend(ax)
    return ax


def regional(run: Findings, ax: Axes | None = None, *, variable: str | None = None) -> Axes:
    """The variants around a pick, by default the first, coloured by their r² with it."""
    table = _with_positions(run)
    picks = table.dropna(subset="rank").sort_values("rank", ascending=False)["variable"].tolist()
    if not picks:
        raise InputError("No pick of this run has a position, so there is no region to draw.")
    name, ax = one_of(variable, picks, "variable"), prepared(ax, 5, 2.4)
    table = region_of(table, name).assign(x=lambda each: each["position"] / 1e6)
    r2 = table["r2"].where(table["closest_pick"] == name, 0)
    _dots(ax, table[r2 < min(_BY_R2)], "#b3bcc6")
    for low, colour in _BY_R2.items():
        if len(part := table[(r2 >= low) & ((r2 < low + 0.2) | (low == max(_BY_R2)))]):
            _dots(ax, part, colour, f"r² {low:.1f} to {low + 0.2:.1f}")
    label = f"Position on chromosome {table['chromosome'].iloc[0]} (Mb)"
    ax.set_xlabel(label, **as_typed([label]))
    ax.ticklabel_format(axis="x", useOffset=False, style="plain")
    return _finished(run, ax, table)


def volcano(run: Findings, ax: Axes | None = None) -> Axes:
    """Each measurement's p against its effect for one standard deviation."""
    if (table := measured(run)).empty:
        raise InputError("This run has no measurements to draw.")
    name, ax = run.record.kind.effect, prepared(ax, 4.4, 2.8)
    is_ratio, words = name.endswith("ratio"), name.replace("_", " ")
    table = table.assign(x=(np.log2(table[name]) if is_ratio else table[name]) * table["sd"])
    # A corrected estimate shows only that the effect is large, and would squeeze all the others.
    reach = table.loc[table["test"] != FIRTH, "x"].abs().max()
    is_beyond = table["x"].abs() > 1.1 * reach
    table["x"] = table["x"].clip(-1.1 * reach, 1.1 * reach)
    for x, height in table.loc[is_beyond, ["x", HEIGHT]].to_numpy(float):
        ax.plot(x + 0.05 * np.copysign(reach, x), height, "<>"[int(x > 0)], ms=4, color=GREY)
    is_found = table["p_adjusted"] < 0.05
    _dots(ax, table[~is_found], "#b3bcc6")
    if is_found.any():
        _dots(ax, table[is_found], RED, "Adjusted p < 0.05")
    ax.axvline(0, **REFERENCE)
    label = f"log2 {words} for one SD" if is_ratio else run.record.in_unit("Difference for one SD")
    ax.set_xlabel(label, **as_typed([label]))
    return _finished(run, ax, table)


def _with_positions(run: Findings) -> pd.DataFrame:
    if (table := placed(run)).empty:
        raise InputError(
            "This run has no variants with positions, as PLINK, VCF and BGEN files give."
        )
    return table


def _dots(
    ax: Axes, table: pd.DataFrame, colours: str | np.ndarray, label: str | None = None
) -> None:
    points = table[["x", HEIGHT]].to_numpy(float)
    colours = np.broadcast_to(colours, len(points))
    if is_crowded := len(points) > MOST_VECTOR_POINTS:
        cells = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9) * _GRID
        kept = ~pd.DataFrame(cells.round()).duplicated().to_numpy()
        points, colours = points[kept], colours[kept]
    size = 5 if is_crowded else 12
    for colour in np.unique(colours).tolist():  # Dots of one colour are drawn far faster.
        x, y = points[colours == colour].T
        ax.scatter(x, y, size, colour, linewidths=0, rasterized=is_crowded, label=label)


def _finished(run: Findings, ax: Axes, table: pd.DataFrame) -> Axes:
    threshold = np.log10(run.tables["associations"]["p"].count() / 0.05)
    ax.axhline(threshold, **REFERENCE, label="Bonferroni’s 5%")
    picked = table.dropna(subset="rank").sort_values("rank")
    points = picked[["x", HEIGHT]].to_numpy(float)
    ax.plot(*points.T, "D", ms=4.5, color=BLUE, mec="white", mew=0.5, label="Picked")
    ax.margins(0.02, 0.08)
    ax.set(ylabel=_P_LABEL, ylim=(0, None))
    number_points(ax, points[:_MOST_NUMBERED], picked["rank"][:_MOST_NUMBERED].astype(int), points)
    legend(ax, 3)
    return ax
