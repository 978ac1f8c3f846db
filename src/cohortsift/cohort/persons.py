"""Counting people where they may have several rows, as every mask must."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True)
class Persons:
    """
    >>> persons = Persons(np.array([0, 0, 0, 1, 2]), min_count=2)
    >>> persons.per(np.array([0, 0, 0, 1, 1]), 2).tolist()
    [1, 2]
    """

    #: Each row's person.
    numbers: NDArray[np.intp]
    #: Nothing is shown of fewer people than this.
    min_count: int

    @cached_property
    def n_people(self) -> int:
        return int(np.count_nonzero(np.bincount(self.numbers)))

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.numbers[rows], self.min_count)

    def count(self, rows: Any) -> int:
        return int(np.count_nonzero(np.bincount(self.numbers[np.asarray(rows)])))

    def per(self, places: NDArray[Any], n_places: int) -> NDArray[np.intp]:
        """How many people have each place. A row with NaN, or with no such place, has none."""
        known = (places >= 0) & (places < n_places)
        held = places[known].astype(np.intp)
        if self.n_people < len(self.numbers):
            held = np.unique(self.numbers[known] * n_places + held) % max(n_places, 1)
        return np.bincount(held, minlength=n_places)

    def common(self, answers: pd.Series) -> list[Any]:
        """The answers of enough people, the commonest first."""
        places, given = pd.factorize(answers)
        counts = self.per(places, len(given))
        order = np.argsort(-counts, kind="stable")
        return list(given[order[counts[order] >= self.min_count]])
