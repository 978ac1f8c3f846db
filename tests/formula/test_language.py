"""The formula language. Expected values are worked out on paper, or by Python's own arithmetic."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel

import cohortsift as cs
from cohortsift.errors import InputError
from cohortsift.formula import Formula, quoted

NA = math.nan


def value(text, **row):
    """A number, "missing" or "undefined"."""
    (number,), (undefined,) = Formula.parse(text).on(pd.DataFrame(row, index=[0]))
    assert not (undefined and math.isfinite(number))
    return "undefined" if undefined else "missing" if math.isnan(number) else number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + x * 2 - 6 / x", 5),
        ("12 / x / 2", 2),
        ("10 - x - 2", 5),
        ("2 * x^2", 18),
        ("2 * x ** 2 + x² + x³", 54),
        ("-x^2", -9),
        ("2^x^2", 512),
        ("x^-1 * 6", 2),
        ("−2 × x ÷ 4 – 1", -2.5),
        ("5·10^−1⋅x — (x ⩾ 3) + 0.5·2", 1.5),
        ("1e-1 * x + .5 + 2.", 2.8),
        ("log(exp(x)) + LN(1) + log10(100) + log2(8) + sqrt(x * 3) + abs(-x)", 14),
        ("min(x, 2) + max(x, 4, 1) + pmax(0,x)", 9),
        ("if(x > 2, 10, 20) + ifelse(x >= 4,1,0)", 10),
        ("1 if x < 2 else 2 if x < 4 else 3", 2),
        ("(x = 3) + (x == 3) + (x <> 3) + (x != 2) + (x ≤ 3) + (x ≥ 4)", 4),
        ("2 < x < 2.5", 0),
        ("4 > x > 2", 1),
        ("x > 5 and x > 4 or x > 2", 1),
        ("x > 2 | x > 4 & x > 5", 1),
        ("not x > 4 AND !(x > 5)", 1),
        ("x  # the dose\r\n + 1", 4),
        ("`a b` + [a b] + alk.phos + Größe + NA + count", 25),
        ("(x > 2) == TRUE", 1),
    ],
)
def test_arithmetic_as_people_type_it(text, expected):
    row = {"x": 3, "a b": 7, "alk.phos": 1, "Größe": 2, "NA": 3, "count": 5}
    assert value(text, **row) == pytest.approx(expected)
    assert value(str(Formula.parse(text)), **row) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((each, "missing") for each in ["m > 1", "m != 1", "not m > 1", "0 * m", "m^0", "1^m"]),
        *((each, "missing") for each in ["min(m, 1)", "if(m > 1, 1, 1)", "m > 1 and z == 0"]),
        *((each, "missing") for each in ["mean(m, m)", "if(z == 0, NA, 1)", "s != 'M'"]),
        *((each, "undefined") for each in ["log(z)", "1 / z", "z / z", "sqrt(z - 1)", "z^-1"]),
        *((each, "undefined") for each in ["log(z) < 1", "max(log(z), 0)", "exp(log(z))"]),
        *((each, "undefined") for each in ["(z - 8)^0.5", "(z + 9)^9^9", "mean(1 / z, 1)"]),
        ("missing(log(z))", "undefined"),
        ("if(z > 0, log(z) + m, 5)", 5),
        ("m > 1 and z > 1", 0),
        ("m > 1 or z < 1", 1),
        ("z > 0 and log(z) > 1", 0),
        ("if(missing(m), 80, m) + missing(s) + missing(z)", 81),
        ("count(m, z, 4) + mean(m, z, 4)", 4),
    ],
)
def test_what_is_missing_and_what_has_no_value(text, expected):
    assert value(text, m=NA, z=0, s=None) == expected


@pytest.mark.parametrize(
    ("text", "said", "marked"),
    [
        ("0.5 * lg(x)", 'Did you mean "log"', "lg"),
        ("2 * (x + 1", "never closed", "("),
        ("x + 1)", "never opened", ")"),
        ("0,04 * x", "decimal point", ","),
        ("1·25 × x", "decimal point", "·"),
        ("log(x + 0,5)", "decimal point", ","),
        ("min(x, 1,5)", "decimal point", ","),
        ("log(x, 10)", "log10", "log"),
        ("0.5 x", "sign such as", "x"),
        ("systolic bp + 1", "backticks", "bp"),
        ("2 * 'systolic bp'", "backticks", "'systolic bp'"),
        ("0.8 * sex == 'M'", "in brackets", "'M'"),
        ("sex == 'M", "never closed", "'"),
        ("x + 1 / 0", "no value", "1 / 0"),
        ("x * 9^9^9", "too large", "9^9^9"),
        ("x * 1e999", "too large", "1e999"),
        ("if(x + 1, 1, 0)", "true or false", "x + 1"),
        ("max(x)", "two or more", "max"),
        ("x % 2", "cannot stand", "%"),
        ("open('notes.txt')", "no function", "open"),
        ("x + " * 30 + "* 2" + " + x" * 30, "cannot stand", "*"),
    ],
)
def test_a_mistake_is_pointed_at(text, said, marked):
    with pytest.raises(InputError, match=said) as raised:
        Formula.parse(text)
    *_, line, marks = str(raised.value).splitlines()
    assert line[marks.index("^") : len(marks)] == marked


@pytest.mark.parametrize(
    "text",
    [
        "",
        "x + " * 20_000 + "x",
        "(" * 5000 + "x" + ")" * 5000,
        "-" * 5000 + "x",
        "x * " * 5000 + "x",
        "x^" * 5000 + "x",
        "(0 < " * 25 + "x" + " < 1)" * 25,
        "(x > 1 or 0 < " * 25 + "x" + ")" * 25,
    ],
    ids=lambda text: text[:12],
)
def test_a_formula_that_would_take_long_is_refused(text):
    with pytest.raises(InputError, match=r"empty|limit|too deeply|too many"):
        Formula.parse(text)


@pytest.fixture(scope="module")
def cohort():
    data = pd.DataFrame({"Sex": [1, 2, 2, None], "smokes": ["Yes", "No", "yes", "No"]})
    data = data.assign(**{"Systolic BP": [120, 141, 160, 99], "seen": "2020-01-31"})
    data["pain"] = ["Never", "Often", None, "Sometimes"]
    book = pd.DataFrame({"name": ["Sex"], "choices": ["1, Male | 2, Female | 3, Other"]})
    return cs.read_cohort(data, codebook=book.assign(text="Sex"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sex == 'male'", [1, 0, 0, NA]),
        ("‘2’ == Sex", [0, 1, 1, NA]),
        ("Sex != 2", [1, 0, 0, NA]),
        ("Sex == 'Other'", [0, 0, 0, NA]),
        ('smokes == "YES" and `systolic  bp` > 140', [0, 0, 1, 0]),
        ("pain != 'never'", [0, 1, NA, 1]),
    ],
)
def test_an_answer_is_found_by_its_label_or_its_code(cohort, text, expected):
    np.testing.assert_array_equal(Formula.parse(text).bound(cohort).of(cohort).numbers, expected)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Sex == 'M'", r'"M" is not an answer to "Sex", which has 1 \(Male\) and 2 \(Female\)'),
        ("Sex != 0", "not an answer"),
        ("smokes == 1", "holds no numbers"),
        ("0.5 * smokes", r"\(smokes == 'Yes'\)"),
        ("if(Sex, 1, 0)", "not 0 or 1"),
        ("seen > 2015", "dates"),
        ("Systolic_BP", 'Did you mean "Systolic BP".*backticks'),
    ],
)
def test_what_the_data_cannot_answer_is_an_error(cohort, text, said):
    with pytest.raises(InputError, match=said):
        Formula.parse(text).bound(cohort)


@pytest.mark.parametrize("name", ["a", "a b", "2nd", "it`s", "if", "NA", "m²", "x [mg]", "é.1"])
def test_any_name_can_be_written(name):
    assert Formula.parse(f"if({quoted(name)} > 0, {quoted(name)}, 1)").names == [name]
    assert Formula.parse(f"if(1 > 0, {quoted(name)}, 1)").names == [name]


def test_it_is_stored_as_its_text():
    class Holder(BaseModel):
        formula: Formula

    stored = Holder(formula="a ^ 2").model_dump_json()
    assert json.loads(stored) == {"formula": "a ^ 2"}
    assert Holder.model_validate_json(stored).formula.names == ["a"]


@pytest.mark.parametrize(
    ("text", "constant", "terms"),
    [
        ("1 + 2 * a - b * 3 + a - 4", -3, {"a": 3, "b": -3}),
        ("0.1 * (a - 60) / 2 + (a - b)", 0, {"a - 60": 0.05, "a - b": 1}),
        ("10 * (0.5 * log(a) + b + 0.6)", 6, {"log(a)": 5, "b": 10}),
        ("-2 * a * b + 3 / a", 0, {"a * b": -2, "1 / a": 3}),
    ],
)
def test_a_score_falls_into_its_terms(text, constant, terms):
    found, addends = Formula.parse(text).addends()
    assert found == constant
    assert {str(term): each for each, term in addends} == pytest.approx(terms)


def test_one_formula_can_use_another():
    others = {"bmi": Formula.parse("w / h^2"), "flag": Formula.parse("max(f, 0)")}
    whole = Formula.parse("if(flag, 2 / bmi, 0)").using(others)
    assert value(whole.text, w=8, h=2, f=1) == 1
