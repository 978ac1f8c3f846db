"""From a column of cells to its values and its ``Variable``."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Code, Kind, Variable
from cohortsift.errors import InputError
from cohortsift.readers import limits
from cohortsift.readers.columns.answers import (
    TRUTH_CHOICES,
    answers_of,
    holds_truth_values,
    padded_codes,
)
from cohortsift.readers.columns.detection import limits_as_numbers
from cohortsift.readers.columns.faults import infinities, stray_text
from cohortsift.readers.columns.kinds import MOST_POINTS, Reading, reading_of
from cohortsift.readers.columns.non_answers import is_no_result
from cohortsift.readers.columns.numbers import is_whole, plain_numbers
from cohortsift.readers.columns.scales import is_unknown
from cohortsift.readers.columns.texts import holds_dates, holds_free_text, is_plainly_free_text
from cohortsift.readers.columns.units import without_units
from cohortsift.readers.sheet import Column, Sheet
from cohortsift.readers.writing import CONSTANT, NO_ANSWERS

#: Only such cells are normalised, as that would also make 102 of 10².
_FULL_WIDTH = re.compile(r"[<>+\-＜＞＋－]?[0-9０-９][0-9０-９.,．，]*")
_REASONS = {Kind.ID: "id", Kind.DATE: "date or time", Kind.TEXT: "free text"}


def interpret(column: Column, sheet: Sheet) -> tuple[Any, Variable]:
    said, counts = column.field, column.counts()
    if said.kind in _REASONS:
        return _as_text(column, counts, said.kind)
    if padded := padded_codes(column, counts):
        return _as_codes(column, counts, padded, sheet)
    choices = said.choices or {}
    numbers = plain_numbers(counts) if said.decimal != "," else None
    if numbers is None and (tidied := _as_plain_numbers(column, counts, sheet)):
        return interpret(tidied, sheet)
    if numbers and choices and all(type(code) is str and code == choices[code] for code in choices):
        checks.warn(
            "codebook-mismatch",
            f'Column "{column.name}" holds numbers, but its choices have none. Write "1, Label".',
            columns=[column.name],
        )
        choices = {}
    is_undescribed = said.kind is None and not choices
    if is_undescribed and counts:
        if holds_dates(column.name, counts, numeric=numbers is not None):
            return _as_text(column, counts, Kind.DATE)
        if numbers is None and is_plainly_free_text(counts):
            return _as_text(column, counts, Kind.TEXT)
    if numbers is None and not choices and holds_truth_values(counts):
        choices = TRUTH_CHOICES
    answers: Mapping[str, Code]
    if numbers is not None and (not choices or choices.keys() >= {*numbers}):
        answers, strays = dict(zip(counts, numbers, strict=True)), {}
    else:
        answers = answers_of(counts, choices, said.decimal or ".")
        words = (cell for cell, answer in answers.items() if isinstance(answer, str))
        strays = {cell: counts[cell] for cell in words if answers[cell] not in choices}
    present = set(answers.values())
    if np.inf in present or -np.inf in present:
        raise infinities(column, sheet, [c for c in answers if answers[c] in (np.inf, -np.inf)])
    reading = reading_of(present, choices, said.kind)
    if strays and _should_be_numbers(column, counts, strays, reading):
        # Among measurements, "undetermined" may mean too little to detect. Not beside 0 and 1.
        is_flag = all(cell in strays or answers.get(cell) in (0, 1, 2) for cell in counts)
        if blanks := [c for c in strays if is_no_result(c) or (is_flag and is_unknown(c))]:
            for cell in blanks:
                sheet.non_answers[cell].append(column.name)
            return interpret(column.map(lambda cell: "" if cell in blanks else cell), sheet)
        if not (said.open_ended or said.set_aside):
            raise stray_text(column, sheet, strays)
        return _as_text(column, counts, Kind.TEXT, "numbers mixed with text")
    is_scale = reading.kind is Kind.ORDINAL and len(present) <= 3 * MOST_POINTS
    if strays and is_undescribed and not is_scale:
        times: Counter[str] = Counter()
        for cell, answer in answers.items():
            times[str(answer)] += counts[cell]
        if holds_free_text(column.name, times):
            return _as_text(column, counts, Kind.TEXT)
    for code in present.intersection(reading.non_answers):
        sheet.non_answers[choices.get(code, str(code))].append(column.name)
        present.remove(code)
    _check_levels(column, sheet, present, reading)
    variable = _variable(column, reading.kind, len(present))
    return _values(column, answers, present, reading), replace(variable, choices=reading.choices)


def _as_plain_numbers(column: Column, counts: Mapping[str, int], sheet: Sheet) -> Column | None:
    """Without full-width digits, the signs of limits, or units; None if it has none of them."""
    joined = "".join(counts)
    if not (re.search(r"\d", joined) and re.search(r"[^0-9.,-]", joined)):
        return None
    if not joined.isascii():
        wide = {*filter(_FULL_WIDTH.fullmatch, counts)} - {*(column.field.choices or ())}
        if wide := {cell for cell in wide if not cell.isascii()}:
            return column.map(lambda cell: normalize("NFKC", cell) if cell in wide else cell)
    if limited := limits_as_numbers(column, counts):
        sheet.beyond_limits[column.name] = sum(counts[cell] for cell in limited)
        return column.map(lambda cell: limited.get(cell, cell))
    return without_units(column, counts, sheet)


def _variable(column: Column, kind: Kind, n_distinct: int, reason: str | None = None) -> Variable:
    said = column.field
    unvarying = (NO_ANSWERS, CONSTANT)[n_distinct] if n_distinct < 2 else None
    return Variable(
        column.name,
        kind,
        said.wording or (column.name if _is_a_question(column.name) else None),
        set_aside=said.set_aside or reason or _REASONS.get(kind) or unvarying,
        computed_from=said.computed_from or (),
        alleles=said.alleles,
        fault=said.fault,
        is_listed=bool(said.is_listed),
        option_of=said.option_of,
        unit=said.unit,
    )


def _is_a_question(header: str) -> bool:
    return header.count(" ") >= 2 or header.endswith("?")


def _as_text(
    column: Column, counts: Mapping[str, int], kind: Kind, reason: str | None = None
) -> tuple[Any, Variable]:
    variable = _variable(column, kind, len(counts), reason)
    if kind is Kind.ID and all(map(is_whole, counts)):
        values = np.array([int(cell) if cell in counts else np.nan for cell in column.cells])
        values = values.take(column.codes)
        return values if np.isnan(values).any() else values.astype(np.int64), variable
    cells = np.array([cell or np.nan for cell in column.cells], dtype=object)
    return cells.take(column.codes), variable


def _as_codes(
    column: Column, counts: Mapping[str, int], codes: Mapping[str, str], sheet: Sheet
) -> tuple[Any, Variable]:
    said = column.field
    if said.kind is None and not said.choices:
        if holds_dates(column.name, counts, numeric=True):
            return _as_text(column, counts, Kind.DATE)
        if holds_free_text(column.name, counts):
            return _as_text(column, counts, Kind.TEXT, "codes that seldom recur")
        checks.note(
            "leading-zeros",
            f'"{column.name}" has leading zeros, so it was read as codes with no order. If it '
            "holds measurements, give it the type numeric in a codebook.",
            columns=[column.name],
        )
    present = set(codes.values())
    _check_levels(column, sheet, {*present}, Reading(Kind.NOMINAL))
    values, _ = _as_text(column.map(lambda cell: codes.get(cell, cell)), counts, Kind.TEXT)
    variable = _variable(column, said.kind or Kind.NOMINAL, len(present))
    return values, replace(variable, choices={code: code for code in sorted(present)})


def _values(
    column: Column, answers: Mapping[str, Code], present: set[Code], reading: Reading
) -> Any:
    cells = [answers.get(cell, np.nan) for cell in column.cells]
    if reading.non_answers:
        cells = [np.nan if cell in reading.non_answers else cell for cell in cells]
    order = list(reading.choices)
    has_words = str in map(type, (*order, *present))
    is_ordered = reading.kind is Kind.ORDINAL and reading.choices.keys() >= present
    if is_ordered and (has_words or order not in (sorted(order), sorted(order, reverse=True))):
        place = {code: at for at, code in enumerate(order)}
        places = np.array([place.get(cell, -1) for cell in cells])
        return pd.Categorical.from_codes(places.take(column.codes), order, ordered=True)
    return np.array(cells, dtype=object if has_words else float).take(column.codes)


def _should_be_numbers(
    column: Column, counts: Mapping[str, int], strays: Mapping[str, int], reading: Reading
) -> bool:
    """Whether text that no codebook lists stands among what are otherwise numbers."""
    declared = column.field.kind
    if declared in (Kind.NUMERIC, Kind.GENOTYPE):
        return True
    if declared is Kind.NOMINAL:
        return False
    if declared is Kind.ORDINAL and reading.kind is not Kind.ORDINAL:
        return True
    # 0, 1, 2 and 3+ are a scale; a laboratory's <0.5 among its results is not.
    has_points = all(
        cell in strays or (is_whole(cell) and int(cell) < MOST_POINTS) for cell in counts
    )
    has_scale = reading.kind is Kind.ORDINAL and str in map(type, reading.choices) and has_points
    if has_scale or len(strays) == len(counts):
        return False
    if column.field.choices:
        listed = [code for code in column.field.choices if isinstance(code, str)]
        return not listed and any(cell not in reading.non_answers for cell in strays)
    n_numbers = len(counts) - len(strays)
    mostly_numbers = sum(strays.values()) * 2 < sum(counts.values())
    return (mostly_numbers and len(strays) <= 50) or (n_numbers > MOST_POINTS and len(strays) <= 3)


def _check_levels(column: Column, sheet: Sheet, present: set[Code], reading: Reading) -> None:
    if reading.kind not in (Kind.NOMINAL, Kind.BINARY) or column.field.set_aside:
        return
    if len(present) > limits.MAX_LEVELS:
        raise InputError(
            f'Column "{column.name}" of {sheet.source} has {len(present):,} different answers; the '
            f"limit is {limits.MAX_LEVELS:,}. Give it the type numeric, id or text in the codebook."
        )
