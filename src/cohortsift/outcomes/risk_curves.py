"""ROC, precision-recall, calibration and decision curves, coarse enough to describe no one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from cohortsift.outcomes.base import Labels, Risks, people_among
from cohortsift.stats.intervals import Estimate, wilson
from cohortsift.stats.logistic import LogisticLoss
from cohortsift.stats.metrics import Floats, above_each_score
from cohortsift.stats.newton import minimise

_GRID = np.linspace(0, 1, 101)
#: The risks at which one might act.
THRESHOLDS = _GRID[1:-1]
_MOST_BINS, _FEWEST_IN_BIN = 10, 20
#: With fewer of the rarer class for each bin, the points would be mostly noise.
_EVENTS_PER_BIN = 5
#: For the smooth curve: of the rarer class, and of people beyond each of its ends.
_FEWEST_FOR_SMOOTH, _FEWEST_FOR_FOUR_KNOTS, _FEWEST_BEYOND = 15, 100, 5
_SMOOTH_POINTS, _SPLINE_PRECISION = 40, 1e-3


def risk_curves(
    folds: Sequence[Risks], n_repeats: int, persons: Labels | None = None
) -> pd.DataFrame:
    y, log_odds, weights = map(np.concatenate, zip(*folds, strict=True))
    points = calibration(expit(log_odds), y, lambda rows: weights * rows, n_repeats, persons)
    # With its few cases, a fold's own precision is far too high.
    pooled = {"precision_recall": _precision_recall(Risks(y, log_odds, weights))} if y.any() else {}
    lines = mean_curves([_of_fold(each) | pooled for each in folds if np.ptp(each.y)])
    return pd.concat([lines, points])


def mean_curves(folds: Sequence[Mapping[str, tuple[Floats, Floats]]]) -> pd.DataFrame:
    """Each curve's mean over the folds, which give it by name as x and y."""
    lines = [
        pd.DataFrame(
            {"curve": name, "x": x, "y": np.mean([fold[name][1] for fold in folds], axis=0)}
        )
        for name, (x, _) in (folds[0] if folds else {}).items()
    ]
    return pd.concat(lines) if lines else pd.DataFrame()


def _found_and_false(fold: Risks) -> tuple[Floats, Floats]:
    cases, controls = above_each_score(fold.y, fold.log_odds, fold.weights[None])
    return np.append(0, cases), np.append(0, controls)


def roc(fold: Risks) -> tuple[Floats, Floats]:
    cases, controls = _found_and_false(fold)
    return _GRID, np.interp(_GRID, controls / controls[-1], cases / cases[-1])


def _precision_recall(risks: Risks) -> tuple[Floats, Floats]:
    cases, controls = _found_and_false(risks)
    reaching = np.searchsorted(cases / cases[-1], _GRID[1:] - 1e-12)
    return _GRID[1:], cases[reaching] / (cases + controls)[reaching]


def _of_fold(fold: Risks) -> dict[str, tuple[Floats, Floats]]:
    y, _, weights = fold
    prevalence, harm = weights @ y, THRESHOLDS / (1 - THRESHOLDS)
    treated = expit(fold.log_odds)[:, None] >= THRESHOLDS
    return {
        "roc": roc(fold),
        "net_benefit": (THRESHOLDS, weights * y @ treated - weights * (1 - y) @ treated * harm),
        "net_benefit_treating_all": (THRESHOLDS, prevalence - (1 - prevalence) * harm),
    }


def calibration(
    predicted: Floats,
    y: NDArray[np.intp],
    weights_within: Callable[[NDArray[np.bool_]], Floats],
    n_repeats: int,
    persons: Labels | None,
) -> pd.DataFrame:
    """Mean predicted against observed risk in equal-sized bins, with Wilson's interval."""
    bins, points = _bins(predicted, y, n_repeats, persons), []
    for rows in (bins == each for each in np.unique(bins)):
        if (
            people_among(rows, persons, n_repeats) >= _FEWEST_IN_BIN / 2
            and (weights := weights_within(rows)).any()
        ):
            points.append(
                (np.average(predicted, weights=weights), *weighted_share(y, weights, n_repeats))
            )
    table = pd.DataFrame(points, columns=["x", "y", "low", "high"], dtype=float)
    return table.assign(curve="calibration")


def weighted_share(y: NDArray[Any], weights: Floats, n_repeats: int = 1) -> Estimate:
    size = weights.sum() ** 2 / (weights @ weights) / n_repeats
    return wilson(float(np.average(y, weights=weights)), size)


def smooth_calibration(risks: Risks, n_repeats: int) -> pd.DataFrame:
    """Observed against predicted risk, by a restricted cubic spline in the log odds, with a band.

    It ends where few people lie beyond, at round risks, so that it shows no one's own.
    """
    known = risks.weights > 0
    y, log_odds, weights = risks.y[known], risks.log_odds[known], risks.weights[known]
    tail = max(0.01, _FEWEST_BEYOND * n_repeats / max(len(y), 1))
    rarer = np.bincount(y, minlength=2).min() / n_repeats
    no_curve = pd.DataFrame(columns=["x", "y", "low", "high"], dtype=float)
    if rarer < _FEWEST_FOR_SMOOTH or tail > 0.25 or len(np.unique(log_odds.round(6))) < 10:
        return no_curve
    places = [0.05, 0.35, 0.65, 0.95] if rarer >= _FEWEST_FOR_FOUR_KNOTS else [0.1, 0.5, 0.9]
    # Knots go where the cases and the controls are, in equal parts, however rare one of them is.
    balanced = np.where(y, 1 - y.mean(), y.mean())
    knots = np.unique(np.quantile(log_odds, places, weights=balanced, method="inverted_cdf"))
    ends = [float(f"{each:.2g}") for each in expit(np.quantile(log_odds, [tail, 1 - tail]))]
    low, high = logit(np.clip(ends, 1e-4, 0.99))
    grid = np.linspace(low, high, _SMOOTH_POINTS)
    weights = weights * weights.sum() / (weights @ weights) / n_repeats
    terms, at_grid = (_spline(each, knots) for each in (log_odds, grid))
    loss, start = LogisticLoss(terms, y), np.zeros(terms.shape[1] + 1)
    fitted, (converged,) = minimise(loss, start, weights, _SPLINE_PRECISION)
    if not converged:
        return no_curve
    curvature = loss.derivatives(fitted, weights[None])[1]()[0]
    design = np.column_stack([at_grid, np.ones(len(grid))])
    covariance = np.linalg.inv(curvature + _SPLINE_PRECISION * np.eye(len(start)))
    middle, margin = design @ fitted[0], 1.96 * np.sqrt(np.vecdot(design @ covariance, design))
    curve = {"x": grid, "y": middle, "low": middle - margin, "high": middle + margin}
    return pd.DataFrame({name: expit(values) for name, values in curve.items()})


def _spline(x: Floats, knots: Floats) -> Floats:
    """Terms that are cubic between the knots and straight beyond them."""
    if len(knots) < 3:
        return x[:, None]
    cubes = np.maximum(x[:, None] - knots, 0) ** 3
    bends = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1]) / np.ptp(knots)
    return np.column_stack([x, bends[:, :-1] - bends[:, -1:]])


def _bins(
    predicted: Floats, y: NDArray[np.intp], n_repeats: int, persons: Labels | None
) -> NDArray[np.intp]:
    """Tied risks stay together, and a bin that ties leave too small joins its neighbour."""
    rarer = np.bincount(y, minlength=2).min()
    n_bins = int(
        np.clip(min(len(y) / _FEWEST_IN_BIN, rarer / _EVENTS_PER_BIN) / n_repeats, 1, _MOST_BINS)
    )
    edges = [-np.inf]
    for edge in np.quantile(predicted, np.arange(1, n_bins) / n_bins):
        sides = (predicted > edges[-1]) & (predicted <= edge), predicted > edge
        if min(people_among(each, persons, n_repeats) for each in sides) >= _FEWEST_IN_BIN / 2:
            edges.append(edge)
    return np.searchsorted(edges[1:], predicted)
