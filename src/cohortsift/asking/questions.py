"""What may be said of a study to a language model. Everything that is sent is made here."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import Code, Kind, Table, Variable, as_code, in_order
from cohortsift.study.expectations import ends_of
from cohortsift.study.prepare.outcome.definition import Definition
from cohortsift.study.prepare.people.rows import People

_MOST_ANSWERS, _LONGEST_TEXT = 30, 600
_WITHHELD = "(another answer)"


@dataclass(frozen=True)
class Question:
    name: str
    #: What the model is shown.
    shown: dict[str, Any]
    wording: str
    #: The answer that a positive correlation points to; empty for a plain number.
    towards: str
    is_ordered: bool


def questions_of(people: People, table: Table, min_count: int) -> list[Question]:
    """A column's very name can come from someone's answer, so one that few people have is left out.

    So are variants with no wording, as a model cannot know which allele is counted.
    """
    found, person = [], _persons(people)
    for at, name in enumerate(table.names):
        variable = people.cohort.variable(name)
        if variable.kind is Kind.GENOTYPE and not variable.wording:
            continue
        answers = pd.Series(table.select([at]).dense[:, 0])
        commonest = answers.mode().get(0)
        if len(np.unique(person[answers.notna() & (answers != commonest)])) < min_count:
            continue
        levels = table.levels.get(name)
        is_ordered = not table.nominal[at] or len(levels or ()) <= 2
        shown = _described(variable, _rare_answers(people, variable, min_count), levels, is_ordered)
        towards = ends_of(table, at, variable)[1]
        found.append(Question(name, shown, variable.wording or "", towards, is_ordered))
    return found


def outcome_of(people: People, definition: Definition, min_count: int) -> dict[str, Any]:
    description, questions = definition.description, []
    for variable in (*definition.asked, *definition.others):
        rare = _rare_answers(people, variable, min_count)
        for answer in () if variable.kind is Kind.NUMERIC else rare:
            pattern = rf"(?<![\w.]){re.escape(str(answer))}(?!\w|\.\d)"
            description = re.sub(pattern, _WITHHELD, description)
        if variable in definition.asked:
            shown = _described(variable, rare, None, is_ordered=True)
            questions.append({key: shown[key] for key in shown if key != "type"})
    return {
        "definition": people.outcome.words.definition.format(description),
        "questions": questions,
    }


def _persons(people: People) -> NDArray[np.intp]:
    return np.arange(len(people.outcome)) if people.groups is None else people.groups


def _rare_answers(people: People, variable: Variable, min_count: int) -> set[Code]:
    """Those that few people gave, and that no codebook gave a label."""
    answers = people.cohort.column(variable.name).astype(object).to_numpy()
    counts = pd.Series(_persons(people)).groupby(answers, sort=False).nunique()
    common = {as_code(each) for each in counts.index[counts >= min_count]}
    known = {*map(as_code, counts.index), *variable.choices}
    return {code for code in known - common if variable.choices.get(code, str(code)) == str(code)}


def _described(
    variable: Variable, rare: set[Code], levels: tuple[Code, ...] | None, is_ordered: bool
) -> dict[str, Any]:
    codes = list(levels or variable.choices)
    if is_ordered and not all(isinstance(code, str) for code in codes) and not levels:
        codes = in_order(codes)
    # Answers that are words have no codes of their own, so the order alone is given.
    answers = [
        str(code) if label == str(code) else f"{code} = {label}"
        for code in codes
        if code not in rare
        for label in [variable.choices.get(code, str(code))]
    ]
    kind = "unordered" if not is_ordered else "ordered" if levels or codes else "number"
    shown = {
        "name": variable.name[:_LONGEST_TEXT],
        "wording": (variable.wording or "")[:_LONGEST_TEXT],
        "type": "number" if variable.kind in (Kind.NUMERIC, Kind.GENOTYPE) else kind,
        "answers": [each[:_LONGEST_TEXT] for each in answers[:_MOST_ANSWERS]],
    }
    return {key: value for key, value in shown.items() if value}
