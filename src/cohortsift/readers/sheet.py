"""A table as a file holds it, before anything is understood.

A column keeps each distinct cell once, so that reading looks at a few answers, not at every row.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import Code, Kind, Variable
from cohortsift.cohort.costs import Price
from cohortsift.errors import InputError, listing
from cohortsift.readers import limits


@dataclass(frozen=True)
class Field:
    """What a codebook or the file itself says of a column. None means that it does not say."""

    wording: str | None = None
    kind: Kind | None = None
    choices: Mapping[Code, str] | None = None
    #: The reason, or "" for a column that the user wants kept.
    set_aside: str | None = None
    computed_from: tuple[str, ...] | None = None
    #: Whether a codebook lists the choices. A factor's levels are only what the cells held.
    is_listed: bool | None = None
    #: For a tick box that was made of words in a list, which no codebook has: that list's column.
    option_of: str | None = None
    alleles: tuple[str, str] | None = None
    #: Cells that mean no answer in this column.
    missing: tuple[str, ...] | None = None
    decimal: str | None = None
    unit: str | None = None
    #: For new rows: the variable as a model was trained on it.
    trained: Variable | None = None
    #: Whether a cell lists several of the choices.
    multiple: bool | None = None
    #: Whether spaces stand between them, and not commas or the like.
    spaced: bool | None = None
    #: The question whose tick box this may be, and the cells that would then mean a tick.
    question: str | None = None
    ticks: tuple[str, ...] | None = None
    #: Why the cells cannot be read, with the remedy.
    fault: str | None = None
    #: Whether people typed what they liked, so that text among numbers is no fault.
    open_ended: bool | None = None
    price: Price | None = field(default=None, compare=False)

    def over(self, other: "Field") -> "Field":
        """This field, with the other's values in place of any None."""
        said = {key: value for key, value in vars(self).items() if value is not None}
        return Field(**vars(other) | said)


@dataclass(frozen=True)
class Column:
    name: str
    #: The texts that occur, stripped; "" is a blank. A text may be listed more than once.
    cells: list[str]
    #: Each row's position in ``cells``.
    codes: NDArray[Any]
    field: Field = Field()

    @classmethod
    def of(cls, name: str, texts: Iterable[str]) -> Self:
        codes, cells = pd.factorize(np.array(list(texts), dtype=object))
        return cls(name, [cell.strip() for cell in cells], codes)

    @classmethod
    def of_ticks(
        cls, name: str, ticked: NDArray[np.bool_], asked: NDArray[np.bool_], wording: str
    ) -> Self:
        """An indicator: 1 where ticked, 0 where only asked, blank elsewhere."""
        codes = (asked | ticked).astype(np.int8) + ticked
        return cls(name, ["", "0", "1"], codes, Field(wording, Kind.BINARY))

    def texts(self) -> NDArray[Any]:
        return np.array(self.cells, dtype=object).take(self.codes)

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """The rows whose cell passes the test."""
        passes: NDArray[np.bool_] = np.fromiter(map(test, self.cells), bool, len(self.cells))
        return passes.take(self.codes)

    def distinct_codes(self) -> NDArray[np.intp]:
        """Equal just where the rows' texts are, as ``cells`` may list a text twice."""
        return np.asarray(pd.factorize(np.array(self.cells, object))[0][self.codes])

    def filled(self) -> NDArray[np.bool_]:
        return self.where(bool)

    def map(self, change: Callable[[str], str]) -> Self:
        return replace(self, cells=[change(cell) for cell in self.cells])

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """The given rows. Texts that only the others held are forgotten."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.cells)).astype(bool).tolist()
        cells = [cell if is_used else "" for cell, is_used in zip(self.cells, used, strict=True)]
        return replace(self, cells=cells, codes=codes)

    def blanked(self, rows: NDArray[np.bool_]) -> Self:
        codes = np.where(rows, len(self.cells), self.codes.astype(np.int32))
        return replace(self, cells=[*self.cells, ""], codes=codes)

    def described(self, said: Field) -> Self:
        return replace(self, field=said.over(self.field))

    def counts(self) -> dict[str, int]:
        """How many rows hold each text, blanks left out."""
        times = np.bincount(self.codes, minlength=len(self.cells)).tolist()
        counts: dict[str, int] = {}
        for cell, count in zip(self.cells, times, strict=True):
            if cell and count:
                counts[cell] = counts.get(cell, 0) + count
        return counts


@dataclass
class Sheet:
    #: The file's name, for messages.
    source: str
    columns: list[Column]
    #: Each row's number as a spreadsheet shows it.
    rows: NDArray[Any]
    format: str = "table"
    separator: str | None = None
    id_columns: tuple[str, ...] = ()
    #: The format's own codes for no answer, unless a column lists them as choices.
    missing_codes: frozenset[str] = frozenset()
    #: Answers such as "Refused" that were counted as missing, with their columns.
    non_answers: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: How many results of each column lay beyond a detection limit.
    beyond_limits: dict[str, int] = field(default_factory=dict)
    #: The user's limits that each column went beyond, in words, and how many of its values did.
    impossible: dict[str, tuple[str, int]] = field(default_factory=dict)
    #: Each column's values that looked like codes for no answer, and were taken as such.
    suspects: dict[str, tuple[Code, ...]] = field(default_factory=dict)
    #: As in a ``Cohort``.
    rows_left_out: Counter[str] = field(default_factory=Counter)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def keep_rows(self, rows: NDArray[Any] | slice) -> None:
        self.columns = [column.take(rows) for column in self.columns]
        self.rows = self.rows[rows]

    def leave_out(self, unwanted: NDArray[np.bool_], cause: str) -> None:
        """Count the rows too, for a run's flow of rows. ``cause`` follows the words "3 rows"."""
        self.rows_left_out[cause] += int(unwanted.sum())
        self.keep_rows(~unwanted)

    def record(self, row: int) -> list[str]:
        return [column.cells[column.codes[row]] for column in self.columns]

    def frame(self) -> pd.DataFrame:
        """The cells as text, "" where blank."""
        texts = {position: column.texts() for position, column in enumerate(self.columns)}
        return pd.DataFrame(texts, dtype=object).set_axis(self.names, axis=1)

    def rows_with(self, column: Column, cells: Collection[str]) -> str:
        """Where these cells stand, for a message."""
        rows = self.rows[column.where(cells.__contains__)]
        return f"row{'s' * (len(rows) > 1)} {listing(rows, most=2, quote=False)} of {self.source}"

    def number_repeated_names(self) -> list[str]:
        """Make Q3, Q3 into Q3, Q3.1, as pandas does. Gives the new names."""
        taken, made = set(self.names), []
        times: dict[str, int] = {}
        for position, column in enumerate(self.columns):
            if column.name in times:
                while (name := f"{column.name}.{times[column.name]}") in taken:
                    times[column.name] += 1
                taken.add(name)
                made.append(name)
                self.columns[position] = replace(column, name=name)
            times.setdefault(column.name, 1)
        return made


def check_size(source: str, n_rows: int, n_columns: int) -> None:
    if n_columns > limits.MAX_COLUMNS:
        raise InputError(
            f"{source} has {n_columns:,} columns; the limit is {limits.MAX_COLUMNS:,}. "
            "Export fewer, or give genotypes as a PLINK or VCF file."
        )
    if n_rows * n_columns > limits.MAX_CELLS:
        raise InputError(
            f"{source} has {n_rows:,} rows of {n_columns:,} columns; the limit is "
            f"{limits.MAX_CELLS:,} cells. Export fewer rows or columns."
        )
