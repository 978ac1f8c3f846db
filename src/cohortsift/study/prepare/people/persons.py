"""Whose each row is, for masks, pooling and the sample's size."""

import re

import numpy as np

from cohortsift.cohort import Persons
from cohortsift.readers.columns.texts import words_of
from cohortsift.study.prepare.people.rows import People

#: A group is taken for a person, which hides more, unless it is plainly several.
_CLUSTER = re.compile(
    r"(?:study )?(?:site|cent(?:re|er)|clinic|hospital|practice|ward|school|class|village|region"
    r"|country|cluster|batch|plate|family|fam|household|fid)(?: ?(?:id|no|number|code|name))?"
)


def persons_of(people: People, min_count: int) -> Persons:
    cohort, numbers = people.cohort, people.groups
    if numbers is None:
        numbers = np.arange(len(cohort))
    elif any(_CLUSTER.fullmatch(words_of(name)) for name in people.grouped_by[-1:]):
        numbers = np.arange(len(cohort))
        if ids := list(cohort.id_columns):
            by_id = cohort.columns(ids).groupby(ids, dropna=False, observed=True)
            numbers = by_id.ngroup().to_numpy()
    return Persons(numbers, min_count)
