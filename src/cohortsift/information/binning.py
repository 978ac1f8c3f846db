"""From a table's values to levels, learned from the rows that it is given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Table
from cohortsift.cohort.calls import MISSING_CALL
from cohortsift.compiled import read_only
from cohortsift.errors import InputError, listing
from cohortsift.information.as_stored import packed_calls, small_integers
from cohortsift.information.columns import NO_MANY_LEVELS, Columns
from cohortsift.information.cuts import FEW_VALUES, Found, Rules, cut_columns, transpose_columns
from cohortsift.information.quantiles import near_quantiles
from cohortsift.information.threads import spread, thread_count

#: A number of quantile bins for all columns; or, for some columns, a number or the inner edges.
Bins = int | Mapping[Any, int | Sequence[float]]

DEFAULT_BINS = 5
_VALUES_AT_ONCE = 1 << 17
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|iid|mrn|seqn))$|[a-z]I[Dd]$")


@dataclass(frozen=True, repr=False)
class Binned:
    """A table as levels. A missing answer that is not imputed is a column's last level."""

    table: Table
    #: For each column. A packed genotype has three (or four), whether or not all occur.
    n_levels: NDArray[np.intp]
    #: The inner edges of each column that was cut into bins. A bin includes its upper edge.
    edges: dict[str, NDArray[np.float64]]
    #: The form that the kernel reads, which copies no small integers and unpacks no genotypes.
    columns: Columns
    #: For each packed genotype, the level of a missing call.
    for_missing_call: NDArray[np.intp]

    @cached_property
    def codes(self) -> NDArray[Any]:
        """Rows by variables: levels from 0, in order of value. Unpacks any genotypes."""
        codes = np.zeros(self.table.shape[::-1], _holding(self.n_levels.max()))
        codes[self.columns.many.positions] = self.columns.many.codes
        for few in self.columns.few:
            if few.people is None:
                used = few.positions >= 0
                data = (few.data if few.by_column else few.data.T)[few.places[used]]
                levels = np.zeros(data.shape, np.int8)
                for level in range(1, few.n_levels.max()):
                    levels += (data == few.values[used, level, None]) * np.int8(level)
                codes[few.positions[used]] = levels
        if self.table.packed is not None:
            calls = self.table.packed.as_calls().unpack().T
            np.copyto(calls, self.for_missing_call[:, None], "unsafe", calls == MISSING_CALL)
            codes[self.table.dense.shape[1] :] = calls
        return codes.T


def bin_table(
    table: Table,
    *,
    weights: NDArray[np.float64] | None = None,
    bins: Bins = DEFAULT_BINS,
    missing: str = "level",
    missing_calls: str = "impute",
    n_jobs: int | None = None,
) -> Binned:
    """Cut numbers at their quantiles; take nominal columns and those of few values as they are.

    ``weights`` count as repeated rows. ``missing``, and for genotypes ``missing_calls``, is
    "level" or "impute". A record id becomes a constant.

    >>> binned = bin_table(Table.of(np.arange(12.0)[:, None]), bins=3)
    >>> binned.edges, binned.codes[:, 0]
    ({'x0': array([3.5, 7.5])}, array([0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2], dtype=int8))
    """
    for option, given in (("missing", missing), ("missing_calls", missing_calls)):
        if given not in ("level", "impute"):
            raise InputError(f'{option} is "{given}"; choose "level" or "impute".')
    threads = thread_count(n_jobs)
    impute = np.where(table.genotype, missing_calls == "impute", missing == "impute")
    rules, own_edges = _rules(table, bins, impute)
    n_dense = table.dense.shape[1]

    few, to_cut = [], np.arange(n_dense)
    if (weights is None or weights.all()) and (
        small := small_integers(table.dense, rules.as_is[:n_dense] >= FEW_VALUES, threads)
    ):
        few, to_cut = [small], np.flatnonzero(small.positions < 0)
    many, edges = NO_MANY_LEVELS, dict(own_edges)
    if len(to_cut):
        is_id = (table.nominal | _are_ids(table.names))[to_cut]
        found = _cut(table, to_cut, weights, rules, own_edges, is_id, threads)
        _blank_record_ids(table, to_cut, is_id, found)
        cut = Columns.of_codes(found.codes, found.n_levels)
        few += [replace(part, positions=to_cut[part.positions]) for part in cut.few]
        many = replace(cut.many, positions=to_cut[cut.many.positions])
        n_edges = np.isfinite(found.edges).sum(axis=1).tolist()
        lines = zip(to_cut.tolist(), found.edges, n_edges, strict=True)
        edges = {position: line[:count] for position, line, count in lines if count} | own_edges
    for_missing_call = np.empty(0, np.intp)
    if table.packed is not None and table.packed.shape[1]:
        calls, for_missing_call = packed_calls(
            table.packed.as_calls(), n_dense, weights, missing_calls == "impute", threads
        )
        few.append(calls)

    columns = Columns(few, many, table.shape[1])
    n_levels = np.empty(table.shape[1], np.intp)
    for part in columns.parts:
        n_levels[part.positions[part.positions >= 0]] = part.n_levels[part.positions >= 0]
    named = {table.names[position]: edges[position] for position in sorted(edges)}
    return Binned(table, n_levels, named, columns, for_missing_call)


def _rules(
    table: Table, bins: Bins, impute: NDArray[np.bool_]
) -> tuple[Rules, dict[int, NDArray[np.float64]]]:
    unordered = table.nominal | table.genotype
    as_is = np.where(unordered, max(len(table), FEW_VALUES), FEW_VALUES)
    for_all = DEFAULT_BINS if isinstance(bins, Mapping) else _checked_number(bins, len(table))
    rules = Rules(as_is, np.full(len(as_is), for_all), impute, unordered)
    own_edges = {}
    for column, given in bins.items() if isinstance(bins, Mapping) else ():
        position = int(table.positions([column], "column to bin")[0])
        name = table.names[position]
        if unordered[position] or name in table.levels:
            raise InputError(f'Column "{name}" holds categories or genotypes; take it out of bins.')
        if np.ndim(given) == 0:
            rules.as_is[position] = 1
            rules.n_bins[position] = _checked_number(given, len(table))
            continue
        edges = np.asarray(given)
        if not (
            edges.ndim == 1
            and edges.size
            and edges.dtype.kind in "iuf"
            and not np.isnan(edges).any()
            and (edges[1:] > edges[:-1]).all()
        ):
            raise InputError(f'The bin edges of "{name}" must be rising numbers, not {given!r}.')
        own_edges[position] = edges.astype(float)
        rules.as_is[position] = 0
    return rules, own_edges


def _checked_number(bins: Any, n_rows: int) -> int:
    if not isinstance(bins, Integral) or bins < 2:
        raise InputError(
            f"bins must be a whole number of at least 2, not {bins!r}. "
            'To give edges, name the column: bins={"age": [40, 65]}.'
        )
    return min(int(bins), max(2 * n_rows, 1000))


def _cut(
    table: Table,
    positions: NDArray[np.intp],
    weights: NDArray[np.float64] | None,
    rules: Rules,
    own_edges: Mapping[int, NDArray[np.float64]],
    is_id: NDArray[np.bool_],
    threads: int,
) -> Found:
    n_rows, n_columns = len(table), len(positions)
    rules = Rules._make(rule[positions] for rule in rules)
    rules.as_is[rules.as_is == 0] = n_rows  # Their own edges have made levels of them.
    most_bins = int(rules.n_bins.max(initial=1))
    most_levels = n_rows if own_edges or table.nominal.any() else most_bins
    found = Found(
        np.empty((n_columns, n_rows), np.int8 if most_levels < 127 else np.int32),
        n_levels=np.empty(n_columns, np.intp),
        n_answers=np.empty(n_columns, np.intp),
        n_distinct=np.empty(n_columns, np.intp),
        edges=np.full((n_columns, most_bins), np.nan),
    )
    step = max(8, _VALUES_AT_ONCE // n_rows)

    def work(start: int, stop: int) -> None:
        last_of = np.empty(n_rows + 1, np.intp)
        for first in range(start, stop, step):
            part = slice(first, min(first + step, stop))
            values = _values_of(table, positions[part], own_edges)
            its_rules = Rules._make(rule[part] for rule in rules)
            its_found = Found._make(figures[part] for figures in found)
            # To tell a record id, all of its distinct values must be counted.
            is_plain = weights is None and not is_id[part].any()
            ordered = near_quantiles(values, its_rules) if is_plain else None
            ordered = ordered or _in_order(values, weights)
            cut_columns(values, *ordered, its_rules, its_found, last_of)

    spread(work, n_columns, 20 * found.codes.size, threads)
    return found


def _values_of(
    table: Table, positions: NDArray[np.intp], own_edges: Mapping[int, NDArray[np.float64]]
) -> NDArray[np.float64]:
    """A copy, columns by rows, with dosages rounded and the user's edges applied."""
    neighbours = positions[-1] - positions[0] == len(positions) - 1
    chosen = slice(positions[0], positions[-1] + 1) if neighbours else positions
    if neighbours and table.dense.flags.c_contiguous and table.dense.dtype == float:
        values = np.empty((len(positions), len(table)))
        transpose_columns(read_only(table.dense), positions[0], values)
    else:
        values = np.array(table.dense[:, chosen].T, dtype=float, order="C")
    if (dosages := table.genotype[positions]).any():
        values[dosages] = np.rint(values[dosages])
    for line, position in zip(values, positions, strict=True) if own_edges else ():
        if position in own_edges:
            np.copyto(line, np.searchsorted(own_edges[position], line), where=~np.isnan(line))
    return values


def _in_order(
    values: NDArray[np.float64], weights: NDArray[np.float64] | None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each column's values in rising order, and the running total of their weights."""
    if weights is None:
        return np.sort(values), np.arange(1.0, values.shape[1] + 1)[None]
    counted = np.where(weights > 0, values, np.nan)
    order = np.argsort(counted)
    return np.take_along_axis(counted, order, 1), weights[order].cumsum(axis=1)


def _blank_record_ids(
    table: Table, positions: NDArray[np.intp], may_be_id: NDArray[np.bool_], found: Found
) -> None:
    """An id has the most information of all in the training rows, and none in new ones."""
    unique = (found.n_distinct > FEW_VALUES) & (found.n_distinct > 0.9 * found.n_answers)
    if len(ids := np.flatnonzero(unique & may_be_id)):
        found.codes[ids], found.n_levels[ids], found.edges[ids] = 0, 1, np.nan
        names = listing(table.names[position] for position in positions[ids])
        checks.warn(
            "record-id",
            f"Nearly every row has its own value in {names}: taken as a record id, and scored 0.",
        )


def _are_ids(names: Sequence[str]) -> NDArray[np.bool_]:
    # The last letter rules out nearly every name, many times faster than the pattern does.
    return np.array([name[-1:] in "dDnN" and bool(_ID_NAME.search(name)) for name in names])


def _holding(n_levels: int) -> type[np.signedinteger[Any]]:
    return np.int8 if n_levels <= 127 else np.int16 if n_levels <= 32767 else np.int32
