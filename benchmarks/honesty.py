"""Simulations that a leak would fail: random outcomes, repeated rows, and intervals' coverage.

python -m benchmarks.honesty [noise] [options] [kinds] [repeats] [coverage] [--sets N]
"""

import argparse
import warnings
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

import cohortsift as cs
from benchmarks.common import machine, print_table
from cohortsift.cohort import Cohort, FrameBlock, Kind, Variable

#: One method of each family.
FAMILIES = ["guided", "jmi", "vote:mim", "mrmr:r", "top:r+wording", "lasso", "all"]
#: Each learns something more from the outcome, and so could leak it.
OPTIONS: dict[str, dict[str, Any]] = {
    "confounders": {"method": "guided", "confounders": ["q0", "q1"]},
    "conditioning": {"method": "jmi", "confounders": ["q0"], "adjust": "condition"},
    "-k auto": {"method": "guided", "k": "auto"},
    "a tuned α": {"method": "top:r+wording"},
}
OTHER_KINDS = ["classes", "continuous", "ordinal", "survival"]
QUICK = {"bootstraps": 0, "jobs": 1}


def random_vectors(texts: Sequence[str]) -> np.ndarray:
    """Wording that says nothing, so that any trust in it is misplaced."""
    return np.array([np.random.default_rng(zlib.crc32(t.encode())).normal(size=8) for t in texts])


def as_cohort(answers: np.ndarray, **others: np.ndarray) -> Cohort:
    frame = pd.concat([pd.DataFrame(answers).add_prefix("q"), pd.DataFrame(others)], axis=1)
    return Cohort((FrameBlock(frame, [Variable(name, Kind.NUMERIC) for name in frame]),))


def own_classifier(method: str) -> str:
    return "guided" if method == "guided" else "logistic"


def noise(seed: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    return rng.integers(1, 6, (100, n_columns)).astype(float), rng.integers(0, 2, 100)


def noise_aurocs(seed: int, methods: Sequence[str], n_columns: int = 2000) -> list[float]:
    """Each method's AUROC for a random outcome; then the winner's, as it stands and corrected."""
    answers, y = noise(seed, n_columns)
    run = cs.compare(
        as_cohort(answers, y=y),
        "y",
        methods=methods,
        sizes=[10],
        classifiers=["guided", "logistic"],
        encoder=random_vectors,
        inner_folds=2,
        seed=seed,
        **QUICK | {"bootstraps": 5 * any(name.startswith("vote") for name in methods)},
    )
    by_method = run.results.groupby("method", sort=False)["cv_auroc"].first()
    winner = run.performance["cross_validation"]
    return [*by_method[list(methods)], winner["auroc"], winner["auroc_corrected"]]


def noise_auroc_with(seed: int, option: str, n_columns: int = 2000) -> float:
    """The AUROC that select reports for a random outcome, under one of the ``OPTIONS``."""
    answers, y = noise(seed, n_columns)
    options = {"k": 5, "encoder": random_vectors, "folds": 3, "inner_folds": 2, "repeats": 1}
    run = cs.select(as_cohort(answers, y=y), "y", seed=seed, **options | OPTIONS[option], **QUICK)
    return float(run.performance["cross_validation"]["auroc"])


def noise_figures(seed: int, n_columns: int = 300) -> dict[str, float]:
    """What the options of validation report for a random outcome. Each should be at chance."""
    rng = np.random.default_rng(seed)
    others = {"y": rng.integers(0, 2, 150), "score": rng.normal(size=150)}
    others |= {
        "site": np.arange(150) % 3,
        "psu": np.arange(150) % 30,
        "weight": rng.lognormal(size=150),
    }
    cohort = as_cohort(rng.integers(1, 6, (150, n_columns)).astype(float), **others)
    options = {
        "k": 1,
        "wording": False,
        "folds": 3,
        "inner_folds": 3,
        "repeats": 1,
        "seed": seed,
    } | QUICK
    expected = {f"q{at}": rng.normal(0, 0.15) for at in range(n_columns)}
    judged = {"site": "site", "subgroup": "q0", "comparator": "score", "sensitivity": 0.8}
    run = cs.select(cohort, "y", exclude=["psu", "weight"], expected=expected, **judged, **options)
    design = {"weight": "weight", "stratum": "site", "psu": "psu"}
    survey = cs.select(cohort, "y", exclude="score", **design, **options)
    cutoff = run.tables["cutoffs"].query("set_for_sensitivity").iloc[0]
    compared = {
        name: each["cross_validation"]["auroc"].value
        for name, each in run.record.comparisons.items()
    }
    return {
        "--expected": run.performance["cross_validation"]["auroc"],
        "--site: the summary": run.record.sites.summary["auroc"].mean[0],
        "--subgroup: their mean": run.tables["subgroups"]["auroc"].mean(),
        "--comparator: alone": compared["comparator:score"],
        "--comparator: with the picks": compared["picks_and_comparator:score"],
        "--sensitivity: its mean with the specificity": (cutoff.sensitivity + cutoff.specificity)
        / 2,
        "--weight, --stratum, --psu": survey.performance["cross_validation"]["auroc"],
    }


def noise_concordance(seed: int, kind: str, method: str, n_columns: int = 2000) -> float:
    """The concordance, or for classes the AUROC, of a random outcome of another kind."""
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=(100, n_columns))
    values[:, ::2] = rng.integers(1, 6, values[:, ::2].shape)
    columns, options = {"y": rng.integers(0, 2 if kind == "survival" else 3, 100)}, {"kind": kind}
    if kind == "continuous":
        columns["y"] = rng.normal(size=100)
    if kind == "survival":
        columns["time"], options["time"] = rng.exponential(size=100), "time"
    options |= {"method": method, "k": 3, "folds": 3, "inner_folds": 2, "repeats": 1}
    run = cs.select(as_cohort(values, **columns), "y", wording=False, seed=seed, **options, **QUICK)
    return float(
        run.performance["cross_validation"]["auroc" if kind == "classes" else "concordance"]
    )


def repeated_rows_auroc(seed: int, method: str, grouped: bool, n_columns: int = 2000) -> float:
    """The same with each person's row three times."""
    answers, y = noise(seed, n_columns)
    person = np.repeat(np.arange(100), 3)
    cohort = as_cohort(answers[person], y=y[person], person=person)
    # Copies of a row stay together by default, unless the user declares them different people.
    declared = {"as_is": ["repeated-rows", "repeated-person"]}
    split = {"exclude": "person"} | ({} if grouped else declared)
    grid = {"method": method, "k": 10, "classifiers": own_classifier(method), "inner_folds": 2}
    run = cs.compare(cohort, "y", wording=False, seed=seed, **grid, **split, **QUICK)
    return float(run.results["cv_auroc"][0])


def coverage(seed: int, method: str, n_columns: int = 100) -> tuple[float, float, float, float]:
    """At 200 rows: the estimate between its interval's ends; then the AUROC on fresh people.

    The method "best" is the winner of a small grid, with its corrected figure.
    """
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(5200, n_columns // 5))
    answers = (traits.repeat(5, axis=1) + rng.normal(size=(5200, n_columns))).round().clip(-2, 2)
    effects = rng.uniform(0, 1.2) * np.array([1, 0.7, 0.5, 0.3])
    y = (traits[:, :4] @ effects + rng.logistic(size=5200) > rng.uniform(0, 1.5)).astype(int)
    # select's own model and folds, without the smaller models that it adds for its report.
    options = {"method": method, "k": 10, "classifiers": own_classifier(method)}
    options |= {"repeats": 3, "inner_folds": 5}
    if method == "best":
        options = {"methods": ["top:r", "jmi"], "sizes": [3, 10, 30]}
        options |= {"classifiers": ["logistic", "bayes"]}
    options |= {"wording": False, "seed": seed}
    run = cs.compare(as_cohort(answers[:200], y=y[:200]), "y", **options, **QUICK)
    fresh = roc_auc_score(y[200:], run.predict(as_cohort(answers[200:]))["probability"])
    figures = run.performance["cross_validation"]
    name = "auroc_corrected" if method == "best" else "auroc"
    low, high = figures[f"{name}_interval"]
    return low, figures[name], high, fresh


def over_seeds(trial: Callable[..., Any], n_sets: int, *arguments: Any) -> np.ndarray:
    def quietly(seed: int) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return trial(seed, *arguments)

    return np.array(Parallel(-1)(delayed(quietly)(seed) for seed in range(n_sets)))


def mean_and_error(values: np.ndarray) -> str:
    return f"{values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(len(values)):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", default=["noise", "options", "kinds", "repeats", "coverage"]
    )
    parser.add_argument("--sets", type=int, default=200)
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    options = parser.parse_args()
    n_sets = 1 if options.quick else options.sets
    print(f"{machine()}; simulated data; ± is a standard error.")
    if "noise" in options.sections:
        names = [*FAMILIES, "the best of those", "the best, corrected"]
        aurocs = over_seeds(noise_aurocs, n_sets, FAMILIES).T
        rows = zip(names, map(mean_and_error, aurocs), strict=True)
        print_table([f"Random outcome, 100 × 2,000, {n_sets} sets", "Mean AUROC"], rows)
        rows = [
            (name, mean_and_error(over_seeds(noise_auroc_with, n_sets, name))) for name in OPTIONS
        ]
        print_table(["The same, by select with", "Mean AUROC"], rows)
    if "options" in options.sections:
        found = pd.DataFrame(list(over_seeds(noise_figures, n_sets)))
        rows = [(name, mean_and_error(values)) for name, values in found.items()]
        print_table([f"Random outcome, 150 × 300, {n_sets} sets", "Mean AUROC"], rows)
    if "kinds" in options.sections:
        rows = [
            (
                kind,
                *(
                    mean_and_error(over_seeds(noise_concordance, n_sets, kind, m, 500))
                    for m in ("guided", "jmi")
                ),
            )
            for kind in OTHER_KINDS
        ]
        print_table([f"Random outcome, 100 × 500, {n_sets} sets", "guided", "jmi"], rows)
    if "repeats" in options.sections:
        n_repeated = max(n_sets // 4, 1)
        rows = [
            (
                name,
                *(
                    mean_and_error(over_seeds(repeated_rows_auroc, n_repeated, name, g))
                    for g in (True, False)
                ),
            )
            for name in ("guided", "jmi")
        ]
        print_table([f"Each row three times, {n_repeated} sets", "Together", "Apart"], rows)
    if "coverage" in options.sections:
        rows = []
        for name in ("guided", "jmi", "best"):
            low, estimate, high, fresh = over_seeds(coverage, n_sets, name).T
            covered = np.mean((low <= fresh) & (fresh <= high))
            rows.append(
                (
                    name,
                    f"{covered:.1%}",
                    f"{np.mean(high - low):.3f}",
                    f"{np.mean(high - low) / 3.92 / np.sqrt(np.mean((estimate - fresh) ** 2)):.2f}",
                    mean_and_error(estimate - fresh),
                )
            )
        print_table(
            [
                f"200 rows, {n_sets} sets",
                "Covered",
                "Mean width",
                "Over what is needed",
                "Estimate less truth",
            ],
            rows,
        )


if __name__ == "__main__":
    main()
