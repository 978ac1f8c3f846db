"""A release beside the working tree, on simulated data.

    python -m benchmarks.release [JOB]... [--release COMMIT]

Each side is a fresh process on its own source, with the same libraries. The sides take turns, so
that a busy machine slows both, and the best run counts. With --quick and no --release, only the
working tree is run, and no report is drawn.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import psutil

# A release's process finds its own copies of all these, so use only what every release has.
import cohortsift as cs
from benchmarks.common import CACHE, machine, print_table
from benchmarks.reading import write_export

ROOT = Path(__file__).parents[1]
#: Version 0.1.0.
LAST_RELEASE = "49e8ff3"
_TURNS = 2
_WITHOUT_DRAWING = ("select", "fit", "reading")
Work = Callable[[], object]


def _demo(scratch: Path, quick: bool) -> tuple[Path, dict[str, object]]:
    pain = cs.simulate_pain()
    pain.data.to_csv(data := scratch / "data.csv", index=False)
    pain.codebook.to_csv(codebook := scratch / "codebook.csv", index=False)
    toy = {"bootstraps": 0, "folds": 2, "repeats": 1, "jobs": 1} if quick else {}
    return data, {"codebook": codebook, "outcome": pain.outcome} | toy


def command(scratch: Path, quick: bool) -> Work:
    """The command on the demo cohort"""
    data, options = _demo(scratch, quick)
    words = ["select", data, "-k", 10, "--out", scratch / "run"]
    words += [each for name, value in options.items() for each in (f"--{name}", value)]
    return partial(_python, "-m", "cohortsift", *words)


def select(scratch: Path, quick: bool) -> Work:
    """`cs.select` on the demo cohort"""
    data, options = _demo(scratch, quick)
    return partial(cs.select, data, k=10, **options)


def fit(_: Path, quick: bool) -> Work:
    """A guided fit, 100,000 × 2,000"""
    random, shape = np.random.default_rng(0), (200, 20) if quick else (100_000, 2_000)
    X = random.integers(1, 6, shape, np.int8).astype(np.float32)
    y = 0.7 * (X[:, :5].sum(axis=1) - 16) + random.logistic(size=len(X)) > 0
    X[random.integers(0, 50, shape, np.int8) == 0] = np.nan
    return partial(cs.GuidedClassifier().fit, X, y)


def report(scratch: Path, quick: bool) -> Work:
    """A report of 448 models"""
    from benchmarks.report import small_grid, with_hla_grid
    from cohortsift.report import write_report

    with_hla_grid(small_grid(), [True]).write(scratch, lambda _: None)
    return partial(write_report, scratch)


def reading(scratch: Path, quick: bool) -> Work:
    """Reading a REDCap export, 5,000 × 2,000"""
    files = write_export(scratch, *(50, 50) if quick else (5000, 2000))
    return lambda: cs.read_cohort(*files).data


def biobank(scratch: Path, quick: bool) -> Work:
    """The command on genotypes, 5,000 × 100,000"""
    from benchmarks.scale import write_biobank

    write_biobank(stem := scratch / "biobank", *(400, 200) if quick else (5_000, 100_000))
    words = ["select", f"{stem}.bed", "--join", f"{stem}.eigenvec", "--outcome", "phenotype"]
    words += [word for n in range(1, 11) for word in ("--confounder", f"PC{n}")]
    words += ["--bootstraps", 0, "--out", scratch / "run"]
    return partial(_python, "-m", "cohortsift", *words)


JOBS = {each.__name__: each for each in (command, select, fit, report, reading, biobank)}


def measured(job: str, quick: bool) -> tuple[float, float]:
    """In this process: the seconds on the clock, and those of the processor in all its children."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        work = JOBS[job](Path(folder), quick)
        if not quick:
            work()  # Imports, compiles, embeds and starts the workers.
        clock, processor = perf_counter(), _processor_seconds()
        work()
        return perf_counter() - clock, _processor_seconds() - processor


def _processor_seconds() -> float:
    """Children that have ended are counted only on Linux."""
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


def measured_in(tree: Path, job: str, quick: bool) -> list[float]:
    paths = {"PYTHONPATH": os.pathsep.join([str(tree / "src"), str(tree)])}
    # -P keeps this file's neighbours off the path.
    printed = _python("-P", __file__, job, "--here", *["--quick"] * quick, env=os.environ | paths)
    return [float(each) for each in printed.split()[-2:]]


def _python(*words: object, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        [sys.executable, *map(str, words)], env=env, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def source_of(release: str) -> Path:
    """Kept from run to run, and with it the compiled code."""
    git = partial(subprocess.check_output, cwd=ROOT)
    commit = git(["git", "rev-parse", f"{release}^{{commit}}"], text=True).strip()
    if not (tree := CACHE / "releases" / commit).is_dir():
        packed = git(["git", "archive", commit, "src", "benchmarks"])
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(unpacked := tree.with_suffix(".part"), filter="data")
        unpacked.rename(tree)
    return tree


def row(job: str, release: Path | None, quick: bool) -> list[object]:
    if release:
        turns = [
            [measured_in(tree, job, quick) for tree in (release, ROOT)]
            for _ in range(1 if quick else _TURNS)
        ]
    else:
        turns = [[(np.nan, np.nan), measured(job, quick)]]
    theirs, ours = np.min(turns, axis=0)
    pairs = theirs, ours, ours / theirs.clip(1e-3)
    return [JOBS[job].__doc__, *("{:.2f} ({:.2f})".format(*each) for each in pairs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--release", help=f"a commit or tag; {LAST_RELEASE} by default")
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.here:
        print(*measured(*given.jobs, given.quick))
        return
    name = given.release or LAST_RELEASE
    release = source_of(name) if given.release or not given.quick else None
    jobs = given.jobs or (JOBS if release else _WITHOUT_DRAWING)
    print(f"{machine()}. Seconds on the clock, and in brackets those of the processor.")
    headers = ["Job", name, "The working tree", "Times as long"]
    print_table(headers, (row(job, release, given.quick) for job in jobs))


if __name__ == "__main__":
    main()
