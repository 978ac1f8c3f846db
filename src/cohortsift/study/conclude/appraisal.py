"""What a reviewer asks of the final model, beyond its plain figures."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from cohortsift.runs.record import CROSS_VALIDATION
from cohortsift.study.conclude.associations import association_tables
from cohortsift.study.conclude.breakdown import by_site, by_subgroup, on_miscalibrated
from cohortsift.study.conclude.calibration import miscalibration, smooth_curves
from cohortsift.study.conclude.cutoffs import cutoff_entry, cutoffs_table
from cohortsift.study.conclude.results import Results
from cohortsift.study.conclude.rivals import rivals_of
from cohortsift.study.conclude.sample_size import sample_size
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.recipes import Recipe
from cohortsift.study.prepare import People


def appraise(
    engine: Engine,
    results: Results,
    recipe: Recipe,
    references: Mapping[str, Recipe],
    external: People | None,
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """Tables, and entries for run.json. Only those that have something to say are there."""
    study, tested = results.study, results.tested(recipe)
    rivals, tables = rivals_of(results, recipe, references)
    threshold = getattr(results.fitted[recipe][0].link, "threshold", None)
    tables |= {"calibration": smooth_curves(tested), "cutoffs": cutoffs_table(tested, threshold)}
    picks, off = engine.picks(study.final, recipe), list(miscalibration(tested))
    entries: dict[str, Any] = {
        "rivals": rivals or None,
        "sample_size": sample_size(study.data.rows.table, picks, tested[CROSS_VALIDATION]),
    }
    trained = results.sets[CROSS_VALIDATION]
    sampling = trained.sampling if trained.survey or trained.groups is not None else None
    associations, entries["associations"] = association_tables(
        study.development,
        study.people.cohort.variables,
        picks,
        sampling,
        study.settings.min_count,
        study.data.n_threads,
    )
    tables |= associations
    if study.settings.sensitivity and threshold is not None:
        entries["cutoff"] = cutoff_entry(tables["cutoffs"], study.settings.sensitivity, threshold)
    if study.appraising.sites:
        sites, entries["sites"] = by_site(results, engine, recipe)
        tables["sites"] = sites.table
        off += on_miscalibrated(sites.miscalibrated, "sites, when they are left out")
    if study.appraising.subgroups:
        subgroups = by_subgroup(results, recipe, external)
        tables["subgroups"] = subgroups.table
        off += on_miscalibrated(subgroups.miscalibrated, "subgroups")
    entries["miscalibration"] = off or None
    return {name: table for name, table in tables.items() if len(table)}, entries
