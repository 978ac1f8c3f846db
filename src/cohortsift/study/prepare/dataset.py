"""What a fold's work needs, in a form that can be sent to another process."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cohortsift.cohort import Persons, Table
from cohortsift.cohort.costs import Costs, n_places
from cohortsift.models.classifiers import Classifier
from cohortsift.models.imputation import Imputations
from cohortsift.models.skipped import TrainingRows
from cohortsift.selection.base import Training
from cohortsift.settings import Settings
from cohortsift.stats.newton import Floats
from cohortsift.stats.splits import Rows
from cohortsift.study.expectations import Expected
from cohortsift.study.prepare.variables.pooling import Pooling
from cohortsift.study.prepare.variables.wording import StudyWording


@dataclass(frozen=True)
class Dataset:
    #: Every row with an outcome, the hold-out included. Only a ``Fold`` says what may be learned.
    rows: Training
    settings: Settings
    #: The confounders and the comparators, as model inputs.
    covariates: Table | None
    wording: StudyWording
    priors: pd.DataFrame | None
    classifiers: Mapping[str, Classifier]
    #: How many threads one ranking may use.
    n_threads: int
    persons: Persons
    #: Whether the genotypes come from a file of variants, which PLINK can score.
    has_variants: bool
    expected: Expected | None = None
    pooling: Pooling | None = None
    #: None unless the codebook gives every candidate a cost.
    costs: Costs | None = None
    #: For each candidate that sums up records: its item, which takes one place in k.
    items: Mapping[str, str] = field(default_factory=dict)
    #: How many imputations each fold makes; and those of the fold in hand, if its model takes them.
    n_imputations: int = 0
    imputations: Imputations | None = None

    def learned_from(self, train: Rows) -> "Dataset":
        """With the answers pooled that are rare in those rows."""
        if not (self.pooling and self.pooling.named):
            return self
        rows, covariates = self.pooling.learned_from(train)
        return replace(self, rows=rows, covariates=covariates)

    @property
    def has_expectations(self) -> bool:
        return bool(self.expected or self.wording.concepts)

    @property
    def ridge(self) -> str:
        """The name of the outcome's own regression."""
        return self.rows.outcome.words.classifier

    @property
    def places(self) -> range:
        """The sizes that are possible: from the places of the forced variables to those of all."""
        fewest, most = (
            n_places(each, self.items) for each in (self.settings.force, self.rows.table.names)
        )
        return range(fewest, most + 1)

    def columns(self, picks: Sequence[int], beside: Collection[str] = ()) -> Table:
        """The covariates that ``beside`` names, and then the picks."""
        table = self.rows.table
        if table.packed is not None or not np.array_equal(picks, np.arange(table.shape[1])):
            table = table.select(picks)
        if beside and (covariates := self.covariates) is not None:
            wanted = [at for at, name in enumerate(covariates.names) if name in beside]
            return covariates.select(wanted).beside(table)
        return table

    def to_learn_from(self, table: Table, rows: Rows) -> Training:
        """Those rows of some variables: as they are, or once for each imputation."""
        everyone, count = self.rows, self.imputations.count if self.imputations else 1
        stack = self.imputations.stacked(table, rows) if self.imputations else table.take(rows)
        weights, groups, rows = everyone.sample_weight, everyone.groups, np.tile(rows, count)
        if count > 1:
            weights = everyone.weights / count
            groups = np.arange(len(table)) if groups is None else groups
        weights = None if weights is None else weights[rows]
        groups = None if groups is None else groups[rows]
        return Training(stack, everyone.outcome.take(rows), weights, groups, n_imputations=count)

    def imputed_rows(self, table: Table, rows: Rows) -> TrainingRows:
        """As ``training_rows``, but as a model learned from them."""
        stack = self.to_learn_from(table, rows)
        persons = self.persons.take(np.tile(rows, stack.n_imputations))
        weights = stack.outcome.as_row(stack.sample_weight)[0]
        return TrainingRows(stack.table, stack.outcome, weights, persons)

    def training_rows(self, table: Table, rows: Rows) -> TrainingRows:
        """``table`` has a model's variables for everyone."""
        outcome = self.rows.outcome.take(rows)
        weights = outcome.as_row(self.weights_of(rows))[0]
        return TrainingRows(table.take(rows), outcome, weights, self.persons.take(rows))

    def weights_of(self, rows: Rows) -> Floats | None:
        """None unless the study has a survey's weights."""
        return None if self.rows.sample_weight is None else self.rows.sample_weight[rows]
