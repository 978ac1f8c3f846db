"""Small, awkward, simulated studies: each must end well or be refused with a clear message.

python -m benchmarks.awkward 1000            # the first thousand
python -m benchmarks.awkward 1 --first 417   # one of them again

A study is a kind of outcome, a method, an option and a quirk of the data. They come in an order
that soon covers every pair of those, and a study's number fixes its data.
"""

import argparse
import json
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, count, islice, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import cohortsift as cs
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.report.sections.methods import Methods

KINDS = ("binary", "continuous", "ordinal", "classes", "survival")
METHODS = ("guided", "jmi", "vote:mim", "top:r", "mrmr:f", "threshold:mi", "lasso", "rfe", "all")
CLASSIFIERS = ("tree", "mlp", "neighbours", "adaboost", "forest")
QUIRKS = ("rare level", "separation", "40% missing", "tiny site", "zero weights")
OPTIONS: dict[str, dict[str, Any]] = {
    "plain": {},
    "auto": {"k": "auto"},
    "force": {"force": "colour"},
    "linear": {"linear": True},
    "points": {"points": True},
    "balance": {"confounders": ["age", "site"]},
    "subsample": {"confounders": "site", "adjust": "subsample"},
    "condition": {"confounders": "site", "adjust": "condition"},
    "stability": {"bootstraps": 10, "fdr": 0.2},
    "group": {"group": "family"},
    "hold-out": {"hold_out": 0.25},
    "external": {},
    "site": {"site": "site"},
    "subgroup": {"subgroup": "site"},
    "comparator": {"comparator": "old_score"},
    "survey": {"weight": "weight", "stratum": "region", "psu": "family"},
    "screening": {"prevalence": 0.05, "sensitivity": 0.9},
    "competing": {"competing": "other_death"},
    "compare": {"sizes": [2]},
}
#: What only some kinds of outcome can have. Any other study would only be refused.
_ONLY_FOR = {
    "screening": ("binary",),
    "competing": ("survival",),
    "points": ("binary", "ordinal", "survival"),
    "subsample": ("binary", "classes"),
}
_CANDIDATES = 200


class Study(NamedTuple):
    number: int
    kind: str
    method: str
    option: str
    quirk: str

    def __str__(self) -> str:
        return ", ".join(map(str, self))

    def arguments(self) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The cohort, whose outcome is ``y``, and the options for ``select`` or ``compare``."""
        random = np.random.default_rng(self.number)
        options = {"method": self.method, "kind": self.kind, "seed": self.number, "k": 3}
        options |= {"wording": False, "bootstraps": 0, "repeats": 1, "jobs": 1}
        options |= OPTIONS[self.option]
        if self.method.startswith("vote"):
            options["bootstraps"] = 10
        if self.option == "compare":
            del options["k"]
            options["classifiers"] = ["svm", CLASSIFIERS[self.number % len(CLASSIFIERS)]]
        if self.kind == "survival":
            options["time"] = "days"
        if self.quirk == "zero weights":
            options["weight"] = "weight"
        unused = {"weight", "region", "family", "other_death"}.difference(
            each for each in options.values() if isinstance(each, str)
        )

        def draw(n_rows: int) -> pd.DataFrame:
            return simulate(self.kind, self.quirk, n_rows, random).drop(columns=list(unused))

        if self.option == "external":
            options["external"] = draw(random.choice([25, 60]))
        return draw(random.choice([40, 70, 120, 200])), options

    def run(self, out: Path | None = None) -> cs.Run:
        """With ``out``, the run is also saved and its report drawn."""
        data, options = self.arguments()
        conduct = partial(cs.compare if self.option == "compare" else cs.select, data, "y", out=out)
        try:
            run = conduct(**options)
        except (
            cs.Stopped
        ) as stopped:  # The data are right, and it is the solvers that are on trial.
            run = conduct(**options | {"as_is": [each.code for each in stopped.checks]})
        predicted = run.predict(data).select_dtypes("number")
        assert not np.isinf(predicted.to_numpy(float)).any()
        return run


def studies() -> Iterator[Study]:
    """Without end. Each is the one, of many drawn, that has most pairs still to be covered."""
    random, uncovered = np.random.default_rng(0), set()
    possible = [
        (kind, method, option, quirk)
        for kind, method, option, quirk in product(KINDS, METHODS, OPTIONS, QUIRKS)
        if kind in _ONLY_FOR.get(option, KINDS)
    ]
    for number in count():
        uncovered = uncovered or {pair for each in possible for pair in combinations(each, 2)}
        drawn = (possible[at] for at in random.integers(len(possible), size=_CANDIDATES))
        best = max(drawn, key=lambda each: len(uncovered.intersection(combinations(each, 2))))
        uncovered.difference_update(combinations(best, 2))
        yield Study(number, *best)


def simulate(kind: str, quirk: str, n_rows: int, random: np.random.Generator) -> pd.DataFrame:
    """People whose outcome ``y`` follows ``marker``, ``age``, ``pain`` and ``colour``."""
    marker, age, noise = random.normal(size=(3, n_rows))
    data = pd.DataFrame(
        {
            "marker": np.exp(marker / 2).round(3),
            "age": (60 + 10 * age).round(),
            "noise": noise.round(2),
            "pain": random.integers(1, 6, n_rows),
            "smoker": random.integers(0, 2, n_rows),
            "colour": random.choice(["red", "green", "blue"], n_rows),
            "site": random.choice(["north", "south", "west"], n_rows),
        }
    )
    risk = marker + 0.6 * age + 0.3 * data["pain"] + (data["colour"] == "red")
    latent = (risk + random.logistic(size=n_rows)).to_numpy()
    if quirk == "separation":
        latent = 3 * marker + random.choice([0, 0.3]) * random.normal(size=n_rows)
    data["old_score"] = (risk + random.normal(size=n_rows)).round(1)
    answers = list(data.columns.drop("site"))
    data["family"] = random.permutation(n_rows) // 3
    data["region"] = data["family"] % 3
    data["weight"] = random.uniform(0.5, 4, n_rows).round(2)

    is_rare = quirk == "rare level"
    rank, rare = latent.argsort().argsort(), random.integers(2, 13)
    level = rank * (4 if kind == "ordinal" else 3) // n_rows
    if is_rare:  # One level keeps only a few of its people, and the rest join its neighbour.
        thinned = random.integers(level.max() + 1)
        level[np.flatnonzero(level == thinned)[rare:]] = abs(thinned - 1)
    data["other_death"] = 0
    if kind == "binary":
        data["y"] = (rank >= n_rows - (rare if is_rare else n_rows // 3)).astype(int)
    elif kind == "continuous":
        floor = np.sort(latent)[-rare - 8] if is_rare else -np.inf
        data["y"] = (50 + 5 * latent.clip(floor)).round(1)
    elif kind == "ordinal":
        data["y"] = level
    elif kind == "classes":
        data["y"] = np.array(["viral", "bacterial", "fungal"])[level]
    else:
        death, seen = 1.0 + n_rows - rank, random.uniform(0.2, 1.5, n_rows) * n_rows
        is_event = death <= (seen.clip(max=rare) if is_rare else seen)
        data["y"], data["days"] = is_event.astype(int), np.where(is_event, death, seen.round())
        data["other_death"] = (~is_event & (random.random(n_rows) < 0.3)).astype(int)

    few = random.choice(n_rows, random.integers(1, 5), replace=False)
    if is_rare:
        data.loc[few, "colour"] = "violet"
    elif quirk == "40% missing":
        data[answers] = data[answers].mask(random.random((n_rows, len(answers))) < 0.4)
    elif quirk == "tiny site":
        data.loc[few, "site"] = "island"
    elif quirk == "zero weights":
        data.loc[random.random(n_rows) < 0.3, "weight"] = 0
    return data


def intervals(run: cs.Run) -> Iterator[tuple[str, Any, Any, Any]]:
    """Every interval in run.json and in the tables: its place, its estimate and its two ends."""

    def within(entry: Any, place: str) -> Iterator[tuple[str, Any, Any, Any]]:
        if isinstance(entry, list):
            entry = dict(enumerate(entry))
        if not isinstance(entry, dict):
            return
        for name, *keys in _named_ends(entry):
            yield f"{place}.{name}", *(entry[key] for key in (name, *keys))
        if ends := entry.get("prediction_interval"):  # For a new site, about the sites' mean.
            yield f"{place}.prediction_interval", entry["mean"][0], *ends
        for name, each in entry.items():
            if ends := entry.get(f"{name}_interval"):
                yield f"{place}.{name}", each, *ends
            if (name == "mean" or ".rivals." in place) and isinstance(each, list) and each:
                yield f"{place}.{name}", *each
            yield from within(each, f"{place}.{name}")

    yield from within(run.summary, "run.json")
    for name, table in run.tables.items():
        yield from within(table.to_dict("records"), name)


def _named_ends(entry: dict[Any, Any]) -> Iterator[tuple[str, str, str]]:
    yield from ((name, f"{name}_low", f"{name}_high") for name in entry if f"{name}_low" in entry)
    # That curve's ends are those of the middle 80% of people, which need not hold their mean.
    if "low" in entry and "high" in entry and entry.get("curve") != "observed_spread":
        names = ("value", "y", "mean", "measured", "estimate", "difference")
        yield from ((name, "low", "high") for name in names if name in entry)


def missed_estimates(run: cs.Run) -> list[str]:
    """An end that is missing leaves the interval open on that side."""
    missed = []
    for place, *figures in intervals(run):
        value, low, high = (np.nan if pd.isna(each) else float(each) for each in figures)
        if any(a > b and not np.isclose(a, b) for a, b in [(low, value), (value, high)]):
            missed.append(f"{place} is {value:.4g}, outside {low:.4g} to {high:.4g}")
    return missed


def untrue_methods(run: cs.Run) -> list[str]:
    """The steps that the methods name though they did not run, and those that they pass over.

    What ran is read from the files' own entries, and not from what the methods are written from.
    """
    text, summary = Methods(run).text, run.summary
    model = json.loads(run.models["model"].model_dump_json())
    curves = [term for each in model["variables"] for term in each["terms"] if term["x"] == "curve"]
    cohort, picks = run.tables["cohort"], run.selected
    is_lacking = (cohort["level"] == "No answer") & cohort["variable"].isin(picks["variable"])
    method, sites = summary["model"]["method"], run.tables.get("sites")
    trust = (summary["wording"].get("trust") or {}).get("wording", {})
    ran = {
        "drew on the likeness": trust.get("applied")
        or method.endswith(":wording")
        or (method.endswith("+wording") and summary["model"]["alpha"]),
        "normal ranks": any(each["ranks"] for each in curves),
        "Bayes factor": any(not each["ranks"] for each in curves),
        "In the model, missing": (picks["missing"] > 0).any() or is_lacking.any(),
        "itself a predictor": any(
            term["x"] == "unanswered" and term["scale"] and np.any(term["coefficient"])
            for each in model["variables"]
            for term in each["terms"]
        ),
        "Each person's 95% interval": model["uncertainty"],
        "We forced in": run.settings.force,
        "Selection was adjusted": summary["model"]["treated"],
        "We held out": "hold_out" in summary["performance"],
        "tested the model on external": "external" in summary["performance"],
        "We compared the model with": "comparator" in run.results
        and run.results["comparator"].any(),
        "sites in turn": sites is not None,
        "Hartung-Knapp": sites is not None
        and (sites.filter(like="_high").to_numpy(float) > sites.filter(like="_low").to_numpy(float))
        .sum(axis=0)
        .max()
        > 1,
        "assess subgroups": "subgroups" in run.tables,
        "For the points score": "points" in run.tables,
        "its stability": "frequency" in picks,
        "permuted decoys": "real" in picks,
        "information criteria put": "votes" in run.tables,
        "net benefit": (run.tables["curves"]["curve"] == "net_benefit").any(),
        "Fine and Gray": summary["data"].get("competing"),
        "used the survey's weights": run.settings.weight,
        '" stayed together': summary["data"]["grouped_by"],
        "with no outcome": any(
            each.get("rows_without_outcome")
            for each in (summary["data"], summary["data"].get("external", {}))
        ),
    }
    cautions = [each.statement for each in run.record.checks if each.level == "caution"]
    steps, _, end = text.partition("with random seed")
    faults = [
        f'The methods {"omit" if is_run else "wrongly say"} "{words}"'
        for words, is_run in ran.items()
        if bool(is_run) != (words in steps)
    ]
    return faults + [
        f'The methods do not end with "{each}"' for each in cautions if each not in end
    ]


class Ending(NamedTuple):
    #: The message, if the study was refused.
    refusal: str | None
    faults: list[str]


def ending(study: Callable[[], cs.Run]) -> Ending:
    """Run any study. A fault is a crash, a raw warning, a stray interval or untrue methods."""
    refusal, faults = None, []
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            faults += missed_estimates(run := study())
            faults += untrue_methods(run)
        except InputError as error:
            refusal = str(error)
        except Exception:
            faults.append(traceback.format_exc(-6))
    raw = (each for each in caught if not issubclass(each.category, CohortsiftWarning))
    return Ending(refusal, faults + [f"{each.category.__name__}: {each.message}" for each in raw])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int, nargs="?", default=1000, help="how many studies to run")
    parser.add_argument("--quick", action="store_true", help="only the first, to see that it runs")
    parser.add_argument("--first", type=int, default=0, help="the number of the first")
    parser.add_argument("--draw-every", type=int, default=20, help="how often to draw the report")
    given, totals = parser.parse_args(), Counter()
    for study in islice(studies(), given.first, given.first + (1 if given.quick else given.count)):
        with tempfile.TemporaryDirectory() as folder:
            is_drawn = study.number % given.draw_every == 0
            refusal, faults = ending(partial(study.run, Path(folder, "run") if is_drawn else None))
        totals[verdict := "failed" if faults else "refused" if refusal else "ended well"] += 1
        print(f"{study}: {verdict}", *filter(None, [refusal, *faults]), sep="\n    ", flush=True)
    print(", ".join(f"{number} {verdict}" for verdict, number in totals.items()))
    if totals["failed"]:
        sys.exit(1)


if __name__ == "__main__":
    main()
