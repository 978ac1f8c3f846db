"""Stretches of the genome, as --region gives them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

from cohortsift.errors import InputError

_NUMBER = r"(\d+(?:\.\d+)?)([km]b?)?"
_REGION = re.compile(rf"([\w.]+)(?::{_NUMBER}(?:-|–|\.\.){_NUMBER})?", re.IGNORECASE)
_BASES = {"": 1, "k": 1e3, "m": 1e6}
#: PLINK's numbers for the chromosomes that have letters.
_LETTERS = {"23": "X", "24": "Y", "25": "XY", "26": "MT", "M": "MT"}


def chromosome_of(text: str) -> str:
    """
    >>> chromosome_of("chr6"), chromosome_of("06"), chromosome_of("23"), chromosome_of("chrM")
    ('6', '6', 'X', 'MT')
    """
    name = text.upper().removeprefix("CHR").lstrip("0")
    return _LETTERS.get(name, name)


def located(place: str) -> tuple[str, int] | None:
    """PLINK writes 0 for an unknown chromosome or position."""
    name, _, position = place.rpartition(":")
    is_known = (name := chromosome_of(name)) and position.isdigit() and int(position)
    return (name, int(position)) if is_known else None


@dataclass(frozen=True)
class Region:
    chromosome: str
    #: Both ends are within it.
    start: float = 0
    end: float = float("inf")

    @classmethod
    @cache
    def of(cls, text: str) -> Self:
        """
        >>> Region.of("chr6:29,000,000-34Mb"), Region.of("6:29-34Mb").start
        (Region(chromosome='6', start=29000000, end=34000000), 29000000)
        """
        if match := _REGION.fullmatch(re.sub(r"[,\s]", "", text)):
            name, start, own_unit, end, unit = match.groups("")
            if not start:
                return cls(chromosome_of(name))
            own_unit = own_unit or unit * (float(start) <= float(end))
            ends = ((start, own_unit), (end, unit))
            first, last = (round(float(n) * _BASES[its[:1].lower()]) for n, its in ends)
            if first <= last:
                return cls(chromosome_of(name), first, last)
        raise InputError(
            f'--region is "{text}". Give a chromosome, or a stretch such as 6:29000000-34000000.'
        )


def is_within(place: str, regions: Sequence[str]) -> bool:
    """Everything is, where no region was asked for."""
    if not regions:
        return True
    name, position = located(place) or ("", 0)
    return any(
        name == each.chromosome and each.start <= position <= each.end
        for each in map(Region.of, regions)
    )
