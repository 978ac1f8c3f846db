"""The types of term: each turns a variable's values into one column of a model."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainSerializer, PlainValidator

#: An array that a checkpoint can hold as JSON.
Array: TypeAlias = Annotated[
    NDArray[Any], PlainValidator(np.asarray), PlainSerializer(np.ndarray.tolist, list[Any], "json")
]


@dataclass(frozen=True)
class Value:
    """The number itself, or an ordered answer's place."""

    #: Copies of an allele are not, so that the second counts as much as the first.
    clipped: bool = True
    x: Literal["value"] = "value"


@dataclass(frozen=True)
class Answer:
    """1 for one of the variable's levels, else 0."""

    level: int
    x: Literal["answer"] = "answer"


@dataclass(frozen=True)
class Unanswered:
    """1 where the variable is missing, else 0."""

    x: Literal["unanswered"] = "unanswered"


@dataclass(frozen=True)
class Curve:
    """Straight lines between knots, and level beyond the first and the last."""

    knots: tuple[float, ...]
    heights: tuple[float, ...]
    #: Whether it only transforms a skewed number towards its ranks, and was not fitted.
    ranks: bool = False
    x: Literal["curve"] = "curve"


@dataclass(frozen=True)
class Steps:
    """One height below the first knot, and another from each knot up."""

    knots: tuple[float, ...]
    heights: tuple[float, ...]
    x: Literal["steps"] = "steps"


Term: TypeAlias = Annotated[Value | Answer | Unanswered | Curve | Steps, Field(discriminator="x")]
VALUE, ALLELE_COUNT = Value(), Value(clipped=False)
