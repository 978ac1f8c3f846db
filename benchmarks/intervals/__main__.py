"""Coverage and width of the default method's cross-validated interval, beside two published ones.

python -m benchmarks.intervals [--sets N] [--quick]

The truth is the final model's figure on new people. A width of 1 is 3.92 times the root mean
squared error of the estimate. The formula was settled on seeds from 1,000 up.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from benchmarks.common import machine, print_table
from benchmarks.intervals.populations import SIGNALS, Sampled, Simulated
from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.sets import ScoredSet
from cohortsift.outcomes.base import headline_variance
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector
from cohortsift.stats.splits import stratified_folds
from cohortsift.study.crossval.engine import probe_of
from cohortsift.study.prepare.workload import Workload

N_FOLDS, K = 5, 10
POPULATIONS: list[Simulated | Sampled] = [
    *(Simulated(100, columns, signal) for columns in (20, 300) for signal in SIGNALS),
    Simulated(500, 20, "strong"),
    Simulated(500, 300, "weak"),
    *(Simulated(1600, 200, signal) for signal in SIGNALS),
    Simulated(5000, 20, "null"),
    Simulated(5000, 100, "strong"),
    *(Simulated(300, 100, signal, 3) for signal in ("null", "strong")),
    Sampled(300, "gusto/death_30_days"),
    Sampled(1600, "gusto/death_30_days"),
    Sampled(150, "support2/death"),
    Sampled(300, "nhanes_design/health"),
    Sampled(150, "warfarin/dose"),
    Sampled(300, "nhanes_2017/depression"),
]


def cross_validated(rows: Training, seed: int, k: int = K) -> Tested:
    """As ``select`` does it, without its smaller models and its reference model."""
    repeats, predicted, tests, probes = Workload.of(rows.table).repeats, [], [], []
    for repeat in range(repeats):
        strata = rows.outcome.fold_strata
        for train, test in stratified_folds(
            strata, N_FOLDS, groups=rows.groups, seed=[seed, repeat]
        ):
            fit = GuidedSelector(k).fit_training(rows.take(train))
            scores = fit.model_.scores(rows.table.select(fit.picks_))
            predicted.append((scores[test], fit.model_.link))
            tests.append(test)
            probes.append(probe_of(scores))
    everyone = ScoredSet.of(rows.outcome, rows.groups, None, seed, np.arange(len(rows.table)))
    return replace(everyone.tested(predicted, tests), n_repeats=repeats, probes=np.array(probes))


def trial(population: Simulated | Sampled, seed: int) -> list[float]:
    """The estimate less the truth, and then each method's margin."""
    warnings.simplefilter("ignore")
    rows, fresh = population.draw(seed)
    final, tested = GuidedSelector(K).fit_training(rows), cross_validated(rows, seed)
    truth = fresh.outcome.merit(final.model_.scores(fresh.table.select(final.picks_)))
    values, estimate = [each.headline for each in tested.folds], tested.headline_estimate
    ledell = 1.96 * np.sqrt(np.nanmean([*map(headline_variance, tested.folds)]) / N_FOLDS)
    corrected = np.nanvar(values, ddof=1) * (1 / len(values) + 1 / (N_FOLDS - 1))
    nadeau = stats.t.ppf(0.975, len(values) - 1) * np.sqrt(corrected)
    return [estimate.value - truth, estimate.value - estimate.low, ledell, nadeau]


def rows_for(populations: list[Simulated | Sampled], n_sets: int) -> Iterator[list[str]]:
    for population in populations:
        found = Parallel(-1)(delayed(trial)(population, seed) for seed in range(n_sets))
        errors, *margins = np.transpose(found)
        needed = 1.96 * np.sqrt(np.mean(errors**2))
        cells = (
            f"{np.mean(abs(errors) <= each):.1%}, {each.mean() / needed:.2f}" for each in margins
        )
        yield [str(population), f"{errors.mean():+.3f}", *cells]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    given = parser.parse_args()
    populations, n_sets = (POPULATIONS[::4], 1) if given.quick else (POPULATIONS, given.sets)
    print(f"{machine()}; {n_sets} sets each; coverage, and width.")
    headers = ["Population", "Estimate less truth", "Ours", "LeDell", "Nadeau and Bengio"]
    print_table(headers, rows_for(populations, n_sets))
