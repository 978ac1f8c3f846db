from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from cohortsift.errors import InputError
from cohortsift.report import figures
from cohortsift.report.figures.canvas import Plate
from cohortsift.report.figures.lettering import wrapped

OF_GRIDS = {"auroc_grid", "metrics", "train_against_test"}
OF_OPTIONS = {"expectations", "net_benefit", "sites", "subgroups"}
OF_VARIANTS = {"manhattan", "regional"}
OF_OTHER_STUDIES = {"kaplan_meier", "predicted_against_observed", "cost_curve"}


@pytest.mark.parametrize("name", sorted(set(figures.__all__) - OF_OTHER_STUDIES - OF_VARIANTS))
def test_each_figure_draws_on_the_axes_given(name, selected, compared, appraised):
    ax = Figure(figsize=(7, 5)).subplots()
    run = compared if name in OF_GRIDS else appraised if name in OF_OPTIONS else selected
    assert getattr(figures, name)(run, ax) is ax
    ax.figure.draw_without_rendering()  # Wording that was read as mathematics would fail here.
    assert ax.has_data()
    assert list(ax.figure.get_size_inches()) == [7, 5]


def test_variants_are_drawn_where_they_lie(selected):
    table = pd.DataFrame(
        {
            "variable": [*"abcd"],
            "chromosome": ["X", "10", "2", "2"],
            "position": [5e6, 1e6, 9e6, 8.9e6],
        }
    ).assign(
        minus_log10_p=[1, 2, 3, 4], p=0.1, rank=[None, None, 1, None], closest_pick="c", r2=0.9
    )
    run = replace(selected, tables={"associations": table})
    ax = figures.manhattan(run, Figure().subplots())
    x, heights = np.concatenate([each.get_offsets() for each in ax.collections]).T
    assert list(heights[x.argsort()]) == [4, 3, 2, 1]
    ax = figures.regional(run, Figure().subplots())
    assert ax.collections[-1].get_offsets().tolist() == [[9, 3], [8.9, 4]]
    with pytest.raises(InputError, match="no variants with positions"):
        figures.manhattan(selected)


@pytest.mark.parametrize("draw", [figures.votes, figures.pairs])
def test_long_labels_do_not_overlap(draw, selected):
    ax = draw(selected, Plate().add_axes((0, 0, 1, 1)))
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) >= 3
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_the_grid_puts_classifiers_down_and_sizes_across(compared):
    cells = figures.auroc_grid(compared, Figure().subplots()).collections[0].get_array()
    results = compared.results.set_index(["method", "classifier", "size"])["cv_auroc"]
    expected = [
        results[method, classifier, size]
        for classifier in ("logistic", "bayes")
        for method in ("top:r", "lasso")
        for size in "13"
    ]
    np.testing.assert_allclose(cells.compressed(), expected)


def test_a_figure_that_does_not_apply_says_why(selected, compared):
    with pytest.raises(InputError, match="needs compare"):
        figures.metrics(selected)
    with pytest.raises(InputError, match="needs confounders"):
        figures.balance(compared)
    with pytest.raises(InputError, match="hold_out"):
        figures.roc(compared, Figure().subplots(), data="external")


def test_wide_letters_count_double_and_control_codes_go():
    assert wrapped("痛みはありますか", 8) == "痛みはあ\nりますか"
    assert wrapped("a\x00b\tc") == "a b c"
