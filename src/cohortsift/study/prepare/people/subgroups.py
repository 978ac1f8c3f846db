"""A column that divides the people into sites or subgroups."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import NO_ANSWER, OTHERS, Code, Kind, Persons, Variable, as_code, in_order
from cohortsift.errors import InputError

MOST_SITES, MOST_SUBGROUPS = 200, 30
#: A number with more different values than this is cut into thirds.
_MOST_UNCUT = 8


@dataclass(frozen=True)
class Division:
    variable: Variable
    #: Its answers in order; or, for a measurement, where it is cut.
    answers: tuple[Code, ...] = ()
    cuts: tuple[float, ...] = ()

    @classmethod
    def into_sites(cls, variable: Variable, values: pd.Series, persons: Persons) -> Self:
        """Sites of few people that no codebook lists are left out together, as one."""
        answers = answers_to_show(variable, values, persons)
        has_small = len(answers) < values.nunique()
        if not 3 <= len(answers) + has_small <= MOST_SITES:
            size = f" of {persons.min_count} people or more" * has_small
            raise InputError(
                f'--site takes 3 to {MOST_SITES} sites; "{variable.name}" has '
                f"{len(answers):,}{size}. "
                + (
                    "Test on one of two by --external."
                    if values.nunique() < 3
                    else "Name a coarser column."
                )
            )
        return cls(variable, answers)

    @classmethod
    def into_subgroups(cls, variable: Variable, values: pd.Series, persons: Persons) -> Self:
        """Rare answers that no codebook lists are pooled, as their text could point to someone."""
        is_measured = values.dtype.kind in "iuf" and variable.kind is not Kind.NOMINAL
        if is_measured and values.nunique() > _MOST_UNCUT:
            thirds = values.quantile([1 / 3, 2 / 3], interpolation="higher")
            digits = 1 - int(np.floor(np.log10(values.std())))
            digits = min(digits, 0) if (values.dropna() % 1 == 0).all() else digits
            return cls(variable, cuts=tuple(sorted({round(each, digits) for each in thirds})))
        if not 1 <= len(answers := answers_to_show(variable, values, persons)) <= MOST_SUBGROUPS:
            raise InputError(
                f"--subgroup takes a number, or a column with up to {MOST_SUBGROUPS} common "
                "answers. "
                f'"{variable.name}" has {len(answers):,}.'
            )
        return cls(variable, answers)

    def members(self, values: pd.Series) -> dict[str, NDArray[np.bool_]]:
        """The rows of each part that has any, by its title."""
        if self.cuts:
            edges = [f"{each:,.12g}" for each in self.cuts]
            between = (f"{low} to under {high}" for low, high in pairwise(edges))
            titles = [f"Under {edges[0]}", *between, f"{edges[-1]} or over"]
            places = np.digitize(values.to_numpy(float, na_value=np.nan), self.cuts)
        else:
            titles = [self.variable.choices.get(code) or str(code) for code in self.answers]
            if len({*titles, NO_ANSWER, OTHERS}) < len(titles) + 2:
                titles = [
                    f"{each} ({code})" for each, code in zip(titles, self.answers, strict=True)
                ]
            place = {code: at for at, code in enumerate(self.answers)}
            places = np.array([place.get(as_code(each), len(titles)) for each in values])
        places = np.where(values.isna(), len(titles) + 1, places)
        parts = {title: places == at for at, title in enumerate([*titles, OTHERS, NO_ANSWER])}
        return {title: rows for title, rows in parts.items() if rows.any()}


def answers_to_show(
    variable: Variable, values: pd.Series, persons: Persons, most: int | None = None
) -> tuple[Code, ...]:
    """Those that a codebook names, and the ``most`` commonest that enough people gave."""
    given, common = set(map(as_code, values.dropna().unique())), persons.common(values)
    named = given.intersection(variable.named_answers)
    others = [code for code in map(as_code, common) if code not in named][:most]
    listed = [code for code in variable.choices if code in named or code in others]
    rest = set(others).difference(listed)
    return *listed, *in_order(rest)
