"""Write the stored runs of today's format: ``python -m tests.released.write_fixtures``.

Run it only while that format is unreleased. All the people are simulated.
"""

import io
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import cohortsift as cs
from cohortsift.app.runner import work
from cohortsift.app.studies import Shelf
from cohortsift.models.saved import FORMAT
from cohortsift.outcomes import KINDS
from tests.conftest import patients_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLDER = FIXTURES / f"format_{FORMAT}"
QUICK = {"k": 3, "bootstraps": 10, "repeats": 1, "wording": False, "simulated": True}
#: As in format 2, so that the two can be compared.
BY_KIND = {
    "binary": {"site": "centre", "comparator": "grey", "sensitivity": 0.9},
    "continuous": {"subgroup": "centre"},
    "survival": {"case": "1", "competing": "2", "horizon": [365, 730]},
}
FORMULA = """kind = "binary"
source = "An invented score"
score = "0.1 * (age - 60) + 0.5 * if(marker > 5, 1, 0) + smoker - 1"
"""


def without_pages(folder):
    for figures in [*folder.rglob("figures")]:
        shutil.rmtree(figures)
    for page in [*folder.rglob("*.html")]:
        page.unlink()


def stored(run, name):
    run.save(FOLDER / name)
    without_pages(FOLDER / name)
    return run


def scored(run, name):
    scores = stored(run, name).predict(pd.read_csv(FOLDER / "new_patients.csv"))
    scores.to_csv(FOLDER / f"scored_by_{name}.csv", index=False)


def patients(kind="binary", n=240, seed=0):
    data, options = patients_of.__wrapped__()(kind, n, seed)
    data["centre"] = np.resize(["North", "South", "East"], n)
    if kind == "survival":
        data.loc[(data["y"] == 0) & (data.index % 4 == 0), "y"] = 2
    return data, options


def with_items(data):
    """Six answers from 0 to 3 on one trait. The first runs the other way."""
    rng = np.random.default_rng(len(data))
    trait = data[["marker"]].to_numpy() - 5
    items = np.digitize(trait + rng.normal(0, 0.8, (len(data), 6)), [-1, 0, 1])
    items[:, 0] = 3 - items[:, 0]
    return data.join(pd.DataFrame(items, columns=[f"q{n}" for n in range(1, 7)]))


def write_demos():
    people = pd.read_csv(FIXTURES / "format_2/new_people.csv").filter(regex="^(?!scored_by)")
    pain = cs.simulate_pain()
    book = pain.codebook[pain.codebook.iloc[:, 0].isin(people.columns)]
    cohort = cs.read_cohort(pain.data[people.columns][:300], book)
    for command in ("select", "compare"):
        study = FIXTURES / "format_2" / command / "study.toml"
        run = stored(getattr(cs, command)(cohort, study=study), command)
        people[f"scored_by_{command}"] = run.predict(people)["probability"]
    people.to_csv(FOLDER / "new_people.csv", index=False)


def write_kinds():
    for kind in KINDS:
        data, options = patients(kind)
        options |= QUICK | BY_KIND.get(kind, {})
        scored(cs.select(data, "y", kind=kind, points=kind != "classes", **options), kind)


def write_validations(scratch):
    given = replace(cs.load_run(FOLDER / "binary"), folder=None)  # So that no path is stored.
    data = patients(seed=2)[0]
    data, options = data.assign(age=data["age"] - 8), {"repeats": 1, "simulated": True}
    scored(cs.validate(given, data, update="all", **options), "updated")
    renamed = data.rename(columns={"smoker": "smokes"})
    scored(cs.validate(given, renamed, recode="smokes=smoker", **options), "validated")
    (formula := scratch / "formula.toml").write_text(FORMULA, encoding="utf-8")
    scored(cs.validate(formula, data, outcome="y", update="slope", **options), "formula")


def write_features():
    data = patients()[0]
    scale = {"worry": {"items": ["q*"], "reverse": ["q1"], "range": [0, 3], "min_answered": 0.8}}
    items = with_items(data).filter(regex="^q")
    options = QUICK | {"scales": scale, "include": "worry", "case": ">=11", "k": 4}
    scored(cs.select(items, "worry", **options), "short_form")

    gaps = with_items(data).drop(columns="marker")
    gaps["age"] = gaps["age"].mask(gaps.index % 5 == 0)
    options = QUICK | {"scales": scale, "derive": {"older": "age * (1 + smoker / 10)"}}
    options |= {"force": ["worry", "older"], "imputations": 2, "fdr": 0.2}
    scored(cs.select(gaps, "y", **options), "imputed")

    texts = {"y": "Died", "age": "Age in years", "marker": "Serum urea", "smoker": "Smokes now"}
    book = pd.DataFrame({"name": data.columns, "text": data.columns.map(texts), "cost": 2.0})
    book["panel"] = book["name"].map({"marker": "Blood", "grey": "Blood"})
    options = QUICK | {"codebook": book, "budget": 6, "sensitivity": 0.9, "k": 5, "wording": True}
    scored(cs.select(data, "y", **options), "budget")


def write_app(scratch):
    """A study of records, and a second one that scores people with its model."""

    def run(study, people, out, **settings):
        tables = {"data": people.data, **people.records}
        study.add(
            (f"{n}.csv", io.BytesIO(t.to_csv(index=False).encode())) for n, t in tables.items()
        )
        with study.changing() as saved:
            saved |= settings
        work(study.command, study.options(), out, cs.Progress())
        return out

    shelf, people = Shelf(scratch / "app"), cs.simulate_records(n_people=200)
    study = shelf.new("Records")
    options = {"outcome": people.outcome, "index_date": people.index_date, "look_back": 90}
    model = run(study, people, study.next_run(), missing=["Creatinine>200"], **options, **QUICK)
    study = shelf.copy("New patients", "predict", {"model": model}, model)
    run(study, cs.simulate_records(1, n_people=40), study.scores)
    without_pages(shutil.copytree(shelf.root, FOLDER / "app"))


def write():
    shutil.rmtree(FOLDER, ignore_errors=True)
    write_demos()
    new = with_items(patients(n=12, seed=1)[0].drop(columns="y"))
    new.loc[0, "age"] = None
    new.to_csv(FOLDER / "new_patients.csv", index=False)
    write_kinds()
    write_features()
    with tempfile.TemporaryDirectory() as scratch:
        write_validations(Path(scratch))
        write_app(Path(scratch))


if __name__ == "__main__":
    write()
