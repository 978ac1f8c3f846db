"""The points score against the model that it imitates, and against FasterRisk.

For the peer, set FASTERRISK_PYTHON to the Python of an environment with fasterrisk==0.1.10.
"""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts.protocol import CONFIRMATION, DEVELOPMENT, SEEDS, TOY, Split, tasks
from benchmarks.common import print_table
from cohortsift.models.points import as_points
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector

ROWS, K = 600, 6
#: The peer gets one yes/no rule for each variable, and then up to two on average.
PEER_RULES = (K, 2 * K)
_PEER_SEEDS, _THRESHOLDS = 3, np.linspace(0.1, 0.9, 9)


def ours(split: Split) -> dict[str, float]:
    started = time.perf_counter()
    fitted = GuidedSelector(k=split.k).fit_training(Training(split.train, split.outcome))
    train, test = (each.select(fitted.picks_) for each in (split.train, split.test))
    kept, card = as_points(fitted.model_, train, split.outcome)
    seconds = time.perf_counter() - started
    return {
        "Full model": split.concordance(fitted.model_.scores(test)),
        "Points": split.concordance(card.scores(test.select(kept))),
        "Highest total": sum(max(each.heights) for each in card.preparation.terms),
        "Seconds": seconds,
    }


def as_rules(split: Split) -> dict[str, np.ndarray]:
    """Yes/no columns, as the peer needs: each decile or answer, and being unanswered."""
    both, n_train = np.vstack([split.train.values(), split.test.values()]), len(split.train)
    rules, variable = [], []
    for at, column in enumerate(both.T):
        seen = column[:n_train][~np.isnan(column[:n_train])]
        points = np.unique(seen)
        if not split.train.nominal[at] and len(points) > len(_THRESHOLDS):
            points = np.unique(np.quantile(seen, _THRESHOLDS, method="nearest"))
        holds = np.equal if split.train.nominal[at] else np.less_equal
        own = [*(holds(column, each) for each in points), np.isnan(column)]
        own = [each for each in own if np.ptp(each[:n_train].astype(int))]
        rules, variable = rules + own, variable + [at] * len(own)
    train, test = np.split(np.transpose(rules), [n_train])
    variable = np.unique(variable, return_inverse=True)[1]
    return {"train": train, "test": test, "variable": variable, "y": split.outcome.labels}


def peer(split: Split, n_rules: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "split.npz", **as_rules(split))
        script = Path(__file__).with_name("fasterrisk_peer.py")
        command = [os.environ["FASTERRISK_PYTHON"], "-P", script, path, str(n_rules), str(split.k)]
        subprocess.run(command, check=True, capture_output=True)
        with np.load(path) as found:
            name = f"FasterRisk, {n_rules} rules"
            return {name: split.concordance(found["scores"]), f"{name}: s": float(found["seconds"])}


def trials(seeds: Sequence[int], cohorts: Sequence[str], with_peer: bool) -> pd.DataFrame:
    rows = []
    for task in tasks(ROWS, cohorts):
        if task.outcome.kind in ("binary", "survival")[: 2 - with_peer]:
            for seed in seeds:
                split = replace(task.split(ROWS, seed), k=min(K, task.table.shape[1]))
                rows.append({"task": task.label, "kind": task.outcome.kind} | ours(split))
                for n_rules in PEER_RULES if with_peer else ():
                    rows[-1] |= peer(split, n_rules)
    return pd.DataFrame(rows).groupby(["kind", "task"]).mean()


def points(quick: bool) -> None:
    seeds, cohorts = (SEEDS[:1], TOY) if quick else (SEEDS, DEVELOPMENT + CONFIRMATION)
    runs = [(seeds, False)] + [(seeds[:_PEER_SEEDS], True)] * ("FASTERRISK_PYTHON" in os.environ)
    for its_seeds, with_peer in runs:
        found = trials(its_seeds, cohorts, with_peer)
        found = pd.concat([found.droplevel("kind"), found.groupby("kind").mean()])
        found.loc["all"] = found[found.index.str.contains("/")].mean()
        rows = ([name, *(f"{value:.4f}" for value in row)] for name, row in found.iterrows())
        print_table([f"{ROWS} rows, k = {K}, {len(its_seeds)} seeds", *found], rows)
