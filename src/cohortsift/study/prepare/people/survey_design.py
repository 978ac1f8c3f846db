"""A sample survey's design: its weights, strata and primary sampling units (PSUs)."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, Variable
from cohortsift.errors import InputError, counted, listing
from cohortsift.settings import Settings
from cohortsift.stats.sampling import Survey

#: As NHANES, BRFSS, NHIS, GSS, HRS, MEPS and Stata's users name them. Body weight is not one.
_DESIGN_NAME = re.compile(
    r"wt(mec|int|saf|sa|dr|fa_|ss)\w*|sdmv(psu|stra)|_?(psu|ststr|llcpwt)|[vp](psu|strat)"
    r"|var(psu|str)|strat(um|a)(_?id)?|psu_?id|perwt\w*|pweight"
    r"|(survey|sampl(e|ing)|design|final|person)[ _.]?(weights?|wg?t)",
    re.IGNORECASE,
)
_DESIGN_WORDING = re.compile(
    r"\b((survey|sampl(e|ing)|design|exam|interview) weight"
    r"|sampling unit|pseudo-?(psu|strat))",
    re.IGNORECASE,
)


class Design(NamedTuple):
    """The columns that say how the rows were sampled."""

    group: str | None
    weight: str | None
    stratum: str | None
    psu: str | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.group, settings.weight, settings.stratum, settings.psu)


def has_weight(cohort: Cohort, design: Design) -> NDArray[np.bool_]:
    """A weight of zero, or none, marks someone who is outside the sample."""
    if not design.weight:
        return np.ones(len(cohort), bool)
    weights = _column(cohort, design.weight, "weight")
    if weights.dtype.kind not in "biuf" or not np.isfinite(weights.dropna()).all():
        raise InputError(f'The weight "{design.weight}" must hold numbers.')
    if n_negative := int((weights < 0).sum()):
        raise InputError(
            f'The weight "{design.weight}" is negative in {counted(n_negative, "row")}. If that '
            "is a code for no weight, name it with --missing."
        )
    if not (weights > 0).any():
        raise InputError(f'The weight "{design.weight}" is zero or empty in every row.')
    return np.asarray(weights.fillna(0) > 0, bool)


def survey_of(cohort: Cohort, design: Design, groups: NDArray[np.intp] | None) -> Survey | None:
    """PSUs may be numbered within strata. With none, each person is one."""
    if not (design.weight or design.stratum or design.psu):
        return None
    weights, person = np.ones(len(cohort)), np.arange(len(cohort)) if groups is None else groups
    if design.weight:
        weights = _column(cohort, design.weight, "weight").to_numpy(float)
        # They then sum to the effective number of rows, and are no counts of repeats.
        weights = weights * weights.sum() / (weights @ weights) if np.ptp(weights) else weights**0
    strata = _numbered(cohort, design.stratum, "stratum", 0 * person)
    within = _numbered(cohort, design.psu, "PSU", person)
    units = np.unique(np.column_stack([strata, within]), axis=0, return_inverse=True)[1].ravel()
    if len(set(zip(person, units, strict=True))) > len(set(person)):
        raise InputError(
            "Rows that must stay together, by their id or --group, lie in different strata or "
            "PSUs. Check those columns, or leave --group out: a PSU's rows stay together anyway."
        )
    return Survey(weights, strata, units)


def warn_of_design_columns(candidates: Iterable[Variable]) -> None:
    if names := [
        each.name
        for each in candidates
        if _DESIGN_NAME.fullmatch(each.name) or _DESIGN_WORDING.search(each.wording or "")
    ]:
        checks.warn(
            "survey-design",
            f"Among the candidates, {listing(names)} may be part of a survey's design. If so, use "
            "--weight, --stratum and --psu, and --exclude any that are left.",
            columns=names,
        )


def _column(cohort: Cohort, name: str, role: str) -> pd.Series:
    return cohort.columns([cohort.variable(name, role).name]).iloc[:, 0]


def _numbered(
    cohort: Cohort, name: str | None, role: str, otherwise: NDArray[np.intp]
) -> NDArray[np.intp]:
    if not name:
        return otherwise
    values = _column(cohort, name, role)
    if n_missing := int(values.isna().sum()):
        raise InputError(
            f'The {role} "{name}" is empty in {counted(n_missing, "row")}. Fill it in.'
        )
    return np.asarray(pd.factorize(values)[0], np.intp)
