"""R's .rds and .RData files. They are parsed as data, so nothing in them is run.

rdata's own conversion drops the labels of plain vectors, so the parsed objects are read here.
"""

import bz2
import gzip
import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cohortsift.cohort import Kind
from cohortsift.errors import InputError
from cohortsift.readers.columns.faults import unreadable
from cohortsift.readers.columns.numbers import number
from cohortsift.readers.formats.frames import sheet_of_columns
from cohortsift.readers.formats.labels import R_DATES, date_unit_of, labelled_column
from cohortsift.readers.formats.text import content_of
from cohortsift.readers.sheet import Column, Field, Sheet, check_size
from cohortsift.silence import silenced

_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_VECTORS = ("LGL", "INT", "REAL", "STR")
_MISSING_INTEGER64 = np.iinfo(np.int64).min


class _Object:
    """A parsed object of R, with its attributes by name."""

    def __init__(self, parsed: Any, encoding: str) -> None:
        self._parsed, self._encoding = parsed.referenced_object or parsed, encoding
        self.type: str = self._parsed.info.type.name
        self.attributes = dict(self._pairs(self._parsed.attributes))

    def _pairs(self, link: Any) -> Iterator[tuple[str, "_Object"]]:
        while link is not None and link.info.type.name == "LIST":
            if link.tag is not None:
                symbol = link.tag.referenced_object or link.tag
                yield self._text(symbol.value) or "", _Object(link.value[0], self._encoding)
            link = link.value[1]

    def _text(self, parsed: Any) -> str | None:
        from rdata.parser import CharFlags

        if parsed.value is None:
            return None
        flags = parsed.info.gp
        # R itself reads what it calls latin1 as cp1252.
        declared = "cp1252" if flags & CharFlags.LATIN1 else self._encoding
        return str(parsed.value, "utf-8" if flags & CharFlags.UTF8 else declared)

    def members(self) -> list[tuple[str, "_Object"]]:
        """Of a list, a data frame or a workspace. Those with no name get their position."""
        if self.type != "VEC":
            return list(self._pairs(self._parsed))
        names = self.get("names") or [None] * len(self._parsed.value)
        return [
            (name or str(at), _Object(each, self._encoding))
            for at, (name, each) in enumerate(zip(names, self._parsed.value, strict=True), start=1)
        ]

    def values(self) -> Any:
        """A vector's values, with NaN or None for NA."""
        held = self._parsed.value
        if self.type == "STR":
            return np.array([self._text(each) for each in held], object)
        if "integer64" in self.get("class"):
            whole = np.asarray(held, float).view(np.int64)
            return np.where(whole == _MISSING_INTEGER64, np.nan, whole.astype(object))
        if self.type == "LGL":
            return np.ma.filled(held.astype(object), np.nan)
        # R's NA is a signalling NaN, which would make any arithmetic warn.
        numbers = np.ma.filled(held.astype(float), np.nan)
        return np.where(np.isnan(numbers), np.nan, numbers)

    def get(self, attribute: str) -> list[Any]:
        found = self.attributes.get(attribute)
        return found.values().tolist() if found and found.type in _VECTORS else []


def read_r_file(path: Path, encoding: str | None) -> dict[str, Sheet]:
    """The data frames and matrices in the file, by name."""
    from cohortsift.readers.formats.r_parser import parse

    try:
        with path.open("rb") as file:
            content = content_of(path, _COMPRESSIONS.get(file.read(2), open))
        with silenced():  # Of suffixes, which R itself ignores.
            parsed = parse(bytes(content))
        whole = _Object(parsed.object, encoding or parsed.extra.encoding or "utf-8")
        sheets = {name: _sheet(each, path.name) for name, each in _tables(path.stem, whole, 2)}
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"The text in {path.name} cannot be read ({error}). Name its encoding, as in "
            "--encoding cp1252, or save it again in R."
        ) from None
    except Exception as error:  # The parser raises whatever a damaged file leads it to.
        raise InputError(
            f"{path.name} cannot be read as an R file ({error or type(error).__name__}). "
            "In R, save the data frame alone with saveRDS()."
        ) from None
    if not sheets:
        raise InputError(
            f"{path.name} holds no data frame or matrix. In R, save one with "
            "saveRDS(as.data.frame(x), file)."
        )
    return sheets


def _tables(name: str, found: _Object, depth: int) -> Iterator[tuple[str, _Object]]:
    """Also those in a list, but not the copies that a fitted model keeps."""
    classes = found.get("class")
    if "data.frame" in classes or (found.type in _VECTORS and len(found.get("dim")) == 2):
        yield name, found
    elif depth and not classes:
        for inner, member in found.members():
            yield from _tables(inner if depth == 2 else f"{name}${inner}", member, depth - 1)


def _sheet(table: _Object, source: str) -> Sheet:
    if table.type == "VEC":
        members, row_names = table.members(), table.get("row.names")
        # R stores the row names 1 to n as NA and n.
        is_compact = len(row_names) == 2 and pd.isna(row_names[0])
        n_rows = int(abs(row_names[1])) if is_compact else len(row_names)
    else:
        members = [("", table)]
        row_names = _dimension_names(table, 0)
        n_rows = int(table.get("dim")[0])
    # The foreign package keeps the wording with the frame, and haven and Hmisc with each column.
    wordings = dict(enumerate(table.get("variable.labels") or table.get("var.labels")))
    check_size(source, n_rows, int(table.get("dim")[1]) if table.type != "VEC" else len(members))
    columns = [
        column
        for at, (name, vector) in enumerate(members)
        for column in _columns(name, vector, n_rows, wordings.get(at))
    ]
    if row_names and isinstance(row_names[0], str):
        columns.append(Column.of("row names", row_names).described(Field(kind=Kind.ID)))
    return sheet_of_columns(columns, n_rows, source)


def _dimension_names(matrix: _Object, axis: int) -> list[Any]:
    names = matrix.attributes.get("dimnames")
    found = names.members()[axis][1] if names else None
    return found.values().tolist() if found and found.type == "STR" else []


def _columns(name: str, vector: _Object, n_rows: int, wording: str | None) -> list[Column]:
    """One, or several for a matrix such as survival's Surv."""
    if vector.type not in _VECTORS:
        fault = InputError(f'Column "{name}" holds lists. In R, make a plain column of it.')
        return [unreadable(Column.of(name, [""] * n_rows), fault)]
    values = vector.values()
    wording = next(iter(vector.get("label")), wording)
    if len(values) == n_rows and name:
        return [_column(name, pd.Series(values), vector, wording)]
    matrix = values.reshape(int(vector.get("dim")[1]), n_rows)
    parts = _dimension_names(vector, 1) or [f"V{at + 1}" for at in range(len(matrix))]
    return [
        _column(f"{name}.{part}" if name else part, pd.Series(each), vector, None)
        for part, each in zip(parts, matrix, strict=True)
    ]


def _column(name: str, values: pd.Series, vector: _Object, wording: str | None) -> Column:
    classes = vector.get("class")
    if "factor" in classes:
        values = _factor(values, vector.get("levels"), ordered="ordered" in classes)
    date_unit = next(filter(None, (date_unit_of(each, R_DATES) for each in classes)), None)
    named = vector.attributes.get("labels") or vector.attributes.get("value.labels")
    labels = dict(zip(named.values().tolist(), named.get("names"), strict=False)) if named else {}
    missing = [(each, each) for each in vector.get("na_values")]
    missing += [(ends[0], ends[1])] if (ends := vector.get("na_range")) else []
    return labelled_column(name, values, wording, labels, missing, date_unit)


def _factor(codes: pd.Series, levels: list[str | None], *, ordered: bool) -> pd.Series:
    """R makes a factor of any text, so one with no order is judged by its words, as text is."""
    texts = codes.map(dict(enumerate(levels, start=1)))
    known = [level for level in dict.fromkeys(levels) if level]
    if ordered or all(number(level) is not None for level in known):
        return pd.Series(pd.Categorical(texts.where(texts.isin(known)), known, ordered=ordered))
    return texts.astype(object)
