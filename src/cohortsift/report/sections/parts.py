"""What a section of the page is made of."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import pandas as pd

from cohortsift.importing import imported
from cohortsift.runs.findings import Findings


@dataclass(frozen=True)
class Drawing:
    svg: bytes
    png: bytes
    #: In inches.
    width: float
    height: float
    #: Whether the PNG shows boxes for letters that no installed font has.
    lacks_letters: bool


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    #: The function of ``figures``, by its name: only a process that draws loads matplotlib.
    function: str
    options: Mapping[str, object] = field(default_factory=dict)

    def draw(self, run: Findings, with_png: bool = True) -> Drawing:
        figures = imported("cohortsift.report.figures")
        draw = partial(getattr(figures, self.function), run, **self.options)
        return figures.canvas.drawn(draw, with_png)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Table:
    file: str
    title: str
    caption: str
    cells: pd.DataFrame
    #: The columns of words. The others hold numbers.
    words: Collection[str] = ()
    #: The index of the row to highlight.
    kept: int | None = None
    sortable: bool = False
    #: The column whose value heads each run of rows, in place of standing in each.
    grouped_by: str | None = None
    #: What to write to ``file``, if the run has not.
    values: pd.DataFrame | None = None
    #: The indices of the rows that are there only for comparison.
    references: Collection[int] = ()
    #: By index: other words by which the filter finds a row.
    keywords: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Bedside:
    #: If nothing, it only names its files.
    shows: Literal["calculator", "card", ""]
    #: The files that go with it, and what each is.
    files: Mapping[str, str]


#: A string is a paragraph.
Part = Figure | Table | Bedside | str
