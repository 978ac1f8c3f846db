"""The points score as a card: the points for each answer, and what each total means."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohortsift.appraisal.entries import Entry, Triple
from cohortsift.appraisal.rivals import signed
from cohortsift.appraisal.sets import CROSS_VALIDATION, Sets, gains
from cohortsift.cohort import Kind, Persons, Table
from cohortsift.cohort.table import as_day
from cohortsift.errors import counted
from cohortsift.models.derived import codes_of
from cohortsift.models.evaluation import WIDEST_SCALE, values_of
from cohortsift.models.saved import Model, ModelVariable
from cohortsift.models.terms import Steps
from cohortsift.stats.newton import Floats

NOT_ANSWERED = "Not answered"
#: What a total means is a guess if fewer people than this had one as high, or as low.
FEWEST_BEYOND = 10
#: An input's cut-offs are found to so many digits of its range.
_DIGITS = 4


class Points(Entry):
    """The points score. Its own figures are in ``comparisons``."""

    variables: int
    highest: int
    #: Its headline less the final model's, by set of test rows.
    difference: Mapping[str, Triple]
    sentence: str
    #: As ``distance`` gives it.
    within: float | None = None


class Card(NamedTuple):
    points: pd.DataFrame
    totals: pd.DataFrame


def card_of(model: Model, training: Table, persons: Persons) -> Card:
    """``training`` has the model's variables."""
    rows = []
    for variable, values in zip(model.variables, training.values().T, strict=True):
        shown, own = (model.needs_all and _by_its_input(model, variable)) or (variable, values)
        rows += [(variable.name, shown.wording, *row) for row in _rows(shown, own)]
        rows += [(variable.name, shown.wording, NOT_ANSWERED, int(variable.terms[0].fill))] * (
            not model.needs_all
        )
    points = pd.DataFrame(rows, columns=["variable", "wording", "answer", "points"])
    totals = np.arange(points.groupby("variable")["points"].max().sum() + 1)
    scores = model.intercept + np.outer(totals, model.variables[0].terms[0].coefficient or 0)
    seen = model.fitted.preparation.transform(training).sum(axis=1)
    meanings = pd.DataFrame({"points": totals} | model.link.predict(model.link.from_sums(scores)))
    meanings = meanings.drop(columns="score", errors="ignore")
    return Card(points, meanings.assign(rare=are_rare(totals, seen, persons)))


def are_rare(totals: Iterable[float], seen: Floats, persons: Persons) -> list[bool]:
    beyond = (min(persons.count(seen <= each), persons.count(seen >= each)) for each in totals)
    return [each < FEWEST_BEYOND for each in beyond]


def points_entry(card: Card, in_points: Sets, in_full: Sets, within: float | None) -> Points:
    n_variables, highest = card.points["variable"].nunique(), card.totals["points"].max()
    difference, (data, tested) = gains(in_points, in_full), next(iter(in_points.items()))
    metric, how = tested.outcome.metrics[0], "cross-validated " * (data == CROSS_VALIDATION)
    sentence = (
        f"The points score adds up {counted(n_variables, 'variable')} to a total of 0 to "
        f"{highest}. Its {how}{metric.label} is {tested.figures[metric.key].value:.3f} (against "
        f"the full model, {signed(difference[data])})."
    )
    return Points(
        variables=n_variables,
        highest=highest,
        difference=difference,
        sentence=sentence,
        within=within,
    )


def distance(points: Model, full: Model, training: Sequence[Table]) -> float:
    """How near the card comes to the full model for 95% of their rows; a factor for a ratio."""
    ours, theirs = (
        pd.DataFrame(model.link.predict(model.fitted.scores(table)))
        for model, table in zip((points, full), training, strict=True)
    )
    if "relative_odds" in ours:
        ratio = ours["relative_odds"] / theirs["relative_odds"]
        apart = pd.concat([ratio, 1 / ratio], axis=1)
    else:
        names = [name for name in ours if name.startswith("probability")] or ["prediction"]
        apart = (ours[names] - theirs[names]).abs()
    return float(f"{apart.max(axis=1).quantile(0.95):.2g}")


def _by_its_input(model: Model, variable: ModelVariable) -> tuple[ModelVariable, Floats] | None:
    """A term such as log(bilirubin) in bands of bilirubin, with the values that were tried.

    None if it has several inputs, or can be read as it is, like "age" or "age > 65".
    """
    formula, (term,) = model.derived[variable.name], variable.terms
    asked, *others = (each for each in model.asked if each.name in formula.names)
    if others or (not asked.answers and (formula.column or formula.is_condition or not asked.span)):
        return None
    x = np.array(list(asked.answers), float)
    if asked.span and not asked.answers:
        decimals = _DIGITS - 1 - int(np.log10(np.ptp(asked.span) or 1) // 1)
        decimals *= asked.kind is not Kind.ORDINAL
        x = np.unique(np.linspace(*asked.span, 2 * 10**_DIGITS).round(decimals))
    answers = pd.DataFrame({asked.name: codes_of(asked, x)})
    values = formula.on(answers, {asked.name: dict(asked.choices)}).numbers
    if np.isnan(values).any() and asked.answers:
        return None
    x, points = x[~np.isnan(values)], values_of(variable.term(term), values[~np.isnan(values)])
    starts = np.flatnonzero(np.diff(points, prepend=np.nan))
    steps = term.model_copy(
        update={"knots": tuple(x[starts[1:]]), "heights": tuple(points[starts])}
    )
    own = dict(asked) | {"wording": asked.wording or asked.name, "terms": [steps]}
    return ModelVariable.model_validate(own), x


def _rows(variable: ModelVariable, values: Floats) -> Iterator[tuple[str, int]]:
    (term,) = variable.terms
    steps = variable.term(term)
    assert isinstance(steps, Steps)
    if answers := variable.answers:
        points = values_of(steps, list(answers))
        alike = defaultdict(list)
        runs = np.cumsum(np.diff(points, prepend=0) != 0) if variable.ordered else points
        for label, run, its_points in zip(answers.values(), runs, points, strict=True):
            alike[run, int(its_points)].append(label)
        yield from (("; ".join(labels), each) for (_, each), labels in alike.items())
    else:
        is_whole = bool((np.nan_to_num(values) % 1 == 0).all())
        ends = zip((None, *steps.knots), (*steps.knots, None), steps.heights, strict=True)
        yield from ((_band(variable, low, high, is_whole), int(each)) for low, high, each in ends)


def _band(variable: ModelVariable, low: float | None, high: float | None, is_whole: bool) -> str:
    is_date = variable.kind is Kind.DATE

    def written(value: float) -> str:
        number = np.format_float_positional(np.ceil(value) + 0 if is_whole else value, trim="-")
        return as_day(value) if is_date else number.replace("-", "−")

    under = "before" if is_date else "under"
    if low is None and high is not None and is_whole and variable.span:
        # A scale or a count has a first answer, where "Under 1" would stand for none.
        first = variable.span[0]
        is_floor = first in (0, 1) or variable.kind is Kind.ORDINAL
        low = first if is_floor and 0 < high - first <= WIDEST_SCALE else None
    if low is None:
        return "Any answer" if high is None else f"{under.capitalize()} {written(high)}"
    if high is None:
        return f"{written(low)} or {'later' if is_date else 'more'}"
    if is_whole and not is_date:
        return " to ".join(dict.fromkeys([written(low), written(high - 1)]))
    return f"{written(low)} to {under} {written(high)}"
