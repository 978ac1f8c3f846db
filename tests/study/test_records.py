"""Studies of long tables: nothing later matters, and the model remembers its recipe."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cohortsift as cs
from cohortsift.cohort import Table
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.report.sections.associations import linked
from cohortsift.selection.resampling import Resampled

OUTCOME, WINDOW = "kidney_injury", {"index_date": "operated", "look_back": 90}


def saved(folder, people, records):
    folder.mkdir(exist_ok=True)
    for name, frame in {"people": people, **records}.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return folder / "people.csv", [folder / f"{name}.csv" for name in records]


@pytest.fixture(scope="module")
def cohort():
    return cs.simulate_records(n_people=250)


@pytest.fixture(scope="module")
def files(cohort, tmp_path_factory):
    return saved(tmp_path_factory.mktemp("records"), cohort.data, cohort.records)


@pytest.fixture(scope="module")
def study(select):
    forced = ["Creatinine_highest", "Creatinine_count", "E11"]
    return lambda files, **more: select(
        files[0], OUTCOME, records=files[1], **WINDOW, **{"force": forced, "k": 4} | more
    )


@pytest.fixture(scope="module")
def run(study, files):
    return study(files)


def with_later_changed(cohort, seed):
    """Every record from the index day on gets another item, value, unit, wording and time."""
    rng, changed = np.random.default_rng(seed), {}
    operated = pd.to_datetime(cohort.data.set_index("patient_id")["operated"])
    ill = cohort.data.set_index("patient_id")[OUTCOME]
    choices = {
        "test": ["Creatinine", "CREATININE", "Sodium", "Troponin", "age"],
        "result": ["-1", "999", "positive", "<0,5", "1.234", "1,5", "", "7 kg"],
        "unit": ["mg/dL", "", "%"],
        "icd10": ["E11.9", "E11.65", "G35", "i10", "Z99"],
        "description": ["A", "Another wording"],
    }
    for name, frame in cohort.records.items():
        time = "taken" if name == "labs" else "date"
        days = (frame[time] - frame["patient_id"].map(operated)).dt.days
        frame = frame.copy()
        for column in choices.keys() & {*frame}:
            frame.loc[days >= 0, column] = rng.choice(choices[column], (days >= 0).sum())
        if name == "labs":
            telling = (days >= 0) & (frame["test"] == "Troponin")
            frame.loc[telling, "result"] = frame["patient_id"].map(ill).astype(str)
        frame.loc[days > 0, time] += pd.to_timedelta(rng.integers(0, 900, (days > 0).sum()), "D")
        changed[name] = frame
    return changed


def everything(run):
    record = {name: value for name, value in run.summary.items() if name != "inputs"}
    tables = {name: table.to_csv() for name, table in run.tables.items()}
    return json.dumps(record), tables, run.models["model"].model_dump_json()


@pytest.mark.parametrize("seed", range(2))
def test_nothing_after_the_index_date_changes_the_run(cohort, study, run, tmp_path, seed):
    changed = with_later_changed(cohort, seed)
    assert not changed["labs"].equals(cohort.records["labs"])
    assert everything(study(saved(tmp_path, cohort.data, changed))) == everything(run)


def test_an_earlier_record_does_change_it(cohort, study, run, tmp_path):
    labs = cohort.records["labs"]
    labs = labs.assign(
        result=labs["result"].mask((labs["test"] == "Creatinine") & (labs.index < 60), "140")
    )
    changed = study(saved(tmp_path, cohort.data, cohort.records | {"labs": labs}))
    assert everything(changed)[2] != everything(run)[2]


def test_with_no_index_date_the_study_stops(select, files):
    with pytest.raises(cs.Stopped, match="no index date"):
        select(files[0], OUTCOME, records=files[1])


def test_one_item_takes_one_place(run):
    variables = [each.variable for each in run.models["model"].variables]
    assert len({each.item or each.name for each in variables}) == 4 < len(variables)


def test_a_count_of_tests_gets_a_caution(run):
    (check,) = (each for each in run.record.checks if each.code == "ordered-test")
    assert (check.level, check.columns) == ("caution", ("Creatinine_count",))


def test_excluding_an_item_takes_its_summaries_and_its_stops(cohort, select, tmp_path):
    labs = cohort.records["labs"]
    labs = labs.assign(
        unit=labs["unit"].mask((labs["test"] == "Albumin") & (labs.index < 900), "g/dL")
    )
    people, records = saved(tmp_path, cohort.data, {"labs": labs})
    options = {"records": records, "wording": False, **WINDOW}
    assert [each.code for each in cs.inspect(people, OUTCOME, **options).stops] == ["mixed-units"]
    left_out = select(people, OUTCOME, exclude="Albumin", **options).tables["left_out"]
    assert left_out["variable"].str.startswith("Albumin_").sum() == 6


def test_a_saved_model_makes_its_own_summaries(cohort, run, files, tmp_path, no_report):
    loaded = cs.load_run(run.save(tmp_path / "run").folder)
    wide = cs.read_cohort(files[0], records=files[1], **WINDOW).data
    expected = loaded.predict(wide)["probability"]
    np.testing.assert_allclose(loaded.predict(files[0], records=files[1])["probability"], expected)

    # One person, under other headers, has too few records for any item to count as common.
    one = {name: frame.query("patient_id == 'SIM00003'") for name, frame in cohort.records.items()}
    people, records = saved(tmp_path, cohort.data[2:3].rename(columns={"operated": "seen"}), one)
    alone = loaded.predict(people, records=records, index_date="seen")["probability"]
    np.testing.assert_allclose(alone, expected[2:3])


def test_new_records_that_do_not_fit_are_never_scored_silently(cohort, run, files, tmp_path):
    with pytest.raises(InputError, match="--records"):
        run.predict(files[0])
    with pytest.raises(cs.Stopped, match='Nobody has a usable record for "E11"'):
        run.predict(files[0], records=files[1][:1])
    assert run.predict(files[0], records=files[1][:1], as_is=["absent-item"])["probability"].any()
    with pytest.warns(CohortsiftWarning, match='Nobody has a usable record of .*"E11"'):
        run.predict(cohort.data[:1], records=files[1][:1])
    with pytest.raises(InputError, match="look-back of 90 days"):
        run.predict(files[0], records=files[1], look_back=30)
    with pytest.raises(InputError, match="in another way"):
        run.predict(cs.read_cohort(files[0], records=files[1], index_date="operated"))
    labs = cohort.records["labs"].replace({"unit": {"µmol/L": "mg/L"}})
    people, records = saved(tmp_path, cohort.data, cohort.records | {"labs": labs})
    with pytest.raises(cs.Stopped, match="is in mg/L here"):
        run.predict(people, records=records)


def test_external_people_bring_their_own_records(study, files, tmp_path):
    other = cs.simulate_records(seed=1, n_people=150)
    people, records = saved(tmp_path, other.data, other.records)
    run = study(files, external=people, external_records=records)
    expected = roc_auc_score(
        other.data[OUTCOME], run.predict(people, records=records)["probability"]
    )
    assert run.performance["external"]["auroc"] == pytest.approx(expected)


def test_validate_takes_raw_records(run, tmp_path):
    other = cs.simulate_records(seed=2, n_people=120)
    people, records = saved(tmp_path, other.data, other.records)
    found = cs.validate(run, people, records=records, jobs=1, repeats=1)
    risks = run.predict(people, records=records)["probability"]
    expected = roc_auc_score(other.data[OUTCOME], risks)
    assert found.performance["external"]["auroc"] == pytest.approx(expected)


def test_a_long_table_has_its_outcome_among_the_items(people, select):
    wide = people().drop(columns="site").dropna()
    long = wide.melt("patient_id", var_name="item", value_name="value")
    ours, theirs = select(long), select(wide[sorted(wide, key=lambda name: name != "patient_id")])
    assert ours.performance["cross_validation"]["auroc"] == pytest.approx(
        theirs.performance["cross_validation"]["auroc"]
    )
    np.testing.assert_allclose(
        ours.predict(long[long["patient_id"] == "P0-1"])["probability"],
        theirs.predict(wide.query("patient_id == 'P0-1'"))["probability"],
    )


@pytest.mark.parametrize("outcome", [{"sum": "q*"}, {"any": "q*", "case": "3"}])
def test_a_pattern_for_the_outcome_fits_no_earlier_answer(select, outcome):
    rng = np.random.default_rng(0)
    answers = {day: pd.DataFrame(rng.integers(0, 4, (80, 3))).add_prefix("q") for day in (1, 20)}
    visits = [
        each.assign(id=each.index + 1, date=f"2021-06-{day:02}") for day, each in answers.items()
    ]
    long = pd.concat(visits).melt(["id", "date"], var_name="question", value_name="answer")
    run = select(long, outcome, index_date="2021-06-10", k=1, folds=2)
    if "sum" in outcome:
        assert run.record.data.mean == pytest.approx(answers[20].sum(axis=1).mean(), abs=0.05)
    else:
        assert run.record.data.cases == (answers[20] == 3).any(axis=1).sum()
    assert run.selected["variable"][0].endswith("_last")


def test_a_derived_column_is_made_from_new_records(study, files):
    run = study(files, derive={"rise": "Creatinine_highest - Creatinine_lowest"}, force="rise")
    wide = cs.read_cohort(files[0], records=files[1], **WINDOW).data
    raw = run.predict(files[0], records=files[1])
    np.testing.assert_allclose(raw["probability"], run.predict(wide)["probability"])


def test_records_may_be_in_memory(cohort, study, run, files):
    other = cs.simulate_records(seed=1, n_people=150)
    ours = study((files[0], cohort.records), external=other.data, external_records=other.records)
    assert ours.settings.data is None  # A study file could not repeat it.
    risks = ours.predict(other.data, records=[*other.records.values()])["probability"]
    np.testing.assert_allclose(risks, run.predict(other.data, records=other.records)["probability"])
    expected = pytest.approx(roc_auc_score(other.data[OUTCOME], risks))
    assert ours.performance["external"]["auroc"] == expected
    found = cs.validate(ours, other.data, records=other.records, jobs=1, repeats=1)
    assert found.performance["external"]["auroc"] == expected


def test_an_item_of_fewer_people_than_min_count_is_not_named(cohort, select):
    rare = cohort.data[["patient_id"]][:15].assign(drug="Zidovudine", date="2000-01-01")
    options = {"records": [rare, cohort.records["diagnoses"]], "index_date": "operated"}
    assert "Zidovudine" in str(everything(select(cohort.data, OUTCOME, **options)))
    masked = select(cohort.data, OUTCOME, min_count=20, **options)
    assert "Zidovudine" not in str(everything(masked))


def test_summaries_that_take_turns_are_a_steady_item():
    names = ["gcs_last", "gcs_low", "gcs_high", "age", "noise", "more_noise"]
    table = Table.of_cohort(
        cs.read_cohort(pd.DataFrame(np.random.default_rng(0).normal(size=(30, 6)), columns=names)),
        names,
    )
    by_column = Resampled.of_picks(table, [[0, 3], [1, 3], [0, 1, 3], [1, 3]])
    by_item = by_column.by_item(dict.fromkeys(names[:3], "gcs"))
    assert by_column.stability.index < by_item.stability.index == 1
    picks = by_item.stand_ins(["gcs_high", "age", "noise"])
    assert picks["frequency"].tolist() == [1, 1, 0] and not any(picks["stand_ins"])


def test_values_in_two_units_take_their_whole_item_with_them(cohort):
    labs = cohort.records["labs"].query("test == 'Creatinine'").drop(columns="unit")
    is_other = labs["patient_id"].str[-1] < "4"
    labs["result"] = pd.to_numeric(labs["result"]) / np.where(is_other, 88.4, 1)
    stops = cs.inspect(cohort.data, OUTCOME, records=labs, wording=False, **WINDOW).stops
    assert {each.remedies[0].settings["exclude"][0] for each in stops} == {"Creatinine"}


@pytest.mark.slow
def test_intensive_care_needs_no_preparation(shared):
    folder = shared / "studies/intensive_care"
    found = cs.inspect(
        folder / "people.csv", "In-hospital_death", records=folder / "records.csv.gz", wording=False
    )
    assert {name for each in found.stops for name in each.columns} <= {"SAPS-I"}
    records = pd.read_csv(folder / "records.csv.gz").query("Parameter == 'Weight' and Value != -1")
    lowest = records.groupby("RecordID")["Value"].min().reindex(found.cohort.data["RecordID"])
    np.testing.assert_allclose(found.cohort.data["Weight_lowest"], lowest)


def test_an_items_other_summaries_are_not_named_as_rivals_of_its_pick(run):
    names = ["Creatinine_highest", "Creatinine_mean", "Urea_mean"]
    groups = pd.DataFrame({"pick": names[0], "variable": names, "wording": "", "r2": [1, 0.9, 0.9]})
    tables = {"groups": groups, "selected": groups[:1]}
    [others] = linked(SimpleNamespace(tables=tables, models=run.models)).values()
    assert others["variable"].tolist() == ["Urea_mean"]
