"""Every term of every variable as one matrix, built a few columns at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Table
from cohortsift.compiled import dense, summing_kernel
from cohortsift.errors import InputError, listing
from cohortsift.models.preparation import CLIP, Preparation
from cohortsift.models.shapes import Shapes
from cohortsift.models.terms import Curve, Term, Unanswered
from cohortsift.stats.moments import Moments
from cohortsift.stats.newton import Floats

MOST_LEVELS = 1000
#: Leaving a question unanswered can become a term if at least this share do, and this share don't.
_RAREST_GAP = 0.03
#: The mean size of a standard normal number.
NORMAL_MEAN_SIZE = np.sqrt(2 / np.pi)
_VALUES_AT_ONCE = 1 << 20
_FEWEST_COLUMNS_AT_ONCE = 32


@dataclass(frozen=True)
class Terms:
    preparation: Preparation
    #: Rows by terms.
    values: Floats
    #: For each variable, the share of rows that answer it.
    answered: Floats
    #: For each term: its mean absolute value over a normal variable's; small if it is rare.
    mean_size: Floats
    #: By variable: the linear term, where the evidence for its curve was marginal.
    doubtful: Mapping[int, Term]
    #: For each term: how many it stands for, which is more than 1 for a sample of the variants.
    stands_for: Floats

    @classmethod
    def of(
        cls,
        table: Table,
        weights: Floats,
        shapes_for: Callable[[Table], Shapes] | None,
        stands_for: Floats | None = None,
    ) -> Self:
        _refuse_free_text(table)
        width = max(_FEWEST_COLUMNS_AT_ONCE, _VALUES_AT_ONCE // len(table))
        blocks = np.split(np.arange(table.shape[1]), range(width, table.shape[1], width))
        prepared = (_prepare(_block(table, block), weights, shapes_for) for block in blocks)
        parts, answered, shapes = zip(*prepared, strict=True)
        doubtful = {
            int(block[at]): line
            for block, each in zip(blocks, shapes, strict=True)
            for at, line in each.doubtful.items()
        }
        preparation = Preparation.joined(
            [replace(p, variable=b[p.variable]) for p, b in zip(parts, blocks, strict=True)]
        )
        # By columns, as the method reads a few whole terms at a time.
        values = np.empty((len(table), len(preparation.variable)), order="F")
        start, mean_size = 0, np.ones(values.shape[1])
        for part, block in zip(parts, blocks, strict=True):
            stop = start + len(part.variable)
            terms = part.transform(_block(table, block), out=values[:, start:stop])
            if shapes_for:
                _mean_sizes(terms.T, dense(weights / weights.sum()), mean_size[start:stop])
            start = stop
        # Rare alleles are not down-weighted: they matter even if they add little to the AUROC.
        mean_size = np.where(table.genotype[preparation.variable], 1, mean_size.clip(1e-9, 1))
        counts = np.ones(len(mean_size)) if stands_for is None else stands_for[preparation.variable]
        return cls(preparation, values, np.concatenate(answered), mean_size, doubtful, counts)

    def without_doubtful_curves(self, table: Table, weights: Floats) -> Self:
        """For calibration, whose held-out rows were part of the evidence for those curves."""
        if not self.doubtful:
            return self
        lines = {at: (line,) for at, line in enumerate(self.doubtful.values())}
        return self._recoded(self.values.copy(order="F"), table, weights, lines)

    def in_resample(
        self, shapes_for: Callable[[Table], Shapes], table: Table, weights: Floats
    ) -> Self:
        """The same terms for other rows, in which each doubtful curve must prove itself again."""
        values = self.preparation.transform(table)
        if not self.doubtful:
            return replace(self, values=values)
        shapes = shapes_for(table.select([*self.doubtful])).terms
        return self._recoded(values, table, weights, shapes)

    def _recoded(
        self, values: Floats, table: Table, weights: Floats, shapes: Mapping[int, tuple[Term, ...]]
    ) -> Self:
        """``shapes`` are for the doubtful variables, numbered in turn."""
        columns = table.select([*self.doubtful])
        preparation = Preparation.fit(columns, weights, shapes)
        recoded = preparation.transform(columns)
        for at, variable in enumerate(self.doubtful):
            own = np.flatnonzero((self.variable == variable) & ~self.is_gap)
            new = preparation.terms_of([at])
            values[:, own] = 0
            values[:, own[: len(new)]] = recoded[:, new]
        return replace(self, values=values)

    @property
    def variable(self) -> NDArray[np.intp]:
        return self.preparation.variable

    @cached_property
    def is_gap(self) -> NDArray[np.bool_]:
        """The terms that mark a missing answer."""
        return self.preparation.are(Unanswered)

    @cached_property
    def breadth(self) -> NDArray[np.intp]:
        """For each variable, how many terms its answers take."""
        return np.bincount(self.variable[~self.is_gap])

    @cached_property
    def direction(self) -> Floats:
        """1 for a variable's only term if it rises with the value, −1 if it falls, and else 0."""
        direction = np.array(~self.is_gap & (self.breadth[self.variable] == 1), float)
        for at, term in enumerate(self.preparation.terms):
            if isinstance(term, Curve):
                steps = np.diff(term.heights)
                direction[at] *= int((steps >= 0).all()) - int((steps <= 0).all())
        return direction

    def best_of_each_variable(self, scores: Floats) -> NDArray[np.intp]:
        """For each variable, the term of its answers that scores highest."""
        order = np.lexsort((-scores, self.is_gap, self.variable))
        return order[np.searchsorted(self.variable, np.arange(len(self.answered)))]


def _block(table: Table, columns: NDArray[np.intp]) -> Table:
    """Those neighbouring columns, as floats stored by columns."""
    if table.packed is None and table.dense.flags.f_contiguous:  # Then no copy is needed.
        own = slice(columns[0], columns[-1] + 1)
        kinds = table.nominal[own], table.genotype[own]
        table = Table(table.dense[:, own], table.names[own], *kinds, table.levels, table.labels)
    else:
        table = table.select(columns)
    return replace(table, dense=np.asfortranarray(table.dense, float))


@summing_kernel
def _mean_sizes(terms: Floats, shares: Floats, sizes: Floats) -> None:
    """Relative to that of a standard normal number."""
    for at in range(len(terms)):
        term, total = terms[at], 0.0
        for row in range(len(term)):
            total += shares[row] * abs(term[row])
        sizes[at] = total / NORMAL_MEAN_SIZE


def _prepare(
    table: Table, weights: Floats, shapes_for: Callable[[Table], Shapes] | None
) -> tuple[Preparation, Floats, Shapes]:
    missing = (weights.sum() - Moments.of(table.dense, weights).answered) / weights.sum()
    # A failed genotype call tells of the laboratory's batches, not of the person.
    gappy = np.flatnonzero((np.minimum(missing, 1 - missing) > _RAREST_GAP) & ~table.genotype)
    share = missing[gappy]
    scale = np.maximum(np.sqrt(share * (1 - share)), np.maximum(share, 1 - share) / CLIP)
    gaps = Preparation((Unanswered(),) * len(gappy), gappy, share, share, scale)
    shapes = shapes_for(table) if shapes_for else Shapes()
    return (
        Preparation.joined([Preparation.fit(table, weights, shapes.terms), gaps]),
        1 - missing,
        shapes,
    )


def _refuse_free_text(table: Table) -> None:
    nominal = (table.names[column] for column in np.flatnonzero(table.nominal))
    if names := [name for name in nominal if len(table.levels.get(name, ())) > MOST_LEVELS]:
        raise InputError(
            f"There are over {MOST_LEVELS:,} different answers in {listing(names)}, as in an id "
            "or free text. Leave such columns out, or group their answers."
        )
