"""How a cohort's answers give the outcome, for each kind."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import OTHERS, Code, Kind, Variable, as_code
from cohortsift.errors import InputError, listing
from cohortsift.outcomes import Binary, Classes, Continuous, Ordinal, Outcome, Survival
from cohortsift.outcomes.survival import CENSORED, COMPETING, EVENT
from cohortsift.study.prepare.outcome.cases import (
    MOST_ANSWERS,
    CaseDefinition,
    answers_in,
    total_of,
)
from cohortsift.study.prepare.outcome.times import follow_up_times, unit_of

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

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.questions + self.others

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self.variables]

    @property
    def description(self) -> str:
        raise NotImplementedError

    @property
    def time_unit(self) -> str:
        return ""

    def outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        """The rows whose outcome is known, and theirs."""
        raise NotImplementedError

    def refuse_other_coding(self, answers: pd.DataFrame) -> None:
        """In other data, an answer that the study never met would pass for one that it did."""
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
    def description(self) -> str:
        return self.rule.description

    def outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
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
    def description(self) -> str:
        return (
            f"the sum of {listing(self.columns, quote=False)}" if self.questions[1:] else self.name
        )

    def outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        values = total_of(answers[self.columns]).to_numpy()
        known = np.flatnonzero(~np.isnan(values))
        if np.isinf(values).any() or len(np.unique(values[known])) < 2:
            raise InputError(
                f'The outcome "{self.name}" must have finite values, and not all the same.'
            )
        return known, Continuous(values[known])


@dataclass(frozen=True)
class Categories(Definition):
    levels: tuple[Code, ...]
    ordered: bool

    @property
    def _titles(self) -> tuple[str, ...]:
        labels = {} if self.questions[1:] else self.questions[0].choices
        titles = tuple(labels.get(code) or str(code) for code in self.levels)
        return titles if len(set(titles)) == len(titles) else tuple(map(str, self.levels))

    @property
    def description(self) -> str:
        if self.ordered:
            return f"{self.name}, in the order {' < '.join(self._titles)}"
        return f"{self.name}, as {len(self.levels)} classes with no order"

    def refuse_other_coding(self, answers: pd.DataFrame) -> None:
        if OTHERS in self.levels:  # Other people have other rare answers.
            shares = (given := answers[self.columns[0]]).map(given.value_counts(normalize=True))
            answers = answers[shares.astype(float) > _RARE_SHARE]
        super().refuse_other_coding(answers)

    def outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        values = total_of(answers[self.columns]) if self.questions[1:] else answers[self.columns[0]]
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
    times: tuple[Variable, ...]
    competing: tuple[CaseDefinition, ...]

    @property
    def time_unit(self) -> str:
        return unit_of(self.times)

    @property
    def description(self) -> str:
        time = " to ".join(each.name for each in self.times)
        competing = " or ".join(each.description for each in self.competing)
        competing = competing and f", with {competing} as a competing event"
        return f"the time ({time}) until {self.event.description}{competing}"

    def outcome(self, answers: pd.DataFrame) -> tuple[Rows, Outcome]:
        time = follow_up_times(answers[[each.name for each in self.times]])
        event = self.event.cases(answers)
        competes = np.sum([each.cases(answers) == 1 for each in self.competing], axis=0) > 0
        if len(both := np.flatnonzero(competes & (event == 1))):
            raise InputError(
                f"Rows {listing(both + 1, quote=False)} have both the event and a competing event. "
                "Keep the one that came first."
            )
        known = np.flatnonzero(~np.isnan(time) & (~np.isnan(event) | competes))
        status = np.where(event == 1, EVENT, np.where(competes, COMPETING, CENSORED))[known]
        if EVENT not in status or not time[known].any():
            raise InputError(f"No row has the event and a time: {self.description}. Check --case.")
        return known, Survival(time[known], status)


def _unknown_answers(name: str, strange: set[Code]) -> InputError:
    return InputError(
        f'The outcome "{name}" has answers that the study itself has not: '
        f"{listing(sorted(map(str, strange)))}. Recode them to match; if they mean no answer, "
        "pass --missing with each."
    )
