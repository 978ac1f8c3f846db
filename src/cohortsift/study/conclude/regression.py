"""tables/regression.csv: the picks in one ordinary regression, each given all the others."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohortsift.appraisal.ledger import Ledger, Mask
from cohortsift.appraisal.sample_size import scarcest_of
from cohortsift.association.regression import PROFILE, Regression, centred_or_zero
from cohortsift.association.rubin import Pooled, fit_pooled, paired
from cohortsift.cohort import Variable
from cohortsift.runs.missing import COMPLETE_CASES, SHIFTED_DOWN, SHIFTED_UP
from cohortsift.runs.record import RegressionEntry
from cohortsift.stats.newton import Floats
from cohortsift.study.conclude.associations import MOST_PICKS, with_interval
from cohortsift.study.conclude.completed import Completed
from cohortsift.study.conclude.contrasts import step_of

#: Why a row has no estimate.
_TOO_FEW, _CONSTANT, _COLLINEAR = "too few people", "does not vary", "follows from the others"
_NO_FIT = "no fit was found"
#: A term is collinear if those before it explain all but this share of its variance.
_LEAST_NEW = 1e-4
#: With fewer events than this for each term, an ordinary regression exaggerates.
_ENOUGH_A_TERM = 10
#: Of the imputed values, in SDs.
_SHIFTS = {SHIFTED_DOWN: -0.5, SHIFTED_UP: 0.5}
_FIGURES = ["estimate", "standard_error", "low", "high", "p", "overall_p", "missing_information"]


class _Pick(NamedTuple):
    variable: Variable
    #: For each imputation, or just once: rows by terms, in the steps that ``per`` names.
    terms: list[Floats]
    per: list[str]
    #: Rows by terms: the SD of the measured values where a number was imputed, and else 0.
    shifts: Floats


class _Layout(NamedTuple):
    """What the model can hold."""

    rows: Mask
    #: For each term of each pick: whether it is fitted, and why it is not shown, if it is not.
    is_fitted: Mask
    notes: list[str | None]


@dataclass(frozen=True)
class JointRegression:
    completed: Completed
    by_name: Mapping[str, Variable]
    all_picks: Sequence[int]
    forced: Collection[str]

    def table(self) -> pd.DataFrame:
        return self._shown(self._fits)

    def sensitivity(self) -> pd.DataFrame | None:
        """The table on complete cases, and with the imputed values shifted either way."""
        if not (self.completed.imputations and len(self._terms) > 1):
            return None
        as_measured = replace(self, completed=replace(self.completed, imputations=None))
        tables = {COMPLETE_CASES: as_measured.table()}
        shifts = np.hstack([each.shifts for each in self._picks])[:, self._layout.is_fitted]
        for analysis, size in _SHIFTS.items() if shifts.any() else ():
            fits = {
                name: fit and self._fit(name, size * shifts * np.sign(fit.terms.effects))
                for name, fit in self._fits.items()
            }
            tables[analysis] = self._shown(fits)
        return pd.concat(tables, names=["analysis"]).reset_index(0).reset_index(drop=True)

    def entry(self, ledger: Ledger) -> RegressionEntry:
        rows, n_terms = self._layout.rows, int(self._layout.is_fitted.sum())
        fewest, noun = self._scarcest(rows)
        is_thin = n_terms and fewest < _ENOUGH_A_TERM * (n_terms + self._n_adjusting)
        return RegressionEntry(rows=ledger.split(~rows)[1], scarce=noun if is_thin else None)

    @cached_property
    def _picks(self) -> list[_Pick]:
        """The forced ones first, so that they are the last to be left out."""
        table, found = self.completed.rows.table, []
        ordered = sorted(self.all_picks, key=lambda at: table.names[at] not in self.forced)
        for at in ordered[:MOST_PICKS]:
            variable, measured = self.by_name[table.names[at]], table.select([at]).dense
            terms, per = self.completed.terms(at, variable)
            deviation = float(pd.Series(measured[:, 0]).std(ddof=0))
            step, unit = (1, "") if per else step_of(variable, table, deviation)
            shifts = np.isnan(measured) * (np.zeros(len(per)) if per else deviation / step)
            found.append(_Pick(variable, [each / step for each in terms], per or [unit], shifts))
        return found

    @cached_property
    def _has_confounders(self) -> Mask:
        rows = np.ones(len(self.completed.rows.table), bool)
        for each in self.completed.confounder_frames:
            rows &= True if each is None else each.notna().all(axis=1).to_numpy()
        return rows

    @cached_property
    def _n_adjusting(self) -> int:
        return len(_span(_only(self._has_confounders, self.completed.covariates[0])).T)

    def _scarcest(self, rows: Mask) -> tuple[int, str]:
        if len(at := np.flatnonzero(rows)) < 2:
            return 0, "person"
        return scarcest_of(self.completed.rows.outcome.take(at), self.completed.persons.numbers[at])

    @cached_property
    def _layout(self) -> _Layout:
        """Picks enter in order, while those who have them all have more events than terms."""
        rows, n_terms, fits = self._has_confounders, self._n_adjusting, []
        scarcest = self._scarcest(rows)
        for pick in self._picks:
            fewer, more = rows & ~np.isnan(pick.terms).any(axis=(0, 2)), n_terms + len(pick.per)
            fewest, noun = scarcest if (fewer == rows).all() else self._scarcest(fewer)
            fits.append(more < (fewest / 2 if noun == "person" else fewest))
            if fits[-1]:
                rows, n_terms, scarcest = fewer, more, (fewest, noun)
        basis = _span(_only(rows, self.completed.covariates[0]))
        is_fitted, notes = [], list[str | None]()
        for pick, has_room in zip(self._picks, fits, strict=True):
            faults: list[str | None] = [_TOO_FEW] * len(pick.per)
            if has_room:
                basis, faults = _extended(basis, _only(rows, pick.terms[0]))
            is_fitted += [each is None for each in faults]
            # Without one answer's term, the others are no longer against the commonest.
            notes += [_COLLINEAR] * len(faults) if _COLLINEAR in faults else faults
        return _Layout(rows, np.array(is_fitted), notes)

    @cached_property
    def _terms(self) -> list[Floats]:
        """Those that are fitted, for each imputation."""
        terms = [each[:, :0] for each in self.completed.covariates]
        for pick in self._picks:
            terms = [*map(np.hstack, paired(terms, pick.terms))]
        return [_only(self._layout.rows, each[:, self._layout.is_fitted]) for each in terms]

    @cached_property
    def _nulls(self) -> dict[str, list[Regression]]:
        return self.completed.nulls(
            [_only(self._layout.rows, x) for x in self.completed.covariates]
        )

    @cached_property
    def _fits(self) -> dict[str, Pooled | None]:
        """By class."""
        return {name: self._fit(name, 0) for name in self._nulls}

    def _fit(self, name: str, shifts: Floats | float) -> Pooled | None:
        terms = [each + shifts for each in self._terms]
        return fit_pooled(self._nulls[name], terms) if terms[0].size else None

    def _shown(self, fits: Mapping[str, Pooled | None]) -> pd.DataFrame:
        table = pd.concat([self._of_class(*each) for each in fits.items()], ignore_index=True)
        return table if self.completed.imputations else table.drop(columns="missing_information")

    def _of_class(self, title: str, fit: Pooled | None) -> pd.DataFrame:
        table = pd.DataFrame(
            [(p.variable.name, p.variable.wording, per) for p in self._picks for per in p.per],
            columns=["variable", "wording", "per"],
        )
        if title:
            table["class"] = title
        notes = pd.Series(self._layout.notes, dtype=object)
        notes = notes if fit else notes.mask(notes.isna(), _NO_FIT)
        found = pd.DataFrame(np.nan, table.index, _FIGURES)
        if fit:
            names = table["variable"][self._layout.is_fitted]
            found.loc[names.index] = _figures(fit, names.to_numpy())
        found[notes.notna()] = np.nan
        test = fit and (PROFILE if fit.profile else fit.test)
        return table.assign(
            **found[["estimate", "standard_error"]],
            **with_interval(self.completed.rows.outcome.effect, found[["estimate", "low", "high"]]),
            **found[["p", "overall_p", "missing_information"]],
            test=pd.Series(test, table.index, object).where(notes.isna(), None),
            forced=table["variable"].isin(self.forced),
            note=notes,
        )


def _figures(fit: Pooled, names: np.ndarray) -> Floats:
    """A row a term. ``names`` has each one's variable."""
    terms, profile, found = fit.terms, fit.profile, []
    for at, (effect, margin) in enumerate(zip(terms.effects, terms.margins, strict=True)):
        sides, tested = (-margin, margin), (np.array([at]), np.flatnonzero(names == names[at]))
        ends = [profile.end(at, each) if profile else effect + each for each in sides]
        p = [profile.p([*each]) if profile else np.exp(fit.log_p(each)) for each in tested]
        found.append([effect, terms.errors[at], *ends, *p, terms.missing_information[at]])
    return np.array(found)


def _only(rows: Mask, columns: Floats) -> Floats:
    return np.where(rows[:, None], columns, np.nan)


def _span(columns: Floats) -> Floats:
    """An orthonormal basis of the centred columns."""
    return _extended(np.empty((len(columns), 0)), columns)[0]


def _extended(basis: Floats, columns: Floats) -> tuple[Floats, list[str | None]]:
    """By Gram and Schmidt's method; and for each column, why it added nothing, if it did not."""
    faults = list[str | None]()
    for column in centred_or_zero(columns).T:
        new = column - basis @ (column @ basis)
        if is_new := new @ new > _LEAST_NEW * (column @ column):
            basis = np.column_stack([basis, new / np.linalg.norm(new)])
        faults.append(None if is_new else _COLLINEAR if column.any() else _CONSTANT)
    return basis, faults
