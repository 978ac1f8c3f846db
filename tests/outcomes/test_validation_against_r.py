"""Survey designs, cut-offs, site summaries and sample sizes, held to fixtures/from_r."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

from cohortsift.appraisal.cutoffs import at_cutoff
from cohortsift.appraisal.sets import ScoredSet
from cohortsift.models.classifiers import ridge_path
from cohortsift.outcomes import Binary
from cohortsift.outcomes.binary import Risk
from cohortsift.stats import sample_size
from cohortsift.stats.intervals import random_effects
from cohortsift.stats.sampling import Survey

R = json.loads((Path(__file__).parents[1] / "fixtures/from_r/validation.json").read_text())
PEOPLE = pd.DataFrame(R["people"])
Y, WEIGHTS, STRATA = (PEOPLE[name].to_numpy() for name in ("y", "weight", "stratum"))
DESIGN = Survey(WEIGHTS / WEIGHTS.mean(), STRATA, 10 * STRATA + PEOPLE["psu"].to_numpy())
T = stats.t.ppf(0.975, R["freedom"])


def judged(survey=DESIGN, score="score", rows=PEOPLE):
    outcome, everyone = Binary(rows["y"].to_numpy(), np.arange(2)), np.arange(len(rows))
    predicted = rows[[score]].to_numpy(), Risk(sample_prevalence=0.3)
    return ScoredSet.of(outcome, None, survey, 0, everyone).tested([predicted])


def test_a_survey_has_the_figures_and_errors_of_the_survey_package():
    found = judged().figures
    for key, (value, error) in [("prevalence", R["share_by_jackknife"]), ("auroc", R["auroc"])]:
        margins = T * error / (value * (1 - value)) * np.array([0, -1, 1])
        assert found[key] == pytest.approx(expit(logit(value) + margins))
    ratio, error = R["ratio"]
    ends = ratio * np.exp(T * error / ratio * np.array([0, -1, 1]))
    assert found["observed_to_expected"] == pytest.approx(ends)
    assert found["calibration_slope"].value == pytest.approx(R["slope"])
    assert judged().difference(judged(score="other"))[:2] == pytest.approx(R["auroc_gap"])


def test_linearised_errors_are_those_of_svymean_also_in_a_domain():
    sampling, everyone = judged().sampling, np.arange(len(Y))
    for values, weights, key in [
        (Y, WEIGHTS, "share"),
        (PEOPLE["called"], WEIGHTS * Y, "sensitivity"),
    ]:
        mean = np.average(values, weights=weights)
        errors = sampling.errors(weights * (values - mean) / weights.sum(), everyone)
        assert (mean, np.linalg.norm(errors)) == pytest.approx(R[key])


def test_many_units_are_bootstrapped_to_about_the_same_error():
    twice = pd.concat([PEOPLE, PEOPLE])
    survey = Survey(np.tile(DESIGN.weights, 2), np.zeros(360, int), np.arange(360))
    value, low, high = judged(survey, rows=twice).figures["prevalence"]
    assert value == pytest.approx(R["weighted_only"][0])
    assert (high - low) / 3.92 == pytest.approx(R["weighted_only"][1], rel=0.12)


def test_a_weighted_fit_is_svyglms():
    (fit,) = ridge_path(PEOPLE[["a"]].to_numpy(), Binary(Y, np.arange(2)), [0], DESIGN.weights)
    assert [*fit.intercept, *fit.coefficients[0]] == pytest.approx(R["regression"])


def test_the_calibration_intercept_is_that_of_an_offset_with_a_robust_error():
    value, error = R["intercept"]
    margin = 1.959964 * error * np.sqrt(179 / 180)
    found = judged(None).figures["calibration_intercept"]
    assert found == pytest.approx((value, value - margin, value + margin))


def test_a_cutoff_has_wilsons_intervals_and_simels_for_its_ratios():
    tested, called = judged(None), PEOPLE["called"].to_numpy(bool)
    found = at_cutoff(tested, tested.outcome.risks(tested.folds[0]), called)
    (rejected, false), (missed, hit) = pd.crosstab(Y, called).to_numpy()
    assert found["sensitivity"] == pytest.approx((hit / (hit + missed), *R["wilson"]), abs=1e-5)
    assert found["ppv"].value == pytest.approx(hit / (hit + false))
    assert found["npv"].value == pytest.approx(rejected / (rejected + missed))
    for key, cases, controls in [("lr_positive", hit, false), ("lr_negative", missed, rejected)]:
        ratio = cases / (hit + missed) / (controls / (false + rejected))
        error = np.sqrt(1 / cases - 1 / (hit + missed) + 1 / controls - 1 / (false + rejected))
        assert found[key] == pytest.approx(ratio * np.exp(1.959964 * error * np.array([0, -1, 1])))


def test_the_summary_of_sites_is_metafors():
    sites = R["sites"]
    found = random_effects(np.array(sites["values"]), np.array(sites["variances"]))
    assert (*found[:3], found.tau) == pytest.approx((*sites["mean"], sites["tau"]), abs=1e-5)
    reach = stats.t.ppf(0.975, 3) * np.hypot(sites["tau"], sites["error"])
    assert found.new_high - found.mean == pytest.approx(reach, abs=1e-4)


def test_sites_that_agree_by_luck_keep_their_sampling_error():
    found = random_effects(np.ones(4), np.full(4, 0.04))
    assert found.high == pytest.approx(1 + stats.t.ppf(0.975, 3) * 0.1)


def test_rileys_criteria_are_pmsampsizes():
    assert list(sample_size.for_cases(24, 0.288, 0.174)[1:]) == R["for_cases"]
    assert list(sample_size.for_events(30, 0.12, 0.25)[1:3]) == R["for_events"][:2]
    assert list(sample_size.for_values(25, 0.2)[1:]) == R["for_values"]
    # The package rounds the R² that it supposes.
    assert sample_size.for_cases(300, 0, 0.3)[1:] == pytest.approx(
        R["for_cases_by_default"], rel=0.005
    )
