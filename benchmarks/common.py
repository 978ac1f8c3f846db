"""What the benchmarks share: where the public data is, a stopwatch, and Markdown output."""

import os
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path

SHARED = Path(os.environ.get("COHORTSIFT_SHARED", Path(__file__).parents[2] / "shared"))
CACHE = Path(__file__).parent / ".cache"
COMMAND = [str(Path(sys.executable).with_name("cohortsift"))]
RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, in seconds: other load only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def machine() -> str:
    return f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in chain([headers, ["---"] * len(headers)], rows):
        cells = (str(cell).replace("|", r"\|") for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
