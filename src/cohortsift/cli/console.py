"""Printing. Users' text is never read as markup, and cannot steer the terminal."""

import io
import re
import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cohortsift.checks import Check

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_HEADINGS = {"mended": ("Mended: ", "bold green"), "stop": ("To settle: ", "bold red")}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def write_utf_8() -> None:
    """Windows would write redirected output in a code page such as cp1252, which has no arrow."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub("", str(text)), style=style)


def say(text: str = "", style: str = "") -> None:
    out.print(plain(text, style), soft_wrap=True)


def show_warning(message: str) -> None:
    err.print(Text("Warning: ", style="bold yellow") + plain(message), soft_wrap=True)


def show_check(check: Check) -> None:
    heading, style = _HEADINGS.get(check.level, ("Warning: ", "bold yellow"))
    err.print(Text(heading, style=style) + plain(check), soft_wrap=True)


def show_error(message: str) -> None:
    err.print(Text("Error: ", style="bold red") + plain(message), soft_wrap=True)


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, numeric: Sequence[str] = ()
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for header in headers:
        justify = "right" if header in numeric else "left"
        table.add_column(plain(header), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*map(plain, row))
    out.print(table)
