"""How far the picks can be relied on: how often each recurs, and which beat decoys."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from cohortsift.cohort.costs import n_places
from cohortsift.parallel import Cores
from cohortsift.progress import Progress
from cohortsift.runs.record import FalseDiscovery, Stability
from cohortsift.selection.base import Selector
from cohortsift.selection.decoys import mark_real, rounds_for
from cohortsift.selection.guided.shortlist import MOST_UNPACKED
from cohortsift.selection.resampling import resample
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.ranking import build_selector
from cohortsift.study.crossval.recipes import Recipe
from cohortsift.study.methods import GUIDED
from cohortsift.study.prepare import Study

#: A vote within a bootstrap needs few bootstraps of its own, as the outer ones are averaged too.
_BOOTSTRAPS_WITHIN = 10


def n_bootstraps_for(study: Study) -> int:
    """On a very large table, bootstraps run only if their number was given."""
    by_default = study.settings.bootstraps is None
    return 0 if by_default and not study.workload.allows_resampling else study.settings.n_bootstraps


def cores_for(study: Study, recipe: Recipe) -> Cores:
    method = recipe.ranker.method
    return study.workload.cores_for(method, n_bootstraps_for(study), study.n_jobs).started()


def stabilities(
    study: Study,
    engine: Engine,
    recipe: Recipe,
    final: Selector | None,
    progress: Progress,
    meanwhile: Callable[[], object],
) -> tuple[pd.DataFrame, Stability | None, FalseDiscovery | None]:
    """Columns for selected.csv, and entries for run.json. Bootstraps run beside ``meanwhile``."""
    settings, ranked = study.settings, engine.ranking(study.final, recipe.ranker)
    picks, table = ranked.first(recipe.size), study.data.rows.table
    columns = pd.DataFrame(index=[table.names[at] for at in picks])
    stability = false_discovery = None
    if len(picks) == table.shape[1]:
        return columns, None, None
    ranker, k = recipe.ranker, len(picks)
    if ranker.method == GUIDED:  # It alone counts items.
        k = n_places(list(columns.index), study.data.items)
    if ranker.limit and recipe.size == "auto":
        ranker = replace(ranker, limit=ranker.limit._replace(k=k))
    selector = build_selector(study.data, ranker, k, ranked.alpha)
    half, seed, training = settings.half_samples, settings.seed, study.development
    training = training if recipe.ranker.adjusted else replace(training, confounders=None)
    is_planned = recipe.size == len(picks) == len(settings.force)  # No sample could differ.
    if not is_planned and (count := n_bootstraps_for(study)):

        def begin() -> None:
            meanwhile()
            progress.begin("Resampling the picks", count)

        imputed = engine.data_for(study.final, recipe.ranker).imputations
        is_same = not (imputed or ranker.limit) and getattr(final, "k", None) == k
        resampled = resample(
            _with_few_bootstraps(selector),
            training,
            count,
            half=half,
            seed=seed,
            cores=cores_for(study, recipe),
            on_done=progress.advance,
            imputations=imputed and imputed.among(study.final.train),
            meanwhile=begin,
            on_all=final if is_same else None,
        ).by_item(study.data.items)
        turns = resampled.stand_ins(picks)
        columns["frequency"] = turns["frequency"]
        columns["stand_ins"] = ["; ".join(each) or None for each in turns["stand_ins"]]
        columns["frequency_with_stand_ins"] = turns["frequency_with_stand_ins"]
        index, low, high = resampled.stability
        stability = Stability(
            index=index,
            interval=(low, high),
            resamples=resampled.n_resamples,
            half_samples=half,
            kept_terms=ranker.method == GUIDED and study.workload.n_packed <= MOST_UNPACKED,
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
        false_discovery = FalseDiscovery(
            rate=fdr, rounds=marks.n_rounds, n_real=marks.real.sum(), sentence=marks.sentence
        )
    return columns, stability, false_discovery


def _with_few_bootstraps(selector: Selector) -> Selector:
    n_own = getattr(selector, "n_bootstraps", 0)
    return selector.changed(n_bootstraps=min(n_own, _BOOTSTRAPS_WITHIN))
