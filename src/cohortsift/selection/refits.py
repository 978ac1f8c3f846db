"""Many refits of a selector, spread over threads, or shared with helper processes."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from cohortsift import helpers
from cohortsift.errors import InputError, quietly, warn
from cohortsift.information.threads import thread_count

Picks = NDArray[np.intp]
OnDone = Callable[[], object] | None
#: A fit's number, and its picks or why its rows were refused.
Attempt = tuple[int, Picks | InputError]
_A_BATCH = 2


def fit_each(
    fit: Callable[[int], Picks], count: int, plural: str, n_jobs: int | None, on_done: OnDone
) -> Sequence[Picks]:
    """``fit(0)``, ``fit(1)``, ... silently, less those whose rows are refused."""
    with (
        # Sums that BLAS splits over its own threads can differ in the last bit, and so break ties.
        threadpool_limits(1, user_api="blas"),
        warnings.catch_warnings(action="ignore"),
        begun(fit, count, n_jobs) as results,
    ):
        found = [*_told(results, on_done)]
    return collected(iter(found), plural, None)


@contextmanager
def begun(
    fit: Callable[[int], Picks], count: int, n_jobs: int | None
) -> Iterator[Iterator[Attempt]]:
    """The same fits in the background; with one job, each only when it is asked for.

    The caller holds BLAS to one thread, and drops other libraries' warnings where ``is_quiet``.
    """
    if (n_threads := thread_count(n_jobs)) == 1:
        yield map(partial(_attempt, fit), range(count))
        return
    threads = ThreadPoolExecutor(n_threads)
    try:
        yield threads.map(partial(_attempt, fit), range(count))
    finally:
        threads.shutdown(cancel_futures=True)


@contextmanager
def begun_by_helpers(
    fit: Callable[[int], Picks], count: int, n_helpers: int
) -> Iterator[Iterator[Attempt]]:
    """The same for fits too small for threads to help."""
    helpers.start(n_helpers, helpers.RESAMPLING)
    batches = [range(count)[start : start + _A_BATCH] for start in range(0, count, _A_BATCH)]
    task = partial(_attempts, fit, batches)
    with helpers.shared(task, len(batches), helpers.RESAMPLING, n_helpers) as ended:
        yield (each for _, batch in ended for each in batch)


def collected(results: Iterator[Attempt], plural: str, on_done: OnDone) -> Sequence[Picks]:
    """``on_done`` is called, in the caller's thread, once for each."""
    found = [each for _, each in sorted(_told(results, on_done), key=lambda each: each[0])]
    refusals = [each for each in found if isinstance(each, InputError)]
    if len(refusals) == len(found):
        raise refusals[0]
    if refusals:
        warn(
            f"{len(refusals)} of the {len(found)} {plural} could not be fitted, and are left out. "
            f"The first said: {refusals[0]}"
        )
    return [each for each in found if not isinstance(each, InputError)]


def _attempt(fit: Callable[[int], Picks], number: int) -> Attempt:
    try:
        with quietly():
            return number, fit(number)
    except InputError as refusal:
        return number, refusal


def _attempts(fit: Callable[[int], Picks], batches: list[range], at: int) -> list[Attempt]:
    return [_attempt(fit, number) for number in batches[at]]


def _told(results: Iterator[Attempt], on_done: OnDone) -> Iterator[Attempt]:
    for each in results:
        yield each
        if on_done:
            on_done()
