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


def fit_each(
    fit: Callable[[int], Picks], count: int, plural: str, cores: Cores, on_done: OnDone
) -> Sequence[Picks]:
    """``fit(0)``, ``fit(1)``, ... silently, less those whose rows are refused.

    ``on_done`` is called, in the caller's thread, once for each.
    """
    tasks = [partial(_attempt, fit, number) for number in range(count)]
    found = cores.run(tasks, lambda *_: on_done and on_done())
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


def _attempt(fit: Callable[[int], Picks], number: int) -> Picks | InputError:
    try:
        with checks.quietly():
            return fit(number)
    except InputError as refusal:
        return refusal
