"""A formula file meets the data: whom it can score, and whether it reads them as was meant."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.checks.outliers import report_outliers
from cohortsift.cohort import Cohort, Kind
from cohortsift.cohort.answers import answers_in
from cohortsift.errors import InputError, counted, listing
from cohortsift.formula import Formula, Values, quoted
from cohortsift.models.coding import recode
from cohortsift.models.published import Published
from cohortsift.outcomes import Binary, Continuous, Link, Survival
from cohortsift.readers.columns.dates import in_rows
from cohortsift.runs.files import MODEL
from cohortsift.stats.newton import Floats
from cohortsift.stats.rounding import round_below
from cohortsift.study.prepare.outcome.definition import Definition
from cohortsift.study.prepare.people.persons import persons_of
from cohortsift.study.prepare.people.rows import People
from cohortsift.study.validate.given import Given

#: In the flow of rows, these follow "3 rows".
_LACKING, _UNDEFINED = "that lacked an input of the formula", "for which the formula had no value"
_FAR_OUT = "with a far-out or undefined value"
#: Leaving out more than this share of the rows may well change the figures.
_MANY_LACKING = 0.05
#: Risks are percentages if this share of them, of this many values, is above 1. Fewer may be slips.
_MANY_ABOVE_ONE, _FEWEST_ABOVE_ONE = 0.1, 3
#: No difference between hospitals makes a model this many times off, in odds or in the outcome's
#: SDs. With fewer cases than the last it may be chance.
_TIMES_OFF, _SDS_OFF, _FEWEST = 10, 3, 10


def with_scorable_rows(
    given: Given, cohort: Cohort, outcome: Sequence[str]
) -> tuple[Given, Cohort]:
    """A formula, or a run that began as one, has no rule for those who lack an input."""
    if given.published:
        published, (values, undefined) = _bound(given.published, given.name, cohort, outcome)
        given, is_lacking = replace(given, published=published), np.isnan(values) & ~undefined
        blanks = cohort.columns(published.formula.names).isna()
    elif (model := given.models[MODEL]).needs_all:
        recoded = model.recoded(cohort)
        undefined = np.asarray(recoded.far.any(axis=1))
        is_lacking = np.isnan(recoded.table.dense).any(axis=1) & ~undefined
        with checks.quietly():
            answers = recode(cohort, model.asked).table
        blanks = pd.DataFrame(np.isnan(answers.dense), columns=answers.names)
    else:
        return given, cohort
    if (undefined | is_lacking).all():
        blank = listing(blanks.columns[blanks.all()])
        why = f"nobody has {blank}" if blank else "each row lacks an input, or has no value"
        raise InputError(f"{given.name} can score no one here, as {why}.")
    if is_lacking.any():
        _tell_of_lacking(blanks[is_lacking].sum(), len(cohort), int(is_lacking.sum()))
    elif not undefined.any():
        return given, cohort
    cause = _UNDEFINED if given.published else _FAR_OUT
    return given, cohort.without(undefined, cause).without(is_lacking[~undefined], _LACKING)


def with_model(given: Given, people: People, definition: Definition, min_count: int) -> Given:
    if not (published := given.published):
        return given
    if published.kind == "continuous" and not published.residual_sd:
        checks.mended(
            "formula-range",
            'The formula has no "residual_sd", so its 95% range was set from its errors here, and '
            "was not validated.",
        )
    weights, persons = people.outcome.as_row(people.weights)[0], persons_of(people, min_count)
    model = published.model(people.cohort, people.outcome, weights, persons, definition.description)
    return replace(given, models={MODEL: model})


def _bound(
    published: Published, file: str, cohort: Cohort, outcome: Sequence[str]
) -> tuple[Published, Values]:
    """In the cohort's own names and units; and which rows have a value."""
    try:
        formula = published.formula.bound(cohort)
    except InputError as error:
        raise InputError(f'{file}: "{published.key}": {error}') from None
    if own := [name for name in formula.names if name in outcome]:
        raise InputError(f'{file}: "{published.key}" uses {listing(own)}, which is the outcome.')
    _ask_about_codes(formula, cohort)
    values = formula.of(cohort)
    if values.undefined.any():
        _ask_about_undefined(formula, cohort, values.undefined)
    if published.risk:
        formula = _as_shares(formula, values.numbers, cohort)
    else:
        report_outliers(cohort, formula.names, formula.names)  # A formula cuts no value off.
        _ask_if_risks(published, values.numbers)
    return published.model_copy(update={published.key: formula}), values


def _ask_about_codes(formula: Formula, cohort: Cohort) -> None:
    """A paper's "0.8 × diabetes" means 0 and 1, where many files have 1 and 2."""
    for name in formula.quantities:
        variable = cohort.variables[name]
        if variable.kind not in (Kind.BINARY, Kind.NOMINAL):
            continue
        codes = answers_in(cohort.column(name))
        if not {*codes} <= {0, 1}:
            checks.stop(
                "formula-codes",
                f'The formula takes "{name}" as a number, but it holds the codes '
                f"{listing(codes, quote=False)}. If it means one of them, write "
                f"({quoted(name)} == {codes[-1]}).",
                columns=[name],
                as_is="If the model was published for these very codes",
            )


def _ask_if_risks(published: Published, values: Floats) -> None:
    constant, terms = published.formula.addends()
    known = np.unique(values[~np.isnan(values)])
    is_bare = not constant and [each for each, _ in terms] == [1] and len(known) > 2
    if is_bare and published.kind != "continuous" and known[0] >= 0 and known[-1] <= 1:
        scale = "log odds" if published.kind == "binary" else "log hazard ratio"
        checks.stop(
            "risk-scale",
            f'"score" is the {scale}, but lies between 0 and 1 for everyone, as a risk does. If it '
            'is the risk, write "risk" in place of "score".',
            as_is=f"If it is the {scale}",
        )


def _as_shares(formula: Formula, values: Floats, cohort: Cohort) -> Formula:
    """Risks above 0 and below 1, which have log odds."""
    what, above = f'The risk "{formula.column or formula}"', values[values > 1]
    if (is_beyond := (values < 0) | (values > 100)).any():
        raise InputError(
            f"{what} is below 0 or above 100 {in_rows(is_beyond)}. If that is a code for no "
            'answer, pass --missing with it. Log odds or a sum of points are a "score".'
        )
    has_sign = formula.column and cohort.variables[formula.column].unit == "%"
    are_many = len(above) >= _MANY_ABOVE_ONE * np.isfinite(values).sum()
    if has_sign or (are_many and len({*above}) >= _FEWEST_ABOVE_ONE):
        checks.mended("risk-scale", f"{what} was read as percentages.", columns=formula.names)
        formula, values = Formula.parse("p / 100").using({"p": formula}), values / 100
    elif len(above):
        raise InputError(
            f"{what} is above 1 {in_rows(values > 1)}. If it is in percent, write "
            f'risk = "{Formula.parse("p / 100").using({"p": formula})}". Otherwise correct those '
            "rows, or pass --missing with a code for no answer."
        )
    for end, distances in [(0, values), (1, 1 - values)]:
        if n_rows := (distances == 0).sum():
            step = round_below(distances[distances > 0].min(initial=0.01))
            near = abs(end - max(step, 1e-12))
            formula = Formula.parse(f"if(p == {end}, {near!r}, p)").using({"p": formula})
            checks.mended(
                "risk-scale",
                f"{what} was {end:.0%} in {counted(n_rows, 'row')}, which has no log odds. It was "
                f"taken as {100 * near:.12g}%.",
                columns=formula.names,
                rows=n_rows,
            )
    return formula


def _ask_about_undefined(formula: Formula, cohort: Cohort, undefined: NDArray[np.bool_]) -> None:
    """Those at 0 are seldom like the rest, so they are not left out unasked."""
    terms = [term for _, term in formula.addends()[1] if term.of(cohort).undefined.any()]
    names = dict.fromkeys(name for term in terms or [formula] for name in term.names)
    message = (
        f"{listing(terms or [formula])} has no value {{}}, as with the logarithm of 0 or a "
        "division by 0. Correct the data, or say in the formula what such a value counts as, as in "
        "log(max(x, 0.1))."
    )
    checks.stop(
        "no-value",
        message.replace("{}", f"in {counted(undefined.sum(), 'row')}"),
        private=message.replace("{}", in_rows(undefined)),
        columns=names,
        rows=undefined.sum(),
        as_is="To leave those rows out",
    )


def _tell_of_lacking(counts: pd.Series, n_read: int, n_rows: int) -> None:
    """``counts`` has how many of those rows lack each input."""
    counts, rest = counts[counts > 0].sort_values(ascending=False), ". Nothing was imputed."
    message = (
        f"Left out {n_rows:,} of {counted(n_read, 'row')} for lacking an input of the formula: "
    )
    if is_many := n_rows > _MANY_LACKING * n_read:
        rest += " The figures hold only for people who have every input, and the others may differ."
    by_input = (f'"{name}" ({count:,})' for name, count in counts.items())
    (checks.caution if is_many else checks.mended)(
        "lacks-input",
        message + listing(counts.index, most=10) + rest,
        private=message + listing(by_input, most=10, quote=False) + rest,
        columns=counts.index,
        rows=n_rows,
    )


def check_predictions(published: Published, link: Link, scores: Floats, people: People) -> None:
    """A formula cannot tell its units, so only its predictions show that they are others."""
    outcome, weights, times = people.outcome, people.outcome.as_row(people.weights)[0], 1.0
    weights = weights / weights.sum()
    if isinstance(outcome, Continuous):
        is_off = abs(weights @ (outcome.y - scores[:, 0])) > _SDS_OFF * outcome.unit
    else:
        expected = weights @ link.predict(scores)["probability"]
        if isinstance(outcome, Survival):
            observed = outcome.follow_up.risk_by(outcome.horizons[0], weights[None])[0]
        else:
            assert isinstance(outcome, Binary)
            observed = outcome.prevalence or weights @ outcome.y
        shares = np.array([expected, observed]).clip(1e-9, 1 - 1e-9)
        if len(outcome) * np.ptp(shares) >= _FEWEST:
            times = float(np.divide(*shares / (1 - shares)))
        is_off = not 1 / _TIMES_OFF < times < _TIMES_OFF
    names = published.formula.names
    if published.risk and is_off and times > 1 and "/ 100" not in str(published.risk):
        checks.stop(
            "risk-scale",
            f"The given risks are over {_TIMES_OFF} times too high, as if they were percentages "
            'below 1%. If they are, write risk = "p / 100".',
            columns=names,
            as_is="If 1 means certain",
        )
    elif is_off:
        checks.caution(
            "formula-off",
            "The formula is far off on average, which suggests a slip. Check its signs and its "
            f"constant, and the units and codes of {listing(names, most=10)}.",
            columns=names,
        )
