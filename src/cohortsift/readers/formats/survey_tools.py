"""The columns that survey tools add to an export, which describe the survey and not the person."""

import re
from collections.abc import Callable, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from cohortsift import checks
from cohortsift.errors import counted, listing
from cohortsift.readers.columns.identifiers import names_a_person
from cohortsift.readers.columns.numbers import is_whole
from cohortsift.readers.columns.texts import holds_dates
from cohortsift.readers.sheet import Field, Sheet

METADATA = Field(set_aside="survey metadata", open_ended=True)
#: XLSForm's own questions, and the parts of a GPS reading.
_XLSFORM = (
    r"start|end|today|deviceid|subscriberid|simserial|phonenumber|username|(meta[/:._-])?audit"
    r"(_URL)?|(meta[/:._-])?(instance|deprecated)(ID|Name)|(meta[/._-])?rootUuid|formhub.uuid"
)
#: KoboToolbox's, by its label or its name; and ODK's, as exported or as its API and R give it.
_REVIEWS = (
    (r"X?_validation_status", ".*not.approved.*", "marked as not approved"),
    (r"(?i)(X?_*system.)?review[_ .]?stat(e|us)", "rejected", "marked as rejected"),
)


class Tool(NamedTuple):
    name: str
    #: Headers that hardly another table has. Two of them identify the tool.
    distinctive: str
    #: Its other headers, which a study of another tool might use for a question.
    others: str
    #: What else its exports need.
    finish: Callable[[Sheet], None] = lambda sheet: None


def _finish_limesurvey(sheet: Sheet) -> None:
    """Timings come last, named for their questions. An option q[SQ001] is "Y", or 1, or blank."""
    in_timings = False
    for at, column in enumerate(sheet.columns):
        in_timings |= column.name.startswith(("interviewtime", "Total time"))
        if in_timings and re.search(r"Time(\.|$)", column.name):
            sheet.columns[at] = column.described(METADATA)
        elif option := re.match(r"(\w+)(?:\[(\w+)\]|[._](SQ\d+))", column.name):
            is_typed = bool(re.search("other|comment", option[2] or ""))
            said = Field(question=option[1], ticks=("Y", "1"), open_ended=is_typed or None)
            sheet.columns[at] = column.described(said)


def _finish_castor(sheet: Sheet) -> None:
    """Castor's five reasons for a missing value are fixed."""
    numbers = range(95, 100)
    sheet.missing_codes |= {f"-{n}" for n in numbers} | {f"##USER_MISSING_{n}##" for n in numbers}


def drop_marked(sheet: Sheet, marks: Mapping[str, str], cause: str) -> None:
    """Leave out the rows that the tool's own columns disown. ``marks`` are patterns of both."""
    marked, names = np.zeros(len(sheet.rows), bool), []
    for (header, cells), column in product(marks.items(), sheet.columns):
        if column.field.set_aside == METADATA.set_aside and re.fullmatch(header, column.name):
            rows = column.where(re.compile(cells, re.IGNORECASE).fullmatch)
            marked |= rows
            names += [column.name] * bool(rows.any())
    if not marked.any() or checks.is_as_is("test-responses", *names):
        return
    if marked.all():
        checks.stop("test-responses", f"Every row of {sheet.source} is {cause}.")
        return
    checks.mended(
        "test-responses",
        f"Left out {counted(int(marked.sum()), 'row')} of {sheet.source} {cause} in "
        f"{listing(names)}.",
        columns=names,
        rows=marked.sum(),
        remedies=[checks.Remedy("To keep them", {"as_is": ["test-responses"]})],
    )
    sheet.leave_out(marked, cause)


def _drop_rejected(sheet: Sheet) -> None:
    """A review's verdict holds even where the tool's other columns were deleted or renamed."""
    for header, cells, cause in _REVIEWS:
        for at, column in enumerate(sheet.columns):
            if re.fullmatch(header, column.name) and (
                re.match("X?_|system", column.name) or _has_submissions(sheet)
            ):
                sheet.columns[at] = column.described(METADATA)
                drop_marked(sheet, {re.escape(column.name): cells}, cause)


def _has_submissions(sheet: Sheet) -> bool:
    return sheet.format == "ODK" or any(
        cell.startswith("uuid:") for each in sheet.columns for cell in each.cells[:2]
    )


_LIMESURVEY = Tool(
    "LimeSurvey",
    r"(?i)(submitdate|lastpage|startlanguage|interviewtime)(\. .*)?"
    r"|date.submitted|last.page|start.language",
    r"(?i)(seed|token|startdate|datestamp|ipaddr|refurl|group.?time.?\d+|quota_exit)(\. .*)?"
    r"|access.code|date.started|date.last.action|ip.address|referrer.url|total.time"
    r"|(group|question).time\b.*",
    _finish_limesurvey,
)
TOOLS = (
    Tool(
        "SurveyMonkey",
        r"(?i)(respondent|collector).?id",
        r"(?i)(start|end).?date|date.(created|modified)|(ip|email).?address|(first|last).?name"
        r"|custom.?(data)?.?\d*",
    ),
    _LIMESURVEY,
    Tool(
        "KoboToolbox",
        r"(?i)X?(_uuid|_submission_time|_submitted_by|_validation_status|__version__)",
        r"(?i)X?_(id|index|status|notes|tags|version_*\d*|xform_id\w*|duration|parent_\w+"
        rf"|submission_\w+|.+_(latitude|longitude|altitude|precision))|{_XLSFORM}",
    ),
    Tool(
        "ODK",
        r"SubmissionDate|Submitter(ID|Name)|Attachments(Present|Expected)|(PARENT_)?KEY",
        r"Status|ReviewState|DeviceID|Edits|FormVersion|isValidated|SET-OF-.*"
        rf"|.+-(Latitude|Longitude|Altitude|Accuracy)|{_XLSFORM}",
    ),
    Tool(
        "Castor",
        r"(?i)(site|institute).abbreviation|(participant|record|report|survey).creation.date"
        r"|participant.status|castor.(record|participant).id|survey.(instance|package).id",
        r"(?i)randomization.id|randomized.on|(report|repeating.data).(name.custom|parent|creation.date)"
        r"|survey.(sent.date|progress|completed.on|parent|package.name)",
        _finish_castor,
    ),
)
#: LimeSurvey's first columns in any language: id, date, last page, language and seed.
_FIRST_OF_LIMESURVEY = 5


def set_aside_metadata(sheet: Sheet) -> None:
    """If the sheet is a known tool's export, name that tool as its format."""
    for tool in TOOLS:
        distinctive, others = re.compile(tool.distinctive), re.compile(tool.others)
        own = {at for at, name in enumerate(sheet.names) if distinctive.fullmatch(name)}
        if tool is _LIMESURVEY and _starts_like_limesurvey(sheet):
            own.update(range(1, _FIRST_OF_LIMESURVEY))
        if len(own) < 2:
            continue
        for at, column in enumerate(sheet.columns):
            if (at in own or others.fullmatch(column.name)) and not names_a_person(column.name):
                sheet.columns[at] = column.described(METADATA)
        sheet.format = tool.name
        tool.finish(sheet)
        break
    _drop_rejected(sheet)


def _starts_like_limesurvey(sheet: Sheet) -> bool:
    if len(sheet.columns) <= _FIRST_OF_LIMESURVEY:
        return False
    ids, dates, pages, languages, seeds = (c.counts() for c in sheet.columns[:_FIRST_OF_LIMESURVEY])
    return (
        bool(languages and seeds)
        and all(re.fullmatch(r"[a-z]{2}(-\w+)?", cell) for cell in languages)
        and all(map(is_whole, (*ids, *pages, *seeds)))
        and min(map(len, seeds)) > 4
        and holds_dates("", dates, numeric=False)
    )
