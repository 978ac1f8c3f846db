"""New data whose names or codes are not the model's, on simulated people."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cohortsift as cs
from cohortsift import checks
from cohortsift.report.bedside.questions import Questionnaire
from cohortsift.study.validate.given import load_given
from cohortsift.study.validate.prepare import Validating, read_for

QUICK = {"folds": 2, "repeats": 1, "jobs": 1}


def ward(seed, n=160):
    """A quarter have 1 for sex."""
    rng = np.random.default_rng(seed)
    sex, age = (rng.random(n) < 0.25) * 1, rng.normal(70, 9, n).round(1)
    ill = rng.random(n) < expit(1.5 * sex + (age - 72) / 8)
    return pd.DataFrame({"sex": sex, "age": age, "ill": ill * 1})


NEW = ward(1)
TURNED = NEW.assign(sex=2 - NEW["sex"])


@pytest.fixture(scope="module")
def run(select):
    return select(ward(0), case=1, k=2, folds=2)


def prepared(run, data, **options):
    given = load_given(run)
    with checks.collecting(lambda check: None, options.get("as_is", ())) as found:
        study = Validating.of(given, *read_for(given, data, options))
        checks.settle()
    return study, found


def stop_of(work, *given, **options):
    with pytest.raises(cs.Stopped) as stopped:
        work(*given, **options)
    [stop] = stopped.value.checks
    return stop


def same_scores(run, data, **options):
    with pytest.warns(cs.CohortsiftWarning, match="the model"):
        scores = run.predict(data, **options)
    pd.testing.assert_frame_equal(scores, run.predict(NEW[: len(data)]))


def test_both_ways_round_are_offered_and_the_likelier_first(run):
    stop = stop_of(run.predict, TURNED)
    assert "Most people have 2 here, and most had 0 in training" in stop.message
    right, wrong = (each.settings for each in stop.remedies)
    same_scores(run, TURNED, **right)
    cautions = [c.message for c in prepared(run, TURNED, **wrong)[1] if c.level == "caution"]
    assert any("the right way round" in each for each in cautions)
    assert not [c for c in prepared(run, TURNED, **right)[1] if c.level == "caution"]


@pytest.mark.parametrize(
    ("sex", "recode"),
    [
        ({0: 1, 1: 0}, "sex:0=1,1=0"),
        ({0: 2, 1: 1}, "sex: 2 = 0"),
        ({0: "F", 1: "M"}, ["sex:f=0", "sex:M=1"]),
        ({0: "No, never", 1: ">=1"}, ["sex:No, never=0", "sex:>=1=1"]),
    ],
)
@pytest.mark.parametrize("n_rows", [1, len(NEW)])
def test_answers_are_recoded(run, sex, recode, n_rows):
    same_scores(run, NEW.assign(sex=NEW["sex"].map(sex))[:n_rows], recode=recode)


def test_labels_show_the_match(select):
    def labelled(data, choices):
        return cs.read_cohort(data, pd.DataFrame({"name": ["sex"], "choices": [choices]}))

    run = select(labelled(ward(0), "0, Female | 1, Male"), k=2, folds=2)
    cohort = labelled(NEW.assign(sex=NEW["sex"] + 1), "1, Female | 2, Male")
    [remedy] = stop_of(run.predict, cohort).remedies
    same_scores(run, cohort, **remedy.settings)


def test_a_renamed_column_is_matched_and_keeps_its_checks(run):
    renamed = TURNED.rename(columns={"age": "age_y", "sex": "Q1: gender"})
    recode = ["Q1: gender=sex", "sex:2=0"]
    [remedy] = stop_of(run.predict, renamed, recode=recode).remedies
    recode += remedy.settings["recode"]
    same_scores(run, renamed, recode=recode)
    same_scores(run, renamed.assign(age=renamed["age_y"] * 12), recode=recode)
    renamed.loc[:9, "age_y"] = 999
    assert stop_of(run.predict, renamed, recode=recode).code == "missing-codes"
    for name in ("age", "age_y"):
        with pytest.warns(cs.CohortsiftWarning):
            assert (
                run.predict(renamed, recode=recode, missing=f"{name}=999")["unanswered"].sum() == 10
            )


@pytest.mark.parametrize(
    ("recode", "words"),
    [("sex", "fits none"), ("gender:2=0", "fits none"), ("agee=age", 'Did you mean "age"')],
)
def test_a_slip_is_refused(run, recode, words):
    with pytest.raises(cs.InputError, match=words):
        run.predict(NEW, recode=recode)


def test_external_data_and_a_validation_are_recoded_alike(run, select):
    data = NEW.assign(sex=NEW["sex"] + 1)
    recode = {"recode": "sex:1=0,2=1"}
    with pytest.raises(cs.InputError, match="needs --external"):
        select(ward(0), k=2, folds=2, **recode)
    external = select(ward(0), k=2, folds=2, external=data, **recode)
    tested = cs.validate(run, data, **QUICK, **recode)
    assert tested.performance["external"] == external.performance["external"]
    assert '"sex" was recoded to match the model: 1 as 0 and 2 as 1.' in str(tested.record.checks)
    # The next patient from there has a 1, which the model would take for its own 1.
    again, as_is = stop_of(tested.predict, data.query("sex == 1")[:1]).remedies
    assert again.settings == {"recode": ["sex:1=0,2=1"]}
    assert len(tested.predict(NEW.query("sex == 1"), **as_is.settings))
    pd.testing.assert_frame_equal(tested.predict(NEW), run.predict(NEW))


def test_the_runs_case_is_not_used_for_other_codes(run):
    """With no signal in these people, their ranking could not give the fault away."""
    data = NEW.assign(ill=NEW["ill"].to_numpy()[::-1] + 1)
    for codes in ([0, 1], None):  # An earlier format has none.
        outcome = run.record.outcome.model_copy(update={"codes": codes})
        stored = type(run)(
            **vars(run) | {"record": run.record.model_copy(update={"outcome": outcome})}
        )
        stop = stop_of(prepared, stored, data)
        assert "coded 1 and 2 here, but 0 and 1" in stop.message
    assert run.record.outcome.codes == [0, 1]
    found = [
        prepared(run, data, **each.settings)[0].people.outcome.y.sum() for each in stop.remedies
    ]
    n_cases = NEW["ill"].sum()
    assert found == [n_cases, len(NEW) - n_cases, len(NEW) - n_cases]
    assert prepared(run, data, recode="ill:1=0,2=1")[0].people.outcome.y.sum() == n_cases


def test_nor_is_its_threshold_on_a_scale_that_starts_elsewhere(select):
    def graded(data, start):
        return data.assign(ill=start + 2 * data["ill"] + np.arange(len(data)) % 2)

    run = select(graded(ward(0), 0), case=">=2", k=2, folds=2)
    assert prepared(run, graded(NEW, 0))[0].people.outcome.y.sum() == NEW["ill"].sum()
    assert stop_of(prepared, run, graded(NEW, 1)).code == "other-coding"


@pytest.mark.parametrize("recode", ["sex:0=1;1=0", "sex:0=1 1=0", "sex:0=1,1=0,", "sex:0=1,1="])
def test_pairs_that_cannot_be_told_apart_are_refused(run, recode):
    """Each once left the answers as they were, or swapped only one."""
    with pytest.raises(cs.InputError, match="--recode"):
        run.predict(NEW, recode=recode)


def test_half_a_recoding_does_not_make_everyone_alike(run):
    stop = stop_of(run.predict, NEW.assign(sex=NEW["sex"] + 1), recode="sex:2=1")
    assert "the same answer" in stop.message
    with pytest.warns(cs.CohortsiftWarning):
        scores = run.predict(TURNED, recode="sex:2=1", **stop.remedies[0].settings)
    pd.testing.assert_frame_equal(scores, run.predict(NEW.assign(sex=1)))


def test_only_what_was_recoded_is_recorded(run):
    for recode, level, words in [
        ("sex:2=0,9=1", "mended", "model: 2 as 0."),
        (["sex:M=1", "sex:F=0"], "note", "not recoded"),
    ]:
        data = TURNED if level == "mended" else NEW
        [told] = (c for c in prepared(run, data, recode=recode)[1] if c.code == "other-coding")
        assert told.level == level and words in told.message


def with_grade(data):
    """With a grade from 0 to 2, and five impossible ages."""
    number = np.arange(len(data))
    return data.assign(grade=number % 3, age=data["age"].mask(number < 5, 45))


@pytest.fixture(scope="module")
def limited(select):
    return select(with_grade(ward(0)), k=3, folds=2, missing=["ag*<46", "grade>2", "grade=3"])


BLANKED = with_grade(NEW).assign(age=with_grade(NEW)["age"].where(lambda age: age >= 46))


@pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")
@pytest.mark.parametrize(
    ("change", "recode"),
    [
        (lambda data: data.rename(columns={"age": "years"}), "years=age"),
        (lambda data: data.rename(columns={"age": "AGE"}), ()),
        (cs.read_cohort, ()),
        (lambda data: data.assign(grade=data["grade"] + 1), "grade:1=0,2=1,3=2"),
        (lambda data: data.assign(age=data["age"].replace(45, "young")), "age:young=45"),
    ],
)
def test_the_runs_limits_and_codes_are_for_the_models_own_names_and_codes(limited, change, recode):
    expected = limited.predict(BLANKED)
    pd.testing.assert_frame_equal(limited.predict(change(with_grade(NEW)), recode=recode), expected)
    assert expected["unanswered"].sum() == (with_grade(NEW)["age"] < 46).sum() >= 5


@pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")
def test_an_updated_model_keeps_its_limits_and_says_whose_codes_it_takes(limited):
    data = with_grade(NEW).rename(columns={"age": "years"})
    data["grade"] = data["grade"].map({0: 1, 1: 0, 2: 2})
    recode = ["years=age", "grade:0=1,1=0"]
    updated = cs.validate(limited, data, update="intercept", recode=recode, **QUICK)
    assert stop_of(updated.predict, data, recode=recode[0]).columns == ("grade",)
    scores = (updated.predict(each, as_is="other-coding") for each in (with_grade(NEW), BLANKED))
    pd.testing.assert_frame_equal(*scores)
    hints = {name: each.hint for name, each in Questionnaire.of(updated).asking.items()}
    assert "give “1” for “0” and “0” for “1”." in hints["grade"] and "give" not in hints["sex"]


def test_a_formulas_inputs_are_recoded(tmp_path):
    formula = tmp_path / "formula.toml"
    formula.write_text('kind = "binary"\nscore = "1.5 * sex + (age - 72) / 8"\n')
    renamed, recode = TURNED.rename(columns={"sex": "gender"}), ["gender=sex", "sex:2=0"]
    study, _ = prepared(formula, renamed, outcome="ill", recode=recode)
    scores = study.models["model"].fitted.scores(study.tables["model"])
    np.testing.assert_allclose(scores[:, 0], 1.5 * NEW["sex"] + (NEW["age"] - 72) / 8)
