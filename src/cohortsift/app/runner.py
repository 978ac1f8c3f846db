"""Each run is a process of its own, which can be killed and which ends with the app.

A spare one has warmed up before the click. It imports this module, so this stays light.
"""

import gc
import hashlib
import json
import multiprocessing
import os
import shutil
import signal
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Literal

import psutil

from cohortsift import checks
from cohortsift.checks import Check
from cohortsift.errors import InputError
from cohortsift.importing import collect_rarely, imported
from cohortsift.progress import Progress

#: Left in a run's folder if the text model could not be fetched.
OFFLINE = ".no-text-model"
#: Left beside results, to tell whether the study has changed since they began.
CHOICES = ".choices"
SCORES, ABOUT_SCORES = "scores.csv", "about.json"
NO_TEXT_MODEL = (
    "The text model could not be downloaded, so this run did without the questions’ wording."
)
State = Literal["running", "done", "stopped", "failed", "cancelled"]


def stops_in(error: Exception) -> list[Check]:
    if isinstance(error, checks.Stopped):
        return list(error.checks)
    return [Check("input", "stop", str(error))]


def digest_of(options: dict[str, Any]) -> str:
    """A file counts by its name, as no copy is overwritten and the whole folder may be moved."""
    text = json.dumps(options | {"jobs": None}, sort_keys=True, default=_name_or_text)
    return hashlib.sha256(text.encode()).hexdigest()


def _name_or_text(value: object) -> str:
    return value.name if isinstance(value, Path) else str(value)


class _Sent(Progress):
    _wants_pngs = False

    def __init__(self, pipe: Any) -> None:
        self._pipe, self._lock, self.lines = pipe, threading.Lock(), list[str]()

    def send(self, **news: Any) -> None:
        with self._lock:
            self._pipe.send(news)

    def changed(self) -> None:
        self.send(step=self.step, done=self.done, total=self.total)

    def say(self, text: str) -> None:
        self.lines.append(text)
        self.send(lines=self.lines)

    def warn(self, check: Check) -> None:
        """The checks' page has shown it, or the report will."""


def _end_with_the_app() -> None:
    if app := multiprocessing.parent_process():
        app.join()
    os._exit(1)


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_app, daemon=True).start()
    os.environ["PYTHONWARNINGS"] = "ignore"  # Or a cancelled run's helpers complain as they end.
    collect_rarely()
    with suppress(EOFError, ConnectionError), pipe:
        _warm_up(pipe)
        command, options, out = pipe.recv()
        told = _Sent(pipe)
        try:
            work(command, options, out, told)
            told.send(state="done")
            if command != "predict":
                imported("cohortsift.report.page").add_pngs(out)
        except InputError as error:
            state = "failed" if isinstance(error, OSError) else "stopped"
            told.send(state=state, stops=stops_in(error))
        except Exception as error:
            traceback.print_exc()
            message = f"cohortsift met a fault of its own ({type(error).__name__}: {error})."
            told.send(state="failed", stops=stops_in(InputError(message)))


def _warm_up(pipe: Any) -> None:
    """Until there is something to read."""
    from joblib import effective_n_jobs

    from cohortsift.parallel import IDLE_SECONDS, Cores

    cores = Cores.for_small_tasks(effective_n_jobs(-1))
    if not pipe.poll():
        cores.started()
        imported("cohortsift.app.rehearsal").rehearse(pipe.poll)
        gc.freeze()
    while not pipe.poll(IDLE_SECONDS / 2):
        cores.started()  # Or the workers would end.


def work(command: str, options: dict[str, Any], out: Path, told: Progress) -> None:
    from cohortsift import api
    from cohortsift.wording.hub import NotFetched

    try:
        if command == "predict":
            _score(dict(options), out, told)
        else:
            getattr(api, command)(**options, out=out, progress=told)
    except NotFetched:
        told.say(NO_TEXT_MODEL)
        getattr(api, command)(**options | {"wording": False}, out=out, progress=told)
        (out / OFFLINE).touch()
    (out / CHOICES).write_bytes(digest_of(options).encode())


def _score(options: dict[str, Any], out: Path, told: Progress) -> None:
    from cohortsift.readers.writing import write_csv, write_whole
    from cohortsift.result import load_run

    told.begin("Scoring")
    model, data = options.pop("model"), options.pop("data")
    options.pop("jobs", None)
    notes: list[Check] = []
    with checks.collecting(notes.append):
        run = load_run(model)
        scores = run.predict(data, **options)
    if scores.columns[0] in ("probability", "prediction"):
        scores.insert(0, "row", range(1, len(scores) + 1))
    about = {
        "file": data.name,
        "meaning": f"{run.record.definition} {run.models['model'].link.meaning()}",
        "notes": [*dict.fromkeys(map(str, notes))],
        "cautions": run.record.all_cautions,
    }
    out.mkdir(exist_ok=True)
    write_csv(scores, out / SCORES)
    write_whole(out / ABOUT_SCORES, json.dumps(about).encode())


@dataclass
class Job:
    process: BaseProcess
    pipe: Any
    out: Path = Path()
    state: State = "running"
    step: str = "Starting"
    done: int = 0
    total: int | None = None
    lines: list[str] = field(default_factory=list)
    stops: list[Check] = field(default_factory=list)
    is_cancelled: bool = False
    #: Its state is final. The PNG copies of the figures follow, and then it ends.
    is_settled: threading.Event = field(default_factory=threading.Event)
    has_ended: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def spawned(cls) -> "Job":
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        (process := context.Process(target=_serve, args=[theirs])).start()
        theirs.close()
        return cls(process, ours)

    def follow(self, command: str, options: dict[str, Any]) -> None:
        last: dict[str, Any] = {}
        with suppress(EOFError, OSError), self.pipe:
            self.pipe.send((command, options, self.out))
            while "state" not in (news := self.pipe.recv()):
                vars(self).update(news)
            if (last := news)["state"] == "done":
                self.state = "done"
                self.is_settled.set()
                self.pipe.recv()  # Until the process closes it.
        self.kill()
        self.process.join()
        is_whole = command == "predict" or (self.out / "run.json").is_file()
        if not is_whole:
            shutil.rmtree(self.out, ignore_errors=True)
        if not last and self.is_cancelled:
            last = {"state": "cancelled"}
        message = "The run ended without a word, as it does when the computer runs out of memory."
        vars(self).update(last or {"state": "failed", "stops": stops_in(InputError(message))})
        self.is_settled.set()
        self.has_ended.set()

    def kill(self) -> None:
        if self.process.is_alive():
            helpers = []
            with suppress(psutil.Error):
                helpers = psutil.Process(self.process.pid).children(recursive=True)
            for each in helpers:
                with suppress(psutil.Error):  # One that has just ended must not spare the rest.
                    # A tracker is left to free the others' locks, and then ends by itself.
                    if "resource_tracker" not in " ".join(each.cmdline()):
                        each.kill()
            self.process.kill()


class Runner:
    def __init__(self) -> None:
        #: The last job of each study, by its name.
        self.jobs: dict[str, Job] = {}
        self._spare: Job | None = None
        self._lock = threading.RLock()

    def warm(self) -> Job:
        with self._lock:
            if not (self._spare and self._spare.process.is_alive()):
                self._spare = Job.spawned()
            return self._spare

    def is_running(self, name: str) -> bool:
        return name in self.jobs and self.jobs[name].state == "running"

    def start(self, name: str, command: str, options: dict[str, Any], out: Path) -> None:
        with self._lock:
            if not self.is_running(name):
                self.finish()
                job, self._spare = self.warm(), None
                job.out, self.jobs[name] = out, job
                threading.Thread(target=job.follow, args=[command, options], daemon=True).start()

    def finish(self) -> None:
        """Wait for the last files of any run whose report is out."""
        for job in [each for each in self.jobs.copy().values() if each.state == "done"]:
            job.has_ended.wait()

    def cancel(self, name: str) -> None:
        self.finish()
        if self.is_running(name):
            (job := self.jobs[name]).is_cancelled = True
            job.kill()
            job.has_ended.wait(10)

    def close(self) -> None:
        with self._lock:
            for name in self.jobs:
                self.cancel(name)
            if self._spare:
                self._spare.kill()
