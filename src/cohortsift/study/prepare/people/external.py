"""Another cohort, put into the study's coding so that its people can be scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, Table, as_code
from cohortsift.errors import InputError, counted, listing
from cohortsift.models.coding import Coding, recode, recode_what_fits
from cohortsift.outcomes import Outcome
from cohortsift.readers.align import align
from cohortsift.readers.formats.redcap.timeline import EVENT
from cohortsift.readers.new_data import arranged, identified, read_like, unneeded
from cohortsift.readers.rows.person import Likeness
from cohortsift.readers.rows.responses import people_of
from cohortsift.stats.sampling import Survey
from cohortsift.study.prepare.outcome.definition import TimeToEvent
from cohortsift.study.prepare.outcome.follow_up import ask_about_units
from cohortsift.study.prepare.outcome.intervals import with_intervals_joined
from cohortsift.study.prepare.people.external_derived import check_inputs, with_derived
from cohortsift.study.prepare.people.persons import persons_of
from cohortsift.study.prepare.people.rows import People, columns_with_roles, confounder_frame
from cohortsift.study.prepare.people.survey_design import Design
from cohortsift.study.prepare.people.twins import copies_among
from cohortsift.study.prepare.study import Study

_ABOUT = "In the external data: "
_MOST_COMPARED, _FEWEST_LEFT = 200, 10


@dataclass(frozen=True)
class External:
    """Another cohort's rows, in the study's coding."""

    outcome: Outcome
    groups: NDArray[np.intp] | None
    survey: Survey | None
    #: The variables that some model needs and that could be aligned.
    table: Table
    confounders: pd.DataFrame | None
    #: Why each of the other needed variables cannot be used.
    problems: Mapping[str, str]
    persons: NDArray[np.intp]


def read_external(study: Study) -> People | None:
    """The external rows that have an outcome. It is read early, so that a fault shows early."""
    settings, outcome = study.stored_settings, study.definition
    source = settings.external if study.in_memory.external is None else study.in_memory.external
    if (records := study.in_memory.external_records) is None:
        records = settings.external_records or None
    if source is None:
        if settings.external_codebook or settings.external_join:
            raise InputError("--external-codebook and --external-join need --external.")
        if settings.recode:
            raise InputError("--recode is for new data, so here it needs --external.")
        if records is not None:
            raise InputError("--external-records needs --external, with those people.")
        return None
    own: dict[str, Any] = {
        "codebook": settings.external_codebook,
        "outcome_event": settings.outcome_event,
        "same_strand": settings.same_strand,
        "recode": settings.recode,
    }
    if settings.external_join:
        own |= {"join": settings.external_join, "ids": settings.ids}
    if records is not None:
        own |= {"records": records, "ids": settings.ids}
    with checks.concerning(_ABOUT):
        variables = study.people.cohort.variables
        names = [*study.data.rows.table.names, *outcome.columns, *settings.confounders]
        names += [*settings.comparator, *settings.subgroup, *study.appraising.described]
        derived = study.people.derived
        like = {name: variables[name] for name in derived.sources(names)}
        like |= {n: replace(like[n], span=span) for n, span in _spans(study).items() if n in like}
        cohort, reading = read_like(source, [*like.values()], settings.reading, own)
        checks.adopt(cohort.checks, unneeded(cohort, [*like]))
        if EVENT not in cohort.variables:
            reading = reading.model_copy(update={"predictor_event": (), "outcome_event": ()})
        present = {
            name for name in derived.whole if {*derived.sources([name])} <= {*cohort.variables}
        }
        present.update(cohort.variables)
        design = Design(*(name if name in present else None for name in Design.of(settings)))
        if settings.group and not design.group:
            checks.warn(
                "external-lacks", f'There is no "{settings.group}", so each row counts as a person.'
            )
        outcome = outcome.for_columns(present)
        columns = derived.to_arrange(cohort, outcome.columns)
        cohort = identified(cohort, design.group, [*columns, *columns_with_roles(settings)])
        cohort = with_intervals_joined(cohort, settings, outcome)
        cohort = arranged(cohort, columns, reading, design.group)
        cohort = derived.onto(cohort, outcome.columns)
        others = [name for name in (*names, *filter(None, design)) if name not in outcome.columns]
        cohort = with_derived(study, cohort, others)
        n_read, cohort = len(cohort), _without_our_people(study, cohort)
        if len(cohort) < min(n_read, _FEWEST_LEFT):
            checks.caution(
                "same-people",
                "Too few rows are left without the study's own people, so the model has had no "
                "external test.",
            )
            return None
        answers = align(cohort, outcome.variables)
        outcome.refuse_other_coding(answers)
        if lacking := [name for name in settings.design_columns if name not in cohort.variables]:
            checks.caution(
                "external-lacks",
                f"There is no {listing(lacking)}, so the figures are made without.",
                columns=lacking,
            )
        people = People.of(cohort, outcome, answers, design)
        if isinstance(outcome, TimeToEvent):
            ask_about_units(study.people.outcome, people.outcome, outcome.clock)
        if not people.outcome.is_followed_to(last := max(settings.horizon, default=0)):
            checks.warn(
                "external-lacks",
                f"Nobody is followed up to {last:g}, so there are no figures at that horizon.",
            )
        return people


def _spans(study: Study) -> dict[str, tuple[float, float]]:
    """The ends of each candidate that is a number, by which a few external rows are read."""
    table = study.data.rows.table
    ends = zip(np.fmin.reduce(table.dense), np.fmax.reduce(table.dense), strict=True)
    spans = zip(table.names, ends, strict=False)  # Packed genotypes come last.
    return {name: span for name, span in spans if name not in table.levels}


def check_external(study: Study, people: People, picks: Sequence[int]) -> None:
    """Say whatever there is to say of how the final model's variables fit the external data."""
    with checks.concerning(_ABOUT):
        check_inputs(study, people.cohort, study.data.columns(picks).names)
        checks.settle()  # A derived pick is not there while its inputs are in doubt.
        recode(people.cohort, _codings(study, study.data.columns(picks)))
        checks.settle()


def code_external(
    study: Study, people: People, columns: Sequence[int], picks: Sequence[int] = ()
) -> External:
    """Recode those of the given candidates, confounders and comparators that fit.

    Another unit or range in one of the ``picks`` stops the study.
    """
    table = study.data.columns(columns, (*study.settings.confounders, *study.settings.comparator))
    picked = {study.data.rows.table.names[at] for at in picks}
    with checks.concerning(_ABOUT):
        recoded = recode_what_fits(people.cohort, _codings(study, table), picked)
        checks.settle()
    if problems := recoded.problems:
        checks.warn(
            "external-lacks",
            f"The external data lacks, or codes differently, {counted(len(problems), 'variable')}: "
            f"{listing(problems)}. Models that use them have no external figures.",
            columns=problems,
        )
    confounders = None
    if (names := study.settings.confounders) and problems.keys().isdisjoint(names):
        expected = [study.people.cohort.variable(name) for name in names]
        confounders = confounder_frame(align(people.cohort, expected), expected)
    persons = persons_of(people, study.settings.min_count).numbers
    return External(
        people.outcome, people.groups, people.survey, recoded.table, confounders, problems, persons
    )


def _codings(study: Study, table: Table) -> list[Coding]:
    training, variables = table.take(study.final.train), study.people.cohort.variables
    persons = study.persons.take(study.final.train)
    return [
        Coding.of(variables[name], training, at, persons) for at, name in enumerate(table.names)
    ]


def _without_our_people(study: Study, cohort: Cohort) -> Cohort:
    """External rows that are plainly the study's own are no test of it."""
    is_ours = _are_ours(study, cohort)
    if not (n_ours := int(is_ours.sum())):
        return cohort
    seen = f"{n_ours:,} of the {len(cohort):,} rows are the study's own people, by their answers"
    if checks.is_as_is("same-people"):
        checks.caution("same-people", f"{seen}, so they are no independent check.", rows=n_ours)
        return cohort
    checks.mended(
        "same-people",
        f"{seen}, and were left out.",
        rows=n_ours,
        remedies=[checks.Remedy("To keep them", {"as_is": ["same-people"]})],
    )
    return cohort.without(is_ours, "also in the study's own data")


def _are_ours(study: Study, cohort: Cohort) -> NDArray[np.bool_]:
    """Copies of our rows, rows with our ids and much the same answers, and their other rows."""
    table, groups = study.data.rows.table, study.people.groups
    common = [at for at, name in enumerate(table.names) if name in cohort.variables]
    table = table.select(common[:: len(common) // _MOST_COMPARED + 1])
    theirs = recode_what_fits(cohort, _codings(study, table)).table if common else table
    if not theirs.names:
        return np.zeros(len(cohort), bool)
    ours, new = table.named(theirs.names).values(), theirs.values()
    is_ours = copies_among(new, ours, np.arange(len(ours)) if groups is None else groups)
    if not cohort.id_columns:
        return is_ours
    row_of = {key: row for row, key in enumerate(_ids(study.people.cohort)) if key}
    partners = np.array([row_of.get(key, -1) for key in _ids(cohort)])
    # Two cohorts may both number their people from 1, so an id alone shows nothing.
    rows = np.flatnonzero((partners >= 0) & ~is_ours)
    likeness = Likeness(np.vstack([ours, new]), theirs.names, theirs.nominal)
    strangers = np.roll(partners[rows], len(rows) // 2)
    if likeness.holds((len(ours) + rows, partners[rows]), (len(ours) + rows, strangers)):
        is_ours[rows] = True
    people = people_of(cohort)
    return np.isin(people, people[is_ours])


def _ids(cohort: Cohort) -> list[tuple[str, ...]]:
    """Empty where a row has none."""
    rows = cohort.columns(cohort.id_columns).to_numpy(object)
    return [() if pd.isna(row).any() else tuple(str(as_code(v)) for v in row) for row in rows]
