"""``cohortsift inspect``: what was understood, before anything is fitted."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cohortsift.cli.console import say, show_table, show_warning
from cohortsift.cli.options import Reading
from cohortsift.errors import InputError, counted
from cohortsift.settings import ReadOptions

if TYPE_CHECKING:
    from cohortsift.cohort import Cohort


def inspect(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A survey export or genotype file.")],
    reading: Reading,
    outcome: str | None = None,
    case: list[str] | None = None,
    kind: str | None = None,
    time: list[str] | None = None,
    competing: list[str] | None = None,
    write_table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the data as it was read, as CSV.")
    ] = None,
    write_codebook: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a codebook to correct and pass back.")
    ] = None,
) -> None:
    """Show what was understood of the data: kinds, wording, levels, and what was set aside."""
    from cohortsift.cohort.outliers import warn_of_outliers
    from cohortsift.readers import read_cohort, writing
    from cohortsift.readers.rows.events import arrange

    if (case or kind or time or competing) and outcome is None:
        raise InputError(
            "--case, --kind, --time and --competing need an outcome. Pass --outcome too."
        )
    cohort = responses = read_cohort(data, **reading)
    writing.refuse_overwriting([write_table, write_codebook], cohort.sources)
    is_arranged = not reading.keys().isdisjoint(("predictor_event", "outcome_event", "responses"))
    if is_arranged:
        cohort = arrange(
            responses, [outcome] if outcome else [], ReadOptions.of(**reading), scoring=False
        )
    elif outcome:
        cohort.variable(outcome, "outcome")
    _show(cohort, data.name)
    warn_of_outliers(cohort, [name for name in cohort.variables if name not in cohort.set_aside])
    if write_table:
        writing.write_table(cohort, write_table)
        say(f"Saved the table as {write_table}.")
    if write_codebook:
        writing.write_codebook(cohort, write_codebook)
        say(f"Saved the codebook as {write_codebook}.")
    if outcome:
        from cohortsift.study import describe_outcome, screen_for_leaks

        # Looking needs no choice of events or of a rule for repeats, as a study does.
        options: dict[str, Any] = {} if is_arranged else {"responses": "keep"}
        options |= {"kind": kind, "time": time, "competing": competing}
        say(describe_outcome(responses, outcome, case=case, **options), "bold")
        leaks = screen_for_leaks(responses, outcome, case or [], **options)
        for leak in leaks:
            show_warning(leak.message)
        if not leaks:
            say(f'No variable was found to give "{outcome}" away.')


def _show(cohort: "Cohort", name: str) -> None:
    from cohortsift.readers.summary import Summary

    summary = Summary.of(cohort)
    say(f"{name} ({cohort.format}): {summary.size}", "bold")
    for note in cohort.notes:
        say(note)
    if summary.variables:
        headers = ["Variable", "Kind", "Missing", "Levels", "Wording"]
        shown = headers if any(row[-1] for row in summary.variables) else headers[:-1]
        show_table(shown, (row[: len(shown)] for row in summary.variables), numeric=["Missing"])
    for line in summary.genotypes:
        say(line)
    if summary.set_aside:
        say(f"Set aside: {counted(len(cohort.set_aside), 'column')}", "bold")
        show_table(["Why", "Columns"], summary.set_aside)
        say("`select --include NAME` brings one back. Any can be the outcome or a group.")
