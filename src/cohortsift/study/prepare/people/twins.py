"""Rows that are taken for different people, and have the very same answers."""

from typing import Any

import numpy as np
import pandas as pd
import scipy  # Its larger parts load on first use, and most studies use none.
from numpy.typing import NDArray
from scipy.special import bdtrc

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
    keys = row_keys(answers)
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
    links = scipy.sparse.coo_array(
        (np.ones(len(twins)), (twins["person"], firsts)), (people.max() + 1,) * 2
    )
    _, joined = scipy.sparse.csgraph.connected_components(links, directed=False)
    return np.asarray(joined[people], np.intp)


def copies_among(new: NDArray[Any], ours: NDArray[Any], people: NDArray[Any]) -> NDArray[np.bool_]:
    """The new rows that repeat one of ours in all columns, or all but one, and not by chance."""
    both = np.vstack([ours, new])
    keys = row_keys(both)
    own, is_copy = keys[: len(ours)], np.isin(keys[len(ours) :], keys[: len(ours)])
    is_copy &= ~np.isnan(new).all(axis=1)
    if is_copy.any() and not _is_beyond_chance(is_copy.sum(), len(new), own, people):
        is_copy &= np.isin(keys[len(ours) :], own[_identify_people(ours, len(new))])
    # A later export may have one column rounded or brought up to date, such as the age.
    salts = np.random.default_rng(0).integers(2**63, size=both.shape[1], dtype=np.uint64) * 2 + 1
    marks = salts * np.column_stack([pd.util.hash_array(pd.factorize(each)[0]) for each in both.T])
    is_full = np.isnan(new).mean(axis=1) < 0.2
    for others in (marks.sum(axis=1, keepdims=True) - marks).T if both.shape[1] >= 4 else ():
        own, theirs = others[: len(ours)], others[len(ours) :]
        is_near = is_full & ~is_copy & np.isin(theirs, own)
        if is_near.any() and _is_beyond_chance(len({*theirs[is_near]}), len(new), own, people):
            is_copy |= is_near
    return is_copy


def _is_beyond_chance(n_copies: int, n_new: int, own: NDArray[Any], people: NDArray[Any]) -> bool:
    """How often two of our own people coincide is how often a new one would."""
    distinct = pd.DataFrame({"key": own, "person": people}).drop_duplicates()["key"]
    by_chance = (distinct.duplicated(keep=False).sum() + 1) / len(distinct)
    return bool(by_chance < 0.05 and bdtrc(n_copies - 1, n_new, by_chance) < 1e-6)


def row_keys(answers: NDArray[Any]) -> NDArray[np.intp]:
    """A number for each distinct row."""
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
