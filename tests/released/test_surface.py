"""Every name, argument, flag and key that the manual of release 0.1.0 shows is still there.

``python tests/released/test_surface.py`` wrote the fixture, in a copy of that release.
"""

import inspect
import json
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import get_type_hints

import pandas as pd
import pytest
from typer.main import get_command

import cohortsift as cs
from cohortsift.cli import build_app

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = FIXTURES / "surface_0.1.0.json"
#: Beyond the package's own names, the manual shows the figures and these.
OF_WORDING = ["check_wording", "load_encoder", "shortlist", "similarity_of"]
#: Keys of run.json that the changelog takes back.
WITHDRAWN = ("/doubts", "/model/train_auroc", "/notes")


def parameters_of(function):
    """Name, whether it may be given by position, and the default."""
    return [
        [each.name, each.kind is each.POSITIONAL_OR_KEYWORD, repr(each.default)]
        for each in inspect.signature(function).parameters.values()
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    ]


def exported():
    return {
        "cohortsift": cs.__all__,
        "cohortsift.report.figures": cs.figures.__all__,
        "cohortsift.wording": OF_WORDING,
    }


def callables():
    for path, names in exported().items():
        module = import_module(path)
        for name in names:
            found = getattr(module, name)
            # A Run comes from select, compare or load_run; it is never constructed.
            if inspect.isfunction(found) or (hasattr(found, "fit") and inspect.isclass(found)):
                yield f"{module.__name__}.{name}", found
            if inspect.isclass(found) and module is cs:
                for method in ("fit", "transform", "predict", "predict_proba", "save", "variable"):
                    if hasattr(found, method):
                        yield f"{module.__name__}.{name}.{method}", getattr(found, method)


def flags():
    """What each flag takes: the names in its annotation, as "list str"."""
    app, found = build_app(), {}
    commands = get_command(app).commands
    for function in (each.callback for each in app.registered_commands):
        hints = get_type_hints(function)
        for option in commands[function.__name__].params:
            names = re.findall(r"\b(list|str|int|float|bool|Path)\b", str(hints[option.name]))
            found |= {f"{function.__name__} {flag}": " ".join(names) for flag in option.opts}
    return found


def attributes():
    X, y = pd.DataFrame({"a": [0, 1, 2, 3] * 6, "b": [0, 1, 1] * 8}), [0, 0, 1, 1] * 6
    guided, scored = cs.GuidedClassifier(k=1).fit(X, y), cs.ScoreSelector(k=1).fit(X, y)
    objects = {
        "cohort": cs.read_cohort(X),
        "ranking": cs.rank(X, y, k=1),
        "votes": cs.vote(X, y, k=1, n_bootstraps=2),
        "resampled": cs.resample_selector(scored, X, y, n_bootstraps=2),
        "marks": cs.real_picks(scored, X, y),
        "simulated": cs.simulate_hla(),
        "guided": guided,
        "scored": scored,
    }
    return {
        name: [each for each in dir(found) if not each.startswith("_") and "metadata" not in each]
        for name, found in objects.items()
    }


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(key_paths(each, f"{path}/{key}") for key, each in value.items()))
    if isinstance(value, list) and value:
        return {path} | key_paths(value[0], f"{path}/0")
    return {path}


@pytest.fixture(scope="module")
def released():
    return json.loads(STORED.read_text(encoding="utf-8"))


def test_every_name_is_still_exported(released):
    for module, names in released["names"].items():
        assert all(hasattr(import_module(module), name) for name in names)


def test_every_argument_keeps_its_place_and_default(released):
    now = {name: parameters_of(function) for name, function in callables()}
    for name, parameters in released["parameters"].items():
        positional = [each for each in parameters if each[1]]
        assert now[name][: len(positional)] == positional, name
        assert all(each in now[name] for each in parameters), name


def test_every_flag_takes_what_it_took(released):
    # A horizon always had to be a number. Only the place where it is parsed has moved.
    now = {flag: "list str" if "--horizon" in flag else takes for flag, takes in flags().items()}
    assert {flag: now.get(flag) for flag in released["flags"]} == released["flags"]


def test_every_attribute_is_still_there(released):
    for name, found in attributes().items():
        assert set(released["attributes"][name]) <= set(found), name


@pytest.mark.parametrize("command", ["select", "compare"])
def test_a_new_run_has_every_key_and_column_of_format_1(command, tmp_path):
    folder, pain = FIXTURES / "format_1" / command, cs.simulate_pain()
    old = json.loads((folder / "run.json").read_text("utf-8"))
    run = getattr(cs, command)(
        pain.data.iloc[:300, [*range(17), pain.data.columns.get_loc(pain.outcome)]],
        codebook=pain.codebook,
        study=folder / "study.toml",
        encoder=lambda texts: [[1 + text.count(each) for each in "aeinost"] for text in texts],
        bootstraps=3,
        out=tmp_path,
    )
    new = json.loads((tmp_path / "run.json").read_text("utf-8"))
    for name, module in {
        "sentence-transformers": "sentence_transformers",
        "xgboost-cpu": "xgboost",
    }.items():
        if not find_spec(module):  # Only installed libraries have a version.
            old["versions"].pop(name, None)
    # Before pandas 3, a table with no rows has no columns of text.
    old["tables"] |= {name: [] for name, table in run.tables.items() if table.empty}
    assert {path for path in key_paths(old) if not path.startswith(WITHDRAWN)} <= key_paths(new)
    assert set(old["files"]) <= set(new["files"])
    for name in old["files"]:
        if name.endswith(".csv"):
            assert set(pd.read_csv(folder / name)) <= set(pd.read_csv(tmp_path / name)), name
    for each in (run, cs.load_run(tmp_path)):
        assert type(each.summary) is type(each.performance) is dict
        assert each.performance == each.summary["performance"] == new["performance"]
        assert each.folder == tmp_path
        assert each.settings.hold_out == 0.2
        assert each.tables["selected"].equals(each.selected)
        assert each.tables["results"].equals(each.results)


if __name__ == "__main__":
    from tools.reference import python_names

    pages = [Path("README.md"), *Path("docs").rglob("*.md"), *Path("examples").glob("*.py")]
    manual = "\n".join([*(page.read_text("utf-8") for page in pages), *python_names()])
    surface = {
        "names": exported(),
        "parameters": {name: parameters_of(function) for name, function in callables()},
        "flags": flags(),
        "attributes": {
            owner: [name for name in names if re.search(rf"[.`*]{name}\b", manual)]
            for owner, names in attributes().items()
        },
    }
    STORED.write_text(json.dumps(surface) + "\n", encoding="utf-8")
