"""Tables with a row a gene or protein and a column a sample."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers.columns.numbers import number
from cohortsift.readers.sheet import Column, Field, Sheet, check_size

SAMPLE = "sample"
_MARKER = re.compile(r"gene|probe|protein|transcript|metabolite|id_ref|symbol|mirna", re.IGNORECASE)
_ROWS_SEEN, _FEWEST_SAMPLES = 50, 5
#: Numbers that featureCounts and its kin put before the samples.
_ANNOTATION = re.compile(r"start|end|length|width|chr|entrez.*|gene.?(id|length)", re.IGNORECASE)
_TURN = checks.Remedy("To turn it", {"transpose": True})


def transposed(sheet: Sheet, id_name: str = SAMPLE) -> Sheet:
    """One column names the variables. Other columns without numbers describe them."""
    if not len(sheet.rows):
        raise InputError(f"There are no rows under the header of {sheet.source}.")
    # Names may be whole numbers, as Entrez's are, but never fractions.
    names = next((each for each in sheet.columns if not _has_fractions(each)), sheet.columns[0])
    rest = [each for each in sheet.columns if each is not names]
    samples = [each for each in rest if _is_sample(each)]
    if not samples:
        raise InputError(f"{sheet.source} has no column of numbers, so leave --transpose out.")
    if not names.filled().all():
        raise InputError(f"There is no name in {sheet.rows_with(names, [''])}. Add or delete it.")
    check_size(sheet.source, len(samples), len(sheet.rows))
    checks.note(
        "transposed",
        f"Read {sheet.source} with a column a sample: {counted(len(samples), 'sample')}.",
    )
    if others := [each.name for each in rest if not _is_sample(each)]:
        checks.note(
            "transposed", f"Left out {listing(others)} of {sheet.source}, as describing its rows."
        )
    cells, rows = np.transpose([each.texts() for each in samples]), np.arange(len(samples))
    ids = Column.of(id_name, [each.name for each in samples]).described(Field(kind=Kind.ID))
    columns = [ids, *map(Column.of, names.texts(), cells)]
    return replace(sheet, columns=columns, rows=rows + 2, id_columns=(id_name,))


def with_samples_in_rows(opened: Sequence[Sheet | Cohort], asked: bool) -> list[Sheet | Cohort]:
    """Turn each table whose headers are another file's ids, or else the first; or suggest it."""
    sheets = {at: each for at, each in enumerate(opened) if isinstance(each, Sheet)}
    found = {
        at: name
        for at, sheet in sheets.items()
        for other in opened
        if other is not sheet and (name := _column_with(sheet.names[1:], other))
    }
    if asked:
        # A series matrix is turned already.
        plain = [at for at, each in sheets.items() if each.id_columns != (SAMPLE,)]
        found = found or dict.fromkeys(plain[:1], SAMPLE)
        return [
            transposed(sheets[at], found[at]) if at in found else each
            for at, each in enumerate(opened)
        ]
    if found:
        raise checks.question(
            "transposed",
            f"{sheets[min(found)].source} has a column for each sample of the other file, where a "
            "row is expected.",
            remedies=[_TURN],
        )
    for sheet in filter(_looks_transposed, sheets.values()):
        checks.warn(
            "transposed", f"{sheet.source} seems to have a column a sample.", remedies=[_TURN]
        )
    return list(opened)


def _has_fractions(column: Column) -> bool:
    return any((number(each, ",") or 0) % 1 for each in column.cells[:_ROWS_SEEN])


def _is_sample(column: Column) -> bool:
    cells = set(column.cells[:_ROWS_SEEN]) - {"", "NA", "NaN", "null"}
    n_numbers = sum(number(each, ",") is not None for each in cells)
    return 2 * n_numbers >= len(cells) and not _ANNOTATION.fullmatch(column.name)


def _column_with(headers: Collection[str], other: Sheet | Cohort) -> str | None:
    """A column of ids, most of which are among the headers."""
    if isinstance(other, Sheet):
        columns = {each.name: each.cells for each in other.columns[:_ROWS_SEEN]}
    else:
        columns = dict(other.columns(other.id_columns[::-1]).items())
    wanted, n_rows = set(headers), len(other.rows if isinstance(other, Sheet) else other)
    for name, cells in columns.items():
        n_shared = len(wanted.intersection(cells))
        if n_shared >= max(_FEWEST_SAMPLES, len(cells) / 2) and 2 * len(set(cells)) > n_rows:
            return name
    return None


def _looks_transposed(sheet: Sheet) -> bool:
    first, *rest = sheet.columns
    return (
        _FEWEST_SAMPLES <= len(rest) < len(sheet.rows)
        and bool(_MARKER.match(first.name))
        and not _is_sample(first)
        and 2 * len(first.counts()) > len(sheet.rows)
        and all(map(_is_sample, rest[-_FEWEST_SAMPLES:]))
    )
