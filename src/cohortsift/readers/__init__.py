"""Reading the files that researchers have. Each format gives the same ``Cohort``."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cohortsift.readers.read import read_cohort

__all__ = ["read_cohort"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that an estimator need not load every format's library."""
    if name != "read_cohort":
        raise AttributeError(name)
    from cohortsift.readers.read import read_cohort

    return read_cohort
