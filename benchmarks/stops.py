"""Every stop and mend on the public tasks, with their codebooks and without.

A stop that is often wrong teaches people to wave stops through, so each one is listed to be judged.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cohortsift as cs
from benchmarks.common import SHARED, print_table, study_of, tasks_in
from cohortsift.checks import grouped, quietly

#: Each genetic cohort's file and its study, without what its SOURCE.md says gives the outcome away.
GENETICS: dict[str, dict[str, Any]] = {
    "asthma/asthma.csv": {"outcome": "casecontrol"},
    "bigdawg_hla/HLA_data.csv": {"outcome": "Disease"},
    "midas_hla/MiDAS_tut_HLA.txt": {
        "outcome": "disease",
        "join": ["MiDAS_tut_pheno.txt", "MiDAS_tut_KIR.txt"],
        "exclude": ["outcome"],
    },
    "parkinson/PD.csv": {"outcome": "pd", "exclude": ["abc", "diag", "aon", "comments"]},
    "penncath/penncath_lite.bed": {
        "outcome": "CAD",
        "join": ["penncath_clinical.csv"],
        "ids": ["FID", "FamID"],
        "exclude": ["phenotype"],
    },
    "schizophrenia_hla/hla.csv": {"outcome": "y", "exclude": ["id"]},
    "snpstats_exercise/exercise.bed": {
        "outcome": "phenotype",
        "join": ["covariates.csv"],
        "exclude": ["cc"],
    },
}


def inspections(only: str, codebooks: bool) -> Iterator[tuple[str, cs.Inspection]]:
    for path in sorted(SHARED.glob("*/*/tasks.json")):
        if only in (folder := path.parent).name:
            cohort = read(folder / "data.csv.gz", folder / "codebook.csv" if codebooks else None)
            for task in tasks_in(folder):
                found = cs.inspect(cohort, **study_of(task), wording=False)
                yield f"{folder.name}/{task['name']}", found
    for name, study in GENETICS.items() if codebooks else ():
        if only in name:
            path = SHARED / "genetics" / name
            joined = {"join": [path.with_name(each) for each in study.get("join", ())]}
            yield path.parent.name, cs.inspect(path, **study | joined, wording=False)


def read(data: Path, codebook: Path | None) -> cs.Cohort:
    with quietly():
        return cs.read_cohort(data, codebook)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="A part of a cohort's name.")
    parser.add_argument("--mends", action="store_true", help="List what was mended too.")
    parser.add_argument("--quick", action="store_true", help="One cohort, to see that it runs.")
    given = parser.parse_args()
    levels, totals = ("stop", "mended") if given.mends else ("stop",), []
    for codebooks in (True, False):
        title = "With codebooks" if codebooks else "Without codebooks"
        found = dict(inspections("pbc" if given.quick else given.only, codebooks))
        said: dict[str, list[str]] = {}
        for task, inspection in found.items():
            for check in grouped(each for each in inspection.checks if each.level in levels):
                text = f"{check.level} {check.code}: {check.private or check.message}"
                said.setdefault(text, []).append(task)
        print(f"{title}:\n")
        for text, tasks in said.items():
            print(f"{', '.join(tasks)}\n  " + text.replace("\n", "\n  "), flush=True)
        totals.append((title, len(found), sum(bool(each.stops) for each in found.values())))
    print_table(["Files", "Tasks", "That stop"], totals)


if __name__ == "__main__":
    main()
