"""Codes that stand for no answer: the usual ones, a format's own, and the user's."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Code, Kind, as_code
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers.columns.non_answers import may_be_no_answer
from cohortsift.readers.columns.numbers import code_of, number
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.columns.suspects import CODES, as_missing_option, suspected_codes
from cohortsift.readers.sheet import Column

#: What statistics programs and spreadsheets write for a blank, in lower case.
_BLANKS = {"na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "#null!", "#n/a", "\\n"}
_BLANKS |= {".", "-", "--", "–", "—", "?", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
_BLANKS |= {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
#: TCGA's reasons for having no value.
_BLANKS |= {f"[not {each}]" for each in ("available", "applicable", "evaluated", "reported")}
_BLANKS |= {"[unknown]", "[discrepancy]", "[completed]", "[pending]"}
_DIGITS = re.compile(r"[\d.eE+-]*")
BLANKED = "real-values-blanked"
_LIMIT = re.compile(r"(.*?[^<>=\s])\s*([<>]=?)\s*([+-]?\d*[.,]?\d+)\s*")
_COMPARING = re.compile(r"\s*(?:[<>]=?|[≤≥])\s*")
_BEYOND = {
    "<": (np.less, "below {}"),
    "<=": (np.less_equal, "at or below {}"),
    ">": (np.greater, "above {}"),
    ">=": (np.greater_equal, "at or above {}"),
}
#: A sign and a number, such as (">", 8).
Limit = tuple[str, float]
#: By column: the limits that it went beyond, in words, and how many of its values did.
Impossible = dict[str, tuple[str, int]]


@dataclass
class MissingCodes:
    """The values of --missing. Each is a code, ``PATTERN=CODE,CODE`` or ``PATTERN>LIMIT``."""

    everywhere: list[str] = field(default_factory=list)
    by_pattern: list[tuple[str, list[str]]] = field(default_factory=list)
    limits: list[tuple[str, Limit]] = field(default_factory=list)

    @classmethod
    def of(cls, given: Iterable[str]) -> "MissingCodes":
        codes = cls()
        for each in given:
            if scoped := re.fullmatch(r"(.*[^<>=])=([^=]+)", each):
                codes.by_pattern.append((scoped[1].strip(), scoped[2].split(",")))
            elif limit := _LIMIT.fullmatch(each):
                codes.limits.append((limit[1].strip(), (limit[2], _limit_in(limit[3], each))))
            elif re.fullmatch(r"-?\d+(\s*,\s*-?\d+)+", each):
                codes.everywhere += each.split(",")
            else:
                codes.everywhere.append(each)
        return codes

    def of_column(self, name: str) -> list[str]:
        return [*self.everywhere, *self.only_of(name)]

    def only_of(self, name: str) -> list[str]:
        scoped = (codes for pattern, codes in self.by_pattern if matches(name, pattern))
        return [code for codes in scoped for code in codes]

    def limits_of(self, name: str) -> list[Limit]:
        return sorted({limit for pattern, limit in self.limits if matches(name, pattern)})

    @property
    def patterns(self) -> list[str]:
        return [pattern for pattern, _ in (*self.by_pattern, *self.limits)]

    def to_blank(self, column: Column) -> list[str]:
        """--missing 7 is meant for a scale from 0 to 3, and 7 hours of sleep are asked about."""
        name, own = column.name, self.only_of(column.name)
        codes = {_key(code) for code in self.everywhere} - {_key(code) for code in own}
        real = _look_real(column, {float(code) for code in codes if not isinstance(code, str)})
        if real and column.field.trained and not checks.is_as_is(BLANKED, name):
            real = []  # New rows are read as the model's own were.
        elif real:
            checks.stop(
                BLANKED,
                f'--missing would blank values in "{name}" that lie among the others, as real '
                f"ones do: {listing(real, quote=False)}.",
                columns=[name],
                remedies=[
                    checks.Remedy(
                        "If they mean no answer there too",
                        {"missing": [as_missing_option(name, real)]},
                    )
                ],
                as_is="To keep them as real values",
            )
        kept = {*real, *map(_key, column.field.trained.to_recode if column.field.trained else ())}
        return [code for code in self.of_column(name) if _key(code) not in kept]

    def unused_patterns(self, names: Collection[str]) -> list[str]:
        return [each for each in self.patterns if not _matches_any(names, each)]

    def refuse_misspelt_limits(self, names: Collection[str]) -> None:
        """As a code, "pH>8 units" would match no cell, and do nothing."""
        for code in self.everywhere:
            sides = _COMPARING.split(code.strip())
            if sides[1:] and all(sides) and (meant := [n for n in sides if _matches_any(names, n)]):
                raise InputError(
                    f'Write the limit in --missing "{code}" as a column, a sign and a plain '
                    f'number, such as "{meant[0]}>8" or "{meant[0]}<=-0.5".'
                )


def for_other_names(given: Iterable[str], names: Mapping[str, str]) -> Iterator[str]:
    """The values of --missing, for a table that has the keys' columns under the values' names.

    >>> [*for_other_names(["99", "pH>8", "*P=0,9"], {"pH": "acid", "BP": "bp"})]
    ['99', 'acid>8', 'bp=0,9', '*P=0,9']
    """
    for each in given:
        patterns = MissingCodes.of([each]).patterns
        for pattern in patterns:
            rule = each.strip().removeprefix(pattern)
            yield from (new + rule for old, new in names.items() if matches(old, pattern))
        if names.keys().isdisjoint(patterns):
            yield each


def _limit_in(text: str, given: str) -> float:
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f'Write the limit in --missing "{given}" with no comma: 1200 or 1.2.')
    return float(text.replace(",", "."))


def beyond(name: str, values: Any, limits: Iterable[Limit], noted: Impossible) -> NDArray[np.bool_]:
    """Which values the user's limits rule out. That is ``noted``, for ``report_impossible``."""
    found, parts = np.zeros(len(values), bool), []
    for sign, limit in limits if values.dtype.kind in "fi" else ():
        test, words = _BEYOND[sign]
        if (is_beyond := test(np.asarray(values), limit)).any():
            found |= is_beyond
            parts.append(words.format(as_code(limit)))
    if parts:
        noted[name] = " or ".join(parts), int(found.sum())
    return found


def report_impossible(found: Impossible) -> None:
    """No run keeps their number, which is often that of a masked cell of missing values."""
    if found:
        rules = "; ".join(f'"{name}" {rule}' for name, (rule, _) in found.items())
        values = counted(sum(n_values for _, n_values in found.values()), "impossible value")
        message, told = (f"Counted {n} as missing: {rules}." for n in ("impossible values", values))
        checks.mended("impossible", message, columns=found, private=told)


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _matches_any(names: Iterable[str], pattern: str) -> bool:
    return any(matches(name, pattern) for name in names)


def _key(cell: str) -> Code:
    return code_of(folded(cell))


def without_missing(
    column: Column, given: Sequence[str], usual: frozenset[str] = frozenset()
) -> Column:
    """Blank the cells that mean no answer.

    The user's codes always do. The usual ones, and a format's own, do unless listed as choices.
    """
    said = column.field
    codes = {_key(code) for code in (*given, *(said.missing or ()))}
    joined = "".join(column.cells)
    is_plain = _DIGITS.fullmatch(joined) and _BLANKS.isdisjoint(column.cells)
    if is_plain and not codes and usual.isdisjoint(column.cells):
        return column
    choices = {}
    for code, label in (said.choices or {}).items():
        spellings = {_key(str(code)), folded(label)}
        if codes.isdisjoint(spellings):
            choices[code] = label
        else:
            codes |= spellings
    blanks = _BLANKS - {folded(str(each)) for choice in choices.items() for each in choice}
    if "+" in joined and any(cell and not cell.strip("+") for cell in column.cells):
        blanks -= {"-", "--"}  # As in a test's result of -, + or ++.

    def is_missing(cell: str) -> bool:
        if cell.casefold() in blanks or (cell in usual and cell not in choices):
            return True
        return bool(codes) and _key(cell) in codes

    # Most cells are numbers, and only a code can make one of those missing.
    doubtful = (c for c in column.cells if codes or not c[-1:].isdigit() or c in usual)
    gone = set(filter(is_missing, doubtful))
    cells = ["" if cell in gone else cell for cell in column.cells]
    return replace(column, cells=cells, field=replace(said, choices=choices or None))


def _look_real(column: Column, codes: set[float]) -> list[Code]:
    """Those of the codes that lie between a measurement's other values, and form no heap."""
    said = column.field
    if not codes or said.set_aside or said.kind not in (None, Kind.NUMERIC, Kind.ORDINAL):
        return []
    tally: Counter[float] = Counter()
    for cell, times in column.counts().items():
        if (value := number(cell)) is not None:
            tally[value] += times
    if not (present := sorted(codes & tally.keys())):
        return []
    if said.trained and said.trained.span:
        low, high = said.trained.span
        return [as_code(code) for code in present if low < code < high]
    suspects = suspected_codes(dict(sorted(tally.items())))
    rest = tally.keys() - codes - CODES - set(suspects)
    labels = said.choices or {}
    return [
        as_code(code)
        for code in present
        if rest and min(rest) < code < max(rest)
        if code not in suspects and not may_be_no_answer(labels.get(code, ""))
    ]
