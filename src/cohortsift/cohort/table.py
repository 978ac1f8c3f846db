"""Candidate variables as numbers: the one form that selectors and models work on."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort.calls import Genotypes
from cohortsift.cohort.cohort import Cohort
from cohortsift.cohort.variable import Code, Kind, as_code, in_order
from cohortsift.errors import InputError, listing, near_names

Levels = Mapping[str, tuple[Code, ...]]
DAYS_A_YEAR = 365.25


@dataclass(frozen=True, repr=False)
class Table:
    """Rows by variables, checked once so that the code inside can trust it.

    Names are unique; values are finite, or NaN where missing. A column that has ``levels`` holds
    positions in them. That is a relabelling and learns nothing: a level that no training row
    has gets no bin and no coefficient.
    """

    #: The first columns: floats, or the caller's own integer array.
    dense: NDArray[Any]
    names: list[str]
    nominal: NDArray[np.bool_]
    genotype: NDArray[np.bool_]
    levels: Levels = field(default_factory=dict)
    #: Answer labels by code, for the columns that have them.
    labels: Mapping[str, Mapping[Code, str]] = field(default_factory=dict)
    #: The remaining columns: genotypes that stay packed.
    packed: Genotypes | None = None

    @classmethod
    def of(cls, X: Any, nominal: Iterable[str | int] | None = None) -> "Table":
        """Check an array or a DataFrame. Text and unordered categories are always nominal.

        Names in ``nominal`` that X lacks are passed over, so a cohort's list serves any subset.
        """
        if isinstance(X, Table):
            return X
        if not isinstance(X := as_pandas(X), pd.DataFrame):
            X = np.asarray(X)
            if X.ndim != 2:
                raise InputError(f"X must have rows and columns, but its shape is {X.shape}.")
        names = column_names(X)
        unordered = {
            each if isinstance(each, str) else names[each]
            for each in (() if nominal is None else nominal)
        }
        if isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and not unordered:
            dense = X.view(np.int8) if X.dtype.kind == "b" else X
            _refuse_infinities(dense, names)
            return cls(dense, names, np.zeros(len(names), bool), np.zeros(len(names), bool))
        frame = pd.DataFrame(X).set_axis(names, axis=1)
        return cls._of_frame(frame.infer_objects(), unordered, {})

    @classmethod
    def of_cohort(cls, cohort: Cohort, names: Sequence[str]) -> "Table":
        """The named variables in the cohort's order, but with packed genotypes last."""
        packed, packed_names = None, list[str]()
        for block, held in cohort.by_block(names):
            if len(held) > len(packed_names) and (calls := block.calls(held)) is not None:
                packed, packed_names = calls, held
        wanted = set(names).difference(packed_names)
        variables = [each for each in cohort.variables.values() if each.name in wanted]
        frame = cohort.columns([cohort.variable(each.name, "predictor").name for each in variables])
        dates = {
            each.name: as_years(frame[each.name]) for each in variables if each.kind is Kind.DATE
        }
        table = cls._of_frame(
            frame.assign(**dates),
            {each.name for each in variables if each.kind in (Kind.NOMINAL, Kind.BINARY)},
            {each.name: tuple(each.choices) for each in variables if each.kind is Kind.ORDINAL},
        )
        genotype = [each.kind is Kind.GENOTYPE for each in variables] + [True] * len(packed_names)
        return replace(
            table,
            names=[*table.names, *packed_names],
            nominal=np.concatenate([table.nominal, np.zeros(len(packed_names), bool)]),
            genotype=np.array(genotype, bool),
            labels={each.name: each.choices for each in variables if each.choices},
            packed=packed,
        )

    @classmethod
    def _of_frame(cls, frame: pd.DataFrame, unordered: Collection[str], scales: Levels) -> "Table":
        names = list(frame.columns)
        nominal = np.zeros(len(names), bool)
        levels = {}
        for position, (name, dtype) in enumerate(frame.dtypes.items()):
            if dtype.kind in "Mmc":
                raise InputError(
                    f'Column "{name}" holds {dtype} values. Turn it into numbers, such as '
                    "days since the operation, or leave it out."
                )
            if name not in unordered and dtype.kind in "biuf":
                continue
            if name not in unordered and getattr(dtype, "ordered", False):
                levels[name] = tuple(map(as_code, dtype.categories))
                continue
            present = {as_code(value) for value in frame[name].unique() if pd.notna(value)}
            if present and present <= set(scales.get(name, ())):
                levels[name] = scales[name]
            else:
                nominal[position] = True
                levels[name] = tuple(in_order(present))
        dense, _ = encode(frame, levels)
        return cls(dense, names, nominal, np.zeros(len(names), bool), levels)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), len(self.names)

    def __len__(self) -> int:
        return len(self.dense)

    def __repr__(self) -> str:
        return "<Table: {:,} rows, {:,} variables>".format(*self.shape)

    @cached_property
    def _position_of(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def has_order(self) -> NDArray[np.bool_]:
        """The variables that one term can hold. Of two answers, the later one counts as high."""
        several = [len(self.levels.get(name, ())) > 2 for name in self.names]
        return np.asarray(~(self.nominal & several))

    def positions(
        self, columns: Iterable[str | int] | None, role: str = "variable"
    ) -> NDArray[np.intp]:
        """Where columns stand, given by name or position. ``role`` words the error."""
        found = []
        for column in () if columns is None else columns:
            position = self._position_of.get(column, -1) if isinstance(column, str) else column
            if not 0 <= position < len(self.names):
                raise InputError(
                    f'The {role} "{column}" is not among the variables.'
                    + near_names(str(column), self.names)
                )
            found.append(position)
        return np.array(found, dtype=np.intp)

    def values(self) -> NDArray[Any]:
        """All columns in one array, which callers must not change. Unpacks any genotypes."""
        if self.packed is None:
            return self.dense
        calls = self.packed.as_floats()
        return np.hstack([self.dense, calls]) if self.dense.shape[1] else calls

    def gaps(self) -> pd.DataFrame:
        """True where a value is missing, under the columns' names."""
        return pd.DataFrame(np.isnan(self.values()), columns=self.names)

    def take(self, rows: NDArray[Any]) -> Self:
        """The given rows, by position."""
        packed = None if self.packed is None else self.packed.take(rows)
        rows, dense = np.asarray(rows), self.dense
        if dense.flags.f_contiguous and rows.dtype.kind in "iu":  # It stays stored by columns.
            return replace(self, dense=dense.T.take(rows, axis=1).T, packed=packed)
        return replace(self, dense=dense[rows], packed=packed)

    def beside(self, other: "Table") -> "Table":
        """These columns, unpacked, and then the other table's."""
        return Table(
            np.hstack([self.values(), other.dense]),
            [*self.names, *other.names],
            np.concatenate([self.nominal, other.nominal]),
            np.concatenate([self.genotype, other.genotype]),
            {**self.levels, **other.levels},
            {**self.labels, **other.labels},
            other.packed,
        )

    def named(self, names: Iterable[str]) -> Self:
        """As ``select``, by name."""
        return self.select(self.positions(names))

    def select(self, columns: Sequence[int] | NDArray[Any]) -> Self:
        """The given columns, in that order and unpacked."""
        columns = np.asarray(columns, dtype=np.intp)
        in_dense = columns < self.dense.shape[1]
        wanted = columns[in_dense]
        # Each reads the memory in order for one layout, and is many times slower for the other.
        by_rows = self.dense.flags.c_contiguous
        dense = self.dense.take(wanted, axis=1) if by_rows else self.dense[:, wanted]
        if self.packed is not None and not in_dense.all():
            calls = self.packed.select(columns[~in_dense] - self.dense.shape[1]).as_floats()
            if in_dense.any():
                mixed = np.empty((len(self), len(columns)))
                mixed[:, in_dense], mixed[:, ~in_dense] = dense, calls
                dense = mixed
            else:
                dense = calls
        return replace(
            self,
            dense=dense,
            names=[self.names[column] for column in columns.tolist()],
            nominal=self.nominal[columns],
            genotype=self.genotype[columns],
            packed=None,
        )


def column_names(X: Any) -> list[str]:
    """A DataFrame's names as text; scikit-learn's x0, x1, ... for an array."""
    if not isinstance(X, pd.DataFrame):
        return list(_numbered_names(X.shape[1]))
    names = [str(name) for name in X.columns]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"More than one column is named {listing(repeated)}. Rename them.")
    return names


@lru_cache(maxsize=1)
def _numbered_names(count: int) -> tuple[str, ...]:
    """Kept, since on a short, wide array making the names takes as long as ranking them."""
    return tuple(f"x{position}" for position in range(count))


def as_years(dates: pd.Series) -> pd.Series:
    """
    >>> as_years(pd.Series(["2021-07-02", None])).round(1).tolist()
    [2021.5, nan]
    """
    if dates.dtype.kind in "biuf":
        return dates
    try:
        moments = pd.to_datetime(dates.astype(object), format="ISO8601", utc=True)
    except ValueError:
        raise InputError(
            f'To use the dates in "{dates.name}", write them as 2021-07-31: other spellings leave '
            "day and month in doubt. Or turn them into numbers, such as days since the operation."
        ) from None
    return 1970 + (moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=DAYS_A_YEAR)


def as_day(years: float) -> str:
    """The first day that ``as_years`` makes no less.

    >>> as_day(2021.498)
    '2021-07-02'
    """
    return str(np.datetime64(int(np.ceil((years - 1970) * DAYS_A_YEAR)), "D"))


def encode(frame: pd.DataFrame, levels: Levels) -> tuple[NDArray[Any], dict[str, list[Code]]]:
    """A frame as floats under the given levels, and the answers that are not among them.

    Such answers become NaN; the caller decides whether to go on.
    """
    values = np.empty(frame.shape, order="F")
    unseen: dict[str, list[Code]] = {}
    plain = np.array([name not in levels for name in frame.columns], bool)
    try:
        values[:, plain] = frame.loc[:, plain].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        texts = [name for name in frame.columns[plain] if frame[name].dtype.kind not in "biuf"]
        raise InputError(f"Expected numbers in {listing(texts)}, but found text.") from None
    for position in np.flatnonzero(~plain):
        name = frame.columns[position]
        codes, answers = pd.factorize(frame.iloc[:, position])
        _refuse_infinities(np.asarray(answers)[:, None], [name])
        place = {level: index for index, level in enumerate(levels[name])}
        answers = [as_code(answer) for answer in answers]
        values[:, position] = np.array([*(place.get(a, np.nan) for a in answers), np.nan])[codes]
        if new := [answer for answer in answers if answer not in place]:
            unseen[name] = new
    _refuse_infinities(values, list(frame.columns))
    return values, unseen


def _refuse_infinities(values: NDArray[Any], names: list[str]) -> None:
    if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        columns = listing(names[position] for position in np.flatnonzero(infinite.any(axis=0)))
        raise InputError(
            f"There are infinite values (inf) in {columns}. Correct them, or leave them empty."
        )


def is_polars(data: object) -> bool:
    """Told without importing polars, which is no dependency."""
    return type(data).__module__.partition(".")[0] == "polars"


def as_pandas(data: Any) -> Any:
    """A polars frame or series with its names and categories; anything else as it is."""
    if not is_polars(data):
        return data
    return (data.collect() if hasattr(data, "collect") else data).to_pandas()
