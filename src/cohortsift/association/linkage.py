"""The variables that the data cannot tell from a pick.

The picks and their neighbours are fine-mapped by SuSiE, the sum of single effects of Wang, Sarkar,
Carbonetto and Stephens (2020), from their score statistics. A group is a credible set.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from cohortsift.association.regression import Regression, centred_or_zero
from cohortsift.association.scan import beyond_covariates, centred_sums
from cohortsift.checks.outliers import are_far
from cohortsift.cohort import Table
from cohortsift.stats.newton import Floats

Positions = NDArray[np.intp]
#: A group holds the cause of a signal with this probability.
COVERAGE = 0.95
#: The least r² of: a pick's neighbour; the closest pick to a signal, to stand for it; any other
#: pick to do so, or a member of a group that has no signal; and a copy.
LINKED, STANDS_FOR, CLOSE, COPY = 0.2, 0.4, 0.8, 0.99
_MOST_NEIGHBOURS, _MOST_VALUES = 1500, 30_000_000
_MOST_SIGNALS, _MOST_ROUNDS = 10, 30
#: The least variance that a real effect adds to z, and the odds against one more such effect.
_LEAST_SIGNAL, _ODDS_OF_NONE = 10, 0.25


class Group(NamedTuple):
    #: The pick, and then the others, closest first.
    members: Positions
    r2: Floats
    #: Each one's chance of being the cause; NaN where the pick stands for no clear signal.
    chances: Floats


def without_strays(table: Table) -> Table:
    """One row of slips, such as a code for no answer, would make any two columns look alike."""
    is_measured = ~(table.genotype | table.nominal)[: table.dense.shape[1]]
    is_stray = np.zeros(table.dense.shape, bool)
    is_stray[:, is_measured] = are_far(table.dense[:, is_measured].astype(float))
    return (
        replace(table, dense=np.where(is_stray, np.nan, table.dense)) if is_stray.any() else table
    )


def r2_with(table: Table, picks: Sequence[int], threads: int = 1) -> Floats:
    """Variables by picks. A missing value counts as the mean."""
    picked = centred_or_zero(table.select(picks).dense)
    picked /= np.linalg.norm(picked, axis=0).clip(1e-300)
    products, squares, _ = centred_sums(table, np.ones(len(table)), picked, threads)
    return np.asarray(products**2 / squares.clip(1e-300)[:, None]).clip(max=1)


def groups_of(
    table: Table, picks: Sequence[int], r2: Floats, z: Floats, null: Regression
) -> list[Group]:
    """``r2`` is ``r2_with`` the picks. ``z`` is NaN for the variables that can be in no group."""
    closeness = np.where(np.isnan(z), 0, r2.max(axis=1))
    closeness[list(picks)] = 2
    most = max(min(_MOST_NEIGHBOURS, _MOST_VALUES // len(table)), len(picks))
    pool = np.argsort(-closeness, kind="stable")[:most]
    pool = pool[closeness[pool] >= LINKED]
    values = table.select(pool).dense
    x = beyond_covariates(values, null) * np.sqrt(null.working[1])[:, None]
    x /= np.linalg.norm(x, axis=0).clip(1e-300)
    signals = list(_single_effects(np.nan_to_num(z[pool]), x.T @ x, table.shape[1]))
    claims = np.reshape(signals, (-1, len(pool))) @ r2[pool]
    is_closest = (claims == claims.max(axis=1, keepdims=True)) & (claims >= STANDS_FOR)
    claims *= is_closest | (claims >= CLOSE)

    groups = []
    for column, pick in enumerate(picks):
        own, rough = int(np.flatnonzero(pool == pick)[0]), r2[pool, column]
        exact = np.zeros(len(pool))
        near = np.flatnonzero(rough >= LINKED / 2)
        exact[near] = _pairwise_r2(values[:, near], values[:, own])
        is_member, chances = exact >= CLOSE, np.full(len(pool), np.nan)
        if len(its := np.flatnonzero(claims[:, column])):
            best = signals[its[claims[its, column].argmax()]]
            falling = np.sort(best)[::-1]
            least = falling[np.searchsorted(falling.cumsum(), COVERAGE)]
            is_member, chances = (best >= least * (1 - 1e-3)) | (exact >= COPY), best
            exact[is_member] = _pairwise_r2(values[:, is_member], values[:, own])
        is_member[own] = False
        others = np.flatnonzero(is_member)
        members = np.append(own, others[np.argsort(-exact[others].round(6), kind="stable")])
        groups.append(Group(pool[members], np.append(1, exact[members[1:]]), chances[members]))
    return groups


def _single_effects(z: Floats, correlation: Floats, n_candidates: int) -> Iterator[Floats]:
    """Each variable's chance of being the cause, for each effect that is surely among them.

    The candidates that are not here compete too, each with a Bayes factor of 1.
    """
    elsewhere = np.log(n_candidates - len(z) + _ODDS_OF_NONE * n_candidates)
    chances, explained = np.zeros((2, _MOST_SIGNALS, len(z)))
    left = z.copy()
    for _ in range(_MOST_ROUNDS):
        before = chances.copy()
        for signal in range(_MOST_SIGNALS):
            left += explained[signal]
            variance = max(np.max(left**2) - 1, _LEAST_SIGNAL)
            kept = variance / (1 + variance)
            evidence = (kept * left**2 - np.log1p(variance)) / 2
            chances[signal] = softmax(np.append(evidence, elsewhere))[:-1]
            explained[signal] = correlation @ (chances[signal] * kept * left)
            left -= explained[signal]
        if np.abs(chances - before).max() < 1e-3:
            break
    return (each for each in chances if each.sum() > COVERAGE)


def _pairwise_r2(values: Floats, pick: Floats) -> Floats:
    """Over the rows that have both."""
    lacks = np.isnan(values) | np.isnan(pick)[:, None]
    x, y = (centred_or_zero(np.where(lacks, np.nan, each)) for each in (values, pick[:, None]))
    spread = np.vecdot(x.T, x.T) * np.vecdot(y.T, y.T)
    return np.asarray(np.vecdot(x.T, y.T) ** 2 / spread.clip(1e-300)).clip(max=1)
