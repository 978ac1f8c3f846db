"""Who is a row: repeating people, copies, the order of visits, and how the rows are counted."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.report.figures.flowchart import flow_of_rows
from cohortsift.report.sections.methods import Methods
from cohortsift.study.prepare.people.twins import copies_among


def visits(n=60, each=3, noise=0.3, seed=0):
    """Simulated people whose rows differ by noise. Gives the table and each row's person."""
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(n), each)
    labs = rng.normal(size=(n, 6))[person] + rng.normal(0, noise, (n * each, 6))
    data = pd.DataFrame(labs.round(2)).add_prefix("lab")
    return data.assign(y=rng.permutation(np.arange(n) % 2)[person]), person


def checks_of(data, code, **options):
    found = cs.inspect(data, "y", wording=False, **options)
    return [each for each in found.checks if each.code == code]


def levels(data, code, **options):
    return [each.level for each in checks_of(data, code, **options)]


@pytest.mark.parametrize(
    ("file", "outcome", "column", "n_people"),
    [
        ("repeated_person/data.csv", "y", "hospital_number", 80),
        ("geo_repeated_patient/series_matrix.txt", "response", "patient id", 30),
    ],
)
def test_a_repeating_id_is_grouped_by(shared, select, file, outcome, column, n_people):
    path = shared / "faults/defaults" / file
    run, told = select(path, outcome), select(path, outcome, group=column)
    assert (run.record.data.people, run.record.data.grouped_by) == (n_people, [column])
    assert run.performance == told.performance


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("NHS number", lambda p: 70_000 + 13 * p),
        ("Patientennummer", lambda p: 500 + 3 * p),
        ("dossier", lambda p: 412_000 + 977 * p),
        ("kod", lambda p: [f"K-{each}" for each in p]),
        ("nr", lambda p: p + 1),
    ],
)
@pytest.mark.parametrize("has_row_id", [False, True])
def test_the_person_is_found_under_any_name(name, write, has_row_id):
    data, person = visits()
    data.insert(0, name, write(person))
    data = data.sample(frac=1, random_state=0)
    if has_row_id:
        data.insert(0, "sample_id", np.arange(len(data)))
    (check,) = checks_of(data, "repeated-person")
    assert (check.level, check.columns) == ("mended", (name,))
    assert "180 rows are of 60 people" in check.message
    assert not checks_of(data, "repeated-person", **check.remedies[0].settings)


@pytest.mark.parametrize("name", ["NHS number", "dossier"])
def test_the_person_is_found_within_a_group(name):
    data, person = visits()
    data = data.assign(site=person % 12, **{name: 412_000 + 977 * person})
    (check,) = checks_of(data, "repeated-person", group="site")
    assert "180 rows are of 60 people" in check.message
    assert not checks_of(data.assign(born=1930 + person), "repeated-person", group=name)


def test_inspect_takes_external_data_that_is_a_frame():
    data = visits(60, 1)[0]
    assert not cs.inspect(data, "y", wording=False, external=data).stops


def test_numbers_that_start_again_at_each_site_stop():
    data, person = visits()
    data = data.assign(centre=person // 20, patient_no=person % 20 + 1)
    (check,) = checks_of(data, "which-person")
    assert not checks_of(data, "which-person", **check.remedies[0].settings)
    assert cs.read_cohort(data, **check.remedies[0].settings).id_columns == ("centre", "patient_no")
    swabs = data.drop(columns="centre").assign(site=["nose", "gut", "skin"] * 60, patient_no=person)
    assert not checks_of(swabs, "which-person")


@pytest.mark.parametrize("forms", [("P{}", "p{}", "P{}"), ("{}", "00{}", "{}")])
def test_an_id_in_two_spellings_stops(forms):
    data = visits()[0].assign(id=[form.format(at) for at in range(1, 61) for form in forms])
    assert levels(data, "which-person") == ["stop"]


@pytest.mark.parametrize("endings", [("_OD", "_OS"), ("-01", "-11"), ("a", "b")])
def test_samples_of_one_person_stop(endings):
    ids = [f"P{at}{ending}" for at in range(60) for ending in endings]
    assert levels(visits(each=2)[0].assign(sample_id=ids), "repeated-person") == ["stop"]
    assert not levels(visits(120, 1)[0].assign(sample_id=ids), "repeated-person")


@pytest.mark.parametrize("form", ["{} {}son", "{}.{}@example.org"])
def test_names_in_lower_case_and_addresses_are_set_aside(form):
    names = [form.format(a, b) for a in ("anna", "omar", "ivan") for b in ("erik", "nils", "jon")]
    sites = [f"{a} {b}" for a in ("left", "right", "both") for b in ("knee", "hip", "hand")]
    cohort = cs.read_cohort(visits()[0].assign(who=names * 20, joint=sites * 20))
    assert cohort.set_aside == {"who": "names"}


def test_ordinary_columns_are_not_taken_for_the_person():
    rng = np.random.default_rng(0)
    items = (rng.normal(size=(400, 1)) + rng.normal(0, 0.3, (400, 8))).round().clip(-2, 2) + 2
    data = pd.DataFrame(items).add_prefix("q")
    data = data.assign(
        total=items.sum(axis=1),
        age=rng.integers(20, 80, 400),
        hospital_number=rng.integers(1, 40, 400),
        patient=rng.integers(0, 2, 400),
        postcode=rng.integers(10_000, 10_150, 400),
        y=rng.integers(0, 2, 400),
    )
    assert not checks_of(data.sort_values("total"), "repeated-person")


def test_a_measurement_that_tells_people_apart_stops():
    data, person = visits()
    data["birth_weight"] = np.random.default_rng(0).permutation(2000)[person] + 2200
    (check,) = checks_of(data, "repeated-person")
    assert check.level == "stop"
    for remedy in check.remedies:
        assert not cs.inspect(data, "y", wording=False, **remedy.settings).stops


@pytest.mark.parametrize("other", [lambda p: 9000 + (p + np.arange(180) % 2) % 60, np.argsort])
def test_two_columns_that_could_be_the_person_stop(select, other):
    data, person = visits()
    data = data.assign(patient_id=other(person), mrn=70_000 + person)
    (check,) = checks_of(data, "which-person")
    assert check.level == "stop"
    for remedy in check.remedies:
        assert not cs.inspect(data, "y", wording=False, **remedy.settings).stops
    assert select(data, "y", ids=["mrn"]).record.data.grouped_by == ["mrn"]
    assert not checks_of(data.assign(patient_id=person), "which-person")


def test_an_id_that_is_written_once_is_filled_down(select):
    data, person = visits()
    data["id"] = pd.Series(person).mask(np.arange(180) % 3 > 0)
    assert levels(data, "blank-ids") == ["mended"]
    assert select(data, "y").record.data.people == 60
    strangers = visits(180, 1)[0].assign(id=data["id"])
    assert levels(strangers, "blank-ids") == ["stop"]
    assert levels(strangers, "blank-ids", as_is=["blank-ids"]) == ["note"]
    few = strangers.assign(id=pd.Series(range(180)).mask(np.arange(180) % 10 == 5))
    assert levels(few, "blank-ids") == ["caution"]


def test_copies_of_a_row_stay_together(select):
    once = visits(80, 1)[0]
    assert select(pd.concat([once, once]), "y").record.data.people == 80
    assert levels(pd.concat([once, once.assign(y=1 - once["y"])]), "repeated-rows") == ["stop"]


def test_people_with_no_symptom_are_no_copies():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.integers(0, 4, (200, 40)) * (np.arange(200) % 4 > 0)[:, None])
    assert not checks_of(data.add_prefix("q").assign(y=rng.integers(0, 2, 200)), "repeated-rows")


def test_sample_size_counts_people(shared, select):
    path = shared / "faults/defaults/rows_for_people/data.csv"
    record = select(path, "y", k=2).record
    n_cases = pd.read_csv(path).drop_duplicates("id")["y"].sum()
    assert any(f"only {n_cases} cases" in each for each in record.cautions)
    assert "is short of both" in record.sample_size.sentences[1]


def test_an_external_set_of_training_rows_is_no_test(shared, select):
    folder = shared / "faults/defaults/same_people_external"
    run = select(folder / "data.csv", "y", k=2, external=folder / "external.csv")
    assert "external" not in run.performance
    told = {each.level: each for each in run.record.checks if each.code == "same-people"}
    assert told["mended"].rows == 300
    assert "no external test" in told["caution"].message


@pytest.mark.parametrize("noise", [0, 0.2])
def test_our_own_people_leave_the_external_set(select, noise):
    """Either the very rows under other ids, or a later visit under the same id."""
    ours = visits(120, 1)[0].assign(id=np.arange(120))
    others = visits(70, 1, seed=1)[0].assign(id=np.arange(70) + 1000)
    again = ours[:40].assign(id=np.arange(40) + (0 if noise else 5000))
    again.iloc[:, :6] += np.random.default_rng(0).normal(0, noise, (40, 6)).round(2)
    run = select(ours, "y", external=pd.concat([again, others]))
    assert run.record.data.external.rows_left_out == {"also in the study's own data": 40}
    assert run.performance == select(ours, "y", external=others).performance
    assert "110 external rows read" in [step.text for step in flow_of_rows(run)]


def test_strangers_with_our_ids_or_coarse_answers_stay(select):
    ours, others = (visits(150, 1, seed=seed)[0].round().assign(id=range(150)) for seed in (0, 1))
    assert select(ours, "y", external=others).record.data.external.rows == 150


def test_the_last_answer_goes_by_the_date(shared, select):
    path = shared / "faults/defaults/newest_first/data.csv"
    newest = pd.read_csv(path).query("date == '2021-06-01'")
    run = select(path, "y", k=2, responses="last")
    assert run.performance == select(newest, "y", k=2).performance
    assert 'for each of 200 people, taking each question\'s last answer by "date"' in str(
        Methods(run)
    )
    assert run.record.data.rows_read == 400


def last_of(**columns):
    data = pd.DataFrame({"id": np.repeat(range(12), 2), "pain": [7, 3] * 12})
    as_is = columns.pop("as_is", [])
    data = data.assign(**{name: pair * 12 for name, pair in columns.items()})
    return cs.inspect(data, responses="last", as_is=as_is)


@pytest.mark.parametrize(
    ("columns", "pain"),
    [
        ({}, 3),
        ({"seen": ["01/03/2021", "25/02/2021"]}, 7),
        ({"seen": ["03/01/2021", "02/25/2021"]}, 7),
        ({"seen": ["01/02/2021", "02/01/2020"]}, 7),
        ({"seen": ["2 Jan 2021", None], "Visit": [2, 1]}, 7),
        ({"visit_date": [20210301, 20210225], "year": [2021, 2021]}, 7),
        ({"seen": ["2021年2月3日", "2019年11月25日"]}, 7),
        ({"seen": ["03-Feb-21", "25-Nov-68"]}, 7),
        ({"Visite": ["V10", "V2"]}, 7),
        ({"timepoint": ["Month 6", "Week 12"]}, 7),
        ({"visit": ["Follow-up", "Baseline"]}, 7),
        ({"visit": ["Visit 3", "Unscheduled 1"]}, 3),
        ({"visit": ["V2", "V1"], "seen": ["2020-01-01", "2021-01-01"]}, 3),
    ],
)
def test_any_date_or_visit_number_gives_the_order(columns, pain):
    assert set(last_of(**columns).cohort.data["pain"]) == {pain}


def test_an_order_that_is_open_stops():
    assert last_of(seen=["01/02/2021", "02/01/2021"]).stops[0].code == "row-order"
    dates = {"seen": ["2021-05-01", "2020-05-01"], "typed": ["2022-01-01", "2022-02-01"]}
    (check,) = last_of(**dates).stops
    by_each = [last_of(**dates, **remedy.settings).cohort for remedy in check.remedies]
    assert [each.data["pain"][0] for each in by_each] == [7, 3]


def test_dropped_rows_are_in_the_flow_and_the_methods(shared, select):
    run = select(shared / "faults/inputs/odk_rejected/data.csv", k=2)
    data = run.summary["data"]
    assert (data["rows_read"], data["rows"]) == (150, 110)
    assert data["rows_left_out"] == {"marked as rejected": 40}
    assert flow_of_rows(run)[1] == ("40 rows marked as rejected", True)
    assert "Left out 40 rows of data.csv marked as rejected" in str(Methods(run))


def test_the_methods_name_a_stop_that_was_answered(select):
    data = visits(180, 1)[0].assign(id=pd.Series(range(180)).mask(np.arange(180) % 2 > 0))
    methods = str(Methods(select(data, "y", as_is=["blank-ids"])))
    assert '90 of the 180 rows have no "id"' in methods
    assert "declared right as they are" in methods


def test_a_site_is_not_counted_as_one_person(select):
    data = visits(200, 1)[0].assign(site=np.arange(200) % 25)
    record = select(data, "y", group="site").record
    assert "from 200 rows, with 100 cases" in record.sample_size.sentences[0]


def test_intervals_are_joined_for_a_person_who_had_to_be_found():
    data, person = visits(each=2)
    is_second, cut = np.arange(120) % 2, 30 + 7 * person
    data = data.assign(
        hospital_number=412_000 + 977 * person,
        start=cut * is_second,
        stop=cut + 90 * is_second,
        y=data["y"] * is_second,
    )
    found = cs.inspect(data, "y", time=["start", "stop"], wording=False)
    assert "30 events and 30 censored" in found.outcome


@pytest.mark.parametrize("is_reversed", [False, True])
def test_the_rows_show_the_order_of_events(is_reversed):
    data, person = visits(each=2)
    events = ["baseline_arm_1", "month_12_arm_1"]
    data.insert(0, "redcap_event_name", events * 60)
    data.insert(0, "record_id", person + 1)
    before, after = events[::-1] if is_reversed else events
    chosen = {"predictor_event": before, "outcome_event": after}
    assert levels(data, "event-order", **chosen) == ["stop" if is_reversed else "note"]


@pytest.mark.parametrize("kind", ["binary", "continuous", "ordinal", "survival"])
def test_a_calibration_group_has_ten_people(select, kind):
    data, person = visits(30, 10, noise=0.001)
    data, rng = data.assign(id=person, site=person % 6), np.random.default_rng(1)
    options = {"kind": kind, "group": "site", "folds": 3}
    if kind == "survival":
        data["months"], options["time"] = rng.uniform(1, 60, 30)[person], "months"
    elif kind != "binary":
        data["y"] = (np.arange(30) % 3 if kind == "ordinal" else rng.normal(size=30))[person]
    curves = select(data, "y", **options).tables["curves"]
    groups = curves[curves["curve"].isin(["calibration", "observed"])]
    assert 1 <= len(groups) <= 3 * (2 if kind == "ordinal" else 1)


def test_the_card_stars_totals_that_few_people_had(select):
    data, person = visits(40, 10, noise=0)
    data = data.assign(id=person, y=(data["lab0"] + data["lab1"] > 0).astype(int))
    run = select(data, "y", points=True)
    totals = run.tables["totals"].set_index("points")
    # Each total that is not starred has ten people at or above it, and ten at or below.
    seen = run.predict(data.drop_duplicates("id"))["points"]
    assert list(totals["rare"]) == [min(sum(seen <= t), sum(seen >= t)) < 10 for t in totals.index]


@pytest.mark.parametrize("change", [np.round, lambda ages: ages + 1])
def test_our_rows_are_known_with_one_column_changed(change):
    rng = np.random.default_rng(0)
    ours, new = rng.normal(size=(2, 120, 5)).round(2)
    assert not copies_among(new, ours, np.arange(120)).any()
    new[:30] = np.column_stack([change(ours[:30, 0]), ours[:30, 1:]])
    assert list(np.flatnonzero(copies_among(new, ours, np.arange(120)))) == list(range(30))
    ours, new = rng.integers(0, 4, (2, 120, 5)).astype(float)
    assert not copies_among(new, ours, np.arange(120)).any()
