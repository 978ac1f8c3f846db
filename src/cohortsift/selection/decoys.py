"""A false discovery rate by permutation: selection is repeated with a shuffled copy of each column.

Such a decoy has the distribution of its original but, given the confounders, no link with the
outcome. So the number of decoys picked ahead of the t-th real variable, averaged over many
shuffles, estimates how many of the first t picks are there by luck.
"""

import math
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import Table
from cohortsift.errors import InputError, counted
from cohortsift.information.threads import thread_count
from cohortsift.parallel import Cores
from cohortsift.selection.base import Selector, Training
from cohortsift.selection.resampling import OnDone, Picks, fit_each
from cohortsift.wording.concepts import Matches

LOWEST_RATE = 0.001
NOT_WITH_A_BUDGET = (
    "A false discovery rate (--fdr) needs picks that were made by their evidence alone, and a "
    "budget passes over what is dear. Leave one of them out."
)

_FEWEST_ROUNDS = 50
#: A vote in one round needs few bootstraps, as the rounds are averaged too.
_BOOTSTRAPS_A_ROUND = 10


@dataclass(frozen=True)
class Marks:
    """Which picks pass a false discovery rate."""

    #: By pick, in order: the lowest rate at which it passes. NaN for a forced variable.
    q: pd.Series
    fdr: float
    n_rounds: int

    @property
    def real(self) -> pd.Series:
        return (self.q <= self.fdr).rename("real")

    @property
    def sentence(self) -> str:
        n_real, picks = int(self.real.sum()), counted(int(self.q.count()), "pick")
        rate = f"a false discovery rate of {100 * self.fdr:g}%"
        if not n_real:
            return (
                f"None of the {picks} stands out from shuffled decoy columns at {rate}: "
                "they could all be luck."
            )
        leaders = "The first" if n_real == 1 else f"The first {n_real}"
        return (
            f"{leaders} of the {picks} {'stands' if n_real == 1 else 'stand'} out from shuffled "
            f"decoy columns at {rate}. That shows a link with the outcome, not a cause."
        )


def rounds_for(fdr: float) -> int:
    """Enough rounds that a lone real variable still passes if a decoy once comes ahead of it."""
    if not LOWEST_RATE <= fdr < 1:
        raise InputError(
            f"The false discovery rate must be a share from {LOWEST_RATE} to below 1, "
            f"such as 0.1 for 10%, not {fdr:g}."
        )
    return max(_FEWEST_ROUNDS, math.ceil(2 / fdr))


def mark_real(
    selector: Selector,
    training: Training,
    picks: Iterable[str | int],
    *,
    fdr: float = 0.1,
    seed: int | None = 0,
    n_jobs: int | None = None,
    on_done: OnDone = None,
) -> Marks:
    """Mark the leading picks that pass ``fdr``. ``picks`` are the selector's own on these rows.

    ``on_done`` is called after each of the ``rounds_for(fdr)`` rounds.
    """
    if getattr(selector, "budget", None) is not None:
        raise InputError(NOT_WITH_A_BUDGET)
    n_rounds, table = rounds_for(fdr), training.table
    positions = table.positions(picks)
    forced = training.forced(getattr(selector, "forced", None))
    free = ~np.isin(positions, forced)
    doubled = _Doubled(table)
    rival = _for_doubled(selector, doubled, len(positions), forced)
    pools = _exchangeable_people(training, getattr(selector, "adjust", None) == "condition")
    seeds = np.random.SeedSequence(seed).spawn(n_rounds)

    def decoys_ahead(number: int) -> Picks:
        random, donors = np.random.default_rng(seeds[number]), np.empty(len(table), np.intp)
        for pool in pools:  # Whole people swap their decoys.
            donors[pool] = random.permutation(pool)
        order = copy(rival).fit_training(replace(training, table=doubled.table(donors))).picks_
        order = order[doubled.is_decoy[order] | ~np.isin(doubled.source[order], forced)]
        return _decoys_ahead(doubled.is_decoy[order], int(free.sum()))

    ahead = fit_each(
        decoys_ahead, n_rounds, "rounds with decoys", Cores(thread_count(n_jobs)), on_done
    )
    # The real data counts as one more round, so that no rate is ever 0.
    expected_false = (1 + np.sum(ahead, axis=0)) / (1 + len(ahead))
    rates = expected_false / np.arange(1, len(expected_false) + 1)
    q = np.full(len(positions), np.nan)
    q[free] = np.minimum.accumulate(rates[::-1])[::-1].clip(max=1)
    names = pd.Index([table.names[position] for position in positions], name="variable")
    return Marks(pd.Series(q, index=names, name="q"), fdr, len(ahead))


def real_picks(
    selector: Selector,
    X: Any,
    y: Any,
    *,
    fdr: float = 0.1,
    confounders: Any = None,
    groups: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Marks:
    """Fit a copy of the selector on X and y, and mark the picks that pass ``fdr``.

    >>> from cohortsift.selection.score_selector import ScoreSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 20))
    >>> real_picks(ScoreSelector("r", k=3), X, X[:, 7] > 0).real.tolist()
    [True, False, False]
    """
    training = selector._training(X, y, None, confounders, groups)
    picks = copy(selector).fit_training(training).picks_
    return mark_real(selector, training, picks, fdr=fdr, seed=random_state, n_jobs=n_jobs)


def _decoys_ahead(is_decoy: NDArray[np.bool_], n_places: int) -> Picks:
    """For the first real variable in a ranking, the second, ...: how many decoys precede it."""
    reached = np.cumsum(is_decoy)[~is_decoy][:n_places]
    # A place that the ranking never reached has no evidence for it.
    unreached = np.arange(len(reached), n_places) + 1
    return np.concatenate([reached, np.maximum(unreached, is_decoy.sum())])


def _exchangeable_people(training: Training, conditioning: bool) -> list[NDArray[np.intp]]:
    """Pools of people whose rows lie in the same strata. Each is people by their rows."""
    n_rows = len(training.table)
    strata = np.zeros(n_rows, np.intp)
    if training.confounders is not None:
        strata = training.strata(conditioning).labels
    person = np.arange(n_rows) if training.groups is None else training.groups
    order = np.lexsort((strata, person))
    pools: dict[bytes, list[NDArray[np.intp]]] = {}
    for rows in np.split(order, np.flatnonzero(np.diff(person[order])) + 1):
        pools.setdefault(strata[rows].tobytes(), []).append(rows)
    return [np.array(people) for people in pools.values()]


class _Doubled:
    """A table's columns with a decoy for each. All decoys of a row come from one other row,
    so they are correlated among themselves as the originals are.

    Decoys stand ahead of their originals, and thus win ties.
    """

    def __init__(self, table: Table) -> None:
        self.original = table
        dense, packed = np.split(np.arange(table.shape[1]), [table.dense.shape[1]])
        #: For each column: the position of the original, and whether it is that one's decoy.
        self.source = np.concatenate([dense, dense, packed, packed])
        self.is_decoy = np.repeat([True, False] * 2, [len(dense)] * 2 + [len(packed)] * 2)
        mark = "~"
        while any(name.startswith(mark) for name in table.names):
            mark += "~"
        self.decoy_names = {name: mark + name for name in table.names}
        self._names = [
            self.decoy_names[table.names[position]] if decoy else table.names[position]
            for position, decoy in zip(self.source, self.is_decoy, strict=True)
        ]
        self._levels, self._labels = self.extended(table.levels), self.extended(table.labels)
        self._calls = None if table.packed is None else table.packed.copied()

    def extended(self, by_name: Any) -> dict[str, Any]:
        """A mapping from variables' names, with each decoy given what its original has."""
        own, decoys = {str(name): value for name, value in by_name.items()}, self.decoy_names
        return own | {decoys[name]: value for name, value in own.items() if name in decoys}

    def opinions(self, given: Any) -> Any:
        """Opinions, extended: keyed by name or an entry a column; one set or several."""
        if not isinstance(given, Mapping | pd.Series | pd.DataFrame):
            return self.extended(dict(zip(self.original.names, given, strict=True)))
        if all(isinstance(each, Mapping) or np.ndim(each) for _, each in given.items()):
            return {name: self.opinions(each) for name, each in given.items()}
        return self.extended(given)

    def table(self, donors: NDArray[np.intp]) -> Table:
        original, packed = self.original, None
        if original.packed is not None and self._calls is not None:
            data = np.concatenate([original.packed.take(donors).copied(), self._calls])
            packed = original.packed.of(data, len(donors))
        return Table(
            np.hstack([original.dense[donors], original.dense]),
            self._names,
            original.nominal[self.source],
            original.genotype[self.source],
            self._levels,
            self._labels,
            packed,
        )


def _for_doubled(selector: Selector, doubled: _Doubled, n_picks: int, forced: Picks) -> Selector:
    """The selector with room for as many decoys as picks, and no way to tell them apart."""
    settings, table = dict(vars(selector)), doubled.original
    if "k" in settings:
        settings["k"] = 2 * n_picks
    if "n_bootstraps" in settings:
        settings["n_bootstraps"] = min(settings["n_bootstraps"], _BOOTSTRAPS_A_ROUND)
    if len(forced):
        settings["forced"] = [table.names[position] for position in forced]
    for name in ("wording", "priors", "expected"):
        if not isinstance(settings.get(name), str | None):
            settings[name] = doubled.opinions(settings[name])
    if isinstance(matches := settings.get("concepts"), Matches):
        settings["concepts"] = replace(matches, rows=doubled.extended(matches.rows))
    if items := settings.get("items"):
        decoys = {doubled.decoy_names[n]: f"~{items[n]}" for n in table.names if n in items}
        settings["items"] = {**items, **decoys}
    if isinstance(bins := settings.get("bins"), Mapping):
        names = (table.names[position] for position in table.positions(bins))
        settings["bins"] = doubled.extended(dict(zip(names, bins.values(), strict=True)))
    return selector.changed(**settings)
