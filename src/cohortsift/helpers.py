"""Other processes that take a share of some tasks, once they have started.

Small tasks spend their time in Python, where threads must take turns. A process takes seconds to
start, so nothing waits for one: the caller works through whatever they have not reached.
"""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib import import_module
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar
from uuid import UUID, uuid4

#: Each takes about 0.3 GB, and more would finish before the caller's own work does.
MOST_HELPERS = 2
_IDLE_SECONDS = 60
#: With two, a helper's next task is on its way while it works on one.
_FEEDERS = 2
#: What a helper imports for each kind of task.
RESAMPLING, DRAWING = "cohortsift.selection.guided", "cohortsift.report.contents"
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
R = TypeVar("R")


class _Helper:
    def __init__(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        # The caller hears of an interruption and of any warning, so a helper says nothing.
        self.executor = ProcessPoolExecutor(
            1,
            timeout=_IDLE_SECONDS,
            initializer=signal.signal,
            initargs=(signal.SIGINT, signal.SIG_IGN),
            env=_ONE_THREAD | {"PYTHONWARNINGS": "ignore"},
        )
        self.modules: set[str] = set()

    def load(self, module: str) -> Future[None]:
        self.modules.add(module)
        return self.executor.submit(_load, module)  # type: ignore[no-any-return]

    def do(self, task: Callable[[int], Any], name: UUID, number: int) -> Any:
        """A task holds a whole table, so it is sent only to a process that lacks it."""
        try:
            return self.executor.submit(_do, name, number).result()
        except _UnknownTaskError:
            return self.executor.submit(_do, name, number, task).result()


class _UnknownTaskError(Exception):
    pass


#: In a helper: the last task that it was sent.
_tasks: dict[UUID, Callable[[int], Any]] = {}
_helpers: list[_Helper] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.clear)


def _load(module: str) -> None:
    gc.set_threshold(100_000)  # Or it searches the libraries' objects again and again.
    import_module(module)


def _do(name: UUID, number: int, task: Callable[[int], Any] | None = None) -> Any:
    if task is not None:
        _tasks.clear()
        _tasks[name] = task
    if name not in _tasks:
        raise _UnknownTaskError
    return _tasks[name](number)


def start(count: int, module: str) -> None:
    """Have that many helpers import a module. Where no process can be started, there are none."""
    with suppress(OSError, RuntimeError, AssertionError, ImportError):
        _helpers.extend(_Helper() for _ in range(min(count, MOST_HELPERS) - len(_helpers)))
        for helper in _helpers[:count]:
            helper.load(module)


def stop() -> None:
    while _helpers:
        _helpers.pop().executor.shutdown(kill_workers=True)


@contextmanager
def shared(
    task: Callable[[int], R], count: int, module: str, most_helpers: int = MOST_HELPERS
) -> Iterator[Iterator[tuple[int, R]]]:
    """Each number below ``count`` with ``task(number)``, as they end.

    The helpers that have the module begin at once. What fails in one is done again by the caller,
    who thus gets its own error.
    """
    left, ended, name = deque(range(count)), SimpleQueue[tuple[int, Future[Any]]](), uuid4()

    def feed(helper: _Helper) -> None:
        with suppress(Exception):  # No task is left, or the process is lost.
            helper.load(module).result()
            while True:
                number, done = left.popleft(), Future[Any]()
                try:
                    done.set_result(helper.do(task, name, number))
                finally:
                    ended.put((number, done))

    def results() -> Iterator[tuple[int, R]]:
        for _ in range(count):
            try:
                number, done = (left.pop(), Future()) if ended.empty() else ended.get()
            except IndexError:
                number, done = ended.get()
            yield number, done.result() if done.done() else task(number)

    for helper in _FEEDERS * [each for each in _helpers[:most_helpers] if module in each.modules]:
        Thread(target=feed, args=[helper], daemon=True).start()
    try:
        yield results()
    finally:
        left.clear()
