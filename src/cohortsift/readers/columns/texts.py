"""Text in a table: the words of headers, HTML in wording, and columns of dates or free text."""

import html
import re
from collections.abc import Collection, Mapping
from itertools import islice

from cohortsift.readers.columns.numbers import number

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?(?: ?(?:z|[a-z]{3}|(?:gmt)?[+-][\d:]+))?"
)
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}[年년] ?\d\d?[月월] ?\d\d?[日일]",
        r"\d\d?[-/.] ?\d\d?[-/.] ?(?:\d\d){1,2}",
        r"(?:19|20)\d\d-[01]\d|[01]?\d/(?:19|20)\d\d",
        rf"\d\d?(?:st|nd|rd|th|\.)?[- /]?{_MONTH}[- /,]*(?:\d\d){{1,2}}",
        rf"{_MONTH}[- ](?:\d\d?(?:st|nd|rd|th)?,? )?(?:\d\d){{1,2}}",
    ]
)
_DATE = re.compile(rf"(?:[a-z]{{3,9}},? )?(?:{_DAY})(?:(?:t|,? ){_TIME})?|{_TIME}", re.IGNORECASE)
_DATE_NAME = re.compile(r"\b(?:date|dob|dt|timestamp|birthdate|datum|fecha)\b")
#: 20240131, a spreadsheet's day number, or seconds since 1970.
_DATE_NUMBER = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d|[1-5]\d{4}(?:\.\d+)?|1\d{9}(?:\d{3})?")
_DAY_IN_DIGITS = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")
_TEXT_NAME = re.compile(
    r"(?:(?:first|last|full|given|family|patient) ?)?name|name (?:first|last)|surname|initials"
    r"|.*\b(?:comments?|notes?|remarks?|specify|address|street|e ?mail|phone|telephone)\b.*"
)
_MOST_ANSWERS = 100
_HIDDEN = re.compile(r"<(script|style)\b.{0,20000}?</\1\s*>|<!--.{0,20000}?-->", re.I | re.DOTALL)
_BREAK = re.compile(r"</?(?:br|p|div|li|td|th|tr|h[1-6])\b[^<>]*>", re.IGNORECASE)
# A tag starts with a letter, so "<5 years or >10" stays.
_TAG = re.compile(r"</?[a-z][a-z0-9:]*(?:\s[^<>]*)?/?>", re.IGNORECASE)


def words_of(name: str) -> str:
    """
    >>> words_of("SampleID"), words_of("#FID"), words_of("patient_no.")
    ('sample id', 'fid', 'patient no')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def header_key(header: str) -> str:
    """Only its letters and digits, as SPSS writes "Duration (in seconds)" Duration__in_seconds_."""
    return re.sub(r"[\W_]", "", header.casefold())


def holds_dates(name: str, counts: Mapping[str, int], *, numeric: bool) -> bool:
    if not numeric:
        dates = sum(n for cell, n in counts.items() if len(cell) < 50 and _DATE.fullmatch(cell))
        return dates > 0.5 * sum(counts.values())
    if len(counts) >= 8 and any(map(_is_day, islice(counts, 3))):
        return sum(map(_is_day, counts)) > 0.8 * len(counts)
    return bool(_DATE_NAME.search(words_of(name))) and all(map(_DATE_NUMBER.fullmatch, counts))


def _is_day(cell: str) -> bool:
    return len(cell) == len("20240131") and bool(_DAY_IN_DIGITS.fullmatch(cell))


def is_plainly_free_text(cells: Collection[str]) -> bool:
    """A quick look at a long column, which spares reading each of its texts."""
    first = islice(cells, 4 * _MOST_ANSWERS)
    return sum(number(cell) is number(cell, ",") is None for cell in first) > 3 * _MOST_ANSWERS


def holds_free_text(name: str, counts: Mapping[str, int]) -> bool:
    """Whether people wrote their own words, to judge by how seldom a text recurs."""
    n_distinct, n_filled = len(counts), sum(counts.values())
    if n_distinct > _MOST_ANSWERS:
        return True
    if n_distinct <= 0.5 * n_filled:
        return False
    return (
        n_distinct > 20
        or (n_distinct == n_filled >= 8)
        or sum(map(len, counts)) > 60 * n_distinct
        or bool(_TEXT_NAME.fullmatch(words_of(name)))
    )


def plain_text(marked_up: str) -> str:
    """
    >>> plain_text("<p>Pain <b>now</b>?</p><p>&lt;5 is mild</p>")
    'Pain now? <5 is mild'
    """
    if "<" in marked_up:
        marked_up = _TAG.sub("", _BREAK.sub(" ", _HIDDEN.sub(" ", marked_up)))
    return " ".join(html.unescape(marked_up).split())
