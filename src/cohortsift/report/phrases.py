"""The names and number formats that the page, the figures and the methods text share."""

import math
from collections.abc import Sequence

import pandas as pd

from cohortsift.errors import counted
from cohortsift.models.saved import Model
from cohortsift.runs.record import CONFOUNDERS_ALONE, PICKS_AND_CONFOUNDERS, Counts, Record
from cohortsift.selection.guided.opinions import WORDING
from cohortsift.study.methods import METHODS

REFERENCE_MODELS = {
    "points": "Points score",
    "without_expectations": "Without expectations",
    "all_variables": "All variables",
    CONFOUNDERS_ALONE: "Confounders alone",
    "within_strata": "Picks, within strata",
    PICKS_AND_CONFOUNDERS: "Picks and confounders",
}


def number(value: float | None, decimals: int = 2) -> str:
    """
    >>> number(-0.126), number(-0.001), number(None)
    ('−0.13', '0.00', '')
    """
    return "" if pd.isna(value) else f"{value:z.{decimals}f}".replace("-", "−")


def span(ends: Sequence[float], decimals: int = 2) -> str:
    """An end that is missing leaves the interval open on that side.

    >>> span((1, 2)), span((1, math.nan)), span((-math.inf, 2)), span((math.nan, math.nan))
    ('1.00 to 2.00', '1.00 or more', '2.00 or less', '')
    """
    low, high = ("" if pd.isna(end) or math.isinf(end) else number(end, decimals) for end in ends)
    if low and high:
        return f"{low} to {high}"
    return f"{low} or more" if low else high and f"{high} or less"


def estimate(figure: Sequence[float] | None, decimals: int = 2) -> str:
    """
    >>> estimate((0.8, 0.7, 0.9)), estimate((0.8, float("nan"), float("nan")))
    ('0.80 (0.70 to 0.90)', '0.80')

    Rounding must not put the figure at an end of its interval.

    >>> estimate((0.94, 0.86, 1.06), 1)
    '0.94 (0.86 to 1.06)'
    """
    if figure is None or pd.isna(value := figure[0]):
        return ""
    others = [end for end in figure[1:] if not pd.isna(end) and end != value]
    for places in range(decimals, decimals + 3):
        if all(number(end, places) != number(value, places) for end in others):
            decimals = places
            break
    ends = span(figure[1:], decimals)
    return f"{number(value, decimals)} ({ends})" if ends else number(value, decimals)


def in_full(figure: Sequence[float] | None) -> str:
    """A measure of performance, as tables give it. A large error needs fewer decimals.

    >>> in_full((0.8, 0.7, 0.9)), in_full((54.87, 51.494, 58.247))
    ('0.800 (0.700 to 0.900)', '54.9 (51.5 to 58.2)')
    """
    size = abs(figure[0]) if figure is not None and not pd.isna(figure[0]) else 0
    return estimate(figure, 0 if size >= 1000 else 1 if size >= 10 else 3)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p, 3)


def people(counts: Counts) -> str:
    """Rows are called people only where no group has several."""
    if counts.people == counts.rows:
        return counted(counts.rows, "person", "people")
    return f"{counted(counts.rows, 'row')} in {counted(counts.people, 'group')}"


def rows_noun(counts: Counts) -> str:
    return "people" if counts.people == counts.rows else "rows"


def training_rows(record: Record) -> str:
    """Such as "159 people"."""
    training = record.data.training
    outside = " outside the hold-out" * bool(record.data.hold_out)
    return f"{training.rows:,} {rows_noun(training)}{outside}"


def count_of(count: int | str) -> str:
    """
    >>> count_of(1200), count_of("<5"), count_of("46–49")
    ('1,200', 'fewer than 5', '46–49')
    """
    return n_of(count).replace("<", "fewer than ")


def n_of(count: int | str) -> str:
    return count if isinstance(count, str) else f"{count:,}"


def dropped(counts: Counts) -> list[str]:
    """The rows that were not used, by cause."""
    return [f"{counted(count, 'row')} {cause}" for cause, count in counts.lost.items()]


def n_items(model: Model) -> int:
    """How many things must be measured: the summaries of one item of the records are one."""
    return len({each.variable.item or each.name for each in model.variables})


def winner(record: Record) -> str:
    """Which model a comparison kept, and whether it really beat the rest."""
    model, grid = record.model, record.grid
    assert grid
    n_others = grid.models - grid.failed - 1
    kept = (
        f"The best of {counted(n_others + 1, 'model')} is “{model.method}” with "
        f"{counted(model.n_variables, 'variable')} and {model.classifier_description}."
    )
    if not n_others:
        return kept
    if not grid.clearly_worse:
        return f"{kept} It is a tie: no other model is clearly worse."
    if grid.clearly_worse == n_others:
        return f"{kept} Every other model is clearly worse."
    n_tied = n_others - grid.clearly_worse
    return f"{kept} It ties with {n_tied:,} of the others, and the rest are clearly worse."


def has_only_names(record: Record) -> bool:
    """Whether column names stood in for the wording of every candidate."""
    return 0 < record.data.without_wording == record.data.candidates - record.data.genotypes


def drew_on_wording(record: Record) -> bool:
    """Whether the final model's selection did. An encoder may have served other ends alone."""
    if (trust := record.wording.trust) is not None:
        return bool(trust.get(WORDING, {}).get("applied"))
    return METHODS[record.model.method].needs_wording and record.model.alpha != 0


def on_wording(record: Record) -> str:
    """What part the wording had in the final model; empty if that needs no saying."""
    has_trust = WORDING in (record.wording.trust or ())
    if record.expectations and record.expectations.concepts and not has_trust:
        return ""  # Its likeness to the outcome's had no part, but the table was matched by it.
    if not has_only_names(record):
        return record.wording.sentence or ""
    if drew_on_wording(record):
        return "No variable had wording, so the selection drew on the columns' names in its place."
    return ""


def percentage(figure: Sequence[float]) -> str:
    """
    >>> percentage((0.904, 0.85, 0.9412)), percentage((0.004, 0.001, 0.02))
    ('90% (85 to 94)', '0.4% (0.1 to 2.0)')
    """
    if pd.isna(figure[0]):
        return ""
    decimals = int(min(figure[0], 1 - figure[0]) < 0.05)
    return f"{figure[0]:.{decimals}%} ({span([100 * end for end in figure[1:]], decimals)})"


def wording_of(table: pd.DataFrame) -> pd.Series:
    """Each variable's wording, or its name where it has none."""
    return table["wording"].astype(object).where(table["wording"].notna(), table["variable"])
