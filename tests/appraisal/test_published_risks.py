"""An existing risk is judged as it stands, as well as recalibrated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import cohortsift as cs
from cohortsift.appraisal.rivals import as_published
from cohortsift.appraisal.sets import EXTERNAL, ScoredSet
from cohortsift.outcomes import Binary, Survival

RANDOM = np.random.default_rng(0)
SCORE = RANDOM.normal(size=400)
Y = (RANDOM.random(400) < expit(SCORE)).astype(np.intp)
CASES = {EXTERNAL: ScoredSet.of(Binary(Y, np.arange(2)))}


def test_the_report_gives_a_miscalibrated_risk_as_published(shared, tmp_path):
    file = shared / "faults/figures/comparator_calibration/data.csv"
    options = {"wording": False, "jobs": 1, "bootstraps": 0, "repeats": 1}
    cs.select(file, "y", k=2, comparator="old", out=tmp_path / "run", **options)
    data, table = pd.read_csv(file), pd.read_csv(tmp_path / "run/tables/performance.csv")
    value = table.set_index(["model", "metric"])["value"]
    slope = LogisticRegression(C=1e9, tol=1e-8).fit(logit(data[["old"]]), data["y"]).coef_.item()
    own = value["old, as published"]
    assert own["observed_to_expected"] == pytest.approx(data.y.mean() / data.old.mean(), abs=1e-3)
    assert own["calibration_slope"] == pytest.approx(slope, abs=1e-2)
    assert value["old, recalibrated", "observed_to_expected"] == pytest.approx(1, abs=0.02)
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert "as published, the risks are too high" in page and "risks as published" in page


@pytest.mark.parametrize("values", [SCORE, 100 * expit(SCORE), expit(-SCORE), 1.0 * (SCORE > 0)])
def test_points_flags_and_chances_of_survival_are_no_risks(values):
    assert as_published(CASES, {EXTERNAL: values}) is None


def test_a_risk_may_be_unknown_or_rounded_to_an_end():
    risks = np.where(np.arange(400) < 100, np.nan, expit(3 * SCORE).round(1))
    figures = as_published(CASES, {EXTERNAL: risks})[EXTERNAL].figures
    assert figures["brier"].value == pytest.approx(np.nanmean((risks - Y) ** 2), abs=1e-4)


def test_for_a_time_it_is_the_risk_by_the_first_horizon():
    time, risks = np.random.default_rng(1).exponential(np.exp(-SCORE)), expit(SCORE)
    sets = {EXTERNAL: ScoredSet.of(Survival(time, np.ones(400, np.intp), (0.5, 2)))}
    ratio = as_published(sets, {EXTERNAL: risks})[EXTERNAL].figures["observed_to_expected"]
    assert ratio.value == pytest.approx(np.mean(time <= 0.5) / risks.mean())
