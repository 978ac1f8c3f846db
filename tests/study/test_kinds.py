"""Each kind of outcome, along the whole path."""

import json
import re
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.linear_model import HuberRegressor

import cohortsift as cs
from cohortsift import CohortsiftWarning, InputError
from cohortsift.models.classifiers import classifiers_of
from cohortsift.outcomes import KINDS

NEW_KINDS = ["classes", "continuous", "ordinal", "survival"]
LEVELS = ["Never", "Rarely", "Often", "Always"]
each_kind = pytest.mark.parametrize("kind", NEW_KINDS)


def share_in_order(is_above, scores):
    pairs = [(a, b) for a, b in permutations(range(len(scores)), 2) if is_above(a, b)]
    return np.mean([(scores[a] > scores[b]) + (scores[a] == scores[b]) / 2 for a, b in pairs])


def headline_of(kind, people, predicted):
    """By its definition, from what predict gives."""
    if kind == "continuous":
        return metrics.r2_score(people["y"], predicted["prediction"])
    if kind == "classes":
        chances = predicted[[f"probability_{name}" for name in sorted(set(people["y"]))]]
        return metrics.roc_auc_score(people["y"], chances, multi_class="ovr")
    if kind == "ordinal":
        level = people["y"].map(LEVELS.index).to_numpy()
        return share_in_order(lambda a, b: level[a] > level[b], predicted["probability_Always"])
    event, time = people["y"].to_numpy(), people["days"].to_numpy()
    return share_in_order(lambda a, b: event[a] and time[a] < time[b], predicted["score"])


@pytest.fixture(scope="module", params=NEW_KINDS)
def full(request, patients_of, select, tmp_path_factory):
    data, options = patients_of(request.param, 400)
    others = patients_of(request.param, 100, seed=1)[0]
    options |= {"confounders": "age", "hold_out": 0.2, "external": others, "bootstraps": 10}
    folder = tmp_path_factory.mktemp(request.param)
    select(data, "y", method="guided", k=2, fdr=0.2, out=folder, **options)
    return request.param, cs.load_run(folder), others


def test_the_kind_is_plain_and_adjusting_finds_the_causes(full):
    kind, run, _ = full
    assert run.summary["outcome"]["kind"] == run.settings.kind == kind
    assert set(run.selected["variable"]) == {"marker", "smoker"}
    assert run.selected["real"].all()
    assert kind == "classes" or run.selected["direction"].tolist() == [1, 1]
    votes = run.tables["votes"].groupby("stage")["variable"].first()
    assert votes["before"] in ("age", "grey")
    assert votes["after"] in ("marker", "smoker")


def test_external_figures_are_those_of_the_saved_model(full):
    kind, run, others = full
    key = {"classes": "auroc", "continuous": "r2"}.get(kind, "concordance")
    expected = headline_of(kind, others, run.predict(others))
    low, high = run.performance["external"][f"{key}_interval"]
    assert low < run.performance["external"][key] == pytest.approx(expected)
    assert expected < high
    assert ("concordance" in run.performance["hold_out"]) == (kind != "classes")


def test_the_report_speaks_of_that_kind(full):
    kind, run, _ = full
    page = re.sub(r'base64,[^"]+', "", (run.folder / "report.html").read_text("utf-8"))
    own = {
        "classes": ["multinomial", "figures/roc_external.svg", "tables/parts.csv"],
        "continuous": ["R²", "figures/predicted_against_observed.svg", "holds 95% of outcomes"],
        "ordinal": ["proportional odds", "Often or above", "figures/calibration.svg"],
        "survival": ["Cox", "figures/kaplan_meier_external.svg", "figures/decision_curve.svg"],
    }
    assert all(phrase in page for phrase in own[kind])
    assert not re.search(r"\bnan\b|None|cases and|\d controls", page)


@each_kind
@pytest.mark.usefixtures("no_report")
def test_the_saved_model_can_be_applied_without_us(kind, patients_of, select, tmp_path):
    data, options = patients_of(kind)
    run = select(data, "y", k=2, force=["age", "marker"], out=tmp_path, **options)
    model, predicted = json.loads((tmp_path / "model.json").read_text()), run.predict(data)
    score = model["intercept"] + sum(
        np.outer((data[each["name"]] - term["center"]) / term["scale"], term["coefficient"])
        for each in model["variables"]
        for term in each["terms"]
    )
    if kind == "continuous":
        columns, expected = (
            predicted.filter(like="pred"),
            score + np.append(0, model["prediction_interval"]),
        )
    elif kind == "survival":
        columns, expected = (
            predicted[["probability"]],
            1 - np.exp(-np.exp(score) * model["baseline_hazard"]),
        )
    elif kind == "classes":
        columns, expected = predicted.filter(like="probability_"), softmax(score, axis=1)
    else:
        assert model["levels"] == LEVELS
        columns, expected = (
            predicted.filter(like="probability_").cumsum(axis=1).iloc[:, :-1],
            expit(model["thresholds"] - score),
        )
    np.testing.assert_allclose(columns, expected)


@each_kind
@pytest.mark.parametrize(
    "method",
    [
        "jmi",
        "vote",
        "top:f",
        "mrmr:mi",
        "threshold:chi2",
        "top:mi-knn",
        "lasso",
        "rfe",
        "top:r+wording",
    ],
)
def test_every_family_of_methods_looks_past_a_confounder(kind, method, patients_of, select):
    data, options = patients_of(kind, 500)
    options |= {
        "confounders": "age",
        "folds": 2,
        "inner_folds": 2,
        "bootstraps": 5 * (method == "vote"),
    }
    if method.endswith("wording"):
        options |= {"wording": True, "encoder": lambda texts: [[1, len(each)] for each in texts]}
    assert select(data, "y", method=method, k=1, **options).selected["variable"][0] == "marker"


@each_kind
def test_nothing_is_learned_from_the_hold_outs_outcome(kind, patients_of, select, monkeypatch):
    from cohortsift.study.prepare import study

    data, options = patients_of(kind)
    options |= {"method": "guided", "hold_out": 0.3, "confounders": "age", "k": "auto", "folds": 2}
    dealt, deal = [], study.make_folds
    monkeypatch.setattr(
        study, "make_folds", lambda *a, **k: dealt.append(deal(*a, **k)) or dealt[0]
    )
    clean, held = select(data, "y", **options), dealt[0][0].test
    spoilt = data.copy()
    spoilt.loc[held, "y"] = data.loc[held, "y"].to_numpy()[::-1] * (
        3 if kind == "continuous" else 1
    )
    if kind == "survival":
        spoilt.loc[held, "days"] *= 7
    other = select(spoilt, "y", **options)
    assert clean.models["model"].model_dump() == other.models["model"].model_dump()
    assert clean.performance["cross_validation"] == other.performance["cross_validation"]
    assert clean.performance["hold_out"] != other.performance["hold_out"]


@pytest.mark.slow
@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in NEW_KINDS for name in classifiers_of(KINDS[kind])]
)
def test_each_model_is_saved_as_it_was_tested(kind, name, patients_of, compare, tmp_path):
    if name == "xgboost" or name.startswith("survival"):
        pytest.importorskip("xgboost" if name == "xgboost" else "sksurv")
    (data, options), new = patients_of(kind, 120), patients_of(kind, 60, seed=1)[0]
    options |= {"external": new, "folds": 2, "inner_folds": 2, "save_neighbours": True}
    run = compare(data, "y", classifiers=[name], out=tmp_path, **options)
    found = headline_of(kind, new, cs.load_run(tmp_path).predict(new))
    assert found == pytest.approx(run.performance["external"][KINDS[kind].metrics[0].key])
    assert found > (0.2 if kind == "continuous" else 0.6)


@pytest.mark.slow
@each_kind
def test_the_usual_grid_with_repeated_rows(kind, patients_of, command, tmp_path):
    data, options = patients_of(kind, 90)
    data.assign(person=data.index).loc[data.index.repeat(2)].to_csv(
        tmp_path / "data.csv", index=False
    )
    result = command(
        *("compare", tmp_path / "data.csv", "--outcome", "y", "--group", "person", "--no-wording"),
        *("--method", "guided", "--method", "mim", "--size", 2, "--folds", 3, "--hold-out", 0.25),
        *("--bootstraps", 5, "--out", tmp_path / "run", *(["--time", "days"] if options else [])),
    )
    assert result.status == 0, result.err
    run, key = cs.load_run(tmp_path / "run"), KINDS[kind].metrics[0].key
    assert run.results["error"].isna().all()
    assert run.summary["data"]["people"] == 90
    tests = run.tables["significance"].query("data == 'hold_out'").merge(run.results, on="model")
    behind = run.performance["hold_out"][key] - tests[f"hold_out_{key}"]
    assert tests["difference"].tolist() == pytest.approx(behind.tolist())
    assert tests["p"].between(0, 1).all()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("continuous", {"prevalence": 0.1}, "--prevalence is for cases and controls"),
        ("continuous", {"confounders": "age", "adjust": "subsample"}, "no classes to subsample"),
        ("continuous", {"horizon": 5}, "--horizon is for a time to an event.*--time"),
        ("continuous", {"kind": "ordinal"}, "3 to 30.*--kind continuous"),
        ("continuous", {"kind": "continuous", "case": ">3000"}, "Leave one out"),
        ("continuous", {"preset": "hla"}, "--preset is for cases and controls|xgboost"),
        ("classes", {"kind": "ordinal"}, "order.*is not known"),
        ("classes", {"kind": "continuous"}, "holds text"),
        ("binary", {"kind": "survival"}, "needs --time"),
        ("binary", {"kind": "classes"}, "--kind binary"),
        ("survival", {"classifiers": ["logistic"]}, 'no classifier "logistic".*"cox"'),
        ("survival", {"horizon": 3000}, "beyond the follow-up"),
        ("survival", {"horizon": 0.001}, "No event happened by"),
        ("survival", {"time": "y"}, "cannot be the same"),
        ("survival", {"competing": "7"}, '--competing "7" is not an answer'),
        ("classes", {"classifiers": [HuberRegressor()]}, "not a scikit-learn classifier"),
    ],
)
def test_a_pairing_that_makes_no_sense_is_refused(kind, options, message, patients_of, compare):
    data, own = patients_of(kind)
    with pytest.raises(InputError, match=message):
        compare(data, "y", **{"classifiers": []} | own | options)


def test_a_prediction_interval_holds_95_in_100_of_a_skewed_outcome(patients_of, select):
    rng = np.random.default_rng(0)
    data = patients_of("continuous", 5000)[0]
    data["y"] = data["age"] + rng.exponential(20, len(data))
    for method in ("guided", "top:r"):
        predicted = select(data[:1000], "y", method=method, folds=2).predict(data[1000:])
        y = data["y"][1000:]
        shares = (y < predicted["prediction_low"]).mean(), (y > predicted["prediction_high"]).mean()
        assert shares == pytest.approx((0.025, 0.025), abs=0.013)


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_outcomes_units_change_nothing(patients_of, compare, scale):
    data, grid = (
        patients_of("continuous")[0],
        {"methods": ["guided"], "classifiers": ["guided", "linear", "svm"]},
    )
    plain, scaled = (compare(data.assign(y=data["y"] * each), "y", **grid) for each in (1, scale))
    for column in ("cv_r2", "cv_calibration_slope", "cv_interval_coverage"):
        assert scaled.results[column].tolist() == pytest.approx(
            plain.results[column].tolist(), abs=1e-4
        )


def test_a_level_that_one_person_has_is_no_obstacle(patients_of, select):
    data = patients_of("ordinal", 100)[0]
    data["y"] = data["y"].map(LEVELS.index).mask(data.index == 0, 9)
    for method in ("guided", "jmi"):
        chances = (
            select(data, "y", kind="ordinal", method=method, as_is="missing-codes")
            .predict(data)
            .filter(like="probability_")
        )
        assert chances.mean().tolist() == pytest.approx(
            data["y"].value_counts(normalize=True).sort_index().tolist(), abs=0.02
        )


@each_kind
def test_a_copy_of_the_outcome_is_named_as_a_leak(kind, patients_of, command, tmp_path):
    data, options = patients_of(kind)
    data.assign(copy=data[options.get("time", "y")]).to_csv(tmp_path / "data.csv", index=False)
    timed = ["--time", "days"] if options else []
    result = command("inspect", tmp_path / "data.csv", "--outcome", "y", *timed)
    assert f"Kind: {kind}" in result.out
    assert re.findall(r'"(\w+)" may give', result.err) == ["copy"]


def short_form_items():
    rng = np.random.default_rng(0)
    mood = rng.normal(size=(300, 1))
    items = pd.DataFrame((1.5 + mood + rng.normal(0, 0.7, (300, 9))).round().clip(0, 3))
    return items.add_prefix("phq").assign(phone=mood[:, 0].round(1), age=rng.integers(20, 80, 300))


@pytest.mark.parametrize("case", [{}, {"case": ">=14"}])
def test_a_short_form_takes_the_sums_own_items_and_says_what_that_shows(select, case):
    data, outcome = short_form_items(), {"name": "total", "sum": "phq*", **case}
    run = select(data, outcome, exclude="*", include="phq*")
    assert run.selected["variable"].str.startswith("phq").tolist() == [True] * 3
    assert not run.summary["leaks"]
    assert "no validation against a diagnosis" in run.summary["cautions"][0]
    if not case:
        assert "Agreement 0.9" in run.summary["cautions"][0]
    # A pattern that fits other columns too means what it always did.
    assert set(select(data, outcome, include="ph*").selected["variable"]) == {"phone", "age"}


def test_the_score_behind_a_cut_finds_the_causes_more_often(select):
    found = {True: 0, False: 0}
    for seed in range(8):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.normal(size=(100, 40))).add_prefix("x")
        score = data[["x0", "x1", "x2"]].sum(axis=1) + rng.normal(0, 2, 100)
        for from_score in found:
            y, case = (-score, "<-2") if from_score else (score > 2, None)
            run = select(data.assign(y=y), "y", case=case, method="guided", folds=2)
            assert run.summary["outcome"].get("learned_from_score", False) == from_score
            found[from_score] += (
                run.selected.set_index("variable")["direction"].filter(["x0", "x1", "x2"]).sum()
            )
    assert found[True] > found[False]


def test_a_score_that_is_taken_as_classes_gets_a_warning():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = (13 + 5 * X[:, 1] + rng.normal(0, 3, 300)).round().clip(0, 27).astype(int)
    with pytest.warns(CohortsiftWarning, match="different numbers.*unordered classes"):
        cs.ScoreSelector("r", k=1).fit(X, y)
    scores = cs.ScoreSelector("r", k=1, kind="continuous").fit(X, y).scores_
    assert scores == pytest.approx(np.abs(np.corrcoef(X.T, y)[-1, :-1]))
