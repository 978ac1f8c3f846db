"""The second stage of a fold: tune, fit and calibrate classifiers on the ranked variables."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import tee
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.appraisal.cutoffs import threshold_for
from cohortsift.models.classifiers import OWN_MODEL, Ridge
from cohortsift.models.fitted import FittedModel, Scorer
from cohortsift.models.forced import forced_terms
from cohortsift.models.outcome_scale import best_scale
from cohortsift.models.points import as_points
from cohortsift.models.preparation import Preparation
from cohortsift.models.shapes import beside_a_score, shaped
from cohortsift.models.skipped import (
    can_estimate,
    estimating_skips,
    intercept_tells_counts,
    with_coarse_intercept,
)
from cohortsift.outcomes import Continuous, Scored
from cohortsift.outcomes.scale import Scale
from cohortsift.outcomes.slopes import fit_slope
from cohortsift.progress import stop_if_cancelled
from cohortsift.stats.newton import Floats
from cohortsift.study.crossval.ranking import Ranked, scores_inner_folds
from cohortsift.study.crossval.recipes import Recipe, Size
from cohortsift.study.prepare import FINAL, Dataset, Fold

Picks = tuple[int, ...]
#: An inner fold's test scores, and the error in them.
Trial = tuple[Floats, float]
#: A calibration never reverses or flattens a ranking, which would change its concordance.
_LEAST_SLOPE = 1e-3
#: On more values than this, the all-variables model takes its penalty from one inner fold. With
#: every fold it would cost more than all the rest of a run.
_MOST_FOR_EVERY_FOLD = 1_000_000


@dataclass(frozen=True)
class Tuned:
    #: The model's variables, in the order that it takes them.
    picks: Picks
    model: FittedModel
    #: The classifier's settings that the inner folds chose.
    chosen: Mapping[str, Any]
    #: Scores for the test rows of each inner fold, where those were fitted.
    inner_scores: Sequence[Floats]


class Fitter:
    """Fits one classifier in one fold. Identical sets of variables are fitted once."""

    def __init__(
        self, data: Dataset, fold: Fold, classifier: str, beside: Sequence[str] = ()
    ) -> None:
        self.data, self.fold, self.name, self.beside = data, fold, classifier, beside
        #: Whether to learn the parts even if no answer is skipped, which changes no prediction.
        self.needs_parts = fold.name == FINAL
        self._scores_inner = scores_inner_folds(data.settings)
        self._tests = [(data.rows.outcome.take(at), data.weights_of(at)) for _, at in fold.inner]
        self._inner: dict[tuple[int, Picks], Iterator[Trial]] = {}
        self._outer: dict[tuple[Picks, int], tuple[Preparation, Floats, Scorer]] = {}
        self._by_scale: dict[Scale, Fitter] = {}

    @classmethod
    def of(cls, data: Dataset, fold: Fold, recipe: Recipe) -> "Fitter":
        data, classifier = data.learned_from(fold.train), data.classifiers.get(recipe.classifier)
        if data.imputations and classifier and not isinstance(classifier, Ridge):
            # A tree or a neighbour would take a person's imputations for as many people.
            data = replace(data, imputations=data.imputations.only(0))
        return cls(data, fold, recipe.classifier, recipe.beside(data.settings))

    def fit(self, ranked: Ranked, size: Size) -> Tuned:
        tuned = self._estimating_skips(self._fit(ranked, size))
        if not (sensitivity := self.data.settings.sensitivity):
            return tuned
        # A model's scores for its own cases are too high, and would set the bar too high.
        held = self._pooled(tuned.inner_scores, tuned.model.link)
        link = held.link.model_copy(update={"threshold": threshold_for(held, sensitivity)})
        return replace(tuned, model=replace(tuned.model, link=link))

    def fit_recipe(self, ranked: Ranked, recipe: Recipe) -> Tuned:
        tuned, train = self.fit(ranked, recipe.size), self.fold.train
        if not recipe.points:
            return tuned
        rows = self.data.columns(tuned.picks).take(train), self.data.rows.outcome.take(train)
        kept, model = as_points(tuned.model, *rows, self.data.weights_of(train))
        picks = tuple(tuned.picks[at] for at in kept)
        training = self.data.training_rows(self.data.columns(picks), train)
        return replace(tuned, picks=picks, model=with_coarse_intercept(model, training))

    def scored(self, rows: NDArray[np.intp], scores: Floats, link: Any = None) -> Scored:
        return Scored(
            self.data.rows.outcome.take(rows), scores, link, None, self.data.weights_of(rows)
        )

    def _fit(self, ranked: Ranked, size: Size) -> Tuned:
        if self.name == OWN_MODEL:
            own = ranked.first(size)
            inner = self._own_inner(ranked, size) if self._scores_inner else []
            return Tuned(tuple(own), ranked.outer.models[len(own)], {}, inner)
        return self._on_scale(ranked.first(size))._refit(ranked, size)

    def _estimating_skips(self, tuned: Tuned) -> Tuned:
        data, model = self.data, tuned.model
        # Flat tuning reports its inner folds, which score a skipped answer as the mean.
        if data.settings.tuning == "flat" or not can_estimate(model):
            return tuned
        table = data.columns(tuned.picks, self.beside)
        is_needed = self.needs_parts or np.isnan(table.values()).any()
        if not (is_needed or intercept_tells_counts(data.rows.outcome, table.shape[1])):
            return tuned
        rows = data.imputed_rows(table, self.fold.train)
        if isinstance(rows.outcome, Continuous) and isinstance(model.link, Scale):
            rows = replace(rows, outcome=rows.outcome.on(model.link))
        # PLINK gives a failed call the mean, and its scores are to be the model's.
        by_mean = table.genotype & data.has_variants
        return replace(tuned, model=estimating_skips(model, rows, by_mean))

    def _on_scale(self, picks: Sequence[int]) -> "Fitter":
        """One whose outcome is on the scale that suits these variables in the training rows."""
        data, rows, train = self.data, self.data.rows, self.fold.train
        if not isinstance(rows.outcome, Continuous):
            return self
        scale = best_scale(
            data.columns(sorted(picks), self.beside).take(train),
            rows.outcome.take(train),
            data.weights_of(train),
            None if rows.groups is None else rows.groups[train],
            # An existing score enters as a straight line, in the outcome's own units.
            linear=data.settings.linear or bool(set(self.beside) & set(data.settings.comparator)),
        )
        if scale not in self._by_scale:
            data = replace(data, rows=replace(rows, outcome=rows.outcome.on(scale)))
            self._by_scale[scale] = Fitter(data, self.fold, self.name, self.beside)
        return self._by_scale[scale]

    def _refit(self, ranked: Ranked, size: Size) -> Tuned:
        classifier, train = self.data.classifiers[self.name], self.fold.train
        best, scores = self._tune(ranked, size)
        picks = tuple(sorted(ranked.first(size)))
        if (picks, best) not in self._outer:
            preparation, terms, fits = self._fit_each(picks, train, classifier.grid[best:][:1])
            self._outer[picks, best] = preparation, terms, next(fits)
        preparation, terms, scorer = self._outer[picks, best]
        if classifier.calibrated:
            slope, intercept = self._calibration(scores)
            scorer = scorer.calibrated(slope, intercept)
            scores = [slope * each + intercept for each in scores]
        count = len(terms) // len(train)
        seen = self.scored(np.tile(train, count), scorer.scores(terms))
        seen = replace(seen, weights=seen.row_weights / count)
        # A flexible model's scores for its own rows are too extreme to take a baseline from.
        if classifier.calibrated or seen.outcome.links_errors:
            seen = self._pooled(scores)
        link = seen.outcome.link(seen.scores, seen.row_weights)
        scores = list(map(link.from_sums, scores))
        return Tuned(picks, FittedModel(preparation, scorer, link), classifier.grid[best], scores)

    def auto_size(self, ranked: Ranked, sizes: Sequence[int]) -> int:
        """The smallest size whose inner headline is within one standard error of the best."""
        merits, own = [], self.name == OWN_MODEL
        judge = self if own else self._on_scale(ranked.first(max(sizes)))
        for size in sizes:
            scores = self._own_inner(ranked, size) if own else judge._tune(ranked, size)[1]
            merits.append(
                [
                    test.merit(each, weights)
                    for (test, weights), each in zip(judge._tests, scores, strict=True)
                ]
            )
        merits = np.nan_to_num(merits).tolist()
        means = np.mean(merits, axis=1)
        best = merits[means.argmax()]
        error = np.std(best, ddof=1) / np.sqrt(len(best))
        return sizes[int(np.argmax(means >= means.max() - error))]

    def _tune(self, ranked: Ranked, size: Size) -> tuple[int, Sequence[Floats]]:
        """Which of the classifier's settings does best, and its scores in the inner folds."""
        classifier = self.data.classifiers[self.name]
        if len(classifier.grid) == 1 and not classifier.calibrated and not self._scores_inner:
            return 0, []
        orders = ranked.inner or [ranked.outer] * len(self.fold.inner)
        is_ridge = isinstance(classifier, Ridge)
        is_large = len(self.fold.train) * len(ranked.first(size)) > _MOST_FOR_EVERY_FOLD
        if is_large and is_ridge and size == "all" and not self._scores_inner:
            orders = orders[:1]
        by_fold = [
            self._trials(number, tuple(sorted(ranked.first(size, order))))
            for number, order in enumerate(orders)
        ]
        tried, errors = [], list[float]()
        for trials in zip(*by_fold, strict=True):
            stop_if_cancelled()
            tried.append([scores for scores, _ in trials])
            errors.append(float(np.nansum([error for _, error in trials])))
            # Along a ridge path the loss falls and then rises, and the late fits cost most.
            if is_ridge and len(errors) - np.argmin(errors) > 2:
                break
        best = int(np.argmin(errors))
        return best, tried[best]

    def _trials(self, number: int, picks: Picks) -> Iterator[Trial]:
        """An inner fold under each setting, fitted when first reached."""
        if (number, picks) not in self._inner:
            (train, test), classifier = self.fold.inner[number], self.data.classifiers[self.name]
            preparation, _, fits = self._fit_each(picks, train, classifier.grid)
            terms = preparation.transform(self.data.columns(picks, self.beside).take(test))
            truth = self._tests[number]
            scored = ((fit, fit.scores(terms)) for fit in fits)
            trials = ((scores, classifier.error(fit, scores, *truth)) for fit, scores in scored)
            self._inner[number, picks] = tee(trials, 1)[0]
        return copy(self._inner[number, picks])

    def _fit_each(
        self, picks: Picks, rows: NDArray[np.intp], grid: Sequence[Mapping[str, Any]]
    ) -> tuple[Preparation, Floats, Iterator[Scorer]]:
        stop_if_cancelled()
        data, settings = self.data, self.data.settings
        taken = data.to_learn_from(data.columns(picks, self.beside), rows)
        table, outcome = taken.table, taken.outcome
        weights, groups = taken.sample_weight, taken.groups
        if settings.preparation == "warner":
            preparation = Preparation.fit(table, weights).as_warner()
        elif set(self.beside) & set(settings.comparator) and len(self.beside) == 1:
            preparation = beside_a_score(table, outcome, weights, groups, linear=settings.linear)
        else:
            preparation = shaped(table, outcome, weights, groups, linear=settings.linear)
        terms = preparation.transform(table)
        forced = [at for at, name in enumerate(table.names) if name in settings.force]
        fits = data.classifiers[self.name].fit_each(
            terms, outcome, grid, settings.seed, weights, forced_terms(preparation, forced)
        )
        return preparation, terms, fits

    def _pooled(self, scores: Sequence[Floats], link: Any = None) -> Scored:
        tests = [test for _, test in self.fold.inner[: len(scores)]]
        return self.scored(np.concatenate(tests), np.concatenate(scores), link)

    def _calibration(self, scores: Sequence[Floats]) -> tuple[float, Floats]:
        """Platt's scaling, on scores for rows that their models never saw."""
        held = self._pooled(scores)
        outcome, pooled, weights = held.outcome, held.scores, held.row_weights
        center, spread = pooled.mean(axis=0), (pooled.std(axis=0).max() or 1.0) / outcome.unit
        slope, intercept = fit_slope(outcome, (pooled - center) / spread, weights, 0, 1)
        if slope < _LEAST_SLOPE:
            slope, intercept = _LEAST_SLOPE, outcome.intercept(outcome.baseline(weights))
        return float(slope / spread), intercept - slope * center / spread

    def _own_inner(self, ranked: Ranked, size: Size) -> list[Floats]:
        return [
            order.models[len(picks)].scores(self.data.columns(picks).take(test))
            for order, (_, test) in zip(ranked.inner, self.fold.inner, strict=True)
            for picks in [ranked.first(size, order)]
        ]
