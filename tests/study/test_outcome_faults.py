"""Outcomes that would be misread: flags of censoring, "Unknown", grades and reversed items."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift import checks
from cohortsift.settings import Settings, read_study
from cohortsift.study.prepare.study import people_with_outcome

N = 120
DIED = np.arange(N) % 3 == 0
DAYS = np.random.default_rng(0).integers(1, 900, N)


def looked(data, outcome="y", **options):
    return cs.inspect(data, outcome, wording=False, **options)


def table(**columns):
    return pd.DataFrame({"age": np.random.default_rng(1).normal(60, 9, N), "t": DAYS, **columns})


def answered(data, outcome, code, **options):
    """The study's outcome in words, after the first remedy of its only stop."""
    [stop] = looked(data, outcome, **options).stops
    assert stop.code == code
    found = looked(data, **{"outcome": outcome} | options | stop.remedies[0].settings)
    assert not found.stops
    return found.outcome


@pytest.mark.parametrize("flag", [~DIED * 1, ~DIED, np.where(DIED, "No", "Yes")])
@pytest.mark.parametrize(
    "name", ["censored", "os_cens", "Alive", "survived_1y", "overall_survival", "zensiert", "vivo"]
)
def test_a_flag_of_censoring_or_survival_is_asked_about(name, flag):
    data = table(**{name: flag})
    assert "40 events and 80 censored" in answered(data, name, "censoring-flag", time="t")
    assert "40 cases and 80 controls" in answered(data, name, "censoring-flag", exclude="t")


def test_labels_wording_and_times_show_such_a_flag_under_any_name():
    data = table(y=~DIED * 1)
    for text, choices in [("Status (1 = censored)", ""), ("Status", "0, Relapse | 1, Censored")]:
        book = pd.DataFrame({"name": ["y"], "text": [text], "choices": [choices]})
        assert "40 events" in answered(data, "y", "censoring-flag", time="t", codebook=book)
    book["choices"] = "0, Dead | 1, Alive"
    found = looked(data, time="t", codebook=book)
    assert not found.stops
    assert "40 events" in found.outcome
    closed = data.assign(t=np.where(DIED, DAYS, 1000))
    assert "40 events" in answered(closed, "y", "censoring-flag", time="t")
    assert not looked(closed.assign(y=DIED * 1), time="t").stops


@pytest.mark.parametrize(
    "name", ["survival_status", "event_free_survival_event", "living_alone", "census", "licensed"]
)
def test_other_flags_are_the_event(name):
    found = looked(table(**{name: DIED * 1}), name, time="t")
    assert not found.stops
    assert "40 events" in found.outcome


def test_cdisc_censors_by_any_positive_number():
    found = looked(table(CNSR=np.arange(N) % 3), "CNSR", time="t")
    assert [each.level for each in found.checks if each.code == "censoring-flag"] == ["mended"]
    assert "40 events and 80 censored" in found.outcome
    assert "80 events" in looked(table(CNSR=~DIED * 1), "CNSR", time="t", case=1).outcome


def three(yes, no, third):
    return table(y=np.array([yes, no, no, third], object)[np.arange(N) % 4])


@pytest.mark.parametrize("case", [None, "Yes"])
@pytest.mark.parametrize(
    "third", ["Unknown", "not assessed", "Lost to follow-up", "Not sure", "unbekannt", "UNK"]
)
def test_unknown_is_no_outcome(third, case):
    assert "30 cases and 60 controls" in looked(three("Yes", "No", third), case=case).outcome


def test_unknown_is_no_class_and_no_code_for_a_control():
    book = pd.DataFrame(
        {"name": ["y"], "text": ["?"], "choices": ["0, Well | 1, Ill | 2, Unknown"]}
    )
    assert "30 cases and 60 controls" in looked(three(1, 0, 2), case=">=1", codebook=book).outcome
    kinds = table(y=np.array(["Lung", "Skin", "Colon", "Unknown"])[np.arange(N) % 4])
    assert "3 classes" in looked(kinds).outcome


def test_unknown_counts_if_the_user_says_so_and_the_lost_are_censored():
    data = three("Yes", "No", "Unknown")
    assert "60 cases" in looked(data, case=["Yes", "Unknown"]).outcome
    assert "90 controls" in looked(data, case="Yes", as_is="unknown-outcome").outcome
    lost = three("Dead", "Alive", "Lost to follow-up")
    assert "30 events and 90 censored" in looked(lost, time="t", case="Dead").outcome


def test_another_answer_beside_yes_and_no_is_asked_about():
    found = answered(three("Tak", "Nie", "Wyjechał"), "y", "unknown-outcome", case="Tak")
    assert "30 cases and 60 controls" in found
    known = looked(three("Tak", "Nie", "Brak danych"), case="Tak")  # "No data" needs no asking.
    assert not known.stops and "30 cases and 60 controls" in known.outcome
    for answers in [("Yes", "No", "No, never"), ("Yes", "No", "Maybe"), ("Lung", "Skin", "Colon")]:
        assert not looked(three(*answers), case=answers[0]).stops


@pytest.mark.usefixtures("no_report")
def test_unknown_in_external_data_is_no_outcome(select):
    with pytest.warns(cs.CohortsiftWarning, match='external data: Counted "Not recorded"'):
        run = select(
            three("Yes", "No", "No"),
            "y",
            k=1,
            external=three("Yes", "No", "Not recorded"),
            as_is="same-people",
        )
    assert run.summary["data"]["external"]["rows"] == 90


def test_any_word_or_a_blank_can_be_declared_a_flag():
    data = table(y=np.where(DIED, "Flare", None))
    with pytest.raises(cs.InputError, match=r"0, No \(blank\) \| 1, Flare"):
        looked(data)
    book = pd.DataFrame({"name": ["y"], "text": ["?"], "choices": ["0, No (blank) | 1, Flare"]})
    assert "40 cases and 80 controls" in looked(data, codebook=book).outcome


def test_numerals_order_and_cut_an_outcome():
    data = table(y=[f"Wave {n}" for n in (10, 2, 1)] * 40, g=["IV", "IIIb", "IIa"] * 40)
    assert "Wave 1 < Wave 2 < Wave 10" in looked(data, kind="ordinal").outcome
    assert "80 cases" in looked(data, "g", case=">=3").outcome
    data.loc[:29, "g"] = "Not assessed"
    assert "IIa < IIIb < IV" in looked(data, "g").outcome
    assert "60 cases and 30 controls" in looked(data, "g", case=">=3").outcome


def items(n=300, loadings=(1, 1, 1, 1, 1, 1), seed=0):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(n, 1)) * loadings + rng.normal(size=(n, len(loadings)))
    return pd.DataFrame((latent + 3).round().clip(1, 5)).add_prefix("q").assign(age=range(n))


@pytest.mark.parametrize("turned", [["q4"], ["q0", "q3"], ["q1", "q2", "q5"]])
def test_reversed_items_are_named_and_the_remedy_gives_the_true_sum(turned):
    right = items()
    data = right.assign(**{name: 6 - right[name] for name in turned})
    [stop] = looked(data, {"sum": "q*"}).stops
    assert (stop.code, list(stop.columns)) == ("reversed-items", turned)
    assert f'reverse = ["{turned[0]}"' in str(stop)
    assert not looked(data, **stop.remedies[0].settings).stops
    settings = Settings.of(**stop.remedies[0].settings)
    with checks.quietly():
        total = people_with_outcome(cs.read_cohort(data), settings)[0].outcome
    assert total.y.tolist() == right.filter(like="q").sum(axis=1).tolist()


@pytest.mark.parametrize(("n", "n_items"), [(40, 5), (100, 30), (2000, 2)])
def test_a_sum_of_unrelated_items_is_not_stopped(n, n_items):
    for seed in range(5):
        assert not looked(items(n, [0] * n_items, seed), {"sum": "q*"}).stops


def test_the_shared_examples(shared):
    def path(name):
        return shared / "faults" / "inputs" / name / "data.csv"

    found = answered(path("censor_flag"), "censored", "censoring-flag", time="days")
    assert "83 events and 67 censored" in found
    found = looked(path("unknown_outcome"), "relapse", case="Yes")
    assert "65 cases and 55 controls" in found.outcome
    assert (
        "I < Stage II < Stage III" in looked(path("graded_text"), "stage", kind="ordinal").outcome
    )
    severe = pd.read_csv(path("graded_text"))["toxicity"].isin(["Grade 3", "Grade 4"]).sum()
    assert f" {severe} cases" in looked(path("graded_text"), "toxicity", case=">=3").outcome
    study = read_study(shared / "faults" / "defaults" / "reversed_items" / "study.toml")
    short = {"include": "q*", "k": 3}
    assert "counting" in answered(study["data"], study["outcome"], "reversed-items", **short)


def coded(values, code):
    return np.where(np.arange(N) % 10 == 7, code, values)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"y": coded(DIED, 99)}, {"case": 1}),
        ({"y": coded(DIED, 9)}, {}),
        ({"y": coded(DAYS % 11, 99)}, {"case": ">=5"}),
        ({"y": coded(DAYS % 4, 9)}, {"kind": "ordinal"}),
        ({"y": coded(DAYS % 4, 99)}, {"kind": "classes"}),
        ({"y": coded(np.sort(DAYS) / 20, 999)}, {}),
        ({"y": coded(np.sort(DAYS) / 20, -9)}, {}),
        ({"y": coded(DIED, 9)}, {"time": "t", "case": 1}),
        ({"y": DIED * 1, "t": coded(DAYS, 9999)}, {"time": "t"}),
        ({"y": DIED * 1, "t": coded(DAYS, -99)}, {"time": "t"}),
        ({"q1": coded(DAYS % 4, 9), "q2": DAYS % 4}, {"outcome": {"sum": "q*"}}),
        ({"q1": coded(DAYS % 4, 99), "q2": DAYS % 4}, {"outcome": {"sum": "q*", "case": ">3"}}),
        ({"q1": coded(DIED, 9), "q2": DIED * 1}, {"outcome": {"any": "q*", "case": 1}}),
    ],
)
def test_a_code_for_no_answer_stops_every_kind_of_outcome(columns, options):
    data = table(**columns)
    [stop] = [each for each in looked(data, **options).stops if each.code == "missing-codes"]
    [name] = stop.columns
    blank = data.assign(**{name: coded(data[name], np.nan)})
    found = looked(data, **options, **stop.remedies[0].settings)
    assert not found.stops
    assert found.outcome == looked(blank, **options).outcome
