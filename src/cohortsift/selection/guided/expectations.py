"""Expected correlations, as sizes for the effects and as a score for the reference to lean on.

Together they imply a score, which is made without the outcome. The training rows say how far to
lean on it and which way, and overrule it wherever they show a sign or a predictor that it missed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from cohortsift.cohort import Table
from cohortsift.selection.guided.effect_sizes import MEAN_SIZE_POWER
from cohortsift.selection.guided.opinions import CHANCE_IF_COHERENT, Opinion
from cohortsift.selection.guided.projection import Reference, denoised, inverse
from cohortsift.selection.guided.sample import Sample
from cohortsift.stats.newton import Floats
from cohortsift.wording.concepts import Matches

#: Only their pattern counts: the largest fifth, and at most so many, are scaled to this mean.
MOST_LEADING, USUAL_LEADING = 20, 0.25
#: The score is a ridge regression on so many terms, of which the most is expected.
N_SCORED, SCORE_RIDGE = 150, 0.8
#: The evidence for a sign is tempered: that of the other answers, and that of the outcome.
BY_ANSWERS, BY_OUTCOME = 0.7, 0.3
#: With any number of rows, a correlation between two answers is expected only this closely.
_PAIR_ERROR = 0.1
#: The usual share of misread signs weighs as much as so many strong variables.
_MISREAD_WEIGHT, _SIGN_ROUNDS = 2, 12
#: If they are useful, their sizes correlate this well with the measured ones. That moves the log
#: odds of it within these bounds.
USEFUL_AGREEMENT, _SIZE_LOG_ODDS = 0.12, (-4, 3)
#: The prior variance that follows their sizes, where that from the rows is 1.
SHARE_BY_SIZE = 0.6
#: The log of the score's weight rises so steeply with its correlation's lead over the best term.
STEEPNESS = 5
#: A term of which nothing was expected is as likely real as not if its z² comes this near to
#: that of the best of so many by chance.
OVERRULING_MARGIN = 5
#: An expectation is halved where adjusting for confounders moved the correlation this far.
CONFOUNDED = 0.1
#: The log of a concept's expectation rises so much with each deviation of likeness in wording.
BY_WORDING = 0.3
#: Among so few variables, even sound wording shows no coherence; among so many, it does.
_TOO_FEW_TO_COHERE = (30, 90)


@dataclass(frozen=True)
class Source:
    """What one source expects. Each array has an entry, or a row, for each variable."""

    #: NaN where it is silent.
    correlations: Floats
    #: From −1 to 1: whether a higher value means less or more of what the source had in mind.
    directions: Floats
    #: The product of two variables' loadings is their expected correlation with each other.
    loadings: Floats
    #: The share of its signs that are usually wrong.
    misread: float
    #: Its score's coefficient at 100 rows, if that does as well as the best term.
    weight: float
    #: It is as likely useful as not if its score has this z².
    doubt: float
    #: The chance that it speaks of these variables at all.
    applies: float = 1

    @classmethod
    def given(cls, correlations: Floats) -> Self:
        """The user's own. Two variables are taken to correlate through the outcome's causes."""
        loadings = _rescaled(np.nan_to_num(correlations))[:, None] / 0.6
        directions = np.ones(len(correlations))
        return cls(correlations, directions, loadings, misread=0.03, weight=0.65, doubt=5)

    @classmethod
    def of_concepts(
        cls, matches: Matches, sample: Sample, table: Table, wording: Opinion | None
    ) -> Self:
        """The table has the broad pattern, and the wording sharpens it."""
        rows = np.array([matches.rows.get(name, -1) for name in table.names])
        firsts = sample.terms.best_of_each_variable(sample.terms.mean_size)
        correlations = np.where(rows < 0, np.nan, matches.correlations[rows])
        # An answer that is rare, or often skipped, cannot correlate as closely as its concept.
        correlations *= sample.terms.mean_size[firsts] ** (MEAN_SIZE_POWER / 2)
        applies = 1.0
        if wording:
            # Wording that does not go with the answers belongs to other columns.
            coherent = wording.chance / CHANCE_IF_COHERENT
            applies = float(np.interp(len(matches.rows), _TOO_FEW_TO_COHERE, (1, coherent)))
            correlations *= np.exp(BY_WORDING * wording.scores[firsts].clip(-2, 2))
        arrays = correlations, matches.directions[rows], matches.loadings[rows]
        return cls(*arrays, misread=0.15, weight=0.17, doubt=0.5, applies=applies)


class Verdict(NamedTuple):
    """What one sample makes of one source."""

    expectations: "Expectations"
    #: The chance that they are useful.
    useful: float
    #: That chance, times the likely direction of their score: from −1 to 1.
    followed: float
    #: The score's coefficient, without its sign.
    weight: float


@dataclass(frozen=True)
class Expectations:
    """One source's, by term. Nothing in it depends on the outcome."""

    source: Source
    #: Each term's expected size, as a share of the leading terms'; and where there is one.
    sizes: Floats
    covers: NDArray[np.bool_]
    #: The terms of the score. The arrays below have an entry for each.
    scored: NDArray[np.intp]
    #: Their expected covariance with the outcome, and half the log odds that its sign is right.
    values: Floats
    evidence: Floats
    covariance: Floats
    #: The inverse of that with its ridge.
    precision: Floats

    @classmethod
    def of(cls, source: Source, table: Table, sample: Sample) -> Self:
        terms, variable = sample.terms, sample.terms.variable
        if sample.weights is not sample.given:  # A working response weighs rows by their outcome.
            sample = Sample.of(terms, sample.outcome, sample.given * sample.size, plain=True)
        covers = ~np.isnan(source.correlations[variable]) & ~terms.is_gap & sample.varies
        values = _rescaled(np.where(covers, source.correlations[variable], 0))
        sizes = np.abs(values) * terms.mean_size ** (MEAN_SIZE_POWER / 2) / USUAL_LEADING
        direction = terms.direction * table.has_order[variable] * (sample.outcome.n_scores == 1)
        signed = np.flatnonzero(sizes * direction)
        at = signed[np.argsort(-sizes[signed], kind="stable")[:N_SCORED]]
        if not len(at):
            return cls(source, sizes, covers, at, *np.empty((2, 0)), *np.empty((2, 0, 0)))
        covariance, deviations = denoised(sample, at), sample.deviations[at]
        evidence = _evidence_for_signs(
            source,
            variable[at],
            source.directions[variable[at]] * direction[at],
            covariance / np.outer(deviations, deviations),
            sample.size,
        )
        ridge = SCORE_RIDGE * np.abs(values[at]).mean() / np.abs(values[at])
        precision = inverse(covariance + np.diag(ridge))
        values = values[at] * deviations
        return cls(source, sizes, covers, at, values, evidence, covariance, precision)

    def directions(self, sample: Sample) -> Floats:
        """For each variable, 1 or −1: the source's own direction, as the answers corrected it."""
        directions, terms = self.source.directions.copy(), sample.terms
        directions[terms.variable[self.scored]] = self.evidence * terms.direction[self.scored]
        return np.where(directions < 0, -1.0, 1.0)

    def judged(self, sample: Sample) -> Verdict:
        log_odds = self._log_odds_by_size(sample)
        if not len(self.scored):
            return Verdict(self, self.source.applies * float(expit(log_odds)), 0, 0)
        correlation = self._unaided_score @ self._measured(sample)
        z = correlation * np.sqrt(sample.size)
        log_odds += np.log(max(z**2, 1e-12) / self.source.doubt)
        useful = self.source.applies * float(expit(log_odds))
        lead = abs(correlation) - np.sqrt(sample.z_squared.max() / sample.size)
        weight = self.source.weight * np.exp(STEEPNESS * lead) * min(100 / sample.size, 1)
        followed = useful * float(np.tanh(z))
        return Verdict(self, useful, followed, abs(followed) * weight)

    def coefficients(self, sample: Sample, verdict: Verdict, confounding: Floats) -> Floats:
        """Each term's part in the score, once the outcome has had its say on the signs."""
        coefficients, at = np.zeros(len(self.sizes)), self.scored
        if verdict.weight:
            agreement = verdict.followed * sample.size * self.values * self._measured(sample)
            left = 1 / (1 + (confounding[at] / CONFOUNDED) ** 2)
            score = self._score(self.evidence + BY_OUTCOME * agreement, left)
            coefficients[at] = np.sign(verdict.followed) * verdict.weight * score
        return coefficients

    def _measured(self, sample: Sample) -> Floats:
        deviations = np.where(sample.varies, sample.deviations, 0)[self.scored]
        return np.asarray(sample.correlations[self.scored, 0] * deviations)

    @cached_property
    def _unaided_score(self) -> Floats:
        return self._score(self.evidence, 1)

    def _score(self, evidence: Floats, shares: Floats | int) -> Floats:
        """The coefficients of a score with a variance of 1."""
        score = self.precision @ (np.tanh(evidence) * self.values * shares)
        return np.asarray(score / np.sqrt(score @ self.covariance @ score + 1e-12))

    def _log_odds_by_size(self, sample: Sample) -> float:
        """The log Bayes factor from how well their sizes agree with the measured ones."""
        both = np.array([self.sizes[self.covers], np.sqrt(sample.z_squared[self.covers])])
        if both.shape[1] < 2 or (np.ptp(both, axis=1) < 1e-9).any():
            return 0
        ours, theirs = both - both.mean(axis=1, keepdims=True)
        lead = ours @ theirs / np.sqrt((ours @ ours) * (theirs @ theirs)) - USEFUL_AGREEMENT / 2
        return float(np.clip(both.shape[1] * USEFUL_AGREEMENT * lead, *_SIZE_LOG_ODDS))


def resized(effect_sizes: Floats, verdicts: Sequence[Verdict]) -> Floats:
    """Prior variance is added where much is expected, and is never taken from a term."""
    total = effect_sizes.sum() or 1
    for each in verdicts:
        squares = each.expectations.sizes**2
        share = SHARE_BY_SIZE * each.useful * total / (squares.sum() or 1)
        effect_sizes = effect_sizes + share * squares
    return effect_sizes


def leaning(
    reference: Reference,
    sample: Sample,
    log_signal: Floats,
    verdicts: Sequence[Verdict],
    confounding: Floats,
) -> Reference:
    """The reference model with the scores added, and its predictions as spread out as before.

    That lessens the part of every term that they leave out. So a term that the rows show to be
    real is raised in step with them, and keeps its part however little was expected of it.
    """
    terms, own = reference.terms, reference.coefficients
    spread = _spread(reference, own)
    by_chance = 2 * np.log(sample.terms.stands_for.sum())
    surprise = (sample.degrees * sample.z_squared[terms] - by_chance + OVERRULING_MARGIN) / 2
    is_real = expit(surprise + log_signal[terms] - np.median(log_signal))
    coefficients = own.copy()
    for each in verdicts:
        unexpected = (1 - each.expectations.sizes[terms].clip(max=1)) ** 2
        coefficients += (is_real * unexpected * each.weight / spread)[:, None] * own
        coefficients += each.expectations.coefficients(sample, each, confounding)[terms, None]
    return replace(reference, coefficients=coefficients * spread / _spread(reference, coefficients))


def _spread(reference: Reference, coefficients: Floats) -> float:
    return float(np.sqrt(np.vdot(coefficients, reference.covariance @ coefficients))) or 1


def _rescaled(values: Floats) -> Floats:
    n_leading = np.clip(np.count_nonzero(values) // 5, 1, MOST_LEADING)
    return np.asarray(values * USUAL_LEADING / (np.sort(np.abs(values))[-n_leading:].mean() or 1))


def _evidence_for_signs(
    source: Source, variables: NDArray[np.intp], directions: Floats, measured: Floats, size: float
) -> Floats:
    """Half the log odds that a higher term means more of what the source had in mind.

    A term that runs against the others that it should go with was probably misread. The share of
    those is learned on the way. This is a mean-field approximation, and uses no outcome.
    """
    loadings = source.loadings[variables]
    expected = (loadings @ loadings.T).clip(-0.7, 0.7).astype(float)
    np.fill_diagonal(expected, 0)
    # The others repeat one another, so together they say less than the sum of what each says.
    alone = np.vecdot(expected, expected)
    independence = alone / (alone + np.vecdot(expected @ expected.T, expected) + 1e-12)
    precision = BY_ANSWERS * independence / (1 / size + _PAIR_ERROR**2)
    coupling = precision[:, None] * expected * measured
    weights = np.abs(directions) * source.correlations[variables] ** 2
    weights /= weights.max() or 1
    before = directions * (-logit(source.misread) / 2)
    signs, signed, total = np.tanh(before), weights * np.sign(directions), weights.sum()
    for _ in range(_SIGN_ROUNDS):
        signs = (signs + np.tanh(before + coupling @ signs)) / 2
        seen = (total - signed @ signs) / 2
        misread = (seen + _MISREAD_WEIGHT * source.misread) / (total + _MISREAD_WEIGHT)
        before = directions * (-logit(min(misread, 0.5)) / 2)
    return np.asarray(before + coupling @ signs)
