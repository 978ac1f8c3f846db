from concurrent.futures import ThreadPoolExecutor

import numba
import pytest

from cohortsift.compiled import kernel, on_compiling
from cohortsift.information.threads import spread, thread_count


def test_a_kernel_with_nowhere_to_be_cached_runs_and_announces_only_its_compilation():
    # A function with no source file is the case in which numba finds no folder to write to.
    doubled, told = kernel(eval("lambda number: 2 * number")), []
    for _ in range(2):
        with on_compiling(lambda: told.append("compiling")):
            assert doubled(21) == 42
    assert told == ["compiling"]


def test_a_compilation_in_another_studys_thread_is_not_announced():
    doubled, told = kernel(eval("lambda number: 2 * number")), []
    with on_compiling(lambda: told.append("compiling")), ThreadPoolExecutor(1) as other:
        assert other.submit(doubled, 21).result() == 42
    assert not told


def test_threads_stay_within_numbas_count():
    limit = numba.config.NUMBA_NUM_THREADS
    assert [thread_count(n_jobs) for n_jobs in (None, -1, 1, limit + 5)] == [limit, limit, 1, limit]


def test_a_failure_in_any_piece_reaches_the_caller():
    def work(start, stop):
        if stop == 100:
            raise MemoryError

    with pytest.raises(MemoryError):
        spread(work, 100, 1e12, 2)
