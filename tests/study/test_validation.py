"""Sites, subgroups, comparators, cut-offs, survey weights and miscalibration, in whole studies."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import cohortsift as cs
from cohortsift.errors import InputError
from cohortsift.outcomes import KINDS
from cohortsift.report.figures.flowchart import flow_of_rows
from cohortsift.report.sections.methods import Methods


def simulate(n=400, seed=0, shift=0.0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        rng.normal(size=(n, 4)).round(3), columns=["marker", "noise", "hidden", "x"]
    )
    data["ill"] = (rng.random(n) < expit(1.2 * data["marker"] + data["hidden"] - 1 + shift)) * 1
    data["score"] = (20 + 5 * data.pop("hidden")).round()
    data["centre"] = rng.choice(["A", "B", "C"], n)
    return data.assign(age=rng.integers(20, 90, n), sex=rng.choice(["female", "male"], n))


@pytest.mark.parametrize("kind", KINDS)
def test_every_option_works_for_every_kind_and_is_reported(kind, patients_of, select, tmp_path):
    def with_design(seed):
        (data, options), rng = patients_of(kind, 300, seed), np.random.default_rng(seed)
        design = {
            "w": rng.uniform(1, 4, 300),
            "cluster": np.arange(300) % 12,
            "centre": np.arange(300) % 3,
        }
        return data.assign(**design, grey=data["grey"].mask(rng.random(300) < 0.2)), options

    (data, options), external = with_design(0), with_design(1)[0]
    options |= {"site": "centre", "subgroup": "smoker", "comparator": "grey", "external": external}
    options |= {"weight": "w", "psu": "cluster", "method": "guided", "folds": 3, "k": 1}
    options |= {"sensitivity": 0.8} if KINDS[kind].has_risk else {}
    select(data, "y", out=tmp_path, **options)
    run = cs.load_run(tmp_path)
    key, chance = run.record.headline.key, run.record.headline.chance
    assert len(run.tables["sites"]) == 3 and (run.tables["sites"][key] > chance).all()
    assert len(run.tables["subgroups"]) == 4 and (run.tables["subgroups"][key] > chance).all()
    assert set(run.record.rivals[0].added) == {"cross_validation", "external"}
    assert not {"w", "cluster", "centre", "grey"} & set(run.tables["evidence"]["variable"])
    assert ("predicted_case" in run.predict(external)) == KINDS[kind].has_risk
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(each in page for each in ("Sites", "Subgroups", "Existing scores", "TRIPOD+AI"))
    assert "stratified jackknife" in page


def test_a_plain_run_has_none_of_their_sections(select):
    run = select(simulate())
    assert not {"sites", "subgroups", "net_benefit"} & set(run.tables)
    assert not run.record.rivals
    assert "miscalibrated" not in {each.code for each in run.record.checks}


def test_a_sites_figure_is_that_of_external_validation_on_it(select):
    data = simulate()
    options = {"method": "guided", "k": 2, "linear": True}
    sites = select(data, site="centre", **options).tables["sites"].set_index("site")
    there = data.pop("centre") == "B"
    theirs = select(data[~there], external=data[there], **options).performance["external"]
    assert sites.loc["B", "auroc"] == pytest.approx(theirs["auroc"])
    assert sites.loc["B", ["auroc_low", "auroc_high"]].tolist() == pytest.approx(
        theirs["auroc_interval"]
    )


def test_a_variable_that_only_marks_sites_does_not_survive_leaving_them_out(select):
    rng, site = np.random.default_rng(0), np.arange(600) % 4
    data = pd.DataFrame({"machine": site + rng.normal(0, 0.1, 600), "noise": rng.normal(size=600)})
    run = select(
        data.assign(centre=site, ill=rng.random(600) < 0.1 + 0.25 * site), site="centre", k=1
    )
    assert run.performance["cross_validation"]["auroc"] > 0.7
    assert run.record.sites.summary["auroc"].mean[0] < 0.57
    assert any("left out of training" in each for each in run.record.cautions)


def test_a_site_without_cases_is_shown_and_a_small_one_masked(select):
    data = simulate()
    data.loc[data.index[data["ill"] == 0][:30], "centre"] = "D"
    data.loc[data.index[data["ill"] == 1][:3], "centre"] = "E"
    run = select(data, site="centre", subgroup="centre")
    tiny = "Other answers"
    for table, heading in [("sites", "site"), ("subgroups", "subgroup")]:
        found = run.tables[table].set_index(heading)
        assert found["note"][["D", tiny]].tolist() == ["no cases", "too few people"]
        assert found["auroc"].isna().tolist() == [False] * 3 + [True] * 2
        assert found["n_cases"][tiny] == "<5" and np.isnan(found["rows"][tiny])
        assert found["n_cases"].str.contains("–").sum() == 1
    assert run.record.sites.summary["auroc"].sites == 3


def test_subgroups_in_external_data_are_figures_of_its_own_rows(select):
    external = simulate(seed=1)
    run = select(simulate(), subgroup=["sex", "age"], external=external)
    found = run.tables["subgroups"].query("data == 'external'").set_index("subgroup")
    women = external["sex"] == "female"
    risks, ill = run.predict(external)["probability"][women], external["ill"][women]
    assert found.loc["female", "auroc"] == pytest.approx(roc_auc_score(ill, risks))
    assert found.loc["female", "observed_to_expected"] == pytest.approx(ill.sum() / risks.sum())
    assert found.query("variable == 'age'")["rows"].sum() == 400 and len(found) == 5


def test_a_subgroup_whose_risks_are_off_is_a_caution(select):
    data = pd.concat(
        [simulate(shift=-1).assign(sex="female"), simulate(seed=1, shift=1.5).assign(sex="male")]
    )
    run = select(data, subgroup="sex", exclude="sex")
    assert any("sex: female" in each for each in run.record.cautions)


@pytest.mark.parametrize("recode", [lambda s: s, lambda s: -s, lambda s: expit((s - 20) / 2)])
def test_a_comparator_keeps_its_own_auroc_on_the_rows_that_have_it(select, recode):
    data, external = simulate(), simulate(seed=1)
    external.loc[:99, "score"] = np.nan
    known = external[100:]
    own = roc_auc_score(known["ill"], known["score"])
    data, external = (each.assign(score=recode(each["score"])) for each in (data, external))
    run = select(data, comparator="score", external=external, k=1)
    assert run.record.comparisons["comparator:score"]["external"]["auroc"].value == pytest.approx(
        own
    )
    (rival,), ours = (
        run.record.rivals,
        roc_auc_score(known["ill"], run.predict(known)["probability"]),
    )
    assert rival.difference["external"][0] == pytest.approx(ours - own)
    assert "and add to it" in rival.sentence


def test_picks_that_repeat_the_score_or_the_confounders_add_nothing(select):
    data = (
        simulate().assign(copy=lambda rows: rows["marker"] + 0.1 * rows["x"]).drop(columns="score")
    )
    for options in ({"comparator": "marker"}, {"confounders": "marker"}):
        (rival,) = select(data, k=1, force="copy", **options).record.rivals
        assert "do not clearly add to" in rival.sentence


@pytest.mark.parametrize("method", ["guided", "top:r"])
def test_the_cutoff_reaches_its_sensitivity_in_new_people(select, method):
    new, reached = simulate(3000, seed=99), []
    for seed in range(5):
        run = select(simulate(seed=seed), sensitivity=0.9, method=method, k=1, folds=2)
        scored = run.predict(new)
        assert (
            scored["predicted_case"] == (scored["probability"] >= run.record.cutoff.threshold)
        ).all()
        reached.append(scored["predicted_case"][new["ill"] == 1].mean())
    assert np.mean(reached) == pytest.approx(0.9, abs=0.04)


def test_the_hold_out_has_no_part_in_the_cutoff_or_the_sites(select):
    from cohortsift.stats.splits import hold_out_split

    data = simulate()
    held = hold_out_split(data["ill"].to_numpy(), 0.3, seed=[0, 0])[1]
    spoilt = data.assign(marker=data["marker"].mask(data.index.isin(held), -data["marker"]))
    a, b = (select(each, sensitivity=0.8, site="centre", hold_out=0.3) for each in (data, spoilt))
    assert (
        a.record.cutoff.threshold == b.record.cutoff.threshold and a.record.sites == b.record.sites
    )
    assert a.performance["hold_out"]["recall"] > b.performance["hold_out"]["recall"]


@pytest.mark.parametrize("method", ["guided", "jmi", "top:r"])
def test_weights_decide_the_picks_and_the_risks_but_are_no_repeats(select, method):
    """Of the weight, 90% is on the rows in which ``x`` matters and cases are rare."""
    data, heavy = simulate(900).drop(columns="score"), np.arange(900) < 300
    data.loc[heavy, "ill"] = (
        np.random.default_rng(0).random(300) < expit(1.3 * data["x"][heavy] - 2.5)
    ) * 1
    options = {"method": method, "k": 1, "folds": 3}
    assert select(data, **options).selected["variable"][0] == "marker"
    a, b = (
        select(data.assign(w=np.where(heavy, 18, 1) * by), weight="w", **options)
        for by in (1, 1000.5)
    )
    assert a.selected["variable"][0] == "x"
    mean = np.average(data["ill"], weights=np.where(heavy, 18, 1))
    assert a.performance["cross_validation"]["prevalence"] == pytest.approx(mean)
    risk = np.average(a.predict(data)["probability"], weights=np.where(heavy, 18, 1))
    assert risk == pytest.approx(mean, abs=1e-4)
    assert a.results["cv_auroc_low"].tolist() == pytest.approx(b.results["cv_auroc_low"].tolist())


def test_folds_hold_whole_sampling_units(select):
    """Each unit has one outcome and its own mark, so only a split unit could be predicted."""
    rng, unit = np.random.default_rng(0), np.arange(800) // 20
    marks = pd.DataFrame(rng.normal(size=(40, 150))[unit] + rng.normal(0, 0.1, (800, 150)))
    data = marks.add_prefix("m").assign(ill=unit % 2, layer=unit // 4, cluster=unit % 4)
    whole = select(data, stratum="layer", psu="cluster", k=10).performance["cross_validation"]
    split = select(data, exclude=["layer", "cluster"], k=10).performance["cross_validation"]
    assert whole["auroc_interval"][0] < 0.5 < 0.85 < split["auroc"]


def test_rows_without_a_weight_are_counted(select):
    data = simulate().assign(w=[0] * 10 + [None] * 5 + [1.5, 2, 3, 4, 5] * 77)
    run = select(data, weight="w")
    assert (run.record.data.rows_read, run.record.data.rows) == (400, 385)
    assert "15 rows with no weight" in Methods(run).text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weight": "marker"}, "is negative in"),
        ({"weight": "sex"}, "must hold numbers"),
        ({"site": "sex"}, "takes 3 to 200 sites"),
        ({"site": "centr"}, "centre"),
        ({"comparator": "ill"}, "is the outcome"),
        ({"comparator": "score", "force": "score"}, "cannot be forced"),
        ({"group": "centre"}, "--site instead"),
        ({"group": "age", "psu": "centre"}, "lie in different"),
        ({"sensitivity": 90}, "less than 1"),
        ({"outcome": "marker", "sensitivity": 0.9}, "needs cases or an event"),
    ],
)
def test_what_makes_no_sense_is_refused(select, options, cause):
    with pytest.raises(InputError, match=cause):
        select(simulate(), **options)


def test_compare_takes_the_options_but_no_classifier_that_lacks_weights(compare):
    data = simulate().assign(w=np.resize([1, 2.5], 400))
    options = {"weight": "w", "site": "centre", "comparator": "score", "sensitivity": 0.8}
    run = compare(data, classifiers=["logistic", "bayes"], hold_out=0.2, **options)
    assert (
        set(run.tables["significance"]["test"]) == {"design-based"} and run.record.sites.sites == 3
    )
    with pytest.raises(InputError, match='"neighbours" cannot use --weight'):
        compare(data, classifiers=["neighbours"], weight="w")


def test_each_set_has_a_column_and_skewed_values_have_medians(select):
    data, external = (
        each.assign(crp=np.exp(2 * each["marker"]).round(3))
        for each in (simulate(), simulate(seed=1))
    )
    run = select(
        data.drop(columns="marker"),
        hold_out=0.25,
        external=external.drop(columns="sex"),
        k=1,
        force="crp",
    )
    table = run.tables["cohort"].set_index(["variable", "level"])
    assert list(table)[1:] == ["controls", "cases", "hold-out", "external data"]
    assert sum(run.record.data.described.values()) == 800
    theirs = table["external data"]
    assert (
        theirs["age", "Mean (SD)"] == f"{external['age'].mean():.1f} ({external['age'].std():.1f})"
    )
    assert theirs["crp", "Median (quartiles)"].startswith(f"{external['crp'].median():.1f} (")
    assert theirs["sex", "male"] == ""
    named = select(data, describe="centre", k=1).tables["cohort"]["variable"]
    assert named[0] == "centre" and "age" not in set(named)


def test_the_smooth_curve_follows_a_bent_truth(select):
    external = simulate(6000, seed=1)
    run = select(simulate(), exclude="score", k=1)
    risks = run.predict(external)["probability"]
    external["ill"] = (np.random.default_rng(0).random(6000) < risks**2) * 1
    curve = select(simulate(), exclude="score", k=1, external=external).tables["calibration"]
    curve = curve[curve["data"] == "external"]
    assert curve["y"].to_numpy() == pytest.approx(curve["x"].to_numpy() ** 2, abs=0.04)


def test_the_shared_external_case_is_a_caution_and_its_rows_are_counted(select, shared):
    folder = shared / "faults" / "studies"
    run = select(folder / "development.csv", "event", external=folder / "external.csv")
    assert "66% observed" in run.record.cautions[0]
    assert "162 rows with no outcome" in Methods(run).text
    assert "162 rows with no outcome" in [step.text for step in flow_of_rows(run)]


def test_repeated_rows_stay_together_or_stop(select, shared):
    path = shared / "faults/studies/doubled_rows.csv"
    data = select(path, "y").record.data
    assert data.people == len(pd.read_csv(path).filter(regex="^(?!.*id$)").drop_duplicates())
    assert data.people < data.rows
    with pytest.raises(InputError, match="mostly with another outcome"):
        select(path.with_name("same_rows_both_outcomes.csv"), "y")


def test_nhanes_has_the_weighted_risk_and_error_that_r_gives(select, shared):
    data = pd.read_csv(shared / "cohorts" / "nhanes_design" / "data.csv.gz")
    data = data[["survey_weight", "stratum", "psu", "diabetes", "age", "bmi"]].dropna(
        subset="diabetes"
    )
    run = select(data, "diabetes", weight="survey_weight", stratum="stratum", psu="psu", k=1)
    value, low, high = run.record.performance["cross_validation"]["prevalence"]
    # 62 units in 29 strata leave 33 degrees of freedom, for which t is 2.0345.
    assert (round(value, 3), round((high - low) / 2 / 2.0345, 4)) == (0.108, 0.0042)
    risks = run.predict(data)["probability"]
    assert round(np.average(risks, weights=data["survey_weight"]), 3) == 0.108
