"""Simulated populations in which a few columns cause an outcome, and the rest say nothing."""

import zlib
from dataclasses import dataclass

import numpy as np

from cohortsift.cohort import Table
from cohortsift.outcomes import Outcome, Survival
from cohortsift.selection.base import Training
from cohortsift.selection.targets import outcome_of

_NEW_PEOPLE = 5000


@dataclass(frozen=True)
class Causes:
    """Independent columns. The effects are those of the first few, in log odds for one SD."""

    n_rows: int
    n_columns: int
    effects: tuple[float, ...]
    kind: str = "binary"
    #: If the columns are 0 or 1, and not normal: the share that is 1.
    ticked: float | None = None

    def __str__(self) -> str:
        effects = ", ".join(f"{each:g}" for each in self.effects)
        shape = f"{self.n_rows:,} × {self.n_columns:,}{' flags' * bool(self.ticked)}"
        return f"{self.kind.capitalize()}, {shape}, effects {effects}"

    def draw(self, seed: int) -> tuple[Training, "NewPeople"]:
        random = np.random.default_rng([zlib.crc32(str(self).encode()), seed])
        values = self.values(self.n_rows, self.n_columns, random)
        return Training.of(Table.of(values), self.outcome(values, random)), NewPeople(self, random)

    def values(self, n_rows: int, n_columns: int, random: np.random.Generator) -> np.ndarray:
        if not (share := self.ticked):
            return random.normal(size=(n_rows, n_columns))
        return ((random.random((n_rows, n_columns)) < share) - share) / np.sqrt(share - share**2)

    def outcome(self, values: np.ndarray, random: np.random.Generator) -> Outcome:
        score, n = values[:, : len(self.effects)] @ self.effects, len(values)
        if self.kind == "survival":
            time, followed = random.exponential(np.exp(-0.6 * score)), random.uniform(0, 2, n)
            return Survival(np.minimum(time, followed), (time < followed).astype(np.intp), (0.7,))
        if self.kind == "classes":
            by_class = np.column_stack([score, 0 * score, self.effects[0] * values[:, 0]])
            return outcome_of((by_class + random.gumbel(size=(n, 3))).argmax(axis=1))
        liability = score + random.logistic(size=n)
        if self.kind == "continuous":
            return outcome_of(liability, "continuous")
        if self.kind == "ordinal":
            return outcome_of(np.digitize(liability, [-1.5, 0, 1.5]), "ordinal")
        return outcome_of((liability > 0.8).astype(int))


@dataclass(frozen=True)
class NewPeople:
    population: Causes
    random: np.random.Generator

    def having(self, picks: np.ndarray) -> tuple[Table, Outcome]:
        """Only the picks and the causes are drawn, which a wide table could not afford for all."""
        columns = np.union1d(np.arange(len(self.population.effects)), picks)
        values = self.population.values(_NEW_PEOPLE, len(columns), self.random)
        table = Table.of(values[:, np.searchsorted(columns, picks)])
        return table, self.population.outcome(values, self.random)
