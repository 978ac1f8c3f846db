"""Skipped answers and the intervals of risks, on simulated people whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.bedside import MIXED, Population, coverage
from cohortsift.cohort import Persons, Table
from cohortsift.models.classifiers import ridge_path
from cohortsift.models.fitted import FittedModel, Linear
from cohortsift.models.parts import Parts
from cohortsift.models.preparation import Preparation
from cohortsift.models.skipped import TrainingRows, estimating_skips
from cohortsift.models.uncertainty import Uncertainty, ranges
from cohortsift.selection.targets import outcome_of


def regression(values, y, kind=None, persons=None):
    table, outcome, ones = Table.of(values), outcome_of(y, kind), np.ones(len(y))
    terms = (preparation := Preparation.fit(table)).transform(table)
    fit = next(ridge_path(terms, outcome, [0.3]))
    persons = Persons(np.arange(len(y)) if persons is None else persons, 5)
    model = FittedModel(preparation, fit, outcome.link(fit.scores(terms), ones))
    return model, TrainingRows(table, outcome, ones, persons)


def alike(n, k, rng, shared=0.5):
    return np.sqrt(shared) * rng.normal(size=(n, 1)) + np.sqrt(1 - shared) * rng.normal(size=(n, k))


def test_a_skipped_part_takes_its_conditional_mean_and_variance():
    rng = np.random.default_rng(0)
    root, means, values = rng.normal(size=(11, 11)), rng.normal(size=11), rng.normal(size=(90, 11))
    # Rows share their sets of skipped answers, and one set is none and one is all.
    sets = rng.random((30, 11)) < np.linspace(0, 1, 30)[:, None] ** 2
    covariance, skipped = root @ root.T, rng.permutation(np.tile(sets, (3, 1)))
    filled, left = Parts(means=means, covariance=covariance.tolist()).given(values, skipped)
    for row, out in enumerate(skipped):
        slopes = covariance[out][:, ~out] @ np.linalg.inv(covariance[~out][:, ~out])
        assert filled[row, out] == pytest.approx(means[out] + slopes @ (values[row] - means)[~out])
        given = covariance[out][:, out] - slopes @ covariance[~out][:, out]
        assert left[row] == pytest.approx(given.sum())


def test_with_three_in_ten_skipped_the_score_keeps_its_scale():
    rng = np.random.default_rng(0)
    values, new = alike(300, 10, rng), alike(2000, 10, rng)
    plain, rows = regression(values, 1 * (values.sum(1) / 4 + rng.logistic(size=300) > 0))
    fewer = Table.of(np.where(rng.random(new.shape) < 0.3, np.nan, new))
    full, model = plain.scores(Table.of(new))[:, 0], estimating_skips(plain, rows)
    assert model.scores(Table.of(new))[:, 0] == pytest.approx(full)
    assert np.polyfit(plain.scores(fewer)[:, 0], full, 1)[0] > 1.15
    assert np.polyfit(model.scores(fewer)[:, 0], full, 1)[0] == pytest.approx(1, abs=0.07)


def test_a_neighbour_of_a_variable_that_most_lack_does_not_count_twice():
    """The outcome follows the first alone, with which the second correlates at 0.8."""
    rng = np.random.default_rng(0)
    values = alike(4000, 2, rng, 0.8)
    y = values[:, 0] + rng.normal(0, 0.5, 4000)
    values[1200:, 0] = np.nan
    model = estimating_skips(*regression(values, y, "continuous"))
    first, second, alone, none = model.scores(Table.of([[1, 0], [0, 1], [np.nan, 1], [0, 0]]))[:, 0]
    assert [first - none, second - none, alone - none] == pytest.approx([1, 0, 0.8], abs=0.15)


def test_what_is_learned_is_the_same_whatever_the_masked_count():
    rng, learned = np.random.default_rng(0), set()
    values, y = 1.0 * (rng.random((200, 2)) < 0.4), rng.integers(0, 2, 200)
    for n_rare in (1, 2, 3, 4):
        rare = np.zeros(200)
        rare[np.flatnonzero(values[:, 0])[:n_rare]] = 1
        model, rows = regression(np.column_stack([rare, values]), y)
        raw = replace(model.preparation, center=np.zeros(3), scale=np.ones(3))
        scorer = Linear(np.array([[0.9], [0.7], [0.3]]), np.zeros(1))
        model = estimating_skips(FittedModel(raw, scorer, model.link), rows)
        learned.add(model.parts[0].model_dump_json())
    assert len(learned) == 1


@pytest.mark.parametrize("is_timed", [False, True])
def test_intervals_cover_the_true_risk_and_skipping_widens_them(is_timed):
    population = Population(300, 15, MIXED, 5, is_timed=is_timed)
    covers, width, covers_skipped, wider = np.mean([coverage(population, n) for n in range(20)], 0)
    assert 0.9 <= covers <= 0.99
    assert 0.9 <= covers_skipped <= 0.99
    assert wider > 1.2 * width


def test_repeating_each_person_does_not_narrow_an_interval():
    rng, widths = np.random.default_rng(0), []
    values = alike(200, 3, rng)
    y = 1 * (values.sum(1) / 2 + rng.logistic(size=200) > 0)
    for persons in (np.arange(200), np.arange(800) // 4):
        model, rows = regression(values[persons], y[persons], persons=persons)
        uncertainty = Uncertainty.of(model := estimating_skips(model, rows), rows, persons)
        low, high = ranges(model, uncertainty, Table.of(values)).values()
        widths.append(np.mean(high - low))
    assert widths[1] == pytest.approx(widths[0], rel=0.05)
