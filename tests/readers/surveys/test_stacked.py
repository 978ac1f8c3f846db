"""A stack of imputations reads as its original rows. It is mice's own, of simulated people."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import cohortsift as cs
from cohortsift.study.prepare.imputing import imputations_in

pytestmark = pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")

FILE = Path(__file__).parents[2] / "fixtures" / "from_r" / "imputations.csv"
MICE = pd.read_csv(FILE, index_col=0)
OWN = ["score", "marker", "age", "days"]
ORIGINAL = MICE.query("`.imp` == 0").reset_index(drop=True)
LACKS = MICE[".id"].isin(ORIGINAL.loc[ORIGINAL.isna().any(axis=1), ".id"])


def spss(path):
    data = MICE.drop(columns=".id").rename(columns={".imp": "Imputation_"})
    labels = {"Imputation_": {0: "Original data"}}
    pyreadstat.write_sav(data, path := path / "spss.sav", variable_value_labels=labels)
    return path


def stata(path, rows):
    data = rows.rename(columns={".imp": "_mi_m", ".id": "_mi_id"})
    data["_mi_miss"] = (1.0 * LACKS).where(MICE[".imp"] == 0)
    data.to_stata(path := path / "stata.dta", write_index=False)
    return path


def semicolons(path):
    MICE.to_csv(path := path / "csv2.csv", sep=";", decimal=",", na_rep="NA")
    return path


WAYS = {
    "mice": lambda _: FILE,
    "mice, by write.csv2": semicolons,
    "mice, sorted by a value": lambda _: MICE.sort_values([".imp", ".id"], ascending=[False, True]),
    "SPSS": spss,
    "Stata's flong": lambda path: stata(path, MICE),
    "Stata's mlong": lambda path: stata(path, MICE[(MICE[".imp"] == 0) | LACKS]),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_programs_stack_gives_the_original_rows_and_its_imputations(way, tmp_path):
    cohort = cs.read_cohort(WAYS[way](tmp_path))
    np.testing.assert_array_equal(cohort.data[OWN].astype(float), ORIGINAL[OWN])
    assert cohort.variables.keys() - cohort.set_aside == {*OWN, "ill", "died", "ward"}
    imputations = imputations_in(cohort)
    assert len(imputations) == 5
    for number, found in enumerate(imputations, 1):
        theirs = MICE[MICE[".imp"] == number]
        assert list(found["marker"]) == pytest.approx(list(theirs["marker"]))
        assert list(found["ward"]) == list(theirs["ward"])


def test_without_original_rows_a_value_is_imputed_where_the_imputations_differ():
    stack = MICE.query("`.imp` > 0").rename(columns={".imp": "Impnr", ".id": "ID"})
    cohort = cs.read_cohort(stack.sort_values(["Impnr", "marker"]))
    found = cohort.data.set_index("ID").sort_index()["marker"]
    np.testing.assert_array_equal(found, ORIGINAL["marker"])
    assert (cohort.id_columns, dict(cohort.rows_left_out)) == (
        ("ID",),
        {"that repeat people in other imputations": 360},
    )
    assert [each.level for each in cohort.checks] == ["mended"]
    few = cs.read_cohort(stack.query("Impnr < 3"))
    assert [each.level for each in few.checks] == ["mended", "caution"]
    assert len(cs.read_cohort(stack, as_is=["stacked-imputations"])) == 450


def test_an_imputation_numbered_0_is_not_taken_for_the_original_rows():
    stack = MICE.query("`.imp` > 0").rename(columns={".imp": "imputation"})
    cohort = cs.read_cohort(stack.assign(imputation=stack["imputation"] - 1))
    np.testing.assert_array_equal(cohort.data["marker"], ORIGINAL["marker"])
    assert len(imputations_in(cohort)) == 5
    coded = cs.read_cohort(MICE.fillna({"marker": -99, "age": -99}), missing=[-99])
    assert len(imputations_in(coded)) == 5


def test_rows_that_do_not_line_up_stop_the_study():
    data = MICE.drop(columns=".id").rename(columns={".imp": "Imputation_"})
    for broken in (data.iloc[:-7], data.sample(frac=1, random_state=0)):
        assert "stacked-imputations" in stops_of(broken)


def flags(n=200, n_columns=12):
    """Simulated: diagnoses that few people have."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(1 * (rng.random((n, n_columns)) < 0.05)).add_prefix("has_")


def stops_of(data):
    return [each.code for each in cs.inspect(data).stops]


def test_strangers_who_agree_on_rare_diagnoses_are_not_one_person():
    arms = flags().assign(IMP=np.arange(200) % 4 + 1)
    assert len(cs.read_cohort(arms)) == 200
    stack = pd.concat([flags().assign(Imputation_=number) for number in range(1, 6)])
    assert len(cs.read_cohort(stack)) == 200
    assert "stacked-imputations" in stops_of(stack.sample(frac=1, random_state=0))


def test_original_rows_in_another_order_stop_the_study():
    data = MICE.drop(columns=".id").rename(columns={".imp": "Imputation_"})
    assert "stacked-imputations" in stops_of(data.iloc[[*range(1, 90), 0, *range(90, 540)]])


def test_a_crossover_of_four_drugs_is_not_folded():
    people = flags(50).assign(id=range(50), age=np.arange(50) + 20)
    data = pd.concat(
        [people.assign(IMP=drug + 1, period=(people["id"] + drug) % 4) for drug in range(4)]
    )
    assert "stacked-imputations" in stops_of(data)
    assert len(cs.read_cohort(data, as_is=["stacked-imputations"])) == 200


@pytest.mark.parametrize("name", ["X_mi_m", "mi_m", "imp"])
def test_a_stack_is_known_after_r_has_tidied_its_names(name):
    assert len(cs.read_cohort(MICE.rename(columns={".imp": name, ".id": "id"}))) == 90


def test_imputed_answers_that_often_agree_get_a_caution():
    rng, people = np.random.default_rng(0), flags().assign(id=range(200))
    draws = people["id"] < 60, rng.random((10, 200)) < 0.1
    stack = pd.concat(
        people.assign(Impnr=number, has_0=people["has_0"].mask(draws[0], 1 * each))
        for number, each in enumerate(draws[1], 1)
    )
    assert "caution" in [each.level for each in cs.read_cohort(stack).checks]


def test_statas_wide_style_is_refused():
    data = ORIGINAL[OWN].assign(_mi_miss=0, _1_marker=1.0, _2_marker=2.0)
    with pytest.raises(cs.InputError, match="mi convert flong"):
        cs.read_cohort(data)


@pytest.mark.parametrize(("name", "n_values"), [("IMP", 2), ("imputed", 1), ("visit", 5)])
def test_a_crossover_a_flag_and_visits_are_no_stack(name, n_values):
    data = MICE[MICE[".imp"] <= n_values].rename(columns={".imp": name, ".id": "id"})
    assert len(cs.read_cohort(data)) == len(data)
