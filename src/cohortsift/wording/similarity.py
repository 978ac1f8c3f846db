"""How alike questions are in meaning: to the outcome, and to each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cohortsift.wording.loading import EncoderSpec, load_encoder
from cohortsift.wording.stems import shortened
from cohortsift.wording.store import Vectors


@dataclass(frozen=True, eq=False)
class Similarity:
    """Cosines for p columns. A cosine is NaN where either side has no text."""

    has_text: NDArray[np.bool_]
    #: A unit row for each column that has text.
    text_vectors: Vectors
    #: A unit row for each of the outcome's texts.
    outcome_vectors: Vectors

    @cached_property
    def relevance(self) -> NDArray[np.float64]:
        """Each column's cosine with the outcome, averaged over the outcome's texts."""
        if not len(self.outcome_vectors):
            return np.full(len(self.has_text), np.nan)
        return self._cosines(self.outcome_vectors.mean(axis=0))

    def to_question(self, column: int) -> NDArray[np.float64]:
        """Each column's cosine with the given one."""
        if not self.has_text[column]:
            return np.full(len(self.has_text), np.nan)
        return self._cosines(self.text_vectors[np.count_nonzero(self.has_text[:column])])

    def _cosines(self, other: Vectors) -> NDArray[np.float64]:
        cosines = np.full(len(self.has_text), np.nan)
        if len(self.text_vectors):
            # Not BLAS, whose rounding depends on a row's place: equal texts must tie exactly.
            cosines[self.has_text] = np.einsum("ij,j->i", self.text_vectors, other)
        return cosines


def similarity_of(
    names: Sequence[str],
    wording: Mapping[str, str] | None,
    outcome_wording: Sequence[str] | str | None,
    encoder: EncoderSpec = None,
    *,
    cut_stems: bool = True,
) -> Similarity:
    """Embed the named columns' wording. No model is loaded if none of them has any.

    Long stems that the questions share are cut. Turn that off for the indicators of one question,
    whose stem is the question itself.

    >>> wording = {"q1": "How badly do you sleep?", "q2": "Do you own a car?"}
    >>> sleep, car, gene = similarity_of(["q1", "q2", "rs4680"], wording, "Insomnia").relevance
    >>> bool(sleep > car), float(gene)
    (True, nan)
    """
    wording = {name: text for name, text in (wording or {}).items() if _is_text(text)}
    has_text = np.array([name in wording for name in names], bool)
    texts = [wording[name] for name in names if name in wording]
    if not texts:
        return Similarity(has_text, *np.empty((2, 0, 0), np.float32))
    outcomes = [outcome_wording] if isinstance(outcome_wording, str) else outcome_wording
    outcomes = [text for text in (() if outcomes is None else outcomes) if _is_text(text)]
    short = shortened(wording.values(), also=outcomes) if cut_stems else {}
    vectors = load_encoder(encoder).embed(short.get(text, text) for text in [*texts, *outcomes])
    return Similarity(has_text, vectors[: len(texts)], vectors[len(texts) :])


def _is_text(text: object) -> bool:
    return isinstance(text, str) and bool(text.strip())
