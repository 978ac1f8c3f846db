"""The columns by which a model is judged: sites, subgroups, existing scores, age and sex."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from cohortsift import checks
from cohortsift.cohort import NO_ANSWER, Kind, Variable
from cohortsift.errors import InputError, counted
from cohortsift.settings import Settings
from cohortsift.study.prepare.people.folds import Dealer, Fold
from cohortsift.study.prepare.people.persons import persons_of
from cohortsift.study.prepare.people.rows import People
from cohortsift.study.prepare.people.subgroups import Division

_AGE = re.compile(
    r"age([ _.(,]+(in )?(y|yrs?|years?|at[ _.].*)\)?)?|ridageyr|ageyrs?|dem_age", re.I
)
_SEX = re.compile(r"(biological |dem_)?(sex|gender)( at birth)?|riagendr|(fe)?male", re.I)
_UNUSABLE = (Kind.ID, Kind.TEXT, Kind.DATE)


@dataclass(frozen=True)
class Appraising:
    #: By site: the fold that leaves it out.
    sites: dict[str, Fold]
    subgroups: list[Division]
    #: The columns that head the cohort table.
    described: list[str]

    @classmethod
    def of(cls, people: People, settings: Settings, final: Fold, outer: list[Fold]) -> Self:
        cohort, subgroups = people.cohort, []
        if settings.sensitivity and not people.outcome.has_risk:
            raise InputError(
                "--sensitivity needs cases or an event, and this outcome is "
                f"{people.outcome.kind}. Define cases with --case, or leave it out."
            )
        if settings.points:
            _check_points(people, settings)
        for name in settings.comparator:
            _check_comparator(people, cohort.variable(name, "comparator"), outer or [final])
        persons = persons_of(people, settings.min_count).take(final.train)
        for name in dict.fromkeys(settings.subgroup):
            variable = cohort.variable(name, "subgroup")
            values = cohort.column(name).iloc[final.train]
            subgroups.append(Division.into_subgroups(variable, values, persons))
        described = [cohort.variable(name, "column to describe").name for name in settings.describe]
        return cls(_sites(people, settings, final), subgroups, described or _age_and_sex(people))


def _sites(people: People, settings: Settings, final: Fold) -> dict[str, Fold]:
    if not settings.site:
        return {}
    variable = people.cohort.variable(settings.site, "site")
    values = people.cohort.column(variable.name)
    persons = persons_of(people, settings.min_count).take(final.train)
    division = Division.into_sites(variable, values.iloc[final.train], persons)
    sites = {k: rows for k, rows in division.members(values).items() if rows[final.train].any()}
    if (unplaced := sites.pop(NO_ANSWER, None)) is not None:
        checks.warn(
            "no-site",
            f'The site "{variable.name}" is empty in {counted(unplaced.sum(), "row")}. They are '
            "learned from, but are tested at no site.",
            columns=[variable.name],
            rows=unplaced.sum(),
        )
    dealer = Dealer(people.outcome, people.units, settings.inner_folds, settings.seed)
    return dealer.leaving_out(sites, final.train)


def _check_points(people: People, settings: Settings) -> None:
    if people.outcome.n_scores > 1:
        raise InputError(
            "One total of points cannot tell several classes apart. Make one of them the case "
            "with --case, or leave --points out."
        )
    if settings.tuning == "flat" or settings.preparation == "warner":
        raise InputError(
            "--points needs nested tuning and the standard preparation, which the survey preset "
            "does not use. Run select with --points instead."
        )


def _check_comparator(people: People, variable: Variable, folds: list[Fold]) -> None:
    values = people.cohort.column(variable.name)
    if variable.kind in (Kind.TEXT, Kind.DATE) or values.nunique() < 2:
        raise InputError(f'The comparator "{variable.name}" must hold a score that varies.')
    known = values.notna().to_numpy()
    tests = [each.test for each in folds] if folds[1:] else [test for _, test in folds[0].inner]
    fewest, scarcest = people.outcome.take(np.flatnonzero(known)).scarcest(None)
    if fewest < 10 or not all(known[each].any() for each in tests):
        raise InputError(
            f'The comparator "{variable.name}" is known for {counted(known.sum(), "row")}, with '
            f"{scarcest}. That is too few to compare on."
        )


def _age_and_sex(people: People) -> list[str]:
    """The first column of each that is named or worded so."""
    usable = [each for each in people.cohort.variables.values() if each.kind not in _UNUSABLE]
    usable = [each for each in usable if each.kind is not Kind.GENOTYPE and not each.fault]
    found = (
        [each.name for each in usable if any(map(like.fullmatch, (each.name, each.wording or "")))]
        for like in (_AGE, _SEX)
    )
    return [names[0] for names in found if names]
