"""The picks of a search, and the choice of each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift.compiled import kernel
from cohortsift.information.counting import Floats
from cohortsift.information.measures import ROUNDING


class Steps(NamedTuple):
    """Each is criteria by samples by steps."""

    picks: NDArray[np.intp]
    scores: Floats
    redundancy: Floats


@kernel
def take_best(
    scores: Floats,
    barred: Floats,
    redundancy: Floats,
    forced: int,
    criterion: int,
    step: int,
    picks: NDArray[np.intp],
    its_scores: Floats,
    its_redundancy: Floats,
) -> None:
    """In each sample, note and bar the first column that equals the highest but for rounding."""
    for sample in range(len(scores)):
        own, bars, pick = scores[sample], barred[sample], forced
        if forced < 0:
            highest, pick = -np.inf, 0
            for column in range(len(own)):
                if own[column] + bars[column] > highest:
                    highest = own[column] + bars[column]
            while own[pick] + bars[pick] < highest - ROUNDING:
                pick += 1
        picks[criterion, sample, step], its_scores[criterion, sample, step] = pick, own[pick]
        its_redundancy[criterion, sample, step] = redundancy[sample, pick] if step else 0.0
        bars[pick] = -np.inf
