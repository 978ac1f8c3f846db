"""Questions with several answers: a column for each tick box, or one that lists the options.

Such a list must be told apart from a number whose comma marks decimals or thousands.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from cohortsift import checks
from cohortsift.cohort import Code, Kind, in_order
from cohortsift.errors import InputError
from cohortsift.readers import limits
from cohortsift.readers.columns import lists
from cohortsift.readers.columns.decimals import mark_beside_commas, points_mark_thousands
from cohortsift.readers.columns.faults import unreadable
from cohortsift.readers.columns.numbers import bare, code_of, decimal_marks, number
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.sheet import Column, Field, Sheet

#: What joins a question's name to an option's: REDCap's mark, or ODK's for a list between spaces.
#: So an indicator's name tells how to split new data, of which one row would not show it.
_REDCAP, _ODK = "___", "/"


def expect_indicators(sheet: Sheet, entries: Mapping[str, Field]) -> None:
    """Mark the columns that are described as indicators, such as Q5 by Q5___1 and Q5___2."""
    names = set(sheet.names)
    options: dict[tuple[str, str], dict[Code, str]] = defaultdict(dict)
    for entry, said in entries.items():
        for mark in (_REDCAP, _ODK) if said.kind is Kind.BINARY else (_REDCAP,):
            question, _, option = entry.rpartition(mark)
            if question in names and entry not in names:
                options[question, mark][code_of(option)] = option
    for (question, mark), choices in options.items():
        column = sheet.columns[at := sheet.names.index(question)]
        said = Field(multiple=True, spaced=mark == _ODK)
        sheet.columns[at] = column.described(said.over(column.field).over(Field(choices=choices)))


def split_multiselects(sheet: Sheet, decimal: str | None) -> None:
    """Make indicators of multi-select columns, and give the others their decimal mark."""
    _prefer_own_indicators(sheet)
    doubtful = {
        at: [cell for cell in column.cells if cell]
        for at, column in enumerate(sheet.columns)
        if column.name not in sheet.id_columns
        and column.field.kind not in (Kind.ID, Kind.DATE, Kind.TEXT)
        and not (column.field.decimal or column.field.set_aside)
    }
    punctuated = {at for at, cells in doubtful.items() if re.search("[,;|]", "".join(cells))}
    usual = decimal
    if usual is None and any(_has_decimal_comma(doubtful[at]) for at in punctuated):
        telling = (
            cells
            for at, cells in doubtful.items()
            if not (at in punctuated and lists.could_list_codes(cells))
        )
        marks = set().union(*(decimal_marks([*map(bare, cells)]) for cells in telling))
        usual = marks.pop() if len(marks) == 1 else None

    @cache
    def has_decimal_points() -> bool:
        return any("." in decimal_marks(cells) for cells in doubtful.values())

    def settled(at: int, column: Column) -> list[Column]:
        if column.field.multiple:
            return _indicators(column)
        cells = doubtful.get(at, [])
        if (
            _lists_options(column, cells, sheet, usual)
            if at in punctuated
            else _is_spaced(column, cells)
        ):
            boxes = _indicators(column)
            checks.note(
                "several-options",
                f'"{column.name}" lists several options, so each got a column.',
                columns=[column.name],
            )
            return boxes
        if at in punctuated:
            mark = mark_beside_commas(column, cells, sheet, usual)
            return [column.described(Field(decimal=mark))]
        if (
            decimal == "," and cells and "." not in decimal_marks([*map(bare, cells)])
            if decimal
            else points_mark_thousands(column, cells, sheet, usual, has_decimal_points)
        ):
            return [column.described(Field(decimal=","))]
        return [column]

    columns = []
    for at, column in enumerate(sheet.columns):
        try:
            columns += settled(at, column)
        except InputError as fault:
            columns.append(unreadable(column, fault))
    sheet.columns = columns


def _prefer_own_indicators(sheet: Sheet) -> None:
    """ODK and Kobo can export both the list, "symptoms", and its boxes, "symptoms/cough"."""
    position = {name: at for at, name in enumerate(sheet.names)}
    boxes = defaultdict(list)
    for at, column in enumerate(sheet.columns):
        if _ODK in column.name and set(column.cells) <= {"", "0", "1"}:
            starts = (column.name[: mark.start()] for mark in re.finditer(_ODK, column.name))
            if question := max((each for each in starts if each in position), default=""):
                boxes[position[question]].append(at)
    for at, held in boxes.items():
        whole = sheet.columns[at]
        ticked = np.logical_or.reduce([sheet.columns[box].where("1".__eq__) for box in held])
        is_list = whole.field.multiple or _is_spaced(whole, whole.cells)
        if is_list or (len(held) > 1 and np.array_equal(ticked, whole.filled())):
            reason = "each option has its own column"
            sheet.columns[at] = whole.described(
                Field(kind=Kind.TEXT, set_aside=reason, multiple=False)
            )
            for box in held:
                sheet.columns[box] = sheet.columns[box].blanked(~(ticked | whole.filled()))


def _has_decimal_comma(cells: Iterable[str]) -> bool:
    return any("," in cell and number(bare(cell), ",") is not None for cell in cells)


def _recombines_choices(
    choices: Mapping[Code, str], cells: Collection[str], separator: str
) -> bool:
    known = _spellings(choices)
    unlisted = [cell for cell in cells if cell and folded(cell) not in known]
    parts = [part for cell in unlisted for part in lists.options_in(cell, separator, known)]
    return len(parts) > len(unlisted) and all(folded(part) in known for part in parts)


def _is_spaced(column: Column, cells: Collection[str]) -> bool:
    said = column.field
    if not (said.kind is None or said.multiple) or not re.search(r"\s", joined := "".join(cells)):
        return False
    if said.choices:
        return _recombines_choices(said.choices, cells, " ")
    if re.search("[,;|]", joined):
        return False
    return not said.open_ended and lists.lists_between_spaces(cells)


def _lists_options(column: Column, cells: list[str], sheet: Sheet, usual: str | None) -> bool:
    said = column.field
    if said.kind in (Kind.NUMERIC, Kind.ORDINAL, Kind.GENOTYPE):
        return False
    if said.choices:
        return _recombines_choices(said.choices, cells, lists.separator_of(cells))
    if said.kind is not None:
        return False
    is_coded_question = sheet.format == "Qualtrics" and not said.open_ended
    if is_coded_question and all(map(lists.LIST_OF_CODES.fullmatch, cells)):
        return True
    if not lists.could_list_codes(cells):
        return not said.open_ended and lists.recombines_words(cells)
    if any(number(cell, ",") is None for cell in cells):
        return True
    if usual is not None and (usual == "." or sheet.separator != ","):
        return usual == "."
    halves = all(cell.endswith(",5") for cell in cells if "," in cell)
    if halves and usual == ",":
        return False
    if halves or usual == "," or sheet.separator == ";":
        raise _ambiguous(
            column,
            sheet,
            "a decimal number or a list of options. For a number, pass --decimal ','. "
            "For a list, give the column the type multiple in a codebook.",
        )
    return True


def _ambiguous(column: Column, sheet: Sheet, readings: str) -> InputError:
    row = int(np.argmax(column.where(lambda cell: "," in cell)))
    return InputError(
        f'Column "{column.name}" of {sheet.source} has "{column.texts()[row]}" '
        f"(row {sheet.rows[row]}), which could be {readings}"
    )


def _spellings(choices: Mapping[Code, str]) -> dict[str, Code]:
    by_label = {folded(label): code for code, label in choices.items()}
    return by_label | {folded(str(code)): code for code in choices}


def _indicators(column: Column) -> list[Column]:
    said = column.field
    labels = dict(said.choices or {})
    is_spaced = _is_spaced(column, column.cells) if said.spaced is None else said.spaced
    separator = " " if is_spaced else lists.separator_of(column.cells)
    known = _spellings(labels)
    whole = set(known) if known or is_spaced else lists.compound_options(column.cells, separator)
    ticks = []
    for cell in column.cells:
        options = lists.options_in(cell, separator, whole)
        ticks.append({known.setdefault(folded(option), code_of(option)) for option in options})
    unlisted = set().union(*ticks) - labels.keys()
    labels |= {code: str(code) for code in in_order(unlisted)}
    if len(labels) > limits.MAX_LEVELS:
        raise InputError(
            f'Column "{column.name}" lists {len(labels):,} different options; the limit is '
            f"{limits.MAX_LEVELS:,}. Give it the type text in the codebook."
        )
    question = (said.wording or column.name).rstrip(": ")
    stem = column.name + (_ODK if is_spaced else _REDCAP)
    answered, boxes = column.filled(), []
    for code, label in labels.items():
        ticked = np.array([code in each for each in ticks], bool)[column.codes]
        box = Column.of_ticks(f"{stem}{code}", ticked, answered, f"{question}: {label}")
        own_words = column.name if code in unlisted and isinstance(code, str) else None
        boxes.append(box.described(Field(set_aside=said.set_aside, option_of=own_words)))
    return boxes


def fill_unticked(sheet: Sheet) -> None:
    """Some tools leave an unticked box blank. It becomes 0 where the question has any answer."""
    questions = defaultdict(list)
    for at, column in enumerate(sheet.columns):
        if column.field.question:
            questions[column.field.question].append(at)
    for positions in questions.values():
        columns = {at: sheet.columns[at] for at in positions}
        boxes = {at: column for at, column in columns.items() if _holds_only_ticks(column)}
        # Beside the boxes there may be room to write another answer, and nothing else.
        others = (column for at, column in columns.items() if at not in boxes)
        if len(positions) < 2 or not all(column.field.open_ended for column in others):
            continue
        answered = np.logical_or.reduce([column.filled() for column in columns.values()])
        for at, column in boxes.items():
            box = Column.of_ticks(column.name, column.filled(), answered, "")
            labels = column.field.choices if _are_0_and_1(column.field.choices) else None
            said = replace(column.field, kind=Kind.BINARY, choices=labels)
            sheet.columns[at] = replace(box, field=said)


def _are_0_and_1(choices: Collection[Code] | None) -> bool:
    return set(choices or ()) == {0, 1}


def _holds_only_ticks(column: Column) -> bool:
    """A few rows of a grid look the same, so what is known of the column comes first."""
    said, marks = column.field, set(column.cells) - {""}
    is_graded = len(said.choices or ()) > 1 and not _are_0_and_1(said.choices)
    if not said.ticks or (said.open_ended and not marks):
        return False
    if len(marks) > 1 or is_graded or said.kind not in (None, Kind.BINARY, Kind.NOMINAL):
        return False
    return {*map(folded, marks)} <= {*map(folded, said.ticks)}
