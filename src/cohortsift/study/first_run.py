"""Sharing out a first run's compiling.

Left to meet the kernels in turn, the study and its workers would each compile them all. So the
workers begin on them while the data is read, and this process then takes its share of the rest.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numba import typeof

from cohortsift.compiled import on_compiling
from cohortsift.models import curves, evaluation, ranks
from cohortsift.outcomes.survival import sweeps
from cohortsift.parallel import Cores
from cohortsift.selection.guided import projection, sample, terms
from cohortsift.stats import concordance, descent, logistic, loops, moments

R = TypeVar("R")

# Examples of arguments: arrays of floats and of integers, by their count of axes.
_F1, _F2, _F3 = (np.ones((1,) * n_axes) for n_axes in (1, 2, 3))
_I1, _I2 = (np.ones((1,) * n_axes, np.intp) for n_axes in (1, 2))
_PROBLEM = descent.Problem.of(_F1, _F2, 0)
_SETS = sweeps.Timeline(_I1, _I1, _I1, _I2, False), sweeps.Sums(_F2, _F2)

#: What default studies call, a task an entry. The two searches come well after the kernels that
#: they call, and the short tasks last, so that all end together.
KERNELS: list[dict[Any, tuple[Any, ...]]] = [
    {descent._newton_step: (_F2, _F3, _F2)},
    {
        sweeps.weigh_ties: (*_SETS, _F1),
        sweeps.sum_risk_sets: (*_SETS, _F1, _F1),
        sweeps.risk_set_means: (*_SETS, _F2, _F2),
        sweeps.expected_events: (*_SETS, _F1),
    },
    {descent._lbfgs_step: (_F2, _F3, 0), loops.add_gram: (_F2, 0.0, _F2, _F1)},
    {
        evaluation._moments: (_F2, _I2, _F1, _F1, _F1, _F1, _F1, _F1),
        evaluation._scaled: (_F2, _I2, _F1, _F2, 0.0, _F2),
    },
    {ranks._sum_around: (_F2, _I2, _F1, _F2, _F2), ranks._weigh_below: (_F2, _F1, _F2, _F2)},
    {sweeps.descend_partial_likelihood: ((*_SETS, _F2, _F2, _F2), _PROBLEM)},
    {moments._moments: (_F2, _F1, _F2), moments._standardise: (_F2, _F1, _F1, _F2)},
    {curves._sum_groups: (_F2, _F1, _F2, _F1, _F2, _F3)},
    {concordance._count_pairs: (_F1, _I1, _I1, _F2, _F1, _F1, _F3)},
    {logistic._descend: ((_F2, _F1, _F2), _PROBLEM)},
    {projection._pivot: (_F1, 0, 0, _F2, _F2, _F2, _F1)},
    {projection._best_variable: (_F2, _F1, _F1, _I1, _F1)},
    {sample._sum: (_F2, _F1, _F2, _F2)},
    {sample._centre: (_F2, _I1, _I1, _F1, _F1, _F2)},
    {evaluation._mark_answers: (_F2, _I1, _I1, _I1.astype(np.uint8))},
    {evaluation.add_up: (_F2, _F2, _F2)},
    {terms._mean_sizes: (_F2, _F1, _F1)},
]


def while_compiling(prepare: Callable[[], R], cores: Cores, is_survival: bool) -> R:
    """What ``prepare`` returns, once those kernels are in the cache. Any workers have started."""
    wanted = [
        partial(_compile, number)
        for number, kernels in enumerate(KERNELS)
        if cores.n_workers and (is_survival or next(iter(kernels)).__module__ != sweeps.__name__)
    ]
    if not (missing := [task for task in wanted if not _is_cached(task)]):
        return prepare()
    prepared = []
    cores.run(missing, meanwhile=lambda: prepared.append(prepare()))
    return prepared[0]


def _compile(number: int) -> None:
    for kernel, examples in KERNELS[number].items():
        kernel.compile(tuple(map(typeof, examples)))


class _NotCached(Exception):
    pass


def _is_cached(task: Callable[[], None]) -> bool:
    def refuse() -> None:
        raise _NotCached

    try:
        with on_compiling(refuse):
            task()
    except _NotCached:
        return False
    return True
