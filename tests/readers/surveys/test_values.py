"""Codes for no answer, units, marks of thousands and top codes, with near misses of each."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.checks import grouped

RNG = np.random.default_rng(0)
AGES = RNG.integers(40, 85, 150)
WEIGHTS = RNG.normal(80, 15, 150).round()


def look(data, outcome=None, **options):
    return cs.inspect(data, outcome, **options | ({"wording": False} if outcome else {}))


def stops(found):
    return {name: each.code for each in found.stops for name in each.columns}


def repeated(tally):
    return pd.DataFrame({"x": np.repeat(list(tally), list(tally.values()))})


def each(values, n=20):
    return dict.fromkeys(values, n)


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (each(range(11)), {99: 1}),
        (each(range(4)), {7: 1, 9: 2}),
        (each([0, 1]), {9: 3}),
        (each(range(1, 8)), {9: 6}),
        (each(range(1, 4)), {95: 2, 96: 1, 98: 1}),
        (each(range(18, 86), 2), {99: 25}),
        (each(range(18, 86), 2), {999: 1}),
        (each(range(40, 131, 2), 2), {99: 30}),
        (each(np.arange(18, 40, 0.5), 2), {99.9: 4}),
        (each(range(0, 60, 5)), {6666: 3, 7777: 1, 9999: 2}),
        (each([55, 70, 109]), {-99: 1, -96: 1, -95: 1}),
        (each(range(-3, 4)), {-9: 1}),
        (each(range(4, 11)), {-3: 5, -1: 12}),
        (each(range(8)), {-3: 5, -1: 12}),
        (each(range(1, 8)), {-7: 12, -3: 17}),
        (each(range(1, 6)), {-5: 2, -4: 9, -2: 1, -1: 3}),
        (each(range(4)), {-1: 9}),
        (each(range(9)), {-10: 30, -3: 2, -1: 9}),
        (each(np.arange(18, 40, 0.5), 2), {-1: 1}),
        (each(range(1, 6)), {-818: 4, -121: 6}),
    ],
)
def test_codes_stop_and_each_remedy_blanks_just_them(real, codes):
    data = repeated(real | codes)
    (stop,) = look(data).stops
    assert (stop.code, stop.rows) == ("missing-codes", sum(codes.values()))
    for remedy, left in zip(stop.remedies, [real, real, real | codes], strict=True):
        found = look(data, **remedy.settings)
        assert found.stops == []
        assert found.cohort.data["x"].value_counts().to_dict() == left


@pytest.mark.parametrize(
    "tally",
    [
        each(range(4, 10)),
        each(range(-3, 4)),
        each([-1, 0, 1]),
        each([-2, -1, 1, 2]),
        each(range(-10, 25, 5)),
        each(range(-5, 5)),
        each(range(-2, 9)),
        {-9: 1, -7: 1, -6: 1, -2: 1, 0: 1, 5: 1},
        {-8: 1, -3: 2, -2: 9, -1: 30, 0: 50, 1: 25, 2: 8},
        {0: 80, 1: 40, 2: 15, 3: 6, 4: 2, 5: 2, 8: 1},
        {0: 2, 1: 1, 2: 2, 4: 1, 5: 2, 6: 1, 7: 2, 9: 1},
        each([*range(1, 20), 24, 31, 48], 3) | {77: 1},
        each(range(70, 96), 1) | {96: 20, 97: 30, 98: 50, 99: 90, 100: 40},
        each(range(60, 100), 3),
        each([55, 70, 95, 96], 1),
    ],
)
def test_scales_changes_and_tails_do_not_stop(tally):
    assert look(repeated(tally)).stops == []


@pytest.mark.parametrize("n", [30, 100])
def test_counts_and_changes_in_a_small_cohort_seldom_stop(n):
    rng = np.random.default_rng(n)
    changes = rng.normal([0, 1, 4, 10] * 50, [3, 1.2, 3, 6] * 50, (n, 200)).round()
    data = pd.DataFrame(np.hstack([changes, rng.negative_binomial(1, 0.4, (n, 100))]))
    assert len(look(data.add_prefix("x")).stops) <= 30  # These are the hardest kinds.
    assert len(look(data.iloc[:, :200].add_prefix("change_")).stops) <= 4


@pytest.mark.parametrize(
    ("label", "is_asked"),
    [
        ("Every day", False),
        ("täglich", False),
        ("7 or more", False),
        ("keine Angabe", True),
        ("Ne sait pas", True),
        ("En osaa sanoa", True),
        ("Затрудняюсь ответить", True),
    ],
)
def test_a_code_that_is_labelled_as_an_answer_is_no_stop(label, is_asked):
    book = pd.DataFrame(
        {"name": ["x"], "type": "ordinal", "choices": f"0, a | 1, b | 2, c | 7, {label}"}
    )
    found = look(repeated(each([0, 1, 2, 7])), codebook=book)
    assert (bool(found.stops) or found.cohort.data["x"].isna().any()) == is_asked


def test_a_raw_survey_needs_one_answer_and_one_column_can_be_spared():
    data = pd.DataFrame(RNG.integers(0, 4, (200, 30))).add_prefix("DPQ")
    data = data.mask(RNG.random(data.shape) < 0.05, 9).assign(sleep=RNG.integers(4, 11, 200))
    data["visits"] = np.resize([0, 1, 2, 3, 77], 200)
    (stop,) = grouped(look(data).stops)
    assert len(stop.columns) == 31
    found = look(data, **stop.remedies[0].settings, as_is="missing-codes:visits")
    assert found.stops == []
    assert found.cohort.data.max().to_dict() == each(data, 3) | {"sleep": 10, "visits": 77}


def test_the_examples_of_codes(shared):
    faults = shared / "faults"
    path = faults / "defaults/missing_codes/data.csv"
    assert stops(look(path, "y")) == each(["pain", "mood", "age"], "missing-codes")
    assert stops(look(path, "y", exclude=["pain", "mood"])) == {"age": "missing-codes"}
    path = faults / "defaults/missing_code_in_outcome/data.csv"
    for options in ({"case": ">=7"}, {}):
        assert stops(look(path, "pain12", **options)) == {"pain12": "missing-codes"}
    n_cases = pd.read_csv(path)["pain12"].between(7, 10).sum()
    assert f"{n_cases} cases" in look(path, "pain12", case=">=7", accept_missing_codes=True).outcome
    found = look(faults / "inputs/negative_codes/data.tab", accept_missing_codes=True)
    assert found.cohort.data.min().tolist() == [1001, 4, 1, 1]


def test_a_code_for_every_column_does_not_blank_real_values_unasked():
    data = pd.DataFrame({"mood": np.resize([0, 1, 2, 3, 7, 9], 70), "sleep": [*range(4, 11)] * 10})
    (stop,) = look(data, missing=[7, 9]).stops
    assert (stop.code, stop.columns) == ("real-values-blanked", ("sleep",))
    blanked = look(data, missing=[7, 9, *stop.remedies[0].settings["missing"]])
    kept = look(data, missing=[7, 9], **stop.remedies[1].settings)
    assert blanked.stops == kept.stops == []
    assert blanked.cohort.data.count().tolist() == [48, 50]
    assert kept.cohort.data.count().tolist() == [48, 70]


@pytest.mark.parametrize(
    ("kind", "choices", "cells", "is_asked"),
    [
        ("binary", "0, No | 1, Yes", [0, 1, 2], True),
        ("ordinal", "1, Low | 2, Middle | 3, High", [1, 2, 3, 33], True),
        ("ordinal", "1, Not at all | 5, A lot", [1, 2, 3, 4, 5], False),
        ("nominal", "1, Red | 2, Green | 3, Blue", [1, 2, 3, 4], False),
    ],
)
def test_an_unlisted_answer_gets_no_place_on_a_scale_unasked(kind, choices, cells, is_asked):
    book = pd.DataFrame({"name": ["x"], "type": kind, "choices": choices})
    found = look(repeated(each(cells)), codebook=book)
    assert stops(found) == ({"x": "unlisted-answers"} if is_asked else {})
    for stop in found.stops:
        found = look(repeated(each(cells)), codebook=book, **stop.remedies[0].settings)
        assert (found.stops, found.cohort.data["x"].max()) == ([], cells[-2])


def written(values, *forms):
    return pd.DataFrame({"x": [forms[at % len(forms)].format(v) for at, v in enumerate(values)]})


@pytest.mark.parametrize(
    "forms",
    [
        ["{:g} kg", "{:g}KG", "{:g} kgs", "{:g} kilograms"],
        ["{:g} µg/L", "{:g} ng/ml"],
        ["{:g} kg", "{:g} kg", "{:g}"],
        ["{:g},0 mL/min/1.73m2"],
        ["{:g}%", "{:g}"],
        ["{:g} °F"],
    ],
)
def test_one_unit_in_any_spelling_is_read(forms):
    assert look(written(WEIGHTS, *forms)).cohort.data["x"].tolist() == WEIGHTS.tolist()


@pytest.mark.parametrize(
    ("forms", "named"),
    [
        (["{:g} kg", "{:g} lb"], ['"kg" (rows 1, 3', '"lb" (rows 2, 4']),
        (["{:g} Tage", "{:g} Monate"], ['"Tage"', '"Monate"']),
        (["{:g} mg/dL", "{:g} µmol/L", "unknown"], ['"mg/dL"', '"µmol/L"']),
        (["{:g}%", "0.{:g}"], ['"%"', "no unit"]),
        (["{:g}", "{:g}", "{:g} lb"], ["no unit", '"lb" (rows 3, 6']),
        (["{:g}y", "{:g}m"], ['"y"', '"m"']),
        (["${:g}", "{:g} €"], ['"$"', '"€"']),
    ],
)
def test_two_units_cannot_be_read_and_both_are_named(forms, named):
    fault = look(written(WEIGHTS, *forms)).cohort.variable("x").fault
    assert all(words in fault for words in named)


def test_amounts_that_are_answers_stay_answers():
    for answers, kind in [
        (["1 time", "2 times", "3 or more times"], "ordinal"),
        (["250 mg", "500 mg", "1 g"], "nominal"),
        (["3a", "3b", "4"], "nominal"),
    ]:
        assert look(pd.DataFrame({"x": answers * 9})).cohort.variable("x").kind == kind


def test_the_example_of_mixed_units(shared):
    path = shared / "faults/inputs/mixed_units/data.csv"
    (lost,) = (c for c in look(path, "dead", exclude="ef").checks if c.level == "caution")
    assert (lost.code, lost.columns) == ("unreadable", ("weight", "follow_up"))
    with pytest.raises(cs.InputError, match='mixes units: "days"'):
        look(path, "dead", time="follow_up")


@pytest.mark.parametrize(
    ("middle", "spread", "factor"),
    [(170, 0.05, 0.01), (5.5, 0.25, 18), (80, 0.4, 1 / 88.4), (3, 0.2, 1000)],
)
def test_two_units_with_no_sign_of_either_stop(middle, spread, factor):
    values = middle * np.exp(spread * np.random.default_rng(1).normal(size=200))
    assert look(pd.DataFrame({"x": values})).stops == []
    values[:30] *= factor
    (stop,) = look(pd.DataFrame({"x": values})).stops
    assert (stop.code, stop.rows) == ("mixed-units", 30)


def test_skewed_measurements_are_seldom_taken_for_two_units():
    values = np.exp(np.random.default_rng(2).normal(2, [[0.3, 1, 2, 3] * 100], (60, 400)))
    assert look(pd.DataFrame(values.round(1)).add_prefix("x")).stops == []


def test_a_slip_stops_in_the_outcome_alone():
    data = pd.DataFrame({"age": AGES, "weight": [7650, *WEIGHTS[1:]], "ill": AGES % 2})
    assert look(data, "ill").stops == []
    (stop,) = look(data, "weight").stops
    assert (stop.code, stop.remedies[0].settings) == ("outliers", {"missing": ["weight=7650"]})
    assert look(data, "weight", **stop.remedies[0].settings).stops == []


GRAMS = [640, 743, 976, 1020, 2500, 3170, 4174]


def pointed(grams):
    return f"{grams:,}".replace(",", ".")


@pytest.mark.parametrize(
    ("separator", "beside", "unit", "is_asked"),
    [
        (",", '"7,37"', "", False),
        (";", "7,37", "", False),
        ("\t", "7,37", " g", False),
        (",", "7", "", True),
        (",", "7.37", "", True),
        (";", "7", "", True),
    ],
)
def test_points_that_mark_thousands(file, separator, beside, unit, is_asked):
    rows = [("weight", "ph"), *((pointed(each) + unit, beside) for each in GRAMS)]
    path = file("".join(separator.join(row) + "\n" for row in rows))
    found = look(path)
    assert stops(found) == ({"weight": "decimal-mark"} if is_asked else {})
    found = look(path, **found.stops[0].remedies[0].settings) if is_asked else found
    assert (found.stops, found.cohort.data["weight"].tolist()) == ([], GRAMS)


@pytest.mark.parametrize(
    "text", ["x,y\n1.015,1\n1.020,2\n1.005,3\n", "x;y\n1.015;0.5\n1.020;2\n", "x\n1.015\n2\n"]
)
def test_three_decimals_are_no_thousands(file, text):
    found = look(file(text))
    assert (found.stops, found.cohort.data["x"][0]) == ([], 1.015)


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
def test_the_example_of_thousands(shared, name):
    path = shared / "faults/inputs/thousands_points" / name
    grams = look(path).cohort.data["birth_weight_g"]
    assert (grams.min(), grams.max()) == (743, 4174)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, 85) for text in ["85+", "85 +", "85 or older", "85 years and over", "over 85"]),
        *((text, 85) for text in ["85plus", "ab 85", "85 ans et plus", "85歳以上", "85+ years"]),
        *((text, 40) for text in ["under 40", "40 or younger", "unter 40"]),
    ],
)
def test_a_top_code_is_a_limit(text, value):
    ages = look(pd.DataFrame({"x": [*map(str, AGES), text, text]})).cohort.data["x"]
    assert ages.tolist() == pytest.approx([*AGES, value, value])


@pytest.mark.parametrize("text", ["about 60", "60-65", "62?", "negative", "trace", "99 (fehlt)"])
def test_no_advice_blanks_what_may_be_a_result(text):
    fault = look(pd.DataFrame({"x": [*map(str, AGES), text, text]})).cohort.variable("x").fault
    assert "mixes numbers" in fault
    assert "--missing" not in fault


@pytest.mark.parametrize("text", ["not done", "Refused", "unbekannt", "Non renseigné"])
def test_words_for_no_result_lose_no_predictor(text):
    ages = look(pd.DataFrame({"x": [*map(str, AGES), text]})).cohort.data["x"]
    assert ages.dropna().tolist() == AGES.tolist()


def test_the_example_of_a_top_code(shared):
    path = shared / "faults/inputs/top_coded_age/data.csv"
    ages = pd.read_csv(path)["age"].str.rstrip("+").astype(int)
    assert look(path).cohort.data["age"].tolist() == ages.tolist()
