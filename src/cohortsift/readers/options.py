"""The choices that reading leaves to the user."""

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from cohortsift.errors import InputError, near_names
from cohortsift.readers.genotypes.options import GenotypeOptions


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | Path | int | float) else value


Strings = Annotated[tuple[str, ...], BeforeValidator(_several)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_several)]


class ReadOptions(BaseModel):
    """The keywords of ``read_cohort``. docs/topics/formats.md and genotypes.md explain them."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    codebook: Path | None = None
    join: Paths = ()
    ids: Strings = ()
    missing: Strings = ()
    accept_missing_codes: bool = False
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    catalog: Path | None = None
    transpose: bool = False

    events: Path | None = None
    predictor_event: Strings = ()
    outcome_event: Strings = ()
    responses: Literal["first", "last", "keep"] | None = None

    hla_fields: int | None = None
    carriers: bool = False
    min_frequency: float = 0
    min_call_rate: float = 0
    min_quality: float = 0
    genotype_columns: Strings = ()
    region: Strings = ()
    same_strand: bool = False

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Check a user's keywords, where None stands for "not given"."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if name not in cls.model_fields:
                raise InputError(
                    f'"{name}" is no option for reading.{near_names(name, cls.model_fields)}'
                ) from None
            raise InputError(f"--{name.replace('_', '-')}: {fault['msg']}.") from None

    @property
    def genotypes(self) -> GenotypeOptions:
        return GenotypeOptions(*(getattr(self, each.name) for each in fields(GenotypeOptions)))
