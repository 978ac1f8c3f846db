"""Users' text in a figure: wrapped, never read as mathematics, in a font that has its letters."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

_PREFERRED = ("Arial", "Liberation Sans")
_BUNDLED = "DejaVu Sans"
_NO_LETTER = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """With a space for each control character. No font has them, and an SVG with one won't open."""
    return _NO_LETTER.sub(" ", text)


def wrapped(text: str, width: int = 46, most_lines: int = 3) -> str:
    """Past the last line a question loses its middle, since items of a scale differ at the end.

    >>> wrapped("How often did pain keep you from your work?", 20, 2)
    'How often did pain\\n… from your work?'
    >>> wrapped("No symptoms", 8)
    'No\\nsymptoms'
    """
    rest = " ".join(visible(str(text)).split())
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


class Outline(NamedTuple):
    """A line of text in a size of one point, from the start of its baseline."""

    path: Path
    width: float
    height: float
    descent: float


#: Each letter's vertices and codes, by matplotlib's name for it.
_glyphs: dict[Any, Any] = {}


@lru_cache(maxsize=4096)
def outline_of(text: str, families: tuple[str, ...], weight: str | int) -> Outline:
    """Set once, to be both measured and drawn. matplotlib sets a text afresh for each."""
    font, size = get_font(_files_of(families, weight)), text_to_path.FONT_SCALE
    font.set_size(size, text_to_path.DPI)
    placed, _, _ = text_to_path.get_glyphs_with_font(font, text, _glyphs)
    vertices = np.concatenate(
        [np.empty((0, 2)), *(_glyphs[name][0] + (x, y) for name, x, y, _ in placed)]
    )
    if not len(vertices):
        return Outline(Path(vertices), 0, 0, 0)
    path = Path(vertices / size, codes := np.concatenate([_glyphs[each[0]][1] for each in placed]))
    x, y = vertices[codes != Path.CLOSEPOLY].T / size
    return Outline(path, float(x.max()), float(np.ptp(y)), float(-y.min()))


@cache
def _files_of(families: tuple[str, ...], weight: str | int) -> tuple[str, ...]:
    return tuple(findfont(FontProperties(family=[each], weight=weight)) for each in families)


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
