"""How soon the app's screens answer on a large export, and the clicks from an export to a report.

The large export is simulated. Both need Chromium. Run as ``python -m benchmarks.app [--quick]``.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.common import SHARED, machine, print_table
from benchmarks.reading import write_export


@contextmanager
def opened(folder: Path, scale: float = 1) -> Iterator[Page]:
    """The app's first page."""
    words = [sys.executable, "-m", "cohortsift", "app", "--no-browser", "--folder", folder]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as app:
        try:
            link = next(line.strip() for line in app.stdout if "http://" in line)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"),
                    args=[f"--force-device-scale-factor={scale}"],
                )
                page = browser.new_page(
                    viewport={"width": 1180, "height": 760}, device_scale_factor=scale
                )
                page.set_default_timeout(120_000)
                page.goto(link)
                yield page
        finally:
            app.terminate()


def screens(page: Page, files: tuple[Path, Path]) -> Iterator[list[str]]:
    """From the action until the browser shows the words that it should lead to."""

    def timed(label: str, act: Callable[[], object], words: str) -> list[str]:
        start = time.perf_counter()
        act()
        page.wait_for_function("(words) => document.body?.innerText.includes(words)", arg=words)
        return [label, f"{time.perf_counter() - start:.2f} s"]

    def enter(field: str, text: str) -> None:
        page.fill(field, text)
        page.keyboard.press("Tab")

    onward = partial(page.click, ".onward .primary")
    drop = partial(page.set_input_files, "[type=file]", files)
    yield timed("Copying and reading the files", drop, "What was understood")
    yield timed("Variables", onward, "Not known in time")
    yield timed("… a search", partial(page.fill, "#search", "form1_q22"), "Tick it")
    yield timed(
        "… a tick", partial(page.click, "[name=late][value=form1_q22]"), "1 variable ticked"
    )
    yield timed("Question", onward, "Which column is the outcome?")
    is_typed = page.locator("input#outcome").count()
    choose = partial(enter if is_typed else page.select_option, "#outcome", "form0_q21")
    yield timed("… the outcome's counts", choose, "controls")
    yield timed("Checks, straight after that", onward, "The same in a terminal")


def clicks(page: Page, runs: bool) -> list[str]:
    """On REDCapR's made-up trial, which has no clinical outcome, so gender stands in."""
    folder, done = SHARED / "formats/redcap_clinical_trial_1", []

    def click(words: str, element: str) -> None:
        page.click(element)
        done.append(words)

    page.set_input_files("[type=file]", [folder / "data.csv", folder / "dictionary.csv"])
    done += ["Choose files", "the export", "its dictionary", "Open"]
    for step in ("What was understood", "Not known in time"):
        page.get_by_text(step).first.wait_for()
        click("Continue", ".onward .primary")
    page.select_option("#outcome", "gender")
    done += ["the list of columns", "the outcome"]
    click("who is a case", "[name=case][value='1']")
    click("Continue", ".onward .primary")
    page.get_by_text("The same in a terminal").wait_for()
    while stops := page.locator("#stops .stop").count():
        click("an answer to a stop", "#stops .remedies button")
        page.wait_for_function(
            "(n) => document.querySelectorAll('#stops .stop').length != n", arg=stops
        )
    if runs:
        click("Run the study", ".onward .primary")
        page.frame_locator("iframe").get_by_text("What to distrust").wait_for()
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a toy size, to try the script")
    is_quick = parser.parse_args().quick
    size = (200, 100) if is_quick else (5000, 2000)
    print(f"{size[0]:,} × {size[1]:,} cells on {machine()}. Target: 1 s, once the file is read.")
    with tempfile.TemporaryDirectory() as scratch, opened(Path(scratch, "studies")) as page:
        home = page.url
        print_table(["Screen", "Time"], screens(page, write_export(Path(scratch), *size)))
        page.goto(home)
        done = clicks(page, runs=not is_quick)
    print(f"{len(done)} clicks: {', '.join(done)}.")


if __name__ == "__main__":
    main()
