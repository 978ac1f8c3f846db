"""The SVG and the PNG of a figure, against what matplotlib itself makes of it."""

from base64 import b64decode
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

from cohortsift.report.figures.canvas import drawn
from cohortsift.report.figures.marks import Recorder, as_png

SVG = "{http://www.w3.org/2000/svg}"


def of_every_kind(ax):
    ax.plot([0, 1, np.nan, 2, 9], [0, 2, 1, 1, 3], "D--", color="red", lw=2, label="Line")
    ax.fill_between([0, 3], [0, 1], [1, 2], color="green", alpha=0.3)
    ax.scatter([1, 2], [2.5, 0.5], 90, "blue")
    ax.pcolormesh([2, 2.5, 3], [2, 3], [[0, 1]])
    ax.hlines(1.5, 0, 1, "black")
    ax.annotate("Away", (1, 1), (2, 2.5), arrowprops={"arrowstyle": "-|>"})
    ax.set(xlim=(0, 3), ylim=(0, 3), ylabel="Upright", title="Two\nlines")
    ax.legend(loc="upper left")


def test_the_png_is_what_matplotlib_draws():
    figure, recorder, theirs = Figure((3, 2.4), dpi=72), Recorder(), BytesIO()
    of_every_kind(figure.add_axes((0.25, 0.15, 0.7, 0.6)))
    with rc_context({"text.hinting": "no_hinting"}):
        figure.savefig(theirs, dpi=300)
    figure.draw(recorder)
    ours = Image.open(BytesIO(as_png(recorder.marks, Bbox([(0, 0), (216, 172.8)]))))
    assert (ours.size, ours.mode) == ((900, 720), "RGB")
    images = ours, Image.open(theirs).convert("RGB")
    gaps = np.abs(np.subtract(*(np.asarray(each, int) for each in images)))
    assert gaps[490:625, 215:].max() <= 4  # No text is here, nor the arrow that starts at one.
    # Text is aligned with the room before its first letter, which moves it by up to a point.
    assert np.abs(np.subtract(*(np.asarray(each.reduce(24), int) for each in images))).max() < 40


def test_the_svg_has_text_as_text_and_everything_in_its_place():
    def draw(ax):
        ax.figure.set_size_inches(2, 1)
        ax.set(xlim=(0, 2), ylim=(0, 1))
        ax.set_axis_off()
        ax.plot([0, 1, 4], [0, 1, 0], color="#0072b2", alpha=0.5, lw=2, dashes=(3, 1))
        ax.plot([1], [0.25], "o")
        ax.text(2, 0.5, "<b>&", ha="right")

    root = ElementTree.fromstring(drawn(draw).svg)
    assert root.get("viewBox") == "0 0 152.60 80.60"  # 72 points an inch, and margins of 4.3.
    (line,), (_, dot) = groups = root.findall(f"{SVG}g")
    assert line.get("d") == "M4.30 76.30L76.30 4.30 292.30 76.30"
    style = [line.get(f"stroke{each}") for each in ("", "-opacity", "-width", "-dasharray")]
    assert style == ["#0072b2", "0.5", "2", "6 2"]
    assert groups[0].get("clip-path") == f"url(#{root[0].get('id')})"
    assert [*map(float, root[0][0].attrib.values())] == [4.3, 4.3, 144, 72]
    assert (dot.get("x"), dot.get("y")) == ("76.30", "58.30")
    text = root.find(f"{SVG}text")
    assert [text.text, *map(text.get, ("x", "y", "text-anchor"))] == [
        "<b>&",
        "148.30",
        "40.30",
        "end",
    ]


@pytest.mark.parametrize("odd", ["\x00", "\x0b", "\t", "\x85", "\uffff"])
def test_a_control_character_in_any_text_is_drawn_as_a_space(odd):
    def labelled(text):
        return drawn(lambda ax: ax.set(xticks=[], yticks=[], xlabel=text), with_png=False)

    assert labelled(f"mg{odd}daily") == labelled("mg daily")


def test_a_crowd_of_dots_is_a_clear_image_where_they_lie():
    def draw(ax):
        ax.figure.set_size_inches(1, 1)
        ax.scatter([0.25, 0.75], [0.5, 0.75], 16, "red", linewidths=0, rasterized=True)
        ax.set(xlim=(0, 1), ylim=(0, 1))
        ax.set_axis_off()

    image = ElementTree.fromstring(drawn(draw).svg).find(f".//{SVG}image")
    *area, link = image.attrib.values()
    left, top, width, height = map(float, area)
    pixels = Image.open(BytesIO(b64decode(link.partition(",")[2])))
    assert pixels.size == pytest.approx((width * 300 / 72, height * 300 / 72), abs=0.1)

    def at(x, y):
        return pixels.getpixel(((4.3 + 72 * x - left) * 300 / 72, (76.3 - 72 * y - top) * 300 / 72))

    assert at(0.25, 0.5) == at(0.75, 0.75) == (255, 0, 0, 255)
    assert at(0.25, 0.75)[3] == 0
