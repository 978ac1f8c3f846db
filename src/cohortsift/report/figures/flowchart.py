"""From the file to the model, as boxes and arrows."""

from collections.abc import Mapping
from typing import NamedTuple

from matplotlib.axes import Axes

from cohortsift.errors import InputError, counted
from cohortsift.report.figures.canvas import BLUE, FAINT, GREY, INK, NORMAL, SMALL, one_of, prepared
from cohortsift.report.figures.lettering import as_typed, wrapped
from cohortsift.report.phrases import dropped, people
from cohortsift.runs.findings import Findings

_MOST_REASONS = 6
_WIDTH, _LINE, _PADDING, _GAP, _STEM = 3.4, 0.155, 0.14, 0.2, 0.45


class Step(NamedTuple):
    text: str
    #: Whether these leave the flow here.
    leaves: bool = False


def flow_of_rows(run: Findings) -> list[Step]:
    data, classes = run.record.data, run.record.in_words
    steps = [Step(f"{counted(data.rows_read, 'row')} read")]
    steps += [Step(text, leaves=True) for text in ["\n".join(dropped(data))] if text]
    if run.record.validation:
        return [*steps, Step(f"{people(data)} to validate on\n{classes(data)}")]
    if data.hold_out:
        steps.append(Step(f"{people(data)} with an outcome\n{classes(data)}"))
        steps.append(
            Step(f"{data.hold_out.rows:,} held out\n{classes(data.hold_out)}", leaves=True)
        )
    steps.append(Step(f"{people(data.training)} to learn from\n{classes(data.training)}"))
    if data.external:
        theirs, lost = data.external, dropped(data.external)
        if lost:
            n_read = theirs.rows + sum(theirs.lost.values())
            steps += [
                Step(f"{counted(n_read, 'external row')} read"),
                Step("\n".join(lost), leaves=True),
            ]
        steps.append(Step(f"Tested on external data: {people(theirs)}\n{classes(theirs)}"))
    return steps


def flow_of_variables(run: Findings) -> list[Step]:
    if run.record.validation:
        raise InputError("A validation picks no variables, so it has only a flow of rows.")
    data, n_kept = run.record.data, len(run.tables["selected"])
    reasons = [f"{reason}: {count:,}" for reason, count in _commonest(data.left_out)]
    n_made = len(run.record.derived or ())
    return [
        Step(
            f"{counted(data.columns - n_made, 'column')} read"
            + f", and {n_made:,} made" * bool(n_made)
        ),
        Step("\n".join(["Set aside", *reasons]), leaves=True),
        Step(counted(data.candidates, "candidate variable")),
        *[Step(f"{data.candidates - n_kept:,} not picked", leaves=True)]
        * (data.candidates > n_kept),
        Step(f"{counted(n_kept, 'variable')} in the model"),
    ]


def _commonest(left_out: Mapping[str, int]) -> list[tuple[str, int]]:
    counts = list(left_out.items())
    if rest := sum(count for _, count in counts[_MOST_REASONS:]):
        counts[_MOST_REASONS:] = [("other reasons", rest)]
    return counts


FLOWS = {"variables": flow_of_variables, "rows": flow_of_rows}


def flow(run: Findings, ax: Axes | None = None, *, of: str = "rows") -> Axes:
    """How many ``"rows"`` or ``"variables"`` were read, left out and used."""
    steps = FLOWS[one_of(of, list(FLOWS), "of")](run)
    texts = [
        "\n".join(wrapped(line, 34 if step.leaves else 44) for line in step.text.split("\n"))
        for step in steps
    ]
    heights = [_PADDING + _LINE * (text.count("\n") + 1) for text in texts]
    total = sum(heights) + _GAP * (len(steps) - 1)
    ax = prepared(ax, _WIDTH, total, labels=0)
    arrow = {"arrowstyle": "-|>", "color": GREY, "linewidth": 0.9, "shrinkA": 0, "shrinkB": 0}

    top, last_bottom = 0.0, None
    for step, text, height in zip(steps, texts, heights, strict=True):
        left, middle = (2 * _STEM if step.leaves else 0), top + height / 2
        face, edge = ("white", FAINT) if step.leaves else ("#eef5fa", BLUE)
        ax.barh(middle, _WIDTH - left, height, left, fc=face, ec=edge, lw=0.9, clip_on=False)
        size = SMALL if step.leaves else NORMAL
        ax.text(left + 0.12, middle, text, va="center", size=size, color=INK, **as_typed([text]))
        if step.leaves:
            ax.annotate("", (left, middle), (_STEM, middle), arrowprops=arrow)
        else:
            if last_bottom is not None:
                ax.annotate("", (_STEM, top), (_STEM, last_bottom), arrowprops=arrow)
            last_bottom = top + height
        top += height + _GAP
    ax.set(xlim=(0, _WIDTH), ylim=(total, 0))
    ax.set_axis_off()
    return ax
