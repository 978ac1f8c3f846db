"""Whose each record is, and each row's index date."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort
from cohortsift.errors import InputError, counted, listing, near_names
from cohortsift.readers.columns.texts import header_key
from cohortsift.readers.formats.frames import column_of
from cohortsift.readers.records.times import Clock, Times
from cohortsift.readers.rows.responses import people_of
from cohortsift.settings import ReadOptions

_JOINT = "\x1f"


def texts_of(values: pd.Series) -> pa.Array:
    column = column_of("", values)
    return pa.array(column.cells, pa.string()).take(column.codes)


def _tidy(ids: pa.Array) -> pa.Array:
    """A program that took the ids for numbers writes 12 as 12.0."""
    trimmed = pc.utf8_trim_whitespace(ids)
    return pc.replace_substring_regex(trimmed, rf"(\d)[.,]0+({_JOINT}|$)", r"\1\2")


def _loosely(ids: pa.Array) -> pa.Array:
    return pc.utf8_ltrim(pc.utf8_lower(ids), "0")


def _places(ids: pa.Array, among: pa.Array) -> NDArray[np.int32]:
    return np.array(pc.fill_null(pc.index_in(ids, among), -1))


class Roster:
    """The people by the id that one table of records uses. A person may have several rows."""

    def __init__(self, cohort: Cohort, columns: Sequence[str], source: str) -> None:
        self._source, self._columns = source, columns
        self.key = _key_for(cohort, columns, source)
        parts = (texts_of(values) for _, values in cohort.columns(self.key).items())
        ids = _tidy(pc.binary_join_element_wise(*parts, _JOINT))
        self._ids = pc.unique(ids.filter(pc.not_equal(ids, "")))
        self._loose = _loosely(self._ids)
        persons = _places(ids, self._ids)
        self._rows = np.argsort(persons, kind="stable")[(persons < 0).sum() :]
        self._n_rows = np.bincount(persons[persons >= 0])
        self._starts = self._n_rows.cumsum() - self._n_rows
        self.most_rows = int(self._n_rows.max(initial=1))
        self._strangers: list[str] = []
        self._near: set[int] = set()
        self._is_matched = False

    def persons_in(self, batch: pa.RecordBatch) -> NDArray[np.int32]:
        """-1 for a record of someone else."""
        parts = [batch[name] for name in self._columns]
        ids = pc.binary_join_element_wise(*parts, _JOINT) if parts[1:] else parts[0]
        distinct = ids.dictionary_encode()
        persons = _places(distinct.dictionary, self._ids)
        if (is_open := persons < 0).any():
            rest = _tidy(distinct.dictionary.filter(is_open))
            persons[is_open] = _places(rest, self._ids)
            rest = rest.filter(pc.and_(persons[is_open] < 0, pc.not_equal(rest, "")))
            self._strangers = self._strangers or rest[:2].to_pylist()
            self._near.update(pc.index_in(_loosely(rest), self._loose).drop_null().to_pylist())
        self._is_matched |= bool((persons >= 0).any())
        return np.asarray(persons[np.asarray(distinct.indices)])

    def rows_of(self, persons: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """A pair for each record and row of its person: the record's place, and the row."""
        records = np.arange(len(persons))
        if self.most_rows == 1:
            return records, self._rows[persons]
        times = self._n_rows[persons]
        records = records.repeat(times)
        nth = np.arange(len(records)) - (times.cumsum() - times)[records]
        return records, self._rows[self._starts[persons][records] + nth]

    def ask_about_strangers(self, *, may_lack: bool) -> None:
        near = f"{counted(len(self._near), 'id')} would match but for letter case or leading zeros"
        if not (self._is_matched or self._strangers or may_lack):
            raise InputError(f"{self._source} has no record with a {listing(self._columns)}.")
        if not self._is_matched and (self._near or not may_lack):
            raise InputError(
                f"No {listing(self._columns)} of {self._source} ({listing(self._strangers)}) is "
                f"among the people's {listing(self.key)} ({listing(self._ids[:2].to_pylist())}). "
                + (
                    f"{near}: write them alike in both files."
                    if self._near
                    else "Name the columns with --id and --record-column person=COLUMN."
                )
            )
        if self._near:
            message = f"In {self._source}, {near}. Write those ids alike in both files."
            examples = listing(self._ids.take(sorted(self._near)).to_pylist())
            checks.stop(
                "join",
                message,
                private=f"{message} Among the people they are {examples}.",
                as_is="If they are different people",
            )


def _key_for(cohort: Cohort, columns: Sequence[str], source: str) -> list[str]:
    """The people's columns of the same names, or else their own id."""
    spelled = {header_key(name): name for name in cohort.variables}
    if all(header_key(name) in spelled for name in columns):
        return [spelled[header_key(name)] for name in columns]
    if len(cohort.id_columns) == 1 or cohort.id_columns == ("FID", "IID"):
        return [cohort.id_columns[-1]]
    raise checks.question(
        "join",
        f"It is not clear which column of the people matches {listing(columns)} of {source}.",
        remedies=[checks.Remedy("If this is it", {"ids": [next(iter(cohort.variables))]})],
    )


@dataclass(frozen=True)
class Index:
    """Each row's moment of prediction."""

    clock: Clock
    times: Times

    def beside(self, other: Clock) -> "Index":
        """Bare numbers take the other's unit."""
        if (clock := self.clock.beside(other)) is self.clock:
            return self
        return Index(clock, self.times._replace(seconds=self.times.seconds * (clock.unit or 1)))


def is_moment(index_date: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d[\d:./ T+Z-]*", index_date))


def _index_cells(cohort: Cohort, name: str) -> tuple[str, pa.Array]:
    """``name`` is a column, which is returned as the data spell it, or one moment for everyone."""
    if name not in cohort.variables:
        if is_moment(name):
            return name, pa.array([name] * len(cohort), pa.string())
        spelled = {header_key(each): each for each in cohort.variables}
        if header_key(name) not in spelled:
            raise InputError(
                f'The index date "{name}" is not among the people\'s columns.'
                f"{near_names(name, cohort.variables)} Name theirs with --index-date."
            )
        name = spelled[header_key(name)]
    return name, texts_of(cohort.column(name))


def with_index(cohort: Cohort, name: str, options: ReadOptions) -> tuple[Cohort, Index]:
    """Less the rows that have no index date, of which no record is known to come in time."""
    name, cells = _index_cells(cohort, name)
    clock = Clock.of(name, lambda: iter([cells]))
    times = clock.read(cells)
    is_known = ~np.isnan(times.seconds)
    if not is_known.any():
        raise InputError(f'The index date "{name}" has no date. Write dates as 2021-07-31.')
    rows = pd.Series(np.arange(len(cohort))).where(is_known)
    merges = options.responses in ("first", "last") or cohort.format.startswith("REDCap")
    if merges and options.responses != "keep" and cohort.id_columns:
        # A merged row would take up what a later row's window holds.
        texts, people = pd.Series(cells.to_pylist(), dtype=object), people_of(cohort)
        if (texts.where(is_known).groupby(people).nunique() > 1).any():
            raise checks.question(
                "responses",
                f'Some people have several values of "{name}", so their rows cannot be merged.',
                remedies=[checks.Remedy("To predict at each of them", {"responses": "keep"})],
            )
        rows = rows.groupby(people).transform("first")
    if n_unknown := int(rows.isna().sum()):
        checks.mended(
            "no-index-date",
            f'Left out {counted(n_unknown, "row")} with no date in "{name}", as their '
            "records could not be cut off.",
            rows=n_unknown,
        )
        cohort = cohort.without(rows.isna().to_numpy(), "with no index date")
    return cohort, Index(clock, times.take(rows.dropna().to_numpy(np.intp)))
