"""Cutting the confounders into strata."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import InputError, counted, listing
from cohortsift.stats.confounders import Confounder, Score, confounders_of
from cohortsift.stats.metrics import weighted_aurocs

#: A stratum with fewer rows than this is thin.
THIN = 5
#: Up to this many combinations of categories are strata as they stand: (balancing, conditioning).
MOST_COMBINATIONS = (32, 12)
#: How many strata a score is cut into, at most: (balancing, conditioning).
SCORE_STRATA = (10, 5)

ROWS_A_STRATUM = 20
_RARER_CLASS_A_STRATUM = 2
#: A score that reaches this AUROC leaves next to no cases and controls alike enough to compare.
_SEPARATING_AUROC = 0.999


@dataclass(frozen=True)
class _Combinations:
    """A cell for each combination of categories."""

    def cells(self, confounders: Sequence[Confounder]) -> NDArray[np.intp]:
        codes, shape = [each.codes for each in confounders], [each.n_codes for each in confounders]
        return np.asarray(np.ravel_multi_index(codes, shape, mode="clip"))


@dataclass(frozen=True)
class _ScoreBands:
    """A cell for each band of the score. Rows with a missing value have bands of their own."""

    score: Score
    #: For complete rows, then for the others: the cuts along each score.
    cuts: Sequence[Sequence[NDArray[np.float64]]]
    #: By confounder's position: the class of each category that has one only, else -1.
    lone_class: dict[int, NDArray[np.intp]]

    def cells(self, confounders: Sequence[Confounder]) -> NDArray[np.intp]:
        scores, incomplete = self.score.of(confounders), _incomplete(confounders)
        cells = incomplete.astype(np.intp)
        for rows, cuts in zip((~incomplete, incomplete), self.cuts, strict=True):
            for score, cuts_along in zip(scores, cuts, strict=True):
                bands = np.searchsorted(cuts_along, score[rows])
                cells[rows] = cells[rows] * max(SCORE_STRATA) + bands
        lone = _class_given_away(confounders, self.lone_class)
        return np.where(lone < 0, cells, -1 - lone)


@dataclass(frozen=True)
class Strata:
    """Strata cut on some training rows."""

    #: Each row's stratum, numbered from 0. A dropped stratum keeps its number.
    labels: NDArray[np.intp]
    #: For each stratum, whether it has the classes to compare. The rest are dropped.
    kept: NDArray[np.bool_]
    #: How many thin strata were merged into others.
    n_merged: int
    #: How many rows have a missing confounder value.
    n_missing: int
    _confounders: Sequence[Confounder]
    _rule: _Combinations | _ScoreBands
    _stratum_of_cell: dict[int, int]

    @property
    def n_strata(self) -> int:
        """How many strata are used."""
        return int(self.kept.sum())

    @property
    def n_dropped(self) -> int:
        return int((~self.kept).sum())

    @property
    def n_dropped_rows(self) -> int:
        return int((~self.kept[self.labels]).sum())

    def assign(self, confounders: pd.DataFrame) -> NDArray[np.intp]:
        """The strata of other rows; -1 for a row that fits none, such as one from a new site."""
        read = [each.in_frame(confounders) for each in self._confounders]
        cells, places = np.unique(self._rule.cells(read), return_inverse=True)
        labels = np.array([self._stratum_of_cell.get(cell, -1) for cell in cells], np.intp)[places]
        for each in read:
            if each.levels is not None:
                labels[each.values < 0] = -1
        return labels

    def describe(self) -> list[str]:
        """Plain sentences on how the strata were made, and what was merged or dropped."""
        names = listing((each.name for each in self._confounders), most=10)
        strata = counted(self.n_strata, "stratum", "strata")
        sentences = [
            f"The categories of {names} gave {strata}."
            if isinstance(self._rule, _Combinations)
            else f"A score fitted from {names} was cut into {strata}."
        ]
        if self.n_merged:
            thin = counted(self.n_merged, "stratum", "strata")
            sentences.append(f"Merged into others: {thin} of fewer than {THIN} rows.")
        if self.n_dropped:
            sentences.append(
                f"Dropped for lack of a class: {counted(self.n_dropped, 'stratum', 'strata')} "
                f"with {self.n_dropped_rows:,} of the {len(self.labels):,} rows."
            )
        if self.n_missing:
            sentences.append(
                "Stratified apart from the rest: "
                f"{counted(self.n_missing, 'row')} with a missing confounder value."
            )
        return sentences


def stratify(
    confounders: pd.DataFrame,
    y: NDArray[np.intp],
    sample_weight: NDArray[np.float64] | None = None,
    *,
    conditioning: bool = False,
) -> Strata:
    """Cut strata: a few categories as they stand, and otherwise bands of a fitted score.

    ``y`` numbers the classes from 0. Weights count as repeated rows. It never warns.

    >>> sites = pd.DataFrame({"site": ["north"] * 6 + ["south"] * 6 + ["east"] * 2})
    >>> for sentence in stratify(sites, np.array([0, 1] * 6 + [1, 1])).describe():
    ...     print(sentence)
    The categories of "site" gave 2 strata.
    Dropped for lack of a class: 1 stratum with 2 of the 14 rows.
    """
    y = np.asarray(y, dtype=np.intp)
    weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    # Weights that sum to 1 must not make the cohort look like a single row.
    weights = weights / min(1, weights[weights > 0].mean())
    read = confounders_of(confounders)
    for each in read:
        _refuse_if_determining(each, y, weights)

    rule: _Combinations | _ScoreBands = _Combinations()
    if not _few_combinations(read, MOST_COMBINATIONS[conditioning]):
        rule = _score_bands(read, y, weights, SCORE_STRATA[conditioning])
    cells, cell_of_row = np.unique(rule.cells(read), return_inverse=True)
    counts = class_counts(cell_of_row, y, weights)
    classes_needed = 2 if conditioning else max(2, counts.shape[1])
    usable = (counts > 0).sum(axis=1) >= classes_needed
    if not usable.any():
        raise _no_overlap(read, counts.shape[1])

    incomplete = _incomplete(read)
    apart = np.bincount(cell_of_row, incomplete) > 0
    survivors, stratum_of_cell = np.unique(_merged(counts, usable & ~apart), return_inverse=True)
    return Strata(
        labels=stratum_of_cell[cell_of_row],
        kept=usable[survivors],
        n_merged=len(cells) - len(survivors),
        n_missing=int(incomplete.sum()),
        _confounders=[replace(each, values=np.empty(0)) for each in read],
        _rule=rule,
        _stratum_of_cell=dict(zip(cells.tolist(), stratum_of_cell.tolist(), strict=True)),
    )


def class_counts(
    cells: NDArray[np.intp], y: NDArray[np.intp], weights: NDArray[np.float64], n_cells: int = 0
) -> NDArray[Any]:
    n_classes, n_cells = int(y.max()) + 1, n_cells or int(cells.max()) + 1
    return np.bincount(cells * n_classes + y, weights, n_cells * n_classes).reshape(n_cells, -1)


def _incomplete(confounders: Sequence[Confounder]) -> NDArray[np.bool_]:
    return np.asarray(np.any([each.missing for each in confounders], axis=0))


def _few_combinations(confounders: Sequence[Confounder], most: int) -> bool:
    if not 0 < math.prod(each.n_codes for each in confounders) < 2**62:
        return False
    complete = ~_incomplete(confounders)
    return len(np.unique(_Combinations().cells(confounders)[complete])) <= most


def _score_bands(
    confounders: Sequence[Confounder], y: NDArray[np.intp], weights: NDArray[np.float64], most: int
) -> _ScoreBands:
    # A category with one class is set apart: in a band with others it would confound them.
    lone_class = {}
    for position, each in enumerate(confounders):
        if each.levels is not None:
            present = class_counts(each.codes, y, weights, each.n_codes) > 0
            lone_class[position] = np.where(present.sum(axis=1) == 1, present.argmax(axis=1), -1)
    comparable = (_class_given_away(confounders, lone_class) < 0) & (weights > 0)
    if not comparable.any():
        raise _no_overlap(confounders, int(y.max()) + 1)
    score = Score.fit(confounders, y, weights * comparable)
    scores = score.of(confounders)
    if len(scores) == 1 and weighted_aurocs(y, scores[0], comparable[None]) >= _SEPARATING_AUROC:
        raise _no_overlap(confounders, 2)

    class_sizes = np.bincount(y, weights * comparable)
    supported = min(class_sizes.sum() / ROWS_A_STRATUM, class_sizes.min() / _RARER_CLASS_A_STRATUM)
    n_strata = min(most, max(2, supported))
    incomplete, cuts = _incomplete(confounders), []
    for rows in (comparable & ~incomplete, comparable & incomplete):
        share = weights[rows].sum() / class_sizes.sum()
        n_bands = math.ceil((n_strata * share) ** (1 / len(scores)) - 1e-9)
        cuts.append([equal_cuts(each[rows], weights[rows], n_bands) for each in scores])
    return _ScoreBands(score, cuts, lone_class)


def _class_given_away(
    confounders: Sequence[Confounder], lone_class: dict[int, NDArray[np.intp]]
) -> NDArray[np.intp]:
    """For each row in a category that has one class only, that class; -1 for the others."""
    found = np.full(len(confounders[0].values), -1, np.intp)
    for position, classes in lone_class.items():
        found = np.maximum(found, classes[confounders[position].codes])
    return found


def equal_cuts(
    score: NDArray[np.float64], weights: NDArray[np.float64], n_bands: int
) -> NDArray[np.float64]:
    """The upper ends of all bands but the last, with equal weight in each."""
    if n_bands < 2:
        return np.empty(0)
    order = np.argsort(score)
    below = np.cumsum(weights[order])
    # A hair low, so that rounding in the weights cannot move a cut by a row.
    targets = below[-1] * (np.arange(1, n_bands) / n_bands - 1e-10)
    return np.asarray(score[order[np.searchsorted(below, targets)]], float)


def _merged(counts: NDArray[Any], mergeable: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The cell that each cell ends up in: a thin one joins the one most like it in class shares."""
    counts, into = counts.copy(), np.arange(len(counts))
    remaining = list(np.flatnonzero(mergeable))
    while len(remaining) > 1:
        sizes = counts[remaining].sum(axis=1)
        if sizes.min() >= THIN:
            break
        thin = remaining.pop(int(sizes.argmin()))
        shares = counts[remaining] / counts[remaining].sum(axis=1, keepdims=True)
        nearest = remaining[np.abs(shares - counts[thin] / sizes.min()).sum(axis=1).argmin()]
        counts[nearest] += counts[thin]
        into[into == thin] = nearest
    return into


def _refuse_if_determining(
    confounder: Confounder, y: NDArray[np.intp], weights: NDArray[np.float64]
) -> None:
    known = ~confounder.missing & (weights > 0)
    if weights @ known < weights.sum() / 2:
        return
    if confounder.levels is not None:
        present = class_counts(confounder.codes, y, weights * known) > 0
        if present.sum(axis=1).max() > 1 or present.any(axis=0).sum() < 2:
            return
        verdict = "is the outcome" if present.sum(axis=0).max() == 1 else "determines the outcome"
    else:
        by_class = [confounder.values[known & (y == each)] for each in range(y.max() + 1)]
        ranges = np.array(sorted((each.min(), each.max()) for each in by_class if len(each)))
        if len(ranges) < 2 or (ranges[:-1, 1] >= ranges[1:, 0]).any():
            return
        verdict = "determines the outcome"
    raise InputError(
        f'The confounder "{confounder.name}" {verdict}: its value tells the class of every row, '
        "so nothing is left to compare. Take it out of the confounders."
    )


def _no_overlap(confounders: Sequence[Confounder], n_classes: int) -> InputError:
    return InputError(
        f"Adjusting for {listing(each.name for each in confounders)} leaves no stratum with "
        f"{'both classes' if n_classes == 2 else 'every class'}: the confounders determine the "
        "outcome, or the rows are too few for them. Use fewer or coarser confounders."
    )
