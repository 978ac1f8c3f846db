"""The first screen's all-clear claims only what no check and no figure denies."""

import math
from pathlib import Path

import pytest

import cohortsift as cs
from cohortsift.runs.cautions import all_clear, with_cautions
from cohortsift.runs.record import Record

STEADY = {"age": 0.9, "marker": 0.8}


@pytest.fixture(scope="module")
def changed():
    """A stored run with sound figures, but for those that are given."""
    summary = cs.load_run(Path(__file__).parents[1] / "fixtures/format_2/ordinal").summary

    def record(picks=STEADY, slope=(0.8, 1.2), needed=(100, 200)):
        figures = summary["performance"]["cross_validation"] | {"calibration_slope_interval": slope}
        size = {"r2": 0.3, "candidate_parameters": 8, "picked_parameters": 3, "sentences": []}
        size |= dict(zip(("needed_for_picks", "needed_for_candidates"), needed, strict=True))
        entries = {"checks": [], "performance": {"cross_validation": figures}, "sample_size": size}
        return with_cautions(Record(**summary | entries), picks)

    return record


def test_a_slope_that_is_surely_not_one_is_not_called_calibrated(changed):
    assert "miscalibration" in all_clear(changed(), STEADY)
    assert "miscalibration" not in all_clear(changed(slope=(1.05, 1.3)), STEADY)


@pytest.mark.parametrize(
    ("share", "is_clear", "is_caution"),
    [(0.8, True, False), (math.nan, True, False), (0.2, False, False), (0, False, True)],
)
def test_a_pick_that_was_seldom_chosen_is_not_called_stable(changed, share, is_clear, is_caution):
    record = changed(picks := STEADY | {"smoker": share})
    assert ("unstable picks" in all_clear(record, picks)) == is_clear
    assert any('"smoker"' in each for each in record.cautions) == is_caution


@pytest.mark.parametrize(
    ("needed", "levels"), [((100, 300), []), ((300, 900), ["note"]), ((301, 900), ["caution"])]
)
def test_a_cohort_of_300_that_is_too_small_is_called_exploratory(changed, needed, levels):
    checks = changed(needed=needed).checks
    assert [each.level for each in checks if each.code == "exploratory"] == levels
