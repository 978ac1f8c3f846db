"""Weighted moments of many columns, each read once while it is in the processor's cache."""

from typing import NamedTuple, Self

import numpy as np

from cohortsift.compiled import dense, summing_kernel
from cohortsift.stats.newton import Floats


class Moments(NamedTuple):
    """An entry a column, over the rows that answer it."""

    #: The weight of those rows.
    answered: Floats
    mean: Floats
    #: The means of the second, third and fourth powers of the distance from the mean.
    variance: Floats
    third: Floats
    fourth: Floats
    #: How many values are no whole numbers.
    n_fractions: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        """
        >>> found = Moments.of(np.array([[1], [np.nan], [3.5]]), np.array([4, 7, 1.0]))
        >>> np.hstack(found).tolist()
        [5.0, 1.5, 1.0, 1.5, 3.25, 1.0]
        """
        found = np.empty((len(cls._fields), values.shape[1]))
        _moments(dense(values.T), dense(weights), found)
        return cls(*found)

    @property
    def deviation(self) -> Floats:
        """Infinite for a constant, which rounding leaves a few bits above zero."""
        deviation = np.sqrt(self.variance)
        return np.where(deviation > 1e-12 * np.abs(self.mean), deviation, np.inf)

    def take(self, columns: np.ndarray) -> Self:
        return type(self)(*(each[columns] for each in self))

    def standardised(self, values: Floats) -> Floats:
        """With 0 for a missing value."""
        z = np.empty(values.shape, order="F")
        _standardise(dense(values.T), dense(self.mean), self.deviation, z.T)
        return z


@summing_kernel
def _moments(columns: Floats, weights: Floats, found: Floats) -> None:
    for at in range(len(columns)):
        column = columns[at]
        answered = total = fractions = second = third = fourth = 0.0
        for row in range(len(column)):
            value, weight = column[row], weights[row]
            is_known = value == value
            answered += weight if is_known else 0.0
            total += weight * value if is_known else 0.0
            fractions += 1.0 if np.rint(value) < value or np.rint(value) > value else 0.0
        share = answered if answered > 0 else 1.0
        mean = total / share
        for row in range(len(column)):
            distance = column[row] - mean
            distance = distance if distance == distance else 0.0
            square = weights[row] * distance * distance
            second += square
            third += square * distance
            fourth += square * distance * distance
        found[0, at], found[1, at], found[2, at] = answered, mean, second / share
        found[3, at], found[4, at], found[5, at] = third / share, fourth / share, fractions


@summing_kernel
def _standardise(columns: Floats, means: Floats, deviations: Floats, z: Floats) -> None:
    for at in range(len(columns)):
        column, own, mean, deviation = columns[at], z[at], means[at], deviations[at]
        for row in range(len(column)):
            value = column[row]
            own[row] = (value - mean) / deviation if value == value else 0.0
