"""Each benchmark command at a toy size, so that none can stop running unseen.

A peer that is not installed is left out by the benchmark itself. No figure is judged here.
"""

import re
import runpy
import sys
from pathlib import Path

import joblib
import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
COMMANDS = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__main__")
    for path in sorted(ROOT.glob("benchmarks/**/*.py"))
    if "ArgumentParser(" in path.read_text(encoding="utf-8")
]


def test_the_commands_are_found():
    assert {"benchmarks.speed", "benchmarks.cohorts"} < set(COMMANDS)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("module", COMMANDS)
def test_a_benchmark_runs_to_its_end(module, shared, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("benchmarks.common.CACHE", tmp_path)
    monkeypatch.setattr(sys, "argv", [module, "--quick"])
    with joblib.parallel_config("sequential"):
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    assert re.search(r"^\| .*\d|ended well", capsys.readouterr().out, re.MULTILINE)
