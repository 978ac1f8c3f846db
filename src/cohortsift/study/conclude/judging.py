"""A study's predictions, sites and subgroups, handed to ``appraisal``."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cohortsift import checks
from cohortsift.appraisal.appraise import Appraisal, appraise
from cohortsift.appraisal.breakdown import Grouping
from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.rivals import CONFOUNDERS, Comparator, as_published
from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, ScoredSet
from cohortsift.runs.record import COMPARATOR, CONFOUNDERS_ALONE, PICKS_AND, PICKS_AND_CONFOUNDERS
from cohortsift.study.conclude.results import Results
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.recipes import Recipe
from cohortsift.study.crossval.runner import Failure
from cohortsift.study.prepare import People
from cohortsift.study.prepare.people.persons import persons_of
from cohortsift.study.prepare.people.recruitment import were_recruited_apart


def appraise_final(
    engine: Engine,
    results: Results,
    recipe: Recipe,
    references: Mapping[str, Recipe],
    external: People | None,
) -> Appraisal:
    settings = results.study.settings
    rivals = [(CONFOUNDERS, CONFOUNDERS_ALONE, PICKS_AND_CONFOUNDERS)]
    rivals += [
        (name, COMPARATOR + name, PICKS_AND + COMPARATOR + name)
        for name in dict.fromkeys(settings.comparator)
    ]
    return appraise(
        results.tested(recipe),
        min_count=settings.min_count,
        comparators=[
            _comparator(results, name, references[alone], references[both])
            for name, alone, both in rivals
            if alone in references and both in references
        ],
        sites=_sites(engine, results, recipe, settings.site) if settings.site else None,
        subgroups=list(_subgroups(results, recipe, external)),
        sensitivity=settings.sensitivity,
        threshold=getattr(results.fitted[recipe][0].link, "threshold", None),
        recruited_apart=were_recruited_apart(results.study.people, results.study.definition),
    )


def _comparator(results: Results, name: str, alone: Recipe, both: Recipe) -> Comparator:
    tested, published = results.tested(alone), None
    if alone.comparator:
        values = {data: results.existing_score(name, data) for data in tested}
        published = as_published(results.sets, values)
    return Comparator(name, tested, results.tested(both), published)


def _sites(engine: Engine, results: Results, recipe: Recipe, column: str) -> Grouping:
    """The whole recipe, selection included, is redone without each site."""
    study, people = results.study, results.study.people
    folds, lenient = study.appraising.sites, replace(engine, strict=False)
    lenient.rank([recipe], list(folds.values()), "Leaving out each site")
    fitted = lenient.fit_each([recipe], list(folds.values()), None, "Testing at each site")[recipe]
    left_out: dict[str, Tested | str] = {}
    for (title, fold), found in zip(folds.items(), fitted, strict=True):
        if isinstance(found, Failure):
            left_out[title] = "no model could be fitted without it"
            checks.warn(
                "failed-fits",
                f'No model could be fitted without the site "{title}". {found.reason}',
            )
        else:
            whole = people.outcome, people.groups, people.survey, study.settings.seed
            left_out[title] = ScoredSet.of(*whole, fold.test).tested([(found.test, found.link)])
    members = {title: np.isin(study.final.train, fold.test) for title, fold in folds.items()}
    persons = study.persons.numbers[study.final.train]
    return Grouping(column, CROSS_VALIDATION, members, left_out=left_out, persons=persons)


def _subgroups(results: Results, recipe: Recipe, external: People | None) -> Iterator[Grouping]:
    for data in results.tested(recipe):
        people = external if external and data == EXTERNAL else results.study.people
        rows = results.sets[data].rows
        persons = persons_of(people, results.study.settings.min_count).numbers[rows]
        for division in results.study.appraising.subgroups:
            name, values = division.variable.name, people.column(division.variable)
            if values is None:
                checks.warn(
                    "external-lacks",
                    f'The external data has no "{name}" like ours, so it has no such subgroups.',
                )
            else:
                members = division.members(values.iloc[rows])
                yield Grouping(name, data, members, division.variable.wording, persons=persons)
