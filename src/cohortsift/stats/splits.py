"""Stratified splits that keep a person's rows together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
#: Training rows and test rows.
Split = tuple[Rows, Rows]


def people_by_class(y: NDArray[Any], groups: NDArray[Any] | None = None) -> NDArray[np.intp]:
    """How many people have a row in each class."""
    if groups is None:
        return np.bincount(y)
    return np.bincount(y[np.unique(groups * (y.max(initial=0) + 1) + y, return_index=True)[1]])


def stratified_folds(
    y: NDArray[Any], n_folds: int, *, groups: NDArray[Any] | None = None, seed: Any = 0
) -> list[Split]:
    """Deal people into folds class by class, like cards, so that sizes differ by one at most.

    scikit-learn's StratifiedGroupKFold would give other folds, and so other figures, for a seed.
    """
    person, in_order = _shuffled_by_class(y, groups, seed)
    fold_of_person = np.empty(person.max() + 1, np.intp)
    fold_of_person[np.concatenate(in_order)] = np.arange(len(fold_of_person)) % n_folds
    return [_split(fold_of_person[person] == fold) for fold in range(n_folds)]


def hold_out_split(
    y: NDArray[Any], share: float, *, groups: NDArray[Any] | None = None, seed: Any = 0
) -> Split:
    """Hold out that share of the people of each class."""
    person, in_order = _shuffled_by_class(y, groups, seed)
    held = np.concatenate([people[: round(share * len(people))] for people in in_order])
    return _split(np.isin(person, held))


def _shuffled_by_class(
    y: NDArray[Any], groups: NDArray[Any] | None, seed: Any
) -> tuple[Rows, list[Rows]]:
    """Each row's person, and the people of each class in random order.

    People with rows in several classes stand between the pure classes, so that those who have
    rows of either class of two are dealt in one unbroken run.
    """
    person = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    lowest, highest = np.full(person.max() + 1, y.max()), np.zeros(person.max() + 1, y.dtype)
    np.minimum.at(lowest, person, y)
    np.maximum.at(highest, person, y)
    kind = lowest + highest
    rng = np.random.default_rng(seed)
    return person, [rng.permutation(np.flatnonzero(kind == each)) for each in np.unique(kind)]


def _split(in_test: NDArray[np.bool_]) -> Split:
    return np.flatnonzero(~in_test), np.flatnonzero(in_test)
