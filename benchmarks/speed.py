"""`rank` and `vote` beside their peers, on two threads. Data is simulated but for `matrices`.

    python -m benchmarks.speed [--quick] [SECTION]...

praznik needs Rscript, on PATH or in the RSCRIPT variable; the other peers are listed in
requirements-speed.txt. Our times include input checks, binning and packing, but not compilation.
"""

import argparse
import os
import subprocess
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import RSCRIPT, SHARED, best_time, machine, print_table
from benchmarks.speed_limits import THREADS, report_instructions, report_limits
from cohortsift.cohort import PackedCalls, Table
from cohortsift.information.threads import thread_count
from cohortsift.selection.information import rank
from cohortsift.selection.votes import vote

TARGETS = {"mim": 3, "mrmr": 30, "jmi": 100, "cmim": 3, "disr": 60}


def simulated(n_rows, n_columns, levels=3, n_classes=2):
    """Ten columns drive the outcome. With no ``levels`` the columns are continuous."""
    random = np.random.default_rng(0)
    shape = (n_rows, n_columns)
    X = random.integers(levels, size=shape, dtype=np.int8) if levels else random.normal(size=shape)
    risk = X[:, :10].sum(axis=1) + random.normal(scale=2, size=n_rows)
    return X, pd.qcut(risk, n_classes, labels=False)


def praznik(X, y, k, jobs):
    """Seconds for each job; NaN without R."""
    if not RSCRIPT:
        return dict.fromkeys(jobs, np.nan)
    kind = "continuous" if X.dtype.kind == "f" else "levels"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        with path.open("wb") as file:
            for column in (*X.T, y):
                codes = column if column.dtype.kind == "f" else pd.factorize(column)[0]
                codes.astype(float).tofile(file)
        script = Path(__file__).with_name("praznik.R")
        arguments = [RSCRIPT, script, path, *X.shape, k, kind, *jobs]
        # praznik would silently obey a lower limit.
        settings = os.environ | {"OMP_NUM_THREADS": str(THREADS)}
        done = subprocess.run(
            list(map(str, arguments)), env=settings, stdout=subprocess.PIPE, text=True, check=True
        )
    return {job: float(seconds) for job, seconds in map(str.split, done.stdout.splitlines())}


def ours(work, *arguments, **options):
    run = partial(work, *arguments, n_jobs=THREADS, **options)
    run()
    return best_time(run, 5)


def ms(seconds):
    return f"{1e3 * seconds:,.1f}"


def headline(scale):
    X, y = simulated(5000 // scale, 20_000 // scale)
    theirs, by_column, rows = praznik(X, y, 50, TARGETS), np.asfortranarray(X), []
    for name, target in TARGETS.items():
        times = [ours(rank, each, y, name, 50) for each in (X, by_column)]
        ratio = f"{theirs[name] / max(times):.1f}×"
        rows.append([name, ms(theirs[name]), *map(ms, times), ratio, f"{target}×"])
    title = "{:,} × {:,}, k = 50".format(*X.shape)
    print_table([title, "praznik, ms", "C order", "F order", "Ratio of the slower", "Target"], rows)


def votes(scale):
    random = np.random.default_rng(0)
    X = random.binomial(2, random.uniform(0.02, 0.3, 70), (2594 // scale, 70)).astype(np.int8)
    y = (random.random(len(X)) < 0.53 + 0.1 * X[:, 0]).astype(int)
    theirs = praznik(X, y, 10, ["votes"])["votes"]
    site = random.integers(10, size=len(X))
    cases = {
        "Top 10 (target 30×)": {},
        "Top 10, balanced on 10 strata": {"confounders": site},
        "Top 10, conditioned on 10 strata": {"confounders": site, "adjust": "condition"},
        "All 70 places": {"depth": 70},
    }
    rows = [["praznik: five criteria, top 10", ms(theirs), ""]]
    for name, options in cases.items():
        seconds = ours(lambda **given: vote(X, y, **given).overall, **options)
        rows.append([name, ms(seconds), f"{theirs / seconds:.1f}×"])
    print_table([f"Seven criteria × 100 bootstraps, {len(X):,} × 70", "ms", "Ratio"], rows)


def _beside_praznik(name, X, y, k, **options):
    theirs = praznik(X, y, k, TARGETS)
    times = {criterion: ours(rank, X, y, criterion, k, **options) for criterion in TARGETS}
    cells = [f"{theirs[each] / seconds:.1f}× ({ms(seconds)} ms)" for each, seconds in times.items()]
    return ["{}, {:,} × {:,}".format(name, *X.shape), *cells]


def kinds(scale):
    shape, title = (2000 // scale, 5000 // scale), "Times faster than praznik, k = 20"
    site = np.random.default_rng(1).integers(10, size=shape[0])
    rows = [
        _beside_praznik("Five-level answers", *simulated(*shape, levels=5), 20),
        _beside_praznik("Continuous, ten bins", *simulated(*shape, levels=None), 20, bins=10),
        _beside_praznik("Nine classes", *simulated(*shape, n_classes=9), 20),
    ]
    for adjust in ("balance", "condition"):
        name = f"Ten strata, {adjust} (praznik has none)"
        rows.append(_beside_praznik(name, *simulated(*shape), 20, confounders=site, adjust=adjust))
    print_table([title, *TARGETS], rows)


def matrices(scale):
    rows = []
    for name in ("colon", "leukemia", "lung_small", "lymphoma", "nci9", "madelon_d")[::scale]:
        matrix = np.load(SHARED / f"matrices/{name}.npz")
        rows.append(_beside_praznik(name, matrix["X"], matrix["y"].astype(int), 20))
    print_table(["Times faster than praznik, k = 20", *TARGETS], rows)


def peers(scale):
    """Each package's mRMR, set as near to mutual information on levels as it allows."""
    X, y = simulated(1000 // scale, 100)
    frame, outcome = pd.DataFrame(X).add_prefix("x"), pd.Series(y)

    def with_mrmr_selection():
        from mrmr import mrmr_classif

        mrmr_classif(frame, outcome, 10, n_jobs=1, show_progress=False)

    def with_feature_engine():
        from feature_engine.selection import MRMR

        MRMR(method="MID", max_features=10, discrete_features=True, regression=False).fit(frame, y)

    def with_fast_select():
        from fast_select import mRMR

        mRMR(n_features_to_select=10, method="MID", backend="cpu").fit(X, y)

    runs = {
        "mrmr": ("mrmr_selection (F and r: it has no mutual information)", with_mrmr_selection),
        "feature_engine": ("feature-engine", with_feature_engine),
        "fast_select": ("fast-select", with_fast_select),
    }
    own = ours(rank, frame, y, "mrmr", 10)
    rows = [["cohortsift", ms(own), ""]]
    for module, (name, run) in runs.items():
        if not find_spec(module):
            rows.append([name, "not installed", ""])
            continue
        with warnings.catch_warnings(action="ignore"):
            seconds = best_time(run, 2)
        rows.append([name, ms(seconds), f"{seconds / own:.0f}×"])
    print_table(["mRMR, {:,} × {:,}, k = 10".format(*X.shape), "ms", "Ratio"], rows)


def limits(scale):
    shape = (5000 // scale, 20_000 // scale)
    report_limits(*simulated(*shape))
    report_instructions(shape)


def packed(scale):
    """JMI, k = 20, on packed calls, balanced on ten strata: one fit of a cross-validation."""
    random, rows = np.random.default_rng(0), []
    for shape in ((5000, 100_000), (50_000, 10_000), (50_000, 100_000)):
        n_rows, n_variants = (size // scale for size in shape)
        data = random.integers(2**63, size=(n_variants, n_rows // 32 + 1)).view(np.uint8)
        no = np.zeros(n_variants, bool)
        calls = PackedCalls(data, np.arange(n_rows), np.arange(n_variants), no)
        names = [f"rs{number}" for number in range(n_variants)]
        table = Table(np.empty((n_rows, 0)), names, no, ~no, packed=calls)
        y, site = random.integers(2, size=n_rows), random.integers(10, size=n_rows)
        rank(table.take(np.arange(200)), y[:200], k=2)
        tracemalloc.start()
        start = time.perf_counter()
        rank(table, y, "jmi", 20, confounders=site, n_jobs=THREADS)
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        sizes = [f"{size / 1e6:,.0f}" for size in (data.nbytes, peak)]
        rows.append([f"{n_rows:,} × {n_variants:,}", f"{seconds:.2f}", *sizes])
    print_table(["Packed calls, JMI, k = 20, ten strata", "s", "Calls, MB", "Peak more, MB"], rows)


SECTIONS = {
    each.__name__: each for each in (headline, votes, kinds, matrices, peers, limits, packed)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="toy sizes, to check that it runs")
    given = parser.parse_args()
    if unknown := set(given.sections).difference(SECTIONS):
        parser.error(f"unknown sections {sorted(unknown)}; choose from {', '.join(SECTIONS)}")
    print(machine() + ("" if RSCRIPT else ". Rscript was not found, so praznik is left out."))
    if thread_count(THREADS) < THREADS:
        print("NUMBA_NUM_THREADS or the machine holds cohortsift to one thread.")
    for section in given.sections or SECTIONS:
        SECTIONS[section](10 if given.quick else 1)
