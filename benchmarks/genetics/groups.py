"""The picks' groups beside SuSiE's credible sets: simulated outcomes on public cohorts' linkage.

Set RSCRIPT to an Rscript that has susieR, if the one on the path does not.
"""

import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import cohortsift as cs
from benchmarks.common import RSCRIPT, SHARED, print_table
from cohortsift.association.linkage import groups_of, r2_with
from cohortsift.association.regression import Regression, centred_or_zero
from cohortsift.association.scan import Scan
from cohortsift.cohort import Table
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector
from cohortsift.selection.targets import outcome_of

#: A file, and which of its common variants to take.
COHORTS = {
    "snpStats, SNPs": ("snpstats_exercise/exercise.bed", slice(0, 600)),
    "asthma, SNPs": ("asthma/asthma.csv", slice(None)),
    "MiDAS, HLA": ("midas_hla/MiDAS_tut_HLA.txt", slice(None)),
    "BIGDAWG, HLA": ("bigdawg_hla/HLA_data.csv", slice(None)),
}
K, MOST_CAUSES = 5, 3
#: Each cause's expected z lies between these.
STRENGTHS = (4, 8)


def common_variants(file: str, which: slice) -> Table:
    cohort = cs.read_cohort(SHARED / "genetics" / file)
    variants = (each for each in cohort.variables.values() if each.alleles and not each.set_aside)
    names = [each.name for each in variants if 0.02 < each.frequency < 0.98][which]
    return Table.of_cohort(cohort, names).select(range(len(names)))


def simulated(X: np.ndarray, kind: str, seed: int) -> tuple[set[int], np.ndarray]:
    rng = np.random.default_rng(seed)
    causes = rng.choice(X.shape[1], 1 + seed % MOST_CAUSES, replace=False)
    effects = rng.uniform(*STRENGTHS, len(causes)) * rng.choice([-1, 1], len(causes))
    signal = X[:, causes] / X[:, causes].std(axis=0) @ effects / np.sqrt(len(X))
    if kind == "binary":
        return set(causes), (2 * signal + rng.logistic(size=len(X)) > 0).astype(int)
    return set(causes), signal + rng.normal(size=len(X))


def ours(table: Table, y: np.ndarray, kind: str) -> set[frozenset[int]]:
    """The groups that claim a signal."""
    outcome = outcome_of(y, None if kind == "binary" else kind)
    picks = GuidedSelector(K).fit_training(Training.of(table, outcome)).picks_.tolist()
    null = Regression.of(outcome, np.empty((len(y), 0)), np.ones(len(y)), None)
    groups = groups_of(table, picks, r2_with(table, picks), Scan.of(table, null).z, null)
    return {frozenset(each.members.tolist()) for each in groups if not np.isnan(each.chances[0])}


def susie(X: np.ndarray, outcomes: list[np.ndarray]) -> list[list[set[int]]]:
    sets: list[list[set[int]]] = [[] for _ in outcomes]
    if not RSCRIPT:
        return sets
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in "XY"]
        for file, values in zip(files, (X, np.transpose(outcomes)), strict=True):
            np.savetxt(file, values, "%.6g", ",")
        command = [
            RSCRIPT,
            Path(__file__).with_name("susie.R"),
            *files,
        ]
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    for trial, *members in (map(int, line.split()) for line in printed.splitlines()):
        sets[trial].append(set(members))
    return sets


def rows_for(seeds: range) -> Iterator[list[str]]:
    for name, source in COHORTS.items():
        table = common_variants(*source)
        X = centred_or_zero(table.dense)
        for kind in ("binary", "continuous"):
            causes, outcomes = zip(*(simulated(X, kind, seed) for seed in seeds), strict=True)
            found = [[ours(table, y, kind) for y in outcomes], susie(X, list(outcomes))]
            held, sizes = [], []
            for by_trial in found:
                sets = [
                    (at, each, causes[at] & each) for at, own in enumerate(by_trial) for each in own
                ]
                held.append(f"{np.mean([bool(hit) for *_, hit in sets]):.1%} of {len(sets)}")
                hits = [(at, cause, len(each)) for at, each, hit in sets for cause in hit]
                sizes.append(
                    pd.DataFrame(hits, columns=range(3), dtype=float).groupby([0, 1])[2].mean()
                )
            n_causes, both = sum(map(len, causes)), pd.concat(sizes, axis=1).dropna().mean()
            yield [
                f"{name}, {len(table):,} × {table.shape[1]}, {kind}",
                *held,
                ", ".join(f"{len(each) / n_causes:.0%}" for each in sizes),
                ", ".join(f"{each:.2f}" for each in both),
                f"{both.iloc[0] / both.iloc[1]:.2f}",
            ]


def groups(quick: bool) -> None:
    warnings.simplefilter("ignore")
    if not RSCRIPT:
        print("Rscript was not found, so SuSiE is left out.")
    headers = ["Linkage", "Our groups that hold a cause", "SuSiE's", "Causes found by each"]
    headers += ["Mean sizes, where both found it", "Ratio"]
    print_table(headers, rows_for(range(1000, 1003) if quick else range(90)))
