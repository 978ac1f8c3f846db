"""What the built-in table of concepts adds to the guided method, on the surveys and the cohorts.

Its constants were settled on the development surveys and cohorts, with other seeds. Nothing in
the table itself was learned from them.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.cohorts import protocol as cohorts
from benchmarks.common import print_table
from benchmarks.quality import protocol
from benchmarks.quality.protocol import Task, auroc, uncalibrated_scores
from benchmarks.quality.surveys import SETTINGS, with_interval
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector

DEVELOPMENT = (*protocol.DEVELOPMENT, *cohorts.DEVELOPMENT)
AS_IT_IS = "As it is"


def run(quick: bool) -> None:
    surveys = list(protocol.tasks(("young_people",) if quick else protocol.SURVEYS))
    names = cohorts.TOY if quick else cohorts.DEVELOPMENT + cohorts.CONFIRMATION
    seeds, sizes = (range(1), [100]) if quick else (protocol.SEEDS, SETTINGS)
    jobs = [(_survey, task, n) for task in surveys for n in sizes if task.has(n)]
    jobs += [(_cohort, task, n) for n in cohorts.SIZES for task in cohorts.tasks(n, names)]
    measured = Parallel(n_jobs=1 if quick else 2)(delayed(f)(task, n, seeds) for f, task, n in jobs)
    results = pd.DataFrame(
        [row for rows in measured for row in rows],
        columns=["data", "n", "wording", "task", "without", "with"],
    )
    rows = []
    for key, found in results.groupby(["data", "n", "wording"]):
        means = found.groupby("task")[["without", "with"]].mean()
        gains = means["with"] - means["without"]
        settled = gains.index.str.split("/").str[0].isin(DEVELOPMENT)
        parts = map(with_interval, [gains, gains[settled], gains[~settled]])
        worst = f"{gains.min():+.4f} ({gains.idxmin()})"
        rows.append([*key, len(gains), *means.mean().map("{:.4f}".format), *parts, worst])
    print(f"## The table of concepts: test concordance over {len(seeds)} seeds")
    headers = ["Data", "Rows", "Wording", "Tasks", "Without", "With", "Gain", "Development"]
    print_table([*headers, "Confirmation", "Worst task"], rows)


def _survey(task: Task, n: int, seeds: Sequence[int]) -> list[tuple]:
    warnings.simplefilter("ignore")
    rows = []
    for seed in seeds:
        (train, test), random = task.split(n, seed), np.random.default_rng(seed)
        trials = {AS_IT_IS: task}
        if n <= 200:
            texts = random.permutation(list(task.wording.values())).tolist()
            trials["Shuffled"] = replace(task, wording=dict(zip(task.wording, texts, strict=True)))
        if n == 100:
            trials["No answer labels"] = replace(task, table=replace(task.table, labels={}))
            trials["A random outcome"] = replace(task, y=random.permutation(task.y))
        for kind, each in trials.items():
            training = Training.of(each.table.take(train), each.y[train])
            both = _without_and_with(each, training, SETTINGS[n], each.table)
            figures = [auroc(each.y[test], scores[test]) for scores in both]
            rows.append(("Surveys", n, kind, task.label, *figures))
    return rows


def _cohort(task: cohorts.Task, n: int, seeds: Sequence[int]) -> list[tuple]:
    warnings.simplefilter("ignore")
    rows = []
    for split in (task.split(n, seed) for seed in seeds):
        both = _without_and_with(task, Training(split.train, split.outcome), split.k, split.test)
        rows.append(("Cohorts", n, AS_IT_IS, task.label, *map(split.concordance, both)))
    return rows


def _without_and_with(task, training: Training, k: int, test) -> list[np.ndarray]:
    """The test rows' scores without the table, and then with it."""
    selector = GuidedSelector(k, wording=task.wording, outcome_wording=task.outcome_wording)
    return [
        uncalibrated_scores(selector.changed(concepts=each).fit_training(training), test)
        for each in (False, True)
    ]
