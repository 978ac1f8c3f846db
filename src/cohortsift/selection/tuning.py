"""Choosing α, the weight of the wording, in inner folds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.errors import InputError
from cohortsift.models.preparation import Preparation
from cohortsift.selection.base import Training
from cohortsift.stats.splits import Split, stratified_folds

ALPHAS = np.logspace(-2, 2, 30)
N_FOLDS = 5
_RIDGE = 100.0

#: Learns what it can from training rows, then gives the picks for any α.
Sweep = Callable[[Training], Callable[[float], NDArray[np.intp]]]


def best_alpha(sweep: Sweep, training: Training, adjust: str, seed: int | None) -> float:
    """The α whose picks predict best, with the selection redone in each fold; the least if tied."""
    n_folds = min(N_FOLDS, training.outcome.scarcest(training.groups)[0])
    if n_folds < 2:
        raise InputError("Tuning α needs at least two people in each class. Give α a value.")
    outcome, weights, _ = training.adjusted(adjust, seed)
    adjusted = replace(training, outcome=outcome, sample_weight=weights)
    total = np.zeros(len(ALPHAS))
    strata = training.outcome.fold_strata
    for split in stratified_folds(strata, n_folds, groups=training.groups, seed=seed):
        picks_at, evaluate = sweep(training.take(split[0])), _evaluator(adjusted, split)
        total += np.nan_to_num([evaluate(picks_at(alpha)) for alpha in ALPHAS])
    return float(ALPHAS[np.argmax(total)])


def _evaluator(training: Training, split: Split) -> Callable[[Any], float]:
    """The test concordance of picks under least squares, which ranks as other models do."""
    (train, test), weights = split, training.weights
    found: dict[tuple[int, ...], float] = {}
    targets, truth = training.take(train).targets(), training.outcome.take(test)
    weighted = weights[train, None]

    def evaluate(picks: NDArray[np.intp]) -> float:
        if (key := tuple(sorted(picks))) not in found:
            table = training.table.select(key)
            terms = Preparation.fit(table.take(train), weights[train]).transform(table)
            gram = terms[train].T @ (terms[train] * weighted) + _RIDGE * np.eye(terms.shape[1])
            scores = terms[test] @ np.linalg.solve(gram, terms[train].T @ (targets * weighted))
            found[key] = float(truth.discrimination(scores, weights[None, test])[0])
        return found[key]

    return evaluate
