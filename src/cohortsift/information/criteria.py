"""The seven criteria, as Brown, Pocock, Zhao and Luján (JMLR 13, 2012) write them.

X is a candidate, Y the outcome, and W runs over the variables already picked.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cohortsift.errors import InputError, listing, near_names

if TYPE_CHECKING:
    from cohortsift.information.measures import Pair

Term = Callable[["Pair"], Any]


@dataclass(frozen=True)
class Criterion:
    """Scores a candidate as relevance less redundancy, or by the sum of ``gain`` if it has one."""

    title: str
    formula: str
    description: str
    #: What a candidate repeats of one pick, and how that is pooled over the picks.
    redundancy: Term | None = None
    pooled_by: Literal["mean", "sum", "max"] = "mean"
    gain: Term | None = None
    #: Whether a term reads I(X;W), whose small-sample bias is only worked out on demand.
    uses_mutual: bool = False


def _mifs(beta: float) -> Term:
    return lambda pair: beta * pair.mutual


CRITERIA = {
    "mim": Criterion("MIM", "I(X;Y)", "Mutual information with the outcome alone"),
    "mrmr": Criterion(
        "mRMR",
        "I(X;Y) − mean I(X;W)",
        "Minimum redundancy, maximum relevance",
        redundancy=lambda pair: pair.mutual,
        uses_mutual=True,
    ),
    "mifs": Criterion(
        "MIFS",
        "I(X;Y) − β Σ I(X;W)",
        "Mutual information feature selection",
        redundancy=_mifs(1.0),
        pooled_by="sum",
        uses_mutual=True,
    ),
    "jmi": Criterion(
        "JMI",
        "Σ I(X,W;Y)",
        "Joint mutual information",
        redundancy=lambda pair: pair.overlap,
        gain=lambda pair: pair.joint,
    ),
    "cmim": Criterion(
        "CMIM",
        "min(I(X;Y), min I(X;Y|W))",
        "Conditional mutual information maximisation",
        redundancy=lambda pair: np.maximum(pair.overlap, 0),
        pooled_by="max",
    ),
    "icap": Criterion(
        "ICAP",
        "I(X;Y) − Σ max(0, I(X;W) − I(X;W|Y))",
        "Interaction capping",
        redundancy=lambda pair: np.maximum(pair.overlap, 0),
        pooled_by="sum",
    ),
    "disr": Criterion(
        "DISR",
        "Σ I(X,W;Y) / H(X,W,Y)",
        "Double input symmetrical relevance",
        redundancy=lambda pair: pair.overlap,
        gain=lambda pair: pair.joint / pair.entropy,
    ),
}


def criterion_named(name: str, *, beta: float = 1.0, capped: bool = True) -> Criterion:
    """Look a criterion up, in any letter case, and set MIFS's β or lift CMIM's cap."""
    key = str(name).lower()
    if key not in CRITERIA:
        choices = f" Choose from {listing(CRITERIA, most=len(CRITERIA))}."
        raise InputError(f'There is no criterion "{name}".{near_names(key, CRITERIA) or choices}')
    if not isinstance(beta, Real) or not 0 <= beta < inf:
        raise InputError(f"beta must be a number of at least 0, not {beta!r}.")
    if key == "mifs":
        return replace(CRITERIA[key], redundancy=_mifs(beta))
    if key == "cmim" and not capped:
        return replace(CRITERIA[key], formula="min I(X;Y|W)", redundancy=lambda pair: pair.overlap)
    return CRITERIA[key]
