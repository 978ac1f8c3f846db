import numpy as np
import pytest

from cohortsift.outcomes import classes_of
from cohortsift.stats.splits import hold_out_split, stratified_folds
from cohortsift.study.prepare.people.folds import make_folds


def test_folds_part_the_rows_with_each_class_spread_evenly():
    y = np.repeat([0, 1], [83, 12])
    tests = [test for _, test in stratified_folds(y, 5)]
    assert sorted(np.concatenate(tests)) == list(range(95))
    assert {y[test].sum() for test in tests} == {2, 3}
    assert {len(test) for test in tests} == {19}


def test_a_hold_out_takes_its_share_of_each_class():
    y = np.repeat([0, 1], [80, 20])
    assert np.bincount(y[hold_out_split(y, 0.25)[1]]).tolist() == [20, 5]


@pytest.mark.parametrize("seed", range(10))
def test_no_person_is_on_both_sides_of_any_split(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 60, 200)
    y = (rng.random(200) < 0.2).astype(int)
    final, outer = make_folds(
        classes_of(y), groups, name="y", hold_out=0.2, n_folds=5, n_repeats=2, n_inner=3, seed=seed
    )
    assert len(outer) == 10
    for fold in [final, *outer]:
        for train, test in [(fold.train, fold.test), *fold.inner]:
            assert set(groups[train]).isdisjoint(groups[test])
            assert set(y[train]) == set(y[test]) == {0, 1}
            assert set(train).isdisjoint(final.test)
        assert all(set(train) | set(test) == set(fold.train) for train, test in fold.inner)
