"""A cohort at a glance: a column's spread, its forms and visits, and how the outcome falls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import OTHERS, Code, Cohort, Kind, Variable, as_code
from cohortsift.outcomes import Survival
from cohortsift.readers.codebooks.codebook import load_codebook
from cohortsift.readers.formats.redcap.dictionary import Dictionary
from cohortsift.readers.formats.redcap.timeline import EVENT, without_arm
from cohortsift.readers.summary import levels_in_words, share_in_words
from cohortsift.settings import Settings
from cohortsift.stats.rounding import round_step
from cohortsift.study.prepare.outcome.definition import CasesAndControls, TimeToEvent
from cohortsift.study.prepare.study import people_with_outcome

_MOST_BARS, _MOST_STEPS = 12, 200


class Bar(NamedTuple):
    label: str
    rows: int
    #: None for a range of numbers, or for several answers together.
    code: Code | None = None


@dataclass(frozen=True)
class ColumnSketch:
    """Ids, dates, free text and whatever was set aside as someone's own have no bars."""

    variable: Variable
    missing: str
    levels: str = ""
    bars: Sequence[Bar] = ()

    @classmethod
    def of(cls, variable: Variable, values: pd.Series) -> Self:
        given = values.dropna()
        missing = share_in_words(1 - len(given) / max(len(values), 1))
        is_own = variable.kind in (Kind.ID, Kind.DATE, Kind.TEXT) or (
            variable.set_aside and not variable.choices and given.dtype.kind == "O"
        )
        if is_own or given.empty:
            return cls(variable, missing)
        return cls(variable, missing, levels_in_words(variable, given), _bars(variable, given))

    @property
    def is_number(self) -> bool:
        return bool(self.bars) and not any(isinstance(each.code, str) for each in self.bars)

    @property
    def has_every_answer(self) -> bool:
        return bool(self.bars) and all(each.code is not None for each in self.bars)


def _bars(variable: Variable, given: pd.Series) -> list[Bar]:
    counts = given.value_counts()
    counts = counts[counts > 0]
    if len(counts) > _MOST_BARS and variable.kind is not Kind.NOMINAL and given.dtype.kind in "iuf":
        return _histogram(given.to_numpy(float))
    rows = {as_code(code): int(n) for code, n in counts.iloc[:_MOST_BARS].items()}
    places = {code: at for at, code in enumerate(variable.choices)}
    if not places.keys() >= rows.keys():
        places = {}
    codes = sorted(rows, key=lambda code: (places.get(code, 0), isinstance(code, str), code))
    bars = [Bar(variable.choices.get(code, str(code)), rows[code], code) for code in codes]
    rest = int(counts.iloc[_MOST_BARS:].sum())
    return [*bars, Bar(OTHERS, rest)] if rest else bars


def _histogram(values: np.ndarray) -> list[Bar]:
    """With round ends, so that each bar of whole numbers spans as many of them.

    >>> [(bar.label, bar.rows) for bar in _histogram(np.arange(-1.0, 34))][:2]
    [('-5 to -1', 1), ('0 to 4', 5)]
    """
    width = round_step(np.ptp(values) / _MOST_BARS)
    places = np.floor(np.round(values / width, 9)).astype(int)  # 0.3 / 0.1 falls just short of 3.
    span = width - 1 if (values == values.round()).all() else width
    starts = width * np.arange(places.min(), places.max() + 1)
    return [
        Bar(f"{start:.12g}" + f" to {start + span:.12g}" * bool(span), int(rows))
        for start, rows in zip(starts, np.bincount(places - places.min()), strict=True)
    ]


def sketches_of(
    cohort: Cohort, names: Sequence[str], visits: Sequence[str] = ()
) -> list[ColumnSketch]:
    """In the rows of those ``visits``, if the data have them."""
    frame = cohort.columns(names)
    if visits and EVENT in cohort.variables:
        events = cohort.column(EVENT).astype(str)
        is_chosen = events.isin(visits) | events.map(without_arm, na_action="ignore").isin(visits)
        frame = frame[is_chosen] if is_chosen.any() else frame
    return [ColumnSketch.of(cohort.variables[name], frame[name]) for name in names]


def visits_of(cohort: Cohort) -> list[str]:
    """REDCap's events, as its rows first have them; none if there is only one."""
    events = cohort.column(EVENT).dropna().unique() if EVENT in cohort.variables else ()
    visits = list(dict.fromkeys(without_arm(str(each)) for each in events))
    return visits if visits[1:] else []


def forms_in(codebook: Path | None, encoding: str | None = None) -> dict[str, str]:
    """Each column's form, where the codebook is a REDCap dictionary."""
    with checks.quietly():
        book = load_codebook(codebook, encoding) if codebook else None
    entries = book.entries.values() if isinstance(book, Dictionary) else ()
    return {name: entry.form for entry in entries for name in entry.columns}


@dataclass(frozen=True)
class OutcomeSketch:
    kind: str
    definition: str
    #: Such as "163 cases and 407 controls".
    counts: str
    rows: int
    rows_without: int
    #: The answers that make a case or an event, where they are listed and not cut.
    cases: Sequence[Code] = ()
    bars: Sequence[Bar] = ()
    #: For a time to an event: times, each with the risk of the event by then.
    curve: Sequence[tuple[float, float]] = ()
    has_competing: bool = False
    time_unit: str = ""
    stops: Sequence[checks.Check] = field(default_factory=list)

    @classmethod
    def of(cls, cohort: Cohort, **options: Any) -> Self:
        """As a study with these options has it, with no survey weights. No predictor is read."""
        settings = Settings.of(**cohort.read_options | options)
        with checks.collecting(lambda check: None, settings.as_is):
            people, defined = people_with_outcome(cohort, settings)
            own = set(defined.columns)
            stops = [c for c in checks.so_far() if c.level == "stop" and own & set(c.columns)]
        outcome, parts = people.outcome, dict[str, Any]()
        if isinstance(outcome, Survival) and isinstance(defined, TimeToEvent):
            times = np.unique(outcome.time)
            times = times[np.linspace(0, len(times) - 1, min(len(times), _MOST_STEPS), dtype=int)]
            [risks] = outcome.follow_up.risk_by(times, np.ones((1, len(outcome))))
            parts["curve"] = list(zip(times.tolist(), risks.tolist(), strict=True))
            parts["has_competing"] = outcome.follow_up.has_competing
            parts["cases"] = defined.event.rules[0].codes
        elif isinstance(defined, CasesAndControls):
            sides = reversed(outcome.columns().items())
            parts["bars"] = [Bar(name.capitalize(), int(rows.sum())) for name, rows in sides]
            parts["cases"] = defined.rule.rules[0].codes
        else:
            parts["bars"] = sketches_of(people.cohort, defined.columns[:1])[0].bars
        return cls(
            outcome.kind,
            outcome.words.definition.format(defined.description),
            outcome.in_words(outcome.counts()),
            len(outcome),
            people.n_without_outcome,
            time_unit=defined.time_unit,
            stops=stops,
            **parts,
        )
