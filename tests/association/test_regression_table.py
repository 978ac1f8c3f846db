"""tables/regression.csv against R's own fits, and what a forced variable is spared."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from cohortsift.appraisal.ledger import Ledger
from cohortsift.association.regression import log_p_of
from cohortsift.cli.summary import show_findings
from cohortsift.cohort import Persons
from cohortsift.report.sections import associations
from cohortsift.report.sections.methods import Methods
from cohortsift.report.sections.regression import section

pytestmark = pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")

FROM_R = Path(__file__).parents[1] / "fixtures" / "from_r"
R = pd.read_csv(FROM_R / "regression.csv").groupby(["fit", "ind"])["values"].agg(list)
DATA = pd.read_csv(FROM_R / "associations.csv").assign(zone=lambda d: (d["family"] - 1) // 20)
KINDS = {"grade": {"kind": "ordinal"}, "died": {"time": "days"}}
QUICK = {"folds": 2, "inner_folds": 2}


@pytest.fixture(scope="module")
def study(select):
    def run(outcome, picks=("marker", "platelets", "ward"), **options):
        options = {"confounders": ["age", "site"]} | KINDS.get(outcome, {}) | options
        roles = [
            options[each] for each in ("time", "group", "weight", "stratum") if each in options
        ]
        data = DATA[[outcome, *picks, *options["confounders"], *roles]]
        return select(data, outcome, k=len(picks), force=picks, **QUICK | options)

    return run


def assert_as_in_r(run, key):
    for column, theirs in R[key].items():
        assert list(run.tables["regression"][column]) == pytest.approx(theirs, rel=1e-3), column


@pytest.mark.parametrize("outcome", ["ill", "score", "grade", "died"])
def test_each_kind_is_fitted_as_r_does_on_the_complete_cases(outcome, study):
    run = study(outcome)
    table = run.tables["regression"]
    assert_as_in_r(run, outcome)
    assert list(table["per"]) == [
        "1 unit",
        "10000 units",
        "north against east",
        "west against east",
    ]
    assert outcome == "grade" or "275 of the 300 people" in next(section(run))
    if outcome != "score":
        low = np.exp(R[outcome]["estimate"] - 1.959964 * np.array(R[outcome]["standard_error"]))
        assert list(table[f"{run.record.kind.effect}_low"]) == pytest.approx(low, rel=1e-3)


@pytest.mark.parametrize("outcome", ["ill", "died"])
def test_groups_get_a_sandwich(outcome, study):
    assert_as_in_r(study(outcome, group="family"), f"{outcome}_in_groups")


def test_a_design_is_allowed_for_as_by_the_survey_package(study):
    assert_as_in_r(study("ill", group="family", weight="weight", stratum="zone"), "survey")


def test_separation_gets_firths_estimates_and_logistfs_profile_intervals(study):
    run = study("ill", ("marker", "platelets", "ward", "rare"), min_count=1)
    assert set(run.tables["regression"]["test"]) == {"Firth, profile"}
    assert_as_in_r(run, "firth")
    assert "profile likelihood intervals" in [*section(run)][1].caption


def test_in_groups_firths_intervals_are_said_to_be_walds(study):
    run = study("ill", ("marker", "rare"), group="family", min_count=1)
    assert set(run.tables["regression"]["test"]) == {"Firth"}
    assert "Wald intervals" in [*section(run)][1].caption


@pytest.mark.slow
def test_each_class_is_set_against_the_rest(study):
    table = (run := study("site", confounders=[])).tables["regression"]
    assert "logistic regression for each class against the rest" in next(section(run))
    alone = study("site", confounders=[], case="b").tables["regression"]
    assert list(table.query("`class` == 'b'")["estimate"]) == pytest.approx(list(alone["estimate"]))


def test_a_pick_that_follows_from_the_others_has_a_reason_in_place_of_a_figure(select):
    data = DATA[["ill", "age", "weight"]].assign(total=DATA["age"] + 5 * DATA["weight"])
    table = select(data, force=["age", "weight", "total"], **QUICK).tables["regression"]
    without = select(data.drop(columns="total"), force=["age", "weight"], k=2, **QUICK)
    assert list(table["note"].fillna("")) == ["", "", "follows from the others"]
    assert list(table["estimate"][:2]) == pytest.approx(
        list(without.tables["regression"]["estimate"])
    )
    assert table.iloc[2][["estimate", "odds_ratio", "p"]].isna().all()


def test_there_are_fewer_terms_than_events_and_a_forced_one_comes_first(select):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 20))).add_prefix("x")
    run = select(data.assign(ill=np.arange(80) < 8), method="all", force="x19", **QUICK)
    table = run.tables["regression"]
    assert list(table["note"].isna()) == [True] * 7 + [False] * 13
    assert table["variable"][0] == "x19"
    assert np.isfinite(table["odds_ratio_high"][:7]).all()
    assert "under 10 cases for each term" in next(section(run))


def trial(n=300):
    """Simulated: a treatment with a modest effect, among candidates that are noise."""
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(n, 30))).add_prefix("x").assign(treated=np.arange(n) % 2)
    return data.assign(ill=1 * (rng.logistic(size=n) > 0.6 * data["treated"]))


@pytest.mark.parametrize("method", ["guided", "top:r"])
def test_a_forced_treatment_is_not_shrunk_nor_its_p_adjusted(method, select):
    data = trial()
    run = select(data, method=method, force="treated", k=2, **QUICK)
    crude = np.diff(logit(data.groupby("treated")["ill"].mean()))[0]
    both = pd.concat([data.head(1).assign(treated=arm) for arm in (0, 1)])
    in_model = np.diff(logit(run.predict(both)["probability"]))[0]
    drawn = run.tables["effects"].query("variable == 'treated'")["effect"]
    assert in_model == pytest.approx(crude, rel=0.05)
    assert np.diff(drawn)[0] == pytest.approx(in_model)
    table = run.tables["associations"].set_index("variable")
    assert table.loc["treated", "p_adjusted"] == table.loc["treated", "p"]
    p = table["p"].drop("treated").sort_values()
    assert table["p_adjusted"][p.index[0]] == pytest.approx((p * 30 / np.arange(1, 31)).min())


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["continuous", "ordinal", "survival", "classes"])
def test_a_forced_variable_alone_has_its_plain_effect_in_every_kind(kind, patients_of, select):
    data, options = patients_of(kind)
    options |= {"method": "guided", "force": "smoker", "k": 1, "linear": True}
    run = select(data, "y", **options | QUICK)
    (term,) = run.models["model"].variables[0].terms
    plain = run.tables["regression"]["estimate"][0]
    ours = np.ravel(term.coefficient)[0] / term.scale
    if kind == "classes":  # Its log odds ratios are those of the table of counts.
        plain = np.diff(np.diff(np.log(pd.crosstab(data["smoker"], data["y"])), axis=0))[0]
        ours = np.diff(term.coefficient) / term.scale
    assert ours == pytest.approx(plain, rel=0.02)


def test_a_forced_answer_that_only_cases_gave_stays_finite(select):
    data = trial().assign(flag=0)
    data.loc[data.index[data["ill"] == 1][:3], "flag"] = 1
    run = select(data, method="guided", force="flag", k=2, **QUICK)
    assert 0.6 < run.predict(data.head(1).assign(flag=1))["probability"].item() < 0.97
    row = run.tables["regression"].iloc[0]
    assert row[["estimate", "standard_error", "odds_ratio", "p"]].isna().all()  # It would give 3.


def test_the_ledger_hides_an_overlap_that_would_follow_by_subtraction():
    people = np.arange(100)
    lacks_a, lacks_b = people < 12, (people >= 10) & (people < 20)
    ledger = Ledger([lacks_a, lacks_b], [], Persons(people, 5))
    assert ledger.split(lacks_a | lacks_b) == ("18–21", "79–82")  # 12 + 10 − 20 lack both.
    assert ledger.split(people < 3) == ("<5", "96–99")


def test_no_candidates_rows_give_away_how_few_people_lack_it(select):
    data = trial()[["ill", "treated", "x0", "x1", "x2"]].assign(person=np.arange(300) // 3)
    data.loc[:5, "x0"] = data.loc[:14, "x1"] = np.nan  # Two people, and five.
    run = select(data, force="treated", k=1, group="person", **QUICK)
    np.testing.assert_array_equal(run.tables["associations"]["rows"], [300, np.nan, 285, 300])


def test_no_total_gives_away_how_few_cases_lack_a_pick(select):
    data = trial()[["ill", "x0", "x1"]]
    for outcome, count in [(0, 11), (1, 2)]:
        data.loc[data.index[data["ill"] == outcome][:count], "x0"] = np.nan
    run = select(data, k=2, **QUICK)
    assert run.record.regression.rows == "285–288"
    assert np.isnan(run.tables["associations"]["rows"][0])


def test_a_withheld_figure_is_named_with_its_reason_and_a_remedy_that_works(select):
    data = trial()[["ill", "x0", "x1"]].assign(flag=0)
    for outcome, count in [(0, 2), (1, 20)]:
        data.loc[data.index[data["ill"] == outcome][:count], "flag"] = 1
    words, table = section(select(data, k=3, **QUICK))
    assert 'withholds the figure for "flag", as it could give away a count of under 5' in words
    assert table.cells.set_index("Variable").loc["flag", "Odds ratio"] == "withheld"
    words, table = section(select(data, k=3, min_count=1, **QUICK))
    assert "withh" not in words + table.cells.to_string()
    assert "Selection inflates" not in words  # Every candidate is in it.


@pytest.mark.parametrize(("n_times", "is_shown"), [(1000, True), (1, False)])
def test_a_hazard_ratio_hides_few_survivors_only_if_it_is_a_ratio_of_counts(
    n_times, is_shown, select
):
    data = trial()[["ill", "x0", "x1"]].assign(flag=0)
    data["days"] = np.random.default_rng(0).integers(n_times, size=len(data)) + 2 - data["ill"]
    for outcome, count in [(0, 2), (1, 20)]:
        data.loc[data.index[data["ill"] == outcome][:count], "flag"] = 1
    run = select(data, time="days", horizon=[data["days"].median()], k=3, **QUICK)
    assert "flag" in run.masking.names
    assert run.tables["regression"]["hazard_ratio"].notna().all() == is_shown


def test_a_measurement_with_a_few_gaps_is_not_rounded_and_a_tiny_p_is_as_journals_write_it(select):
    data = trial()[["ill", "x0", "x1"]]
    data["x0"] += 2 * data["ill"]
    data.loc[:1, ["x0", "x1"]] = np.nan
    run = select(data, k=2, **QUICK)
    cells = [*associations.section(run)][1].cells.set_index("Variable")
    exact = run.tables["associations"].set_index("variable").loc["x1"]
    assert cells.loc["x1", "Odds ratio"].startswith(f"{exact['odds_ratio']:.2f} (")
    assert cells.loc["x0", "p"] == [*section(run)][1].cells["p"][0] == "<0.001"


@pytest.mark.filterwarnings("error")
def test_an_exact_fit_has_a_p_of_0_and_does_not_overflow():
    log_p = log_p_of(np.array([1e300, -1e300, 0]), 100.0)
    assert list(np.exp(log_p)) == pytest.approx([0, 0, 1])


def test_the_terminal_says_whom_the_table_leaves_out_and_what_brings_them_in(select, capsys):
    data = trial()[["ill", "x0", "x1"]]
    data.loc[:99, "x0"] = np.nan
    show_findings(select(data, k=2, **QUICK))
    said = " ".join(capsys.readouterr().out.split())
    assert "200 of the 300 people. To use everyone, pass --imputations 10" in said
    assert select(data, k=2, imputations=2, **QUICK).record.regression.rows == 300


def test_a_planned_model_claims_no_selection_and_no_stability(select):
    data = trial()[["ill", "treated", "x0", "x1"]]
    run = select(data, method="guided", force=["treated", "x0"], k=2, bootstraps=5, **QUICK)
    text = Methods(run).text
    assert "2 variables, all named beforehand" in text
    assert "with preparation, tuning and fitting redone" in text
    assert run.record.stability is None
