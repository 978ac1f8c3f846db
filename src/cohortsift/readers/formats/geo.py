"""GEO's series matrix: lines that describe the samples, and then a row a probe."""

import csv
import re
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cohortsift import checks
from cohortsift.cohort import Kind
from cohortsift.errors import InputError, listing
from cohortsift.readers.formats.delimited import split_text
from cohortsift.readers.formats.text import opener_of, text_in
from cohortsift.readers.formats.transposed import SAMPLE, transposed
from cohortsift.readers.sheet import Column, Field, Sheet
from cohortsift.settings import ReadOptions

_TABLE = re.compile(
    r'^"?!series_matrix_table_begin.*?\n(.*?)^"?!series_matrix_table_end', re.M | re.S
)
#: Titles and sources often spell the outcome out, and characteristics hold it under several names.
_DESCRIBES = "describes the sample in a GEO series"
_OWN_LINES = {"!Sample_title": "title", "!Sample_source_name_ch1": "source"}


def is_series_matrix(path: Path) -> bool:
    with suppress(OSError, EOFError, zlib.error), opener_of(path)(path, "rb") as file:
        return bool(file.read(16).lstrip(b'\xef\xbb\xbf"').startswith(b"!Series_"))
    return False


def read_series_matrix(path: Path, options: ReadOptions) -> Sheet:
    text = "\n".join(
        each.rstrip(" ") for each in text_in(path, options.encoding or "utf-8").splitlines()
    )
    if not (table := _TABLE.search(text)):
        raise InputError(f"{path.name} is cut short: its table has no end. Download it again.")
    with checks.quietly():  # The table's place in the file is no news.
        probes = split_text(table[1], path)
    samples = probes.names[1:]
    if len(probes.rows):
        sheet = transposed(probes)
    else:
        checks.warn(
            "geo",
            f"{path.name} holds no measurements, as is usual for sequencing. Add the series' table "
            "of counts with --join FILE --transpose.",
        )
        ids = Column.of(SAMPLE, samples).described(Field(kind=Kind.ID))
        sheet = Sheet(path.name, [ids], np.arange(len(samples)) + 2, id_columns=(SAMPLE,))
    lines = csv.reader(text[: table.start()].splitlines(), delimiter=probes.separator or "\t")
    described = _described([each for each in lines if each], samples, path)
    kept = sheet.columns[0].texts()
    columns = [
        Column.of(name, [cells.get(each, "") for each in kept]).described(
            Field(set_aside=_DESCRIBES)
        )
        for name, cells in described.items()
    ]
    if columns:
        checks.note(
            "geo",
            f"{listing(described, most=12)} can be the outcome or a confounder, and are no "
            "candidates. To make one a candidate, pass --include.",
            columns=described,
        )
    sheet.columns[1:1] = columns
    return replace(sheet, separator=None, missing_codes=frozenset({"null"}))


def _described(lines: list[list[str]], samples: list[str], path: Path) -> dict[str, dict[str, str]]:
    """By characteristic and sample. A sample that lacks one has its others moved up a line."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    n_lines = 0
    for key, *cells in lines:
        cells = cells[: len(samples)]
        if key == "!Sample_geo_accession" and cells != samples:
            raise InputError(
                f"The table in {path.name} has other samples than the lines above it, or in "
                "another order. Download it again."
            )
        if key in _OWN_LINES:
            found[_OWN_LINES[key]] = dict(zip(samples, cells, strict=False))
        elif key.startswith("!Sample_characteristics_"):
            n_lines += 1
            channel = "" if key.endswith("ch1") else f" ({key[-3:]})"
            for sample, cell in zip(samples, cells, strict=False):
                name, colon, value = map(str.strip, cell.partition(":"))
                name, value = (
                    (name.lower(), value) if colon else (f"characteristic {n_lines}", name)
                )
                if value:
                    own = found[f"{name} name" if name == SAMPLE else name + channel]
                    own[sample] = f"{own[sample]}; {value}" if sample in own else value
    return found
