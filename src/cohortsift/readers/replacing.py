"""Adding columns to a cohort that has been read, and taking them away."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from cohortsift.cohort import Block, Cohort, FrameBlock, Variable
from cohortsift.readers.columns.scales import folded


def as_spelled(name: str, cohort: Cohort) -> str | None:
    """The cohort's column of that name, in any letter case."""
    if name in cohort.variables:
        return name
    return {folded(each): each for each in cohort.variables}.get(folded(name))


def with_columns(cohort: Cohort, values: pd.DataFrame, variables: Sequence[Variable]) -> Cohort:
    """They replace any columns of their names."""
    if not variables:
        return cohort
    cohort = without_columns(cohort, values.columns)
    added = FrameBlock(values.reset_index(drop=True), variables)
    return replace(cohort, blocks=(*cohort.blocks, added))


def without_columns(cohort: Cohort, names: Iterable[str]) -> Cohort:
    """In any letter case, as new data is matched so."""
    gone = set(map(folded, names))

    def trimmed(block: Block) -> Block:
        if not isinstance(block, FrameBlock):
            return block
        kept = [each for each in block.variables if folded(each.name) not in gone]
        if len(kept) == len(block.variables):
            return block
        return FrameBlock(block.values[[each.name for each in kept]], kept)

    return replace(cohort, blocks=tuple(map(trimmed, cohort.blocks))) if gone else cohort
