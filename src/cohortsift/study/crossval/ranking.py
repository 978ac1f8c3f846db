"""The first stage of a fold: rank the variables once, for every size and classifier to reuse."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort.costs import n_within, places_taken
from cohortsift.models.fitted import LinearModel
from cohortsift.selection.base import Selector, Training
from cohortsift.selection.guided import GuidedSelector
from cohortsift.selection.tuning import best_alpha
from cohortsift.settings import Settings
from cohortsift.study.crossval.recipes import Ranker, Size
from cohortsift.study.methods import GUIDED, NO_SELECTION, POOLED_VOTE, Criterion, Vote
from cohortsift.study.prepare import Dataset, Fold

#: The selectors that one task has fitted so far, by their rows and depth.
Fits = dict[tuple[bytes, int], Selector]


@dataclass(frozen=True)
class Order:
    """What one fit of a selector gave."""

    picks: list[int]
    #: The guided method's own models, by their number of variables.
    models: dict[int, LinearModel]
    #: How many places in k are taken after each pick; empty where each takes its own.
    places: list[int] = field(default_factory=list)

    def first(self, k: int | None) -> list[int]:
        return self.picks[: n_within(self.places, k) if k and self.places else k]


@dataclass(frozen=True)
class Ranked:
    outer: Order
    #: For each inner fold; empty where those reuse the outer picks.
    inner: list[Order]
    alpha: float | None = None
    #: The size that "auto" stands for.
    auto: int | None = None

    def first(self, size: Size, order: Order | None = None) -> list[int]:
        count = self.auto if size == "auto" else None if size == "all" else size
        return (order or self.outer).first(count)


@dataclass(frozen=True)
class RankingRequest:
    """What the recipes of one ranker need from it."""

    depth: int
    #: Whether the ranking is redone in the inner folds.
    inner: bool
    #: The sizes at which the guided method's own model is wanted.
    own_sizes: tuple[int, ...] = ()
    #: The sizes that "auto" chooses among; empty if it is not asked for.
    auto_sizes: tuple[int, ...] = ()


def scores_inner_folds(settings: Settings) -> bool:
    """Whether every model's scores in the inner folds are needed, though nothing is tuned."""
    return settings.tuning == "flat" or settings.sensitivity is not None


def training_for(data: Dataset, ranker: Ranker, rows: NDArray[np.intp]) -> Training:
    training, confounders = data.to_learn_from(data.rows.table, rows), data.rows.confounders
    if ranker.adjusted and confounders is not None:
        confounders = confounders.take(np.tile(rows, training.n_imputations))
        training = replace(training, confounders=confounders)
    return replace(training, outcome=training.outcome.to_learn_from())


def build_selector(data: Dataset, ranker: Ranker, k: int, alpha: float | None) -> Selector:
    settings = data.settings
    shared: dict[str, Any] = {
        "k": k,
        "forced": settings.force or None,
        "adjust": settings.adjust,
        "alpha": alpha,
    }
    shared |= {
        "random_state": settings.seed,
        "linear": settings.linear,
        "priors": data.priors,
        "n_jobs": data.n_threads,
    }
    shared["items"] = data.items or None
    if limit := ranker.limit:
        shared |= {"k": limit.k, "budget": limit.budget, "costs": data.costs}
    shared["concepts"] = not ranker.without_expectations and (data.wording.concepts or False)
    if (expected := data.expected) and not ranker.without_expectations:
        if expected.signed:
            shared["expected"] = expected.values
        else:
            sizes = expected.values.to_frame("earlier run")
            shared["priors"] = pd.concat([data.priors, sizes], axis=1)
    if ranker.encoder is not None:
        shared |= {"wording": data.wording.texts, "outcome_wording": data.wording.outcome}
        shared["encoder"] = data.wording.encoders[ranker.encoder]
    return ranker.method.selector(settings).changed(**shared)


def fit_selector(
    data: Dataset, ranker: Ranker, training: Training, k: int, alpha: float | None
) -> Selector:
    """Fit a ranker's selector, tuning α first if it is needed and not given."""
    if alpha is None and ranker.method.blended and isinstance(ranker.method, Criterion):

        def sweep(rows: Training) -> Callable[[float], NDArray[np.intp]]:
            return lambda alpha: fit_selector(data, ranker, rows, k, alpha).picks_

        alpha = best_alpha(sweep, training, data.settings.adjust, data.settings.seed)
    return build_selector(data, ranker, k, alpha).fit_training(training)


def _most_variables(data: Dataset, k: int) -> int:
    """How far to rank by a method that knows nothing of items, to be sure of filling k places."""
    sizes = sorted(Counter(data.items.values()).values(), reverse=True)[:k]
    return min(k + sum(sizes) - len(sizes), data.rows.table.shape[1]) if sizes else k


def _order(data: Dataset, picks: list[int]) -> Order:
    names = (data.rows.table.names[at] for at in picks)
    return Order(picks, {}, places_taken(names, data.items) if data.items else [])


def sharing_key(data: Dataset, ranker: Ranker) -> Ranker:
    """Rankers with the same key are ranked in one task, from one fit."""
    # An earlier run's sizes are an opinion, which changes the whole fit; and so may a budget.
    if not ranker.limit and (not data.expected or data.expected.signed):
        ranker = replace(ranker, without_expectations=False)
    method = POOLED_VOTE if isinstance(ranker.method, Vote) else ranker.method
    return replace(ranker, method=method, limit=None)


def rank_fold(
    data: Dataset, fold: Fold, rankers: Sequence[Ranker], request: RankingRequest, fits: Fits
) -> tuple[list[Ranked], Selector | None]:
    """Rank in the fold and its inner folds. Several rankers share votes, or a reference model."""
    first = rankers[0]
    if first.method == NO_SELECTION:
        return [Ranked(Order(list(range(data.rows.table.shape[1])), {}), [])], None
    voter = replace(first, method=POOLED_VOTE) if rankers[1:] and not first.limit else first
    depth = request.depth if first.method == GUIDED else _most_variables(data, request.depth)

    def fit(rows: NDArray[np.intp], alpha: float | None) -> Selector:
        key = rows.tobytes(), depth
        if first.without_expectations and isinstance(full := fits.get(key), GuidedSelector):
            return full.without_expectations()
        fits[key] = fit_selector(data, voter, training_for(data, first, rows), depth, alpha)
        return fits[key]

    def order_of(selector: Any, ranker: Ranker, own_sizes: Sequence[int]) -> Order:
        if isinstance(method := ranker.method, Vote) and ranker != voter:
            return _order(data, selector.votes_.order(method.criterion)[:depth].tolist())
        if ranker.limit:
            picks, models = selector.within(ranker.limit, own_sizes)
            return replace(_order(data, picks), models=models)
        order = _order(data, selector.picks_.tolist())
        counts = {len(order.first(size)) for size in own_sizes}
        return replace(order, models=selector.models(counts)) if counts else order

    selector = fit(fold.train, data.settings.alpha if first.method.blended else None)
    # The inner folds keep this α: tuning it afresh in each would nest the folds a third time.
    alpha = getattr(selector, "alpha_", getattr(selector, "alpha", None))
    inner = [fit(train, alpha) for train, _ in fold.inner] if request.inner else []
    inner_sizes = (
        request.own_sizes if request.auto_sizes or scores_inner_folds(data.settings) else ()
    )
    ranked = [
        Ranked(
            order_of(selector, ranker, request.own_sizes),
            [order_of(each, ranker, inner_sizes) for each in inner],
            alpha,
        )
        for ranker in rankers
    ]
    return ranked, selector
