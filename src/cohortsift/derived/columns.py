"""Making a study's derived columns, in its own data and in other people's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind, Variable
from cohortsift.cohort.answers import folded
from cohortsift.derived.items import ScaleTable, ask_about_new_answers, ask_about_other_answers
from cohortsift.derived.totals import Total
from cohortsift.errors import InputError, counted, listing
from cohortsift.formula import Formula, Values, in_full
from cohortsift.readers.align import align
from cohortsift.readers.columns.kinds import reading_of
from cohortsift.readers.columns.units import unit_of
from cohortsift.readers.replacing import with_columns
from cohortsift.readers.writing import CONSTANT
from cohortsift.settings import DerivedOutcome, Deriving, Question, Settings, misplaced

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Derived:
    """The columns that were made, each after those that it uses."""

    variables: Mapping[str, Variable] = field(default_factory=dict)
    formulas: Mapping[str, Formula] = field(default_factory=dict)
    totals: Mapping[str, Total] = field(default_factory=dict)
    #: The data's own columns that they are made from. An item lists each point of its scale.
    inputs: Mapping[str, Variable] = field(default_factory=dict)

    @cached_property
    def whole(self) -> dict[str, Formula]:
        """The formulas on the data's own columns."""
        return in_full(self.formulas)

    def sources(self, names: Iterable[str]) -> list[str]:
        """The names, with each derived column's inputs in its place."""
        parts = (self.whole[name].names if name in self.whole else [name] for name in names)
        return list(dict.fromkeys(each for part in parts for each in part))

    def behind(self, names: Iterable[str]) -> list[str]:
        """The derived columns among the names, and those that they are made from."""
        needed = set(names)
        for name in reversed(list(self.formulas)):
            needed.update(self.formulas[name].names if name in needed else ())
        return [name for name in self.formulas if name in needed]

    def made_from(self, names: Iterable[str]) -> list[str]:
        """The derived columns that use any of the names, directly or not."""
        given, found = set(names), list[str]()
        for name, formula in self.formulas.items():
            found += [name] * (not {*given, *found}.isdisjoint(formula.names))
        return found

    def in_words(self, name: str, *, is_brief: bool = False) -> str:
        total = self.totals.get(name)
        return total.in_words(is_brief=is_brief) if total else str(self.formulas[name])

    def as_inputs(self, cohort: Cohort) -> Cohort:
        """The study's own rows, from which a model learns what to ask for."""
        return with_columns(cohort, cohort.columns(list(self.inputs)), list(self.inputs.values()))

    def as_asked(self, cohort: Cohort, names: Iterable[str]) -> dict[str, Variable]:
        """Those variables. An item of bare numbers has the points of its scale as its choices."""
        own = {name: cohort.variables[name] for name in names}
        return own | {
            item.name: self.inputs[item.name]
            for total in self.totals.values()
            for item in total.items
            if item.name in own.keys() & self.inputs.keys()
            and not (item.points or item.variable.kind is Kind.BINARY)
        }

    def to_arrange(self, cohort: Cohort, outcome: Sequence[str]) -> list[str]:
        """An outcome's columns in other people's file, before any are copied from an event."""
        earlier = {name for name in self.inputs if "@" in name and name not in cohort.variables}
        names = [name for name in self.sources(outcome) if name not in earlier]
        with checks.quietly():  # It names every input that is lacking.
            align(cohort, [self.inputs[name] for name in names if name in self.inputs])
        return names

    def onto(self, cohort: Cohort, names: Iterable[str]) -> Cohort:
        """Other people's data, with those of the names that are derived."""
        if not (made := self.behind(names)):
            return cohort
        answers = align(cohort, [self.inputs[name] for name in self.sources(made)])
        labels = {name: self.inputs[name].choices for name in answers}
        for name in made:
            total = self.totals.get(name)
            if total and not ask_about_other_answers(total, answers):
                ask_about_new_answers(total, answers)
            values = self.formulas[name].on(answers, labels)
            _ask_about_undefined(name, values)
            answers = answers.assign(**{name: values.numbers})
        return with_columns(cohort, answers[made], [self.variables[name] for name in made])

    def spelled_out(self, settings: Settings) -> dict[str, object]:
        """The settings with each scale's items and range, by which other data is scored alike."""
        scales, outcome = dict(settings.scales), settings.outcome
        for column, total in self.totals.items():
            turned = tuple(each.name for each in total.items if each.is_reversed)
            settled = {"reverse": turned, "range": total.range}
            if column in scales:
                scales[column] = scales[column].model_copy(
                    update=settled | {"items": (*total.names,)}
                )
            elif isinstance(outcome, DerivedOutcome):
                outcome = outcome.model_copy(update=settled | {"sum": (*total.names,)})
        return {"scales": scales, "outcome": outcome}


@dataclass(frozen=True)
class Declared:
    """The columns to make. A file's rows are arranged first, so its columns may yet change."""

    scales: Mapping[str, ScaleTable]
    formulas: Mapping[str, Formula]
    #: The column of a summed outcome.
    sum: str | None = None

    @classmethod
    def of(cls, given: Deriving, cohort: Cohort, outcome: object = None) -> Self:
        tables = given.model_dump(include={"scales"}, exclude_defaults=True, mode="json")
        scales = {
            name: ScaleTable(name, ("scales", name), each, tables["scales"])
            for name, each in given.scales.items()
        }
        has_sum = isinstance(outcome, DerivedOutcome) and outcome.sum
        if not (scales or given.derive or has_sum):
            return cls({}, {})
        # New data is matched to a model whatever its letter case, so that tells no two names apart.
        taken = {folded(name): f'The data already has "{name}"' for name in cohort.variables}
        for key, name in [*(("scales", n) for n in scales), *(("derive", n) for n in given.derive)]:
            if folded(name) in taken:
                raise InputError(f"{key}.{name}: {taken[folded(name)]}. Choose another name.")
            taken[folded(name)] = f"There is also {key}.{name}"
        formulas, column = {name: _parsed(name, text) for name, text in given.derive.items()}, None
        if isinstance(outcome, DerivedOutcome) and has_sum:
            column = outcome.name + " (sum)" * (folded(outcome.name) in taken)
            table = outcome.model_dump(exclude_defaults=True, mode="json")
            scales[column] = ScaleTable(outcome.name, ("outcome",), outcome.scale, table)
        return cls(scales, formulas, column)

    @property
    def names(self) -> list[str]:
        return [*self.scales, *self.formulas]

    def for_outcome(self, settings: S) -> S:
        """In which a summed outcome is a column like any other."""
        if not (self.sum and isinstance(settings.outcome, DerivedOutcome)):
            return settings
        case = settings.outcome.case or settings.case
        return settings.model_copy(update={"outcome": self.sum, "case": case})

    def only(self, names: Iterable[str], cohort: Cohort) -> Self:
        """Those among the names, and those that they are made from."""
        inputs, needed = self._inputs(cohort), list(names)
        for name in needed:
            needed += [each for each in inputs.get(name, ()) if each not in needed]
        scales = {name: each for name, each in self.scales.items() if name in needed}
        formulas = {name: each for name, each in self.formulas.items() if name in needed}
        return replace(self, scales=scales, formulas=formulas)

    def outlined(self, cohort: Cohort) -> Cohort:
        """With the columns still empty, so that a name can be looked up, and its inputs too."""
        inputs = self._inputs(cohort)
        variables = [Variable(n, Kind.NUMERIC, computed_from=(*inputs[n],)) for n in inputs]
        return with_columns(cohort, pd.DataFrame(np.nan, range(len(cohort)), [*inputs]), variables)

    def sources(self, outline: Cohort, names: Sequence[str]) -> list[str]:
        """The names, with the file's own columns in the place of each that is to be made."""
        found = list(names)
        for name in found:
            inputs = outline.variables[name].computed_from if name in self.names else ()
            found += [each for each in inputs if each not in found]
        return [name for name in found if name not in self.names]

    def _inputs(self, cohort: Cohort) -> dict[str, list[str]]:
        """As far as they are there."""
        if not self.names:
            return {}
        known = [*cohort.variables, *self.names]
        unfit = [*self.names, *cohort.before_the_outcome]
        inputs = {
            name: [n for p in each.given.items for n in each.matches(p, cohort.variables, unfit)]
            for name, each in self.scales.items()
        }
        for name, formula in self.formulas.items():
            used = set(map(folded, formula.names))
            inputs[name] = [each for each in known if folded(each) in used]
        return inputs

    def made(self, cohort: Cohort) -> tuple[Cohort, Derived]:
        """Whatever is in doubt is a stop, which the caller settles."""
        variables, formulas, totals, inputs = {}, {}, {}, dict[str, Variable]()
        for name in self._in_order(cohort):
            if table := self.scales.get(name):
                totals[name] = total = table.total(cohort, self.names)
                formula, answers = total.formula, cohort.columns(total.names)
                inputs |= {each.name: each.with_choices(answers[each.name]) for each in total.items}
                values, key = formula.on(answers), ".".join(table.path)
            else:
                key = f"derive.{name}"
                try:
                    formula = self.formulas[name].bound(cohort)
                except InputError as error:
                    raise InputError(f"{key}: {error}") from None
                inputs = {each: cohort.variables[each] for each in formula.names} | inputs
                values = formula.of(cohort)
            if np.isnan(values.numbers).all():
                advice = " Lower min_answered, or check its items." * (name in self.scales)
                raise InputError(f"{key}: no row has the answers that give it a value.{advice}")
            _ask_about_undefined(name, values)
            formulas[name] = formula
            variables[name] = _variable(name, formula, values, totals.get(name), cohort)
            cohort = with_columns(cohort, pd.DataFrame({name: values.numbers}), [variables[name]])
        inputs = {name: each for name, each in inputs.items() if name not in variables}
        return cohort, Derived(variables, formulas, totals, inputs)

    def _in_order(self, cohort: Cohort) -> list[str]:
        inputs = self._inputs(cohort)
        needs = {name: [each for each in inputs[name] if each in inputs] for name in inputs}
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            name, *through, _ = error.args[1]
            key = f"derive.{name}" if name in self.formulas else ".".join(self.scales[name].path)
            how = f", by way of {listing(through)}" * bool(through)
            raise InputError(f'{key}: "{name}" is made from itself{how}.') from None


def outcome_names(given: Mapping[str, Any]) -> list[str]:
    """The file's columns and patterns that a study's keywords make its outcome of."""
    if given.get("outcome") is None:
        return []
    made = Deriving.of(**{key: given.get(key) for key in Deriving.model_fields})
    keys = ("outcome", "time", "last_seen", "competing")
    asked = Question.of(**{key: given.get(key) for key in keys})
    outcome = asked.outcome
    names = [outcome] if isinstance(outcome, str) else [*outcome.sum, *outcome.any, *outcome.all]
    names += [*asked.time, *filter(None, [asked.last_seen]), *asked.competing]
    for name in names:
        inputs = _parsed(name, made.derive[name]).names if name in made.derive else []
        inputs += made.scales[name].items if name in made.scales else ()
        names += [each for each in inputs if each not in names]
    return [name for name in names if name not in made.scales and name not in made.derive]


def _parsed(name: str, text: str) -> Formula:
    try:
        formula = Formula.parse(text)
    except InputError as error:
        hint = misplaced(name)
        raise InputError(f"derive.{name}: {error}" + f"\n{hint}" * bool(hint)) from None
    if formula.column and misplaced(name):
        raise InputError(f"derive.{name} would only copy a column. {misplaced(name)}")
    if not formula.names:
        raise InputError(f"derive.{name}: the formula uses no column.")
    return formula


def _variable(
    name: str, formula: Formula, values: Values, total: Total | None, cohort: Cohort
) -> Variable:
    present = np.unique(values.numbers[~np.isnan(values.numbers)]).tolist()
    units = {unit_of(cohort.variables[each]) for each in formula.names} if total else {None}
    return Variable(
        name,
        Kind.NUMERIC if total else reading_of(present, {}, None).kind,
        set_aside=None if present[1:] else CONSTANT,
        computed_from=(*formula.names,),
        unit=units.pop() if len(units) == 1 else None,
    )


def _ask_about_undefined(name: str, values: Values) -> None:
    if len(rows := np.flatnonzero(values.undefined)):
        message = (
            f'"{name}" has no value in some rows, as with the logarithm of 0 or a division by 0'
        )
        checks.stop(
            "no-value",
            f"{message}.",
            private=f"{message}: {counted(len(rows), 'row')} ({listing(rows + 1, quote=False)}). "
            "Correct the data, pass --missing for a code, or change the formula, as to log(x + 1).",
            columns=[name],
            rows=len(rows),
            as_is="If it counts as missing there",
        )
