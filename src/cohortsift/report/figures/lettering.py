"""Users' text in a figure: wrapped, never read as mathematics, in a font that has its letters."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib.font_manager import findfont, fontManager
from matplotlib.ft2font import FT2Font

_PREFERRED = ("Arial", "Liberation Sans")
_BUNDLED = "DejaVu Sans"


def wrapped(text: str, width: int = 46, most_lines: int = 3) -> str:
    """Past the last line a question loses its middle, since items of a scale differ at the end.

    >>> wrapped("How often did pain keep you from your work?", 20, 2)
    'How often did pain\\n… from your work?'
    >>> wrapped("No symptoms", 8)
    'No\\nsymptoms'
    """
    visible = "".join(" " if unicodedata.category(each) == "Cc" else each for each in str(text))
    rest = " ".join(visible.split())
    lines: list[str] = []
    while _columns(rest) > width and len(lines) < most_lines - 1:
        lines.append(_start(rest, width))
        rest = rest[len(lines[-1]) :].lstrip()
    if _columns(rest) > width:
        rest = "… " + _start(rest[::-1], width - 2)[::-1]
    return "\n".join([*lines, rest])


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _start(text: str, width: int) -> str:
    """As many whole words as fit, or letters where a word is too long for that."""
    end = width
    while _columns(text[:end]) > width:
        end -= 1
    words = text[: end + 1].rpartition(" ")[0]
    following = text[len(words) :].split(maxsplit=1)[0]
    return words if len(words) > end // 3 or _columns(following) <= width else text[:end]


def as_typed(texts: Iterable[str]) -> dict[str, Any]:
    """The text properties with which these texts appear as they were typed."""
    families, _ = _fonts_for(texts)
    return {"parse_math": False, "usetex": False, "fontfamily": [*families, "sans-serif"]}


def lacks_letters(texts: Iterable[str]) -> bool:
    """Whether any letter is in no installed font."""
    return bool(_fonts_for(texts)[1])


def _fonts_for(texts: Iterable[str]) -> tuple[list[str], set[int]]:
    families, lacking = base_fonts(), set(map(ord, "".join(texts))) - {ord("\n")}
    if lacking := lacking - _letters(findfont(_BUNDLED)):
        for name, path in _installed():
            if found := lacking & _letters(path):
                families, lacking = [*families, name], lacking - found
            if not lacking:
                break
    return families, lacking


def base_fonts() -> list[str]:
    installed = dict(_installed())
    return [*[name for name in _PREFERRED if name in installed][:1], _BUNDLED]


@cache
def _installed() -> list[tuple[str, str]]:
    """A file for each family, sans serif first. The last resort has only a box for each letter."""
    upright = {
        font.name: font.fname
        for font in sorted(fontManager.ttflist, key=lambda font: font.fname)
        if (font.style, font.weight) == ("normal", 400) and "last" not in font.name.lower()
    }
    return sorted(upright.items(), key=lambda font: ("Sans" not in font[0], font[0]))


@cache
def _letters(path: str) -> frozenset[int]:
    with suppress(OSError, RuntimeError):
        return frozenset(FT2Font(path).get_charmap())
    return frozenset()
