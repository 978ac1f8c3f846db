"""Any selector, refitted on resamples of the rows: selection frequencies and stability."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from cohortsift import checks
from cohortsift.cohort import Table
from cohortsift.cohort.costs import n_places
from cohortsift.errors import InputError
from cohortsift.information.threads import thread_count
from cohortsift.models.imputation import Imputations
from cohortsift.models.preparation import Preparation
from cohortsift.parallel import Cores
from cohortsift.selection.base import Selector, Training
from cohortsift.stats.sampling import draw_resamples

#: A stand-in is at least this correlated with a pick,
NEAR_EQUIVALENT = 0.6
#: and is chosen without the pick in at least this share of the resamples.
TAKES_TURNS = 0.05
#: The two are picked together in no more than this share of the resamples that have either.
MOST_TOGETHER = 0.5
MOST_STAND_INS = 3
Picks = NDArray[np.intp]
OnDone = Callable[[], object] | None


class Stability(NamedTuple):
    """1 if every resample picks the same set; about 0 if they pick at random."""

    #: This hides the method ``tuple.index``, which is not needed here.
    index: float  # type: ignore[assignment]
    low: float
    high: float


def stability(chosen: Any, *, n_variables: int | None = None) -> Stability:
    """Nogueira's index with its interval, from a table of resamples by variables: picked or not.

    See Nogueira, Sechidis and Brown, JMLR 18 (2018).
    Given ``n_variables``, the table may leave out those that were never picked.
    All NaN where it is undefined: for one resample, or if all variables or none are picked.

    >>> stability([[1, 1, 0, 0], [1, 1, 0, 0], [1, 1, 0, 0]])
    Stability(index=1.0, low=1.0, high=1.0)
    """
    picked = np.asarray(chosen, dtype=bool)
    n_resamples, n_variables = len(picked), n_variables or picked.shape[1]
    if n_resamples < 2 or picked.sum() in (0, n_resamples * n_variables):
        return Stability(math.nan, math.nan, math.nan)
    frequency = picked.mean(axis=0)
    shares = picked.sum(axis=1) / n_variables
    share = shares.mean()
    by_chance = share * (1 - share)
    index = 1 - picked.var(axis=0, ddof=1).sum() / n_variables / by_chance

    # Each resample's influence on the index, less the terms that are the same for all.
    agreement = picked @ frequency / n_variables - shares * share
    influence = 2 * (agreement + index * shares * (share - 0.5)) / by_chance
    margin = ndtri(0.975) * influence.std() / math.sqrt(n_resamples)
    return Stability(float(index), float(index - margin), float(min(1, index + margin)))


@dataclass(frozen=True, repr=False)
class Resampled:
    """What a selector picked in each resample."""

    table: Table
    #: The resamples that were fitted, by the names of the variables that were ever picked.
    chosen: pd.DataFrame
    #: By name, the item that a variable is one summary of. Those of one item count as one.
    items: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of_picks(cls, table: Table, picks: Iterable[Any]) -> "Resampled":
        """From the column positions picked in each resample."""
        picks = [np.asarray(each, dtype=np.intp) for each in picks]
        ever = np.unique(np.concatenate(picks))
        chosen = [np.isin(ever, each) for each in picks]
        names = [table.names[position] for position in ever]
        return cls(table, pd.DataFrame(np.array(chosen), columns=names))

    def by_item(self, items: Mapping[str, str]) -> "Resampled":
        """With a summary counted as picked wherever any of its item's was."""
        if not items:
            return self
        places = {name: items.get(name, name) for name in self.chosen}
        picked = self.chosen.T.groupby(places).any().T
        names = [*dict.fromkeys([*places, *(name for name in items if items[name] in picked)])]
        chosen = picked[[items.get(name, name) for name in names]].set_axis(names, axis=1)
        return replace(self, chosen=chosen, items=items)

    def _one_an_item(self, names: Iterable[str]) -> list[str]:
        firsts: dict[str, str] = {}
        for name in names:
            firsts.setdefault(self.items.get(name, name), name)
        return [*firsts.values()]

    def __repr__(self) -> str:
        return f"<Resampled: {self.n_resamples} resamples, stability {self.stability.index:.2f}>"

    @property
    def n_resamples(self) -> int:
        return len(self.chosen)

    @cached_property
    def frequency(self) -> pd.Series:
        """For every variable, in the table's order: the share of resamples that picked it."""
        everyone = pd.Index(self.table.names, name="variable")
        return self.chosen.mean().reindex(everyone, fill_value=0.0).rename("frequency")

    @cached_property
    def stability(self) -> Stability:
        """Nogueira's index with its 95% interval."""
        chosen = self.chosen[self._one_an_item(self.chosen.columns)]
        return stability(chosen.to_numpy(), n_variables=n_places(self.table.names, self.items))

    def stand_ins(self, picks: Iterable[str | int]) -> pd.DataFrame:
        """The near-equivalent variables that take turns with each pick. A row a pick:

        frequency : the share of resamples that chose the pick
        stand_ins : the names of the closest three that are not picks themselves, closest first
        correlations : theirs with the pick, without sign; canonical for a nominal variable
        frequency_with_stand_ins : the share of resamples that chose the pick or one of them
        """
        names = [self.table.names[position] for position in self.table.positions(picks)]
        often = self.chosen.columns[self.chosen.mean() >= TAKES_TURNS]
        chosen = self.chosen.reindex(columns=often.union(names), fill_value=False)
        spans = _spans(self.table.named(chosen.columns))
        rows, kept = [], {self.items.get(name, name) for name in names}
        for name in names:
            instead = chosen[~chosen[name]].sum() / self.n_resamples
            together = chosen[chosen[name]].sum() / self.n_resamples
            apart = together <= MOST_TOGETHER * (together[name] + instead)
            correlations = {
                other: _correlation(spans[name], spans[other])
                for other in instead.index[(instead >= TAKES_TURNS) & apart]
                if self.items.get(other, other) not in kept
            }
            near = [other for other, r in correlations.items() if r >= NEAR_EQUIVALENT]
            near.sort(key=correlations.__getitem__, reverse=True)
            near = self._one_an_item(near)[:MOST_STAND_INS]
            either = chosen[[name, *near]].any(axis=1).mean()
            rows.append((chosen[name].mean(), near, [correlations[each] for each in near], either))
        columns = ["frequency", "stand_ins", "correlations", "frequency_with_stand_ins"]
        return pd.DataFrame(rows, index=pd.Index(names, name="variable"), columns=columns)


def _spans(table: Table) -> dict[str, NDArray[np.float64]]:
    """For each variable, an orthonormal basis of its centred terms."""
    preparation = replace(Preparation.fit(table), clip=np.inf)
    terms = preparation.transform(table)
    spans = {}
    for position, name in enumerate(table.names):
        basis, sizes, _ = np.linalg.svd(terms[:, preparation.terms_of([position])], False)
        spans[name] = basis[:, sizes > 1e-6]
    return spans


def _correlation(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    overlap = one.T @ other
    return min(1.0, float(np.linalg.norm(overlap, 2))) if overlap.size else 0.0


def resample(
    selector: Selector,
    training: Training,
    n_resamples: int = 100,
    *,
    half: bool = False,
    seed: int | None = 0,
    cores: Cores | None = None,
    on_done: OnDone = None,
    imputations: Imputations | None = None,
    meanwhile: Callable[[], object] = object,
    on_all: Selector | None = None,
) -> Resampled:
    """Repeat the selection, strata and tuning included, on each resample.

    ``on_done`` is called, in the caller's thread, once for each. The resamples take any
    ``imputations`` of the rows in turn. ``on_all`` is the selector's fit to all rows, if at hand.
    """
    draws = draw_resamples(
        training.outcome.bootstrap_strata, n_resamples, groups=training.groups, half=half, seed=seed
    )

    def imputed(drawn: Training, rows: Picks, number: int) -> Training:
        if not imputations:
            return drawn
        one = imputations.only(number % imputations.count)
        return replace(drawn, table=one.stacked(training.table, rows))

    with checks.quietly():
        pick = selector.picker(imputed(training, np.arange(len(training.table)), 0), on_all)

    def picks_in(number: int) -> Picks:
        drawn = replace(training, sample_weight=training.weights * draws[number])
        rows = np.flatnonzero(draws[number])
        drawn = imputed(drawn.take(rows), rows, number)
        if not drawn.outcome.varies(drawn.weights):
            raise InputError("The outcome is the same in all of its rows.")
        return pick(drawn)

    fitted = fit_each(picks_in, n_resamples, "resamples", cores or Cores(), on_done, meanwhile)
    return Resampled.of_picks(training.table, fitted)


def resample_selector(
    selector: Selector,
    X: Any,
    y: Any,
    *,
    n_bootstraps: int = 100,
    half_samples: bool = False,
    confounders: Any = None,
    groups: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Resampled:
    """How often a selector picks each variable over class-stratified bootstraps of X and y.

    >>> from cohortsift.selection.score_selector import ScoreSelector
    >>> from cohortsift.simulate import simulate_pain
    >>> cohort = simulate_pain()
    >>> X, y = cohort.candidates, cohort.data["persistent_pain"]
    >>> resampled = resample_selector(ScoreSelector("r", k=10), X, y, n_bootstraps=20)
    >>> resampled.frequency[["pain_worst", "home_pet"]].to_dict()
    {'pain_worst': 1.0, 'home_pet': 0.0}
    """
    training = selector._training(X, y, None, confounders, groups)
    cores = Cores(thread_count(n_jobs))
    return resample(
        selector, training, n_bootstraps, half=half_samples, seed=random_state, cores=cores
    )


def fit_each(
    fit: Callable[[int], Picks],
    count: int,
    plural: str,
    cores: Cores,
    on_done: OnDone,
    meanwhile: Callable[[], object] = object,
) -> Sequence[Picks]:
    """``fit(0)``, ``fit(1)``, ... silently, less those whose rows are refused.

    ``on_done`` is called, in the caller's thread, once for each.
    """
    tasks = [partial(_attempt, fit, number) for number in range(count)]
    found = cores.run(tasks, lambda *_: on_done and on_done(), meanwhile)
    refusals = [each for each in found if isinstance(each, InputError)]
    if len(refusals) == len(found):
        raise refusals[0]
    if refusals:
        checks.warn(
            "failed-fits",
            f"{len(refusals)} of the {len(found)} {plural} could not be fitted, and are left out. "
            f"The first said: {refusals[0]}",
        )
    return [each for each in found if not isinstance(each, InputError)]


def _attempt(fit: Callable[[int], Picks], number: int) -> Picks | InputError:
    try:
        with checks.quietly():
            return fit(number)
    except InputError as refusal:
        return refusal
