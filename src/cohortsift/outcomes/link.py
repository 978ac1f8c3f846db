"""From a model's scores to its predictions: in numbers, in words and as formulas."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from cohortsift.stats.newton import Floats

#: The ends of an interval, by what their columns' names end in.
ENDS = {"low": -1, "high": 1}


class Output(NamedTuple):
    """A column of ``predict``, for a calculator or a form to work out."""

    column: str
    title: str
    formula: str
    is_share: bool = True
    is_ratio: bool = False


class BaseLink(BaseModel):
    """It is stored in model.json."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    #: Whether it gives one risk, or one for each horizon, which then has an interval.
    has_risk: ClassVar[bool] = False

    def from_sums(self, sums: Floats) -> Floats:
        """A model's scores, from what its terms add up to."""
        return sums

    def predict(self, scores: Floats) -> dict[str, NDArray[Any]]:
        """The columns that ``predict`` writes."""
        raise NotImplementedError

    def calls(self, scores: Floats) -> NDArray[np.bool_]:
        """Who is called a case, where it has a risk."""
        raise NotImplementedError

    def ranges(self, sums: Floats, margins: Floats) -> dict[str, Floats]:
        """The columns that end its intervals, if the sums may be off by these margins."""
        return {}

    def outputs(self, scores: Sequence[str], exp: str, names: Sequence[str]) -> list[Output]:
        """From the sums' formulas, a pattern for e to a power, and any names for its parts."""
        raise NotImplementedError

    def meaning(self) -> str:
        """What those columns say."""
        raise NotImplementedError

    def by_hand(self) -> str:
        """How a reader gets from the terms to the prediction."""
        raise NotImplementedError

    def methods(self) -> Iterator[str]:
        """What the methods text must say of it."""
        yield from ()

    @property
    def cut(self) -> float:
        """The score from which someone is called a case; not finite if no score settles that."""
        return np.nan

    @property
    def offset(self) -> float:
        """Added to the scores, it makes those of different folds' models mean the same."""
        return 0


def literal(number: float) -> str:
    """A number that can stand anywhere in a formula.

    >>> literal(2.0), literal(-1.5e-7)
    ('2', '(-0.00000015)')
    """
    text = np.format_float_positional(number + 0.0, 12, fractional=False, trim="-")
    return f"({text})" if number < 0 else text
