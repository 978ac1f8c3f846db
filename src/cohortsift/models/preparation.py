"""From variables to a model's columns: fill, encode and scale, learned from training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Table
from cohortsift.models.evaluation import TermArrays, answers_given
from cohortsift.models.terms import ALLELE_COUNT, VALUE, Answer, Array, Term, Value

CLIP = 5.0
_ARRAYS = ("variable", "fill", "center", "scale")


@dataclass(frozen=True)
class Preparation:
    """The terms of a model. Each is ``clip((raw − center) / scale)``, with ``fill`` for no answer.

    Every array has an entry a term, and the terms of a variable stand together.
    """

    terms: tuple[Term, ...]
    #: The position in the table of the term's variable.
    variable: Array
    fill: Array
    center: Array
    scale: Array
    #: A stray value is cut off this many scales from the centre.
    clip: float = CLIP
    #: Whether each row's values (not its indicators) are then scaled to unit length.
    unit_norm: bool = False

    @classmethod
    def fit(
        cls,
        table: Table,
        weights: NDArray[np.float64] | None = None,
        shapes: Mapping[int, tuple[Term, ...]] | None = None,
    ) -> "Preparation":
        """A standardised term for each number, and one for each level of a nominal variable.

        Two levels need one indicator. A missing answer is filled with the term's mean.
        ``shapes`` has other terms for some numbers.

        No answer is cut off. Where one is so rare that it would be, the term's scale is widened
        instead. A penalty then shrinks its effect the more, the fewer people gave it.
        """
        values, nominal = np.asfortranarray(table.values(), float), np.flatnonzero(table.nominal)
        by_variable: list[tuple[Term, ...]] = [
            (ALLELE_COUNT if each else VALUE,) for each in table.genotype.tolist()
        ]
        indicators = map(_indicators, answers_given(values, nominal) if len(nominal) else ())
        for column, own in (
            *(shapes or {}).items(),
            *zip(nominal.tolist(), indicators, strict=True),
        ):
            by_variable[column] = own
        terms = tuple(chain.from_iterable(by_variable))
        variable = np.repeat(np.arange(table.shape[1]), np.fromiter(map(len, by_variable), np.intp))
        weights = np.ones(len(table)) if weights is None else weights
        mean, deviation, reach = TermArrays.of(terms, variable).moments(values, weights)
        if table.genotype.any():  # It is the first copy that must fit.
            reach[[term is ALLELE_COUNT for term in terms]] = 1
        # Rounding leaves a constant column with a deviation a few bits above zero.
        scale = np.where(deviation > 1e-12 * np.abs(mean), deviation, np.inf)
        return cls(terms, variable, mean, mean, np.maximum(scale, reach / CLIP))

    def as_warner(self) -> Self:
        """As in Warner et al.: the mode fills a category, and rows are scaled, not terms."""
        mean, variable = self.fill, self.variable
        alone = np.bincount(variable)[variable] == 1
        commonest = np.zeros(len(mean), bool)
        starts = np.flatnonzero(np.diff(variable, prepend=-1))
        commonest[np.lexsort((-mean, variable))[starts]] = True
        fill = np.where(self.are(Value), mean, np.where(alone, mean > 0.5, commonest))
        scale = np.where(np.isinf(self.scale), np.inf, 1.0)
        return replace(self, fill=fill, center=0 * mean, scale=scale, clip=np.inf, unit_norm=True)

    def are(self, kind: type) -> NDArray[np.bool_]:
        """Which terms are of that type."""
        return np.array([type(term) is kind for term in self.terms], bool)

    @cached_property
    def _arrays(self) -> TermArrays:
        return TermArrays.of(self.terms, self.variable)

    def transform(
        self, table: Table, out: NDArray[np.float64] | None = None
    ) -> NDArray[np.float64]:
        """Rows by terms, stored by columns. A term that was constant in training is all 0."""
        scaling = (self.fill, self.center, self.scale)
        terms = self._arrays.scaled(table.values(), scaling, self.clip, out)
        if self.unit_norm:
            length = np.linalg.norm(terms[:, self.are(Value)], axis=1, keepdims=True)
            terms[:, self.are(Value)] /= np.where(length > 0, length, 1)
        return terms

    def terms_of(self, variables: Sequence[int] | NDArray[Any]) -> NDArray[np.intp]:
        """The positions of the given variables' terms, in the order of those variables."""
        starts = np.searchsorted(self.variable, variables, side="left")
        ends = np.searchsorted(self.variable, variables, side="right")
        spans = [np.arange(start, end) for start, end in zip(starts, ends, strict=True)]
        return np.concatenate([np.empty(0, np.intp), *spans])

    def take(self, terms: NDArray[np.intp]) -> Self:
        """The given terms alone, for the same table."""
        arrays = {name: getattr(self, name)[terms] for name in _ARRAYS}
        return replace(self, terms=tuple(self.terms[at] for at in terms.tolist()), **arrays)

    def select(self, variables: Sequence[int] | NDArray[Any]) -> Self:
        """The preparation for ``table.select(variables)``."""
        n_terms = np.bincount(self.variable)[variables]
        renumbered = np.repeat(np.arange(len(variables)), n_terms)
        return replace(self.take(self.terms_of(variables)), variable=renumbered)

    @classmethod
    def joined(cls, parts: Sequence["Preparation"]) -> "Preparation":
        """The terms of several preparations for one table, with each variable's together."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS
        }
        arrays["terms"] = tuple(term for part in parts for term in part.terms)
        return replace(parts[0], **arrays).take(np.argsort(arrays["variable"], kind="stable"))


@lru_cache(maxsize=256)
def _indicators(is_given: bytes) -> tuple[Term, ...]:
    present = [level for level, mark in enumerate(is_given) if mark]
    return tuple(map(Answer, present if len(present) > 2 else present[-1:] or [0]))
