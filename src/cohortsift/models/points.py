"""A score that can be added up on paper: whole points for bands of each variable.

The points imitate a fitted model, whose shrinkage they inherit. Fitted to the outcome itself, the
bands of a small cohort would be mostly noise.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy  # Its larger parts load on first use, and most studies use none.
from scipy.special import ndtr

from cohortsift.cohort import Table
from cohortsift.models.evaluation import WIDEST_SCALE
from cohortsift.models.fitted import FittedModel, Linear
from cohortsift.models.preparation import Preparation
from cohortsift.models.ranks import ROWS_A_KNOT
from cohortsift.models.terms import Steps
from cohortsift.outcomes import Outcome
from cohortsift.outcomes.slopes import fit_baseline
from cohortsift.stats.moments import Moments
from cohortsift.stats.newton import Floats
from cohortsift.stats.rounding import roundest

MOST_TOTAL, MOST_POINTS, MOST_BANDS = 30, 15, 6
#: A further band must reproduce this share of the model's variance, and finer points must add this
#: much to the rank correlation with it.
_WORTH_A_BAND, _WORTH_FINER_POINTS = 0.0005, 0.002
#: A cut-off is the roundest number within one of these ranges of normal rank.
_WINDOWS = ndtr(np.linspace(-2, 2, 17)[:, None] + np.array([-0.3, 0.3]))
_OFFSETS = np.linspace(0, 1, 8, endpoint=False)[:, None]


@dataclass(frozen=True)
class _Bands:
    """One variable's mean effect between its cut-offs, and last its effect when unanswered."""

    cuts: Floats
    effects: Floats
    weights: Floats

    @cached_property
    def leverage(self) -> Floats:
        """What a point for each band adds to the covariance of the total with the model."""
        return np.asarray(self.weights * (self.effects - self.weights @ self.effects))

    def rounded(self, unit: float) -> Floats:
        """In whole units from 0, on the grid that lies closest to the effects."""
        exact = self.effects / unit + _OFFSETS
        whole = np.rint(exact)
        errors = whole - exact
        errors -= np.average(errors, 1, self.weights, keepdims=True)
        best = whole[np.argmin((errors**2 @ self.weights).round(9))]
        return np.asarray(best - best.min() + 0.0)

    def of_rows(self, values: Floats) -> np.ndarray:
        return np.where(np.isnan(values), -1, np.searchsorted(self.cuts, values, "right"))


def as_points(
    model: FittedModel, table: Table, outcome: Outcome, weights: Floats | None = None
) -> tuple[list[int], FittedModel]:
    """From a linear model and its training rows: the columns that score, and their model.

    Its terms are the points, and its score a straight line in their total.
    """
    weights, values = outcome.as_row(weights)[0], table.values().astype(float)
    scores = model.sums(table)[:, 0]
    variance = float(np.cov(scores, aweights=weights, ddof=0))
    bands = [_bands(model, table, at, weights, variance) for at in range(table.shape[1])]
    of_rows = [each.of_rows(column) for each, column in zip(bands, values.T, strict=True)]

    widest = max(np.ptp(each.effects) for each in bands) or 1
    units = widest / np.geomspace(0.9, MOST_POINTS + 0.4, 60)
    tried = [_within_total([each.rounded(unit) for each in bands], bands) for unit in units]
    tried = [points for points in tried if max(map(max, points)) <= MOST_POINTS]
    totals = [sum(map(np.take, points, of_rows)) for points in tried]
    # By ranks, or one large and rare effect would leave the others no points.
    ranks = scipy.stats.rankdata([scores.round(9), *totals], axis=1).T
    ranks = Moments.of(ranks, weights).standardised(ranks)
    fits = (weights * ranks[:, 0]) @ ranks[:, 1:] / weights.sum()
    chosen = int(np.argmax(fits >= fits.max() - _WORTH_FINER_POINTS))
    points, total = tried[chosen], np.asarray(totals[chosen])
    (spread, shared), _ = np.cov(total, scores, aweights=weights)
    slope = max(shared, 0) / spread if spread > 1e-12 else 0.0

    intercept, link = np.average(scores - slope * total, weights=weights, keepdims=True), model.link
    if not outcome.has_intercept:
        refitted = outcome.link(slope * total[:, None] + intercept, weights)
        link = link.model_copy(update=refitted.model_dump(exclude_none=True))
    elif not outcome.links_errors:  # A number keeps the model's mean, on the model's own scale.
        intercept = outcome.intercept(fit_baseline(outcome, slope * total[:, None], weights))
    kept = [at for at, each in enumerate(points) if each.any()] or [0]
    ones = np.ones(len(kept))
    terms = tuple(_steps(bands[at].cuts, points[at][:-1]) for at in kept)
    fill = np.array([points[at][-1] for at in kept])
    preparation = Preparation(terms, np.arange(len(kept)), fill, 0 * ones, ones, np.inf)
    return kept, FittedModel(preparation, Linear(slope * ones[:, None], intercept), link)


def _within_total(points: list[Floats], bands: list[_Bands]) -> list[Floats]:
    """Where there are too many, the single points that follow the model least are given up."""
    if sum(map(max, points)) <= MOST_TOTAL:
        return points
    earned = [each >= np.arange(1, each.max() + 1)[:, None] for each in points]
    worth = np.concatenate([each @ its.leverage for each, its in zip(earned, bands, strict=True)])
    is_kept = scipy.stats.rankdata(-worth, "ordinal") <= MOST_TOTAL
    kept = np.split(is_kept, np.cumsum([len(each) for each in earned[:-1]]))
    return [each[its].sum(axis=0, dtype=float) for each, its in zip(earned, kept, strict=True)]


def _steps(cuts: Floats, points: Floats) -> Steps:
    changes = np.diff(points) != 0
    return Steps(tuple(cuts[changes].tolist()), tuple(points[np.append(True, changes)].tolist()))


def _bands(model: FittedModel, table: Table, at: int, weights: Floats, variance: float) -> _Bands:
    assert isinstance(model.scorer, Linear)
    column, preparation = table.select([at]), model.preparation.select([at])
    coefficients = model.scorer.coefficients[model.preparation.terms_of([at]), 0]

    def effect_at(x: Floats) -> Floats:
        return np.asarray(preparation.transform(replace(column, dense=x[:, None])) @ coefficients)

    values = column.values()[:, 0].astype(float)
    answered = ~np.isnan(values) & (weights > 0)
    values, own = values[answered], weights[answered] / weights.sum()
    cuts = _cuts(values, bool(table.nominal[at]), bool(table.genotype[at]))
    band = np.searchsorted(cuts, values, "right")
    mass, sums = (np.bincount(band, each, len(cuts) + 1) for each in (own, own * effect_at(values)))
    while len(cuts) and not table.nominal[at]:  # Join the neighbours that differ least.
        losses = np.diff(sums / mass) ** 2 / (1 / mass[1:] + 1 / mass[:-1])
        if len(cuts) < MOST_BANDS and (len(cuts) == 1 or losses.min() > _WORTH_A_BAND * variance):
            break
        starts = np.delete(np.arange(len(mass)), losses.argmin() + 1)
        mass, sums = np.add.reduceat(mass, starts), np.add.reduceat(sums, starts)
        cuts = np.delete(cuts, losses.argmin())
    unanswered = effect_at(np.array([np.nan]))
    effects = np.divide(sums, mass, out=unanswered.repeat(len(mass)), where=mass > 0)
    return _Bands(cuts, np.append(effects, unanswered), np.append(mass, max(1 - mass.sum(), 0)))


def _cuts(values: Floats, is_nominal: bool, is_genotype: bool) -> Floats:
    """Where a band may start. Each has rows, and a measurement's has several."""
    answers = np.unique(values)
    if len(answers) < 2 or is_nominal:
        return answers[1:]
    if is_genotype:
        return np.asarray(np.unique(np.rint(values))[1:] - 0.5)
    if len(answers) == 2 or (np.ptp(answers) <= WIDEST_SCALE and (answers % 1 == 0).all()):
        return answers[1:]
    ends = np.quantile(values, _WINDOWS, method="nearest")
    cuts, n_below = [], 0
    for cut in sorted({roundest(low, high) for low, high in ends if low < high}):
        below = int((values < cut).sum())
        if min(below - n_below, len(values) - below) >= ROWS_A_KNOT:
            cuts.append(cut)
            n_below = below
    return np.array(cuts, float)
