"""Whether the cohort is large enough, by Riley's criteria."""

from collections.abc import Iterable, Sequence

import numpy as np

from cohortsift.appraisal.entries import Entry
from cohortsift.appraisal.estimates import Tested
from cohortsift.cohort import Table
from cohortsift.errors import counted
from cohortsift.outcomes.base import Labels, Outcome


class SampleSize(Entry):
    """Riley's criteria, in people."""

    r2: float
    candidate_parameters: int
    needed_for_candidates: int
    picked_parameters: int
    needed_for_picks: int
    sentences: list[str]


def scarcest_of(outcome: Outcome, people: Labels) -> tuple[int, str]:
    """The count that limits what can be learned, and its noun. Each of ``people`` counts once."""
    firsts = np.unique(np.column_stack([people, outcome.fold_strata]), axis=0, return_index=True)[1]
    return outcome.fewest(outcome.take(firsts).counts() | {"people": len(np.unique(people))})


def sample_size(
    table: Table, picks: Sequence[int], tested: Tested, people: Labels
) -> SampleSize | None:
    """``tested`` is the cross-validation. None for a kind that the criteria do not cover."""
    outcome = tested.outcome
    explained = np.nanmean([each.outcome.explained(each.scores) for each in tested.folds])
    in_all, in_picks = _parameters(table, range(table.shape[1])), _parameters(table, picks)
    wide, narrow = (outcome.needed(each, np.nan_to_num(explained)) for each in (in_all, in_picks))
    if not (wide and narrow):
        return None
    size, (fewest, noun) = len(np.unique(people)), scarcest_of(outcome, people)
    rows = counted(len(outcome), "row")
    if size < len(outcome):
        rows += f" of {counted(size, 'person', 'people')}"
    each = "" if noun == "person" else f", with {counted(fewest, noun)}"
    has_all = len(picks) == table.shape[1]
    sentences = [
        f"The model learned from {rows}{each}: {fewest / in_all:,.1f} for each of "
        f"the candidates' {counted(in_all, 'parameter')}. For an ordinary regression on them all, "
        f"Riley's criteria ask for {wide.people:,} people"
        + f"; on the {counted(in_picks, 'parameter')} of the picks, had those been named "
        f"beforehand, for {narrow.people:,}" * (not has_all) + "."
    ]
    exploratory = "so report the model as exploratory until it is validated elsewhere."
    if size >= wide.people:
        sentences.append("The cohort meets them, even with every candidate counted.")
    elif has_all:
        sentences.append(
            "The cohort is short of that. The figures here allow for it, as the model was fitted "
            "afresh in every fold. But another sample would give other predictions for the same "
            f"person, {exploratory}"
        )
    else:
        sentences.append(
            f"The cohort is short of {'the first' if size >= narrow.people else 'both'}, and it "
            "is the first that counts when the data choose the variables. That is usual where "
            "there are many candidates. The figures here allow for it, as selection and "
            "shrinkage were redone in every fold. But another sample would give other picks and "
            f"other predictions for the same person, {exploratory}"
        )
    return SampleSize(
        r2=wide.r2,
        candidate_parameters=in_all,
        needed_for_candidates=wide.people,
        picked_parameters=in_picks,
        needed_for_picks=narrow.people,
        sentences=sentences,
    )


def _parameters(table: Table, columns: Iterable[int]) -> int:
    levels = (table.levels.get(table.names[at], ()) if table.nominal[at] else () for at in columns)
    return sum(max(len(each) - 1, 1) for each in levels)
