"""The files that a text model is helped with: a glossary, and scored pairs of texts."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cohortsift.errors import InputError, listing
from cohortsift.readers.columns.numbers import decimal_marks, number
from cohortsift.readers.formats.tables import read_table
from cohortsift.readers.writing import unguarded

_GLOSSARY_HEADERS = {"term", "abbreviation", "acronym", "short", "word"}
_PAIR_COLUMNS = ("a", "b", "score")


def read_glossary(path: str | Path) -> dict[str, str]:
    """Terms in the first column, meanings in the second. A term with no meaning is left alone."""
    sheet = read_table(Path(path), header=False)
    if len(sheet.columns) < 2:
        raise InputError(
            f"{sheet.source} is no glossary. That has two columns, such as: HBP,high blood pressure"
        )
    terms, meanings = (list(map(unguarded, column.texts())) for column in sheet.columns[:2])
    entries = [each for each in zip(sheet.rows, terms, meanings, strict=True) if all(each[1:])]
    if entries and entries[0][1].casefold() in _GLOSSARY_HEADERS:
        del entries[0]
    glossary: dict[str, str] = {}
    for row, term, meaning in entries:
        if glossary.setdefault(term, meaning) != meaning:
            raise InputError(
                f'{sheet.source} gives "{term}" a second meaning in row {row}. Keep one, or add '
                "a neighbouring word to each term to tell them apart."
            )
    if not glossary:
        raise InputError(f"{sheet.source} gives no term a meaning. Fill in its second column.")
    return glossary


def read_pairs(
    path: str | Path, low: float, high: float
) -> tuple[list[tuple[str, str]], NDArray[np.float64]]:
    """The pairs and their scores, which must lie in the stated range."""
    if not low < high:
        raise InputError(f"The range of {path} is {low:g} to {high:g}. Give the lower end first.")
    sheet = read_table(Path(path))
    columns = {column.name.casefold(): column for column in sheet.columns}
    if not all(name in columns for name in _PAIR_COLUMNS):
        raise InputError(
            f"{sheet.source} needs the columns {listing(_PAIR_COLUMNS)}, but has "
            f"{listing(sheet.names)}. Put a,b,score in its first row."
        )
    if not len(sheet.rows):
        raise InputError(f"{sheet.source} has no pairs. Add rows of two texts and a score.")
    first, second, cells = (columns[name].texts() for name in _PAIR_COLUMNS)
    decimal = "," if "," in decimal_marks(cells) else "."
    scores = np.array([number(cell, decimal) for cell in cells], float)

    def refuse(rows: NDArray[np.bool_], fault: str, remedy: str) -> None:
        if rows.any():
            where = listing(sheet.rows[rows], most=3, quote=False)
            raise InputError(f"{sheet.source} has {fault} (row {where}). {remedy}")

    refuse((first == "") | (second == ""), "an empty text", "Fill it in, or delete the row.")
    refuse(np.isnan(scores), "a score that is no number", "Correct it, or delete the row.")
    refuse(
        (scores < low) | (scores > high),
        f"scores outside the stated range of {low:g} to {high:g}",
        f"They run from {scores.min():g} to {scores.max():g}: correct them, or the range.",
    )
    if scores.min() == scores.max():
        raise InputError(f"Every pair in {sheet.source} has the same score. Add pairs that differ.")
    return list(zip(first, second, strict=True)), scores
