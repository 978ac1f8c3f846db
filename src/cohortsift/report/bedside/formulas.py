"""A linear model as formulas, in JavaScript or in REDCap's language.

They hold numbers and field names only, so no text of the user's can become code.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cohortsift.cohort.table import DAYS_A_YEAR
from cohortsift.models.evaluation import values_of
from cohortsift.models.saved import Model, ModelVariable, SavedTerm
from cohortsift.outcomes.link import Output, literal
from cohortsift.report.bedside.questions import Question, Questionnaire


class Language(NamedTuple):
    """Patterns to fill in."""

    choose: str
    is_blank: str
    equals: str
    exp: str
    days_since_1970: str


JAVASCRIPT = Language("({} ? {} : {})", "isNaN({})", "{} === {}", "exp({})", "{}")
# Its exponential() is recent, and every version has powers.
REDCAP = Language(
    "if({}, {}, {})",
    "{} = ''",
    "{} = {}",
    "((2.718281828459045)^({}))",
    "datediff('1970-01-01', {}, 'd', 'ymd', true)",
)


@dataclass(frozen=True)
class Formulas:
    form: Questionnaire
    language: Language
    #: What stands for each question's answer.
    fields: Sequence[str]

    def effects(self, model: Model) -> list[list[str]]:
        """Scores by questions: what each answer adds, against the average person's."""
        terms = self._terms(model)
        if model.unit_norm:
            values = [z for own in terms for term, z in own if term.x == "value"]
            length = f"max(sqrt({_sum(f'{z} * {z}' for z in values)}), {literal(1e-100)})"
            terms = [
                [(term, f"{z} / {length}" if term.x == "value" else z) for term, z in own]
                for own in terms
            ]
        return [
            [
                _sum(f"{literal(np.ravel(term.coefficient or 0)[score])} * {z}" for term, z in own)
                for own in terms
            ]
            for score in range(np.size(model.intercept))
        ]

    def scores(self, model: Model) -> list[str]:
        pairs = zip(np.ravel(model.intercept), self.effects(model), strict=True)
        return [_sum([literal(intercept), *effects]) for intercept, effects in pairs]

    def total(self, points: Model) -> str:
        return _sum(z for own in self._terms(points) for _, z in own)

    def outputs(self, model: Model, scores: Sequence[str]) -> list[Output]:
        return model.link.outputs(scores, self.language.exp, self.form.parts)

    def _terms(self, model: Model) -> list[list[tuple[SavedTerm, str]]]:
        variables = {each.name: each for each in model.variables}
        return [
            [
                (term, self._term(model, variable, term, question, field))
                for variable in filter(None, [variables.get(question.coding.name)])
                for term in variable.terms
                if term.scale
            ]
            for question, field in zip(self.form.questions, self.fields, strict=True)
        ]

    def _term(
        self, model: Model, variable: ModelVariable, term: SavedTerm, question: Question, field: str
    ) -> str:
        language, clip = self.language, term.clip_in(model)

        def z(x: float) -> str:
            return literal(np.clip((x - term.center) / (term.scale or 1), -clip, clip))

        if term.x == "unanswered":
            return language.choose.format(language.is_blank.format(field), z(1), z(0))
        if question.choices:
            values = [each.value for each in question.choices]
            heights = list(map(z, values_of(variable.term(term), values)))
            answered = usual = max(heights, key=heights.count)
            for choice, height in zip(question.choices, heights, strict=True):
                if height != usual:
                    is_chosen = language.equals.format(field, choice.code)
                    answered = language.choose.format(is_chosen, height, answered)
        else:
            answered = self._of_number(term, self._number(question, field))
            if term.center or term.scale != 1:
                answered = f"(({answered} - {literal(term.center)}) / {literal(term.scale or 1)})"
            answered = _within(answered, -clip, clip) if np.isfinite(clip) else answered
        # The blank is tested first, as REDCap can take it for 0.
        return language.choose.format(language.is_blank.format(field), z(term.fill), answered)

    def _number(self, question: Question, field: str) -> str:
        days = self.language.days_since_1970.format(field)
        return f"(1970 + {days} / {DAYS_A_YEAR})" if question.is_date else field

    def _of_number(self, term: SavedTerm, x: str) -> str:
        if not term.heights:
            return x
        knots, first, rises = term.knots or (), literal(term.heights[0]), np.diff(term.heights)
        if term.x == "steps":
            for knot, height in zip(knots, term.heights[1:], strict=True):
                first = self.language.choose.format(
                    f"{x} >= {literal(knot)}", literal(height), first
                )
            return first
        stretches = (
            f"{literal(rise / (high - low))} * ({_within(x, low, high)} - {literal(low)})"
            for rise, (low, high) in zip(rises, pairwise(knots), strict=True)
        )
        return _sum([first, *stretches])


def _sum(parts: Iterable[str]) -> str:
    return f"({' + '.join(each for each in parts if each != '(0)') or 0})"


def _within(x: str, low: float, high: float) -> str:
    return f"min(max({x}, {literal(low)}), {literal(high)})"
