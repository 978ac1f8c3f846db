"""Follow-up times: a column of numbers or durations, or the days between two columns of dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind, Variable
from cohortsift.errors import InputError, listing
from cohortsift.readers.columns.dates import (
    Moments,
    in_rows,
    moments_in,
    with_centuries_settled,
)
from cohortsift.readers.columns.texts import words_of
from cohortsift.settings import Settings
from cohortsift.stats.newton import Floats

_UNITS = ("days", "weeks", "months", "years", "hours")
_FOLLOW_UP = re.compile(r"follow|\bfu|last|contact|seen|cens")
#: Calendar years, and a spreadsheet's numbers for the days from 1968 to 2064.
_CALENDARS = ((1900, 2100), (25_000, 60_000))


def time_columns(cohort: Cohort, settings: Settings) -> list[str]:
    """Those of --time, and then that of --last-seen."""
    names = [
        part.strip()
        for each in settings.time
        for part in ([each] if each in cohort.variables else each.split(","))
    ]
    if len(names) > 2:
        raise InputError(
            "--time takes one column of times, or two of dates: the start and the end."
        )
    names += [settings.last_seen] if settings.last_seen else []
    return [cohort.variable(name, "time").name for name in names]


@dataclass(frozen=True)
class Clock:
    """The columns that say how long each row was followed."""

    #: None if ``end`` is itself the length of follow-up.
    start: str | None
    end: str
    last_seen: str | None = None
    #: Empty if neither the values nor the column's words give it.
    unit: str = ""
    #: Other columns that could be ``last_seen``, the likeliest first.
    spare: tuple[str, ...] = ()

    @classmethod
    def of(cls, cohort: Cohort, settings: Settings, questions: Sequence[str]) -> Self:
        names = time_columns(cohort, settings)
        if not set(questions).isdisjoint(names):
            raise InputError(
                "--outcome names the column that says whether the event happened, and --time the "
                "one that says when. They cannot be the same."
            )
        if len(set(names)) < len(names):
            raise InputError(f"--time and --last-seen name one column twice: {listing(names)}.")
        *start, end = names[:-1] if settings.last_seen else names
        clock = cls(next(iter(start), None), end, settings.last_seen)
        moments = clock.moments(cohort.columns(names))
        unit = "days" if moments.form != "numbers" else "" if start else _unit(cohort.variable(end))
        spare = () if clock.last_seen else clock._spare(cohort, moments, questions)
        return replace(clock, unit=unit, spare=spare)

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.start, self.end, self.last_seen) if name]

    @property
    def description(self) -> str:
        end = f"{self.end}, or else {self.last_seen}" if self.last_seen else self.end
        return f"{self.start} to {end}" if self.start else end

    def moments(self, answers: pd.DataFrame) -> Moments:
        moments = moments_in(answers[self.columns])
        if moments.form == "dates" and not self.start:
            raise InputError(
                f'The time "{self.end}" holds dates. It must be one column of numbers, or two of '
                "dates, given as --time START --time END."
            )
        return moments

    def spans(self, moments: Moments) -> tuple[Floats, Floats]:
        """Each row's start and end."""
        end = moments.values[self.end]
        if self.last_seen:
            end = np.where(np.isnan(end), moments.values[self.last_seen], end)
        if not self.start:
            return np.zeros(len(end)), end
        return with_centuries_settled(moments, self.start, end), end

    def times(self, answers: pd.DataFrame) -> Floats:
        """NaN where a time, or either date, is missing."""
        start, end = self.spans(self.moments(answers))
        times = end - start
        if (is_negative := times < 0).any():
            is_backwards = self.start and is_negative.sum() > (times > 0).sum()
            raise checks.question(
                "negative-time",
                f"The time {listing(self.columns)} is negative {in_rows(is_negative)}. "
                + (
                    "The start date goes first."
                    if is_backwards
                    else "Correct it; if it is a code for no answer, pass --missing with it."
                ),
                columns=self.columns,
                rows=is_negative.sum(),
            )
        known = times[~np.isnan(times)]
        is_calendar = any(((low <= known) & (known <= high)).all() for low, high in _CALENDARS)
        if is_calendar and len(known) >= 10 and not self.start:
            checks.stop(
                "time-is-a-date",
                f'The time "{self.end}" lies so far from 0 in every row that it looks like a date '
                "or a year. If it is, name the start too: --time START --time END.",
                columns=[self.end],
                as_is="If it is the length of follow-up",
            )
        return times

    def _spare(self, cohort: Cohort, moments: Moments, taken: Sequence[str]) -> tuple[str, ...]:
        is_blank = np.isnan(moments.values[self.end])
        if not is_blank.any():
            return ()
        kind, found = Kind.NUMERIC if moments.form == "numbers" else Kind.DATE, {}
        for name, variable in cohort.variables.items():
            if variable.kind is not kind or name in (*self.columns, *taken):
                continue
            answers = cohort.columns([*self.columns, name])
            is_filled = answers[name].notna().to_numpy()
            is_named = bool(_FOLLOW_UP.search(words_of(f"{name} {variable.wording or ''}")))
            fits = (is_filled == is_blank).mean() > 0.95
            if is_filled[is_blank].mean() > 0.5 and (is_named or fits or kind is Kind.DATE):
                try:
                    with checks.quietly():
                        times = replace(self, last_seen=name).times(answers)
                except InputError:  # Such as a date of birth.
                    continue
                found[name] = (fits, is_named, np.nansum(times))
        return tuple(sorted(found, key=found.__getitem__, reverse=True)[:2])


def _unit(variable: Variable) -> str:
    """As the column's name or wording gives it; empty if neither does."""
    for text in (variable.name, variable.wording or ""):
        words = re.findall("[a-z]+", words_of(text))
        if len(found := [unit for unit in _UNITS if unit in words]) == 1:
            return found[0]
    return ""
