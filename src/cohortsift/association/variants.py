"""Quality control of variants: genotype counts, and the Hardy–Weinberg exact test."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Table
from cohortsift.compiled import kernel
from cohortsift.information.sums import power_sums
from cohortsift.stats.newton import Floats


def genotype_counts(table: Table, rows: NDArray[np.bool_], threads: int = 1) -> NDArray[np.int64]:
    """Variables by 0, 1 and 2 copies, among those rows. Dosages are rounded."""
    packed = table.packed and table.packed.as_calls()
    whole = replace(table, dense=table.dense.round().clip(0, 2), packed=packed)
    called, copies, squares = np.hstack(
        power_sums(whole, [rows[:, None].astype(float)] * 3, threads)
    ).T
    twos = (squares - copies) / 2
    return np.rint([called - copies + twos, copies - 2 * twos, twos]).astype(np.int64).T


def hardy_weinberg(counts: NDArray[np.int64]) -> Floats:
    """The exact two-sided p of Wigginton, Cutler and Abecasis (2005).

    >>> hardy_weinberg(np.array([[1, 0, 1], [0, 2, 0]])).round(3)
    array([0.333, 1.   ])
    """
    distinct, places = np.unique(counts, axis=0, return_inverse=True)
    p = np.empty(len(distinct))
    _exact_tests(np.ascontiguousarray(distinct), p)
    return np.where(counts.any(axis=1), p[places.ravel()], np.nan)


@kernel
def _exact_tests(counts: Any, p: Any) -> None:
    """Each number of heterozygotes is weighed against the one seen, walking out both ways."""
    for at in range(len(counts)):
        total = unlikely = 1.0
        for step in (-2, 2):
            a, mixed, b, chance = counts[at, 0], counts[at, 1], counts[at, 2], 1.0
            while 1e-17 < chance < 1e290:
                if step > 0:
                    chance *= 4 * a * b / ((mixed + 1) * (mixed + 2))
                else:
                    chance *= mixed * (mixed - 1) / (4 * (a + 1) * (b + 1))
                a, mixed, b = a - step // 2, mixed + step, b - step // 2
                total += chance
                unlikely += chance * (chance <= 1 + 1e-9)
        p[at] = unlikely / total
