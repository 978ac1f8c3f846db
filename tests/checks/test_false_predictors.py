"""Candidates that cannot be predictors are set aside, or stop the study."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs

rng = np.random.default_rng(0)
MOOD = rng.normal(size=(400, 1))
ITEMS = pd.DataFrame((1.5 + MOOD + rng.normal(0, 0.8, (400, 14))).round().clip(0, 3)).add_prefix(
    "q"
)
OWN = [f"q{number}" for number in range(9)]
BODY = pd.DataFrame({"kg": rng.normal(80, 14, 400).round(1), "cm": rng.normal(170, 9, 400).round()})
ILL = (MOOD[:, 0] + rng.logistic(size=400) > 0).astype(int)


def stopped_for(data, outcome, **options):
    found = cs.inspect(data, outcome, wording=False, **options)
    return {name for each in found.stops for name in each.columns}


def auroc(run):
    return run.performance["cross_validation"]["auroc"]


def test_what_the_codebook_calculates_the_outcome_from_is_set_aside(shared, select):
    folder = shared / "faults/defaults/certain_leak"
    cohort = cs.read_cohort(folder / "data.csv", folder / "dictionary.csv")
    run = select(cohort, "depressed")
    (mend,) = (each for each in run.record.checks if each.code == "calculated")
    assert (mend.level, set(mend.columns)) == ("mended", {"q1", "q2", "q3", "total"})
    assert set(run.selected["variable"]) == {"age", "bmi"}
    assert auroc(run) < 0.65
    short = select(cohort, "depressed", k=2, **mend.remedies[0].settings)
    assert short.selected["variable"].str.startswith("q").all()
    assert "short form" in short.summary["cautions"][0]


def test_without_the_codebook_the_total_and_its_items_stop_in_one_round(shared):
    data = shared / "faults/defaults/certain_leak/data.csv"
    assert stopped_for(data, "depressed") == {"q1", "q2", "q3", "total"}


@pytest.mark.parametrize(
    ("y", "options", "terms"),
    [
        (ITEMS[OWN].sum(axis=1), {"kind": "continuous"}, OWN),
        (ITEMS[OWN].mean(axis=1).round(2), {}, OWN),
        (ITEMS[OWN].sum(axis=1), {"case": ">=15"}, OWN),
        ((ITEMS[OWN].sum(axis=1) >= 15).astype(int), {}, OWN),
        (ITEMS[OWN].sum(axis=1) // 7, {"kind": "ordinal"}, OWN),
        ((BODY["kg"] / (BODY["cm"] / 100) ** 2).round(1), {}, ["kg", "cm"]),
        (ITEMS[OWN].sum(axis=1) + rng.normal(0, 2, 400), {}, []),
        (ILL, {}, []),
    ],
)
def test_a_formula_for_the_outcome_is_found_in_the_data(y, options, terms):
    assert stopped_for(ITEMS.join(BODY).assign(y=y), "y", **options) == set(terms)


def test_luck_finds_no_formula_in_a_wide_table():
    for seed in range(5):
        random = np.random.default_rng(seed)
        data = pd.DataFrame(random.integers(0, 3, (40, 500))).add_prefix("x")
        assert not stopped_for(data.assign(y=random.normal(size=40)), "y")
        assert not stopped_for(data.assign(y=np.arange(40) % 2), "y")


@pytest.mark.parametrize("options", [{"group": "person"}, {"as_is": "repeated-rows"}])
def test_nor_in_one_whose_people_have_several_rows(options):
    random, person = np.random.default_rng(0), np.repeat(np.arange(40), 6)
    data = pd.DataFrame(random.integers(0, 3, (40, 800))[person]).add_prefix("x")
    data["y"] = person % 2
    data = data.assign(person=person) if "group" in options else data
    assert not stopped_for(data, "y", **options)
    assert stopped_for(data.assign(copy=data["y"]), "y", **options) == {"copy"}


def test_a_copy_stops_and_a_strong_marker_does_not(select):
    marker = np.exp(3.6 * ILL + np.random.default_rng(1).normal(size=400))
    data = BODY.assign(ill=ILL, protein=marker, ward=np.where(ILL, "B", "A"))
    with pytest.raises(cs.Stopped) as stopped:
        select(data)
    (stop,) = stopped.value.checks
    without, kept = (select(data, k=1, **remedy.settings) for remedy in stop.remedies)
    assert list(without.selected["variable"]) == ["protein"]
    assert "very strong marker" in without.summary["cautions"][0]
    assert any('"ward" may give the outcome away' in each for each in kept.summary["cautions"])
    assert kept.settings.as_is == ("leak:ward",)


def test_follow_up_time_stops_and_both_remedies_work(shared, select):
    data = shared / "faults/defaults/follow_up_time/data.csv"
    (stop,) = cs.inspect(data, "died", wording=False).stops
    as_time, without = (select(data, "died", **each.settings) for each in stop.remedies[:2])
    assert as_time.settings.kind == "survival"
    assert auroc(without) == pytest.approx(0.73, abs=0.03)


@pytest.mark.parametrize("name", ["OS_MONTHS", "person_years", "Beobachtungszeit", "timeToEvent"])
def test_follow_up_time_by_other_names(name):
    times = np.random.default_rng(2).exponential(np.where(ILL, 300, 700)).round()
    assert stopped_for(BODY.assign(ill=ILL, **{name: times}), "ill") == {name}
    assert not stopped_for(BODY.assign(ill=ILL, **{name: times[::-1]}), "ill")


def test_a_surveys_design_stops_and_its_remedy_names_each_role(shared):
    data = pd.read_csv(shared / "faults/defaults/survey_design/data.csv")
    data["WTINT2YR"] = data["WTMEC2YR"] * 0.9
    (stop,) = cs.inspect(data, "diabetes", wording=False).stops
    design = {"weight": "WTMEC2YR", "stratum": "SDMVSTRA", "psu": "SDMVPSU"}
    assert stop.remedies[0].settings == design
    for remedy in stop.remedies:
        assert not stopped_for(data, "diabetes", **remedy.settings)
    given = cs.inspect(data, "diabetes", wording=False, **design)
    assert [each.columns for each in given.checks if each.level == "mended"] == [("WTINT2YR",)]


@pytest.mark.parametrize(
    ("name", "scale", "stops"),
    [
        *((name, 50, True) for name in ("survey_weight", "_LLCPWT", "pspwght", "PSU")),
        *(("weight", 1, True), ("wt", 20_000, True), ("weight", 70, False), ("stratum", 3, False)),
    ],
)
def test_what_is_taken_for_a_design(name, scale, stops):
    values = np.random.default_rng(3).lognormal(0, 0.7, 400)
    data = ITEMS.assign(ill=ILL, **{name: scale * values / values.mean()})
    assert bool(stopped_for(data, "ill")) == stops
