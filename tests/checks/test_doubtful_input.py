"""Slips that would change a result without a sign stop the study, and their near misses do not."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs


def stops(data, outcome=None, **options):
    options |= {"wording": False} if outcome else {}
    return [each.code for each in cs.inspect(data, outcome, **options).stops]


@pytest.mark.parametrize(
    ("pattern", "is_mistyped"),
    [("slep", True), ("niose*", True), ("noise*", False), ("followup_*", False)],
)
def test_a_mistyped_exclusion(people, pattern, is_mistyped):
    assert stops(people(), "ill", exclude=pattern) == ["unmatched-pattern"] * is_mistyped


@pytest.mark.parametrize(("third", "is_near"), [("p3", True), ("P9", False)])
def test_ids_that_nearly_match(tmp_path, third, is_near):
    pd.DataFrame({"id": ["P1", "P2", third], "pain": [1, 5, 3]}).to_csv(
        other := tmp_path / "other.csv", index=False
    )
    main = pd.DataFrame({"id": ["P1", "P2", "P3"], "age": [30, 45, 50]})
    assert stops(main, join=[other]) == ["join"] * is_near


@pytest.mark.parametrize("written_once", [True, False])
def test_homozygotes_that_are_written_once(written_once):
    alleles = np.random.default_rng(0).choice(["01:01", "02:01", "03:01"], (60, 2))
    data = pd.DataFrame(alleles, columns=["A_1", "A_2"])
    data["A_2"] = data["A_2"].mask(data["A_1"] == data["A_2"] if written_once else data.index < 8)
    assert stops(data) == ["partly-typed"] * written_once


def test_inspect_lists_the_question_of_events_and_goes_on(people):
    data = people().rename(columns={"patient_id": "record_id"})
    visits = pd.concat([data.assign(redcap_event_name=f"{each}_arm_1") for each in ("a", "b")])
    found = cs.inspect(visits.assign(copy=visits["ill"]), "ill", wording=False)
    assert {"events", "leak"} <= {each.code for each in found.stops}


@pytest.mark.parametrize(("name", "is_doubtful"), [("Sex", False), ("site", True)])
def test_two_groups_of_values_are_no_two_units_if_they_are_the_sexes(name, is_doubtful):
    rng, side = np.random.default_rng(0), np.arange(200) % 2
    level = (rng.lognormal(0, 0.3, 200) * np.where(side, 18, 1.2)).round(2)
    data = pd.DataFrame({name: np.where(side, "M", "F"), "testosterone": level})
    assert stops(data) == ["mixed-units"] * is_doubtful


@pytest.mark.parametrize("name", ["resp", "PT"])
def test_a_measurement_that_is_named_like_a_person_is_no_id(name):
    rates = np.random.default_rng(0).integers(10, 40, 200)
    data = pd.DataFrame({"age": 20 + np.arange(200) % 50, name: rates})
    assert cs.read_cohort(data).set_aside == {}
    assert cs.read_cohort(data.assign(**{name: range(200)})).set_aside == {name: "id"}
