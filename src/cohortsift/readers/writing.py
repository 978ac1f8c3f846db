"""Writing CSV files that a spreadsheet will not run, and that read back unchanged."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from cohortsift.cohort import Code, Cohort
from cohortsift.errors import InputError, WriteError
from cohortsift.readers import limits
from cohortsift.readers.codebooks.costs import prices_by_column

# Text that already looks guarded is guarded again, so that taking one mark off is always right.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"-(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")

#: The reasons for setting a column aside that hold only for the rows at hand.
NO_ANSWERS = "no answers"
CONSTANT = "constant"


def guarded(text: str) -> str:
    """
    >>> guarded("=1+1"), guarded("-3.5"), guarded("pain")
    ("'=1+1", '-3.5', 'pain')
    """
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(frame: pd.DataFrame, path: str | Path) -> None:
    """Save a frame without its index. Whole numbers are written without a decimal point."""
    cells = {at: _writable(values) for at, (_, values) in enumerate(frame.items())}
    header = [guarded(str(name)) for name in frame.columns]
    # With this line end, a cell that holds a lone carriage return is quoted too.
    text = pd.DataFrame(cells).to_csv(index=False, header=header, lineterminator="\r\n")
    write_whole(Path(path), text.encode())


def write_whole(path: Path, content: bytes) -> None:
    """If writing fails, an earlier file stays as it was."""
    partial = path.resolve().with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        if path.exists() and not path.is_file():  # A device or a pipe.
            path.write_bytes(content)
            return
        try:
            partial.write_bytes(content)
            if path.exists():
                shutil.copymode(path, partial)
            partial.replace(path.resolve())
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError.of(error, path) from None


def _writable(values: pd.Series) -> Any:
    if values.dtype.kind == "f":
        numbers = values.to_numpy(float, na_value=np.nan)
        present = numbers[~(is_missing := np.isnan(numbers))]
        if ((abs(present) < 2**53) & (present == present.round())).all():
            return pd.arrays.IntegerArray(
                np.where(is_missing, 0, numbers).astype("int64"), is_missing
            )
    if values.dtype.kind != "O":
        return values.array
    cells = [guarded(cell) if isinstance(cell, str) else cell for cell in values.tolist()]
    return pd.Series(cells, dtype=object).infer_objects().array


def read_own_csv(path: str | Path | IO[bytes], **options: Any) -> pd.DataFrame:
    """Read what ``write_csv`` wrote. Only an empty cell is missing; options go to pandas."""
    exactly: dict[str, Any] = {"keep_default_na": False, "na_values": [""]}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # Later ones are always exact.
        exactly["float_precision"] = "round_trip"
    frame = pd.read_csv(path, **exactly | options)
    for name in frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]:
        frame[name] = frame[name].map(lambda c: unguarded(c) if isinstance(c, str) else c)
    return frame.rename(columns=lambda name: unguarded(name) if isinstance(name, str) else name)


def write_table(cohort: Cohort, path: str | Path) -> None:
    """Save ``cohort.data``, unless its genotypes are too many to unpack."""
    if len(cohort) * len(cohort.variables) > limits.MAX_CELLS:
        raise InputError(
            f"A table of {len(cohort):,} rows and {len(cohort.variables):,} columns is past the "
            f"limit of {limits.MAX_CELLS:,} cells. Keep fewer variants, as with --min-frequency."
        )
    frame = cohort.data
    if (is_blank := frame.isna().all(axis=1)).any():
        # A row of nothing would read back as no row at all.
        first = frame.iloc[:, 0].astype(object).mask(is_blank, "#N/A")
        frame = pd.concat([first, frame.iloc[:, 1:]], axis=1)
    write_csv(frame, path)


def write_codebook(cohort: Cohort, path: str | Path) -> None:
    """Save what was understood of each column, for the user to correct and pass back."""
    entries = [
        {
            "name": each.name,
            "text": each.wording,
            "type": each.kind.value,
            "choices": _choices_text(each.choices),
            "set_aside": None if each.set_aside in (NO_ANSWERS, CONSTANT) else each.set_aside,
            "computed_from": " | ".join(each.computed_from),
            "alleles": " | ".join(each.alleles or ()),
        }
        for each in cohort.variables.values()
    ]
    frame = pd.DataFrame(entries)
    if cohort.prices:
        frame[["cost", "panel"]] = prices_by_column(cohort.variables, cohort.prices)
    unused = [name for name in ("computed_from", "alleles") if frame[name].eq("").all()]
    write_csv(frame.drop(columns=unused), path)


def _choices_text(choices: Mapping[Code, str]) -> str:
    def escaped(text: Code, marks: str) -> str:
        return re.sub(f"([{marks}])", r"\\\1", str(text))

    if all(code == label for code, label in choices.items()):
        return " | ".join(escaped(code, r"\\|,;=:") for code in choices)
    return " | ".join(
        escaped(code, r"\\|,;=:") + ", " + escaped(label, r"\\|;=")
        for code, label in choices.items()
    )


def refuse_overwriting(targets: Iterable[Path | None], sources: Iterable[Path]) -> None:
    taken = list(sources)
    for target in filter(None, targets):
        if any(_is_same_file(target, each) for each in taken):
            raise InputError(
                f"Writing {target} would overwrite a file in use. Choose another name."
            )
        taken.append(target)


def _is_same_file(a: Path, b: Path) -> bool:
    """Paths alone do not tell, on a disk that ignores letter case or through a hard link."""
    return a.samefile(b) if a.exists() and b.exists() else a.resolve() == b.resolve()
