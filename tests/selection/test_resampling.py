import threading

import numpy as np
import pandas as pd
import pytest

from cohortsift.checks import warn
from cohortsift.cohort import Table
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.parallel import Cores
from cohortsift.selection.base import Selector, Training
from cohortsift.selection.guided.estimators import GuidedClassifier
from cohortsift.selection.information import InformationSelector
from cohortsift.selection.resampling import Resampled, resample, resample_selector
from cohortsift.selection.score_selector import ScoreSelector


class Scripted(Selector):
    """Picks the columns that a function of the training rows names."""

    def __init__(self, choose, nominal=None):
        self.choose = choose
        self.nominal = nominal

    def _pick(self, training):
        picks = np.array(self.choose(training))
        return picks, pd.DataFrame(index=picks)


@pytest.fixture(scope="module")
def twins():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 12))).add_prefix("noise")
    trait, X["lone"] = rng.normal(size=(2, 300))
    X["twin_a"], X["twin_b"] = trait + 0.2 * rng.normal(size=(2, 300))
    return X, (1.5 * X["lone"] + trait + rng.normal(size=300) > 0).to_numpy()


def test_twins_split_their_votes_and_are_shown_together(twins):
    resampled = resample_selector(ScoreSelector("r", k=2), *twins)
    assert resampled.frequency.sum() == pytest.approx(2)
    lone, twin = resampled.stand_ins(["lone", "twin_a"]).itertuples()
    assert (lone.frequency, lone.stand_ins) == (1, [])
    assert 0.05 < twin.frequency < 0.95
    assert (twin.stand_ins, twin.frequency_with_stand_ins) == (["twin_b"], 1)
    assert twin.correlations == pytest.approx([twins[0]["twin_a"].corr(twins[0]["twin_b"])])
    assert resampled.stability.low < resampled.stability.index < resampled.stability.high < 1


def test_a_stand_in_must_be_both_alike_and_chosen_in_the_picks_place():
    rng = np.random.default_rng(0)
    site = rng.choice(["a", "b", "c"], 200)
    X = pd.DataFrame(
        {"site": site, "at_b": site == "b", "at_c": site == "c", "other": rng.normal(size=200)}
    )
    resampled = Resampled.of_picks(Table.of(X), [[0, 2], [0, 2], [1, 3], [3]])
    assert resampled.frequency.tolist() == [0.5, 0.25, 0.5, 0.5]
    (pick,) = resampled.stand_ins([0]).itertuples()
    assert (pick.stand_ins, pick.frequency_with_stand_ins) == (["at_b"], 0.75)
    assert pick.correlations == pytest.approx([1])


def test_twins_that_are_mostly_picked_together_do_not_take_turns_and_only_three_are_named():
    rng = np.random.default_rng(0)
    table = Table.of(rng.normal(size=(200, 1)) + rng.normal(size=(200, 6)) * np.arange(6) / 8)
    together = Resampled.of_picks(table, [[0, 1]] * 8 + [[1], [0]])
    assert together.stand_ins([0])["stand_ins"].tolist() == [[]]
    in_turn = Resampled.of_picks(table, [[each] for each in range(6)])
    assert in_turn.stand_ins([0])["stand_ins"].tolist() == [["x1", "x2", "x3"]]


def test_a_pick_that_no_resample_chose_and_a_constant_one():
    X = np.column_stack([np.arange(20), -np.arange(20), np.ones(20)])
    table = Resampled.of_picks(Table.of(X), [[1], [1]]).stand_ins(["x0", "x2"])
    assert table["frequency"].tolist() == [0, 0]
    assert table["stand_ins"].tolist() == [["x1"], []]


@pytest.mark.parametrize(
    "selector", [ScoreSelector("r", k=4), InformationSelector(k=4), GuidedClassifier(k=4)], ids=repr
)
def test_any_number_of_jobs_gives_the_same_picks(selector, twins):
    X, y = twins
    training = Training.of(X.iloc[:, 1:], y, confounders=X.iloc[:, :1])
    one, two = (resample(selector, training, 12, cores=Cores(jobs)).chosen for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    assert not one.equals(resample(selector, training, 12, seed=1).chosen)
    assert not hasattr(selector, "picks_")


@pytest.mark.parametrize(("half", "total"), [(False, 80), (True, 40)])
def test_whole_people_are_drawn_and_the_callers_weights_kept(half, total):
    person, seen = np.repeat(np.arange(20), 2), []
    training = Training.of(person[:, None], person % 2, groups=person, sample_weight=[2] * 40)
    resample(Scripted(lambda rows: seen.append(rows) or [0]), training, 5, half=half)
    assert len(seen) == 5
    for rows in seen:
        assert rows.sample_weight.min() >= 2
        assert np.bincount(rows.y, rows.sample_weight).tolist() == [total / 2] * 2
        assert (rows.sample_weight[::2] == rows.sample_weight[1::2]).all()
        assert len(rows.y) < 40


def test_refused_resamples_are_counted_and_their_warnings_silenced():
    def choose(rows):
        warn("few-cases", "Said in every resample.")
        if rows.table.dense[0, 0]:
            raise InputError("The first row is missing.")
        return [0]

    training, calls = Training.of(np.arange(40).reshape(20, 2), np.arange(20) % 2), []
    with pytest.warns(CohortsiftWarning, match="could not be fitted.*first row") as said:
        resampled = resample(
            Scripted(choose), training, 30, on_done=lambda: calls.append(threading.current_thread())
        )
    assert len(said) == 1
    assert 0 < resampled.n_resamples < 30
    assert resampled.frequency["x0"] == 1
    assert calls == [threading.current_thread()] * 30


def test_settings_that_never_fit_and_faults_are_raised(twins):
    with pytest.raises(InputError, match="k must be"):
        resample_selector(ScoreSelector("r", k=0), *twins, n_bootstraps=3)
    with pytest.raises(ZeroDivisionError):
        resample_selector(Scripted(lambda rows: 1 / 0), *twins)


@pytest.mark.parametrize(("bend", "least", "most"), [(1.5, 1, 1), (0.5, 0.3, 0.9)])
def test_a_clear_curve_stays_in_every_resample_and_a_marginal_one_in_some(bend, least, most):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 20))).add_prefix("x")
    y = bend * (X["x0"] ** 2 - 1) + 0.6 * (X["x1"] + X["x2"]) + rng.logistic(size=300) > 0
    selector = GuidedClassifier(k=3)
    resampled = resample(selector, Training.of(X, y), 30)
    assert "x0" in selector.fit(X, y).selected_
    assert least <= resampled.frequency["x0"] <= most
