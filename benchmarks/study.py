"""A whole study beside the same resampling of glmnet in R, and the start of the small commands.

    python -m benchmarks.study [glmnet] [start] [cores] [--quick]

glmnet needs Rscript, on PATH or in the RSCRIPT variable. It runs on one core, as it does by
default, and cohortsift with its defaults on all. Each is timed in turn, and the best run counts.
A first call has to start its worker process, and later ones find it ready. The app is timed from
the click until its server has sent the report, once its spare process has warmed up. A first run
has empty caches of compiled code and of embeddings, with the text model already downloaded.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import pandas as pd
import psutil

import cohortsift as cs
from benchmarks.common import COMMAND, RSCRIPT, SHARED, best_time, machine, print_table, tasks_in
from cohortsift.app.studies import Shelf
from cohortsift.models.preparation import Preparation
from cohortsift.parallel import keep_workers
from cohortsift.settings import Settings
from cohortsift.study.prepare.study import read_candidates
from cohortsift.study.select import DEFAULT_K


@dataclass(frozen=True)
class Job:
    name: str
    data: Path
    options: dict[str, Any]
    #: How often each side is timed.
    repeats: int = 3

    def select(self, **more: Any) -> cs.Run:
        with warnings.catch_warnings(action="ignore"):
            return cs.select(self.data, **self.options, **more)

    def command(self, out: Path, **environment: str) -> None:
        words = ["select", self.data, "--out", out]
        for name, given in self.options.items():
            for value in given if isinstance(given, list) else [given]:
                words += ["-k" if name == "k" else f"--{name}", value]
        run(*COMMAND, *words, **environment)

    def app(self, scratch: Path, waits: bool) -> float:
        """It asks for the pages that a browser would ask for."""
        study = Shelf(folder := Path(tempfile.mkdtemp(dir=scratch))).new("timed")
        study.copies.mkdir()
        with study.changing() as settings:
            for name, given in (self.options | {"data": self.data}).items():
                if isinstance(given, Path):
                    given = (
                        Path(shutil.copy(given, study.copies)).relative_to(study.folder).as_posix()
                    )
                settings[name] = given
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        words = [*COMMAND, "app", "--no-browser", "--folder", str(folder)]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as server:
            link = next(line.strip() for line in server.stdout if "http://" in line)
            steps, times = f"{link}studies/{study.name}", []
            try:
                for _ in range(self.repeats):
                    while fetch(f"{steps}/checks").status == 202:
                        pass
                    while waits and is_at_work(psutil.Process(server.pid)):
                        pass
                    start, page = time.perf_counter(), fetch(f"{steps}/run", b"")
                    while "/runs/" not in page.url:
                        if b"data-poll" not in page.read():
                            raise RuntimeError(f"The app did not finish {self.name}.")
                        time.sleep(0.05)
                        page = fetch(f"{steps}/run")
                    frame = re.search('<iframe src="([^"]*)"', fetch(page.url).read().decode())
                    fetch(urljoin(link, frame[1])).read()
                    times.append(time.perf_counter() - start)
            finally:
                fetch(f"{link}quit", b"")
        return min(times)

    def glmnet(self, scratch: Path, way: str) -> float:
        """On the same candidates, as indicators and standardised numbers, filled by the mean."""
        people, _, table = read_candidates(Settings.of(data=self.data, **self.options))
        outcome, is_timed = people.outcome, "time" in self.options
        frame = pd.DataFrame(Preparation.fit(table).transform(table))
        frame.insert(0, "time", outcome.time if is_timed else 1)
        frame.insert(1, "event", outcome.status == 1 if is_timed else outcome.labels)
        frame.astype(float).to_csv(scratch / "terms.csv", index=False)
        script, family = Path(__file__).with_name("glmnet.R"), "cox" if is_timed else "binomial"
        if not RSCRIPT:
            return float("nan")
        words = RSCRIPT, script, scratch / "terms.csv", family, self.options.get("k", DEFAULT_K)
        return min(float(run(*words, way)) for _ in range(self.repeats))


def run(*words: object, **environment: str) -> str:
    how = {"capture_output": True, "text": True, "env": os.environ | environment}
    return subprocess.run([*map(str, words)], check=True, **how).stdout


def is_at_work(process: psutil.Process) -> bool:
    """Over the next second, with its children."""

    def used() -> float:
        with suppress(psutil.NoSuchProcess):
            return sum(sum(each.cpu_times()[:2]) for each in process.children(recursive=True))
        return float("nan")

    before = used()
    time.sleep(1)
    return not abs(used() - before) < 0.03


def jobs(scratch: Path, quick: bool) -> dict[str, Job]:
    found = {}
    heart = {"k": 6, "time": "days", "case": "Died", "competing": "Transplant"}
    for name, simulated, options in [
        ("demo", cs.simulate_pain(), {"k": 10}),
        ("survival demo", cs.simulate_survival(), heart),
    ]:
        data, codebook = (scratch / f"{name} {part}.csv" for part in ("data", "codebook"))
        simulated.data.to_csv(data, index=False)
        simulated.codebook.to_csv(codebook, index=False)
        found[name] = Job(
            name, data, {"codebook": codebook, "outcome": simulated.outcome} | options
        )
    if quick:
        toy = {"bootstraps": 0, "folds": 2, "repeats": 1}
        return {"demo": replace(found["demo"], options=found["demo"].options | toy, repeats=1)}
    death = tasks_in(SHARED / "cohorts/support2")[0]
    for name, folder, options in [
        ("NHANES", "surveys/nhanes_2017", {"outcome": "y_depression", "exclude": ["DPQ*", "y_*"]}),
        (
            "SUPPORT",
            "cohorts/support2",
            {"outcome": "death", "time": "days", "exclude": death["exclude"]},
        ),
    ]:
        options["codebook"] = SHARED / folder / "codebook.csv"
        found[name] = Job(name, SHARED / folder / "data.csv.gz", options, repeats=1)
    return found


def glmnet(scratch: Path, quick: bool) -> None:
    def rows():
        for job in jobs(scratch, quick).values():
            job.command(scratch / "run")  # Fills the caches of embeddings and compiled code.
            short, stopped = (job.glmnet(scratch, way) for way in ("short", "stopped"))
            keep_workers(0)
            first, ours = best_time(job.select, 1), best_time(job.select, 1 if quick else 3)
            data = job.select().summary["data"]
            keep_workers(0)
            whole = best_time(partial(job.command, scratch / "run"), 1 if quick else 3)
            clicked = job.app(scratch, waits=not quick)
            yield (
                f"{job.name}, {data['rows']:,} × {data['candidates']:,}",
                f"{short:.1f}, {stopped:.1f}",
                f"{ours:.1f} ({first:.1f})",
                f"{short / ours:.1f}, {stopped / ours:.1f}",
                f"{whole:.1f}",
                f"{whole / short:.1f}, {whole / stopped:.1f}",
                f"{clicked:.1f}",
                f"{clicked / short:.1f}",
            )

    if not quick:
        jobs(scratch, quick)["survival demo"].select(
            bootstraps=0
        )  # Imports are not on either clock.
    headers = ["glmnet, s: short, stopped", "cs.select, s (first call)", "Times faster"]
    headers += ["The command, s", "Times as long", "The app, s", "Times the short path"]
    print_table(["Study", *headers], rows())


def start(scratch: Path, quick: bool) -> None:
    demo = jobs(scratch, quick)["demo"]
    demo.command(scratch / "run")
    reading = (demo.data, "--codebook", demo.options["codebook"])
    commands = {
        "import pandas, sklearn": (sys.executable, "-c", "import pandas, sklearn"),
        "--help": (*COMMAND, "--help"),
        "inspect": (*COMMAND, "inspect", *reading),
        "predict": (*COMMAND, "predict", scratch / "run", *reading, "--out", scratch / "s.csv"),
    }
    times = {
        name: best_time(partial(run, *words), 1 if quick else 7) for name, words in commands.items()
    }
    bare = times["import pandas, sklearn"]
    rows = [(name, f"{each:.2f}", f"{each / bare:.2f}") for name, each in times.items()]
    print_table(["Start", "s", "Times as long"], rows)

    def first_and_later(job: Job) -> list[float]:
        caches = {"COHORTSIFT_CACHE": tempfile.mkdtemp(dir=scratch)}
        if not quick:  # Compiling is no quicker at a toy size.
            caches["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=scratch)
        return [best_time(partial(job.command, scratch / "run", **caches), 1) for _ in range(2)]

    rows = []
    for job in (each for name, each in jobs(scratch, quick).items() if name.endswith("demo")):
        pairs = [first_and_later(job) for _ in range(job.repeats)]
        first, later = map(min, zip(*pairs, strict=True))
        rows.append((job.name, f"{first:.1f}", f"{later:.1f}", f"{first / later:.1f}"))
    print_table(["The command", "A first run, s", "A later one, s", "Times as long"], rows)


def cores(scratch: Path, quick: bool) -> None:
    job = jobs(scratch, quick)["demo" if quick else "NHANES"]
    one, two = (job.select(jobs=count) for count in (1, 2))
    is_same = one.performance == two.performance and one.selected.equals(two.selected)
    one, two = (best_time(partial(job.select, jobs=count), 1 if quick else 3) for count in (1, 2))
    row = (job.name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}", is_same)
    print_table(["cs.select", "One core, s", "Two, s", "Times faster", "The same results"], [row])


SECTIONS = {each.__name__: each for each in (glmnet, start, cores)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    given = parser.parse_args()
    print(machine() + ("" if RSCRIPT else ". Rscript was not found, so glmnet is left out."))
    for section in given.sections:
        with tempfile.TemporaryDirectory() as folder:
            SECTIONS[section](Path(folder), given.quick)
