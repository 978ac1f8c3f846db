"""Ranking variables by an information criterion."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import InputError, counted
from cohortsift.information.bias import row_units
from cohortsift.information.binning import DEFAULT_BINS, Binned, Bins, bin_table
from cohortsift.information.criteria import Criterion, criterion_named
from cohortsift.information.layout import lay_out
from cohortsift.information.measures import ROUNDING, Measures
from cohortsift.information.search import Bonus, search
from cohortsift.information.threads import thread_count
from cohortsift.selection.base import Adjusted, Training, checked_k
from cohortsift.selection.estimator import AnyOutcomeSelector
from cohortsift.wording import EncoderSpec, similarity_of

_BINNING_OPTIONS = ("bins", "missing", "missing_calls", "n_jobs")


@dataclass(frozen=True, repr=False, eq=False)
class Ranking:
    """Variables in pick order, with the figures of each step in bits."""

    #: Such as "JMI", and its score.
    criterion: str
    formula: str
    indices: NDArray[np.intp]
    names: list[str]
    scores: NDArray[np.float64]
    #: I(X;Y), with any wording.
    relevance: NDArray[np.float64]
    #: What the pick repeats of the earlier ones. Below zero, they say more together than apart.
    redundancy: NDArray[np.float64]
    #: Each pick's place among all the variables by relevance alone, from 1.
    relevance_rank: NDArray[np.intp]
    #: The inner edges of every column that was cut into bins.
    bins: dict[str, NDArray[np.float64]]

    def to_frame(self) -> pd.DataFrame:
        """A row a step."""
        columns = {
            "variable": self.names,
            "relevance": self.relevance,
            "redundancy": self.redundancy,
            "score": self.scores,
            "relevance_rank": self.relevance_rank,
        }
        return pd.DataFrame(columns, index=pd.RangeIndex(1, len(self) + 1, name="rank"))

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        table = self.to_frame().to_string(float_format="{:.4f}".format, max_rows=60)
        return f"{self.criterion} = {self.formula}, in bits\n{table}"

    def _repr_html_(self) -> str:
        steps = self.to_frame().rename_axis(index=None, columns=self.criterion)
        return str(steps.to_html(float_format="{:.4f}".format, max_rows=60))


def rank(
    X: Any,
    y: Any,
    criterion: str = "jmi",
    k: int = 10,
    *,
    nominal: Sequence[str | int] | None = None,
    sample_weight: Any = None,
    confounders: Any = None,
    **options: Any,
) -> Ranking:
    """Pick ``k`` variables one at a time. Ties go to the earlier column.

    ``X`` is an array or a DataFrame, and ``y`` has two or more classes. ``sample_weight`` counts
    as repeated rows. The other options are those of ``InformationSelector``.

    >>> X = pd.DataFrame({"a": [0, 0, 1, 1], "copy": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    >>> ranking = rank(X, [0, 1, 2, 3], "mrmr", k=3)
    >>> ranking.names, ranking.scores.round(3)
    (['a', 'b', 'copy'], array([1. , 1. , 0.5]))
    """
    selector = InformationSelector(criterion, k, nominal=nominal, **options)
    return selector._rank(selector._training(X, y, sample_weight, confounders, None))


@dataclass(repr=False, eq=False, kw_only=True)
class CountingSelector(AnyOutcomeSelector):
    """The options and the counting that a ranking and a vote share."""

    bins: Bins = DEFAULT_BINS
    missing: str = "level"
    missing_calls: str = "impute"
    beta: float = 1.0
    capped: bool = True
    n_jobs: int | None = None

    def _binned(self, training: Training) -> Binned:
        options = {name: getattr(self, name) for name in _BINNING_OPTIONS}
        return bin_table(training.table, weights=training.sample_weight, **options)

    def _measures(
        self,
        training: Training,
        adjusted: Adjusted,
        binned: Binned,
        criteria: Sequence[Criterion],
        correct_bias: bool,
        resamples: NDArray[np.int32] | None = None,
    ) -> Measures:
        layout = lay_out(adjusted.outcome.labels, adjusted.weights, adjusted.strata, resamples)
        weights = layout.row_weight
        # How many real rows each of the adjusting weights stands for.
        repeats = (
            np.where(weights > 0, weights, 1) if self.adjust == "subsample" else training.weights
        )
        return Measures(
            binned.columns,
            layout,
            thread_count(self.n_jobs),
            row_units(weights, repeats, resamples) if correct_bias else None,
            correct_mutual=any(each.uses_mutual for each in criteria),
        )


@dataclass(repr=False, eq=False)
class InformationSelector(CountingSelector):
    """Select ``k`` variables by an information criterion.

    Parameters
    ----------
    criterion : "mim", "mrmr", "mifs", "jmi", "cmim", "icap" or "disr"
    k : how many variables to pick, forced ones included
    kind : "continuous", "ordinal" or "survival", which is cut into ranges; by default y is classes
    nominal : the columns whose numbers are labels; text is always nominal
    forced : columns that are picked first, and count as redundancy for the rest
    adjust : how to adjust for confounders: "balance", "subsample" or "condition"
    correct_bias : take from each information its mean under permutation
    bins : a number of quantile bins, or for some columns a number or the inner edges
    missing, missing_calls : "level" or "impute"; for answers, and for genotypes
    beta : the weight of redundancy in MIFS
    capped : whether CMIM is capped at I(X;Y), as Fleuret's algorithm is
    wording, outcome_wording, encoder, alpha : add ``alpha`` times the similarity of the texts
    n_jobs : the most threads to use; by default numba's thread count
    random_state : the seed of ``adjust="subsample"``

    Attributes
    ----------
    ranking_ : the steps, as ``rank`` returns them

    >>> X = pd.DataFrame({"site": ["a", "b", "a", "b"], "pain": [1, 1, 7, 9]})
    >>> InformationSelector("jmi", k=1).fit(X, [0, 0, 1, 1]).selected_
    ['pain']
    """

    criterion: str = "jmi"
    k: int = 10
    _: KW_ONLY
    correct_bias: bool = False
    wording: Mapping[str, str] | None = None
    outcome_wording: Sequence[str] | str | None = None
    encoder: EncoderSpec = None
    alpha: float | None = None

    def _pick(self, training: Training) -> tuple[NDArray[np.intp], pd.DataFrame]:
        self.ranking_ = self._rank(training)
        return self.ranking_.indices, self.ranking_.to_frame()[["relevance", "redundancy", "score"]]

    def _rank(self, training: Training) -> Ranking:
        table = training.table
        criterion = criterion_named(self.criterion, beta=self.beta, capped=self.capped)
        forced = training.forced(self.forced)
        k = checked_k(self.k, table.shape[1], len(forced))
        bonus = self._wording_bonus(table.names)
        adjusted = training.adjusted(self.adjust, self.random_state)
        binned = self._binned(training)
        measures = self._measures(training, adjusted, binned, [criterion], self.correct_bias)
        picks, scores, redundancy = (
            figures[0, 0] for figures in search(measures, [criterion], k, forced, bonus)
        )
        relevance = measures.relevance[0] + (bonus.relevance * measures.varies[0] if bonus else 0)
        n_above = np.searchsorted(np.sort(-relevance), -relevance[picks] - ROUNDING)
        names = [table.names[pick] for pick in picks]
        return Ranking(
            criterion.title,
            criterion.formula,
            picks,
            names,
            scores,
            relevance[picks],
            redundancy,
            n_above + 1,
            binned.edges,
        )

    def _wording_bonus(self, names: Sequence[str]) -> Bonus | None:
        alpha = self.alpha
        if alpha is None and self.wording:
            checks.warn(
                "idle-option", "wording has no effect on a criterion without alpha, its weight."
            )
        if alpha is not None and not (isinstance(alpha, Real) and 0 <= float(alpha) < inf):
            raise InputError(f"alpha must be a number of at least 0, not {alpha!r}.")
        if not alpha:
            return None
        similarity = similarity_of(names, self.wording, self.outcome_wording, self.encoder)
        if not similarity.has_text.any():
            raise InputError(
                f"alpha weighs the wording, but wording has no text for any of the "
                f"{counted(len(names), 'column')}. Pass wording={{column: text}}, or no alpha."
            )
        if np.isnan(similarity.relevance).all():
            raise InputError("alpha needs outcome_wording: say what the outcome is, in words.")
        return Bonus(
            alpha * _neutral_without_text(similarity.relevance),
            lambda pick: alpha * _neutral_without_text(similarity.to_question(pick), but=pick),
        )


def _neutral_without_text(
    cosines: NDArray[np.float64], but: int | None = None
) -> NDArray[np.float64]:
    """A column with no text is as similar as the average column, so it neither gains nor loses."""
    known = ~np.isnan(cosines)
    if but is not None:
        known[but] = False
    return np.where(known, cosines, cosines[known].mean() if known.any() else 0.0)
