"""How a variable was coded in training, and new people's answers put into that coding."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from scipy.special import bdtr

from cohortsift import checks
from cohortsift.checks.outliers import are_far
from cohortsift.cohort import OTHERS, Code, Cohort, Kind, Persons, Table, Variable, as_code
from cohortsift.cohort.answers import usual_of
from cohortsift.cohort.table import as_years, encode
from cohortsift.cohort.variable import RecordSummary
from cohortsift.errors import InputError, counted, listing
from cohortsift.models.ranks import ROWS_A_KNOT
from cohortsift.readers.align import align, align_what_fits
from cohortsift.readers.columns.suspects import CODES, as_missing_option
from cohortsift.readers.columns.units import unit_of
from cohortsift.stats.rounding import round_below, widened

#: A few strange answers are slips or rarities. More than this share is another coding.
_MOST_UNSEEN = 0.1
#: More numbers than this share outside the training range suggest other units, unless so few that
#: they may be chance: two that are far out, or three.
_MOST_OUTSIDE, _FEWEST_FAR, _FEWEST_OUTSIDE = 0.25, 2, 3
#: A range whose ends differ by more than this factor has a long tail, and comes close to zero.
_SKEWED = 20
#: Such a range has room for a tenfold change of unit, which shows as a median this far off.
_TIMES_OFF = 5
_MOST_POINTS = 11
#: Whole numbers within so wide a range may be a clinical scale, such as 3 to 15, or 0 to 30.
_WIDEST_SCALE = 30
COPIES, CARRIERS = ("No copy", "1 copy", "2 copies"), ("Not a carrier", "Carrier")


class Coding(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    kind: Kind
    wording: str | None = None
    choices: list[tuple[Code, str]] = []
    alleles: tuple[str, str] | None = None
    carrier: bool = False
    frequency: float | None = None
    #: The answers, if they are not taken as numbers. An ordered one's value is its place, from 0.
    levels: list[Code] | None = None
    ordered: bool = True
    #: The answers that the model can score; None for any number.
    known: list[Code] | None = None
    #: Round numbers just beyond those in training, any stray values apart; or a scale's ends.
    span: tuple[float, float] | None = None
    #: As the cells gave it, or else the wording or the name.
    unit: str | None = None
    #: The median of a measurement's positive values, to one digit.
    typical: float | None = None
    #: Of two answers, the one that clearly most gave. It shows which way round other data's are.
    usual: Code | None = None
    #: How it is made from a long table of records.
    summary: RecordSummary | None = None

    @staticmethod
    def of(
        variable: Variable, table: Table, column: int, persons: Persons | None = None
    ) -> "Coding":
        """From a table of training rows. By default each is a person."""
        values = table.select([column]).dense[:, 0]
        seen = np.unique(values[~np.isnan(values)])
        levels, ordered = table.levels.get(variable.name), not table.nominal[column]
        known = span = typical = None
        if levels is not None:
            known = list(levels) if ordered else [levels[int(place)] for place in seen]
        elif variable.kind is Kind.ORDINAL and variable.choices:
            points = [
                float(code) for code in (*variable.choices, *seen) if not isinstance(code, str)
            ]
            # Where only a scale's ends have labels, the points between them are answers too.
            between = (
                np.arange(min(points), max(points))[:_MOST_POINTS]
                if points and len(variable.choices) < len(set(points))
                else ()
            )
            known = [as_code(point) for point in sorted({*points, *between})]
        elif variable.kind is Kind.GENOTYPE:
            span = (0.0, 2.0)
        elif len(seen):
            is_usual = ~np.isnan(values) & ~are_far(values[:, None].astype(float))[:, 0]
            usual, numbers = values[is_usual], persons.numbers if persons else range(len(values))
            is_repeat = pd.MultiIndex.from_arrays([numbers, values]).duplicated()
            span = _span(values[is_usual & ~is_repeat], variable.kind)
            if variable.kind is Kind.NUMERIC and (usual > 0).sum() >= 20 and usual.min() >= 0:
                typical = float(f"{np.median(usual[usual > 0]):.1g}")
        commonest = usual_of(pd.Series(values)) if len(seen) == 2 else None
        if levels is not None and commonest is not None:
            commonest = levels[int(commonest)]
        return Coding(
            name=variable.name,
            kind=variable.kind,
            wording=variable.wording,
            choices=list(table.labels.get(variable.name, variable.choices).items()),
            alleles=variable.alleles,
            carrier=variable.carrier,
            frequency=variable.frequency,
            levels=None if levels is None else list(levels),
            ordered=ordered,
            known=known,
            span=span,
            unit=unit_of(variable),
            typical=typical,
            usual=commonest if variable.kind is Kind.BINARY else None,
            summary=variable.summary,
        )

    @property
    def variable(self) -> Variable:
        unlabelled = {level: str(level) for level in self.levels or ()}
        codes = [code for code in self.known or () if not isinstance(code, str)]
        return Variable(
            self.name,
            self.kind,
            self.wording,
            unlabelled | dict(self.choices),
            alleles=self.alleles,
            carrier=self.carrier,
            frequency=self.frequency,
            unit=self.unit,
            span=(min(codes), max(codes)) if codes else self.span,
            usual=self.usual,
            summary=self.summary,
        )

    def label(self, answer: Code) -> str:
        return dict(self.choices).get(answer, str(answer))

    def answer_at(self, value: Code) -> str:
        """The label of a value in a table, where an answer may stand as its place."""
        if self.kind is Kind.GENOTYPE and not self.choices:
            return (CARRIERS if self.carrier else COPIES)[int(value)]
        return self.label(self.levels[int(value)] if self.levels else value)

    @property
    def answers(self) -> dict[float, str]:
        """What can be chosen, by its value in a table. Empty if any number can be given."""
        values: Sequence[Code] = self.known or ()
        if self.levels:
            values = [self.levels.index(each) for each in values]
        elif self.kind is Kind.GENOTYPE:
            values = range(3 - self.carrier)
        elif self.kind is Kind.BINARY and self.span:
            values = self.span
        return {float(each): self.answer_at(as_code(each)) for each in values}

    def is_out_of_range(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        low, high = self.span or (-np.inf, np.inf)
        return (values < low) | (values > high)

    @property
    def bounds(self) -> tuple[float, float]:
        """Beyond these a value is far out: likelier a slip, a code or another unit than real."""
        if not self.span or self.kind is Kind.DATE:  # New people's dates are always later.
            return -np.inf, np.inf
        low, high = self.span
        if self.kind is not Kind.NUMERIC:
            # A count may go a little further than it did in training; 7 past 0 to 4 is a code.
            slack = (high - low) // 2 if self.kind is Kind.ORDINAL else 0
            past = [code - 1 for code in CODES if high < code <= 9]
            return max(low - slack, min(low, 0)), min([high + slack, *past])
        width, floor = high - low, -np.inf if low < 0 else -0.5
        if low > 0 and high / low > _SKEWED:
            return floor, high * max(3, (high / low) ** (1 / 3))
        return max(low - width, low / 3 if low > 0 else floor), high + width

    def is_far(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        low, high = self.bounds
        return (values < low) | (values > high)


def _span(values: NDArray[np.floating], kind: Kind) -> tuple[float, float]:
    least, most = float(values.min()), float(values.max())
    if kind is Kind.ORDINAL:
        return -_scale_end(-values, (-1, 0, 5, 10)) + 0, _scale_end(values, (1, 5, 10))
    if kind not in (Kind.DATE, Kind.NUMERIC):
        return least, most
    low, high = widened(least, most)
    # Zero would take in any smaller unit. A count that starts at 1 or 2 may well be 0, though.
    if low == 0 and least > (0 if (values % 1).any() else 5):
        low = round_below(least)
    is_out_of_ten = np.isin(values, range(_MOST_POINTS)).all()
    high = min(high, _MOST_POINTS - 1) if is_out_of_ten else high
    if kind is Kind.NUMERIC and 0 < most - least <= _WIDEST_SCALE and not (values % 1).any():
        # An end of a scale that many people share is no one's own answer.
        is_floor, is_ceiling = ((values == end).sum() >= ROWS_A_KNOT for end in (least, most))
        may_be_zero = low == 0 and not (is_ceiling and most - least < _MOST_POINTS)
        return least if is_floor and not may_be_zero else low, most if is_ceiling else high
    return low, high


def _scale_end(values: NDArray[np.floating], usual: Sequence[int]) -> float:
    """The highest value; or, if that is a few people's own answer, the next usual end."""
    end = float(values.max())
    if (values == end).sum() >= ROWS_A_KNOT:
        return end
    return float(next((each for each in usual if each >= end), widened(0, abs(end))[1]))


@dataclass(frozen=True)
class Recoded:
    table: Table
    #: Rows by variables: where an answer was one that training never saw, and so counts as none.
    unseen: NDArray[np.bool_]
    #: The same for numbers outside the training range, and for those too far out to be used.
    outside: NDArray[np.bool_]
    far: NDArray[np.bool_]
    #: Why each variable that cannot be used cannot.
    problems: dict[str, str]


def recode(cohort: Cohort, codings: Sequence[Coding], verb: str = "trained") -> Recoded:
    """New people's answers as the training table had them. Whatever does not fit is named.

    Another unit or range is a stop, which the caller settles. ``verb`` is what was done to the
    model on the rows that gave the ranges.
    """
    recoded = _recoded(align(cohort, [each.variable for each in codings]), codings, {}, verb)
    if recoded.problems:
        raise InputError(" ".join(recoded.problems.values()))
    return recoded


def recode_what_fits(
    cohort: Cohort, codings: Sequence[Coding], asked_about: Collection[str] = ()
) -> Recoded:
    """The same with no warnings, leaving out the variables that do not fit.

    Only the stops for the variables ``asked_about`` are passed on.
    """
    with checks.quietly():
        frame, problems = align_what_fits(cohort, [each.variable for each in codings])
        recoded = _recoded(frame, [each for each in codings if each.name in frame], problems)
        stops = [each for each in checks.so_far() if each.level == "stop"]
        problems |= {name: each.message for each in stops for name in each.columns}
    checks.adopt(each for each in stops if any(name in asked_about for name in each.columns))
    return recoded


def _recoded(
    frame: pd.DataFrame, codings: Sequence[Coding], problems: dict[str, str], verb: str = "trained"
) -> Recoded:
    unseen, outside, far = np.zeros((3, *frame.shape), bool)
    for column, coding in enumerate(codings):
        if coding.kind is Kind.DATE:
            frame[coding.name] = as_years(frame[coding.name])
        answers = frame[coding.name]
        if coding.known is not None:
            if OTHERS in coding.known and (n_pooled := int((answers == OTHERS).sum())):
                checks.mended(
                    "rare-answers",
                    f'In "{coding.name}", {counted(n_pooled, "row")} with an answer that the model '
                    f'does not name counted as "{OTHERS}".',
                    columns=[coding.name],
                    rows=n_pooled,
                )
            unseen[:, column] = answers.notna() & ~answers.isin(coding.known)
            if problem := _judge_unseen(coding, answers[unseen[:, column]], answers.count()):
                problems[coding.name] = problem
        elif coding.span is not None:
            numbers = answers.to_numpy(float, na_value=np.nan)
            outside[:, column] = coding.is_out_of_range(numbers)
            if not checks.is_as_is("out-of-range", coding.name):
                far[:, column] = coding.is_far(numbers)
            _judge_range(coding, numbers, verb)
    return Recoded(table_of(frame.mask(unseen | far), codings), unseen, outside, far, problems)


def table_of(frame: pd.DataFrame, codings: Sequence[Coding]) -> Table:
    """Answers that are in a model's codes already, with a column for each coding."""
    levels = {each.name: tuple(each.levels) for each in codings if each.levels is not None}
    nominal = np.array([not each.ordered for each in codings], bool)
    genotype = np.array([each.kind is Kind.GENOTYPE for each in codings], bool)
    return Table(encode(frame, levels)[0], list(frame.columns), nominal, genotype, levels)


def _judge_unseen(coding: Coding, strange: pd.Series, n_answered: int) -> str | None:
    """Warns of a few strange answers. Of many, returns the reason to refuse the variable."""
    if strange.empty:
        return None
    rows, found = counted(len(strange), "row"), listing(map(as_code, strange.unique()))
    what = f'"{coding.name}" has answers that the model never saw, in {rows}'
    n_new = (strange != OTHERS).sum()  # Training had rare answers too, if too few to pool.
    if n_new > _MOST_UNSEEN * n_answered and coding.kind not in (Kind.TEXT, Kind.ID):
        return (
            f"{what}: {found}, where it knows {listing(coding.known or (), most=10)}. Match them "
            f'with --recode, as in "{coding.name}:HERE=MODEL". If they mean no answer, pass '
            "--missing with each."
        )
    message = f"{what}. They are scored as unanswered."
    private = f"{message} Those answers are {found}."
    checks.warn(
        "unseen-answers", message, columns=[coding.name], rows=len(strange), private=private
    )
    return None


def _shift(numbers: NDArray[np.float64], typical: float | None) -> str:
    """How far off the median is, if that is as far as another unit's, and too clear for chance."""
    if not (typical and len(numbers)):
        return ""
    ratio, n_above = float(np.median(numbers)) / typical, int((numbers > typical).sum())
    times = max(ratio, 1 / ratio)
    if times < _TIMES_OFF or bdtr(min(n_above, len(numbers) - n_above), len(numbers), 0.5) > 0.001:
        return ""
    return f"{times:.0f} times as {'high' if ratio > 1 else 'low'}"


def _judge_range(coding: Coding, numbers: NDArray[np.float64], verb: str) -> None:
    assert coding.span is not None
    name, n_given = coding.name, int((~np.isnan(numbers)).sum())
    outside, far = numbers[coding.is_out_of_range(numbers)], numbers[coding.is_far(numbers)]
    trained = f"the range that the model was {verb} on"
    if coding.kind is not Kind.DATE:
        low, high = coding.span
        trained += f" ({low:g} to {high:g}{f' {coding.unit}' if coding.unit else ''})"
    codes = [as_code(each) for each in np.unique(outside) if each in CODES]
    remedies = []
    if codes and np.isin(far if len(far) else outside, codes).all():
        missing = {"missing": [as_missing_option(name, codes)]}
        remedies.append(checks.Remedy("If those are codes for no answer", missing))
    are_many = len(outside) > _MOST_OUTSIDE * n_given
    are_many &= len(outside) >= _FEWEST_OUTSIDE or len(far) >= _FEWEST_FAR
    what = f'"{name}" lies outside {trained} in {len(outside):,} of {counted(n_given, "row")}.'
    if not are_many and (shift := _shift(numbers[numbers > 0], coding.typical)):
        are_many, what = True, f'"{name}" is typically {shift} as in training.'
    if are_many and coding.kind is not Kind.DATE:
        checks.stop(
            "out-of-range",
            f"{what} Check its unit, its decimal mark and its codes, and convert it to match.",
            columns=[name],
            rows=len(outside),
            remedies=remedies,
            as_is="If these people really differ so much",
        )
    elif len(far) and not checks.is_as_is("out-of-range", name):
        as_is = checks.Remedy("If the values are real", {"as_is": [f"out-of-range:{name}"]})
        checks.mended(
            "out-of-range",
            f'"{name}" lies far outside {trained} in {counted(len(far), "row")}. Such a value was '
            "not used.",
            columns=[name],
            rows=len(far),
            remedies=[*remedies, as_is],
        )
    elif are_many or len(far):
        checks.caution("out-of-range", what, columns=[name], rows=len(outside))
