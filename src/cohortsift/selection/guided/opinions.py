"""Opinions on which variables matter that owe nothing to the outcome's values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import InputError, listing
from cohortsift.selection.guided.sample import Sample
from cohortsift.selection.guided.terms import Floats
from cohortsift.wording import Similarity

WORDING, EXPECTED_SIZES = "wording", "expected sizes"
#: A trust cannot be learned from fewer variables than this.
FEWEST_VARIABLES = 10
#: How far the directions that many questions share are played down.
WHITENING = 0.1
#: The chance that an opinion is useful, before the outcome is seen.
CHANCE_IF_COHERENT, CHANCE_IF_NOT, CHANCE_OF_PRIORS = 0.9, 0.1, 0.5
CHANCES_OF_SIZES = (0.15, 0.95)
#: Among so few variables, even sound expectations show no coherence; among so many, they do.
_TOO_FEW_TO_COHERE = (20, 60)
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
    #: A spread of the covered terms, and their correlations, which stand for those of all.
    probed: NDArray[np.intp]
    correlation: Floats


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
    spread = _spread(scores, sample)
    return spread and Opinion(name, *spread[:2], CHANCE_OF_PRIORS, *spread[2:])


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


def size_opinion(sizes: Floats, sample: Sample) -> Opinion | None:
    """Expected strengths. Sound ones are alike for variables that are answered alike."""
    n_given = np.count_nonzero(~np.isnan(sizes))
    if n_given < FEWEST_VARIABLES or (spread := _spread(sizes, sample)) is None:
        return None
    standardised, covers, probed, correlation = spread
    firsts = np.unique(sample.terms.variable[probed], return_index=True)[1]
    scores = standardised[probed[firsts]]
    likeness = -np.abs(scores[:, None] - scores)
    coherence = _coherence(likeness, correlation[np.ix_(firsts, firsts)] ** 2)
    doubtful = np.interp(n_given, _TOO_FEW_TO_COHERE, [CHANCE_OF_PRIORS, CHANCES_OF_SIZES[0]])
    chance = np.interp(coherence, [2, 4], [doubtful, CHANCES_OF_SIZES[1]])
    return Opinion(EXPECTED_SIZES, standardised, covers, float(chance), probed, correlation)


def wording_opinion(similarity: Similarity, sample: Sample) -> Opinion | None:
    if not _can_be_judged("wording", similarity.relevance):
        return None
    scores = np.full(len(similarity.has_text), np.nan)
    likeness_of, scores[similarity.has_text] = _meanings(similarity)
    if (spread := _spread(scores, sample)) is None:
        return None
    standardised, covers, probed, correlation = spread
    variables, firsts = np.unique(sample.terms.variable[probed], return_index=True)
    rows = np.cumsum(similarity.has_text)[variables] - 1
    coherence = _coherence(likeness_of(rows), np.abs(correlation[firsts][:, firsts]))
    chance = np.interp(coherence, [2, 4], [CHANCE_IF_NOT, CHANCE_IF_COHERENT])
    return Opinion(WORDING, standardised, covers, float(chance), probed, correlation)


def _can_be_judged(what: str, scores: Floats) -> bool:
    given = scores[~np.isnan(scores)]
    if len(given) < FEWEST_VARIABLES:
        checks.warn(
            "opinion-unused",
            f"Fewer than {FEWEST_VARIABLES} variables have a {what}, too few to learn how far to "
            "trust it. It was not used.",
        )
        return False
    if given.min() == given.max():
        checks.warn(
            "opinion-unused",
            f"The {what} is identical for all variables that have one, so it was not used.",
        )
        return False
    return True


def _spread(
    scores: Floats, sample: Sample
) -> tuple[Floats, NDArray[np.bool_], NDArray[np.intp], Floats] | None:
    """From a score a variable to an opinion's arrays; None if they tell no varying terms apart."""
    scores = scores[sample.terms.variable]
    covers = ~np.isnan(scores) & sample.varies
    judged = np.flatnonzero(covers & ~sample.terms.is_gap)
    if len(judged) < 2 or np.ptp(scores[judged]) <= 1e-9 * np.abs(scores[judged]).max():
        return None
    scores = np.where(covers, (scores - scores[judged].mean()) / scores[judged].std(), 0)
    ranks = np.linspace(0, len(judged) - 1, min(len(judged), _MOST_PROBED)).round().astype(int)
    probed = judged[np.argsort(scores[judged], kind="stable")[ranks]]
    scores = scores.clip(-_FARTHEST_SCORE, _FARTHEST_SCORE)
    return scores, covers, probed, sample.correlation(probed)


def _meanings(similarity: Similarity) -> tuple[Likeness, Floats]:
    """The questions' likeness to each other, and to the outcome."""
    vectors = np.vstack([similarity.outcome_vectors.mean(axis=0), similarity.text_vectors])
    return _meanings_of(vectors.tobytes(), vectors.dtype, len(vectors))


@lru_cache(maxsize=1)
def _meanings_of(stored: bytes, dtype: np.dtype[Any], count: int) -> tuple[Likeness, Floats]:
    """Kept, since every fold and resample of a study has the same questions."""
    vectors = np.frombuffer(stored, dtype).reshape(count, -1)
    centred = vectors - vectors[1:].mean(axis=0, dtype=float)
    units, relevance = _unit(centred[1:]), _contrast(centred[1:], centred[0])
    if len(units) > 2 * _MOST_PROBED:
        return lambda rows: (some := units[rows]) @ some.T, relevance
    likeness = units @ units.T
    return lambda rows: likeness[rows][:, rows], relevance


def _contrast(questions: Floats, outcome: Floats) -> Floats:
    """Likeness to the outcome, in what sets a question apart from the survey's others."""
    scatter = questions.T @ questions
    metric = np.eye(len(scatter)) + WHITENING * scatter / np.diag(scatter).mean()
    root = np.linalg.cholesky(metric)
    whitened = np.linalg.solve(root, np.vstack([outcome, questions]).T).T.astype(float, copy=False)
    likeness: Floats = _unit(whitened[1:]) @ whitened[0]
    return likeness


def _unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return units


def _coherence(likeness: Floats, association: Floats) -> float:
    """Whether questions thought alike are answered alike, in standard errors above chance.

    It is near 0 if the opinion belongs to other columns, or means nothing.
    """
    if (n := len(likeness)) < 4:
        return 0
    thought, answered = _pair_effects(likeness), _pair_effects(association)
    scale = np.linalg.norm(thought) * np.linalg.norm(answered)
    n_free_pairs = n * (n - 3) / 2
    return float(np.sum(thought * answered) / scale * np.sqrt(n_free_pairs)) if scale > 1e-9 else 0


def _pair_effects(likeness: Floats) -> Floats:
    """What is particular to each pair, after what each of the two has with everything."""
    n = len(likeness)
    totals = likeness.sum(axis=0) - np.diag(likeness)
    effects: Floats = likeness - (totals[:, None] + totals - totals.sum() / (n - 1)) / (n - 2)
    np.fill_diagonal(effects, 0)
    return effects
