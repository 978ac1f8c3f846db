"""The report's section on missing data."""

from collections.abc import Iterator

import pandas as pd

from cohortsift.appraisal.sets import CROSS_VALIDATION
from cohortsift.errors import counted, listing
from cohortsift.report.phrases import (
    count_of,
    in_full,
    n_of,
    number,
    rows_noun,
    training_rows,
    wording_of,
)
from cohortsift.report.sections import imputation
from cohortsift.report.sections.parts import Part, Table
from cohortsift.runs.findings import Findings
from cohortsift.runs.missing import THE_OUTCOME, MissingEntry
from cohortsift.runs.record import Record

#: A standardised difference from which the text names a characteristic: Cohen's "medium".
_LARGE = 0.5


def section(run: Findings) -> Iterator[Part]:
    if not (entry := run.record.missing):
        return
    if entry.incomplete:
        yield f"{in_words(run.record)} {_on_picks(run, entry)}"
    if "missing_patterns" in run.tables:
        yield _patterns(run)
    if "incomplete" in run.tables:
        headings = (
            f"With every pick, n = {n_of(entry.with_every_pick)}",
            f"Lacking one or more, n = {n_of(entry.lacking_a_pick)}",
        )
        yield _comparison(run, "incomplete", "How those who lack a pick differ", headings)
    if entry.complete_cases:
        yield _figures(run.record, entry)
    yield from imputation.section(run)
    if n_rows := run.record.data.rows_without_outcome:
        left_out = f"{counted(n_rows, 'row')} had no outcome, and could not be used."
        if "no_outcome" not in run.tables:
            yield f"{left_out} Too few of them have the variables to be compared with the rest."
            return
        yield (
            f"{left_out} If they differ from the rest, the figures may not hold for people like "
            f"them.{_largest(run.tables['no_outcome'])}"
        )
        headings = f"With one, n = {run.record.data.training.rows:,}", f"Without, n = {n_rows:,}"
        yield _comparison(run, "no_outcome", "How those with no outcome differ", headings)


def in_words(record: Record, more: str = "") -> str:
    """How many are incomplete, with ``more`` to end that sentence. It is empty if nobody is."""
    if not ((entry := record.missing) and entry.incomplete):
        return ""
    who = f"Of the {training_rows(record)}, {count_of(entry.incomplete)}"
    if not entry.complete or str(entry.complete).startswith("<"):
        who = f"All{' but a few' * bool(entry.complete)} of the {training_rows(record)}"
    variable = "candidate" + " or confounder" * bool(record.confounders)
    genotypes = " A genotype counts here only if it is a pick." * bool(record.data.genotypes)
    return f"{who} had a missing value in some {variable}{more}.{genotypes}"


def _on_picks(run: Findings, entry: MissingEntry) -> str:
    if not entry.lacking_a_pick:
        return "Nobody lacked a pick."
    text = f"In all, {count_of(entry.lacking_a_pick)} lacked a pick, and the model and its "
    text += "cross-validation still use them."
    if "incomplete" in run.tables:
        text += _largest(run.tables["incomplete"])
    if "missing_patterns" not in run.tables:
        text += f" No {run.settings.min_count} people lacked the very same picks."
    return text


def _largest(table: pd.DataFrame) -> str:
    large = table[table["standardised_difference"].abs() >= _LARGE]
    names = ["the outcome" if each == THE_OUTCOME else f'"{each}"' for each in wording_of(large)]
    named = listing(dict.fromkeys(names), quote=False)
    return f" They differ from the rest by half an SD or more in {named}." * bool(names)


def _patterns(run: Findings) -> Table:
    table, picks = run.tables["missing_patterns"], run.tables["selected"]
    wording = dict(zip(picks["variable"], wording_of(picks), strict=True))
    lacking = [
        listing([f"“{wording.get(name, name)}”" for name in each.split("; ")], most=6, quote=False)
        for each in table["lacking"]
    ]
    counted_in = rows_noun(run.record.data.training).capitalize()
    caption = (
        "Each row lacks just those picks. Patterns of fewer than "
        f"{run.settings.min_count} people are left out, and a count that would give theirs away is "
        "a range."
    )
    cells = pd.DataFrame({"Lacking": lacking, counted_in: table["rows"]})
    return Table(
        "tables/missing_patterns.csv", "The commonest patterns", caption, cells, ["Lacking"]
    )


def _comparison(run: Findings, name: str, title: str, headings: tuple[str, str]) -> Table:
    table = run.tables[name]
    cells = {
        "Variable": wording_of(table),
        "Characteristic": table["level"],
        headings[0]: table["with"],
        headings[1]: table["without"],
        "Difference, in SDs": table["standardised_difference"].map(number),
    }
    caption = (
        "Each figure is among those who have that variable. Small groups differ by chance too. "
        "Figures that could give a masked count away are rounded, or left out."
    )
    caption += " The table describes the sample, without weights." * bool(run.settings.weight)
    words = ["Variable", "Characteristic"]
    return Table(f"tables/{name}.csv", title, caption, pd.DataFrame(cells), words)


def _figures(record: Record, entry: MissingEntry) -> Table:
    assert entry.complete_cases
    values = pd.DataFrame(
        [(key, *figure) for key, figure in entry.complete_cases.items()],
        columns=["metric", "value", "low", "high"],
    )
    keys, everyone = values["metric"], record.performance[CROSS_VALIDATION]
    cells = {
        "Measure": [record.label_of(record.metrics[key]) for key in keys],
        "Everyone": [in_full(everyone[key]) for key in keys],
        "Those with every pick": [in_full(entry.complete_cases[key]) for key in keys],
    }
    caption = "In cross-validation, with 95% intervals. The models are the same for both columns."
    title, file = "The figures on complete cases", "tables/complete_cases.csv"
    return Table(file, title, caption, pd.DataFrame(cells), ["Measure"], values=values)
