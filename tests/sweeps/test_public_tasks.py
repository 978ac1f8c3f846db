"""``select`` on every task of the public cohorts, and one of each survey, at full size."""

import pytest

import cohortsift as cs
from benchmarks.awkward import ending
from benchmarks.common import SHARED, tasks_in

pytestmark = pytest.mark.slow

#: The option for each role that a task gives a column.
ROLES = {"kind": "kind", "time": "time", "site": "site", "person": "group"}
ROLES |= {"weight": "weight", "strata": "stratum", "psu": "psu", "target_text": "outcome_text"}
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
    options = {option: task[role] for role, option in ROLES.items() if role in task}
    options["exclude"] = [each for each in task["exclude"] if each not in options.values()]
    # Every row and column is used. More bootstraps would only repeat the same code.
    options |= {"codebook": folder / "codebook.csv", "bootstraps": 5, "jobs": 1, "out": tmp_path}
    if "external" in task:
        options["external"] = folder / "external.csv.gz"
    outcome = task.get("event") or task["target"]
    assert ending(lambda: cs.select(folder / "data.csv.gz", outcome, **options)) == (None, [])
