"""A study keeps its settings as given, and stores them with every choice spelled out."""

import numpy as np
import pandas as pd

from cohortsift.progress import Progress
from cohortsift.study.compare import prepare_compare
from cohortsift.study.prepare.arguments import separate
from cohortsift.study.select import prepare_select

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(RANDOM.normal(size=(80, 3)), columns=["a", "b", "c"]).assign(
    died=np.arange(80) % 2, days=np.arange(80) * 5 + 1
)


def prepared(prepare, **options):
    in_memory, settings = separate(DATA, {"outcome": "died", "wording": False, **options})
    return settings, prepare(settings, in_memory, 1, Progress())


def test_select_stores_the_method_size_kind_and_horizon_that_it_chose():
    given, study = prepared(prepare_select, time="days")
    assert study.settings == given and (given.method, given.horizon) == (None, ())
    stored = study.stored_settings
    # 180 days is the longest usual time that a quarter of these rows are followed to.
    assert (stored.method, stored.k, stored.kind) == ("guided", 20, "survival")
    assert stored.horizon == (180,)


def test_compare_stores_a_grid_that_gives_the_same_plan_again():
    _, study = prepared(prepare_compare, method="JMI", methods=["jmi", "guided"], k=2)
    stored = study.stored_settings
    assert (stored.method, stored.k) == (None, None)
    assert (stored.methods, stored.sizes) == (("jmi", "guided"), (2,))
    assert stored.classifiers == ("guided", "logistic", "bayes", "forest")
    assert prepare_compare(stored, study.in_memory, 1, Progress()).plan == study.plan
