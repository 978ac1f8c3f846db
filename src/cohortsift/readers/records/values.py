"""One item's values, read by the rules for any column."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cohortsift import checks
from cohortsift.cohort import Kind, Variable, as_code
from cohortsift.errors import counted, listing
from cohortsift.readers.assembly import interpreted, report_reading
from cohortsift.readers.columns.decimals import mark_beside_commas, points_mark_thousands
from cohortsift.readers.columns.kinds import MOST_POINTS
from cohortsift.readers.columns.missing import Limit, MissingCodes, beyond, without_missing
from cohortsift.readers.columns.numbers import bare, decimal_marks, number
from cohortsift.readers.columns.suspects import (
    LOW_CODES,
    ask_about,
    is_signed,
    report_accepted,
    suspects_in,
)
from cohortsift.readers.records.gathering import Records
from cohortsift.readers.records.sources import Source
from cohortsift.readers.sheet import Column, Field, Sheet
from cohortsift.settings import ReadOptions

#: Up to this share of an item's records may be words among numbers, such as "see note".
_MOST_REMARKS = 0.02
#: So many different numbers are a measurement's, and need not be read one by one.
_MANY_NUMBERS = 20_000
#: Among so many records a code would recur. So few are slips, and are told of as outliers.
_MANY_RECORDS, _STRAYS = 2000, 2
_LOOKED_AT = 2000


class Results(NamedTuple):
    #: One for each record.
    values: Any
    variable: Variable
    #: The codes that were taken for no result.
    missing: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()


@dataclass
class ValueReader:
    options: ReadOptions
    #: Each item's name and values, as other items may show how all are written.
    every_item: Callable[[], Iterator[tuple[str, pa.Array]]]
    _sheet: Sheet = field(default_factory=lambda: Sheet("the records", [], np.empty(0)))
    _remarks: Counter[str] = field(default_factory=Counter)
    _unknown: dict[float, list[str]] = field(default_factory=lambda: defaultdict(list))
    _variables: list[Variable] = field(default_factory=list)

    def read(
        self, name: str, records: Records, source: Source, said: Field, limits: Sequence[Limit]
    ) -> Results:
        sheet, missing = self._sheet, MissingCodes.of(self.options.missing)
        sheet.source, sheet.rows, sheet.separator = source.name, records.lines, source.separator
        cells = records.values.dictionary_encode()
        codes = [*(said.missing or ())]
        is_real = checks.is_as_is("missing-codes", name)
        code = _only_negative(name, cells)
        if code is not None and not (is_real or said.trained) and code in self._codes_for_unknown:
            codes.append(str(as_code(code)))
            if code not in map(number, missing.of_column(name)):
                self._unknown[code].append(name)

        def results(codes: Sequence[str]) -> Results:
            if (numbers := _many_numbers(cells, said)) is not None:
                codes = [*codes, *missing.of_column(name)]
                is_code = np.isin(numbers, np.array([*map(number, codes)], float))
                values = np.where(is_code, np.nan, numbers)[np.asarray(cells.indices)]
                return Results(values, Variable(name, Kind.NUMERIC), tuple(codes))
            texts = [cell.strip() for cell in cells.dictionary.to_pylist()]
            column = Column(name, texts, np.asarray(cells.indices), said)
            codes = [*dict.fromkeys([*codes, *missing.to_blank(column)])]
            column = self._with_decimal(without_missing(column, codes))
            return Results(*self._interpreted(column), tuple(codes))

        def possible(found: Results) -> Results:
            if (is_beyond := beyond(name, found.values, limits, sheet.impossible)).any():
                found = found._replace(values=np.where(is_beyond, np.nan, found.values))
            return found._replace(limits=tuple(limits))

        found = possible(results(codes))
        suspects = suspects_in(found.values, found.variable, said)
        if len(found.values) > _MANY_RECORDS:
            suspects = tuple(each for each in suspects if (found.values == each).sum() > _STRAYS)
        if suspects and self.options.accept_missing_codes and not is_real:
            sheet.suspects[name] = suspects
            found = possible(results([*codes, *map(str, suspects)]))
        elif suspects:
            ask_about(name, suspects, found.values)
        self._variables.append(found.variable)
        return found

    def _with_decimal(self, column: Column) -> Column:
        sheet, given = self._sheet, self.options.decimal
        cells = [cell for cell in column.cells if cell]
        if column.field.decimal or not cells:
            return column
        if "," in "".join(cells):
            mark = mark_beside_commas(column, cells, sheet, given or self._usual_mark)
            return column.described(Field(decimal=mark))
        if given:
            is_comma = given == "," and "." not in decimal_marks([*map(bare, cells)])
        else:
            usual = self._usual_mark if sheet.separator != "," else None
            is_comma = points_mark_thousands(
                column, cells, sheet, usual, lambda: "." in self._marks
            )
        return column.described(Field(decimal=",")) if is_comma else column

    def _interpreted(self, column: Column) -> tuple[Any, Variable]:
        values, variable = interpreted(column, self._sheet)
        if values.dtype.kind == "f" or column.field.choices:
            return values, variable
        counts, decimal = column.counts(), column.field.decimal or "."
        remarks = {cell: n for cell, n in counts.items() if number(bare(cell), decimal) is None}
        if not 0 < sum(remarks.values()) <= _MOST_REMARKS * sum(counts.values()):
            return values, variable
        self._remarks[column.name] = sum(remarks.values())
        return interpreted(column.map(lambda cell: "" if cell in remarks else cell), self._sheet)

    @cached_property
    def _marks(self) -> set[str]:
        distinct = (pc.unique(values).sort()[:_LOOKED_AT] for _, values in self.every_item())
        return set().union(*(decimal_marks([*map(bare, each.to_pylist())]) for each in distinct))

    @property
    def _usual_mark(self) -> str | None:
        return next(iter(self._marks)) if len(self._marks) == 1 else None

    @cached_property
    def _codes_for_unknown(self) -> set[float]:
        """A height of -1 can be nothing else, and shows what -1 means in these records."""
        found = set()
        for name, values in self.every_item():
            if not pc.any(pc.starts_with(values, "-")).as_py():
                continue
            cells = values.dictionary_encode()
            if (code := _only_negative(name, cells)) is None or code in found:
                continue
            numbers = np.array([_number(cell) for cell in cells.dictionary.to_pylist()], float)
            if (numbers >= 0).sum() > MOST_POINTS:
                numbers = numbers[np.asarray(cells.indices)]
                least, low, high = np.quantile(numbers[numbers >= 0], [0.05, 0.25, 0.75])
                if least > 0 and least - code > high - low:
                    found.add(code)
        return found

    def report(self) -> None:
        for code, names in self._unknown.items():
            checks.mended(
                "missing-codes",
                f"In the records, {as_code(code)} is a code for no result, and was counted so in "
                f"{listing(names, most=20)}.",
                columns=names,
                remedies=[checks.Remedy("If it is a real value", {"as_is": ["missing-codes"]})],
            )
        if self._remarks:
            checks.mended(
                "non-answers",
                f"{counted(self._remarks.total(), 'record')} with words in place of a number "
                f"counted as no result, in {listing(self._remarks, most=20)}.",
                columns=self._remarks,
            )
        if suspects := self._sheet.suspects:
            report_accepted(suspects)
        self._sheet.source = "the records"
        report_reading(self._sheet, self._variables)


def _number(cell: str) -> float | None:
    return number(bare(cell.strip()), "," if "," in cell else ".")


def _only_negative(name: str, cells: pa.DictionaryArray) -> float | None:
    """A usual code for no answer, if the item has no other value below zero."""
    negative = cells.dictionary.filter(pc.starts_with(cells.dictionary, "-"))[:_LOOKED_AT]
    values = {*map(_number, negative.to_pylist())} - {None, 0}
    return (
        values.pop() if len(values) == 1 and values <= LOW_CODES and not is_signed(name) else None
    )


def _many_numbers(cells: pa.DictionaryArray, said: Field) -> Any:
    """The distinct values, if they are so many that only plain decimals can be meant."""
    distinct = cells.dictionary
    if len(distinct) < _MANY_NUMBERS or said.choices or said.kind not in (None, Kind.NUMERIC):
        return None
    if decimal_marks(distinct[:_LOOKED_AT].to_pylist()) == {"."}:
        with suppress(pa.ArrowInvalid):
            plain = pc.if_else(pc.is_in(distinct, pa.array(["", "NA"])), "nan", distinct)
            numbers = np.asarray(pc.cast(plain, pa.float64()))
            return None if np.isinf(numbers).any() else numbers
    return None
