"""Expected correlations, as sizes for the effects and as a centre for the reference model.

An expectation is taken as a noisy reading of a variable's true correlation with the outcome. The
rows say how noisy, which signs are wrong, and whether to follow the expectations at all.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, logsumexp, softmax

from cohortsift.cohort import Table
from cohortsift.selection.guided.effect_sizes import MEAN_SIZE_POWER
from cohortsift.selection.guided.opinions import (
    CHANCE_OF_PRIORS,
    FEWEST_VARIABLES,
    Opinion,
    coherence_of,
    opinion_of,
)
from cohortsift.selection.guided.projection import Reference
from cohortsift.selection.guided.sample import Sample
from cohortsift.selection.guided.trust import Trust
from cohortsift.stats.newton import Floats

#: Only their pattern counts: the largest fifth, and at most so many, are scaled to this mean.
MOST_LEADING, USUAL_LEADING = 20, 0.25
#: The mean and deviation of the trust in their sizes, if they are useless and if they are useful.
TRUST_IF_USELESS, TRUST_IF_USEFUL = (0, 0.1), (0.45, 0.2)
#: The prior chance that their sizes are useful, if they are incoherent and if they are coherent.
CHANCES_OF_SIZES = (0.15, 0.95)
#: Among so few variables, even sound expectations show no coherence; among so many, they do.
_TOO_FEW_TO_COHERE = (20, 60)
#: How much of the prior variance follows their sizes, if they are useful.
SHARE_BY_SIZE = 0.55
#: A prior that is centred on them has this many times the variance.
WIDENING = 1.6
#: The z of their agreement with the rows: its chance, mean and variance if they are right, if they
#: are all reversed, and if only their sizes mean anything. The last is also that of useless ones.
AGREEMENTS = np.array([(0.7, 2.5, 3), (0.1, -2.5, 3), (0.2, 0, 1.2)])
_AGREEMENT_RIDGE = 3
#: How much of the true pattern they reflect, each with its chance; and how much noise they have.
FIDELITIES, NOISES = {1: 0.6, 0.5: 0.3, 0: 0.1}, (0.03, 0.06, 0.12)
#: Even the best are partly wrong in a way that is shared by correlated variables.
SHARED_ERROR = 0.03
#: Their errors are not as independent as assumed, so the likelihood is tempered.
TEMPERING, SIGN_TEMPERING = 0.5, 0.7
#: The usual share of misread signs, and the weight of that belief in strong variables.
USUAL_MISREAD, MISREAD_WEIGHT = 0.03, 2
_SIGN_NOISE, _SIGN_SHARED_ERROR, _SIGN_ROUNDS = 0.06, 0.2, 15
#: All signs are taken to be reversed when the evidence for that passes this.
_REVERSED = 2.5
#: They may hold about this many times the confounding that was adjusted away.
CONFOUNDING = 2.0


@dataclass(frozen=True)
class Expectations:
    """Each array has an entry a term."""

    #: The expected correlation with the term itself, rescaled; 0 where there is none.
    values: Floats
    covers: NDArray[np.bool_]
    #: Where the sign means something.
    signed: NDArray[np.bool_]
    #: Their sizes, to be weighed beside the other opinions, as the last of them.
    opinion: Opinion | None

    @classmethod
    def of(cls, given: Floats, table: Table, sample: Sample) -> Self:
        """``given`` has an entry a variable, or NaN. Nothing here depends on the outcome."""
        terms, sizes = sample.terms, np.sort(np.abs(given[~np.isnan(given)]))
        n_leading = np.clip(len(sizes) // 5, 1, MOST_LEADING)
        given = given * USUAL_LEADING / sizes[-n_leading:].mean()
        covers = ~np.isnan(given[terms.variable]) & ~terms.is_gap
        direction = terms.direction * table.has_order[terms.variable]
        signed = covers & (direction != 0) & (sample.outcome.n_scores == 1)
        values = np.where(covers, given[terms.variable] * np.where(signed, direction, 1), 0)
        return cls(values, covers, signed, _size_opinion(np.abs(given), sample))

    def log_odds(self, trust: Trust) -> float:
        """That they are useful, as far as their sizes show."""
        if self.opinion is None:
            return float(logit(CHANCE_OF_PRIORS))
        means, deviations = np.transpose([TRUST_IF_USELESS, TRUST_IF_USEFUL])
        misfits = (trust.measured[-1] - means) ** 2 / (
            trust.standard_errors[-1] ** 2 + deviations**2
        )
        return float(logit(self.opinion.chance) + (misfits[0] - misfits[1]) / 2)

    def resized(self, sample: Sample, effect_sizes: Floats, log_odds: float) -> Floats:
        """Part of the covered terms' prior variance is shared out anew among them."""
        expected = self.values**2 * sample.terms.mean_size**MEAN_SIZE_POWER * sample.varies
        if not expected.any():
            return effect_sizes
        moved = SHARE_BY_SIZE * expit(log_odds) * effect_sizes * self.covers
        return np.asarray(effect_sizes - moved + moved.sum() * expected / expected.sum())

    def recentred(
        self, sample: Sample, reference: Reference, log_odds: float, confounding: Floats
    ) -> tuple[Floats, float]:
        """The reference model's coefficients, and how far they follow the expected signs.

        That is from 0 to 1, and negative if they are followed in reverse. ``confounding`` is how
        much each term's correlation was changed by adjusting for the confounders.
        """
        at = np.flatnonzero((self.signed & sample.varies)[reference.terms])
        terms = reference.terms[at]
        if not self.values[terms].any():
            return reference.coefficients, 0
        expected = self.values[terms] * sample.deviations[terms]
        shifts = CONFOUNDING * confounding[terms] * sample.deviations[terms]
        posterior = _Posterior.of(reference, at, sample.size, shifts)
        use = expit(log_odds + _agreement(sample, reference, at, expected))
        signs, overall = _likely_signs(posterior, expected)
        unsure = (1 - signs**2) * expected**2
        change, faithful = _change(posterior, signs * expected, unsure)
        followed = faithful * posterior.coefficients + change
        coefficients = (1 - use * faithful) * reference.coefficients + use * followed[:, None]
        return coefficients, float(overall * use * faithful)


class _Posterior(NamedTuple):
    """Given the rows alone: the posterior of the true covariances, which expectations estimate."""

    coefficients: Floats
    means: Floats
    #: Their covariance before and after the rows are seen.
    before: Floats
    after: Floats
    #: Their covariance with the coefficients.
    with_coefficients: Floats
    #: The covariance of the errors that come of not having been adjusted for confounders.
    unadjusted: Floats

    @classmethod
    def of(cls, reference: Reference, at: NDArray[np.intp], size: float, shifts: Floats) -> Self:
        root = np.sqrt(WIDENING * reference.variances)[:, None]
        precision = size * root * reference.covariance * root.T + np.eye(len(root))
        variance = root * np.linalg.inv(precision) * root.T
        coefficients = size * variance @ reference.with_outcome[:, 0]
        rows = reference.covariance[at]
        cross = rows @ variance
        before = (rows * root.T**2) @ rows.T
        after, unadjusted = cross @ rows.T, np.outer(shifts, shifts)
        return cls(coefficients, rows @ coefficients, before, after, cross, unadjusted)


def _agreement(
    sample: Sample, reference: Reference, at: NDArray[np.intp], expected: Floats
) -> float:
    """The log Bayes factor that they are useful, from how well they predict these rows alone."""
    ridged = reference.covariance[np.ix_(at, at)] + _AGREEMENT_RIDGE * np.eye(len(at))
    weights = np.linalg.solve(ridged, expected)
    terms = reference.terms[at]
    scores = sample.terms.values[:, terms] @ weights - sample.means[terms] @ weights
    spread = np.sqrt(sample.weights @ scores**2 / sample.size)
    z = weights @ reference.with_outcome[at, 0] / max(spread, 1e-12)
    chances, means, variances = AGREEMENTS.T
    densities = -((z - means) ** 2 / variances + np.log(variances)) / 2
    return float(logsumexp(densities, b=chances) - densities[-1])


def _likely_signs(posterior: _Posterior, expected: Floats) -> tuple[Floats, int]:
    """The mean of each sign's correction, from 1 to −1; and whether most are right or reversed.

    A sign is judged by the rows, and by the expectations for the variables that it goes with. The
    share that were misread is learned on the way. This is a mean-field approximation.
    """
    errors = _SIGN_SHARED_ERROR * posterior.before + _SIGN_NOISE**2 * np.eye(len(expected))
    precision = np.linalg.inv(posterior.after + posterior.unadjusted + errors)
    pull, coupling = precision @ posterior.means, precision - np.diag(np.diag(precision))
    overall = 1 if expected @ pull > -_REVERSED else -1
    signs, misread = np.full(len(expected), float(overall)), USUAL_MISREAD
    weights = expected**2 / np.max(expected**2)
    for _ in range(_SIGN_ROUNDS):
        evidence = expected * (pull - coupling @ (signs * expected))
        signs = (signs + np.tanh(SIGN_TEMPERING * evidence - overall * logit(misread) / 2)) / 2
        seen = weights @ (1 - overall * signs) / 2
        misread = (seen + MISREAD_WEIGHT * USUAL_MISREAD) / (weights.sum() + MISREAD_WEIGHT)
    return signs, overall


def _change(posterior: _Posterior, expected: Floats, unsure: Floats) -> tuple[Floats, float]:
    """What they add to the coefficients, and the chance that they reflect the truth at all."""
    log_chances, changes = [], []
    for (fidelity, chance), noise in product(FIDELITIES.items(), NOISES):
        covariance = fidelity**2 * (posterior.after + posterior.unadjusted)
        covariance += np.diag(noise**2 + unsure)
        covariance += (1 - fidelity**2 + SHARED_ERROR) * posterior.before
        residual = expected - fidelity * posterior.means
        weighted = np.linalg.solve(covariance, residual)
        misfit = residual @ weighted + np.linalg.slogdet(covariance)[1]
        log_chances.append(np.log(chance) - TEMPERING * misfit / 2)
        changes.append(fidelity * weighted)
    chances = softmax(log_chances)
    faithful = chances @ np.repeat(np.array(list(FIDELITIES)) > 0, len(NOISES))
    return chances @ np.array(changes) @ posterior.with_coefficients, float(faithful)


def _size_opinion(sizes: Floats, sample: Sample) -> Opinion | None:
    """The expected strengths as an opinion. Sound ones are similar for correlated variables."""
    n_given = np.count_nonzero(~np.isnan(sizes))
    if n_given < FEWEST_VARIABLES or not (opinion := opinion_of("expected sizes", sizes, sample)):
        return None
    firsts = np.unique(sample.terms.variable[opinion.probed], return_index=True)[1]
    scores = opinion.scores[opinion.probed[firsts]]
    likeness = -np.abs(scores[:, None] - scores)
    coherence = coherence_of(likeness, opinion.correlation[np.ix_(firsts, firsts)] ** 2)
    doubtful = np.interp(n_given, _TOO_FEW_TO_COHERE, [CHANCE_OF_PRIORS, CHANCES_OF_SIZES[0]])
    chance = np.interp(coherence, [2, 4], [doubtful, CHANCES_OF_SIZES[1]])
    return replace(opinion, chance=float(chance))
