"""How near the resamples' frequencies come to how often new cohorts would pick each variable.

    python -m benchmarks.frequencies [--quick]

The guided method's resamples keep their terms. Beside them are resamples that make them afresh.
"""

import argparse
import warnings
from collections.abc import Callable
from copy import copy
from time import process_time

import numpy as np

from benchmarks.cohorts.protocol import tasks_of
from benchmarks.common import machine, print_table
from cohortsift.parallel import single_threaded
from cohortsift.selection.base import Selector, Training
from cohortsift.selection.guided.selector import GuidedSelector
from cohortsift.selection.resampling import Resampled, resample

K, ROWS = 5, 400
Population = Callable[[int], Training]


class Afresh(GuidedSelector):
    picker = Selector.picker


def with_a_marginal_curve(seed: int) -> Training:
    random = np.random.default_rng(seed)
    X = random.normal(size=(300, 30))
    X[:, 10:20] = random.integers(1, 6, (300, 10))
    score = 0.55 * (X[:, 0] ** 2 - 1) + X[:, 1:4] @ [0.5, 0.3, 0.4] + 0.25 * (X[:, 10] - 3)
    X[:, 3:8] = np.exp(X[:, 3:8])
    return Training.of(X, score + random.logistic(size=300) > 0.5)


def drawn_from(cohort: str) -> Population:
    def sample(seed: int) -> Training:
        task = tasks_of(cohort)[0]
        rows = np.sort(np.random.default_rng(seed).choice(len(task.table), ROWS, replace=False))
        return Training(task.table.take(rows), task.outcome.take(rows))

    return sample


def row(name: str, population: Population, quick: bool) -> list[str]:
    n_new, n_cohorts, n_resamples = (3, 1, 3) if quick else (200, 30, 30)
    selector = GuidedSelector(k=K)
    picks = [copy(selector).fit_training(population(1000 + at)).picks_ for at in range(n_new)]
    truth = Resampled.of_picks(population(0).table, picks)
    found = np.zeros((3, 2))
    for seed in range(n_cohorts):
        for way, each in enumerate([selector, Afresh(k=K)]):
            start = process_time()
            resampled = resample(each, population(seed), n_resamples, seed=seed)
            error = ((resampled.frequency - truth.frequency) ** 2).sum()
            found[:, way] += error, resampled.stability.index, process_time() - start
    errors, stabilities, seconds = found / n_cohorts
    pairs = ("{:.2f}, {:.2f}".format(*each) for each in (errors, stabilities))
    return [name, *pairs, f"{truth.stability.index:.2f}", f"{seconds[1] / seconds[0]:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    quick = parser.parse_args().quick
    populations = {"Simulated, with a marginal curve": with_a_marginal_curve}
    populations |= {} if quick else {name: drawn_from(name) for name in ("support2", "rhc")}
    print(f"{machine()}. Each pair is with the terms kept, and made afresh.")
    headers = ["Population", "Squared error", "Stability", "Its true value", "Times faster"]
    with warnings.catch_warnings(action="ignore"), single_threaded():
        print_table(headers, (row(*each, quick) for each in populations.items()))


if __name__ == "__main__":
    main()
