"""DataFrames, and the files that hold one, as sheets."""

import datetime
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cohortsift.cohort import Kind
from cohortsift.errors import InputError
from cohortsift.readers.columns.numbers import code_of
from cohortsift.readers.sheet import Column, Field, Sheet, check_size


def text_of(value: object) -> str:
    """A typed cell as text that reads back to the same value."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):  # As a spreadsheet shows it: 27:05:00.
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, list | tuple | np.ndarray):
        return ";".join(map(text_of, value))
    return str(value).strip()


def column_of(name: str, values: pd.Series) -> Column:
    said = Field()
    if isinstance(values.dtype, pd.CategoricalDtype):
        labels = [text_of(each) for each in values.cat.categories]
        kind = Kind.ORDINAL if values.cat.ordered else Kind.NOMINAL
        # Ids and free text get stored as categories too.
        if values.cat.ordered or len(labels) <= max(10, len(values) // 2):
            choices = {code_of(label): label for label in labels}
            said = Field(kind=Kind.BINARY if len(labels) == 2 else kind, choices=choices)
    elif values.dtype.kind in "Mm":
        said = Field(kind=Kind.DATE)
    elif values.dtype.kind in "iuf":
        said = Field(decimal=".")
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # Lists cannot be hashed.
        codes, distinct = pd.factorize(values.map(text_of, na_action="ignore"))
    if values.dtype.kind in "iuf":
        cells = [*(str(number).removesuffix(".0") for number in distinct.tolist()), ""]
    else:
        cells = [*map(text_of, distinct.tolist()), ""]
    return Column(name, cells, np.where(codes < 0, len(cells) - 1, codes), said)


def sheet_of_frame(frame: pd.DataFrame, source: str = "the DataFrame") -> Sheet:
    """Blank rows are kept, so that the cohort lines up with the frame. A named index is an id."""
    check_size(source, *frame.shape)
    index = [str(name) for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(index) if index else frame
    columns = [column_of(str(name).strip(), values) for name, values in frame.items()]
    return replace(sheet_of_columns(columns, len(frame), source), id_columns=tuple(index[:1]))


def sheet_of_columns(columns: list[Column], n_rows: int, source: str) -> Sheet:
    if not columns:
        raise InputError(f"There are no columns in {source}.")
    return Sheet(source, columns, np.arange(n_rows) + 1, "DataFrame")


def read_parquet(path: Path) -> Sheet:
    import pyarrow
    import pyarrow.parquet

    try:
        size = pyarrow.parquet.read_metadata(path)
        check_size(path.name, size.num_rows, size.num_columns)
        frame = pd.read_parquet(path)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(
            f"{path.name} cannot be read as Parquet ({error}). Save it again."
        ) from None
    return sheet_of_frame(frame, path.name)
