"""One pass over each table, which keeps the records in each row's window and drops the rest.

Whatever comes later sees only what was kept, so no later record can change it.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort.variable import Window
from cohortsift.readers.columns.dates import Floats
from cohortsift.readers.records.layouts import ALL_OF_US, Layout
from cohortsift.readers.records.people import Index, Roster
from cohortsift.readers.records.sources import Source, as_text, is_blank
from cohortsift.readers.records.times import Clock, Phase, Times, phases_of

_MOST_PAIRS = 1 << 21
#: OMOP's operators, and then those that are written out.
_SIGNS = {"4171756": "<", "4171754": "<=", "4172704": ">", "4171755": ">="}
_SIGNS |= {f"{concept}.0": sign for concept, sign in _SIGNS.items()}
_SIGNS |= {sign: sign for sign in ("<", "<=", ">", ">=", "≤", "≥")}
_SKIPPED = ("PMI: Skip", "PMI: Prefer Not To Answer", "PMI: Dont Know")
#: All of Us writes "General Health: Good" and "Who has had asthma? - Self".
_BEFORE_THE_ANSWER = r"^(?:.*\? - |[^:]*: )"


@dataclass(frozen=True, eq=False)
class RecordTable:
    source: Source
    layout: Layout
    #: None if it has no times.
    clock: Clock | None

    @classmethod
    def of(cls, source: Source, layout: Layout) -> "RecordTable":
        def times() -> Iterator[pa.Array]:
            batches = source.batches([*layout.time, *layout.time_of_day])
            return (_times_in(batch, layout) for batch in batches)

        return cls(source, layout, Clock.of(layout.time[-1], times) if layout.time else None)


class Series(NamedTuple):
    """Records that differ only in their person, their time and their value."""

    table: RecordTable
    phase: Phase
    code: str
    label: str
    source_code: str
    unit: str
    unit_code: str
    qualifier: str


class Records(NamedTuple):
    #: The people's.
    rows: NDArray[np.int32]
    #: Minus infinity for a record with no time.
    times: Floats
    #: Each record's row in its file, for messages.
    lines: NDArray[np.uint32]
    values: pa.Array


@dataclass
class Gathering:
    window: Window
    index: Index | None
    #: Whether an item with this code or label is the outcome, whose later records are needed.
    is_outcome: Callable[[str], bool] | None
    #: How many of the people's records lie in each phase, and how many are of other people.
    counts: Counter[Phase] = field(default_factory=Counter)
    n_of_others: int = 0
    #: Each batch is sorted by series. A row of ``_pieces`` is a series, a batch, a start, an end.
    _batches: list[Records] = field(default_factory=list)
    _pieces: list[NDArray[np.intp]] = field(default_factory=list)
    _numbers: dict[Series, int] = field(default_factory=dict)

    def add(self, table: RecordTable, roster: Roster) -> None:
        clock, index = table.clock, None
        if clock and self.index:
            clock = clock.beside(self.index.clock)
            beside = self.index.beside(clock)
            index, grain = beside.times, max(clock.grain, beside.clock.grain)
            if self.window.look_back and clock.form == "numbers" and not clock.unit:
                raise clock.unit_in_doubt()
        outcome_codes = self._codes_of_the_outcome(table)
        line, step = table.source.first_row, max(_MOST_PAIRS // roster.most_rows, 1)
        batches = table.source.batches(table.layout.columns)
        for batch in (
            whole[at : at + step] for whole in batches for at in range(0, len(whole), step)
        ):
            persons = roster.persons_in(batch)
            lines, line = np.arange(line, line + len(batch), dtype=np.uint32), line + len(batch)
            if not (is_ours := persons >= 0).all():
                is_named = np.asarray(pc.not_equal(batch[table.layout.person[0]], ""))
                self.n_of_others += int((is_named & ~is_ours).sum())
                batch, persons, lines = batch.filter(is_ours), persons[is_ours], lines[is_ours]
            if not len(batch):
                continue
            records, rows = roster.rows_of(persons)
            times = Times.without_zone(np.full(len(rows), np.nan))
            phases = np.full(len(rows), Phase.UNDATED if self.index else Phase.USED, np.int8)
            if clock:
                times = clock.read(_times_in(batch, table.layout))
                times = times.take(records) if len(rows) > len(batch) else times
            if index:
                phases, is_in_doubt = phases_of(times, index.take(rows), grain, self.window)
                if is_in_doubt:
                    self._ask_about_zones(table)
            self._count(phases, records, len(batch))
            is_kept = phases <= Phase.UNDATED
            if len(outcome_codes):
                is_outcome = pc.is_in(_first_filled(batch, table.layout.item), outcome_codes)
                is_kept |= np.asarray(is_outcome)[records]
            if len(kept := np.flatnonzero(is_kept)):
                moments = np.fmax(times.take(kept).absolute, -np.inf)
                records = records[kept]
                self._keep(
                    table, batch.take(records), phases[kept], rows[kept], moments, lines[records]
                )

    def _count(self, phases: NDArray[np.int8], records: NDArray[np.intp], n_records: int) -> None:
        if len(phases) > n_records:
            phases = np.minimum.reduceat(phases, np.flatnonzero(np.diff(records, prepend=-1)))
        self.counts.update(dict(zip(Phase, np.bincount(phases).tolist(), strict=False)))

    def _ask_about_zones(self, table: RecordTable) -> None:
        assert self.index
        checks.stop(
            "time-zones",
            f'Only one of "{self.index.clock.name}" and the times of {table.source.name} names a '
            "time zone, so a record near the index date may lie on either side. Give both a zone, "
            "or neither.",
            as_is="If they are in the same zone",
        )

    def _codes_of_the_outcome(self, table: RecordTable) -> pa.Array:
        """Found first, as only some of an item's records may have the label that names it."""
        layout, codes = table.layout, set()
        if self.is_outcome:
            roles = [*filter(None, (layout.item, layout.label, layout.source_code))]
            for batch in table.source.batches([*{name for role in roles for name in role}]):
                columns = [_first_filled(batch, role) for role in roles]
                for cells in columns:
                    named = [*filter(self.is_outcome, pc.unique(cells).to_pylist())]
                    is_named = pc.is_in(cells, pa.array(named, pa.string()))
                    codes.update(pc.unique(columns[0].filter(is_named)).to_pylist())
        return pa.array(codes, pa.string())

    def _keep(
        self,
        table: RecordTable,
        batch: pa.RecordBatch,
        phases: NDArray[np.int8],
        rows: NDArray[np.intp],
        times: Floats,
        lines: NDArray[np.uint32],
    ) -> None:
        layout = table.layout
        roles = (layout.item, layout.label, layout.source_code, layout.unit, layout.unit_code)
        columns = [_first_filled(batch, r) if r else None for r in (*roles, layout.qualifier)]
        keys = phases.astype(np.intp)
        for cells in columns:
            if cells is not None:
                distinct = cells.dictionary_encode()
                keys = keys * len(distinct.dictionary) + np.asarray(distinct.indices)
                keys = pd.factorize(keys)[0]
        # Short keys are sorted by radix, in one or two passes.
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")
        ends = np.bincount(keys).cumsum()
        starts = np.append(0, ends[:-1])
        firsts = order[starts]
        texts = [[""] * len(firsts) if c is None else c.take(firsts).to_pylist() for c in columns]
        numbers = [
            self._numbers.setdefault(Series(table, Phase(phase), *rest), len(self._numbers))
            for phase, *rest in zip(phases[firsts].tolist(), *texts, strict=True)
        ]
        place = np.full(len(numbers), len(self._batches))
        self._pieces.append(np.column_stack([numbers, place, starts, ends]))
        values = _values_in(batch, layout).take(order)
        self._batches.append(
            Records(rows[order].astype(np.int32), times[order], lines[order], values)
        )

    def by_series(self) -> dict[Series, NDArray[np.intp]]:
        """Each one's pieces, with their batch, start and end."""
        if not self._pieces:
            return {}
        pieces = np.concatenate(self._pieces)
        pieces = pieces[np.argsort(pieces[:, 0], kind="stable")]
        parts = np.split(pieces[:, 1:], np.flatnonzero(np.diff(pieces[:, 0])) + 1)
        return dict(zip(self._numbers, parts, strict=True))

    def records_in(self, pieces: Sequence[NDArray[np.intp]]) -> Records:
        spans = [
            (self._batches[at], start, end) for each in pieces for at, start, end in each.tolist()
        ]
        spans = spans or [(_NO_RECORDS, 0, 0)]
        rows, times, lines, values = (
            [batch[part][start:end] for batch, start, end in spans] for part in range(4)
        )
        return Records(*map(np.concatenate, (rows, times, lines)), pa.concat_arrays(values))  # type: ignore[call-arg]

    def latest(self, n_rows: int) -> Floats:
        """The time of each row's last record; minus infinity if it has none with a time."""
        latest = np.full(n_rows, -np.inf)
        for batch in self._batches:
            np.maximum.at(latest, batch.rows, batch.times)
        return latest


_NO_RECORDS = Records(
    np.empty(0, np.int32), np.empty(0), np.empty(0, np.uint32), pa.array([], pa.string())
)


def _first_filled(batch: pa.RecordBatch, names: Sequence[str]) -> pa.Array:
    """In OMOP, concept 0 is none. Other ids get the word "concept", so that they are no numbers."""

    def cells_of(name: str) -> pa.Array:
        cells = as_text(batch[name])
        if not name.casefold().endswith(("_concept_id", "_concept_name")):
            return pc.if_else(is_blank(cells), None, cells) if names[1:] else cells
        cells = pc.if_else(is_blank(cells, "0", "0.0", "No matching concept"), None, cells)
        if name.casefold().endswith("_id"):
            distinct = cells.dictionary_encode()
            worded = pc.replace_substring_regex(
                distinct.dictionary, r"^(\d+)(\.0)?$", r"concept \1"
            )
            return worded.take(distinct.indices)
        return cells

    return pc.coalesce(*map(cells_of, names), "")


def _times_in(batch: pa.RecordBatch, layout: Layout) -> pa.Array:
    if not (layout.time[1:] or layout.time_of_day):
        return batch[layout.time[0]]
    times = _first_filled(batch, layout.time)
    if not layout.time_of_day:
        return times
    clock = as_text(batch[layout.time_of_day[0]])
    # A date that was stored with a time of its own keeps that, unless it is midnight.
    days = pc.replace_substring_regex(times, r"[T ]00:00(:00(\.0+)?)?$", "")
    is_whole = pc.or_(pc.or_(is_blank(clock), is_blank(days)), pc.match_substring(days, ":"))
    return pc.if_else(is_whole, days, pc.binary_join_element_wise(days, clock, " "))


def _values_in(batch: pa.RecordBatch, layout: Layout) -> pa.Array:
    if not layout.value:
        return pa.repeat("", len(batch))
    values = _first_filled(batch, layout.value)
    if layout.standard == ALL_OF_US:
        distinct = values.dictionary_encode()
        answers = pc.replace_substring_regex(distinct.dictionary, _BEFORE_THE_ANSWER, "")
        # A skip is an answer that is missing, and not a record with no value.
        is_skipped = pc.is_in(distinct.dictionary, pa.array(_SKIPPED))
        return pc.if_else(is_skipped, "NA", answers).take(distinct.indices)
    if layout.sign:
        places = pc.index_in(as_text(batch[layout.sign[0]]), pa.array(list(_SIGNS)))
        if places.null_count < len(places):
            signed = pc.binary_join_element_wise(pa.array(_SIGNS.values()).take(places), values, "")
            is_bare = pc.match_substring_regex(values, r"^[-\d.]")
            return pc.coalesce(pc.if_else(is_bare, signed, None), values)
    return values
