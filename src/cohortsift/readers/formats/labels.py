"""What SPSS, Stata, SAS and R declare of a column: wording, labels, missing values and dates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cohortsift.cohort import Code, Kind, as_code
from cohortsift.readers.columns.numbers import code_of
from cohortsift.readers.formats.frames import column_of, text_of
from cohortsift.readers.sheet import Column, Field

#: The lowest and highest value of each range that means no answer.
Ranges = Sequence[tuple[Any, Any]]


class DateUnit(NamedTuple):
    """A value counts ``step`` units since the epoch."""

    epoch: str
    unit: str
    step: float = 1


#: A time of day or a duration, which has no epoch.
_TIME = DateUnit("", "s")
#: A count on a business calendar, which the file does not hold.
_AS_STORED = DateUnit("", "")
_DAYS, _SECONDS = DateUnit("1960-01-01", "D"), DateUnit("1960-01-01", "s")
DateFormats = dict[str, DateUnit]
STATA_DATES: DateFormats = {
    r"%-?t?d.*": _DAYS,
    r"%-?tch[hms:.]*(_?am)?": DateUnit("", "s", 0.001),
    r"%-?tc.*": DateUnit("1960-01-01", "s", 0.001),
    r"%-?tw.*": DateUnit("1960-01-01", "D", 365.2425 / 52),
    r"%-?tm.*": DateUnit("1960-01", "M"),
    r"%-?tq.*": DateUnit("1960-01", "M", 3),
    r"%-?th.*": DateUnit("1960-01", "M", 6),
    r"%-?ty.*": DateUnit("0000", "Y"),
    r"%-?tb.*": _AS_STORED,
}
SPSS_DATES: DateFormats = {
    r"([AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR|WKYR)[\d.]*": DateUnit("1582-10-14", "s"),
    r"[DM]?TIME[\d.]*": _TIME,
}
SAS_DATES: DateFormats = {
    r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(E|B|IS)8601D[NTXZ]|NLDATM\w*"
    r"|EURDFDT)[\d.]*": _SECONDS,
    r"(DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]"
    r"|YEAR|YYMON|(DDMMYY|MMDDYY|MMYY|YYMM|YYMMDD|YYQR?)[BCDNPS]?|(E|B|IS)8601DA|NLDATE\w*"
    r"|EURDF\w+|MINGUO|NENGO)[\d.]*": _DAYS,
    r"(TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|(E|B|IS)8601(T[MXZ]|LZ)|NLTIM\w*)[\d.]*": _TIME,
}
R_DATES: DateFormats = {
    "Date": DateUnit("1970-01-01", "D"),
    "POSIXct": DateUnit("1970-01-01", "s"),
    "yearmon|yearqtr": DateUnit("0000-01", "M", 12),
    "hms|ITime": _TIME,
}


def date_unit_of(declared: str, formats: DateFormats) -> DateUnit | None:
    units = (each for key, each in formats.items() if re.fullmatch(key, declared, re.IGNORECASE))
    return next(units, None)


def as_dates(values: pd.Series, date_unit: DateUnit) -> pd.Series:
    """As ISO text.

    >>> as_dates(pd.Series([751, None]), DateUnit("1960-01", "M")).tolist()
    ['2022-08-01', '']
    """
    if values.dtype.kind not in "iuf" or date_unit == _AS_STORED:
        return values
    counts = np.floor(values.to_numpy(float) * date_unit.step + 1e-6)
    known = np.abs(counts) < 1e12
    steps = np.where(known, counts, 0).astype(np.int64).astype(f"m8[{date_unit.unit}]")
    if not date_unit.epoch:
        return pd.Series(list(map(text_of, steps.tolist())), dtype=object).where(known, "")
    moments = (np.datetime64(date_unit.epoch) + steps).astype("M8[s]").astype(str)
    texts = (each.replace("T", " ").removesuffix(" 00:00:00") for each in moments.tolist())
    return pd.Series(list(texts), dtype=object).where(known, "")


def labelled_column(
    name: str,
    values: pd.Series,
    wording: str | None,
    labels: Mapping[Any, str],
    missing: Ranges,
    date_unit: DateUnit | None,
) -> Column:
    if missing:
        values = values.mask(values.map(lambda value: _within(value, missing)).astype(bool))
    wording = " ".join((wording or "").split()) or None
    if date_unit:
        values, said = as_dates(values, date_unit), Field(wording, Kind.DATE)
    else:
        choices = _choices(labels, missing, numeric=values.dtype.kind in "iuf")
        said = Field(wording, choices=choices or None)
    return column_of(name.strip(), values).described(said)


def _within(value: Any, ranges: Ranges) -> bool:
    return not pd.isna(value) and any(
        isinstance(value, str) == isinstance(low, str) and low <= value <= high
        for low, high in ranges
    )


def _choices(labels: Mapping[Any, str], ranges: Ranges, *, numeric: bool) -> dict[Code, str]:
    """The labels of real answers. Letters on a numeric column label its kinds of missing value."""
    choices = {}
    for value, label in labels.items():
        is_tag = isinstance(value, str) and numeric
        if not (is_tag or pd.isna(value) or _within(value, ranges)):
            code = code_of(value.strip()) if isinstance(value, str) else as_code(value)
            choices[code] = re.sub(rf"^{re.escape(str(code))}\.\s+", "", " ".join(label.split()))
    return dict(sorted(choices.items())) if numeric else choices
