"""How far to trust each opinion, and from that, how much signal to expect of each term."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from cohortsift.selection.guided.opinions import Opinion
from cohortsift.selection.guided.sample import Sample
from cohortsift.stats.newton import Floats, warn_unconverged

#: The mean and deviation of the trust in a useless opinion, a useful one, and any other.
KINDS_OF_OPINION = np.array([(0, 0.1), (0.55, 0.15), (0, 1)])
CHANCE_OF_OTHER = 0.05
#: A variable's expected signal is shared among its terms, by this power of their number.
SHARING = 0.5
_BASELINE_PRECISION = 0.1
#: On pure noise, Fisher scoring can swing about the answer for good. Shorter steps settle it.
_SHARES_OF_STEP = (1,) * 100 + (0.25,) * 200


@dataclass(frozen=True)
class Trust:
    #: For each opinion: the rise in log signal for each standard deviation of its score.
    measured: Floats
    standard_errors: Floats
    #: The measured trust, weighed against what is usual for such an opinion.
    applied: Floats
    #: For each term: the log of the variance that its true association adds to z.
    log_signal: Floats


def learn_trust(
    sample: Sample, opinions: Sequence[Opinion], is_variant: NDArray[np.bool_], ld_weights: Floats
) -> Trust:
    """Fit z ~ N(0, 1 + signal), with the log signal linear in the opinions."""
    terms, n_opinions = sample.terms, len(opinions)
    judged = sample.varies & ~terms.is_gap
    # Genotypes, and terms that an opinion passes over, get a baseline of their own.
    kinds = [is_variant, *(~opinion.covers for opinion in opinions)]
    kinds = [kind for kind in kinds if kind[judged].any() and not kind[judged].all()]
    design = np.column_stack([*(each.scores for each in opinions), *kinds, np.ones(len(judged))])
    offset = np.log(np.maximum(terms.answered, 0.01) / terms.breadth**SHARING)[terms.variable]

    fitted, covariance = _fisher_scoring(
        design[judged],
        offset[judged],
        sample.z_squared[judged],
        sample.degrees * (terms.stands_for * ld_weights)[judged],
    )
    reliability = expit(design @ fitted + offset) * judged
    widening = np.sqrt([_design_effect(opinion, reliability) for opinion in opinions])
    own = covariance[:n_opinions, :n_opinions]
    errors = own * np.outer(widening, widening)

    measured = fitted[:n_opinions]
    applied = _posterior_means(measured, errors, [opinion.chance for opinion in opinions])
    settled = fitted + covariance[:, :n_opinions] @ np.linalg.solve(own, applied - measured)
    return Trust(measured, np.sqrt(np.diag(errors)), applied, design @ settled + offset)


def _fisher_scoring(
    design: Floats, offset: Floats, z_squared: Floats, degrees: Floats
) -> tuple[Floats, NDArray[np.floating]]:
    """The estimates under weak priors, and their covariance if the z were independent."""
    precision = np.diag([*np.ones(design.shape[1] - 1), _BASELINE_PRECISION])
    fitted = np.zeros(design.shape[1])
    for share in _SHARES_OF_STEP:
        reliability = expit(design @ fitted + offset)
        residual = reliability * (z_squared * (1 - reliability) - 1)
        gradient = design.T @ (degrees / 2 * residual) - precision @ fitted
        information = (design.T * (degrees / 2 * reliability**2)) @ design + precision
        step = np.linalg.solve(information, gradient)
        # Short steps, as a lone strong term makes full ones overshoot to and fro.
        fitted += share * step / (1 + np.abs(design @ step).max(initial=0))
        if np.abs(step).max() < 1e-3:
            break
    else:
        warn_unconverged("the guided method's trust in its opinions")
    return fitted, np.linalg.inv(information)


def _design_effect(opinion: Opinion, reliability: Floats) -> float:
    """The design effect: by how much correlated terms raise the variance of a trust.

    The squares of two z correlate as the square of their terms' correlation.
    """
    reliability = reliability * opinion.covers
    if np.count_nonzero(reliability) < 2:
        return 1
    centred = opinion.scores - np.average(opinion.scores, weights=reliability**2)
    influence = reliability * centred
    probed = influence[opinion.probed]
    overlap = (
        probed @ opinion.overlaps @ probed * (np.count_nonzero(reliability) / len(probed)) ** 2
    )
    return 1 + float(overlap / (influence @ influence)) if overlap > 0 else 1


def _posterior_means(
    measured: Floats, errors: NDArray[np.floating], chances: Sequence[float]
) -> Floats:
    """Each is conditional on the others, so that opinions that agree do not count twice."""
    precision = np.linalg.inv(errors)
    means, variances = KINDS_OF_OPINION[:, 0], KINDS_OF_OPINION[:, 1] ** 2
    applied = measured.copy()
    for _ in range(1 if len(measured) == 1 else 20):
        for i, chance in enumerate(chances):
            noise = 1 / precision[i, i]
            seen = applied[i] + noise * precision[i] @ (measured - applied)
            spread = variances + noise
            before = np.log([1 - chance, chance, CHANCE_OF_OTHER])
            after = softmax(before - ((seen - means) ** 2 / spread + np.log(spread)) / 2)
            applied[i] = after @ (means + variances / spread * (seen - means))
    return applied
