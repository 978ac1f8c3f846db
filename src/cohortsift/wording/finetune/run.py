"""Fine-tune a model, judge it on unseen pairs before and after, and save it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cohortsift import checks
from cohortsift._version import __version__
from cohortsift.errors import InputError, counted, listing
from cohortsift.wording import hub
from cohortsift.wording.finetune.folder import describe, replacing
from cohortsift.wording.finetune.lessons import Lessons
from cohortsift.wording.finetune.trainer import train
from cohortsift.wording.loading import folder_of, load_encoder, training_record
from cohortsift.wording.models import load_network, require_torch, vocabulary_of

#: The default encoder, in the form that can be trained.
DEFAULT_BASE = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Result:
    """Spearman's correlation between cosines and the right scores, on pairs not trained on."""

    name: str
    n_pairs: int
    before: float
    after: float


@dataclass(frozen=True)
class Tuned:
    folder: Path
    results: list[Result]
    steps: int
    device: str


def finetune(
    lessons: Lessons,
    out: str | PathLike[str],
    *,
    base: str | PathLike[str] = DEFAULT_BASE,
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Tuned:
    """Train ``base`` on the lessons and write it to ``out``, a folder that ``encoder=`` accepts."""
    require_torch("Fine-tuning", "datasets", "accelerate")
    batch_size = lessons.batch_size if batch_size is None else batch_size
    learning_rate = lessons.learning_rate if learning_rate is None else learning_rate
    if not (0 < learning_rate < 1 and batch_size >= 3 and (steps is None or steps >= 1)):
        raise InputError(
            "--learning-rate must lie between 0 and 1, --batch-size be at least 3, "
            "and --steps at least 1."
        )
    out = Path(out).expanduser().resolve()
    with replacing(out) as folder:
        source = _trainable(base)
        network, start = load_network(source), load_encoder(base)
        batches = lessons.batches(batch_size, steps, np.random.default_rng(seed))
        _warn_of_long_texts(network, batches)
        before = _marks(network, lessons)
        progress(0, len(batches))
        train(
            network,
            lessons.loss(network),
            batches,
            learning_rate=learning_rate,
            seed=seed,
            on_step=lambda done: progress(done, len(batches)),
        )
        if not all(weights.isfinite().all() for weights in network.parameters()):
            raise InputError("Training diverged, so nothing was saved. Lower --learning-rate.")
        results = [
            Result(exam.name, len(exam.pairs), *marks)
            for exam, *marks in zip(lessons.exams, before, _marks(network, lessons), strict=True)
        ]
        stage = {
            "base": start.name,
            "data": lessons.sources,
            "settings": {
                "Base revision": start.revision,
                "Loss": lessons.objective,
                "Steps": len(batches),
                "Batch size": batch_size,
                "Learning rate": learning_rate,
                "Seed": seed,
                "Device": network.device.type,
                "cohortsift": __version__,
            },
            "results": [asdict(each) for each in results],
        }
        network.save(str(folder), create_model_card=False)
        # A model trained further still knows what its base was taught.
        stages = [*training_record(source).get("stages", ()), stage]
        surveys = [asdict(each) for each in (*start.trained_on, *lessons.fingerprints)]
        describe(folder, {"stages": stages, "surveys": surveys})
    if worse := [each.name for each in results if each.after < each.before]:
        checks.warn(
            "fine-tuning",
            f"The model does worse than its base on {listing(worse)}. "
            "Try a lower --learning-rate, or more data.",
        )
    return Tuned(out, results, len(batches), network.device.type)


def _trainable(base: str | PathLike[str]) -> Path:
    if not hub.has_torch_weights(folder := folder_of(base)):
        raise InputError(
            f'"{base}" has only ONNX weights, which cannot be trained. '
            f"Give --base the model that it was exported from, such as {DEFAULT_BASE}."
        )
    return folder


def _marks(network: Any, lessons: Lessons) -> list[float]:
    return [
        exam.spearman(
            network.encode(list(exam.texts), normalize_embeddings=True, show_progress_bar=False)
        )
        for exam in lessons.exams
    ]


def _warn_of_long_texts(network: Any, batches: list[Any]) -> None:
    vocabulary = vocabulary_of(network)
    cells = (cell for batch in batches for row in batch for cell in row.values())
    texts = {cell for cell in cells if isinstance(cell, str)}
    if long := sum(not vocabulary.fits(text) for text in texts):
        checks.warn(
            "long-wording",
            f"The model reads {vocabulary.max_pieces} tokens, so it learns from only the start of "
            f"{counted(long, 'longer text')}.",
        )
