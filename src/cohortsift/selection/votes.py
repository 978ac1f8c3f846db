"""Running every criterion on the same bootstraps, and counting their picks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import InputError, counted, listing
from cohortsift.information.criteria import CRITERIA, criterion_named
from cohortsift.information.search import search
from cohortsift.selection.base import Training, checked_k
from cohortsift.selection.information import CountingSelector
from cohortsift.stats.sampling import draw_resamples

#: Bootstraps are searched side by side, as many as fit in about this many bytes.
_BATCH_BYTES = 64 << 20


@dataclass(frozen=True, repr=False, eq=False)
class Votes:
    """What ``vote`` returns. Variables that tie are ordered by relevance, then as in X."""

    names: Sequence[str]
    criteria: tuple[str, ...]
    k: int
    #: Criteria by bootstraps by depth: column positions in pick order.
    picks: NDArray[np.intp]
    #: Each variable's I(X;Y), averaged over the bootstraps.
    relevance: NDArray[np.float64]
    #: Whether each variable differs between rows in any bootstrap.
    varies: NDArray[np.bool_]

    @property
    def n_bootstraps(self) -> int:
        return int(self.picks.shape[1])

    @property
    def depth(self) -> int:
        return int(self.picks.shape[2])

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Variables by criteria: the bootstraps that put the variable in the top k."""
        top = self.picks[:, :, : self.k]
        return self._by_criteria([self._tally(picks) for picks in top])

    @cached_property
    def mean_ranks(self) -> pd.DataFrame:
        """Variables by criteria. Where a bootstrap does not pick it, its rank is depth + 1."""
        return self._by_criteria(self._mean_ranks)

    @cached_property
    def overall(self) -> list[str]:
        """Every variable's name, by its mean rank over all criteria and bootstraps."""
        return [self.names[position] for position in self.order()]

    def at_position(self, criterion: str) -> pd.DataFrame:
        """Variables by positions from 1: the bootstraps that picked the variable there."""
        picks = self.picks[self._number_of(criterion)]
        return pd.DataFrame(
            np.transpose([self._tally(column) for column in picks.T]),
            index=pd.Index(self.names, name="variable"),
            columns=pd.RangeIndex(1, self.depth + 1, name="position"),
        )

    def ranking(self, criterion: str, length: int | None = None) -> list[str]:
        """One criterion's majority vote: the first ``length`` names, or all.

        Each position goes to the remaining variable that the most bootstraps had picked by then;
        past the depth, variables follow by mean rank.
        """
        return [self.names[position] for position in self.order(criterion)[:length]]

    def order(self, criterion: str | None = None) -> NDArray[np.intp]:
        """``ranking``, or with no criterion ``overall``, as column positions."""
        if criterion is None:
            return self._by_mean_rank(self._mean_ranks.mean(axis=0))
        number = self._number_of(criterion)
        fallback = self._by_mean_rank(self._mean_ranks[number])
        votes = np.zeros(len(fallback))
        elected = []
        for picks in self.picks[number].T:
            votes += self._tally(picks)[fallback]
            elected.append(votes.argmax())
            votes[elected[-1]] = -np.inf
        return np.concatenate([fallback[elected], np.delete(fallback, elected)])

    def top_of_each_bootstrap(self) -> NDArray[np.intp]:
        """Bootstraps by k: the column positions with the best mean rank over the criteria."""
        lead = np.tile(np.arange(self.depth, 0, -1), len(self.criteria))
        tops = []
        for picks in self.picks.transpose(1, 0, 2):
            picked, which = np.unique(picks.ravel(), return_inverse=True)
            tops.append(picked[np.argsort(-np.bincount(which, lead), kind="stable")[: self.k]])
        return np.array(tops)

    def to_frame(self) -> pd.DataFrame:
        """``counts`` in the overall order, with the mean rank that gives that order."""
        return self.counts.assign(mean_rank=self._mean_ranks.mean(axis=0)).iloc[self.order()]

    def __repr__(self) -> str:
        table = self.to_frame().head(self.k).to_string(float_format="{:.1f}".format, max_rows=60)
        return f"Times in the top {self.k}, of {counted(self.n_bootstraps, 'bootstrap')}\n{table}"

    def _repr_html_(self) -> str:
        title = f"Times in the top {self.k}, of {self.n_bootstraps}"
        top = self.to_frame().head(self.k).rename_axis(index=None, columns=title)
        return str(top.to_html(float_format="{:.1f}".format, max_rows=60))

    @cached_property
    def _mean_ranks(self) -> NDArray[np.float64]:
        lead = np.tile(np.arange(self.depth, 0, -1), self.n_bootstraps)
        leads = [np.bincount(picks.ravel(), lead, len(self.names)) for picks in self.picks]
        return self.depth + 1 - np.array(leads) / self.n_bootstraps

    def _by_mean_rank(self, mean_ranks: NDArray[np.float64]) -> NDArray[np.intp]:
        return np.lexsort((-self.relevance.round(12), ~self.varies, mean_ranks.round(9)))

    def _tally(self, picks: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.bincount(picks.ravel(), minlength=len(self.names))

    def _by_criteria(self, figures: object) -> pd.DataFrame:
        index = pd.Index(self.names, name="variable")
        return pd.DataFrame(np.asarray(figures).T, index=index, columns=list(self.criteria))

    def _number_of(self, criterion: str) -> int:
        if criterion.lower() not in self.criteria:
            voted = listing(self.criteria, most=len(self.criteria))
            raise InputError(f'"{criterion}" did not vote. The votes are those of {voted}.')
        return self.criteria.index(criterion.lower())


def vote(
    X: Any,
    y: Any,
    k: int = 10,
    n_bootstraps: int = 100,
    confounders: Any = None,
    groups: Any = None,
    random_state: int | None = 0,
    *,
    nominal: Sequence[str | int] | None = None,
    sample_weight: Any = None,
    **options: Any,
) -> Votes:
    """Rank by each criterion in the same class-stratified bootstraps, and count the picks.

    ``groups`` names each row's person, who is then drawn whole. Other options:

    criteria : those that vote; all seven by default
    depth : how many variables each run picks; k by default
    half_samples : draw half the rows without replacement, in place of a bootstrap
    correct_bias : by default only where ``adjust`` is "condition"
    kind, forced, adjust, bins, missing, missing_calls, beta, capped, n_jobs : as for ``rank``

    >>> X = pd.DataFrame({"noise": [0, 1] * 20, "signal": [0] * 20 + [1] * 20})
    >>> votes = vote(X, X["signal"], k=1, n_bootstraps=25)
    >>> votes.overall, int(votes.counts.loc["signal", "jmi"])
    (['signal', 'noise'], 25)
    """
    criteria = options.pop("criteria", None)
    selector = VoteSelector(
        None, k, n_bootstraps, nominal=nominal, random_state=random_state, **options
    )
    return selector._vote(selector._training(X, y, sample_weight, confounders, groups), criteria)


@dataclass(repr=False, eq=False)
class VoteSelector(CountingSelector):
    """Select by one criterion's majority vote or, with no ``criterion``, by the overall ranking.

    The options are those of ``vote``. ``figures_`` has ``votes``, the share of runs that put the
    pick in the top k, and its ``mean_rank``.

    Attributes
    ----------
    votes_ : all the votes, as ``vote`` returns them
    bootstrap_picks_ : bootstraps by k: the column positions that each would pick alone

    >>> X = pd.DataFrame({"noise": [0, 1] * 20, "signal": [0] * 20 + [1] * 20})
    >>> VoteSelector(k=1).fit(X, X["signal"]).selected_
    ['signal']
    """

    criterion: str | None = None
    k: int = 10
    n_bootstraps: int = 100
    _: KW_ONLY
    depth: int | None = None
    half_samples: bool = False
    correct_bias: bool | None = None

    def _pick(self, training: Training) -> tuple[NDArray[np.intp], pd.DataFrame]:
        self.votes_ = votes = self._vote(training, self.criterion)
        self.bootstrap_picks_ = votes.top_of_each_bootstrap()
        picks = votes.order(self.criterion)[: votes.k]
        figures = {
            "votes": votes.counts.iloc[picks].mean(axis=1) / votes.n_bootstraps,
            "mean_rank": votes.mean_ranks.iloc[picks].mean(axis=1),
        }
        return picks, pd.DataFrame(figures)

    def _vote(self, training: Training, criteria: Sequence[str] | str | None) -> Votes:
        """Bins and strata are cut once, on all the rows."""
        table, depth = training.table, self.depth
        listed = (
            CRITERIA if criteria is None else [criteria] if isinstance(criteria, str) else criteria
        )
        voters = {
            str(name).lower(): criterion_named(name, beta=self.beta, capped=self.capped)
            for name in listed
        }
        if not voters:
            raise InputError("criteria is empty. Name at least one, or leave it out for all seven.")
        first = training.forced(self.forced)
        k = checked_k(self.k, table.shape[1], len(first))
        if depth is not None and not (isinstance(depth, Integral) and depth >= k):
            raise InputError(f"depth must be a whole number of at least k ({k}), not {depth!r}.")
        depth = min(depth or k, table.shape[1])
        times = draw_resamples(
            training.outcome.bootstrap_strata,
            self.n_bootstraps,
            groups=training.groups,
            half=self.half_samples,
            seed=self.random_state,
        )
        outcome, _, strata = adjusted = training.adjusted(self.adjust, self.random_state)
        corrected = strata is not None if self.correct_bias is None else self.correct_bias
        binned, voting = self._binned(training), list(voters.values())

        picks, relevance, varies = [], np.zeros(table.shape[1]), np.zeros(table.shape[1], bool)
        n_cells = (outcome.labels.max() + 1) * (1 if strata is None else strata.max() + 1)
        bytes_each = (
            binned.n_levels.sum() * (len(table) / 8 + 16 * n_cells)
            + 24 * table.shape[1] * min(len(voters) * depth, table.shape[1])
            + 16 * len(table)
        )
        batch = max(1, int(_BATCH_BYTES / bytes_each))
        for start in range(0, self.n_bootstraps, batch):
            drawn = times[start : start + batch]
            measures = self._measures(training, adjusted, binned, voting, corrected, drawn)
            picks.append(search(measures, voting, depth, first).picks)
            relevance += measures.relevance.sum(axis=0) / self.n_bootstraps
            varies |= measures.varies.any(axis=0)
        return Votes(
            table.names, tuple(voters), k, np.concatenate(picks, axis=1), relevance, varies
        )
