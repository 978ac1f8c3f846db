"""The variables: their table, each one's own page, scales and computed variables."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from typing import Any

from flask import Blueprint, abort, request

from cohortsift import checks
from cohortsift.app.desk import deadline, desk, go_to
from cohortsift.app.fields import Asked, change, listed
from cohortsift.app.looks import Data
from cohortsift.app.runner import stops_in
from cohortsift.app.steps import data_of, opened, page
from cohortsift.app.studies import Study
from cohortsift.cohort import Kind, Variable
from cohortsift.derived import Declared
from cohortsift.errors import InputError
from cohortsift.inspection import Inspection
from cohortsift.readers.codebooks.costs import amounts_of, rows_of
from cohortsift.readers.columns.missing import MissingCodes, matches
from cohortsift.readers.columns.scales import folded
from cohortsift.settings import Deriving
from cohortsift.sketches import sketches_of
from cohortsift.study.prepare.variables.candidates import matched

pages = Blueprint("variables", __name__)
KINDS = {
    "binary": "Two answers",
    "ordinal": "Ordered scale",
    "nominal": "Categories",
    "numeric": "Measurement",
    "date": "Date",
    "text": "Free text",
    "id": "Id",
    "genotype": "Genotype",
}
_ROWS_A_PAGE = 60


def _awaited_data(study: Study) -> Data:
    """For a change, which is sent only once and so must outwait the reading."""
    return desk().looks.data(study, deadline() + 600)


def _found(data: Data, asked: Mapping[str, str]) -> list[Variable]:
    """Those that the search and the form leave."""
    words, form = asked.get("q", "").casefold().split(), asked.get("form")
    return [
        each
        for each in data.cohort.variables.values()
        if not form or data.forms.get(each.name) == form
        if all(word in f"{each.name} {each.wording or ''}".casefold() for word in words)
    ]


def _named(data: Data, patterns: Any) -> set[str]:
    with checks.quietly():
        return matched(data.cohort.variables, listed(patterns), "--include")


def _table(data: Data, found: list[Variable], settings: Mapping[str, Any]) -> dict[str, Any]:
    n_pages = max(1, ceil(len(found) / _ROWS_A_PAGE))
    number = min(max(request.args.get("page", 1, int), 1), n_pages)
    names = [each.name for each in found[(number - 1) * _ROWS_A_PAGE :][:_ROWS_A_PAGE]]
    return {
        "rows": sketches_of(data.cohort, names, listed(settings.get("predictor_event"))),
        "found": found,
        "number": number,
        "n_pages": n_pages,
        "forms": [*dict.fromkeys(filter(None, map(data.forms.get, data.cohort.variables)))],
        "kinds": KINDS,
    }


@pages.get("/studies/<name>/<any(variables, costs):view>")
def table(name: str, view: str) -> str:
    study = opened(name)
    data, settings = data_of(study), study.settings
    found, late = _found(data, request.args), _named(data, settings.get("exclude"))
    brought_back = _named(data, settings.get("include"))
    usable = {each.name for each in found if not each.set_aside or each.name in brought_back}
    if view == "costs":
        found = [each for each in found if each.name in usable - late]
    prices = data.cohort.prices
    return page(
        "variables.html",
        *(study, data),
        **_table(data, found, settings),
        view=view,
        usable=usable,
        late=late,
        prices={column: prices[row] for column, row in rows_of(found, prices).items()},
    )


@pages.post("/studies/<name>/late")
def mark_late(name: str) -> Any:
    """One variable, or all that the table has found."""
    study = opened(name)
    data = _awaited_data(study)
    names = [each.name for each in _found(data, request.args) if not each.set_aside]
    names = [request.form["value"]] if request.form["value"] else names
    with study.changing() as settings:
        patterns = listed(settings.get("exclude"))
        if request.form["how"] == "add":
            settings["exclude"] = [*dict.fromkeys([*patterns, *names])]
        else:  # A pattern that covers one of them gives way to its other columns.
            kept, freed = [], set(names)
            for pattern in patterns:
                covered = _named(data, pattern)
                kept += sorted(covered - freed) if covered & freed else [pattern]
            settings["exclude"] = kept
    return "", 204


@pages.get("/studies/<name>/variable")
def variable(name: str) -> str:
    study = opened(name)
    data, settings, column = data_of(study), study.settings, request.args["column"]
    if column not in data.cohort.variables:
        abort(404)
    [sketch] = sketches_of(data.cohort, [column], listed(settings.get("predictor_event")))
    if sketch.missing == "100%":  # It was asked at another visit.
        sketch = replace(sketches_of(data.cohort, [column])[0], missing=sketch.missing)
    given = {each: MissingCodes.of([each]) for each in listed(settings.get("missing"))}
    names = {column, sketch.variable.item or column}
    about = [each for each in data.cohort.checks if not names.isdisjoint(each.columns)]
    return page(
        "variable.html",
        *(study, data),
        sketch=sketch,
        kinds=KINDS,
        said=settings.get("corrections", {}).get(column, {}),
        codes=[text for text, each in given.items() if any(map(each.of_column, names))],
        limits=[text for text, each in given.items() if any(map(each.limits_of, names))],
        is_brought_back=column in _named(data, settings.get("include")),
        told=Asked.all_of([each for each in about if each.level != "stop" and each.warns]),
    )


@pages.post("/studies/<name>/correction")
def correct(name: str) -> Any:
    study, form, column = opened(name), request.form, request.args["column"]
    cost = form["value"] * (form["name"] == "cost")
    if cost and not amounts_of({column: cost}, None)[0]:
        raise InputError("A cost is one number, such as 4.50, or 0 for what is free.")
    if (form["name"], form["value"]) == ("type", "binary"):
        cohort = _awaited_data(study).cohort
        n_answers = cohort.column(column).nunique()
        if n_answers > 2:
            raise InputError(f"It has {n_answers:,} different answers. Mark any that mean none.")
    with study.changing() as settings:
        every = settings.get("corrections", {})
        said = every.get(column, {}) | {form["name"]: form["value"]}
        every[column] = {key: value for key, value in said.items() if value}
        change(settings, study.takes, "corrections", "set", {k: v for k, v in every.items() if v})
    return "", 204


@pages.get("/studies/<name>/scale")
def scale(name: str) -> Any:
    study = opened(name)
    data, settings, title = data_of(study), study.settings, request.args.get("scale", "").strip()
    if not title:
        return go_to(".table", name=name, view="variables")
    _refuse_if_taken(title, "scales", settings, data)
    entry, seen, stops = settings.get("scales", {}).get(title, {}), None, list[Asked]()
    items, reverse = (_items(data, entry.get(key)) for key in ("items", "reverse"))
    if len(items) > 1:
        seen, stops = _made(study, data, scales={title: entry})
    return page(
        "scale.html",
        *(study, data),
        **_table(data, _possible_items(data), settings),
        title=title,
        entry=entry,
        items=items,
        reverse=reverse,
        figures=seen and next(iter(seen.scales.to_dict("records")), None),
        stops=stops,
    )


def _refuse_if_taken(title: str, key: str, settings: Mapping[str, Any], data: Data) -> None:
    made = (each for setting in Deriving.model_fields for each in settings.get(setting, ()))
    taken = [each for each in (*data.cohort.variables, *made) if folded(each) == folded(title)]
    if taken and title not in settings.get(key, ()):
        raise InputError(f'There is already a variable "{taken[0]}". Choose another name.')


def _made(study: Study, data: Data, **made: Any) -> tuple[Inspection | None, list[Asked]]:
    try:
        seen = desk().looks.made(study, data, deadline(), **made)
    except InputError as error:
        return None, Asked.all_of(stops_in(error))
    return seen, Asked.all_of([each for each in seen.stops if each not in data.cohort.checks])


def _possible_items(data: Data) -> list[Variable]:
    scored = (Kind.BINARY, Kind.ORDINAL, Kind.NUMERIC)
    return [v for v in _found(data, request.args) if v.kind in scored and not v.set_aside]


def _items(data: Data, patterns: Any) -> list[str]:
    return [n for each in listed(patterns) for n in data.cohort.variables if matches(n, each)]


@pages.post("/studies/<name>/scale")
def change_scale(name: str) -> Any:
    study, form, title = opened(name), request.form, request.args["scale"].strip()
    data, key, value = _awaited_data(study), form["name"], form["value"]
    with study.changing() as settings:
        scales = settings.get("scales", {})
        entry = scales.setdefault(title, {})
        entry |= {part: _items(data, entry.get(part)) for part in ("items", "reverse")}
        if key == "min_answered":
            entry[key] = value
        elif key == "found":
            found = [each.name for each in _possible_items(data)]
            entry["items"] = [*dict.fromkeys([*entry["items"], *found])]
        elif not value:
            entry["items"] = []
        elif form["how"] == "add":
            for part in {"items", key}:
                entry[part] = [*dict.fromkeys([*entry.get(part, ()), value])]
        else:
            for part in {"reverse", key}:
                entry[part] = [each for each in entry.get(part, ()) if each != value]
        if not entry["items"]:
            del scales[title]
        change(settings, study.takes, "scales", "set", scales)
    return "", 204


@pages.get("/studies/<name>/computed")
def computed(name: str) -> Any:
    study = opened(name)
    data, settings, title = data_of(study), study.settings, request.args.get("as", "").strip()
    if not title:
        return go_to(".table", name=name, view="variables")
    _refuse_if_taken(title, "derive", settings, data)
    formula, seen, stops = settings.get("derive", {}).get(title, ""), None, list[Asked]()
    if formula:
        seen, stops = _made(study, data, scales=settings.get("scales"), derive=settings["derive"])
    is_made = seen and title in seen.cohort.variables
    return page(
        "computed.html",
        *(study, data),
        **_table(data, _found(data, request.args), settings),
        title=title,
        formula=formula,
        sketch=sketches_of(seen.cohort, [title])[0] if seen and is_made else None,
        stops=stops,
    )


@pages.post("/studies/<name>/computed")
def change_computed(name: str) -> Any:
    """A formula that cannot be parsed is refused, as an outcome's would stop every page."""
    study, title, text = opened(name), request.args["as"].strip(), request.form["value"]
    if text:
        cohort = _awaited_data(study).cohort
        try:
            Declared.of(Deriving.of(derive={title: text}), cohort)
        except InputError as error:  # Without the copy of the formula that follows.
            raise InputError(str(error).partition("\n")[0]) from None
    with study.changing() as settings:
        every = settings.get("derive", {}) | {title: text}
        change(settings, study.takes, "derive", "set", {k: v for k, v in every.items() if v})
    return "", 204
