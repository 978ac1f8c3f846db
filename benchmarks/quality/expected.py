"""What expected correlations add to the guided method, when they are sound and when they are not.

The surveys' expected.csv are model-labelled, and the model may know these public surveys.
To measure another file on one task: python -m benchmarks.quality.expected spi/smoker FILE
"""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from benchmarks.common import SHARED, print_table
from benchmarks.quality import protocol
from benchmarks.quality.protocol import CONFIRMATION, DEVELOPMENT, Task, auroc, uncalibrated_scores
from benchmarks.quality.surveys import SETTINGS, with_interval
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector
from cohortsift.selection.guided.explanation import correlations_of
from cohortsift.study.expectations import read_expectations
from cohortsift.wording import similarity_of

SIZES = (100, 200)
NONE, AS_GIVEN, BORROWED = "None", "As given", "Borrowed from 1,000 other rows"
WITH_CONCEPTS = "As given, and the table of concepts"
LENT_ROWS, SEEDS_FOR_SLOPES = 1000, 2
N_TOPICS = 12


@dataclass(frozen=True)
class Spoiler:
    """Ways of making a task's expectations wrong. Each array has an entry an expectation."""

    given: pd.Series
    #: The correlations in the whole survey.
    true: np.ndarray
    #: Clusters of the wording.
    topics: np.ndarray

    @classmethod
    def of(cls, task: Task) -> "Spoiler":
        given = expectations_for(task)
        given = given[given.index.isin(task.wording)]
        true = correlations_of(Training.of(task.table, task.y), task.table.positions(given.index))
        vectors = similarity_of(given.index, task.wording, None).text_vectors
        topics = KMeans(N_TOPICS, n_init=1, random_state=0).fit_predict(vectors)
        return cls(given, true.fillna(0).to_numpy(), topics)

    def spoiled(self, random: np.random.Generator) -> dict[str, pd.Series]:
        given, n = self.given, len(self.given)
        strongest = np.argsort(-np.abs(self.true))[:3]
        is_strongest = np.isin(np.arange(n), strongest)
        some = np.isin(self.topics, random.choice(N_TOPICS, 3, replace=False))
        best_topic = self.topics == self.topics[strongest[0]]
        excess = np.where(given < 0, -1, 1) * given.abs().nlargest(20).mean()
        middling = pd.Series(self.true + random.normal(0, self.true.std(), n), given.index)
        return {
            AS_GIVEN: given,
            "Half left blank": given.where(random.random(n) < 0.5),
            "Noise as large added": given + random.normal(0, given.std(), n),
            "A third of the signs flipped": given.where(random.random(n) > 1 / 3, -given),
            "Reversed": -given,
            "Shuffled": pd.Series(random.permutation(given), given.index),
            "The strongest three at 0": given.mask(is_strongest, 0),
            "The best topic and three at random at 0": given.mask(some | best_topic, 0),
            "Three topics overrated": given + some * excess,
            "True at 0.7, the strongest three at 0": middling.mask(is_strongest, 0),
        }


def run(quick: bool) -> None:
    tasks = list(protocol.tasks(("young_people", "osmi_2016") if quick else protocol.SURVEYS))
    tasks, seeds = (tasks[::4], range(1)) if quick else (tasks, protocol.SEEDS)
    results = measure(tasks, seeds)
    print(f"## Expected correlations: gain in test AUROC over guided, {len(seeds)} seeds")
    print("\nWith 95% t intervals over tasks. The slope is the median calibration slope.")
    rows = []
    for (n, kind), found in results.groupby(["n", "expected"], sort=False):
        gains = found.groupby(["survey", "task"])["gain"].mean()
        surveys = gains.index.get_level_values("survey")
        parts = [gains, gains[surveys.isin(DEVELOPMENT)], gains[surveys.isin(CONFIRMATION)]]
        slope = found.groupby("task")["slope"].median().median()
        worst = f"{gains.min():+.4f} ({gains.idxmin()[1]})"
        rows.append([n, kind, len(gains), *map(with_interval, parts), worst, f"{slope:.2f}"])
    headers = ["Rows", "Expectations", "Tasks", "All surveys", "Development", "Confirmation"]
    print_table([*headers, "Worst task", "Slope"], rows)


def measure(tasks: Sequence[Task], seeds: Sequence[int]) -> pd.DataFrame:
    for task in tasks:  # Fills the cache of embeddings before two processes want it.
        _fitted(task, task.split(100, 0)[0], None)
    jobs = [(task, n) for n in SIZES for task in tasks if task.has(n)]
    measured = Parallel(n_jobs=2)(delayed(_measure)(*job, seeds) for job in jobs)
    return pd.DataFrame([row for rows in measured for row in rows])


def expectations_for(task: Task) -> pd.Series:
    table = pd.read_csv(SHARED / "surveys" / task.survey / "expected.csv", index_col=0)
    return table[task.name].reindex(task.table.names).dropna()


def _measure(task: Task, n: int, seeds: Sequence[int]) -> list[dict[str, object]]:
    spoiler, rows = Spoiler.of(task), []
    for seed in seeds:
        (train, test), random = task.split(n, seed), np.random.default_rng(seed)
        trials = {kind: (each, test) for kind, each in spoiler.spoiled(random).items()}
        if task.has(n + LENT_ROWS):
            lent, rest = np.split(random.permutation(test), [LENT_ROWS])
            lender = Training.of(task.table.take(lent), task.y[lent])
            trials[BORROWED] = (correlations_of(lender, range(task.table.shape[1])), rest)
        trials[WITH_CONCEPTS] = trials[AS_GIVEN]
        plain = uncalibrated_scores(_fitted(task, train, None), task.table)
        for kind, (expected, tested) in ({NONE: (None, test)} | trials).items():
            fitted, truth = _fitted(task, train, expected, kind == WITH_CONCEPTS), task.y[tested]
            scores = uncalibrated_scores(fitted, task.table)
            figures = {"gain": auroc(truth, scores[tested]) - auroc(truth, plain[tested])}
            if seed < SEEDS_FOR_SLOPES:
                log_odds = fitted.model_.scores(task.table.select(fitted.picks_))[tested]
                refit = LogisticRegression(C=1e9, solver="newton-cholesky")
                figures["slope"] = refit.fit(log_odds, truth).coef_.item()
            rows.append(
                {"survey": task.survey, "task": task.label, "n": n, "expected": kind} | figures
            )
    return rows


def _fitted(
    task: Task, train: np.ndarray, expected: pd.Series | None, concepts: bool = False
) -> GuidedSelector:
    warnings.simplefilter("ignore")
    model = GuidedSelector(SETTINGS[len(train)], expected=expected, concepts=concepts)
    model = model.changed(wording=task.wording, outcome_wording=task.outcome_wording)
    return model.fit_training(Training.of(task.table.take(train), task.y[train]))


def of_file(label: str, path: Path) -> None:
    task = next(each for each in protocol.tasks([label.split("/")[0]]) if each.label == label)
    given = read_expectations(path).values.reindex(task.table.names).dropna()
    for n in SIZES:
        gains = []
        for train, test in (task.split(n, seed) for seed in range(40)):
            fits = (
                uncalibrated_scores(_fitted(task, train, each), task.table)
                for each in (None, given)
            )
            gains += [*np.diff([auroc(task.y[test], scores[test]) for scores in fits])]
        print(f"{n} rows, 40 seeds: {with_interval(pd.Series(gains))}")


if __name__ == "__main__":
    of_file(sys.argv[1], Path(sys.argv[2]))
