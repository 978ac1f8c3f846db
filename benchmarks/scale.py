"""The command as users run it: its start, the NHANES job, and a simulated biobank.

python -m benchmarks.scale [start] [nhanes] [biobank] [--quick]
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import COMMAND, SHARED, best_time, machine, print_table

N_CAUSES = 10


def measured(*arguments: object, **environment: str) -> tuple[float, float, float]:
    """Seconds until the first line is printed, seconds in all, and peak memory in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | environment,
    )
    printed = process.stdout.readline()
    first = time.perf_counter() - started
    printed += process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(printed.decode())
    return first, time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def write_biobank(stem: Path, n_people: int, n_variants: int) -> list[str]:
    """Independent variants with 1% of calls missing. A few, and two of the PCs, cause disease."""
    rng = np.random.default_rng(0)
    causes = np.linspace(0, n_variants - 1, N_CAUSES).astype(int)
    components = rng.normal(size=(n_people, 10))
    risk = components[:, :2] @ [0.5, 0.3]
    frequency = np.linspace(0.05, 0.5, 10)[:, None]
    # By PLINK's code: two copies, missing, one copy, none.
    chance = np.hstack(
        [frequency**2, 0 * frequency, 2 * frequency * (1 - frequency), (1 - frequency) ** 2]
    )
    chance = 0.99 * chance + [0, 0.01, 0, 0]
    codes = (np.arange(256)[:, None] >> [0, 2, 4, 6]) & 3
    # Bytes to draw from evenly, in the shares that four such calls have.
    urns = [
        np.searchsorted(each[codes].prod(axis=1).cumsum(), (np.arange(65536) + 0.5) / 65536).astype(
            np.uint8
        )
        for each in chance
    ]
    with stem.with_suffix(".bed").open("wb") as bed:
        bed.write(bytes([0x6C, 0x1B, 1]))
        for variant in range(n_variants):
            urn = urns[5 if variant in causes else variant % len(urns)]
            packed = urn.take(rng.integers(0, 65536, n_people // 4, np.uint16))
            if variant in causes:
                risk += 0.3 * (np.array([2, 0.6, 1, 0])[codes[packed].ravel()] - 0.6)
            bed.write(packed.tobytes())
    ids, cases = [f"SIM{each}" for each in range(n_people)], risk + rng.logistic(size=n_people) > 1
    stem.with_suffix(".fam").write_text(
        "".join(f"{i} {i} 0 0 1 {1 + y}\n" for i, y in zip(ids, cases.tolist(), strict=True))
    )
    stem.with_suffix(".bim").write_text(
        "".join(f"1 rs{v} 0 {v + 1} A G\n" for v in range(n_variants))
    )
    table = pd.DataFrame(components.round(4), columns=[f"PC{n}" for n in range(1, 11)])
    table = pd.concat([pd.DataFrame({"#FID": ids, "IID": ids}), table], axis=1)
    table.to_csv(stem.with_suffix(".eigenvec"), sep="\t", index=False)
    return [f"rs{variant}" for variant in causes]


def biobank(scratch: Path, n_people: int, n_variants: int, method: str) -> tuple[object, ...]:
    stem, out = scratch / "biobank", scratch / "biobank-run"
    causes = write_biobank(stem, n_people, n_variants)
    _, seconds, memory = measured(
        *("select", f"{stem}.bed", "--join", f"{stem}.eigenvec", "--outcome", "phenotype"),
        *(word for n in range(1, 11) for word in ("--confounder", f"PC{n}")),
        *("--method", method, "-k", 20, "--bootstraps", 0, "--out", out),
    )
    found = pd.read_csv(out / "selected.csv")["variable"].isin(causes).sum()
    size = stem.with_suffix(".bed").stat().st_size / 1e9
    return (
        f"{n_people:,} × {n_variants:,}",
        method,
        f"{size:.2f}",
        f"{seconds:.0f}",
        f"{memory:.2f}",
        f"{found} of {N_CAUSES}",
    )


def nhanes(scratch: Path, quick: bool) -> list[tuple[object, ...]]:
    survey, rows = SHARED / "surveys" / "nhanes_2017", []
    caches = {"NUMBA_CACHE_DIR": str(scratch / "numba"), "COHORTSIFT_CACHE": str(scratch / "cache")}
    runs = {"jmi, first run: compiles and embeds": "jmi", "jmi": "jmi", "guided": "guided"}
    toy = ("--bootstraps", 0, "--folds", 2, "--no-wording") if quick else ()
    for name, method in [("guided", "guided")] if quick else runs.items():
        first, seconds, memory = measured(
            *("select", survey / "data.csv.gz", "--codebook", survey / "codebook.csv"),
            *("--outcome", "y_depression", "--exclude", "DPQ*", "--exclude", "y_*"),
            *("--method", method, "-k", 20, "--out", scratch / "run", *toy),
            **{} if quick else caches,
        )
        run = json.loads((scratch / "run" / "run.json").read_text())
        auroc = run["performance"]["cross_validation"]["auroc"]
        rows.append((name, f"{first:.1f}", f"{seconds:.0f}", f"{memory:.2f}", f"{auroc:.3f}"))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=["start", "nhanes", "biobank"])
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    given = parser.parse_args()
    sections, quick = given.sections, given.quick
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        if "start" in sections:
            print(f"--help: {best_time(lambda: measured('--help'), 5):.2f} s")
        if "nhanes" in sections:
            print_table(
                ["NHANES", "First line, s", "In all, s", "Peak GB", "AUROC"],
                nhanes(Path(folder), quick),
            )
        if "biobank" in sections:
            shapes = [(5_000, 100_000), (50_000, 10_000), (50_000, 100_000)]
            print_table(
                [
                    "People × variants, simulated",
                    "Method",
                    "File, GB",
                    "Seconds",
                    "Peak GB",
                    "Causes picked",
                ],
                (
                    biobank(Path(folder), *each, method)
                    for each in ([(400, 200)] if quick else shapes)
                    for method in (["jmi"] if quick else ["guided", "jmi"])
                ),
            )


if __name__ == "__main__":
    main()
