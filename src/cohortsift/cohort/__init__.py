"""The data model: what readers return and everything else consumes."""

from cohortsift.cohort.calls import PackedCalls
from cohortsift.cohort.cohort import Block, Cohort, FrameBlock
from cohortsift.cohort.persons import Persons
from cohortsift.cohort.table import Table
from cohortsift.cohort.variable import NO_ANSWER, OTHERS, Code, Kind, Variable, as_code, in_order

__all__ = [
    "NO_ANSWER",
    "OTHERS",
    "Block",
    "Code",
    "Cohort",
    "FrameBlock",
    "Kind",
    "PackedCalls",
    "Persons",
    "Table",
    "Variable",
    "as_code",
    "in_order",
]
