"""How far the picks can be relied on: how often each recurs, and which beat decoys."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.base import clone

from cohortsift.helpers import MOST_HELPERS
from cohortsift.runs.record import FalseDiscovery, Stability
from cohortsift.selection.base import Selector
from cohortsift.selection.decoys import mark_real, rounds_for
from cohortsift.selection.refits import begun, begun_by_helpers, collected
from cohortsift.selection.resampling import Resampled, picker
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.ranking import build_selector
from cohortsift.study.crossval.recipes import Recipe
from cohortsift.study.methods import GUIDED
from cohortsift.study.prepare import Study
from cohortsift.study.progress import Progress

#: A vote within a bootstrap needs few bootstraps of its own, as the outer ones are averaged too.
_BOOTSTRAPS_WITHIN = 10


def n_bootstraps_for(study: Study) -> int:
    """On a very large table, bootstraps run only if their number was given."""
    by_default = study.settings.bootstraps is None
    return 0 if by_default and not study.workload.allows_resampling else study.settings.n_bootstraps


def n_helpers_for(study: Study, recipe: Recipe) -> int:
    """The guided method's fits are many small steps, unless the table is large."""
    is_worth = recipe.ranker.method == GUIDED and study.workload.suits_helpers(
        n_bootstraps_for(study)
    )
    return min(study.n_jobs - 1, MOST_HELPERS) if is_worth else 0


def n_threads_for(study: Study, recipe: Recipe) -> int:
    """The jobs that the helpers leave."""
    n_jobs = study.n_jobs - n_helpers_for(study, recipe)
    return study.workload.threads_of(n_jobs) if recipe.ranker.method == GUIDED else n_jobs


#: Waits for the resamples. Gives columns for selected.csv, and entries for run.json.
Stabilities = Callable[[Progress], tuple[pd.DataFrame, dict[str, Any]]]


@contextmanager
def resampling(study: Study, engine: Engine, recipe: Recipe) -> Iterator[Stabilities]:
    """Begin the resamples, which then keep the cores busy while the rest of the study goes on."""
    settings, ranked = study.settings, engine.ranking(study.final, recipe.ranker)
    picks, table = ranked.first(recipe.size), study.data.rows.table
    names = [table.names[at] for at in picks]
    if len(picks) == table.shape[1]:
        yield lambda _: (pd.DataFrame(index=names), {})
        return
    selector = build_selector(study.data, recipe.ranker, len(picks), ranked.alpha)
    count, half, seed = n_bootstraps_for(study), settings.half_samples, settings.seed
    training = study.development
    training = training if recipe.ranker.adjusted else replace(training, confounders=None)

    def finish(progress: Progress) -> tuple[pd.DataFrame, dict[str, Any]]:
        columns, entries = pd.DataFrame(index=names), dict[str, Any]()
        if count:
            progress.begin("Resampling the picks", count)
            fitted = collected(results, "resamples", progress.advance)
            resampled = Resampled.of_picks(training.table, fitted, count - len(fitted))
            turns = resampled.stand_ins(picks)
            columns["frequency"] = turns["frequency"]
            columns["stand_ins"] = ["; ".join(each) or None for each in turns["stand_ins"]]
            columns["frequency_with_stand_ins"] = turns["frequency_with_stand_ins"]
            index, low, high = resampled.stability
            entries["stability"] = Stability(
                index=index, interval=(low, high), resamples=len(fitted), half_samples=half
            )
        if fdr := settings.fdr:
            progress.begin("Comparing with decoys", rounds_for(fdr))
            marks = mark_real(
                selector,
                training,
                picks,
                fdr=fdr,
                seed=seed,
                n_jobs=study.n_jobs,
                on_done=progress.advance,
            )
            columns["q"], columns["real"] = marks.q, marks.real
            entries["false_discovery"] = FalseDiscovery(
                rate=fdr, rounds=marks.n_rounds, n_real=marks.real.sum(), sentence=marks.sentence
            )
        return columns, entries

    picks_in = picker(_lighter(selector), training, max(count, 1), half, seed)
    n_helpers = n_helpers_for(study, recipe)
    begin = begun_by_helpers if n_helpers else begun
    with begin(picks_in, count, n_helpers or n_threads_for(study, recipe)) as results:
        yield finish


def _lighter(selector: Selector) -> Selector:
    if n_own := selector.get_params(deep=False).get("n_bootstraps"):
        selector = clone(selector).set_params(n_bootstraps=min(n_own, _BOOTSTRAPS_WITHIN))
    return selector
