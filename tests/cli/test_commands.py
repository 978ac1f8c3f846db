import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

QUICK = ("--no-wording", "--method", "top:r", "--bootstraps", 0, "--repeats", 1)


@pytest.fixture
def data(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"pain": rng.normal(size=80).round(2), "mood": rng.integers(1, 6, 80)})
    frame["ill"] = (frame["pain"] + rng.normal(size=80) > 0).astype(int)
    frame["rare"], frame["same"] = [1] * 3 + [0] * 77, 1
    frame["coded"] = frame["ill"].sample(frac=1, random_state=0).to_numpy() + 1
    frame.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_help_imports_nothing_heavy():
    script = "import sys, cohortsift.cli as c; c.build_app(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert {"numpy", "pandas", "numba", "sklearn"}.isdisjoint(loaded.stdout.split())


def modules_loaded_by(*words, first=""):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    script += f"{first}\nfrom cohortsift.cli import main; main()"
    return subprocess.run(
        [sys.executable, "-c", script, *words], capture_output=True, encoding="utf-8", check=True
    ).stdout.split()


@pytest.mark.slow
def test_a_default_study_imports_no_library_that_it_can_do_without(data, tmp_path):
    days = np.random.default_rng(0).integers(1, 900, 80)
    pd.read_csv(data).assign(days=days).drop(columns=["coded", "rare"]).to_csv(data, index=False)
    others = f"""import cohortsift
quick = dict(k=2, bootstraps=0, repeats=1, jobs=1)
cohortsift.select({str(data)!r}, "ill", time="days", **quick)
cohortsift.select({str(data)!r}, "pain", **quick)
cohortsift.select({str(data)!r}, "mood", kind="ordinal", **quick)"""
    words = ["--outcome", "ill", "-k", "2", "--bootstraps", "2", "--repeats", "1", "--jobs", "1"]
    loaded = modules_loaded_by("select", data, *words, "--out", tmp_path / "run", first=others)
    assert {"cohortsift.selection.guided", "matplotlib"} <= set(loaded)
    slow = {"sklearn", "scipy.stats", "scipy.optimize", "scipy.sparse", "pyreadstat"}
    assert not slow.intersection(loaded)


def test_scoring_people_imports_no_selector_and_no_drawing(tmp_path):
    stored = Path(__file__).parents[1] / "fixtures/format_2"
    words = ["predict", stored / "select", stored / "new_people.csv", "--out", tmp_path / "s.csv"]
    loaded = modules_loaded_by(*words)
    assert "cohortsift.models.saved" in loaded
    assert {"sklearn", "scipy.stats", "matplotlib", "cohortsift.study"}.isdisjoint(loaded)


def test_the_demo_finds_what_it_planted_and_its_model_scores_people(command, tmp_path):
    from cohortsift.simulate import simulate_pain

    result = command("demo", "--out", tmp_path)
    assert result.status == 0
    assert "simulated" in result.out.lower()
    assert "wording" in json.loads((tmp_path / "run.json").read_text())["wording"]["sentence"]
    picks = pd.read_csv(tmp_path / "selected.csv")
    assert list(picks.columns[:3]) == ["rank", "variable", "wording"]
    assert len(set(picks["variable"]) & set(simulate_pain().causes)) >= 3
    assert "simulated" in (tmp_path / "report.html").read_text().lower()

    scores = tmp_path / "scores.csv"
    assert command("predict", tmp_path, tmp_path / "data.csv", "--out", scores).status == 0
    people = pd.read_csv(tmp_path / "data.csv").merge(pd.read_csv(scores), on="patient_id")
    assert people["probability"].mean() == pytest.approx(people["persistent_pain"].mean(), abs=0.02)
    overwriting = command(
        "predict", tmp_path, tmp_path / "data.csv", "--out", tmp_path / "data.csv"
    )
    assert (overwriting.status, "overwrite" in overwriting.err) == (2, True)


@pytest.mark.slow
def test_the_main_job_on_nhanes(command, shared, tmp_path):
    survey = shared / "surveys" / "nhanes_2017"
    result = command(
        *("select", survey / "data.csv.gz", "--codebook", survey / "codebook.csv"),
        *("--outcome", "y_depression", "--exclude", "DPQ*", "--exclude", "y_*"),
        *("--method", "jmi", "-k", 20, "--bootstraps", 5, "--out", tmp_path),
    )
    assert result.status == 0
    picks = pd.read_csv(tmp_path / "selected.csv")["variable"]
    assert len(picks) == 20
    assert not picks.str.match("DPQ|y_").any()
    run = json.loads((tmp_path / "run.json").read_text())
    tasks = json.loads((survey / "tasks.json").read_text())
    assert run["data"]["rows"] == tasks[0]["n"]
    assert run["performance"]["cross_validation"]["auroc"] > tasks[0]["max_single_auroc"]
    assert len(run["encoder"]["revision"]) == 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--outcome", "il"], 'Did you mean "ill"'),
        (["--outcome", "same"], "only one class"),
        (["--outcome", "pain", "--kind", "binary"], "continuous"),
        (["--outcome", "pain", "--case", ">9"], "nobody is a case"),
        (["--outcome", "coded"], "--case"),
        (["--outcome", "rare"], '"rare" has only 3 cases'),
        (["--outcome", "ill", "--exclude", "*"], "No column is left"),
        (["--outcome", "ill", "--confounder", "ill"], "is the outcome"),
        (["--outcome", "ill", "--group", "nobody"], '"nobody" is not in the data'),
        (["--outcome", "ill", "--method", "jmii"], 'Did you mean "jmi"'),
        (["--outcome", "ill", "--method", "top:wording"], "--no-wording"),
        (["--outcome", "ill", "-k", "0"], "at least 1"),
        (["--outcome", "ill", "--hold-out", "20"], "--hold-out"),
        (["--outcome", "ill", "--adjust", "match"], "balance"),
        (["--outcome", "ill", "--study", "absent.toml"], "absent.toml"),
        ([], "--outcome"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_remedy(command, data, options, message):
    result = command("select", data, *QUICK, *options, "--out", data.parent / "run")
    assert (result.status, message in result.err) == (2, True), result.err
    assert not (data.parent / "run").exists()


def test_a_study_file_counts_paths_from_its_own_folder_and_options_override_it(command, data):
    study = data.with_name("study.toml")
    study.write_text(
        'data = "data.csv"\nout = "run"\nmethods = ["top:r", "lasso"]\nsizes = [1, 2]\n'
        'classifiers = ["logistic"]\nwording = false\nbootstraps = 0\nseed = 5\n'
        '[outcome]\nname = "either"\nany = ["ill", "rare"]\n'
    )
    result = command("compare", "--study", study, "--seed", 6)
    assert result.status == 0
    assert "best of 4" in result.out
    run = json.loads((data.parent / "run" / "run.json").read_text())
    assert (run["seed"], run["outcome"]["name"]) == (6, "either")
    study.write_text('outcome = "ill"\nconfunders = ["mood"]\n')
    assert (
        'Did you mean "confounders"'
        in command("select", data, "--study", study, "--out", data.parent / "x").err
    )


@pytest.mark.parametrize(
    ("module", "option", "extra"),
    [("xgboost", "--classifier", "xgboost"), ("distributed", "--scheduler", "dask")],
)
def test_a_missing_extra_is_named(command, data, monkeypatch, module, option, extra):
    if find_spec(module):
        monkeypatch.setitem(sys.modules, module, None)
    result = command(
        "compare", data, "--outcome", "ill", *QUICK, option, module, "--out", data.parent / "run"
    )
    assert (result.status, f'"{extra}" extra' in result.err) == (2, True)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_the_findings_before_the_report_is_drawn(
    command, data, monkeypatch, capsys, is_terminal
):
    before = []
    monkeypatch.setattr("rich.console.Console.is_terminal", is_terminal)
    monkeypatch.setattr(
        "cohortsift.report.write_report", lambda *_, **__: before.append(capsys.readouterr().out)
    )
    options = ("--exclude", "coded", "-k", 1, "--jobs", 1, "--out", data.parent / "run")
    result = command("select", data, "--outcome", "ill", *QUICK, *options)
    assert result.status == 0
    assert ["AUROC" in each for each in (*before, result.out)] == [is_terminal, not is_terminal]
    assert ["Report:" in each for each in (*before, result.out)] == [False, True]
