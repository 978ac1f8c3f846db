import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cohortsift.errors import InputError
from cohortsift.stats.balance import balance_table, balance_weights
from cohortsift.stats.strata import stratify


def sites(**counts):
    """Confounders and outcome from each site's (controls, cases)."""
    names = [name for name, each in counts.items() for _ in range(sum(each))]
    y = np.concatenate([np.repeat(np.arange(len(each)), each) for each in counts.values()])
    return pd.DataFrame({"site": names}), y


def confounded(n=1500, seed=0, n_classes=2):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"age": rng.normal(50, 10, n), "pc": rng.normal(size=n), "sex": rng.choice(["f", "m"], n)}
    )
    pulls = [0 * frame["pc"], (frame["age"] - 50) / 10 + (frame["sex"] == "m") - 1, frame["pc"]]
    return frame, (np.array(pulls[:n_classes]) + rng.gumbel(size=(n_classes, n))).argmax(axis=0)


def mix(strata, y, weights):
    return pd.crosstab(strata.labels, y, weights, aggfunc="sum", normalize="columns").to_numpy()


def test_weights_worked_out_by_hand():
    frame, y = sites(north=(2, 6), south=(10, 2))
    weights = balance_weights(stratify(frame, y), y)
    overlap = np.repeat([6 / 8, 2 / 8, 2 / 12, 10 / 12], [2, 6, 10, 2])
    for each in (0, 1):
        assert np.ptp(weights[y == each] / overlap[y == each]) < 1e-12
    assert weights[y == 1].sum() / weights.sum() == pytest.approx(8 / 20)


def test_the_weights_sum_to_the_evidence_that_is_left():
    """Counted as rows, they give an unrelated variable a z-score of variance 1."""
    frame, y = sites(north=(20, 80), south=(280, 20))
    weights = balance_weights(stratify(frame, y), y)
    noise = np.random.default_rng(0).normal(size=(len(y), 5000))
    means = [np.average(noise[y == each], axis=0, weights=weights[y == each]) for each in (0, 1)]
    z = (means[1] - means[0]) / np.sqrt((1 / np.bincount(y, weights)).sum())
    assert z.var() == pytest.approx(1, abs=0.06)


def test_strata_that_say_nothing_of_the_outcome_change_nothing():
    frame, y = sites(north=(9, 3), south=(30, 10))
    assert balance_weights(stratify(frame, y), y) == pytest.approx(np.ones(52))


@pytest.mark.parametrize("subsample", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_class_gets_the_same_mix_of_strata(n_classes, subsample):
    frame, y = confounded(n_classes=n_classes)
    strata = stratify(frame, y)
    weights = balance_weights(strata, y, subsample=subsample)
    assert np.ptp(mix(strata, y, weights), axis=1).max() < 1e-12
    table = balance_table(frame, y, weights)
    assert table["before"].abs().max() > 0.7
    assert table["after"].abs().max() < (0.1 if n_classes == 2 else 0.2)


def test_subsampling_keeps_whole_rows_by_the_seed():
    frame, y = sites(north=(4, 16), south=(30, 10))
    strata = stratify(frame, y)
    first, again, other = (balance_weights(strata, y, subsample=True, seed=s) for s in (1, 1, 2))
    assert set(first) == {0, 1}
    assert np.bincount(y, first).tolist() == [14, 14]
    assert (first == again).all()
    assert (first != other).any()


def test_weights_count_as_repeated_rows():
    frame, y = confounded(400)
    times = np.random.default_rng(1).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), times)
    weighted = balance_weights(stratify(frame, y, times), y, times)
    repeated = balance_weights(stratify(frame.iloc[rows], y[rows]), y[rows])
    assert weighted == pytest.approx(np.bincount(rows, repeated, len(y)))


def test_weights_that_sum_to_one_give_the_same_strata():
    frame, y = confounded(400)
    assert (stratify(frame, y, np.full(400, 1 / 400)).labels == stratify(frame, y).labels).all()


def test_row_order_and_units_change_nothing():
    frame, y = confounded()
    order = np.random.default_rng(0).permutation(len(y))
    in_days = frame.assign(age=pd.Timestamp("1950") + pd.to_timedelta(frame["age"] * 365, "D"))
    assert (
        stratify(in_days.iloc[order], y[order]).labels == stratify(frame, y).labels[order]
    ).all()


def test_a_score_is_cut_in_ten_and_in_five_for_conditioning():
    frame, y = confounded()
    assert np.bincount(stratify(frame, y).labels).tolist() == [150] * 10
    assert np.bincount(stratify(frame, y, conditioning=True).labels).tolist() == [300] * 5


def test_a_risk_at_both_ends_of_a_confounder_is_balanced():
    rng = np.random.default_rng(0)
    age = rng.normal(size=2000)
    y = (rng.random(2000) < expit(age**2 - 1)).astype(int)
    weights = balance_weights(stratify(pd.DataFrame({"age": age}), y), y)
    before, after = balance_table(pd.DataFrame({"ends": abs(age)}), y, weights).iloc[0, 2:]
    assert before > 0.7
    assert abs(after) < 0.1


@pytest.mark.parametrize("dtype", [str, "category", float, "Int64", object])
def test_few_values_are_strata_as_they_stand(dtype):
    codes = pd.Series(np.repeat([7, 2, 5], 10)).astype(dtype)
    labels = stratify(codes.to_frame(), np.arange(30) % 2).labels
    assert labels.tolist() == [2] * 10 + [0] * 10 + [1] * 10


def test_thin_strata_are_merged_and_one_class_strata_dropped():
    frame, y = sites(high=(2, 8), low=(8, 2), only=(0, 7), thin=(1, 3))
    strata = stratify(frame, y)
    assert (strata.n_strata, strata.n_merged, strata.n_dropped) == (2, 1, 1)
    assert strata.labels[-1] == strata.labels[0]
    assert ((balance_weights(strata, y) == 0) == (frame["site"] == "only")).all()
    assert strata.describe()[1:] == [
        "Merged into others: 1 stratum of fewer than 5 rows.",
        "Dropped for lack of a class: 1 stratum with 7 of the 31 rows.",
    ]


def test_a_one_class_category_is_dropped_under_a_score_too():
    frame, y = confounded()
    frame.loc[np.flatnonzero(y)[:30], "sex"] = "not recorded"
    weights = balance_weights(stratify(frame, y), y)
    assert ((weights == 0) == (frame["sex"] == "not recorded")).all()


@pytest.mark.parametrize("columns", [["sex"], ["age"], ["age", "sex"]])
def test_missing_values_form_their_own_stratum(columns):
    frame, y = confounded()
    frame.loc[:39, columns[0]] = None
    strata = stratify(frame[columns], y)
    assert strata.n_missing == 40
    assert len(set(strata.labels[:40])) == 1
    assert strata.labels[0] not in strata.labels[40:]
    assert "40 rows with a missing confounder value" in strata.describe()[-1]


def test_many_rows_that_lack_one_confounder_are_still_balanced_on_the_others():
    frame, y = confounded(3000)
    frame.loc[:1499, "pc"] = np.nan
    table = balance_table(frame, y, balance_weights(stratify(frame, y), y))
    assert table["after"].abs().max() < 0.1


@pytest.mark.parametrize("columns", [["sex"], ["age", "pc", "sex"]])
def test_held_out_rows_are_assigned_by_the_training_cuts(columns):
    frame, y = confounded()
    strata = stratify(frame[columns], y)
    assert (strata.assign(frame.iloc[:50, ::-1]) == strata.labels[:50]).all()
    strangers = frame[:3].assign(sex=["new", None, frame["sex"][2]])
    assert strata.assign(strangers).tolist() == [-1, -1, strata.labels[2]]
    with pytest.raises(InputError, match='"sex" is not in the data'):
        strata.assign(frame[["age", "pc"]])


Y = np.arange(300) % 2
NOISE = np.random.default_rng(0).normal(size=(2, 300))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": NOISE[0], "copy": Y}, '"copy" is the outcome'),
        ({"copy": np.where(NOISE[0] > 1, np.nan, 1 - Y)}, '"copy" is the outcome'),
        ({"ward": Y * 2 + (NOISE[0] > 0)}, '"ward" determines the outcome'),
        ({"score": Y + expit(NOISE[0])}, '"score" determines the outcome'),
        ({"onset": np.where(Y, NOISE[0], np.nan)}, "no stratum with both classes"),
        ({"a": NOISE[0] > 0, "b": (NOISE[0] > 0) ^ Y}, "no stratum with both classes"),
        ({"a": NOISE[0], "b": NOISE[0] + Y}, "no stratum with both classes"),
        ({"a": np.where(Y, np.inf, NOISE[0])}, '"a" has infinite values'),
        ({"a": [*NOISE[0, 1:], "refused"]}, '"a" has 300 categories'),
        ({}, "no columns"),
    ],
)
def test_confounders_that_leave_nothing_to_compare_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        stratify(pd.DataFrame(columns), Y)


@pytest.mark.parametrize("value", [1.5, np.nan, "here"])
def test_a_constant_confounder_does_no_harm(value):
    frame = pd.DataFrame({"same": [value] * 300})
    assert balance_weights(stratify(frame, Y), Y) == pytest.approx(np.ones(300))
    assert (balance_table(frame, Y, np.ones(300))[["before", "after"]] == 0).all(axis=None)


def test_standardised_difference_by_hand():
    frame = pd.DataFrame({"age": [*range(11), *range(5, 16)]})
    weights = [0] * 5 + [1] * 12 + [0] * 5
    row = balance_table(frame, [0] * 11 + [1] * 11, weights).iloc[0]
    assert (row["before"], row["after"]) == pytest.approx((5 / np.sqrt(10), 0))


def test_asthma_drops_the_two_countries_with_no_controls(shared):
    data = pd.read_csv(shared / "genetics/asthma/asthma.csv")
    y = data["casecontrol"].to_numpy()
    for columns in (["country"], ["country", "gender", "age"]):
        weights = balance_weights(stratify(data[columns], y), y)
        assert ((weights == 0) == data["country"].isin(["Belgium", "Estonia"])).all()
        assert balance_table(data[columns], y, weights)["after"].abs().max() < 0.1
