"""New people in another unit, or out of the range that a model was trained on."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs

pytestmark = pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")


def patients(n=200, seed=0):
    rng = np.random.default_rng(seed)
    glucose, pain = rng.lognormal(1.7, 0.25, n).round(1), rng.integers(0, 11, n)
    crp = rng.lognormal(2.5, 1, n).round(1)
    risk = 4 * np.log(glucose / 5.5) + 0.3 * (pain - 5) + np.log(crp / 12)
    ill = (risk + rng.logistic(size=n) > 0).astype(int)
    return pd.DataFrame({"glucose": glucose, "pain": pain, "crp": crp, "ill": ill})


def with_unit(data, unit):
    return data.assign(crp=data["crp"].map(f"{{}} {unit}".format))


def book(unit):
    return pd.DataFrame({"name": ["glucose"], "text": [f"Fasting glucose ({unit})"]})


@pytest.fixture(scope="module")
def run(select):
    cohort = cs.read_cohort(with_unit(patients(), "mg/L"), book("mmol/L"))
    return select(cohort, points=True, folds=3)


def stops_of(score):
    with pytest.raises(cs.Stopped) as stopped:
        score()
    return [(each.code, *each.columns) for each in stopped.value.checks]


def test_the_model_keeps_units_and_a_range_that_is_no_ones_value(run):
    data, stored = patients(), {each.name: each for each in run.models["model"].variables}
    assert [stored[name].unit for name in ("glucose", "pain", "crp")] == ["mmol/L", None, "mg/L"]
    for name in ("glucose", "crp"):
        low, high = stored[name].span
        assert data[name].min() / 5 <= low < data[name].min()
        assert high > data[name].max()


def test_another_unit_is_refused_and_another_spelling_is_not(run):
    new = patients(30, 1)
    expected = run.predict(new)
    for unit in ("mg/l", "µg/mL"):
        pd.testing.assert_frame_equal(run.predict(with_unit(new, unit)), expected)
    assert stops_of(lambda: run.predict(with_unit(new, "mg/dL"))) == [("other-unit", "crp")]
    assert stops_of(lambda: run.predict(with_unit(new[:1], "mg/dL"))) == [("other-unit", "crp")]
    scores = run.predict(with_unit(new, "mg/dL"), as_is="other-unit:crp")
    pd.testing.assert_frame_equal(scores, expected)


def test_a_codebook_or_a_row_of_units_tells_of_another_unit(run, tmp_path):
    new = patients(30, 1)
    book("mg/dL").to_csv(path := tmp_path / "codebook.csv", index=False)
    assert stops_of(lambda: run.predict(new, codebook=path)) == [("other-unit", "glucose")]
    header, rows = new.to_csv(index=False).split("\n", 1)
    (path := tmp_path / "new.csv").write_text(f"{header}\nmmol/L,,mg/dL,\n{rows}")
    assert stops_of(lambda: run.predict(path)) == [("other-unit", "crp")]


@pytest.mark.parametrize(("factor", "n"), [(18, 100), (18, 2), (0.18, 20)])
def test_a_variable_mostly_out_of_range_is_refused(run, factor, n):
    new = patients(n, 1).assign(glucose=lambda data: data["glucose"] * factor)
    assert stops_of(lambda: run.predict(new)) == [("out-of-range", "glucose")]
    assert run.predict(new, as_is="out-of-range")["probability"].notna().all()


@pytest.mark.parametrize(("name", "value"), [("glucose", 99.5), ("glucose", 0.2), ("pain", 99)])
def test_a_far_value_costs_only_its_own_row(run, name, value):
    new = patients(12, 1)
    expected = run.predict(new)
    new.loc[0, name] = value
    scores = run.predict(new)
    assert scores.loc[0, ["probability", "predicted_case", "points"]].isna().all()
    assert scores.loc[0, ["unanswered", "out_of_range"]].tolist() == [0, name]
    pd.testing.assert_frame_equal(scores[1:], expected[1:], check_dtype=False)
    assert run.predict(new[:1])["probability"].isna().all()


def test_a_few_new_rows_raise_no_false_stop(run):
    new = patients(12, 1).assign(pain=[0, 1, 2, 3] * 2 + [9] * 4)
    whole = run.predict(pd.concat([new, patients()], ignore_index=True))["probability"][:12]
    for source in (new, new.rename(columns=str.upper), cs.read_cohort(new)):
        np.testing.assert_allclose(run.predict(source)["probability"], whole)
    top = run.models["model"].variables
    past = next(each.span[1] for each in top if each.name == "glucose") + 1
    assert run.predict(new[:1].assign(glucose=past))["probability"].notna().all()


def test_codes_in_new_rows_stop(run):
    new = patients(40, 1)
    new.loc[:3, "pain"] = 99
    assert stops_of(lambda: run.predict(new)) == [("missing-codes", "pain")]
    assert run.predict(new, accept_missing_codes=True)["unanswered"].sum() == 4


def test_real_values_that_the_study_kept_are_kept_in_new_rows(select):
    run = select(
        patients(),
        missing=9,
        as_is="real-values-blanked:pain",
        k=1,
        force="pain",
        exclude=["crp", "glucose"],
    )
    assert run.predict(pd.DataFrame({"pain": [9]}))["unanswered"].tolist() == [0]


def test_external_data_is_held_to_the_same(select):
    data, other = with_unit(patients(), "mg/L"), patients(80, 1)
    in_mg = other.assign(glucose=18 * other["glucose"])
    assert stops_of(lambda: select(data, external=in_mg)) == [("out-of-range", "glucose")]
    assert stops_of(lambda: select(data, external=with_unit(other, "mg/dL"))) == [
        ("other-unit", "crp")
    ]


@pytest.mark.parametrize(
    ("folder", "data", "outcome", "code"),
    [
        ("defaults/other_units", "data.csv", "y", "out-of-range"),
        ("inputs/predict_other_unit", "train.csv", "sepsis", "other-unit"),
        ("inputs/predict_thousands_dot", "train.csv", "flare", "decimal-mark"),
    ],
)
def test_the_examples(shared, select, folder, data, outcome, code):
    folder = shared / "faults" / folder
    run = select(folder / data, outcome, k=1, folds=3)
    assert stops_of(lambda: run.predict(folder / "new.csv"))[0][0] == code
    if code == "decimal-mark":
        scores = run.predict(folder / "new.csv", decimal=",")["probability"]
        meant = pd.read_csv(folder / "new.csv", sep=";", thousands=".", decimal=",")
        np.testing.assert_allclose(scores, run.predict(meant)["probability"])
