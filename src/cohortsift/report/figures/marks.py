"""A figure as the marks that matplotlib makes of it, and those marks as SVG and as PNG.

Saving to both formats with room for the labels would have matplotlib lay a figure out three times.
Here it draws once, on a renderer that only takes notes. Lengths are in points, and y runs upwards.
"""

import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from copy import copy
from html import escape
from io import BytesIO
from math import cos, radians, sin
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox, BboxBase
from numpy.typing import NDArray
from PIL import Image

from cohortsift.report.figures.lettering import Outline, outline_of, visible

DPI = 300
_PIXELS, _MARGIN = DPI / 72, 4.3
#: SVG's letters for the codes of a path that have a point: move, line, and two kinds of curve.
_COMMANDS = dict(enumerate("MLQC", 1))
_ANCHORS = {"left": ("start", 0), "center": ("middle", 0.5), "right": ("end", 1)}


class Shape(NamedTuple):
    pen: GraphicsContextBase
    path: Path
    fill: Any
    #: For a marker, where it is repeated.
    places: NDArray[Any] | None = None
    is_rasterized: bool = False

    def corners(self) -> NDArray[Any]:
        codes = np.asarray(self.path.codes)
        drawn = np.asarray(self.path.vertices)[(codes != Path.STOP) & (codes != Path.CLOSEPOLY)]
        places = np.zeros((1, 2)) if self.places is None else self.places
        return np.array([drawn.min(0) + places.min(0), drawn.max(0) + places.max(0)])


class Label(NamedTuple):
    pen: GraphicsContextBase
    text: str
    font: FontProperties
    #: Where its baseline starts.
    x: float
    y: float
    angle: float
    align: str

    @property
    def outline(self) -> Outline:
        return _outline(self.text, self.font)

    @property
    def placing(self) -> Affine2D:
        """From its outline to the figure."""
        turn, size = radians(self.angle), self.font.get_size()
        c, s = size * cos(turn), size * sin(turn)
        return Affine2D(np.array([[c, -s, self.x], [s, c, self.y], [0, 0, 1]]))

    def corners(self) -> NDArray[Any]:
        _, width, height, descent = self.outline
        return self.placing.transform_affine([(0, -descent), (width, height - descent)])


def _outline(text: str, font: FontProperties) -> Outline:
    return outline_of(text, tuple(font.get_family()), font.get_weight())


Mark = Shape | Label


class Recorder(RendererBase):
    """For a figure of 72 dpi. Its base turns collections and meshes into single paths."""

    def __init__(self) -> None:
        super().__init__()
        self.marks: list[Mark] = []
        self._is_rasterized = False

    def flipy(self) -> bool:
        return False

    def start_rasterizing(self) -> None:
        self._is_rasterized = True

    def stop_rasterizing(self) -> None:
        self._is_rasterized = False

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        return tuple(prop.get_size() * each for each in _outline(visible(s), prop)[1:])

    def draw_text(
        self,
        gc: Any,
        x: Any,
        y: Any,
        s: str,
        prop: Any,
        angle: Any,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        is_anchored = mtext and (not angle or mtext.get_rotation_mode() == "anchor")
        align = mtext.get_horizontalalignment() if is_anchored else "left"
        if (s := visible(s)).strip():
            self.marks.append(Label(copy(gc), s, prop, x, y, angle, align))

    def draw_path(self, gc: Any, path: Path, transform: Any, rgbFace: Any = None) -> None:
        self._keep(gc, path, transform, rgbFace)

    def draw_markers(
        self,
        gc: Any,
        marker_path: Path,
        marker_trans: Any,
        path: Any,
        trans: Any,
        rgbFace: Any = None,
    ) -> None:
        places = trans.transform(path.vertices)
        if len(places := places[np.isfinite(places).all(axis=1)]):
            self._keep(gc, marker_path, marker_trans, rgbFace, places)

    def _keep(self, gc: Any, path: Path, transform: Any, fill: Any, places: Any = None) -> None:
        is_simplified = fill is None and path.should_simplify
        path = path.cleaned(transform, remove_nans=True, simplify=is_simplified, curves=True)
        is_seen = fill is not None or gc.get_linewidth()
        if is_seen and len(path) > 2:  # The last only says that it has ended.
            self.marks.append(Shape(copy(gc), path, fill, places, self._is_rasterized))


def box_around(marks: Sequence[Mark], axes: BboxBase) -> Bbox:
    """The axes and all that lies outside them, with a margin."""
    loose = [each.corners() for each in marks if each.pen.get_clip_rectangle() is None]
    corners = np.concatenate([axes.get_points(), *loose])
    return Bbox([corners.min(0) - _MARGIN, corners.max(0) + _MARGIN])


def as_png(marks: Sequence[Mark], box: Bbox, is_opaque: bool = True) -> bytes:
    width, height = (round(each * _PIXELS) for each in box.size)
    renderer: Any = RendererAgg(width, height, DPI)  # type: ignore[no-untyped-call]
    (pixels := np.asarray(renderer.buffer_rgba())).fill(255 * is_opaque)
    enlarged = Affine2D().scale(_PIXELS)
    to_pixels = Affine2D().translate(-box.x0, -box.y0).scale(_PIXELS)
    for mark in marks:
        pen = copy(mark.pen)
        if (clip := pen.get_clip_rectangle()) is not None:
            pen.set_clip_rectangle(Bbox(to_pixels.transform(clip.get_points())))
        if isinstance(mark, Label):
            pen.set_linewidth(0)
            pen.set_snap(False)
            renderer.draw_path(pen, mark.outline.path, mark.placing + to_pixels, pen.get_rgb())
        elif mark.places is None:
            renderer.draw_path(pen, mark.path, to_pixels, mark.fill)
        else:
            renderer.draw_markers(pen, mark.path, enlarged, Path(mark.places), to_pixels, mark.fill)
    image, png = Image.fromarray(pixels), BytesIO()
    # A figure is mostly runs of one colour. A clear image goes into the page, which must be light.
    quickly = {"compress_level": 1, "compress_type": zlib.Z_RLE} if is_opaque else {}
    (image.convert("RGB") if is_opaque else image).save(png, "png", dpi=(DPI, DPI), **quickly)
    return png.getvalue()


def as_svg(marks: Sequence[Mark], box: Bbox) -> bytes:
    """Text stays text: it can be edited, and a browser finds a font for any script."""
    (left, _, _, top), (width, height) = box.extents, box.size
    clips: dict[str, int] = {}
    lines = []
    for number, mark in enumerate(marks):
        if isinstance(mark, Label):
            lines.append(_text(mark, left, top))
            continue
        shape = _shape(mark, f"m{number}", left, top)
        if (clip := mark.pen.get_clip_rectangle()) is not None:
            clipped = clips.setdefault(_area(clip, left, top), len(clips))
            shape = f'<g clip-path="url(#c{clipped})">{shape}</g>'
        lines.append(shape)
    start = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width:.2f}pt" height="{height:.2f}pt" viewBox="0 0 {width:.2f} {height:.2f}">',
        *(f'<clipPath id="c{at}"><rect {area}/></clipPath>' for area, at in clips.items()),
        f'<rect {_area(box, left, top)} fill="#ffffff"/>',
    ]
    return "\n".join([*start, *lines, "</svg>\n"]).encode()


def _area(box: Bbox, left: float, top: float) -> str:
    x0, y0, x1, y1 = box.extents
    return f'x="{x0 - left:.2f}" y="{top - y1:.2f}" width="{x1 - x0:.2f}" height="{y1 - y0:.2f}"'


def _text(label: Label, left: float, top: float) -> str:
    # A browser's font may be of another width, so the text hangs from the point that matters.
    (anchor, share), font = _ANCHORS[label.align], label.font
    x, y = label.placing.transform_affine((share * label.outline.width, 0)).tolist()
    x, y = x - left, top - y
    names = dict.fromkeys([*font.get_family(), "Arial", "Helvetica"])
    families = "".join(f"'{each}', " for each in names if each != "sans-serif")
    return (
        f'<text x="{x:.2f}" y="{y:.2f}" text-anchor="{anchor}" font-size="{font.get_size():g}" '
        f'font-family="{escape(families, quote=False)}sans-serif"'
        + ' font-weight="bold"' * (font.get_weight() == "bold")
        + f' transform="rotate({-label.angle:g} {x:.2f} {y:.2f})"' * bool(label.angle)
        + f" {_paint('fill', label.pen.get_rgb(), label.pen)}>{escape(label.text, False)}</text>"
    )


def _shape(shape: Shape, name: str, left: float, top: float) -> str:
    pen = shape.pen
    if shape.is_rasterized:
        box = Bbox(shape.corners()).padded(1)
        box = Bbox.from_bounds(*box.p0, *np.ceil(np.multiply(box.size, _PIXELS)) / _PIXELS)
        image = b64encode(as_png([shape], box, is_opaque=False)).decode()
        return f'<image {_area(box, left, top)} xlink:href="data:image/png;base64,{image}"/>'
    style = _paint("fill", shape.fill, pen)
    if width := pen.get_linewidth():
        style += (
            f' {_paint("stroke", pen.get_rgb(), pen)} stroke-width="{width:g}" '
            f'stroke-linecap="{pen.get_capstyle().replace("projecting", "square")}" '
            f'stroke-linejoin="{pen.get_joinstyle()}"'
        )
        if (dashes := pen.get_dashes()[1]) is not None:
            style += ' stroke-dasharray="{}"'.format(
                " ".join(f"{each:g}" for each in np.ravel(dashes))
            )
    if shape.places is None:
        return f'<path d="{"".join(_steps(shape.path, left, top))}" {style}/>'
    uses = "".join(
        f'<use xlink:href="#{name}" x="{x - left:.2f}" y="{top - y:.2f}"/>'
        for x, y in shape.places.tolist()
    )
    marker = f'<path id="{name}" d="{"".join(_steps(shape.path, 0, 0))}" {style}/>'
    return f"<defs>{marker}</defs>{uses}"


def _steps(path: Path, left: float, top: float) -> Iterator[str]:
    """SVG repeats a command for as many points as follow it."""
    last = None
    codes, points = np.asarray(path.codes).tolist(), np.asarray(path.vertices).tolist()
    for code, (x, y) in zip(codes, points, strict=True):
        if code in _COMMANDS:
            yield f"{' ' if code == last != 1 else _COMMANDS[code]}{x - left:.2f} {top - y:.2f}"
        elif code:
            yield "z"
        last = code


def _paint(part: str, colour: Any, pen: GraphicsContextBase) -> str:
    if colour is None:
        return f'{part}="none"'
    red, green, blue, alpha = [*colour, 1][:4]
    alpha = pen.get_alpha() if pen.get_forced_alpha() else alpha
    solid = f'{part}="#{round(255 * red):02x}{round(255 * green):02x}{round(255 * blue):02x}"'
    return solid + f' {part}-opacity="{alpha:g}"' * bool(alpha < 1)
