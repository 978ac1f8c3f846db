"""Putting the report together: the page, its figures and tables as files, and a notebook's view."""

import re
from base64 import b64encode
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256
from importlib.resources import files
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any

from jinja2 import Environment, PackageLoader

from cohortsift import checks
from cohortsift.errors import InputError, counted, listing
from cohortsift.parallel import Cores
from cohortsift.readers.writing import write_csv, write_whole
from cohortsift.report import phrases
from cohortsift.report.bedside.calculator import Calculator, card_of, short_form_card
from cohortsift.report.bedside.questions import Questionnaire
from cohortsift.report.bedside.redcap import instrument
from cohortsift.report.bedside.stepwise import Stepwise
from cohortsift.report.bedside.xlsform import workbook, write_workbook
from cohortsift.report.contents import sections
from cohortsift.report.sections.associations import write_score
from cohortsift.report.sections.methods import Methods
from cohortsift.report.sections.overview import overview
from cohortsift.report.sections.parts import Drawing, Figure, Part, Table
from cohortsift.report.sections.validation_methods import ValidationMethods
from cohortsift.runs.files import (
    CALCULATOR,
    CARD,
    INSTRUMENT,
    INSTRUMENT_STOPPING,
    METHODS_TEXT,
    REPORT,
    SHORT_FORM,
    XLSFORM,
    XLSFORM_STOPPING,
    checksum,
)
from cohortsift.runs.findings import Findings, write_summary
from cohortsift.runs.folder import locked, staging, swap_in
from cohortsift.runs.loading import stored_summary
from cohortsift.runs.record import Record

_UNEDITED = "methods_unedited.txt"
_TEMPLATES = Environment(
    loader=PackageLoader("cohortsift.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.globals |= {"say": phrases, "counted": counted, "listing": listing}
_TEMPLATES.filters["base64"] = lambda content: b64encode(content).decode()
_ABSOLUTE = re.compile(r"/|\\\\|[A-Za-z]:[/\\]")


def write_report(folder: str | Path, cores: Cores | None = None, with_pngs: bool = True) -> Path:
    """Draw report.html, figures/, methods.txt and the page's tables into a run folder.

    A methods.txt that has been edited stays, and the new text goes beside it.
    """
    # What is to be drawn again may well be damaged.
    with checks.collecting(tell=lambda check: None) as found:
        run = Findings.load(folder := Path(folder))
    for check in found:
        if check.code != "changed-pages":
            checks.report(check)
    with locked(folder), staging(folder) as staged:
        if run.record.checksums != stored_summary(folder).get("checksums"):
            raise InputError(f"The run in {folder} has just been replaced. Run report again.")
        _write(_as_shown(run), staged, cores or Cores(), with_pngs)
        ours = checksum(staged / METHODS_TEXT), (run.record.checksums or {}).get(METHODS_TEXT)
        if (
            edited := (folder / METHODS_TEXT).is_file()
            and checksum(folder / METHODS_TEXT) not in ours
        ):
            (staged / METHODS_TEXT).rename(staged / _UNEDITED)
        if run.record.checksums:
            write_summary(stored_summary(folder), staged)  # It keeps the format that it has.
        swap_in(staged, folder)
    if edited:
        checks.warn(
            "edited-files",
            f"{METHODS_TEXT} may hold your edits, so it was kept. {_UNEDITED} has the run's own.",
        )
    return folder / REPORT


def notebook_html(run: Findings) -> str:
    """The first screen as a fragment, in the notebook's own styles."""
    return _TEMPLATES.get_template("notebook.html").render(overview(without_paths(run)))


def add_pngs(folder: Path) -> None:
    """For a run that was saved without them."""
    with checks.quietly():
        run = _as_shown(Findings.load(folder))
        for figure in _figures(sections(run)):
            write_whole(folder / "figures" / f"{figure.name}.png", figure.draw(run).png)


def _as_shown(run: Findings) -> Findings:
    # A model of format 1 was saved with its exact centres.
    masking = run.record.validation.origin.masking if run.record.validation else run.masking
    models = {name: masking.model(each) for name, each in run.models.items()}
    return replace(without_paths(run), models=models)


def _figures(contents: dict[str, list[Part]]) -> list[Figure]:
    return [part for parts in contents.values() for part in parts if isinstance(part, Figure)]


def _write(run: Findings, folder: Path, cores: Cores, with_pngs: bool) -> None:
    for name in ("figures", "tables"):
        (folder / name).mkdir()
    figures, drawings = _figures(contents := sections(run)), {}

    def keep(number: int, drawing: Drawing) -> None:
        drawings[name := figures[number].name] = drawing
        (folder / "figures" / f"{name}.svg").write_bytes(drawing.svg)
        if with_pngs:
            (folder / "figures" / f"{name}.png").write_bytes(drawing.png)

    the_rest = cache(partial(_write_the_rest, run, contents, folder))
    cores.run([partial(each.draw, run, with_pngs) for each in figures], keep, meanwhile=the_rest)
    if any(drawing.lacks_letters for drawing in drawings.values()):
        checks.warn(
            "fonts",
            "No installed font has some of the wording's letters, so the PNG figures show boxes "
            "for them. Use the SVG figures, or install a Noto font for that script.",
        )
    scripts, context = the_rest()
    _render("report.html", folder / REPORT, scripts, context | {"drawings": drawings})


def _write_the_rest(
    run: Findings, contents: dict[str, list[Part]], folder: Path
) -> tuple[list[str], dict[str, Any]]:
    """All that needs no figure. Returns the report's scripts, and what else it shows."""
    for part in chain.from_iterable(contents.values()):
        if isinstance(part, Table) and part.values is not None:
            write_csv(part.values, folder / part.file)
    methods = (ValidationMethods if run.record.validation else Methods)(run)
    (folder / METHODS_TEXT).write_text(str(methods), encoding="utf-8")
    write_score(run, folder)
    bedside: dict[str, Any] = {}
    shared, scripts = overview(run), [_script("tables.js"), _script("page.js")]
    if form := Questionnaire.of(run):
        calculator = bedside["calculator"] = Calculator.of(run, form)
        own = [calculator.function, _script("calculator.js")]
        if calculator.stepwise:  # It listens for the first calculation.
            own.insert(1, _script("stepwise.js"))
        _render(
            "alone.html", folder / CALCULATOR, own, shared | bedside | {"purpose": "calculator"}
        )
        _write_forms(run.record, calculator, folder)
        scripts += own
    if run.record.points:
        bedside["card"] = card_of(run)
        _render("alone.html", folder / CARD, [], shared | bedside | {"purpose": "points score"})
    if card := short_form_card(run):
        _render("alone.html", folder / SHORT_FORM, [], shared | {"card": card, "purpose": "form"})
    for name in ("report", "parts", "overview", "tripod"):
        _TEMPLATES.get_template(f"{name}.html")  # Compiled now, while the workers have work.
    return scripts, shared | bedside | {"sections": contents, "methods": methods}


def _write_forms(record: Record, calculator: Calculator, folder: Path) -> None:
    form, validation = calculator.form, calculator.validation
    wanted: list[tuple[str, str, Stepwise | None]] = [(INSTRUMENT, XLSFORM, None)]
    if calculator.stepwise:
        wanted.append((INSTRUMENT_STOPPING, XLSFORM_STOPPING, calculator.stepwise))
    for for_redcap, for_odk, stepwise in wanted:
        write_csv(instrument(form, validation, record.all_cautions, stepwise), folder / for_redcap)
        write_workbook(workbook(form, record, validation, stepwise), folder / for_odk)


def _script(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _render(template: str, path: Path, scripts: list[str], context: dict[str, Any]) -> None:
    script = "\n".join(scripts)
    page = _TEMPLATES.get_template(template).render(
        context, script=script, script_hash=sha256(script.encode()).digest()
    )
    path.write_text(page, encoding="utf-8")


def without_paths(run: Findings) -> Findings:
    """The run with bare names for its files, as their folders can say too much on a page."""
    given = [
        each for _, value in run.settings for each in (value if type(value) is tuple else [value])
    ]
    paths = [str(each) for each in given if isinstance(each, Path)]
    encoders = [each.name for each in run.record.encoders]
    paths += [name for name in (*run.settings.encoder, *encoders) if _ABSOLUTE.match(name)]
    # A Windows path parts at either slash, so this serves a run from any system.
    names = {path: PureWindowsPath(path).name for path in sorted(paths, key=len, reverse=True)}

    def bare(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: bare(each) for key, each in value.items()}
        if isinstance(value, list):
            return [bare(each) for each in value]
        for path, name in names.items() if isinstance(value, str) else ():
            as_typed = rf"""[^\s"'(]*[/\\](?={re.escape(name)})"""
            value = re.sub(as_typed, "", value.replace(path, name))
        return value

    results = run.tables["results"]
    texts = results.filter(["encoder", "error"]).map(bare, na_action="ignore")
    tables = run.tables | {"results": results.assign(**texts)}
    return replace(run, record=Record(**bare(run.record.model_dump())), tables=tables)
