"""What expected correlations add to the guided method, when they are sound and when they are not.

The surveys' expected.csv are model-labelled, and the model may know these public surveys.
To measure another file on one task: python -m benchmarks.quality.expected spi/smoker FILE
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from benchmarks.common import SHARED, print_table
from benchmarks.quality import protocol
from benchmarks.quality.protocol import CONFIRMATION, DEVELOPMENT, Task, auroc
from benchmarks.quality.surveys import SETTINGS, with_interval
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedClassifier
from cohortsift.selection.guided.explanation import correlations_of
from cohortsift.study.expectations import read_expectations

SIZES = (100, 200)
NONE, AS_GIVEN, BORROWED = "None", "As given", "Borrowed from 1,000 other rows"
LENT_ROWS = 1000
SPOILED: dict[str, Callable[[pd.Series, np.random.Generator], pd.Series]] = {
    AS_GIVEN: lambda m, random: m,
    "Half left blank": lambda m, random: m.where(random.random(len(m)) < 0.5),
    "Noise as large added": lambda m, random: m + random.normal(0, m.std(), len(m)),
    "A third of the signs flipped": lambda m, random: m.where(random.random(len(m)) > 1 / 3, -m),
    "Reversed": lambda m, random: -m,
    "Shuffled": lambda m, random: pd.Series(random.permutation(m), m.index),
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
        rows.append([n, kind, len(gains), *map(with_interval, parts), f"{slope:.2f}"])
    headers = ["Rows", "Expectations", "Tasks", "All surveys", "Development", "Confirmation"]
    print_table([*headers, "Slope"], rows)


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
    given, rows = expectations_for(task), []
    for seed in seeds:
        (train, test), random = task.split(n, seed), np.random.default_rng(seed)
        trials = {kind: (spoil(given, random), test) for kind, spoil in SPOILED.items()}
        if task.has(n + LENT_ROWS):
            lent, rest = np.split(random.permutation(test), [LENT_ROWS])
            lender = Training.of(task.table.take(lent), task.y[lent])
            trials[BORROWED] = (correlations_of(lender, range(task.table.shape[1])), rest)
        plain = _log_odds(_fitted(task, train, None), task)
        for kind, (expected, tested) in ({NONE: (None, test)} | trials).items():
            scores = plain if kind == NONE else _log_odds(_fitted(task, train, expected), task)
            truth, refit = task.y[tested], LogisticRegression(C=1e9, solver="newton-cholesky")
            figures = {
                "gain": auroc(truth, scores[tested]) - auroc(truth, plain[tested]),
                "slope": refit.fit(scores[tested, None], truth).coef_.item(),
            }
            rows.append(
                {"survey": task.survey, "task": task.label, "n": n, "expected": kind} | figures
            )
    return rows


def _fitted(task: Task, train: np.ndarray, expected: pd.Series | None) -> GuidedClassifier:
    warnings.simplefilter("ignore")
    model = GuidedClassifier(SETTINGS[len(train)], expected=expected)
    model.set_params(wording=task.wording, outcome_wording=task.outcome_wording)
    return model.fit(task.table.take(train), task.y[train])


def _log_odds(model: GuidedClassifier, task: Task) -> np.ndarray:
    return logit(model.predict_proba(task.table)[:, 1])


def of_file(label: str, path: Path) -> None:
    task = next(each for each in protocol.tasks([label.split("/")[0]]) if each.label == label)
    given = read_expectations(path).values.reindex(task.table.names).dropna()
    for n in SIZES:
        gains = []
        for train, test in (task.split(n, seed) for seed in range(40)):
            fits = (_log_odds(_fitted(task, train, each), task) for each in (None, given))
            gains += [*np.diff([auroc(task.y[test], scores[test]) for scores in fits])]
        print(f"{n} rows, 40 seeds: {with_interval(pd.Series(gains))}")


if __name__ == "__main__":
    of_file(sys.argv[1], Path(sys.argv[2]))
