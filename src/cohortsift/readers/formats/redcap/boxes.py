"""Tick boxes. REDCap writes 0 for a box that nobody saw as well as for one left unticked."""

import re
from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import listing
from cohortsift.readers.formats.redcap.dictionary import (
    MISSING_CODES,
    REFERENCE,
    Dictionary,
    box_name,
)
from cohortsift.readers.formats.redcap.labels import question_of_box
from cohortsift.readers.formats.redcap.logic import Rows, shown
from cohortsift.readers.formats.redcap.timeline import EVENT, INSTRUMENT
from cohortsift.readers.sheet import Column, Field, Sheet

_UNTICKED = ("", "0", "0.0", "FALSE", "False")


def blank_unasked_boxes(sheet: Sheet, dictionary: Dictionary | None) -> None:
    """Blank a question with no tick where its form is blank or its logic hides it."""
    references = _References(sheet)
    unsure = []
    for form in _forms(sheet, dictionary):
        questions = defaultdict(list)
        for at in form:
            if question := question_of_box(sheet.columns[at].name):
                questions[question].append(at)
        opened = _opened(sheet, form, dictionary) if questions else np.zeros(0, bool)
        for question, boxes in questions.items():
            entry = dictionary.entries.get(question) if dictionary else None
            asked = opened
            if entry and entry.logic:
                visible = shown(entry.logic, references, len(sheet.rows))
                unsure += [question] if visible is None else []
                asked = opened if visible is None else opened & visible
            _blank(sheet, boxes, asked, entry.columns if entry and entry.type == "checkbox" else [])
    if unsure:
        checks.caution(
            "branching-logic",
            f"The branching logic of {listing(unsure)} uses a function, or a field that is not in "
            f"{sheet.source}. Their unticked boxes count as no, even where they were hidden.",
            columns=unsure,
        )


def _blank(sheet: Sheet, boxes: list[int], asked: Rows, listed: list[str]) -> None:
    """A missing-data code gets a box of its own, which voids the others when ticked."""
    answered, voided = asked.copy(), np.zeros(len(asked), bool)
    for at in boxes:
        column = sheet.columns[at]
        code = column.name.rpartition("___")[2]
        if column.name not in listed and (listed or code.upper() in MISSING_CODES):
            sheet.columns[at] = column.described(Field(set_aside="missing-data code"))
            voided |= _ticked(column) & (code.upper() in MISSING_CODES)
        answered |= _ticked(column)
    for at in boxes:
        is_code = sheet.columns[at].field.set_aside == "missing-data code"
        sheet.columns[at] = sheet.columns[at].blanked(~answered if is_code else ~answered | voided)


def _ticked(column: Column) -> Rows:
    return column.where(lambda cell: cell not in _UNTICKED)


def _forms(sheet: Sheet, dictionary: Dictionary | None) -> list[list[int]]:
    """The columns of each form. With no dictionary, a form runs up to its status column."""
    forms: dict[str | int, list[int]] = defaultdict(list)
    n_ended = 0
    for at, name in enumerate(sheet.names):
        if name in sheet.id_columns or name.startswith("redcap_"):
            continue
        if dictionary is None:
            forms[n_ended].append(at)
            n_ended += name.endswith("_complete")
        elif entry := dictionary.entries.get(name) or dictionary.entries.get(name.split("___")[0]):
            forms[entry.form].append(at)
        elif name.endswith("_complete"):
            forms[name.removesuffix("_complete")].append(at)
    return list(forms.values())


def _opened(sheet: Sheet, form: list[int], dictionary: Dictionary | None) -> Rows:
    """The rows in which somebody answered something on the form, or marked it as done."""
    opened = np.zeros(len(sheet.rows), bool)
    for at in form:
        column = sheet.columns[at]
        entry = dictionary.entries.get(column.name) if dictionary else None
        if entry is None and (question_of_box(column.name) or column.name.endswith("_complete")):
            opened |= _ticked(column)
        elif not (entry and entry.formula) and not column.name.endswith("_timestamp"):
            opened |= column.where(lambda cell: cell and cell not in MISSING_CODES)
    return opened


class _References:
    """Finds what logic refers to, which may stand in another row of the same record."""

    def __init__(self, sheet: Sheet) -> None:
        self.columns = {column.name: column for column in sheet.columns}
        self.n_rows = len(sheet.rows)
        self.people = self._texts(sheet.id_columns[0] if sheet.id_columns else "")

    def _texts(self, name: str) -> NDArray[np.object_]:
        column = self.columns.get(name)
        return np.full(self.n_rows, "", object) if column is None else column.texts()

    @cached_property
    def _main_rows(self) -> pd.Series:
        """For each record and event, the row of the forms that do not repeat."""
        keys = pd.MultiIndex.from_arrays([self.people, self._texts(EVENT)])
        rows = pd.Series(np.arange(self.n_rows), keys)[self._texts(INSTRUMENT) == ""]
        return rows[~rows.index.duplicated()]

    def _in_main_row(self, column: Column, events: NDArray[np.object_]) -> Column:
        wanted = pd.MultiIndex.from_arrays([self.people, events])
        rows = self._main_rows.reindex(wanted, fill_value=-1).to_numpy()
        return Column(column.name, column.cells, column.codes[rows]).blanked(rows < 0)

    def __call__(self, reference: str) -> Column | None:
        if reference == "[event-name]":
            return self.columns.get(EVENT)
        reference = reference.removeprefix("[event-name]")
        if not (match := re.fullmatch(rf"(?:\[(\w+_arm_\w+)\])?{REFERENCE.pattern}", reference)):
            return None
        event, name, code = match.groups()
        column = self.columns.get(box_name(name, code) if code else name)
        if column is not None and event:
            column = self._in_main_row(column, np.full(self.n_rows, event, object))
        elif column is not None and INSTRUMENT in self.columns:
            main = self._in_main_row(column, self._texts(EVENT))
            from_main = self.columns[INSTRUMENT].filled() & ~column.filled()
            column = Column(name, main.cells, np.where(from_main, main.codes, column.codes))
        return column.map(lambda cell: cell or "0") if column is not None and code else column
