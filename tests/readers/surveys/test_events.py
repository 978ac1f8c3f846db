import pytest

from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers import read_cohort
from cohortsift.readers.rows.responses import arrange
from cohortsift.settings import ReadOptions

DICTIONARY = """
    field_name,form_name,field_type,field_label,select_choices_or_calculations
    record_id,a,text,Record,
    age,a,text,Age,
    pain,b,text,Pain,
    twice,b,calc,Twice the pain,[pain] * 2
    drug,c,yesno,Drug,
"""
VISITS = """
    record_id,redcap_event_name,age,pain,twice,drug
    1,year_arm_1,,6,12,1
    1,base_arm_1,50,2,4,
    2,base_arm_2,61,3,6,
    2,year_arm_2,,1,2,0
    3,base_arm_1,47,4,8,
    4,year_arm_1,,5,10,1
"""
EVENTS = """
    event_name,unique_event_name
    Before surgery,base_arm_1
    One year,year_arm_1
    Before surgery,base_arm_2
    One year,year_arm_2
"""
REPEATS = """
    record_id,redcap_repeat_instrument,redcap_repeat_instance,age,pain,twice,drug
    1,,,50,,,1
    1,b,2,,6,12,
    1,b,1,,2,4,
    2,,,61,,,0
"""


@pytest.fixture
def study(read, file):
    def study(text, outcome, **options):
        if options.pop("events", True):
            options["events"] = file(EVENTS, "events.csv")
        return arrange(read(text, DICTIONARY), outcome, ReadOptions.of(**options))

    return study


@pytest.mark.parametrize("names", [("base", "year"), ("Before surgery", "One year")])
def test_predictors_and_outcome_come_from_their_events_in_every_arm(study, values, names):
    cohort = study(VISITS, ["pain"], predictor_event=names[0], outcome_event=names[1])
    assert values(cohort, "record_id") == [1, 2, 3]
    assert values(cohort, "pain") == [6, 1, None]
    assert values(cohort, f"pain@{names[0]}") == [2, 3, 4]
    assert values(cohort, "twice") == [4, 6, 8]
    assert cohort.variable("twice").computed_from == ()
    assert cohort.set_aside["drug"] == "no answers"
    assert "Left out 1 person with no such event." in cohort.notes


def test_one_arm_and_one_event(study, values):
    cohort = study(VISITS, ["pain"], predictor_event="base_arm_1", outcome_event="base")
    assert values(cohort, "pain") == [2, 4]
    assert cohort.variable("twice").computed_from == ("pain",)
    assert not [name for name in cohort.variables if "@" in name]


def test_an_outcome_recorded_once_needs_no_event(study, values):
    assert values(study(VISITS, ["drug"], predictor_event="base"), "drug") == [1, 0, None]


@pytest.mark.parametrize(
    "new",
    [
        "record_id,redcap_event_name,age,pain,twice,drug\n9,base_arm_1,50,2,4,\n",
        "record_id,age,pain,twice,drug\n9,50,2,4,\n",
    ],
)
def test_new_people_have_the_outcomes_earlier_value_too(study, values, new):
    cohort = study(new, [], predictor_event="base")
    assert values(cohort, "pain@base") == [2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, '"year" and "base".*--predictor-event.*--responses keep'),
        ({"responses": "first"}, "--predictor-event"),
        ({"predictor_event": "base"}, "pass --outcome-event year"),
        ({"predictor_event": "bsae", "outcome_event": "year"}, 'Did you mean "base"'),
        ({"predictor_event": "year", "outcome_event": "base"}, '"year_arm_1" comes after'),
        ({"predictor_event": ["base", "year"], "outcome_event": "year"}, "--responses first"),
    ],
)
def test_an_open_or_wrong_choice_is_asked_about(study, options, message):
    with pytest.raises(InputError, match=message):
        study(VISITS, ["pain"], **options)


def test_order_is_unchecked_without_the_list_of_events(study):
    with pytest.warns(CohortsiftWarning, match="--events"):
        study(VISITS, ["pain"], predictor_event="base", outcome_event="year", events=False)


def test_repeats_are_merged_by_instance_or_kept(study, values):
    with pytest.raises(InputError, match='different answers to "pain"'):
        study(REPEATS, ["drug"])
    assert values(study(REPEATS, ["drug"], responses="first"), "pain") == [2, None]
    assert values(study(REPEATS, ["drug"], responses="last"), "pain") == [6, None]
    kept = study(REPEATS, ["drug"], responses="keep")
    assert values(kept, "record_id") == [1, 1, 2]
    assert values(kept, "age") == [50, 50, 61]
    assert values(kept, "pain") == [6, 2, None]


def test_partial_responses_in_a_plain_table(read, values):
    cohort = read("id,a,b\n1,Never,\n2,Often,4\n1,Always,5\n,Never,6\n,Often,7\n")
    assert arrange(cohort, ["b"], ReadOptions()) is cohort
    merged = arrange(cohort, ["b"], ReadOptions(responses="first"))
    assert values(merged, "a") == ["Never", "Often", "Never", "Often"]
    assert values(merged, "b") == [5, 4, 6, 7]
    assert merged.data["a"].cat.ordered


def test_a_real_longitudinal_project(shared, values):
    folder = shared / "formats/redcap_longitudinal"
    options = ReadOptions(
        events=folder / "event.csv",
        predictor_event="enrollment",
        outcome_event=["dose_1", "first_dose"],
    )
    cohort = read_cohort(folder / "data.csv", folder / "dictionary.csv")
    arranged = arrange(cohort, ["pmq1"], options)
    assert values(arranged, "study_id") == [100, 220, 304]
    assert arranged.data.loc[0, ["age", "pmq1"]].tolist() == [31, 2]
    assert arranged.data["pmq1"].notna().all()


def test_the_outcomes_event_may_be_among_the_predictors(study, values):
    options = {"predictor_event": ["base", "year"], "outcome_event": "year", "responses": "first"}
    cohort = study(VISITS, ["pain"], **options)
    assert values(cohort, "pain") == [6, 1, None, 5]
    assert values(cohort, "pain@base+year") == [2, 3, 4, None]
    assert cohort.variable("twice").computed_from == ("pain",)
