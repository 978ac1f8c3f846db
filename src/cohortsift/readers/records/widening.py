"""From the records that were kept to columns: as they suggest, or as a model was trained on."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, FrameBlock, Kind, Variable
from cohortsift.cohort.variable import OF_THE_OUTCOME, RecordSummary, Window
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers import limits
from cohortsift.readers.columns.missing import MissingCodes, matches
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.records.gathering import Gathering, Records, Series
from cohortsift.readers.records.items import Item, ask_about_labels, items_among, unit_among
from cohortsift.readers.records.sources import Source
from cohortsift.readers.records.summaries import OF_NUMBERS, History, wording_of
from cohortsift.readers.records.times import Phase
from cohortsift.readers.records.values import ValueReader
from cohortsift.readers.rows.responses import people_of
from cohortsift.readers.sheet import Field
from cohortsift.readers.writing import CONSTANT
from cohortsift.settings import ReadOptions

UNDATED = "undated-records"
#: An item is kept if ten people have it, and one in a hundred. In a small cohort a fifth will do.
_FEWEST_PEOPLE, _SMALLEST_SHARE, _AMPLE_SHARE = 10, 0.01, 0.2
_NO_SOURCE = Source("the records", [], lambda names: iter(()))


class Widening:
    def __init__(
        self,
        cohort: Cohort,
        gathered: Gathering,
        window: Window,
        options: ReadOptions,
        entries: Mapping[str, Field],
        like: Sequence[Variable],
    ) -> None:
        self._cohort, self._gathered, self._window = cohort, gathered, window
        self._entries = {folded(name): entry for name, entry in entries.items()}
        self._persons = people_of(cohort) if cohort.id_columns else np.arange(len(cohort))
        self.n_people = n_people = int(self._persons.max()) + 1
        fewest = max(min(_FEWEST_PEOPLE, _AMPLE_SHARE * n_people), _SMALLEST_SHARE * n_people)
        self.fewest = math.ceil(round(fewest, 6))

        self.items = items_among(
            gathered.by_series(),
            {each.summary.code for each in like if each.summary},
            lambda pieces: self._n_people(gathered.records_in(pieces).rows) >= self.fewest,
        )
        self._trained: dict[str, list[Variable]] = defaultdict(list)
        by_code = {each.code: each for each in self.items}
        for each in like:
            if each.summary and each.name not in cohort.variables:
                self._trained[code := each.summary.code].append(each)
                if code not in by_code:
                    by_code[code] = Item(code)
                    self.items.append(by_code[code])
                by_code[code].name = each.summary.item
        self._taken = {*cohort.variables, *(each.name for each in like if each.summary)}
        self._reader = ValueReader(options, self._every_item)
        self._missing = MissingCodes.of(options.missing)
        self._columns: dict[str, Any] = {}
        self._variables: list[Variable] = []
        self._conflicts: Counter[str] = Counter()
        #: Which rows have a record, how many items were too rare, and the undated records.
        self.has_records = np.zeros(len(cohort), bool)
        self.n_rare = 0
        self.undated: dict[Series, int] = {}

    def block(self, outcomes: Sequence[str]) -> FrameBlock:
        spent: set[Series] = set()
        for item in self.items:
            codes = (s.code for s in item.pieces if not (item.stem or item.kind))
            names = {*map(folded, (item.name, item.code, *codes))}
            names.add(item.code.removeprefix("concept "))
            trained = self._trained.get(item.code, [])
            as_outcome = [v for v in trained if v.summary and v.summary.statistic == "outcome"]
            predictors = [each for each in trained if each not in as_outcome]
            is_named = any(matches(n, folded(each)) for each in outcomes for n in names)
            is_wanted = is_named or bool(as_outcome)
            # Its column has the name or the code by which it was asked for.
            asked = (each for each in outcomes if folded(each) in names and each not in self._taken)
            name = as_outcome[0].name if as_outcome else next(asked, item.name)
            if is_wanted and not self._add_outcome(item, name, as_outcome, bool(predictors)):
                spent.update(item.pieces)
                continue
            if predictors:
                self._add_as_trained(item, predictors)
            else:
                self._add(item, is_outcome=is_wanted)
        self._drop_needless_stems()
        # A stem and its codes have the same records.
        tied = {item.code for item in self.items if not spent.isdisjoint(item.pieces)}
        for at, each in enumerate(self._variables):
            if each.summary and each.summary.code in tied:
                self._variables[at] = replace(each, set_aside=OF_THE_OUTCOME)
        self._reader.report()
        if self._conflicts:
            checks.mended(
                "conflicting-answers",
                f"In {listing(self._conflicts)}, a person's last records have different results at "
                f"one time, which counted as unknown ({counted(self._conflicts.total(), 'row')}).",
                columns=self._conflicts,
            )
        columns = {each.name: self._columns[each.name] for each in self._variables}
        frame = pd.DataFrame(columns, pd.RangeIndex(len(self._cohort)), copy=False)
        return FrameBlock(frame, self._variables)

    def _sizes(self, item: Item) -> dict[Series, int]:
        """Of the records that may predict."""
        trained = (each.summary for each in self._trained.get(item.code, []))
        if checks.is_as_is(UNDATED, item.name) or any(s and s.with_undated for s in trained):
            return item.sizes(Phase.USED, Phase.UNDATED)
        self.undated |= item.sizes(Phase.UNDATED)
        return item.sizes(Phase.USED)

    def _records(self, item: Item, sizes: Mapping[Series, int]) -> Records:
        return self._gathered.records_in([item.pieces[each] for each in sizes])

    def _every_item(self) -> Iterator[tuple[str, pa.Array]]:
        for item in self.items:
            if sizes := {s: n for s, n in self._sizes(item).items() if s.table.layout.value}:
                yield item.name, self._records(item, sizes).values

    def _n_people(self, rows: Any) -> int:
        has = np.zeros(self.n_people, bool)
        has[self._persons[rows]] = True
        return int(has.sum())

    def _history(
        self, item: Item, sizes: Mapping[Series, int], records: Records, trained: Field
    ) -> History:
        said = self._entries.get(folded(item.name)) or self._entries.get(item.code) or Field()
        said = replace(said, is_listed=bool(said.choices), multiple=None).over(trained)
        tables = [each.table for each in sizes]
        if tables and all(t.source.typed.intersection(t.layout.value) for t in tables):
            said = replace(said, decimal=".")
        source = tables[0].source if tables else _NO_SOURCE
        # --missing may name the item, a summary of it, or the records' column of values.
        aliases = [f"{item.name}_{each}" for each in ("last", "lowest", "highest", "mean")]
        aliases += [item.code, *(name for each in tables for name in each.layout.value)]
        own = [code for name in aliases for code in self._missing.only_of(name)]
        said = replace(said, missing=tuple(dict.fromkeys([*(said.missing or ()), *own])))
        limits = [each for name in (item.name, *aliases) for each in self._missing.limits_of(name)]
        summaries = (each.summary for each in self._trained.get(item.code, []) if each.summary)
        limits += [limit for each in summaries for limit in each.limits]
        results = self._reader.read(item.name, records, source, said, sorted(set(limits)))
        history = History(records, results, len(self._cohort))
        ask_about_labels(item, sizes)
        if history.is_number and not history.is_code:
            # Records with no result often have no unit, or another.
            has_result = np.append(0, np.cumsum(~np.isnan(results.values)))
            n_results = np.diff(has_result[np.cumsum([0, *sizes.values()])])
            unit = unit_among(item, {s: n for s, n in zip(sizes, n_results, strict=True) if n})
            variable = replace(results.variable, unit=results.variable.unit or unit)
            history = replace(history, results=results._replace(variable=variable))
        if said.wording:
            item.wording = said.wording
        return history

    def _summary(self, item: Item, history: History) -> RecordSummary:
        has = history.recorded() if history.is_code else history.count
        return RecordSummary(
            item.name,
            item.code,
            "last",
            self._window,
            share=float(f"{np.mean(has > 0):.1g}"),
            missing=history.results.missing,
            limits=history.results.limits,
            with_undated=bool(np.isinf(history.records.times).any()),
        )

    def _add(self, item: Item, *, is_outcome: bool) -> None:
        if not (sizes := self._sizes(item)):
            return
        records = self._records(item, sizes)
        self.has_records[records.rows] = True
        if len(records.rows) < self.fewest or self._n_people(records.rows) < self.fewest:
            self.n_rare += 1
            return
        history = self._history(item, sizes, records, Field())
        statistics, base = list(history.statistics(self.fewest)), self._summary(item, history)
        if not (history.is_code or self._n_people(history.count > 0) >= self.fewest):
            if self._n_people(records.rows[history.is_bare]) < self.fewest:
                self.n_rare += 1
                return
            statistics = [("recorded", None)]  # A few of a code's records may have a value.
        if history.is_number and not history.is_timed and ("mean", None) in statistics:
            _ask_about_repeats(item)
        is_only = len(statistics) == 1
        for statistic, answer in statistics:
            summary = replace(base, statistic=statistic, answer=answer)
            name = f"{item.name}___{answer}" if answer else f"{item.name}_{statistic}"
            if is_only and not (answer or is_outcome or item.name in self._taken):
                name = item.name
            if name in self._taken:
                if self._trained:  # The model's own column has that name.
                    continue
                raise InputError(
                    f'The records would make a column "{name}", which the data has. Rename that.'
                )
            self._put(
                name, summary, history, wording_of(item.wording, summary, history, is_only=is_only)
            )

    def _add_as_trained(self, item: Item, trained: Sequence[Variable]) -> None:
        sizes = self._sizes(item)
        records = self._records(item, sizes)
        self.has_records[records.rows] = True
        history = self._history(item, sizes, records, _as_trained(trained))
        share = self._summary(item, history).share
        for each in trained:
            assert each.summary
            self._put(each.name, replace(each.summary, share=share), history, None)

    def _add_outcome(
        self, item: Item, name: str, trained: Sequence[Variable], predicts: bool
    ) -> bool:
        """Whether it is what follows the index date, so that earlier records may predict it."""
        is_later = predicts or bool(item.sizes(Phase.LATER))
        if trained and trained[0].summary:
            is_later = trained[0].summary.window.index_date is not None
        sizes = item.sizes(Phase.LATER) if is_later else item.sizes(*Phase)
        said = _as_trained(trained) if trained else Field()
        history = self._history(item, sizes, self._records(item, sizes), said)
        window = self._window if is_later else Window()
        summary = self._summary(item, history)
        summary = replace(summary, statistic="outcome", window=window, with_undated=False)
        self._put(name, summary, history, item.wording)
        is_unknown = np.zeros(len(self._cohort), bool)
        if history.is_code and is_later:
            unplaced = self._records(item, item.sizes(Phase.UNDATED, Phase.INDEX_DAY))
            is_unknown[unplaced.rows] = self._columns[name][unplaced.rows] == 0
            if item.sizes(Phase.USED, Phase.EARLIER):
                checks.caution(
                    "records",
                    f'People who had "{name}" before the index date were kept, and are cases only '
                    "if it was recorded again. To predict its first record, take them out.",
                )
        elif history.is_number and not history.is_code:
            is_unknown = history.has_several  # The mean of 0 and 1 is no outcome.
            self._conflicts += Counter({name: int(is_unknown.sum())})
        if is_unknown.any():
            self._columns[name] = np.where(is_unknown, np.nan, self._columns[name])
        kind = history.variable(name, summary, self._columns[name]).kind
        self._variables[-1] = replace(self._variables[-1], kind=kind, set_aside=OF_THE_OUTCOME)
        if self._window.index_date:
            what = "whether it has a record" if history.is_code else "its last record"
            after = (
                " at any time after the index date"
                if is_later
                else ", as none follows the index date"
            )
            checks.mended("records", f'"{name}" was taken from the records: {what}{after}.')
        return is_later

    def _put(self, name: str, summary: RecordSummary, history: History, text: str | None) -> None:
        if len(self._cohort) * len(self._columns) >= limits.MAX_CELLS:
            raise InputError(
                f"The records' summaries are past the limit of {limits.MAX_CELLS:,} cells. Export "
                "fewer items or people."
            )
        values = history.column(summary)
        variable = history.variable(name, summary, values)
        if summary.statistic in ("last", "outcome") and not history.is_number:
            self._conflicts += Counter({summary.item: int(history.has_several.sum())})
        said = self._entries.get(folded(name)) if name != summary.item else None
        reason = (said or self._entries.get(folded(summary.item)) or Field()).set_aside
        if variable.set_aside not in (None, CONSTANT):
            reason = reason or variable.set_aside
        elif not reason and _is_constant(np.asarray(values)):
            reason = CONSTANT
        wording = (said and said.wording) or (text if text != name else variable.wording)
        if summary.statistic == "chose":
            variable = replace(variable, option_of=summary.item)
        self._variables.append(replace(variable, wording=wording, set_aside=reason or None))
        self._columns[name] = values
        self._taken.add(name)

    def _drop_needless_stems(self) -> None:
        """Where everyone under a stem has the same code, the code says more."""
        summaries = ((each.summary, each.name) for each in self._variables if each.summary)
        made = {each.code: name for each, name in summaries if each.statistic == "recorded"}
        needless = {
            made[stem]
            for item in self.items
            if (stem := folded(item.stem)) != item.code and stem not in self._trained
            if {stem, item.code} <= made.keys()
            if (self._columns[made[stem]] == self._columns[made[item.code]]).all()
        }
        self._variables = [each for each in self._variables if each.name not in needless]


def _is_constant(values: NDArray[Any]) -> bool:
    given = values[pd.notna(values)]
    return bool((given == given[:1]).all())


def _as_trained(trained: Sequence[Variable]) -> Field:
    """What a model's summaries of one item say of its values."""
    by_statistic = {each.summary.statistic: each for each in trained if each.summary}
    first = next(each.summary for each in trained if each.summary)
    said = Field(missing=first.missing, trained=Variable(first.item, Kind.NUMERIC))
    if "chose" in by_statistic:
        return replace(said, kind=Kind.NOMINAL)
    own = by_statistic.get("last") or by_statistic.get("outcome")
    if own and (own.choices or len(by_statistic) == 1) and own.kind is not Kind.NUMERIC:
        is_a_number = own.kind is Kind.BINARY and all(
            label == str(code) and not isinstance(code, str) for code, label in own.choices.items()
        )
        choices = None if is_a_number else own.choices or None
        return replace(said, kind=own.kind, choices=choices, trained=own)
    if not (own or by_statistic.keys() & OF_NUMBERS):
        return said
    spans = [v.span for s, v in by_statistic.items() if v.span and s not in ("change", "count")]
    span = (min(low for low, _ in spans), max(high for _, high in spans)) if spans else None
    return replace(said, kind=Kind.NUMERIC, trained=Variable(first.item, Kind.NUMERIC, span=span))


def _ask_about_repeats(item: Item) -> None:
    checks.stop(
        UNDATED,
        f'People have several values of "{item.name}", and no time says which came before the '
        "prediction. If a column has the time, name it with --record-column time=COLUMN.",
        columns=[item.name],
        as_is="If all were known at the moment of prediction",
    )
