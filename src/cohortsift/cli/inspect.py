"""``cohortsift inspect``: what was understood, before anything is fitted."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cohortsift.checks import grouped
from cohortsift.cli.console import say, show_check, show_table
from cohortsift.errors import counted
from cohortsift.settings import READING, Question, options_of

if TYPE_CHECKING:
    from cohortsift.inspection import Inspection

_QUESTION = {name: each for name, each in options_of(Question).items() if each.flag}


def inspect(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A survey export or genotype file.")],
    options: Annotated[dict[str, Any], _QUESTION | READING],
    write_table: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the data as it was read, as CSV.")
    ] = None,
    write_codebook: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a codebook to correct and pass back.")
    ] = None,
) -> None:
    """Show what was understood of the data: kinds, wording, levels, and what was set aside."""
    from cohortsift import inspection
    from cohortsift.readers import writing

    found = inspection.inspect(data, **options)
    cohort = found.cohort
    writing.refuse_overwriting([write_table, write_codebook], cohort.sources)
    _show(found, data.name)
    if write_table:
        writing.write_table(cohort, write_table)
        say(f"Saved the table as {write_table}.")
    if write_codebook:
        writing.write_codebook(cohort, write_codebook)
        say(f"Saved the codebook as {write_codebook}.")
    if found.outcome:
        say(found.outcome, "bold")
        if {"leak", "strong-marker"}.isdisjoint(each.code for each in found.checks):
            say(f'No variable was found to give "{options["outcome"]}" away.')
    for check in sorted(grouped(found.checks), key=lambda each: each.level == "stop"):
        if check.warns or check.level == "stop":
            show_check(check)


def _show(found: "Inspection", name: str) -> None:
    from cohortsift.readers.summary import Summary

    summary = Summary.of(cohort := found.cohort)
    say(f"{name} ({cohort.format}): {summary.size}", "bold")
    for check in found.checks:
        if check.level == "note" and not check.warns:
            say(check.message)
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
