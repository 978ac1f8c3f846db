"""One set of predictions for new people is appraised with no study behind it."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from cohortsift.appraisal.appraise import appraise
from cohortsift.appraisal.breakdown import Grouping
from cohortsift.appraisal.rivals import Comparator
from cohortsift.appraisal.sets import EXTERNAL, ScoredSet
from cohortsift.outcomes import Binary, Risk, RiskByHorizon, Survival

RANDOM = np.random.default_rng(0)
SCORE, NOISE = RANDOM.normal(size=(2, 900))
Y = (RANDOM.random(900) < expit(SCORE)).astype(np.intp)
SITES = {name: np.arange(900) % 3 == at for at, name in enumerate("ABC")}


def predicted(log_odds):
    people = ScoredSet.of(Binary(Y, np.arange(2)))
    return {EXTERNAL: people.tested([(log_odds[:, None], Risk(sample_prevalence=0.5))])}


def test_sites_are_judged_on_the_one_model_and_not_said_to_be_left_out():
    found = appraise(predicted(SCORE), min_count=5, sites=Grouping("site", EXTERNAL, SITES))
    expected = [roc_auc_score(Y[rows], SCORE[rows]) for rows in SITES.values()]
    assert found.tables["sites"]["auroc"].tolist() == pytest.approx(expected)
    assert found.sites.sentence.startswith("Each of 3 sites was judged by itself.")
    assert not found.miscalibration


def test_a_cut_off_finds_the_cases_above_it():
    table = appraise(predicted(SCORE), min_count=5).tables["cutoffs"].set_index("threshold")
    assert table.loc[0.5, "sensitivity"] == pytest.approx(np.mean(SCORE[Y == 1] >= 0))


def test_a_cut_off_that_calls_a_few_people_is_not_shown():
    three_high = predicted(np.where(np.arange(900) < 3, 3, SCORE.clip(max=0.2)))
    for min_count, highest in [(5, 0.5), (3, 0.7)]:
        found = appraise(three_high, min_count=min_count, round_risks=[0.3, 0.5, 0.7])
        assert found.tables["cutoffs"]["threshold"].max() == highest


def test_an_existing_score_is_compared_on_the_rows_that_have_it_with_no_joint_model():
    old, known = SCORE + 2 * NOISE, np.arange(900) < 600
    alone = {EXTERNAL: predicted(old)[EXTERNAL].within(known)}
    found = appraise(predicted(SCORE), min_count=5, comparators=[Comparator("old", alone, {})])
    (rival,) = found.rivals
    gap = roc_auc_score(Y[known], SCORE[known]) - roc_auc_score(Y[known], old[known])
    assert rival.difference[EXTERNAL][0] == pytest.approx(gap)
    assert "predict better than “old”" in rival.sentence and "add to" not in rival.sentence
    assert set(found.tables["net_benefit"]["model"]) == {"picks", "comparator"}


def test_the_subgroup_whose_risks_are_wrong_is_named():
    is_old = np.arange(900) < 120
    ages = Grouping("age", EXTERNAL, {"old": is_old, "young": ~is_old})
    found = appraise(predicted(SCORE - 1.5 * is_old), min_count=5, subgroups=[ages])
    assert found.miscalibration == ['The model is clearly miscalibrated in 1 subgroup: "age: old".']


def test_a_time_to_an_event_is_judged_at_the_horizon_of_the_model():
    time = np.random.default_rng(1).exponential(np.exp(-SCORE))
    link = RiskByHorizon(horizons=[0.5], baseline_hazard=[0.5])
    tested = ScoredSet.of(Survival(time, np.ones(900, np.intp))).tested([(SCORE[:, None], link)])
    assert tested.figures["auroc"].value == pytest.approx(roc_auc_score(time <= 0.5, SCORE))
    found = appraise({EXTERNAL: tested}, min_count=5)
    assert {"curves", "calibration", "cutoffs"} <= set(found.tables) and not found.miscalibration


def test_a_large_sets_intervals_are_for_everyone_though_a_share_is_resampled():
    """The Brier score is a mean over people, whose standard error has a formula."""
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1, 40_000)
    y = 1 * (rng.random(len(log_odds)) < expit(log_odds))
    tested = ScoredSet.of(Binary(y, np.arange(2))).tested(
        [(log_odds[:, None], Risk(sample_prevalence=0.3))]
    )
    errors = (expit(log_odds) - y) ** 2
    error = errors.std() / np.sqrt(len(y))
    value, low, high = tested.figures["brier"]
    assert value == pytest.approx(errors.mean())
    assert (value - low, high - value) == pytest.approx((1.96 * error,) * 2, rel=0.2)
