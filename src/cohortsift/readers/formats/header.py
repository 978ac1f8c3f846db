"""The header of a page: under any title, and in one row or in two."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from cohortsift.readers.columns.identifiers import names_a_person
from cohortsift.readers.columns.numbers import number
from cohortsift.readers.formats.cbioportal import commented_header
from cohortsift.readers.sheet import Field
from cohortsift.readers.writing import unguarded

#: How many records are searched for the header.
HEAD = 40
Records = Sequence[Sequence[str]]
#: What SurveyMonkey writes under a question that has one column.
_PLACEHOLDERS = ("Response", "Open-Ended Response")
_UNNAMED = re.compile(r"Unnamed: \d+(_level_\d)?")
_WRITTEN_IN = re.compile(r"please (specify|describe|explain)|^other\b|open-ended", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    names: list[str]
    fields: list[Field]
    #: The position of the first record under it.
    end: int

    @classmethod
    def of(cls, head: Records, *, present: bool = True) -> Self:
        """Where none is ``present``, the columns are named "1", "2", ..."""
        records = [[unguarded(cell.strip()) for cell in record] for record in head]
        if present and (commented := commented_header(records)):
            return cls(records[commented[0]], commented[1], commented[0] + 1)
        top = _position(records)
        blank = [Field()] * len(records[top])
        if not present:
            return cls([str(at + 1) for at in range(len(blank))], blank, top)
        for at in range(min(top + 1, len(records) - 2)):
            upper, lower = (_without_unnamed(each) for each in records[at : at + 2])
            # A row of titles may group the columns of a whole header, whose names then repeat.
            has_groups = at + 1 == top and _groups_repeats(upper, lower)
            if has_groups or _is_in_two_rows(upper, lower, records[at + 2 :]):
                return cls(*_joined(upper, lower), at + 2)
        return cls(records[top], blank, top + 1)


def n_numbers(record: Sequence[str]) -> int:
    return sum(number(cell.strip(), ",") is not None for cell in record)


def _position(records: Records) -> int:
    """The first record that is filled like a header and not like a title."""
    filled = [sum(1 for cell in record if cell.strip()) for record in records]
    lengths = Counter(len(record) for record in records if len(record) > 1)
    usual = max(lengths, key=lengths.__getitem__, default=1)
    # A ragged row must not make the header look like a title.
    widest = max(n for n, record in zip(filled, records, strict=True) if len(record) <= usual)
    for position, count in enumerate(filled):
        stands_apart = count < widest and filled[position + 1 : position + 3] == [0, widest]
        over_an_index = count == widest - 1 > 0 and not records[position][0].strip()
        if (count > widest / 2 and not stands_apart) or over_an_index:
            break
    else:
        return 0
    # A full row of words above rows with numbers is the header, even under a long title.
    full, *body = records[filled.index(widest) :]
    if count < widest and not n_numbers(full) and body and all(map(n_numbers, body[:3])):
        return position if over_an_index else filled.index(widest)
    return 0 if n_numbers(records[position]) == count else position


def _without_unnamed(record: Sequence[str]) -> list[str]:
    return ["" if _UNNAMED.fullmatch(cell) else " ".join(cell.split()) for cell in record]


def _spans(upper: Sequence[str], lower: Sequence[str]) -> list[range]:
    """The columns under each cell of the upper row: it is written once, or over each."""
    starts = [0]
    for at in range(1, len(upper)):
        if upper[at] not in ("", upper[starts[-1]]) or not lower[at]:
            starts.append(at)
    return [range(*ends) for ends in pairwise([*starts, len(upper)])]


def _groups_repeats(upper: Sequence[str], lower: Sequence[str]) -> bool:
    if len(upper) != len(lower) or not all(lower) or len(set(lower)) == len(lower):
        return False
    return len(set(_joined(upper, lower)[0])) == len(lower) and len(set(upper) - {""}) > 1


def _is_in_two_rows(upper: Sequence[str], lower: Sequence[str], body: Records) -> bool:
    """Whether the lower row names the parts of questions, and cannot be the first person."""
    if len(upper) != len(lower):
        return False
    body = [record for record in body if len(record) >= len(upper) and any(record)]
    spans = [span for span in _spans(upper, lower) if upper[span[0]]]
    wide = [span for span in spans if len(span) > 1]
    alone = [span[0] for span in spans if len(span) == 1]
    placeholders = [at for at, cell in enumerate(lower) if cell in _PLACEHOLDERS]
    placeholders = [at for at in placeholders if all(row[at] != lower[at] for row in body)]
    # With no id column, no cell of the lower row need be blank.
    is_worded = not n_numbers(lower) and all(lower[at] for at in range(len(upper)) if not upper[at])
    if body and (len(placeholders) > 1 or (placeholders and wide and is_worded)):
        return True
    if all(lower) or not (body and alone and (wide or placeholders)):
        return False
    # Everyone has an id, which comes first or is named so; a header has none.
    ids = [at for at in alone if at == alone[0] or names_a_person(upper[at])]
    lacks_id = any(
        not lower[at] and sum(bool(row[at]) for row in body) * 3 > len(body) for at in ids
    )
    holds_answers = any(
        number(lower[at], ",") is not None or any(row[at] == lower[at] for row in body)
        for at in alone
        if lower[at]
    )
    names_parts = all(len({lower[at] for at in span} - {""}) == len(span) for span in wide)
    return lacks_id and names_parts and not holds_answers


def _joined(upper: Sequence[str], lower: Sequence[str]) -> tuple[list[str], list[Field]]:
    names, fields = [], []
    for span in _spans(upper, lower):
        question = upper[span[0]]
        for place, at in enumerate(span, start=1):
            part = "" if lower[at] in (*_PLACEHOLDERS, question) else lower[at]
            is_box = len(span) > 1 and bool(question and part)
            is_typed = bool(_WRITTEN_IN.search(lower[at]))
            # A tick is the option's words, in a grid their end, or else a mark or a number.
            ticks = (part, part.rpartition(" - ")[2], "x", "✓", "1", str(place))
            names.append(" - ".join(filter(None, (question, part))))
            fields.append(
                Field(
                    wording=names[-1] if question and lower[at] else None,
                    question=f"{span[0]} {question}" if is_box else None,
                    ticks=ticks if is_box else None,
                    open_ended=(is_typed and is_box) or None,
                )
            )
    return names, fields
