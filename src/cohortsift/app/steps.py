"""A study's steps: its files, its question, its checks and its run."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request, send_file, url_for

from cohortsift.app.desk import as_typed, deadline, desk, go_to
from cohortsift.app.fields import MORE, ROLES, Asked, Field, by_panel, change, field_of, listed
from cohortsift.app.looks import Busy, Data
from cohortsift.app.runner import ABOUT_SCORES, SCORES, stops_in
from cohortsift.app.studies import Study
from cohortsift.checks import Check, quietly
from cohortsift.cohort import Kind
from cohortsift.cohort.answers import fold
from cohortsift.errors import InputError
from cohortsift.models.classifiers import OWN_MODEL, classifiers_of
from cohortsift.outcomes import KINDS
from cohortsift.readers.summary import size_in_words
from cohortsift.readers.writing import read_own_csv
from cohortsift.result import Run, load_run
from cohortsift.runs.files import STUDY
from cohortsift.settings import DEFAULT_K, READING, flag_of
from cohortsift.simulate.demos import demo_in
from cohortsift.sketches import ColumnSketch, sketches_of

pages = Blueprint("steps", __name__)
DEMOS = {
    "pain": ("Pain after surgery", "Which of 150 questions predict lasting pain?"),
    "survival": ("Heart failure", "A time to death, with a competing event."),
    "hla": ("HLA alleles", "Cases and controls who differ in age."),
    "records": ("Hospital records", "Long tables of results and diagnoses."),
}
_METHODS = {
    "guided": "Guided, the default",
    "lasso": "The lasso",
    "top:r": "The strongest correlations",
    "jmi": "Joint mutual information",
    "mrmr": "Most relevance, least redundancy",
    "all": "Every variable",
}
#: The question's page has these in words of its own.
_ASKED_FIRST = {"outcome", "kind", "case", "time", "horizon", "competing", "k", "points", "group"}
_ASKED_FIRST |= {"budget", "update", "methods", "sizes", "classifiers", "predictor_event"}
_SCORE_HEADINGS = {
    "row": "Row",
    "probability": "Probability",
    "prediction": "Prediction",
    "predicted_case": "Past the cut-off",
    "probability_low": "Interval: from",
    "probability_high": "Interval: to",
    "unanswered": "Unanswered",
    "unseen_answers": "Answers new to the model",
    "out_of_range": "Outside the model’s range",
}
_MOST_SUGGESTED, _MOST_SCORES = 5_000, 50


def opened(name: str) -> Study:
    study: Study = desk().shelf.study(name) or abort(404)
    g.study = study
    return study


def data_of(study: Study) -> Data:
    """Any fault in the files is shown, and mended, on their own page."""
    if "data" in study.settings:
        with suppress(InputError):
            return desk().looks.data(study, deadline())
    abort(go_to("steps.files", name=study.name))


def page(template: str, study: Study, data: Data | None, **context: Any) -> str:
    settings, cohort = study.settings, data.cohort if data else None
    columns = dict.fromkeys([*settings.get("scales", ()), *settings.get("derive", ())], "")
    if cohort is not None:
        variables = sorted(cohort.variables.values(), key=lambda each: each.kind is Kind.GENOTYPE)
        columns |= {each.name: each.wording or "" for each in variables[:_MOST_SUGGESTED]}

    def field(name: str) -> Field:
        return field_of(name, settings, data.visits if data else ())

    def evidence(check: Check) -> Sequence[ColumnSketch]:
        names = [name for name in check.columns if cohort and name in cohort.variables]
        return [each for each in sketches_of(cohort, names[:3]) if each.bars] if cohort else ()

    shared = {"settings": settings, "data": data, "columns": columns, "roles": ROLES}
    return render_template(template, field=field, evidence=evidence, **shared | context)


def command_of(study: Study) -> str:
    if study.command != "predict":
        return as_typed(study.command, "--study", study.folder / STUDY, "--out", "results")
    options = study.options()
    words = [options.pop("model"), options.pop("data")]
    for name, value in options.items():
        for each in listed(value) if name in READING and READING[name].flag else ():
            words += [flag_of(name) if each is True else f"{flag_of(name)}={each}"]
    return as_typed("predict", *words, "--out", SCORES)


def _uploads() -> list[tuple[str, Any]]:
    if found := [(f.filename, f.stream) for f in request.files.getlist("files") if f.filename]:
        return found
    raise InputError("No file was chosen.")


@pages.post("/studies")
def create() -> Response:
    uploads = _uploads()
    largest = max(uploads, key=lambda each: (each[1].seek(0, 2), each[1].seek(0)))[0]
    study = desk().shelf.new(largest.partition(".")[0] or "Study")
    study.add(uploads)
    return go_to(".files", name=study.name)


@pages.post(f"/demos/<any({', '.join(DEMOS)}):example>")
def demo(example: str) -> Response:
    study = desk().shelf.new(f"{DEMOS[example][0]} (demo)")
    _, contents, chosen = demo_in(study.copies.relative_to(study.folder), example)
    study.copies.mkdir()
    for path, content in contents.items():
        (study.folder / path).write_bytes(content)
    with study.changing() as settings:
        settings |= json.loads(json.dumps(chosen, default=lambda path: path.as_posix()))
        settings["simulated"] = True
    return go_to(".files", name=study.name)


@pages.get("/studies/<name>/files")
def files(name: str) -> str:
    study, data, stops, size = opened(name), None, [], ""
    is_whole = {"data", "model"} & {*study.roles} <= study.settings.keys() and not study.lacking()
    # New people are read as the model's own were, which only the run can do.
    if is_whole and study.command in ("select", "compare"):
        try:
            data = desk().looks.data(study, deadline())
            size = size_in_words(data.cohort)
        except InputError as error:
            stops = stops_in(error)
    if is_whole and not stops:
        desk().runner.warm()
    found, takes = data.cohort.checks if data else (), study.takes
    return page(
        "files.html",
        *(study, data),
        files=sorted(study.file_roles().items(), key=lambda each: [*ROLES, ""].index(each[1])),
        is_ready=is_whole and not stops,
        size=size,
        stops=Asked.all_of(stops),
        told=Asked.all_of([each for each in found if each.warns and each.level != "stop"]),
        reading=by_panel(name for name in READING if name in takes),
        model=_model_of(study),
    )


def _model_of(study: Study) -> Run | None:
    with suppress(InputError, KeyError), quietly():  # It has none, or a formula.
        return load_run(study.options()["model"])
    return None


@pages.post("/studies/<name>/files")
def add_files(name: str) -> Response:
    opened(name).add(_uploads())
    return go_to(".files", name=name)


@pages.post("/studies/<name>/file")
def change_file(name: str) -> Any:
    study, form = opened(name), request.form
    file = next((each for each in study.files() if each.name == form["name"]), None)
    if file is None:
        study.forget(form["name"])
    elif form["how"] == "remove":
        desk().looks.forget(study)
        study.remove(file)
    elif form["value"] in ("", *study.roles):
        study.give(file.name, form["value"])
    return "", 204


@pages.post("/studies/<name>/settings")
def change_setting(name: str) -> Any:
    study, form = opened(name), request.form
    if form["name"] == "title":
        study.mark(title=form["value"])
        return "", 204
    with study.changing() as settings:
        if form["name"] != "remedy":
            change(settings, study.takes, form["name"], form["how"], form["value"])
        for key, value in _remedy(form["value"]).items() if form["name"] == "remedy" else ():
            change(settings, study.takes, key, "add", value)
    if "then_run" in request.args and form["name"] == "remedy":
        _start(study)
    elif (job := desk().runner.jobs.get(name)) and job.state == "cancelled":
        del desk().runner.jobs[name]
    return "", 204


def _remedy(text: str) -> Mapping[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(text))
    abort(400)


@pages.get("/studies/<name>/question")
def question(name: str) -> str:
    study = opened(name)
    settings, data, sketch, column, stops = study.settings, None, None, None, []
    if study.command != "validate":
        data = data_of(study)
    elif "data" in settings:
        with suppress(InputError):  # A few new people may be readable only beside the model.
            data = desk().looks.data(study, deadline())
    if data and (outcome := settings.get("outcome")):
        if isinstance(outcome, str) and outcome in data.cohort.variables:
            [column] = sketches_of(data.cohort, [outcome], listed(settings.get("outcome_event")))
        try:
            sketch = desk().looks.outcome(study, data, deadline())
            stops = list(sketch.stops)
            if study.command != "validate":  # The next page's work begins while this one is read.
                with suppress(Busy, InputError):
                    desk().looks.checks(study, data, until=0)
        except InputError as error:
            stops = stops_in(error)
    kind = settings.get("kind") or (sketch and sketch.kind)
    kind = kind or ("survival" if "time" in settings else "binary" if "case" in settings else "")
    asked, takes = Asked.all_of(stops), study.takes
    # What this page asks anyway is no news.
    due = [each for stop in asked for each in _answered_here(stop, settings)]
    shown = {*_ASKED_FIRST, *READING, *" ".join(MORE.values()).split()}
    shown -= {"competing"} if kind == "survival" else set()
    shown -= {"group", "points"} if study.command == "validate" else set()
    models = classifiers_of(KINDS[kind or "binary"]) if study.command == "compare" else {}
    return page(
        "question.html",
        *(study, data),
        sketch=sketch,
        column=column,
        kind=kind,
        due=due,
        stops=[] if due else asked,
        cases=_ticked(column, listed(settings.get("case")) or (sketch.cases if sketch else ())),
        competing=_ticked(column, listed(settings.get("competing"))),
        has_costs=bool(data and data.cohort.prices),
        default_k=DEFAULT_K,
        methods=_METHODS,
        models={OWN_MODEL: "The guided method’s own"}
        | {key: each.description[0].upper() + each.description[1:] for key, each in models.items()},
        more={title: [n for n in MORE[title].split() if n in takes] for title in MORE},
        rest=by_panel(each for each in takes if each not in shown),
    )


def _answered_here(stop: Asked, settings: Mapping[str, Any]) -> list[str]:
    named = ["kind"] if stop.check.code == "outcome-kind" else stop.settings
    due = [name for name in named if name in ("predictor_event", "kind", "time", "case")]
    return [name for name in due if name not in settings][:1]


def _ticked(column: ColumnSketch | None, given: Sequence[Any]) -> dict[str, str]:
    """The codes of the chosen answers, each as the setting spells it, which may be a label."""
    bars = column.bars if column else ()
    return {
        str(bar.code): str(each)
        for each in given
        for bar in bars
        if fold(each) in (fold(bar.code), fold(bar.label))
    }


@pages.get("/studies/<name>/checks")
def checks(name: str) -> Any:
    study = opened(name)
    data, found, outcome = data_of(study), [], None
    if "outcome" not in study.settings:
        return go_to(".question", name=name)
    try:
        seen = desk().looks.checks(study, data, deadline())
        found, outcome = list(seen.checks), seen.outcome
    except InputError as error:
        found = stops_in(error)
    desk().runner.warm()
    return page(
        "checks.html",
        *(study, data),
        outcome=outcome,
        default_k=DEFAULT_K,
        stops=Asked.all_of([each for each in found if each.level == "stop"]),
        told=Asked.all_of([each for each in found if each.warns and each.level != "stop"]),
        command=command_of(study),
    )


def _start(study: Study) -> None:
    out = study.scores if study.command == "predict" else study.next_run()
    desk().runner.start(study.name, study.command, study.options(), out)


@pages.post("/studies/<name>/run")
def start(name: str) -> Response:
    _start(opened(name))
    return go_to(".run", name=name)


@pages.post("/studies/<name>/cancel")
def cancel(name: str) -> Response:
    desk().runner.cancel(opened(name).name)
    return go_to(".run", name=name)


@pages.get("/studies/<name>/run")
def run(name: str) -> Any:
    study, job = opened(name), desk().runner.jobs.get(name)
    if job and request.headers.get("Sec-Fetch-Mode") != "navigate":
        job.is_settled.wait(0.25)  # So that the page's script learns of the end at once.
    last = None
    if (study.scores / ABOUT_SCORES).is_file():
        last = url_for(".scores", name=name)
    elif runs := study.runs():
        last = url_for("results.show", run_id=desk().shelf.id_of(runs[-1]))
    if last and (job is None or job.state == "done"):
        return "", 303, {"Location": last}
    data = None
    if job and job.state == "stopped":
        with suppress(InputError):
            data = desk().looks.data(study, deadline())
    stops = Asked.all_of(job.stops) if job else []
    return page("run.html", study, data, job=job, stops=stops, last=last)


@pages.get("/studies/<name>/scores")
def scores(name: str) -> Any:
    study = opened(name)
    if not (study.scores / ABOUT_SCORES).is_file():
        abort(404)
    if "save" in request.args:
        return send_file(study.scores / SCORES, as_attachment=True)
    table = read_own_csv(study.scores / SCORES, dtype=str)
    table = table.dropna(axis="columns", how="all").rename(columns=_SCORE_HEADINGS)
    return render_template(
        "scores.html",
        about=json.loads((study.scores / ABOUT_SCORES).read_bytes()),
        n_rows=len(table),
        is_outdated=study.has_changed_since(study.scores),
        table=table.head(_MOST_SCORES).astype(object).fillna("").map(_rounded),
        command="" if study.lacking() or "data" not in study.settings else command_of(study),
    )


def _rounded(cell: str) -> str:
    return f"{float(cell):.3f}" if re.fullmatch(r"-?\d+\.\d{6,}(e-\d+)?", cell) else cell


@pages.post("/studies/<name>/copy")
def copy(name: str) -> Response:
    study = opened(name)
    made = desk().shelf.copy(study.title, study.command, study.settings, study.folder)
    return go_to(".files", name=made.name)


@pages.post("/studies/<name>/delete/<any(data, study):what>")
def delete(name: str, what: str) -> Response:
    study = opened(name)
    desk().runner.cancel(name)
    desk().runner.jobs.pop(name, None)
    desk().looks.forget(study)
    study.delete_copies()
    if what == "data":
        return go_to(".files", name=name)
    shutil.rmtree(study.folder)
    return go_to("results.home")
