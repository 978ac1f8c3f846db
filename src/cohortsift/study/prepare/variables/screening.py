"""Looking a study's candidates over for what would make its figures too good."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import scipy  # Its larger parts load on first use, and most studies use none.
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.checks.calculated import ends_of_time, formula_in
from cohortsift.checks.leaks import Leak, find_leaks
from cohortsift.cohort import Kind, Table, Variable
from cohortsift.errors import InputError
from cohortsift.outcomes import Outcome, Survival
from cohortsift.stats.significance import p_of_lower_ranks
from cohortsift.study.prepare.outcome.definition import Definition, TimeToEvent
from cohortsift.study.prepare.people.rows import People
from cohortsift.study.prepare.people.twins import row_keys
from cohortsift.study.prepare.variables.wording import StudyWording

#: Fewer groups are sites or wards, whose rows are different people.
_FEWEST_PEOPLE = 25
#: Rows with so many answers alike are copies. Past so many cells, luck finds nothing anyway.
_MANY_ANSWERS, _MOST_COMPARED = 30, 5_000_000
_TIME = r"time|days?|weeks?|months?|years?|yrs?|mos?|duration|length|period"
_TIME += r"|zeit|tage|monate|jahre|dur.e|jours|mois|tiempo|d.as|meses"
_FOLLOWING = r"follow ?up|fu|fup|surv\w*|os|pfs|dfs|rfs|efs|censor\w*|last (contact|seen|visit)"
_FOLLOWING += r"|at risk|(nach)?beobacht\w*|.?berleben\w*|suivi|seguimi?ento"
#: A name or a wording, in lower case with spaces between its words.
_FOLLOW_UP_TIME = re.compile(
    rf"^({_TIME}|[fs]u?time|tte|lenfol|{_FOLLOWING})$|^(?=.*\b({_TIME})\b).*\b({_FOLLOWING})\b"
    rf"|\b({_TIME}) (to|until|till)\b|\b(observation|person) ({_TIME})\b"
)


def leaks_among(
    table: Table,
    rows: NDArray[Any],
    people: People,
    definition: Definition,
    texts: StudyWording,
    own_items: Collection[str],
) -> list[Leak]:
    """By the given rows alone. A short form's own items are meant to give the outcome away."""
    rows = _independent(rows, table, people)
    table, outcome, variables = table.take(rows), people.outcome.take(rows), people.cohort.variables
    found = list(_follow_up_times(table, outcome, variables))
    if isinstance(outcome, Survival):
        for name, start in ends_of_time(table, outcome.time, _starts(people, definition)[rows]):
            seen = f'beside "{start}", it gives' if start else "it gives"
            found.append(Leak(name, "formula", f"{seen} the length or the end of follow-up"))
    similarity = texts.nearest_to_outcome(table.names)
    for part, labels in outcome.contrasts().items():
        if np.ptp(labels):
            found += find_leaks(
                table,
                labels,
                outcome_columns=definition.derived.sources(definition.columns),
                similarity=similarity,
                part=part,
            )
    if not (own_items or outcome.has_time):
        found += _terms_of_formula(table, outcome, {e.variable for e in found if e.is_certain})
    gravest = sorted(found, key=lambda each: (not each.is_certain, each.is_marker))
    first = {leak.variable: leak for leak in gravest[::-1]}
    leaks = [first[name] for name in table.names if name in first and name not in own_items]
    for leak in leaks:
        leak.report()
    return leaks


def _independent(rows: NDArray[Any], table: Table, people: People) -> NDArray[Any]:
    """A row for each person and outcome, as luck explains more in fewer people than rows."""
    if people.groups is not None and len(np.unique(people.groups[rows])) >= _FEWEST_PEOPLE:
        keys = np.column_stack([people.groups[rows], people.outcome.order[rows]])
        return rows[np.sort(np.unique(keys, axis=0, return_index=True)[1])]
    if len(rows) * table.dense.shape[1] > _MOST_COMPARED or table.dense.shape[1] < _MANY_ANSWERS:
        return rows
    return rows[np.unique(row_keys(table.dense[rows]), return_index=True)[1]]


def _terms_of_formula(table: Table, outcome: Outcome, copies: Collection[str]) -> list[Leak]:
    """With the copies left out, a total's items show in the same round as the total."""
    y = outcome.order if outcome.cut_from is None else outcome.cut_from
    terms = formula_in(table, y, np.array([name not in copies for name in table.names]))
    seen = f"it is one of {len(terms)} columns that together give the outcome exactly"
    return [Leak(name, "formula", seen if terms[1:] else "it is a copy of it") for name in terms]


def _follow_up_times(
    table: Table, outcome: Outcome, variables: dict[str, Variable]
) -> Iterator[Leak]:
    """Named like one, and going with the outcome as one would."""
    controls, seen = outcome.controls, "it looks like the follow-up time, which an event cuts short"
    for at, name in enumerate(table.names[: table.dense.shape[1]]):
        if variables[name].kind is Kind.NUMERIC and _reads_as_follow_up(
            [name, variables[name].wording or ""]
        ):
            is_known = table.dense[:, at] >= 0
            times = pd.Series(table.dense[is_known, at])
            if times.nunique() < 2:
                continue
            if isinstance(outcome, Survival):
                ours = pd.Series(outcome.time[is_known])
                if min(len(times), ours.nunique()) >= 10 and times.rank().corr(ours.rank()) > 0.5:
                    yield Leak(name, "formula", "it looks like a second follow-up time")
            elif controls is not None:
                is_case = ~controls[is_known]
                if 0 < is_case.sum() < len(times) and p_of_lower_ranks(times, is_case) < 0.05:
                    yield Leak(name, "time", seen)
            elif outcome.kind == "classes":
                sides = [each for _, each in times.groupby(outcome.fold_strata[is_known])]
                if sides[1:] and scipy.stats.kruskal(*sides).pvalue < 0.01:
                    yield Leak(name, "formula", seen)


def _starts(people: People, definition: Definition) -> NDArray[np.float64]:
    """When each row's follow-up began; zeros if only its length is known."""
    if isinstance(definition, TimeToEvent) and (clock := definition.clock).start:
        with suppress(InputError), checks.quietly():  # Dropped rows may have shown the dates' form.
            return clock.spans(clock.moments(people.cohort.columns(clock.columns)))[0]
    return np.zeros(len(people.outcome))


def _reads_as_follow_up(texts: Sequence[str]) -> bool:
    spaced = (re.sub("(?<=[a-z])(?=[A-Z])|[^A-Za-z]+", " ", text).lower().strip() for text in texts)
    return any(map(_FOLLOW_UP_TIME.search, spaced))
