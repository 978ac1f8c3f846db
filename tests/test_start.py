"""start.py, with a stand-in for venv and pip. CI runs the real ones to run these very tests."""

import importlib.util
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def start(tmp_path, monkeypatch):
    for name in ("start.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    spec.loader.exec_module(start := importlib.util.module_from_spec(spec))
    start.targets, start.is_online = [], True

    def run(command, **options):
        if command[2] == "venv":
            start.PYTHON.parent.mkdir(parents=True)
            start.PYTHON.touch()
        elif start.is_online:
            start.targets.append(command[-1])
        else:
            raise subprocess.CalledProcessError(1, command)

    monkeypatch.setattr(subprocess, "run", run)
    return start


def test_it_installs_only_what_is_new_or_changed(start):
    for extras in ([], [], ["test"], [], ["test"]):
        start.install(extras)
    assert start.targets == [".", ".[test]"]
    with (start.ROOT / "pyproject.toml").open("a") as project:
        project.write("# Changed\n")
    start.install([])
    start.install(["test"])
    assert start.targets == [".", ".[test]"] * 2


@pytest.mark.parametrize("existed", [False, True])
def test_a_failure_removes_only_an_environment_that_it_made(start, existed):
    if existed:
        start.install([])
    start.is_online = False
    with pytest.raises(SystemExit, match="did not finish"):
        start.install(["genetics"])
    assert start.VENV.exists() == existed
    start.is_online = True
    start.install(["genetics"])
    assert start.targets[-1] == ".[genetics]"


def test_a_python_without_venv_is_told_what_to_install(start, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(SystemExit, match=r"apt install python3\.\d+-venv"):
        start.install([])
    assert not start.VENV.exists()


def test_a_misspelt_extra_is_refused(start):
    with pytest.raises(SystemExit, match=r'"genetic" is not an extra.*genetics'):
        start.install(["genetic"])
