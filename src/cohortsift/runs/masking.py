"""The variables that have a masked count, which nothing else that is shown may give back."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cohortsift.models.rounding import rounded
from cohortsift.models.saved import Model
from cohortsift.stats.rounding import round_step

#: Stands for a figure where even a range would give a masked count away.
WITHHELD = "withheld"
#: The cohort table's columns for rows that trained nothing.
OTHER_SETS = ("hold-out", "external data")


@dataclass(frozen=True)
class Masking:
    names: frozenset[str]
    #: Their shares of the rows are shown in steps of this, which is twice any masked count.
    step: float

    @classmethod
    def of(cls, cohort: pd.DataFrame, missing: pd.Series, n_rows: int, min_count: int) -> Self:
        """From the cohort table, and each pick's share of the training rows with no answer."""
        # The model and the shares come from the training rows, and must not depend on the others.
        training = [name for name in cohort.columns[3:] if not name.startswith(OTHER_SETS)]
        has_mask = cohort[training].isin([f"<{min_count}", WITHHELD]).any(axis=1)
        few_lack = (missing > 0) & (missing * n_rows < min_count - 0.5)
        names = frozenset([*cohort["variable"][has_mask], *missing.index[few_lack]])
        return cls(names, min(max(round_step(2 * min_count / n_rows), 0.01), 0.5))

    def model(self, model: Model) -> Model:
        return rounded(model, self.names, self.step) if self.names else model

    def shares(self, shares: pd.Series, variables: pd.Series) -> pd.Series:
        """A share that is not 0 stays so."""
        coarse = (np.rint(shares / self.step).clip(lower=0.5) * self.step).round(3)
        return shares.mask(variables.isin(self.names) & (shares > 0), coarse)
