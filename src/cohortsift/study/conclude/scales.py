"""What a run tells of its scales and derived columns, and of a short form."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.appraisal.masking import masked_rows
from cohortsift.appraisal.points import FEWEST_BEYOND
from cohortsift.appraisal.short_form import Conversion, ShortForm
from cohortsift.derived import Total
from cohortsift.derived.reliability import alpha_of, scale_tables
from cohortsift.runs.record import DerivedColumn
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.recipes import Recipe
from cohortsift.study.prepare import Study
from cohortsift.study.prepare.people.folds import Fold

_OFFERS = {(True, True): "both", (True, False): "total", (False, True): "items"}


class OnScales(NamedTuple):
    columns: list[DerivedColumn] | None
    short_form: ShortForm | None
    tables: dict[str, pd.DataFrame]


def on_scales(study: Study, engine: Engine, recipe: Recipe) -> OnScales:
    derived, candidates = study.people.derived, set(study.data.rows.table.names)
    columns = []
    for name, formula in derived.formulas.items():
        offered = name in candidates, not candidates.isdisjoint(formula.names)
        offer = {"offered": _OFFERS.get(offered, "neither")} if name in derived.totals else {}
        columns.append(DerivedColumn.of(derived, name).model_copy(update=offer))
    if not (totals := list(derived.totals.values())):
        return OnScales(columns or None, None, {})
    answers = study.people.cohort.columns([*dict.fromkeys(n for t in totals for n in t.names)])
    tables = _described(study, totals, answers.iloc[study.final.train].reset_index(drop=True))
    if not (full := shortened_scale(study)):
        return OnScales(columns, None, tables)
    shortening = _Shortening(study, full, full.scores(answers), full.formula.on(answers).numbers)
    picks = [study.data.columns(engine.picks(f, recipe)).names for f in (study.final, *study.outer)]
    if not (found := shortening.summed_up(picks[0], picks[1:])):
        return OnScales(columns, None, tables)
    return OnScales(columns, found[0], tables | {"short_form": found[1]})


def shortened_scale(study: Study) -> Total | None:
    """The scale that the outcome is, or is made from, if its items were candidates."""
    derived = study.people.derived
    totals = map(derived.totals.get, reversed(derived.behind(study.definition.columns)))
    return next((each for each in totals if each and {*each.names} & {*study.own_items}), None)


def _described(
    study: Study, totals: Sequence[Total], answers: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    persons = study.persons.take(study.final.train)
    are_people = study.people.units is None and study.people.weights is None
    scales, items = scale_tables(totals, answers, are_people=are_people)
    cells, is_masked = [], []
    for total in totals:
        n_answered = total.scores(answers).count(axis=1).to_numpy()
        is_whole, is_unscored = n_answered == len(total.items), n_answered < total.fewest
        parts = [is_whole, ~is_whole & ~is_unscored, is_unscored]
        cells.append(masked_rows(parts, len(answers), persons))
        is_masked.append(any(0 < persons.count(each) < persons.min_count for each in parts))
    scales[["complete", "prorated", "unscored"]] = cells
    # In full, these would give the number of rows behind them, and so a masked count.
    for name, digits in {"mean": 3, "sd": 2, "alpha_low": 2, "alpha_high": 2}.items():
        rough = scales[name].map(f"{{:.{digits}g}}".format).astype(float)
        scales[name] = scales[name].mask(pd.Series(is_masked), rough)
    return {"scales": scales, "scale_items": items}


class _Fitted(NamedTuple):
    short: Total
    conversion: Conversion
    #: Every row's plain sum; NaN if it lacks one of the items, or the full score.
    sums: NDArray[np.float64]


@dataclass(frozen=True)
class _Shortening:
    study: Study
    full: Total
    #: Every row's items, and its full score.
    scores: pd.DataFrame
    totals: NDArray[np.float64]

    @property
    def _weights(self) -> NDArray[Any]:
        weights = self.study.people.weights
        return np.ones(len(self.totals)) if weights is None else weights

    def _fitted(self, picks: Collection[str], fold: Fold) -> _Fitted | None:
        items = tuple(each for each in self.full.items if each.name in picks)
        short = Total(self.full.name, items, len(items))
        sums = self.scores[short.names].sum(axis=1, skipna=False).to_numpy() + 0 * self.totals
        rows = fold.train[~np.isnan(sums[fold.train])]
        if self.study.persons.count(rows) < 2 * FEWEST_BEYOND or not np.ptp(sums[rows]):
            return None
        others = tuple(each for each in self.full.items if each.name not in picks)
        ends = replace(self.full, items=others).ends if others else (0, 0)
        given = sums[rows], self.totals[rows], self._weights[rows]
        return _Fitted(short, Conversion.of(*given, ends), sums)

    def summed_up(
        self, picks: Collection[str], by_fold: Sequence[Collection[str]]
    ) -> tuple[ShortForm, pd.DataFrame] | None:
        if not (final := self._fitted(picks, self.study.final)):
            return None
        train = self.study.final.train
        rows = train[~np.isnan(final.sums[train])]
        correlation, rmse, coverage = self._cross_validated(by_fold) or [math.nan] * 3
        sums = final.sums[rows]
        entry = ShortForm(
            scale=self.full.name,
            items=final.short.names,
            definition=final.short.in_words(),
            alpha=alpha_of(self.scores[final.short.names].iloc[train]),
            correlation=correlation,
            rmse=rmse,
            coverage=coverage,
            with_rest=_correlation(sums, self.totals[rows] - sums, self._weights[rows]),
            terms=tuple(each.formula for each in final.short.items),
        )
        persons = self.study.persons.take(rows)
        return entry, final.conversion.table(sums, final.short.ends, persons)

    def _cross_validated(self, by_fold: Sequence[Collection[str]]) -> list[float]:
        """Unknown if any fold had no short form, as the others alone would flatter it."""
        parts = []
        for picks, fold in zip(by_fold, self.study.outer, strict=True):
            if not (fitted := self._fitted(picks, fold)):
                return []
            rows = fold.test[~np.isnan(fitted.sums[fold.test])]
            parts.append(fitted.conversion.full_scores(fitted.sums[rows]).set_axis(rows))
        if not parts:
            return []
        given = pd.concat(parts)
        truth, weights = self.totals[given.index], self._weights[given.index]
        is_within = (given["low"] - 1e-9 <= truth) & (truth <= given["high"] + 1e-9)
        return [
            _correlation(given["full_score"].to_numpy(), truth, weights),
            math.sqrt(np.average((given["full_score"] - truth) ** 2, weights=weights)),
            float(np.average(is_within, weights=weights)),
        ]


def _correlation(x: NDArray[Any], y: NDArray[Any], weights: NDArray[Any]) -> float:
    if len(x) < 2 or min(np.ptp(x), np.ptp(y)) < 1e-9:
        return math.nan
    covariance = np.cov(x, y, aweights=weights)
    return float(covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1]))
