"""The report's size and drawing time for wide tables and large grids.

The large run folders are simulated: a small real run's tables are stretched to those sizes.
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import cohortsift as cs
from benchmarks.common import best_time, machine, print_table
from cohortsift.report import write_report
from cohortsift.runs.record import Record
from cohortsift.study.crossval.recipes import PRESETS


def small_grid() -> cs.Run:
    """With wording, confounders and a hold-out, so that every figure is drawn."""
    pain = cs.simulate_pain()
    return cs.compare(
        pain.data,
        pain.outcome,
        codebook=pain.codebook,
        encoder=lambda texts: [[text.count(each) for each in "aeinoprst"] for text in texts],
        methods=["top:r"],
        sizes=[10, 20],
        classifiers=["logistic"],
        confounders=["age"],
        hold_out=0.2,
        bootstraps=5,
        simulated=True,
    )


def with_variables(run: cs.Run, n_variables: int) -> cs.Run:
    rng, evidence = np.random.default_rng(0), run.tables["evidence"]
    added = evidence.sample(n_variables - len(evidence), replace=True, random_state=0)
    added = added.assign(
        variable=[f"added{at}" for at in range(len(added))],
        similarity=rng.uniform(evidence["similarity"].min(), 1, len(added)),
        association=np.abs(rng.normal(0, 0.05, len(added))),
        picked=False,
    )
    return replace(run, tables=run.tables | {"evidence": pd.concat([evidence, added])})


def with_hla_grid(run: cs.Run, treatments: list[bool]) -> cs.Run:
    rng, preset = np.random.default_rng(0), PRESETS["hla"]
    cells = product(preset["methods"], treatments, preset["sizes"], preset["classifiers"])
    grid = pd.DataFrame(cells, columns=["method", "treated", "n_variables", "classifier"])
    results = run.tables["results"].iloc[[0] * len(grid)].reset_index(drop=True)
    results = results.assign(**grid, size=grid["n_variables"].astype(str), model=grid.index + 1)
    results[results.select_dtypes(float).columns] += rng.normal(0, 0.04, (len(grid), 1))
    tests = run.tables["significance"].drop_duplicates("data").drop(columns="model")
    tables = {"results": results, "significance": results[["model"]].merge(tests, how="cross")}
    summary = run.summary | {"grid": run.summary["grid"] | {"models": len(grid)}}
    return replace(run, record=Record(**summary), tables=run.tables | tables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="draw only the largest grid, once")
    quick = parser.parse_args().quick
    with warnings.catch_warnings(action="ignore"):  # The toy encoder finds all wording alike.
        small = small_grid()
    runs = {
        "4 models, 154 variables": small,
        "4 models, 20,000 variables": with_variables(small, 20_000),
        "448 models": with_hla_grid(small, [True]),
        "896 models": with_hla_grid(small, [False, True]),
    }
    rows = []
    for name, run in list(runs.items())[-1 if quick else 0 :]:
        with tempfile.TemporaryDirectory() as temporary:
            run.write(folder := Path(temporary), lambda _: None)
            seconds = best_time(partial(write_report, folder), 1 if quick else 2)
            n_figures = len(list(folder.glob("figures/*.png")))
            megabytes = (folder / "report.html").stat().st_size / 1e6
            rows.append((name, n_figures, f"{megabytes:.2f}", f"{seconds:.1f}"))
    print(machine())
    print_table(["Simulated run", "Figures", "Page, MB", "Drawing, s"], rows)


if __name__ == "__main__":
    main()
