"""Nothing that is shown may give back a count that the cohort table masks."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.report import write_report
from cohortsift.report.sections.associations import section
from cohortsift.report.sections.overview import picks

N = 200
QUICK = {"folds": 2, "inner_folds": 2, "repeats": 1, "bootstraps": 0, "wording": False, "k": 4}


def cohort(n_rare):
    """Simulated: that many people have a rare finding, a rare grade, and no age."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.integers(20, 90, N), "grade": rng.integers(0, 3, N)})
    data["noted"], data["dose"] = 0, rng.normal(size=N)
    data["y"] = 1 * (data["age"] / 20 + data["grade"] + rng.logistic(size=N) > 4)
    rare = data.index[data["y"] == 1][:n_rare]
    data.loc[rare, ["noted", "grade", "age"]] = [1, 4, np.nan]
    return data


def study(n_rare, **options):
    return cs.select(cohort(n_rare), "y", force="noted", linear=True, **QUICK | options)


@pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")
def test_what_is_shown_is_the_same_whatever_the_masked_count():
    shown = []
    for run in map(study, (1, 2, 3, 4)):
        assert run.masking.names == {"noted", "grade", "age"}
        terms = {each.name: each.terms[0] for each in run.models["model"].variables}
        assert terms["dose"].center == pytest.approx(cohort(0)["dose"].mean())
        shown.append(
            [
                (terms["noted"].center, terms["noted"].fill, terms["noted"].scale),
                (terms["age"].center, terms["age"].fill, terms["age"].scale % 1),
                terms["grade"].center * 5 % 1,
                {each["missing"] for each in picks(run)},
            ]
        )
    assert shown == [[(0, 0, 1), (56, 56, 0), 0, {None, "A few"}]] * 4


@pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")
def test_the_saved_model_scores_everyone_as_the_validated_one_did(monkeypatch):
    masked, data = study(3), cohort(3)
    data.loc[50:59, "noted"] = data.loc[55:69, "grade"] = data.loc[65:79, "dose"] = np.nan
    with monkeypatch.context() as patch:
        patch.setattr("cohortsift.appraisal.masking.Masking.model", lambda self, model: model)
        exact = study(3)
    assert exact.models["model"].variables != masked.models["model"].variables
    ours, theirs = (each.predict(data).filter(like="probability") for each in (masked, exact))
    np.testing.assert_allclose(ours, theirs, atol=1e-10)
    again = masked.masking.model(masked.models["model"])
    assert json.loads(again.model_dump_json(), parse_float=lambda text: round(float(text), 9)) == (
        json.loads(
            masked.models["model"].model_dump_json(), parse_float=lambda text: round(float(text), 9)
        )
    )


@pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")
def test_no_stored_figure_can_be_solved_for_a_masked_count():
    solved = []
    for n_rare in (2, 3, 4):
        data = cohort(n_rare).drop(columns="grade")
        data["y"] = 2 * data["noted"] + data["dose"] + np.random.default_rng(1).normal(size=N)
        run = cs.select(data, "y", force="noted", linear=True, **QUICK | {"k": 3})
        model, picks = run.models["model"], run.selected.set_index("variable")
        (term,) = next(each.terms for each in model.variables if each.name == "noted")
        # Unrounded, these are the count, the share with no age, and the flag's SD or a fifth.
        count = N * (data["y"].mean() - model.intercept) / term.coefficient
        assert abs(count - n_rare) > 0.5
        assert picks.loc["age", "missing"] == 0.025
        solved.append(round(picks.loc["noted", "coefficient"] / term.coefficient, 9))
    assert len(set(solved)) == 1


@pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")
def test_a_points_score_cannot_be_solved_for_a_masked_count():
    for n_rare in (2, 4):
        data = cohort(n_rare)[["noted", "dose"]].assign(dose=np.arange(N) % 2)
        data["y"] = 3 * data["noted"] + data["dose"] + np.random.default_rng(1).normal(0, 0.3, N)
        run = cs.select(data, "y", points=True, linear=True, **QUICK | {"k": 2})
        card, points = (
            run.models["model_points"],
            run.tables["points"].groupby("variable")["points"],
        )
        mean_total = (data["y"].mean() - card.intercept) / card.variables[0].terms[0].coefficient
        count = N * (mean_total - points.max()["dose"] / 2) / points.max()["noted"]
        assert abs(count - n_rare) > 0.5


def test_a_run_of_format_1_is_shown_rounded_and_stays_as_it_was(tmp_path):
    stored = Path(__file__).parents[1] / "fixtures" / "format_1" / "select"
    run = cs.load_run(folder := shutil.copytree(stored, tmp_path / "run"))
    write_report(folder)
    assert (folder / "model.json").read_bytes() == (stored / "model.json").read_bytes()
    masked = [each for each in run.models["model"].variables if each.name in run.masking.names]
    centres = [f"{term.center:.6g}"[:-1] for each in masked for term in each.terms]
    assert (centres := [each for each in centres if len(each) > 5])
    for name in ("report.html", "calculator.html", "redcap_instrument.csv"):
        text = re.sub(r"base64,[^\"]+", "", (folder / name).read_text(encoding="utf-8"))
        assert not any(each in text for each in centres)


def test_an_odds_ratio_that_rests_on_a_masked_count_is_withheld():
    run = study(3)
    cells = next(each for each in section(run) if hasattr(each, "cells")).cells.set_index(
        "Variable"
    )
    assert list(cells.loc["noted"])[1:] == ["withheld", "", "", "withheld", ""]
    assert re.fullmatch(r"\d\.\d+ \(.* to .*\)", cells.loc["dose", "Odds ratio"])
