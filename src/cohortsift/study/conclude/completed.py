"""The training rows as the regression and association tables take them: once, or imputed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cohortsift.appraisal.sets import ScoredSet
from cohortsift.association.regression import Regression, covariates_of
from cohortsift.cohort import Persons, Table, Variable
from cohortsift.models.imputation import ROUNDS, Imputations, impute
from cohortsift.selection.base import Training
from cohortsift.stats.newton import Floats
from cohortsift.stats.sampling import Sampling
from cohortsift.study.conclude.contrasts import contrasts_of
from cohortsift.study.prepare import Study


@dataclass(frozen=True)
class Completed:
    """Each list has an entry for each imputation, or just one if nothing in it was imputed."""

    #: With their gaps.
    rows: Training
    persons: Persons
    #: Given where the rows are grouped or weighted.
    sampling: Sampling | None = None
    imputations: Imputations | None = None
    #: The confounders, as the imputations code them.
    confounders: Table | None = None

    @classmethod
    def of(cls, study: Study, picks: Sequence[int], trained: ScoredSet) -> "Completed":
        """Every pick and confounder is in every imputation model, as the regression has them."""
        rows, train, settings = study.development, study.final.train, study.settings
        persons = study.persons.take(train)
        sampling = trained.sampling if trained.survey or trained.groups is not None else None
        if not (imputing := study.imputing):
            return cls(rows, persons, sampling)
        confounders = study.data.columns([], settings.confounders).take(train)
        others = np.flatnonzero(
            ~rows.table.genotype & (bool(imputing.given) or not imputing.is_wide)
        )
        table = confounders.beside(rows.table.select(np.union1d(picks, others)))
        if imputing.given:
            return cls(rows, persons, sampling, imputing.from_file(table, train), confounders)
        imputations = impute(
            table,
            rows.outcome,
            count=imputing.count,
            rounds=ROUNDS,
            seed=[settings.seed],
            analysed={*confounders.names, *(rows.table.names[at] for at in picks)},
            units=sampling.units if sampling else None,
            survey_weights=rows.sample_weight,
        )
        return cls(rows, persons, sampling, imputations, confounders)

    @cached_property
    def confounder_frames(self) -> list[pd.DataFrame | None]:
        table, imputations = self.confounders, self.imputations
        if not (table and imputations and imputations.draws.keys() & table.names):
            return [self.rows.confounders]
        stack = imputations.stacked(table, np.arange(len(table)))
        unordered = [name for at, name in enumerate(table.names) if not table.has_order[at]]
        return [
            pd.DataFrame(each, columns=table.names).astype(dict.fromkeys(unordered, "category"))
            for each in np.split(stack.dense, imputations.count)
        ]

    @cached_property
    def covariates(self) -> list[Floats]:
        return [covariates_of(each, len(self.rows.table)) for each in self.confounder_frames]

    def nulls(self, covariates: Sequence[Floats]) -> dict[str, list[Regression]]:
        """By class: the outcome on each imputation of the covariates."""
        return {
            name: [Regression.of(outcome, x, self.rows.weights, self.sampling) for x in covariates]
            for name, outcome in self.rows.outcome.one_score_each().items()
        }

    def terms(self, at: int, variable: Variable) -> tuple[list[Floats], list[str]]:
        """A variable's terms; and if it has several answers, what each one's effect is for."""
        table = self.rows.table
        contrasts = contrasts_of(table, at, variable, self.persons)
        columns = self.imputations.of(table, at) if self.imputations else [contrasts.values]
        return [*map(contrasts.terms, columns)], contrasts.per
