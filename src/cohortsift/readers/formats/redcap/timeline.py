"""REDCap's events: their names and order, and which give a study its predictors and its outcome."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort
from cohortsift.errors import InputError, listing, near_names
from cohortsift.readers.formats.tables import read_table
from cohortsift.settings import ReadOptions

EVENT = "redcap_event_name"
INSTRUMENT = "redcap_repeat_instrument"
INSTANCE = "redcap_repeat_instance"
_MOST_OFFERED = 5


@dataclass(frozen=True)
class Event:
    name: str
    label: str


def without_arm(event: str) -> str:
    return re.sub(r"_arm_\d+[a-z]?$", "", event)


def arm_of(event: str) -> str:
    return event.removeprefix(without_arm(event))


def slug(label: str) -> str:
    return re.sub(r"\s+", "_", re.sub(r"[^a-z0-9_\s]", "", label.lower()).strip())


def event_stem(label: str) -> str:
    """The name that REDCap makes of an event's label, without the arm.

    >>> event_stem("Deadline to opt out of study")
    'deadline_to_opt_ou'
    """
    return slug(label)[:18].rstrip("_")


def read_events(path: Path, encoding: str | None = None) -> list[Event]:
    """The events in the order listed, which REDCap keeps in order of time within each arm."""
    sheet = read_table(path, encoding)
    columns = {slug(column.name): column.texts() for column in sheet.columns}
    if "unique_event_name" not in columns:
        raise InputError(
            f"{path.name} is no list of events: it has {listing(sheet.names)}, but no "
            '"unique_event_name". Download it in REDCap under "Define My Events".'
        )
    names = columns["unique_event_name"]
    return [Event(*pair) for pair in zip(names, columns.get("event_name", names), strict=True)]


@dataclass(frozen=True)
class Timeline:
    #: All events, in order of time within each arm as far as that is known.
    order: Sequence[str]
    predictor_events: frozenset[str]
    outcome_events: frozenset[str]

    @classmethod
    def of(cls, cohort: Cohort, outcomes: Sequence[str], options: ReadOptions) -> Self | None:
        """None if there are no events to choose from, or the user keeps the rows of all."""
        if EVENT not in cohort.variables:
            return None
        column = cohort.column(EVENT)
        present = [str(name) for name in column.dropna().unique()]
        is_chosen = options.predictor_event or options.outcome_event
        if not is_chosen and (len(_stems(present)) < 2 or options.responses == "keep"):
            return None
        listed = read_events(options.events, options.encoding) if options.events else []
        order = [event.name for event in listed] or present
        if options.events and (unlisted := [name for name in present if name not in order]):
            raise InputError(
                f"{options.events.name} does not list the event {listing(unlisted)}. "
                "Is it the list of another project? Download it again."
            )
        events = listed or [Event(name, name) for name in present]
        answered = column[cohort.columns(outcomes).notna().any(axis=1)].dropna().unique()
        _ask_if_open(options, present, list(answered), has_outcome=bool(outcomes))
        predictors = _named(options.predictor_event, events, present)
        if not outcomes:
            # People who are to be scored need not have reached the outcome's event.
            later = set()
        elif options.outcome_event:
            later = _named(options.outcome_event, events, present)
            if later.isdisjoint(answered):
                raise InputError(
                    f"{listing(outcomes)} has no value at {listing(options.outcome_event)}. "
                    f"Choose --outcome-event from {listing(_stems(answered), most=20)}."
                )
        else:
            later = {name for name in present if without_arm(name) in _stems(answered)}
        if listed:
            _check_order(predictors, later, order)
        else:
            _check_order_of_rows(cohort, predictors, later)
        return cls(order, frozenset(predictors), frozenset(later))

    @property
    def earlier_events(self) -> frozenset[str]:
        return self.predictor_events - self.outcome_events

    def ranks(self, cohort: Cohort) -> NDArray[Any]:
        places = {name: place for place, name in enumerate(self.order)}
        ranks: NDArray[Any] = cohort.column(EVENT).astype(object).map(places).to_numpy(float)
        return ranks

    def describe(self) -> str:
        def words(events: Collection[str]) -> str:
            return listing(sorted(events), most=10)

        outcome = words(self.outcome_events)
        return f"The predictors are from {words(self.predictor_events)}" + (
            f", the outcome from {outcome}." if outcome else "."
        )


def earlier_name(options: ReadOptions) -> str:
    """The predictors' events in the user's words, for the name of the outcome's earlier value."""
    return "+".join(_stems(options.predictor_event))


def _stems(events: Collection[str]) -> list[str]:
    return list(dict.fromkeys(map(without_arm, events)))


def _ask_if_open(
    options: ReadOptions, present: list[str], answered: list[str], *, has_outcome: bool
) -> None:
    if not options.predictor_event:
        raise checks.question(
            "events",
            f"People have a row for each of the events {listing(_stems(present), most=20)}. Say "
            "where the predictors and the outcome come from, with --predictor-event and "
            "--outcome-event.",
            remedies=[checks.Remedy("To keep every row, grouped by person", {"responses": "keep"})],
        )
    if has_outcome and not answered:
        raise InputError("The outcome has no value at any event. Choose another column.")
    if has_outcome and not options.outcome_event and len(_stems(answered)) > 1:
        raise checks.question(
            "events",
            f"The outcome was recorded at {listing(_stems(answered), most=20)}.",
            remedies=[
                checks.Remedy(f'To predict it at "{each}"', {"outcome_event": [each]})
                for each in _stems(answered)[:_MOST_OFFERED]
            ],
        )


def _matching(given: str, events: Sequence[Event]) -> set[str]:
    """An event by its unique name, or in every arm by that name's stem or by its label."""
    wanted = given.strip().casefold()
    exact = {
        event.name
        for event in events
        if wanted in (event.name, without_arm(event.name), event.label.casefold())
    }
    return exact or {event.name for event in events if without_arm(event.name) == event_stem(given)}


def _named(given: Sequence[str], events: Sequence[Event], present: list[str]) -> set[str]:
    names = set()
    for each in given:
        if not (found := _matching(each, events).intersection(present)):
            raise InputError(
                f'The data has no event "{each}".'
                + (
                    near_names(each, _stems(present))
                    or f" It has {listing(_stems(present), most=20)}."
                )
            )
        names |= found
    return names


def _pairs(predictors: set[str], outcomes: set[str]) -> list[tuple[str, str]]:
    pairs = product(sorted(predictors), sorted(outcomes))
    return [(p, o) for p, o in pairs if p != o and arm_of(p) == arm_of(o)]


def _check_order_of_rows(cohort: Cohort, predictors: set[str], outcomes: set[str]) -> None:
    """REDCap exports each record's events in their order, though a file may be sorted again."""
    if not (pairs := _pairs(predictors, outcomes)):
        return
    rows = cohort.columns([*cohort.id_columns, EVENT]).astype(object).dropna().drop_duplicates()
    places = rows.reset_index().pivot(index=list(cohort.id_columns), columns=EVENT, values="index")
    for predictor, outcome in pairs:
        after = places.reindex(columns=[outcome, predictor]).diff(axis=1)[predictor].dropna() > 0
        if after.mean() > 0.5:
            checks.stop(
                "event-order",
                f'The rows of the predictors\' event "{predictor}" come after those of the '
                f'outcome\'s, "{outcome}", so it may be the later one. Choose an earlier '
                "--predictor-event, or pass REDCap's list as --events.",
                as_is="If the predictors were recorded first",
            )
            return
    checks.warn(
        "event-order",
        "Only the order of the export's rows shows that the predictors were recorded before the "
        "outcome. Pass REDCap's list as --events to check it.",
    )


def _check_order(predictors: set[str], outcomes: set[str], order: Sequence[str]) -> None:
    for predictor, outcome in _pairs(predictors, outcomes):
        if order.index(predictor) > order.index(outcome):
            raise InputError(
                f'The predictors\' event "{predictor}" comes after the outcome\'s, "{outcome}", so '
                "it cannot predict it. Choose an earlier --predictor-event."
            )
