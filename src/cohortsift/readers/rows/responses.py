"""From a row a response to the rows of a study: which events, and what of a person's repeats."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Block, Cohort, FrameBlock, Variable
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers.formats.redcap.timeline import (
    EVENT,
    INSTANCE,
    INSTRUMENT,
    Timeline,
    earlier_name,
)
from cohortsift.readers.rows.order import times_of
from cohortsift.readers.writing import CONSTANT, NO_ANSWERS
from cohortsift.settings import ReadOptions

_MERGED = "merged into another of the same person"
_RULES = (
    checks.Remedy("To merge them by each question's first answer", {"responses": "first"}),
    checks.Remedy("To merge them by its last answer", {"responses": "last"}),
    checks.Remedy("To keep the rows, grouped by person", {"responses": "keep"}),
)


def arrange(
    cohort: Cohort, outcome_columns: Sequence[str], options: ReadOptions, *, scoring: bool = True
) -> Cohort:
    """Choose events, and merge or keep each person's rows, as the options say.

    An outcome that was also recorded at the predictors' event stays a predictor there, under the
    name ``OUTCOME@EVENT``. With no ``outcome_columns`` the rows are for ``scoring``: new data does
    not say which column was the outcome, so each gets that name as well.
    """
    for name in outcome_columns:
        cohort.variable(name, "outcome")
    names_events = options.predictor_event or options.outcome_event
    if names_events and outcome_columns and EVENT not in cohort.variables:
        raise InputError(
            f'The data has no events (no column "{EVENT}"). '
            "Leave out --predictor-event and --outcome-event."
        )
    study = _rows_of_study(cohort, outcome_columns, options)
    if scoring and not outcome_columns and (at := earlier_name(options)):
        answers = study.columns(_answers(study, also=(NO_ANSWERS, CONSTANT)))
        return _with_earlier(study, answers, at)
    return study


def _rows_of_study(cohort: Cohort, outcomes: Sequence[str], options: ReadOptions) -> Cohort:
    is_longitudinal = EVENT in cohort.variables or INSTANCE in cohort.variables
    if not (is_longitudinal or options.responses or cohort.format.startswith("REDCap")):
        return cohort
    if not cohort.id_columns:
        if is_longitudinal or (outcomes and options.responses in ("first", "last")):
            raise InputError("No column is known to tell people apart. Name it with --id.")
        return cohort
    timeline = Timeline.of(cohort, outcomes, options)
    ranks, clock = timeline.ranks(cohort) if timeline else np.zeros(len(cohort)), ""
    if options.responses in ("first", "last") and not is_longitudinal:
        ranks, clock = times_of(cohort, people_of(cohort), options.responses)
    if options.responses != "keep":
        cohort = _in_order(cohort, ranks)
    if timeline is None:
        order = f' by "{clock}"' if clock else " in the file" * (not is_longitudinal)
        return _merge_or_keep(cohort, options.responses, order)
    return _across_events(cohort, outcomes, options, timeline)


def _in_order(cohort: Cohort, event_ranks: NDArray[Any]) -> Cohort:
    """Each person's rows together, by event or date, then by instance, then as in the file."""
    instances = np.zeros(len(cohort))
    if INSTANCE in cohort.variables:
        instances = pd.to_numeric(cohort.column(INSTANCE), errors="coerce").fillna(0)
    return cohort.take(np.lexsort((instances, event_ranks, people_of(cohort))))


def _noted(cohort: Cohort, note: str) -> Cohort:
    return replace(cohort, checks=(*cohort.checks, checks.note("responses", note)))


def _answers(cohort: Cohort, also: Sequence[str] = ()) -> list[str]:
    blocks = (block for block in cohort.blocks if isinstance(block, FrameBlock))
    variables = (each for block in blocks for each in block.variables)
    return [each.name for each in variables if each.set_aside in (None, *also)]


def _merge_or_keep(cohort: Cohort, rule: str | None, order: str = "") -> Cohort:
    """Merge or keep each person's rows. With no rule, only events that never overlap are merged."""
    people = people_of(cohort)
    n_people = len(np.unique(people))
    if n_people == len(cohort):
        return cohort
    if rule == "keep":
        kept = _with_main_forms(cohort, people)
        kept = kept.counting(len(cohort) - len(kept), _MERGED)
        rows = f"{counted(len(kept), 'row')} of {counted(n_people, 'person', 'people')}"
        return _noted(kept, f"Kept {rows}; a person's rows stay together in every split.")
    if rule is None and (twice := answered_twice(cohort.columns(_answers(cohort)), people)):
        raise checks.question(
            "responses",
            f"Some people have several rows, with different answers to {listing(twice, most=3)}.",
            remedies=_RULES,
        )
    how = f"taking each question's {rule} answer{order}" if rule else "as no two answers conflict"
    note = f"Merged {len(cohort):,} rows into one for each of {n_people:,} people, {how}."
    # It was asked for, or changes no answer, so it is no warning.
    told = checks.report(checks.Check("responses", "mended", note, rows=len(cohort) - n_people))
    study = merged(cohort, people, rule or "first").counting(len(cohort) - n_people, _MERGED)
    return replace(study, checks=(*study.checks, told))


def _with_main_forms(cohort: Cohort, people: NDArray[Any]) -> Cohort:
    """Put the forms that do not repeat into each row of a repeating one, in place of their own."""
    if INSTRUMENT not in cohort.variables:
        return cohort
    repeats = cohort.column(INSTRUMENT).notna().to_numpy()
    events = cohort.column(EVENT) if EVENT in cohort.variables else people
    visits = pd.factorize(pd.MultiIndex.from_arrays([people, events]))[0]
    main_row = np.full(len(cohort), -1)
    main_row[visits[~repeats]] = np.flatnonzero(~repeats)

    def fill(block: Block) -> Block:
        if not isinstance(block, FrameBlock):
            return block
        main = block.take(np.where(repeats, main_row[visits], -1)).values
        values = {name: own.where(own.notna(), main[name]) for name, own in block.values.items()}
        return FrameBlock(pd.DataFrame(values), block.variables)

    filled = replace(cohort, blocks=tuple(map(fill, cohort.blocks)))
    return filled.take(np.flatnonzero(repeats | ~np.isin(visits, visits[repeats])))


def _across_events(
    cohort: Cohort, outcomes: Sequence[str], options: ReadOptions, timeline: Timeline
) -> Cohort:
    events, people = cohort.column(EVENT), people_of(cohort)
    for_predictors = np.flatnonzero(events.isin(timeline.predictor_events))
    chosen = cohort.take(for_predictors).counting(
        len(cohort) - len(for_predictors), "of other events"
    )
    study = _merge_or_keep(chosen, options.responses)
    study = _noted(study, timeline.describe())
    if absent := len(np.unique(people)) - len(np.unique(people[for_predictors])):
        study = _noted(study, f"Left out {counted(absent, 'person', 'people')} with no such event.")
    if outcomes and timeline.outcome_events != timeline.predictor_events:
        is_apart = timeline.earlier_events == timeline.predictor_events

        def at(chosen: frozenset[str]) -> pd.DataFrame:
            rows = cohort.take(np.flatnonzero(events.isin(chosen)))
            return _of_each_person(rows, outcomes, study, options.responses)

        before = study.columns(outcomes) if is_apart else at(timeline.earlier_events)
        study = _with_outcome(study, at(timeline.outcome_events), is_apart=is_apart)
        study = _with_earlier(study, before.dropna(axis=1, how="all"), earlier_name(options))
    return replace(study, blocks=tuple(_without_unvarying(block) for block in study.blocks))


def _of_each_person(
    rows: Cohort, names: Sequence[str], study: Cohort, rule: str | None
) -> pd.DataFrame:
    """The named columns of some rows, with one value a person, lined up with the study's rows."""
    ids = list(study.id_columns)
    frame = rows.columns([*ids, *(name for name in names if name not in ids)]).dropna(subset=ids)
    keys = frame.groupby(ids, sort=False, observed=True)
    if rule not in ("first", "last") and (twice := answered_twice(frame, keys.ngroup().to_numpy())):
        raise checks.question(
            "responses",
            f"Some people have several values of {listing(twice)} there.",
            remedies=_RULES[:2],
        )
    values = keys.last() if rule == "last" else keys.first()
    return study.columns(ids).join(values, on=ids)[list(names)]


def _with_outcome(study: Cohort, outcome: pd.DataFrame, *, is_apart: bool) -> Cohort:
    def recomputed(variable: Variable) -> Variable:
        """What is computed at one event gives nothing away about another."""
        is_outcome = variable.name in outcome
        inputs = (name for name in variable.computed_from if (name in outcome) == is_outcome)
        return replace(variable, computed_from=tuple(inputs)) if is_apart else variable

    def with_outcome(block: Block) -> Block:
        if not isinstance(block, FrameBlock):
            return block
        own = {name: outcome[name] for name in outcome if name in block.values}
        values = pd.DataFrame({**dict(block.values.items()), **own})
        return FrameBlock(values, [recomputed(each) for each in block.variables])

    return replace(study, blocks=tuple(map(with_outcome, study.blocks)))


def _with_earlier(study: Cohort, values: pd.DataFrame, at: str) -> Cohort:
    """Add the columns under names that say when they were recorded."""
    copies = {
        each.name: replace(
            each,
            name=f"{each.name}@{at}",
            wording=each.wording and f"{each.wording} (at {at})",
            computed_from=(),
        )
        for each in map(study.variable, values)
        if f"{each.name}@{at}" not in study.variables
    }
    renamed = values[list(copies)].set_axis([each.name for each in copies.values()], axis=1)
    extra = [FrameBlock(renamed, list(copies.values()))] if copies else []
    return replace(study, blocks=(*study.blocks, *extra))


def _without_unvarying(block: Block) -> Block:
    """Set aside what was only asked at other events."""
    if not isinstance(block, FrameBlock):
        return block
    distinct = block.values.nunique()
    variables = [
        replace(each, set_aside=(NO_ANSWERS, CONSTANT)[distinct[each.name]])
        if distinct[each.name] < 2 and not each.set_aside
        else each
        for each in block.variables
    ]
    return FrameBlock(block.values, variables)


def people_of(cohort: Cohort) -> NDArray[np.intp]:
    """A number for each row's person. A row with no id is a person of its own."""
    ids = cohort.columns(cohort.id_columns)
    numbers = ids.groupby(list(ids.columns), sort=False, observed=True).ngroup()
    unknown = len(cohort) + np.arange(len(cohort))
    people: NDArray[np.intp] = pd.factorize(np.where(ids.isna().any(axis=1), unknown, numbers))[0]
    return people


def answered_twice(frame: pd.DataFrame, people: NDArray[Any]) -> list[str]:
    """The columns in which somebody has two different answers."""
    grouped = frame.groupby(people, sort=False)
    first = grouped.first().reindex(people).set_axis(frame.index)
    differs = frame.notna() & (frame != first)
    return list(frame.columns[differs.any().to_numpy()])


def merged(cohort: Cohort, people: NDArray[Any], rule: str) -> Cohort:
    """A row a person, in order of appearance, with each column's first or last answer."""

    def merge(block: Block) -> Block:
        if isinstance(block, FrameBlock):
            values = getattr(block.values.groupby(people, sort=False), rule)()
            return FrameBlock(values.reset_index(drop=True), block.variables)
        # Genotypes were joined by id, so they are the same in each of a person's rows.
        rows = pd.Series(np.arange(len(people))).groupby(people, sort=False)
        return block.take(getattr(rows, rule)().to_numpy())

    return replace(cohort, blocks=tuple(map(merge, cohort.blocks)))
