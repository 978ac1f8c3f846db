"""Looking a study's candidates over for what would make its figures too good."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import mannwhitneyu

from cohortsift import checks
from cohortsift.checks.leaks import Leak, find_leaks
from cohortsift.cohort import Kind, Table, Variable
from cohortsift.errors import counted
from cohortsift.selection.base import Training
from cohortsift.study.prepare.outcome.definition import Definition
from cohortsift.study.prepare.people.rows import People
from cohortsift.study.prepare.variables.wording import StudyWording

#: Two people seldom give this many identical answers.
_ANSWERS_THAT_IDENTIFY = 30
#: Or measurements, of so many values each, that so few others should share if they were unrelated.
_FEWEST_MEASURED, _BY_CHANCE = 20, 1e-3
_TIME = r"time|days?|weeks?|months?|years?|yrs?|mos?|duration|length"
_FOLLOWING = r"follow ?up|fu|fup|surv\w*|os|pfs|dfs|rfs|efs|censor\w*|last (contact|seen|visit)"
#: A name or a wording, in lower case with spaces between its words.
_FOLLOW_UP_TIME = re.compile(
    rf"^({_TIME}|[fs]u?time|tte|lenfol|{_FOLLOWING})$|^(?=.*\b({_TIME})\b).*\b({_FOLLOWING})\b"
    rf"|\b({_TIME}) (to|until|till)\b"
)


def leaks_among(
    table: Table, rows: NDArray[Any], people: People, definition: Definition, texts: StudyWording
) -> list[Leak]:
    """By the given rows alone. A short form's own items are meant to give the outcome away."""
    table, outcome, variables = table.take(rows), people.outcome.take(rows), people.cohort.variables
    controls = outcome.controls
    found = [] if controls is None else list(_follow_up_times(table, controls, variables))
    for part, labels in outcome.contrasts().items():
        if np.ptp(labels):
            found += find_leaks(
                table,
                labels,
                variables=variables,
                outcome_columns=definition.columns,
                similarity=texts.nearest_to_outcome(table.names),
                part=part,
            )
    first = {leak.variable: leak for leak in sorted(found, key=lambda each: each.is_marker)[::-1]}
    leaks = [
        first[name] for name in table.names if name in first and name not in definition.columns
    ]
    for leak in leaks:
        checks.report(leak.check)
    return leaks


def _follow_up_times(
    table: Table, controls: NDArray[np.bool_], variables: dict[str, Variable]
) -> Iterator[Leak]:
    """Named like one, and shorter for the cases, whose event ended it."""
    for at, name in enumerate(table.names[: table.dense.shape[1]]):
        if variables[name].kind is Kind.NUMERIC and _reads_as_follow_up(
            [name, variables[name].wording or ""]
        ):
            times = table.dense[:, at]
            sides = [times[each & (times >= 0)] for each in (~controls, controls)]
            if all(map(len, sides)) and mannwhitneyu(*sides, alternative="less").pvalue < 0.05:
                yield Leak(
                    name, "time", "it looks like the follow-up time, which an event cuts short"
                )


def _reads_as_follow_up(texts: Sequence[str]) -> bool:
    spaced = (re.sub("(?<=[a-z])(?=[A-Z])|[^A-Za-z]+", " ", text).lower().strip() for text in texts)
    return any(map(_FOLLOW_UP_TIME.search, spaced))


def report_twins(rows: Training) -> None:
    """Rows that are taken for different people, and have the very same answers."""
    if rows.groups is not None:
        return
    answers = rows.table.dense[:, ~rows.table.genotype[: rows.table.dense.shape[1]]]
    telling = np.flatnonzero(_identify_people(answers))
    twins = pd.DataFrame({"answers": [row.tobytes() for row in answers[telling]]})
    if (n_twins := twins.duplicated().sum()) <= 0.02 * len(twins):
        return
    seen, harm = f"{counted(n_twins, 'row')} repeat another row's answers exactly", "too good"
    if twins.assign(outcome=rows.outcome.order[telling]).duplicated().sum() < n_twins / 2:
        seen, harm = (
            f"{seen}, mostly with another outcome. Check how the files were joined",
            "wrong",
        )
    checks.caution(
        "repeated-rows",
        f"{seen}. If they are the same people, the figures are {harm}: name their id column with "
        "--group.",
        rows=n_twins,
    )


def _identify_people(answers: NDArray[Any]) -> NDArray[np.bool_]:
    """The rows that chance would not repeat: many answers, or a few exact measurements."""
    answered = ~np.isnan(answers)
    identifies = answered.sum(axis=1) >= _ANSWERS_THAT_IDENTIFY
    if answers.shape[1] < _ANSWERS_THAT_IDENTIFY:
        values = pd.DataFrame(answers)
        shares = values.apply(lambda column: column.map(column.value_counts(normalize=True)))
        measured = shares.loc[:, values.nunique() > _FEWEST_MEASURED].fillna(1)
        identifies = len(answers) * measured.prod(axis=1).to_numpy() < _BY_CHANCE
    return np.asarray(identifies)
