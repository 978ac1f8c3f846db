"""An encoder: a text model with a name, a revision and a memory of what it has embedded."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from cohortsift import checks
from cohortsift.cohort import Cohort
from cohortsift.errors import InputError, counted, listing
from cohortsift.wording.fingerprint import Fingerprint
from cohortsift.wording.models import Vocabulary
from cohortsift.wording.store import Embedding, Vectors


@dataclass(eq=False, repr=False)
class Encoder:
    """Turns texts into vectors, each text once. ``load_encoder`` makes one."""

    name: str
    #: The model's commit on the hub, or a checksum of its files; None for a function.
    revision: str | None
    #: The surveys whose answers shaped the model.
    trained_on: tuple[Fingerprint, ...] = ()
    #: The names of all the files, of pairs or of surveys, that it was fine-tuned on.
    tuned_on: tuple[str, ...] = ()
    #: Loads the model, and costs nothing to pickle; None for a function.
    load: Callable[[], "Encoder"] | None = None

    def __post_init__(self) -> None:
        self._known: dict[str, Embedding] = {}
        self._lock = threading.Lock()

    def embed(self, texts: Iterable[str]) -> Vectors:
        """A row of length 1 for each text. Warns of texts that are too long for the model."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        if not texts:
            return np.empty((0, 0), np.float32)
        with self._lock:
            if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
                self._known.update(zip(new, self._compute(new), strict=True))
        if long := [text for text in texts if self._known[text].cut_off]:
            checks.warn(
                "long-wording",
                f"The text model {self.name} read only the start of {counted(len(long), 'text')} "
                f"({listing((text[:40] + '…' for text in long), most=2)}). Shorten the wording.",
            )
        return np.array([self._known[text].vector for text in texts])

    def _compute(self, texts: Sequence[str]) -> Iterable[Embedding]:
        if self.load is None:
            raise LookupError(f"The encoder was frozen without {listing(texts, most=2)}.")
        return map(Embedding, self.load().embed(texts))

    @property
    def vocabulary(self) -> Vocabulary | None:
        """How the model cuts text up, if that is known."""
        return None

    def frozen(self, texts: Iterable[str]) -> "Encoder":
        """An encoder of just these texts: small to send to a worker, which then needs no model.

        Any other text is passed to the model after all, unless that is a function.
        """
        texts = list(dict.fromkeys(texts))
        return _knowing(self._about, texts, self.embed(texts))

    @property
    def _about(self) -> list[Any]:
        return [getattr(self, each.name) for each in fields(self)]

    def __reduce__(self) -> tuple[Any, ...]:
        texts = list(self._known)
        return _knowing, (self._about, texts, self.embed(texts))

    def __deepcopy__(self, memo: Any) -> Self:
        # scikit-learn's clone copies parameters, and would otherwise lose what has been embedded.
        return self

    def __repr__(self) -> str:
        return f"<Encoder {self.name}>"


def _knowing(about: list[Any], texts: list[str], vectors: Vectors) -> Encoder:
    encoder = Encoder(*about)
    encoder._known.update(zip(texts, map(Embedding, vectors), strict=True))
    return encoder


def unit_rows(vectors: Any, n_texts: int, name: str) -> Vectors:
    """Check what a model returned, and scale each row to length 1. A row of zeros stays so."""
    try:
        rows = np.asarray(vectors.toarray() if hasattr(vectors, "toarray") else vectors, np.float32)
    except (TypeError, ValueError):
        rows = np.empty(0, np.float32)
    if rows.ndim != 2 or len(rows) != n_texts or not rows.size or not np.isfinite(rows).all():
        raise InputError(
            f"The encoder {name} was given {counted(n_texts, 'text')}, and must return a row of "
            "finite numbers for each, all rows of one length."
        )
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    unit: Vectors = np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 0)
    return unit


def warn_if_trained_on(encoder: Encoder, cohort: Cohort) -> bool:
    """Report the leak if the cohort's people are among those the model learned from."""
    seen = [survey.name for survey in encoder.trained_on if survey.matches(cohort)]
    if seen:
        code = "text-model-saw-data"
        message = (
            f"The text model {encoder.name} was trained on these very responses "
            f"({listing(seen)}), so it already knows which questions go together in them, and "
            "the performance figures may be too good. Pass an --encoder that never saw this data."
        )
        checks.stop(code, message, as_is="If you want the picks, and will not report the figures")
        if checks.is_as_is(code):
            checks.caution(code, message)
    return bool(seen)
