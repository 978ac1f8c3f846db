import numpy as np
import pytest

from cohortsift.errors import InputError
from cohortsift.stats.sampling import draw_resamples

Y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [60, 31, 9]))


@pytest.mark.parametrize(("half", "sizes"), [(False, [60, 31, 9]), (True, [30, 16, 5])])
def test_each_class_keeps_its_size(half, sizes):
    for times in draw_resamples(Y, 20, half=half):
        assert np.bincount(Y, times).tolist() == sizes


def test_a_bootstrap_leaves_out_a_row_as_often_as_drawing_with_replacement_does():
    left_out = (draw_resamples(Y, 2000)[:, Y == 0] == 0).mean(axis=0)
    assert left_out == pytest.approx((1 - 1 / 60) ** 60, abs=0.04)


def test_a_half_sample_draws_no_row_twice():
    assert draw_resamples(Y, 20, half=True).max() == 1


@pytest.mark.parametrize("half", [False, True])
def test_a_person_is_drawn_whole_even_if_their_rows_differ_in_class(half):
    y = np.array([0, 0, 0, 0, 0, 1, 1, 0, 0, 0])
    times = draw_resamples(y, 50, groups=np.repeat(list("edcba"), 2), half=half)
    assert (times[:, ::2] == times[:, 1::2]).all()
    assert times[:, y == 1].sum(axis=1).min() > 0
    assert len(np.unique(times, axis=0)) > 1


def test_a_seed_repeats_and_more_resamples_extend_the_earlier_ones():
    assert (draw_resamples(Y, 9, seed=3)[:4] == draw_resamples(Y, 4, seed=3)).all()
    assert (draw_resamples(Y, 4, seed=4) != draw_resamples(Y, 4, seed=3)).any()


@pytest.mark.parametrize("number", [0, -1, 2.5])
def test_a_senseless_number_is_refused(number):
    with pytest.raises(InputError, match="number of bootstraps"):
        draw_resamples(Y, number)
