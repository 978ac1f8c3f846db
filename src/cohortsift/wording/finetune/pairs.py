"""Learning from pairs of texts that people have scored for similarity."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cohortsift.errors import InputError, counted
from cohortsift.wording.finetune.held_out import FEWEST_PAIRS, Batch, Evaluation, is_held_out

_EPOCHS = 2
#: Pairs are sorted by length within this many batches, so that little of a batch is padding.
_BATCHES_A_POOL = 16


@dataclass(frozen=True)
class ScoredPairs:
    name: str
    texts: Sequence[tuple[str, str]]
    #: On the file's own scale, from ``low`` to ``high``.
    scores: NDArray[np.float64]
    low: float
    high: float

    @property
    def keys(self) -> list[str]:
        """The same for a pair and its mirror image."""
        return ["\0".join(sorted(map(str.casefold, pair))) for pair in self.texts]

    def where(self, wanted: Sequence[bool], suffix: str = "") -> Self:
        texts, scores = list(compress(self.texts, wanted)), self.scores[np.array(wanted, bool)]
        return replace(self, name=self.name + suffix, texts=texts, scores=scores)

    def as_evaluation(self) -> Evaluation:
        texts, positions = np.unique(np.array(self.texts, object), return_inverse=True)
        return Evaluation(self.name, list(texts), positions.reshape(-1, 2), self.scores)


class PairDataset:
    """Pairs to train on, less a held-out share of each file and any pair that is in a test file."""

    objective = "squared error between a pair's cosine and its score, scaled to 0–1"
    learning_rate = 1e-4
    batch_size = 32
    fingerprints = ()

    def __init__(
        self,
        files: Sequence[ScoredPairs],
        tests: Sequence[ScoredPairs] = (),
        *,
        hold_out: float = 0.2,
        seed: int = 0,
    ) -> None:
        held = [
            file.where([is_held_out(key, hold_out, seed) for key in file.keys], " (held out)")
            for file in files
        ]
        unseen = {key for file in (*tests, *held) for key in file.keys}
        self._files = [file.where([key not in unseen for key in file.keys]) for file in files]
        if not any(file.texts for file in self._files):
            raise InputError(
                "No pair is left to train on: all are held out or are in a test file. "
                "Lower --hold-out, or test on another file."
            )
        self.evaluations = [
            file.as_evaluation() for file in (*tests, *held) if len(file.texts) >= FEWEST_PAIRS
        ]
        self.sources = [
            (file.name, f"{counted(len(file.texts), 'pair')}, scored {file.low:g} to {file.high:g}")
            for file in self._files
        ]

    def batches(self, size: int, steps: int | None, random: np.random.Generator) -> list[Batch]:
        rows: Batch = [
            {"first": first, "second": second, "label": (score - file.low) / (file.high - file.low)}
            for file in self._files
            for (first, second), score in zip(file.texts, file.scores.tolist(), strict=True)
        ]
        batches = _epoch(rows, size, random)
        steps = steps or _EPOCHS * len(batches)
        while len(batches) < steps:
            batches += _epoch(rows, size, random)
        return batches[:steps]

    def loss(self, network: Any) -> Any:
        from sentence_transformers.sentence_transformer.losses import CosineSimilarityLoss

        return CosineSimilarityLoss(network)


def _epoch(rows: Batch, size: int, random: np.random.Generator) -> list[Batch]:
    shuffled = [rows[each] for each in random.permutation(len(rows))]
    batches = []
    for start in range(0, len(rows), size * _BATCHES_A_POOL):
        pool = shuffled[start : start + size * _BATCHES_A_POOL]
        pool.sort(key=lambda row: max(len(row["first"]), len(row["second"])))
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    return [batches[each] for each in random.permutation(len(batches))]
