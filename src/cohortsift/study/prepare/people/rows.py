"""The rows that a study can use: their outcome, whose they are, and their confounders."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind, Table, Variable, as_code
from cohortsift.derived import Derived
from cohortsift.errors import InputError, counted, listing
from cohortsift.outcomes import Outcome
from cohortsift.readers.align import align
from cohortsift.settings import Settings
from cohortsift.stats.sampling import Survey
from cohortsift.study.prepare.outcome.definition import Definition
from cohortsift.study.prepare.people.survey_design import Design, has_weight, survey_of
from cohortsift.study.prepare.people.twins import with_twins_together


@dataclass(frozen=True)
class People:
    #: The rows that have an outcome.
    cohort: Cohort
    outcome: Outcome
    n_without_outcome: int
    #: Each row's person, numbered from 0; None if each row is a person.
    groups: NDArray[np.intp] | None
    grouped_by: tuple[str, ...]
    survey: Survey | None = None
    n_without_weight: int = 0
    #: The rows that have none, to compare with.
    without_outcome: Cohort | None = None
    derived: Derived = field(default_factory=Derived)

    @classmethod
    def of(
        cls, cohort: Cohort, definition: Definition, answers: pd.DataFrame, design: Design
    ) -> "People":
        known, outcome = definition.outcome(answers)
        n_unknown = len(cohort) - len(known)
        unknown = cohort.take(np.setdiff1d(np.arange(len(cohort)), known)) if n_unknown else None
        sampled = np.flatnonzero(has_weight(cohort, design)[known])
        if n_unsampled := len(known) - len(sampled):
            known, outcome = known[sampled], outcome.take(sampled)
        cohort = cohort.take(known) if n_unknown or n_unsampled else cohort
        groups, grouped_by = _groups(cohort, design.group)
        survey = survey_of(cohort, design, groups)
        people = cls(cohort, outcome, n_unknown, groups, grouped_by, survey, n_unsampled)
        return replace(people, without_outcome=unknown, derived=definition.derived)

    def with_twins_together(self, table: Table, design: Design) -> "People":
        """Copies of a row are one person. A survey's own sampling units are left as they are."""
        answers = table.dense[:, ~table.genotype[: table.dense.shape[1]]]
        if design.psu or design.stratum or not answers.shape[1]:
            return self
        groups = with_twins_together(answers, self.outcome, self.groups)
        if groups is self.groups:
            return self
        return replace(self, groups=groups, survey=survey_of(self.cohort, design, groups))

    @property
    def weights(self) -> NDArray[np.float64] | None:
        return self.survey.weights if self.survey and np.ptp(self.survey.weights) else None

    @property
    def units(self) -> NDArray[np.intp] | None:
        """What stays together in a split."""
        return self.survey.units if self.survey else self.groups

    def column(self, variable: Variable) -> pd.Series | None:
        """In the study's coding; None if these people, from another file, lack it."""
        if self.cohort.variables.get(variable.name) is variable:
            return self.cohort.column(variable.name).reset_index(drop=True)
        try:
            with checks.quietly():
                return align(self.cohort, [variable])[variable.name].reset_index(drop=True)
        except InputError:
            return None


def columns_with_roles(settings: Settings) -> list[str]:
    """Those that the user has said are something other than the person."""
    site = [settings.site] if settings.site else []
    return [*site, *settings.design_columns, *settings.confounders, *settings.comparator]


def _groups(cohort: Cohort, group: str | None) -> tuple[NDArray[np.intp] | None, tuple[str, ...]]:
    """Rows go together if they share the group, or the id: a person is never split."""
    ids = _numbered(cohort.columns(cohort.id_columns)) if cohort.id_columns else None
    if ids is not None and ids.max() + 1 == len(ids):
        ids = None
    if group is None:
        return ids, cohort.id_columns if ids is not None else ()
    values = cohort.columns([cohort.variable(group, "group").name])
    if n_missing := int(values[group].isna().sum()):
        raise InputError(
            f'The group "{group}" is empty in {counted(n_missing, "row")}. Fill it in.'
        )
    groups = _numbered(values)
    if ids is not None and len(set(zip(ids, groups, strict=True))) > ids.max() + 1:
        raise InputError(
            f'Some people have rows under more than one "{group}", so grouping by it would put '
            f"them on both sides of a split. Group by {listing(cohort.id_columns)}, or name the "
            "column that identifies people with --id."
        )
    return groups, (group,)


def _numbered(keys: pd.DataFrame) -> NDArray[np.intp]:
    """A number for each distinct key, and one of its own for each row without a key."""
    numbers = keys.groupby(list(keys.columns), dropna=False, observed=True).ngroup().to_numpy()
    apart = np.where(keys.isna().all(axis=1), -1 - np.arange(len(keys)), numbers)
    return pd.factorize(apart)[0].astype(np.intp)  # type: ignore[no-any-return]


def confounder_frame(values: pd.DataFrame, variables: Sequence[Variable]) -> pd.DataFrame:
    """Confounders as strata want them: unordered answers as categories, under their labels."""
    frame = values[[each.name for each in variables]].copy()
    for each in variables:
        if each.kind in (Kind.NOMINAL, Kind.BINARY):
            labels = (
                dict(each.choices) if len(set(each.choices.values())) == len(each.choices) else {}
            )
            named = (
                frame[each.name]
                .astype(object)
                .map(
                    lambda code, labels=labels: labels.get(code, str(as_code(code))),
                    na_action="ignore",
                )
            )
            frame[each.name] = named.astype("category")
    return frame
