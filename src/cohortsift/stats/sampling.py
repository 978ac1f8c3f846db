"""How some rows were sampled, and so how a figure from them would vary from sample to sample."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from cohortsift.errors import InputError
from cohortsift.stats.metrics import Floats

Labels = NDArray[np.intp]
#: A survey with more sampling units than this is bootstrapped so many times, not jackknifed.
MOST_REPLICATES = 200
_FEWEST_DRAWS, _MOST_DRAWS, _MOST_DRAWN_ROWS = 150, 400, 2_000_000


@dataclass(frozen=True)
class Survey:
    """A design, with an entry a row. Units are numbered across all the strata."""

    weights: Floats
    strata: Labels
    units: Labels

    def take(self, rows: NDArray[Any]) -> "Survey":
        return Survey(self.weights[rows], self.strata[rows], self.units[rows])


@dataclass(frozen=True)
class Sampling:
    #: Each row's person or sampling unit, numbered from 0.
    units: Labels
    #: The classes whose sizes a bootstrap keeps.
    classes: Labels
    seed: int = 0
    #: For a survey: each unit's stratum.
    strata: Labels | None = None

    @classmethod
    def of(
        cls, classes: Labels, groups: Labels | None, survey: Survey | None = None, seed: int = 0
    ) -> Self:
        keys = survey.units if survey else np.arange(len(classes)) if groups is None else groups
        _, first, units = np.unique(keys, return_index=True, return_inverse=True)
        return cls(units, classes, seed, _collapsed(survey.strata[first]) if survey else None)

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @property
    def freedom(self) -> int:
        return max(self.n_units - (1 if self.strata is None else int(self.strata.max()) + 1), 1)

    def errors(self, influence: Floats, rows: Labels) -> Floats:
        """Each unit's total influence on a figure. The squares sum to its linearised variance."""
        totals = np.bincount(self.units[rows], influence, self.n_units)
        if self.strata is None:
            return totals.astype(float)
        sizes = np.bincount(self.strata)[self.strata]
        centred = totals - np.bincount(self.strata, totals)[self.strata] / sizes
        return np.asarray(centred * np.sqrt(sizes / np.maximum(sizes - 1, 1)))

    def covariance_root(self, influences: Floats) -> Floats:
        """From influences as rows by figures, a matrix R whose RᵀR is the figures' covariance."""
        strata = np.zeros(self.n_units, np.intp) if self.strata is None else self.strata
        totals, sizes = _summing(self.units) @ influences, np.bincount(strata)[strata, None]
        centred = totals - (_summing(strata) @ totals)[strata] / sizes
        return np.asarray(centred * np.sqrt(sizes / np.maximum(sizes - 1, 1)))

    @cached_property
    def draws(self) -> NDArray[Any]:
        """Replicates by rows: the factor on each row's weight."""
        if self.strata is not None:
            return self._replicates[0][:, self.units]
        count = int(np.clip(_MOST_DRAWN_ROWS // len(self.units), _FEWEST_DRAWS, _MOST_DRAWS))
        return draw_resamples(self.classes, count, groups=self.units, seed=self.seed)

    def replicated_errors(self, figures: Floats) -> Floats:
        """The same as ``errors``, from a survey's figure and then that of each replicate."""
        return np.asarray(np.nan_to_num(figures[1:] - figures[0]) * np.sqrt(self._replicates[1]))

    @cached_property
    def _replicates(self) -> tuple[Floats, Floats]:
        """The stratified jackknife, or Rao and Wu's bootstrap; and what each replicate counts."""
        assert self.strata is not None
        sizes = np.bincount(self.strata)[self.strata]
        growth = sizes / np.maximum(sizes - 1, 1)
        if self.n_units <= MOST_REPLICATES:
            factors = np.where(self.strata[:, None] == self.strata, growth, 1)
            return factors * (1 - np.eye(self.n_units)), 1 / growth
        random, times = np.random.default_rng(self.seed), np.zeros((MOST_REPLICATES, self.n_units))
        for stratum in range(self.strata.max() + 1):
            size = (members := self.strata == stratum).sum()
            times[:, members] = random.multinomial(size - 1, np.ones(size) / size, len(times))
        return times * growth, np.full(len(times), 1 / len(times))


def draw_resamples(
    y: NDArray[Any],
    n_resamples: int,
    *,
    groups: NDArray[Any] | None = None,
    half: bool = False,
    seed: int | None = 0,
) -> NDArray[np.int32]:
    """How often each row is drawn: resamples by rows.

    People are drawn, each with all their rows, from among those whose rows have the same set of
    classes, so that every resample has every class. A bootstrap draws as many as there are, with
    replacement; ``half`` draws half of them, rounded up, without. Asking for more resamples
    leaves the earlier ones as they were.

    >>> times = draw_resamples(np.array([0, 0, 0, 1, 1]), 2)
    >>> times[:, :3].sum(axis=1), times[:, 3:].sum(axis=1)
    (array([3, 3]), array([2, 2]))
    """
    if not isinstance(n_resamples, Integral) or n_resamples < 1:
        raise InputError(
            f"The number of bootstraps must be a whole number of at least 1, not {n_resamples!r}."
        )
    person = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    pools = _people_by_classes(person, np.unique(y, return_inverse=True)[1])
    random = np.random.default_rng(seed)
    times = np.zeros((n_resamples, person.max() + 1), np.int32)
    for resample in times:
        for pool in pools:
            size = len(pool)
            if half:
                resample[random.choice(pool, (size + 1) // 2, replace=False, shuffle=False)] = 1
            else:
                resample[pool] = np.bincount(random.integers(size, size=size), minlength=size)
    return times if groups is None else times.take(person, axis=1)


def _people_by_classes(person: NDArray[np.intp], y: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    has_class = np.zeros((y.max() + 1, person.max() + 1), bool)
    has_class[y, person] = True
    order = np.lexsort(has_class)
    changes = np.flatnonzero(np.diff(has_class[:, order]).any(axis=0)) + 1
    return np.split(order, changes)


def _summing(labels: Labels) -> "scipy.sparse.csr_array":
    return scipy.sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def _collapsed(strata: Labels) -> Labels:
    """Strata of one unit have no variance, so they are pooled. One alone joins the smallest.

    >>> _collapsed(np.array([4, 4, 5, 6])), _collapsed(np.array([4, 4, 4, 5, 6, 6]))
    (array([1, 1, 0, 0]), array([0, 0, 0, 1, 1, 1]))
    """
    _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    lonely = sizes[strata] == 1
    into = np.where(sizes > 1, sizes, np.inf).argmin() if lonely.sum() == 1 else -1
    return np.asarray(np.unique(np.where(lonely, into, strata), return_inverse=True)[1])
