"""What went into a run: files, software, text models and people, as run.json records them."""

import hashlib
import platform
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift._version import __version__
from cohortsift.appraisal.sample_size import scarcest_of
from cohortsift.cohort import Cohort, Persons, Table
from cohortsift.errors import listing
from cohortsift.outcomes import Outcome
from cohortsift.runs.files import input_checksum
from cohortsift.runs.record import Counts, Data, Input, OutcomeEntry
from cohortsift.settings import Settings
from cohortsift.study.conclude.cohort_table import table_columns
from cohortsift.study.prepare import People, Study
from cohortsift.study.prepare.outcome.definition import Definition
from cohortsift.study.prepare.people.persons import persons_of

IN_MEMORY = "(a table in memory)"
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "onnxruntime")
_OPTIONAL = ("xgboost", "xgboost-cpu", "sentence-transformers", "scikit-survival")


@cache
def versions() -> dict[str, str]:
    found = {"cohortsift": __version__, "python": platform.python_version()}
    for name in (*_LIBRARIES, *_OPTIONAL):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def checksums(study: Study, external: People | None) -> list[Input]:
    """Each file that was read, by its name alone: a path can say too much."""
    settings = study.settings
    cohorts: list[Cohort] = [study.people.cohort, *([external.cohort] if external else [])]
    paths = [path for cohort in cohorts for path in cohort.sources]
    paths += [path for path in (settings.glossary, settings.priors, settings.expected) if path]
    if settings.data is None:
        return [*inputs_of(paths), table_in_memory(study.data.rows.table, study.people.outcome)]
    return inputs_of(paths)


def inputs_of(paths: Iterable[Path]) -> list[Input]:
    files = filter(Path.is_file, dict.fromkeys(paths))
    return [Input(name=path.name, sha256=input_checksum(path)) for path in files]


def table_in_memory(table: Table, outcome: Outcome) -> Input:
    values = np.ascontiguousarray(table.dense).tobytes() + outcome.order.tobytes()
    return Input(name=IN_MEMORY, sha256=hashlib.sha256(values).hexdigest())


def warn_of_changed_inputs(study: Study, repeated: Mapping[str, Any]) -> None:
    """``repeated`` is the run.json of the run whose study file this is, if there is one."""
    recorded = repeated.get("inputs", ())
    paths = dict.fromkeys([*study.people.cohort.sources, *study.settings.input_files])
    changed = {
        path.name
        for path in paths
        if (then := [each["sha256"] for each in recorded if each["name"] == path.name])
        and path.is_file()
        and input_checksum(path) not in then
    }
    earlier = (repeated.get("expectations") or repeated.get("grid") or {}).get("concepts")
    if earlier and (now := study.data.wording.concepts) and now.version != earlier["version"]:
        changed.add("the table of concepts")
    if changed:
        checks.warn(
            "changed-input",
            f"The input has changed since the run whose study file this is: "
            f"{listing(sorted(changed))}. So this run does not repeat that one.",
        )


def fingerprint(study: Study, external: People | None) -> str:
    """Changes whenever anything changes that a finished cell depends on."""
    rows = study.data.rows
    in_memory = None
    if external is not None and study.in_memory.external is not None:
        in_memory = _fields(external.outcome), external.cohort.data
    parts = (
        (versions(), checksums(study, external), study.stored_settings.model_dump_json()),
        (
            rows.table.dense,
            rows.table.names,
            _fields(rows.outcome),
            rows.groups,
            rows.sample_weight,
            [fold.test for fold in study.outer],
            study.data.covariates and study.data.covariates.dense,
            rows.confounders,
            in_memory,
        ),
        [
            study.data.wording.similarity(rows.table.names, name).relevance
            for name in study.data.wording.encoders
        ],
        study.in_memory.classifiers,
        study.in_memory.expected,
        study.data.wording.concepts,
        study.data.costs,
    )
    return str(joblib.hash(parts))


def _fields(outcome: Outcome) -> list[Any]:
    return [getattr(outcome, each.name) for each in fields(outcome)]


def outcome_entry(people: People, definition: Definition, settings: Settings) -> OutcomeEntry:
    outcome = people.outcome
    return OutcomeEntry(
        name=definition.name,
        case=definition.description,
        wording=list(settings.outcome_text)
        or [each.wording for each in definition.asked if each.wording],
        kind=outcome.kind,
        labels=list(outcome.titles) or None,
        codes=_codes(people, definition, settings.min_count) or None,
        horizons=list(outcome.horizons) or None,
        time_unit=definition.time_unit or None,
        unit=definition.unit,
    )


def _codes(people: People, definition: Definition, min_count: int) -> list[int]:
    if not (people.outcome.has_risk and (codes := definition.codes)):
        return []
    answers = people.cohort.columns([each.name for each in definition.questions])
    persons = persons_of(people, min_count)
    return [c for c in codes if persons.count((answers == c).to_numpy().any(axis=1)) >= min_count]


def data_entry(people: People, persons: Persons, train: NDArray[np.intp], **own: Any) -> Data:
    """With what every run says of its people."""
    counts, n_people = counts_of(people), persons.count(train)
    return Data(
        **dict(counts),
        format=people.cohort.format,
        rows_read=counts.rows + sum(counts.lost.values()),
        training=counts_of(people, train),
        grouped_by=list(people.grouped_by),
        columns=len(people.cohort.variables),
        masked_among=n_people if n_people < len(train) else None,
        **own,
    )


def data_summary(study: Study, external: People | None) -> Data:
    people, table, train = study.people, study.data.rows.table, study.final.train
    scarcest = scarcest_of(people.outcome.take(train), study.persons.numbers[train])[0]
    return data_entry(
        *(people, study.persons, train),
        left_out=dict(Counter(study.left_out.values()).most_common()),
        candidates=table.shape[1],
        genotypes=table.genotype.sum(),
        scarcest_people=scarcest if study.persons.count(train) < len(train) else None,
        without_wording=study.data.wording.n_unworded,
        described={name: rows.sum() for name, rows in table_columns(study, external).items()},
        hold_out=counts_of(people, study.final.test) if len(study.final.test) else None,
        external=counts_of(external) if external else None,
    )


def counts_of(people: People, part: NDArray[np.intp] | None = None) -> Counts:
    rows = np.arange(len(people.outcome)) if part is None else part
    outcome, groups = people.outcome.take(rows), people.groups
    return Counts(
        rows=len(rows),
        people=len(rows) if groups is None else len(np.unique(groups[rows])),
        rows_without_outcome=people.n_without_outcome if part is None else None,
        rows_without_weight=people.n_without_weight or None if part is None else None,
        rows_left_out=dict(people.cohort.rows_left_out) or None if part is None else None,
        **outcome.counts(),
    )
