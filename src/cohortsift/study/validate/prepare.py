"""A validation made ready: the new people, their outcome and their answers, all checked."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.checks.outliers import report_outliers
from cohortsift.cohort import NO_ANSWER, Cohort, Persons, Table
from cohortsift.cohort.table import as_pandas
from cohortsift.derived import outcome_names
from cohortsift.derived.items import ask_about_new_direction
from cohortsift.errors import InputError, counted, listing
from cohortsift.models.coding import recode_what_fits
from cohortsift.models.saved import Model
from cohortsift.models.skipped import TrainingRows
from cohortsift.models.updating import changed
from cohortsift.outcomes import Risk, RiskByHorizon, Survival
from cohortsift.readers.columns.missing import MissingCodes
from cohortsift.readers.formats.redcap.timeline import EVENT
from cohortsift.readers.new_data import Source, read_like, unneeded
from cohortsift.readers.read import records_apart
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS
from cohortsift.settings import NO_DATA, READING, ReadOptions, ValidationSettings, flag_of
from cohortsift.stats.splits import Rows, stratified_folds
from cohortsift.study.conclude.provenance import inputs_of
from cohortsift.study.prepare.appraising import Appraising
from cohortsift.study.prepare.arguments import separate
from cohortsift.study.prepare.outcome.definition import Definition, TimeToEvent
from cohortsift.study.prepare.outcome.kinds import outcome_columns
from cohortsift.study.prepare.people.folds import FINAL, Fold, make_folds
from cohortsift.study.prepare.people.persons import persons_of
from cohortsift.study.prepare.people.recruitment import were_recruited_apart
from cohortsift.study.prepare.people.rows import People, columns_with_roles
from cohortsift.study.prepare.people.subgroups import MOST_SITES, Division, answers_to_show
from cohortsift.study.prepare.people.survey_design import Design
from cohortsift.study.prepare.study import declared_in, with_rows_settled
from cohortsift.study.prepare.workload import Workload
from cohortsift.study.validate.derived import (
    inherit,
    with_formulas_written_out,
    with_the_models_own,
    with_what_can_be_made,
    without_namesakes,
)
from cohortsift.study.validate.given import IF_PRESENT, Given
from cohortsift.study.validate.outcome import (
    ask_if_its_codes_moved,
    ask_if_reversed,
    at_horizons,
    check_follow_up,
    competing_here,
    defined,
    earlier_case,
)
from cohortsift.study.validate.published import check_predictions, with_model, with_scorable_rows

_FEWEST_PEOPLE = 10


def read_for(
    given: Given, source: Source | None, options: Mapping[str, Any]
) -> tuple[Cohort, ValidationSettings]:
    """The new data as ``predict`` reads them; and the options, with the run's for any left out."""
    typed = {name: as_pandas(value) for name, value in options.items()}
    inherited, source = given.settings(typed), as_pandas(source)
    if source is None and (source := typed.get("data")) is None:
        raise InputError(NO_DATA)
    definitions = inherit(given, typed)
    outcomes = outcome_names(inherited | typed | dict(definitions))
    own = {name: typed.pop(name) for name in READING if name in typed}
    if isinstance(source, Cohort) or isinstance(own.get("codebook"), pd.DataFrame):
        in_memory, as_given = separate(source, own | {"outcome": ""})
        source, own = in_memory.cohort, as_given.reading.model_dump(exclude_defaults=True)
        assert source is not None
        source = replace(source, read_with={**source.read_with, **own})
    # A fault shows before the reading.
    ValidationSettings.of(**{"outcome": ""} | typed | records_apart(own)[0])
    trained = given.run.settings.reading if given.run else ReadOptions()
    if "outcome" in inherited:
        missing = ReadOptions.of(missing=own.get("missing")).missing
        own["missing"] = [*_missing_in_outcome(given, trained), *missing]
    inputs = given.published.formula.names if given.published else ()
    with checks.collecting():
        cohort, reading = read_like(source, given.variables, trained, own, outcomes, inputs)
    if given.run and "outcome" in inherited and "case" not in typed:
        with checks.collecting() as found:
            ask_if_its_codes_moved(cohort, given.run)
        cohort = replace(cohort, checks=(*cohort.checks, *found))
    as_read = reading.model_dump(exclude_defaults=True) | {"data": cohort.read_with.get("data")}
    as_read["missing"] = cohort.read_with["missing"]
    if EVENT in cohort.variables:
        as_read.setdefault("outcome_event", trained.outcome_event)
    elif "predictor_event" not in own:
        as_read.pop("predictor_event", None)
    if given.run and given.run.settings.simulated:  # So was any file that it read.
        inherited["simulated"] = any(
            given.has_read(f.sha256) for f in inputs_of(cohort.sources[:1])
        )
    if "case-control" in reading.as_is:
        inherited.pop("prevalence", None)
    cohort = without_namesakes(given, cohort)
    roles = [inherited.get(option, ()) for option in (*IF_PRESENT, "last_seen")]
    names = [name for each in roles for name in ([each] if isinstance(each, str) else each)]
    present = _present(inherited, with_what_can_be_made(cohort, definitions, names))
    return cohort, ValidationSettings.of(**present | typed | dict(definitions) | as_read)


def _missing_in_outcome(given: Given, trained: ReadOptions) -> list[str]:
    columns = given.outcome_columns
    return [
        each for each in trained.missing if not MissingCodes.of([each]).unused_patterns(columns)
    ]


def _present(inherited: dict[str, Any], cohort: Cohort) -> dict[str, Any]:
    """Without the run's columns that these data lack, or that do not vary in them."""

    def is_usable(name: str, option: str) -> bool:
        if name not in cohort.variables or cohort.variable(name).fault:
            return False
        may_be_constant = option in ("last_seen", "weight", "stratum", "describe")
        return may_be_constant or cohort.column(name).nunique() > 1

    found = dict(inherited)
    for option in (*IF_PRESENT, "last_seen"):
        if isinstance(names := found.get(option, ()), str):
            found[option] = names if is_usable(names, option) else None
        elif names:
            found[option] = [each for each in names if is_usable(each, option)]
    return found


@dataclass(frozen=True)
class Validating:
    given: Given
    settings: ValidationSettings
    #: The given ones that these people can be scored by, each with their answers to it.
    models: dict[str, Model]
    tables: dict[str, Table]
    people: People
    definition: Definition
    #: Whether these cases and controls were recruited apart, with no prevalence to restate them.
    recruited_apart: bool
    #: For an update's figures, and for comparing the steps. Empty if the people are too few.
    folds: list[Fold]
    plain_folds: list[Fold]
    appraising: Appraising
    sites: dict[str, NDArray[np.bool_]]

    @classmethod
    def of(cls, given: Given, cohort: Cohort, settings: ValidationSettings) -> "Validating":
        settings = _completed(settings, given, cohort)
        given, people, definition = _people_with_outcome(given, cohort, settings)
        models = {name: _as_asked(each, settings) for name, each in given.models.items()}
        _refuse_what_cannot_be(models, settings)
        tables = _answers(models, people.cohort)
        models = {name: models[name] for name in tables}
        if given.run and given.run.settings.scales:
            answers = recode_what_fits(people.cohort, models[MODEL].asked).table
            ask_about_new_direction(given.run.settings, answers)
        cohort = with_the_models_own(people.cohort, models[MODEL], tables[MODEL], settings)
        people = replace(people, cohort=cohort)
        link, scores = models[MODEL].link, models[MODEL].fitted.scores(tables[MODEL])
        if isinstance(link, RiskByHorizon):
            assert isinstance(definition, TimeToEvent) and isinstance(people.outcome, Survival)
            outcome = replace(people.outcome, horizons=tuple(link.horizons))
            unit = given.run.record.outcome.time_unit if given.run else None
            check_follow_up(definition, outcome, link.risks(scores)[:, 0], unit)
            people = replace(people, outcome=outcome)
        ask_if_reversed(given, scores, people, definition)
        if given.published:
            check_predictions(given.published, link, scores, people)
        everyone = np.arange(len(people.outcome))
        folds = _folds(people, definition, settings, Workload.of(tables[MODEL]).repeats)
        plain = _plain_folds(people, settings, len(folds) // settings.folds)
        if all(_has_figures(people, each.test) for each in plain):
            folds = plain
        whole = Fold(FINAL, everyone, everyone, [(everyone, everyone)])
        appraise_by = partial(
            Appraising.of, people, final=whole, outer=folds if settings.update else []
        )
        settings = _without_unfit(settings, given, appraise_by)
        appraising = appraise_by(settings.model_copy(update={"site": None}))
        subgroups = [
            replace(each, cuts=each.cuts and (given.cuts_of(each.variable.name) or each.cuts))
            for each in appraising.subgroups
        ]
        return cls(
            *(given, settings, models, tables, people, definition),
            _were_recruited_apart(people, definition, settings, models[MODEL]),
            folds,
            plain,
            replace(appraising, subgroups=subgroups),
            _sites(people, settings),
        )

    @cached_property
    def persons(self) -> Persons:
        return persons_of(self.people, self.settings.min_count)

    def rows_of(self, model: str) -> TrainingRows:
        outcome = self.people.outcome
        weights = outcome.as_row(self.people.weights)[0]
        return TrainingRows(self.tables[model], outcome, weights, self.persons)


def _completed(settings: ValidationSettings, given: Given, cohort: Cohort) -> ValidationSettings:
    """With the model's kind, and the answer that made a case in its run."""
    kind = given.published.kind if given.published else given.models[MODEL].link.kind
    if settings.kind not in (None, kind):
        raise InputError(f"The model is for {kind} outcomes, so --kind cannot be {settings.kind}.")
    if given.run is None:
        return settings.model_copy(update={"kind": kind})
    earlier = given.run.settings
    for option in ("group", "weight", "stratum", "psu"):
        if (name := getattr(earlier, option)) and not getattr(settings, option):
            checks.caution(
                "external-lacks",
                f'The model\'s own study had {flag_of(option)} "{name}". These data have no such '
                "column that varies, so the figures are made without.",
                columns=[name],
            )
    if lost := [
        each for each in earlier.comparator if each not in (*cohort.variables, *settings.comparator)
    ]:
        checks.warn("external-lacks", f"There is no {listing(lost)} to compare the model with.")
    if settings.prevalence and settings.prevalence == earlier.prevalence:
        remedy = checks.Remedy("If these people are one sample", {"as_is": ["case-control"]})
        checks.caution(
            "case-control",
            f"As in the model's own study, the figures are restated for a prevalence of "
            f"{settings.prevalence:g}, so they cannot show whether that is right here.",
            remedies=[remedy],
        )
    if settings.competing == earlier.competing:
        competing = competing_here(cohort, settings, given.outcome_columns)
        settings = settings.model_copy(update={"competing": competing})
    case = earlier_case(cohort, settings, given.run.record.outcome)
    return settings.model_copy(update={"kind": kind, "case": case})


def _people_with_outcome(
    given: Given, cohort: Cohort, settings: ValidationSettings
) -> tuple[Given, People, Definition]:
    """A formula file comes back with its model."""
    declared, settings, columns, outline = declared_in(cohort, settings)
    needed = [*outcome_columns(outline, settings), *columns_with_roles(settings)]
    needed += [*settings.subgroup, *settings.describe, *cohort.id_columns, settings.group or ""]
    needed += [each.name for each in given.variables]
    needed += given.published.formula.names if given.published else []
    declared = declared.only(needed, cohort)
    unused = unneeded(cohort, declared.sources(outline, needed))
    cohort, derived = with_rows_settled(cohort, settings, declared, columns, unused)
    earlier = given.run.record.outcome if given.run else None
    given, cohort = with_scorable_rows(with_formulas_written_out(given, derived), cohort, columns)
    link = None if given.published else given.models[MODEL].link
    definition, answers = defined(cohort, settings, link, earlier, derived)
    report_outliers(cohort, columns, columns)
    people = People.of(cohort, definition, answers, Design.of(settings))
    persons = persons_of(people, settings.min_count)
    if (count := persons.n_people) < _FEWEST_PEOPLE:
        raise InputError(
            f"Only {counted(count, 'person has', 'people have')} an outcome: too few to validate a "
            "model on. `cohortsift predict` scores them."
        )
    fewest, in_words = people.outcome.scarcest(persons.numbers)
    if people.outcome.has_risk and fewest < settings.min_count:
        raise InputError(
            f"These data have only {in_words}: too few to validate a model on, and the figures "
            "would describe single people. For your own use, --min-count 1 gives them all the same."
        )
    return with_model(given, people, definition, settings.min_count), people, definition


def _as_asked(model: Model, settings: ValidationSettings) -> Model:
    """By the horizons that are asked for. Relative odds become risks, given a prevalence."""
    link = at_horizons(model.link, settings.horizon)
    if isinstance(link, Risk) and link.recruited_apart and settings.prevalence:
        link = link.model_copy(update={"recruited_apart": False, "prevalence": settings.prevalence})
    return model if link == model.link else changed(model, link=link)


def _refuse_what_cannot_be(models: Mapping[str, Model], settings: ValidationSettings) -> None:
    if settings.points and MODEL_IN_POINTS not in models:
        if not settings.update:
            raise InputError("This model has no points score. --points makes one with --update.")
        if not models[MODEL].linear:
            raise InputError("--points needs a linear model, and this is none. Leave it out.")


def _answers(models: Mapping[str, Model], cohort: Cohort) -> dict[str, Table]:
    """The data must fit the model itself. Those that go with it are left out if they do not."""
    if models[MODEL].needs_all:  # The rows that are left have been checked.
        with checks.quietly(), checks.collecting(as_is=["out-of-range"]):
            return {name: each.recoded(cohort).table for name, each in models.items()}
    tables = {MODEL: models[MODEL].recoded(cohort).table}
    for name in [each for each in models if each != MODEL]:
        if (recoded := recode_what_fits(cohort, models[name].asked)).problems:
            checks.warn(
                "external-lacks",
                f"The data lack, or code differently, {listing(recoded.problems)}, so {name}.json "
                "was not validated.",
                columns=recoded.problems,
            )
        else:
            with checks.quietly():  # The model itself has given the same warnings.
                tables[name] = models[name].recoded(cohort).table
    is_blank = np.isnan(tables[MODEL].values())
    if seldom := list(compress(tables[MODEL].names, is_blank.mean(axis=0) > 0.5)):
        checks.caution(
            "unanswered",
            f"Most or all of these people have no answer to {listing(seldom)}, so the figures are "
            "for a model that largely does without that.",
            columns=seldom,
        )
    if is_blank.all():
        raise InputError("Nobody answered any of the model's variables.")
    return tables


def _folds(
    people: People, definition: Definition, settings: ValidationSettings, repeats: int
) -> list[Fold]:
    """An update that is not asked for is only tried, and so is left out where it cannot be."""
    with suppress(*[InputError] * (not settings.update)):
        outcome = people.outcome
        if isinstance(outcome, Survival) and not (
            outcome.is_followed_to(max(outcome.horizons))
            and outcome.follow_up.has_event_by(min(outcome.horizons)).any()
        ):
            checks.settle()  # Other units of time would be the cause.
            raise InputError(
                "To update the model's risks, there must be events by each of its horizons "
                f"({listing((f'{each:g}' for each in outcome.horizons), quote=False)}), and "
                "follow-up as far. If it has one that suits, name that with --horizon."
            )
        return make_folds(
            outcome,
            people.units,
            name=definition.name,
            hold_out=None,
            n_folds=settings.folds,
            n_repeats=settings.repeats or repeats,
            n_inner=2,
            seed=settings.seed,
            grouped_by=listing([settings.psu] if settings.psu else people.grouped_by),
        )[1]
    return []


def _without_unfit(
    settings: ValidationSettings, given: Given, check: Callable[[ValidationSettings], object]
) -> ValidationSettings:
    """A comparator or a subgroup that only the run named must not stop its validation."""
    kept = {option: [*getattr(settings, option)] for option in ("comparator", "subgroup")}
    bare = {"site": None, "comparator": (), "subgroup": (), "points": False}
    for option, names in kept.items():
        inherited = getattr(given.run.settings, option) if given.run else ()
        for name in [each for each in names if each in inherited]:
            try:
                check(settings.model_copy(update=bare | {option: (name,)}))
            except InputError as error:
                checks.warn("external-lacks", f"{error} It was left out.", columns=[name])
                names.remove(name)
    return settings.model_copy(update={option: tuple(names) for option, names in kept.items()})


def _plain_folds(people: People, settings: ValidationSettings, n_repeats: int) -> list[Fold]:
    """Dealt without regard to the outcome.

    Stratified folds all have the cohort's own share of cases, so a new intercept would seem free.
    """
    alike = np.zeros(len(people.outcome), np.intp)
    return [
        Fold(f"{repeat}.{number}", train, test, [])
        for repeat in range(n_repeats)
        for number, (train, test) in enumerate(
            stratified_folds(
                alike, settings.folds, groups=people.units, seed=[settings.seed, repeat]
            )
        )
    ]


def _has_figures(people: People, rows: Rows) -> bool:
    units = None if people.units is None else people.units[rows]
    return people.outcome.take(rows).scarcest(units)[0] >= 2


def _were_recruited_apart(
    people: People, definition: Definition, settings: ValidationSettings, model: Model
) -> bool:
    if settings.update:
        return were_recruited_apart(people, definition)
    with checks.quietly():
        is_apart = were_recruited_apart(people, definition)
    if is_apart:
        checks.caution(
            "case-control",
            "Cases and controls were recruited apart here, so only the AUROC, the calibration "
            "slope, the sensitivity and the specificity mean anything. To judge the risks, pass "
            "--prevalence with the share of cases where the model will be used.",
            columns=definition.columns,
            remedies=[checks.Remedy("If they are one sample", {"as_is": ["case-control"]})],
        )
    elif isinstance(model.link, Risk) and model.link.recruited_apart:
        checks.caution(
            "case-control",
            "The model gives relative odds, as its cases and controls were recruited apart. So its "
            "probabilities are no risks until its intercept is updated for these people. Pass "
            "--update intercept for that.",
        )
    return is_apart


def _sites(people: People, settings: ValidationSettings) -> dict[str, NDArray[np.bool_]]:
    if not settings.site:
        return {}
    variable = people.cohort.variable(settings.site, "site")
    values = people.cohort.column(variable.name)
    if not 2 <= values.nunique() <= MOST_SITES:
        raise InputError(
            f'--site takes 2 to {MOST_SITES} sites; "{variable.name}" has {values.nunique():,}.'
        )
    persons = persons_of(people, settings.min_count)
    sites = Division(variable, answers_to_show(variable, values, persons)).members(values)
    if (unplaced := sites.pop(NO_ANSWER, None)) is not None:
        message = f'The site "{variable.name}" is empty in {counted(unplaced.sum(), "row")}.'
        checks.warn("no-site", message, columns=[variable.name], rows=unplaced.sum())
    return sites
