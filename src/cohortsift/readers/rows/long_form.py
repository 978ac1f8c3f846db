"""Tables with a row for each measurement, whose one column of values mixes several variables."""

import re
from itertools import product

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Kind
from cohortsift.readers.columns.numbers import number
from cohortsift.readers.columns.texts import holds_dates, words_of
from cohortsift.readers.sheet import Column, Field, Sheet

_VALUE = re.compile(
    r"(.* )?(values?|val|results?|answer|response|reading|valuenum|aval|..orres|..stresn|wert"
    r"|messwert|ergebnis|valeur|r[ée]sultat|valor|resultado|valore|waarde|uitslag)( (as )?num\w*)?"
)
_WHAT = re.compile(
    r"(.* )?(variable|measure(ment)?|test|analyte|param(eter|cd)?|item(id)?|question|description"
    r"|concept|component|field|key|..test(cd)?)( (name|code|id))?"
)
_OCCASION = re.compile(
    r".*\b(a?visit|time|timepoint|wave|week|month|day|year|event|period|session|phase|dose)s?\b.*"
)
_MOST_COLUMNS, _MOST_ROWS, _FEWEST_PEOPLE = 60, 5_000, 5
#: If more columns than this vary within a value of the first, that is no person of a long table.
_MOST_VARYING = 10
#: Of the values' ranks, the share of variance that the label must explain if names do not tell.
_APART = 0.8


def stop_if_long(sheet: Sheet) -> None:
    if not 3 <= len(sheet.columns) <= _MOST_COLUMNS or sheet.format.startswith("REDCap"):
        return
    ids = [each for each in sheet.columns if each.name in sheet.id_columns]
    ids += [each for each in sheet.columns if each.field.kind is Kind.ID] + sheet.columns[:1]
    repeating = (c for c in ids if _FEWEST_PEOPLE <= len(c.cells) <= len(sheet.rows) / 2 + 1)
    if (person := next(repeating, None)) is None or not (found := _label_and_value(sheet, person)):
        return
    label, value = found
    seen = (
        f"{sheet.source} has a row for each person and measurement: "
        f'{len(label.counts()):,} variables, named in "{label.name}", share the column '
        f'"{value.name}" for {len(person.counts()):,} people. Make the table wide first, with a '
        "row a person and a column a variable, as a pivot table or R's pivot_wider() does."
    )
    checks.stop("long-form", seen, as_is=f'If "{value.name}" is one variable')
    if not checks.is_as_is("long-form"):
        # Its words are other variables' answers, so the usual advice on stray text would be wrong.
        said = Field(kind=Kind.TEXT, set_aside="several variables in one column")
        sheet.columns = [each.described(said) if each is value else each for each in sheet.columns]


def _label_and_value(sheet: Sheet, person: Column) -> tuple[Column, Column] | None:
    rows = np.argsort(person.codes, kind="stable")[:_MOST_ROWS]
    is_same_person = np.diff(person.codes[rows].astype(int)) == 0
    labels, values, is_known = [], {}, person.field.kind is Kind.ID
    varying = [
        each
        for each in sheet.columns
        if np.mean(np.diff(each.codes[rows].astype(int))[is_same_person] != 0) >= 0.2
    ]
    if len(varying) > _MOST_VARYING and not is_known:
        return None
    for whole in varying:
        codes, used = pd.factorize(whole.codes[rows])
        cells, name = [whole.cells[code] for code in used], words_of(whole.name)
        numbers = np.array([number(each) or number(each, ",") for each in cells], float)
        is_numeric = np.isfinite(numbers[codes]).mean() > 0.3 and whole.field.kind is not Kind.ID
        if _OCCASION.fullmatch(name) or holds_dates(name, dict.fromkeys(cells, 1), numeric=False):
            continue
        if _WHAT.fullmatch(name) or not is_numeric:
            is_visit = any(_OCCASION.fullmatch(words_of(each)) for each in cells[:3])
            if 2 <= len(cells) <= len(rows) / 4 and (_WHAT.fullmatch(name) or not is_visit):
                labels.append((whole, codes))
        if _VALUE.fullmatch(name) or (is_numeric and not _WHAT.fullmatch(name)):
            # Words among the numbers rank below them all.
            ranked = np.where(np.isnan(numbers) & [*map(bool, cells)], -np.inf, numbers)
            values[whole.name] = whole, pd.Series(ranked[codes]).rank()
    for (label, codes), (value, ranks) in product(labels, values.values()):
        if label is value:
            continue
        is_value = bool(_VALUE.fullmatch(words_of(value.name)))
        is_apart = ranks.groupby(codes).transform("mean").var() > _APART * ranks.var()
        is_only = len(values) == 1 and codes.max() >= 2
        is_named = is_value and bool(_WHAT.fullmatch(words_of(label.name)))
        # With no id, the first column must at least give each person each label once.
        pairs = pd.MultiIndex.from_arrays([person.codes[rows], codes])
        if not (is_known or pairs.duplicated().mean() < 0.1):
            continue
        if (is_named and (is_apart or len(values) == 1)) or (is_apart and (is_value or is_only)):
            return label, value
    return None
