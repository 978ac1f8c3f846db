"""A cohort: the responses of some people, in blocks of columns, with what each column means."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort.calls import Genotypes
from cohortsift.cohort.costs import Price
from cohortsift.cohort.variable import Kind, RecordSummary, Variable
from cohortsift.errors import InputError, counted, near_names

if TYPE_CHECKING:
    from cohortsift.checks import Check

#: The one cause in ``rows_left_out`` that no check tells of.
BLANK = "with no answer at all"


class Block(Protocol):
    """A run of columns stored one way: a survey's table, or packed genotypes."""

    @property
    def variables(self) -> Sequence[Variable]: ...

    @property
    def n_rows(self) -> int: ...

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        """The named columns, numbered from row 0, with NaN where there is no value."""
        ...

    def calls(self, names: Sequence[str]) -> Genotypes | None:
        """The named columns as they are stored, if they are genotypes that should stay so."""
        ...

    def take(self, rows: NDArray[Any]) -> "Block":
        """The given rows, by position; -1 gives a row of missing values."""
        ...


@dataclass(frozen=True)
class FrameBlock:
    """Columns in a DataFrame that is numbered from row 0 and has one column for each variable."""

    values: pd.DataFrame
    variables: Sequence[Variable]

    @property
    def n_rows(self) -> int:
        return len(self.values)

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        return self.values[list(names)]

    def calls(self, names: Sequence[str]) -> None:
        return None

    def take(self, rows: NDArray[Any]) -> "FrameBlock":
        return FrameBlock(self.values.reindex(rows).reset_index(drop=True), self.variables)


@dataclass(frozen=True, repr=False)
class Cohort:
    """A study's rows and what is known of each column. ``read_cohort`` makes one from a file.

    Attributes
    ----------
    data : DataFrame, a row a response, under the source's names and codes
    variables : each column's kind, wording and choices, by name
    wording : the question of each column that has one
    nominal : the columns whose values have no order
    set_aside : the columns that are no candidate predictors, each with the reason
    checks : what reading saw and did, each a ``Check``
    notes : what reading did, in plain sentences
    """

    blocks: tuple[Block, ...]
    #: The columns that together identify a person; empty if the file has none.
    id_columns: tuple[str, ...] = ()
    #: The name of the format that was recognised.
    format: str = "table"
    #: The files that were read, for a run's checksums.
    sources: tuple[Path, ...] = ()
    checks: tuple["Check", ...] = ()
    #: The arguments of ``read_cohort`` that gave this cohort, for a run's settings.
    read_with: Mapping[str, Any] = field(default_factory=dict)
    #: How many of the file's rows are gone, by words that follow "3 rows", such as "of totals".
    rows_left_out: Mapping[str, int] = field(default_factory=dict)
    #: The codebook's costs and panels by its rows' names, which need not be columns.
    prices: Mapping[str, Price] = field(default_factory=dict)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {variable.name: variable for block in self.blocks for variable in block.variables}

    @cached_property
    def data(self) -> pd.DataFrame:
        """A row a response, under the source's names and codes, with NaN where unanswered."""
        return self.columns(list(self.variables))

    @property
    def wording(self) -> dict[str, str]:
        return {name: each.wording for name, each in self.variables.items() if each.wording}

    @property
    def nominal(self) -> list[str]:
        """The columns whose values have no order."""
        return [name for name, each in self.variables.items() if each.kind is Kind.NOMINAL]

    @property
    def set_aside(self) -> dict[str, str]:
        """The columns that are no candidate predictors, each with the reason."""
        return {name: each.set_aside for name, each in self.variables.items() if each.set_aside}

    @property
    def summaries(self) -> dict[str, RecordSummary]:
        """The columns that were made from records, each with how."""
        return {name: each.summary for name, each in self.variables.items() if each.summary}

    @property
    def before_the_outcome(self) -> list[str]:
        """The summaries of an outcome's own item, which a pattern for that outcome must not fit."""
        summaries = self.summaries
        later = {name: s.item for name, s in summaries.items() if s.statistic == "outcome"}
        return [n for n, s in summaries.items() if s.item in later.values() and n not in later]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(each.message for each in self.checks if each.level in ("mended", "note"))

    @property
    def read_options(self) -> dict[str, Any]:
        """``read_with``, less the file."""
        return {name: value for name, value in self.read_with.items() if name != "data"}

    def __len__(self) -> int:
        return self.blocks[0].n_rows

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'row')}, {counted(len(self.variables), 'variable')}"
        return f"<Cohort ({self.format}): {size}>"

    def variable(self, name: str, role: str = "column") -> Variable:
        """Look a name up; ``role`` says what the user wanted it for, so it must be readable."""
        if name not in self.variables:
            raise InputError(
                f'The {role} "{name}" is not in the data.'
                + (near_names(name, self.variables) or " `cohortsift inspect` lists the columns.")
            )
        if role != "column" and (fault := self.variables[name].fault):
            raise InputError(fault)
        return self.variables[name]

    def by_block(self, names: Sequence[str]) -> Iterator[tuple[Block, list[str]]]:
        """Each block that holds some of the names, with those names in the block's order."""
        wanted = {self.variable(name).name for name in names}
        for block in self.blocks:
            if held := [each.name for each in block.variables if each.name in wanted]:
                yield block, held

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        """Some columns of ``data``, without unpacking the rest."""
        frames = [block.frame(held) for block, held in self.by_block(names)]
        if not frames:
            return pd.DataFrame(index=pd.RangeIndex(len(self)))
        return pd.concat(frames, axis=1)[list(names)]

    def column(self, name: str, role: str = "column") -> pd.Series:
        """One column of ``data``; ``role`` is as in ``variable``."""
        return self.columns([self.variable(name, role).name])[name]

    def take(self, rows: NDArray[Any]) -> Self:
        """The given rows, by position; -1 gives a row of missing values."""
        return replace(self, blocks=tuple(block.take(rows) for block in self.blocks))

    def counting(self, n_rows: int, cause: str) -> Self:
        """With so many rows counted as gone, for a run's flow of rows."""
        return replace(self, rows_left_out=Counter(self.rows_left_out) + Counter({cause: n_rows}))

    def without(self, unwanted: NDArray[np.bool_], cause: str) -> Self:
        """Leave some rows out, and count them."""
        return self.take(np.flatnonzero(~unwanted)).counting(int(unwanted.sum()), cause)
