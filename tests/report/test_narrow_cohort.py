"""A simulated cohort with fewer candidates than the default number of picks, and its test set."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import cohortsift as cs
from cohortsift.report.figures.flowchart import flow_of_variables
from cohortsift.report.sections import overview, tables
from cohortsift.report.sections.methods import Methods
from cohortsift.report.views import contenders

pytestmark = pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")


def ward(seed, n=300):
    """The marker varies over 10 times as much in the cases."""
    rng = np.random.default_rng(seed)
    age = rng.normal(70, 9, n).round(1)
    ill = rng.random(n) < expit((age - 80) / 8)
    marker = rng.lognormal(2 + 1.5 * ill, 0.5 + 0.5 * ill).round(2)
    return pd.DataFrame({"age": age, "marker": marker, "noise": rng.normal(size=n), "ill": ill * 1})


@pytest.fixture(scope="module")
def run(select):
    return select(ward(0), method="guided", k=None, folds=2, external=ward(1))


def test_keeping_them_all_is_no_warning_and_no_selection(run):
    assert len(run.selected) == 3
    assert "few-variables" not in {each.code for each in run.record.checks}
    assert "picks" not in " ".join(run.record.sample_size.sentences)
    assert "picks the few" not in Methods(run).text
    assert "All variables" not in contenders(run, "cross_validation")
    assert "not picked" not in str(flow_of_variables(run))
    keys = cs.figures.size_curve(run, Figure().gca()).get_legend_handles_labels()[1]
    assert "Ridge regression" in keys


def test_round_percentages_have_no_decimals(run):
    ax = cs.figures.decision_curve(run, Figure().gca())
    ax.set(xlim=(0, 0.3), ylim=(-0.02, 0.2))
    assert "10%" in [each.get_text() for each in ax.get_xticklabels()]
    assert "10" in [each.get_text() for each in ax.get_yticklabels()]


def test_the_methods_have_a_paragraph_for_each_step(run):
    first, *_, software = (each for each in str(Methods(run)).split("\n\n") if each[:3] == "We ")
    assert first.startswith("We analysed")
    assert "The final model" not in first
    assert software.startswith("We used cohortsift")


def test_a_row_of_the_cohort_table_has_one_number_of_decimals(run):
    for cells in run.tables["cohort"].iloc[:, 3:].to_numpy():
        assert len({len(cell.split()[0].partition(".")[2]) for cell in cells}) == 1


def test_a_centre_of_zero_is_shown_as_zero(run):
    table = tables.coefficients(run)
    assert (table.file, table.title) == ("tables/coefficients.csv", "The final model")
    cells = table.cells.set_index("Variable")
    assert cells.loc["marker", "x"].startswith("a curve")
    assert "-" not in cells.loc["marker", "x"]
    assert cells.loc["marker", "Centre"] == "0"


def test_one_sets_intervals_allow_for_the_share_of_cases(run):
    """The Brier score is a mean over people, so its standard error is theirs."""
    new = ward(1)
    errors = (run.predict(new, as_is="out-of-range")["probability"] - new["ill"]) ** 2
    low, high = run.performance["external"]["brier_interval"]
    assert high - low == pytest.approx(2 * 1.96 * errors.sem(), rel=0.12)
    low, high = run.performance["external"]["prevalence_interval"]
    assert high - low == pytest.approx(2 * 1.96 * new["ill"].sem(), rel=0.12)


def test_one_unusable_value_is_not_shown_as_a_larger_share(run):
    new = ward(1)
    new.loc[0, "noise"] = 60
    tested = cs.validate(run, new, folds=2, repeats=1, jobs=1)
    assert {each["variable"]: each["missing"] for each in overview.picks(tested)}[
        "noise"
    ] == "A few"
