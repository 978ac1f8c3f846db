import numpy as np
import pytest

from cohortsift.cohort import Table
from cohortsift.models.evaluation import values_of
from cohortsift.models.fitted import Linear
from cohortsift.models.preparation import Preparation
from cohortsift.models.terms import Answer, Curve, Unanswered


@pytest.mark.parametrize("n_knots", [1, 2, 9])
def test_a_curve_joins_its_knots_and_is_level_beyond_them(n_knots):
    rng = np.random.default_rng(n_knots)
    knots, heights = np.sort(rng.normal(size=n_knots)), rng.normal(size=n_knots)
    values = np.concatenate([3 * rng.normal(size=50), knots])
    found = values_of(Curve(tuple(knots), tuple(heights)), [*values, np.nan])
    assert found[:-1] == pytest.approx(np.interp(values, knots, heights), abs=1e-12)
    assert np.isnan(found[-1])


def test_indicators():
    np.testing.assert_array_equal(values_of(Answer(2), [2, 0, np.nan]), [1, 0, np.nan])
    np.testing.assert_array_equal(values_of(Unanswered(), [2, 0, np.nan]), [0, 0, 1])


def test_equal_rows_and_equal_totals_of_points_tie_exactly():
    rng = np.random.default_rng(0)
    for n_rows in range(1, 40):
        rows = np.tile(rng.normal(size=7), (n_rows, 1))
        assert not np.ptp(Linear(rng.normal(size=(7, 1)), np.ones(1)).scores(rows))
    points = rng.multinomial(17, [0.2] * 5, 200).astype(float)
    assert not np.ptp(Linear(np.full((5, 1), 0.137), np.ones(1)).scores(points))


def test_a_table_that_lacks_a_variable_is_refused():
    table = Table.of(np.eye(3))
    with pytest.raises(IndexError, match="not among the 2 columns"):
        Preparation.fit(table).transform(table.select([0, 1]))
