"""A scale once it is settled: what each answer scores, and the total as a formula."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cohortsift.cohort import Code, Kind, Variable
from cohortsift.errors import listing
from cohortsift.formula import Formula, quoted
from cohortsift.formula.tree import Node, spelled
from cohortsift.readers.columns.kinds import MOST_POINTS

Ends = tuple[float, float]
_MOST_IN_BRIEF = 5


@dataclass(frozen=True)
class Item:
    variable: Variable
    #: What each answer scores, if the answers are words.
    points: Mapping[Code, float] = field(default_factory=dict)
    #: Such as "Not applicable".
    non_answers: tuple[Code, ...] = ()
    #: The least and the most that it can score, if they are known.
    ends: Ends | None = None
    is_reversed: bool = False

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def term(self) -> str:
        """Its score, as a part of a formula."""
        scored = (f"{_number(n)} * ({self._is(code)})" for code, n in self.points.items() if n)
        text = f"({' + '.join(scored) or self._nothing})" if self.points else quoted(self.name)
        if self.is_reversed:
            assert self.ends is not None
            text = f"({_number(sum(self.ends))} - {text})"
        if self.non_answers:
            text = f"if({' or '.join(map(self._is, self.non_answers))}, NA, {text})"
        return text

    @property
    def answered(self) -> str:
        """A short formula that has a value just where its score has."""
        if self.non_answers:
            return self.term
        return self._is(next(iter(self.points))) if self.points else quoted(self.name)

    @property
    def _nothing(self) -> str:
        return f"0 * ({self._is(next(iter(self.points)))})"

    def _is(self, code: Code) -> str:
        is_text = isinstance(code, str) or self.points
        answer = spelled(Node("answer", text=str(code))) if is_text else _number(float(code))
        return f"{quoted(self.name)} == {answer}"

    @cached_property
    def formula(self) -> Formula:
        return Formula.parse(self.term)

    def scores(self, answers: pd.DataFrame) -> pd.Series:
        return pd.Series(self.formula.on(answers).numbers, name=self.name)

    def with_choices(self, answers: pd.Series) -> Variable:
        """Listing each point of the scale, so that a form offers them, and others are refused."""
        own, is_whole = self.variable, False
        if self.points:
            choices = {code: str(code) for code in (*self.points, *self.non_answers)}
            return replace(own, kind=Kind.ORDINAL, choices=choices)
        if self.ends and not own.choices and self.ends[1] - self.ends[0] < MOST_POINTS:
            points = range(int(self.ends[0]), int(self.ends[1]) + 1)
            is_whole = bool(answers.dropna().isin(points).all())
        if not is_whole:
            return own
        return replace(own, kind=Kind.ORDINAL, choices={each: str(each) for each in points})


@dataclass(frozen=True)
class Total:
    name: str
    items: tuple[Item, ...]
    #: How many items must be answered.
    fewest: int

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.items]

    @property
    def ends(self) -> Ends | None:
        known = [each.ends for each in self.items if each.ends]
        if len(known) < len(self.items):
            return None
        low, high = np.sum(known, axis=0).tolist()
        return low, high

    @property
    def range(self) -> Ends | None:
        """The ends of an item, if all have the same."""
        first, *others = {each.ends for each in self.items}
        return None if others else first

    @cached_property
    def formula(self) -> Formula:
        """Prorating divides last, so that a total on a threshold is not rounded off it."""
        items, n_items = self.items, len(self.items)
        if self.fewest == n_items:
            return Formula.parse(" + ".join(each.term for each in items))
        count = f"count({', '.join(each.answered for each in items)})"
        given = " + ".join(f"if(missing({each.answered}), 0, {each.term})" for each in items)
        return Formula.parse(f"if({count} >= {self.fewest}, {n_items} * ({given}) / {count}, NA)")

    def scores(self, answers: pd.DataFrame) -> pd.DataFrame:
        """Each item's, reversed if it is."""
        return pd.concat([each.scores(answers) for each in self.items], axis=1)

    def in_words(self, *, is_brief: bool = False) -> str:
        """In brief, the items of a long scale are counted and not named."""
        is_brief &= len(self.items) > _MOST_IN_BRIEF

        def named(names: list[str]) -> str:
            some = f"{len(names)} items" if names == self.names else f"{len(names)} of them"
            shown = (f'"{name}"' if " " in name else name for name in names)
            return some if is_brief else listing(shown, most=len(names), quote=False)

        parts = [f"the sum of {named(self.names)}"]
        worded: dict[str, list[str]] = {}
        turned: dict[str, list[str]] = {}
        for each in self.items:
            if each.points and not is_brief:
                key = ", ".join(f"{code} = {n:g}" for code, n in each.points.items())
                worded.setdefault(key, []).append(each.name)
            if each.is_reversed and each.ends:
                key = "in reverse" if is_brief else f"as {sum(each.ends):g} − the answer"
                turned.setdefault(key, []).append(each.name)
        for key, names in worded.items():
            parts.append(f"scoring {key}" + f" in {named(names)}" * (names != self.names))
        parts += [f"counting {named(names)} {how}" for how, names in turned.items()]
        if self.fewest < len(self.items):
            how = f" (as {len(self.items)} times their mean)" * (not is_brief)
            parts.append(f"prorated if at least {self.fewest} are answered{how}")
        return ", ".join(parts)


def _number(value: float) -> str:
    return f"({spelled(Node('number', number=value))})"
