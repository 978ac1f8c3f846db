"""Confounder columns as numbers, and the score that sums them up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import InputError
from cohortsift.stats.logistic import LogisticLoss
from cohortsift.stats.newton import minimise

#: A column of numbers with at most this many values is read as categories.
FEW_VALUES = 10
MOST_CATEGORIES = 200

_CLIP = 4.0
#: A square's term is shrunk by this before the ridge, so a bend needs more evidence than a slope.
_SQUARE_SCALE = 0.25
_RIDGE = 1.0


@dataclass(frozen=True)
class Confounder:
    """One column. Categories are held as positions in ``levels``; NaN is a missing value."""

    name: Any
    values: NDArray[np.float64]
    #: None for a continuous column.
    levels: pd.Index | None = None

    @classmethod
    def of(cls, column: pd.Series) -> "Confounder":
        column = column.infer_objects() if column.dtype == object else column
        if column.dtype.kind in "iufMm":
            numbers = _numbers(column)
            if len(pd.unique(numbers[~np.isnan(numbers)])) > FEW_VALUES:
                return cls(column.name, numbers)
        codes, levels = pd.factorize(column, sort=True)
        if len(levels) > MOST_CATEGORIES:
            raise InputError(
                f'The confounder "{column.name}" has {len(levels):,} categories; the limit is '
                f"{MOST_CATEGORIES}. Group them or, if it is a number, correct the text in it."
            )
        return cls(column.name, np.where(codes < 0, np.nan, codes), pd.Index(levels, dtype=object))

    def in_frame(self, frame: pd.DataFrame) -> "Confounder":
        """The same confounder for other rows. A category that is new gets position -1."""
        if self.name not in frame:
            raise InputError(f'The confounder "{self.name}" is not in the data.')
        column = frame[self.name]
        if self.levels is None:
            return Confounder(self.name, _numbers(column))
        codes = self.levels.get_indexer(column.astype(object))
        return Confounder(self.name, np.where(column.isna(), np.nan, codes), self.levels)

    @property
    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    @property
    def n_codes(self) -> int:
        """How many values ``codes`` can take."""
        return 0 if self.levels is None else len(self.levels) + 1

    @property
    def codes(self) -> NDArray[np.intp]:
        """For categories: each row's, with a missing value as the last."""
        return np.where(self.missing, self.n_codes - 1, self.values).astype(np.intp)


def confounders_of(frame: pd.DataFrame) -> list[Confounder]:
    if not frame.shape[1]:
        raise InputError("The table of confounders has no columns. Name one, or pass None.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f'The confounder "{repeated}" is given twice. Give it once.')
    return [Confounder.of(column) for _, column in frame.items()]


def _numbers(column: pd.Series) -> NDArray[np.float64]:
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    try:
        numbers: NDArray[np.float64] = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f'The confounder "{column.name}" has text among its numbers.') from None
    if np.isinf(numbers).any():
        raise InputError(
            f'The confounder "{column.name}" has infinite values (inf). '
            "Correct them, or leave them empty."
        )
    return numbers


@dataclass(frozen=True)
class Score:
    """The log odds of being a case, fitted from the confounders by ridge logistic regression.

    With more than two classes there are two scores: the directions in which the classes'
    log odds differ most.
    """

    #: The mean and standard deviation of each confounder; unused for categories.
    moments: Sequence[tuple[float, float]]
    #: Terms by scores.
    coefficients: NDArray[np.float64]

    @classmethod
    def fit(
        cls, confounders: Sequence[Confounder], y: NDArray[np.intp], weights: NDArray[np.float64]
    ) -> "Score":
        moments = [moments_of(each.values, weights) for each in confounders]
        terms = confounder_terms(confounders, moments)
        if y.max() == 1:
            return cls(moments, _logistic(terms, y == 1, weights)[:, None])
        each_class = np.column_stack([_logistic(terms, y == c, weights) for c in np.unique(y)])
        spread = np.cov(each_class.T @ terms, aweights=weights, ddof=0)
        return cls(moments, each_class @ np.linalg.eigh(spread).eigenvectors[:, -2:])

    def of(self, confounders: Sequence[Confounder]) -> NDArray[np.float64]:
        """Scores by rows, rounded so that equal rows get equal scores to the last bit."""
        return (self.coefficients.T @ confounder_terms(confounders, self.moments)).round(9)


def moments_of(values: NDArray[np.float64], weights: NDArray[np.float64]) -> tuple[float, float]:
    weights = np.where(np.isnan(values), 0, weights)
    if not weights.any():
        return 0.0, 1.0
    values = np.where(weights > 0, values, 0)
    mean = weights @ values / weights.sum()
    return float(mean), float(np.sqrt(weights @ (values - mean) ** 2 / weights.sum())) or 1.0


def confounder_terms(
    confounders: Sequence[Confounder], moments: Sequence[tuple[float, float]]
) -> NDArray[np.float64]:
    """Terms by rows: an indicator a category, a number with its square, and a constant."""
    terms: list[NDArray[Any]] = []
    for confounder, (mean, deviation) in zip(confounders, moments, strict=True):
        if confounder.levels is not None:
            terms.append(confounder.codes == np.arange(confounder.n_codes)[:, None])
            continue
        missing = confounder.missing
        standard = np.where(missing, 0, (confounder.values - mean) / deviation).clip(-_CLIP, _CLIP)
        terms += [standard, _SQUARE_SCALE * standard**2, missing]
    return np.vstack([*terms, np.ones(len(confounders[0].values))])


def _logistic(
    terms: NDArray[np.float64], case: NDArray[np.bool_], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    coefficients, used = np.zeros(len(terms)), terms.any(axis=1)
    precision = np.append(np.full(used.sum() - 1, _RIDGE), 1e-6)
    loss = LogisticLoss(terms[used][:-1].T, case)
    solution = minimise(loss, np.zeros(used.sum()), weights, precision)
    coefficients[used] = solution.or_nearest("the confounders' score")
    return coefficients
