import json
import shlex
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
import pytest

from cohortsift.checks.calculated import DERIVED, SOURCE, tied_by_codebook
from cohortsift.checks.leaks import find_leaks
from cohortsift.cohort import Kind, Table, Variable

Y = np.arange(400) % 4 == 0
NOISE = np.random.default_rng(0).normal(size=400)


def reasons(columns, y=Y, **known):
    leaks = find_leaks(Table.of(pd.DataFrame(columns)), y, **known)
    return {leak.variable: leak.reason for leak in leaks}


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (Y, "values"),
        (Y ^ (np.arange(400) % 37 == 0), "values"),
        (NOISE - 6 * Y, "values"),
        (np.where(Y, 2, np.where(NOISE > 0, 1, 3)), "values"),
        (np.where(Y, "ward ", "clinic ") + (np.arange(400) % 7).astype(str), "values"),
        (Y & (NOISE > -0.5), "values"),
        (np.where(NOISE > 0, Y, np.nan), "values"),
        (np.where(Y, NOISE, np.nan), "answered"),
        (np.where(Y | (np.arange(400) % 50 == 1), NOISE, np.nan), "answered"),
        (np.where(Y & (NOISE > 0.5), 1, np.nan), "answered"),
        (np.where(~Y & (NOISE > 0), np.nan, 1), "answered"),
        (NOISE + 1.3 * Y, None),
        (np.where(NOISE + Y > 1, np.nan, 1), None),
        (np.arange(400).astype(str), None),
        (np.full(400, np.nan), None),
        (np.ones(400), None),
    ],
)
def test_what_gives_an_outcome_away_and_what_only_predicts_it(values, reason):
    assert reasons({"x": values}).get("x") == reason


@pytest.mark.parametrize(("share", "stops"), [(0.08, False), (0.3, True)])
def test_blanks_stop_a_study_only_if_they_could_carry_a_model(share, stops):
    y = np.arange(4000) % 2
    x = np.where(y & (np.arange(4000) < 4000 * share), np.nan, np.tile(NOISE, 10).round() % 2)
    (leak,) = find_leaks(Table.of(pd.DataFrame({"x": x})), y)
    assert leak.is_certain == stops


def test_one_class_of_three_given_away():
    y = np.array(["mild", "moderate", "severe"])[np.arange(400) % 3]
    assert reasons({"x": y == "moderate", "noise": NOISE}, y) == {"x": "values"}


@pytest.mark.parametrize("n_rows", [12, 30, 80])
def test_small_noisy_tables_raise_no_alarm(n_rows):
    rng = np.random.default_rng(n_rows)
    X = np.hstack([rng.integers(0, levels, (n_rows, 200)) for levels in (2, 5, 40, 1000)])
    X = np.where(rng.random(X.shape) < rng.random(800), np.nan, X)
    assert find_leaks(Table.of(X, nominal=range(300, 600)), np.arange(n_rows) % 3 == 0) == []


def test_wording_nearly_the_same_but_for_an_earlier_event():
    columns = dict.fromkeys(["again", "related", "gene", "pain@baseline"], NOISE)
    similarity = np.array([0.93, 0.6, np.nan, 1])
    assert reasons(columns, outcome_columns=["pain"], similarity=similarity) == {"again": "wording"}


def test_calculated_fields_in_both_directions():
    formulas = {
        "depressed": ("total",),
        "total": ("item",),
        "subscale": ("item", "other"),
        "flag": ("depressed",),
        "referral": ("flag", "referral"),
        "bmi": ("other",),
    }
    variables = {
        name: Variable(name, Kind.NUMERIC, computed_from=each) for name, each in formulas.items()
    }
    variables |= {name: Variable(name, Kind.NUMERIC) for name in ("item", "other")}
    assert tied_by_codebook(variables, ["depressed"]) == {
        **dict.fromkeys(["total", "item"], SOURCE),
        **dict.fromkeys(["subscale", "flag", "referral"], DERIVED),
    }


def test_the_message_can_be_pasted_into_a_shell():
    name = "Pain [now]? It's $bad"
    (leak,) = find_leaks(Table.of(pd.DataFrame({name: Y})), Y)
    (pattern,) = shlex.split(str(leak.caution).split("--exclude ")[1].removesuffix("."))
    assert fnmatchcase(name, pattern)
    assert not fnmatchcase(name.replace("?", "!"), pattern)


@pytest.mark.parametrize(
    ("file", "outcome", "expected"),
    [
        # Race was recorded for 38 cases and no control, and the comments name the group.
        ("parkinson/PD.csv", "pd", {"abc", "diag", "aon", "race", "comments"}),
        ("schizophrenia_hla/hla.csv", "y", {"id"}),
    ],
)
def test_real_genetic_cohorts(shared, file, outcome, expected):
    data = pd.read_csv(shared / "genetics" / file)
    assert set(reasons(data.drop(columns=outcome), data[outcome])) == expected


def test_the_depression_follow_up_question_is_the_only_leak_left(shared):
    folder = shared / "surveys/nhanes_2017"
    task = json.loads((folder / "tasks.json").read_text())[0]
    data = pd.read_csv(folder / "data.csv.gz").dropna(subset="y_depression")
    X = data.drop(columns=list({*task["exclude"], "y_depression"} - {"DPQ100"}))
    assert reasons(X, data["y_depression"]) == {"DPQ100": "answered"}


def test_a_strong_marker_and_a_copy_of_the_outcome_read_differently():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    columns = {
        "protein": np.exp(3.6 * y + rng.normal(size=400)),
        "score_behind_the_cut": y + rng.random(400),
        "years_ill": y * rng.integers(0, 20, 400),
        "label": np.where(rng.random(400) < 0.02, 1 - y, y),
    }
    messages = {
        each.variable: str(each.caution) for each in find_leaks(Table.of(pd.DataFrame(columns)), y)
    }
    assert "is a very strong marker" in (protein := messages.pop("protein"))
    assert "give the outcome away" not in protein
    assert ["may give the outcome away" in each for each in messages.values()] == [True] * 3
