"""Stopping early, by each fold's own model, cut-off and order of questions."""

import pandas as pd

from cohortsift import checks
from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, HOLD_OUT
from cohortsift.appraisal.stopping import Stopping, appraise_stopping
from cohortsift.cohort import Table
from cohortsift.models.fitted import FittedModel
from cohortsift.models.saved import Model
from cohortsift.models.stopping import as_questions, can_stop
from cohortsift.study.conclude.results import Results
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.recipes import Recipe


def stopping_of(
    engine: Engine, results: Results, recipe: Recipe, saved: Model
) -> tuple[pd.DataFrame | None, Stopping | None]:
    """Only where the user set a cut-off: by a sensitivity, or by a short form's threshold."""
    study, names = results.study, [each.name for each in saved.variables]
    if not ((study.settings.sensitivity or study.own_items) and saved.parts):
        return None, None
    if not can_stop(saved.fitted):
        return None, None
    asked: dict[str, list[tuple[FittedModel, Table]]] = {CROSS_VALIDATION: []}
    for fold in study.outer:
        with checks.quietly():
            tuned = engine.refit(fold, recipe)
        table = study.data.learned_from(fold.train).columns(tuned.picks)
        asked[CROSS_VALIDATION].append((tuned.model, table.take(fold.test)))
    tested, table = results.tested(recipe), study.data.rows.table
    if HOLD_OUT in tested:
        held = table.named(names).take(study.final.test)
        asked[HOLD_OUT] = [(saved.fitted, held)]
    if EXTERNAL in tested and (theirs := results.external):
        asked[EXTERNAL] = [(saved.fitted, theirs.table.named(names))]
    used = {*names, *(name for _, each in asked[CROSS_VALIDATION] for name in each.names)}
    sources, variables = study.people.derived.sources, study.people.cohort.variables
    questions = as_questions({name: [variables[e] for e in sources([name])] for name in used})
    return appraise_stopping(
        saved, tested, asked, questions, study.data.costs, study.settings.min_count
    )
