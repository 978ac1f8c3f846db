"""A run folder's files: their names, and whether they are still those that the run wrote."""

import csv
import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

SUMMARY, STUDY, REPORT, METHODS_TEXT = "run.json", "study.toml", "report.html", "methods.txt"
#: The tables as they were written. A run is read from here, so the others may go through Excel.
ORIGINALS = "tables/originals.zip"
#: The final model, the one that adds the confounders to it, and its points score.
MODEL, MODEL_WITH_CONFOUNDERS, MODEL_IN_POINTS = "model", "model_with_confounders", "model_points"
CALCULATOR, CARD, INSTRUMENT = "calculator.html", "points_card.html", "redcap_instrument.csv"
XLSFORM, SHORT_FORM = "xlsform.xlsx", "short_form.html"
#: The forms that stop early.
INSTRUMENT_STOPPING, XLSFORM_STOPPING = "redcap_stopping.csv", "xlsform_stopping.xlsx"
SCORE_WEIGHTS, SCORE_FREQUENCIES = "plink_score.txt", "plink_score.afreq"
_TEXT = {".csv", ".html", ".json", ".svg", ".toml", ".txt"}


def table_file(name: str) -> str:
    return f"{name}.csv" if name in ("selected", "results") else f"tables/{name}.csv"


def checksum(path: Path) -> str:
    """The SHA-256 of a run's own file. Line ends do not count, as git and editors change them."""
    content = path.read_bytes()
    content = content.replace(b"\r\n", b"\n") if path.suffix in _TEXT else content
    return hashlib.sha256(content).hexdigest()


def input_checksum(path: Path) -> str:
    """The SHA-256 of a file that may be large, and is asked for more than once."""
    status = path.stat()
    return _digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=64)
def _digest(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_resaved(path: Path, table: pd.DataFrame) -> bool:
    """Whether a CSV file has all of a table's rows and numbers, as a spreadsheet would save them.

    Its text is not compared: spreadsheets make dates and numbers of some.
    """
    try:
        saved = pd.read_csv(
            path,
            sep=None,
            engine="python",
            dtype=str,
            encoding="utf-8-sig",
            encoding_errors="replace",
        ).dropna(how="all")
    except (ValueError, csv.Error):
        return False
    if len(saved) != len(table) or not set(table) <= set(saved):
        return False
    for name in table.select_dtypes("number"):
        cells = saved[name].fillna("").astype(str).str.replace(",", ".")
        theirs = np.sort(pd.to_numeric(cells, errors="coerce").to_numpy(float))
        if not np.allclose(theirs, np.sort(table[name]), rtol=0, atol=0.0051, equal_nan=True):
            return False
    return True
