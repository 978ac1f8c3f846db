"""Which of a person's rows came first, where a file is in another order than that of time."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, FrameBlock, Kind
from cohortsift.errors import listing
from cohortsift.readers.columns.dates import readings_of
from cohortsift.readers.columns.texts import words_of

_OCCASION = re.compile(
    r"(a?visit[ae]?|wave|welle|round|session|time ?point|(mess)?zeitpunkt|week|month|year)"
    r" ?(no|nr|num|number|name)?"
)
_BEFORE = {"screening": -2.0, "baseline": -1.0, "bl": -1.0, "pre": -1.0}
_AFTER = {"post": 1.0, "follow up": 1.0, "followup": 1.0}
_DAYS_IN = {"day": 1, "week": 7, "month": 30.4, "year": 365}


def times_of(cohort: Cohort, people: NDArray[Any], rule: str) -> tuple[NDArray[Any], str]:
    """A number to sort each person's rows by, and its column; "" for the order of the file."""
    # A row with no date is neither the first nor the last.
    undated = np.inf if rule == "first" else -np.inf
    clocks = [
        [
            (name, times.fillna(undated).to_numpy(float))
            for name, times in _clocks(cohort, by_labels)
            if (times.groupby(people).nunique() > 1).any()
            and not checks.is_as_is("row-order", name)
        ]
        for by_labels in (False, True)
    ]
    readings = clocks[0] or clocks[1]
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


def _clocks(cohort: Cohort, by_labels: bool) -> Iterator[tuple[str, pd.Series]]:
    """Dates and visit numbers, or else visits' labels. An open date is given in both readings."""
    for block in (each for each in cohort.blocks if isinstance(each, FrameBlock)):
        for variable in block.variables:
            is_date = variable.kind is Kind.DATE
            if not (is_date or _OCCASION.fullmatch(words_of(variable.name))):
                continue
            values = block.values[variable.name].astype(object)
            numbers = pd.to_numeric(values, errors="coerce")
            if by_labels:
                yield variable.name, values.map(_places(values.dropna().unique())).astype(float)
            elif numbers.count() == values.count():
                yield variable.name, numbers.astype(float)
            elif is_date:
                yield from ((variable.name, pd.Series(each)) for each in readings_of(values))


def _places(labels: Iterable[Any]) -> dict[Any, float]:
    """Empty unless all the labels are on one scale.

    >>> _places(["Week 2", "Baseline", "1 year"]), _places(["V2", "End of study"])
    ({'Week 2': 14.0, 'Baseline': -1.0, '1 year': 365.0}, {})
    """
    places, scales = {}, set()
    for label in labels:
        words = words_of(str(label))
        if numbered := re.fullmatch(r"([^\d-]*)(\d+(?:\.\d+)?)(\D*)", str(label)):
            scale = words_of(numbered[1] + numbered[3]).removesuffix("s")
            places[label] = float(numbered[2]) * _DAYS_IN.get(scale, 1)
            scales.add("day" if scale in _DAYS_IN else scale)
        elif words in _BEFORE | _AFTER:
            places[label] = (_BEFORE | _AFTER)[words]
            scales |= {words} & _AFTER.keys()
        else:
            return {}
    return places if len(scales) <= 1 else {}
