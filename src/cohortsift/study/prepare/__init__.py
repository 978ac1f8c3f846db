"""Before any fit: the outcome, the people, the candidates, their wording, leaks and the folds."""

from cohortsift.study.prepare.dataset import Dataset
from cohortsift.study.prepare.people.external import External
from cohortsift.study.prepare.people.folds import FINAL, Fold
from cohortsift.study.prepare.people.rows import People
from cohortsift.study.prepare.study import Study

__all__ = ["FINAL", "Dataset", "External", "Fold", "People", "Study"]
