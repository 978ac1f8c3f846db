"""Codes for no answer, detection limits, and columns that cannot be read."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers import read_cohort


def test_a_label_that_says_no_answer_clears_no_code(tmp_path, recwarn):
    ends = {1: "sehr gut", 5: "sehr schlecht", 9: "keine Angabe"}
    labels = {"mood": ends, "long": {1: "gar nicht", 7: "oft", 9: "immer", 6: "manchmal"}}
    frame = pd.DataFrame(dict.fromkeys(labels, (1, 2, 3, 4, 5, 9)), dtype=float)
    measures = dict.fromkeys(labels, "ordinal")
    path = str(tmp_path / "data.sav")
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, variable_measure=measures)
    read_cohort(path)
    (message,) = (str(each.message) for each in recwarn if each.category is CohortsiftWarning)
    assert '"mood" has 9' in message
    assert "long" not in message


def test_one_question_covers_every_file_and_one_option_settles_it(file, values, recwarn):
    first = file("id,a,sleep\n1,0,6\n2,1,7\n3,2,8\n4,9,9\n")
    second = file("id,b\n1,77\n2,12\n3,99\n4,20\n", "more.csv")
    read_cohort(first, join=second)
    assert '--missing a=9 --missing "b=77,99"' in str(recwarn.pop().message)
    cohort = read_cohort(first, join=second, accept_missing_codes=True)
    assert not recwarn
    assert [values(cohort, name) for name in ("a", "b", "sleep")] == [
        [0, 1, 2, None],
        [None, 12, None, 20],
        [6, 7, 8, 9],
    ]
    assert cohort.read_with["missing"] == ("a=9", "b=77,99")


@pytest.mark.parametrize(
    "cells",
    [
        ["<0.5", "0.5", "3.2", "90", ">90"],
        ["< 0,5", "0,5", "3,25", "90", "> 90"],
        ["<0.5 mg/L", "0.5 mg/L", "3.2 mg/L", "90 mg/L", ">90 mg/L"],
    ],
)
def test_results_beyond_a_limit_are_the_ends_of_the_range(read, cells):
    with pytest.warns(CohortsiftWarning, match=r'detection limit.*2 results \(2 in "crp"\)'):
        cohort = read("n;crp\n" + "".join(f"1;{cell}\n" for cell in cells))
    crp = cohort.data["crp"].to_numpy()
    assert crp[[0, -1]] == pytest.approx([0.5, 90])
    assert (np.diff(crp) > 0).all()
    assert "detection limit" in cohort.notes[-1]


def test_an_undetectable_load_is_no_case_at_that_threshold(read):
    load = read("load\n<50\n<50\n<50\n50\n≥1000\n320\n").data["load"]
    assert (load >= 50).tolist() == [False] * 3 + [True] * 3
    assert load.max() == 1000


@pytest.mark.parametrize("scale", [["<18", "18-64", ">64"], ["0", "1", "2", ">2"]])
def test_bands_and_counts_stay_scales(read, scale):
    assert list(read("\n".join(["x", *scale])).variable("x").choices.values()) == scale


def test_no_advice_would_blank_the_lowest_results(read):
    with pytest.raises(InputError, match=r"with that limit, as in <0\.5") as refusal:
        read("crp\n1.2\nBLQ\n3.4\n8.1\n").variable("crp", "outcome")
    assert "--missing" not in str(refusal.value)


@pytest.fixture
def data(people):
    frame = people()
    return frame.assign(barcode=["X-17", *(np.arange(1, len(frame)) % 40 + 500)])


@pytest.mark.usefixtures("no_report")
def test_an_unreadable_column_stops_no_study_and_its_cells_stay_private(data, select):
    with pytest.warns(CohortsiftWarning) as caught:
        run = select(data)
    assert "pain" in run.selected["variable"].tolist()
    assert any("X-17" in str(each.message) for each in caught)
    assert "barcode" in str(run.summary["warnings"])
    assert "X-17" not in str(run.summary)
    with pytest.raises(InputError, match='"pain" mixes numbers with the text "high"'):
        run.predict(data.assign(pain=["high", *data["pain"][1:]]))


@pytest.mark.parametrize("role", ["outcome", "group", "confounders", "force", "include"])
def test_a_study_that_names_an_unreadable_column_stops(data, select, role):
    with pytest.raises(InputError, match='"barcode" mixes numbers with the text "X-17"'):
        select(data, **{role: "barcode"})
