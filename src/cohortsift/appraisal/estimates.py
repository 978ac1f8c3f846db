"""A model's figures with their 95% intervals: in cross-validation, or on one set of test rows.

The interval is for the final model's performance on new people from the same population.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.outcomes.base import Labels, Outcome, Scored
from cohortsift.outcomes.slopes import OBSERVED_TO_EXPECTED, SLOPE, calibration_slope
from cohortsift.stats.intervals import (
    UNBOUNDED,
    Estimate,
    normal_interval,
    variance_within,
    with_percentiles,
)
from cohortsift.stats.metrics import Floats, Metric, ratio
from cohortsift.stats.sampling import Sampling
from cohortsift.stats.significance import Difference, z_test

#: Over all the folds together: they serve only to estimate one variance.
_FOLD_DRAWS, _FEWEST_A_FOLD = 150, 10
#: Ratios and roots, whose mean over small folds is biased. They come from all folds' rows at once.
_OF_ALL_ROWS = ("r2", "rmse", "observed_risk", OBSERVED_TO_EXPECTED.key)
_SLOPE_DRAWS = 60
#: Of a large set, the bootstrap takes about so many rows, or enough for so many of the scarcest.
_ROWS_RESAMPLED, _CASES_RESAMPLED = 10_000, 500
#: How far the folds' spreads of scores are evened out: 0 leaves them, and 1 makes them equal.
_EVENING = 0.5
#: From a fold's number and some rows of weights: each metric, for each of those rows.
Measure = Callable[[int, Floats], Mapping[str, Floats]]


@dataclass(frozen=True)
class Tested:
    #: The outcome of the whole set, and how its rows were sampled.
    outcome: Outcome
    sampling: Sampling
    #: One, or each fold of each repeat in turn; and where their rows stand in the set.
    folds: Sequence[Scored]
    rows: Sequence[Labels]
    n_repeats: int = 1
    #: Folds by people: the scores that each fold's model gives the same few, if they are known.
    probes: Floats | None = None
    #: For folds that were pooled: how many times the variance exceeds what the rows show.
    pooled_widening: float = 1

    @property
    def is_survey(self) -> bool:
        return self.sampling.strata is not None

    @property
    def n_folds(self) -> int:
        return len(self.folds) // self.n_repeats

    def within(self, keep: NDArray[np.bool_]) -> "Tested":
        """For some of the set's rows. The design stays whole, as for a survey's domain."""
        folds = [each.take(keep[at]) for each, at in zip(self.folds, self.rows, strict=True)]
        return replace(self, folds=folds, rows=[at[keep[at]] for at in self.rows])

    @cached_property
    def pooled(self) -> "Tested":
        """All folds as one, for figures that need more rows than a fold has."""
        if len(self.folds) == 1:
            return self
        scored, rows = self._all_rows, np.concatenate(self.rows)
        errors = self._headline_errors
        widening = np.nan_to_num(ratio(self._variance(errors), _square(errors.mean(axis=0))), nan=1)
        return Tested(self.outcome, self.sampling, [scored], [rows], 1, None, float(widening))

    @cached_property
    def _all_rows(self) -> Scored:
        rows, link = np.concatenate(self.rows), self.folds[0].link
        scores = np.vstack([each.scores + each.link.offset - link.offset for each in self.folds])
        weights = np.concatenate([each.row_weights for each in self.folds])
        return Scored(self.outcome.take(rows), scores, link, self.sampling.units[rows], weights)

    @cached_property
    def _aligned(self) -> list[tuple[Scored, Labels]]:
        """Each repeat's folds as one, and its rows: for figures that compare people's scores.

        A fold's intercept and scale both move against its test rows, as those are what its
        training rows lack. So the folds are given one mean, and their spreads are drawn together.
        """
        whole, sizes = self._all_rows, [*map(len, self.rows)]
        fold, weights = np.repeat(np.arange(len(sizes)), sizes), whole.row_weights
        totals = np.bincount(fold, weights)[fold]
        means = np.transpose([np.bincount(fold, weights * each)[fold] for each in whole.scores.T])
        scores = whole.scores - np.nan_to_num(ratio(means, totals[:, None]))
        if self.probes is not None:
            spreads = self.probes.std(axis=1)
            scores *= np.nan_to_num(ratio(spreads.mean(), spreads))[fold, None] ** _EVENING
        whole = replace(whole, scores=scores + weights @ whole.scores / weights.sum())
        repeats = (np.flatnonzero(np.isin(fold, each)) for each in self._repeats)
        return [(whole.take(at), np.concatenate(self.rows)[at]) for at in repeats]

    @cached_property
    def parts(self) -> dict[str, "Tested"]:
        """The same for each class, cut or horizon."""
        parts = [fold.parts for fold in self.folds]
        link, scores = self.folds[0].link, np.zeros((len(self.outcome), self.outcome.n_scores))
        whole = Scored(self.outcome, scores, link).parts if parts[0] else {}
        return {
            name: replace(self, outcome=part.outcome, folds=[each[name] for each in parts])
            for name, part in whole.items()
        }

    @cached_property
    def figures(self) -> dict[str, Estimate]:
        return self.figures_of(self.folds[0].outcome.metrics)

    def figures_of(self, wanted: Sequence[Metric]) -> dict[str, Estimate]:
        def measure(fold: int, weights: Floats) -> Mapping[str, Floats]:
            scored = self.folds[fold]
            return scored.outcome.measure(scored.scores, scored.link, weights)

        metrics = {each.key: each for each in wanted}
        if (resampled := self._resampled_in_part(metrics)) is not None:
            return {key: self._plainly(metrics[key], resampled[key][None]) for key in metrics}
        if len(self.folds) == 1:
            return self.estimates(wanted, measure)
        figures = self.estimates([each for each in wanted if each.key != SLOPE.key], measure)
        values = {}
        if keys := metrics.keys() & _OF_ALL_ROWS:
            measured = self._all_rows.measure()
            values = {key: measured[key][0] for key in keys}
        if "auprc" in metrics:  # A fold's few cases make its average precision far too high.
            values["auprc"] = np.mean([each.measure()["auprc"] for each, _ in self._aligned])
        for key, value in values.items():
            figures[key] = figures[key].moved_to(float(value)).within(metrics[key].bounds)
        return {key: self._slope() if key == SLOPE.key else figures[key] for key in metrics}

    def _resampled_in_part(self, keys: Iterable[str]) -> dict[str, Floats] | None:
        """For one large set: each figure, and then its resamples from a share of the people.

        A share's errors are larger than everyone's by the root of 1 over it, and are scaled back.
        """
        scored, rows = self.folds[0], self.rows[0]
        if len(self.folds) > 1 or self.is_survey or len(rows) <= 2 * _ROWS_RESAMPLED:
            return None
        units = self.sampling.units[rows]
        fewest = max(scored.outcome.scarcest(units)[0], 1)
        if (share := max(_ROWS_RESAMPLED / len(rows), _CASES_RESAMPLED / fewest)) > 0.5:
            return None
        is_drawn = np.random.default_rng(self.sampling.seed).random(self.sampling.n_units) < share
        part = np.flatnonzero(is_drawn[units])
        draws = Sampling.of(
            self.sampling.classes[rows][part], units[part], None, self.sampling.seed
        ).draws
        whole, found = (
            scored.measure(),
            scored.take(part).measure(np.vstack([np.ones(len(part)), draws])),
        )
        scale = np.sqrt(len(part) / len(rows))
        return {
            key: whole[key] + np.append(0, scale * (each[1:] - each[0]))
            for key in keys
            for each in [found[key]]
        }

    def _slope(self) -> Estimate:
        """One fit to each repeat. A small fold's own slope is too steep, and has a long tail."""
        draws = self.sampling.draws if self.is_survey else self.sampling.draws[:_SLOPE_DRAWS]
        factors, slopes = np.vstack([np.ones(draws.shape[1]), draws]), []
        for each, rows in self._aligned:
            weights = each.row_weights * factors.take(rows, axis=1)
            slopes.append(calibration_slope(each.outcome, each.scores, weights) * each.outcome.unit)
        if not len(known := np.compress(np.isfinite(slopes)[:, 0], slopes, axis=0)):
            return Estimate(np.nan, np.nan, np.nan)
        if self.is_survey:
            errors = np.array([*map(self.sampling.replicated_errors, known)])
        else:
            errors = known[:, 1:] - known[:, :1]
            counts = np.isfinite(errors).sum(axis=1, keepdims=True)
            errors = ratio(np.nan_to_num(errors), np.sqrt(counts))
        value = float(known[:, 0].mean())
        return normal_interval(value, self._variance(errors), UNBOUNDED, self.freedom)

    def estimates(self, metrics: Sequence[Metric], measure: Measure) -> dict[str, Estimate]:
        """Over folds, each is the mean of theirs. Pooling would compare different models."""
        resampled = []
        for at, fold in enumerate(self.folds):
            weights = fold.row_weights * np.vstack(self._factors(at))
            # A resample of the whole set may draw no one from a small fold, and has no figures.
            weights[is_empty := ~weights.any(axis=1)] = 1
            figures = measure(at, weights)
            resampled.append(np.where(is_empty, np.nan, [figures[each.key] for each in metrics]))
        estimate = self._in_survey if self.is_survey else self._plainly
        by_metric = zip(metrics, np.stack(resampled, axis=1), strict=True)
        return {each.key: estimate(each, figures) for each, figures in by_metric}

    def difference(self, other: "Tested") -> Difference:
        """The headline less that of another model, on the same rows in the same folds."""
        probes = None
        if self.probes is not None and other.probes is not None:
            probes = _standard(self.probes) - _standard(other.probes)
        errors = self._headline_errors - other._headline_errors
        variance = replace(self, probes=probes)._variance(errors)
        return z_test(self.headline - other.headline, variance, self.freedom)

    def gain(self, other: "Tested") -> Estimate:
        difference, error, _ = self.difference(other)
        return normal_interval(difference, error**2, UNBOUNDED, self.freedom)

    @cached_property
    def headline(self) -> float:
        if len(self.folds) > 1 and self.folds[0].outcome.metrics[0].key in _OF_ALL_ROWS:
            return self._all_rows.headline
        return float(self._mean(np.array([[each.headline] for each in self.folds]))[0])

    @property
    def headline_estimate(self) -> Estimate:
        variance = self._variance(self._headline_errors)
        bounds = self.folds[0].outcome.metrics[0].bounds
        return normal_interval(self.headline, variance, UNBOUNDED, self.freedom).within(bounds)

    @cached_property
    def freedom(self) -> float:
        if len(self.folds) == 1 and not self.is_survey:
            return np.inf
        return min(self.sampling.freedom, len(np.unique(self.sampling.units[np.hstack(self.rows)])))

    def _factors(self, fold: int) -> tuple[Floats, Floats]:
        """On a fold's weights: for the figure itself, and for its resamples."""
        draws, rows = self.sampling.draws, self.rows[fold]
        if len(self.folds) > 1 and not self.is_survey:
            count = max(_FOLD_DRAWS // len(self.folds), _FEWEST_A_FOLD)
            draws = draws[np.arange(fold * count, (fold + 1) * count) % len(draws)]
        return np.ones((1, len(rows))), draws.take(rows, axis=1)

    def _plainly(self, metric: Metric, figures: Floats) -> Estimate:
        """``figures`` is folds by resamples, with the rows as they are first."""
        value, known = float(self._mean(figures[:, :1])[0]), np.isfinite(figures[:, 0])
        if not known.any():
            return Estimate(np.nan, np.nan, np.nan)
        if len(self.folds) > 1 and metric == self.folds[0].outcome.metrics[0]:
            return self.headline_estimate
        folds = [each for each, is_known in zip(self.folds, known, strict=True) if is_known]
        variances = np.array([metric.variance(each) for each in folds if metric.variance])
        widening = 1 if metric.steady else self.pooled_widening
        if len(self.folds) == 1:
            if np.isfinite(variances).any() and metric.bounds[0] < value < metric.bounds[1]:
                return normal_interval(value, variances[0] * widening, metric.bounds)
            interval = with_percentiles(value, figures[0, 1:], runs_off=metric == SLOPE)
            ends = np.subtract(interval, value) * np.sqrt(widening)
            return Estimate(*(value + ends)).within(metric.bounds)
        if np.isfinite(variances).any():
            variance = float(np.nanmean(variances))
        else:
            variance = variance_within(figures[known, 1:], metric.bounds == UNBOUNDED)
        variance *= (1 if metric.steady else self._widening) * self.n_repeats / known.sum()
        return normal_interval(value, variance, UNBOUNDED, self.freedom).within(metric.bounds)

    @cached_property
    def _widening(self) -> float:
        errors = self._headline_errors
        return float(np.nan_to_num(ratio(self._variance(errors), _square(errors)), nan=2))

    def _in_survey(self, metric: Metric, figures: Floats) -> Estimate:
        errors, value = self._replicated_errors(figures), float(self._mean(figures[:, :1])[0])
        variance = _square(errors.mean(axis=0)) if metric.steady else self._variance(errors)
        bounds = metric.bounds if len(self.folds) == 1 else UNBOUNDED
        return normal_interval(value, variance, bounds, self.freedom).within(metric.bounds)

    def _mean(self, figures: Floats, folds: Sequence[int] | None = None) -> Floats:
        """Over the folds that have the figure. In a survey, each counts by its weight."""
        folds, sizes = range(len(self.folds)) if folds is None else folds, np.ones(figures.shape)
        if self.is_survey:
            totals = [np.vstack(self._factors(at)) @ self.folds[at].row_weights for at in folds]
            sizes = np.array(totals)[:, : figures.shape[1]]
        sizes = sizes * np.isfinite(figures)
        return ratio((np.where(sizes > 0, figures, 0) * sizes).sum(axis=0), sizes.sum(axis=0))

    @property
    def _repeats(self) -> list[Any]:
        return np.split(np.arange(len(self.folds)), self.n_repeats)

    def _replicated_errors(self, figures: Floats) -> Floats:
        means = (self._mean(figures[folds], folds) for folds in self._repeats)
        return np.array([self.sampling.replicated_errors(each) for each in means])

    @cached_property
    def _headline_errors(self) -> Floats:
        """A row a repeat, whose squares sum to its variance if the models were fixed."""
        if self.is_survey:
            figures = [
                each.outcome.headline(each.scores, each.row_weights * np.vstack(self._factors(at)))
                for at, each in enumerate(self.folds)
            ]
            return self._replicated_errors(np.array(figures))
        errors = []
        for repeat in self._repeats:
            influences = [self.folds[at].outcome.influence(self.folds[at].scores) for at in repeat]
            n_known = max(sum(np.isfinite(each).any() for each in influences), 1)
            rows = np.concatenate([self.rows[at] for at in repeat])
            errors.append(
                self.sampling.errors(np.nan_to_num(np.hstack(influences)) / n_known, rows)
            )
        return np.array(errors)

    def _variance(self, errors: Floats) -> float:
        """Each person also taught the other folds' models. So far as those models are noise, that
        counts the errors which the repeats share a second time.
        """
        if len(self.folds) == 1:
            return _square(errors) * self.pooled_widening
        variance = _square(errors) + self._noise * _square(errors.mean(axis=0))
        return variance if self.is_survey else variance * self._for_few_cases

    @cached_property
    def _for_few_cases(self) -> float:
        """A fold's errors are measured from its own mean, which uses up one of its cases."""
        once = np.concatenate(self.rows[: self.n_folds])
        fewest = self.outcome.take(once).scarcest(self.sampling.units[once])[0] or 1
        return max(fewest / max(fewest - self.n_folds, 1), 1)

    @cached_property
    def _noise(self) -> float:
        """The share of a model's scores that another sample would not repeat.

        Were it all noise, two folds' models would be alike only by the rows that they share.
        """
        if self.probes is None:
            return 1
        standard = _standard(self.probes)
        # For standardised scores, this is 1 less the mean correlation of two folds' models.
        unlike = np.mean([standard[folds].var(axis=0, ddof=1) for folds in self._repeats])
        return float(min((self.n_folds - 1) * unlike, 1))


def _square(errors: Floats) -> float:
    """The sum of squares; for several rows, its mean."""
    return float(np.mean(np.vecdot(errors, errors)))


def _standard(probes: Floats) -> Floats:
    centred = probes - probes.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.maximum(centred.std(axis=1, keepdims=True), 1e-12))
