"""Running tasks side by side, through joblib. No result depends on where its task ran.

Small tasks spend their time in Python, where threads must take turns, so they need worker
processes. A worker takes seconds to load the libraries, and this process has them already. So each
of joblib's threads hands its task to a worker only if one is ready, and otherwise does it here.
"""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, count
from pickle import PicklingError
from typing import Any, Generic, Self, TypeVar

import psutil
from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController

from cohortsift import checks
from cohortsift.errors import InputError, missing_extra
from cohortsift.importing import collect_rarely, imported
from cohortsift.progress import cancelled_when, stop_if_cancelled

#: For all but a long grid. Each takes about 0.3 GB, and more would find little left to do.
_FEW_WORKERS = 2
_STUDIES, _LARGEST_BATCH = "cohortsift.api", 5
IDLE_SECONDS, _POLL_SECONDS = 60, 0.02
#: Windows rounds down to whole milliseconds. With none, threads would do little but take turns.
_SHORT_TURN_SECONDS = 0.001 if sys.platform == "win32" else 0.0005
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
R = TypeVar("R")
Tasks = Sequence[Callable[[], R]]
#: For each task of a batch: its number, its result and its checks.
Done = list[tuple[int, R, list[checks.Check]]]


@dataclass(frozen=True)
class Cores:
    """How many tasks may run at once: in this process, and in workers, once ``started``."""

    n_threads: int = 1
    n_workers: int = 0
    #: Whether they go instead to the cluster of ``on_cluster``.
    clustered: bool = False

    @classmethod
    def for_small_tasks(cls, n_jobs: int) -> Self:
        return cls(1, min(n_jobs - 1, _FEW_WORKERS))

    def started(self, module: str = _STUDIES) -> Self:
        if self.n_workers:
            keep_workers(self.n_workers, module)
        return self

    def run(
        self,
        tasks: Tasks[R],
        on_done: Callable[[int, R], object] | None = None,
        meanwhile: Callable[[], object] = object,
    ) -> list[R]:
        """The tasks' results, in order. As each ends, this thread calls ``on_done`` with it.

        Their checks are reported at the end, in the same order. The first error is raised, once
        the tasks that were under way here have stopped. Before it takes any task or result, this
        thread calls ``meanwhile``, on a core of its own.
        """
        has_ended, is_free, threads = threading.Event(), threading.Event(), set[threading.Thread]()
        n_jobs = self.n_threads + self.n_workers
        step = _Step(tasks, threading.Semaphore(self.n_threads - 1))

        def wherever_is_free(batch: slice) -> Done[R]:
            threads.add(threading.current_thread())
            with cancelled_when(has_ended.is_set):
                done = step.here_or_in_a_worker(batch, may_send=self.n_workers > 0)
            if batch.stop >= len(tasks) and not is_free.is_set():
                _load_what_comes_next()
            return done

        # A worker waits between two batches. Ten batches a job still end together.
        size = min(_LARGEST_BATCH, len(tasks) // (10 * n_jobs) or 1) if self.n_workers else 1
        batches = [slice(at, at + size) for at in range(0, len(tasks), size)]
        pool = partial(Parallel, return_as="generator_unordered", batch_size=1)
        if self.clustered:
            ended = pool(-1)(delayed(partial(_do, tasks[each], each.start))() for each in batches)
        else:
            calls = [delayed(copy_context().run)(wherever_is_free, batch) for batch in batches]
            ended = pool(n_jobs, backend="threading")(calls)
        results: dict[int, R] = {}
        found: dict[int, list[checks.Check]] = {}
        try:
            with _short_turns() if self.n_workers else nullcontext():
                meanwhile()
                is_free.set()
                step.room.release()
                for number, result, its_checks in chain.from_iterable(ended):
                    results[number], found[number] = result, its_checks
                    if on_done:
                        on_done(number, result)
        except BaseException as error:
            has_ended.set()
            ended.throw(error)  # Merely dropped, it would warn of the unused results.
        finally:
            for thread in threads - {threading.current_thread()}:
                thread.join()
            step.take_back()
        for check in chain.from_iterable(found[number] for number in sorted(found)):
            checks.report(check)
        return [results[number] for number in sorted(results)]


@contextmanager
def _short_turns() -> Iterator[None]:
    """A task and its result pass through several threads, while their worker stands idle.

    By default, each waits 5 ms for the busy thread to hand over the interpreter.
    """
    with _lock:
        _switch_intervals.append(sys.getswitchinterval())
        sys.setswitchinterval(_SHORT_TURN_SECONDS)
    try:
        yield
    finally:
        with _lock:
            sys.setswitchinterval(_switch_intervals.pop())


def _do(tasks: Tasks[R], first: int) -> Done[R]:
    done = []
    for number, task in enumerate(tasks, first):
        with single_threaded(), checks.collecting(tell=lambda _: None) as found:
            done.append((number, task(), found))
    return done


def _do_kept(key: int, batch: slice, tasks: Tasks[R]) -> Done[R]:
    """A worker keeps the last tasks that it was sent. Nothing is done if it lacks this key's."""
    if tasks:
        _kept.clear()
        _kept[key] = tasks
    return _do(_kept.get(key, ())[batch], batch.start)


def _forget(key: int) -> None:
    _kept.pop(key, None)


class _Worker(ProcessPoolExecutor):
    def __init__(self) -> None:
        super().__init__(
            1, timeout=IDLE_SECONDS, initializer=_serve, initargs=[os.getpid()], env=_ONE_THREAD
        )

    def submit(self, *job: Any) -> Future[Any]:
        future: Future[Any] = super().submit(*job)
        self._newest = future
        return future

    def kill(self) -> None:
        """loky's thread fails, with a traceback, on a job that it has not yet taken up."""
        deadline = time.monotonic() + 0.2
        while not (self._newest.running() or self._newest.done() or time.monotonic() > deadline):
            time.sleep(0.001)
        self.shutdown(kill_workers=True)


class _Step(Generic[R]):
    """Tasks share their table, so a worker is sent them all at once, and then only their places."""

    def __init__(self, tasks: Tasks[R], room: threading.Semaphore) -> None:
        self.tasks, self.key = tasks, next(_keys)
        #: How many more may run in this process.
        self.room = room
        self.holders = set[_Worker]()

    def here_or_in_a_worker(self, batch: slice, may_send: bool) -> Done[R]:
        to_send: Tasks[R] = ()
        while True:
            stop_if_cancelled()
            if may_send and (worker := _borrow()):
                self.holders.add(worker)
                try:
                    if done := _in_worker(worker, partial(_do_kept, self.key, batch, to_send)):
                        return done
                    to_send = self.tasks
                except PicklingError:  # Such as a user's classifier that holds a lock or a file.
                    may_send = False
            elif self.room.acquire(timeout=_POLL_SECONDS):
                try:
                    return _do(self.tasks[batch], batch.start)
                finally:
                    self.room.release()

    def take_back(self) -> None:
        """The tasks hold patients' data, and a worker outlives the study."""
        for worker in self.holders:
            with suppress(RuntimeError):  # It has ended.
                worker.submit(_forget, self.key)


def _in_worker(worker: _Worker, task: Callable[[], R]) -> R:
    has_answered = threading.Event()
    try:
        future = worker.submit(task)
        future.add_done_callback(lambda _: has_answered.set())
        while not has_answered.wait(_POLL_SECONDS):
            stop_if_cancelled()
        if isinstance(error := future.exception(), BrokenExecutor):
            raise error
    except BaseException:
        # Killed while it reads a task, it would strand loky's thread. And it may yet be of use.
        if has_answered.wait(0.5) and not future.exception():
            with _lock:
                _idle[worker] = future
        else:
            worker.kill()
        raise
    with _lock:
        _idle[worker] = future
    return future.result()  # type: ignore[no-any-return]


#: The workers that no task has borrowed, each with its last job. They serve every study in turn.
#: Each has its own executor, so that a cancelled study ends only those at work for it.
_idle: dict[_Worker, Future[Any]] = {}
_switch_intervals: list[float] = []
_keys, _kept = count(), dict[int, Tasks[Any]]()
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _borrow() -> _Worker | None:
    with _lock:
        if worker := next((each for each, last_job in _idle.items() if last_job.done()), None):
            del _idle[worker]
    return worker


def keep_workers(count: int, module: str = _STUDIES) -> None:
    """Have that many workers import the module, and end any others that are idle."""
    with _lock:
        earlier = [_idle.popitem()[0] for _ in range(len(_idle))]
        while len(_idle) < count and earlier:
            worker = earlier.pop()
            with suppress(BrokenExecutor):  # It was killed between two studies.
                _idle[worker] = worker.submit(_load, module)
        while len(_idle) < count:
            worker = _Worker()
            _idle[worker] = worker.submit(_load, module)
    for worker in earlier:
        worker.kill()


_comes_next = ContextVar("comes_next", default=_STUDIES)


@contextmanager
def before_loading(module: str) -> Iterator[None]:
    """Workers that run out of tasks while this process is busy get on with that module."""
    token = _comes_next.set(module)
    try:
        yield
    finally:
        _comes_next.reset(token)


def _load_what_comes_next() -> None:
    with _lock, suppress(BrokenExecutor):
        for worker in _idle:
            _idle[worker] = worker.submit(_load, _comes_next.get())


def _serve(parent_id: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it, even if that is killed."""

    def end_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    collect_rarely()


def _load(module: str) -> None:
    if module not in sys.modules:
        imported(module)
        gc.freeze()  # Or loky would search all its objects for garbage before the first task.


# Finding them is slow. OpenMP may come only with a later study, and with this part of scikit-learn:
# the package itself is listed as loaded as soon as another thread has begun on it.
_BRINGS_OPENMP = "sklearn.utils._openmp_helpers"
_pools_found = cache(lambda has_openmp: ThreadpoolController())
_blas_limits: list[Any] = []


def _thread_pools(kind: str) -> Any:
    return _pools_found(_BRINGS_OPENMP in sys.modules).select(user_api=kind)


@contextmanager
def single_threaded() -> Iterator[None]:
    """Sums that a library splits over its own threads can differ in the last bit, and break ties.

    OpenMP has a limit for each thread, but BLAS has one for the process. So whoever leaves last
    restores what was found by whoever came first.
    """
    with _lock:
        _blas_limits.append(_thread_pools("blas").limit(limits=1))
    try:
        with _thread_pools("openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _blas_limits.pop().restore_original_limits()


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """Connect this thread to a Dask cluster, if one is named."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask", "--scheduler") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f'No Dask scheduler answers at "{scheduler}". Check the address, or leave '
            "--scheduler out to use this machine's cores."
        ) from None
    with closing(client), parallel_config("dask", client=client, wait_for_workers_timeout=3600):
        yield
