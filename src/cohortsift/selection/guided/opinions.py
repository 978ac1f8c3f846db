"""Prior opinions on which variables matter: scores that do not depend on the outcome's values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import InputError, listing
from cohortsift.selection.guided.sample import Sample
from cohortsift.stats.newton import Floats
from cohortsift.wording import Similarity

WORDING = "wording"
#: A trust cannot be learned from fewer variables than this.
FEWEST_VARIABLES = 10
#: How far the directions that many questions share are played down.
WHITENING = 0.1
#: The chance that an opinion is useful, before the outcome is seen.
CHANCE_IF_COHERENT, CHANCE_IF_NOT, CHANCE_OF_PRIORS = 0.9, 0.1, 0.5
_MOST_PROBED = 400
_FARTHEST_SCORE = 5
#: From the positions of some questions to the cosine of each two.
Likeness = Callable[[NDArray[np.intp]], Floats]


@dataclass(frozen=True)
class Opinion:
    name: str
    #: For each term: standardised, and 0 where the opinion is silent.
    scores: Floats
    #: The terms that it speaks of.
    covers: NDArray[np.bool_]
    #: The chance that it is useful, before the outcome is seen.
    chance: float
    #: An even sample of the covered terms, and their correlations.
    probed: NDArray[np.intp]
    correlation: Floats

    @cached_property
    def overlaps(self) -> Floats:
        """For each two of those: their squared correlation, beyond the mean of all pairs.

        Influences sum to about 0, so the level common to all pairs would only add noise.
        """
        shared, pairs = self.correlation**2, ~np.eye(len(self.probed), dtype=bool)
        return np.asarray((shared - shared[pairs].mean()) * pairs, float)


def by_name(given: Any, names: Sequence[str], role: str) -> dict[str, Any]:
    """A mapping or Series keyed by variable, or a sequence with an entry for each."""
    if isinstance(given, Mapping | pd.Series):
        return {str(name): value for name, value in given.items()}
    if np.ndim(given) != 1 or len(given) != len(names):
        raise InputError(
            f"{role} must map the variables' names to values, or have one entry for each of the "
            f"{len(names):,} variables."
        )
    return dict(zip(names, given, strict=True))


def named_priors(priors: Any, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The user's scores by opinion and variable. A lone opinion is called "prior"."""
    if priors is None:
        return {}
    several = isinstance(priors, pd.DataFrame) or (
        isinstance(priors, Mapping)
        and all(isinstance(each, Mapping) or np.ndim(each) for each in priors.values())
    )
    opinions = priors.items() if several else [("prior", priors)]
    named = {str(name): by_name(scores, names, "priors") for name, scores in opinions}
    if WORDING in named:
        raise InputError(f'The name "{WORDING}" is taken. Give that set of priors another name.')
    return named


def prior_opinion(
    name: str, given: Mapping[str, Any], names: Sequence[str], sample: Sample
) -> Opinion | None:
    wanted = "a number, higher for a likelier predictor"
    scores = numbers_for(names, given, f'priors "{name}"', wanted)
    if not _can_be_judged(f'score in the priors "{name}"', scores):
        return None
    return opinion_of(name, scores, sample)


def numbers_for(names: Sequence[str], given: Mapping[str, Any], what: str, wanted: str) -> Floats:
    """NaN where none is given."""
    cells = pd.Series([given.get(each) for each in names], index=names, dtype=object)
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if (faulty := cells.notna() & ~np.isfinite(numbers)).any():
        raise InputError(
            f"The {what} are not finite numbers for {listing(cells.index[faulty])}. "
            f"Give {wanted}, or leave the variable out."
        )
    return np.asarray(numbers)


def wording_opinion(similarity: Similarity, sample: Sample) -> Opinion | None:
    if not _can_be_judged("wording", similarity.relevance):
        return None
    scores = np.full(len(similarity.has_text), np.nan)
    likeness_of, scores[similarity.has_text] = _cosines(similarity)
    if (opinion := opinion_of(WORDING, scores, sample)) is None:
        return None
    variables, firsts = np.unique(sample.terms.variable[opinion.probed], return_index=True)
    rows = np.cumsum(similarity.has_text)[variables] - 1
    coherence = coherence_of(likeness_of(rows), np.abs(opinion.correlation[firsts][:, firsts]))
    chance = np.interp(coherence, [2, 4], [CHANCE_IF_NOT, CHANCE_IF_COHERENT])
    return replace(opinion, chance=float(chance))


def _can_be_judged(what: str, scores: Floats) -> bool:
    given = scores[~np.isnan(scores)]
    if len(given) < FEWEST_VARIABLES:
        # The table of concepts may still be matched by the wording.
        unused = "Its likeness to the outcome's" if what == WORDING else "It"
        checks.warn(
            "opinion-unused",
            f"Fewer than {FEWEST_VARIABLES} variables have a {what}, too few to learn how far to "
            f"trust it. {unused} was not used.",
        )
        return False
    if given.min() == given.max():
        checks.warn(
            "opinion-unused",
            f"The {what} is identical for all variables that have one, so it was not used.",
        )
        return False
    return True


def opinion_of(name: str, scores: Floats, sample: Sample) -> Opinion | None:
    """From a score a variable, or NaN. None if the scores tell no varying terms apart."""
    scores = scores[sample.terms.variable]
    covers = ~np.isnan(scores) & sample.varies
    judged = np.flatnonzero(covers & ~sample.terms.is_gap)
    if len(judged) < 2 or np.ptp(scores[judged]) <= 1e-9 * np.abs(scores[judged]).max():
        return None
    scores = np.where(covers, (scores - scores[judged].mean()) / scores[judged].std(), 0)
    ranks = np.linspace(0, len(judged) - 1, min(len(judged), _MOST_PROBED)).round().astype(int)
    probed = judged[np.argsort(scores[judged], kind="stable")[ranks]]
    scores = scores.clip(-_FARTHEST_SCORE, _FARTHEST_SCORE)
    return Opinion(name, scores, covers, CHANCE_OF_PRIORS, probed, sample.correlation(probed))


def _cosines(similarity: Similarity) -> tuple[Likeness, Floats]:
    """The questions' likeness to each other, and to the outcome."""
    vectors = np.vstack([similarity.outcome_vectors.mean(axis=0), similarity.text_vectors])
    return _cached_cosines(vectors.tobytes(), vectors.dtype, len(vectors))


@lru_cache(maxsize=1)
def _cached_cosines(stored: bytes, dtype: np.dtype[Any], count: int) -> tuple[Likeness, Floats]:
    """Kept, since every fold and resample of a study has the same questions."""
    vectors = np.frombuffer(stored, dtype).reshape(count, -1)
    centred = vectors - vectors[1:].mean(axis=0, dtype=float)
    units, relevance = _unit(centred[1:]), _whitened_cosines(centred[1:], centred[0])
    if len(units) > 2 * _MOST_PROBED:
        return lambda rows: (some := units[rows]) @ some.T, relevance
    likeness = units @ units.T
    return lambda rows: likeness[rows][:, rows], relevance


def _whitened_cosines(questions: Floats, outcome: Floats) -> Floats:
    """Cosines with the outcome, after partial whitening by the questions' own covariance."""
    scatter = questions.T @ questions
    metric = np.eye(len(scatter)) + WHITENING * scatter / np.diag(scatter).mean()
    root = np.linalg.cholesky(metric)
    whitened = np.linalg.solve(root, np.vstack([outcome, questions]).T).T.astype(float, copy=False)
    likeness: Floats = _unit(whitened[1:]) @ whitened[0]
    return likeness


def _unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return units


def coherence_of(likeness: Floats, association: Floats) -> float:
    """A Mantel statistic, as a z: whether questions that are scored alike are answered alike.

    It is near 0 if the opinion belongs to other columns, or means nothing.
    """
    if (n := len(likeness)) < 4:
        return 0
    scored, answered = _u_centred(likeness), _u_centred(association)
    scale = np.linalg.norm(scored) * np.linalg.norm(answered)
    n_free_pairs = n * (n - 3) / 2
    return float(np.sum(scored * answered) / scale * np.sqrt(n_free_pairs)) if scale > 1e-9 else 0


def _u_centred(likeness: Floats) -> Floats:
    """U-centring: each pair's value less the main effects of its two members."""
    n = len(likeness)
    totals = likeness.sum(axis=0) - np.diag(likeness)
    effects: Floats = likeness - (totals[:, None] + totals - totals.sum() / (n - 1)) / (n - 2)
    np.fill_diagonal(effects, 0)
    return effects
