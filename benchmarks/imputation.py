"""Multiple imputation: the regression table's bias and coverage, its gain in prediction, its time.

The table's cohorts are simulated. For prediction, values are taken out of the public cohorts.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

import cohortsift as cs
from benchmarks.common import SHARED, best_time, machine, print_table, study_of, tasks_in
from cohortsift.checks import quietly
from cohortsift.cohort import FrameBlock, Kind, Persons, Table, Variable
from cohortsift.models.imputation import ROUNDS, impute
from cohortsift.outcomes import Binary, Continuous, Outcome, Survival
from cohortsift.selection.base import Training
from cohortsift.simulate import simulate_pain
from cohortsift.study.conclude.completed import Completed
from cohortsift.study.conclude.regression import JointRegression

MISSING, COUNT = 0.3, 10
#: Two measurements and a yes or no, each with gaps; and age, which is complete.
EFFECTS = {"marker": 0.5, "score": -0.5, "smoker": 0.8, "age": 0.4}
KINDS = ("binary", "continuous", "survival")


def gaps_by(cause: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Missing at random: likelier for a higher ``cause``, and for 30% in all."""
    cause = (cause - cause.mean()) / cause.std()
    base = brentq(lambda base: expit(base + cause).mean() - MISSING, -9, 9)
    return rng.random(len(cause)) < expit(base + cause)


def simulated(kind: str, n: int, seed: int) -> Training:
    """Who lacks a value depends on age and on the outcome, which biases complete cases."""
    rng = np.random.default_rng(seed)
    x = 0.6 * rng.normal(size=(n, 1)) + 0.8 * rng.normal(size=(n, 5))
    data = pd.DataFrame(x, columns=[*EFFECTS, "auxiliary"]).assign(smoker=1.0 * (x[:, 2] > 0.3))
    risk = (data[list(EFFECTS)] @ pd.Series(EFFECTS)).to_numpy()
    outcome: Outcome
    if kind == "binary":
        outcome = Binary(told := 1 * (risk + rng.logistic(size=n) > 0.8), np.arange(2))
    elif kind == "continuous":
        outcome = Continuous(told := risk + 1.5 * rng.normal(size=n))
    else:
        event, seen = rng.exponential(np.exp(-risk)), rng.uniform(0, 1.5, n)
        outcome = Survival(np.minimum(event, seen), told := 1 * (event < seen))
    for name in list(EFFECTS)[:3]:
        data[name] = data[name].mask(gaps_by(data["age"].to_numpy() + told / told.std(), rng))
    return Training(Table.of(data), outcome)


def tables_of(kind: str, n: int, seed: int) -> dict[str, pd.DataFrame]:
    rows, picks = simulated(kind, n, seed), range(len(EFFECTS))
    variables = {name: Variable(name, Kind.NUMERIC) for name in rows.table.names}
    drawn = impute(
        rows.table, rows.outcome, count=COUNT, rounds=ROUNDS, seed=[seed], analysed=EFFECTS
    )
    plain = Completed(rows, Persons(np.arange(n), 5))
    ways = {"Imputed": replace(plain, imputations=drawn), "Complete cases": plain}
    return {way: JointRegression(each, variables, picks, ()).table() for way, each in ways.items()}


def bias_and_coverage(kind: str, n: int, n_cohorts: int) -> Iterator[list[str]]:
    found = [tables_of(kind, n, seed) for seed in range(n_cohorts)]
    truth = np.array(list(EFFECTS.values()))
    for way in found[0]:
        estimates = np.array([each[way]["estimate"] for each in found])
        ends = np.array([each[way].filter(regex="_(low|high)$") for each in found])
        ends = ends if kind == "continuous" else np.log(ends)
        covered = ((ends[..., 0] < truth) & (truth < ends[..., 1])).mean(axis=0)
        bias = estimates.mean(axis=0) / truth - 1
        yield [kind, way, *(f"{b:+.1%}, {c:.1%}" for b, c in zip(bias, covered, strict=True))]


def with_gaps(cohort: cs.Cohort, options: dict, n: int) -> cs.Cohort:
    """Some rows, in which one candidate decides who lacks each of the others."""
    rng = np.random.default_rng(0)
    cohort = cohort.take(np.sort(rng.permutation(len(cohort))[:n]))
    roles = [each for value in options.values() for each in np.ravel(value)]
    names = [each for each in cohort.variables if each not in (*roles, *cohort.set_aside)]
    data = cohort.data.copy()
    numbers = data[names].select_dtypes("number").dropna(axis=1)
    cause = numbers.nunique().idxmax()
    for name in set(names) - {cause}:
        own = np.random.default_rng(names.index(name))
        data[name] = data[name].mask(gaps_by(data[cause].rank().to_numpy(), own))
    return replace(cohort, blocks=(FrameBlock(data, list(cohort.variables.values())),))


def gains(n: int, most: int | None) -> Iterator[tuple[str, str, float, float, float]]:
    """The first task of each cohort, by the run's own paired cross-validation."""
    for path in sorted(SHARED.glob("cohorts/*/tasks.json"))[:most]:
        options = study_of(tasks_in(folder := path.parent)[0])
        options["exclude"] += [options.pop(each) for each in ["site"] if each in options]
        try:
            cohort = cs.read_cohort(folder / "data.csv.gz", folder / "codebook.csv")
            quick = {"wording": False, "bootstraps": 0, "repeats": 1, "jobs": 1, "k": 8}
            run = cs.select(with_gaps(cohort, options, n), **options, **quick, imputations=COUNT)
        except (cs.InputError, ValueError) as refusal:
            print(f"Left out {folder.name}: {str(refusal)[:150]}")
            continue
        if gain := run.record.imputation.gain:
            yield folder.name, run.record.headline.label, *gain


def times(repeats: int, options: dict) -> Iterator[list[str]]:
    """The demo's own study, with its report."""
    cohort = simulate_pain(options.pop("n", 600))
    with tempfile.TemporaryDirectory() as folder:
        study = partial(cs.select, cohort.data, cohort.outcome, codebook=cohort.codebook, k=10)
        study = partial(study, **{"out": Path(folder)} | options)
        study(bootstraps=2, folds=2, repeats=1)  # Loads the text model and the kernels.
        for title, count in {"Plain": None, f"{COUNT} imputations": COUNT}.items():
            started = time.process_time()
            seconds = best_time(partial(study, imputations=count), repeats)
            yield [title, f"{seconds:.1f}", f"{(time.process_time() - started) / repeats:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["table", "prediction", "speed"])
    parser.add_argument("--cohorts", type=int, default=500, help="How many are simulated.")
    parser.add_argument("--jobs", type=int, help="For the times: how many cores (all).")
    parser.add_argument("--repeats", type=int, default=3, help="The best time of so many counts.")
    parser.add_argument(
        "--quick", action="store_true", help="A little of each, to see that it runs."
    )
    given = parser.parse_args()
    with quietly():
        if given.only in (None, "table"):
            n_cohorts = 2 if given.quick else given.cohorts
            rows = (row for kind in KINDS for row in bias_and_coverage(kind, 500, n_cohorts))
            print("Each cell has the bias, and the coverage of the 95% interval.")
            print_table(["Outcome", "Rows", *EFFECTS], rows)
        if given.only in (None, "prediction"):
            found = list(gains(*((100, 1) if given.quick else (300, None))))
            rows = ([*each[:2], "{:+.3f} ({:+.3f} to {:+.3f})".format(*each[2:])] for each in found)
            print_table(["Cohort", "Measure", "Gain by imputing"], rows)
            own = pd.Series([each[2] for each in found])
            print(f"Mean {own.mean():+.4f} (SE {own.sem():.4f}); higher in {(own > 0).sum()}.")
        if given.only in (None, "speed"):
            small = {
                "n": 80,
                "wording": False,
                "bootstraps": 0,
                "folds": 2,
                "repeats": 1,
                "out": None,
            }
            options = {"jobs": given.jobs} | (small if given.quick else {})
            print(machine())
            rows = times(1 if given.quick else given.repeats, options)
            print_table(["Run", "Seconds", "CPU seconds in this process"], rows)


if __name__ == "__main__":
    main()
