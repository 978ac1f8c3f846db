"""Runs a step's tasks, keeping each result as it ends so that a broken run can resume."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from cohortsift import checks
from cohortsift.errors import InputError
from cohortsift.parallel import Cores
from cohortsift.progress import Progress
from cohortsift.readers.writing import write_whole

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
            checks.warn(
                "checkpoints",
                "The data, the settings or the software changed since the unfinished run in "
                f"{self._root.parent.name}, so none of its results are reused.",
            )

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"

    def load(self, key: str, kind: type[R]) -> list[R] | None:
        try:
            return list(_as_json(kind).validate_json(self._path(key).read_bytes()))
        except (FileNotFoundError, ValidationError):  # Never written, or cut short.
            return None

    def save(self, key: str, results: Sequence[object]) -> None:
        if not any(isinstance(each, Failure) for each in results):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_whole(self._path(key), _as_json(type(results[0])).dump_json(results))

    def clear(self) -> None:
        """They hold a prediction for every person, so they must not outlive their own run."""
        shutil.rmtree(self._folder, ignore_errors=True)
        with suppress(OSError):
            self._root.rmdir()
        self.warn_of_leftovers()

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Whatever ends the work early, say what it leaves behind."""
        try:
            yield
        except BaseException:
            self.warn_of_leftovers()
            raise

    def warn_of_leftovers(self) -> None:
        if self._root.exists():
            checks.warn(
                "patient-rows",
                f"{self._root} holds an interrupted compare, which its own command resumes. It has "
                "a prediction for each person: delete it before you share the folder.",
            )


@dataclass(frozen=True)
class Runner:
    cores: Cores
    progress: Progress
    checkpoints: Checkpoints | None = None

    def run(
        self,
        step: str,
        tasks: Mapping[str, Callable[[], Sequence[R | Failure]]],
        kind: type[R],
        meanwhile: Callable[[], object] = object,
    ) -> dict[str, Sequence[R | Failure]]:
        """Each task's results, by its key and in the order given."""
        done: dict[str, Sequence[R | Failure]] = {}
        if self.checkpoints is not None:
            done = {key: kept for key in tasks if (kept := self.checkpoints.load(key, kind))}
        if done:
            self.progress.say(f"{step}: resuming, with {len(done):,} of {len(tasks):,} tasks done.")

        def begin() -> None:
            meanwhile()
            self.progress.begin(step, len(left))

        def keep(number: int, results: Sequence[R | Failure]) -> None:
            done[left[number]] = results
            if self.checkpoints is not None:
                self.checkpoints.save(left[number], results)
            self.progress.advance()

        for attempts_left in reversed(range(_ATTEMPTS)):
            left = [key for key in tasks if key not in done]
            try:
                self.cores.run(
                    [partial(_without_warnings, tasks[key]) for key in left], keep, begin
                )
                break
            except CancelledError:  # A cluster lost a worker, and with it some tasks' input.
                if not attempts_left:
                    raise
        return {key: done[key] for key in tasks}


def _without_warnings(task: Callable[[], R]) -> R:
    with checks.quietly():  # A fold's warnings only repeat the final fit's.
        return task()
