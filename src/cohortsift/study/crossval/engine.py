"""Nested cross-validation of many recipes: rank once a fold, then fit each size and classifier."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from cohortsift import checks
from cohortsift.errors import InputError
from cohortsift.models.classifiers import OWN_MODEL
from cohortsift.models.imputation import Imputations
from cohortsift.models.terms import Array
from cohortsift.outcomes import Link
from cohortsift.selection.base import Selector
from cohortsift.study.crossval.fitting import Fitter, Tuned
from cohortsift.study.crossval.imputations import imputations_of
from cohortsift.study.crossval.ranking import (
    Fits,
    Ranked,
    RankingRequest,
    rank_fold,
    scores_inner_folds,
    sharing_key,
)
from cohortsift.study.crossval.recipes import Ranker, Recipe, Size
from cohortsift.study.crossval.runner import Failure, Runner
from cohortsift.study.methods import NO_SELECTION
from cohortsift.study.prepare import FINAL, Dataset, External, Fold

#: The sizes that -k auto chooses among.
AUTO_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40)
_MOST_PROBED = 200
_IS_PLAIN = attrgetter("without_expectations")
Requests = Mapping[tuple[Ranker, ...], RankingRequest]


@dataclass(frozen=True)
class Predictions:
    """What one recipe's model gave in one fold."""

    #: Scores for the fold's test rows, for each inner fold's, and for any external rows.
    test: Array
    inner: list[Array]
    external: Array
    link: Link
    #: The headline metric on the training rows.
    on_training: float
    n_variables: int
    chosen: dict[str, Any]
    #: Scores for a few rows that every outer fold shares, to show how alike their models are.
    probe: Array


@dataclass(frozen=True)
class Engine:
    data: Dataset
    runner: Runner
    #: Whether a failure ends the run, in place of being recorded.
    strict: bool = False
    #: Whether rankings are redone in the inner folds, so that tuning sees no picks' own luck.
    inner_rankings: bool = True
    #: By fold name and ranker. Each is made once.
    ranked: dict[tuple[str, Ranker], Ranked | Failure] = field(default_factory=dict)
    #: By fold name. They are patients' values, so no checkpoint keeps them.
    imputed: dict[str, Imputations] = field(default_factory=dict)

    def data_for(self, fold: Fold, ranker: Ranker) -> Dataset:
        if not ranker.imputed:
            return self.data
        if fold.name not in self.imputed:
            self.imputed[fold.name] = imputations_of(self.data, fold)
        return replace(self.data, imputations=self.imputed[fold.name])

    def _impute(self, folds: Sequence[Fold]) -> None:
        """Several folds side by side."""
        if left := [fold for fold in folds if fold.name not in self.imputed]:
            progress = self.runner.progress
            progress.begin("Imputing afresh in each fold", len(left))
            tasks = [partial(imputations_of, self.data, fold) for fold in left]
            found = self.runner.cores.run(tasks, lambda *_: progress.advance())
            self.imputed.update(zip([fold.name for fold in left], found, strict=True))

    def rank_here(self, recipes: Sequence[Recipe], fold: Fold, ranker: Ranker) -> Selector | None:
        """Rank a fold in this process, so that one ranker's selector and warnings are at hand."""
        data, fits = self.data_for(fold, ranker), Fits()
        (ranked,), selector = _ranked(data, fold, [ranker], self._request(recipes, [ranker]), fits)
        self.ranked.setdefault((fold.name, ranker), ranked)
        for rankers in self._unranked(recipes, fold):
            shared = fits if sharing_key(data, rankers[0]) == sharing_key(data, ranker) else {}
            with checks.quietly():
                self._keep(fold, rankers, self._ranking(recipes, fold, rankers, shared)())
        return selector

    def rank(
        self,
        recipes: Sequence[Recipe],
        folds: Sequence[Fold],
        step: str,
        meanwhile: Callable[[], object] = object,
    ) -> None:
        if any(recipe.ranker.imputed for recipe in recipes):
            self._impute(folds)
        jobs, tasks = {}, {}
        for fold in folds:
            for rankers in self._unranked(recipes, fold):
                task = self._ranking(recipes, fold, rankers, {})
                if rankers[0].method == NO_SELECTION:  # Not worth sending the table anywhere.
                    self._keep(fold, rankers, task())
                else:
                    key = f"{fold.name} {rankers}"
                    jobs[key], tasks[key] = (fold, rankers), task
        for key, rankings in self.runner.run(step, tasks, Ranked, meanwhile).items():
            self._keep(*jobs[key], rankings)

    def _unranked(self, recipes: Sequence[Recipe], fold: Fold) -> list[list[Ranker]]:
        """In sets that share one fit."""
        sharing = defaultdict(list)
        for ranker in dict.fromkeys(recipe.ranker for recipe in recipes):
            if (fold.name, ranker) not in self.ranked:
                sharing[sharing_key(self.data, ranker)].append(ranker)
        return [sorted(rankers, key=_IS_PLAIN) for rankers in sharing.values()]

    def _ranking(
        self, recipes: Sequence[Recipe], fold: Fold, rankers: list[Ranker], fits: Fits
    ) -> Callable[[], Sequence[Ranked | Failure]]:
        groups = (tuple(group) for _, group in groupby(rankers, _IS_PLAIN))
        requests = {group: self._request(recipes, group) for group in groups}
        return partial(_rank, self.data_for(fold, rankers[0]), self.strict, fold, requests, fits)

    def _keep(self, fold: Fold, rankers: list[Ranker], found: Sequence[Ranked | Failure]) -> None:
        self.ranked.update(zip([(fold.name, each) for each in rankers], found, strict=True))

    def fit(
        self, recipes: Sequence[Recipe], folds: Sequence[Fold], external: External | None, step: str
    ) -> dict[Recipe, list[Predictions] | Failure]:
        """Each recipe's predictions in each of the folds, which must have been ranked."""
        found: dict[Recipe, list[Any]] = self.fit_each(recipes, folds, external, step)
        return {
            recipe: next((each for each in results if isinstance(each, Failure)), results)
            for recipe, results in found.items()
        }

    def fit_each(
        self, recipes: Sequence[Recipe], folds: Sequence[Fold], external: External | None, step: str
    ) -> dict[Recipe, list[Predictions | Failure]]:
        """The same, where a fold may fail by itself."""
        alike = defaultdict(list)
        for recipe in recipes:
            like = replace(recipe, ranker=Ranker(NO_SELECTION, imputed=recipe.ranker.imputed))
            if like.classifier == OWN_MODEL:  # Fitted already, so one task takes them all.
                like = replace(like, size=0, points=False)
            alike[like].append(recipe)
        # A key names every recipe, or a later step could take up an earlier one's checkpoint.
        jobs = {f"{fold.name} {each}": (fold, each) for fold in folds for each in alike.values()}
        tasks = {}
        for key, (fold, sharing) in jobs.items():
            rankings = [self.ranked[fold.name, recipe.ranker] for recipe in sharing]
            theirs = external if fold.name == FINAL else None
            data = self.data_for(fold, sharing[0].ranker)
            tasks[key] = partial(_fit, data, self.strict, fold, theirs, sharing, rankings)
        found: dict[Recipe, list[Any]] = {recipe: [] for recipe in recipes}
        for key, results in self.runner.run(step, tasks, Predictions).items():
            for recipe, result in zip(jobs[key][1], results, strict=True):
                found[recipe].append(result)
        return found

    def ranking(self, fold: Fold, ranker: Ranker) -> Ranked:
        if isinstance(ranked := self.ranked[fold.name, ranker], Failure):
            raise InputError(ranked.reason)
        return ranked

    def picks(self, fold: Fold, recipe: Recipe) -> list[int]:
        """Empty if the ranking failed."""
        ranked = self.ranked[fold.name, recipe.ranker]
        return [] if isinstance(ranked, Failure) else ranked.first(recipe.size)

    def refit(self, fold: Fold, recipe: Recipe) -> Tuned:
        """The very model whose predictions ``fit`` gave, with its parts."""
        fitter = Fitter.of(self.data_for(fold, recipe.ranker), fold, recipe)
        fitter.needs_parts = True
        return fitter.fit_recipe(self.ranking(fold, recipe.ranker), recipe)

    def _request(self, recipes: Sequence[Recipe], rankers: Sequence[Ranker]) -> RankingRequest:
        recipes = [recipe for recipe in recipes if recipe.ranker in rankers]
        n_variables, settings = self.data.rows.table.shape[1], self.data.settings
        places = self.data.places
        auto = sorted({max(min(size, places.stop - 1), places.start) for size in AUTO_SIZES})

        def numbers(sizes: Sequence[Size]) -> tuple[int, ...]:
            choices: Mapping[Size, Sequence[int]] = {"auto": auto, "all": (n_variables,)}
            return tuple({int(n) for size in sizes for n in choices.get(size, (size,))})

        sizes = [recipe.size for recipe in recipes]
        own = [recipe.size for recipe in recipes if recipe.classifier == OWN_MODEL]
        refitted = len(own) < len(recipes) and self.inner_rankings
        return RankingRequest(
            depth=max(numbers(sizes)),
            inner=refitted or "auto" in sizes or scores_inner_folds(settings),
            own_sizes=numbers(own),
            auto_sizes=tuple(auto) if "auto" in sizes else (),
        )


def _ranked(
    data: Dataset, fold: Fold, rankers: Sequence[Ranker], request: RankingRequest, fits: Fits
) -> tuple[list[Ranked], Selector | None]:
    data = data.learned_from(fold.train)
    rankings, selector = rank_fold(data, fold, rankers, request, fits)
    if sizes := request.auto_sizes:
        judge = Fitter(data, fold, OWN_MODEL if request.own_sizes else data.ridge)
        rankings = [replace(each, auto=judge.auto_size(each, sizes)) for each in rankings]
    return rankings, selector


def _rank(
    data: Dataset, strict: bool, fold: Fold, requests: Requests, earlier: Fits
) -> Sequence[Ranked | Failure]:
    found: list[Ranked | Failure] = []
    fits = dict(earlier)  # A task must not keep its selectors once it has ended.
    for rankers, request in requests.items():
        try:
            found += _ranked(data, fold, rankers, request, fits)[0]
        except Exception as error:
            if strict:
                raise
            found += [Failure.of(error)] * len(rankers)
    return found


def _fit(
    data: Dataset,
    strict: bool,
    fold: Fold,
    external: External | None,
    recipes: Sequence[Recipe],
    rankings: Sequence[Ranked | Failure],
) -> Sequence[Predictions | Failure]:
    fitter = Fitter.of(data, fold, recipes[0])

    def attempt(ranked: Ranked | Failure, recipe: Recipe) -> Predictions | Failure:
        if isinstance(ranked, Failure):
            return ranked
        try:
            return _predictions(fitter, fitter.fit_recipe(ranked, recipe), external)
        except Exception as error:
            if strict:
                raise
            return Failure.of(error)

    return list(map(attempt, rankings, recipes))


def _predictions(fitter: Fitter, tuned: Tuned, external: External | None) -> Predictions:
    data, fold, model = fitter.data, fitter.fold, tuned.model
    table = data.columns(tuned.picks, fitter.beside)
    scores = model.scores(table.take(rows := np.concatenate([fold.train, fold.test])))
    trained, tested = np.split(scores, [len(fold.train)])
    theirs = tested[:0]
    if external is not None and external.problems.keys().isdisjoint(table.names):
        theirs = model.scores(external.table.named(table.names))
    return Predictions(
        test=tested,
        inner=list(tuned.inner_scores) if data.settings.tuning == "flat" else [],
        external=theirs,
        link=model.link,
        on_training=fitter.scored(fold.train, trained, model.link).headline,
        n_variables=len(tuned.picks),
        chosen=dict(tuned.chosen),
        probe=probe_of(scores[np.argsort(rows)]),
    )


def probe_of(scores: Array) -> Array:
    few = scores[:: math.ceil(len(scores) / _MOST_PROBED)]
    return np.asarray(few - few.mean(axis=0)).ravel()
