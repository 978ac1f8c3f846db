"""Which of a person's rows came first, where a file is in another order than that of time."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, FrameBlock, Kind
from cohortsift.errors import listing
from cohortsift.readers.columns.texts import words_of
from cohortsift.silence import silenced

_OCCASION = re.compile(
    r"(visit|wave|round|session|time ?point|week|month|year) ?(no|nr|num|number)?"
)
_DAY_AND_MONTH = r"^(\d{1,2})([./-])(\d{1,2})(?=[./-])"


def times_of(cohort: Cohort, people: NDArray[Any], rule: str) -> tuple[NDArray[Any], str]:
    """A number to sort each person's rows by, and its column; "" for the order of the file."""
    # A row with no date is neither the first nor the last.
    undated = np.inf if rule == "first" else -np.inf
    readings = [
        (name, times.fillna(undated).to_numpy(float))
        for name, times in _clocks(cohort)
        if (times.groupby(people).nunique() > 1).any() and not checks.is_as_is("row-order", name)
    ]
    if not readings:
        return np.zeros(len(cohort)), ""
    # Where one column has ties, as a year has, it does not contradict another.
    name, times = max(readings, key=lambda each: len({*zip(people, each[1], strict=True)}))
    order = np.lexsort((times, people))
    is_same = np.diff(people[order]) == 0
    against = [
        other
        for other, values in readings
        if (is_same & np.isfinite(values[order])[1:] & _falls(values[order])).any()
    ]
    if name in against:
        raise checks.question(
            "row-order",
            f'The dates in "{name}" do not show whether the day or the month comes first, so a '
            f"person's {rule} row is not known. Write them as 2021-07-31.",
            remedies=[checks.Remedy("To do without them", {"as_is": [f"row-order:{name}"]})],
        )
    if against:
        names = list(dict.fromkeys([name, *against]))
        raise checks.question(
            "row-order",
            f"{listing(names)} put a person's rows in different orders, so the {rule} is unknown.",
            remedies=[
                checks.Remedy(
                    f'To go by "{each}"', {"as_is": [f"row-order:{n}" for n in names if n != each]}
                )
                for each in names
            ],
        )
    return times, name


def _falls(values: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray((values[1:] < values[:-1]) & np.isfinite(values[:-1]))


def _clocks(cohort: Cohort) -> Iterator[tuple[str, pd.Series]]:
    """Dates and visit numbers. A date that can be read in two ways is given in both."""
    for block in (each for each in cohort.blocks if isinstance(each, FrameBlock)):
        for variable in block.variables:
            is_date = variable.kind is Kind.DATE
            if not (is_date or _OCCASION.fullmatch(words_of(variable.name))):
                continue
            values = block.values[variable.name]
            texts = values.astype(object).map(str, na_action="ignore").astype("string")
            numbers = pd.to_numeric(values.astype(object), errors="coerce")
            if numbers.count() == values.count():
                yield variable.name, numbers.astype(float)
            elif is_date:
                yield from ((variable.name, each) for each in _dates(texts))


def _dates(texts: pd.Series) -> Iterator[pd.Series]:
    fields = texts.str.extract(_DAY_AND_MONTH)[[0, 2]].dropna().astype(int)
    day_first, month_first = (fields > 12).any()
    turned = texts.str.replace(_DAY_AND_MONTH, r"\3\2\1", regex=True)
    for each in [texts] * (not day_first) + [turned] * (len(fields) > 0 and not month_first):
        with silenced():
            dates = pd.to_datetime(each, format="mixed", utc=True, errors="coerce")
        yield (dates - dates.min()).dt.total_seconds()
