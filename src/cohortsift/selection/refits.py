"""Many refits of a selector, of which some may be refused."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import InputError
from cohortsift.parallel import Cores

Picks = NDArray[np.intp]
OnDone = Callable[[], object] | None
#: A worker is sent the table with each task, which is worth it for this many fits.
_A_BATCH = 5


def fit_each(
    fit: Callable[[int], Picks], count: int, plural: str, cores: Cores, on_done: OnDone
) -> Sequence[Picks]:
    """``fit(0)``, ``fit(1)``, ... silently, less those whose rows are refused.

    ``on_done`` is called, in the caller's thread, once for each.
    """

    def tell(_number: int, batch: Sequence[object]) -> None:
        if on_done:
            for _ in batch:
                on_done()

    size = _A_BATCH if cores.n_workers else 1
    tasks = [partial(_attempts, fit, range(count)[at : at + size]) for at in range(0, count, size)]
    found = [each for batch in cores.run(tasks, tell) for each in batch]
    refusals = [each for each in found if isinstance(each, InputError)]
    if len(refusals) == len(found):
        raise refusals[0]
    if refusals:
        checks.warn(
            "failed-fits",
            f"{len(refusals)} of the {len(found)} {plural} could not be fitted, and are left out. "
            f"The first said: {refusals[0]}",
        )
    return [each for each in found if not isinstance(each, InputError)]


def _attempts(fit: Callable[[int], Picks], numbers: range) -> list[Picks | InputError]:
    found: list[Picks | InputError] = []
    for number in numbers:
        try:
            with checks.quietly():
                found.append(fit(number))
        except InputError as refusal:
            found.append(refusal)
    return found
