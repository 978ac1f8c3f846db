"""``inspect``: what was understood of the data, and every check, before anything is fitted."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from cohortsift import checks
from cohortsift.checks import Check, Stopped
from cohortsift.checks.outliers import report_outliers
from cohortsift.cohort import Cohort
from cohortsift.derived import Declared, Derived, outcome_names
from cohortsift.derived.reliability import scale_tables
from cohortsift.errors import InputError, listing
from cohortsift.readers import read_cohort
from cohortsift.readers.new_data import Source, identified
from cohortsift.readers.replacing import without_columns
from cohortsift.readers.rows.responses import arrange, people_of
from cohortsift.settings import (
    ARRANGING,
    NO_DATA,
    READING,
    Deriving,
    ReadOptions,
    RunOptions,
    Settings,
    flag_of,
    naming_keys,
    read_study,
)

_NEED_NO_OUTCOME = {*READING, *Deriving.model_fields}


@dataclass(frozen=True)
class Inspection:
    """What ``inspect`` found.

    Attributes
    ----------
    cohort : the data, as it was read
    outcome : how a study would take the outcome, in words; None if none was named, or if it is open
    checks : every ``Check`` so far
    derived : how each scale and derived column is made, in words. ``cohort`` has them too
    scales, items : DataFrames with each scale's alpha, and each item's correlation with the rest
    stops : those of them that a study would stop for
    """

    cohort: Cohort
    outcome: str | None
    checks: tuple[Check, ...]
    derived: Mapping[str, str] = field(default_factory=dict)
    scales: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False)
    items: pd.DataFrame = field(default_factory=pd.DataFrame, compare=False)

    @property
    def stops(self) -> list[Check]:
        return [each for each in self.checks if each.level == "stop"]


def inspect(cohort: Source | None = None, outcome: Any = None, **options: Any) -> Inspection:
    """Read the data and run a study's checks, without computing or raising a stop.

    The options are those of ``select``, but external data is not read. Input that no answer could
    mend still raises an error.

    >>> from cohortsift.simulate import simulate_hla
    >>> found = inspect(simulate_hla().data, "psoriatic_arthritis", wording=False)
    >>> found.stops, found.outcome[:35]
    ([], 'A case is psoriatic_arthritis = 1. ')
    """
    given = {name: value for name, value in options.items() if value is not None}
    study = given.pop("study", None)
    given.pop("external", None)
    stored = read_study(Path(study)) if study else {}
    with naming_keys(study, given | {"outcome": outcome}):
        outcome = stored.pop("outcome", None) if outcome is None else outcome
        unused = ("outcome", "external", *RunOptions.model_fields)
        stored = {name: value for name, value in stored.items() if name not in unused}
        if (cohort := stored.get("data") if cohort is None else cohort) is None:
            raise InputError(NO_DATA)
        if outcome is None:
            Settings.of(**stored, outcome="")
            stored = {name: stored[name] for name in stored if name in _NEED_NO_OUTCOME}
            if idle := [name for name in given if name not in _NEED_NO_OUTCOME]:
                flags = listing(map(flag_of, idle), quote=False)
                raise InputError(f"An outcome is needed for {flags}. Pass --outcome too.")
        return _inspected(cohort, outcome, stored | given)


def _inspected(cohort: Source, outcome: Any, given: dict[str, Any]) -> Inspection:
    reading = {name: given.pop(name) for name in given.keys() & READING}
    settings = Settings.of(**given, outcome=outcome or "")
    if not isinstance(cohort, Cohort):
        with checks.collecting(tell=lambda check: None):
            outcomes = outcome_names(given | {"outcome": outcome})
            cohort = read_cohort(cohort, outcomes=outcomes, **reading)
        reading = cohort.read_options
    chosen = ReadOptions.of(**reading)
    is_arranged = not reading.keys().isdisjoint(ARRANGING)
    declared = Declared.of(settings, cohort, settings.outcome)
    arranged, description, whole, derived = cohort, None, None, Derived()
    with checks.collecting(lambda check: None, chosen.as_is) as found:
        try:
            named = [declared.sum or outcome] if declared.sum or isinstance(outcome, str) else []
            named = declared.sources(declared.outlined(cohort), named)
            if is_arranged:
                merges = chosen.responses in ("first", "last")
                arranged = identified(cohort, None, named) if merges else cohort
                arranged = arrange(arranged, named, chosen, scoring=False)
            if outcome is None:
                checks.adopt(cohort.checks, unused=cohort.set_aside)
                whole, derived = declared.made(arranged)
                report_outliers(
                    arranged,
                    [name for name, each in arranged.variables.items() if not each.set_aside],
                )
            else:
                from cohortsift.study.prepare.study import look_over

                try:
                    description = look_over(cohort, outcome, **reading | given)
                except Stopped as stopped:
                    if stopped.checks[-1].code not in ("events", "responses") or is_arranged:
                        raise
                    found += stopped.checks  # With every row kept, the other checks can still run.
                    kept = reading | given | {"responses": "keep"}
                    description = look_over(cohort, outcome, **kept)
        except Stopped as stopped:
            found += [each for each in stopped.checks if each not in found]
        if whole is None:
            with suppress(InputError), checks.quietly():  # The study has said what is wrong.
                whole, derived = declared.made(arranged)
        seen = Inspection(arranged, description, tuple(checks.so_far()))
    return _with_derived(seen, whole, derived, declared.sum) if whole and derived.formulas else seen


def _with_derived(seen: Inspection, whole: Cohort, derived: Derived, but: str | None) -> Inspection:
    """``but`` is a summed outcome's column, which the user never named."""
    totals = derived.totals.values()
    answers = whole.columns([*dict.fromkeys(name for each in totals for name in each.names)])
    are_people = not whole.id_columns or len(set(people_of(whole))) == len(whole)
    scales, items = scale_tables(totals, answers, are_people=are_people)
    words = {name: derived.in_words(name) for name in derived.formulas if name != but}
    cohort = without_columns(whole, filter(None, [but]))
    return replace(seen, cohort=cohort, derived=words, scales=scales, items=items)
