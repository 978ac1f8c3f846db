"""Scales and derived columns as candidates, in roles, as the outcome, and in new data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cohortsift as cs
from cohortsift import checks
from cohortsift.appraisal.short_form import Conversion
from cohortsift.report.bedside.calculator import card_of, short_form_card
from cohortsift.report.bedside.questions import Questionnaire
from cohortsift.report.bedside.xlsform import workbook, write_workbook
from cohortsift.report.contents import sections
from cohortsift.report.sections.methods import Methods
from cohortsift.settings import Settings
from cohortsift.study.prepare.study import read_candidates
from tests.report.xform import XForm

ITEMS = [f"q{at}" for at in range(1, 7)]
MADE = {
    "scales": {"mood": {"items": ["q*"], "reverse": ["q2", "q5"], "min_answered": 0.8}},
    "derive": {"bmi": "kg / (height / 100) ** 2"},
}


def by_hand(data):
    keyed = data[ITEMS].assign(q2=6 - data["q2"], q5=6 - data["q5"])
    mood = (6 * keyed.sum(axis=1) / keyed.count(axis=1)).where(keyed.count(axis=1) >= 5)
    return data.drop(columns=ITEMS).assign(mood=mood, bmi=data["kg"] / (data["height"] / 100) ** 2)


@pytest.fixture
def prepared(tmp_path):
    def prepare(data, outcome="ill", **options):
        data.to_csv(tmp_path / "data.csv", index=False)
        settings = Settings.of(data=tmp_path / "data.csv", outcome=outcome, **MADE | options)
        with checks.collecting(lambda check: None, settings.as_is):
            people, _, table = read_candidates(settings)
            return people, set(table.names), [e for e in checks.so_far() if e.level == "stop"]

    return prepare


@pytest.fixture(scope="module")
def run(answers_of, select):
    return select(answers_of(), k=2, points=True, external=answers_of(seed=1), **MADE)


def test_the_figures_and_predictions_are_those_of_columns_made_by_hand(run, answers_of, select):
    new = answers_of(seed=1)
    plain = select(by_hand(answers_of()), k=2, external=by_hand(new))
    assert set(run.selected["variable"]) == {"mood", "bmi"}
    for data in ("cross_validation", "external"):
        assert run.performance[data]["auroc"] == pytest.approx(plain.performance[data]["auroc"])
    expected = plain.predict(by_hand(new))["probability"]
    assert_allclose(run.predict(new.assign(bmi=0, mood=0))["probability"], expected, atol=1e-9)


def test_the_form_and_the_card_ask_for_the_inputs(run):
    asked = {each.coding.name: each for each in Questionnaire.of(run).questions}
    assert set(asked) == {*ITEMS, "kg", "height"}
    assert [each.code for each in asked["q2"].choices] == [1, 2, 3, 4, 5]
    workings = card_of(run)["workings"]
    assert "kg / (height / 100)^2" in workings["bmi"]
    assert "q1, q2, q3, q4, q5 and q6, counting q2 and q5 as 6 − the answer" in workings["mood"]


def test_the_run_tells_of_its_scales_and_stores_them_settled(run, answers_of):
    assert run.tables["scales"]["scale"].tolist() == ["mood"]
    assert run.tables["scales"]["alpha"][0] == cs.inspect(answers_of(), **MADE).scales["alpha"][0]
    assert "Its total was a candidate, and its items were not." in Methods(run).text
    assert 'We calculated "bmi" as kg / (height / 100)^2.' in Methods(run).text
    stored = run.settings.scales["mood"]
    assert (list(stored.items), stored.range) == (ITEMS, (1, 5))


def test_a_count_of_few_unscored_people_cannot_be_had_from_the_table(answers_of, select):
    data = answers_of(120, skipped=0)
    data.loc[:1, ["q1", "q2"]] = np.nan
    [row] = select(data, folds=2, **MADE).tables["scales"].to_dict("records")
    assert (row["unscored"], row["complete"][:7]) == ("<5", "116–119")
    assert row["mean"] == round(by_hand(data)["mood"].mean(), 1)


FAULTS = {
    "absent": (lambda data: data.drop(columns="q4").assign(mood=20), '"q4": not in the data'),
    "from 0": (lambda data: data.assign(**dict(data[ITEMS].sub(1).items())), '"q1"'),
    "reversed already": (lambda data: data.assign(q2=6 - data["q2"]), '"q2" runs against'),
    "in metres": (lambda data: data.assign(height=data["height"] / 100), '"height" lies outside'),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_new_data_that_lacks_an_input_or_codes_it_otherwise_is_refused(
    run, answers_of, select, fault
):
    changed, message = FAULTS[fault]
    new = changed(answers_of(seed=1))
    with pytest.raises(cs.InputError, match=message):
        run.predict(new)
    with pytest.raises(cs.InputError, match=message):
        select(answers_of(), k=2, external=new, **MADE)
    with pytest.raises(cs.InputError, match=message):
        cs.validate(run, new, jobs=1)
    if fault != "in metres":
        with pytest.raises(cs.InputError, match=message):
            select(answers_of(), "mood", external=new, **MADE)


def test_validate_asks_for_the_inputs_and_can_make_them(run, answers_of):
    new = answers_of(seed=1).assign(mood=0)
    new = new.assign(metres=new["height"] / 100).drop(columns="height")
    found = cs.validate(run, new, derive={"height": "100 * metres"}, update="slope", jobs=1)
    expected = run.performance["external"]["auroc"]
    assert found.performance["external"]["auroc"] == pytest.approx(expected)
    assert {"mood", "bmi"} <= set(found.tables["cohort"]["variable"])
    items = new[ITEMS].dropna() * [-1 if name in ("q2", "q5") else 1 for name in ITEMS]
    alpha = len(ITEMS) / (len(ITEMS) - 1) * (1 - items.var().sum() / items.sum(axis=1).var())
    assert [e.alpha for e in found.record.derived if e.name == "mood"] == [round(alpha, 2)]
    assert "counting q2 and q5" in card_of(found)["workings"]["mood"]
    assert found.predict(answers_of(20))["probability"].notna().all()
    with pytest.raises(cs.InputError, match=r"derive\.bmi: the model has its own"):
        cs.validate(run, new, derive={"bmi": "kg / metres ** 2"})


@pytest.mark.slow
@pytest.mark.parametrize("outcome", ["mood", {"sum": "q*", "reverse": ["q2", "q5"], "case": ">18"}])
def test_validate_scores_the_outcome_and_the_comparator_as_the_run_did(answers_of, select, outcome):
    old, new = (answers_of(150, seed).fillna({"q1": 9}) for seed in (0, 1))
    options = {"comparator": "bmi", "missing": "q1=9", "folds": 2, "external": new.assign(q7=1)}
    run = select(old, outcome, **MADE | options)
    found = cs.validate(run, options["external"], folds=2, jobs=1)
    key = run.record.headline.key
    assert found.performance["external"][key] == pytest.approx(run.performance["external"][key])
    assert "comparator:bmi" in found.record.comparisons
    with pytest.raises(cs.InputError, match='"q3" has answers outside the range'):
        cs.validate(run, new.assign(q3=new["q3"] - 1))


@pytest.mark.parametrize(
    ("options", "offered"),
    [
        ({}, {"mood"}),
        ({"include": "q*"}, {"mood", *ITEMS}),
        ({"exclude": "mood"}, {*ITEMS}),
        ({"comparator": "mood"}, {*ITEMS}),
        ({"force": "q1"}, {"mood", "q1"}),
    ],
)
def test_a_total_stands_in_the_place_of_its_items(answers_of, prepared, options, offered):
    assert prepared(answers_of(), **options)[1:] == (offered | {"kg", "height", "age", "bmi"}, [])


def test_whatever_is_made_from_the_outcome_or_its_items_is_no_candidate(answers_of, prepared):
    data = answers_of()
    scales = MADE["scales"] | {"half": {"items": ["q1", "q3"]}}
    derive = {
        "high": "mood > 20",
        "mix": "half * age",
        "sick_age": "ill * age",
        "aged": "sick_age + 1",
    }
    assert prepared(data, "high", scales=scales, derive=derive)[1] == {
        *("kg", "height", "age", "ill", "sick_age", "aged")
    }
    assert {"sick_age", "aged"}.isdisjoint(prepared(data, scales=scales, derive=derive)[1])
    for role in ("comparator", "confounders", "subgroup"):
        [stop] = prepared(data, "mood", scales=scales, **{role: "half"})[2]
        assert (stop.code, stop.columns) == ("leak", ("half",))
    assert [each.code for each in prepared(data, "mood", comparator="q1")[2]] == ["leak"]
    assert "aged" not in prepared(data, derive=derive, scales=scales, include="aged")[1]
    assert not prepared(data, "mood", scales=scales, comparator="half", include="mood")[2]


def test_what_is_made_from_an_excluded_column_is_asked_about(answers_of, prepared):
    data, derive = answers_of(), MADE["derive"] | {"heavy": "bmi > 30"}
    stops = prepared(data, exclude="kg", derive=derive)[2]
    assert [(e.code, *e.columns) for e in stops] == [("excluded-input", n) for n in derive]
    _, names, stops = prepared(data, exclude=["kg", *stops[0].remedies[0].settings["exclude"]])
    assert (names, stops) == ({"mood", "height", "age"}, [])
    for answer in ({"as_is": "excluded-input:bmi"}, {"include": "bmi"}):
        assert prepared(data, exclude="kg", **answer)[1:] == ({"mood", "height", "age", "bmi"}, [])


def test_a_code_in_an_excluded_item_still_stops(answers_of, prepared):
    data = answers_of().fillna({"q1": 99})
    [stop] = prepared(data, exclude="q*", include="mood")[2]
    assert (stop.code, stop.columns) == ("missing-codes", ("q1",))


def test_a_summed_outcome_may_have_the_name_of_a_column(answers_of, prepared):
    data = answers_of(skipped=0)
    outcome = {"name": "age", "sum": ["q1", "q3"]}
    people, names, _ = prepared(data, outcome, scales={}, derive={})
    assert_array_equal(people.outcome.y, data["q1"] + data["q3"])
    assert "age" in names


def test_an_outcomes_items_come_from_its_event_and_their_earlier_copies_may_predict(
    answers_of, prepared
):
    before, after = answers_of(80, skipped=0), answers_of(80, seed=1, skipped=0)
    events = [
        before.assign(redcap_event_name="base_arm_1"),
        after[ITEMS].assign(redcap_event_name="end_arm_1"),
    ]
    data = pd.concat(events).reset_index(names="record_id")
    scales = MADE["scales"] | {"before": {"items": ["q*@*"], "reverse": ["q[25]@*"]}}
    chosen = {"predictor_event": "base_arm_1", "outcome_event": "end_arm_1"}
    people, names, _ = prepared(data, "mood", scales=scales, **chosen)
    assert_array_equal(people.outcome.y, by_hand(after)["mood"])
    assert_array_equal(people.cohort.data["before"], by_hand(before)["mood"])
    assert "before" in names


def test_a_derived_event_is_read_from_a_persons_last_interval(answers_of, prepared):
    data = answers_of(60).assign(patient_id=range(60))
    rows = [data.assign(start=0, stop=5, ill=0), data.assign(start=5, stop=6 + data["age"])]
    derive = {"died": "ill == 1"}
    people = prepared(pd.concat(rows), "died", time=["start", "stop"], derive=derive)[0]
    assert people.outcome.counts()["events"] == data["ill"].sum()
    assert_array_equal(people.outcome.time, 6 + data["age"])


def test_a_baseline_of_a_change_makes_no_short_form(answers_of, select):
    run = select(answers_of(), "change", derive={"change": "kg - 10 * q3"}, include="q3", folds=2)
    assert "may be arithmetic" in run.summary["cautions"][0]
    assert "short form" not in Methods(run).text


def test_a_short_form_has_its_alpha_and_a_table_to_the_full_score(answers_of, select):
    data = answers_of(2000, skipped=0)
    run = select(data, "mood", include="mood", force=["q2", "q4"], k=2, **MADE)
    form, table = run.record.short_form, run.tables["short_form"].set_index("sum")
    r = -data["q2"].corr(data["q4"])
    assert (form.items, form.alpha) == (["q2", "q4"], pytest.approx(2 * r / (1 + r), abs=0.002))
    sums, full = 6 - data["q2"] + data["q4"], by_hand(data)["mood"]
    assert list(table.index) == list(range(2, 11))
    assert_allclose(table["full_score"], full.groupby(sums).mean(), atol=0.45)
    assert form.correlation == pytest.approx(sums.corr(full), abs=0.005)
    assert 0.93 < form.coverage < 0.97
    assert table["low"].min() >= 6
    assert table["high"].max() <= 30
    assert run.summary["derived"][0]["offered"] == "items"
    assert form.with_rest == pytest.approx(sums.corr(full - sums))
    assert f"shares no answer, is {form.with_rest:.2f}." in Methods(run).text
    assert "the picks are among" in run.summary["cautions"][0]
    assert "their p values test nothing" in sections(run)["Associations"][0]


WORDS = {1: "Never", 2: "Rarely", 3: "Sometimes", 4: "Often", 5: "Always"}


@pytest.mark.parametrize("words", [{}, WORDS])
def test_a_short_form_is_scored_alike_on_paper_and_in_a_form(answers_of, select, tmp_path, words):
    data = answers_of().replace(dict.fromkeys(ITEMS, words))
    scales = {"mood": MADE["scales"]["mood"] | {"range": [1, 5]}}
    run = select(data, "mood", include="mood", force=["q2", "q4"], k=2, folds=2, scales=scales)
    labels = list(words.values()) or [f"Answer {n}" for n in WORDS]
    assert dict(short_form_card(run)["items"]) == {
        "q2": list(zip(labels, "54321", strict=True)),
        "q4": list(zip(labels, "12345", strict=True)),
    }
    assert {*run.selected["higher_risk_with"]} == (
        {"answers towards “Never”", "answers towards “Always”"}
        if words
        else {"lower values", "higher values"}
    )
    form = Questionnaire.of(run)
    write_workbook(workbook(form, run.record, ""), tmp_path / "form.xlsx")
    codes = {name: [str(c.code) for c in each.choices] for name, each in form.asking.items()}
    filled_in = XForm(tmp_path / "form.xlsx").filled_in
    assert float(filled_in({"q2": codes["q2"][1], "q4": codes["q4"][2]})["short_form"]) == 4 + 3
    assert np.isnan(float(filled_in({"q2": codes["q2"][1], "q4": ""})["short_form"]))


def test_a_short_form_needs_its_length(answers_of):
    [stop] = cs.inspect(answers_of(), "mood", include="mood", wording=False, **MADE).stops
    assert [each.settings for each in stop.remedies[:2]] == [{"k": 2}, {"k": 3}]
    for given in ({"k": 2}, {"method": "threshold:f"}):
        assert not cs.inspect(
            answers_of(), "mood", include="mood", wording=False, **MADE | given
        ).stops


def test_the_table_of_scales_says_whom_it_leaves_out(answers_of, select):
    data = answers_of(120, skipped=0)
    data.loc[:9, ["q1", "q2"]] = np.nan
    table = sections(select(data, "mood", folds=2, **MADE))["Scales"][-2]
    assert "not the 10 rows with no outcome" in table.caption


def test_the_table_follows_a_scale_that_most_people_score_low_on():
    rng = np.random.default_rng(0)
    items = rng.binomial(3, rng.beta(0.6, 3, (6000, 1)), (6000, 9)).astype(float)
    sums, full = items[:, :2].sum(axis=1), items.sum(axis=1)
    given = Conversion.of(sums, full, np.ones(6000), (0, 21)).full_scores(sums)
    is_within = pd.Series((given["low"] <= full) & (full <= given["high"]))
    assert is_within.groupby(sums.clip(max=4)).mean().min() > 0.9
    # Given a beta's draws, the expected share is (a + successes) / (a + b + draws).
    assert_allclose(given["full_score"], sums + 21 * (0.6 + sums) / 9.6, atol=0.5)
