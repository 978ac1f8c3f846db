"""Laboratory values as they are: curves, skew, stray values and scales out of order."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import cohortsift as cs
from benchmarks.cohorts.shapes import SHAPES, simulate
from cohortsift import CohortsiftWarning
from cohortsift.checks.outliers import are_far
from cohortsift.cohort import Table
from cohortsift.models.shapes import shaped
from cohortsift.models.terms import Curve
from cohortsift.outcomes import classes_of


@pytest.mark.parametrize("method", ["guided", "top:r", "lasso", "jmi"])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_found_and_fitted(select, shape, method):
    X, y, log_odds = simulate(shape, 3400, 0)
    run = select(X[:400].assign(ill=y[:400]), method=method, k=2, folds=2, inner_folds=2)
    assert run.selected["variable"][0] == "x"
    # Only the guided method is held to finding the second cause too.
    truth = log_odds if method == "guided" else log_odds - 0.5 * X["z0"]
    found = roc_auc_score(y[400:], run.predict(X[400:])["probability"])
    assert found > roc_auc_score(y[400:], truth[400:]) - 0.03


@pytest.mark.parametrize("kind", ["continuous", "ordinal", "classes", "survival"])
def test_a_u_is_found_for_every_kind_of_outcome(select, kind):
    X, _, risk = simulate("U-shaped", 400, 0)
    latent = risk + np.random.default_rng(0).gumbel(size=400)
    y, options = latent if kind == "continuous" else np.digitize(latent, [-1, 0.5]), {"kind": kind}
    if kind == "survival":
        X["time"], y, options["time"] = np.exp(-latent).clip(max=2), np.exp(-latent) < 2, "time"
    picks = select(X.assign(ill=y), method="guided", k=1, folds=2, **options).selected
    assert (picks["variable"][0], picks["direction"][0]) == ("x", 0)
    low, high = map(
        float, re.search(r"between (\d+) and (\d+)", picks["higher_risk_with"][0]).groups()
    )
    assert 134 < low <= 140 <= high < 146


def test_straight_lines_and_noise_seldom_get_a_curve():
    n_curved = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = np.hstack([rng.normal(size=(2000, 10)), rng.integers(1, 6, (2000, 10))])
        y = 1.5 * X[:, 0] + 0.8 * X[:, 10] + rng.logistic(size=2000) > 5  # Bent, as a risk.
        n_curved += shaped(Table.of(X), classes_of(y)).are(Curve).sum()
    assert n_curved <= 2


def test_a_monotone_change_of_scale_changes_little():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1400, 8))
    y = z[:, 0] - z[:, 1] + rng.logistic(size=1400) > 0
    risks = [
        cs.GuidedClassifier(k=2).fit(X[:400], y[:400]).predict_proba(X[400:])[:, 1]
        for X in (z, np.exp(2 * z), -np.exp(-z) * 1e-7, z**3)
    ]
    assert np.abs(np.diff(risks, axis=0)).mean(axis=1).max() < 0.03


@pytest.mark.parametrize(
    "selector", [cs.GuidedClassifier(k=1), cs.ScoreSelector(k=1), cs.BaselineSelector(k=1)]
)
def test_no_single_value_decides_a_pick(selector):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(50, 5, (300, 2)), columns=["noise", "cause"])
    y = (X["cause"] - 50) / 6 + rng.logistic(size=300) > 3.2
    X.loc[y.idxmax(), "noise"] = X.loc[(~y).idxmax(), "cause"] = 5000
    assert selector.fit(X, y).selected_ == ["cause"]


def with_risks(risks, name="x", n=3000):
    rng = np.random.default_rng(0)
    level = rng.integers(0, len(risks), n)
    return pd.DataFrame({name: level, "ill": (rng.random(n) < np.array(risks)[level]).astype(int)})


@pytest.mark.parametrize(
    ("risks", "words"),
    [
        ([0.1, 0.5, 0.5], "at least one copy of A"),
        ([0.1, 0.1, 0.5], "two copies of A"),
        ([0.1, 0.5, 0.1], "one copy of A"),
        ([0.5, 0.5, 0.1], "at most one copy of A"),
        ([0.1, 0.25, 0.5], "more copies of A"),
    ],
)
def test_a_genotype_may_depart_from_its_order(select, risks, words):
    data = with_risks(risks)
    codebook = pd.DataFrame({"name": ["x"], "text": "", "type": "genotype", "alleles": "A | G"})
    run = select(data, codebook=codebook, k=1, folds=2)
    assert run.selected["higher_risk_with"][0] == words
    assert run.predict(data)["probability"].groupby(data["x"]).mean().tolist() == pytest.approx(
        risks, abs=0.035
    )


def test_the_words_name_the_answer_of_highest_risk(select):
    choices = "0, A little | 1, A lot | 2, Somewhere in between"
    codebook = pd.DataFrame(
        {"name": ["x"], "text": "How much?", "type": "ordinal", "choices": choices}
    )
    data, options = (
        with_risks([0.1, 0.5, 0.25]),
        {"codebook": codebook, "method": "guided", "folds": 2},
    )
    assert (
        select(data, **options).selected["higher_risk_with"][0] == "“A lot”; lowest with “A little”"
    )
    straight = select(data, linear=True, **options)
    assert [term.x for term in straight.models["model"].variables[0].terms] == ["value"]


@pytest.fixture(scope="module")
def laboratory(select, tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("laboratory")
    z = rng.normal(size=(500, 3))
    data = pd.DataFrame(
        {"sodium": 140 + 4 * z[:, 0], "crp": np.exp(1.5 * z[:, 1]), "weight": 76 + 9 * z[:, 2]}
    ).round(4)
    data["ill"] = (z[:, 0] ** 2 + z[:, 1] + z[:, 2] + rng.logistic(size=500) > 1.5).astype(int)
    data.insert(0, "id", [f"P{row}" for row in range(500)])
    data.loc[16, "weight"], data.loc[100:149, "crp"] = 765.4321, np.nan
    data.to_csv(folder / "data.csv", index=False)
    return data, select(folder / "data.csv", method="guided", out=folder / "run")


def test_a_curve_can_be_applied_by_hand_and_never_runs_away(laboratory):
    data, run = laboratory
    data = pd.concat(
        [data, data[:2].assign(sodium=[1e3, 1e6], crp=[1e4, 1e9], weight=70)], ignore_index=True
    )
    model = json.loads((run.folder / "model.json").read_text())
    log_odds = model["intercept"]
    for variable in model["variables"]:
        (term,) = variable["terms"]
        x = pd.Series(np.interp(data[variable["name"]], term["knots"], term["heights"]))
        z = (x.fillna(term["fill"]) - term["center"]) / term["scale"]
        log_odds += term["coefficient"] * z.clip(-model["clip"], model["clip"])
    predicted = run.predict(data.drop(columns="id"), as_is="out-of-range")
    is_whole = predicted["unanswered"] == 0  # A skipped answer is estimated from the others.
    np.testing.assert_allclose(predicted["probability"][is_whole], expit(log_odds)[is_whole])
    assert predicted["probability"][500] == predicted["probability"][501]
    marked = predicted["out_of_range"][predicted["out_of_range"] != ""]
    assert marked[16] == "weight"
    assert set(marked[500].split("; ")) == {"sodium", "crp"}


def test_no_patients_value_is_stored(laboratory):
    data, run = laboratory
    model = json.loads((run.folder / "model.json").read_text())
    for variable in model["variables"]:
        stored = [*variable["span"], *variable["terms"][0]["knots"]]
        assert not np.isclose(data[[variable["name"]]], stored, rtol=0, atol=1e-6).any()
    page = re.sub(r'base64,[^"]+', "", (run.folder / "report.html").read_text("utf-8"))
    assert "weight&#34; has 1 value far outside the rest" in page
    assert not re.search(r"765\.4|P16|row 17", page + (run.folder / "run.json").read_text("utf-8"))


def test_the_effects_drawn_are_the_models(laboratory):
    _, run = laboratory
    points = run.tables["effects"].query("variable == 'sodium'")
    people = pd.DataFrame({"sodium": points["x"], "crp": 1, "weight": 70})
    assert np.ptp(logit(run.predict(people)["probability"]) - points["effect"]) < 1e-9
    assert points["share"].sum() == pytest.approx(1, abs=0.06)
    assert run.selected.set_index("variable")["missing"].to_dict() == {
        "crp": 0.1,
        "sodium": 0,
        "weight": 0,
    }
    assert "10% missing" in (run.folder / "report.html").read_text("utf-8")


@pytest.mark.filterwarnings("always::cohortsift.CohortsiftWarning")
def test_a_stray_value_is_named_with_its_row(laboratory, command, select):
    data, run = laboratory
    expected = r'"weight" has 1 value far outside the rest: 765\.432 in row 17 \(id P16\)'
    warned = command("inspect", run.settings.data).err
    assert re.search(expected, warned)
    assert warned.count("Warning") == 1
    with pytest.warns(CohortsiftWarning, match=expected):
        select(data.assign(ill=data["ill"].mask(data.index < 5)))


def test_a_long_tail_is_no_stray_value():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(1000, 50))
    for values in (
        z,
        140 + 3 * z,
        z.round().clip(0),
        np.exp(z),
        np.exp(2 * z),
        (np.exp(z) - 1).clip(0),
        rng.random(z.shape),
    ):
        assert not are_far(values).any()
    # Near zero a slip and the far tail meet: only values under a fifth of the median are named.
    weights = 50 + 9 * z
    assert (weights[are_far(weights)] < 10.5).all()


def test_someone_with_no_answers_is_not_classified(laboratory):
    data, run = laboratory
    people = data[:2].assign(sodium=[np.nan, 140], crp=[np.nan, 1], weight=[np.nan, 70])
    assert run.predict(people)["predicted_case"].isna().tolist() == [True, False]
