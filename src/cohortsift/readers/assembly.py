"""From a sheet to a cohort: the steps that every format of table shares."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Block, Cohort, FrameBlock, Kind, Variable
from cohortsift.errors import InputError, listing
from cohortsift.readers.codebooks.codebook import describe_columns
from cohortsift.readers.columns.detection import report_limits
from cohortsift.readers.columns.faults import unreadable, warn_of_unreadable
from cohortsift.readers.columns.identifiers import is_identifier, person_columns
from cohortsift.readers.columns.interpret import interpret
from cohortsift.readers.columns.missing import (
    Limit,
    MissingCodes,
    beyond,
    for_other_names,
    report_impossible,
    without_missing,
)
from cohortsift.readers.columns.multiselects import (
    expect_indicators,
    fill_unticked,
    split_multiselects,
)
from cohortsift.readers.columns.names import set_aside_names
from cohortsift.readers.columns.numbers import number
from cohortsift.readers.columns.suspects import ask_about, report_unlisted, suspects_in, unlisted_in
from cohortsift.readers.columns.ticks import read_flags
from cohortsift.readers.genotypes.extract import extract_genotypes
from cohortsift.readers.sheet import Column, Field, Sheet
from cohortsift.settings import ReadOptions


def assemble(
    sheet: Sheet, entries: Mapping[str, Field], expected: Mapping[str, Field], options: ReadOptions
) -> Cohort:
    """A codebook's ``entries`` override the file's own labels, and those override ``expected``."""
    if not len(sheet.rows):
        raise InputError(f"There are no rows under the header of {sheet.source}.")
    trained = ((name, each.trained) for name, each in expected.items())
    respelled = {each.name: name for name, each in trained if each and each.name != name}
    missing = MissingCodes.of([*options.missing, *for_other_names(options.missing, respelled)])
    headers, renamed = sheet.names, sheet.number_repeated_names()
    describe_columns(sheet, entries)
    sheet.columns = [
        replace(each, field=each.field.over(expected[each.name])) if each.name in expected else each
        for each in sheet.columns
    ]
    _mark_identifiers(sheet, options.ids)
    set_aside_names(sheet)
    genotypes = _extract_genotypes(sheet, options, missing)
    names = set(sheet.names)
    _report_renamed(sheet.source, headers, [name for name in renamed if name in names])
    read_flags(sheet, expected, missing)
    _blank_missing(sheet, missing)
    fill_unticked(sheet)
    expect_indicators(sheet, {**expected, **entries})
    split_multiselects(sheet, options.decimal)
    made = set(sheet.names) - names
    describe_columns(sheet, {name: each for name, each in entries.items() if name in made})
    if repeated := _repeated(sheet.names):
        raise InputError(
            f"More than one column of {sheet.source} is named {listing(repeated)}. Rename them."
        )
    blocks = (_frame_block(sheet, options, missing), *genotypes) if sheet.columns else genotypes
    return Cohort(blocks, sheet.id_columns, sheet.format, rows_left_out=sheet.rows_left_out)


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def _report_renamed(source: str, headers: Sequence[str], renamed: Sequence[str]) -> None:
    if not renamed:
        return
    repeats = f"More than one column of {source} is named {listing(_repeated(headers))}."
    if any(number(name) is not None for name in headers):
        raise InputError(f"{repeats} If the first row is no header, add one; else rename them.")
    checks.mended(
        "repeated-name",
        f"{repeats} All were kept, the later ones as {listing(renamed)}.",
        columns=renamed,
    )


def _mark_identifiers(sheet: Sheet, given: Sequence[str]) -> None:
    names = set(sheet.names)
    sheet.id_columns = tuple(name for name in given if name in names) or sheet.id_columns
    found = []
    for at, column in enumerate(sheet.columns):
        if column.name in sheet.id_columns or is_identifier(column, first=at == 0):
            sheet.columns[at] = column.described(Field(kind=Kind.ID))
            found.append(column)
    sheet.id_columns = sheet.id_columns or person_columns(sheet, found)


def _extract_genotypes(
    sheet: Sheet, options: ReadOptions, missing: MissingCodes
) -> tuple[Block, ...]:
    described = {
        at
        for at, said in enumerate(column.field for column in sheet.columns)
        if said.choices or said.set_aside or said.kind not in (None, Kind.GENOTYPE)
    }
    extracted = extract_genotypes(
        sheet.columns,
        options,
        missing=[*missing.everywhere, *sheet.missing_codes],
        keep=described,
        source=sheet.source,
    )
    for at, fault in extracted.faults.items():
        sheet.columns[at] = unreadable(sheet.columns[at], fault)
    sheet.columns = [each for at, each in enumerate(sheet.columns) if at not in extracted.positions]
    return extracted.blocks


def _blank_missing(sheet: Sheet, missing: MissingCodes) -> None:
    """Record 9 is still a record under --missing 9."""
    sheet.columns = [
        without_missing(column, [])
        if column.field.kind is Kind.ID
        else without_missing(column, missing.to_blank(column), sheet.missing_codes)
        for column in sheet.columns
    ]


def _frame_block(sheet: Sheet, options: ReadOptions, missing: MissingCodes) -> FrameBlock:
    values, variables = {}, []
    for column in sheet.columns:
        read, variable = interpreted(column, sheet)
        limits = _limits_of(column, variable, read, missing)
        if limits and (is_beyond := beyond(column.name, read, limits, sheet.impossible)).any():
            column = column.blanked(is_beyond)
            read, variable = interpreted(column, sheet)
        suspects = suspects_in(read, variable, column.field)
        is_real = checks.is_as_is("missing-codes", column.name)
        if suspects and options.accept_missing_codes and not is_real:
            sheet.suspects[column.name] = suspects
            read, variable = interpreted(without_missing(column, [*map(str, suspects)]), sheet)
        elif suspects:
            ask_about(column.name, suspects, read)
        is_all_listed = {"", *map(str, variable.choices)}.issuperset(column.cells)
        if column.field.choices and not (column.field.trained or is_all_listed):
            unlisted = [each for each in unlisted_in(read, variable) if each not in suspects]
            if unlisted:
                report_unlisted(variable, column.field, unlisted)
        values[column.name] = read
        variables.append(variable)
    report_reading(sheet, variables)
    return FrameBlock(_frame_of(values), variables)


def _limits_of(column: Column, variable: Variable, read: Any, missing: MissingCodes) -> list[Limit]:
    """Answers that are to be recoded meet theirs afterwards, as those are in the model's codes."""
    trained = column.field.trained
    is_idle = variable.kind is Kind.ID or (read.dtype.kind != "f" and not variable.fault)
    if is_idle and not trained and column.name in dict(missing.limits):
        raise InputError(f'--missing sets a limit for "{column.name}", which is no measurement.')
    return [] if is_idle or (trained and trained.to_recode) else missing.limits_of(column.name)


def _frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Left to itself, pandas would copy the numbers three times."""
    numbers = {name: each for name, each in columns.items() if each.dtype == float}
    others = pd.DataFrame({name: each for name, each in columns.items() if name not in numbers})
    if not numbers:
        return others
    frame = pd.DataFrame(np.array([*numbers.values()]).T, columns=[*numbers], copy=False)
    return pd.concat([frame, others], axis=1)[[*columns]]


def report_reading(sheet: Sheet, variables: Sequence[Variable]) -> None:
    """What was mended in the values, and what could not be read."""
    if sheet.non_answers:
        names = dict.fromkeys(name for each in sheet.non_answers.values() for name in each)
        checks.mended(
            "non-answers",
            f"Counted {listing(sheet.non_answers)} as no answer in {listing(names)}.",
            columns=names,
        )
    report_impossible(sheet.impossible)
    kept = {each.name for each in variables if not each.set_aside}
    report_limits({name: n for name, n in sheet.beyond_limits.items() if name in kept})
    warn_of_unreadable(sheet.source, variables)


def interpreted(column: Column, sheet: Sheet) -> tuple[Any, Variable]:
    try:
        return interpret(column, sheet)
    except InputError as fault:
        return interpret(unreadable(column, fault), sheet)
