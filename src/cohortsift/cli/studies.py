"""``select`` and ``compare``: run a study behind a progress bar, then print what it found."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from cohortsift.cli.options import FIRST_STUDY, with_options
from cohortsift.errors import InputError
from cohortsift.options import CompareOptions, SelectOptions

Data = Annotated[
    Path | None, typer.Argument(metavar="DATA", help="The cohort's file.", show_default=False)
]
Outcome = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The column to predict.", rich_help_panel=FIRST_STUDY),
]
_FIRST = ("case", "time", "codebook", "exclude", "k", "out")


@with_options(*_FIRST, options=SelectOptions)
def select(data: Data = None, outcome: Outcome = None, *, options: dict[str, Any]) -> None:
    """Pick the variables to keep, and estimate how well they predict.

    For example:
      cohortsift select data.csv --codebook book.csv --outcome pain --out run

    The first group of options is all that most studies need.
    """
    run_and_show("select", data, outcome=outcome, **options)


@with_options(*_FIRST, options=CompareOptions)
def compare(data: Data = None, outcome: Outcome = None, *, options: dict[str, Any]) -> None:
    """Try selectors, sizes and classifiers against each other, and keep the best."""
    run_and_show("compare", data, outcome=outcome, **options)


def run_and_show(command: str, data: Path | None, **options: Any) -> None:
    from cohortsift.cli.progress import ShownProgress

    if "out" not in options:
        from cohortsift.runs.settings import read_study

        if "study" not in options or "out" not in read_study(options["study"]):
            raise InputError("Name a folder for the results with --out.")
    with ShownProgress() as progress, _helped(options):
        from cohortsift import api

        try:
            run = getattr(api, command)(data, progress=progress, **options)
        except KeyboardInterrupt:
            if command == "compare":
                progress.say("Stopped. The same command resumes from here.")
            raise
    from cohortsift.cli.summary import show_run

    show_run(run)


@contextmanager
def _helped(options: dict[str, Any]) -> Iterator[None]:
    """Other cores load the libraries while this one does, to share the resamples and figures."""
    from joblib import effective_n_jobs

    from cohortsift import helpers

    n_helpers = effective_n_jobs(options.get("jobs") or -1) - 1
    for module in (helpers.RESAMPLING, helpers.DRAWING):
        helpers.start(n_helpers, module)
    try:
        yield
    finally:
        helpers.stop()
