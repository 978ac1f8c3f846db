import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cohortsift as cs
from cohortsift import CohortsiftWarning, InputError
from cohortsift.outcomes import classes_of
from cohortsift.study.methods import METHODS
from cohortsift.study.prepare.people.folds import make_folds

pytestmark = pytest.mark.usefixtures("no_report")


def letters(texts):
    return np.array([[text.lower().count(each) + 0.1 for each in "aeilnops"] for text in texts])


def test_the_causes_are_picked_with_their_directions(people, select):
    picks = select(people(400)).selected.set_index("variable")
    assert picks["higher_risk_with"].to_dict() == {
        "pain": "higher values",
        "sleep": "answers towards “Never”",
        "site": "“north”",
    }


def test_every_kind_of_method_runs_and_finds_the_strongest_cause(people, select):
    kinds = {
        (type(m), getattr(m, "rule", None), m.blended): name
        for name, m in reversed(METHODS.items())
    }
    for name in kinds.values():
        options = {"wording": True, "encoder": letters, "outcome_text": "pain", "bootstraps": 4}
        alpha = {"alpha": 0.1} if name.startswith("mrmr:") else {}
        run = select(people(150), method=name, folds=2, inner_folds=2, **options, **alpha)
        assert "pain" in set(run.selected["variable"]), name


def test_nothing_is_learned_from_the_hold_out(people, select):
    data = people(300)
    held = make_folds(
        classes_of(data["ill"].to_numpy()),
        None,
        name="",
        hold_out=0.3,
        n_folds=5,
        n_repeats=1,
        n_inner=3,
        seed=0,
    )[0].test
    spoilt = data.copy()
    spoilt.loc[held, "pain"] = np.random.default_rng(0).normal(900, 50, len(held))
    spoilt.loc[held, "noise0"] = 1 + 4 * data.loc[held, "ill"]
    for method in ("guided", "jmi"):
        options = {"method": method, "hold_out": 0.3, "confounders": ["noise1"], "k": "auto"}
        clean, other = (select(each, as_is="mixed-units", **options) for each in (data, spoilt))
        assert clean.models["model"].model_dump() == other.models["model"].model_dump()
        assert clean.performance["cross_validation"] == other.performance["cross_validation"]
        assert clean.performance["hold_out"]["auroc"] != other.performance["hold_out"]["auroc"]
        predicted = clean.predict(data.iloc[held])["probability"]
        expected = roc_auc_score(data["ill"][held], predicted)
        assert clean.performance["hold_out"]["auroc"] == pytest.approx(expected)


def test_external_figures_are_those_of_the_saved_model(people, select):
    other = people(150, seed=1)
    run = select(people(), external=other[["ill", "site", "sleep", "pain"]], hold_out=0.2)
    expected = roc_auc_score(other["ill"], run.predict(other)["probability"])
    low, high = run.performance["external"]["auroc_interval"]
    assert low < run.performance["external"]["auroc"] == pytest.approx(expected)
    assert expected < high
    assert "external" not in run.summary["comparisons"]["all_variables"]
    assert any("noise0" in warning for warning in run.summary["warnings"])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.drop(columns="pain"), '"pain"'),
        (
            lambda data: data.assign(site=data["site"].map({"north": 1, "south": 2, "west": 3})),
            '"site"',
        ),
        (lambda data: data.assign(ill=data["ill"] + 1), '"ill"'),
    ],
)
def test_external_data_that_does_not_fit_is_named(people, select, spoil, message):
    with pytest.raises(InputError, match=f"(?s)external data.*{message}"):
        select(people(), external=spoil(people(seed=1)))


def test_excluding_including_and_forcing(people, select):
    data = people().assign(visit=np.arange(200) * 7 % 200)
    data.loc[:9, "ill"] = np.nan
    run = select(data, exclude=["noise*", "ill", "PAIN"], include=["noise2"], force=["noise3"], k=2)
    left_out = run.tables["left_out"].set_index("variable")["reason"]
    assert set(left_out.index[left_out == "excluded"]) == {
        "noise0",
        "noise1",
        "noise4",
        "noise5",
        "pain",
    }
    assert "patient_id" in left_out
    assert run.selected["variable"][0] == "noise3"
    assert (run.summary["data"]["rows"], run.summary["data"]["rows_without_outcome"]) == (190, 10)
    with pytest.raises(InputError, match=r'matches no column.*"pain"'):
        select(data, exclude="pian")


def test_a_k_above_the_number_of_variables_returns_them_all(people, select):
    with pytest.warns(CohortsiftWarning, match="only 9 variables"):
        assert len(select(people(), k=50).selected) == 9


def test_auto_k_stops_near_the_number_of_causes(people, select):
    run = select(people(600, n_noise=30), k="auto")
    assert sorted(run.selected["variable"]) == ["pain", "site", "sleep"]


def test_a_derived_outcomes_questions_are_never_candidates(people, select):
    outcome = {"name": "busy", "sum": ["noise0", "noise1"], "case": ">=7"}
    data = people()
    run = select(data, outcome, k=20)
    assert run.summary["data"]["cases"] == (data["noise0"] + data["noise1"] >= 7).sum()
    assert {"noise0", "noise1"}.isdisjoint(run.selected["variable"])


def test_confounders_are_shown_before_and_after(select):
    cohort = cs.simulate_hla(seed=1)
    options = {"confounders": cohort.confounders, "bootstraps": 10, "method": "mim", "k": 2}
    run = select(cohort.data, cohort.outcome, **options)
    leaders = run.tables["votes"].groupby("stage")["variable"].first()
    assert leaders["before"] in cohort.confounders
    assert leaders["after"] == run.selected["variable"][0] == cohort.causes[0]
    balance = run.tables["balance"]
    assert balance["after"].abs().max() < 0.1 < balance["before"].abs().max()
    auroc = {
        name: each["cross_validation"]["auroc"] for name, each in run.summary["comparisons"].items()
    }
    assert (
        0.5 < auroc["within_strata"] < auroc["confounders_alone"] < auroc["picks_and_confounders"]
    )
    picks = list(run.selected["variable"])
    assert run.predict(cohort.data[picks])["probability"].mean() == pytest.approx(
        cohort.data[cohort.outcome].mean(), abs=0.005
    )
    with pytest.raises(InputError, match="age_at_onset"):
        run.predict(cohort.data[picks], with_confounders=True)


def test_the_balanced_table_has_the_same_mix_in_both_classes(people, select, tmp_path):
    select(people(400), confounders="site", write_balanced=tmp_path / "balanced.csv")
    balanced = pd.read_csv(tmp_path / "balanced.csv")
    weights = balanced.pivot_table("balance_weight", "site", "ill", aggfunc="sum")
    mix = weights / weights.sum()
    assert mix[0].tolist() == pytest.approx(mix[1].tolist())


def test_the_saved_study_repeats_the_run_at_any_number_of_jobs(people, select, tmp_path):
    people().to_csv(tmp_path / "data.csv", index=False)
    first, second = tmp_path / "first", tmp_path / "second"
    select(cs.read_cohort(tmp_path / "data.csv"), method="jmi", bootstraps=5, seed=3, out=first)
    cs.select(study=first / "study.toml", out=second, jobs=2)
    for name in ("selected.csv", "results.csv", "model.json", "run.json", "study.toml"):
        assert (first / name).read_bytes() == (second / name).read_bytes()
    assert tomllib.loads((first / "study.toml").read_text())["seed"] == 3
    assert json.loads((first / "run.json").read_text())["inputs"][0]["name"] == "data.csv"
    for path in first.rglob("*.*"):
        assert b"P0-1" not in path.read_bytes()


def test_a_study_that_cannot_fit_in_memory_is_refused_with_an_estimate(people, select, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 1e8}))
    with pytest.raises(InputError, match=r"needs about 0\.5 GB.*0\.1 GB are free"):
        select(people())


def test_what_is_skipped_on_a_large_table_is_named(people, select, monkeypatch):
    monkeypatch.setattr("cohortsift.study.prepare.workload.MOST_FOR_RESAMPLING", 100)
    monkeypatch.setattr("cohortsift.study.prepare.workload.MOST_FOR_ALL_VARIABLES", 100)
    run = select(people(), bootstraps=None)
    assert "all-variables" in run.summary["skipped"][0]
    assert "votes" in run.summary["skipped"][1]
    assert "all_variables" not in run.summary["comparisons"]
    assert "frequency" not in run.selected


def test_dates_and_free_text_can_be_brought_back_without_showing_anyones_words(
    people, select, tmp_path
):
    data = people()
    days = 100 * data["ill"] + np.random.default_rng(0).integers(0, 150, len(data))
    data["seen"] = (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).dt.strftime("%Y-%m-%d")
    data["comment"] = [
        f"Private remark number {row} about this patient" for row in range(len(data))
    ]
    run = select(data, include=["seen", "comment", "patient_id"], k=12, out=tmp_path)
    picks = run.selected.set_index("variable")
    assert (picks.index[0], picks["direction"]["seen"]) == ("seen", 1)
    assert picks["score"][["comment", "patient_id"]].tolist() == [0, 0]
    assert roc_auc_score(data["ill"], run.predict(data)["probability"]) > 0.9
    for path in tmp_path.rglob("*.*"):
        assert b"Private" not in path.read_bytes()
        assert b"P0-1" not in path.read_bytes()


def test_a_direction_that_holds_only_beside_the_other_picks_is_marked(select):
    # With risk = 2a − b and b = a + noise, b goes up with the risk: their covariance is 0.75.
    rng = np.random.default_rng(0)
    a = rng.normal(size=600)
    b = a + rng.normal(0, 0.5, 600)
    ill = (2 * (2 * a - b) + rng.logistic(size=600) > 0).astype(int)
    picks = select(pd.DataFrame({"a": a, "b": b, "ill": ill}), k=2).selected.set_index("variable")
    assert picks["direction"].to_dict() == {"a": 1, "b": -1}
    assert picks["reversed_alone"].to_dict() == {"a": False, "b": True}


def test_a_codebook_may_be_a_dataframe(people, select, tmp_path):
    people().to_csv(tmp_path / "data.csv", index=False)
    codebook = pd.DataFrame({"Variable": ["pain", "site"], "Label": ["How bad is it?", None]})
    for data in (people(), tmp_path / "data.csv"):
        run = select(data, codebook=codebook)
        assert run.selected.set_index("variable")["wording"].dropna().to_dict() == {
            "pain": "How bad is it?"
        }
        assert run.settings.data is None  # The file alone would not repeat the run.
