"""Runs the ```python and ```sh examples of the README and the docs, a page at a time.

Each page gets a scratch folder that holds the simulated demo/data.csv and demo/codebook.csv, and
a copy of examples/. A block with the line <!-- not run --> above it is passed over.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cohortsift.simulate import simulate_pain

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SEARCH_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def run_page(page: Path, scratch: Path) -> bool:
    blocks = [each[1:] for each in BLOCK.findall(page.read_text(encoding="utf-8")) if not each[0]]
    # A page's Python blocks share one process, so its shell blocks are started from there.
    program = "\n".join(
        code if language == "python" else f"_run(['bash', '-e', '-c', {code!r}], check=True)"
        for language, code in blocks
    )
    if not program:
        return True
    started = time.perf_counter()
    demo, cohort = Path(scratch, "demo"), simulate_pain()
    demo.mkdir()
    cohort.data.to_csv(demo / "data.csv", index=False)
    cohort.codebook.to_csv(demo / "codebook.csv", index=False)
    shutil.copytree(ROOT / "examples", Path(scratch, "examples"))
    done = subprocess.run(
        [sys.executable, "-c", f"from subprocess import run as _run\n{program}"],
        cwd=scratch,
        env=os.environ | {"PATH": SEARCH_PATH, "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    verdict = f"FAILED\n{done.stdout}{done.stderr}" if done.returncode else "ran"
    seconds = time.perf_counter() - started
    print(
        f"{page.relative_to(ROOT)}: {len(blocks)} examples, {seconds:.0f} s, {verdict}", flush=True
    )
    return not done.returncode


def run_in_scratch(page: Path) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        return run_page(page, Path(scratch))


if __name__ == "__main__":
    pages = [Path(name).resolve() for name in sys.argv[1:]]
    pages = pages or [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        sys.exit(not all(list(threads.map(run_in_scratch, pages))))
