"""Runs tasks through joblib, keeping each result as it ends so that a broken run can resume."""

import hashlib
import shutil
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from pydantic import ConfigDict, TypeAdapter, ValidationError
from threadpoolctl import ThreadpoolController

from cohortsift.errors import InputError, missing_extra, warn
from cohortsift.readers.writing import write_whole
from cohortsift.study.progress import Progress

UNFINISHED = ".unfinished"
_ATTEMPTS = 3


R = TypeVar("R")


@dataclass(frozen=True)
class Failure:
    """Tasks catch their own errors, so that the others go on."""

    reason: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        line = str(error).strip().partition("\n")[0]
        return cls(line if isinstance(error, InputError) else f"{type(error).__name__}: {line}")


_as_json: Callable[[Any], TypeAdapter[Any]] = cache(
    lambda kind: TypeAdapter(list[kind], config=ConfigDict(ser_json_inf_nan="constants"))  # type: ignore[valid-type]
)


class Checkpoints:
    """Finished tasks, filed under a fingerprint of the data and settings that gave them."""

    def __init__(self, out: Path) -> None:
        self._root = out / UNFINISHED
        self._folder = self._root / "none"

    def open(self, fingerprint: str) -> None:
        self._folder = self._root / fingerprint
        if self._root.is_dir() and not self._folder.is_dir():
            warn(
                "The data, the settings or the software changed since the unfinished run in "
                f"{self._root.parent.name}, so none of its results are reused."
            )
        self._folder.mkdir(parents=True, exist_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"

    def load(self, key: str, kind: type[R]) -> list[R] | None:
        try:
            return list(_as_json(kind).validate_json(self._path(key).read_bytes()))
        except (FileNotFoundError, ValidationError):  # Never written, or cut short.
            return None

    def save(self, key: str, results: Sequence[object]) -> None:
        if not any(isinstance(each, Failure) for each in results):
            write_whole(self._path(key), _as_json(type(results[0])).dump_json(results))

    def clear(self) -> None:
        """They hold a prediction for every person, so they must not outlive their own run."""
        shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):
            self._root.rmdir()
        if self._root.exists():
            warn(
                f"{self._root} holds an interrupted compare, which its own command resumes. It has "
                "a prediction for each person: delete it before you share the folder."
            )


@dataclass(frozen=True)
class Runner:
    n_jobs: int
    progress: Progress
    #: "threads" start at once; "processes" pay off on long runs.
    prefer: str = "threads"
    checkpoints: Checkpoints | None = None

    def run(
        self, step: str, tasks: Mapping[str, Callable[[], Sequence[R | Failure]]], kind: type[R]
    ) -> dict[str, Sequence[R | Failure]]:
        """Each task's results, by its key and in the order given."""
        done: dict[str, Sequence[R | Failure]] = {}
        if self.checkpoints is not None:
            done = {key: kept for key in tasks if (kept := self.checkpoints.load(key, kind))}
        if done:
            self.progress.say(f"{step}: resuming, with {len(done):,} of {len(tasks):,} tasks done.")
        self.progress.begin(step, len(tasks) - len(done))
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                for key, result in self.each({k: v for k, v in tasks.items() if k not in done}):
                    done[key] = result
                    if self.checkpoints is not None:
                        self.checkpoints.save(key, result)
                    self.progress.advance()
                break
            except CancelledError:  # A cluster lost a worker, and with it some tasks' input.
                if not attempts_left:
                    raise
        return {key: done[key] for key in tasks}

    def each(self, tasks: Mapping[Any, Callable[[], Any]]) -> Iterator[tuple[Any, Any]]:
        """Keys with their results, as they end."""
        parallel = Parallel(
            self.n_jobs, prefer=self.prefer, return_as="generator_unordered", batch_size=1
        )
        # Threads share these two settings; the outermost block is the one that restores them.
        with _quiet_and_single_threaded():
            yield from parallel(delayed(_run)(key, task) for key, task in tasks.items())


def _run(key: Any, task: Callable[[], Any]) -> tuple[Any, Any]:
    with _quiet_and_single_threaded():
        return key, task()


@contextmanager
def _quiet_and_single_threaded() -> Iterator[None]:
    """A fold's warnings only repeat the final fit's, and BLAS rounds by its thread count."""
    with warnings.catch_warnings(action="ignore"), single_threaded():
        yield


def single_threaded() -> Any:
    return _thread_pools().limit(limits=1)


_thread_pools = cache(ThreadpoolController)


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Send joblib's work to a Dask cluster, if one is named."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask", "--scheduler") from None
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError):
        raise InputError(
            f'No Dask scheduler answers at "{scheduler}". Check the address, or leave '
            "--scheduler out to use this machine's cores."
        ) from None
    with client, parallel_config(backend="dask", wait_for_workers_timeout=3600):
        yield
