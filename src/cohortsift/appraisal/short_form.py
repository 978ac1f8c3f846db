"""A short form on paper: what the plain sum of its items says of the full score."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

from cohortsift.appraisal.entries import Entry, Number
from cohortsift.appraisal.points import are_rare
from cohortsift.cohort import Persons
from cohortsift.formula import Formula
from cohortsift.stats.newton import Floats
from cohortsift.stats.rounding import round_step

_MOST_ROWS, _MOST_DEGREE, _Z = 60, 3, 1.96
#: The other items are never taken to vary less than they would this near to an end of their range.
_NEAR_AN_END = 0.03


class ShortForm(Entry):
    scale: str
    items: list[str]
    #: How its plain sum is made.
    definition: str
    #: In the training rows.
    alpha: Number
    #: In cross-validation, with the items picked and the table made afresh in each fold: the
    #: correlation of its estimate with the full score, its error, and how often its range held.
    correlation: Number
    rmse: Number
    coverage: Number
    #: In the training rows, the correlation of its sum with that of the other items.
    with_rest: Number = math.nan
    #: Each item's score.
    terms: tuple[Formula, ...] = ()


@dataclass(frozen=True)
class Conversion:
    """The full score is the sum plus the other items, so only those have to be estimated."""

    rest: Polynomial
    #: The least and the most that the other items can add, if that is known.
    ends: tuple[float, float] | None
    #: The sums that it was fitted to lie between these.
    span: tuple[float, float]
    dispersion: float = 1

    @classmethod
    def of(
        cls, sums: Floats, full: Floats, weights: Floats, ends: tuple[float, float] | None
    ) -> Self:
        """A line, or a rising curve if the Bayesian information criterion prefers one."""
        rest, weights = full - sums, weights / weights.mean()
        span, n_rows = (sums.min(), sums.max()), weights.sum() ** 2 / (weights @ weights)
        fits = []
        for degree in range(1, min(_MOST_DEGREE, len(np.unique(sums)) - 1) + 1):
            curve = Polynomial.fit(sums, rest, degree, w=np.sqrt(weights))
            if degree == 1 or (np.diff(curve.linspace()[1]) >= 0).all():
                error = max(np.average((rest - curve(sums)) ** 2, weights=weights), 1e-12)
                fits.append((n_rows * math.log(error) + degree * math.log(n_rows), degree, curve))
        _, degree, curve = min(fits)
        expected, shape = cls(curve, ends, span)._rest(sums)
        dispersion = np.average((rest - expected) ** 2 / shape, weights=weights)
        return cls(curve, ends, span, dispersion * (n_rows + degree + 1) / (n_rows - degree - 1))

    def _rest(self, sums: Floats) -> tuple[Floats, Floats]:
        """What the others add, and its variance but for a factor: a binomial's, between ends."""
        within = sums.clip(*self.span)
        expected = self.rest(within) + self.rest.deriv()(within) * (sums - within)
        if not self.ends or self.ends[0] == self.ends[1]:
            return expected, np.ones(len(sums))
        low, high = self.ends
        share = ((expected - low) / (high - low)).clip(_NEAR_AN_END, 1 - _NEAR_AN_END)
        return expected.clip(low, high), share * (1 - share)

    def full_scores(self, sums: Floats) -> pd.DataFrame:
        """The expected one, and the range that holds those of 95 in 100 people."""
        expected, shape = self._rest(sums)
        margin = _Z * np.sqrt(self.dispersion * shape)
        rests = {"full_score": expected, "low": expected - margin, "high": expected + margin}
        ends = self.ends or (-np.inf, np.inf)
        return pd.DataFrame({"sum": sums} | {k: sums + v.clip(*ends) for k, v in rests.items()})

    def table(
        self, seen: Floats, ends: tuple[float, float] | None, persons: Persons
    ) -> pd.DataFrame:
        """A row for each sum between the ``ends``; or for round ones, if there are too many."""
        # Without known ends, the lowest and the highest sum would each be someone's own.
        low, high = ends or np.quantile(seen, [0.05, 0.95])
        step = round_step(2 * (high - low or 1) / _MOST_ROWS)
        if not (seen % 1).any():
            step = 1 if high - low <= _MOST_ROWS else math.ceil(step)
        sums = step * np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1.0)
        return self.full_scores(sums).round(2).assign(rare=are_rare(sums, seen, persons))
