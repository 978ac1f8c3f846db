"""New people's data, read and arranged as a study's own was."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cohortsift.cohort import Cohort, Variable
from cohortsift.readers.columns.missing import MissingCodes
from cohortsift.readers.read import read_cohort
from cohortsift.readers.rows.responses import arrange
from cohortsift.settings import ReadOptions

Source: TypeAlias = Cohort | pd.DataFrame | str | Path
#: The reading options that say what a study's variables mean, and so hold for any of its files.
_MEANING = {"hla_fields", "carriers", "predictor_event", "responses"}


def read_like(
    source: Source, variables: Sequence[Variable], reading: ReadOptions, own: Mapping[str, Any]
) -> tuple[Cohort, ReadOptions]:
    """New data, read as a study's was unless ``own`` says otherwise; and the options for that."""
    options = reading.model_dump(include=_MEANING, exclude_defaults=True) | dict(own)
    if isinstance(source, Cohort):
        read_with = {name: value for name, value in source.read_with.items() if name != "data"}
        return source, ReadOptions.of(**options | read_with)
    names = {each.name for each in variables}
    missing = [
        code for code in reading.missing if not MissingCodes.of([code]).unused_patterns(names)
    ]
    options["missing"] = [*missing, *ReadOptions.of(**options).missing]
    return read_cohort(source, like=variables, **options), ReadOptions.of(**options)


def arranged(
    cohort: Cohort, columns: Sequence[str], reading: ReadOptions, group: str | None
) -> Cohort:
    """Choose events and merge responses. Grouping by the record id says to keep every row."""
    if reading.responses is None and group in cohort.id_columns:
        reading = reading.model_copy(update={"responses": "keep"})
    return arrange(cohort, columns, reading)
