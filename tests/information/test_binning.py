import numpy as np
import pandas as pd
import pytest

from cohortsift import CohortsiftWarning, InputError, rank
from cohortsift.cohort import PackedCalls, Table
from cohortsift.information.binning import bin_table

NAN = np.nan


def codes(values, **options):
    return bin_table(Table.of(np.array(values)[:, None]), **options).codes[:, 0].tolist()


def test_ten_values_stand_and_eleven_are_cut():
    assert codes(np.arange(10) * 2.5) == list(range(10))
    assert codes(np.arange(11), bins=3) == [0] * 4 + [1] * 3 + [2] * 4


@pytest.mark.parametrize("sign", [1, -1])
def test_a_floor_or_ceiling_gets_its_own_bin(sign):
    assert len(set(codes(sign * np.r_[np.zeros(200), np.arange(1, 13)]))) == 2


def test_rescaling_and_reversing_change_nothing():
    values = np.random.default_rng(0).normal(size=101).round(1)
    assert codes(np.exp(values) * 1e6) == codes(values) == [4 - code for code in codes(-values)]


def test_weights_are_repeated_rows():
    random = np.random.default_rng(1)
    values, times = random.normal(size=60), random.integers(1, 5, 60)
    weighted = codes(values, weights=times.astype(float))
    assert np.repeat(weighted, times).tolist() == codes(np.repeat(values, times))


def test_missing_is_a_level_or_the_median_or_the_mode():
    values = [1, 1, 2, 3, 4, NAN]
    assert codes(values) == [0, 0, 1, 2, 3, 4]
    assert codes(values, missing="impute")[-1] == 1
    nominal = Table.of(np.array(values)[:, None], nominal=[0])
    assert bin_table(nominal, missing="impute").codes[-1, 0] == 0


def test_edges_can_be_set_and_seen():
    binned = bin_table(
        Table.of(pd.DataFrame({"age": [20, 40, 41, 70, NAN]})), bins={"age": [40, 65]}
    )
    assert binned.codes[:, 0].tolist() == [0, 0, 1, 2, 3]
    assert binned.edges["age"].tolist() == [40, 65]


@pytest.mark.parametrize("bins", [1, 2.5, [1, 2], {"x0": [2, 1]}, {"x0": []}, {"y": 3}])
def test_senseless_bins_are_refused(bins):
    with pytest.raises(InputError, match="bin"):
        codes([1.0, 2.0], bins=bins)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n_rows", [9, 77])
def test_small_integers_give_what_floats_give(order, n_rows):
    random = np.random.default_rng(2)
    choices = [[-2, 0, 2], [5], [-128, 127], [0, 32, 64], range(10), range(30), [96, 127]] * 5
    X = np.array([random.choice(each, n_rows) for each in choices], np.int8).T.copy(order)
    y = np.arange(n_rows) % 2
    assert (bin_table(Table.of(X)).codes == bin_table(Table.of(X.astype(float))).codes).all()
    assert rank(X, y, k=35).scores == pytest.approx(rank(X.astype(float), y, k=35).scores)


@pytest.mark.parametrize("missing_calls", ["impute", "level"])
@pytest.mark.parametrize("weighted", [False, True])
def test_packed_calls_give_what_unpacked_ones_give(missing_calls, weighted, monkeypatch):
    random = np.random.default_rng(3)
    rows = np.r_[random.integers(150, size=128), -1, -1]
    data = random.integers(256, size=(50, 38), dtype=np.uint8)
    calls = PackedCalls(data, rows, random.permutation(50)[:37], random.random(37) < 0.5)
    dense = np.c_[random.normal(size=130), random.integers(20, size=130)]
    is_call = np.arange(39) >= 2
    table = Table(dense, [f"v{i}" for i in range(39)], np.arange(39) == 1, is_call, packed=calls)
    options = {
        "y": random.integers(2, size=130),
        "k": 39,
        "missing_calls": missing_calls,
        "sample_weight": random.random(130) if weighted else None,
    }
    expected = rank(table.select(range(39)), **options)
    monkeypatch.setattr(PackedCalls, "unpack", None)
    ranking = rank(table, **options)
    assert ranking.names == expected.names
    assert ranking.scores == pytest.approx(expected.scores, abs=1e-9)


def test_a_record_id_comes_last_even_if_it_tells_the_outcome():
    y = np.repeat([0, 1], 20)
    X = pd.DataFrame(
        {"record_id": range(40), "code": [f"P{i}" for i in range(40)], "x": [0, 1] * 20}
    )
    with pytest.warns(CohortsiftWarning, match='"record_id" and "code"'):
        ranking = rank(X, y, k=3)
    assert (ranking.names[0], ranking.scores.tolist()) == ("x", [0, 0, 0])


@pytest.mark.parametrize("bins", [2, 5, 10])
@pytest.mark.parametrize("seed", range(8))
def test_long_columns_are_cut_at_the_gaps_nearest_their_quantiles(seed, bins):
    """Such columns are not sorted whole. Ties, blanks, tails and stray values must not matter."""
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(200, 1500))
    normal = rng.normal(size=n_rows)
    columns = [normal, normal.round(2), normal.round(1), np.exp(normal), 1e-300 * normal]
    columns += [np.append(normal[1:], 40), np.where(rng.random(n_rows) < 0.3, np.nan, normal)]
    for column in columns:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        below, gaps = counts.cumsum()[:-1], set()
        for quantile in range(1, bins):
            distances = np.abs(below * bins - counts.sum() * quantile)
            nearest = np.flatnonzero(distances == distances.min())
            gaps.add(nearest[-1 if 2 * quantile < bins else 0])
        edges = np.array([values[gap] / 2 + values[gap + 1] / 2 for gap in sorted(gaps)])
        binned = bin_table(Table.of(column[:, None]), bins=bins)
        assert binned.edges["x0"].tolist() == edges.tolist()
        assert binned.codes[:, 0].tolist() == [
            len(edges) + 1 if np.isnan(each) else (edges < each).sum() for each in column
        ]
