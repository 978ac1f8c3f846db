import json
import os
import subprocess
import sys
import time

import pandas as pd
import pytest

from cohortsift import InputError
from cohortsift.progress import Progress

distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.slow
GRID = {"methods": ["top:r", "lasso"], "sizes": [1, 2, 3], "classifiers": ["logistic", "tree"]}


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, on loopback."""
    dask, file = [sys.executable, "-m", "dask"], tmp_path / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--scheduler-file", file, "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    quiet = {"stderr": subprocess.DEVNULL, "cwd": tmp_path, "env": os.environ}
    processes = [subprocess.Popen([*dask, "scheduler", "--port", "0", *shared], **quiet)]
    processes += [
        subprocess.Popen([*dask, "worker", "--nthreads", "1", "--no-nanny", *shared], **quiet)
        for _ in range(2)
    ]
    try:
        for _ in range(600):
            if file.exists() and file.read_text().strip().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


class KillMidway(Progress):
    def __init__(self, worker):
        self.worker, self.step = worker, ""

    def begin(self, step, total=None):
        self.step = step

    def advance(self):
        if self.step == "Fitting the grid":
            self.worker.kill()


def test_a_cluster_that_loses_a_worker_gives_the_local_results(people, compare, cluster):
    address, workers = cluster
    remote = compare(people(), scheduler=address, progress=KillMidway(workers[0]), **GRID)
    assert [worker.poll() is None for worker in workers] == [False, True]
    pd.testing.assert_frame_equal(remote.results, compare(people(), **GRID).results)


def test_an_address_that_is_none_is_refused(people, compare):
    with pytest.raises(InputError, match="No Dask scheduler"):
        compare(people(), scheduler="nonsense://")
