"""The guided method as a selector, which studies fit and the estimators build on."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Table
from cohortsift.cohort.costs import Limit, n_places, n_within, places_taken
from cohortsift.errors import InputError
from cohortsift.models.fitted import LinearModel
from cohortsift.models.outcome_scale import best_scale
from cohortsift.outcomes import Continuous
from cohortsift.selection.base import Picker, Selector, Training, checked_k
from cohortsift.selection.guided import explanation
from cohortsift.selection.guided.budget import Spending, given_costs
from cohortsift.selection.guided.expectations import Source
from cohortsift.selection.guided.fit import Fit
from cohortsift.selection.guided.opinions import (
    Opinion,
    by_name,
    named_priors,
    numbers_for,
    prior_opinion,
    wording_opinion,
)
from cohortsift.selection.guided.row_weights import RowWeights
from cohortsift.selection.guided.sample import Sample
from cohortsift.selection.guided.shortlist import Shortlist
from cohortsift.stats.newton import Floats
from cohortsift.wording import EncoderSpec, Similarity, similarity_of
from cohortsift.wording.concepts import Matches, matches_in


@dataclass(repr=False, eq=False)
class GuidedSelector(Selector):
    """The guided method, for any outcome.

    With few rows, a variable's measured association is noisy, and the likeness of its wording to
    the outcome's is a second opinion. How far to trust that opinion is learned from the cohort.

    Parameters
    ----------
    k : how many variables to keep, forced ones included. With a budget it is the most to keep,
        and None sets no such limit.
    budget : the most that the picks may cost together
    costs : for the budget: each variable's cost by name, in any one unit
    panels : for the budget: each variable's panel by name, if it has one. A panel is paid for once.
    items : by name, the item that a variable is one summary of. An item takes one place in k.
    wording : each variable's question by name, for all, some or none of them
    outcome_wording : one or more texts that ask about the outcome
    encoder : the text model's name or folder; None for the default
    priors : scores by variable name, higher for a likelier predictor. For several opinions, a
        DataFrame with a column each, or a mapping of such mappings.
    expected : each variable's expected correlation with the outcome by name, for all or some of
        them. Positive means that higher values, or the later of two answers, go with a case, a
        higher outcome or an earlier event. Without an order on either side, the size alone counts.
        "none" turns off the table of concepts as well.
    concepts : draw expectations from the built-in table of concepts, where there is wording
    linear : take every number as a straight line, with no ranks, curves or logarithms
    nominal : columns of numbers that have no order
    forced : variables that are picked first
    adjust : "balance" or "subsample", for the confounders given to ``fit``
    random_state : seeds the folds of the calibration, and subsampling

    Attributes
    ----------
    picks_, selected_ : the picks' positions and names, in pick order
    figures_ : DataFrame with a row a pick: ``association``, ``similarity``, ``coefficient``
    evidence_ : DataFrame of ``association`` and ``similarity`` for all variables, or for the
        shortlist of a very large table of genotypes
    trust_ : DataFrame with a row an opinion: the measured ``trust`` with its ``standard_error``
        and 95% interval (``low``, ``high``), and the trust that was ``applied``
    followed_ : how far the expected signs were followed, from 0 to 1; negative if in reverse
    concepts_ : DataFrame with a row for each variable that the table knows: the ``concept`` that
        it was taken to be, and its ``expected`` correlation
    model_ : the ``LinearModel`` on the picks
    path_ : the models on the first 1, 2, ... k picks
    """

    k: int | None = 20
    _: KW_ONLY
    budget: float | None = None
    costs: Any = None
    panels: Any = None
    items: Mapping[str, str] | None = None
    wording: Mapping[str, str] | None = None
    outcome_wording: str | Sequence[str] | None = None
    encoder: EncoderSpec = None
    priors: Any = None
    expected: Any = None
    concepts: bool | Matches = True
    linear: bool = False

    def fit_training(self, training: Training) -> Self:
        """Pick on checked rows. They are kept until a model is asked for, to calibrate it then."""
        names, first = training.table.names, training.forced(self.forced).tolist()
        k = self._checked_k(names, [names[at] for at in first])
        priors = named_priors(self.priors, names)
        row_weights = self._row_weights(training)
        shortlist = Shortlist.of(training, row_weights, k, first, self.random_state)
        if len(kept := shortlist.kept) < len(names):
            training = replace(training, table=training.table.select(kept))
            first = np.searchsorted(kept, first).tolist()
        table = training.table
        if isinstance(training.outcome, Continuous):
            row_weights = self._row_weights(training := self._on_best_scale(training))
        similarity = self._similarity(table, names)

        expected, matches = self._expected(table.names, names), self._matches(table, names)

        def consult(sample: Sample) -> tuple[list[Opinion], list[Source]]:
            wording = wording_opinion(similarity, sample) if similarity.has_text.any() else None
            others = [prior_opinion(*each, table.names, sample) for each in priors.items()]
            sources = [] if expected is None else [Source.given(expected)]
            sources += [Source.of_concepts(matches, sample, table, wording)] if matches else []
            return [each for each in (wording, *others) if each is not None], sources

        fit = Fit(
            training,
            k,
            first,
            consult,
            row_weights,
            shortlist,
            self.random_state,
            self.linear,
            self._spending(table.names, names, first, k),
        )
        self.n_features_in_ = len(names)
        self._note(training)
        self._kept, self._concepts = kept, None
        if matches:
            directions = fit.expectations[-1].directions(fit.sample)
            signs = np.where(fit.followed[-1] < 0, -directions, directions)
            has_sign = table.has_order & (training.outcome.n_scores == 1)
            self._concepts = matches, table.names, np.where(has_sign, signs, 0)
        self._trust = [opinion.name for opinion in fit.opinions], fit.trust
        self._evidence = table.names, explanation.associations(fit.sample), similarity.relevance
        self._knows_names = True
        return self._with_picks_of(fit)

    def picker(self, training: Training, fitted: Self | None = None) -> Picker:
        """Each variable keeps the terms that all the rows gave it, but for a doubtful curve.

        A bootstrap doubles the noise, and would fit curves to many that no new cohort gives one.
        """
        fit = (fitted or copy(self).fit_training(training))._path
        assert isinstance(fit, Fit)
        if fit.training.table.shape != training.table.shape:  # Each makes its own shortlist.
            return super().picker(training)
        return partial(self._picks_in, fit.without_rows())

    def _picks_in(self, fit: Fit, resample: Training) -> NDArray[np.intp]:
        resample = self._on_best_scale(resample)
        return fit.picks_in(resample, self._row_weights(resample))

    def without_expectations(self) -> Self:
        """After ``fit_training``: a copy, as if it had been fitted with ``expected="none"``."""
        assert isinstance(self._path, Fit)
        plain = copy(self)
        plain.expected, plain._concepts = "none", None
        return plain._with_picks_of(self._path.without_expectations())

    def _with_picks_of(self, fit: Fit) -> Self:
        table, picks = fit.training.table, fit.projection.picks
        self.picks_, self.selected_ = self._kept[picks], [table.names[at] for at in picks]
        self.followed_ = fit.followed[0] if fit.followed else 0.0
        self._levels = {name: table.levels[name] for name in self.selected_ if name in table.levels}
        self._signed = (fit.sample.terms.breadth[picks] == 1).tolist()
        # Calibration costs five more fits, which a bootstrap has no use for.
        self._path: Fit | list[LinearModel] = fit
        return self

    def models(self, sizes: Iterable[int]) -> dict[int, LinearModel]:
        """The models on so many first picks, without calibrating the rest of the path."""
        counts = sorted(sizes)
        if not isinstance(fit := self._path, Fit):
            return {count: fit[count - 1] for count in counts}
        models = fit.calibrated(fit.projection, counts) if counts else []
        return dict(zip(counts, models, strict=True))

    def within(
        self, limit: Limit, sizes: Sequence[int]
    ) -> tuple[list[int], dict[int, LinearModel]]:
        """After ``fit_training`` with a budget: the picks that this limit would have given.

        The models are those on the picks that take the first so many places, by their number.
        """
        fit, is_own = self._path, limit == Limit(self.budget, self.k)
        assert isinstance(fit, Fit) and fit.projection.within
        projection = fit.projection if is_own else fit.projection.within(limit)
        names = (fit.training.table.names[at] for at in projection.picks)
        places = places_taken(names, self.items or {})
        counts = sorted({n_within(places, size) for size in sizes})
        models = fit.calibrated(projection, counts, None if is_own else limit) if counts else []
        return self._kept[projection.picks].tolist(), dict(zip(counts, models, strict=True))

    @property
    def trust_(self) -> pd.DataFrame:
        self._check_fitted()
        return explanation.trust_table(*self._trust)

    @property
    def evidence_(self) -> pd.DataFrame:
        self._check_fitted()
        names, association, similarity = self._evidence
        columns = {"association": association, "similarity": similarity}
        return pd.DataFrame(columns, index=pd.Index(names, name="variable"))

    @property
    def concepts_(self) -> pd.DataFrame:
        self._check_fitted()
        return explanation.concepts_table(self._concepts)

    @property
    def path_(self) -> list[LinearModel]:
        self._check_fitted()
        if isinstance(self._path, Fit):
            self._path = self._path.calibrated_path()
        return self._path

    @property
    def model_(self) -> LinearModel:
        return self.path_[-1]

    @property
    def figures_(self) -> pd.DataFrame:
        model = self.model_
        return explanation.with_coefficients(
            self.evidence_.loc[self.selected_], self._signed, model
        )

    def wording_verdict(self) -> str:
        """Whether the wording helped, in a sentence."""
        return explanation.verdict(self.trust_)

    def _check_fitted(self) -> None:
        """An estimator raises scikit-learn's own error if it is not."""

    def _note(self, training: Training) -> None:
        """Keep what an estimator needs of the training rows."""

    def _checked_k(self, names: list[str], forced: list[str]) -> int:
        """In places. It is 0 for a budget alone."""
        n_all, n_forced = (n_places(each, self.items or {}) for each in (names, forced))
        if self.budget is None:
            return checked_k(self.k, n_all, n_forced)
        with checks.quietly():  # A limit that is never reached is no surprise.
            return 0 if self.k is None else checked_k(self.k, n_all, n_forced)

    def _spending(
        self, kept: list[str], names: list[str], forced: list[int], k: int
    ) -> Spending | None:
        """None where each pick takes one place, and nothing else counts."""
        items, budget = self.items or {}, self.budget
        if budget is None:
            return Spending.on_items(kept, items, k) if n_places(kept, items) < len(kept) else None
        if not isinstance(budget, Real) or not 0 <= budget < np.inf:
            raise InputError(f"The budget must be a number of at least 0, not {budget!r}.")
        costs = given_costs(self.costs, self.panels, names)
        costs.check_budget(float(budget), kept, [kept[at] for at in forced])
        return Spending(kept, costs, items, Limit(float(budget), k or None))

    def _similarity(self, table: Table, names: list[str]) -> Similarity:
        wording = {} if self.wording is None else by_name(self.wording, names, "wording")
        for column in np.flatnonzero(table.genotype) if wording else ():
            wording.pop(table.names[column], None)
        similarity = similarity_of(table.names, wording, self.outcome_wording, self.encoder)
        if similarity.has_text.any() and not len(similarity.outcome_vectors):
            checks.warn(
                "opinion-unused",
                "The outcome has no wording to compare the questions' with, so none was used.",
            )
            return similarity_of(table.names, None, None)
        return similarity

    def _matches(self, table: Table, names: list[str]) -> Matches | None:
        if isinstance(self.expected, str) or not self.concepts:
            return None
        if isinstance(self.concepts, Matches):
            return self.concepts
        wording = {} if self.wording is None else by_name(self.wording, names, "wording")
        return matches_in(table, wording, self.outcome_wording, self.encoder)

    def _is_given_expectations(self) -> bool:
        if isinstance(self.expected, str) and self.expected.lower() != "none":
            raise InputError('expected takes a correlation for each variable, or "none".')
        return not isinstance(self.expected, str | None)

    def _expected(self, kept: list[str], names: list[str]) -> Floats | None:
        if not self._is_given_expectations():
            return None
        given = by_name(self.expected, names, "expected")
        expected = numbers_for(kept, given, "expected correlations", "a number such as -0.25")
        if not np.nan_to_num(expected).any():
            checks.warn(
                "opinion-unused",
                "No variable has an expected correlation other than 0, so none was used.",
            )
            return None
        return expected

    def _on_best_scale(self, training: Training) -> Training:
        if not isinstance(outcome := training.outcome, Continuous):
            return training
        rows = training.table, outcome, training.sample_weight, training.groups
        return replace(training, outcome=outcome.on(best_scale(*rows, linear=self.linear)))

    def _row_weights(self, training: Training) -> RowWeights:
        if self.adjust != "condition":
            return RowWeights.of(training, self.adjust, self.random_state)
        if training.confounders is not None:
            checks.warn(
                "balanced-instead",
                "The guided method cannot condition on confounders, so it balanced them instead.",
            )
        return RowWeights.of(training, "balance", self.random_state)
