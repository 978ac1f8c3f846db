"""Fine-tune a model, judge it on unseen pairs before and after, and save it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import accumulate, pairwise
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from cohortsift import checks
from cohortsift._version import __version__
from cohortsift.errors import InputError, counted, listing
from cohortsift.progress import Progress
from cohortsift.wording import hub
from cohortsift.wording.finetune.folder import describe, replacing
from cohortsift.wording.finetune.held_out import Batch
from cohortsift.wording.finetune.pairs import PairDataset
from cohortsift.wording.finetune.surveys import SurveyDataset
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
    dataset: PairDataset | SurveyDataset,
    out: str | PathLike[str],
    *,
    base: str | PathLike[str] = DEFAULT_BASE,
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Tuned:
    """Train ``base`` on the dataset and write it to ``out``, a folder that ``encoder=`` accepts."""
    require_torch("Fine-tuning", "datasets", "accelerate")
    batch_size = dataset.batch_size if batch_size is None else batch_size
    learning_rate = dataset.learning_rate if learning_rate is None else learning_rate
    if not (0 < learning_rate < 1 and batch_size >= 3 and (steps is None or steps >= 1)):
        raise InputError(
            "--learning-rate must lie between 0 and 1, --batch-size be at least 3, "
            "and --steps at least 1."
        )
    out, progress = Path(out).expanduser().resolve(), progress or Progress()
    progress.begin("Loading and judging the base model")
    with replacing(out) as folder:
        source = _trainable(base)
        network, start = load_network(source), load_encoder(base)
        batches = dataset.batches(batch_size, steps, np.random.default_rng(seed))
        _warn_of_long_texts(network, batches)
        before = _spearmans(network, dataset)
        progress.begin("Training", len(batches))
        _train(network, dataset.loss(network), batches, learning_rate, seed, progress)
        if not all(weights.isfinite().all() for weights in network.parameters()):
            raise InputError("Training diverged, so nothing was saved. Lower --learning-rate.")
        results = [
            Result(each.name, len(each.pairs), *figures)
            for each, *figures in zip(
                dataset.evaluations, before, _spearmans(network, dataset), strict=True
            )
        ]
        stage = {
            "base": start.name,
            "data": dataset.sources,
            "settings": {
                "Base revision": start.revision,
                "Loss": dataset.objective,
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
        surveys = [asdict(each) for each in (*start.trained_on, *dataset.fingerprints)]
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


def _spearmans(network: Any, dataset: PairDataset | SurveyDataset) -> list[float]:
    return [
        each.spearman(
            network.encode(list(each.texts), normalize_embeddings=True, show_progress_bar=False)
        )
        for each in dataset.evaluations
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


def _train(
    network: Any,
    loss: Any,
    batches: Sequence[Batch],
    learning_rate: float,
    seed: int,
    progress: Progress,
) -> None:
    """AdamW, with a short warm-up and then a linear decay. Uses the GPU if there is one."""
    from datasets import Dataset
    from sentence_transformers import (
        SentenceTransformerTrainer,
        SentenceTransformerTrainingArguments,
    )
    from transformers import PrinterCallback, TrainerCallback

    # The token embeddings are frozen, or the few tokens seen would drift away from all the others.
    network.transformers_model.get_input_embeddings().requires_grad_(False)
    ends = pairwise(accumulate(map(len, batches), initial=0))
    rows_of_batches = [list(range(start, end)) for start, end in ends]

    class Trainer(SentenceTransformerTrainer):
        def get_batch_sampler(self, *_: Any, **__: Any) -> list[list[int]]:
            return rows_of_batches

        def add_model_card_callback(self, *_: Any) -> None:
            """The library's card quotes the training texts. Ours does not."""

    class Advance(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            progress.advance()

    with TemporaryDirectory() as scratch:
        arguments = SentenceTransformerTrainingArguments(
            output_dir=scratch,
            num_train_epochs=1,
            learning_rate=learning_rate,
            warmup_steps=len(batches) // 10,
            seed=seed,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
            dataloader_pin_memory=False,
        )
        trainer = Trainer(
            model=network,
            args=arguments,
            train_dataset=Dataset.from_list([row for batch in batches for row in batch]),
            loss=loss,
            callbacks=[Advance()],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train()
