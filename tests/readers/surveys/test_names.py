"""Columns that name people are set aside. Every name is invented."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from cohortsift import read_cohort

STEMS = ["Ark", "Brin", "Cald", "Dors", "Elv", "Fenn"]
SURNAMES = [a + b for a, b in product(STEMS, ["le", "ow", "aby", "ick", "ton"])]
WHOLE = [f"Zu{each[::-1].lower()} {each}" for each in SURNAMES]


def visits(values, header, ids=True, times=3):
    frame = pd.DataFrame({"patient_id": range(len(values)), header: values})
    frame = frame.loc[frame.index.repeat(times)].reset_index(drop=True)
    frame["crp"] = np.random.default_rng(0).lognormal(size=len(frame)).round(1)
    return frame if ids else frame.drop(columns="patient_id")


@pytest.mark.parametrize(
    "header",
    [
        *("name", "Patient Name", "pt_name", "LastName", "surname", "Name of patient", "initials"),
        *("Mother's name", "Prénom", "Nom et prénom", "Nachname", "Apellidos", "ФИО", "姓名"),
        *("이름", "What is your full name?", "Nome completo"),
    ],
)
def test_a_column_that_is_named_like_a_name_is_set_aside(header):
    cohort = read_cohort(visits([each.lower() for each in SURNAMES[:6]] * 5, header))
    assert cohort.set_aside[header] == "names"


@pytest.mark.parametrize(
    "values",
    [
        WHOLE,
        [f"{each.upper()}, Z." for each in SURNAMES],
        [f"Dr {each}" for each in STEMS] * 9,
        ["Mary Arkle", "John Brinow", "José Caldick", "Zu Elvton", "Ut van Fennaby"] * 9,
    ],
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_column_that_holds_names_is_set_aside(values, dtype):
    cohort = read_cohort(visits(values, "v7", ids=False).astype({"v7": dtype}))
    assert cohort.set_aside["v7"] == "names"


@pytest.mark.parametrize(
    "values",
    [
        [each.lower() for each in SURNAMES],
        [f"{n} {each} Road" for n, each in enumerate(SURNAMES)],
        [7_700_900_000 + 37 * n for n in range(30)],
    ],
)
def test_a_column_that_matches_the_id_is_set_aside(values):
    assert read_cohort(visits(values, "v7")).set_aside["v7"] == "matches the id"


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("drug_name", ["aspirin", "warfarin", "heparin"] * 10),
        ("nombre", list(range(6)) * 5),
        ("cause", ["Heart Failure", "Lung Cancer", "Renal Failure", "Stroke", "Sepsis"] * 6),
        ("hospital", [f"{each} General" for each in SURNAMES] * 5),
        ("height", [150.5 + n for n in range(30)]),
        ("weight", [f"{50.5 + n} kg" for n in range(30)]),
        ("platelets", [150_000 + 1013 * n for n in range(30)]),
    ],
)
def test_other_columns_are_kept(header, values):
    assert header not in read_cohort(visits(values, header)).set_aside


def test_names_that_recur_are_the_id_where_there_is_no_other():
    assert read_cohort(visits(WHOLE, "name", ids=False)).id_columns == ("name",)
    assert read_cohort(visits(WHOLE, "name")).id_columns == ("patient_id",)
    assert read_cohort(visits(SURNAMES, "surname", ids=False)).id_columns == ()
    with_a_namesake = visits([*WHOLE, WHOLE[0]], "name", ids=False, times=1)
    assert read_cohort(with_a_namesake).id_columns == ()
