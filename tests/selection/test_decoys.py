from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cohortsift.cohort import PackedCalls, Table
from cohortsift.errors import InputError
from cohortsift.selection.base import Selector, Training
from cohortsift.selection.decoys import mark_real, real_picks, rounds_for
from cohortsift.selection.guided.estimators import GuidedClassifier
from cohortsift.selection.information import InformationSelector
from cohortsift.selection.score_selector import ScoreSelector
from cohortsift.selection.votes import VoteSelector


class Scripted(Selector):
    """Picks the names that a function of the selector and the training rows gives."""

    def __init__(self, choose, k=3, wording=None, priors=None, bins=None, forced=None):
        self.choose = choose
        self.k = k
        self.wording = wording
        self.priors = priors
        self.bins = bins
        self.forced = forced

    def _pick(self, training):
        picks = training.table.positions(self.choose(self, training))
        return picks, pd.DataFrame(index=picks)


def rounds_seen(training, **settings):
    """The selector and the rows of each round."""
    seen = []
    spy = Scripted(lambda *both: seen.append(both) or [0], **settings)
    mark_real(spy, training, [0], n_jobs=1)
    return seen


def noise(seed, n_rows=120, n_columns=20):
    """Columns correlated in fours, and an outcome that has nothing to do with them."""
    rng = np.random.default_rng(seed)
    shared = np.repeat(rng.normal(size=(n_rows, n_columns // 4)), 4, axis=1)
    return shared + rng.normal(size=(n_rows, n_columns)), np.arange(n_rows) % 2


def test_rates_by_hand():
    order = ["x0", "x1", "~x4", "x2", "x3", "~x0", "~x1", "~x2"]
    marks = mark_real(Scripted(lambda *_: order), Training.of(*noise(0)), range(5), fdr=0.1)
    # Decoys ahead of each place: 0, 0, 1, 1, and the fifth is never reached. Over 50 rounds and
    # the data itself, by place: 1/51, 1/51/2, 1/3, 1/4, 251/255; each takes the least after it.
    assert marks.q.tolist() == pytest.approx([1 / 102, 1 / 102, 1 / 4, 1 / 4, 251 / 255])
    assert marks.real.tolist() == [True, True, False, False, False]
    assert marks.sentence.startswith("The first 2 of the 5 picks stand out")


@pytest.mark.parametrize(
    "selector", [InformationSelector(k=4), VoteSelector(k=4), GuidedClassifier(k=4)], ids=repr
)
def test_a_lone_real_variable_is_marked(selector):
    X, y = noise(0, 200)
    X[:, 9] = np.random.default_rng(1).normal(1.2 * y)
    marks = real_picks(selector, X, y)
    assert marks.q.index[marks.real].tolist() == ["x9"]


def test_noise_is_seldom_marked_and_the_output_says_so():
    runs = [real_picks(ScoreSelector("r", k=4), *noise(seed), n_jobs=1) for seed in range(20)]
    silent = [marks for marks in runs if not marks.real.any()]
    # At a rate of 10%, six or more of 20 has a chance of 1%.
    assert len(silent) >= 15
    assert "None of the 4 picks" in silent[0].sentence


def test_a_column_that_only_tracks_a_confounder_is_marked_until_that_is_given():
    X, y = noise(1, 400)
    site = (np.random.default_rng(0).random(400) < 0.2 + 0.6 * y).astype(int)
    X[:, 0] += 3 * site
    assert real_picks(ScoreSelector("r", k=4), X, y).real["x0"]
    assert not real_picks(ScoreSelector("r", k=4), X, y, confounders=site).real.any()


def test_decoys_swap_whole_people_within_strata():
    person = np.repeat(np.arange(40), [2, 3] * 20)
    site = person // 20
    X = np.column_stack([person, site, np.bincount(person)[person]])
    training = Training.of(X, person // 2 % 2, groups=person, confounders=site)
    for _, rows in rounds_seen(training)[:5]:
        decoys, originals = np.hsplit(rows.table.dense, 2)
        assert (originals == X).all()
        assert (decoys[:, 1:] == X[:, 1:]).all()
        assert (decoys[:, 0] != person).mean() > 0.5
        assert len(set(zip(person, decoys[:, 0], strict=True))) == len(set(decoys[:, 0])) == 40


BY_NAME = {"a": 2, "~a": 3, "~~a": 2, "~~~a": 3}


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("wording", {"a": "Where?"}, {"a": "Where?", "~~a": "Where?"}),
        ("priors", [2, 3], BY_NAME),
        ("priors", pd.Series({"~a": 3, "a": 2}), BY_NAME),
        ("priors", pd.DataFrame({"study": {"a": 2, "~a": 3}}), {"study": BY_NAME}),
        ("priors", {"a": [2, 3], "b": {"a": 2, "~a": 3}}, {"a": BY_NAME, "b": BY_NAME}),
        ("bins", {1: [4, 8]}, {"~a": [4, 8], "~~~a": [4, 8]}),
    ],
)
def test_a_decoy_has_its_originals_kind_and_settings(name, given, expected):
    X = pd.DataFrame({"a": list("xyz") * 4, "~a": range(12)})
    selector, rows = rounds_seen(Training.of(X, np.arange(12) % 2), **{name: given})[0]
    assert rows.table.names == ["~~a", "~~~a", "a", "~a"]
    assert rows.table.nominal.tolist() == [True, False, True, False]
    assert getattr(selector, name) == expected


def test_packed_genotypes_get_the_same_decoys_as_plain_columns():
    rng = np.random.default_rng(0)
    data = rng.integers(0, 256, (6, 8), dtype=np.uint8)
    rows = np.r_[-1, rng.permutation(30)[:20]]
    calls = PackedCalls(data, rows, np.array([4, 0, 3]), np.array([False, True, False]))
    plain = Table.of(np.column_stack([np.arange(21), calls.as_floats()]))
    packed = replace(plain, dense=plain.dense[:, :1], packed=calls)
    one, other = (
        rounds_seen(Training.of(each, np.arange(21) % 2))[0][1].table for each in (plain, packed)
    )
    assert other.packed.shape == (21, 6)
    np.testing.assert_array_equal(one.values(), other.select(other.positions(one.names)).values())


def test_a_forced_variable_is_not_judged():
    X, y = noise(0)
    X[:, 9] += 3 * y
    marks = real_picks(ScoreSelector("r", k=3, forced=[2]), X, y)
    assert np.isnan(marks.q["x2"])
    assert marks.real[["x2", "x9"]].tolist() == [False, True]


def test_columns_that_tie_with_their_decoys_are_not_marked():
    X, y = noise(0)
    blind = ScoreSelector(lambda X, y: np.arange(X.shape[1]) * 0.0, k=3)
    assert not real_picks(blind, X, y).real.any()


def test_any_number_of_jobs_gives_the_same_rates():
    one, two = (real_picks(ScoreSelector("r", k=4), *noise(0), n_jobs=jobs).q for jobs in (1, 2))
    pd.testing.assert_series_equal(one, two)


def test_a_lower_rate_takes_more_rounds_and_a_percentage_is_refused():
    assert (rounds_for(0.1), rounds_for(0.01)) == (50, 200)
    for wrong in (0, 10, float("nan")):
        with pytest.raises(InputError, match=r"such as 0\.1 for 10%"):
            rounds_for(wrong)
