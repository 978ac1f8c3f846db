"""Which of Warner et al.'s findings hold on the public surveys, at about 600 training rows.

python -m benchmarks.survey_preset [--with-mlp] [--quick]
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import cohortsift as cs
from benchmarks.common import SHARED, machine, print_table, tasks_in
from cohortsift.study.crossval.recipes import PRESETS

N_ROWS = 750
#: The 21 pairings of a rule with a scorer; the baselines have no wording to add.
METHODS = [name for name in PRESETS["survey"]["methods"] if ":" in name]


def run_task(
    folder: Path, task: dict[str, Any], methods: list[str], classifiers: list[str]
) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        cohort = cs.read_cohort(folder / "data.csv.gz", folder / "codebook.csv")
        known = np.flatnonzero(cohort.data[task["target"]].notna())
        run = cs.compare(
            cohort.take(np.random.default_rng(0).permutation(known)[:N_ROWS]),
            task["target"],
            outcome_text=task["target_text"],
            exclude=task["exclude"],
            preset="survey",
            methods=methods,
            classifiers=classifiers,
            bootstraps=0,
            jobs=1,
        )
    grid = run.results.iloc[: run.summary["grid"]["models"]]
    return grid.assign(survey=folder.name, task=task["target"], wording=grid["encoder"].notna())


def gain(results: pd.DataFrame, value: str) -> pd.Series:
    """By task: the mean of the pairings with wording, less the mean of those without."""
    means = results.pivot_table(value, ["survey", "task"], "wording")
    return means[True] - means[False]


def described(gains: pd.Series) -> str:
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    return f"{gains.mean():+.3f} ({low:+.3f} to {high:+.3f}); up in {(gains > 0).sum()}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--with-mlp", action="store_true", help="the whole design; takes hours")
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    given = parser.parse_args()
    classifiers = ["bayes", "svm", "neighbours", *["mlp"] * given.with_mlp]
    tasks = [
        (path.parent, task)
        for path in sorted(SHARED.glob("surveys/*/tasks.json"))
        for task in tasks_in(path.parent)
    ]
    methods = METHODS
    if given.quick:
        tasks, methods, classifiers = (
            tasks[-2:],
            ["top:r", "top:r+wording", "top:wording"],
            ["bayes"],
        )
    results = pd.concat(
        Parallel(-1)(delayed(run_task)(*each, methods, classifiers) for each in tasks)
    )
    print(f"{machine()}; {len(tasks)} tasks; {results['error'].count()} models failed.")
    parts = {name: results[results["classifier"] == name] for name in classifiers}
    parts["averaged"] = results
    parts["averaged, wording alone"] = results[~results["method"].str.contains("+", regex=False)]
    parts["averaged, blends alone"] = results[~results["method"].str.endswith(":wording")]
    print_table(
        ["With wording less without", "Test AUROC (95% interval)", "Test minus train"],
        [
            (name, *(described(gain(rows, f"hold_out_{v}")) for v in ("auroc", "test_minus_train")))
            for name, rows in parts.items()
        ],
    )
    by_survey = gain(parts["bayes"], "hold_out_auroc").groupby("survey").mean()
    print_table(["Survey", "Naive Bayes, test AUROC"], by_survey.map("{:+.3f}".format).items())


if __name__ == "__main__":
    main()
