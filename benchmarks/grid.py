"""How long compare takes: the default grid, the hla preset, and that grid as plain pipelines.

python -m benchmarks.grid [--out DIR] [--quick]
"""

import argparse
import itertools
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import cohortsift as cs
from benchmarks.common import SHARED, best_time, machine, print_table
from cohortsift.models.classifiers import Ridge, classifiers_of
from cohortsift.outcomes import Binary
from cohortsift.study.crossval.recipes import PRESETS

HLA = PRESETS["hla"]
N_SAMPLED = 14


def plain_pipeline(X: pd.DataFrame, y: pd.Series, method: str, size: int, name: str) -> None:
    """One model in one of its six folds, tuned over the same settings, as a user would write it."""
    ours = classifiers_of(Binary)[name]
    estimator, grid = (
        LogisticRegression(),
        [{"C": 1 / each.get("penalty", 1)} for each in ours.grid],
    )
    if not isinstance(ours, Ridge):
        estimator, grid = ours.build(), list(ours.grid)
    selector = cs.VoteSelector(method.partition(":")[2] or None, k=size, n_jobs=1)
    pipeline = Pipeline([("select", selector), ("scale", StandardScaler()), ("fit", estimator)])
    settings = [{f"fit__{key}": [value] for key, value in each.items()} for each in grid]
    if len(grid) > 1 or ours.calibrated:
        pipeline = GridSearchCV(pipeline, settings, scoring="roc_auc", cv=HLA["inner_folds"])
    pipeline.fit(X, y)


def plain_seconds(X: pd.DataFrame, y: pd.Series, n_sampled: int) -> float:
    """The whole grid's time, from a sample that has each classifier twice and every size."""
    X, _, y, _ = train_test_split(X, y, test_size=HLA["hold_out"], stratify=y, random_state=0)
    rows, _ = next(StratifiedKFold(5).split(X, y))
    methods = np.random.default_rng(0).permutation(HLA["methods"]).tolist()
    cycles = map(itertools.cycle, (methods, HLA["sizes"], HLA["classifiers"]))
    sample = list(itertools.islice(zip(*cycles, strict=False), n_sampled))

    def timed(*model: object) -> float:
        plain_pipeline(X[:300], y[:300], "vote:mim", 1, "forest")  # Loads the libraries.
        return best_time(lambda: plain_pipeline(X.iloc[rows], y.iloc[rows], *model), 1)

    seconds = Parallel(2)(delayed(timed)(*model) for model in sample)
    return float(np.mean(seconds)) * 448 * 6 / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", help="keep the hla run here")
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    given = parser.parse_args()
    toy = {"methods": "top:r", "sizes": 3, "classifiers": "logistic", "bootstraps": 0}
    grid, n_sampled = (toy, 1) if given.quick else ({}, N_SAMPLED)
    warnings.simplefilter("ignore")
    print(machine())

    survey = SHARED / "surveys" / "nhanes_2017"
    cohort = cs.read_cohort(survey / "data.csv.gz", survey / "codebook.csv")
    known = np.flatnonzero(cohort.data["y_depression"].notna())
    unwanted = [name for name in cohort.variables if name.startswith(("DPQ", "y_"))]
    unwanted += [name for name in cohort.variables if name not in unwanted][270:]
    small = cohort.take(np.random.default_rng(0).choice(known, 600, replace=False))
    default = best_time(lambda: cs.compare(small, "y_depression", exclude=unwanted, **grid), 1)

    study = cs.simulate_hla()
    data = study.data.drop(columns=list(study.confounders))
    started = time.perf_counter()
    cs.compare(
        data, study.outcome, preset="hla", wording=False, simulated=True, out=given.out, **grid
    )
    ours = time.perf_counter() - started
    plain = plain_seconds(study.candidates, study.data[study.outcome], n_sampled)
    print_table(
        ["Grid", "Seconds"],
        [
            ("No preset, 600 × 270 of NHANES", f"{default:.0f}"),
            ("hla, simulated 2,594 × 70, 448 models", f"{ours:.0f}"),
            (f"The same as plain pipelines, from {n_sampled} of its 2,688 fits", f"{plain:.0f}"),
            ("Ratio", f"{plain / ours:.1f}"),
        ],
    )


if __name__ == "__main__":
    main()
