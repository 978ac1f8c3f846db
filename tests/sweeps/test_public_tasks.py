"""``select`` on every task of the public cohorts, and one of each survey, at full size."""

import pytest

import cohortsift as cs
from benchmarks.awkward import ending
from benchmarks.common import SHARED, study_of, tasks_in

pytestmark = pytest.mark.slow

TASKS = {
    f"{path.parent.name}/{task['name']}": (path.parent, task)
    for group, most in [("cohorts", None), ("surveys", 1)]
    for path in sorted(SHARED.glob(f"{group}/*/tasks.json"))
    for task in tasks_in(path.parent)[:most]
}


def test_the_tasks_are_found(shared):
    folders = {path.parent for path in shared.glob("*/*/tasks.json")}
    assert {folder for folder, _ in TASKS.values()} == folders
    assert "support2/disability" in TASKS


@pytest.mark.parametrize("name", TASKS)
def test_a_task_runs_to_its_end(name, tmp_path):
    folder, task = TASKS[name]
    options = study_of(task)
    # Every row and column is used. More bootstraps would only repeat the same code.
    options |= {"codebook": folder / "codebook.csv", "bootstraps": 5, "jobs": 1, "out": tmp_path}
    if folder.name == "help_baseline":  # Items of 0 for no and 1 for yes hold a 7, which is a stop.
        options["accept_missing_codes"] = True
    if "external" in task:
        options["external"] = folder / "external.csv.gz"
    assert ending(lambda: cs.select(folder / "data.csv.gz", **options)) == (None, [])
