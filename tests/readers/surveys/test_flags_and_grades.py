"""Columns that are marked or blank, and text that is graded by a numeral."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.cohort import Kind
from cohortsift.readers.align import align

pytestmark = pytest.mark.filterwarnings("ignore:Counted a blank as no")
MARKED = np.arange(30) % 3 == 0


def table(mark, blank=None, **more):
    return pd.DataFrame({"age": range(30), "gout": [mark if m else blank for m in MARKED], **more})


@pytest.mark.parametrize("mark", ["Y", "yes", "x", "✓", "Ja", "oui", 1, True, "Gout"])
@pytest.mark.parametrize("blank", [None, "NA"])
def test_a_mark_or_a_blank_is_yes_or_no(mark, blank):
    cohort = cs.read_cohort(table(mark, blank))
    assert cohort.data["gout"].tolist() == MARKED.tolist()
    assert not cohort.set_aside
    [check] = cohort.checks
    assert (check.code, check.level, check.columns) == ("flag-or-blank", "mended", ("gout",))
    assert "gout" in cs.read_cohort(table(mark, blank), **check.remedies[0].settings).set_aside


def test_beside_blanks_unknown_is_still_no_answer():
    data = table("Y")
    data.loc[[1, 2], "gout"] = ["Unknown", "NA"]
    np.testing.assert_array_equal(cs.read_cohort(data).data["gout"][:5], [1, np.nan, np.nan, 1, 0])


def test_what_only_looks_like_a_flag_stays_constant():
    form = {f"q{n}": np.where(MARKED, np.arange(30), np.nan) for n in range(4)}
    offers_no = pd.DataFrame({"name": ["gout"], "text": ["Gout?"], "choices": ["0, No | 1, Yes"]})
    for data, codebook in [
        *((table(mark), None) for mark in ["No", "F", "Leeds", 0, 2]),
        (table(1, **form), None),
        (table(1), offers_no),
        (table(1).assign(gout=[1] * 28 + [None] * 2), None),
    ]:
        assert cs.read_cohort(data, codebook).set_aside["gout"] == "constant"


@pytest.mark.parametrize(
    ("cells", "expected"),
    [([None], [0]), (["Y"], [1]), (["y", None], [1, 0]), (["Y", "N", None], [1, 0, np.nan])],
)
def test_new_data_has_the_flags_that_training_had(cells, expected):
    trained = [cs.read_cohort(table("Y")).variable("gout")]
    new = pd.DataFrame({"age": range(len(cells)), "gout": cells})
    np.testing.assert_array_equal(
        align(cs.read_cohort(new, like=trained), trained)["gout"], expected
    )
    if "N" not in cells:
        assert align(cs.read_cohort(new), trained)["gout"].tolist() == expected


def test_a_blank_in_new_data_is_no_answer_if_training_had_a_no():
    trained = [cs.read_cohort(table(1, 0)).variable("gout")]
    assert cs.read_cohort(table(1), like=trained).data["gout"].isna().sum() == 20


def test_cdisc_flags_and_limesurveys_ones(shared):
    inputs = shared / "faults" / "inputs"
    found = cs.inspect(inputs / "flag_or_blank" / "data.csv", "DTHFL", case="Y", wording=False)
    assert "83 cases and 67 controls" in found.outcome
    assert found.cohort.data["DIABFL"].sum() == 67
    raw = pd.read_csv(path := inputs / "limesurvey_ones" / "data.csv").filter(like="q6")
    cohort = cs.read_cohort(path)
    assert cohort.set_aside.keys().isdisjoint(raw)
    assert cohort.data[list(raw)].sum().tolist() == raw.sum().tolist()


def read(labels):
    return cs.read_cohort(pd.DataFrame({"x": labels[::-1] * 9})).variable("x")


@pytest.mark.parametrize(
    "scale",
    [
        "Stage 0|Stage I|Stage IIA|Stage IIB|Stage III|Stage IV",
        "None|Grade 1|Grade 2|Grade 10",
        "Grade 1 (mild)|Grade 2 (moderate)|Grade 3 (severe)",
        "1_Good|2_Fair|3_Poor",
        "I|II|IIIa|IV|V",
        "pT1a|pT1b|pT2|pT4",
        "G1|G2|G3",
        "NYHA class I|NYHA class II|NYHA class IV",
        "Stadium_I|Stadium_II|Stadium_IV",
        "1st degree|2nd degree|3rd degree",
    ],
)
def test_graded_text_is_ordered_by_its_numerals(scale):
    variable = read(scale.split("|"))
    assert (variable.kind, "|".join(variable.choices)) == (Kind.ORDINAL, scale)


@pytest.mark.parametrize(
    "answers",
    [
        "Site 1|Site 2|Site 3",
        "Type I|Type II|Type III",
        "Arm 1|Arm 2|Arm 3",
        "1a|1b|3a",
        "HPV16|HPV18|HPV31",
        "Stage I|Stage II|Relapsed",
        "1_Office|2_Manual|3_Other",
        "I|V|X",
        "G1|T2|N3",
    ],
)
def test_a_numeral_that_only_names_gives_no_order(answers):
    assert read(answers.split("|")).kind is Kind.NOMINAL
