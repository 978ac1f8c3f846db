"""Taking confounders out of an outcome that has no classes to balance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.errors import InputError, listing
from cohortsift.models.classifiers import RidgeFit, ridge_path
from cohortsift.outcomes import Outcome
from cohortsift.stats.confounders import Confounder, confounder_terms, confounders_of, moments_of
from cohortsift.stats.newton import Floats
from cohortsift.stats.strata import MOST_COMBINATIONS, ROWS_A_STRATUM, SCORE_STRATA, equal_cuts

_RIDGE = 1.0
#: Confounders that put this share of pairs in order leave nothing to select on.
_DETERMINING = 0.999


@dataclass(frozen=True)
class ConfounderModel:
    """The outcome's own regression on the confounders, and strata of its score."""

    _confounders: Sequence[Confounder]
    _moments: Sequence[tuple[float, float]]
    _fit: RidgeFit
    _cuts: Floats
    #: What it leaves unexplained in the training rows, and their strata.
    residual: Outcome
    labels: NDArray[np.intp]

    @classmethod
    def of(
        cls, frame: pd.DataFrame, outcome: Outcome, weights: Floats, conditioning: bool = False
    ) -> "ConfounderModel":
        read = confounders_of(frame)
        moments = [moments_of(each.values, weights) for each in read]
        terms = confounder_terms(read, moments)[:-1].T
        (fit,) = ridge_path(terms, outcome, [_RIDGE], weights)
        scores = fit.scores(terms)
        if outcome.discrimination(scores, weights[None])[0] >= _DETERMINING:
            raise InputError(
                f"The confounders ({listing(frame.columns)}) determine the outcome, so nothing is "
                "left to compare. Take out the one that is the outcome, or follows from it."
            )
        # Equal rows must get equal scores, to the last bit.
        rounded = scores[:, 0].astype(np.float32).astype(float)
        cuts = np.unique(rounded)[:-1]
        if len(cuts) >= MOST_COMBINATIONS[conditioning]:
            n_strata = int(np.clip(len(rounded) // ROWS_A_STRATUM, 2, SCORE_STRATA[conditioning]))
            cuts = np.unique(equal_cuts(rounded, weights, n_strata))
        residual = outcome.beyond(scores, fit.baseline, weights)
        return cls(read, moments, fit, cuts, residual, np.searchsorted(cuts, rounded))

    @property
    def n_strata(self) -> int:
        return len(np.unique(self.labels))

    def assign(self, frame: pd.DataFrame) -> NDArray[np.intp]:
        """The strata of other rows."""
        read = [each.in_frame(frame) for each in self._confounders]
        scores = self._fit.scores(confounder_terms(read, self._moments)[:-1].T)
        return np.searchsorted(self._cuts, scores[:, 0].astype(np.float32).astype(float))
