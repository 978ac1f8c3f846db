"""A run's scales and derived columns in a validation, beside any that the user adds."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Cohort, Table, Variable
from cohortsift.derived import Declared, Derived
from cohortsift.derived.reliability import alpha_of
from cohortsift.errors import InputError
from cohortsift.models.saved import Model
from cohortsift.readers.replacing import with_columns, without_columns
from cohortsift.runs.record import DerivedColumn
from cohortsift.settings import Deriving
from cohortsift.study.validate.given import Given


def inherit(given: Given, typed: Mapping[str, Any]) -> Deriving:
    """The run's definitions, and those that were ``typed``."""
    own = Deriving.of(**{key: typed.get(key) for key in Deriving.model_fields})
    if given.run is None:
        return own
    asked, new = {each.name for each in given.variables}, {*own.scales, *own.derive}
    inputs = {name for each in given.models.values() for name in each.derived}
    for each in reversed(given.run.record.derived or []):
        inputs.update(each.inputs if each.name in inputs else ())
    merged = {}
    for key, table in own:
        # An earlier validation may have made one of the model's inputs from its own columns.
        earlier = {
            n: each for n, each in getattr(given.run.settings, key).items() if n not in asked
        }
        for name in (new & inputs).intersection(earlier):
            if table.get(name) != earlier[name]:
                raise InputError(
                    f'{key}.{name}: the model has its own "{name}", which cannot be changed. '
                    "Make its inputs here instead."
                )
        merged[key] = {name: each for name, each in earlier.items() if name not in new} | table
    return Deriving.of(**merged)


def without_namesakes(given: Given, cohort: Cohort) -> Cohort:
    """A column that only has the name of one of the run's own is not taken for it."""
    theirs = {*given.run.settings.scales, *given.run.settings.derive} if given.run else set()
    return without_columns(cohort, theirs - {each.name for each in given.variables})


def with_what_can_be_made(cohort: Cohort, definitions: Deriving, names: Iterable[str]) -> Cohort:
    """To see which of the run's comparators and subgroups these data can have."""
    declared = Declared.of(definitions, cohort)
    for name in filter(declared.names.__contains__, names):
        with suppress(InputError), checks.quietly():
            cohort = declared.only([name], cohort).made(cohort)[0]
    return cohort


def with_formulas_written_out(given: Given, derived: Derived) -> Given:
    """A published formula that names a derived column then asks for that column's inputs."""
    if not (published := given.published):
        return given
    whole = {published.key: published.formula.using(derived.whole)}
    return replace(given, published=published.model_copy(update=whole))


def with_the_models_own(cohort: Cohort, model: Model, table: Table, given: Deriving) -> Cohort:
    """Its derived variables, as it worked them out, for the cohort table."""
    columns, variables = {}, []
    for coding, values in zip(model.variables, table.dense.T, strict=True):
        if coding.name in {*given.scales, *given.derive} - cohort.variables.keys():
            places = dict(enumerate(coding.levels or ()))
            columns[coding.name] = pd.Series(values).map(places) if places else np.array(values)
            variables.append(Variable(coding.name, coding.kind, unit=coding.unit))
    return with_columns(cohort, pd.DataFrame(columns), variables)


def entries(
    given: Given, derived: Derived, cohort: Cohort, definitions: Deriving
) -> list[DerivedColumn] | None:
    """Those that were made here, and the run's others. A scale gets its alpha in these people."""
    earlier = (given.run and given.run.record.derived) or []
    found = {e.name: e.model_copy(update={"offered": None, "alpha": None}) for e in earlier}
    for name in derived.formulas:
        entry = DerivedColumn.of(derived, name)
        found[entry.name] = entry
    cohort = without_columns(cohort, {*definitions.scales, *definitions.derive})
    totals = dict(derived.totals)
    for name in found.keys() & definitions.scales.keys() - totals.keys():
        with suppress(InputError), checks.quietly():  # These data may lack one that goes unused.
            totals |= Declared.of(definitions, cohort).only([name], cohort).made(cohort)[1].totals
    for each in totals.values():
        if not np.isnan(alpha := alpha_of(each.scores(cohort.columns(each.names)))):
            found[each.name] = found[each.name].model_copy(update={"alpha": round(alpha, 2)})
    return list(found.values()) or None
