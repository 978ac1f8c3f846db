"""A run's model as a short questionnaire."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cohortsift.cohort import OTHERS, Code, Kind, as_code
from cohortsift.cohort.table import as_day
from cohortsift.errors import listing
from cohortsift.formula import Formula
from cohortsift.models.coding import Coding
from cohortsift.models.rare import FEW_PEOPLE
from cohortsift.models.saved import Model, ModelVariable
from cohortsift.models.skipped import MOST_VARIABLES
from cohortsift.readers.recoding import Recoding, as_number
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS
from cohortsift.runs.findings import Findings

MOST_QUESTIONS = MOST_VARIABLES
#: Where having no answer is itself a predictor, it stands apart from a question not yet asked.
NOT_MEASURED = "Not measured, or asked and not answered"


class Choice(NamedTuple):
    #: What the form stores, and what the model takes it as.
    code: float
    value: float
    label: str


@dataclass(frozen=True)
class Question:
    coding: ModelVariable
    #: Empty if it asks for a number or a date.
    choices: list[Choice]
    #: Whether having no answer is itself a predictor.
    is_telling: bool = False
    #: How the codes differ where the model was last tested, if they do.
    other_codes: str = ""

    @classmethod
    def of(cls, coding: ModelVariable) -> Self:
        """The study's own codes are kept if a form can store them all."""
        answers = coding.answers
        own = [_own_code(coding, at) for at in answers]
        codes = [each for each in own if isinstance(each, int) and each >= 0]
        codes = codes if codes == own else list(range(1, len(own) + 1))
        choices = list(map(Choice, codes, answers, answers.values()))
        return cls(coding, choices, bool(coding.unanswered_effects))

    @property
    def stored(self) -> dict[Code, float]:
        """What a form stores for each answer, by the answer's own code."""
        return {_own_code(self.coding, each.value): each.code for each in self.choices}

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

    @property
    def note(self) -> str:
        """The hint in a form, which has no tick for "not measured"."""
        telling = f" A blank here means “{NOT_MEASURED}”, which itself moves the result."
        return (self.hint + telling * self.is_telling).strip()

    def _hints(self) -> Iterator[str]:
        coding = self.coding
        yield from filter(None, [self.other_codes])
        if coding.alleles and coding.alleles[0] != "present":
            yield f"This counts the allele {coding.alleles[0]}."
        if rare := coding.rare_answers:
            which = listing(rare, most=len(rare))
            yield f"Rare in the study (under {FEW_PEOPLE} people), and so less sure: {which}."
        if self.ends:
            unit = f" {coding.unit}" if coding.unit and not self.is_date else ""
            yield "The study’s range is about {} to {}{}.".format(*self.ends, unit)
            yield from (f"{code} is “{label}”." for code, label in coding.choices)


def on_other_codes(run: Findings, coding: Coding) -> str:
    """A model keeps its first study's codes, also where it was updated on data with others."""
    entries = run.settings.recode if run.record.validation else ()
    pairs = Recoding.of(entries, [coding.name], is_typed=False).answers.get(coding.name, {})
    changes = [
        f"“{coding.label(as_number(new))}” for “{old}”" for old, new in pairs.items() if old != new
    ]
    return bool(changes) * (
        "This takes the codes of the model’s first study, not those of the cohort that it was last "
        f"tested on: give {listing(changes, most=len(changes), quote=False)}."
    )


def _own_code(coding: Coding, value: float) -> Code:
    return as_code(coding.levels[int(value)] if coding.levels else value)


class Part(NamedTuple):
    """A variable of the model."""

    #: As if it were asked for. A derived variable's choices are stored as their own numbers.
    variable: Question
    #: The places of the questions that it needs.
    needs: list[int]
    formula: Formula | None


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
    #: The score of each of a short form's items.
    _terms: Sequence[Formula] = ()

    @classmethod
    def of(cls, run: Findings) -> Self | None:
        points = run.models.get(MODEL_IN_POINTS)
        for model in filter(None, [run.models[MODEL], points]):
            if model.linear and len(model.variables) <= MOST_QUESTIONS:
                rank = {name: at for at, name in enumerate(run.tables["selected"]["variable"])}
                ranked = sorted(model.variables, key=lambda each: rank[each.name])
                # An item's summaries are looked up together.
                items = [each.variable.item or each.name for each in ranked]
                ranked.sort(key=lambda each: items.index(each.variable.item or each.name))
                questions = [
                    replace(each, other_codes=on_other_codes(run, each.coding))
                    for each in _questions(model, ranked)
                ]
                terms = run.record.short_form.terms if run.record.short_form else ()
                return cls(questions, model, points, run.record.parts, run.record.in_unit, terms)
        return None

    @cached_property
    def asking(self) -> dict[str, Question]:
        return {each.coding.name: each for each in self.questions}

    @property
    def short_sum(self) -> list[Formula]:
        """Its terms, in the order of the questions. None if one is not asked, or pools answers."""
        terms = {each.names[0]: each for each in self._terms}
        asked = [n for n, each in self.asking.items() if n in terms and OTHERS not in each.stored]
        return [terms[name] for name in asked] * (len(asked) == len(terms))

    @cached_property
    def variables(self) -> list[Part]:
        """The model's, in the order in which the questions complete them."""
        places = {each.coding.name: at for at, each in enumerate(self.questions)}
        parts = []
        for variable in self.model.variables:
            formula = self.model.derived.get(variable.name)
            needs = [places[name] for name in (formula.names if formula else [variable.name])]
            parts.append(
                Part(_as_if_asked(variable, self.questions[needs[0]], formula), needs, formula)
            )
        return sorted(parts, key=lambda each: max(each.needs))


def _questions(model: Model, variables: list[ModelVariable]) -> list[Question]:
    """For those variables in turn, each what it needs."""
    asked, questions = {each.name: each for each in model.asked}, dict[str, Question]()
    for variable in variables:
        formula = model.derived.get(variable.name)
        for name in formula.names if formula else [variable.name]:
            own = questions.get(name) or Question.of(
                ModelVariable.model_validate({"terms": [], **dict(asked[name])})
            )
            is_telling = own.is_telling or bool(variable.unanswered_effects)
            questions[name] = replace(own, is_telling=is_telling)
    return list(questions.values())


def _as_if_asked(variable: ModelVariable, first: Question, formula: Formula | None) -> Question:
    if formula:
        own = Question.of(variable)
        pairs = zip(own.choices, own.stored, strict=True)
        return replace(own, choices=[each._replace(code=float(code)) for each, code in pairs])
    if first.coding.levels == variable.levels:
        return first
    # It is an input too, and so is asked with answers that the variable pools, or leaves out.
    places = {code: at for at, code in enumerate(variable.levels or ())}
    values = (places.get(code, places.get(OTHERS, np.nan)) for code in first.stored)
    return Question(
        variable, [c._replace(value=v) for c, v in zip(first.choices, values, strict=True)]
    )
