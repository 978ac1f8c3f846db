"""The sets of test rows, and a model's predictions for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cohortsift.appraisal.entries import Entry
from cohortsift.appraisal.estimates import Tested
from cohortsift.outcomes import Link, Outcome, Scored
from cohortsift.stats.intervals import Estimate
from cohortsift.stats.newton import Floats
from cohortsift.stats.sampling import Sampling, Survey
from cohortsift.stats.splits import Rows

CROSS_VALIDATION, HOLD_OUT, EXTERNAL = "cross_validation", "hold_out", "external"
#: Each set of test rows: its title, long and short, and how results.csv begins its columns.
TITLES = {CROSS_VALIDATION: "Cross-validation", HOLD_OUT: "Hold-out", EXTERNAL: "External data"}
SHORT_TITLES = {CROSS_VALIDATION: "CV", HOLD_OUT: "Hold-out", EXTERNAL: "External"}
PREFIXES = {CROSS_VALIDATION: "cv", HOLD_OUT: "hold_out", EXTERNAL: "external"}
#: One model's predictions, by set of test rows. Verdicts are given on the first set.
Sets = Mapping[str, Tested]
#: A resample misses all of so many people once in 20,000 times.
_NEVER_ALL_MISSED = 10


class SurveyEntry(Entry):
    strata: int
    units: int
    #: Kish's effective number of rows.
    effective_rows: int

    @classmethod
    def of(cls, survey: Survey) -> Self:
        strata, units = len(np.unique(survey.strata)), len(np.unique(survey.units))
        return cls(strata=strata, units=units, effective_rows=round(survey.weights.sum()))


@dataclass(frozen=True)
class ScoredSet:
    """Test rows: their outcomes, and how they were sampled."""

    #: Where they stand among their cohort's rows, in order.
    rows: Rows
    outcome: Outcome
    groups: Rows | None
    survey: Survey | None
    sampling: Sampling
    persons: Rows | None = None

    @classmethod
    def of(
        cls,
        outcome: Outcome,
        groups: Rows | None = None,
        survey: Survey | None = None,
        seed: int = 0,
        rows: Rows | None = None,
        persons: Rows | None = None,
    ) -> Self:
        """Some rows of a cohort, or by default all of them."""
        rows = np.arange(len(outcome)) if rows is None else rows
        outcome, survey = outcome.take(rows), survey and survey.take(rows)
        groups = None if groups is None else groups[rows]
        sampling = Sampling.of(outcome.bootstrap_strata, groups, survey, seed)
        return cls(
            rows, outcome, groups, survey, sampling, None if persons is None else persons[rows]
        )

    def tested(
        self, predicted: Sequence[tuple[Floats, Link]], tests: Sequence[Rows] | None = None
    ) -> Tested:
        """From a model's scores and link for all of its rows, or for those of each fold."""
        places = [np.searchsorted(self.rows, each) for each in tests or [self.rows]]
        weights = self.survey.weights if self.survey else None
        whole = Scored(
            self.outcome, np.zeros((len(self.rows), 0)), None, self.groups, weights, self.persons
        )
        folds = [
            replace(whole.take(at), scores=scores, link=link)
            for at, (scores, link) in zip(places, predicted, strict=True)
        ]
        return Tested(self.outcome, self.sampling if tests else self._as_one_set, folds, places)

    @cached_property
    def _as_one_set(self) -> Sampling:
        """Precision and the Brier score vary with the share of cases, so resamples must too."""
        if self.survey or self.outcome.scarcest(self.groups)[0] < _NEVER_ALL_MISSED:
            return self.sampling
        return replace(self.sampling, classes=np.zeros(len(self.rows), np.intp))


def curves_of(tested: Tested) -> pd.DataFrame:
    return tested.outcome.curves(tested.folds, tested.n_repeats)


def on_rows_of(tested: Tested, other: Tested) -> Tested:
    """Only the rows that the other model predicts: an existing score may be unknown for some."""
    shared = np.isin(np.arange(len(other.outcome)), np.hstack(other.rows))
    return tested if shared.all() else tested.within(shared)


def gains(ours: Sets, theirs: Sets) -> dict[str, Estimate]:
    """How much higher our headline is than theirs, in each set that both have."""
    return {
        data: on_rows_of(ours[data], other).gain(other)
        for data, other in theirs.items()
        if data in ours
    }
