"""Fits and metrics equal those of R's survival, riskRegression, MASS and nnet, with ties.

tests/fixtures/from_r/outcomes.R simulated the people and worked out the values.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax

from cohortsift.models.classifiers import ridge_path
from cohortsift.outcomes import Continuous, Ordinal, RiskByHorizon, Scored, Survival, classes_of
from cohortsift.outcomes.base import headline_variance
from cohortsift.outcomes.survival.cox import proportionality_tests

R = json.loads((Path(__file__).parents[1] / "fixtures/from_r/outcomes.json").read_text())
PEOPLE = pd.DataFrame(R["people"])
TERMS, SCORES = PEOPLE[["a", "b"]].to_numpy(), PEOPLE[["score"]].to_numpy()
ONES, WEIGHTS = np.ones(len(PEOPLE)), PEOPLE["weight"].to_numpy()
LEVELS = Ordinal(PEOPLE["level"].to_numpy(), np.arange(4))
LINK = RiskByHorizon(horizons=[7.5], baseline_hazard=[0.5])


def survival(status="event"):
    return Survival(PEOPLE["time"].to_numpy(float), PEOPLE[status].to_numpy(), (3, 7.5))


def fit(outcome, weights):
    return next(ridge_path(TERMS, outcome, [0], weights))


def measured(outcome, weights=ONES):
    return {key: each[0] for key, each in outcome.measure(SCORES, LINK, weights[None]).items()}


@pytest.mark.parametrize(
    ("name", "status", "weights"),
    [("cox", "event", ONES), ("weighted_cox", "event", WEIGHTS), ("fine_gray", "status", ONES)],
)
def test_cox_coefficients_and_baseline_hazard(name, status, weights):
    found = fit(outcome := survival(status), weights)
    assert found.coefficients[:, 0] == pytest.approx(R[name]["coefficients"], abs=1e-6)
    link = outcome.link(found.scores(TERMS), weights)
    assert link.baseline_hazard == pytest.approx(R[name]["hazard"], abs=1e-6)


def test_the_test_of_proportional_hazards():
    found = proportionality_tests(survival().follow_up, TERMS, ["a", "b"])
    assert [each.p for each in found.values()] == pytest.approx(R["proportional"], abs=1e-4)


def test_every_survival_metric():
    predicted = PEOPLE["risk"].mean()
    # The intercept is the shift in the log odds that makes the risks add up to what was observed.
    found, outcome = measured(survival()), survival()
    known = outcome.follow_up.known_weights(7.5, ONES[None])[0]
    shifted = expit(logit(PEOPLE["risk"]) + found.pop("calibration_intercept"))
    assert np.average(shifted, weights=known) == pytest.approx(R["kaplan_meier"])
    assert found == pytest.approx(
        R["at_horizon"]
        | {"concordance": R["harrell"], "uno_concordance": R["uno"]}
        | {"observed_risk": R["kaplan_meier"], "predicted_risk": predicted}
        | {"observed_to_expected": R["kaplan_meier"] / predicted, "calibration_slope": R["slope"]}
    )


def test_survival_metrics_under_weights():
    found = measured(survival(), WEIGHTS)
    assert found["concordance"] == pytest.approx(R["weighted_harrell"])
    assert found["observed_risk"] == pytest.approx(R["weighted_kaplan_meier"])
    found = measured(survival(), np.ceil(WEIGHTS))
    assert {key: found[key] for key in ("auroc", "brier")} == pytest.approx(
        R["at_horizon_repeated"]
    )


def test_survival_metrics_with_a_competing_event():
    found = measured(outcome := survival("status"))
    assert {key: found[key] for key in ("auroc", "brier")} == pytest.approx(
        R["at_horizon_competing"]
    )
    assert found["observed_risk"] == pytest.approx(R["aalen_johansen"])
    assert outcome.follow_up.risk_by(7.5, ONES[None]) == pytest.approx(R["aalen_johansen"])


def test_the_variance_of_harrells_c_and_of_a_difference():
    assert headline_variance(Scored(survival(), SCORES, LINK)) == pytest.approx(
        R["harrell_variance"]
    )
    by_family = Scored(survival(), SCORES, LINK, PEOPLE["family"].to_numpy())
    assert headline_variance(by_family) == pytest.approx(R["harrell_variance_by_family"])
    assert survival().difference(SCORES, TERMS[:, 1:], None)[:2] == pytest.approx(R["difference"])


@pytest.mark.parametrize(("name", "weights"), [("odds", ONES), ("weighted_odds", WEIGHTS)])
def test_proportional_odds(name, weights):
    found = fit(LEVELS, weights)
    thresholds = LEVELS.link(found.scores(TERMS), weights).thresholds
    assert [*found.coefficients[:, 0], *thresholds] == pytest.approx(R[name], abs=2e-5)


def test_ordinal_metrics():
    scored = Scored(LEVELS, SCORES, LEVELS.link(SCORES, ONES))
    found = scored.measure()
    assert [found["concordance"][0], headline_variance(scored)] == pytest.approx(
        R["level_concordance"]
    )
    assert found["calibration_slope"][0] == pytest.approx(R["odds_slope"], abs=2e-5)


def test_least_squares_and_its_concordance():
    found = fit(outcome := Continuous(PEOPLE["number"].to_numpy(float)), WEIGHTS)
    assert [*found.intercept, *found.coefficients[:, 0]] == pytest.approx(
        R["weighted_least_squares"]
    )
    assert outcome.discrimination(SCORES, WEIGHTS[None]) == pytest.approx(R["number_concordance"])


def test_multinomial_probabilities():
    scores = fit(classes_of(PEOPLE["level"].to_numpy()), WEIGHTS).scores(TERMS[:5])
    np.testing.assert_allclose(softmax(scores, axis=1), R["multinomial"], atol=2e-5)
