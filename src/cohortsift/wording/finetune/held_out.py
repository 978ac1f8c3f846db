"""Which pairs of texts are held out of training, and how a model is scored on them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.errors import InputError

#: Rows that are trained on together. A row has one or two texts and a "label".
Batch = list[dict[str, Any]]
#: A rank correlation over fewer pairs than this says nothing.
FEWEST_PAIRS = 5


@dataclass(frozen=True)
class Evaluation:
    """Pairs of texts that training never sees, with the right score for each."""

    name: str
    texts: Sequence[str]
    #: A row a pair: its two positions in ``texts``.
    pairs: NDArray[np.intp]
    scores: NDArray[np.float64]

    def spearman(self, vectors: NDArray[Any]) -> float:
        """How well the cosines of the texts' unit vectors rank the pairs."""
        from scipy.stats import spearmanr

        chunks = np.array_split(self.pairs, len(self.pairs) // 10_000 + 1)
        cosines = [np.einsum("ij,ij->i", *vectors[chunk.T]) for chunk in chunks]
        return float(spearmanr(np.concatenate(cosines), self.scores).statistic)


def is_held_out(key: str, share: float, seed: int) -> bool:
    """Decided by the text alone, so it falls on the same side in every file and every recipe."""
    if not 0 <= share < 1:
        raise InputError(f"--hold-out is {share}, but must be at least 0 and below 1.")
    digest = hashlib.sha256(f"{seed} {key.casefold()}".encode()).digest()
    return int.from_bytes(digest[:4]) < share * 2**32
