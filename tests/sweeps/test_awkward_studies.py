"""The first of the small, awkward studies. ``python -m benchmarks.awkward`` runs any number."""

from itertools import islice, product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from benchmarks.awkward import KINDS, METHODS, OPTIONS, QUIRKS, ending, studies

FIRST = list(islice(studies(), 48))
#: These have too few cases, or people, for five folds.
REFUSED = {23, 31}


@pytest.mark.slow
@pytest.mark.parametrize("study", FIRST, ids=str)
def test_a_study_ends_well_or_is_refused_clearly(study, tmp_path):
    refusal, faults = ending(lambda: study.run(tmp_path if study.number % 12 == 0 else None))
    assert faults == []
    assert "too few for 5 folds" in refusal if study.number in REFUSED else refusal is None


def test_the_first_studies_give_each_kind_each_quirk_and_use_everything():
    assert {(each.kind, each.quirk) for each in FIRST} == set(product(KINDS, QUIRKS))
    assert {each.method for each in FIRST} == set(METHODS)
    assert {each.option for each in FIRST} == set(OPTIONS)


def test_the_sweep_sees_each_kind_of_fault(monkeypatch):
    monkeypatch.setattr("benchmarks.awkward.untrue_methods", lambda run: ["Untrue"])

    def faulty():
        np.log(np.zeros(1))
        summary = {"sets": [{"slope": 3, "slope_interval": [None, 2]}]}
        table = pd.DataFrame({"c": [0.5, 0.7], "c_low": 0.6, "c_high": np.nan})
        return SimpleNamespace(summary=summary, tables={"results": table})

    assert ending(faulty).faults == [
        "run.json.sets.0.slope is 3, outside nan to 2",
        "results.0.c is 0.5, outside 0.6 to nan",
        "Untrue",
        "RuntimeWarning: divide by zero encountered in log",
    ]
    assert "LinAlgError" in ending(lambda: np.linalg.inv(np.zeros((2, 2)))).faults[0]
