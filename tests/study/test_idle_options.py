"""An option is called idle only where the study gives the same results without it."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs

QUICK = {"outcome": "ill", "wording": False, "bootstraps": 0, "inner_folds": 2, "jobs": 1}
SMALL = {"k": 2, "folds": 2, "repeats": 1}
FOR_CRITERIA = {"impute": True, "bins": 2, "correct_bias": False}
FOR_GENOTYPES = {"hla_fields": 1, "carriers": True, "same_strand": True}
FOR_GENOTYPES |= {"min_frequency": 0.4, "min_call_rate": 0.99, "min_quality": 0.9}
FLAT = {"methods": ["threshold:f"], "classifiers": ["logistic"], "tuning": "flat", "hold_out": 0.3}
FLAGS = {"correct_bias": "--no-bias-correction", "k": "-k", "sizes": "--size"}


def letters(texts):
    return [[1 + text.count(each) for each in "aeinost"] for text in texts]


@pytest.fixture
def data(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        rng.normal(size=(100, 5)).round(2), columns=["pain", "mood", "sleep", "age", "weight_kg"]
    )
    frame["ill"] = (frame["pain"] + frame["mood"] + rng.normal(size=100) > 0).astype(int)
    frame.loc[::4, "mood"] = np.nan
    monkeypatch.chdir(tmp_path)
    frame.to_csv("data.csv", index=False)
    (tmp_path / "priors.csv").write_text("variable,expert\npain,0\nmood,1\nsleep,9\nage,5\n")
    (tmp_path / "glossary.csv").write_text("term,meaning\nkg,kilograms\n")
    (tmp_path / "events.csv").write_text("event_name,unique_event_name\nFirst,first_arm_1\n")
    (tmp_path / "labels.sas7bcat").touch()
    return frame


def studied(cohort="data.csv", **options):
    return (cs.compare if "methods" in options else cs.select)(cohort, **QUICK | options)


def idle_in(run):
    checks = [each for each in run.summary["checks"] if each["code"] == "idle-option"]
    assert all(each["level"] == "note" for each in checks)
    return {each["message"].partition(" does nothing in this study: ")[0] for each in checks}


@pytest.mark.parametrize(
    ("study", "idle"),
    [
        (SMALL, FOR_CRITERIA | {"beta": 0.1, "deviations": 0, "alpha": 9, "adjust": "subsample"}),
        (SMALL, {"half_samples": True, "encoder": "none/such", "glossary": "glossary.csv"}),
        (SMALL | {"method": "jmi"}, {"beta": 0.1, "priors": "priors.csv", "adjust": "condition"}),
        (SMALL | {"method": "top:mi"}, FOR_CRITERIA | {"deviations": 0, "priors": "priors.csv"}),
        (SMALL | {"method": "lasso", "confounders": "age"}, FOR_CRITERIA | {"beta": 0.1}),
        ({"method": "all", "folds": 2, "repeats": 1}, {"k": 1, "fdr": 0.2}),
        (FLAT, {"sizes": [1], "folds": 3, "repeats": 2}),
        (SMALL | {"outcome": {"sum": ["pain", "sleep"], "case": ">0"}}, {"case": ">1"}),
        (
            SMALL,
            FOR_GENOTYPES | {"sheet": "a", "catalog": "labels.sas7bcat", "events": "events.csv"},
        ),
    ],
    ids=lambda each: ",".join(each),
)
def test_an_idle_option_is_named_and_changes_nothing(data, study, idle):
    plain, given = studied(**study), studied(**study | idle)
    assert idle_in(plain) == set()
    assert idle_in(given) == {FLAGS.get(name, f"--{name.replace('_', '-')}") for name in idle}
    assert given.performance == plain.performance
    assert given.tables.keys() == plain.tables.keys()
    for name, table in plain.tables.items():
        pd.testing.assert_frame_equal(given.tables[name], table)
    pd.testing.assert_frame_equal(given.predict(data), plain.predict(data))


@pytest.mark.parametrize(
    "options",
    [
        FOR_CRITERIA | {"method": "mifs", "beta": 0.1, "fdr": 0.5},
        # The votes before and after adjustment read these, though the method does not.
        FOR_CRITERIA
        | {"method": "top:r", "confounders": "age", "adjust": "subsample", "beta": 0.1}
        | {"bootstraps": 2, "half_samples": True},
        {"method": "threshold:f", "deviations": 0, "k": None},
        {"method": "top:r+wording", "alpha": 1, "wording": True, "encoder": letters},
        # The screen for leaks reads the wording, though the method does not.
        {"method": "top:r", "wording": True, "encoder": letters, "glossary": "glossary.csv"},
        {"priors": "priors.csv"},
        {"methods": ["top:r", "jmi"], "classifiers": ["logistic"], "impute": True},
    ],
    ids=",".join,
)
def test_an_option_that_is_read_is_not_called_idle(data, options):
    assert idle_in(studied(**SMALL | options)) == set()


def test_options_for_reading_are_not_idle_where_a_file_needs_them(data):
    rng = np.random.default_rng(1)
    data["rs1"] = rng.choice(["A/A", "A/G", "G/G"], len(data))
    data.to_excel("data.xlsx", sheet_name="people", index=False)
    options = {"sheet": "people", "min_frequency": 0.1, "same_strand": True, "external": data[::-1]}
    assert idle_in(studied("data.xlsx", method="top:r", **SMALL | options)) == set()


def test_the_terminal_says_so(data, command, no_report):
    words = "select data.csv --outcome ill --no-wording --bootstraps 0 -k 2 --repeats 1 --jobs 1"
    shown = command(*words.split(), "--impute", "--out", "run")
    assert shown.status == 0
    assert "--impute does nothing in this study" in " ".join((shown.out + shown.err).split())


def test_the_list_of_events_is_not_idle_once_the_visits_are_merged(data, tmp_path):
    data.insert(0, "record_id", range(len(data)))
    first = data.drop(columns="ill").assign(redcap_event_name="first_arm_1")
    last = data[["record_id", "ill"]].assign(redcap_event_name="last_arm_1")
    pd.concat([first, last]).to_csv("visits.csv", index=False)
    with (tmp_path / "events.csv").open("a") as events:
        events.write("Last,last_arm_1\n")
    options = {"events": "events.csv", "predictor_event": "first", "ids": "record_id"}
    assert idle_in(studied("visits.csv", method="top:r", **SMALL | options)) == set()
