"""The figures within each site, each subgroup, and strata of the confounders."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.appraisal.calibration import faults_of
from cohortsift.appraisal.entries import NO_FIGURE, Entry, Figures, Number, Triple, as_columns
from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.masking import masked_rows
from cohortsift.appraisal.sets import TITLES, Sets
from cohortsift.cohort import Persons
from cohortsift.errors import counted
from cohortsift.outcomes import Outcome
from cohortsift.outcomes.slopes import INTERCEPT, OBSERVED_TO_EXPECTED, SLOPE
from cohortsift.stats.intervals import UNBOUNDED, random_effects, scale_for
from cohortsift.stats.metrics import Floats, Metric, ratio

#: However common the outcome, fewer people than this give no figures.
_FEWEST_PEOPLE = 20


@dataclass(frozen=True)
class Grouping:
    """A column that divides one set of test rows into sites or subgroups."""

    column: str
    #: The set, and each part's rows in it.
    data: str
    members: Mapping[str, NDArray[np.bool_]]
    wording: str | None = None
    #: Where the model was refitted without each part: its predictions there, or why it has none.
    left_out: Mapping[str, Tested | str] | None = None
    #: The person of each of the set's rows, if some have several.
    persons: NDArray[np.intp] | None = None


class SiteSummary(Entry):
    mean: Triple
    #: Where a new site's figure should lie.
    prediction_interval: tuple[Number, Number]
    sites: int


class Sites(Entry):
    column: str
    sites: int
    #: By metric.
    summary: dict[str, SiteSummary]
    sentence: str


class Breakdown(NamedTuple):
    table: pd.DataFrame
    #: The parts in which the predictions are clearly off.
    miscalibrated: list[str]


def by_subgroup(tested: Sets, groupings: Sequence[Grouping], min_count: int) -> Breakdown:
    tables, miscalibrated = [], list[str]()
    for each in groupings:
        table, off = _breakdown("subgroup", tested[each.data], each, min_count)
        about = {"data": each.data, "variable": each.column, "wording": each.wording}
        tables.append(table.assign(**about)[[*about, *table]])
        where = "" if each.data == next(iter(tested)) else f" ({TITLES[each.data].lower()})"
        if not any(faults_of(tested[each.data])):  # Else the whole set has its caution.
            miscalibrated += [f"{each.column}: {title}{where}" for title in off]
    return Breakdown(pd.concat(tables, ignore_index=True), miscalibrated)


def by_site(tested: Sets, sites: Grouping, min_count: int) -> tuple[Breakdown, Sites]:
    found, count = _breakdown("site", tested[sites.data], sites, min_count), len(sites.members)
    metrics = _metrics_shown(tested[sites.data].outcome)
    summary = {each.key: _summary(found.table, each) for each in metrics}
    how = "left out in turn, and then predicted" if sites.left_out else "judged by itself"
    verdict = _on_sites(summary[metrics[0].key], metrics[0], count)
    sentence = f"Each of {counted(count, 'site')} was {how}. {verdict}"
    return found, Sites(column=sites.column, sites=count, summary=summary, sentence=sentence)


def within_strata(tested: Tested, strata: Sequence[NDArray[np.intp]]) -> Figures:
    """The concordance among people in the same stratum. ``strata`` has each fold's labels."""
    metric = Metric(tested.outcome.discrimination_key, "Concordance within strata")

    def measure(at: int, weights: Floats) -> dict[str, Floats]:
        fold, labels = tested.folds[at], strata[at]
        in_order, pairs = np.zeros((2, len(weights)))
        for label in np.unique(labels[labels >= 0]):  # Each stratum counts by its pairs.
            rows = np.flatnonzero(labels == label)
            outcome, own = fold.outcome.take(rows), weights[:, rows]
            share = outcome.discrimination(fold.scores[rows], own)
            counts = np.where(np.isnan(share), 0, outcome.pairs(own))
            in_order, pairs = in_order + np.nan_to_num(share) * counts, pairs + counts
        return {metric.key: ratio(in_order, pairs)}

    return tested.estimates([metric], measure)


def figures_among(tested: Tested, members: NDArray[np.bool_], persons: Persons) -> Figures | None:
    """Discrimination and calibration for some of a set's rows; None if they are too few."""
    if _too_few(tested.outcome.take(np.flatnonzero(members)), persons.take(members)):
        return None
    return tested.pooled.within(members).figures_of(_metrics_shown(tested.outcome))


def _metrics_shown(outcome: Outcome) -> list[Metric]:
    """Discrimination, and then calibration."""
    keys = (outcome.discrimination_key, OBSERVED_TO_EXPECTED.key, INTERCEPT.key, SLOPE.key)
    return [outcome.metrics[0], *(each for each in outcome.metrics[1:] if each.key in keys)]


def _breakdown(heading: str, tested: Tested, grouping: Grouping, min_count: int) -> Breakdown:
    outcome, rows, miscalibrated = tested.outcome, [], []
    numbers = np.arange(len(outcome)) if grouping.persons is None else grouping.persons
    persons = Persons(numbers, min_count)
    counts = _counts(outcome, list(grouping.members.values()), persons)
    for (title, members), sizes in zip(grouping.members.items(), counts, strict=True):
        part = grouping.left_out[title] if grouping.left_out else tested.pooled.within(members)
        note, figures = _too_few(outcome.take(np.flatnonzero(members)), persons.take(members)), {}
        if isinstance(part, str):
            note = part
        elif not note:
            figures = part.figures
            miscalibrated += [title] * any(faults_of(part))
        shown = {each.key: figures.get(each.key, NO_FIGURE) for each in _metrics_shown(outcome)}
        rows.append({heading: title, **sizes, **as_columns(shown), "note": note})
    return Breakdown(pd.DataFrame(rows), miscalibrated)


def _counts(
    outcome: Outcome, members: Sequence[NDArray[np.bool_]], persons: Persons
) -> Iterator[dict[str, Any]]:
    """For each part. Its total is given only where that gives no masked count away."""
    columns = {
        name: masked_rows([rows & each for each in members], rows.sum() or 1, persons)
        for name, rows in outcome.columns().items()
    }
    for at, rows in enumerate(members):
        cells = {
            f"n_{name}": each[at].partition(" ")[0].replace(",", "")
            for name, each in columns.items()
        }
        yield {"rows": rows.sum() if all(map(str.isdigit, cells.values())) else np.nan} | cells


def _too_few(outcome: Outcome, persons: Persons) -> str | None:
    if persons.n_people < max(_FEWEST_PEOPLE, min_count := persons.min_count):
        return "too few people"
    if persons.n_people < len(outcome):  # A row for each person in each column of the table.
        sides = [np.flatnonzero(rows) for rows in outcome.columns().values()]
        firsts = [at[np.unique(persons.numbers[at], return_index=True)[1]] for at in sides]
        outcome = outcome.take(np.concatenate(firsts))
    fewest, noun = outcome.fewest(outcome.counts() | {"people": persons.n_people})
    # Several classes have figures though one of them is rare.
    if fewest >= min_count or outcome.n_scores > 1:
        return None
    return f"too few {noun}s" if fewest else f"no {noun}s"


def _summary(table: pd.DataFrame, metric: Metric) -> SiteSummary:
    """Each site's variance is read from its interval, on the scale where that is symmetrical."""
    onto, back, _ = scale_for(metric.bounds if metric.bounds[0] == 0 else UNBOUNDED)
    with np.errstate(divide="ignore", invalid="ignore"):
        value, low, high = onto(
            table[[f"{metric.key}{end}" for end in ("", "_low", "_high")]].to_numpy(float).T
        )
        known = np.isfinite(high - low + value) & (high > low)
    found = random_effects(value[known], ((high[known] - low[known]) / 3.92) ** 2)
    with np.errstate(over="ignore"):
        ends = np.clip(back(np.array(found[:5])), *metric.bounds).tolist()
    return SiteSummary(mean=tuple(ends[:3]), prediction_interval=tuple(ends[3:]), sites=known.sum())


def _on_sites(summary: SiteSummary, metric: Metric, n_sites: int) -> str:
    if summary.sites < 2:
        return "Too few of them have a figure with an interval for a summary."
    among = f"Over the {summary.sites} with a figure" if summary.sites < n_sites else "Overall"
    mean = "{:.2f} (95% interval {:.2f} to {:.2f})".format(*summary.mean)
    new = "; a new site should lie between {:.2f} and {:.2f}".format(*summary.prediction_interval)
    return f"{among}, {metric.definite} is {mean}{new * (summary.sites > 2)}.".replace(" -", " −")
