"""A run's model as a short questionnaire."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cohortsift.cohort import Kind, as_code
from cohortsift.cohort.table import as_day
from cohortsift.errors import listing
from cohortsift.models.rare import FEW_PEOPLE
from cohortsift.models.saved import Model, ModelVariable
from cohortsift.models.skipped import MOST_VARIABLES
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS
from cohortsift.runs.findings import Findings

MOST_QUESTIONS = MOST_VARIABLES
#: Where having no answer is itself a predictor, it stands apart from a question not yet asked.
NOT_MEASURED = "Not measured, or asked and not answered"


class Choice(NamedTuple):
    #: What the form stores, and what the model takes it as.
    code: int
    value: float
    label: str


@dataclass(frozen=True)
class Question:
    coding: ModelVariable
    #: Empty if it asks for a number or a date.
    choices: list[Choice]

    @classmethod
    def of(cls, coding: ModelVariable) -> Self:
        """The study's own codes are kept if a form can store them all."""
        answers = coding.answers
        own = [as_code(coding.levels[int(at)] if coding.levels else at) for at in answers]
        codes = [each for each in own if isinstance(each, int) and each >= 0]
        codes = codes if codes == own else list(range(1, len(own) + 1))
        return cls(coding, list(map(Choice, codes, answers, answers.values())))

    @property
    def text(self) -> str:
        return self.coding.wording or self.coding.name

    @property
    def is_date(self) -> bool:
        return self.coding.kind is Kind.DATE

    @property
    def ends(self) -> list[str]:
        """Of the range that the model was trained on, as they would be typed."""
        if self.choices or not self.coding.span:
            return []
        if self.is_date:
            return [as_day(self.coding.span[0]), as_day(self.coding.span[1] - 1e-3)]
        return [np.format_float_positional(end, trim="-") for end in self.coding.span]

    @property
    def bounds(self) -> tuple[float, float]:
        """A value beyond these must be confirmed. That costs one tick, so they are strict."""
        coding, (least, most) = self.coding, self.coding.bounds
        if not coding.span or self.is_date:
            return least, most
        if coding.kind is Kind.ORDINAL or coding.span == (0, 10):
            return coding.span
        return max(least, coding.span[0] / 2) if coding.span[0] > 0 else least, most

    @property
    def hint(self) -> str:
        return " ".join(self._hints())

    def _hints(self) -> Iterator[str]:
        coding = self.coding
        if coding.alleles and coding.alleles[0] != "present":
            yield f"This counts the allele {coding.alleles[0]}."
        if rare := coding.rare_answers:
            which = listing(rare, most=len(rare))
            yield f"Rare in the study (under {FEW_PEOPLE} people), and so less sure: {which}."
        if self.ends:
            unit = f" {coding.unit}" if coding.unit and not self.is_date else ""
            yield "The study’s range is about {} to {}{}.".format(*self.ends, unit)
            yield from (f"{code} is “{label}”." for code, label in coding.choices)


@dataclass(frozen=True)
class Questionnaire:
    questions: list[Question]
    #: The final model; or, if that has no formula, its points score.
    model: Model
    points: Model | None
    #: What to call the model's horizons, levels or classes.
    parts: list[str]
    #: Adds the outcome's unit to a title.
    in_unit: Callable[[str], str]

    @classmethod
    def of(cls, run: Findings) -> Self | None:
        points = run.models.get(MODEL_IN_POINTS)
        for model in filter(None, [run.models[MODEL], points]):
            if model.linear and len(model.variables) <= MOST_QUESTIONS:
                rank = {name: at for at, name in enumerate(run.tables["selected"]["variable"])}
                asked = sorted(model.variables, key=lambda each: rank[each.name])
                questions = list(map(Question.of, asked))
                return cls(questions, model, points, run.record.parts, run.record.in_unit)
        return None
