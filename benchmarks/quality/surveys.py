"""The protocol on the public surveys: margins over the |r| filter, calibration, and the losses.

The table of concepts is left out here, and is measured by itself in ``concepts``.
"""

import hashlib
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy import stats
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from benchmarks.common import CACHE, print_table
from benchmarks.quality import protocol, rivals
from benchmarks.quality.protocol import CONFIRMATION, DEVELOPMENT, Task, auroc
from benchmarks.quality.rivals import FILTER, RIVALS, Split
from cohortsift.selection.guided.estimators import GuidedClassifier
from cohortsift.wording import similarity_of

#: Training rows, and the questions that a method may keep.
SETTINGS = {100: 10, 200: 20, 500: 20, 2000: 20}
GUIDED, UNWORDED, SHUFFLED = "Guided", "Guided, no wording", "Guided, wording shuffled"
LINEAR = "Guided, --linear"
_SMALL = (100, 200)


def run(quick: bool) -> None:
    tasks = list(protocol.tasks(("young_people", "osmi_2016") if quick else protocol.SURVEYS))
    tasks, seeds = (tasks[::4], range(1)) if quick else (tasks, protocol.SEEDS)
    for task in tasks:  # Fills the cache of embeddings before two processes want it.
        _relevance(task)
    sources = b"".join(Path(module.__file__).read_bytes() for module in (protocol, rivals))
    version = hashlib.sha256(sources + repr(RIVALS).encode()).hexdigest()
    jobs = [(task, n) for n in reversed(SETTINGS) for task in tasks if task.has(n)]
    measured = Parallel(n_jobs=2)(delayed(_measure)(*job, seeds, version) for job in jobs)
    results = pd.DataFrame([row for rows in measured for row in rows])
    by_task = {n: _by_task(rows) for n, rows in results.groupby("n")}

    print(f"## Surveys: mean test AUROC over {len(seeds)} seeds")
    _print_means(by_task)
    print("Margins, with 95% t intervals over tasks.")
    _print_margins(by_task)
    _print_calibration(results[results["method"] == GUIDED])
    print("Tasks where the guided method is behind the |r| filter.")
    _print_losses(by_task)
    if "mrmr_selection" not in RIVALS:
        return
    one_a_survey = {task.survey: task for task in tasks}.values()
    same = Parallel(n_jobs=2)(delayed(_mrmr_is_as_shipped)(task) for task in one_a_survey)
    print(f"mrmr_selection as shipped picks the same in {sum(same)} of {len(same)} splits tried.\n")


def _relevance(task: Task) -> np.ndarray:
    return similarity_of(task.table.names, task.wording, task.outcome_wording).relevance


def _split(task: Task, n: int, seed: int) -> tuple[Split, np.ndarray]:
    train, test = task.split(n, seed)
    tables = task.table.take(train), task.table.take(test)
    return Split(tables[0], task.y[train], tables[1], SETTINGS[n], _relevance(task)), task.y[test]


def _measure(task: Task, n: int, seeds: Sequence[int], version: str) -> list[dict[str, object]]:
    warnings.simplefilter("ignore")
    kept = Memory(CACHE / "quality", verbose=0).cache(_measure_rivals, ignore=["task"])
    rows = []
    for seed in seeds:
        found = kept(task, task.label, n, seed, version) + _measure_guided(task, n, seed)
        rows += [{"survey": task.survey, "task": task.label, "n": n, **row} for row in found]
    return rows


def _measure_rivals(task: Task, label: str, n: int, seed: int, version: str) -> list[dict]:
    """``label`` and ``version`` are there to key the cache."""
    split, truth = _split(task, n, seed)
    return [
        {"method": rival, "variant": variant, "auroc": auroc(truth, scores)}
        for rival in RIVALS
        for variant, scores in enumerate(rivals.scores_of(rival, split))
    ]


def _measure_guided(task: Task, n: int, seed: int) -> list[dict]:
    split, truth = _split(task, n, seed)
    wordings = {GUIDED: task.wording, UNWORDED: None}
    if n in _SMALL:
        texts = np.random.default_rng(seed).permutation(list(task.wording.values())).tolist()
        wordings[LINEAR] = task.wording
        wordings[SHUFFLED] = dict(zip(task.wording, texts, strict=True))
    rows = []
    for method, wording in wordings.items():
        model = GuidedClassifier(split.k, wording=wording, outcome_wording=task.outcome_wording)
        model.set_params(linear=method == LINEAR, concepts=False)
        log_odds = logit(model.fit(split.train, split.y).predict_proba(split.test)[:, 1])
        rows.append({"method": method, "variant": 0, "auroc": auroc(truth, log_odds)})
        if method == GUIDED:
            refit = LogisticRegression(C=1e9, solver="newton-cholesky")
            rows[-1]["slope"] = refit.fit(log_odds[:, None], truth).coef_.item()
    return rows


def _mrmr_is_as_shipped(task: Task) -> bool:
    warnings.simplefilter("ignore")
    split, _ = _split(task, 100, 0)
    return rivals.mrmr(split) == rivals.mrmr(split, as_shipped=True)


def _by_task(results: pd.DataFrame) -> pd.DataFrame:
    """Tasks by methods. Each rival gets the penalty that did best on the test rows."""
    means = results.pivot_table("auroc", ["survey", "task"], ["method", "variant"])
    best = means.mean().groupby("method").idxmax()
    return means[list(best)].droplevel("variant", axis=1)


def _heading(n: int, table: pd.DataFrame) -> str:
    return f"{n:,} rows, k = {SETTINGS[n]} ({len(table)} tasks)"


def _print_means(by_task: dict[int, pd.DataFrame]) -> None:
    print_table(
        ["Method", *(_heading(*each) for each in by_task.items())],
        (
            [method, *(f"{t[method].mean():.4f}" if method in t else "" for t in by_task.values())]
            for method in (*RIVALS, SHUFFLED, UNWORDED, LINEAR, GUIDED)
        ),
    )


def with_interval(differences: Sequence[float]) -> str:
    mean = np.mean(differences)
    if len(differences) < 2:
        return f"{mean:+.4f}"
    reach = stats.t.ppf(0.975, len(differences) - 1) * stats.sem(differences)
    return f"{mean:+.4f} ({mean - reach:+.4f} to {mean + reach:+.4f})"


def _print_margins(by_task: dict[int, pd.DataFrame]) -> None:
    rows = []
    for n, table in by_task.items():
        best = table[list(RIVALS)].mean().idxmax()
        pairs = [(GUIDED, FILTER), (GUIDED, best), (UNWORDED, FILTER), (SHUFFLED, UNWORDED)]
        pairs.append((GUIDED, LINEAR))
        surveys = table.index.get_level_values("survey")
        parts = [table, table[surveys.isin(DEVELOPMENT)], table[surveys.isin(CONFIRMATION)]]
        rows += [
            [f"{n:,}", ours, other, *(with_interval(part[ours] - part[other]) for part in parts)]
            for ours, other in dict.fromkeys(pairs)
            if ours in table and other in table
        ]
    print_table(["Rows", "Method", "Less", "All surveys", "Development", "Confirmation"], rows)


def _print_calibration(results: pd.DataFrame) -> None:
    rows = []
    for n, at_size in results.groupby("n"):
        slopes = at_size.groupby("task")["slope"].median()
        rows.append(
            [f"{n:,}", f"{slopes.median():.2f}", f"{slopes.min():.2f} to {slopes.max():.2f}"]
        )
    print_table(["Rows", "Calibration slope, median over tasks", "Range"], rows)


def _print_losses(by_task: dict[int, pd.DataFrame]) -> None:
    rows = []
    for n, table in by_task.items():
        margins = (table[GUIDED] - table[FILTER]).droplevel("survey").sort_values()
        lost = [f"{task} {margin:+.3f}" for task, margin in margins[margins < 0].items()]
        rows.append([f"{n:,}", f"{len(lost)} of {len(table)}", ", ".join(lost)])
    print_table(["Rows", "Tasks lost", "Margins"], rows)
