"""A study's derived columns in external data, worked out as ``predict`` would."""

from collections.abc import Iterable, Sequence

import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind
from cohortsift.derived.items import ask_about_new_direction
from cohortsift.errors import listing
from cohortsift.models.coding import Coding, recode, recode_what_fits
from cohortsift.models.derived import input_coding, worked_out
from cohortsift.readers.replacing import with_columns, without_columns
from cohortsift.study.prepare.study import Study


def _input_codings(study: Study, made: Sequence[str]) -> list[Coding]:
    derived, train = study.people.derived, study.final.train
    cohort, persons = derived.as_inputs(study.people.cohort).take(train), study.persons.take(train)
    formulas = [derived.whole[name] for name in made]
    return [input_coding(name, formulas, cohort, persons) for name in derived.sources(made)]


def with_derived(study: Study, cohort: Cohort, names: Iterable[str]) -> Cohort:
    """With those that can be worked out. A column that only has such a name is not taken for it."""
    derived = study.people.derived
    if not (made := [name for name in dict.fromkeys(names) if name in derived.whole]):
        return cohort
    codings = _input_codings(study, made)
    answers = recode_what_fits(cohort, codings)
    usable = []
    for name in made:
        if lacking := [each for each in derived.sources([name]) if each in answers.problems]:
            checks.warn(
                "external-lacks",
                f'"{name}" cannot be worked out, as the data lack, or code differently, '
                f"{listing(lacking)}.",
                columns=[name],
            )
        else:
            usable.append(name)
    asked = [each for each in codings if each.name in answers.table.names]
    plain = [Coding(name=name, kind=Kind.NUMERIC) for name in usable]
    values = worked_out(answers, asked, plain, derived.whole).table.dense
    check_inputs(
        study, cohort, [name for name in usable if name not in study.data.rows.table.names]
    )
    variables = [derived.variables[name] for name in usable]
    return with_columns(
        without_columns(cohort, made), pd.DataFrame(values, columns=usable), variables
    )


def check_inputs(study: Study, cohort: Cohort, names: Iterable[str]) -> None:
    """Say whatever there is to say of the inputs of those of the names that are derived."""
    derived = study.people.derived
    if made := [name for name in names if name in derived.whole]:
        answers = recode(cohort, _input_codings(study, made)).table
        ask_about_new_direction(study.stored_settings, answers)
