"""``read_cohort``: any file that we know, as a cohort."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind, Variable
from cohortsift.cohort.costs import Price
from cohortsift.cohort.table import as_pandas
from cohortsift.errors import InputError, listing, near_names
from cohortsift.readers.assembly import assemble
from cohortsift.readers.codebooks.codebook import (
    IN_MEMORY,
    Codebook,
    load_codebook,
    report_unmatched,
)
from cohortsift.readers.codebooks.corrections import corrected, report_stray_corrections
from cohortsift.readers.codebooks.xlsform import Form
from cohortsift.readers.columns.missing import MissingCodes
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.columns.suspects import as_missing_option, report_accepted
from cohortsift.readers.formats.frames import sheet_of_frame
from cohortsift.readers.formats.layout import drop_second_header
from cohortsift.readers.formats.qualtrics import is_qualtrics, read_qualtrics
from cohortsift.readers.formats.redcap.dictionary import Dictionary
from cohortsift.readers.formats.redcap.export import belongs_to, is_redcap, read_redcap
from cohortsift.readers.formats.redcap.timeline import read_events
from cohortsift.readers.formats.survey_tools import set_aside_metadata
from cohortsift.readers.formats.tables import read_sheet, require_file
from cohortsift.readers.formats.transposed import with_samples_in_rows
from cohortsift.readers.genotypes.extract import check_genotype_columns
from cohortsift.readers.genotypes.formats import read_genotypes
from cohortsift.readers.records.long_form import split_if_long
from cohortsift.readers.rows.join import join_cohorts
from cohortsift.readers.rows.stacked import Stack, unstack
from cohortsift.readers.rows.summaries import drop_summaries
from cohortsift.readers.sheet import Field, Sheet
from cohortsift.settings import READING, ReadOptions, flag_of, shows_options


@shows_options(READING)
def read_cohort(
    source: str | Path | pd.DataFrame,
    codebook: str | Path | pd.DataFrame | None = None,
    *,
    like: Sequence[Variable] = (),
    outcomes: Sequence[str] = (),
    **options: Any,
) -> Cohort:
    """Read a survey, a table or genotypes, in whichever format it has, with a row a response.

    A DataFrame may be pandas's or polars's.
    ``codebook`` gives the questions' wording and choices. ``like`` holds another cohort's
    variables: a few new rows cannot show a column's kind, so they are read as those were.
    ``outcomes`` names the items of a long table that are to be predicted, and so are not cut off.

    >>> frame = pd.DataFrame({"id": [1, 2, 3], "pain": ["Often", "Never", "Sometimes"]})
    >>> cohort = read_cohort(frame)
    >>> cohort.set_aside
    {'id': 'id'}
    >>> list(cohort.variable("pain").choices)
    ['Never', 'Sometimes', 'Often']
    """
    source, codebook = as_pandas(source), as_pandas(codebook)
    if not isinstance(source, str | PathLike | pd.DataFrame):
        raise InputError(f"The data must be a file or a DataFrame, not {type(source).__name__}.")
    in_memory = codebook if isinstance(codebook, pd.DataFrame) else None
    options, frames = records_apart(options)
    chosen = ReadOptions.of(codebook=codebook if in_memory is None else None, **options)
    chosen = chosen.model_copy(update={"records": (*chosen.records, *frames)})
    with checks.collecting(as_is=chosen.as_is) as found:
        cohort = _read(source, in_memory, like, outcomes, chosen, frames)
    return replace(cohort, checks=tuple(found))


def records_apart(
    options: Mapping[str, Any], key: str = "records"
) -> tuple[dict[str, Any], dict[Path, pd.DataFrame]]:
    """The options less any tables of records that are in memory; and those, each with a name."""
    given = options.get(key)
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        given = {f"DataFrame {number}": each for number, each in enumerate(listed, 1)}
    tables = {Path(str(name)): as_pandas(each) for name, each in given.items()}
    frames = {name: each for name, each in tables.items() if isinstance(each, pd.DataFrame)}
    files = {key: [each for name, each in tables.items() if name not in frames]}
    return {**options, **files} if frames else dict(options), frames


def _read(
    source: str | PathLike[str] | pd.DataFrame,
    in_memory: pd.DataFrame | None,
    like: Sequence[Variable],
    outcomes: Sequence[str],
    chosen: ReadOptions,
    frames: Mapping[Path, pd.DataFrame],
) -> Cohort:
    side_files = [path for path in (chosen.codebook, chosen.catalog, chosen.events) if path]
    for path in side_files:
        require_file(path)
    data = source if isinstance(source, pd.DataFrame) else Path(source)
    files = [data, *chosen.join]
    opened = with_samples_in_rows(list(_open(files, chosen)), chosen.transpose)
    given_book = chosen.codebook or in_memory
    book = {} if given_book is None else load_codebook(given_book, chosen.encoding)
    _recognise_surveys([each for each in opened if isinstance(each, Sheet)], book, chosen)
    stacks = [unstack(each) if isinstance(each, Sheet) else Stack({}) for each in opened]
    first, long = opened[0], None
    if isinstance(first, Sheet) and (split := split_if_long(first, chosen, like, outcomes)):
        # A summary of records has no imputations of its own.
        opened[0], stacks[0], long = split[0], Stack({}), (first, split[1])
    elif not (chosen.records or any(each.summary for each in like)):
        _refuse_options_of_records(chosen)

    sheets = [each for each in opened if isinstance(each, Sheet)]
    names = [name for sheet in sheets for name in sheet.names]
    entries, prices, described = _said_in(book, names, chosen)
    expected = _expected(like, names)
    parts = [
        assemble(each, entries, expected, chosen) if isinstance(each, Sheet) else each
        for each in opened
    ]
    parts = [stack.beside(part, chosen.decimal) for stack, part in zip(stacks, parts, strict=True)]
    names += [name for part in parts for name in part.variables]
    cohort = _joined(parts, files, names, chosen)
    # A model that picked nothing from the records has no window to cut new ones by.
    has_all = like and {*outcomes, *(each.name for each in like)} <= cohort.variables.keys()
    if long or (chosen.records and (chosen.index_date or not has_all)):
        from cohortsift.readers.records.joining import with_records

        cohort, items = with_records(cohort, long, chosen, entries, like, outcomes, frames)
        names += [*items, *cohort.variables]
        _check_ids(chosen, set(names))
    _check_missing(chosen, set(names), [each.name for each in like])
    names += long[0].names if long else []
    book_name = chosen.codebook.name if chosen.codebook else IN_MEMORY
    report_unmatched(book_name, described, [*dict.fromkeys(names)])
    report_stray_corrections(chosen.corrections, names)

    given = _as_read(chosen, sheets, frames)
    # A study file must not name the data alone, as if it could repeat the run with no codebook.
    repeatable = isinstance(data, Path) and in_memory is None and not frames
    return replace(
        cohort,
        sources=tuple(dict.fromkeys([*cohort.sources, *side_files])),
        read_with={"data": data, **given} if repeatable else given,
        prices=prices,
    )


def _said_in(
    book: Codebook, headers: Sequence[str], options: ReadOptions
) -> tuple[dict[str, Field], dict[str, Price], list[str]]:
    """Its entries and prices, as corrected; and those of its names that should be columns."""
    if isinstance(book, Dictionary):
        return *corrected({}, book.prices, options.corrections), []
    listed = book.fields(headers) if isinstance(book, Form) else book
    prices = {name: each.price for name, each in listed.items() if each.price}
    entries, prices = corrected(listed, prices, options.corrections)
    panels = {folded(each.panel) for each in prices.values()}  # One may have a row of its own.
    return entries, prices, [name for name in listed if folded(name) not in panels]


def _expected(like: Sequence[Variable], headers: Sequence[str]) -> dict[str, Field]:
    """What another cohort says of each column, in any letter case."""
    expected = {
        each.name: Field(kind=each.kind, choices=each.choices or None, trained=each)
        for each in like
        if each.kind is not Kind.GENOTYPE
    }
    spelled = {folded(name): said for name, said in expected.items()}
    rest = (name for name in headers if like and name not in expected)
    return expected | {name: spelled[folded(name)] for name in rest if folded(name) in spelled}


def _joined(
    parts: Sequence[Cohort],
    files: Sequence[Path | pd.DataFrame],
    names: Sequence[str],
    options: ReadOptions,
) -> Cohort:
    check_genotype_columns(sorted(set(names)), options)
    if not options.records:
        _check_ids(options, set(names))
    variables = (each for part in parts for each in part.variables.values())
    if options.region and not any(each.site and each.site.place for each in variables):
        raise InputError("--region needs positions, as in a PLINK, VCF or BGEN file. Leave it out.")
    cohort, *others = (
        replace(part, sources=part.sources or (file,)) if isinstance(file, Path) else part
        for part, file in zip(parts, files, strict=True)
    )
    for other in others:
        cohort = join_cohorts(cohort, other, options.ids)
    return cohort


def _as_read(
    options: ReadOptions, sheets: Sequence[Sheet], frames: Mapping[Path, pd.DataFrame]
) -> dict[str, Any]:
    """The options that would repeat the reading."""
    on_disk = tuple(path for path in options.records if path not in frames)
    given = options.model_copy(update={"records": on_disk}).model_dump(exclude_defaults=True)
    if suspects := {name: codes for sheet in sheets for name, codes in sheet.suspects.items()}:
        # Spelled out, the codes also hold for new rows that are too few to arouse suspicion.
        given["missing"] = (*options.missing, *starmap(as_missing_option, suspects.items()))
        report_accepted(suspects)
    return given


def _open(sources: Sequence[Path | pd.DataFrame], options: ReadOptions) -> Iterator[Sheet | Cohort]:
    for source in sources:
        if isinstance(source, pd.DataFrame):
            drop_summaries(sheet := sheet_of_frame(source))
            yield sheet
            continue
        require_file(source)
        genotypes = read_genotypes(source, options)
        yield read_sheet(source, options) if genotypes is None else genotypes


def _recognise_surveys(sheets: Sequence[Sheet], book: Codebook, options: ReadOptions) -> None:
    events = read_events(options.events, options.encoding) if options.events else []
    dictionary = book if isinstance(book, Dictionary) else None
    # If the dictionary fits no table, the first one says what is wrong.
    owners = [each for each in sheets if belongs_to(each, dictionary)] if dictionary else []
    for sheet in sheets:
        if is_qualtrics(sheet):
            read_qualtrics(sheet)
        elif sheet.separator or sheet.format == "Excel":
            drop_second_header(sheet)
        if dictionary and any(sheet is owner for owner in owners or sheets[:1]):
            read_redcap(sheet, dictionary, events)
        elif is_redcap(sheet):
            read_redcap(sheet, None, events)
            if dictionary or not book:
                checks.warn(
                    "no-codebook",
                    f"{sheet.source} looks like a REDCap export. Pass its data dictionary as "
                    "--codebook, for the wording, the choices and the branching logic.",
                )
        else:
            set_aside_metadata(sheet)


def _refuse_options_of_records(options: ReadOptions) -> None:
    for name in ("index_date", "look_back", "record_columns"):
        if getattr(options, name):
            raise InputError(
                f"{flag_of(name)} is for a long table of records, and the data is none. Add one "
                "with --records, or leave the option out."
            )


def _check_ids(options: ReadOptions, names: set[str]) -> None:
    for name in options.ids:
        if name not in names:
            raise InputError(f'The id "{name}" is not in the data.{near_names(name, names)}')


def _check_missing(options: ReadOptions, names: set[str], expected: Sequence[str]) -> None:
    (missing := MissingCodes.of(options.missing)).refuse_misspelt_limits(names)
    # New data need not have every column that the study's own codes were for.
    if patterns := missing.unused_patterns({*names, *expected}):
        raise InputError(
            f"--missing names {listing(patterns)}, which matches no column."
            + near_names(patterns[0], names)
        )
