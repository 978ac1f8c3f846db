"""The file that ``ask`` fills in. It is also what a stopped command resumes from."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import pandas as pd

from cohortsift.asking.questions import Question
from cohortsift.errors import InputError
from cohortsift.readers.writing import write_csv
from cohortsift.study.expectations import (
    ABOUT,
    EXPECTED,
    TOWARDS,
    VARIABLE,
    read_expectations,
)

_COLUMNS = ["wording", EXPECTED, TOWARDS, *ABOUT]


class AnswerFile:
    """Values that are there already stay as they are, since the user may have edited them."""

    def __init__(
        self, path: Path, questions: Sequence[Question], outcome: str, population: str
    ) -> None:
        self._path, self._study = path, {"outcome": outcome, "population": population.strip()}
        blank = pd.DataFrame(
            [{"wording": each.wording, TOWARDS: each.towards} | self._study for each in questions],
            index=pd.Index([each.name for each in questions], name=VARIABLE),
            columns=_COLUMNS,
            dtype=object,
        )
        self._rows = blank
        if path.exists():
            earlier = self._earlier()
            self._rows = pd.concat([earlier, blank.drop(earlier.index, errors="ignore")])
            # A sign means nothing without its direction, so an open row takes today's.
            unanswered = blank.index[self._rows.loc[blank.index, EXPECTED].isna()]
            self._rows.loc[unanswered, _COLUMNS] = blank.loc[unanswered]

    def _earlier(self) -> pd.DataFrame:
        try:
            found = read_expectations(self._path)
        except InputError as error:
            raise InputError(f"{self._path} exists, and cannot be added to. {error}") from None
        if not set(_COLUMNS) <= set(found.cells):
            raise InputError(
                f"{self._path} exists, and ask did not write it. Choose another --out."
            )
        for column, text in self._study.items():
            if others := [each for each in found.noted(column) if each != text]:
                raise InputError(
                    f'{self._path} holds answers for another {column} ("{others[0]}"). Choose '
                    "another --out."
                )
        return found.cells.assign(**{EXPECTED: found.values.astype(object)})

    def is_answered(self, question: Question) -> bool:
        return bool(pd.notna(self._rows.loc[question.name, EXPECTED]))

    def add(self, values: Mapping[str, float], model: str) -> None:
        """By variable. The file is saved at once."""
        for name, value in values.items():
            self._rows.loc[name, [EXPECTED, "model", "date"]] = [value, model, str(date.today())]
        write_csv(self._rows.reset_index(), self._path)
