"""Spreading a kernel over the cores that are free. The result never depends on how.

These threads are kept, unlike those of ``parallel``: a step here can take 0.1 ms, and a call of
joblib takes 10 ms, which is how often it looks for results.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from numbers import Integral

import numba
from numba.np.ufunc import parallel

from cohortsift.errors import InputError
from cohortsift.progress import stop_if_cancelled

#: About 0.1 ms, in processor cycles: with less work than this a thread costs more than it gives.
WORTH_A_THREAD = 300_000
_PIECES_A_THREAD = 4


class _Pool:
    """The threads of this process, shared by every caller."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.executor = ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "cohortsift")
        self.lock = threading.Lock()
        self.busy = 0


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.start)


def thread_count(n_jobs: int | None) -> int:
    """``n_jobs`` as joblib reads it, within numba's thread count; None means all of that."""
    # Asking numba would start its own threads; until they start, nobody has set their number.
    started = getattr(parallel, "_is_initialized", True)
    limit: int = numba.get_num_threads() if started else numba.config.NUMBA_NUM_THREADS
    if n_jobs is None:
        return limit
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for all, not {n_jobs!r}.")
    return min(int(n_jobs), limit) if n_jobs > 0 else max(1, limit + 1 + int(n_jobs))


def spread(work: Callable[[int, int], object], n_items: int, cycles: float, threads: int) -> None:
    """Call ``work(start, stop)`` over all items, which take about ``cycles`` together."""
    stop_if_cancelled()
    wanted = min(threads, n_items, int(cycles // WORTH_A_THREAD))
    if wanted <= 1:
        work(0, n_items)
        return
    with _pool.lock:
        taken = max(1, min(wanted, numba.config.NUMBA_NUM_THREADS - _pool.busy))
        _pool.busy += taken
    n_pieces = 1 if taken == 1 else min(n_items, taken * _PIECES_A_THREAD)
    pieces = iter(list(pairwise(n_items * piece // n_pieces for piece in range(n_pieces + 1))))

    def take_pieces() -> None:
        for start, stop in pieces:
            work(start, stop)

    try:
        others = [_pool.executor.submit(take_pieces) for _ in range(taken - 1)]
        take_pieces()
        for other in others:
            if not other.cancel():
                other.result()
    finally:
        with _pool.lock:
            _pool.busy -= taken
