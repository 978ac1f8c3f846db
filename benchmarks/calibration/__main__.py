"""The final model's calibration slope on new people, and what cross-validation says of it.

python -m benchmarks.calibration [model|estimates] [--sets N] [--quick]

"model" fits only the final model, so it affords wide tables and the public surveys. "estimates"
cross-validates too. The constants were settled on seeds from 1,000 up.
"""

import argparse
import warnings
from collections.abc import Iterator
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.metrics import log_loss

from benchmarks.calibration.populations import Causes
from benchmarks.common import machine, print_table
from benchmarks.intervals.__main__ import cross_validated
from benchmarks.intervals.populations import Sampled
from benchmarks.quality import protocol
from benchmarks.quality.surveys import SETTINGS
from cohortsift.outcomes import Scored
from cohortsift.outcomes.slopes import SLOPE, calibration_slope
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector, fit
from cohortsift.selection.guided.estimators import GuidedClassifier
from cohortsift.selection.targets import outcome_of

K, CLEAR = 5, (1.2, 1)
KINDS = [Causes(100, 20, CLEAR, kind) for kind in ("continuous", "ordinal", "survival", "classes")]
MODELS = [
    *(Causes(n_rows, 20, CLEAR) for n_rows in (60, 100, 300)),
    Causes(100, 20, (3, 3)),
    *KINDS,
    Causes(100, 300, (2, 2)),
    Causes(100, 2000, (1.5, 1.5)),
    Causes(200, 2000, (1.2, 1, 1)),
    Causes(150, 400, (1.2, 1.2, 1.2), ticked=0.1),
    Causes(100, 20, (0.6, 0.5)),
    Causes(100, 300, (0.5, 0.5, 0.5)),
]
ESTIMATES: list[Causes | Sampled] = [
    *(Causes(n_rows, 20, CLEAR) for n_rows in (60, 100)),
    Causes(100, 20, (0.6, 0.5)),
    *KINDS,
    Sampled(200, "gusto/death_30_days"),
]
_OTHERS = ("auprc", "r2", "rmse", "brier", "observed_to_expected")
_MOST_NEW_PEOPLE = 5000


def with_one_prior() -> mock._patch:
    """The calibration without its allowance for clear causes."""
    return mock.patch.object(fit, "CLEAR_MARGIN", np.inf)


def truth_of(population: Causes | Sampled, seed: int) -> tuple[Training, Scored]:
    """A sample, and its final model's scores for new people."""
    rows, others = population.draw(seed)
    final = GuidedSelector(K).fit_training(rows)
    if isinstance(others, Training):
        some = np.arange(min(len(others.table), _MOST_NEW_PEOPLE))
        table, outcome = others.table.select(final.picks_).take(some), others.outcome.take(some)
    else:
        table, outcome = others.having(final.picks_)
    return rows, Scored(outcome, final.model_.scores(table), final.model_.link)


def true_slopes(population: Causes, n_sets: int) -> str:
    new = (truth_of(population, seed)[1] for seed in range(n_sets))
    slopes = [
        calibration_slope(each.outcome, each.scores, each.row_weights[None]) * each.outcome.unit
        for each in new
    ]
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.quantile(slopes, [0.5, 0.25, 0.75]))


def model_rows(populations: list[Causes], n_sets: int) -> Iterator[list[str]]:
    for population in populations:
        with with_one_prior():
            plain = true_slopes(population, n_sets)
        yield [str(population), true_slopes(population, n_sets), plain]


def on_surveys(tasks: list[protocol.Task], n_rows: int, n_seeds: int) -> str:
    found = []
    for task, seed in ((task, seed) for task in tasks for seed in range(n_seeds)):
        train, test = task.split(n_rows, seed)
        words = {"wording": task.wording, "outcome_wording": task.outcome_wording}
        model = GuidedClassifier(SETTINGS[n_rows], **words)
        model.fit(task.table.take(train), task.y[train])
        risks, y = model.predict_proba(task.table.take(test))[:, 1], task.y[test]
        (slope,) = calibration_slope(outcome_of(y), logit(risks)[:, None], np.ones((1, len(y))))
        found.append((slope, log_loss(y, risks), np.mean((risks - y) ** 2)))
    slopes, losses, briers = np.transpose(found)
    return f"{np.median(slopes):.2f}, {losses.mean():.4f}, {briers.mean():.4f}"


def survey_rows(tasks: list[protocol.Task], n_seeds: int) -> Iterator[list[str]]:
    for n_rows in (100, 200):
        with with_one_prior():
            plain = on_surveys(tasks, n_rows, n_seeds)
        yield [f"{n_rows} rows", on_surveys(tasks, n_rows, n_seeds), plain]


def trial(population: Causes | Sampled, seed: int) -> Iterator[dict[str, object]]:
    rows, new = truth_of(population, seed)
    tested, truths = cross_validated(rows, seed, K), new.measure()
    by_fold = [each.measure() for each in tested.folds]
    for key in truths.keys() & {SLOPE.key, *_OTHERS}:
        (value, low, high), (truth,) = tested.figures[key], truths[key]
        mean = np.nanmean([each[key] for each in by_fold])
        covers = low <= truth <= high
        yield {"key": key, "truth": truth, "ours": value, "mean": mean, "covers": covers}


def print_estimates(populations: list[Causes | Sampled], n_sets: int) -> None:
    slopes, others = [], []
    for population in populations:
        found = pd.DataFrame(row for seed in range(n_sets) for row in trial(population, seed))
        for key, own in found.groupby("key"):
            figures, covers = own[["truth", "ours", "mean"]], f"{own['covers'].mean():.0%}"
            if key == SLOPE.key:
                slopes.append([str(population), *map("{:.2f}".format, figures.median()), covers])
            else:
                others.append([key, str(population), *map("{:.3f}".format, figures.mean()), covers])
    columns = ["Population", "Truth", "Estimate", "Mean of the folds", "Coverage"]
    print("The calibration slope: medians.")
    print_table(columns, slopes)
    print("Other measures: means.")
    print_table(["Measure", *columns], sorted(others))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["model", "estimates"])
    parser.add_argument("--sets", type=int, default=60)
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    given = parser.parse_args()
    step, n_sets, n_seeds = (7, 1, 1) if given.quick else (1, given.sets, 3)
    warnings.simplefilter("ignore")
    print(f"{machine()}; {n_sets} sets each.")
    if given.part != "estimates":
        headers = ["Population", "Ours", "With one prior for all"]
        print("The final model's slope on new people: median and quartiles.")
        print_table(headers, model_rows(MODELS[::step], n_sets))
        tasks = list(protocol.tasks(("osmi_2016",) if given.quick else protocol.SURVEYS))
        print("The surveys: median slope, mean log loss and mean Brier score.")
        print_table(headers, survey_rows(tasks[::step], n_seeds))
    if given.part != "model":
        print_estimates(ESTIMATES[::step], n_sets)
