"""The first page, and a finished run: its report, its files, and what can be done next."""

import io
import threading
import tomllib
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request, send_file, url_for

from cohortsift import checks
from cohortsift.app.desk import as_typed, desk, go_to
from cohortsift.app.runner import NO_TEXT_MODEL, OFFLINE
from cohortsift.app.shortcut import put_on_desktop
from cohortsift.app.steps import DEMOS
from cohortsift.app.studies import delete_run, files_of, stamp_of
from cohortsift.errors import InputError
from cohortsift.report.phrases import estimate
from cohortsift.report.sections.overview import headline
from cohortsift.result import Run, load_run
from cohortsift.runs import files
from cohortsift.settings import COMPARE

pages, run_files = Blueprint("results", __name__), Blueprint("run_files", __name__)
_SHOWN = {
    files.REPORT: "Report",
    files.CALCULATOR: "Calculator",
    files.CARD: "Points card",
    files.SHORT_FORM: "Short form",
}
_WORTH_SAVING = {
    files.REPORT: "The report, as one page that opens anywhere",
    files.METHODS_TEXT: "A methods text, with its references",
    "selected.csv": "The variables that were kept",
    files.CALCULATOR: "The calculator, which works offline and on a phone",
    files.CARD: "The score for paper",
    files.SHORT_FORM: "The short form, to print",
    files.INSTRUMENT: "The model as a REDCap instrument",
    files.XLSFORM: "The model as a form for ODK or KoboToolbox",
}
#: A run may be someone else's. Its scripts get no origin, and can load and send nothing.
_SANDBOX = (
    "sandbox allow-scripts allow-downloads allow-modals; default-src 'none'; form-action 'none'; "
    "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
)


@dataclass(frozen=True)
class Finished:
    folder: Path
    run: Run = field(compare=False)

    @property
    def id(self) -> str:
        return desk().shelf.id_of(self.folder)

    @property
    def place(self) -> str:
        return desk().shelf.place_of(self.folder)

    @property
    def when(self) -> str:
        moment = datetime.fromtimestamp((self.folder / files.SUMMARY).stat().st_mtime)
        return f"{moment.day} {moment:%B %Y, %H:%M}"

    @property
    def figure(self) -> str:
        return f"{self.run.record.headline.label} {estimate(headline(self.run.record)[0])}"

    @property
    def subject(self) -> object:
        """The same for two runs on one outcome of one file."""
        record = self.run.record
        data = self.run.settings.data
        own = (each.sha256 for each in record.inputs if data is None or each.name == data.name)
        return record.outcome.name, next(own, self.folder)

    @property
    def recipe(self) -> str:
        record = self.run.record
        origin = record.validation and record.validation.origin.sha256
        inputs = sorted(each.sha256 for each in record.inputs)
        return repr((record.command, self.run.settings.without_paths(), inputs, origin))


@lru_cache(maxsize=256)
def _loaded(folder: Path, *_stamp: int) -> Finished:
    with checks.quietly():
        return Finished(folder, load_run(folder))


def _finished(folder: Path) -> Finished:
    return _loaded(folder, *stamp_of(folder / files.SUMMARY))


def _all_finished() -> dict[Path, Finished]:
    found = {}
    for folder in desk().shelf.runs():
        with suppress(InputError, OSError):  # Its own page says what is wrong.
            found[folder] = _finished(folder)
    return found


def _folder(run_id: str, is_whole: bool = True) -> Path:
    """Only a page can do without the PNG figures, which are written last."""
    if is_whole:
        desk().runner.finish()
    return desk().shelf.run(run_id) or abort(404)


@pages.get("/")
def home() -> str:
    shelf, finished = desk().shelf, _all_finished()
    studies = shelf.studies()
    ours = {run for study in studies for run in study.runs()}
    others = [folder for folder in shelf.runs() if folder not in ours]
    return render_template(
        "home.html", studies=studies, finished=finished, others=others, demos=DEMOS
    )


@pages.get("/runs/<run_id>")
def show(run_id: str) -> str:
    folder = _folder(run_id, request.args.get("show") == "files")
    g.study, this, own = desk().shelf.owner(folder), _finished(folder), files_of(folder)
    finished, siblings = _all_finished(), g.study.runs() if g.study else []
    alike = [each for each in finished.values() if each.subject == this.subject]
    tabs = {name: title for name, title in _SHOWN.items() if name in own}
    tabs |= {"files": "Save the files", "next": "What next"}
    ticket, record = desk().ticket_for(run_id), this.run.record
    return render_template(
        "result.html",
        this=this,
        record=record,
        tabs=tabs,
        tab=wanted if (wanted := request.args.get("show")) in tabs else next(iter(tabs)),
        files={
            name: url_for("run_files.file", ticket=ticket, run_id=run_id, name=name) for name in own
        },
        worth_saving={name: text for name, text in _WORTH_SAVING.items() if name in own},
        related=[each for each in finished.values() if each in alike or each.folder in siblings],
        is_outdated=g.study and g.study.has_changed_since(folder),
        n_tried=len({each.recipe for each in alike}),
        notice=NO_TEXT_MODEL if (folder / OFFLINE).exists() else "",
        command=as_typed(record.command, "--study", folder / files.STUDY, "--out", "results"),
    )


@run_files.get("/<ticket>/<run_id>/<path:name>")
def file(ticket: str, run_id: str, name: str) -> Response:
    """A page shows only in the app's frame, from which it cannot go to another site."""
    path = files_of(_folder(run_id, name not in _SHOWN)).get(name) or abort(404)
    is_framed = name in _SHOWN and request.headers.get("Sec-Fetch-Dest", "iframe") == "iframe"
    response = send_file(path, as_attachment=not is_framed or "save" in request.args)
    response.headers["Content-Security-Policy"] = _SANDBOX
    response.headers["Cross-Origin-Opener-Policy"] = "unsafe-none"  # A sandbox allows no other.
    return response


@pages.get("/runs/<run_id>/run.zip")
def zipped(run_id: str) -> Response:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in files_of(folder := _folder(run_id)).values():
            archive.write(path, path.resolve().relative_to(folder.resolve()))
    content.seek(0)
    return send_file(content, as_attachment=True, download_name="run.zip")


@pages.post("/runs/<run_id>/<any(copy, compare, validate, predict):action>")
def follow_up(run_id: str, action: str) -> Response:
    """Each begins a new study."""
    folder, shelf = _folder(run_id), desk().shelf
    run, owner = _finished(folder).run, shelf.owner(folder)
    title, command = owner.title if owner else folder.name, run.record.command
    if action in ("validate", "predict"):
        ending = "validation" if action == "validate" else "new patients"
        study = shelf.copy(f"{title}, {ending}", action, {"model": folder}, folder)
        return go_to("steps.files", name=study.name)
    settings: dict[str, Any] = tomllib.loads(run.settings.as_toml())
    if command != "compare":  # Whose presets have defaults of their own.
        usual = {name for name, each in COMPARE.items() if settings.get(name) == each.default}
        settings = {name: value for name, value in settings.items() if name not in usual}
    if action == "compare" and command == "select":
        others = [] if "budget" in settings else ["lasso", "top:r"]
        settings["methods"] = [*dict.fromkeys([settings.pop("method", "guided"), *others])]
        settings["sizes"] = [settings.pop("k")] if "k" in settings else []
        title, command = f"{title}, comparison", "compare"
    study = shelf.copy(title, command, settings, folder)
    return go_to("steps.question", name=study.name)


@pages.post("/runs/<run_id>/delete")
def delete(run_id: str) -> Response:
    delete_run(_folder(run_id), desk().shelf.root)
    return go_to(".home")


@pages.post("/shortcut")
def shortcut() -> Response:
    return go_to(".home", shortcut=put_on_desktop(desk().shelf.root).name)


@pages.post("/quit")
def close() -> str:
    threading.Timer(0.5, desk().closing.set).start()  # Once this page has its styles.
    return render_template("closed.html")
