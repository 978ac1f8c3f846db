"""A figure as an SVG and a PNG, the same bytes each time, whatever the rcParams."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from cohortsift.report.figures.canvas import Plate
from cohortsift.report.figures.lettering import base_fonts, lacks_letters
from cohortsift.silence import silenced

DPI = 300
_MARGIN = 0.06
#: matplotlib has one set of rcParams for all threads.
_drawing = threading.Lock()


@dataclass(frozen=True)
class Drawing:
    svg: bytes
    png: bytes
    #: In inches.
    width: float
    height: float
    #: Whether the PNG shows boxes for letters that no installed font has.
    lacks_letters: bool


def drawn(draw: Callable[[Axes], object]) -> Drawing:
    settings = {
        "font.family": [*base_fonts(), "sans-serif"],
        "font.sans-serif": ["Arial", "Helvetica", "DejaVu Sans"],
        # Text stays text: it can be edited, and a browser finds a font for any script.
        "svg.fonttype": "none",
        "svg.hashsalt": "cohortsift",
    }
    with _drawing, style.context(["default", settings]), silenced():
        figure, svg, png = Plate(dpi=DPI), BytesIO(), BytesIO()
        canvas = FigureCanvasAgg(figure)
        draw(figure.add_axes((0, 0, 1, 1)))
        # Measured once here, the box spares each format a drawing pass of its own.
        box = figure.get_tightbbox(canvas.get_renderer()).padded(_MARGIN)  # type: ignore[no-untyped-call]
        figure.savefig(png, format="png", bbox_inches=box, pil_kwargs={"compress_level": 2})
        figure.savefig(svg, format="svg", bbox_inches=box, metadata={"Date": None})
        has_boxes = lacks_letters(each.get_text() for each in figure.findobj(Text))
    return Drawing(svg.getvalue(), png.getvalue(), box.width, box.height, has_boxes)
