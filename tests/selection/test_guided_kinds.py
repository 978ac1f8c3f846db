import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from cohortsift import GuidedClassifier, GuidedRegressor, GuidedSurvival, InputError


@parametrize_with_checks([GuidedRegressor(k=2)])
def test_scikit_learn_accepts_the_regressor(estimator, check):
    check(estimator)


def test_the_regressor_finds_the_true_line():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 20))).add_prefix("x")
    truth = 100 + 6 * X["x3"] - 3 * X["x7"]
    model = GuidedRegressor(k=2).fit(X, truth + rng.normal(0, 5, 4000))
    assert model.selected_ == ["x3", "x7"]
    assert np.sqrt(np.mean((model.predict(X) - truth) ** 2)) < 0.4
    assert np.diff(model.predict_interval(X[:1])) == pytest.approx(2 * 1.96 * 5, rel=0.05)


@pytest.fixture(scope="module")
def followed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 20))).add_prefix("x")
    hazard = 0.2 * np.exp(0.8 * X["x3"] - 0.4 * X["x7"])
    death, seen = rng.exponential(1 / hazard), rng.uniform(1, 10, 4000)
    return X, np.rec.fromarrays([death < seen, np.minimum(death, seen)], names=["e", "t"]), hazard


def test_survival_risks_are_those_of_the_true_hazard(followed):
    X, y, hazard = followed
    model = GuidedSurvival(k=2).fit(X, y)
    assert model.selected_ == ["x3", "x7"]
    assert np.corrcoef(model.predict(X), np.log(hazard))[0, 1] > 0.995
    for horizon in (0, 0.3, 2, 7):
        assert np.abs(model.predict_risk(X, horizon) + np.expm1(-horizon * hazard)).mean() < 0.015
    with pytest.raises(InputError, match="outside the follow-up"):
        model.predict_risk(X, 12)
    assert not any(
        np.float64(time).byteswap().tobytes() in pickle.dumps(model) for time in y["t"][:300]
    )


def test_survival_goes_through_scikit_learns_cross_validation(followed):
    X, y, _ = followed
    assert cross_val_score(GuidedSurvival(k=2), X[:600], y[:600], cv=3).mean() > 0.68


def test_a_wrong_y_is_refused(followed):
    X, y, _ = followed
    for estimator, wrong, message in [
        (GuidedSurvival(), y["t"], "two fields"),
        (GuidedSurvival(), np.rec.fromarrays([y["t"], y["e"]]), "first field"),
        (GuidedSurvival(), np.rec.fromarrays([y["e"] + 1, y["t"]]), "first field"),
        (GuidedSurvival(), np.rec.fromarrays([y["e"], y["t"] - 1]), "negative"),
        (GuidedSurvival(), np.rec.fromarrays([0 * y["e"], y["t"]]), "no event"),
        (GuidedClassifier(), y, "Use GuidedSurvival"),
        (GuidedClassifier(), y["t"], "GuidedRegressor"),
    ]:
        with pytest.raises(InputError, match=message):
            estimator.fit(X, wrong)


def test_a_rare_sign_of_early_death_does_not_crowd_out_a_common_cause():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 10))).add_prefix("x")
    X["sign"] = (rng.random(3000) < 0.05) * 1.0
    time = rng.exponential(size=3000) / np.exp(X["x0"] + 2.5 * X["sign"])
    model = GuidedSurvival(k=2).fit(X, np.rec.fromarrays([time < 1, time.clip(upper=1)]))
    plain = X[:3] * 0
    plain.loc[1, "x0"] = plain.loc[2, "sign"] = 1
    scores = model.predict(plain)
    assert scores[1:] - scores[0] == pytest.approx([1, 2.5], rel=0.2)
