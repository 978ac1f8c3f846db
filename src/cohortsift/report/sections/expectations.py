"""The report's section on expected correlations."""

from collections.abc import Iterator

import pandas as pd

from cohortsift.errors import counted
from cohortsift.report import figures
from cohortsift.report.phrases import number, wording_of
from cohortsift.report.sections.parts import Figure, Part, Table
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import Expectations

_MOST_SURPRISES = 10


def section(run: Findings) -> Iterator[Part]:
    if not (given := run.record.expectations):
        return
    yield (
        f"{given.source} gave expected correlations for {given.variables:,} of the "
        f"{counted(run.record.data.candidates, 'candidate')}. {given.sentence}"
    )
    yield Figure(
        "expectations",
        "Expected against observed",
        "Each dot is a variable; numbers are ranks. If the cloud rises to the right, the "
        "expectations agree with the training rows. Only their pattern counts, not their scale.",
        figures.expectations,
    )
    if given.rest_on_them or given.surprises:
        yield _table(run, given)
    else:
        yield "No pick rests more on expectation than on data, and there was no clear surprise."


def _table(run: Findings, given: Expectations) -> Table:
    evidence = run.tables["evidence"].set_index("variable", drop=False)
    kinds = {
        "Picks that rest more on expectation than on data": given.rest_on_them,
        "Clear surprises": given.surprises[:_MOST_SURPRISES],
    }
    rows = pd.concat(
        evidence.loc[names].assign(kind=kind) for kind, names in kinds.items() if names
    )
    cells = {
        "kind": rows["kind"],
        "Variable": wording_of(rows),
        "Positive means": rows["towards"].astype(object).fillna("higher values"),
        "Expected": rows["was_expected"].map(number),
        "Observed": rows["correlation"].map(number),
    }
    caption = (
        "Such a pick would not have been made without the expectations, and these rows alone do "
        "not bear it out. A surprise is a finding, or a coding that was misread: check it."
    )
    title, shown = "Where expectation and data part", pd.DataFrame(cells).reset_index(drop=True)
    return Table("tables/evidence.csv", title, caption, shown, list(cells)[:3], grouped_by="kind")
