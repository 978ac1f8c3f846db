"""cohortsift wording: check how questions are worded, or rank them before they are asked."""

from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cohortsift import checks
from cohortsift.cli.console import say, show_table
from cohortsift.cli.options import FOR_WORDING
from cohortsift.errors import InputError, counted, listing

if TYPE_CHECKING:
    from cohortsift.wording.check import Finding
    from cohortsift.wording.similarity import Candidate

_EXAMPLES = 5


_seldom = partial(typer.Option, rich_help_panel="Finer points", hidden=True)


def wording(
    data: Annotated[Path, typer.Argument(metavar="INPUT", help="A codebook, or a data file.")],
    reading: Annotated[dict[str, Any], FOR_WORDING],
    outcome_text: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What the survey is to predict.")
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many to list.")] = 20,
    redundancy: Annotated[
        float, _seldom(metavar="WEIGHT", help="The penalty on likeness to earlier picks.")
    ] = 0.5,
    expected: Annotated[
        str | None,
        _seldom(metavar="none", help="Leave out the table of concepts."),
    ] = None,
    exclude: list[str] | None = None,
    encoder: Annotated[
        str | None, _seldom(metavar="NAME_OR_FOLDER", help="The text model.")
    ] = None,
    glossary: Path | None = None,
    write_glossary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="List the terms to explain.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the findings or ranking as CSV.")
    ] = None,
) -> None:
    """Check the questions' wording or, with --outcome-text, rank them by it. Needs no responses."""
    if expected is not None and expected.lower() != "none":
        raise InputError("Here --expected takes only none, which leaves out the table of concepts.")
    from cohortsift.readers.codebooks.wording_files import read_glossary
    from cohortsift.readers.writing import refuse_overwriting
    from cohortsift.wording import check_wording, expand, shortlist

    inputs = [data, glossary, reading.get("codebook"), *reading.get("join", ())]
    refuse_overwriting([out], filter(None, inputs))
    if write_glossary and write_glossary.exists():
        raise InputError(f"{write_glossary} exists. Give --write-glossary a new name.")
    meanings = read_glossary(glossary) if glossary else {}
    labels = _without(_labels(data, reading), exclude or [])
    findings = check_wording(labels, encoder, meanings)
    if outcome_text:
        from cohortsift.wording.texts import name_as_text

        texts = {
            name: expand(text or name_as_text(name), meanings) for name, text in labels.items()
        }
        outcome = [expand(text, meanings) for text in outcome_text]
        ranked = shortlist(
            texts, outcome, k=k, redundancy=redundancy, encoder=encoder, concepts=not expected
        )
        rows = _show_ranking(ranked, labels)
        if flawed := {each.variable for each in findings}:
            say(f"Without --outcome-text, this command has advice on {len(flawed):,} questions.")
    else:
        rows = _show_findings(findings, labels)
    if out:
        _write(rows, out)
    if write_glossary:
        from cohortsift.wording.check import terms_to_expand

        found = [(term, "", count) for term, count in terms_to_expand(findings).most_common()]
        _write([("term", "meaning", "questions"), *meanings.items(), *found], write_glossary)
        say(f"Fill in the meanings that you know, then pass --glossary {write_glossary}.")


def _labels(path: Path, reading: dict[str, Any]) -> dict[str, str | None]:
    """The wording of every variable that could be a predictor."""
    from cohortsift.cohort import Kind
    from cohortsift.readers import read_cohort
    from cohortsift.readers.codebooks.codebook import is_codebook, read_codebook

    if reading.keys() <= {"encoding"} and is_codebook(path, **reading):
        entries: dict[str, Any] = read_codebook(path, **reading)
    else:
        entries = read_cohort(path, **reading).variables
    no_questions = (Kind.GENOTYPE, Kind.ID, Kind.DATE, Kind.TEXT)
    return {name: each.wording for name, each in entries.items() if each.kind not in no_questions}


def _without(labels: dict[str, str | None], patterns: list[str]) -> dict[str, str | None]:
    matches = {each: {n for n in labels if n == each or fnmatchcase(n, each)} for each in patterns}
    if idle := [pattern for pattern, names in matches.items() if not names]:
        checks.warn("unmatched-pattern", f"--exclude {listing(idle)} matches no question.")
    excluded = set().union(*matches.values())
    if not labels.keys() - excluded:
        raise InputError(
            "There is no question to check: ids, dates, free text, genotypes and "
            "whatever --exclude matches are left out."
        )
    return {name: text for name, text in labels.items() if name not in excluded}


def _show_findings(findings: "list[Finding]", labels: dict[str, str | None]) -> list[Any]:
    from cohortsift.wording.check import PROBLEMS, terms_to_expand

    flawed = len({each.variable for each in findings})
    say(f"Checked {counted(len(labels), 'question')}: {flawed or 'none'} to look at.", "bold")
    for problem, check in PROBLEMS.items():
        if not (found := [each for each in findings if each.problem == problem]):
            continue
        say(f"\n{check.title}: {counted(len(found), 'question')}", "bold")
        if check.finds_terms:
            terms = [f"{term} ({times})" for term, times in terms_to_expand(found).most_common()]
            say("  " + listing(terms, most=4 * _EXAMPLES, quote=False))
        else:
            for each in found[:_EXAMPLES]:
                say(f"  {each.variable}: {each.details[0]}")
            if len(found) > _EXAMPLES:
                say(f"  and {len(found) - _EXAMPLES:,} more (--out FILE lists them all)")
        say(f"  {check.remedy}", "dim")
    rows = [(f.variable, labels[f.variable], f.problem, "; ".join(f.details)) for f in findings]
    return [("variable", "wording", "problem", "details"), *rows]


def _show_ranking(ranked: "list[Candidate]", labels: dict[str, str | None]) -> list[Any]:
    header = ["rank", "variable", "wording", "relevance", "redundancy", "most like"]
    rows: list[list[Any]] = [
        [
            rank,
            each.variable,
            labels[each.variable] or "",
            f"{each.relevance:.3f}",
            f"{each.redundancy:.3f}",
            each.most_like or "",
        ]
        for rank, each in enumerate(ranked, start=1)
    ]
    by, shown = "wording alone", list(range(len(header)))
    if any(each.concept for each in ranked):
        header += ("concept", "expected")
        for row, each in zip(rows, ranked, strict=True):
            row += [each.concept or "", "" if each.expected is None else f"{each.expected:.2f}"]
        by = "wording, and by the strength that a model-labelled table of concepts expects"
        shown = [0, 1, 2, 6, 7, 3]  # All eight columns would not fit a terminal; --out has them.
    titles, *cells = ([row[at] for at in shown] for row in [header, *rows])
    show_table(titles, cells, numeric=("rank", "relevance", "redundancy", "expected"))
    say(f"This ranks by {by}. It does not show that a question predicts the outcome.")
    return [header, *rows]


def _write(rows: list[Any], path: Path) -> None:
    import pandas as pd

    from cohortsift.readers.writing import write_csv

    write_csv(
        pd.DataFrame(rows[1:]).reindex(columns=range(len(rows[0]))).set_axis(rows[0], axis=1), path
    )
    say(f"\nWrote {path}.")
