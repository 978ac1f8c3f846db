"""``cohortsift inspect``: what was understood, before anything is fitted."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cohortsift.checks import grouped
from cohortsift.cli.console import say, show_check, show_table
from cohortsift.cli.options import Data
from cohortsift.errors import counted
from cohortsift.settings import COMMON, READING, SELECT, Question, options_of

if TYPE_CHECKING:
    from cohortsift.inspection import Inspection

_QUESTION = {name: each for name, each in options_of(Question).items() if each.flag}
_STUDY = replace(
    SELECT["study"], panel=COMMON, help="Take settings, such as scales, from this file."
)
_OTHERS = {"budget": SELECT["budget"], "study": _STUDY}


def inspect(
    data: Data = None,
    *,
    options: Annotated[dict[str, Any], _QUESTION | READING | _OTHERS],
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
    from cohortsift.readers.replacing import without_columns

    found = inspection.inspect(data, **options)
    cohort = found.cohort
    writing.refuse_overwriting(
        [write_table, write_codebook], filter(None, [*cohort.sources, options.get("study")])
    )
    _show(found, (data or cohort.sources[0]).name)
    _show_derived(found)
    if write_table:
        writing.write_table(cohort, write_table)
        say(f"Saved the table as {write_table}.")
    if write_codebook:
        writing.write_codebook(without_columns(cohort, found.derived), write_codebook)
        say(f"Saved the codebook as {write_codebook}.")
    if found.outcome:
        say(found.outcome, "bold")
        if {"leak", "strong-marker"}.isdisjoint(each.code for each in found.checks):
            named = f'"{options["outcome"]}"' if "outcome" in options else "the outcome"
            say(f"No variable was found to give {named} away.")
    for check in sorted(grouped(found.checks), key=lambda each: each.level == "stop"):
        if check.warns or check.level == "stop":
            show_check(check)


def _show_derived(found: "Inspection") -> None:
    for name, how in found.derived.items():
        say(f"{name} is {how}.")
    for scale in found.scales.to_dict("records"):
        n_scored = scale["complete"] + scale["prorated"]
        say(
            f"Scale {scale['scale']}: Cronbach's alpha is {scale['alpha']:.3f} in "
            f"{counted(scale['complete'], 'complete row')}. The mean is {scale['mean']:.5g} (SD "
            f"{scale['sd']:.3g}) in {counted(n_scored, 'scored row')}.",
            "bold",
        )
        items = found.items[found.items["scale"] == scale["scale"]]
        columns = {
            "Item": items["item"],
            "Reversed": items["reversed"].map({True: "yes", False: ""}),
            "Correlation with the rest": items["correlation_with_rest"].map("{:.2f}".format),
            "Alpha without it": items["alpha_without"].map("{:.3f}".format),
        }
        show_table([*columns], zip(*columns.values(), strict=True), numeric=[*columns][2:])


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
