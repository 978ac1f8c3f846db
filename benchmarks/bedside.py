"""How well a skipped answer is estimated, and how often a risk's interval holds the true risk.

python -m benchmarks.bedside [skipped|intervals] [--sets N] [--first-seed N] [--quick]

The constants were settled on seeds from 1,000 up.
"""

import argparse
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from benchmarks.common import machine, print_table
from benchmarks.quality import protocol
from cohortsift.cohort import Persons, Table
from cohortsift.models.fitted import FittedModel
from cohortsift.models.skipped import TrainingRows, estimating_skips
from cohortsift.models.uncertainty import Uncertainty, ranges
from cohortsift.outcomes import Outcome, Survival
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector
from cohortsift.selection.targets import outcome_of

SKIPPED, NEW_PEOPLE, MIN_COUNT, HORIZON = 0.3, 400, 5, 0.7


@dataclass(frozen=True)
class Population:
    """Simulated normal columns, in five correlated groups. The first few cause the outcome."""

    n_rows: int
    n_columns: int
    effects: tuple[float, ...]
    k: int
    baseline: float = -1
    within_group: float = 0.4
    is_timed: bool = False
    #: The share of the training answers that are missing.
    missing: float = 0

    def __str__(self) -> str:
        effects = ", ".join(f"{each:g}" for each in self.effects)
        kind = "Survival" if self.is_timed else "Binary" + ", rare" * (self.baseline < -2)
        notes = f", {self.missing:.0%} missing" * bool(self.missing)
        notes += ", independent" * (not self.within_group)
        return f"{kind}, {self.n_rows:,} × {self.n_columns}{notes}; {effects}; k = {self.k}"

    @property
    def covariance(self) -> np.ndarray:
        group = np.arange(self.n_columns) % 5
        shared = self.within_group * (group == group[:, None])
        return shared + (1 - self.within_group) * np.eye(self.n_columns)

    @property
    def coefficients(self) -> np.ndarray:
        return np.pad(self.effects, (0, self.n_columns - len(self.effects)))

    def values(self, n_rows: int, random: np.random.Generator) -> np.ndarray:
        return random.multivariate_normal(
            np.zeros(self.n_columns), self.covariance, n_rows, method="cholesky"
        )

    def risks(self, scores: np.ndarray) -> np.ndarray:
        scores = scores + self.baseline
        return -np.expm1(-HORIZON * np.exp(scores)) if self.is_timed else expit(scores)

    def outcome(self, values: np.ndarray, random: np.random.Generator) -> Outcome:
        scores, n = values @ self.coefficients, len(values)
        if not self.is_timed:
            return outcome_of(1 * (random.random(n) < self.risks(scores)))
        time, followed = (
            random.exponential(np.exp(-scores - self.baseline)),
            random.uniform(0, 3, n),
        )
        return Survival(np.minimum(time, followed), (time < followed).astype(np.intp), (HORIZON,))

    def true_risks(self, picks: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Among people with those answers: causes that were not picked are integrated out."""
        covariance, coefficients = self.covariance, self.coefficients
        with_score = covariance[picks] @ coefficients
        slopes = np.linalg.solve(covariance[np.ix_(picks, picks)], with_score)
        left = np.sqrt(max(coefficients @ covariance @ coefficients - slopes @ with_score, 0))
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        return self.risks((answers @ slopes)[:, None] + left * nodes) @ weights / weights.sum()


MIXED, CLEAR, WEAK = (0.9, 0.6, 0.5, 0.3), (1.2, 1), (0.3,) * 8
POPULATIONS = [
    Population(100, 20, CLEAR, 5),
    Population(100, 100, WEAK, 10),
    Population(300, 4, MIXED, 4, within_group=0),
    Population(300, 30, MIXED, 5, within_group=0),
    Population(300, 100, MIXED, 10, missing=0.15),
    Population(300, 100, WEAK, 20),
    Population(1000, 30, MIXED, 5, baseline=-3.5),
    Population(3000, 20, CLEAR, 4),
    Population(150, 30, MIXED, 5, is_timed=True),
    Population(1000, 30, MIXED, 6, is_timed=True),
]


def fitted(table: Table, outcome: Outcome, k: int) -> tuple[np.ndarray, FittedModel, TrainingRows]:
    """As a study fits its final model, before it learns to estimate."""
    selector = GuidedSelector(k).fit_training(Training.of(table, outcome))
    persons = Persons(np.arange(len(table)), MIN_COUNT)
    rows = TrainingRows(table.select(selector.picks_), outcome, np.ones(len(table)), persons)
    return selector.picks_, selector.model_, rows


def skipping(table: Table, share: float, random: np.random.Generator) -> Table:
    values = np.where(random.random(table.shape) < share, np.nan, table.values())
    return replace(table, dense=values)


def coverage(population: Population, seed: int) -> list[float]:
    """With every answer and with some skipped: the share that is covered, and the mean width."""
    random = np.random.default_rng([zlib.crc32(str(population).encode()), seed])
    values = population.values(population.n_rows, random)
    outcome = population.outcome(values, random)
    table = skipping(Table.of(values), population.missing, random)
    picks, model, rows = fitted(table, outcome, population.k)
    model = estimating_skips(model, rows)
    uncertainty = Uncertainty.of(model, rows, None)
    new = Table.of(population.values(NEW_PEOPLE, random)[:, picks])
    truth, found = population.true_risks(picks, new.values()), []
    for share in (0, SKIPPED):
        low, high = ranges(model, uncertainty, skipping(new, share, random)).values()
        found += [np.mean((low <= truth) & (truth <= high)), np.mean(high - low)]
    return found


def interval_rows(populations: list[Population], seeds: range) -> Iterator[list[str]]:
    for population in populations:
        found = np.mean([coverage(population, seed) for seed in seeds], axis=0)
        yield [str(population), *(f"{each:.1%}" for each in found)]


def slopes(task: protocol.Task, n_rows: int, k: int, seed: int) -> Iterator[list[float]]:
    """By the mean, and then by the estimate: the slope, the error left, and two AUROCs."""
    train, test = task.split(n_rows, seed)
    picks, plain, rows = fitted(task.table.take(train), outcome_of(task.y[train]), k)
    new, truth = task.table.select(picks).take(test[:2000]), outcome_of(task.y[test[:2000]])
    fewer = skipping(new, SKIPPED, np.random.default_rng(seed))
    for model in (plain, estimating_skips(plain, rows)):
        full, ours = model.scores(new), model.scores(fewer)
        slope, error = np.polyfit(ours[:, 0], full[:, 0], 1)[0], (full - ours).std() / full.std()
        yield [slope, error, truth.merit(full), truth.merit(ours)]


def skipped_rows(tasks: list[protocol.Task], seed: int) -> Iterator[list[str]]:
    for n_rows, k in [(100, 10), (200, 20), (600, 20)]:
        usable = [each for each in tasks if each.has(n_rows)]
        found = np.array([list(slopes(task, n_rows, k, seed)) for task in usable])
        for how, own in zip(("The mean", "Estimated"), found.transpose(1, 2, 0), strict=True):
            slope = "{:.2f} ({:.2f} to {:.2f})".format(*np.quantile(own[0], [0.5, 0.1, 0.9]))
            means = (f"{each:.3f}" for each in own[1:].mean(axis=1))
            yield [f"{n_rows} rows, k = {k}, {len(usable)} tasks", how, slope, *means]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["skipped", "intervals"])
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    given = parser.parse_args()
    step, n_sets = (7, 1) if given.quick else (1, given.sets)
    warnings.simplefilter("ignore")
    print(f"{machine()}; {n_sets} sets each.")
    if given.part != "skipped":
        seeds = range(given.first_seed, given.first_seed + n_sets)
        headers = ["Population; effects; picks", "Covers", "Width", "Covers, 30% skipped", "Width"]
        print_table(headers, interval_rows(POPULATIONS[::step], seeds))
    if given.part != "intervals":
        tasks = list(protocol.tasks(("osmi_2016",) if given.quick else protocol.SURVEYS))
        headers = ["Surveys", "A skipped answer", "Slope: median (10% to 90%)", "Error, in SDs"]
        headers += ["AUROC", "AUROC, 30% skipped"]
        print_table(headers, skipped_rows(tasks[::step], given.first_seed))
