"""A study made ready: the rows, candidates, wording and folds, all checked before any fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from cohortsift import checks
from cohortsift.checks.leaks import Leak
from cohortsift.checks.outliers import report_outliers
from cohortsift.cohort import Cohort, Persons, Table
from cohortsift.derived import Declared, Derived, outcome_names
from cohortsift.errors import InputError, listing
from cohortsift.progress import Progress
from cohortsift.readers import read_cohort
from cohortsift.readers.columns.faults import tell_of_lost
from cohortsift.readers.new_data import arranged, identified, with_items
from cohortsift.selection.base import Training
from cohortsift.settings import NO_DATA, Settings
from cohortsift.study.expectations import Expected
from cohortsift.study.methods import GUIDED, Scoring
from cohortsift.study.prepare.appraising import Appraising
from cohortsift.study.prepare.arguments import InMemory
from cohortsift.study.prepare.dataset import Dataset
from cohortsift.study.prepare.imputing import Imputing
from cohortsift.study.prepare.outcome.definition import Definition
from cohortsift.study.prepare.outcome.intervals import with_intervals_joined
from cohortsift.study.prepare.outcome.kinds import define, outcome_columns
from cohortsift.study.prepare.people.folds import Fold, make_folds
from cohortsift.study.prepare.people.persons import persons_of
from cohortsift.study.prepare.people.recruitment import were_recruited_apart
from cohortsift.study.prepare.people.rows import People, columns_with_roles, confounder_frame
from cohortsift.study.prepare.people.survey_design import Design
from cohortsift.study.prepare.plan import Plan, classifiers_for
from cohortsift.study.prepare.variables.candidates import candidates_of, left_out_of, own_items_of
from cohortsift.study.prepare.variables.costs import costs_of, items_of
from cohortsift.study.prepare.variables.derived import ask_about_length
from cohortsift.study.prepare.variables.pooling import (
    Pooling,
    with_rare_classes_pooled,
    without_sparse,
)
from cohortsift.study.prepare.variables.priors import read_priors
from cohortsift.study.prepare.variables.screening import leaks_among
from cohortsift.study.prepare.variables.wording import StudyWording
from cohortsift.study.prepare.workload import Workload

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Study:
    #: As they were given. What they leave open is settled in the plan and in the outcome.
    settings: Settings
    plan: Plan
    in_memory: InMemory
    people: People
    definition: Definition
    #: The columns that are no candidates, each with the reason.
    left_out: dict[str, str]
    data: Dataset
    final: Fold
    outer: list[Fold]
    appraising: Appraising
    #: For a short form: the candidates that the outcome is made of.
    own_items: list[str]
    leaks: list[Leak]
    workload: Workload
    #: How many tasks may run at once.
    n_jobs: int
    imputing: Imputing | None = None

    @classmethod
    def prepare(
        cls,
        settings: Settings,
        in_memory: InMemory,
        plan: Plan,
        n_jobs: int,
        progress: Progress,
    ) -> "Study":
        plan.check_budget(settings)
        progress.begin("Reading the data")
        cohort, methods = in_memory.cohort or _read(settings), plan.methods
        people, definition, table, left_out = _screened(cohort, settings)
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
        outcome = people.outcome.with_horizons(settings.horizon, final.train, definition.time_unit)
        people, plan = replace(people, outcome=outcome), plan.for_outcome(outcome)
        classifiers = classifiers_for(outcome, plan, settings, in_memory.classifiers)
        persons = persons_of(people, settings.min_count)
        table, left_out = without_sparse(
            table, left_out, people.cohort, persons, final.train, settings.force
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
        pooling = Pooling.of(rows, covariates, persons, people.cohort.variables)
        rows, covariates = pooling.learned_from(final.train)
        pooling.report(rows, covariates)
        table = rows.table
        if confounders is not None:  # Whatever is wrong with them shows now.
            rows.take(final.train).adjusted(settings.adjust, settings.seed)

        if settings.wording and not table.genotype.all():
            progress.begin("Reading the wording (a first run fetches the text model)")
        by_indicator = any(each.needs_wording and isinstance(each, Scoring) for each in methods)
        texts = StudyWording.of(
            people.cohort,
            table,
            definition,
            settings,
            in_memory.encoders,
            by_indicator,
            with_concepts=settings.concepts and GUIDED in methods,
        )
        priors = read_priors(settings.priors) if settings.priors else None
        n_threads = n_jobs if fitting_jobs == 1 else 1
        expected = None
        if (source := settings.expected or in_memory.expected) is not None:
            if GUIDED not in methods:
                raise InputError("Only the guided method takes --expected. Leave one of them out.")
            expected = Expected.of(source, people.cohort, rows.take(final.train), definition.name)
        genotypes = (table.names[at] for at in np.flatnonzero(table.genotype)[::-1])
        if (imputing := Imputing.of(people, rows, settings)) and imputing.in_folds:
            fitting_jobs = workload.jobs_that_fit(methods, n_jobs, imputing.in_folds)
        data = Dataset(
            *(rows, settings, covariates, texts, priors, classifiers, n_threads),
            persons=persons,
            has_variants=any(people.cohort.variable(name).site for name in genotypes),
            expected=expected,
            pooling=pooling,
            n_imputations=imputing.in_folds if imputing else 0,
            costs=costs_of(cohort.prices, people.cohort.variables, table.names, settings),
            items=items_of(people.cohort.variables, table),
        )
        own_items = own_items_of(people.cohort, definition, settings)
        leaks = leaks_among(table, final.train, people, definition, texts, own_items)
        return cls(
            settings,
            plan,
            in_memory,
            people,
            definition,
            left_out,
            data,
            final,
            outer,
            appraising,
            own_items,
            leaks,
            workload,
            fitting_jobs,
            imputing,
        )

    @cached_property
    def development(self) -> Training:
        """The rows that the final model learns from."""
        return self.data.rows.take(self.final.train)

    @cached_property
    def persons(self) -> Persons:
        return self.data.persons

    @cached_property
    def stored_settings(self) -> Settings:
        """With every choice spelled out, so that the run repeats and new rows are read alike."""
        plan, outcome, used = self.plan, self.people.outcome, dict(self.settings)
        methods = [each.name for each in plan.methods]
        used.update(kind=outcome.kind, horizon=outcome.horizons, classifiers=plan.classifiers)
        if plan.command == "select":
            used.update(method=methods[0], k=next(iter(plan.sizes), None))
        else:
            used.update(method=None, k=None, methods=methods, sizes=plan.sizes)
        used |= self.people.derived.spelled_out(self.settings)
        if self.settings.accept_missing_codes:
            used.update(missing=self.people.cohort.read_with.get("missing", ()))
        return Settings.of(**used)


def look_over(cohort: Cohort, outcome: Any, **options: Any) -> str:
    """Run a study's checks on all the rows. Returns its outcome in words."""
    settings = Settings.of(**cohort.read_options | options, outcome=outcome)
    people, defined, table, _ = _screened(cohort, settings)
    table = _pooled(table, people, settings)
    costs_of(cohort.prices, people.cohort.variables, table.names, settings)
    try:
        texts = StudyWording.of(people.cohort, table, defined, settings)
    except InputError as error:
        checks.warn("text-model", f"The wording was not screened for leaks. {error}")
        texts = StudyWording()
    kind, own_items = people.outcome, own_items_of(people.cohort, defined, settings)
    leaks_among(table, np.arange(len(table)), people, defined, texts, own_items)
    return (
        f"{kind.words.definition.format(defined.description)} Kind: {kind.kind}; "
        f"{kind.in_words(kind.counts())}."
    )


def read_candidates(settings: Settings) -> tuple[People, Definition, Table]:
    people, definition = people_with_outcome(_read(settings), settings)
    return people, definition, candidates_of(people, definition, settings)[0]


def _pooled(table: Table, people: People, settings: Settings) -> Table:
    """As a study with no hold-out has it."""
    persons, everyone = persons_of(people, settings.min_count), np.arange(len(table))
    table, _ = without_sparse(table, {}, people.cohort, persons, everyone, settings.force)
    pooling = Pooling.of(Training(table, people.outcome), None, persons, people.cohort.variables)
    rows, _ = pooling.learned_from(everyone)
    pooling.report(rows, None)
    return rows.table


def _screened(
    cohort: Cohort, settings: Settings
) -> tuple[People, Definition, Table, dict[str, str]]:
    """The people, the outcome and the candidates, with the checks that need no folds."""
    people, definition = people_with_outcome(cohort, settings)
    table, left_out = candidates_of(people, definition, settings)
    people = people.with_twins_together(table, Design.of(settings))
    were_recruited_apart(people, definition)
    ask_about_length(settings, definition, own_items_of(people.cohort, definition, settings))
    sources = people.derived.sources
    used = dict.fromkeys(sources([*table.names, *settings.confounders, *definition.columns]))
    # The file's own rows are the ones that a user can look up, if its columns are the study's.
    shown = cohort if used.keys() <= cohort.variables.keys() else people.cohort
    report_outliers(shown, [*used], sources(definition.columns))
    tell_of_lost(left_out)
    return people, definition, table, left_out


def _read(settings: Settings) -> Cohort:
    if settings.data is None:
        raise InputError(NO_DATA)
    reading = settings.reading.model_dump(exclude_defaults=True)
    return read_cohort(settings.data, outcomes=outcome_names(dict(settings)), **reading)


def declared_in(cohort: Cohort, settings: S) -> tuple[Declared, S, list[str], Cohort]:
    """The columns to make; and the settings, the outcome's sources and the cohort with those."""
    # A stop about the rows may be why the outcome is not found.
    checks.adopt(each for each in cohort.checks if each.level == "stop" and not each.columns)
    declared = Declared.of(settings, cohort, settings.outcome)
    settings, outline = declared.for_outcome(settings), declared.outlined(cohort)
    columns = declared.sources(outline, outcome_columns(outline, settings))
    return declared, settings, columns, outline


def with_rows_settled(
    cohort: Cohort, settings: Settings, declared: Declared, columns: list[str], unused: set[str]
) -> tuple[Cohort, Derived]:
    """With the ``declared`` columns made. ``columns`` are the outcome's."""
    checks.adopt(cohort.checks, unused)
    cohort = identified(cohort, settings.group, [*columns, *columns_with_roles(settings)])
    cohort = with_intervals_joined(cohort, settings, declared=declared)
    return declared.made(arranged(cohort, columns, settings.reading, settings.group))


def people_with_outcome(cohort: Cohort, settings: Settings) -> tuple[People, Definition]:
    declared, settings, columns, outline = declared_in(cohort, settings)
    needed = [*columns, *declared.sources(outline, declared.names)]
    unused = _unused(cohort, needed, settings)
    cohort, derived = with_rows_settled(cohort, settings, declared, columns, unused)
    definition = define(cohort, settings, derived)
    calculated = [name for name in definition.columns if name in declared.formulas]
    report_outliers(cohort, calculated, calculated)
    answers, design = cohort.columns(definition.columns), Design.of(settings)
    people = People.of(cohort, definition, answers, design)
    persons = persons_of(people, settings.min_count)
    if (pooled := with_rare_classes_pooled(definition, people.cohort, persons)) is not definition:
        people = People.of(cohort, pooled, answers, design)
    return people, pooled


def _unused(cohort: Cohort, needed: Sequence[str], settings: Settings) -> set[str]:
    """The columns whose values cannot matter to this study."""
    with checks.quietly():
        unused = left_out_of(cohort, {}, settings.exclude, settings.include)
    named = [*needed, *settings.confounders, *settings.comparator, *settings.subgroup]
    named += [*settings.force, *settings.design_columns, *cohort.id_columns]
    return with_items(cohort, unused.keys() - {*named, settings.group, settings.site})
