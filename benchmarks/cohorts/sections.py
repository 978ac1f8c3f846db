"""The tables that the cohorts' benchmark prints."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from scipy import stats

import cohortsift as cs
from benchmarks.cohorts import methods, protocol
from benchmarks.cohorts.shapes import SHAPES, simulate
from benchmarks.common import CACHE, SHARED, best_time, installed, print_table
from benchmarks.quality import protocol as surveys
from cohortsift.cohort import Table
from cohortsift.outcomes import Binary
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector
from cohortsift.selection.guided.estimators import GuidedEstimator
from cohortsift.selection.targets import outcome_of

FAMILIES = {"binary": "Binary", "survival": "Survival"}
#: The survey tasks whose cases are a score cut at a threshold, with that score's questions.
CUT_SCORES = {
    "cfpb_wellbeing/poor_health": "HEALTH",
    "cfpb_wellbeing/stress": "DISTRESS",
    "gss_2018/not_happy": "happy",
    "gss_2018/poor_health": "health",
    "nhanes_2017/depression": "DPQ0[1-9]0",
    "spi/er_visit": "ER",
    "spi/exercises": "exer",
    "spi/poor_health": "health",
    "spi/smoker": "smoke",
    "young_people/health_worry": "Health",
    "young_people/lonely": "Loneliness",
}


def with_interval(margins: pd.Series) -> str:
    half = stats.t.ppf(0.975, len(margins) - 1) * margins.sem() if len(margins) > 2 else np.nan
    return f"{margins.mean():+.4f}" + ("" if np.isnan(half) else f" ± {half:.4f}")


def _concordance(label: str, size: int, seeds: Sequence[int], name: str, version: str) -> float:
    """``version`` is there to key the cache of the rivals' results."""
    warnings.simplefilter("ignore")
    (task,) = (each for each in protocol.tasks_of(label.split("/")[0]) if each.label == label)
    splits = (task.split(size, seed) for seed in seeds)
    return float(np.mean([split.concordance(methods.METHODS[name](split)) for split in splits]))


def kinds(quick: bool) -> None:
    seeds = range(1) if quick else protocol.SEEDS
    cohorts = protocol.TOY if quick else protocol.DEVELOPMENT + protocol.CONFIRMATION
    names = list(installed(methods.METHODS, methods.PEERS))
    version = "".join(Path(each.__file__).read_text() for each in (methods, protocol))
    kept = Memory(CACHE / "cohorts", verbose=0).cache(_concordance)
    jobs = {
        (FAMILIES.get(task.outcome.kind, "Continuous, ordinal"), size, task.label, name): delayed(
            _concordance if name.startswith("Guided") else kept
        )(task.label, size, seeds, name, version)
        for size in protocol.SIZES
        for task in protocol.tasks(size, cohorts)
        for name in names
    }
    by_task = pd.Series(Parallel(2)(jobs.values()), jobs).unstack()[names]
    groups = by_task.groupby(level=[0, 1])
    rows = [(*key, len(each), *each.mean().map("{:.4f}".format)) for key, each in groups]
    print_table(["Outcome", "Rows", "Tasks", *names], rows)

    def margins(tasks: pd.DataFrame, rivals: list[str]) -> list[str]:
        cohorts = tasks.index.get_level_values(2).str.split("/").str[0]
        halves = [
            tasks,
            *(tasks[cohorts.isin(h)] for h in (protocol.DEVELOPMENT, protocol.CONFIRMATION)),
        ]
        return [
            with_interval(h["Guided"] - h[h[rivals].mean().idxmax()]) if len(h) else ""
            for h in halves
        ]

    for rivals in (["Filter", "Lasso"], ["Guided, --linear"], ["Guided, filling from other picks"]):
        headers = [
            f"Guided less {' or '.join(rivals)}",
            "Rows",
            "All",
            "Development",
            "Confirmation",
        ]
        print_table(headers, [(*key, *margins(each, rivals)) for key, each in groups])
    print(by_task.round(3).droplevel(0).to_string())


def shapes(quick: bool) -> None:
    rows = []
    for shape in SHAPES:
        found = []
        for seed in range(1 if quick else 50):
            X, y, log_odds = simulate(shape, 4400, seed)
            fits = (
                cs.GuidedClassifier(k=2, linear=each).fit(X[:400], y[:400])
                for each in (True, False)
            )
            scores = [log_odds[400:], *(each.predict_proba(X[400:])[:, 1] for each in fits)]
            found.append([surveys.auroc(y[400:], each) for each in scores])
        rows.append((shape, *(f"{each:.3f}" for each in np.mean(found, axis=0))))
    print_table(["Simulated, 400 × 30, k = 2", "True model", "--linear", "Guided"], rows)


def _gain_from_score(task: surveys.Task, n_rows: int, seeds: Sequence[int]) -> float:
    warnings.simplefilter("ignore")
    data = pd.read_csv(SHARED / "surveys" / task.survey / "data.csv.gz")
    known = data[f"y_{task.name}"].notna()
    score = data.filter(regex=f"^{CUT_SCORES[task.label]}$").sum(axis=1)[known].to_numpy()
    score = score * np.sign(np.corrcoef(score, task.y)[0, 1])
    assert score[task.y == 0].max() < score[task.y == 1].min(), task.label
    plain, gains = Binary(task.y, np.arange(2)), []
    for seed in seeds:
        train, test = task.split(n_rows, seed)
        selector = GuidedSelector(
            n_rows // 10, wording=task.wording, outcome_wording=task.outcome_wording
        )
        for sign, outcome in [(-1, plain), (1, replace(plain, cut_from=score))]:
            selector.fit_training(Training(task.table, outcome).take(train))
            scores = selector.model_.scores(task.table.take(test).select(selector.picks_))
            gains.append(sign * surveys.auroc(task.y[test], scores[:, 0]))
    return sum(gains) / len(seeds)


def score_behind_a_cut(quick: bool) -> None:
    seeds, names = (range(1), ["young_people"]) if quick else (protocol.SEEDS, surveys.SURVEYS)
    tasks = [task for task in surveys.tasks(names) if task.label in CUT_SCORES]
    rows = [
        (n, with_interval(pd.Series([_gain_from_score(task, n, seeds) for task in tasks])))
        for n in (100, 200)
    ]
    print_table(
        [f"Rows, {len(tasks)} survey tasks", "AUROC gained by learning from the score"], rows
    )


def rotterdam(quick: bool) -> None:
    folder, rows = SHARED / "cohorts" / "rotterdam", []
    options = {"codebook": folder / "codebook.csv", "external": folder / "external.csv.gz"}
    options |= {"time": "days", "horizon": 1826, "bootstraps": 0, "wording": False}
    options |= {"folds": 2, "repeats": 1} if quick else {}
    for linear in (True, False):
        run = cs.select(folder / "data.csv.gz", "event", linear=linear, **options)
        keys = ("concordance", "predicted_risk", "observed_risk")
        rows += [
            (data, linear, *(f"{figures[key]:.3f}" for key in keys))
            for data, figures in run.performance.items()
        ]
    print_table(["Rotterdam", "--linear", "Harrell's C", "Predicted risk", "Kaplan-Meier"], rows)


def cost(quick: bool) -> None:
    """A calibrated fit with k = 10, as a multiple of the binary one's time with straight lines."""
    rng, rows = np.random.default_rng(0), []
    tables = {
        "NHANES survey": next(surveys.tasks(["nhanes_2017"])).table.take(np.arange(600)),
        "SUPPORT": protocol.tasks_of("support2")[0].table.take(np.arange(600)),
        "Gene expression": protocol.tasks_of("lymphoma_rosenwald")[0].table,
        "Simulated, all skewed": Table.of(rng.lognormal(size=(600, 400))),
    }
    for name, table in list(tables.items())[: 1 if quick else None]:
        signal = np.nan_to_num(stats.zscore(table.values()[:, :5], nan_policy="omit")).sum(axis=1)
        latent = stats.zscore(signal) + rng.logistic(size=len(table))
        time = np.exp(-latent)
        outcomes = {
            "binary": outcome_of(latent > 0),
            "classes": outcome_of(np.digitize(latent, [-1, 1])),
            "continuous": outcome_of(latent, "continuous"),
            "ordinal": outcome_of(np.digitize(latent, [-1, 0, 1]), "ordinal"),
            "survival": outcome_of(np.rec.fromarrays([time < 1, time.clip(max=1).round(2)])),
        }

        def seconds(outcome: object, linear: bool, table: Table = table) -> float:
            fit = partial(GuidedEstimator(10, linear=linear).fit, table, outcome)
            return best_time(fit, 1 if quick else 7)

        straight = seconds(outcomes["binary"], True)
        times = [seconds(each, False) for each in outcomes.values()]
        ratios = [times[0] / straight, *(each / times[0] for each in times[1:])]
        rows.append(
            (
                name,
                "{} × {}".format(*table.shape),
                f"{straight:.3f} s",
                *map("{:.2f}".format, ratios),
            )
        )
    headers = ["Table", "Size", "Binary, --linear", "Binary, times that"]
    print_table([*headers, *(f"{kind}, times binary" for kind in list(outcomes)[1:])], rows)
