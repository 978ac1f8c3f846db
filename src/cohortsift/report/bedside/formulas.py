"""A linear model as formulas, in JavaScript or in the language of REDCap or ODK.

They hold numbers and field names only, so no text of the user's can become code.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import numpy as np

from cohortsift.cohort.table import DAYS_A_YEAR
from cohortsift.formula import Dialect, Field, Formula
from cohortsift.models.evaluation import values_of
from cohortsift.models.saved import Model, ModelVariable, SavedTerm
from cohortsift.outcomes.link import Output, literal
from cohortsift.report.bedside.questions import Question, Questionnaire

#: A term of more answers is written in pieces, so that a form can deal them out to its fields.
_MOST_NESTED = 100


@dataclass(frozen=True)
class Formulas:
    form: Questionnaire
    language: Dialect
    #: What stands for the value of each of the form's variables.
    fields: Sequence[str]

    def addends(self, model: Model, only_answers: bool = False) -> list[list[list[str]]]:
        """Scores by variables by terms: what each adds, against the average person's."""
        terms = [
            [(term, z) for term, z in own if not (only_answers and term.x == "unanswered")]
            for own in self._terms(model)
        ]
        if model.unit_norm:
            values = [z for own in terms for term, z in own if term.x == "value"]
            squares = added(self.language.power.format(each, 2) for each in values)
            length = f"max(sqrt({squares}), {literal(1e-100)})"
            terms = [
                [(term, f"{z} / {length}" if term.x == "value" else z) for term, z in own]
                for own in terms
            ]
        return [
            [
                [f"{literal(np.ravel(term.coefficient or 0)[score])} * {z}" for term, z in own]
                for own in terms
            ]
            for score in range(np.size(model.intercept))
        ]

    def scores(self, model: Model) -> list[list[str]]:
        """What adds up to each, with a skipped answer as the average one."""
        pairs = zip(np.ravel(model.intercept), self.addends(model), strict=True)
        return [[literal(intercept), *chain(*addends)] for intercept, addends in pairs]

    def total(self, points: Model) -> list[str]:
        return [z for own in self._terms(points) for _, z in own]

    def outputs(self, model: Model, scores: Sequence[str]) -> list[Output]:
        outputs = model.link.outputs(scores, self.language.exp, self.form.parts)
        return [each._replace(title=self.form.in_unit(each.title)) for each in outputs]

    def _terms(self, model: Model) -> list[list[tuple[SavedTerm, str]]]:
        variables = {each.name: each for each in model.variables}
        return [
            [
                (term, piece)
                for variable in filter(None, [variables.get(question.coding.name)])
                for term in variable.terms
                if term.scale
                for piece in self._pieces(model, variable, term, question, field)
            ]
            for (question, *_), field in zip(self.form.variables, self.fields, strict=True)
        ]

    def _pieces(
        self, model: Model, variable: ModelVariable, term: SavedTerm, question: Question, field: str
    ) -> Iterator[str]:
        """A term's z. That of very many answers comes in pieces, which add up to it."""
        language, clip = self.language, term.clip_in(model)
        # The blank is tested first, as REDCap can take it for 0.
        if_blank = partial(language.choose.format, language.is_blank.format(field))

        def z(x: float) -> str:
            return literal(term.z(x, model))

        if term.x == "unanswered":
            yield if_blank(z(1), z(0))
        elif question.choices:
            values = [each.value for each in question.choices]
            raw = np.nan_to_num(values_of(variable.term(term), values), nan=term.fill)
            heights = list(map(z, raw))
            usual = Counter(heights).most_common(1)[0][0]
            others = [
                (language.equals.format(field, literal(choice.code)), height)
                for choice, height in zip(question.choices, heights, strict=True)
                if height != usual
            ]
            for start in range(0, len(others) or 1, _MOST_NESTED):
                answered = "0" if start else usual
                for is_chosen, height in others[start : start + _MOST_NESTED]:
                    added_here = f"({height} - {usual})" if start else height
                    answered = language.choose.format(is_chosen, added_here, answered)
                yield if_blank("0" if start else z(term.fill), answered)
        else:
            answered = self._of_number(term, self._number(question, field))
            if term.center or term.scale != 1:
                answered = f"(({answered} - {literal(term.center)}) / {literal(term.scale or 1)})"
            answered = _within(answered, -clip, clip) if np.isfinite(clip) else answered
            yield if_blank(z(term.fill), answered)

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
        return added([first, *stretches])


def variables_from(
    form: Questionnaire, language: Dialect, answers: Sequence[str]
) -> tuple[list[str], str]:
    """The value of each of the form's variables, from what stands for each question's answer.

    With them comes the condition that none meets log(0) or the like; empty if none can.
    """
    fields, values, sound = _fields(form, answers), [], []
    for variable, needs, formula in form.variables:
        if not formula:
            values.append(answers[needs[0]])
            continue
        value, exists, is_sound = formula.written(language, fields)
        sound.append(is_sound)
        if known := [
            language.equals.format(value, literal(each.code)) for each in variable.choices
        ]:
            exists += f"{language.both}({language.either.join(known)})"
        values.append(language.choose.format(exists, value, language.blank))
    return values, language.both.join(filter(None, sound))


def short_sum(form: Questionnaire, language: Dialect, answers: Sequence[str]) -> tuple[str, str]:
    """A short form's plain sum, and the condition that it has every answer."""
    whole = Formula.parse(" + ".join(map(str, form.short_sum)))
    return whole.written(language, _fields(form, answers))[:2]


def _fields(form: Questionnaire, answers: Sequence[str]) -> dict[str, Field]:
    return {
        each.coding.name: Field(text, each.stored, dict(each.coding.choices))
        for each, text in zip(form.questions, answers, strict=True)
    }


def added(parts: Iterable[str]) -> str:
    return f"({' + '.join(each for each in parts if each != '(0)') or 0})"


def _within(x: str, low: float, high: float) -> str:
    return f"min(max({x}, {literal(low)}), {literal(high)})"
