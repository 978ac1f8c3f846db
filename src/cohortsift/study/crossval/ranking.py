"""The first stage of a fold: rank the variables once, for every size and classifier to reuse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.models.fitted import LinearModel
from cohortsift.selection.base import Selector, Training
from cohortsift.selection.tuning import best_alpha
from cohortsift.settings import Settings
from cohortsift.study.crossval.recipes import Ranker, Size
from cohortsift.study.methods import NO_SELECTION, POOLED_VOTE, Criterion, Vote
from cohortsift.study.prepare import Dataset, Fold


@dataclass(frozen=True)
class Order:
    """What one fit of a selector gave."""

    picks: list[int]
    #: The guided method's own models, by size.
    models: dict[int, LinearModel]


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
        return (order or self.outer).picks[:count]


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
    training = data.rows.take(rows)
    return training if ranker.adjusted else replace(training, confounders=None)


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
    if (expected := data.expected) and not ranker.without_expectations:
        if expected.signed:
            shared["expected"] = expected.values
        else:
            sizes = expected.values.to_frame("earlier run")
            shared["priors"] = pd.concat([data.priors, sizes], axis=1)
    if ranker.encoder is not None:
        shared |= {"wording": data.wording.texts, "outcome_wording": data.wording.outcome}
        shared["encoder"] = data.wording.encoders[ranker.encoder]
    selector = ranker.method.selector(settings)
    selector.set_params(**{key: shared[key] for key in shared.keys() & selector.get_params()})
    return selector


def fit_selector(
    data: Dataset, ranker: Ranker, training: Training, k: int, alpha: float | None
) -> Selector:
    """Fit a ranker's selector, tuning α first if it is needed and not given."""
    if alpha is None and ranker.method.blended and isinstance(ranker.method, Criterion):

        def sweep(rows: Training) -> Callable[[float], NDArray[np.intp]]:
            return lambda alpha: fit_selector(data, ranker, rows, k, alpha).picks_

        alpha = best_alpha(sweep, training, data.settings.adjust, data.settings.seed)
    return build_selector(data, ranker, k, alpha).fit_training(training)


def rank_fold(
    data: Dataset, fold: Fold, rankers: Sequence[Ranker], request: RankingRequest
) -> tuple[list[Ranked], Selector | None]:
    """Rank in the fold and in its inner folds. Several rankers must all read the same votes."""
    first = rankers[0]
    if first.method == NO_SELECTION:
        return [Ranked(Order(list(range(data.rows.table.shape[1])), {}), [])], None
    voter = replace(first, method=POOLED_VOTE) if len(rankers) > 1 else first

    def fit(rows: NDArray[np.intp], alpha: float | None) -> Selector:
        return fit_selector(data, voter, training_for(data, first, rows), request.depth, alpha)

    def order_of(selector: Selector, ranker: Ranker, own_sizes: Sequence[int]) -> Order:
        if isinstance(method := ranker.method, Vote) and ranker != voter:
            return Order(selector.votes_.order(method.criterion)[: request.depth].tolist(), {})
        picks = selector.picks_.tolist()
        sizes = {min(size, len(picks)) for size in own_sizes}
        return Order(picks, {size: selector.path_[size - 1] for size in sizes})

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
