"""New people's data, read and arranged as a study's own was."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from cohortsift import checks
from cohortsift.checks import Check
from cohortsift.cohort import Cohort, Kind, Variable
from cohortsift.errors import InputError
from cohortsift.readers.columns.missing import (
    BLANKED,
    Impossible,
    MissingCodes,
    beyond,
    for_other_names,
    report_impossible,
)
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.read import read_cohort, records_apart
from cohortsift.readers.recoding import Recoding
from cohortsift.readers.records.long_form import LONG_FORM
from cohortsift.readers.replacing import as_spelled, with_columns
from cohortsift.readers.rows.person import with_blank_ids_settled, with_person
from cohortsift.readers.rows.responses import arrange
from cohortsift.settings import ReadOptions

Source: TypeAlias = Cohort | pd.DataFrame | str | Path
#: The reading options that say what a study's variables mean, and so hold for any of its files.
_MEANING = {"hla_fields", "carriers", "predictor_event", "responses"}


def read_like(
    source: Source,
    variables: Sequence[Variable],
    reading: ReadOptions,
    own: Mapping[str, Any],
    outcomes: Sequence[str] = (),
    inputs: Sequence[str] = (),
) -> tuple[Cohort, ReadOptions]:
    """New data, read as a study's was unless ``own`` says otherwise; and the options for that.

    ``inputs`` are those of a formula, which has no variables yet.
    """
    entries = own.get("recode") or (isinstance(source, Cohort) and source.read_with.get("recode"))
    plain = [each for each in variables if not each.summary and each.kind is not Kind.GENOTYPE]
    known = [*dict.fromkeys([*(each.name for each in plain), *inputs, *outcomes])]
    recoding = Recoding.of(ReadOptions.of(recode=entries or ()).recode, known)
    like = [*map(recoding.as_in_the_file, variables)]
    names = {each.name for each in like}
    inherited = for_other_names(reading.missing, recoding.names)
    missing = [each for each in inherited if not MissingCodes.of([each]).unused_patterns(names)]
    missing += for_other_names(ReadOptions.of(missing=own.get("missing")).missing, recoding.names)
    cohort, options = _read_like(source, like, reading, {**own, "missing": missing}, outcomes)
    # In the model's names, they also hold for the next file that it meets.
    back = {here: name for name, here in recoding.names.items()}
    missing = [*for_other_names([*missing, *cohort.read_with.get("missing", ())], back)]
    read_with = {**cohort.read_with, "missing": tuple(dict.fromkeys(missing))}
    with checks.collecting() as found:
        cohort = _within_limits(recoding.applied(cohort, plain), MissingCodes.of(missing), known)
        Recoding.of(reading.recode, known, is_typed=False).ask_if_it_holds(cohort, plain, recoding)
    return replace(cohort, checks=(*cohort.checks, *found), read_with=read_with), options


def _within_limits(cohort: Cohort, missing: MissingCodes, names: Sequence[str]) -> Cohort:
    """For what reading did not hold to them: recoded answers, and a cohort read beforehand."""
    columns, impossible = {}, Impossible()
    for name in filter(missing.limits_of, names):
        if own := as_spelled(name, cohort):
            values = cohort.column(own)
            if (is_beyond := beyond(own, values, missing.limits_of(name), impossible)).any():
                columns[own] = values.mask(is_beyond)
    report_impossible(impossible)
    return with_columns(cohort, pd.DataFrame(columns), [cohort.variables[n] for n in columns])


def _read_like(
    source: Source,
    variables: Sequence[Variable],
    reading: ReadOptions,
    own: Mapping[str, Any],
    outcomes: Sequence[str],
) -> tuple[Cohort, ReadOptions]:
    records, own = own.get("records"), records_apart(own)[0]
    options = reading.model_dump(include=_MEANING, exclude_defaults=True) | own
    if isinstance(source, Cohort):
        _refuse_other_windows(source, variables)
        asked = tuple(each for each in source.checks if not _is_known(each, source, variables))
        return replace(source, checks=asked), ReadOptions.of(**options | source.read_options)
    kept = [each for each in reading.as_is if each.partition(":")[0] in (BLANKED, LONG_FORM)]
    options["as_is"] = [*kept, *ReadOptions.of(**options).as_is]
    if any(each.summary for each in variables):
        own_columns = ReadOptions.of(**options).record_columns
        options["record_columns"] = [*dict.fromkeys([*reading.record_columns, *own_columns])]
    cohort = read_cohort(
        source, like=variables, outcomes=outcomes, **options | {"records": records}
    )
    return cohort, ReadOptions.of(**options)


def _refuse_other_windows(cohort: Cohort, trained: Sequence[Variable]) -> None:
    """A cohort that was read beforehand has summaries of its own making."""
    for each in trained:
        found = cohort.variables.get(each.name)
        if each.summary and found and found.summary:
            ours, theirs = (
                (s.statistic, s.window.look_back) for s in (each.summary, found.summary)
            )
            if ours != theirs:
                raise InputError(
                    f'"{each.name}" was made from the records in another way than the model\'s. '
                    "Give the files themselves, with records=, and the model makes it."
                )


def _is_known(check: Check, cohort: Cohort, trained: Sequence[Variable]) -> bool:
    """Whether it takes for codes what a model was trained on, as a few rows read alone may."""
    if check.code != "missing-codes" or check.level != "stop":
        return False
    spans = (each.span for each in trained if each.span and each.name in check.columns)
    values = cohort.columns(check.columns).to_numpy(float)
    return any(not ((values < low) | (values > high)).any() for low, high in spans)


def unneeded(cohort: Cohort, needed: Sequence[str]) -> set[str]:
    """The columns whose stops do not matter. A needed one may have another letter case."""
    spellings = set(map(folded, needed))
    return with_items(cohort, {name for name in cohort.variables if folded(name) not in spellings})


def with_items(cohort: Cohort, unused: set[str]) -> set[str]:
    """Those columns, and the items of the records that have no other. Stops name the item."""
    items = {name: each.item for name, each in cohort.variables.items() if each.summary}
    return unused | {*items.values()} - {items[name] for name in items.keys() - unused}


def identified(cohort: Cohort, group: str | None, taken: Collection[str] = ()) -> Cohort:
    """Settle whose each row is, unless the group is the id. ``taken`` have roles, like a site."""
    if group in cohort.id_columns or _is_redcap(cohort):
        return cohort
    if group is not None:
        return with_person(cohort, [*taken, group], group=cohort.variable(group, "group").name)
    return with_person(with_blank_ids_settled(cohort, taken), taken)


def arranged(
    cohort: Cohort, columns: Sequence[str], reading: ReadOptions, group: str | None
) -> Cohort:
    """Choose events and merge responses. Grouping by the record id says to keep every row."""
    if reading.responses is None and group in cohort.id_columns:
        reading = reading.model_copy(update={"responses": "keep"})
    if not columns and reading.responses in ("first", "last"):
        # People who are only scored need an id only for this.
        cohort = identified(cohort, group)
    cohort = arrange(cohort, columns, reading)
    # REDCap's events belong to its own records, and only then may two records be one person.
    has_records = group is None and columns and _is_redcap(cohort)
    return with_person(cohort, columns, by_likeness=False) if has_records else cohort


def _is_redcap(cohort: Cohort) -> bool:
    return cohort.format.startswith("REDCap")
