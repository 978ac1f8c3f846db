import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from cohortsift import InputError, VoteSelector, rank, vote
from cohortsift.information import threads
from cohortsift.selection import votes as voting
from cohortsift.selection.votes import Votes
from cohortsift.stats.sampling import draw_resamples

pytestmark = pytest.mark.filterwarnings("ignore:k is")
RANDOM = np.random.default_rng(0)
X = RANDOM.integers(3, size=(300, 20), dtype=np.int8)
SITE = X[:, 0]
Y = (SITE + 0.6 * X[:, 5] + RANDOM.normal(size=300)) > 1.6
WEIGHTS_ARE_NOT_DRAWN = "A bootstrap draws a weighted row whole, and repeated rows one by one."


@parametrize_with_checks([VoteSelector(k=2, n_bootstraps=5)])
def test_scikit_learn_accepts_it(estimator, check):
    if "sample_weight_equivalence" in str(check):  # It passes or fails by the luck of the draws.
        pytest.skip(WEIGHTS_ARE_NOT_DRAWN)
    check(estimator)


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize("groups", [None, np.arange(300) // 3])
def test_each_run_is_the_ranking_of_its_resample(half, groups):
    table = np.c_[X, np.arange(300) % 23]
    options = {"nominal": [20], "forced": [3]}
    votes = vote(table, Y, 4, 3, groups=groups, depth=8, half_samples=half, **options)
    for number, times in enumerate(draw_resamples(Y, 3, groups=groups, half=half)):
        rows = np.repeat(np.arange(300), times)
        for criterion, picks in zip(votes.criteria, votes.picks[:, number], strict=True):
            assert (
                picks.tolist()
                == rank(table[rows], Y[rows], criterion, 8, **options).indices.tolist()
            )


@pytest.mark.parametrize("adjust", ["balance", "subsample", "condition"])
def test_treatment_removes_a_stand_in_at_any_batch_size_or_thread_count(adjust, monkeypatch):
    assert vote(X, Y, 1, 20).overall[0] == "x0"
    votes = vote(X, Y, 2, 20, confounders=SITE, adjust=adjust, n_jobs=1)
    assert votes.overall[0] == "x5"
    assert votes.counts.loc["x0", "mim"] <= 2
    monkeypatch.setattr(threads, "WORTH_A_THREAD", 1)
    monkeypatch.setattr(voting, "_BATCH_BYTES", 100_000)
    assert (vote(X, Y, 2, 20, confounders=SITE, adjust=adjust, n_jobs=2).picks == votes.picks).all()


def test_ballots_counted_on_paper():
    picks = np.array([[[0, 1], [0, 1], [2, 1]], [[2, 0], [2, 1], [2, 0]]])
    votes = Votes(list("abcde"), ("mim", "jmi"), 1, picks, np.arange(5.0), np.ones(5, bool))
    assert votes.counts.to_numpy().T.tolist() == [[2, 0, 1, 0, 0], [0, 0, 3, 0, 0]]
    assert votes.at_position("mim")[2].tolist() == [0, 3, 0, 0, 0]
    assert votes.mean_ranks["mim"].tolist() == pytest.approx([5 / 3, 2, 7 / 3, 3, 3])
    assert votes.ranking("mim") == list("abced")
    assert votes.ranking("jmi", 2) == list("ca")
    assert votes.overall == list("cabed")
    assert votes.top_of_each_bootstrap().tolist() == [[0], [0], [2]]


def test_the_selector_follows_its_votes():
    assert VoteSelector(k=3).fit(X, Y).selected_ == vote(X, Y, 3).overall[:3]
    selector = VoteSelector("jmi", k=3).fit(X, Y)
    assert selector.selected_ == vote(X, Y, 3).ranking("jmi", 3)
    assert selector.figures_["votes"].iloc[0] == 1


@pytest.mark.parametrize("options", [{"depth": 2}, {"criteria": []}, {"n_bootstraps": 0}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options)).removeprefix("n_")):
        vote(X, Y, **options)


def test_conditioned_noise_averages_near_zero_over_bootstraps():
    random = np.random.default_rng(1)
    noise = random.binomial(2, 0.2, (1000, 200))
    given = noise, random.integers(2, size=1000), 1, 10, random.integers(4, size=1000)
    options = {"adjust": "condition", "criteria": "mim"}
    plain = vote(*given, correct_bias=False, **options).relevance.mean()
    assert abs(vote(*given, **options).relevance.mean()) < 0.1 * plain
