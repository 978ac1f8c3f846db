"""A sample survey's design: its weights, strata and primary sampling units (PSUs)."""

import glob
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind, Variable
from cohortsift.errors import InputError, counted, listing
from cohortsift.settings import Settings
from cohortsift.stats.sampling import Survey

#: By role: the names that NHANES, BRFSS, NHIS, GSS, HRS, MEPS, DHS, ESS and Stata's users give such
#: a column, and its wording. Body weight is none of them.
_SIGNS = {
    "weight": (
        r"wt(mec|int|saf|sa|dr|fa_|ss)\w*|wtfa|_?(llcpwt|finalwt)|perwt\w*|(p|d|an)weight|pspwght"
        r"|(survey|svy|sampl(e|ing)|samp|design|final|person|hh|household)[ _.]?(weights?|wg?t)\w*"
        r"|(rep(licate)?[ _.]?(weight|wg?t)|wt[a-z]?rep)[ _.]?\d+|h?v005",
        r"(survey|sampl(e|ing)|design|exam|interview|replicate|post-?stratification) weight",
    ),
    "stratum": (
        r"sdmvstra|_?ststr|[vp]strat|varstr|strat(um|a)(_?id)?",
        r"pseudo-?strat|(sampling|variance|design) strat",
    ),
    "psu": (r"(sdmv|_|[vp]|var)?psu(_?id)?", r"sampling unit|pseudo-?psu"),
}
#: Names that a sampling weight shares with other things, so that its values must decide.
_ANY_WEIGHT = re.compile(
    r"(?i)(?!.*(birth|geburt|naiss|nac[ei]))(.*[ _.])?(weights?|wg?ts?|wght|p?w|poids|peso|gewicht"
    r"|gewichtung\w*|hochrechn\w*|pond([eé]ra\w*)?|expansi[oó]n|fexp?|fac_?exp)([ _.].*|\d*)"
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
    weights = cohort.column(design.weight, "weight")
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
        weights = cohort.column(design.weight, "weight").to_numpy(float)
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


def settle_design_columns(
    cohort: Cohort, candidates: Sequence[str], settings: Settings
) -> list[str]:
    """The candidates to set aside as the rest of a design that was given. Without one, stop."""
    asked = {*settings.include, *settings.force}
    roles = {
        name: role
        for name in candidates
        if name not in asked and (role := _role_of(cohort, cohort.variables[name]))
    }
    # A trial's or a genetic study's strata are ordinary variables.
    if not settings.design_columns and set(roles.values()) <= {"stratum"}:
        return []
    first = {role: name for name, role in reversed(roles.items())}
    lacking = {
        role: first[role] for role in _SIGNS if role in first and not getattr(settings, role)
    }
    if lacking:
        left_out = {"exclude": [glob.escape(name) for name in roles]}
        checks.stop(
            "survey-design",
            f"Among the candidates, {listing(roles)} may be part of a survey's design, which says "
            "how people were sampled and is no predictor.",
            columns=roles,
            remedies=[
                checks.Remedy("For figures that hold in the population", lacking),
                checks.Remedy("For figures that hold in this sample", left_out),
            ],
            as_is="If they are ordinary variables",
        )
    elif roles := {k: v for k, v in roles.items() if not checks.is_as_is("survey-design", k)}:
        message = f"Set aside {listing(roles)}, as the rest of the survey's design."
        checks.mended("survey-design", message, columns=roles)
    return [] if lacking else list(roles)


def _role_of(cohort: Cohort, variable: Variable) -> str | None:
    if variable.kind is Kind.GENOTYPE:
        return None
    for role, (name, wording) in _SIGNS.items():
        if re.fullmatch(name, variable.name, re.I) or re.search(
            rf"\b({wording})", variable.wording or "", re.I
        ):
            return role
    if variable.kind is Kind.NUMERIC and _ANY_WEIGHT.fullmatch(variable.name):
        values = cohort.column(variable.name).dropna()
        # Weights are scaled to average 1, or are head counts that vary more than any body does.
        is_scaled = abs(values.mean() - 1) < 0.02
        are_counts = values.median() > 1000 and values.std() > 0.6 * values.mean()
        if values.min() >= 0 and (is_scaled or are_counts):
            return "weight"
    return None


def _numbered(
    cohort: Cohort, name: str | None, role: str, otherwise: NDArray[np.intp]
) -> NDArray[np.intp]:
    if not name:
        return otherwise
    values = cohort.column(name, role)
    if n_missing := int(values.isna().sum()):
        raise InputError(
            f'The {role} "{name}" is empty in {counted(n_missing, "row")}. Fill it in.'
        )
    return np.asarray(pd.factorize(values)[0], np.intp)
