"""Turning REDCap's label export back into its raw export."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from cohortsift.cohort import Kind
from cohortsift.errors import InputError
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.columns.texts import header_key, plain_text
from cohortsift.readers.formats.redcap.dictionary import MISSING_CODES, Dictionary
from cohortsift.readers.formats.redcap.timeline import (
    EVENT,
    INSTANCE,
    INSTRUMENT,
    Event,
    arm_of,
    event_stem,
    slug,
)
from cohortsift.readers.sheet import Column, Field, Sheet

_OWN_COLUMNS = {
    "Event Name": EVENT,
    "Repeat Instrument": INSTRUMENT,
    "Repeat Instance": INSTANCE,
    "Data Access Group": "redcap_data_access_group",
    "Survey Identifier": "redcap_survey_identifier",
}
_STATUS = "Complete?"
_TIMESTAMP = "Survey Timestamp"
_STATUSES = {"incomplete": "0", "unverified": "1", "complete": "2"}
_MISSING_LABELS = {
    folded(text): code
    for code, label in MISSING_CODES.items()
    for text in (label, f"{label} ({code})")
}
_BOX = re.compile(r"(.*) \(choice=(.*)\)", re.DOTALL)
_ARM = re.compile(r"(.*) \(Arm (\d+): .*\)")


def has_labels_for_headers(sheet: Sheet) -> bool:
    return any(name == _STATUS or _BOX.fullmatch(name) for name in sheet.names)


def _key(header: str) -> str:
    return header_key(plain_text(header))


def _ticks(column: Column) -> Column:
    return column.map(lambda cell: cell and ("0" if folded(cell) in ("unchecked", "0") else "1"))


def _coded(column: Column, codes: dict[str, str]) -> Column:
    return column.map(lambda cell: codes.get(folded(plain_text(cell)), cell))


def name_by_dictionary(sheet: Sheet, dictionary: Dictionary) -> None:
    """Labels repeat, so headers are matched in the dictionary's order, which exports keep."""
    expected = []
    for form, group in groupby(dictionary.entries.values(), key=lambda entry: entry.form):
        expected.append((_TIMESTAMP, f"{form}_timestamp", form))
        for entry in group:
            boxes = [f"{entry.label} (choice={label})" for label in entry.options.values()]
            headers = boxes if entry.type == "checkbox" else [entry.label] * len(entry.columns)
            expected += [(h, name, form) for h, name in zip(headers, entry.columns, strict=True)]
        expected.append((_STATUS, f"{form}_complete", form))
    # The record id comes before its form's time stamp.
    expected[:2] = expected[1::-1]
    keys = [_key(header) for header, _, _ in expected]
    headers = [_key(_header(column)) for column in sheet.columns]
    forward = _matches(headers, keys)
    backward = [
        at if at is None else len(keys) - 1 - at for at in _matches(headers[::-1], keys[::-1])
    ]
    agreed = {at for at, other in zip(forward, backward[::-1], strict=True) if at == other}
    sure_forms = {expected[at][2] for at in agreed if at is not None}
    times = Counter(keys)
    only = {key: at for at, key in enumerate(keys) if times[key] == 1}
    for position, (header, at) in enumerate(zip(headers, forward, strict=True)):
        column = sheet.columns[position]
        if header in only or (at is not None and expected[at][2] in sure_forms):
            name = expected[only.get(header, at or 0)][1]
            sheet.columns[position] = Column(name, column.cells, column.codes)
        elif column.name in (_STATUS, _TIMESTAMP):
            ending = "complete" if column.name == _STATUS else "timestamp"
            sheet.columns[position] = replace(column, name=f"column_{position + 1}_{ending}")
        elif header in times and column.name not in _OWN_COLUMNS:
            raise InputError(
                f'Column {position + 1} of {sheet.source}, "{column.name}", cannot be matched to '
                f"one field of {dictionary.source}. Export the raw data in place of the labels."
            )


def _header(column: Column) -> str:
    return "" if column.field.set_aside == "has no header" else column.name


def _matches(headers: Sequence[str], keys: Sequence[str]) -> list[int | None]:
    """Each header's earliest place among the keys that is after the last header's."""
    places = defaultdict(list)
    for at in reversed(range(len(keys))):
        places[keys[at]].append(at)
    matches: list[int | None] = []
    last = -1
    for header in headers:
        left = places[header]
        while left and left[-1] <= last:
            left.pop()
        matches.append(left[-1] if left else None)
        last = left[-1] if left else last
    return matches


def code_by_dictionary(sheet: Sheet, dictionary: Dictionary, *, labelled: bool) -> None:
    """Put codes for labels. The API can give labels in the cells under raw headers, too."""
    entries = {name: entry for entry in dictionary.entries.values() for name in entry.columns}
    for position, column in enumerate(sheet.columns):
        entry = entries.get(column.name)
        if entry is None:
            if column.name.endswith("_complete"):
                sheet.columns[position] = _coded(column, _STATUSES)
        elif entry.type == "checkbox":
            if labelled or not {"Checked", "Unchecked"}.isdisjoint(column.cells):
                sheet.columns[position] = _ticks(column)
        elif labelled and (entry.options or entry.validation.startswith(("number", "integer"))):
            codes = {folded(label): code for code, label in entry.options.items()}
            sheet.columns[position] = _coded(column, _MISSING_LABELS | codes)


def name_without_dictionary(sheet: Sheet) -> None:
    """Word the tick boxes, and give REDCap's own columns their raw names."""
    n_forms = 0
    for position, column in enumerate(sheet.columns):
        if box := _BOX.fullmatch(column.name):
            column = _ticks(column).described(
                Field(f"{box[1].rstrip(': ')}: {box[2]}", Kind.BINARY)
            )
        elif column.name == _STATUS:
            n_forms += 1
            column = replace(_coded(column, _STATUSES), name=f"form_{n_forms}_complete")
        elif column.name == _TIMESTAMP:
            column = replace(column, name=f"form_{n_forms + 1}_timestamp")
        sheet.columns[position] = column
    sheet.number_repeated_names()


def question_of_box(name: str) -> str | None:
    """The question that a column is one tick box of, in either kind of export."""
    box = _BOX.match(name)
    return box[1] if box else name.partition("___")[0] if "___" in name else None


def name_own_columns(sheet: Sheet, events: Sequence[Event]) -> None:
    for position, column in enumerate(sheet.columns):
        if name := _OWN_COLUMNS.get(column.name):
            if name == EVENT:
                column = _event_names(column, sheet.columns[0], events)
            elif name == INSTRUMENT:
                column = column.map(slug)
            sheet.columns[position] = replace(column, name=name)


def _event_names(column: Column, people: Column, events: Sequence[Event]) -> Column:
    """A label that names no arm is in the first arm that has all of that person's events."""
    names = {(arm_of(event.name), folded(event.label)): event.name for event in events}
    arms = list(dict.fromkeys(arm for arm, _ in names))
    attended = defaultdict(set)
    rows = list(zip(people.texts(), column.texts(), strict=True))
    for person, label in rows:
        attended[person].add(folded(label))

    def unique_name(person: str, label: str) -> str:
        if named := _ARM.fullmatch(label):
            label, arm = named[1], f"_arm_{named[2]}"
        else:
            fitting = (a for a in arms if all((a, each) in names for each in attended[person]))
            arm = next(fitting, "_arm_1")
        return label and names.get((arm, folded(label)), event_stem(label) + arm)

    return Column.of(EVENT, (unique_name(person, label) for person, label in rows))
