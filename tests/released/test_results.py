"""The same seed gives the picks and figures that release 0.1.0 gave, on simulated people.

``python tests/released/test_results.py`` wrote the fixture, with that release installed.
"""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs

STORED = Path(__file__).parents[1] / "fixtures" / "results_0.1.0.json"
#: The entries of run.json that hold results.
ENTRIES = ("data", "design", "model", "performance", "comparisons", "stability", "confounders")
#: That release's cross-validated intervals were too wide. ``benchmarks.intervals`` judges them now.
CORRECTED = re.compile(r"cross_validation/\w+_interval$|/cv_\w+_(low|high)$")


def letters(texts):
    return [[1 + text.count(each) for each in "aeinost0123456789"] for text in texts]


def people(seed, n_rows=240, n_noise=12):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.integers(1, 6, (n_rows, n_noise))).add_prefix("noise")
    data["age"] = rng.normal(50, 10, n_rows).round(1)
    data["pain"] = (data["age"] / 20 + rng.normal(3, 2, n_rows)).round(2)
    data["ache"] = (data["pain"] + rng.normal(0, 1, n_rows)).round(2)
    data["sleep"] = rng.choice(["Never", "Rarely", "Sometimes", "Often"], n_rows)
    data["ward"] = rng.choice(["north", "south", "west"], n_rows)
    data["family"] = rng.integers(0, n_rows // 2, n_rows)
    risk = 0.5 * data["pain"] + data["age"] / 20 + 1.5 * (data["ward"] == "north") - 6.5
    data["ill"] = (risk + (data["sleep"] == "Never") + rng.logistic(size=n_rows) > 0).astype(int)
    data.loc[rng.random(n_rows) < 0.1, "pain"] = np.nan
    data.loc[rng.random(n_rows) < 0.1, "ward"] = None
    return data


#: Release 0.1.0 had only straight lines, and no such option.
STRAIGHT = {"linear": True} if hasattr(cs, "GuidedRegressor") else {}
QUICK = {"folds": 3, "inner_folds": 3, "repeats": 1, "bootstraps": 6, "encoder": letters, "seed": 1}
QUICK |= STRAIGHT
TESTED = {"hold_out": 0.25, "external": people(1, 120)}
STUDIES = {
    "guided": (cs.select, {"k": 3, "confounders": ["age"], "repeats": 2, **TESTED}),
    "guided auto": (cs.select, {"k": "auto", "force": "noise0", "fdr": 0.2}),
    "jmi": (cs.select, {"method": "jmi", "k": "auto", "group": "family", "prevalence": 0.05}),
    "blend": (cs.select, {"method": "top:r+wording", "k": 2, "group": "family", **TESTED}),
    "vote": (cs.select, {"method": "vote", "k": 2, "confounders": "age", "adjust": "condition"}),
    "wide": (cs.select, {"method": "lasso", "k": 2, "cohort": people(2, 120, 110)}),
    "nested": (
        cs.compare,
        {"methods": ["guided", "mrmr:f", "vote:mim", "vote:jmi"], "sizes": [2], **TESTED}
        | {"classifiers": ["guided", "logistic", "bayes"], "confounders": ["age"]},
    ),
    "flat": (
        cs.compare,
        {"methods": ["guided", "threshold:chi2"], "sizes": [3], "hold_out": 0.25}
        | {"classifiers": ["guided", "bayes"], "tuning": "flat", "preparation": "warner"},
    ),
}


def as_json(table):
    return json.loads(table.to_json(orient="split", index=False, double_precision=7))


def results_of(name):
    if name == "three classes":
        data = people(0)
        X, y = data.drop(columns="ward"), data["ward"].fillna("west")
        model = cs.GuidedClassifier(k=3, **STRAIGHT).fit(X, y, confounders=data[["age"]])
        tables = {"selected": model.figures_.reset_index(), "new": model.predict_proba(X[:9])}
        return {"tables": {key: as_json(pd.DataFrame(each)) for key, each in tables.items()}}
    study, options = STUDIES[name]
    run = study(**{"cohort": people(0), "outcome": "ill"} | QUICK | options)
    curves = run.tables["curves"]
    tables = run.tables | {
        "curves": curves[(curves.index % 25 == 0) | (curves["curve"] == "calibration")],
        "new": run.predict(people(3, 9, 110)),
    }
    return {
        "summary": {key: run.summary[key] for key in ENTRIES if key in run.summary},
        "tables": {key: as_json(table) for key, table in tables.items()},
    }


def assert_holds(found, stored, where):
    """Whatever was stored is still there; later releases may add to it."""
    if isinstance(stored, dict):
        for key, each in stored.items():
            assert key in found, f"{where}: {key} is gone"
            if not CORRECTED.search(f"{where}/{key}"):
                assert_holds(found[key], each, f"{where}/{key}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), where
        for at, pair in enumerate(zip(found, stored, strict=True)):
            assert_holds(*pair, f"{where}/{at}")
    elif isinstance(stored, float):
        assert found == pytest.approx(stored, abs=2e-5, rel=2e-5), where
    else:
        assert found == stored, where


def by_column(results):
    tables = {
        name: dict(zip(table["columns"], map(list, zip(*table["data"], strict=True)), strict=False))
        for name, table in results["tables"].items()
    }
    return results | {"tables": tables}


NAMES = [*STUDIES, "three classes"]


@pytest.mark.parametrize("name", NAMES)
def test_results_are_those_of_the_release(name, monkeypatch):
    if name == "wide":  # The lasso's scores are scikit-learn's, and differ in its older versions.
        pytest.importorskip("sklearn", "1.8")
    # Two corrections that have tests of their own are undone, so that all else can be held exactly.
    monkeypatch.setattr("cohortsift.appraisal.masking.Masking.model", lambda _, model: model)
    monkeypatch.setattr("cohortsift.selection.resampling.MOST_TOGETHER", 1)
    stored = json.loads(STORED.read_text(encoding="utf-8"))[name]
    found = results_of(name)
    if was := stored["tables"].pop("cohort", None):
        now = found["tables"]["cohort"]
        assert now["columns"][: len(was["columns"])] == was["columns"]
        # It has gained rows. With a hold-out, the old columns have lost those people to a new one.
        n_kept = 3 if "hold_out" in STUDIES[name][1] else None
        assert all(row[:n_kept] in [each[:n_kept] for each in now["data"]] for row in was["data"])
    assert_holds(by_column(found), by_column(stored), name)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    lines = (f'"{name}": {json.dumps(results_of(name), separators=",:")}' for name in NAMES)
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
