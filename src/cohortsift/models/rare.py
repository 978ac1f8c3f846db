"""The answers whose effect in a model rests on few people."""

from itertools import compress

import numpy as np

from cohortsift.cohort import Kind, Persons
from cohortsift.models.coding import Coding
from cohortsift.stats.newton import Floats

#: Few is under a tenth of the people, though always up to the first of these and never from the
#: second.
_ALWAYS_FEW, FEW_PEOPLE = 10, 30


def rare_answers(coding: Coding, values: Floats, persons: Persons) -> tuple[str, ...]:
    """Their labels, from the training rows."""
    if not (answers := coding.answers):
        return ()
    values = np.rint(values) if coding.kind is Kind.GENOTYPE else values
    counts = np.array([persons.count(values == each) for each in answers])
    if coding.ordered and coding.kind is not Kind.GENOTYPE:
        # The points of a scale share one line, which rests on all who left the commonest.
        counts = np.where(counts == counts.max(), counts, counts.sum() - counts.max())
    few = np.clip(persons.n_people / 10, _ALWAYS_FEW, FEW_PEOPLE)
    return tuple(compress(answers.values(), counts < few))
