"""What a fit costs: beside LogisticRegressionCV, and as the rows or the columns grow tenfold."""

import tracemalloc
import warnings

import numpy as np
from sklearn.linear_model import LogisticRegressionCV

from benchmarks.common import best_time, print_table
from benchmarks.quality.protocol import tasks
from cohortsift.models.preparation import Preparation
from cohortsift.selection.base import Training
from cohortsift.selection.guided.estimators import GuidedClassifier

LARGE_SHAPES = [(100_000, 2_000), (1_000, 100_000)]


def cost(quick: bool) -> None:
    warnings.simplefilter("ignore")
    task = next(tasks(["gss_2018"]))
    train, _ = task.split(600, 0)
    table, y = task.table.take(train).select(np.arange(40 if quick else 400)), task.y[train]
    wording = {name: task.wording[name] for name in table.names}
    model = GuidedClassifier(wording=wording, outcome_wording=task.outcome_wording).fit(table, y)
    filled = Preparation.fit(table).transform(table)
    works = {
        "Guided, calibrated": lambda: model.fit(table, y),
        "Guided, picks only": lambda: model.fit_training(Training.of(table, y)),
        "LogisticRegressionCV, table already prepared": lambda: LogisticRegressionCV().fit(
            filled, y
        ),
    }
    print(
        "## Cost: {} rows × {} questions of {}, embeddings cached".format(*table.shape, task.survey)
    )
    print_table(["Fit", "Seconds"], ([name, f"{best_time(w):.3f}"] for name, w in works.items()))


def scale(quick: bool) -> None:
    print("## Scale: a calibrated fit at k = 20 on simulated answers, 1 in 50 missing")
    rows = []
    for n_rows, n_columns in [(2000, 300)] if quick else LARGE_SHAPES:
        shapes = [(n_rows, n_columns), (n_rows // 10, n_columns), (n_rows, n_columns // 10)]
        measured = [_measure(*shape) for shape in shapes]
        for shape, (seconds, peak, found) in zip(shapes, measured, strict=True):
            growth = [f"{measured[0][0] / seconds:.1f}", f"{measured[0][1] / peak:.1f}"]
            figures = [f"{seconds:.2f}", f"{peak / 1e6:,.0f}", f"{found} of 5"]
            rows.append(
                [
                    "{:,} × {:,}".format(*shape),
                    *figures,
                    *(["", ""] if shape == shapes[0] else growth),
                ]
            )
    headers = ["Shape", "Seconds", "Peak MB beyond the input", "Causes picked"]
    print_table([*headers, "Time, growth to the full shape", "Memory, growth"], rows)


def _measure(n_rows: int, n_columns: int) -> tuple[float, int, int]:
    random = np.random.default_rng(0)
    X = random.integers(1, 6, (n_rows, n_columns), np.int8).astype(np.float32)
    y = 0.7 * (X[:, :5].sum(axis=1) - 16) + random.logistic(size=n_rows) > 0
    X[random.integers(0, 50, X.shape, np.int8) == 0] = np.nan
    model = GuidedClassifier()
    seconds = best_time(lambda: model.fit(X, y))
    # Tracing slows a fit, so memory has a run of its own.
    tracemalloc.start()
    model.fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak, int(np.sum(model.picks_ < 5))
