"""SPSS, Stata and SAS files, which carry their own wording and choices."""

from pathlib import Path
from typing import Any

from cohortsift.cohort import Kind
from cohortsift.errors import InputError
from cohortsift.readers.formats.frames import sheet_of_columns
from cohortsift.readers.formats.labels import (
    SAS_DATES,
    SPSS_DATES,
    STATA_DATES,
    DateFormats,
    date_unit_of,
    labelled_column,
)
from cohortsift.readers.sheet import Field, Sheet, check_size
from cohortsift.settings import ReadOptions

#: SAS transport files hold zero as the smallest IBM float, 5.4e-79, and conversions inherit it.
_ZERO = 1e-78


def read_spss(path: Path, options: ReadOptions) -> Sheet:
    if path.suffix.lower() == ".por":
        return _read("read_por", path, SPSS_DATES)
    return _read("read_sav", path, SPSS_DATES, encoding=options.encoding, user_missing=True)


def read_stata(path: Path, options: ReadOptions) -> Sheet:
    return _read("read_dta", path, STATA_DATES, encoding=options.encoding)


def read_sas_transport(path: Path, options: ReadOptions) -> Sheet:
    if path.stat().st_size % 80:
        raise InputError(
            f"{path.name} ends inside an 80-byte record, so it was cut short. Copy it again."
        )
    return _read("read_xport", path, SAS_DATES, encoding=options.encoding)


def read_sas(path: Path, options: ReadOptions) -> Sheet:
    return _read("read_sas7bdat", path, SAS_DATES, options.catalog, encoding=options.encoding)


def _parse(reader: str, path: Path, **options: Any) -> Any:
    import pyreadstat

    try:
        return getattr(pyreadstat, reader)(str(path), **options)
    except Exception as error:  # Not every version of pyreadstat exports its errors.
        is_text = isinstance(error, UnicodeError) or "encoding" in str(error).lower()
        remedy = "Name its encoding: --encoding cp1252." if is_text else "Copy or export it again."
        raise InputError(f"{path.name} cannot be read ({error}). {remedy}") from None


def _read(
    reader: str, path: Path, date_formats: DateFormats, catalog: Path | None = None, **options: Any
) -> Sheet:
    _, about = _parse(reader, path, metadataonly=True, **options)
    check_size(path.name, about.number_rows or 0, about.number_columns)
    # pyreadstat knows only some of the formats of dates, and takes DTDATE's seconds for days.
    frame, about = _parse(reader, path, disable_datetime_conversion=True, **options)
    check_size(path.name, *frame.shape)
    labels = about.variable_value_labels
    if catalog:
        formats = _parse("read_sas7bcat", catalog, **options)[1].value_labels
        labels = {name: formats.get(key, {}) for name, key in about.variable_to_label.items()}
    columns = []
    for name, values in frame.items():
        if values.dtype.kind == "f":
            values = values.mask(values.abs() < _ZERO, 0.0)
        missing = [(each["lo"], each["hi"]) for each in about.missing_ranges.get(name, [])]
        date_unit = date_unit_of(about.original_variable_types.get(name) or "", date_formats)
        wording = about.column_names_to_labels.get(name)
        column = labelled_column(name, values, wording, labels.get(name, {}), missing, date_unit)
        is_ordinal = about.variable_measure.get(name) == "ordinal" and values.dtype.kind in "iuf"
        columns.append(
            column.described(Field(kind=Kind.ORDINAL)) if is_ordinal and not date_unit else column
        )
    return sheet_of_columns(columns, len(frame), path.name)
