"""``with_records``: the people, with a few columns for each item of their records."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind, Variable
from cohortsift.cohort.variable import Window
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers.columns.missing import MissingCodes, matches
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.formats.frames import sheet_of_frame
from cohortsift.readers.records.gathering import Gathering, RecordTable
from cohortsift.readers.records.items import icd_parts
from cohortsift.readers.records.layouts import Layout, given_roles, layout_of
from cohortsift.readers.records.people import Roster, is_moment, with_index
from cohortsift.readers.records.sources import Source
from cohortsift.readers.records.summaries import OF_NUMBERS
from cohortsift.readers.records.times import HOUR, Phase, offset_in
from cohortsift.readers.records.widening import UNDATED, Widening
from cohortsift.readers.rows.join import with_ids
from cohortsift.readers.sheet import Field, Sheet
from cohortsift.settings import ReadOptions

INDEX_DAY = "index-day"
#: Records were cut off before they were exported if most people's run this far towards the last.
_NEAR_THE_END = 0.9
_KNOWN = "known at the moment of prediction"


def with_records(
    cohort: Cohort,
    own: tuple[Sheet, Layout] | None,
    options: ReadOptions,
    entries: Mapping[str, Field],
    like: Sequence[Variable],
    outcomes: Sequence[str],
    frames: Mapping[Path, pd.DataFrame],
) -> tuple[Cohort, list[str]]:
    """The cohort, and the other names that options may use. ``own`` is the data, if it is long."""
    is_new = any(each.summary for each in like)
    files = {path.resolve(): path for path in options.records if path not in frames}.values()
    sources = [Source.of_file(path, options) for path in files]
    sources += [Source.of_sheet(sheet_of_frame(each, str(name))) for name, each in frames.items()]
    tables = _tables(cohort, own, sources, options, is_new=is_new)
    window, index = _window(options, like), None
    if window.index_date:
        cohort, index = with_index(cohort, window.index_date, options)
    wanted = _items_among(outcomes, cohort, like)
    gathered = Gathering(window, index, _test_for(wanted) if wanted else None)
    for table in tables:
        roster = Roster(cohort, table.layout.person, table.source.name)
        _ask_about_stays(cohort, table, roster, options)
        gathered.add(table, roster)
        roster.ask_about_strangers(may_lack=is_new)
        cohort = with_ids(cohort, roster.key)
    if not index:
        window = _where_they_end(tables, gathered, len(cohort))
    widening = Widening(cohort, gathered, window, options, entries, like)
    block = widening.block(wanted)
    _refuse_codes_of_no_record(block.variables, options)
    _report(gathered, widening, window, is_new=is_new)
    if not is_new:
        _describe(block.variables)
    if not (block.variables or is_new):
        raise InputError(
            f"No item is left in the records of {counted(widening.fewest, 'person', 'people')} or "
            f"more. {_account(gathered, widening, window)} Check --index-date, --look-back and "
            f"the columns: {tables[0].layout}."
        )
    names = [text for item in widening.items for text in (item.name, item.code)]
    names += [name for each in tables for name in (*each.layout.person, *each.layout.value)]
    read = tuple(dict.fromkeys([*cohort.sources, *files]))
    return replace(cohort, blocks=(*cohort.blocks, block), sources=read), names


def _refuse_codes_of_no_record(variables: Sequence[Variable], options: ReadOptions) -> None:
    named = MissingCodes.of(options.missing).patterns
    for each in variables:
        if each.name in named and each.summary and each.summary.statistic in ("count", "change"):
            raise InputError(
                f'--missing applies to the records, and "{each.name}" is worked out from them. '
                f'Name the item, "{each.item}".'
            )


def _tables(
    cohort: Cohort,
    own: tuple[Sheet, Layout] | None,
    sources: Sequence[Source],
    options: ReadOptions,
    *,
    is_new: bool,
) -> list[RecordTable]:
    names = [name for each in sources for name in each.names] + (own[0].names if own else [])
    # New tables are given the study's own answers too, and need not have those columns.
    given = given_roles(options.record_columns, None if is_new else names)
    tables = [RecordTable.of(Source.of_sheet(own[0]), own[1])] if own else []
    for source in sources:
        own_ids = [n for n in options.ids if n in source.names and n not in cohort.variables]
        ids = own_ids or cohort.id_columns
        of_people = [options.index_date] if options.index_date else []
        # Beside the record's own time it is the person's, but both may be called "date".
        dated = layout_of(source.name, source.head, given, ids, of_people)
        layout = dated if dated.time else layout_of(source.name, source.head, given, ids)
        tables.append(RecordTable.of(source, layout))
    for table in tables:
        standard = f" ({table.layout.standard})" * bool(table.layout.standard)
        checks.note("record-columns", f"In {table.source.name}{standard}: {table.layout}.")
    return tables


def _window(options: ReadOptions, like: Sequence[Variable]) -> Window:
    """New people's is the model's own, though their column may have another name."""
    trained = [v.summary.window for v in like if v.summary and v.summary.statistic != "outcome"]
    if not trained:
        if options.look_back and not options.index_date:
            raise InputError("--look-back counts back from the index date. Pass --index-date too.")
        return Window(options.index_date, options.look_back, checks.is_as_is(INDEX_DAY))
    if options.look_back not in (None, days := trained[0].look_back):
        own = f"a look-back of {days:g} days" if days else "no limit to its look-back"
        raise InputError(
            f"The model was trained with {own}, which it keeps. Leave out --look-back."
        )
    window = replace(trained[0], index_date=options.index_date or trained[0].index_date)
    return replace(window, with_index_day=window.with_index_day or checks.is_as_is(INDEX_DAY))


def _items_among(outcomes: Sequence[str], cohort: Cohort, like: Sequence[Variable]) -> list[str]:
    """The names and patterns of the outcome's columns that the people lack."""
    trained = (each.summary for each in like if each.summary and each.name not in cohort.variables)
    wanted = [text for s in trained if s.statistic == "outcome" for text in (s.item, s.code)]
    return wanted + [e for e in outcomes if not any(matches(n, e) for n in cohort.variables)]


def _test_for(wanted: Sequence[str]) -> Callable[[str], bool]:
    """Whether a record with some code or label may belong to one of those items."""

    # An item's name may end in its specimen or its code.
    wanted = [*wanted, *(re.sub(r" \([^()]*\)$", "", each) for each in wanted)]

    @cache
    def is_outcome(text: str) -> bool:
        spellings = {folded(text), text.removeprefix("concept ")}
        for stem, rest in filter(None, (icd_parts(text, "icd"), icd_parts(text, "icd9"))):
            spellings |= {folded(stem), folded(f"{stem}.{rest}")}
        # A number is named with its column, as in "itemid 50912".
        is_numbered = any(each.endswith(f" {text.strip()}") for each in wanted)
        return is_numbered or any(matches(n, folded(each)) for n in spellings for each in wanted)

    return is_outcome


def _ask_about_stays(
    cohort: Cohort, table: RecordTable, roster: Roster, options: ReadOptions
) -> None:
    """Dates tell a person's stays apart. Times since each admission do not."""
    is_dated = table.clock and table.clock.form == "dates"
    is_named = any(each.startswith("person") for each in options.record_columns)
    shared = [name for name in table.source.names if name in cohort.variables]
    stays = [n for n in shared if cohort.variables[n].kind is Kind.ID and n not in roster.key]
    if is_dated or is_named or not stays:
        return
    columns = [*table.layout.person, *stays]
    seen = {
        tuple(each.values())
        for batch in table.source.batches(columns)
        for each in pa.table(batch).group_by(columns).aggregate([]).to_pylist()
    }
    if roster.most_rows > 1 or len(seen) > len({each[: -len(stays)] for each in seen}):
        raise checks.question(
            "record-columns",
            "People have several stays, and it is not clear whose each record of "
            f"{table.source.name} is.",
            remedies=[
                checks.Remedy(f'To match them by "{name}"', {"record_columns": [f"person={name}"]})
                for name in (*stays, *table.layout.person)
            ],
        )


def _where_they_end(tables: Sequence[RecordTable], gathered: Gathering, n_rows: int) -> Window:
    """With no index date: the moment at which the export itself was cut off, if there is one."""
    latest = gathered.latest(n_rows)
    latest, clocks = latest[np.isfinite(latest)], [each.clock for each in tables if each.clock]
    if not len(latest):
        return Window()
    if all(each.form != "dates" for each in clocks) and latest.max() <= 0:
        return Window("0:00" if clocks[0].form == "offsets" else "0", with_index_day=True)
    in_hours = all(each.form == "offsets" or (each.unit or np.inf) <= HOUR for each in clocks)
    if in_hours and np.median(latest) >= _NEAR_THE_END * latest.max():
        return Window(f"{math.ceil(latest.max() / HOUR)}:00")
    names = [each.source.name for each in tables if each.clock]
    checks.stop(
        "no-index-date",
        f"The records of {listing(names, quote=False)} have times, and there is no index date to "
        "cut them off at. What was recorded after the moment of prediction would make the model "
        "look better than it is.",
        remedies=[checks.Remedy("To name each person's moment", {"index_date": "COLUMN"})],
        as_is=f"If every record was {_KNOWN}",
    )
    return Window()


def _account(gathered: Gathering, widening: Widening, window: Window) -> str:
    """What was used and what was cut off, as the methods tell it."""
    counts, n_undated = gathered.counts, sum(widening.undated.values())
    n_used, moment = counts[Phase.USED], window.index_date or ""
    if not n_undated:
        n_used += counts[Phase.UNDATED]
    moment = moment if is_moment(moment) else f'each person\'s "{moment}"'
    if not gathered.index:
        used = f"All {counted(n_used, 'record')} were used"
        used += f", as they end by {moment}, which is the moment of prediction" * bool(
            window.index_date
        )
    elif window.look_back:
        days = f"{window.look_back:,g} day{'s' * (window.look_back != 1)}"
        used = f"{counted(n_used, 'record')} of the {days} before {moment} were used"
    else:
        until = "from before" if offset_in(moment) is None else "up to"
        used = f"{counted(n_used, 'record')} {until} {moment} were used"
    if gathered.index and window.with_index_day:
        used += ", with those of the day itself"
    left_out = {
        "that came later": counts[Phase.LATER],
        "of the day itself": counts[Phase.INDEX_DAY],
        "that came earlier": counts[Phase.EARLIER],
        "of other people": gathered.n_of_others,
    }
    parts = [f"{n:,} {why}" for why, n in left_out.items() if n]
    account = f"{used}." + f" Left out were {listing(parts, quote=False)}." * bool(parts)
    return re.sub(r"\b(?:All )?(1 record\b[^.]*?) were", r"\1 was", account)


def _describe(variables: Sequence[Variable]) -> None:
    """For the methods. The terminal shows the summaries themselves."""
    made = {each.summary.statistic for each in variables if each.summary}
    sentences = []
    if "mean" in made:
        words = [text for statistic, text in OF_NUMBERS.items() if statistic in made]
        sentences += [
            f"Repeated measurements were summed up by their {listing(words, quote=False, most=6)}, "
            "which together counted as one pick."
        ]
    if "recorded" in made:
        sentences += ["A code counted as present if it was recorded, and else as absent."]
    if sentences:
        checks.report(checks.Check("records", "mended", " ".join(sentences)))


def _report(gathered: Gathering, widening: Widening, window: Window, *, is_new: bool) -> None:
    message = _account(gathered, widening, window)
    if (n_rare := widening.n_rare) and not is_new:
        few = counted(widening.fewest, "person", "people")
        message += f" {counted(n_rare, 'item')} that fewer than {few} had could not be picked."
    if n_without := int((~widening.has_records).sum()):
        message += (
            f" {n_without:,} of the {len(widening.has_records):,} rows had no record to use, which "
            "counted as no diagnosis and as unknown results."
        )
    remedy = checks.Remedy(f"If the day's own records were {_KNOWN}", {"as_is": [INDEX_DAY]})
    checks.mended("records", message, remedies=[remedy] * bool(gathered.counts[Phase.INDEX_DAY]))

    undated: Counter[RecordTable] = Counter()
    for series, n_records in widening.undated.items():
        undated[series.table] += n_records
    for table, n_records in undated.items():
        if table.clock:
            checks.mended(
                UNDATED,
                f"Left out {counted(n_records, 'record')} of {table.source.name} with no time "
                "that can be read, as they may have come later.",
                remedies=[checks.Remedy(f"If they were {_KNOWN}", {"as_is": [UNDATED]})],
            )
        else:
            checks.stop(
                UNDATED,
                f"The records of {table.source.name} have no time, so they cannot be cut off at "
                "the index date. If a column has it, name it with --record-column time=COLUMN.",
                as_is=f"If all were {_KNOWN}",
            )
