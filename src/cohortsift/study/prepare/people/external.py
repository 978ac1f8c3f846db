"""Another cohort, put into the study's coding so that its people can be scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Table
from cohortsift.errors import InputError, counted, listing
from cohortsift.models.coding import Coding, recode, recode_what_fits
from cohortsift.outcomes import Outcome
from cohortsift.readers.align import align
from cohortsift.readers.formats.redcap.timeline import EVENT
from cohortsift.readers.new_data import arranged, read_like
from cohortsift.stats.sampling import Survey
from cohortsift.study.prepare.outcome.definition import TimeToEvent
from cohortsift.study.prepare.outcome.follow_up import ask_about_units
from cohortsift.study.prepare.outcome.intervals import with_intervals_joined
from cohortsift.study.prepare.people.rows import People, confounder_frame
from cohortsift.study.prepare.people.survey_design import Design
from cohortsift.study.prepare.study import Study

_ABOUT = "In the external data: "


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


def read_external(study: Study) -> People | None:
    """The external rows that have an outcome. It is read early, so that a fault shows early."""
    settings, outcome = study.stored_settings, study.definition
    source = settings.external if study.in_memory.external is None else study.in_memory.external
    if source is None:
        if settings.external_codebook or settings.external_join:
            raise InputError("--external-codebook and --external-join need --external.")
        return None
    own: dict[str, Any] = {
        "codebook": settings.external_codebook,
        "outcome_event": settings.outcome_event,
        "same_strand": settings.same_strand,
    }
    if settings.external_join:
        own |= {"join": settings.external_join, "ids": settings.ids}
    with checks.concerning(_ABOUT):
        variables = study.people.cohort.variables
        names = [*study.data.rows.table.names, *outcome.columns, *settings.confounders]
        names += [*settings.comparator, *settings.subgroup, *study.appraising.described]
        cohort, reading = read_like(
            source, [variables[name] for name in dict.fromkeys(names)], settings.reading, own
        )
        checks.adopt(cohort.checks, cohort.variables.keys() - names)
        if EVENT not in cohort.variables:
            reading = reading.model_copy(update={"predictor_event": (), "outcome_event": ()})
        design = Design(
            *(name if name in cohort.variables else None for name in Design.of(settings))
        )
        if settings.group and not design.group:
            checks.warn(
                "external-lacks", f'There is no "{settings.group}", so each row counts as a person.'
            )
        outcome = outcome.for_columns(cohort.variables)
        cohort = with_intervals_joined(cohort, settings, outcome)
        cohort = arranged(cohort, outcome.columns, reading, design.group)
        answers = align(cohort, outcome.variables)
        outcome.refuse_other_coding(answers)
        if lacking := [name for name in settings.design_columns if name not in cohort.variables]:
            checks.warn(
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


def check_external(study: Study, people: People, picks: Sequence[int]) -> None:
    """Say whatever there is to say of how the final model's variables fit the external data."""
    with checks.concerning(_ABOUT):
        recode(people.cohort, _codings(study, study.data.columns(picks)))


def code_external(study: Study, people: People, columns: Sequence[int]) -> External:
    """Recode those of the given candidates, confounders and comparators that fit."""
    table = study.data.columns(columns, (*study.settings.confounders, *study.settings.comparator))
    recoded = recode_what_fits(people.cohort, _codings(study, table))
    if problems := recoded.problems:
        checks.warn(
            "external-lacks",
            f"The external data lacks, or codes differently, {counted(len(problems), 'variable')}: "
            f"{listing(problems)}. Models that use them have no external figures.",
            columns=problems,
        )
    _warn_if_same_people(table.take(study.final.train), recoded.table)
    confounders = None
    if (names := study.settings.confounders) and problems.keys().isdisjoint(names):
        expected = [study.people.cohort.variable(name) for name in names]
        confounders = confounder_frame(align(people.cohort, expected), expected)
    return External(
        people.outcome, people.groups, people.survey, recoded.table, confounders, problems
    )


def _codings(study: Study, table: Table) -> list[Coding]:
    training, variables = table.take(study.final.train), study.people.cohort.variables
    return [Coding.of(variables[name], training, at) for at, name in enumerate(table.names)]


def _warn_if_same_people(training: Table, external: Table) -> None:
    ours = training.select(training.positions(external.names)).dense.astype(float)
    distinct = {row.tobytes() for row in ours}
    n_same = sum(row.tobytes() in distinct for row in np.ascontiguousarray(external.dense))
    # Rows tell people apart only if the training rows themselves hardly ever coincide.
    if len(distinct) > 0.99 * len(ours) and n_same > 0.05 * len(external):
        checks.warn(
            "same-people",
            f"{counted(n_same, 'external row')} repeat a training row exactly. If they are the "
            "same people, the external figures are no independent check.",
            rows=n_same,
        )
