"""What the templates of the calculator and of the points card need."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, HOLD_OUT
from cohortsift.outcomes.link import Output, literal
from cohortsift.report.bedside.formulas import JAVASCRIPT, Formulas
from cohortsift.report.bedside.questions import Questionnaire
from cohortsift.report.phrases import estimate, number, people, wording_of
from cohortsift.report.sections.overview import headline
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import POINTS

_WHERE = {HOLD_OUT: "in people who were held out", EXTERNAL: "in another cohort"}


@dataclass(frozen=True)
class Calculator:
    form: Questionnaire
    outputs: list[Output]
    #: The digits after the point of an output that is no share.
    decimals: int
    #: A JavaScript function of the answers, which calculator.js calls.
    function: str
    validation: str

    @staticmethod
    def of(run: Findings, form: Questionnaire) -> "Calculator":
        formulas = Formulas(form, JAVASCRIPT, [f"x[{at}]" for at in range(len(form.questions))])
        intercepts = list(map(literal, np.ravel(form.model.intercept)))
        scores = [f"({each} + sum(effects[{at}]))" for at, each in enumerate(intercepts)]
        outputs = formulas.outputs(form.model, scores)
        total = formulas.total(form.points) if form.points else "null"
        effects = ", ".join(f"[{', '.join(each)}]" for each in formulas.effects(form.model))
        function = (
            "function calculate(x) {\n  const { exp, max, min, sqrt } = Math;\n"
            f"  const effects = [{effects}];\n"
            f"  const outputs = [{', '.join(each.formula for each in outputs)}];\n"
            f"  return {{ effects, outputs, points: {total} }};\n}}\n"
        )
        validation = " ".join(validation_of(run, form.model is form.points))
        return Calculator(form, outputs, _decimals(run), function, validation)


def card_of(run: Findings) -> dict[str, Any]:
    points, totals, record = run.tables["points"], run.tables["totals"], run.record
    meanings = pd.DataFrame({"Total": totals["points"].astype(str)})
    meanings["Total"] += totals["rare"].map({True: "*", False: ""})
    for output in run.models[MODEL_IN_POINTS].link.outputs(["0"], "{}", record.parts):
        values = totals[output.column]
        if output.is_share or output.is_ratio:
            cells = values.map(_percent if output.is_share else _ratio)
        else:
            cells = values.map(lambda each: number(each, _decimals(run)))
        meanings.insert(meanings.shape[1], output.title, cells, allow_duplicates=True)
    rank = {name: at for at, name in enumerate(run.tables["selected"]["variable"])}
    items = points.assign(text=wording_of(points)).groupby(points["variable"].map(rank))
    return {
        "items": [
            (rows["text"].iloc[0], rows[["answer", "points"]].to_numpy().tolist())
            for _, rows in items
        ],
        "meanings": meanings,
        "has_rare": totals["rare"].any(),
        "validation": " ".join(validation_of(run, True)),
    }


def validation_of(run: Findings, in_points: bool) -> Iterator[str]:
    record, metric = run.record, run.record.headline
    (figure, source), sets = headline(record), record.performance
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
    if "prevalence" in record.metrics:
        yield run.models[MODEL].link.meaning()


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
