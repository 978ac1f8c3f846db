"""What a column is taken to be."""

import numpy as np
import pandas as pd
import pytest

from cohortsift.cohort import Table
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers import read_cohort


def one_column(cells, name="x", **options):
    return read_cohort(pd.DataFrame({"other": 0.5, name: cells}), **options)


@pytest.mark.parametrize(
    "scale",
    [
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"],
        ["None", "Mild", "Moderate", "Severe"],
        ["Not at all", "Several days", "More than half the days", "Nearly every day"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["Very dissatisfied", "Somewhat dissatisfied", "Neutral", "Very satisfied"],
        ["Not at all worried", "Slightly worried", "Very worried"],
        ["Under 18", "18-24", "25-64", "65+"],
        ["0", "1", "2", "3+"],
        ["1 - Not at all", "2", "3", "4 - A lot"],
        ["Strongly disagree (1)", "Disagree (2)", "Neutral (3)", "Agree (4)"],
        ["[4] Never", "[3] Sometimes", "[2] Often"],
        ["Calm (1)", "2", "3", "Tense (4)"],
        ["Not troubled - 0", "A little troubled - 1", "Very much so - 2"],
        ["0 times", "1 time", "2 or 3 times", "10 or 11 times", "12 or more times"],
        ["Never", "Once or twice", "Three to five times", "More than five times"],
        ["0 days", "1 or 2 days", "3 to 9 days", "All 30 days"],
    ],
)
def test_common_scales_are_ordered_and_refusals_are_no_point(scale):
    cohort = one_column([*sorted(scale), "Prefer not to say", "Don’t know"] * 2)
    assert cohort.variable("x").kind == "ordinal"
    assert list(cohort.variable("x").choices.values()) == scale
    positions = Table.of_cohort(cohort, ["x"]).values()[: len(scale) + 2, 0]
    np.testing.assert_array_equal(positions, [*map(scale.index, sorted(scale)), np.nan, np.nan])


@pytest.mark.parametrize(
    "answers",
    [
        ["Red", "Green", "Refused", "Blue"],
        ["Never", "Often", "Only at night"],
        ["6 months", "2 years", "3 weeks"],
        ["No", "Yes, often", "Yes, once"],
        ["AA", "Aa", "aa"],
        ["-", "+", "++"],
        ["Married (1)", "Single (2)", "Widowed (3)"],
        ["(415) 555-1212", "(242) 556-2396", "(432) 903-6676"],
        ["One parent", "Two parents", "Grandparents"],
    ],
)
def test_other_answers_are_nominal_and_kept(answers, values):
    cohort = one_column(answers * 3, genotype_columns="none")
    assert cohort.nominal == ["x"]
    assert values(cohort, "x") == answers * 3


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("PatientID", RANDOM.permutation(500)[:40], "id"),
        ("x", np.arange(101, 141), "id"),
        ("x", RANDOM.permutation(40) + 1, "id"),
        ("x", [f"P-{number:03}" for number in range(40)], "id"),
        ("x", RANDOM.permutation(5000)[:40], None),
        ("x", RANDOM.integers(4 * 10**9, 9 * 10**9, 40), "id"),
        ("Hospital no.", RANDOM.permutation(5000)[:40], "id"),
        ("x", np.sort(RANDOM.normal(size=40)), None),
        ("age", np.arange(20, 60), None),
        ("opioid", [0, 1] * 20, None),
        ("patient", [0, 1] * 20, None),
        ("x", ["2024-01-31", "31/01/2024", "31 Jan 2024", "1/31/24 10:15 AM"] * 10, "date or time"),
        ("visit_date", [20240131, 20231201] * 20, "date or time"),
        ("x", [f"It hurt for {days} days or so" for days in range(40)], "free text"),
        ("x", ["a"] * 39 + [None], "constant"),
        ("x", [None] * 40, "no answers"),
    ],
)
def test_what_is_set_aside(name, cells, reason):
    cohort = one_column(cells, name)
    assert cohort.set_aside.get(name) == reason
    assert cohort.data[name].notna().sum() == pd.notna(cells).sum()


def test_ids_keep_their_zeros_and_are_never_a_missing_code(read, values):
    cohort = read("record_id,q\n007,9\n9,1\n010,2\n", missing=[9])
    assert values(cohort, "record_id") == ["007", "9", "010"]
    assert values(cohort, "q") == [None, 1, 2]


def test_only_a_persons_id_groups_rows():
    people = np.repeat(np.arange(20), 2)
    frame = pd.DataFrame({"site_id": people % 3, "subject": people, "q": people % 2})
    assert read_cohort(frame).id_columns == ("subject",)
    assert read_cohort(pd.DataFrame({"id": ["CTR", "SCZ"] * 20})).id_columns == ()


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["1,2,3", "2", None, "1,3"], ["1", "2", "3"]),
        (["Back;Head;Knee", "Head", None, "Back;Knee"], ["Back", "Head", "Knee"]),
        (["Back, Head, Knee", "Head", None, "Back, Knee"], ["Back", "Head", "Knee"]),
    ],
)
def test_a_multi_select_becomes_indicators(cells, options, values):
    cohort = one_column(cells)
    assert [values(cohort, f"x___{option}") for option in options] == [
        [1, 0, None, 1],
        [1, 1, None, 0],
        [1, 0, None, 1],
    ]
    assert cohort.wording[f"x___{options[0]}"] == f"x: {options[0]}"


def test_pairs_of_options_are_not_decimals(read, values):
    cohort = read('n,sx\n4,"1,2"\n5,3\n6,"1,3"\n')
    assert values(cohort, "sx___1") == [1, 0, 1]


def test_suspected_codes_are_named_and_settled_by_column(read, values):
    text = "dpq1,dpq2,sleep\n0,0,5\n1,7,6\n2,1,7\n3,9,8\n7,2,9\n9,3,10\n"
    with pytest.warns(CohortsiftWarning, match=r'(?s)"dpq1" has 7 and 9.*dpq2=7,9'):
        read(text)
    cohort = read(text, missing="dpq*=7,9")
    assert values(cohort, "dpq1") == [0, 1, 2, 3, None, None]
    assert values(cohort, "sleep") == [5, 6, 7, 8, 9, 10]
    with pytest.warns(CohortsiftWarning, match='blank values in "sleep"'):
        read(text, missing=[7, 9])
    with pytest.raises(InputError, match="matches no column"):
        read(text, missing="phq*=7")


def test_headers_that_are_questions_are_the_wording(read):
    cohort = read("Timestamp,How often do you wake?,age\n2024/01/31 9:15:00 AM GMT+1,Often,50\n")
    assert cohort.wording == {"How often do you wake?": "How often do you wake?"}
    assert cohort.variable("Timestamp").kind == "date"


def test_one_new_row_is_read_like_the_cohort_before(read):
    rows = ['Often,"1,3",Refused,50', "Never,2,Red,61", 'Always,"1,2,3",Blue,7', "Never,3,Green,9"]
    whole = read("pain,sx,colour,n\n" + "\n".join(rows))
    for at, row in enumerate(rows):
        new = read(f"pain,sx,colour,n\n{row}\n", like=list(whole.variables.values()))
        assert new.data.iloc[0].to_dict() == whole.data.iloc[at].to_dict()
        assert [v.kind for v in new.variables.values()] == [
            v.kind for v in whole.variables.values()
        ]


def test_a_record_number_is_an_id_whatever_the_codebook_calls_it(read):
    cohort = read("record_id,q\n11,1\n12,0\n17,1\n", "name,type\nrecord_id,numeric\n")
    assert cohort.set_aside == {"record_id": "id"}


def test_units_in_cells(values):
    assert values(one_column(["70 kg", "81.5kg", None]), "x") == [70, 81.5, None]


@pytest.mark.parametrize("stray", ["<LOD", "None", "7 or 8"])
def test_text_among_measurements_does_not_make_them_a_scale(stray):
    with pytest.raises(InputError, match="mixes numbers with the text"):
        one_column(["1.2", "3.4", stray, "15.1"]).variable("x", "outcome")


@pytest.mark.parametrize(
    "codes", [["00777", "10999", "01234"], ["038.9", "250.0", "V58"], ["0101", "2705", "0801"]]
)
def test_codes_keep_their_leading_zeros(codes, values):
    cohort = one_column(codes * 3)
    assert (cohort.nominal, values(cohort, "x")) == (["x"], codes * 3)
    for code in codes:
        assert values(one_column([code], like=[cohort.variable("x")]), "x") == [code]


def test_codes_get_back_the_zeros_that_a_spreadsheet_took(read, values):
    cohort = read("x\n777\n10999\n", "name,choices\nx,00777 | 10999\n")
    assert values(cohort, "x") == ["00777", "10999"]


@pytest.mark.parametrize(
    ("cells", "codebook", "numbers"),
    [
        ("07 45 62", None, [7, 45, 62]),
        ("007 45 62", None, [7, 45, 62]),
        ("007 045 102", "name,type\nx,numeric\n", [7, 45, 102]),
        ("001 002 003", 'name,choices\nx,"1, Red | 2, Blue | 3, Green"\n', [1, 2, 3]),
    ],
)
def test_padded_numbers_stay_numbers(read, values, cells, codebook, numbers):
    assert values(read("\n".join(["x", *cells.split()]), codebook), "x") == numbers


def test_a_subject_stored_as_categories_groups_the_rows():
    subjects = pd.Categorical(np.repeat(np.arange(301, 313), 4))
    assert read_cohort(pd.DataFrame({"Subject": subjects, "q": 0.5})).id_columns == ("Subject",)
