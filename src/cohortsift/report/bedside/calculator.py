"""What the templates of the calculator and of the cards for paper need."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cohortsift.appraisal.points import NOT_ANSWERED
from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, HOLD_OUT
from cohortsift.errors import counted
from cohortsift.formula import JAVASCRIPT
from cohortsift.models.uncertainty import CRITICAL
from cohortsift.outcomes.link import Output
from cohortsift.report.bedside.formulas import Formulas, added, variables_from
from cohortsift.report.bedside.questions import NOT_MEASURED, Questionnaire, on_other_codes
from cohortsift.report.bedside.stepwise import Stepwise
from cohortsift.report.phrases import estimate, number, people, wording_of
from cohortsift.report.sections.overview import headline
from cohortsift.report.sections.scales import conversion_of, how_to_work_out, on_agreement
from cohortsift.report.sections.validation import on_validated
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import POINTS, Record

_WHERE = {HOLD_OUT: "in people who were held out", EXTERNAL: "in another cohort"}
#: Of a printed card, below its heading, on A4 or US Letter.
_LINES_A_SHEET, _LETTERS_ACROSS, _LETTERS_A_COLUMN, _LETTERS_A_POINT = 45, 115, 15, 9


@dataclass(frozen=True)
class Calculator:
    form: Questionnaire
    outputs: list[Output]
    #: The digits after the point of an output that is no share.
    decimals: int
    #: The model in JavaScript, for calculator.js.
    function: str
    validation: str
    #: Whether the first output is given for the points card too.
    shows_card: bool
    stepwise: Stepwise | None
    not_measured: str = NOT_MEASURED

    @staticmethod
    def of(run: Findings, form: Questionnaire) -> "Calculator":
        model, points = form.model, form.points
        formulas = Formulas(form, JAVASCRIPT, [f"x[{at}]" for at in range(len(form.variables))])
        answers = [f"a[{at}]" for at in range(len(form.questions))]
        variables, is_sound = variables_from(form, JAVASCRIPT, answers)
        outputs = formulas.outputs(model, [f"s[{at}]" for at in range(np.size(model.intercept))])
        parts = (_array(map(added, each)) for each in formulas.addends(model, only_answers=True))
        card = "null"
        if points:
            on_card = formulas.outputs(points, list(map(added, formulas.scores(points))))[0]
            card = _array([added(formulas.total(points)), on_card.formula])
        function = (
            "const calculation = (({ abs, exp, log, max, min, sqrt }) => ({\n"
            f"  ...{json.dumps(_numbers(form))},\n"
            f"  variablesOf: (a) => {_array(variables)},\n"
            f"  undefinedAt: (a) => !({is_sound or 'true'}),\n"
            f"  partsOf: (x) => {_array(parts)},\n"
            f"  outputsAt: (s) => {_array(each.formula for each in outputs)},\n"
            f"  cardOf: (x) => {card},\n}}))(Math);\n"
        )
        if stepwise := Stepwise.of(run, form):
            function += f"const stopping = {json.dumps(stepwise.numbers())};\n"
        validation = " ".join(validation_of(run, model is points))
        shows_card = (
            bool(points)
            and points is not model
            and (model.link.has_risk or not outputs[0].is_share)
        )
        return Calculator(form, outputs, _decimals(run), function, validation, shows_card, stepwise)


def _array(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _numbers(form: Questionnaire) -> dict[str, Any]:
    """The rest of the model, in the order of the form's variables."""
    model, names = form.model, [each.name for each in form.model.variables]
    order = np.array([names.index(each.variable.coding.name) for each in form.variables])
    # Scores by variables: what an "unanswered" term adds with an answer, and with none.
    gaps = np.zeros((np.size(model.intercept), len(order), 2))
    for at, place in enumerate(order):
        for term in (each for each in model.variables[place].terms if each.x == "unanswered"):
            gaps[:, at] = np.outer(term.coefficient or 0, [term.z(0, model), term.z(1, model)])
    numbers = {
        "intercepts": np.ravel(model.intercept).tolist(),
        "gaps": gaps.tolist(),
        "means": [each.centre[order].tolist() for each in model.parts],
        "covariances": [
            np.array(each.covariance)[np.ix_(order, order)].tolist() for each in model.parts
        ],
        "errors": getattr(model.link, "prediction_interval", None),
        "critical": CRITICAL,
        "needs": [each.needs for each in form.variables],
        "needsAll": model.needs_all,
    }
    if model.needs_all:  # Its terms have no centres, and each one's fill is its typical value.
        terms = [model.variables[place].terms[0] for place in order]
        numbers["typical"] = [np.sum(t.coefficient or 0) * t.z(t.fill, model) for t in terms]
    if given := model.uncertainty:
        places = np.append(0, order + 1)
        numbers["uncertainty"] = {
            "baseline": given.baseline,
            "covariance": np.array(given.covariance)[np.ix_(places, places)].tolist(),
            "unanswered": np.take(given.unanswered, order).tolist(),
        }
    return numbers


def card_of(run: Findings) -> dict[str, Any]:
    points, totals, record = run.tables["points"], run.tables["totals"], run.record
    meanings = pd.DataFrame({"Total": totals["points"].astype(str)})
    meanings["Total"] += totals["rare"].map({True: "*", False: ""})
    outputs = run.models[MODEL_IN_POINTS].link.outputs(["0"], "{}", record.parts)
    for output in outputs:
        values = totals[output.column]
        if output.is_share or output.is_ratio:
            cells = values.map(_percent if output.is_share else _ratio)
        else:
            cells = values.map(lambda each: number(each, _decimals(run)))
        title = record.in_unit(output.title)
        meanings.insert(meanings.shape[1], title, cells, allow_duplicates=True)
    rank = {name: at for at, name in enumerate(run.tables["selected"]["variable"])}
    telling = [each.name for each in run.models[MODEL].variables if each.unanswered_effects]
    is_telling = points["variable"].isin(telling) & (points["answer"] == NOT_ANSWERED)
    points = points.assign(
        text=wording_of(points), answer=points["answer"].mask(is_telling, NOT_MEASURED)
    )
    items = [
        (rows["text"].iloc[0], rows[["answer", "points"]].to_numpy().tolist())
        for _, rows in points.groupby(points["variable"].map(rank))
    ]
    differences = " ".join(_differences(run, outputs[0], bool(is_telling.any())))
    validation = " ".join(validation_of(run, True))
    texts = points.drop_duplicates("variable").set_index("variable")["text"]
    workings = {text: how for name, text in texts.items() if (how := _working(run, str(name)))}
    return _card(record, items, workings, meanings, differences, validation)


def _working(run: Findings, name: str) -> str:
    model = run.models[MODEL_IN_POINTS]
    inputs = model.derived[name].names if name in model.derived else ()
    codes = (
        f"{each.name}: " * bool(inputs) + how
        for each in model.asked
        if each.name in (inputs or [name]) and (how := on_other_codes(run, each))
    )
    return " ".join([how_to_work_out(run, name), *codes]).strip()


def short_form_card(run: Findings) -> dict[str, Any] | None:
    """None unless every answer to its items can be listed."""
    if not (short := run.record.short_form) or not (form := Questionnaire.of(run)):
        return None
    items = []
    for term in form.short_sum:
        question = form.asking[term.names[0]]
        scores = term.on(pd.DataFrame({term.names[0]: list(question.stored)})).numbers
        # Beside its score, a bare number could be taken for it.
        labels = ("Answer " * c.label.lstrip("-").isdecimal() + c.label for c in question.choices)
        answers = [(a, f"{n:g}") for a, n in zip(labels, scores, strict=True) if not np.isnan(n)]
        items.append((question.text, answers))
    if not (items and all(answers for _, answers in items)):
        return None
    how = (
        "Any reversing is already in the numbers. If a question is skipped, use the calculator, "
        "which weighs each answer, and so differs a little from this table."
    )
    built = f"It was built from {people(run.record.data.training)}. {on_agreement(short)}".strip()
    card = _card(run.record, items, {}, conversion_of(run), how, built)
    return card | {"title": f"A short form of {run.record.outcome_label}"}


def _card(
    record: Record,
    items: Sequence[tuple[str, Any]],
    workings: dict[str, str],
    meanings: pd.DataFrame,
    differences: str,
    validation: str,
) -> dict[str, Any]:
    notes = [differences, validation, record.definition, *record.all_cautions]
    return {
        "items": items,
        "workings": workings,
        "meanings": meanings,
        "has_rare": meanings.iloc[:, 0].str.endswith("*").any(),
        "differences": differences,
        "validation": validation,
        "is_long": _printed_lines(items, workings, meanings, notes) > _LINES_A_SHEET,
    }


def _differences(run: Findings, output: Output, has_telling: bool) -> Iterator[str]:
    """Between the card and the calculator."""
    form, points = Questionnaire.of(run), run.record.points
    within = points.within if points else None
    if form and form.model is not form.points:
        yield "The card rounds the model, so it differs from the calculator."
        if within is not None:
            apart = f"{within:g} {run.record.unit}".strip()
            if output.is_share:
                apart = counted(math.ceil(round(100 * within, 6)), "percentage point")
            elif output.is_ratio:
                apart = f"a factor of {within:g}"
            yield f"For 95 in 100 people in the study, they were within {apart} of each other."
        if form.model.parts:
            yield (
                f"“{NOT_ANSWERED}” counts as an average answer here, where the calculator "
                "estimates it from the others."
            )
    if has_telling:
        yield f"“{NOT_MEASURED}” is itself a predictor: never ring it for “not asked yet”."


def _printed_lines(
    items: Sequence[tuple[str, Any]],
    workings: dict[str, str],
    meanings: pd.DataFrame,
    notes: list[str],
) -> float:
    """At most about so many. On paper a question's answers stand side by side."""
    across = max(_LETTERS_ACROSS - _LETTERS_A_COLUMN * max(meanings.shape[1], 3), 25)
    asked = 0.0
    for text, answers in items:
        letters = sum(len(str(answer)) + _LETTERS_A_POINT for answer, _ in answers)
        asked += 0.7 + math.ceil(len(text) / across) + math.ceil(1.2 * letters / across)
    asked += sum(math.ceil(len(each) / across) for each in workings.values())
    below = sum(math.ceil(len(each) / _LETTERS_ACROSS) for each in notes)
    return max(asked + 3, len(meanings) + 5) + below


def validation_of(run: Findings, in_points: bool) -> Iterator[str]:
    record = run.record
    if record.validation:
        yield from on_validated(
            record, record.comparisons[POINTS] if in_points else record.performance
        )
    else:
        yield from _on_development(record, in_points)
    if "prevalence" in record.metrics:
        yield run.models[MODEL].link.meaning()


def _on_development(record: Record, in_points: bool) -> Iterator[str]:
    (figure, source), sets, metric = headline(record), record.performance, record.headline
    if in_points:
        sets = record.comparisons[POINTS]
        figure, source = sets[CROSS_VALIDATION][metric.key], "in cross-validation"
    training = record.data.training
    yield f"It was built from {people(training)} ({record.in_words(training)})."
    yield f"{metric.spelt_out[:1].upper()}{metric.spelt_out[1:]} was {estimate(figure)} {source}."
    for data in filter(sets.__contains__, _WHERE):
        yield f"It was {estimate(sets[data][metric.key])} {_WHERE[data]}."
    yield "Brackets hold 95% intervals."
    if EXTERNAL not in sets:
        yield "It has not been tested on another cohort."


def _decimals(run: Findings) -> int:
    return int(np.clip(1 - np.floor(np.log10(run.record.data.training.sd or 1)), 0, 8))


def _ratio(ratio: float) -> str:
    """
    >>> _ratio(0.004), _ratio(0.0349), _ratio(2.04), _ratio(350)
    ('<0.01', '0.035', '2', '>100')
    """
    if not 0.01 <= ratio <= 100:
        return "<0.01" if ratio < 1 else ">100"
    return f"{float(f'{ratio:.2g}'):g}"


def _percent(share: float) -> str:
    """
    >>> _percent(0.0004), _percent(0.034), _percent(0.5), _percent(0.999)
    ('<0.1%', '3.4%', '50%', '>99%')
    """
    if not 0.001 <= share <= 0.99:
        return "<0.1%" if share < 0.5 else ">99%"
    return f"{share:.{int(share < 0.0995)}%}"
