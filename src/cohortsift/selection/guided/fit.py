"""One fit of the guided method: the picks at once, and the calibrated models on request."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Table
from cohortsift.cohort.costs import Limit
from cohortsift.models.fitted import Linear, LinearModel
from cohortsift.models.forced import forced_terms, unshrunk
from cohortsift.models.shapes import Shapes, shapes_of
from cohortsift.outcomes.slopes import fit_baseline, fit_slope
from cohortsift.selection.base import Training
from cohortsift.selection.guided.budget import Spending
from cohortsift.selection.guided.effect_sizes import EffectSizes, effect_sizes, ld_weights_of
from cohortsift.selection.guided.expectations import Expectations, Source, leaning, resized
from cohortsift.selection.guided.opinions import Opinion
from cohortsift.selection.guided.projection import Projection, Reference, project
from cohortsift.selection.guided.row_weights import RowWeights, held_out_shares
from cohortsift.selection.guided.sample import Sample, design_effect
from cohortsift.selection.guided.shortlist import Shortlist
from cohortsift.selection.guided.terms import Terms
from cohortsift.selection.guided.trust import Trust, learn_trust
from cohortsift.stats.newton import Floats

#: Once this many held-out rows of every class are scored, further folds add only time.
_ENOUGH_HELD_OUT = 1000
#: The mean and deviation of the calibration's slope before any held-out row is seen.
USUAL_SLOPE, SLOPE_DEVIATION = 0.85, 0.5
#: The same for a score of clear causes, whose mean is this share of the slope on its own rows.
CLEAR_SHARE, CLEAR_DEVIATION = 0.77, 0.4
#: A cause is wholly clear once its z² is this far beyond the best of so many by chance.
CLEAR_MARGIN = 4
#: Keeps the slope on a model's own rows finite where it separates them.
_APPARENT_DEVIATION = 2
#: Scores that predict nothing are flattened to this, which keeps their order.
LEAST_SLOPE = 0.02


class Fit:
    """Holds the training rows, which calibration needs, so it is not kept once that is done."""

    def __init__(
        self,
        training: Training,
        k: int,
        forced: Sequence[int],
        consult: Callable[[Sample], tuple[list[Opinion], list[Source]]],
        row_weights: RowWeights,
        shortlist: Shortlist,
        seed: int | None,
        linear: bool,
        spending: Spending | None = None,
    ) -> None:
        self._k, self._forced, self._seed, self._spending = k, forced, seed, spending
        self._shares, self._n_candidates = shortlist.shares, round(shortlist.stands_for.sum())
        shapes_for = None if linear else self._shapes
        terms_for = partial(Terms.of, shapes_for=shapes_for, stands_for=shortlist.stands_for)
        self._take(training, row_weights, terms_for)
        self.opinions, sources = consult(self.sample)
        self.expectations = [Expectations.of(each, training.table, self.sample) for each in sources]
        self._evidence = self._weigh(self.sample, 1)
        self.trust = self._evidence.trust
        self.projection, self.followed = self._learn(self._evidence)
        #: Filled when a model is first calibrated, by this fit or by its copy.
        self._folds: list[_Fold] = []

    def _take(
        self, training: Training, rows: RowWeights, terms_for: Callable[[Table, Floats], Terms]
    ) -> None:
        self.training, self._copies, self._as_sampled = training, rows.copies, rows.as_sampled
        self._target, self._adjusted = rows.target, rows.adjusted
        self._terms = terms_for(training.table, rows.adjusted)
        clustering = design_effect(self._terms, rows.target, rows.adjusted, training.groups)
        self._design_effect = max(clustering / training.n_imputations, 1)
        self.sample = self._sample(self._terms, rows.adjusted)

    def without_rows(self) -> Self:
        """Enough for ``picks_in``, and light enough to send to a worker."""
        light = copy(self)
        del light.training, light.sample, light._evidence, light.projection, light._folds
        vars(light).pop("_cross_fit", None)
        light._terms = replace(self._terms, values=np.empty((0, 0)))
        return light

    def picks_in(self, resample: Training, row_weights: RowWeights) -> NDArray[np.intp]:
        """As in the calibration's folds, the terms and the opinions stay, and are weighed anew."""
        again = copy(self)
        again._take(resample, row_weights, partial(self._terms.in_resample, again._shapes))
        return again._learn(again._weigh(again.sample, 1))[0].picks

    def without_expectations(self) -> Self:
        """The fit that would have been made without them. It repeats only what they change."""
        plain = copy(self)
        vars(plain).pop("_cross_fit", None)
        plain.expectations = []
        plain.projection, plain.followed = plain._learn(self._evidence)
        return plain

    def _shapes(self, table: Table) -> Shapes:
        groups = self.training.groups
        return shapes_of(table, self._target, self._adjusted, groups, self._n_candidates)

    def _sample(self, terms: Terms, weights: Floats) -> Sample:
        return Sample.of(terms, self._target, weights, self._design_effect)

    def _weigh(self, sample: Sample, kept: Floats | int) -> "_Evidence":
        """This and ``_learn`` are all that depends on the outcome, so each fold repeats them."""
        is_variant = self.training.table.genotype[sample.terms.variable]
        ld_weights = ld_weights_of(sample, is_variant)
        trust = learn_trust(sample, self.opinions, is_variant, ld_weights)
        return _Evidence(sample, kept, trust, effect_sizes(sample, trust.log_signal, ld_weights))

    def _learn(self, evidence: "_Evidence") -> tuple[Projection, list[float]]:
        sample, (sizes, sparseness) = evidence.sample, evidence.sizes
        verdicts = [each.judged(sample) for each in self.expectations]
        sizes = resized(sizes, verdicts)
        bargains = self._spending.bargains(sample, sizes) if self._spending else None
        reference = Reference.of(sample, sizes, self._k, self._forced, sparseness, bargains)
        if verdicts:
            confounding = self._confounding(sample, evidence.kept)
            reference = leaning(reference, sample, evidence.trust.log_signal, verdicts, confounding)
        return self._project(sample, reference), [each.followed for each in verdicts]

    def _project(self, sample: Sample, reference: Reference) -> Projection:
        if self._spending is None:
            return project(sample, reference, self._k, self._forced)
        return self._spending.project(sample, reference, self._forced, sample is self.sample)

    def _confounding(self, sample: Sample, kept: Floats | int) -> Floats:
        if self.training.confounders is None:
            return np.zeros(len(sample.correlations))
        plain = Sample.of(sample.terms, self.training.outcome, self._as_sampled * kept)
        return np.asarray(plain.correlations[:, 0] - sample.correlations[:, 0])

    def calibrated_path(self) -> list[LinearModel]:
        return self.calibrated(self.projection, range(1, len(self.projection.picks) + 1))

    def calibrated(
        self, projection: Projection, counts: Sequence[int], limit: Limit | None = None
    ) -> list[LinearModel]:
        """The models on so many first picks. ``limit`` is the projection's, if not the fit's."""
        in_folds = [
            fold.scores(own, counts, len(projection.picks), limit) for fold, own in self._cross_fit
        ]
        outcome, folds = self.training.outcome, self._folds
        held = outcome.take(np.concatenate([np.arange(0), *(fold.rows for fold in folds)]))
        held_weights = np.concatenate([[], *(fold.weights for fold in folds)])
        values = self._terms.values[:, projection.terms]
        preparation = self._terms.preparation.take(np.sort(projection.terms))
        is_forced = forced_terms(self._terms.preparation, self._forced)[projection.terms]
        models = []
        for step, coefficients in enumerate(projection.path(self.sample, counts)):
            held_scores = np.vstack([coefficients[:0], *(each[step] for each in in_folds)])
            scores = values[:, : len(coefficients)] @ coefficients
            expected = self._expected_slope(projection, coefficients, scores)
            slope, shift = fit_slope(held, held_scores, held_weights, *expected)
            slope = max(slope, LEAST_SLOPE)
            scores, coefficients = slope * scores, slope * coefficients
            if self._forced:
                used = values[:, : len(coefficients)], is_forced[: len(coefficients)]
                coefficients = unshrunk(coefficients, *used, self._target, self._adjusted)
                scores = used[0] @ coefficients
            intercept = np.zeros(1)
            if outcome.has_intercept:
                intercept = outcome.intercept(fit_baseline(outcome, scores, self._as_sampled))
            if outcome.links_errors and folds:
                link = held.link(slope * held_scores + shift, held_weights)
            else:
                link = outcome.link(scores + intercept, self._as_sampled)
            own = preparation.select(projection.picks[: counts[step]])
            models.append(LinearModel(own, Linear(coefficients, intercept), link))
        return models

    def _expected_slope(
        self, projection: Projection, coefficients: Floats, scores: Floats
    ) -> tuple[float, float]:
        """The slope's mean and deviation, before any held-out row is seen.

        The penalties suit many weak effects. They shrink clear causes two or three times too far,
        which a hundred held-out rows are too few to undo.
        """
        sample, n_terms = self.sample, len(coefficients)
        by_chance = 2 * np.log(sample.terms.stands_for.sum())
        beyond = sample.degrees * sample.z_squared[projection.terms[:n_terms]] - by_chance
        parts = np.vecdot(coefficients, projection.with_outcome[:n_terms])
        share = parts @ (beyond / CLEAR_MARGIN).clip(0, 1) / (parts.sum() or 1)
        if not (clear := float(np.clip(share, 0, 1))):
            return USUAL_SLOPE, SLOPE_DEVIATION
        weights = self._as_sampled / self._design_effect
        apparent, _ = fit_slope(self.training.outcome, scores, weights, 1, _APPARENT_DEVIATION)
        return (
            USUAL_SLOPE + clear * max(CLEAR_SHARE * apparent - USUAL_SLOPE, 0),
            SLOPE_DEVIATION + clear * (CLEAR_DEVIATION - SLOPE_DEVIATION),
        )

    @cached_property
    def _cross_fit(self) -> list[tuple["_Fold", Projection]]:
        self._folds[:] = self._folds or self._new_folds()
        return [(fold, self._learn(fold.evidence)[0]) for fold in self._folds]

    def _new_folds(self) -> list["_Fold"]:
        terms = self._terms.without_doubtful_curves(self.training.table, self._adjusted)
        outcome, values = self.training.outcome, terms.values
        folds: list[_Fold] = []
        scored = np.zeros(1)
        for share in self._shares or held_out_shares(
            values, outcome.order, self._copies, self.training.groups, self._seed
        ):
            weights, rows = self._adjusted * (1 - share), np.flatnonzero(share)
            if not len(rows) or not self._target.varies(weights):
                continue
            evidence = self._weigh(self._sample(terms, weights), 1 - share)
            held_weights = self._as_sampled * share / self._design_effect
            folds.append(_Fold(rows, held_weights[rows], evidence))
            scored = scored + np.bincount(outcome.fold_strata, held_weights)
            if scored.min() >= _ENOUGH_HELD_OUT:
                break
        return folds


@dataclass(frozen=True)
class _Evidence:
    """What some rows say of the terms, before any expectation is heard."""

    sample: Sample
    #: The share of each training row that is among them.
    kept: Floats | int
    trust: Trust
    sizes: EffectSizes


@dataclass(frozen=True)
class _Fold:
    #: Those that it holds out.
    rows: NDArray[np.intp]
    weights: Floats
    #: Of the other rows.
    evidence: _Evidence

    def scores(
        self, projection: Projection, counts: Sequence[int], n_picks: int, limit: Limit | None
    ) -> list[Floats]:
        """Rows by classes, for so many out of ``n_picks``: as large a share of this fold's own."""
        sample = self.evidence.sample
        if limit and projection.within:
            projection = projection.within(limit)
        own = [math.ceil(count * len(projection.picks) / n_picks) for count in counts]
        values = sample.terms.values[np.ix_(self.rows, projection.terms)]
        held = values - sample.means[projection.terms]
        return [held[:, : len(each)] @ each for each in projection.path(sample, own)]
