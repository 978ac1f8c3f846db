"""A user's own scores of the variables, as further opinions for the guided method."""

from pathlib import Path

import pandas as pd

from cohortsift.errors import InputError
from cohortsift.readers import read_cohort


def read_priors(path: Path) -> pd.DataFrame:
    """A table whose first column names the variables and whose other columns each hold scores."""
    table = read_cohort(path).data
    scores = table.iloc[:, 1:].set_axis(table.iloc[:, 0].astype(str))
    if scores.empty or any(dtype.kind not in "biuf" for dtype in scores.dtypes):
        raise InputError(
            f"{path.name} must have the variables' names in its first column, and numbers in each "
            "of its other columns."
        )
    return scores
