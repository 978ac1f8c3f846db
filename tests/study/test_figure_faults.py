"""Invented cohorts whose small folds and resamples leave the solver with no answer."""

import warnings

import numpy as np
import pytest

import cohortsift as cs
from cohortsift.errors import CohortsiftWarning
from cohortsift.outcomes.ordinal import Ordinal
from cohortsift.outcomes.slopes import calibration_slope


@pytest.fixture
def study(shared):
    def run(name, **options):
        with warnings.catch_warnings(record=True, action="always") as caught:
            data = shared / "faults/figures" / name / "data.csv"
            run = cs.select(data, "y", wording=False, jobs=1, **options)
        assert [each for each in caught if not issubclass(each.category, CohortsiftWarning)] == []
        return run

    return run


def test_a_resample_may_lack_a_rare_level(study):
    figures = study("ordinal_slope_rare_level", kind="ordinal").performance["cross_validation"]
    assert figures["concordance"] == pytest.approx(0.941, abs=5e-4)
    # The mean of the folds' own slopes is 1.02 (0.93 to 1.11). Folds this large hardly bias it.
    assert figures["calibration_slope"] == pytest.approx(1.02, abs=0.02)
    low, high = figures["calibration_slope_interval"]
    assert low < 1.02 < high and high - low == pytest.approx(1.11 - 0.93, rel=0.25)


def test_a_resample_may_be_separated(study):
    figures = study("ordinal_slope_separation", kind="ordinal").performance["cross_validation"]
    assert figures["concordance"] > 0.98


def test_only_the_separated_resample_has_no_slope():
    """Each of two scores has the odds 1 to 3 or 3 to 1, so the slope is log 3."""
    outcome, scores = Ordinal(np.array([0, 1, 0, 1]), np.arange(2)), np.array([-1.0, -1, 1, 1])
    weights = np.array([[3.0, 1, 1, 3], [4, 0, 0, 4]])
    slopes = calibration_slope(outcome, scores[:, None], weights)
    assert slopes == pytest.approx([np.log(3), np.nan], nan_ok=True)


def test_a_resample_may_draw_no_one_from_a_fold(study):
    run = study("raw_numpy_warning", time="t", include="a", hold_out=0.3, k=2, bootstraps=0)
    figures = run.performance["cross_validation"]
    low, high = figures["predicted_risk_interval"]
    assert low < figures["predicted_risk"] < high


def test_a_slope_has_no_upper_end_where_many_resamples_have_no_slope(study):
    options = {"method": "all", "confounders": "age", "hold_out": 0.25, "repeats": 1}
    run = study("slope_interval_misses_estimate", time="time", bootstraps=0, **options)
    slope, low, high = run.results.filter(like="hold_out_calibration_slope").iloc[-1]
    assert (slope, low) == pytest.approx((4.657, 2.022), abs=1e-3)
    assert np.isnan(high)
