import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numba
import pytest

from cohortsift.compiled import kernel, on_compiling
from cohortsift.compiled.cache import fingerprint
from cohortsift.information.threads import spread, thread_count


def test_a_kernel_with_nowhere_to_be_cached_runs_and_announces_only_its_compilation():
    # A function with no source file is the case in which there is no folder to write to.
    doubled, told = kernel(eval("lambda number: 2 * number")), []
    for _ in range(2):
        with on_compiling(lambda: told.append("compiling")):
            assert doubled(21) == 42
    assert told == ["compiling"]


def test_a_compilation_in_another_studys_thread_is_not_announced():
    doubled, told = kernel(eval("lambda number: 2 * number")), []
    with on_compiling(lambda: told.append("compiling")), ThreadPoolExecutor(1) as other:
        assert other.submit(doubled, 21).result() == 42
    assert not told


PARTS = """
from cohortsift.compiled import kernel, part
@part
def scaled(x): return 2 * x
@kernel
def shifted(x): return x + 1
"""
CALLER = """
from cohortsift.compiled import kernel
from parts import scaled, shifted
from settings import OFFSET
@kernel
def total(x): return scaled(x) + shifted(x) + OFFSET
"""


@pytest.fixture
def package(tmp_path):
    for name, source in {"parts": PARTS, "caller": CALLER, "settings": "OFFSET = 100"}.items():
        (tmp_path / f"{name}.py").write_text(source)
    return tmp_path


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [("parts", "2 * x", "3 * x", 141), ("parts", "+ 1", "+ 2", 132), ("settings", "1", "2", 231)],
)
def test_an_upgrade_of_another_file_reaches_a_cached_kernel(
    package, monkeypatch, module, old, new, expected
):
    def total():
        try:
            return import_module("caller").total(10)
        finally:
            for name in ("parts", "caller", "settings"):
                del sys.modules[name]
            fingerprint.cache_clear()

    monkeypatch.syspath_prepend(package)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert total() == 131
    path = package / f"{module}.py"
    path.write_text(path.read_text().replace(old, new))
    assert total() == expected


def test_a_read_only_install_keeps_its_kernels_in_the_users_cache(package, monkeypatch):
    (package / "__pycache__").touch()  # Not even an administrator can write in it now.
    monkeypatch.setattr("cohortsift.compiled.cache._USERS_CACHE", package / "mine")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr("tempfile.TemporaryFile", pytest.fail)  # On Windows it would not return.
    monkeypatch.syspath_prepend(package)
    told = []
    for _ in range(2):
        with on_compiling(lambda: told.append("compiling")):
            assert import_module("parts").shifted(1) == 2
        del sys.modules["parts"]
    fingerprint.cache_clear()
    assert told == ["compiling"]
    assert [each.suffix for each in package.glob("mine/*/*")] == [".nbc"]


@pytest.mark.slow
def test_kernels_from_different_processes_call_each_other_and_need_no_compiler(package):
    def run(code):
        command = [sys.executable, "-c", code]
        settings = os.environ | {"NUMBA_CACHE_DIR": str(package / "cache")}
        return subprocess.check_output(command, cwd=package, env=settings, text=True).split()

    assert run("import caller; print(caller.total(10))") == ["131"]
    (stored,) = package.glob("cache/*/parts.shifted-*")
    stored.write_bytes(stored.read_bytes()[:-1])  # As after a power cut.
    # With other work before it, the callee is compiled under another name.
    assert run("import parts; print(parts.shifted(0.5), parts.shifted(10))") == ["1.5", "11"]
    check = "import caller, sys; print(caller.total(10), 'numba.np.arraymath' in sys.modules)"
    assert run(check) == ["131", "False"]


def test_threads_stay_within_numbas_count():
    limit = numba.config.NUMBA_NUM_THREADS
    assert [thread_count(n_jobs) for n_jobs in (None, -1, 1, limit + 5)] == [limit, limit, 1, limit]


def test_a_failure_in_any_piece_reaches_the_caller():
    def work(start, stop):
        if stop == 100:
            raise MemoryError

    with pytest.raises(MemoryError):
        spread(work, 100, 1e12, 2)
