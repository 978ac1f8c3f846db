"""How a cohort's answers give the outcome, for each kind."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import OTHERS, Code, Kind, Variable, as_code
from cohortsift.cohort.answers import answers_in
from cohortsift.derived import Derived, Total
from cohortsift.errors import InputError, listing
from cohortsift.outcomes import Binary, Classes, Continuous, Ordinal, Outcome, Survival
from cohortsift.outcomes.survival import CENSORED, COMPETING, EVENT
from cohortsift.readers.columns.units import unit_of
from cohortsift.study.prepare.outcome.cases import (
    MOST_ANSWERS,
    CaseDefinition,
    numbers_of,
)
from cohortsift.study.prepare.outcome.follow_up import ask_about_those_dropped
from cohortsift.study.prepare.outcome.times import Clock
from cohortsift.study.prepare.outcome.unknown import without_unknown

Rows = NDArray[np.intp]
_RARE_SHARE = 0.05


@dataclass(frozen=True)
class Definition:
    """Fixed on the study's data, and applied alike to external data."""

    name: str
    #: The questions that it is read from, and then any other columns. None may be a predictor.
    questions: tuple[Variable, ...]
    others: tuple[Variable, ...]
    #: Each question's answers in the study's own data.
    seen: tuple[frozenset[Code], ...]
    #: The answers that the user gave as cases or as competing events.
    named: tuple[Code, ...]
    #: The columns that the study made, which may be among those.
    derived: Derived

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.questions + self.others

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self.variables]

    @property
    def total(self) -> Total | None:
        """The scale that it is, or that a threshold cuts."""
        return None if self.questions[1:] else self.derived.totals.get(self.questions[0].name)

    @property
    def codes(self) -> list[int]:
        """The answers to its questions, if those are the file's own and a few whole numbers."""
        seen = frozenset[Code]().union(*self.seen)
        codes = sorted(each for each in seen if isinstance(each, int))
        is_made = self.questions[0].name in self.derived.formulas
        return codes if len(codes) == len(seen) <= MOST_ANSWERS and not is_made else []

    @property
    def asked(self) -> tuple[Variable, ...]:
        """The questions whose wording is the outcome's."""
        return tuple(each.variable for each in self.total.items) if self.total else self.questions

    @property
    def description(self) -> str:
        made = {
            name: self.derived.in_words(name, is_brief=True)
            for name in reversed(self.derived.behind(self.columns))
        }
        text = self._description
        text += f" ({made.pop(text)})" if text in made else ""
        where = " and ".join(f"{name} is {how}" for name, how in made.items())
        return f"{text}, where {where}" if where else text

    @property
    def _description(self) -> str:
        raise NotImplementedError

    @property
    def time_unit(self) -> str:
        return ""

    @property
    def unit(self) -> str | None:
        return None

    def outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        """The rows whose outcome is known, and theirs."""
        return self._outcome(self.known(answers))

    def _outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        raise NotImplementedError

    def known(self, answers: pd.DataFrame) -> pd.DataFrame:
        has_time = isinstance(self, TimeToEvent)
        return without_unknown(answers, self.questions, self.named, has_time=has_time)

    def for_columns(self, names: Collection[str]) -> Self:
        """For other data, which may do without a column that only fills the study's blanks."""
        return self

    def refuse_other_coding(self, answers: pd.DataFrame) -> None:
        """In other data, an answer that the study never met would pass for one that it did."""
        answers = self.known(answers)
        for variable, seen in zip(self.questions, self.seen, strict=True):
            strange = set(answers_in(answers[variable.name])).difference(seen, variable.choices)
            if strange and len(seen) <= MOST_ANSWERS and variable.kind is not Kind.NUMERIC:
                raise _unknown_answers(variable.name, strange)


@dataclass(frozen=True)
class CasesAndControls(Definition):
    rule: CaseDefinition
    prevalence: float | None
    #: Whether the guided method may learn from the score that a threshold cuts.
    keeps_score: bool

    @property
    def _description(self) -> str:
        return self.rule.description

    def _outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        cases = self.rule.cases(answers)
        known = np.flatnonzero(~np.isnan(cases))
        y = cases[known].astype(np.intp)
        if len(set(y)) < 2:
            raise InputError(
                f'The outcome "{self.name}" has only one class: '
                f"{'everybody' if y.any() else 'nobody'} is a case ({self.description}). "
                "Check --case."
            )
        score = self.rule.score(answers) if self.keeps_score else None
        return known, Binary(
            y, np.arange(2), self.prevalence, None if score is None else score[known]
        )


@dataclass(frozen=True)
class Number(Definition):
    @property
    def _description(self) -> str:
        return self.columns[0]

    @property
    def unit(self) -> str | None:
        return unit_of(self.questions[0])

    def _outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        values = numbers_of(answers[self.columns[0]])
        known = np.flatnonzero(~np.isnan(values))
        if np.isinf(values).any() or len(np.unique(values[known])) < 2:
            raise InputError(
                f'The outcome "{self.name}" must have finite values, and not all the same.'
            )
        return known, Continuous(values[known], listed_ends=self._listed_ends)

    @property
    def _listed_ends(self) -> tuple[float, float] | None:
        """The least and the most that its answers, or its items' answers, allow."""
        if self.total:
            return self.total.ends
        [question] = self.questions
        codes = [float(code) for code in question.choices if not isinstance(code, str)]
        is_scale = question.kind in (Kind.BINARY, Kind.ORDINAL) and codes[1:]
        return (min(codes), max(codes)) if is_scale else None


@dataclass(frozen=True)
class Categories(Definition):
    levels: tuple[Code, ...]
    ordered: bool

    @property
    def _titles(self) -> tuple[str, ...]:
        labels = self.questions[0].choices
        titles = tuple(labels.get(code) or str(code) for code in self.levels)
        return titles if len(set(titles)) == len(titles) else tuple(map(str, self.levels))

    @property
    def _description(self) -> str:
        if self.ordered:
            return f"{self.name}, in the order {' < '.join(self._titles)}"
        return f"{self.name}, as {len(self.levels)} classes with no order"

    def refuse_other_coding(self, answers: pd.DataFrame) -> None:
        if OTHERS in self.levels:  # Other people have other rare answers.
            shares = (given := answers[self.columns[0]]).map(given.value_counts(normalize=True))
            answers = answers[shares.astype(float) > _RARE_SHARE]
        super().refuse_other_coding(answers)

    def _outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        values = answers[self.columns[0]]
        if OTHERS in self.levels:
            values = values.astype(object).where(values.isin(self.levels) | values.isna(), OTHERS)
        if strange := set(answers_in(values)).difference(self.levels):
            raise _unknown_answers(self.name, strange)
        known, place = np.flatnonzero(values.notna()), {c: at for at, c in enumerate(self.levels)}
        y = np.array([place[as_code(each)] for each in values.iloc[known]], np.intp)
        if len(set(y)) < 2:
            raise InputError(f'The outcome "{self.name}" has the same answer in every row.')
        return known, (Ordinal if self.ordered else Classes)(
            y, np.array(self.levels, object), self._titles
        )


@dataclass(frozen=True)
class TimeToEvent(Definition):
    event: CaseDefinition
    clock: Clock
    competing: tuple[CaseDefinition, ...]

    @property
    def time_unit(self) -> str:
        return self.clock.unit

    @property
    def _description(self) -> str:
        competing = " or ".join(each.description for each in self.competing)
        competing = competing and f", with {competing} as a competing event"
        return f"the time ({self.clock.description}) until {self.event.description}{competing}"

    def status(self, answers: pd.DataFrame) -> NDArray[np.float64]:
        """How each row's follow-up ended; NaN if that is not known."""
        event = self.event.cases(answers)
        competes = np.sum([each.cases(answers) == 1 for each in self.competing], axis=0) > 0
        if len(both := np.flatnonzero(competes & (event == 1))):
            raise InputError(
                f"Rows {listing(both + 1, quote=False)} have both the event and a competing event. "
                "Keep the one that came first."
            )
        return np.select([event == 1, competes, event == 0], [EVENT, COMPETING, CENSORED], np.nan)

    def _outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        time, status = self.clock.times(answers), self.status(answers)
        ask_about_those_dropped(self.name, self.clock, time, status)
        if np.isnan(time).all():
            raise InputError(f"No row has a time ({self.clock.description}). Check --time.")
        known = np.flatnonzero(~np.isnan(time) & ~np.isnan(status))
        if EVENT not in status[known] or not time[known].any():
            raise InputError(f"No row has the event and a time: {self.description}. Check --case.")
        return known, Survival(time[known], status[known].astype(int))

    def for_columns(self, names: Collection[str]) -> Self:
        if (name := self.clock.last_seen) is None or name in names:
            return self
        others = tuple(each for each in self.others if each.name != name)
        return replace(self, others=others, clock=replace(self.clock, last_seen=None, spare=()))


def _unknown_answers(name: str, strange: set[Code]) -> InputError:
    return InputError(
        f'The outcome "{name}" has answers that the study itself has not: '
        f"{listing(sorted(map(str, strange)))}. Recode them to match; if they mean no answer, "
        "pass --missing with each."
    )
