"""The questionnaire as a REDCap data dictionary, with the prediction as calculated fields."""

import html
import re
import unicodedata
from collections.abc import Iterable
from itertools import count, pairwise, zip_longest

import numpy as np
import pandas as pd

from cohortsift.outcomes.link import Output, literal
from cohortsift.report.bedside.formulas import REDCAP, Formulas
from cohortsift.report.bedside.questions import Question, Questionnaire

#: REDCap asks for all of them, in this order.
COLUMNS = (
    *("Variable / Field Name", "Form Name", "Section Header", "Field Type", "Field Label"),
    *("Choices, Calculations, OR Slider Labels", "Field Note"),
    *("Text Validation Type OR Show Slider Number", "Text Validation Min", "Text Validation Max"),
    *("Identifier?", "Branching Logic (Show field only if...)", "Required Field?"),
    *("Custom Alignment", "Question Number (surveys only)", "Matrix Group Name"),
    *("Matrix Ranking?", "Field Annotation"),
)
_FORM, _RECORD, _PART = "prediction", "record_id", "score_part"
#: People edit a dictionary in Excel, whose cells hold 32,767 characters.
_LONGEST_FORMULA = 32_000
#: Longer names are cut by some statistics programs, and REDCap warns of them.
_LONGEST_NAME = 26
_MOST_RADIOS = 7
#: REDCap keeps these, and whatever starts with "redcap_", for itself.
_RESERVED = (
    *(_RECORD, f"{_FORM}_complete", f"{_FORM}_timestamp", "submit", "length", "action", "method"),
    *("name", "target", "elements", "hidden_edit_flag", "instance", "response_id"),
)
#: Brackets would pipe in another field, braces embed one, and a bar end a choice. A spreadsheet
#: would run a cell that starts with one of the others.
_SPECIAL = re.compile(r"[\[\]{}|]|^[=+\-@]")


def instrument(form: Questionnaire, validation: str) -> pd.DataFrame:
    n_asked, asked = len(form.questions), [each.coding.name for each in form.questions]
    fields = [f"[{name}]" for name in field_names(asked)]
    formulas = Formulas(form, REDCAP, fields)
    is_empty = " and ".join(map(REDCAP.is_blank.format, fields))
    # Each is written out in full, as REDCap advises against one calculation that uses another.
    outputs, parts = formulas.outputs(form.model, formulas.scores(form.model)), list[str]()
    if max(len(each.formula) for each in outputs) + len(is_empty) > _LONGEST_FORMULA:
        parts, scores = _in_parts(formulas, asked)
        outputs = formulas.outputs(form.model, scores)
    if form.points:
        outputs.insert(0, Output("points", "Total points", formulas.total(form.points), False))
    names = field_names([*asked, *(_PART for _ in parts), *(each.column for each in outputs)])
    rows: list[tuple[str, ...]] = [(_RECORD, "", "text", "Record ID")]
    rows += map(_question, names, form.questions)
    for name, part in zip(names[n_asked:], parts, strict=False):
        rows.append((name, "", "calc", "Part of the score", part, *[""] * 11, "@HIDDEN"))
    for name, output in zip(names[n_asked + len(parts) :], outputs, strict=True):
        heading = f"For research only. {_text(validation)}" * (output is outputs[0])
        formula = REDCAP.choose.format(is_empty, "''", f"round({output.formula}, 8)")
        note = "A probability, from 0 to 1." * output.is_share
        note += "A ratio of odds, and not a probability." * output.is_ratio
        rows.append((name, heading, "calc", _text(output.title), formula, note))
    cells = (zip_longest(COLUMNS, (name, _FORM, *rest), fillvalue="") for name, *rest in rows)
    return pd.DataFrame(map(dict, cells))


def _in_parts(formulas: Formulas, asked: list[str]) -> tuple[list[str], list[str]]:
    """The formulas of hidden fields, and each score as a sum of those fields."""
    model, parts, ends = formulas.form.model, list[str](), [0]
    for effects in formulas.effects(model):
        parts.append(effects[0])
        for effect in effects[1:]:
            if len(parts[-1]) + len(effect) < _LONGEST_FORMULA:
                parts[-1] += f" + {effect}"
            else:
                parts.append(effect)
        ends.append(len(parts))
    fields = [f"[{name}]" for name in field_names([*asked, *[_PART] * len(parts)])[len(asked) :]]
    return parts, [
        f"({' + '.join([literal(intercept), *fields[start:end]])})"
        for intercept, (start, end) in zip(np.ravel(model.intercept), pairwise(ends), strict=True)
    ]


def field_names(names: Iterable[str]) -> list[str]:
    """
    >>> field_names(["age", "HLA-B*27", "2nd Größe", "Age", "record_id"])
    ['age', 'hla_b_27', 'q_2nd_grosse', 'age_2', 'record_id_2']
    """
    taken = list(_RESERVED)
    for name in names:
        plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
        stem = "_".join(re.findall("[a-z0-9]+", plain))
        stem = stem if re.match("(?!redcap_)[a-z]", stem) else f"q_{stem}"
        ends = (f"_{number}" * (number > 1) for number in count(1))
        tried = (stem[: _LONGEST_NAME - len(end)].rstrip("_") + end for end in ends)
        taken.append(next(each for each in tried if each not in taken))
    return taken[len(_RESERVED) :]


def _question(name: str, question: Question) -> tuple[str, ...]:
    label, note = _text(question.text), _text(question.hint)
    if not question.choices:
        kind = "date_ymd" if question.is_date else "number"
        return name, "", "text", label, "", note, kind, *question.ends
    choices = " | ".join(f"{each.code}, {_text(each.label)}" for each in question.choices)
    kind = "radio" if len(question.choices) <= _MOST_RADIOS else "dropdown"
    return name, "", kind, label, choices, note


def _text(text: str) -> str:
    """REDCap shows a label as HTML."""
    escaped = html.escape(" ".join(text.split()), quote=False)
    return _SPECIAL.sub(lambda found: f"&#{ord(found[0])};", escaped)
