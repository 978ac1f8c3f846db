"""``select``, ``compare`` and ``validate`` as functions: run a study, and draw its report."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs

from cohortsift import checks
from cohortsift.compiled import on_compiling
from cohortsift.errors import InputError
from cohortsift.inspection import Inspection, inspect
from cohortsift.parallel import Cores, before_loading, single_threaded
from cohortsift.progress import Progress, cancelled_when
from cohortsift.readers.new_data import Source
from cohortsift.result import Run, load_run
from cohortsift.runs.files import STUDY
from cohortsift.runs.findings import Findings, check_out
from cohortsift.runs.folder import check_replaceable, locked
from cohortsift.runs.loading import stored_summary
from cohortsift.runs.migrations import settings_of_earlier_run
from cohortsift.settings import (
    COMPARE,
    SELECT,
    VALIDATE,
    RunOptions,
    Settings,
    naming_keys,
    read_study,
    shows_options,
)
from cohortsift.study.conclude.confounding import write_balanced
from cohortsift.study.conclude.provenance import warn_of_changed_inputs
from cohortsift.study.crossval.runner import Checkpoints
from cohortsift.study.first_run import while_compiling
from cohortsift.study.idle_options import note_idle_options
from cohortsift.study.prepare.arguments import InMemory, separate
from cohortsift.study.prepare.people.external import read_external
from cohortsift.study.prepare.people.rows import People
from cohortsift.study.prepare.study import Study
from cohortsift.study.select import prepare_select, run_select

__all__ = ["Inspection", "Run", "compare", "inspect", "load_run", "select", "validate"]

_FIGURES = "cohortsift.report.figures"
_COMPILING = "Compiling the arithmetic for this processor. Later runs skip this."


@shows_options(SELECT)
def select(
    cohort: Source | None = None,
    outcome: str | Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Pick variables, fit a model on them, and estimate how well it predicts for new people.

    ``cohort`` is a file, a DataFrame or what ``read_cohort`` gave. ``outcome`` names the column to
    predict, or derives it from several, as ``{"sum": "phq*", "case": ">=10"}``.

    >>> from cohortsift.simulate import simulate_hla
    >>> data = simulate_hla().data
    >>> run = select(data, "psoriatic_arthritis", method="mim", k=1, bootstraps=0, wording=False)
    >>> run.selected["variable"].tolist()
    ['age_at_onset']
    """
    options = dict(options, outcome=outcome)
    with naming_keys(options.get("study"), options):
        return _conduct(prepare_select, run_select, cohort, progress, options)


@shows_options(COMPARE)
def compare(
    cohort: Source | None = None,
    outcome: str | Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Run a grid of selectors, sizes and classifiers, and keep the best by cross-validation.

    ``cohort`` and ``outcome`` are as for ``select``. ``classifiers`` may include scikit-learn's, or
    be a dict of them by name. With ``out``, an interrupted run resumes.
    """
    from cohortsift.study.compare import prepare_compare, run_compare

    work = partial(run_compare, scheduler=options.pop("scheduler", None))
    options = dict(options, outcome=outcome)
    with naming_keys(options.get("study"), options):
        return _conduct(prepare_compare, work, cohort, progress, options)


@shows_options(VALIDATE)
def validate(
    model: Run | str | Path | None = None,
    data: Source | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """Test an existing model on new people, and with ``update`` fit it to them.

    ``model`` is a run, its folder or a formula file, and ``data`` a file, a DataFrame or what
    ``read_cohort`` gave. A run's outcome is defined as it was, unless the options say otherwise.
    ``performance["external"]`` is for the model as it was given, and
    ``performance["cross_validation"]`` for the updated one.
    """
    from cohortsift.study.validate.findings import Validation
    from cohortsift.study.validate.given import load_given
    from cohortsift.study.validate.prepare import Validating, read_for

    given, _ = _with_study_file(options)
    how = RunOptions.of(**{name: given.pop(name, None) for name in ("out", "jobs")})
    if (model := model or given.get("model")) is None:
        raise InputError(
            'Name a run folder or a formula file, or give a --study file with `model = "..."`.'
        )
    existing, told = load_given(model), progress or Progress()
    if how.out and existing.path and how.out.resolve() == existing.path.resolve():
        raise InputError(f"{how.out} holds the model itself. Choose another --out.")

    def find(*_: object) -> Findings:
        told.begin("Reading the data")
        cohort, settings = read_for(existing, data, given | {"model": existing.path})
        with checks.collecting(as_is=settings.as_is):
            study = Validating.of(existing, cohort, settings)
            checks.settle()
            return Validation(study).findings(told)

    with naming_keys(options.get("study"), options):
        return _found_and_saved(find, how, told)


def _conduct(
    prepare: Callable[[Settings, InMemory, int, Progress], Study],
    work: Callable[[Study, Checkpoints | None, Progress, People | None], Findings],
    cohort: Source | None,
    progress: Progress | None,
    options: dict[str, Any],
) -> Run:
    given, repeated = _with_study_file(options)
    how = RunOptions.of(
        **{name: given.pop(name, None) for name in ("out", "jobs", "write_balanced")}
    )
    told = progress or Progress()

    def find(checkpoints: Checkpoints | None, n_jobs: int) -> Findings:
        in_memory, settings = separate(cohort, given)
        with checks.collecting(as_is=settings.as_is):
            prepared = partial(prepare, settings, in_memory, n_jobs, told)
            cores = Cores.for_small_tasks(n_jobs if how.out else 1)  # Only then have any started.
            study = while_compiling(prepared, cores, is_survival=bool(settings.time))
            warn_of_changed_inputs(study, repeated)
            note_idle_options(study)
            external = read_external(study)
            checks.settle()
            if how.write_balanced:
                write_balanced(study, how.write_balanced)
            return work(study, checkpoints, told, external)

    return _found_and_saved(find, how, told)


def _with_study_file(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that were given; and the run.json of any run whose study file that is."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if not (study_file := given.pop("study", None)):
        return given, {}
    repeated = stored_summary(Path(study_file).parent)
    is_format_1 = repeated.get("format") == 1 and Path(study_file).name == STUDY
    return settings_of_earlier_run(read_study(Path(study_file)) | given, is_format_1), repeated


def _found_and_saved(
    find: Callable[[Checkpoints | None, int], Findings], how: RunOptions, told: Progress
) -> Run:
    out, n_jobs = how.out, effective_n_jobs(how.jobs or -1)
    checkpoints = Checkpoints(out) if out else None
    with (
        cancelled_when(lambda: told.cancelled),
        locked(out) if out else nullcontext(),
        checks.collecting(told.warn),
        checkpoints.watched() if checkpoints else nullcontext(),
    ):
        if out:
            check_replaceable(out, check_out(out))
            drawing = Cores.for_small_tasks(n_jobs).started()
        with (
            single_threaded(),
            on_compiling(partial(told.say, _COMPILING)),
            before_loading(_FIGURES) if out else nullcontext(),
        ):
            run = Run(**vars(find(checkpoints, n_jobs)))
        if out and checkpoints:
            told.begin("Drawing the report")
            drawing.started(_FIGURES)  # While this process writes the tables.
            told._found(run)
            run = run._saved(out, drawing, told._wants_pngs)
            checkpoints.clear()
    return run
