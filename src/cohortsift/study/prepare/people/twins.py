"""Rows that are taken for different people, and have the very same answers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom

from cohortsift import checks
from cohortsift.errors import counted
from cohortsift.outcomes import Outcome

#: Two people seldom give this many identical answers, if so many of them are not the usual one.
_ANSWERS_THAT_IDENTIFY, _UNUSUAL = 30, 10
#: Or measurements, of so many values each, that so few others should share if they were unrelated.
_FEWEST_MEASURED, _BY_CHANCE = 20, 1e-3


def with_twins_together(
    answers: NDArray[Any], outcome: Outcome, groups: NDArray[np.intp] | None
) -> NDArray[np.intp] | None:
    """The groups, joined wherever a row is plainly a copy of another."""
    people = np.arange(len(answers)) if groups is None else groups
    keys = _keys(answers)
    if keys.max() + 1 == len(keys):
        return groups
    rows = np.flatnonzero(_identify_people(answers))
    twins = pd.DataFrame({"key": keys, "person": people, "outcome": outcome.order}).iloc[rows]
    twins = twins.drop_duplicates(["key", "person"])
    if (n_twins := int(twins.duplicated("key").sum())) <= 0.02 * len(twins):
        return groups
    seen = f"{counted(n_twins, 'row')} repeat another row's answers exactly"
    if twins.duplicated(["key", "outcome"]).sum() < n_twins / 2:
        checks.stop(
            "repeated-rows",
            f"{seen}, mostly with another outcome. Check how the files were joined.",
            rows=n_twins,
        )
    elif checks.is_as_is("repeated-rows"):
        checks.caution("repeated-rows", f"{seen}, and count as other people.", rows=n_twins)
        return groups
    else:
        checks.mended(
            "repeated-rows",
            f"{seen}, so they were taken for the same people, and stayed together in every split.",
            rows=n_twins,
            remedies=[checks.Remedy("If they are other people", {"as_is": ["repeated-rows"]})],
        )
    firsts = twins.groupby("key")["person"].transform("first")
    links = coo_array((np.ones(len(twins)), (twins["person"], firsts)), (people.max() + 1,) * 2)
    return np.asarray(connected_components(links, directed=False)[1][people], np.intp)


def copies_among(new: NDArray[Any], ours: NDArray[Any], people: NDArray[Any]) -> NDArray[np.bool_]:
    """The new rows that repeat one of ours, where chance cannot be the reason."""
    keys = _keys(np.vstack([ours, new]))
    own, is_copy = keys[: len(ours)], np.isin(keys[len(ours) :], keys[: len(ours)])
    is_copy &= ~np.isnan(new).all(axis=1)
    if not is_copy.any():
        return is_copy
    # How often two of our own people coincide is how often a new one would.
    distinct = pd.DataFrame({"key": own, "person": people}).drop_duplicates()["key"]
    by_chance = (distinct.duplicated(keep=False).sum() + 1) / len(distinct)
    if by_chance < 0.05 and binom.sf(is_copy.sum() - 1, len(new), by_chance) < 1e-6:
        return is_copy
    return is_copy & np.isin(keys[len(ours) :], own[_identify_people(ours, len(new))])


def _keys(answers: NDArray[Any]) -> NDArray[np.intp]:
    # Adding zero makes -0.0 plain, and blanks can differ in their bits too.
    plain = np.ascontiguousarray(np.where(np.isnan(answers), np.inf, answers + 0.0))
    keys: NDArray[np.intp] = pd.factorize(np.array([row.tobytes() for row in plain], object))[0]
    return keys


def _identify_people(answers: NDArray[Any], n_tries: int = 1) -> NDArray[np.bool_]:
    """The rows that chance would not repeat: many varied answers, or a few exact measurements."""
    values = pd.DataFrame(answers[:, :: answers.shape[1] // 300 + 1])
    shares = values.apply(lambda column: column.map(column.value_counts(normalize=True)))
    if answers.shape[1] < _ANSWERS_THAT_IDENTIFY:
        measured = shares.loc[:, values.nunique() > _FEWEST_MEASURED].fillna(1)
        return np.asarray(n_tries * len(answers) * measured.prod(axis=1) < _BY_CHANCE)
    # Many people have no symptom at all, or tick one box all the way down.
    changes = (values.diff(axis=1).abs() > 0).sum(axis=1)
    is_varied = np.minimum((shares < shares.max()).sum(axis=1), changes) >= _UNUSUAL
    return np.asarray(is_varied & (values.count(axis=1) >= _ANSWERS_THAT_IDENTIFY))
