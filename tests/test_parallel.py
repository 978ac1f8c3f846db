"""Tasks in threads and in worker processes: their results, their failures and their end."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import ContextVar
from functools import partial

import psutil
import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from cohortsift import Cancelled, checks, parallel
from cohortsift.parallel import Cores, keep_workers, single_threaded
from cohortsift.progress import cancelled_when, stop_if_cancelled


@pytest.fixture
def with_a_worker():
    """One worker that is ready. These tasks need none of the libraries that take it seconds."""
    keep_workers(0)
    cores = Cores(1, 1).started("json")
    wait(parallel._idle.values())
    yield cores
    keep_workers(0)


def until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("n_threads", [1, 3])
def test_results_come_in_order_and_tasks_see_the_callers_context(n_threads):
    base, told = ContextVar("base"), []
    base.set(10)

    def task(number):
        time.sleep(0.01 * (5 - number))
        return base.get() + number

    def tell(number, result):
        told.append((number, result, threading.current_thread()))

    assert Cores(n_threads).run([partial(task, n) for n in range(5)], tell) == [10, 11, 12, 13, 14]
    assert sorted(told) == [(n, 10 + n, threading.current_thread()) for n in range(5)]


def test_this_process_and_a_worker_each_take_tasks(with_a_worker, tmp_path):
    def task():
        (tmp_path / str(os.getpid())).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        return os.getpid()

    places = with_a_worker.run([task, task])
    assert places.count(os.getpid()) == 1


def test_a_worker_takes_the_tasks_while_this_thread_does_something_else(with_a_worker, tmp_path):
    def task(number):
        (tmp_path / str(number)).touch()
        return os.getpid()

    def meanwhile():
        until(lambda: len([*tmp_path.iterdir()]) == 8)

    ids = with_a_worker.run([partial(task, number) for number in range(8)], meanwhile=meanwhile)
    assert os.getpid() not in ids


@pytest.mark.parametrize("n_tasks", [0, 3])
@pytest.mark.parametrize("n_threads", [1, 2])
def test_an_error_in_what_is_done_meanwhile_reaches_the_caller(n_threads, n_tasks):
    with pytest.raises(ZeroDivisionError):
        Cores(n_threads).run([int] * n_tasks, meanwhile=lambda: 1 / 0)


def test_a_worker_is_sent_what_tasks_share_once_for_each_run(with_a_worker, tmp_path):
    packed = []

    class Folder:
        def __init__(self, name):
            self.path = tmp_path / name
            self.path.mkdir()

        def __reduce__(self):
            packed.append(self)
            return self.path.__reduce__()

        def wait(self):
            until(lambda: len([*self.path.iterdir()]) == 8)

    def touch(folder, name):
        (folder / name).touch()

    for folder in map(Folder, ["first", "second"]):
        tasks = [partial(touch, folder, name) for name in "abcdefgh"]
        with_a_worker.run(tasks, meanwhile=folder.wait)
        assert packed.count(folder) <= 2  # Each of two threads may find the worker without them.


@pytest.mark.parametrize("divisor", [1, 0])
def test_a_worker_keeps_no_task_once_the_run_has_ended(with_a_worker, divisor):
    (worker,) = parallel._idle
    with suppress(ZeroDivisionError):
        with_a_worker.run([lambda: 1 / divisor])
    assert worker.submit(eval, "__import__('cohortsift').parallel._kept").result() == {}


def test_checks_come_back_once_and_in_the_order_of_their_tasks(with_a_worker):
    def task(number):
        time.sleep(0.2 * (number == 0))
        checks.warn("test", f"Task {number // 2}.")
        return os.getpid()

    told = []
    with checks.collecting(told.append) as found:
        places = with_a_worker.run([partial(task, number) for number in range(61)])
    assert len(places) == 61
    assert len(set(places)) == 2
    assert [each.message for each in found] == [f"Task {number}." for number in range(31)]
    assert told == found


def test_nothing_waits_for_a_worker_that_is_still_loading(monkeypatch):
    monkeypatch.setattr(parallel, "_load", lambda _: time.sleep(600))
    keep_workers(0)
    assert Cores(1, 1).started().run([os.getpid] * 3) == [os.getpid()] * 3
    keep_workers(0)


@pytest.mark.filterwarnings("error")
def test_a_worker_that_is_ended_just_after_it_was_given_a_job_prints_nothing(with_a_worker):
    with_a_worker.started("json")
    keep_workers(0)
    assert not parallel._idle


def test_a_task_that_cannot_be_sent_is_done_here(with_a_worker):
    lock = threading.Lock()
    assert with_a_worker.run([lambda: lock and os.getpid()]) == [os.getpid()]
    assert with_a_worker.run([os.getpid]) != [os.getpid()]


def test_a_workers_error_or_death_reaches_the_caller(with_a_worker):
    caller = os.getpid()
    with pytest.raises(ZeroDivisionError):
        with_a_worker.run([lambda: 1 / (os.getpid() == caller)])
    with pytest.raises(BrokenExecutor):
        with_a_worker.run([lambda: os.getpid() == caller or os._exit(1)])
    assert with_a_worker.run([os.getpid]) == [caller]


def test_a_worker_that_died_between_studies_is_replaced(with_a_worker):
    (first,), (executor,) = with_a_worker.run([os.getpid]), parallel._idle
    psutil.Process(first).kill()
    until(lambda: executor._flags.broken)
    with_a_worker.started("json")
    wait(parallel._idle.values())
    assert with_a_worker.run([os.getpid])[0] not in (first, os.getpid())


@pytest.mark.filterwarnings("error")
def test_after_an_error_no_task_begins_and_none_is_left_running():
    begun, stopped = threading.Event(), []

    def fail():
        begun.wait()
        raise ArithmeticError

    def endless():
        try:
            begun.set()
            until(stop_if_cancelled)
        finally:
            stopped.append(True)

    with pytest.raises(ArithmeticError):
        Cores(2).run([endless, fail, *[endless] * 50])
    assert len(stopped) in (1, 2)


def test_a_cancel_ends_the_worker_at_its_task(with_a_worker, tmp_path):
    worker, begun = psutil.Process(*with_a_worker.run([os.getpid])), tmp_path / "begun"
    with cancelled_when(begun.exists), pytest.raises(Cancelled):
        with_a_worker.run([lambda: (begun.touch(), time.sleep(600))])
    assert has_ended(worker)


def test_a_cancel_spares_a_worker_that_answers_at_once(with_a_worker, tmp_path):
    worker, begun, seen = with_a_worker.run([os.getpid]), tmp_path / "begun", tmp_path / "seen"

    def task():
        begun.touch()
        while not seen.exists():
            time.sleep(0.01)

    def is_cancelled():
        return begun.exists() and not seen.touch()

    with cancelled_when(is_cancelled), pytest.raises(Cancelled):
        with_a_worker.run([task])
    assert with_a_worker.run([os.getpid]) == worker
    assert sys.getswitchinterval() == pytest.approx(0.005)


def test_a_cancel_spares_the_worker_of_another_study(with_a_worker, tmp_path):
    keep_workers(2, "json")
    wait(parallel._idle.values())
    theirs, ours, go_on = (tmp_path / name for name in ("theirs", "ours", "go_on"))

    def patient():
        theirs.touch()
        while not go_on.exists():
            time.sleep(0.01)
        return os.getpid()

    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(with_a_worker.run, [patient])
        until(theirs.exists)
        with cancelled_when(ours.exists), pytest.raises(Cancelled):
            with_a_worker.run([lambda: (ours.touch(), time.sleep(600))])
        go_on.touch()
    assert other.result() != [os.getpid()]


PARENT = """
import os, time
from concurrent.futures import wait
from cohortsift import parallel

cores = parallel.Cores(1, 2).started("json")
wait(parallel._idle.values())
cores.run([lambda: (print("busy", flush=True), time.sleep(600))])
"""


def test_no_process_outlives_a_killed_parent():
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, "-c", PARENT], **quiet) as parent:
        assert parent.stdout.readline() == "busy\n"
        children = psutil.Process(parent.pid).children(recursive=True)
        assert len(children) >= 2  # One is busy, and one idle.
        parent.kill()
        until(lambda: all(map(has_ended, children)))


def test_blas_keeps_to_one_thread_until_the_last_study_ends():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    if not counts():
        pytest.skip("This BLAS cannot be limited.")
    with threadpool_limits(2, "blas"):
        first, second = single_threaded(), single_threaded()
        with ThreadPoolExecutor(1) as other:
            other.submit(first.__enter__).result()
            with second:
                other.submit(first.__exit__, None, None, None).result()
                assert counts() == {1}
        assert counts() == {2}


def test_openmp_is_limited_though_a_task_began_while_scikit_learn_was_loading(monkeypatch):
    import sklearn  # noqa: F401

    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "openmp"}

    parallel._pools_found.cache_clear()
    without_openmp = ThreadpoolController().select(user_api="blas")
    with monkeypatch.context() as half_loaded:
        half_loaded.delitem(sys.modules, "sklearn.utils._openmp_helpers")
        half_loaded.setattr(parallel, "ThreadpoolController", lambda: without_openmp)
        with single_threaded():
            pass
    with threadpool_limits(2, "openmp"), single_threaded():
        assert counts() <= {1}
    parallel._pools_found.cache_clear()
