"""Follow-up times: a column of numbers, or the days between two columns of dates."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, Variable
from cohortsift.errors import InputError, listing
from cohortsift.silence import silenced

_UNITS = ("days", "weeks", "months", "years", "hours")
_DAY_AND_MONTH = r"^\s*(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}\b"


def time_columns(cohort: Cohort, given: Sequence[str]) -> list[str]:
    names = [
        part.strip()
        for each in given
        for part in ([each] if each in cohort.variables else each.split(","))
    ]
    if len(names) > 2:
        raise InputError(
            "--time takes one column of times, or two of dates: the start and the end."
        )
    return [cohort.variable(name, "time").name for name in names]


def unit_of(variables: Sequence[Variable]) -> str:
    """As the column's name or wording gives it; empty if neither does."""
    if len(variables) == 2:
        return "days" if any(each.kind == "date" for each in variables) else ""
    for text in (variables[0].name, variables[0].wording or ""):
        words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())
        if len(found := [unit for unit in _UNITS if unit in words]) == 1:
            return found[0]
    return ""


def follow_up_times(columns: pd.DataFrame) -> NDArray[np.float64]:
    """NaN where a time, or either date, is missing."""
    are_numbers = [dtype.kind in "biuf" for dtype in columns.dtypes]
    if all(are_numbers):
        values = columns.to_numpy(float, na_value=np.nan)
        times = values[:, 0] if len(are_numbers) == 1 else values[:, 1] - values[:, 0]
    elif len(are_numbers) == 1 or any(are_numbers):
        raise InputError(
            f"The time {listing(columns)} must be one column of numbers, or two of dates, given as "
            "--time START --time END."
        )
    else:
        start, end = _dates(columns)
        times = ((end - start) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    if len(rows := np.flatnonzero(times < 0)):
        order = " The start date goes first." if len(are_numbers) == 2 else ""
        raise InputError(
            f"The time {listing(columns)} is negative in row{'s' * (len(rows) > 1)} "
            f"{listing(rows + 1, quote=False)}. Correct it; if it is a code for no answer, pass "
            f"--missing with it.{order}"
        )
    return np.asarray(times, float)


def _dates(columns: pd.DataFrame) -> list[pd.Series]:
    """Where day and month are both numbers, some date must show which of them comes first."""
    texts = [columns[name].astype(object).map(str, na_action="ignore") for name in columns]
    fields = pd.concat(texts).dropna().astype(str).str.extract(_DAY_AND_MONTH).dropna().astype(int)
    day_first, month_first = (fields > 12).any() if len(fields) else (False, False)
    if day_first == month_first and (fields[0] != fields[1]).any():
        raise checks.question(
            "date-order",
            f"The dates in {listing(columns)} do not show whether the day or the month comes "
            "first. Write them as 2021-07-31.",
            columns=columns,
        )
    found = []
    for name, text in zip(columns, texts, strict=True):
        if day_first:
            text = text.str.replace(
                r"^(\s*\d{1,2})([./-])(\d{1,2})(?=[./-])", r"\3\2\1", regex=True
            )
        with silenced():
            dates = pd.to_datetime(text, format="mixed", utc=True, errors="coerce")
        if len(rows := np.flatnonzero(dates.isna() & text.notna())):
            raise InputError(
                f'"{name}" has no date that can be read in row{"s" * (len(rows) > 1)} '
                f"{listing(rows + 1, quote=False)}. Write dates as 2021-07-31."
            )
        found.append(dates)
    return found
