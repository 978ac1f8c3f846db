"""Helper processes take a share of the tasks, and nothing depends on whether they do."""

import operator
import os
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from uuid import uuid4

import pandas as pd
import pytest

from cohortsift import helpers
from cohortsift.errors import quietly, warn
from cohortsift.selection import refits


@pytest.fixture(autouse=True)
def none_left():
    helpers.stop()
    yield
    helpers.stop()


def once_begun(task, mark):
    """Four tasks, and their results once a helper has reached one."""
    helpers.start(1, "json")
    with helpers.shared(task, 4, "json") as ended:
        deadline = time.monotonic() + 60
        while not mark.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return dict(ended)


def test_the_caller_and_a_helper_each_do_some(tmp_path):
    def task(number):
        (tmp_path / "begun").touch()
        while number == 0 and not (tmp_path / "3").exists():
            time.sleep(0.01)
        (tmp_path / str(number)).touch()
        return os.getpid()

    workers = once_begun(task, tmp_path / "begun")
    assert sorted(workers) == [0, 1, 2, 3]
    assert workers[0] != workers[3] == os.getpid()


@pytest.mark.parametrize("is_killed", [False, True])
def test_what_fails_in_a_helper_is_done_by_the_caller(is_killed, tmp_path):
    caller = os.getpid()

    def task(number):
        if os.getpid() == caller:
            return number**2
        (tmp_path / "begun").touch()
        return os._exit(1) if is_killed else 1 / 0

    assert once_begun(task, tmp_path / "begun") == {0: 0, 1: 1, 2: 4, 3: 9}
    assert (tmp_path / "begun").exists()


def test_a_task_is_sent_once_and_never_mistaken_for_another():
    sent = []

    class Multiply:
        def __init__(self, factor):
            self.factor = factor

        def __reduce__(self):
            sent.append(self.factor)
            return partial, (operator.mul, self.factor)

    helpers.start(1, "json")
    tasks = {factor: (Multiply(factor), uuid4()) for factor in (2, 5)}
    asked = [(2, 1), (2, 3), (5, 3), (5, 4), (2, 4)]
    found = [helpers._helpers[0].do(*tasks[factor], number) for factor, number in asked]
    assert found == [2, 6, 15, 20, 8]
    assert sent == [2, 5, 2]


def test_where_no_process_can_start_the_caller_does_all(monkeypatch):
    def refuse(*_, **__):
        raise OSError("No semaphores here.")

    monkeypatch.setattr("joblib.externals.loky.ProcessPoolExecutor", refuse)
    helpers.start(1, "json")
    with helpers.shared(lambda _: os.getpid(), 2, "json") as ended:
        assert dict(ended) == {0: os.getpid(), 1: os.getpid()}


def test_a_study_is_the_same_when_a_helper_takes_resamples(people, select, monkeypatch):
    data, own = people(n=300, n_noise=50), []
    options = {"method": "guided", "bootstraps": 50, "folds": 2}
    alone = select(data, **options)
    helpers.start(1, helpers.RESAMPLING)
    helpers._helpers[0].load(helpers.RESAMPLING).result()
    attempt, told = refits._attempt, refits._told
    monkeypatch.setattr(refits, "_attempt", lambda *given: own.append(1) or attempt(*given))
    monkeypatch.setattr(refits, "_told", lambda *given: time.sleep(1) or told(*given))
    helped = select(data, **options, jobs=2)
    assert len(own) < 50
    pd.testing.assert_frame_equal(helped.selected, alone.selected, check_exact=True)
    assert helped.summary["stability"] == alone.summary["stability"]
    assert helped.performance == alone.performance


def test_one_thread_is_quiet_without_silencing_another():
    with warnings.catch_warnings(record=True, action="always") as heard, quietly():
        warn("From a resample.")
        ThreadPoolExecutor(1).submit(warn, "From the final fit.").result()
    assert [str(each.message) for each in heard] == ["From the final fit."]
