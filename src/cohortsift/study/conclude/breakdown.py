"""The figures within each site and each subgroup."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import counted, listing, warn
from cohortsift.outcomes import Outcome
from cohortsift.outcomes.estimates import Tested
from cohortsift.outcomes.slopes import INTERCEPT, OBSERVED_TO_EXPECTED, SLOPE
from cohortsift.runs.appraisal import Sites, SiteSummary
from cohortsift.runs.record import CROSS_VALIDATION, EXTERNAL, TITLES
from cohortsift.stats.intervals import UNBOUNDED, Estimate, scale_for
from cohortsift.stats.meta_analysis import random_effects
from cohortsift.stats.metrics import Metric
from cohortsift.study.conclude.calibration import faults_of
from cohortsift.study.conclude.cohort_table import masked
from cohortsift.study.conclude.cutoffs import as_columns
from cohortsift.study.conclude.results import Results, ScoredSet
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.recipes import Recipe
from cohortsift.study.crossval.runner import Failure
from cohortsift.study.prepare import People

#: However common the outcome, fewer people than this give no figures.
_FEWEST_PEOPLE = 20
_NO_FIGURE = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Breakdown:
    table: pd.DataFrame
    #: The parts in which the predictions are clearly off.
    miscalibrated: list[str]


def metrics_shown(outcome: Outcome) -> list[Metric]:
    """Discrimination, and then calibration."""
    keys = (outcome.discrimination_key, OBSERVED_TO_EXPECTED.key, INTERCEPT.key, SLOPE.key)
    return [outcome.metrics[0], *(each for each in outcome.metrics[1:] if each.key in keys)]


def by_subgroup(results: Results, recipe: Recipe, external: People | None) -> Breakdown:
    study, tables, miscalibrated = results.study, [], list[str]()
    for data, tested in results.tested(recipe).items():
        people = external if external and data == EXTERNAL else study.people
        for division in study.appraising.subgroups:
            name = division.variable.name
            if (values := people.column(division.variable)) is None:
                warn(f'The external data has no "{name}" like ours, so it has no such subgroups.')
                continue
            members = division.members(values.iloc[results.sets[data].rows])
            parts = {title: tested.pooled.within(rows) for title, rows in members.items()}
            found = _breakdown("subgroup", tested.outcome, members, parts, study.settings.min_count)
            about = {"data": data, "variable": name, "wording": division.variable.wording}
            tables.append(found.table.assign(**about)[[*about, *found.table]])
            where = "" if data == CROSS_VALIDATION else f" ({TITLES[data].lower()})"
            if not any(faults_of(tested)):  # Else the whole set has its caution.
                miscalibrated += [f"{name}: {title}{where}" for title in found.miscalibrated]
    return Breakdown(pd.concat(tables, ignore_index=True), miscalibrated)


def by_site(results: Results, engine: Engine, recipe: Recipe) -> tuple[Breakdown, Sites]:
    """The whole recipe, selection included, is redone without each site."""
    study, people = results.study, results.study.people
    folds, lenient = study.appraising.sites, replace(engine, strict=False)
    lenient.rank([recipe], list(folds.values()), "Leaving out each site")
    fitted = lenient.fit_each([recipe], list(folds.values()), None, "Testing at each site")[recipe]
    parts: dict[str, Tested | str] = {}
    for (title, fold), found in zip(folds.items(), fitted, strict=True):
        rows = ScoredSet.of(
            people.outcome, people.groups, people.survey, study.settings.seed, fold.test
        )
        if isinstance(found, Failure):
            parts[title] = "no model could be fitted without it"
            warn(f'No model could be fitted without the site "{title}". {found.reason}')
        else:
            parts[title] = rows.tested([(found.test, found.link)])
    members = {title: np.isin(study.final.train, fold.test) for title, fold in folds.items()}
    outcome = results.sets[CROSS_VALIDATION].outcome
    breakdown = _breakdown("site", outcome, members, parts, study.settings.min_count)
    summary = {each.key: _summary(breakdown.table, each) for each in metrics_shown(outcome)}
    sentence = _on_sites(summary[outcome.metrics[0].key], outcome.metrics[0], len(folds))
    column = study.settings.site or ""
    return breakdown, Sites(column=column, sites=len(folds), summary=summary, sentence=sentence)


def _breakdown(
    heading: str,
    outcome: Outcome,
    members: Mapping[str, NDArray[np.bool_]],
    parts: Mapping[str, Tested | str],
    min_count: int,
) -> Breakdown:
    rows, miscalibrated = [], []
    counts = _counts(outcome, list(members.values()), min_count)
    for (title, part), sizes in zip(parts.items(), counts, strict=True):
        note = _too_few(outcome.take(np.flatnonzero(members[title])), min_count)
        figures = {}
        if isinstance(part, str):
            note = part
        elif not note:
            figures = part.figures
            miscalibrated += [title] * any(faults_of(part))
        shown = {each.key: figures.get(each.key, _NO_FIGURE) for each in metrics_shown(outcome)}
        rows.append({heading: title, **sizes, **as_columns(shown), "note": note})
    return Breakdown(pd.DataFrame(rows), miscalibrated)


def _counts(
    outcome: Outcome, members: Sequence[NDArray[np.bool_]], min_count: int
) -> Iterator[dict[str, Any]]:
    """For each part. Its total is given only where that gives no masked count away."""
    columns = {
        name: masked([int(rows[each].sum()) for each in members], rows.sum() or 1, min_count)
        for name, rows in outcome.columns().items()
    }
    for at, rows in enumerate(members):
        cells = {
            f"n_{name}": each[at].partition(" ")[0].replace(",", "")
            for name, each in columns.items()
        }
        yield {"rows": rows.sum() if all(map(str.isdigit, cells.values())) else np.nan} | cells


def _too_few(outcome: Outcome, min_count: int) -> str | None:
    if len(outcome) < max(_FEWEST_PEOPLE, min_count):
        return "too few people"
    fewest, noun = outcome.fewest(outcome.counts() | {"people": len(outcome)})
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
    done = f"Each of {counted(n_sites, 'site')} was left out in turn, and then predicted."
    if summary.sites < 2:
        return f"{done} Too few of them are large enough for a summary."
    among = f"Over the {summary.sites} with a figure" if summary.sites < n_sites else "Overall"
    mean = "{:.2f} (95% interval {:.2f} to {:.2f})".format(*summary.mean)
    new = "; a new site should lie between {:.2f} and {:.2f}".format(*summary.prediction_interval)
    return f"{done} {among}, the {metric.label} is {mean}{new * (summary.sites > 2)}.".replace(
        " -", " −"
    )


def on_miscalibrated(parts: Sequence[str], plural: str) -> list[str]:
    if not parts:
        return []
    return [f"The model is clearly miscalibrated in some {plural}: {listing(parts)}."]
