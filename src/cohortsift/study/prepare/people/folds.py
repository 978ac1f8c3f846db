"""The splits of a study: a hold-out, outer folds, and inner folds within each of those."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.errors import InputError, counted
from cohortsift.outcomes import Outcome
from cohortsift.stats.splits import Rows, Split, hold_out_split, stratified_folds

FINAL = "final"


@dataclass(frozen=True)
class Fold:
    """Rows to learn from and rows to score, as positions among all of the study's rows."""

    name: str
    train: Rows
    test: Rows
    #: Splits of ``train``, for whatever is tuned.
    inner: list[Split]


@dataclass(frozen=True)
class Dealer:
    outcome: Outcome
    #: The rows that stay together.
    groups: NDArray[Any] | None
    n_inner: int
    seed: int

    def scarcest(self, rows: Rows) -> tuple[int, str]:
        count, words = self.outcome.take(rows).scarcest(self._groups_of(rows))
        return count, words + ("" if self.groups is None else " (each group counts once)")

    def split(self, rows: Rows, n_parts: int, *key: int) -> list[Split]:
        y, groups = self.outcome.fold_strata[rows], self._groups_of(rows)
        parts = stratified_folds(y, n_parts, groups=groups, seed=[self.seed, *key])
        return [(rows[train], rows[test]) for train, test in parts]

    def fold(self, title: str, train: Rows, test: Rows, *key: int) -> Fold:
        n_inner = max(min(self.n_inner, self.scarcest(train)[0]), 2)
        return Fold(title, train, test, self.split(train, n_inner, *key))

    def leaving_out(self, sites: Mapping[str, NDArray[np.bool_]], among: Rows) -> dict[str, Fold]:
        """A fold for each site. Whoever has a row at the site is left out of its training too."""
        folds = {}
        for number, (title, is_there) in enumerate(sites.items()):
            test = among[is_there[among]]
            apart = is_there if self.groups is None else np.isin(self.groups, self.groups[test])
            if not len(train := among[~apart[among]]):
                raise InputError(
                    f'Every person or PSU has a row at the site "{title}", so none can be left out.'
                )
            folds[title] = self.fold(f"site {number}", train, test, 4, number)
        return folds

    def _groups_of(self, rows: Rows) -> NDArray[Any] | None:
        return None if self.groups is None else self.groups[rows]


def make_folds(
    outcome: Outcome,
    groups: NDArray[Any] | None,
    *,
    name: str,
    hold_out: float | None,
    n_folds: int,
    n_repeats: int,
    n_inner: int,
    seed: int,
    grouped_by: str = "",
) -> tuple[Fold, list[Fold]]:
    """The final model's fold, whose test rows are the hold-out, and the outer folds."""
    y, dealer = outcome.fold_strata, Dealer(outcome, groups, n_inner, seed)
    scarcest, split, fold = dealer.scarcest, dealer.split, dealer.fold
    development, held = np.arange(len(y)), np.arange(0)
    if hold_out:
        development, held = hold_out_split(y, hold_out, groups=groups, seed=[seed, 0])
    fewest, words = scarcest(development)
    if fewest < max(n_folds, 4):
        if groups is not None and outcome.take(development).scarcest(None)[0] >= 10 * n_folds:
            raise InputError(
                f"The rows stay together by {grouped_by or 'group'}, which gives only "
                f"{counted(len(np.unique(groups[development])), 'group')}: too few for {n_folds} "
                "folds. If those are sites or hospitals, name the column with --site instead, "
                "which leaves each out in turn."
            )
        fewer_folds = f"Pass --folds {fewest}, or choose" if fewest >= 4 else "Choose"
        where = " outside the hold-out" if hold_out else ""
        raise InputError(
            f'The outcome "{name}" has only {words}{where}: too few for {n_folds} folds. '
            f"{fewer_folds} an outcome, or cases by --case, with more."
        )
    if hold_out and scarcest(held)[0] < 2:
        raise InputError(
            f"A hold-out of {hold_out:.0%} would have only {scarcest(held)[1]}. "
            "Raise --hold-out, or rely on the cross-validation."
        )
    outer = [
        fold(f"{repeat}.{number}", train, test, 2, repeat, number)
        for repeat in range(n_repeats)
        for number, (train, test) in enumerate(split(development, n_folds, 1, repeat))
    ]
    return fold(FINAL, development, held, 3), outer
