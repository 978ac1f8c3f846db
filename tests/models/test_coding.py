"""The range that a saved model shows for a number."""

import numpy as np
import pytest

from cohortsift.cohort import Kind, Persons, Table, Variable
from cohortsift.models.coding import Coding


@pytest.mark.parametrize(
    ("answers", "span"),
    [
        (np.repeat(range(11), 5), (0, 10)),
        (np.repeat(range(1, 11), 5), (1, 10)),
        # An end that few people gave would be their own answer.
        (np.repeat(range(10), [5] * 9 + [4]), (0, 10)),
        # Even so, a rating out of 10 never reaches 11.
        (np.repeat(range(11), [5] * 10 + [4]), (0, 10)),
        (np.repeat(np.arange(0, 10.5, 0.5), 5), (0, 11)),
        # A rating or a count from 1 may well be 0 in the next person.
        (np.repeat(range(1, 11), [5] * 9 + [2]), (0, 10)),
        (np.repeat(range(1, 21), 5), (0, 20)),
        # The Glasgow Coma Scale, with many at both ends, and with few at either.
        (np.repeat(range(3, 16), 5), (3, 15)),
        (np.repeat(range(3, 16), [4] + [5] * 12), (2, 15)),
        (np.repeat(range(3, 16), [5] * 12 + [4]), (3, 16)),
        (np.repeat(range(41), 5), (0, 45)),
    ],
)
def test_a_short_scale_keeps_its_ends_and_a_measurement_is_widened(answers, span):
    no = np.zeros(1, bool)
    table = Table(answers[:, None].astype(float), ["pain"], no, no)
    assert Coding.of(Variable("pain", Kind.NUMERIC), table, 0).span == span


@pytest.mark.parametrize("kind", [Kind.NUMERIC, Kind.ORDINAL])
def test_one_person_with_five_visits_is_no_end_of_a_scale(kind):
    answers, no = np.repeat(np.arange(9.0), 5), np.zeros(1, bool)
    table, variable = Table(answers[:, None], ["pain"], no, no), Variable("pain", kind)
    assert Coding.of(variable, table, 0).span[1] == 8
    assert Coding.of(variable, table, 0, Persons(np.arange(45).clip(max=40), 5)).span[1] > 8


@pytest.mark.parametrize(
    ("span", "far", "near"), [((50, 700), 7.8, 40), ((30, 240), 7, 25), ((0.5, 300), 9000, 0)]
)
def test_a_value_in_another_unit_is_far_out_and_a_low_real_one_is_not(span, far, near):
    coding = Coding(name="x", kind=Kind.NUMERIC, span=span)
    assert list(coding.is_far(np.array([far, near]))) == [True, False]
