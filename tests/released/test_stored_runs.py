"""Run folders of every released format open, score and draw as they did."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w

import cohortsift as cs
from cohortsift.app.runner import SCORES
from cohortsift.app.studies import Shelf
from cohortsift.models.saved import FORMAT, Model
from cohortsift.outcomes import KINDS
from cohortsift.runs.record import Record

FORMATS = sorted((Path(__file__).parents[1] / "fixtures").glob("format_*"))
RUNS = [folder / command for folder in FORMATS for command in ("select", "compare")]
#: Those that have scored new_patients.csv: each kind of outcome, a validation, a budget and so on.
SCORING = [
    each.with_name(each.stem.removeprefix("scored_by_"))
    for folder in FORMATS
    for each in sorted(folder.glob("scored_by_*.csv"))
]
SHELVES = [folder / "app" for folder in FORMATS[2:]]
#: The first three need genotypes, a leak or a huge table. A link's entries stand beside a model's.
NEVER_HELD = {"score_file", "leaks", "skipped", "link"}

each_run = pytest.mark.parametrize("folder", RUNS, ids=lambda f: f"{f.parent.name}-{f.name}")


def test_the_current_format_has_a_fixture():
    assert FORMATS[-1].name == f"format_{FORMAT}"


@each_run
def test_it_opens_whole(folder):
    run, stored = cs.load_run(folder), json.loads((folder / "run.json").read_text("utf-8"))
    assert run.performance == stored["performance"]
    assert set(run.tables) == set(stored["tables"])
    assert list(run.selected["variable"]) == list(pd.read_csv(folder / "selected.csv")["variable"])
    assert run.settings.confounders == ("age",)
    said = [str(each) for each in run.record.checks]
    for key in ("doubts", "cautions", "warnings", "notes"):
        assert set(stored.get(key, ())) <= set(said)
    assert run.summary["cautions"] == stored.get("cautions", run.summary["cautions"])


@each_run
def test_it_scores_people_as_it_did(folder):
    people = pd.read_csv(folder.parent / "new_people.csv")
    scored = cs.load_run(folder).predict(people)
    np.testing.assert_allclose(scored["probability"], people[f"scored_by_{folder.name}"], atol=1e-9)


@each_run
def test_its_report_is_drawn_from_it_alone(folder, command, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "run")
    assert command("report", copy).status == 0
    assert cs.load_run(copy).record.checks == cs.load_run(folder).record.checks
    page = (copy / "report.html").read_text("utf-8")
    assert all(name in page for name in pd.read_csv(folder / "selected.csv")["variable"])


def test_a_study_file_of_format_1_repeats_with_straight_lines():
    folder = FORMATS[0] / "compare"
    data = cs.simulate_pain().data.iloc[:300]
    data = data[[*pd.read_csv(folder / "tables/votes.csv")["variable"].unique(), "persistent_pain"]]
    run = cs.compare(data, study=folder / "study.toml", bootstraps=0)
    assert run.settings.linear
    assert cs.load_run(folder).settings.linear


def check_opens_whole(folder):
    run, summary = cs.load_run(folder), json.loads((folder / "run.json").read_bytes())
    assert run.performance == summary["performance"]
    assert set(run.tables) == set(summary["tables"])
    return run


def check_scores(scored, stored):
    expected = pd.read_csv(stored).dropna(axis=1, how="all")
    scored = scored[expected.columns].astype(expected.dtypes)
    pd.testing.assert_frame_equal(scored, expected, rtol=1e-9)


def named(folder):
    return "-".join(folder.relative_to(FORMATS[0].parent).parts[:2])


@pytest.mark.parametrize("folder", SCORING, ids=named)
def test_a_run_of_each_sort_opens_and_scores(folder):
    scored = check_opens_whole(folder).predict(pd.read_csv(folder.parent / "new_patients.csv"))
    check_scores(scored, folder.parent / f"scored_by_{folder.name}.csv")


@pytest.mark.parametrize(
    "folder",
    [
        pytest.param(each, marks=[] if each.name in KINDS else pytest.mark.slow)
        for each in [*SCORING, *(each / "Records/runs/1" for each in SHELVES)]
    ],
    ids=named,
)
def test_a_run_of_each_sort_draws(folder, command, tmp_path):
    assert command("report", shutil.copytree(folder, tmp_path / "run")).status == 0
    assert (tmp_path / "run/calculator.html").exists()


@pytest.mark.parametrize("folder", SHELVES, ids=named)
def test_the_apps_folder_opens_elsewhere_and_scores_records_as_it_did(folder, tmp_path):
    shelf = Shelf(shutil.copytree(folder, tmp_path / "moved"))
    study, scoring = shelf.study("Records"), shelf.study("New patients")
    assert (study.command, scoring.command) == ("select", "predict")
    assert shelf.runs() == study.runs() == [study.folder / "runs/1"]
    assert check_opens_whole(study.runs()[0]).models["model"].has_summaries
    assert not study.lacking() and not study.has_changed_since(study.runs()[0])
    assert not scoring.has_changed_since(scoring.scores)
    options = scoring.options()
    scored = cs.load_run(options.pop("model")).predict(options.pop("data"), **options)
    check_scores(scored, scoring.scores / SCORES)


def test_todays_fixtures_hold_every_entry_that_a_run_or_a_model_can_store():
    for name, shape in {"run.json": Record, "model.json": Model}.items():
        stored = [json.loads(each.read_bytes()) for each in FORMATS[-1].rglob(name)]
        held = {
            key for each in stored for key, value in each.items() if value not in (None, [], {})
        }
        assert set(shape.model_fields) - held <= NEVER_HELD


def test_todays_format_has_every_table_and_column_of_the_last():
    for table in FORMATS[-2].rglob("*.csv"):
        now = FORMATS[-1] / table.relative_to(FORMATS[-2])
        assert set(pd.read_csv(table, nrows=0)) <= set(pd.read_csv(now, nrows=0)), now


@pytest.mark.parametrize("folder", [FORMATS[0] / "select", FORMATS[1] / "binary"], ids=["1", "2"])
def test_a_stored_study_with_straight_lines_learns_from_the_cases_alone(folder, tmp_path):
    """A new study learns from the whole score that the threshold cuts, with --linear too."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(120, 4)).round(2)).add_prefix("x")
    score = (data["x0"] + data["x1"] + rng.normal(size=120)).round(2)
    quick = {"k": 2, "wording": False, "bootstraps": 0, "folds": 2, "repeats": 1, "jobs": 1}
    quick |= {"outcome": "y", "case": ">=1", "hold_out": 0}
    stored = tomllib.loads((folder / "study.toml").read_text("utf-8"))
    for name in ("force", "confounders", "site", "comparator", "sensitivity", "points"):
        stored.pop(name, None)
    if "linear" in stored:
        stored["linear"] = True
    else:  # Only the run.json beside it tells format 1.
        shutil.copy(folder / "run.json", tmp_path)
    (tmp_path / "study.toml").write_text(tomli_w.dumps(stored), encoding="utf-8")

    def risks(y, **options):
        return cs.select(data.assign(y=y), **quick, **options).predict(data)["probability"]

    from_cases = risks((score >= 1).astype(int), linear=True)
    np.testing.assert_allclose(risks(score, study=tmp_path / "study.toml"), from_cases)
    assert not np.allclose(risks(score, linear=True), from_cases, atol=1e-3)
