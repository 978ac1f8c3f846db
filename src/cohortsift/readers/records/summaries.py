"""An item's records as a few columns with a row a person, and the words for each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from cohortsift.cohort import Kind, Variable, as_code
from cohortsift.cohort.variable import RecordSummary, Statistic, Window
from cohortsift.readers.columns.dates import Floats
from cohortsift.readers.columns.kinds import reading_of
from cohortsift.readers.columns.scales import NO, YES, folded
from cohortsift.readers.records.gathering import Records
from cohortsift.readers.records.times import HOUR, offset_in
from cohortsift.readers.records.values import Results

OF_NUMBERS: dict[Statistic, str] = {
    "last": "last value",
    "lowest": "lowest",
    "highest": "highest",
    "mean": "mean",
    "change": "change (last minus first)",
    "count": "number of measurements",
}
_DIGITS = 10


@dataclass(frozen=True)
class History:
    """One item's records, with what was read from them."""

    records: Records
    results: Results
    n_rows: int

    @cached_property
    def _has_result(self) -> NDArray[np.bool_]:
        return np.asarray(pd.notna(self.results.values))

    @cached_property
    def _rows(self) -> NDArray[np.intp]:
        return self.records.rows[self._has_result].astype(np.intp)

    @cached_property
    def _times(self) -> Floats:
        return self.records.times[self._has_result]

    @cached_property
    def _values(self) -> Any:
        return self.results.values[self._has_result]

    @property
    def is_number(self) -> bool:
        read = self.results.variable
        is_plain = read.kind in (Kind.ORDINAL, Kind.BINARY) and not read.choices
        return self.results.values.dtype.kind == "f" and (is_plain or read.kind is Kind.NUMERIC)

    @property
    def is_timed(self) -> bool:
        return bool(np.isfinite(self._times).any())

    @cached_property
    def is_code(self) -> bool:
        """Whether its records only say that something happened: they have no value, or only 1."""
        if not len(self._values):
            return bool(self.is_bare.all())
        if self.is_number:
            return bool((self._values == 1).all())
        return {*map(self._word, pd.unique(self._values))} <= YES

    @cached_property
    def is_bare(self) -> NDArray[np.bool_]:
        return np.asarray(pc.equal(self.records.values, ""))

    def _word(self, answer: object) -> str:
        code = as_code(answer)
        return folded(self.results.variable.choices.get(code, str(code)))

    def recorded(self) -> Floats:
        denials = [each for each in pd.unique(self._values) if self._word(each) in {"0", *NO}]
        recorded = np.zeros(self.n_rows)
        recorded[self.records.rows[self.is_bare]] = 1
        recorded[self._rows[~pd.Series(self._values).isin(denials)]] = 1
        return recorded

    @cached_property
    def count(self) -> Floats:
        return np.bincount(self._rows, minlength=self.n_rows).astype(float)

    def _extreme(self, of: Floats, which: np.ufunc) -> Floats:
        found = np.full(self.n_rows, -np.inf if which is np.maximum else np.inf)
        which.at(found, self._rows, of)
        return np.where(self.count > 0, found, np.nan)

    @cached_property
    def lowest(self) -> Floats:
        return self._extreme(self._values, np.minimum)

    @cached_property
    def highest(self) -> Floats:
        return self._extreme(self._values, np.maximum)

    @cached_property
    def _latest(self) -> Floats:
        return self._extreme(self._times, np.maximum)

    @cached_property
    def _is_last(self) -> NDArray[np.bool_]:
        return np.asarray(self._times == self._latest[self._rows])

    @cached_property
    def _decimals(self) -> int:
        """Beyond these lies the noise of summing, which depends on the order of the records."""
        return _DIGITS - int(np.ceil(np.log10(np.abs(self._values).max(initial=1e-30))))

    def _mean(self, among: NDArray[np.bool_] | slice) -> Floats:
        rows = self._rows[among]
        count = np.bincount(rows, minlength=self.n_rows)
        with np.errstate(invalid="ignore"):
            mean = np.bincount(rows, self._values[among], self.n_rows) / count
        return np.where(count > 1, mean.round(self._decimals), mean).clip(self.lowest, self.highest)

    @cached_property
    def mean(self) -> Floats:
        return self._mean(slice(None))

    @cached_property
    def change(self) -> Floats:
        earliest = self._extreme(self._times, np.minimum)
        first = self._mean(self._times == earliest[self._rows])
        return np.where(earliest < self._latest, (self.last - first).round(self._decimals), np.nan)

    @cached_property
    def last(self) -> Any:
        """Of numbers at one time, their mean. Of different answers at one time, none."""
        if self.is_number:
            return self._mean(self._is_last)
        places = np.full(self.n_rows, -1)
        places[self._rows[self._is_last]] = np.flatnonzero(self._is_last)
        places[self.has_several] = -1
        values = self._values
        return pd.Series(values, dtype=values.dtype).reindex(places).reset_index(drop=True)

    @cached_property
    def _last_answers(self) -> pd.DataFrame:
        last = {"row": self._rows[self._is_last], "answer": self._values[self._is_last]}
        return pd.DataFrame(last).drop_duplicates()

    @cached_property
    def has_several(self) -> NDArray[np.bool_]:
        """The rows with different results at their last time."""
        return np.bincount(self._last_answers["row"], minlength=self.n_rows) > 1

    @property
    def answers(self) -> list[str]:
        return sorted(str(as_code(each)) for each in self._last_answers["answer"].unique())

    def chose(self, answer: str) -> Floats:
        chose, given = np.where(self.count > 0, 0, np.nan), self._last_answers
        alike = [a for a in given["answer"].unique() if folded(str(as_code(a))) == folded(answer)]
        chose[given["row"][given["answer"].isin(alike)]] = 1
        return chose

    def column(self, summary: RecordSummary) -> Any:
        if summary.statistic == "chose":
            return self.chose(summary.answer or "")
        if summary.statistic == "recorded" or (summary.statistic == "outcome" and self.is_code):
            return self.recorded()
        if summary.statistic == "count":
            return self.count
        if summary.statistic in ("last", "outcome") or not self.is_number:
            return self.last
        return getattr(self, summary.statistic)

    def variable(self, name: str, summary: RecordSummary, values: Any) -> Variable:
        """With no wording."""
        read, statistic = self.results.variable, summary.statistic
        if statistic in ("chose", "recorded") or (statistic == "outcome" and self.is_code):
            return Variable(name, Kind.BINARY, choices={0: "No", 1: "Yes"}, summary=summary)
        if statistic == "count":
            return Variable(name, Kind.NUMERIC, summary=summary)
        kind = read.kind
        if self.is_number and kind is not Kind.NUMERIC:
            is_a_value = statistic not in ("mean", "change")
            present = set(pd.unique(values[~np.isnan(values)]))
            kind = reading_of(present, {}, None).kind if is_a_value else Kind.NUMERIC
        return replace(read, name=name, kind=kind, summary=summary)

    def statistics(self, fewest: int) -> Iterator[tuple[Statistic, str | None]]:
        """Those that say something of their own about at least so many rows."""
        if self.is_code:
            yield "recorded", None
        elif self.is_number:
            varies = (self.lowest < self.highest).sum() >= fewest
            if self.is_timed or not varies:
                yield "last", None
            if varies:
                yield from (("lowest", None), ("highest", None), ("mean", None))
            if varies and (np.abs(self.change) > 0).sum() >= fewest:
                yield "change", None
            if (self.count > 1).sum() >= fewest and np.ptp(self.count):
                yield "count", None
        elif self._takes_several_answers():
            common = (each for each in self.answers if (self.chose(each) == 1).sum() >= fewest)
            yield from (("chose", each) for each in common)
        else:
            yield "last", None

    def _takes_several_answers(self) -> bool:
        kind, n_several = self.results.variable.kind, self.has_several.sum()
        # Two steps of a scale at once are likelier two tests on one day.
        share = {Kind.NOMINAL: 0.01, Kind.BINARY: 0.25}.get(kind, np.inf)
        return bool(n_several >= max(2, share * (self.count > 0).sum()))


def when(window: Window) -> str:
    """
    >>> when(Window("admitted", 90)), when(Window("admitted")), when(Window("48:00"))
    (' in the last 90 days', ' so far', ' in the first 48 hours')
    """
    if days := window.look_back:
        if days < 2:
            return f" in the last {days * 24:g} hours".replace(" 1 hours", " hour")
        return f" in the last {days:,g} days"
    if (hours := (offset_in(window.index_date or "") or 0) / HOUR) > 1 and hours.is_integer():
        return f" in the first {hours:g} hours"
    return " so far" if window.index_date else ""


def wording_of(text: str, summary: RecordSummary, history: History, *, is_only: bool) -> str:
    """``is_only`` says that the item has no other summary."""
    statistic, window = summary.statistic, summary.window
    if statistic == "outcome":
        return text
    if statistic == "recorded":
        return _ending_in(f", recorded{when(window)}", text)
    if statistic == "chose" or not history.is_number:
        label = {str(code): each for code, each in history.results.variable.choices.items()}
        answer = summary.answer and label.get(summary.answer, summary.answer)
        text = f"{text.rstrip(': ')}: {answer}" if answer else text
        return _ending_in(f" (last answer{when(window)})", text) if window.look_back else text
    if statistic == "last" and is_only and not window.look_back:
        return text
    return _ending_in(f", {OF_NUMBERS[statistic]}{when(window)}", text)


def without_ending(text: str, summary: RecordSummary) -> str:
    """The item's own wording, which says what was measured.

    >>> without_ending("Heart rate, highest", RecordSummary("HR", "HR", "highest"))
    'Heart rate'
    """
    how = OF_NUMBERS.get(summary.statistic, summary.statistic)
    for ending in (f", {how}{when(summary.window)}", f" (last answer{when(summary.window)})"):
        text = text.removesuffix(ending)
    return text


def _ending_in(ending: str, text: str) -> str:
    """A codebook that ``inspect`` wrote has the ending already."""
    return text.removesuffix(ending) + ending
