"""Scorers: how related each variable is to the outcome, and to each other variable."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc

from cohortsift.cohort import OTHERS, Table
from cohortsift.errors import InputError
from cohortsift.models.preparation import Preparation
from cohortsift.selection.base import Training
from cohortsift.selection.rules import Scores
from cohortsift.stats.newton import Floats
from cohortsift.wording import EncoderSpec, indicator_text, similarity_of

WITH_WORDING = "+wording"


@dataclass(frozen=True)
class Evidence:
    """What a scorer may look at. Each view is worked out when it is first asked for."""

    training: Training
    wording: Mapping[str, str] | None = None
    outcome_wording: Sequence[str] | str | None = None
    encoder: EncoderSpec = None
    seed: int | None = 0
    linear: bool = False

    @cached_property
    def preparation(self) -> Preparation:
        return replace(self.training.preparation(self.linear), clip=np.inf)

    @cached_property
    def varies(self) -> NDArray[np.bool_]:
        """Whether each variable has more than one answer."""
        return np.asarray(self.best_term(np.isfinite(self.preparation.scale)), bool)

    @cached_property
    def terms(self) -> Floats:
        return self.preparation.transform(self.training.table)

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.training.weights / self.training.weights.sum(), float)

    @cached_property
    def response(self) -> Floats:
        return self.training.outcome.response(self.shares)

    @cached_property
    def with_response(self) -> Floats:
        """The covariance of each standardised term with each of the response's columns."""
        return self.terms.T @ (self.response * self.shares[:, None])

    def correlations_with(self, variable: int) -> Floats:
        others = self.terms[:, self.preparation.terms_of([variable])] * self.shares[:, None]
        return self.best_term(np.abs(self.terms.T @ others).max(axis=1).clip(max=1))

    def best_term(self, term_scores: NDArray[Any]) -> Floats:
        """A nominal variable scores as its best indicator does."""
        starts = np.flatnonzero(np.diff(self.preparation.variable, prepend=-1))
        return np.maximum.reduceat(term_scores.astype(float), starts)

    @cached_property
    def unweighted(self) -> tuple[Floats, NDArray[np.intp]]:
        """A filled column a variable, and its rows, for estimators that take no weights.

        Whole weights repeat rows; other weights are a row's chance of being kept.
        """
        weights, table = self.training.weights, self.training.table
        if (weights % 1).any():
            chances = weights / weights.max() / self.training.n_imputations
            weights = np.random.default_rng(self.seed).random(len(weights)) < chances
        rows = np.repeat(np.arange(len(weights)), weights.astype(int))
        values = table.values()[rows].astype(float)
        answered = (~np.isnan(values)).sum(axis=0)
        fill = np.where(table.nominal, -1, np.nansum(values, axis=0) / np.maximum(answered, 1))
        return np.where(np.isnan(values), fill, values), rows


def _wording(evidence: Evidence) -> Scores:
    """the cosine of the texts' embeddings"""
    table, wording = evidence.training.table, evidence.wording
    if not wording or not evidence.outcome_wording:
        raise InputError("Scoring by wording needs both `wording` and `outcome_wording`.")
    about = (evidence.outcome_wording, evidence.encoder)
    questions = similarity_of(table.names, wording, *about)
    relevance = questions.relevance.copy()
    for name, texts in indicator_texts(table, wording).items():
        answers = similarity_of(
            texts, dict(zip(texts, texts, strict=True)), *about, cut_stems=False
        )
        relevance[table.positions([name])] = answers.relevance.max()
    return Scores(np.nan_to_num(relevance), lambda j: np.nan_to_num(questions.to_question(j)))


def indicator_texts(table: Table, wording: Mapping[str, str]) -> dict[str, list[str]]:
    """The question with each of its answers, for the variables that become several indicators."""
    return {
        name: [indicator_text(wording[name], answer) for answer in answers]
        for name in (table.names[column] for column in np.flatnonzero(table.nominal))
        if wording.get(name)
        for text_levels in [[x for x in table.levels[name] if isinstance(x, str) and x != OTHERS]]
        for labels in [[x for x in table.labels.get(name, {}).values() if x != OTHERS]]
        if len(answers := labels or text_levels) > 2
    }


def _correlation(evidence: Evidence) -> Scores:
    """|Pearson r|; with several classes, against the class that differs most"""
    r = np.abs(evidence.with_response / np.sqrt(evidence.shares @ evidence.response**2)).max(axis=1)
    return Scores(evidence.best_term(r), evidence.correlations_with)


def _f_test(evidence: Evidence) -> Scores:
    """1 − p of the F test, with ties broken by F"""
    n = evidence.training.weights.sum()

    def test(explained: Floats, n_groups: int) -> tuple[Floats, Floats]:
        freedom = n_groups - 1, max(n - n_groups, 1)
        f = explained / np.maximum(1 - explained, 1e-300) * freedom[1] / freedom[0]
        return 1 - fdtrc(*freedom, f), f

    explained = evidence.best_term((evidence.with_response**2).sum(axis=1))
    relevance, f = test(explained, max(evidence.response.shape[1], 2))
    return Scores(relevance, lambda j: test(evidence.correlations_with(j) ** 2, 2)[0], f)


def _binned(evidence: Evidence, measure: Callable[..., Floats]) -> Scores:
    from cohortsift.information.binning import bin_table

    training = evidence.training
    binned = bin_table(training.table, weights=training.sample_weight)

    def against(other: NDArray[Any]) -> Floats:
        return measure(binned.codes, binned.n_levels, other, training.sample_weight)

    return Scores(against(training.y), lambda j: against(binned.codes[:, j]))


def _information(evidence: Evidence) -> Scores:
    """mutual information of the binned values, in bits"""
    from cohortsift.information.measures import mutual_information

    return _binned(evidence, mutual_information)


def _chi_squared(evidence: Evidence) -> Scores:
    """Pearson's χ² of the binned values"""
    return _binned(evidence, _chi_squared_of_codes)


def _chi_squared_of_codes(
    codes: NDArray[Any], n_levels: NDArray[Any], other: NDArray[Any], weights: Floats | None
) -> Floats:
    starts = np.cumsum(n_levels, dtype=np.intp) - n_levels
    weights = np.ones(len(other)) if weights is None else weights
    observed = np.array(
        [
            np.bincount(
                (codes[rows] + starts).ravel(),
                np.repeat(weights[rows], len(starts)),
                minlength=n_levels.sum(),
            )
            for rows in (other == level for level in np.unique(other))
        ]
    )
    expected = np.outer(observed.sum(axis=1) / len(starts), observed.sum(axis=0)) / weights.sum()
    parts = (observed - expected) ** 2 / np.where(expected > 0, expected, 1)
    return np.add.reduceat(parts.sum(axis=0), starts)


def _neighbour_information(evidence: Evidence) -> Scores:
    """scikit-learn's nearest-neighbour estimate of mutual information, in bits"""
    from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

    values, rows = evidence.unweighted
    few = np.array([len(np.unique(column)) <= 10 for column in values.T])
    discrete = evidence.training.table.nominal | few
    values = values.copy()
    for column in np.flatnonzero(discrete):
        values[:, column] = np.unique(values[:, column], return_inverse=True)[1]

    def against(other: NDArray[Any], is_discrete: bool) -> Floats:
        estimate = mutual_info_classif if is_discrete else mutual_info_regression
        nats = estimate(values, other, discrete_features=discrete, random_state=evidence.seed)
        return np.asarray(nats / np.log(2))

    return Scores(
        against(evidence.training.y[rows], True), lambda j: against(values[:, j], discrete[j])
    )


SCORERS: dict[str, Callable[[Evidence], Scores]] = {
    "wording": _wording,
    "mi": _information,
    "mi-knn": _neighbour_information,
    "r": _correlation,
    "f": _f_test,
    "chi2": _chi_squared,
}


def users_scores(function: Callable[..., Any], evidence: Evidence) -> Scores:
    """Scores from ``function(X, y)``, where y is the outcome or another variable."""
    (values, rows), training = evidence.unweighted, evidence.training
    y = (training.y if training.outcome.has_classes else evidence.response[:, 0])[rows]

    def against(other: NDArray[Any]) -> Floats:
        result = function(values, other)
        scores = np.asarray(result[0] if isinstance(result, tuple) else result, dtype=float)
        if scores.shape != values.shape[1:]:
            raise InputError(
                f"A scorer must return a score for each of the {values.shape[1]} variables, "
                f"but this one returned the shape {scores.shape}."
            )
        return np.where(np.isnan(scores), 0.0, scores.clip(-1e300, 1e300))

    return Scores(against(y), lambda j: against(values[:, j]))
