from itertools import permutations

import numpy as np
import pytest

from cohortsift.selection.resampling import stability


def test_index_by_hand():
    # Frequencies 1, 2/3, 1/3, 0: the unbiased variances sum to 2/3, against 4 × 1/4 by chance.
    assert stability([[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0]]).index == pytest.approx(1 / 3)


def test_sets_of_one_size_give_kunchevas_index():
    rng = np.random.default_rng(0)
    chosen = (rng.random((12, 30)) + np.linspace(0, 1, 30)).argsort().argsort() >= 25
    shared = np.mean([(one & other).sum() for one, other in permutations(chosen, 2)])
    assert stability(chosen).index == pytest.approx((shared - 25 / 30) / (5 - 25 / 30))


def test_the_interval_is_the_delta_methods():
    """The paper's variance, here from numerical derivatives of the index's definition."""
    chosen = np.random.default_rng(0).random((400, 15)) < np.linspace(0.02, 0.9, 15)

    def index_at(frequency):
        return 1 - np.mean(frequency * (1 - frequency)) / frequency.mean() / (1 - frequency.mean())

    frequency = chosen.mean(axis=0)
    slopes = [(index_at(frequency + h) - index_at(frequency - h)) / 2e-6 for h in 1e-6 * np.eye(15)]
    found = stability(chosen)
    margin = 1.959964 * (chosen @ slopes).std() / np.sqrt(400)
    assert (found.index - found.low, found.high - found.index) == pytest.approx(
        [margin] * 2, rel=2e-3
    )


def test_variables_that_were_never_picked_may_be_left_out():
    chosen = np.random.default_rng(0).random((20, 6)) < 0.5
    assert stability(chosen, n_variables=50) == pytest.approx(
        stability(np.pad(chosen, ((0, 0), (0, 44))))
    )


@pytest.mark.parametrize("chosen", [[[1, 0]], [[1, 1], [1, 1]], [[0, 0], [0, 0]]])
def test_undefined_cases_are_nan(chosen):
    assert np.isnan(stability(chosen)).all()
