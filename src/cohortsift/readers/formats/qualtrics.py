"""Qualtrics exports: SPSS files, or text with names, wording and (since 2016) import ids."""

import re

from cohortsift.readers.columns.texts import header_key, plain_text
from cohortsift.readers.formats.survey_tools import METADATA, drop_marked
from cohortsift.readers.sheet import Column, Field, Sheet

_IMPORT_ID = re.compile(r"""\{["']ImportId["']: ?["']([^"']*)""")
_DISTINCTIVE = frozenset(
    """durationinseconds recordeddate responseset recipientlastname recipientfirstname
    recipientemail externalreference externaldatareference locationlatitude locationlongitude
    locationaccuracy distributionchannel userlanguage""".split()  # noqa: SIM905
)
_METADATA = _DISTINCTIVE.union(
    ("startdate", "enddate", "status", "ipaddress", "progress", "duration", "finished")
)
_BOOKKEEPING = re.compile(
    r"Q_(Recaptcha|RelevantID|TotalDuration|URL|Language|Ballot|Duplicate|Terminate|DataPolicy)"
    r"|.*_(DO(_.*)?|(First|Last)[ _]Click|Page[ _]Submit|Click[ _]Count|Browser|Version"
    r"|Operating[ _]System|Resolution)$|DO[-_][A-Z]+[-_]"
)
_UNSEEN = "-99"
#: By column. A status is exported as its words or as its code, and V7 is its legacy name.
_TRIALS = {
    "DistributionChannel": "preview|test",
    "Status|V7": ".*(preview|spam).*|survey test|1|2|8|9|12|17|40",
}


def is_qualtrics(sheet: Sheet) -> bool:
    if _n_rows_of_header(sheet):
        return True
    first = sheet.columns[0]
    is_legacy = (first.name, first.field.wording) == ("V1", "ResponseID")
    has_id = not {"ResponseId", "ResponseID"}.isdisjoint(sheet.names)
    return is_legacy or (has_id and not _DISTINCTIVE.isdisjoint(map(header_key, sheet.names)))


def _n_rows_of_header(sheet: Sheet) -> int:
    """Those under the names."""
    if len(sheet.rows) > 1 and any(map(_IMPORT_ID.match, sheet.record(1))):
        return 2
    worded = dict(zip(sheet.names, sheet.record(0), strict=True)) if len(sheet.rows) else {}
    return int(
        "ResponseID" in (worded.get("V1"), worded.get("ResponseID"))
        or worded.get("ResponseId") == "Response ID"
        or worded.get("StartDate") == "Start Date"
    )


def read_qualtrics(sheet: Sheet) -> None:
    n_rows = _n_rows_of_header(sheet)
    wordings = sheet.record(0) if n_rows else [each.field.wording or "" for each in sheet.columns]
    third = sheet.record(1) if n_rows == 2 else [""] * len(wordings)
    import_ids = [match[1] if match else "" for match in map(_IMPORT_ID.match, third)]
    sheet.keep_rows(slice(n_rows, None))
    sheet.format = "Qualtrics"
    sheet.number_repeated_names()
    for at, (wording, import_id) in enumerate(zip(wordings, import_ids, strict=True)):
        column = sheet.columns[at]
        typed = True if "TEXT" in import_id + column.name else None
        column = column.described(Field(_wording(wording), missing=(_UNSEEN,), open_ended=typed))
        if (
            "responseid" in (header_key(column.name), header_key(wording))
            or import_id == "_recordId"
        ):
            sheet.id_columns = (column.name,)
        elif _is_metadata(column.name, import_id):
            column = column.described(METADATA)
        elif not typed:
            question = re.split(r"[-_]", import_id or column.name)[0]
            column = column.described(Field(question=question, ticks=_ticks(column)))
        sheet.columns[at] = column
    drop_marked(sheet, _TRIALS, "marked as a preview, a test or spam")


def _is_metadata(name: str, import_id: str) -> bool:
    is_own = _METADATA.intersection((header_key(name), header_key(import_id))) or re.fullmatch(
        r"V(10|\d)", name
    )
    return bool((is_own and not import_id.startswith("QID")) or _BOOKKEEPING.match(name))


def _ticks(column: Column) -> tuple[str, ...]:
    """A ticked box holds 1, or the option's words, with which the wording ends."""
    wording = column.field.wording or ""
    words = (
        cell for cell in column.cells if cell and not cell.isdigit() and wording.endswith(cell)
    )
    return ("1", *words)


def _wording(text: str) -> str | None:
    text = re.sub(r"\$\{[^{}]*\}|\[(?:Field|QID)[^\[\]]*\]", "…", plain_text(text))
    return text.replace(" - Selected Choice", "") or None
