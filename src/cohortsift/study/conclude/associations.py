"""tables/associations.csv: each candidate against the outcome, in the training rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cohortsift.appraisal.masking import Masking
from cohortsift.association.linkage import Group, groups_of, r2_with, without_strays
from cohortsift.association.regression import SCORE, Regression
from cohortsift.association.rubin import Pooled, Rubin, fit_pooled, paired, rubin
from cohortsift.association.scan import Scan
from cohortsift.cohort import Persons, Table, Variable
from cohortsift.information.sums import power_sums
from cohortsift.outcomes import Survival
from cohortsift.outcomes.base import DIFFERENCE
from cohortsift.runs.record import Associations
from cohortsift.selection.base import Training
from cohortsift.stats.newton import Floats
from cohortsift.stats.significance import fdr_adjusted
from cohortsift.study.conclude.completed import Completed
from cohortsift.study.conclude.contrasts import step_of
from cohortsift.study.conclude.variants import uneven_calls, variant_columns

#: The picks that are given the earlier ones, and a group.
MOST_PICKS = 50
#: The leaders by the score test are fitted in full: so many rows of them, within these numbers.
_ROWS_FITTED, _FITTED = 2_000_000, (50, 500)
#: A variable's closest pick is noted from this r².
_LEAST_R2 = 0.1
_MANY_TIMES = 10
#: Of a contrast. ``joint`` is the logarithm of the p for all of a variable's together.
_COLUMNS = ["at", "per", "effect", "margin", "missing_information", "log_p", "joint", "test"]


def association_tables(
    completed: Completed,
    by_name: Mapping[str, Variable],
    picks: Sequence[int],
    forced: Collection[str],
    masking: Masking,
    threads: int,
) -> tuple[dict[str, pd.DataFrame], Associations]:
    rows = completed.rows
    variables = [by_name[name] for name in rows.table.names]
    found = _Associations(completed, variables, picks, forced, threads)
    table, contrasts = found.tables()
    groups, closest = found.linkage()
    table = pd.concat([table, closest, variant_columns(rows, variables, threads)], axis=1)
    table = masking.associations(table, completed.persons.min_count)
    table.loc[_few_lack(rows.table, completed.persons), "rows"] = np.nan
    tables = {"associations": table, "associations_by_answer": contrasts, "groups": groups}
    entry = Associations(
        effect=rows.outcome.effect,
        allows_for_design=completed.sampling is not None,
        uneven_calls=uneven_calls(rows, picks) or None,
    )
    return {name: each for name, each in tables.items() if len(each)}, entry


def _few_lack(table: Table, persons: Persons) -> list[int]:
    """The columns whose rows, taken from everyone, would leave a masked count.

    A variant's call rate is wanted for its quality, and is rounded only if it is a pick.
    """
    gaps = np.isnan(table.dense) & ~table.genotype[: table.dense.shape[1]]
    lacked = np.flatnonzero(gaps.any(axis=0)).tolist()
    return [at for at in lacked if persons.count(gaps[:, at]) < persons.min_count]


@dataclass(frozen=True)
class _Associations:
    completed: Completed
    variables: Sequence[Variable]
    all_picks: Sequence[int]
    forced: Collection[str]
    threads: int

    @property
    def rows(self) -> Training:
        return self.completed.rows

    @property
    def picks(self) -> list[int]:
        return list(self.all_picks[:MOST_PICKS])

    @cached_property
    def nulls(self) -> dict[str, list[Regression]]:
        return self.completed.nulls(self.completed.covariates)

    @cached_property
    def scans(self) -> list[Rubin]:
        """Of the values that were measured."""
        found = []
        for nulls in self.nulls.values():
            scans = [Scan.of(self.rows.table, each, self.threads) for each in nulls]
            effects, errors = np.stack([(each.effects, each.errors) for each in scans], axis=1)
            found.append(rubin(effects, errors, nulls[0].freedom(len(self.rows.table))))
        return found

    @cached_property
    def z(self) -> Floats:
        """Classes by variables."""
        z = [each.effects / each.errors for each in self.scans]
        return np.where(self.rows.table.has_order, z, np.nan)

    def tables(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """A row a variable, with its strongest contrast; and all those of any that has several."""
        table, ones = self.rows.table, np.ones((len(self.rows.table), 1))
        n, sums, squares = np.hstack(power_sums(table, [ones] * 3, self.threads)).T
        deviations = np.sqrt((squares / n.clip(1) - (sums / n.clip(1)) ** 2).clip(0))
        steps, units = zip(*map(step_of, self.variables, [table] * len(n), deviations), strict=True)
        found = self._every_contrast(np.array(steps), np.array(units, object))
        strongest = found.sort_values(["joint", "log_p"], kind="stable").drop_duplicates("at")
        strongest = strongest.set_index("at").sort_index()
        log_p = (strongest["joint"] + np.log(len(self.nulls))).clip(upper=0)
        # A forced variable's test was planned, and is not one of many.
        p, is_forced = np.exp(log_p), np.isin(table.names, list(self.forced))
        main = self._shown(strongest.assign(log_p=log_p)).assign(
            p_adjusted=np.where(is_forced, p, fdr_adjusted(np.where(is_forced, np.nan, p), "bh")),
            minus_log10_p=-log_p / np.log(10) + 0,
            rows=n,
            sd=np.where(table.nominal | table.genotype, np.nan, deviations / steps),
            rank=pd.Series(np.arange(len(self.all_picks)) + 1, list(self.all_picks)),
        )
        main = main.join(self._conditional(strongest, np.array(steps)))
        several = found[found.duplicated("at", keep=False)].dropna(subset="log_p")
        return main, self._shown(several.set_index("at").sort_index(kind="stable")).reset_index(
            drop=True
        )

    def _every_contrast(self, steps: Floats, units: np.ndarray) -> pd.DataFrame:
        table, imputations, parts = self.rows.table, self.completed.imputations, []
        n_fitted = np.clip(_ROWS_FITTED // len(table), *_FITTED) // len(self.nulls)
        imputed = np.isin(table.names, [*imputations.draws]) if imputations else False
        for (name, nulls), scan, z in zip(self.nulls.items(), self.scans, self.z, strict=True):
            leaders = np.argsort(-np.abs(z), kind="stable")[: n_fitted // len(nulls)]
            fitted = np.unique([*leaders, *self.picks, *np.flatnonzero(~table.has_order | imputed)])
            figures = scan.effects * steps, scan.margins * steps, scan.missing_information
            log_p, test = scan.log_ps, np.where(np.isnan(z), None, SCORE)  # type: ignore[call-overload]
            columns = np.arange(len(z)), units, *figures, log_p, log_p, test
            rough = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)))
            exact = list[tuple[Any, ...]]()
            for at in fitted.tolist():
                terms, per = self.completed.terms(at, self.variables[at])
                exact += _rows(at, fit_pooled(nulls, terms), steps[at], per or [units[at]])
            own = [rough.drop(fitted), pd.DataFrame(exact, columns=_COLUMNS)]
            parts += [each.assign(against=name) for each in own if len(each)]
        return pd.concat(parts, ignore_index=True)

    def _conditional(self, strongest: pd.DataFrame, steps: Floats) -> pd.DataFrame:
        """Each pick's same contrast, given the picks before it."""
        rows, fewest, earlier = [], [], [np.empty((len(self.rows.table), 0))]
        for at in self.picks:
            (terms, per), own = self.completed.terms(at, self.variables[at]), strongest.loc[at]
            nulls = [null.given(each) for null, each in paired(self.nulls[own["against"]], earlier)]
            found = _rows(at, fit_pooled(nulls, terms), steps[at], per or [own["per"]])
            rows.append(next(each for each in found if each[1] == own["per"]))
            earlier = [*map(np.hstack, paired(earlier, terms))]
            known = np.where(np.isnan(self.rows.table.select([at]).dense), np.nan, terms[0])
            if per:  # Of several answers, the effect that is shown rests on two.
                shown = known[:, [per.index(own["per"])]]
                known = np.where(known.sum(axis=1, keepdims=True) > shown, np.nan, shown)
            fewest.append(self._fewest_apart(known))
        table = pd.DataFrame(rows, self.picks, _COLUMNS)
        table["log_p"] = (table["joint"] + np.log(len(self.nulls))).clip(upper=0)
        return self._figures(table).add_prefix("conditional_").assign(fewest=fewest)

    def _fewest_apart(self, terms: Floats) -> int:
        """The fewest people of any outcome that differ from a term's usual value, or have it."""
        is_known = ~np.isnan(terms[:, 0])
        if not is_known.any():
            return 0
        differs = terms != np.median(terms[is_known], axis=0)
        sides = np.hstack([differs, ~differs][: 1 + (len(np.unique(terms[is_known])) <= 2)])
        count, outcomes = self.completed.persons.count, self._counted_outcomes
        return min(count(side & each & is_known) for side in sides.T for each in outcomes)

    @cached_property
    def _counted_outcomes(self) -> list[np.ndarray]:
        """The rows of each outcome whose count an effect could give back.

        A hazard ratio rests on the events, and on everyone's times, which no run keeps. So it does
        not tell how many had no event, unless the times are so few that it is a ratio of counts.
        """
        outcome = self.rows.outcome
        if isinstance(outcome, Survival) and len({*outcome.time[outcome.is_event]}) >= _MANY_TIMES:
            return [outcome.is_event]
        return list(outcome.columns().values())

    def _shown(self, table: pd.DataFrame) -> pd.DataFrame:
        chosen = [self.variables[at] for at in table.index]
        named = {
            "variable": [each.name for each in chosen],
            "wording": [each.wording for each in chosen],
            "per": table["per"],
        }
        if len(self.nulls) > 1:
            named["class"] = table["against"]
        shown = pd.DataFrame(named, table.index).assign(**self._figures(table))
        return shown.assign(
            **table.filter(["missing_information"] * bool(self.completed.imputations))
        )

    def _figures(self, table: pd.DataFrame) -> pd.DataFrame:
        effect, margin = table["effect"], table["margin"]
        ends = pd.concat([effect, effect - margin, effect + margin], axis=1)
        return with_interval(self.rows.outcome.effect, ends).assign(
            p=np.exp(table["log_p"]), test=table["test"]
        )

    def linkage(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The groups; and for each variable, its closest pick."""
        table, names = self.rows.table, np.array(self.rows.table.names, object)
        picks = [at for at in self.picks if not np.isnan(self.z[:, at]).all()]
        if not picks:
            return pd.DataFrame(), pd.DataFrame()
        table = without_strays(table)
        r2 = r2_with(table, picks, self.threads)
        strongest, groups = np.nanargmax(np.abs(self.z[:, picks]), axis=0), dict[int, Group]()
        for at, (null, *_) in enumerate(self.nulls.values()):
            if at in strongest:
                found = zip(
                    picks, groups_of(table, picks, r2, self.z[at], null), strongest, strict=True
                )
                groups |= {pick: group for pick, group, its in found if its == at}
        rows = [
            (names[pick], names[at], self.variables[at].wording, own, chance)
            for pick in picks
            for at, own, chance in zip(*groups[pick], strict=True)
        ]
        columns = ["pick", "variable", "wording", "r2", "probability"]
        closest = pd.DataFrame(
            {"closest_pick": names[picks][r2.argmax(axis=1)], "r2": r2.max(axis=1)}
        )
        is_near = (closest["r2"] >= _LEAST_R2) & table.has_order
        return pd.DataFrame(rows, columns=columns).round(4), closest[is_near].round(4)


def with_interval(name: str, ends: pd.DataFrame) -> pd.DataFrame:
    """The columns of a ratio or a difference, from an effect and its ends on the score's scale."""
    ends = ends.set_axis([name, f"{name}_low", f"{name}_high"], axis=1)
    return ends if name == DIFFERENCE else ends.clip(-700, 700).apply(np.exp)


def _rows(at: int, fit: Pooled | None, step: float, per: list[str]) -> Iterator[tuple[Any, ...]]:
    if fit is None:
        yield from ((at, name, *[np.nan] * 5, None) for name in per)
        return
    terms, joint = fit.terms, fit.log_p()
    figures = terms.effects * step, terms.margins * step, terms.missing_information, terms.log_ps
    yield from ((at, *each, joint, fit.test) for each in zip(per, *figures, strict=True))
