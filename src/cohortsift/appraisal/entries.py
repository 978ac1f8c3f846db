"""How figures are stored: as entries of run.json, and as columns of a table."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, model_serializer

from cohortsift.stats.intervals import Estimate

NO_FIGURE = Estimate(math.nan, math.nan, math.nan)


def as_columns(figures: Mapping[str, Estimate], prefix: str = "") -> dict[str, float]:
    return {
        f"{prefix}{key}{end}": value
        for key, estimate in figures.items()
        for end, value in zip(("", "_low", "_high"), estimate, strict=True)
    }


def _nan_for_null(number: float | None) -> float:
    return math.nan if number is None else number


def _null_for_nan(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def _gathered(figures: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: value
        if isinstance(value, Estimate)
        else Estimate(*map(_nan_for_null, [value, *figures[f"{key}_interval"]]))
        for key, value in figures.items()
        if not key.endswith("_interval")
    }


def _spread(figures: Mapping[str, Estimate]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, estimate in figures.items():
        entries[key], *entries[f"{key}_interval"] = map(_null_for_nan, estimate)
    return entries


Number = Annotated[float, BeforeValidator(_nan_for_null), PlainSerializer(_null_for_nan)]
#: A figure between the ends of its 95% interval, in the order figure, low, high.
Triple = tuple[Number, Number, Number]
#: By metric. In the file: ``{"auroc": 0.8, "auroc_interval": [0.7, 0.9], ...}``.
Figures = Annotated[dict[str, Estimate], BeforeValidator(_gathered), PlainSerializer(_spread)]


class Entry(BaseModel):
    """A field that defaults to None is left out of the file where it does not apply."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_serializer(mode="wrap")
    def _without_absent(self, dump: Any) -> dict[str, Any]:
        fields = type(self).model_fields
        return {k: v for k, v in dump(self).items() if not (v is None is fields[k].default)}
