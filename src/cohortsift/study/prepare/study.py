"""A study made ready: the rows, candidates, wording and folds, all checked before any fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cohortsift.cohort import Cohort, Table
from cohortsift.cohort.outliers import warn_of_outliers
from cohortsift.errors import InputError, listing, warn
from cohortsift.progress import Progress
from cohortsift.readers import read_cohort
from cohortsift.readers.new_data import arranged
from cohortsift.selection.base import Training
from cohortsift.settings import Settings
from cohortsift.study.methods import GUIDED, Method, Scoring
from cohortsift.study.prepare.appraising import Appraising
from cohortsift.study.prepare.arguments import InMemory
from cohortsift.study.prepare.classifiers import classifiers_for
from cohortsift.study.prepare.dataset import Dataset
from cohortsift.study.prepare.outcome.definition import Definition
from cohortsift.study.prepare.outcome.kinds import define, outcome_columns, with_horizons
from cohortsift.study.prepare.people.folds import Fold, make_folds
from cohortsift.study.prepare.people.rows import People, confounder_frame
from cohortsift.study.prepare.people.survey_design import warn_of_design_columns
from cohortsift.study.prepare.variables.candidates import candidate_table, left_out_of, matched
from cohortsift.study.prepare.variables.expected import Expected
from cohortsift.study.prepare.variables.leaks import Leak
from cohortsift.study.prepare.variables.priors import read_priors
from cohortsift.study.prepare.variables.screening import leaks_among, twins_among
from cohortsift.study.prepare.variables.wording import StudyWording
from cohortsift.study.prepare.workload import Workload


@dataclass(frozen=True)
class Study:
    settings: Settings
    in_memory: InMemory
    people: People
    definition: Definition
    #: The columns that are no candidates, each with the reason.
    left_out: dict[str, str]
    data: Dataset
    final: Fold
    outer: list[Fold]
    appraising: Appraising
    leaks: list[Leak]
    #: A caution, if rows repeat one another.
    twins: str | None
    #: By column: how many of its values lie far outside the rest.
    outliers: dict[str, int]
    workload: Workload
    #: How many tasks may run at once.
    n_jobs: int

    @classmethod
    def prepare(
        cls,
        settings: Settings,
        in_memory: InMemory,
        methods: Sequence[Method],
        n_jobs: int,
        progress: Progress,
    ) -> "Study":
        progress.begin("Reading the data")
        cohort = in_memory.cohort or _read(settings)
        if settings.accept_missing_codes:  # Spelled out, they hold for new rows as well.
            settings = settings.model_copy(update={"missing": cohort.read_with.get("missing", ())})
        people, definition = _people_with_outcome(cohort, settings)
        table, left_out = _candidates(people, definition, settings)
        used = dict.fromkeys([*table.names, *settings.confounders, *definition.columns])
        # The file's own rows are the ones that a user can look up, if its columns are the study's.
        outliers = warn_of_outliers(
            cohort if used.keys() <= cohort.variables.keys() else people.cohort, list(used)
        )
        workload = Workload.of(table)
        fitting_jobs = workload.jobs_that_fit(methods, n_jobs)
        final, outer = make_folds(
            people.outcome,
            people.units,
            name=definition.name,
            hold_out=settings.hold_out,
            n_folds=settings.folds,
            n_repeats=settings.repeats or workload.repeats,
            n_inner=settings.inner_folds,
            seed=settings.seed,
            grouped_by=listing([settings.psu] if settings.psu else people.grouped_by),
        )
        outer = outer if settings.tuning == "nested" else []
        appraising = Appraising.of(people, settings, final, outer)
        outcome, settings = with_horizons(people.outcome, final.train, definition, settings)
        people, (classifiers, settings) = (
            replace(people, outcome=outcome),
            classifiers_for(outcome, settings, in_memory.classifiers),
        )
        confounders = covariates = None
        if names := settings.confounders:
            variables = [people.cohort.variable(name) for name in dict.fromkeys(names)]
            confounders = confounder_frame(people.cohort.columns(names), variables)
        if beside := [*dict.fromkeys([*settings.confounders, *settings.comparator])]:
            covariates = Table.of_cohort(people.cohort, beside).select(range(len(beside)))
        rows = Training.of(
            table,
            people.outcome,
            sample_weight=people.weights,
            confounders=confounders,
            groups=people.groups,
        )
        if confounders is not None:  # Whatever is wrong with them shows now.
            rows.take(final.train).adjusted(settings.adjust, settings.seed)

        if settings.wording and not table.genotype.all():
            progress.begin("Reading the wording (a first run fetches the text model)")
        by_indicator = any(each.needs_wording and isinstance(each, Scoring) for each in methods)
        texts = StudyWording.of(
            people.cohort, table, definition, settings, in_memory.encoders, by_indicator
        )
        priors = read_priors(settings.priors) if settings.priors else None
        n_threads = n_jobs if fitting_jobs == 1 else 1
        expected = None
        if (source := settings.expected or in_memory.expected) is not None:
            if GUIDED not in methods:
                raise InputError("Only the guided method takes --expected. Leave one of them out.")
            expected = Expected.of(source, people.cohort, rows.take(final.train), definition.name)
        data = Dataset(rows, settings, covariates, texts, priors, classifiers, n_threads, expected)
        leaks = leaks_among(table, final.train, people, definition, texts)
        for leak in leaks:
            warn(leak.message)
        if twins := twins_among(rows):
            warn(twins)
        warn_of_design_columns(map(people.cohort.variable, table.names[: table.dense.shape[1]]))
        return cls(
            settings,
            in_memory,
            people,
            definition,
            left_out,
            data,
            final,
            outer,
            appraising,
            leaks,
            twins,
            outliers,
            workload,
            fitting_jobs,
        )

    @cached_property
    def development(self) -> Training:
        """The rows that the final model learns from."""
        return self.data.rows.take(self.final.train)


def describe_outcome(cohort: Cohort, outcome: str, **options: Any) -> str:
    """How a study with these settings would take the outcome, in words."""
    people, definition = _people_with_outcome(cohort, _settings_for(cohort, outcome, options))
    kind = people.outcome
    return (
        f"{kind.words.definition.format(definition.description)} Kind: {kind.kind}; "
        f"{kind.in_words(kind.counts())}."
    )


def _settings_for(cohort: Cohort, outcome: str, options: Mapping[str, Any]) -> Settings:
    reading = {name: value for name, value in cohort.read_with.items() if name != "data"}
    return Settings.of(**reading | dict(options), outcome=outcome)


def screen_for_leaks(
    cohort: Cohort, outcome: str, cases: Sequence[str] = (), **options: Any
) -> list[Leak]:
    """The candidates that may give the outcome away. ``options`` are a study's settings."""
    settings = _settings_for(cohort, outcome, options | {"case": cases})
    people, defined = _people_with_outcome(cohort, settings)
    table, _ = _candidates(people, defined, settings)
    try:
        texts = StudyWording.of(people.cohort, table, defined, settings)
    except InputError as error:
        warn(f"The wording was not screened for leaks. {error}")
        texts = StudyWording()
    return leaks_among(table, np.arange(len(table)), people, defined, texts)


def read_candidates(settings: Settings) -> tuple[People, Definition, Table]:
    people, definition = _people_with_outcome(_read(settings), settings)
    return people, definition, _candidates(people, definition, settings)[0]


def _read(settings: Settings) -> Cohort:
    if settings.data is None:
        raise InputError('Name the data file, or give a --study file that has `data = "..."`.')
    return read_cohort(settings.data, **settings.reading.model_dump(exclude_defaults=True))


def _people_with_outcome(cohort: Cohort, settings: Settings) -> tuple[People, Definition]:
    columns = outcome_columns(cohort, settings)
    cohort = arranged(cohort, columns, settings.reading, settings.group)
    definition = define(cohort, settings)
    return People.of(cohort, definition, cohort.columns(columns), settings), definition


def _candidates(
    people: People, outcome: Definition, settings: Settings
) -> tuple[Table, dict[str, str]]:
    cohort = people.cohort
    for role, names in {
        "confounder": settings.confounders,
        "comparator": settings.comparator,
        "subgroup": settings.subgroup,
        "site": [settings.site],
        "design's column": settings.design_columns,
    }.items():
        if clash := set(outcome.columns).intersection(names):
            raise InputError(f"The {role} {listing(clash)} is the outcome. Leave it out.")
    roles = {k: v for k, v in [(settings.group, "the group"), (settings.site, "the site")] if k}
    roles |= settings.design_columns | dict.fromkeys(settings.comparator, "a comparator")
    roles |= {
        cohort.variable(name, "confounder").name: "a confounder" for name in settings.confounders
    }
    own_items = _own_items(cohort, outcome, settings)
    roles |= {name: "the outcome" for name in outcome.columns if name not in own_items}
    forced = [cohort.variable(name, "forced variable").name for name in settings.force]
    if clash := set(forced).intersection(roles):
        name = min(clash)
        raise InputError(f'"{name}" cannot be forced in: it is {roles[name]}.')
    left_out = left_out_of(
        cohort, roles, settings.exclude, [*settings.include, *forced, *own_items]
    )
    kept = [name for name in cohort.variables if name not in left_out]
    return candidate_table(cohort, kept, settings.min_count), left_out


def _own_items(cohort: Cohort, definition: Definition, settings: Settings) -> set[str]:
    """The questions of a summed outcome that --include asks for, by patterns that fit no other."""
    if isinstance(settings.outcome, str) or not settings.outcome.sum:
        return set()
    questions = {each.name for each in definition.questions}
    asked = (matched(cohort.variables, [pattern], "--include") for pattern in settings.include)
    return (
        set().union(*(names for names in asked if names <= questions)).difference(settings.exclude)
    )
