"""Validating and updating a stored run, on simulated people unless a test says otherwise."""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import cohortsift as cs
from cohortsift import checks
from cohortsift.appraisal.case_mix import expected_headline
from cohortsift.appraisal.steps import steps_table
from cohortsift.outcomes import KINDS
from cohortsift.study.conclude.cohort_table import cohort_table
from cohortsift.study.validate.given import load_given
from cohortsift.study.validate.prepare import Validating, read_for
from cohortsift.study.validate.trials import Trials

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    """No test here judges the width of a bootstrap interval."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cohortsift.stats.sampling._MOST_DRAWS", 40)
        patch.setattr("cohortsift.appraisal.estimates._FOLD_DRAWS", 20)
        patch.setattr("cohortsift.appraisal.estimates._SLOPE_DRAWS", 20)
        yield


@cache
def stored(kind, format=3):
    return cs.load_run(FIXTURES / f"format_{format}" / kind)


def codes(run):
    return {each.code for each in run.record.checks if each.level == "caution"}


def validate(model, data, **options):
    return cs.validate(model, data, **{"repeats": 1, "folds": 2, "jobs": 1} | options)


def prepared(model, data, **options):
    """A validation's people and checks, with no figure worked out."""
    given = load_given(model)
    with checks.collecting(tell=lambda check: None) as found:
        study = Validating.of(given, *read_for(given, data, {"repeats": 1} | options))
        checks.settle()
    return study, " ".join(each.message for each in found)


def cases(model, data, **options):
    return prepared(model, data, **options)[0].people.outcome.y.sum()


def same_rows(ours, theirs, name):
    """The external rows of one of select's tables."""
    expected = theirs.tables[name].query("data == 'external'").reset_index(drop=True)
    pd.testing.assert_frame_equal(
        ours.tables[name].dropna(axis=1, how="all"),
        expected.dropna(axis=1, how="all"),
        check_dtype=False,
    )


@pytest.mark.parametrize(
    "kind",
    [pytest.param(each, marks=[pytest.mark.slow] * (not KINDS[each].has_risk)) for each in KINDS],
)
def test_it_gives_the_figures_of_external(kind, patients_of, select):
    (data, options), (new, _) = patients_of(kind, 150), patients_of(kind, 150, seed=1)
    new.loc[:9, "marker"] = None
    options |= {"kind": kind, "points": kind != "classes", "subgroup": ["smoker", "grey"]}
    run = select(data, "y", external=new, folds=2, **options)
    validated = validate(run, new)
    assert validated.performance == {"external": run.performance["external"]}
    for name in {"curves", "parts", "calibration", "cutoffs", "subgroups"} & run.tables.keys():
        same_rows(validated, run, name)
    for theirs in [run.record.comparisons["points"]["external"]] if options["points"] else ():
        assert validated.record.comparisons["points"]["external"].items() <= theirs.items()


def test_a_surveys_design_a_cut_off_and_a_published_risk_are_judged_as_by_external(people, select):
    def survey(seed):
        data = people(seed=seed).assign(w=np.tile([1, 3], 100), unit=np.arange(200) % 20)
        return data.assign(risk=expit((data["pain"] - 55) / 8).round(2))

    options = {"weight": "w", "psu": "unit", "comparator": "risk", "sensitivity": 0.8}
    run = select(survey(0), external=survey(1), folds=2, **options)
    validated = validate(run, survey(1))
    assert validated.performance == {"external": run.performance["external"]}
    same_rows(validated, run, "cutoffs")
    same_rows(validated, run, "stopping")
    updated = validate(run, survey(1), update="all").record
    assert updated.stopping.steps == run.record.stopping.steps
    assert updated.cutoff.threshold != run.record.cutoff.threshold
    (ours,), (theirs,) = validated.record.rivals, run.record.rivals
    assert ours.difference["external"] == pytest.approx(theirs.difference["external"])
    for key in ("auroc", "brier", "observed_to_expected", "calibration_slope"):
        assert ours.published["external"][key] == theirs.published["external"][key]
    assert 'had --weight "w"' in prepared(run, survey(1).drop(columns="w"))[1]


@pytest.mark.slow
def test_on_hip_fractures_it_gives_the_figures_of_external(shared, select):
    """78 external rows repeat development rows, which only select has to compare them with."""
    data, path = (shared / "studies/hip_fracture" / f"{name}.csv" for name in ("data", "external"))
    options = {"method": "guided", "k": 6, "folds": 2, "exclude": "Gender"}
    kept = select(data, "Mortality", external=path, as_is="same-people", **options)
    validated = validate(kept, path)
    assert validated.performance["external"] == kept.performance["external"]
    assert "found 78 rows of this file" in validated.record.cautions[0]
    keys = list(pd.read_csv(path).columns.drop(["Gender", "Mortality"]))
    ours = pd.read_csv(data)[keys].drop_duplicates()
    others = pd.read_csv(path).merge(ours, how="left", indicator=True).query("_merge != 'both'")
    run = select(data, "Mortality", external=path, **options)
    assert validate(run, others.iloc[:, :-1]).performance == {
        "external": run.performance["external"]
    }


@pytest.mark.parametrize("format", [pytest.param(2, marks=pytest.mark.slow), 3])
@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_run_of_each_kind_is_validated_and_updated(kind, format, patients_of):
    new = patients_of(kind, 150, seed=2)[0]
    new.loc[:9, "marker"] = None
    run = validate(stored(kind, format), new, update="all")
    key = run.record.headline.key
    assert list(run.performance) == ["cross_validation", "external"]
    assert all(
        each[key] > 0.4 if kind == "continuous" else each[key] > 0.65
        for each in run.performance.values()
    )
    assert abs(run.record.validation.expected - run.performance["external"][key]) < 0.12
    assert ("model_points" in run.models) == (kind != "classes")
    assert not run.predict(new).isna().any(axis=None)


@pytest.mark.parametrize("format", [1, 2, 3])
@pytest.mark.parametrize("command", ["select", "compare"])
def test_each_format_is_judged_by_its_own_predictions(command, format, pain):
    run, new = stored(command, format), pain
    validated, risks = validate(run, new, update="intercept"), run.predict(new)["probability"]
    brier = np.mean((risks - new["persistent_pain"]) ** 2)
    assert validated.performance["external"]["brier"] == pytest.approx(brier)
    updated = validated.predict(new)["probability"]
    assert updated.mean() == pytest.approx(new["persistent_pain"].mean(), abs=1e-6)
    assert np.ptp(logit(updated) - logit(risks)) < 1e-6


@pytest.fixture(scope="module")
def pain():
    names = pd.read_csv(FIXTURES / "format_3/new_people.csv").columns
    return cs.simulate_pain().data.iloc[300:500].filter([*names, "persistent_pain"])


def hospital(n, seed, shift=0, effects=(1, 0.7, -0.7), spread=1):
    """People with an outcome, and their true risks."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(0, spread, (n, 3)).round(2), columns=["a", "b", "c"])
    risks = expit(data @ effects - 0.8 + shift)
    return data.assign(ill=1 * (rng.random(n) < risks)), risks


@pytest.fixture(scope="module")
def built(select):
    return select(hospital(4000, 0)[0], folds=2, linear=True)


@pytest.mark.parametrize(
    ("change", "step"),
    [
        ({}, "none"),
        ({"shift": 1}, "intercept"),
        ({"effects": (0.4, 0.28, -0.28)}, "slope"),
        ({"effects": (1, -0.7, -0.7)}, "all"),
    ],
)
def test_it_recommends_the_step_that_undoes_the_change(change, step, built):
    data, risks = hospital(1500, 1, **change)
    run = validate(built, data, update=step if step != "none" else "all", folds=5)
    assert run.record.validation.recommended == step
    assert ("unsupported-update" in codes(run)) == (step == "none")
    assert (run.predict(data)["probability"] - risks).abs().mean() < 0.03


def test_an_update_does_not_hide_that_sites_differ(built):
    sites = [hospital(200, 2 + at, shift=at * 2)[0].assign(centre=at) for at in (-1, 1)]
    run = validate(built, pd.concat(sites), update="intercept", site="centre")
    assert "As given, the model is clearly miscalibrated in 2 sites" in " ".join(
        run.record.cautions
    )


def test_a_new_intercept_is_charged_for_being_estimated(built):
    """Where the model's level is right in the sample, a refitted one can only do worse."""
    data = hospital(200, 5)[0]
    level = validate(built, data, update="intercept")
    trials = Trials(prepared(level, data, repeats=20)[0])
    tried = trials.cross_validated("intercept", folds=trials.study.plain_folds)
    table = steps_table({"none": trials.as_given("model"), "intercept": tried})
    errors = table.set_index("update")["squared_error"]
    # In 5 folds it costs about (1 / 160 + 1 / 200) times the variance of one person's outcome.
    assert errors["intercept"] / errors["none"] - 1 == pytest.approx(0.011, abs=0.005)


def test_refitted_coefficients_lie_between_the_old_and_the_new_by_the_evidence(built):
    def kept_of_the_old(n):
        """From 0 at the new people's own estimate to 1 at the model's."""
        run = validate(built, hospital(n, 3, effects=(1, 0, -0.7))[0], update="all")
        two = pd.DataFrame({"a": 0, "b": [0, 1], "c": 0})
        old, new = (np.diff(logit(each.predict(two)["probability"]))[0] for each in (built, run))
        own = old * run.tables["effects_here"].set_index("variable").loc["b", "multiple"]
        return (new - own) / (old - own)

    assert 1 > kept_of_the_old(60) > 0.2 > 0.1 > kept_of_the_old(3000) > 0


def test_a_change_of_case_mix_is_told_from_a_change_of_effects(built):
    alike = validate(built, hospital(1500, 4, spread=0.5)[0])
    weaker = validate(built, hospital(1500, 4, effects=(0.5, 0.35, -0.35))[0])
    before = built.performance["cross_validation"]["auroc"]
    for run, expected, spread in [(alike, 0.68, 0.7), (weaker, before, 1.4)]:
        entry = run.record.validation
        assert run.performance["external"]["auroc"] == pytest.approx(0.68, abs=0.03)
        assert entry.expected == pytest.approx(expected, abs=0.015)
        assert (entry.origin.score_sd, entry.score_sd) == pytest.approx((1.4, spread), abs=0.11)
        assert "weaker-elsewhere" in codes(run)
    assert (alike.tables["effects_here"]["multiple_high"] > 1).all()
    assert (weaker.tables["effects_here"]["multiple_high"] < 1).all()


def test_an_update_learns_nothing_from_its_test_rows(select):
    """On noise, refitting 25 coefficients on everyone would seem to predict."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(700, 25)).round(2)).add_prefix("x")
    run = select(x[:500].assign(ill=1 * (x[:500].sum(axis=1) > 0)), k=25, folds=2, linear=True)
    updated = validate(run, x[500:].assign(ill=rng.integers(0, 2, 200)), update="all", folds=5)
    assert updated.performance["cross_validation"]["auroc"] < 0.56
    assert "chance" in codes(updated)


def test_a_skipped_answer_is_estimated_as_before_a_slope(patients_of):
    new = patients_of("binary", seed=3)[0]
    new.loc[::3, "age"] = None
    run, updated = stored("binary"), validate(stored("binary"), new, update="slope")
    update, scored = updated.record.validation.update, updated.predict(new)
    expected = update.shift[0] + update.slope * logit(run.predict(new)["probability"])
    np.testing.assert_allclose(logit(scored["probability"]), expected)
    assert "probability_low" not in scored
    assert "same-people" not in codes(updated)


def test_a_skewed_outcome_is_updated_on_its_own_scale(select):
    def costs(seed, times):
        data = hospital(500, seed)[0].drop(columns="ill")
        noise = np.random.default_rng(seed + 9).normal(0, 0.3, 500)
        return data.assign(cost=(times * np.exp(0.8 * data["a"] + noise)).round(1))

    run = select(costs(0, 100), "cost", folds=2)
    updated = validate(run, costs(1, 300), update="intercept")
    assert updated.models["model"].link.transform == "log"
    assert updated.record.validation.update.shift == pytest.approx([np.log(3)], abs=0.05)
    assert updated.performance["cross_validation"]["interval_coverage"] == pytest.approx(
        0.95, abs=0.03
    )


def test_the_models_own_people_are_no_validation(patients_of, select, tmp_path):
    data = patients_of("binary")[0]
    assert "same-people" in codes(validate(stored("binary"), data[::-1]))
    data.to_csv(path := tmp_path / "data.csv", index=False)
    updated = validate(select(path, "y", hold_out=0.2), data[:99], update="intercept")
    assert "same-people" in codes(validate(updated, path))


def test_a_model_is_not_updated_on_nearly_the_people_that_it_was_updated_on(patients_of):
    data = patients_of("binary", 400, seed=3)[0]
    updated = validate(stored("binary"), data, update="all")
    with pytest.raises(cs.Stopped, match="no cross-validation here can test an update"):
        validate(updated, data[3:], update="slope")
    assert "same-people" in codes(validate(updated, data[3:], update="slope", as_is="same-people"))


def test_the_expected_concordance_allows_for_censoring(tmp_path):
    """The model is right. With 4 in 5 censored, Harrell's C is 0.05 above that with none."""
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1.5, 3000).round(2)
    death, seen = rng.exponential(np.exp(-x)), rng.uniform(0.02, 0.25, 3000)
    data = pd.DataFrame({"x": x, "y": 1 * (death < seen), "t": np.minimum(death, seen)})
    text = 'kind = "survival"\nscore = "x"\nhorizon = 0.1\nbaseline_survival = 0.905'
    (path := tmp_path / "model.toml").write_text(text, "utf-8")
    (scored,) = Trials(prepared(path, data, outcome="y", time="t")[0]).as_given("model").folds
    found = scored.outcome.discrimination(scored.scores, np.ones((1, 3000)))[0]
    assert expected_headline(scored, None) == pytest.approx(found, abs=0.015)


class TestOutcome:
    @pytest.fixture(scope="class")
    @classmethod
    def run(cls, select):
        data = hospital(300, 0)[0]
        return select(cls.coded(data.assign(ill=data["ill"] + 1), "1, Alive | 2, Dead"), folds=2)

    @staticmethod
    def coded(data, choices):
        return cs.read_cohort(data, pd.DataFrame({"variable": ["ill"], "choices": [choices]}))

    def test_the_case_is_as_it_was_by_code_or_by_label(self, run):
        data = hospital(200, 1)[0]
        for answers in ({0: 1, 1: 2}, {0: "Alive", 1: "Dead"}):
            assert cases(run, data.assign(ill=data["ill"].map(answers))) == data["ill"].sum()
        turned = self.coded(data.assign(ill=2 - data["ill"]), "1, Dead | 2, Alive")
        assert cases(run, turned) == data["ill"].sum()

    def test_a_code_with_another_label_is_asked_about(self, run):
        data = hospital(200, 1)[0]
        cohort = self.coded(data.assign(ill=2 - data["ill"]), "1, Ward | 2, Home")
        with pytest.raises(cs.Stopped, match='2 means "Home" here, but meant "Dead"'):
            validate(run, cohort)
        assert cases(run, cohort, case=1) == data["ill"].sum()

    @pytest.mark.parametrize("kind", ["binary", "survival"])
    def test_1_beside_2_is_not_taken_for_the_1_beside_0(self, kind, patients_of):
        new = patients_of(kind, seed=1)[0]
        with pytest.raises(cs.Stopped, match="Say which are cases"):
            validate(stored(kind), moved := new.assign(y=new["y"] + 1))
        outcome = prepared(stored(kind), moved, case=2)[0].people.outcome
        assert list(outcome.status if kind == "survival" else outcome.y) == list(new["y"])

    def test_a_reversed_outcome_is_asked_about(self, built):
        data = hospital(200, 1)[0]
        data["ill"] = 1 - data["ill"]
        with pytest.raises(cs.Stopped, match="the wrong way round"):
            validate(built, data)
        assert cases(built, data, case=0) == 200 - data["ill"].sum()

    def test_a_third_answer_is_not_taken_for_a_control(self, run):
        data = hospital(200, 1)[0]
        with pytest.raises(cs.InputError, match="Say which are cases"):
            validate(run, data.assign(ill=np.where(data.index < 40, 3, data["ill"] + 1)))

    def test_the_user_may_name_another(self, run):
        data = hospital(200, 1)[0].rename(columns={"ill": "died"})
        assert cases(run, data, outcome="died") == data["died"].sum()

    def test_its_codes_for_no_answer_still_hold(self, select):
        data, new = (hospital(200, seed)[0] for seed in (0, 1))
        data.loc[:4, "ill"] = new.loc[:6, "ill"] = 9
        study = prepared(select(data, missing="ill=9", folds=2), new)[0]
        assert len(study.people.outcome) == 200 - 7

    def test_levels_keep_the_models_order_though_one_is_absent(self, patients_of):
        new = patients_of("ordinal", seed=1)[0].query("y != 'Rarely'")
        run = validate(stored("ordinal"), new)
        assert run.record.outcome.labels == ["Never", "Rarely", "Often", "Always"]
        assert run.performance["external"]["concordance"] > 0.7
        with pytest.raises(cs.InputError, match="Daily"):
            validate(stored("ordinal"), new.replace("Always", "Daily"))

    def test_follow_up_in_other_units_is_asked_about(self, patients_of):
        new = patients_of("survival", seed=1)[0]
        in_months = new.assign(days=new["days"] / 30).rename(columns={"days": "months"})
        for data, time in [(in_months, "months"), (in_months.rename(columns={"months": "t"}), "t")]:
            with pytest.raises(cs.Stopped, match="other units"):
                validate(stored("survival"), data, time=time)
        with pytest.raises(cs.Stopped, match="other units"):
            validate(stored("survival"), new.assign(days=new["days"] / 365))

    def test_a_short_follow_up_has_no_risks_to_judge_or_update(self, patients_of):
        new = patients_of("survival", seed=1)[0]
        is_cut = new["days"].rank(ascending=False).gt(2) & new["days"].gt(600)
        barely = new.assign(
            y=new["y"] * ~is_cut, days=new["days"].mask(is_cut, 600).clip(upper=730)
        )
        new = new.assign(y=new["y"] * (new["days"] <= 300), days=new["days"].clip(upper=300))
        assert "Fewer than 10 people are followed" in prepared(stored("survival"), barely)[1]
        run = validate(stored("survival"), new)
        assert run.performance["external"]["concordance"] > 0.7
        assert run.performance["external"]["brier"] is run.record.validation.recommended is None
        with pytest.raises(cs.InputError, match="follow-up as far"):
            validate(stored("survival"), new, update="intercept")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 3}, '"k" is for developing a model'),
        ({"update": "everything"}, "--update is 'everything'"),
        ({"kind": "continuous"}, "is for binary outcomes"),
        ({"points": True}, "--points makes one with --update"),
        ({"horizon": 5}, "--horizon is for a time to an event"),
        ({"site": "ill", "subgroup": "absent"}, '"absent" is not in the data'),
    ],
)
def test_what_cannot_be_done_is_refused(options, message, built):
    with pytest.raises(cs.InputError, match=message):
        validate(built, hospital(100, 1)[0], **options)


@pytest.mark.slow
def test_a_model_with_no_coefficients_takes_a_slope_but_no_more(compare, tmp_path, no_report):
    compare(hospital(200, 0)[0], classifiers=["tree"], out=tmp_path / "run")
    data = hospital(300, 1, shift=1)[0]
    with pytest.raises(cs.InputError, match="Use --update slope"):
        validate(tmp_path / "run", data, update="all")
    validate(tmp_path / "run", data, update="slope", out=tmp_path / "new")
    risks = cs.load_run(tmp_path / "new").predict(data)["probability"]
    assert risks.mean() == pytest.approx(data["ill"].mean(), abs=1e-5)
    with pytest.raises(cs.InputError, match="holds the model itself"):
        validate(tmp_path / "run", data, out=tmp_path / "run")


def test_an_updated_model_takes_the_values_that_were_declared_real(built):
    data = hospital(200, 1)[0]
    data["a"] += 20
    with pytest.raises(cs.Stopped, match="lies outside the range"):
        validate(built, data)
    updated = validate(built, data, update="intercept", as_is="out-of-range:a")
    assert updated.predict(data)["probability"].notna().all()


def test_the_runs_own_comparator_is_left_out_where_few_have_it(select):
    run, data = select(hospital(200, 0)[0], k=2, comparator="c", folds=2), hospital(200, 1)[0]
    assert prepared(run, data)[0].settings.comparator == ("c",)
    assert not prepared(run, data.assign(c=data["c"][:12]))[0].settings.comparator


def test_a_model_that_holds_patients_is_not_saved_by_its_validation(compare, tmp_path, no_report):
    run = compare(hospital(150, 0)[0], classifiers=["neighbours"])
    validate(run, hospital(100, 1)[0], update="intercept", out=tmp_path)
    assert (tmp_path / "model.json").exists()
    assert not (tmp_path / "model.skops").exists()


def test_too_few_cases_are_judged_but_update_nothing(built):
    data = hospital(200, 1)[0].sort_values("ill")
    data = data[: (data["ill"] == 0).sum() + 3]
    with pytest.raises(cs.InputError, match="would describe single people"):
        validate(built, data)
    run = validate(built, data, min_count=1, folds=5)
    assert (run.record.validation.recommended, "small-validation" in codes(run)) == (None, True)
    with pytest.raises(cs.InputError, match="only 3 cases"):
        validate(built, data, update="intercept", min_count=1, folds=5)


def test_a_class_of_a_few_people_shows_none_of_their_answers():
    cohort = cs.read_cohort(pd.DataFrame({"sex": ["F", "M"] * 10 + ["F", "F"]}))
    groups = {"viral": np.arange(22) < 20, "fungal": np.arange(22) >= 20}
    table = cohort_table(cohort, groups, ["sex"], min_count=5)
    assert (set(table["viral"]), set(table["fungal"])) == ({"10 (50%)"}, {"withheld"})


def test_a_model_as_given_keeps_its_card_and_tells_what_it_did_without(patients_of):
    run, new = stored("binary"), patients_of("binary", 60, seed=1)[0]
    found = validate(run, new.assign(marker=None))
    assert found.tables["totals"]["rare"].equals(run.tables["totals"]["rare"])
    assert found.record.points.within == run.record.points.within
    assert "unanswered" in codes(found)


def test_a_case_control_model_gets_risks_from_a_cohort(select):
    data = hospital(400, 0)[0]
    run = select(data.assign(ill=data["ill"].map({0: "control", 1: "case"})), folds=2)
    cohort = hospital(600, 1, shift=-1.5)[0]
    assert codes(validate(run, cohort)) & {"case-control", "miscalibrated"} == {"case-control"}
    scored = validate(run, cohort, update="intercept").predict(cohort)
    assert "relative_odds" not in scored
    assert scored["probability"].mean() == pytest.approx(cohort["ill"].mean())


def test_a_card_has_points_for_an_answer_that_nobody_here_gave(people, select):
    new = people(300, seed=1).query("site != 'south'")
    updated = validate(select(people(400)), new, update="all", points=True)
    points = updated.tables["points"].query("variable == 'site'")
    by_site = {
        site: n for sites, n in points[["answer", "points"]].values for site in sites.split("; ")
    }
    assert by_site["north"] > by_site["south"] + 2


@pytest.mark.slow
class TestFolder:
    @pytest.fixture(scope="class")
    @classmethod
    def folder(cls, tmp_path_factory, patients_of):
        folder = tmp_path_factory.mktemp("validation")
        for name, seed in [("second", 1), ("third", 2)]:
            data = patients_of("binary", 300, seed)[0].assign(unit=np.arange(300) % 3)
            data.assign(marker=data["marker"] - 1.2).to_csv(folder / f"{name}.csv", index=False)
        options = {
            "update": "intercept",
            "site": "unit",
            "comparator": "grey",
            "subgroup": "smoker",
        }
        validate(stored("binary").folder, folder / "second.csv", out=folder / "updated", **options)
        return folder

    def test_an_updated_run_says_where_it_came_from(self, folder):
        summary = json.loads((folder / "updated/run.json").read_text("utf-8"))
        old = json.loads((stored("binary").folder / "run.json").read_text("utf-8"))
        assert summary["validation"]["origin"]["sha256"] == old["checksums"]["model.json"]
        assert {"calculator.html", "points_card.html", "redcap_instrument.csv"} < {
            *summary["files"]
        }
        calculator = (folder / "updated/calculator.html").read_text("utf-8")
        assert re.search("simulated data on 240 people.*was updated on 300 people", calculator)
        assert "95% interval</dt>" not in calculator

    def test_its_page_says_nothing_of_a_development(self, folder):
        page = (folder / "updated/report.html").read_text("utf-8")
        text = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
        assert not re.findall(r"\bpick\w*|candidate|left out|selected and|inner fold", text)
        assert "Earlier: cases, n\xa0=\xa091" in text
        assert str(folder) not in page
        assert "The model comes from simulated data" in text
        assert not re.findall("do not exist|data are simulated|External data", text)

    def test_its_study_file_repeats_it(self, folder):
        run, again = (
            cs.load_run(folder / "updated"),
            cs.validate(study=folder / "updated/study.toml"),
        )
        assert again.performance == run.performance

    def test_it_is_validated_in_its_turn(self, folder, command, no_report):
        done = command(
            "validate", folder / "updated", folder / "third.csv", "--out", folder / "third"
        )
        assert done.status == 0
        assert "intercept was updated on 300 people" in done.out
        run = cs.load_run(folder / "third")
        assert run.models == cs.load_run(folder / "updated").models
        assert run.performance["external"]["observed_to_expected"] == pytest.approx(1, abs=0.2)
        assert load_given(run).origin.history[1].update


def test_a_stored_update_is_updated_again(patients_of):
    run = validate(stored("updated"), patients_of("binary", seed=3)[0], update="intercept")
    assert [each.update for each in run.record.validation.origin.history] == [None, "all"]
    # The stored update was for people whose ages were given as 8 years less.
    assert run.record.validation.update.shift[0] < 0
