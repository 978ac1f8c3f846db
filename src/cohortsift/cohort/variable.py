"""What is known of a column apart from its values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np

Code = int | float | str
#: The answer that stands for all those that few people gave.
OTHERS = "Other answers"
#: What a table calls the rows that lack a variable.
NO_ANSWER = "No answer"


def as_code(value: object) -> Code:
    """An answer as a plain Python value, so that 1, 1.0 and True are the same answer."""
    if isinstance(value, Real | np.bool_):
        number = float(value)
        return int(number) if number.is_integer() else number
    return str(value)


def in_order(codes: Iterable[Code]) -> list[Code]:
    """Numbers first, then words."""
    return sorted(codes, key=lambda code: (isinstance(code, str), code))


class Kind(StrEnum):
    BINARY = "binary"
    ORDINAL = "ordinal"
    NOMINAL = "nominal"
    NUMERIC = "numeric"
    GENOTYPE = "genotype"
    ID = "id"
    DATE = "date"
    TEXT = "text"


class Site(NamedTuple):
    """A variant as its own file has it, before any renaming."""

    #: "chromosome:position"; "" if the file does not say.
    place: str
    id: str
    #: The letters of the allele that the variable counts, and of the other.
    counted: str
    other: str


@dataclass(frozen=True)
class Window:
    """Which of a person's records are used."""

    #: A column of the people, or one moment for all; None if nothing was cut off.
    index_date: str | None = None
    #: In days.
    look_back: float | None = None
    #: Whether the index day's records count where their order is not known.
    with_index_day: bool = False


#: "chose" is one answer of several, and "outcome" is the only one that may follow the index date.
Statistic = Literal[
    "last", "lowest", "highest", "mean", "change", "count", "recorded", "chose", "outcome"
]
OF_THE_OUTCOME = "made of the outcome's records"


@dataclass(frozen=True)
class RecordSummary:
    """How a column is made from a long table of records, so that new people's can be too."""

    #: The item's name, and what the records call it.
    item: str
    code: str
    statistic: Statistic
    window: Window = Window()
    #: The share of people who had the item, to one digit.
    share: float = 0
    #: For "chose".
    answer: str | None = None
    #: The values that stood for no result.
    missing: tuple[str, ...] = ()
    with_undated: bool = False
    #: The results that were ruled out as impossible, such as (">", 8).
    limits: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True, slots=True)
class Variable:
    name: str
    kind: Kind
    wording: str | None = None
    #: Answer codes, as they stand in the data, with their labels; in scale order if ordinal.
    choices: Mapping[Code, str] = field(default_factory=dict)
    #: Why this is no candidate predictor, as a short phrase. Its values are kept all the same.
    set_aside: str | None = None
    #: The columns that a calculated field is computed from.
    computed_from: tuple[str, ...] = ()
    #: For a genotype: the allele that the number counts, and the other one ("" if unknown).
    alleles: tuple[str, str] | None = None
    #: For a genotype: 1 for any carrier and 0 for the rest, in place of a count of copies.
    carrier: bool = False
    #: For a genotype: the counted allele's share, by which other data's strand is checked.
    frequency: float | None = None
    #: Why its cells could not be read, with the remedy. It may quote them, so no run keeps it.
    fault: str | None = None
    #: For a genotype from a file of variants.
    site: Site | None = None
    #: Whether a codebook lists its choices. A factor's levels are only what the cells held.
    is_listed: bool = field(default=False, compare=False)
    #: For a tick box that was made of words in a list, which no codebook has: that list's column.
    option_of: str | None = field(default=None, compare=False)
    #: The unit that its cells were written with, as in "70 kg".
    unit: str | None = None
    #: For a model's variable: the range that it was trained on, by which new rows are read.
    span: tuple[float, float] | None = None
    #: For a model's variable with two answers: the one that clearly most gave in training.
    usual: Code | None = field(default=None, compare=False)
    #: For a model's variable: new data's answers that --recode turns into the model's.
    to_recode: tuple[str, ...] = field(default=(), compare=False)
    summary: RecordSummary | None = None

    @property
    def item(self) -> str:
        """The item of the records that this sums up, whose summaries are one pick; else empty."""
        return self.summary.item if self.summary else ""

    @property
    def named_answers(self) -> list[Code]:
        """The choices that are a codebook's or a scale's words, and so cannot be someone's own."""
        if self.is_listed or self.kind is Kind.ORDINAL:
            return list(self.choices)
        return [code for code, label in self.choices.items() if not _spells(label, code)]


def _spells(label: str, code: Code) -> bool:
    try:
        return label == code or float(label) == code
    except ValueError:
        return False
