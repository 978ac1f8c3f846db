"""Would a small adapter on the default encoder be worth shipping?

Each design is trained on the frozen vectors of some surveys, and judged with the guided method on a
survey that it never saw, each in turn. The bar is +0.004 mean AUROC at 100 rows and no loss at 200.
"""

import argparse
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from benchmarks.common import machine, print_table
from benchmarks.quality.protocol import SEEDS, SURVEYS, tasks
from benchmarks.wording_trials import FIGURES, figures, gains, means, survey_pairs
from cohortsift.wording import load_encoder

BAR = 0.004
#: Only works of the US government could go into an MIT package without doubt. Of the others, two
#: are under the GPL, NORC holds the copyright of one, and two have no verified licence.
POOLS = {"public domain": ("cfpb_wellbeing", "nhanes_2017"), "all other surveys": SURVEYS}

Adapter = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Survey:
    vectors: np.ndarray
    #: |Spearman ρ|, capped so that repeated questions do not dominate; NaN where unknown.
    strength: np.ndarray

    @classmethod
    def of(cls, name: str) -> "Survey":
        pairs = survey_pairs(name)
        strength = np.minimum(pairs.strength, 0.5).astype(np.float32)
        return cls(load_encoder().embed(pairs.texts), strength)


def linear(surveys: Sequence[Survey], decay: float = 0.03, steps: int = 25) -> Adapter:
    """A matrix near the identity, under which each question's cosines track its correlations."""
    identity = np.eye(surveys[0].vectors.shape[1], dtype=np.float32)
    shares = np.sqrt([len(each.vectors) for each in surveys], dtype=np.float32)
    matrix, momentum = identity, 0
    for _ in range(steps):
        ascents = [_ascent(each, matrix) for each in surveys]
        ascent = np.average(ascents, axis=0, weights=shares)
        momentum = 0.7 * momentum + ascent - decay * (matrix - identity)
        matrix = matrix + 4 * momentum
    return lambda vectors: vectors @ matrix


def _ascent(survey: Survey, matrix: np.ndarray) -> np.ndarray:
    """The gradient of the correlation between cosines and strengths, both centred by row."""

    def centred(pairs: np.ndarray) -> tuple[np.ndarray, np.floating]:
        pairs = np.where(np.isnan(survey.strength), np.nan, pairs)
        pairs = np.nan_to_num(pairs - np.nanmean(pairs, axis=1, keepdims=True))
        return pairs / np.linalg.norm(pairs), np.linalg.norm(pairs)

    mapped = survey.vectors @ matrix
    lengths = np.linalg.norm(mapped, axis=1, keepdims=True)
    unit = mapped / lengths
    (cosines, size), (wanted, _) = centred(unit @ unit.T), centred(survey.strength)
    by_cosine = (wanted - (cosines * wanted).sum() * cosines) / size
    by_unit = (by_cosine + by_cosine.T) @ unit
    return survey.vectors.T @ ((by_unit - unit * (by_unit * unit).sum(1, keepdims=True)) / lengths)


def connectedness(surveys: Sequence[Survey], weight: float = 0.15, ridge: float = 3) -> Adapter:
    """One more coordinate: how much a question, to judge by its wording, goes with all others."""
    X = np.vstack([each.vectors - each.vectors.mean(axis=0) for each in surveys])
    totals = [np.nanmean(each.strength, axis=1) for each in surveys]
    y = np.concatenate([(each - each.mean()) / each.std() for each in totals])
    slopes = np.linalg.solve(X.T @ X + ridge * np.eye(X.shape[1]), X.T @ y)
    slopes *= weight / (X @ slopes).std()
    offset = 1 - np.mean([(each.vectors @ slopes).mean() for each in surveys])
    return lambda vectors: np.c_[vectors, 0.7 * np.maximum(0, vectors @ slopes + offset)]


def neighbours(surveys: Sequence[Survey], factors: int = 16, temperature: float = 0.1) -> Adapter:
    """More coordinates: the factor loadings of the known questions that are worded most alike."""
    loadings = []
    for each in surveys:
        excess = np.nan_to_num(each.strength - np.nanmean(each.strength))
        np.fill_diagonal(excess, excess.max())
        values, axes = np.linalg.eigh(excess)
        loading = axes[:, -factors:] * np.sqrt(values[-factors:])
        loadings.append(loading / np.linalg.norm(loading, axis=1).mean())

    def adapt(vectors: np.ndarray) -> np.ndarray:
        nearness = [np.exp(vectors @ each.vectors.T / temperature) for each in surveys]
        total = sum(each.sum(axis=1, keepdims=True) for each in nearness)
        return np.hstack([vectors, np.hstack(list(map(np.matmul, nearness, loadings))) / total])

    return adapt


def combined(surveys: Sequence[Survey]) -> Adapter:
    mapped, extenders = linear(surveys), (connectedness(surveys), neighbours(surveys))

    def adapt(vectors: np.ndarray) -> np.ndarray:
        unit = mapped(vectors) / np.linalg.norm(mapped(vectors), axis=1, keepdims=True)
        return np.hstack([unit, *(each(vectors)[:, vectors.shape[1] :] for each in extenders)])

    return adapt


DESIGNS = (linear, connectedness, neighbours, combined)


def judged(design, training: Sequence[Survey], left_out: str, seeds: Sequence[int]) -> np.ndarray:
    plain = load_encoder()
    adapt = design(training) if design else lambda vectors: vectors
    return figures(tasks([left_out]), lambda texts: adapt(plain.embed(texts)), seeds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="toy sizes, to see that it runs")
    quick = parser.parse_args().quick
    left_out, seeds = (["help_baseline"], SEEDS[:1]) if quick else (SURVEYS, SEEDS)
    warnings.filterwarnings("ignore", ".* read only the start of")
    surveys = {name: Survey.of(name) for name in (["cfpb_wellbeing"] if quick else SURVEYS)}

    with Parallel(1 if quick else 2) as parallel:

        def in_turn(design, pool: Sequence[str]) -> np.ndarray:
            jobs = (
                delayed(judged)(
                    design, [surveys[s] for s in pool if s != name and s in surveys], name, seeds
                )
                for name in left_out
            )
            return np.vstack(parallel(jobs))

        plain = in_turn(None, ())
        rows = [("none", "", *means(plain), "")]
        for design in [combined] if quick else DESIGNS:
            for label, pool in POOLS.items():
                adapted = in_turn(design, pool)
                _, at_100, at_200 = (adapted - plain).mean(axis=0)
                verdict = "yes" if at_100 >= BAR and at_200 >= 0 else "no"
                rows.append((design.__name__, label, *gains(adapted, plain), verdict))
    print(f"Adapters on surveys left out: {len(plain)} tasks, {len(seeds)} seeds ({machine()}).")
    print("Gains over no adapter, ± a standard error over the tasks.")
    print_table(("Adapter", "Trained on", *FIGURES, "Meets the bar"), rows)


if __name__ == "__main__":
    main()
