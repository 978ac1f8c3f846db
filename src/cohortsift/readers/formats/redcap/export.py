"""A REDCap export, with its data dictionary if there is one."""

from collections.abc import Sequence
from dataclasses import replace

from cohortsift import checks
from cohortsift.cohort import Kind
from cohortsift.errors import InputError, listing
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.formats.redcap import labels
from cohortsift.readers.formats.redcap.boxes import blank_unasked_boxes
from cohortsift.readers.formats.redcap.dictionary import MISSING_CODES, Dictionary
from cohortsift.readers.formats.redcap.timeline import Event
from cohortsift.readers.sheet import Column, Field, Sheet

_STATUS = Field(
    kind=Kind.NOMINAL,
    choices={0: "Incomplete", 1: "Unverified", 2: "Complete"},
    set_aside="form status",
)


def is_redcap(sheet: Sheet) -> bool:
    """Whether a table can be told for a REDCap export without its dictionary."""
    ends_with_status = sheet.names[-1].endswith("_complete") and _holds_statuses(sheet.columns[-1])
    return (
        labels.has_labels_for_headers(sheet)
        or any(name.startswith("redcap_") for name in sheet.names)
        or (ends_with_status and (sheet.names[0] == "record_id" or "___" in "".join(sheet.names)))
    )


def _holds_statuses(column: Column) -> bool:
    return set(column.cells) <= {"", "0", "1", "2", "0.0", "1.0", "2.0"}


def belongs_to(sheet: Sheet, dictionary: Dictionary) -> bool:
    """Whether most of a table's own columns are the dictionary's, by name or by label."""
    known = {text for entry in dictionary.entries.values() for text in (entry.name, entry.label)}
    own = [
        labels.question_of_box(name) or name
        for name in sheet.names[1:]
        if not name.startswith("redcap_") and not name.endswith(("_complete", "Complete?"))
    ]
    return sum(name in known for name in own) * 2 > len(own)


def read_redcap(sheet: Sheet, dictionary: Dictionary | None, events: Sequence[Event]) -> None:
    sheet.format, sheet.missing_codes = "REDCap", frozenset(MISSING_CODES)
    labelled = labels.has_labels_for_headers(sheet)
    if dictionary is None:
        if labelled:
            labels.name_without_dictionary(sheet)
        sheet.id_columns = (_record_id(sheet),)
        fields = {}
    else:
        fields = dictionary.fields()
        labelled = labelled or _is_headed_by_labels(sheet, dictionary)
        if labelled:
            labels.name_by_dictionary(sheet, dictionary)
        else:
            _restore_names(sheet, dictionary)
        labels.code_by_dictionary(sheet, dictionary, labelled=labelled)
        sheet.id_columns = tuple({dictionary.record_id}.intersection(sheet.names))
    if labelled:
        sheet.format = "REDCap labels"
        labels.name_own_columns(sheet, events)
    for position, column in enumerate(sheet.columns):
        said = fields.get(column.name) or _own_field(column, dictionary)
        sheet.columns[position] = column.described(said)
    if dictionary is not None:
        _check_project(sheet, dictionary, fields)
    blank_unasked_boxes(sheet, dictionary)


def _record_id(sheet: Sheet) -> str:
    """The first field, which row numbers from R or pandas may have pushed aside."""
    if "record_id" in sheet.names:
        return "record_id"
    named = (column.name for column in sheet.columns if column.field.set_aside is None)
    return next((name for name in named if not name.startswith("redcap_")), sheet.names[0])


def _is_headed_by_labels(sheet: Sheet, dictionary: Dictionary) -> bool:
    texts = {folded(entry.label) for entry in dictionary.entries.values()}
    by_name = sum(name.lower().partition("___")[0] in dictionary.entries for name in sheet.names)
    return sum(folded(name) in texts for name in sheet.names) > by_name


def _restore_names(sheet: Sheet, dictionary: Dictionary) -> None:
    """REDCap's names are in lower case, but SAS and spreadsheets hand them on otherwise."""
    known = {name for entry in dictionary.entries.values() for name in entry.columns}
    known |= {f"{form}_complete" for form in dictionary.forms}
    for position, column in enumerate(sheet.columns):
        name = column.name.lower().replace(" ", "_")
        if column.name not in known and (name in known or name.startswith("redcap_")):
            sheet.columns[position] = replace(column, name=name)


def _own_field(column: Column, dictionary: Dictionary | None) -> Field:
    if column.name.startswith("redcap_"):
        return Field(set_aside="REDCap bookkeeping", open_ended=True)
    if column.name.endswith("_complete"):
        is_form = (
            dictionary is not None and column.name.removesuffix("_complete") in dictionary.forms
        )
        if is_form or _holds_statuses(column):
            return _STATUS
    if column.name.endswith("_timestamp"):
        return Field(kind=Kind.DATE, set_aside="time stamp")
    return Field(kind=Kind.BINARY) if "___" in column.name else Field()


def _check_project(sheet: Sheet, dictionary: Dictionary, fields: dict[str, Field]) -> None:
    own = [
        column.name
        for column in sheet.columns
        if column.name != dictionary.record_id
        and (column.name in fields or column.field.set_aside is None)
    ]
    entries = dictionary.entries.values()
    boxes = {entry.name for entry in entries if entry.type == "checkbox"}
    unknown = [name for name in own if name not in fields and name.partition("___")[0] not in boxes]
    names = set(sheet.names)
    absent = [each.name for each in entries if each.columns and names.isdisjoint(each.columns)]
    statuses = {c.name.removesuffix("_complete") for c in sheet.columns if c.field == _STATUS}
    # Projects share fields such as age and sex, but then each has many that the other lacks.
    is_foreign = (
        len(unknown) * 2 > len(own)
        or (absent and len(unknown) > max(2, 0.2 * len(own)))
        or (unknown and absent and statuses and dictionary.forms.isdisjoint(statuses))
    )
    if is_foreign:
        raise InputError(
            f"{dictionary.source} does not describe {listing(unknown)} of {sheet.source}. "
            "Is it the dictionary of another project? Download both from the same one."
        )
    if unknown:
        checks.warn(
            "codebook-mismatch",
            f"{dictionary.source} does not describe {listing(unknown)} of {sheet.source}.",
            columns=unknown,
        )
    if absent:
        checks.warn(
            "codebook-mismatch",
            f"{dictionary.source} describes {listing(absent)}, which the data does not have.",
        )
    if shown := [entry.name for entry in entries if entry.type == "descriptive"]:
        checks.note("codebook-mismatch", f"Descriptive fields hold no answers: {listing(shown)}.")
