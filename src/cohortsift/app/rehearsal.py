"""A small simulated study, which a spare process runs while the user is still choosing.

It loads what only a run would load: the kernels, which a first run compiles, the text model, the
concepts, the fonts and the templates, here and in the workers. It downloads nothing.
"""

import tempfile
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from cohortsift import api
from cohortsift.checks import Check
from cohortsift.progress import Cancelled, Progress, cancelled_when
from cohortsift.wording.loading import preload_default

#: The least for which a study uses its workers.
_ROWS, _COLUMNS, _BOOTSTRAPS = 300, 51, 50


class _Unseen(Progress):
    def warn(self, check: Check) -> None:
        pass


def rehearse(is_wanted: Callable[[], bool]) -> None:
    """It gives way as soon as the process ``is_wanted``. If it fails, the run will say why."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(_ROWS, _COLUMNS))
    is_ill = values[:, :4].sum(axis=1) + rng.logistic(size=_ROWS) > 0
    values[:, ::2] = values[:, ::2].round().clip(-2, 2)
    values[rng.random(values.shape) < 0.03] = np.nan
    people = pd.DataFrame(values).add_prefix("blood test ").assign(ill=is_ill)
    with (
        suppress(Cancelled, Exception),
        cancelled_when(is_wanted),
        tempfile.TemporaryDirectory() as out,
    ):
        sizes = {"k": 4, "folds": 3, "repeats": 1, "bootstraps": _BOOTSTRAPS}
        api.select(people, "ill", **sizes, wording=preload_default(), out=out, progress=_Unseen())
