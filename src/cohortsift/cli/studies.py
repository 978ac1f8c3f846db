"""``select`` and ``compare``: run a study behind a progress bar, then print what it found."""

from pathlib import Path
from typing import Annotated, Any

from cohortsift.cli.options import Data
from cohortsift.errors import InputError
from cohortsift.importing import imported
from cohortsift.settings import COMPARE, SELECT, read_study


def select(data: Data = None, *, options: Annotated[dict[str, Any], SELECT]) -> None:
    """Pick the variables to keep, and estimate how well they predict.

    Example: cohortsift select data.csv --outcome pain --out run
    """
    run_and_show("select", data, **options)


def compare(data: Data = None, *, options: Annotated[dict[str, Any], COMPARE]) -> None:
    """Try selectors, sizes and classifiers against each other, and keep the best."""
    run_and_show("compare", data, **options)


def run_and_show(command: str, *files: Path | None, **options: Any) -> None:
    from cohortsift.cli.progress import ShownProgress

    if "out" not in options and (
        "study" not in options or "out" not in read_study(options["study"])
    ):
        raise InputError("Name a folder for the results with --out.")
    with ShownProgress() as progress:
        from joblib import effective_n_jobs

        from cohortsift.parallel import Cores, keep_workers

        try:
            # Before the libraries, so that the workers load them at the same time.
            Cores.for_small_tasks(effective_n_jobs(options.get("jobs") or -1)).started()
            api = imported("cohortsift.api")
            run = getattr(api, command)(*files, progress=progress, **options)
        except KeyboardInterrupt:
            if command == "compare":
                progress.say("Stopped. The same command resumes from here.")
            raise
        finally:
            keep_workers(0)
    from cohortsift.cli.summary import show_files, show_findings

    if not progress.has_shown_findings:
        show_findings(run)
    show_files(run)
