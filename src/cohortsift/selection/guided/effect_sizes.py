"""How large each term's effect may be: its prior variance in the reference model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from cohortsift.selection.guided.sample import Sample
from cohortsift.selection.guided.terms import NORMAL_MEAN_SIZE
from cohortsift.stats.newton import Floats

#: Beyond this, a larger z² or expected signal counts for less: the term is plainly real, and
#: the reference model should be free to weigh it against the others.
PLAINLY_REAL = 10.0
#: The share of the outcome's variance that a strong cause typically explains.
STRONG_SHARE = 0.2
#: With more rows the search for strong causes errs less, so it goes further and counts for more.
#: The pairs below hold at these two sizes, and are interpolated between them.
SIZES = (200, 500)
#: The odds that one more strong cause exists, before looking.
STRONG_ODDS = (3.0, 15.0)
#: The weight of the strong causes in the mixture, where that of the weak effects is 1.
STRONG_WEIGHT = (0.5, 3.0)
#: A table is sparse if its terms' mean signal is below the first of these, and not from the second;
#: and likewise the other way for its number of terms. It is then searched as a large one is.
FAINT_SIGNAL, MANY_TERMS = (0.2, 0.35), (500, 1000)
#: A strong cause must stand out from this many times the signal expected of it.
STANDING_OUT = 3.0
MOST_STRONG = 10
#: A term that rests on few rows reorders few pairs of people, and its z is the least reliable.
MEAN_SIZE_POWER = 1.5
#: An answer is rare below the first share, and not from the second. The z of so few people, which
#: is far from normal, is half believed.
RARE_SHARES, FEW_PEOPLE = (0.03, 0.06), 5
#: With less residual variance than this, given the causes so far, a term is collinear with them.
_LEAST_NEW_VARIANCE = 0.05
#: Not answering becomes a term only beyond this z, in a step that finds a cause.
GAP_Z = 3.5
#: Clumping: the least z² of a lead variant, and the least r² of its proxies with it.
_LEAD_Z_SQUARED, _PROXY_R2 = 25, 0.3
MOST_PROXIES, _MOST_CLUMPS = 20, 5


class EffectSizes(NamedTuple):
    variances: Floats
    #: From 0 to 1: how plainly a few strong causes stand among many terms that say nothing.
    sparseness: float


class _Search(NamedTuple):
    as_cause: Floats
    chance_of_any: float


def effect_sizes(sample: Sample, log_signal: Floats, ld_weights: Floats) -> EffectSizes:
    """A mixture prior: many weak effects, as in most surveys, and a few strong causes."""
    terms, answers = sample.terms, sample.varies & ~sample.terms.is_gap
    favour = expit(log_signal - np.log(PLAINLY_REAL))
    favour /= np.median(favour[answers]) if answers.any() else 1
    odds, weight = (np.interp(sample.size, SIZES, each) for each in (STRONG_ODDS, STRONG_WEIGHT))
    search = _search(sample, log_signal, favour, odds)
    usual_signal = np.average(np.exp(log_signal), weights=terms.stands_for)
    sparseness = search.chance_of_any * np.interp(usual_signal, FAINT_SIGNAL, (1, 0))
    if sparseness := float(sparseness * np.interp(terms.stands_for.sum(), MANY_TERMS, (0, 1))):
        weight += sparseness * (STRONG_WEIGHT[1] - weight)
        if odds < STRONG_ODDS[1]:
            search = _search(
                sample, log_signal, favour, odds + sparseness * (STRONG_ODDS[1] - odds)
            )
    z_squared = sample.z_squared / np.sqrt(1 + sample.z_squared / PLAINLY_REAL)
    weak = expit(log_signal) ** 2 * z_squared * favour * answers * ld_weights
    mixture = weak + weight * search.as_cause
    return EffectSizes(mixture * _for_rarity(sample), sparseness)


def _for_rarity(sample: Sample) -> Floats:
    """A term that rests on few rows counts for less, until its own evidence outweighs that."""
    sizes, variances = sample.terms.mean_size, np.where(sample.varies, sample.deviations, 1) ** 2
    share = (sizes * NORMAL_MEAN_SIZE) ** 2 / (4 * variances)  # Exact for an indicator: p (1 − p).
    people = sample.size * share
    is_real = sample.z_squared**2 / (sample.z_squared**2 + PLAINLY_REAL**2)
    trusted = is_real * people / (people + FEW_PEOPLE) * np.interp(share, RARE_SHARES, (1, 0))
    # Dividing by the variance undoes the widened scale of a rare answer.
    return np.asarray(sizes ** (MEAN_SIZE_POWER * (1 - trusted)) / variances**trusted)


def _search(sample: Sample, log_signal: Floats, favour: Floats, odds_of_one: float) -> _Search:
    """Each term's z², times the chance that it is the next strong cause, summed over a search.

    It is forward selection: each step conditions on the causes so far, which may mask others.
    """
    total = np.zeros(len(log_signal))
    if not sample.varies.any():
        return _Search(total, 0)
    signal = np.exp(log_signal)
    odds = np.where(sample.varies, signal * favour, 0)
    odds *= odds_of_one / (odds * sample.terms.stands_for).sum()
    log_odds = np.log(np.maximum(odds, 1e-300))
    ordinary = 1 + STANDING_OUT * signal
    strong = ordinary + STRONG_SHARE * sample.size / sample.degrees

    correlations, new = sample.correlations.copy(), sample.varies.astype(float)
    found, is_answer = np.empty((MOST_STRONG, len(signal))), ~sample.terms.is_gap
    unexplained, chance_of_any = float(sample.degrees), 0.0
    steepness = sample.degrees / 2 * (1 / ordinary - 1 / strong)
    log_odds -= sample.degrees / 2 * np.log(strong / ordinary)
    for step in range(MOST_STRONG):
        open_ = new > _LEAST_NEW_VARIANCE
        explains = np.vecdot(correlations, correlations) / np.where(open_, new, np.inf)
        z_squared = -sample.size * np.log(np.maximum(1 - explains / unexplained, 1e-3))
        log_chances = np.where(open_, log_odds + steepness * z_squared, -np.inf)
        chances = np.exp(log_chances - (highest := max(log_chances.max(), 0)))
        chances /= chances.sum() + np.exp(-highest)  # Beside the chance that there is none.
        best, convincing = int(chances.argmax()), chances.sum() > 0.5
        counts = is_answer | (z_squared > GAP_Z**2) if convincing else is_answer
        total += chances * z_squared * counts
        unexplained -= explains[best]
        if not step:
            chance_of_any = chances.sum()
        if not convincing or unexplained < _LEAST_NEW_VARIANCE or step + 1 == MOST_STRONG:
            break
        beyond = sample.correlations_with(best) - found[:step, best] @ found[:step]
        found[step] = row = beyond / np.sqrt(new[best])
        correlations -= row[:, None] * (correlations[best] / np.sqrt(new[best]))
        new -= row**2
    return _Search(total, chance_of_any)


def ld_weights_of(sample: Sample, is_variant: NDArray[np.bool_]) -> Floats:
    """Weights for linkage disequilibrium (LD), so that one long haplotype cannot hide other loci.

    Correlated questions keep their full weight, as each measures more of their common trait.
    """
    ld_weights, left = np.ones(len(is_variant)), sample.z_squared * is_variant
    for _ in range(_MOST_CLUMPS):
        if left.max() < _LEAD_Z_SQUARED:
            break
        lead = int(left.argmax())
        proxies = (left > 0) & (sample.correlations_with(lead) ** 2 > _PROXY_R2)
        ld_weights[proxies] = min(1, MOST_PROXIES / sample.terms.stands_for[proxies].sum())
        ld_weights[lead], left[proxies] = 1, 0
    return ld_weights
