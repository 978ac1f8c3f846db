"""The kernel against the definitions, worked out row by row."""

import json
from collections import defaultdict
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from cohortsift import rank
from cohortsift.information import search, threads
from cohortsift.information.criteria import CRITERIA
from cohortsift.information.measures import mutual_information
from cohortsift.selection.base import Training


def entropy(weights, *columns):
    cells = defaultdict(float)
    for key, weight in zip(zip(*(c.tolist() for c in columns), strict=True), weights, strict=True):
        cells[key] += weight
    shares = np.array([cell for cell in cells.values() if cell]) / sum(cells.values())
    return -(shares * np.log2(shares)).sum()


def by_definition(X, y, criterion, k, weights=None, strata=None, forced=(), beta=1.0):
    weights = [1.0] * len(y) if weights is None else weights.tolist()
    strata = np.zeros(len(y)) if strata is None else strata

    def H(*columns):
        return entropy(weights, strata, *columns) - entropy(weights, strata)

    def score(x, picked):
        relevance = H(x) + H(y) - H(x, y)
        if not picked or criterion == "mim":
            return relevance
        mutual = [H(x) + H(w) - H(x, w) for w in picked]
        joint = [H(x, w) + H(y) - H(x, w, y) for w in picked]
        given_w = [H(x, w) + H(y, w) - H(x, w, y) - H(w) for w in picked]
        given_y = [H(x, y) + H(w, y) - H(x, w, y) - H(y) for w in picked]
        return {
            "mrmr": relevance - np.mean(mutual),
            "mifs": relevance - beta * sum(mutual),
            "jmi": sum(joint),
            "cmim": min(relevance, *given_w),
            "uncapped": min(given_w),
            "icap": relevance - np.maximum(0, np.subtract(mutual, given_y)).sum(),
            "disr": sum(j / H(x, w, y) for j, w in zip(joint, picked, strict=True)),
        }[criterion]

    picks, scores = [], []
    for step in range(k):
        left = forced[step : step + 1] or [j for j in range(X.shape[1]) if j not in picks]
        found = np.array([score(X[:, j], [X[:, w] for w in picks]) for j in left])
        best = np.argmax(found > found.max() - 1e-12)
        picks.append(left[best])
        scores.append(found[best])
    return picks, scores


def random_table(n_rows, levels, seed, n_classes=3):
    random = np.random.default_rng(seed)
    X = random.integers(levels, size=(n_rows, len(levels))).astype(np.int8)
    return X, (X[:, 1] + X[:, 2] * random.integers(2, size=n_rows)) % n_classes


def assert_same(ranking, expected):
    assert ranking.indices.tolist() == expected[0]
    assert ranking.scores == pytest.approx(expected[1], abs=1e-9)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_rows", [63, 64, 65, 127, 128, 129])
def test_row_counts_around_a_word(criterion, n_rows):
    X, y = random_table(n_rows, [2, 3, 5, 4] * 4 + [10, 2], n_rows)
    y[1:] = y[1:] if n_rows % 2 else (y[0] + 1) % 3  # One class then fills its words almost alone.
    X = np.asarray(X, order="CF"[n_rows > 100])
    assert_same(rank(X, y, criterion, 3), by_definition(X, y, criterion, 3))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("weighted", ["no", "in blocks", "row by row"])
@pytest.mark.parametrize("adjust", ["balance", "condition"])
def test_weights_strata_and_many_levels(criterion, weighted, adjust):
    X, y = random_table(150, [3, 2, 4, 30, 16, 17], 1, n_classes=2)
    random = np.random.default_rng(2)
    given = {
        "nominal": [3, 4, 5],
        "confounders": pd.DataFrame({"site": random.choice(list("abc"), 150)}),
        "sample_weight": {
            "no": None,
            "in blocks": random.choice([0.5, 1, 3], 150),
            "row by row": random.uniform(0.1, 3, 150),
        }[weighted],
    }
    _, weights, strata = Training.of(X, y, **given).adjusted(adjust)
    ranking = rank(X, y, criterion, 4, adjust=adjust, forced=[2, 3], **given)
    assert_same(ranking, by_definition(X, y, criterion, 4, weights, strata, forced=[2, 3]))


@pytest.mark.parametrize("capped", [True, False])
@pytest.mark.parametrize("options", [{}, {"forced": [300, 5]}, {"correct_bias": True}])
def test_lazy_cmim_equals_eager_cmim(capped, options, monkeypatch):
    X, y = random_table(90, [3, 2, 4, 1] * 100 + [20], 6)
    rankings = []
    # In one call, step by step, and with no shortcut.
    for threshold, tally in [(np.inf, "_LazyTally"), (0, "_LazyTally"), (0, "_Tally")]:
        monkeypatch.setattr(search, "MOST_FOR_ONE_CALL", threshold)
        monkeypatch.setattr(search, "_LazyTally", getattr(search, tally))
        rankings.append(rank(X, y, "cmim", 401, capped=capped, nominal=[400], **options))
    for lazy in rankings[:2]:
        assert_same(lazy, (rankings[2].indices.tolist(), rankings[2].scores))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("adjust", ["balance", "condition"])
@pytest.mark.parametrize("criterion", ["cmim", "uncapped"])
@pytest.mark.parametrize("most", [0, np.inf])
def test_lazy_cmim_meets_its_definition_among_copies(criterion, adjust, n_jobs, most, monkeypatch):
    monkeypatch.setattr(search, "MOST_FOR_ONE_CALL", most)
    monkeypatch.setattr(threads, "WORTH_A_THREAD", 1)
    X, y = random_table(120, [3, 2, 4] * 9, 7, n_classes=2)
    X = np.tile(X, 3)  # Every score is tied across tiles, and every pick makes others redundant.
    random = np.random.default_rng(8)
    given = {
        "confounders": pd.DataFrame({"site": random.choice(list("ab"), 120)}),
        "sample_weight": random.choice([0.5, 1, 3], 120),
    }
    _, weights, strata = Training.of(X, y, **given).adjusted(adjust)
    options = {"capped": criterion == "cmim", "adjust": adjust, "n_jobs": n_jobs}
    ranking = rank(X, y, "cmim", 5, **options, **given)
    assert_same(ranking, by_definition(X, y, criterion, 5, weights, strata))


def test_beta_and_the_cap():
    X, y = random_table(70, [3] * 90, 3)
    assert_same(rank(X, y, "cmim", 4, capped=False), by_definition(X, y, "uncapped", 4))
    assert_same(rank(X, y, "MIFS", 3, beta=0.3), by_definition(X, y, "mifs", 3, beta=0.3))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_picks_and_scores_equal_feast(shared, criterion):
    rankings = json.loads((shared / "matrices/feast_rankings.json").read_text())
    for name, by_criterion in rankings.items():
        matrix, expected = np.load(shared / f"matrices/{name}.npz"), by_criterion[criterion]
        ranking = rank(matrix["X"], matrix["y"], criterion, len(expected["indices"]))
        assert_same(ranking, (expected["indices"], expected["scores"]))


def test_mutual_information_of_codes():
    X, y = random_table(200, [2, 7, 40], 4)
    ones = [1.0] * 200
    expected = [entropy(ones, x) + entropy(ones, y) - entropy(ones, x, y) for x in X.T]
    assert mutual_information(X, [2, 7, 40], y) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("criterion", ["mim", "mrmr", "jmi"])
def test_the_corrected_score_averages_zero_over_every_permutation(criterion):
    w, y = np.array([0, 1, 1, 0, 1, 0]), np.array([0, 0, 0, 0, 1, 1])
    scores = []
    if criterion == "mrmr":  # Permuting X also breaks its tie with W.
        tables = [(np.c_[w, x], y) for x in set(permutations([0, 0, 0, 1, 1, 2]))]
    else:
        tables = [(np.c_[w, [0, 0, 0, 1, 1, 2]], each) for each in set(permutations(y))]
    for X, outcome in tables:
        scores.append(rank(X, outcome, criterion, 2, forced=[0], correct_bias=True).scores[1])
    assert np.std(scores) > 0.01
    assert np.mean(scores) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("adjust", ["balance", "condition"])
def test_corrected_noise_averages_zero_under_confounders(adjust):
    random = np.random.default_rng(5)
    site = random.integers(4, size=800)
    y = random.random(800) < np.array([0.1, 0.4, 0.6, 0.9])[site]
    X = random.binomial(2, random.uniform(0.03, 0.5, 2000), (800, 2000))
    options = {"confounders": site, "adjust": adjust}
    plain = rank(X, y, "mim", 2000, **options).scores.mean()
    assert abs(rank(X, y, "mim", 2000, correct_bias=True, **options).scores.mean()) < 0.1 * plain
