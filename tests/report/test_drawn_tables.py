from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import cohortsift as cs
from cohortsift.appraisal.masking import masked
from cohortsift.outcomes.risk_curves import Risks, risk_curves
from cohortsift.study.conclude.cohort_table import cohort_table


def test_a_small_count_is_masked_and_its_complement_rounded():
    cohort = cs.read_cohort(pd.DataFrame({"smokes": [1] * 3 + [0] * 47 + [1] * 20 + [0] * 30}))
    table = cohort_table(
        cohort, {"controls": np.arange(100) < 50, "cases": np.arange(100) >= 50}, ["smokes"], 5
    )
    assert table["controls"].tolist() == ["46–49 (95%)", "<5"]
    assert table["cases"].tolist() == ["30 (60%)", "20 (40%)"]


def test_no_masked_count_follows_from_the_total_and_the_rest():
    total, looking_alike = 24, defaultdict(list)
    for a in range(total + 1):
        for b in range(total + 1 - a):
            counts = [a, b, total - a - b]
            looking_alike[tuple(masked(counts, total, 5))].append(counts)
    for tables in looking_alike.values():
        for possible in map(set, zip(*tables, strict=True)):
            assert len(possible) > 1 or not 0 < min(possible) < 5, tables


def points(curve, y, risks):
    table = risk_curves([Risks(np.array(y), logit(risks), np.full(len(y), 1 / len(y)))], 1)
    return table[table["curve"] == curve]


def test_curves_of_four_people_worked_by_hand():
    people = [0, 0, 1, 1], [0.1, 0.6, 0.4, 0.8]
    at = {"roc": (0.25, 0.5), "precision_recall": (1, 2 / 3), "net_benefit": (0.2, 0.5 - 0.25 / 4)}
    for curve, (x, y) in at.items():
        found = points(curve, *people)
        assert found["y"][np.isclose(found["x"], x)].item() == pytest.approx(y)
    assert points("calibration", *people).empty


def test_calibration_keeps_everyone_when_risks_tie():
    y = [1] * 20 + [0] * 80 + [1] * 57 + [0] * 38 + [1] * 5
    found = points("calibration", y, [0.2] * 100 + [0.6] * 95 + [0.9] * 5)
    np.testing.assert_allclose(found[["x", "y"]], [[0.2, 0.2], [0.615, 0.62]])
    # Wilson's interval for 20 of 100.
    np.testing.assert_allclose(found[["low", "high"]].iloc[0], [0.1334, 0.2888], atol=1e-4)


def test_associations_are_pearsons(options, patients):
    tables = cs.select(
        **options | {"method": "top:r", "k": 3, "hold_out": 0, "min_count": 1}
    ).tables
    found = tables["evidence"].set_index("variable")["association"]
    assert found["sleep"] == pytest.approx(abs(patients["sleep"].corr(patients["ill"])))
    pair = tables["pairs"].set_index(["variable", "against"])["association"]["sleep", "pain"]
    filled = patients["pain"].fillna(patients["pain"].mean())
    assert pair == pytest.approx(abs(patients["sleep"].corr(filled)))
