"""Second follow-up times, words for an unknown outcome, TNM's letters and units that hide."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.cohort import Kind

pytestmark = [pytest.mark.usefixtures("no_report"), pytest.mark.filterwarnings("ignore")]
N, RNG = 150, np.random.default_rng(0)
ROW, AGE, NOISE = np.arange(N), RNG.integers(35, 88, N), RNG.normal(size=N)
DIED, DAYS, START = (ROW % 3 == 0) * 1, RNG.integers(5, 2500, N), RNG.integers(40_000, 42_000, N)
PEOPLE = pd.DataFrame({"age": AGE, "hb": RNG.normal(13, 2, N).round(1), "dead": DIED})


def inspected(columns, outcome="dead", **options):
    return cs.inspect(PEOPLE.assign(**columns), outcome, wording=False, **options)


def stops(columns, outcome="dead", **options):
    return [(each.code, *each.columns) for each in inspected(columns, outcome, **options).stops]


def as_dates(days):
    return pd.Timestamp("1899-12-30") + pd.to_timedelta(days, "D")


@pytest.mark.parametrize(
    "second",
    [
        {"m": (DAYS / 30.4).round()},
        {"begin": START, "close": START + DAYS},
        {"age_then": AGE + DAYS // 365},
        {"pfs_months": np.where(ROW % 2, DAYS, DAYS * (ROW % 7 + 1) / 8) / 30},
    ],
)
def test_a_second_time_stops_a_survival_study(second):
    name, columns = [*second][-1], {"t": DAYS, **second}
    (stop,) = inspected(columns, time="t").stops
    assert (stop.code, stop.columns) == ("leak", (name,))
    assert not stops(columns, time="t", **stop.remedies[0].settings)


def test_the_end_as_a_number_stops_but_the_start_does_not():
    days = DAYS // 40  # So short that the start and the end are nearly one.
    dates = {"a": as_dates(START), "b": as_dates(START + days), "begin": START}
    assert stops({**dates, "close": START + days}, time=["a", "b"]) == [("leak", "close")]


def test_a_strong_marker_and_an_earlier_time_are_no_second_time():
    columns = {"t": DAYS, "marker": DAYS / 700 + NOISE * 0.7, "days_to_surgery": NOISE**2 * 30}
    assert not stops(columns, time="t")


def test_a_follow_up_time_stops_a_study_of_classes():
    status = np.array(["dead", "alive", "transplanted"])[ROW % 3]
    columns = {"dead": status, "futime": np.where(DIED, DAYS // 2, DAYS)}
    assert stops(columns, kind="classes") == [("leak", "futime")]


def test_the_living_with_a_time_of_zero_stop():
    assert stops({"t": DAYS * DIED}, time="t") == [("no-time", "t")]
    assert not stops({"t": DAYS * (DIED | (ROW > 12))}, time="t")


@pytest.mark.parametrize(
    ("no", "yes", "unknown"),
    [(0, 1, "Unknown"), (0, 1, "Undetermined"), (0, 1, "not specified"), ("No", "Sí", "No consta")],
)
def test_an_unknown_outcome_is_no_control(no, yes, unknown):
    found = inspected({"dead": [unknown if row < 30 else [no, yes][DIED[row]] for row in ROW]})
    assert not found.stops
    assert "40 cases and 80 controls" in found.outcome


@pytest.mark.parametrize(("third", "asks"), [("No follow-up", True), ("No, not yet", False)])
def test_a_third_answer_that_begins_with_no(third, asks):
    answers = np.where(ROW < 30, third, np.where(DIED, "Yes", "No"))
    assert stops({"dead": answers}, case="Yes") == [("unknown-outcome", "dead")] * asks


def test_in_situ_comes_before_t1_and_tx_is_no_stage():
    stage = np.array(["pT2", "pTX", "pTis", "pT1a", "pT0"])[ROW % 5]
    state = np.array(["TX", "CA", "NY"])[ROW % 3]
    cohort = cs.read_cohort(PEOPLE.assign(stage=stage, state=state))
    assert cohort.variables["stage"].kind is Kind.ORDINAL
    assert list(cohort.variables["stage"].choices) == ["pT0", "pTis", "pT1a", "pT2"]
    assert cohort.columns(["stage", "state"]).isna().sum().tolist() == [30, 0]


@pytest.mark.parametrize(
    ("name", "asks"),
    [("wt_final", True), ("Gewichtungsfaktor", True), ("pondera", True), ("birth_weight", False)],
)
def test_a_weight_is_known_by_its_values_in_other_words(name, asks):
    assert stops({name: np.exp(8 + NOISE * 0.7)}) == [("survey-design", name)] * asks


def test_thousands_marks_are_one_question():
    ferritin = [f"{each:,.0f}".replace(",", ".") for each in np.exp(6.9 + NOISE * 0.6)]
    assert stops({"ferritin": ferritin}) == [("decimal-mark", "ferritin")]


def test_another_unit_within_a_wide_range_stops_predict_and_compare(compare):
    def simulated(seed):
        rng = np.random.default_rng(seed)
        crp = rng.lognormal(1.5 + DIED, 1.3).round(2)
        return pd.DataFrame({"crp": crp, "hb": rng.normal(13, 2, N), "ill": DIED})

    ours, theirs = simulated(1), simulated(2)
    in_mg_dl = theirs.assign(crp=theirs["crp"] / 10)
    with pytest.raises(cs.Stopped, match=r'external data: "crp" is typically \d+ times as low'):
        compare(ours, external=in_mg_dl, sizes=[1], repeats=1)
    run = compare(ours, external=in_mg_dl, sizes=[1], repeats=1, as_is="out-of-range:crp")
    assert run.performance["external"]["auroc"] > 0.6
    with pytest.raises(cs.Stopped, match="times as low"):
        run.predict(in_mg_dl)
    assert len(run.predict(theirs[theirs["ill"] == 1])) == 50
