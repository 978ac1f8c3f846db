"""Codes that stand for no answer: the usual ones, a format's own, and the user's."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from cohortsift import checks
from cohortsift.cohort import Code
from cohortsift.errors import listing
from cohortsift.readers.columns.numbers import code_of
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.sheet import Column

#: What statistics programs and spreadsheets write for a blank, in lower case.
_BLANKS = {"na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat", "null", "#null!", "#n/a", "\\n"}
_BLANKS |= {".", "-", "--", "–", "—", "?", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
_BLANKS |= {f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"}
_DIGITS = re.compile(r"[\d.eE+-]*")
#: What studies choose for no answer: 7 to 9, 95 to 99, 995 to 999, 77, 888 and so on.
HIGH_CODES = {7, 8, 9} | {
    int(code)
    for digits in range(2, 9)
    for code in ("7" * digits, "8" * digits, *("9" * (digits - 1) + last for last in "56789"))
}
LOW_CODES = {-1, -55, -66, -555, -666} | {-code for code in HIGH_CODES}


@dataclass
class MissingCodes:
    """The values of --missing. Each is a code, or ``PATTERN=CODE,CODE`` for some columns."""

    everywhere: list[str] = field(default_factory=list)
    by_pattern: list[tuple[str, list[str]]] = field(default_factory=list)

    @classmethod
    def of(cls, given: Iterable[str]) -> "MissingCodes":
        codes = cls()
        for each in given:
            if scoped := re.fullmatch(r"(.*[^<>=])=([^=]+)", each):
                codes.by_pattern.append((scoped[1].strip(), scoped[2].split(",")))
            elif re.fullmatch(r"-?\d+(\s*,\s*-?\d+)+", each):
                codes.everywhere += each.split(",")
            else:
                codes.everywhere.append(each)
        return codes

    def of_column(self, name: str) -> list[str]:
        scoped = (codes for pattern, codes in self.by_pattern if matches(name, pattern))
        return [*self.everywhere, *(code for codes in scoped for code in codes)]

    def unused_patterns(self, names: Collection[str]) -> list[str]:
        patterns = (pattern for pattern, _ in self.by_pattern)
        return [each for each in patterns if not any(matches(name, each) for name in names)]


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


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
    is_plain = _DIGITS.fullmatch("".join(column.cells)) and _BLANKS.isdisjoint(column.cells)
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
    if any(cell and not cell.strip("+") for cell in column.cells):
        blanks -= {"-", "--"}  # As in a test's result of -, + or ++.

    def is_missing(cell: str) -> bool:
        if cell.casefold() in blanks or (cell in usual and cell not in choices):
            return True
        return bool(codes) and _key(cell) in codes

    cells = ["" if is_missing(cell) else cell for cell in column.cells]
    return replace(column, cells=cells, field=replace(said, choices=choices or None))


def warn_of_real_values(source: str, columns: Iterable[Column], given: Sequence[str]) -> None:
    """--missing 7 is meant for a scale from 0 to 3, but would also blank 7 hours of sleep."""
    codes = {code for code in map(_key, given) if not isinstance(code, str)}
    names = []
    for column in columns if codes else ():
        values = {value for value in map(_key, column.cells) if not isinstance(value, str)}
        rest = values - codes - HIGH_CODES - LOW_CODES
        if rest and any(min(rest) < code < max(rest) for code in codes & values):
            names.append(column.name)
    if names:
        checks.warn(
            "real-values-blanked",
            f"--missing also blanks what look like real values in {listing(names)} of {source}. "
            f'To limit it to some columns, write --missing "PATTERN={",".join(given)}".',
            columns=names,
        )
