"""Impossible values: --missing "pH>8" in tables and records, and the warnings that lead to it."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift import checks
from cohortsift.checks.outliers import caution_of_stray_picks, report_outliers

PEOPLE = pd.DataFrame({"id": [1, 2]})
RECORDS = pd.DataFrame(
    [
        (1, "01:00", "pH", 7.3),
        (1, "02:00", "pH", 7.5),
        (1, "03:00", "pH", 735),
        (2, "01:00", "pH", 0),
        (2, "02:00", "pH", 7.1),
    ],
    columns=["id", "time", "test", "value"],
)


def read_records(records=RECORDS, **options):
    return cs.read_cohort(PEOPLE, records=records, index_date="24:00", **options)


def said(found, code):
    return [str(each) for each in found if each.code == code]


@pytest.mark.parametrize(
    ("limit", "kept"),
    [
        ("pH>7.4", [0, 7.3, 7.4]),
        ("pH >= 7.4", [0, 7.3]),
        ("p*<7,3", [7.3, 7.4, 735]),
        ("pH<=0", [7.3, 7.4, 735]),
        ("pH<-1", [0, 7.3, 7.4, 735]),
    ],
)
@pytest.mark.parametrize("mark", ".,")
def test_a_limit_blanks_what_lies_beyond_it(limit, kept, mark, tmp_path):
    text = "id;pH;other\n1;0;0\n2;7.3;1.5\n3;7.4;2.5\n4;735;735\n".replace(".", mark)
    (tmp_path / "data.csv").write_text(text, encoding="utf-8")
    data = cs.read_cohort(tmp_path / "data.csv", missing=limit).data
    assert data["pH"].dropna().tolist() == kept
    assert data["other"].tolist() == [0, 1.5, 2.5, 735]


def test_a_cell_that_reads_like_a_limit_is_still_a_code():
    frame = pd.DataFrame({"crp": ["<5", "3.5", "12.5", "40"]})
    for code in ("<5", "crp=<5"):
        assert cs.read_cohort(frame, missing=code).data["crp"].dropna().tolist() == [3.5, 12.5, 40]


@pytest.mark.parametrize(
    ("limit", "message"),
    [("ph2>8", "matches no column"), ("pH>1,200", "no comma"), ("pH_change>1", 'item, "pH"')],
)
def test_a_limit_that_would_be_misread_or_ignored_is_refused(limit, message):
    with pytest.raises(cs.InputError, match=message):
        read_records(missing=limit)


def test_impossible_records_are_in_no_summary_and_new_people_are_held_to_the_same_limits():
    cohort = read_records(missing=["pH_highest>8", "pH<=0"])
    expected = {"last": [7.5, 7.1], "lowest": [7.3, 7.1], "mean": [7.4, 7.1], "count": [2, 1]}
    new = read_records(RECORDS[::-1], like=[cohort.variable(f"pH_{each}") for each in expected])
    for each in (cohort, new):
        assert {name: each.data[f"pH_{name}"].tolist() for name in expected} == expected
        assert said(each.checks, "impossible") == [
            'Counted 2 impossible values as missing: "pH" at or below 0 or above 8.'
        ]
        assert not any("2" in text for text in said([c.public for c in each.checks], "impossible"))


@pytest.fixture(scope="module")
def strays():
    """Eleven columns have one mild stray, and the last a wild one."""
    frame = pd.DataFrame({f"x{n}": np.linspace(100, 110, 60) + n for n in range(12)})
    frame.iloc[0] = [130 + n for n in range(11)] + [9000]
    frame.iloc[1, 11] = 140
    return cs.read_cohort(frame.assign(plain=np.linspace(1, 2, 60)), as_is="missing-codes")


def test_the_wildest_value_is_named_first_with_its_remedy(strays):
    with checks.collecting(tell=lambda check: None) as found:
        report_outliers(strays, [*strays.variables])
    first, *rest = (each.private or each.message for each in found)
    assert first.startswith('"x11" has 2 values far outside the rest: 9000 in row 1 and 140')
    assert first.endswith('--missing "x11>LIMIT".') and not any("LIMIT" in each for each in rest)
    assert len(rest) == 10 and "2 more columns" in rest[-1]


def test_a_pick_with_a_wild_value_is_a_caution(strays):
    with checks.collecting() as found:
        caution_of_stray_picks(strays, ["plain"])
        assert not found
        caution_of_stray_picks(strays, ["plain", "x11"])
    assert [(each.level, each.columns) for each in found] == [("caution", ("x11",))]


@pytest.mark.parametrize(
    "limit", ["pH>8 units", "pH≥8", "pH<−1", "8<pH", "p*>1e3", "seen<2020-01-01", "seen>9", "arm>1"]
)
def test_a_limit_that_could_blank_nothing_is_refused(limit):
    frame = pd.DataFrame({"pH": [7.3, 735], "seen": ["2019-05-06"] * 2, "arm": ["a", "b"]})
    with pytest.raises(cs.InputError, match="limit"):
        cs.read_cohort(frame, missing=limit)
