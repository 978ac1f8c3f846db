"""The kinds of model that turn texts into vectors. Each loads its weights on first use."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from cohortsift.errors import InputError, missing_extra
from cohortsift.progress import stop_if_cancelled
from cohortsift.wording.store import Vectors

ONNX_FILES = ("onnx/model.onnx", "model.onnx")
#: What sentence-transformers reads of a text for the MiniLM models, so that the two agree.
_ONNX_MAX_TOKENS = 256
_TOKENS_A_BATCH = 512


@dataclass(frozen=True)
class Vocabulary:
    """How a model cuts text up."""

    pieces: Callable[[str], list[str]]
    #: The pieces that it reads of one text, after its own start and end marks.
    max_pieces: int
    #: The piece that stands for what it has no piece for.
    unknown: str | None

    def fits(self, text: str) -> bool:
        return len(self.pieces(text)) <= self.max_pieces


@dataclass(frozen=True)
class OnnxModel:
    """A transformer exported to ONNX, with mean pooling."""

    folder: Path

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        with _loading(self.folder):
            tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(
            lambda text: self._tokenizer.encode(text, add_special_tokens=False).tokens,
            _ONNX_MAX_TOKENS - self._tokenizer.num_special_tokens_to_add(False),
            getattr(self._tokenizer.model, "unk_token", None),
        )

    @cached_property
    def _session(self) -> Any:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Threads that spin while idle would take the cores from the selection that follows.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with _loading(self.folder):
            return onnxruntime.InferenceSession(
                str(onnx_file(self.folder)), options, providers=["CPUExecutionProvider"]
            )

    def __call__(self, texts: Sequence[str]) -> Vectors:
        # Texts of one length share a batch, so no work goes into padding.
        by_length: dict[int, dict[int, list[int]]] = defaultdict(dict)
        for position, text in enumerate(texts):
            ids = self._tokenizer.encode(text).ids
            ids[_ONNX_MAX_TOKENS - 1 : -1] = []
            by_length[len(ids)][position] = ids
        vectors: dict[int, Vectors] = {}
        for length, members in by_length.items():
            positions, size = list(members), _TOKENS_A_BATCH // length
            for start in range(0, len(positions), size):
                stop_if_cancelled()
                batch = positions[start : start + size]
                pooled = self._pooled(np.array([members[each] for each in batch], np.int64))
                vectors.update(zip(batch, pooled, strict=True))
        return np.array([vectors[position] for position in range(len(texts))])

    def _pooled(self, ids: Any) -> Any:
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {each.name: known[each.name] for each in self._session.get_inputs()}
        return self._session.run(None, inputs)[0].mean(axis=1)


@dataclass(frozen=True)
class TorchModel:
    """Any sentence-transformers model; a plain Hugging Face one gets mean pooling."""

    folder: Path

    @cached_property
    def _network(self) -> Any:
        return load_network(self.folder)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self._network)

    def __call__(self, texts: Sequence[str]) -> Any:
        return self._network.encode(list(texts), show_progress_bar=False)


@dataclass(frozen=True)
class FunctionModel:
    """A user's own function from a list of texts to a row of numbers for each."""

    function: Callable[[list[str]], Any]
    vocabulary: None = None

    def __call__(self, texts: Sequence[str]) -> Any:
        return self.function(list(texts))


Model = OnnxModel | TorchModel | FunctionModel


def onnx_file(folder: Path) -> Path | None:
    return next((folder / name for name in ONNX_FILES if (folder / name).is_file()), None)


def require_torch(purpose: str, *also: str) -> None:
    if not all(map(find_spec, ("sentence_transformers", *also))):
        raise missing_extra("models", purpose)


def vocabulary_of(network: Any) -> Vocabulary:
    tokenizer = network.tokenizer
    most = network.max_seq_length - tokenizer.num_special_tokens_to_add()
    return Vocabulary(tokenizer.tokenize, most, tokenizer.unk_token)


def load_network(folder: Path) -> Any:
    """The folder as a ``SentenceTransformer``, on a GPU if there is one. Runs none of its code."""
    with _loading(folder):
        modules = folder / "modules.json"
        # sentence-transformers may trust a local folder's code, whatever it is told.
        for module in json.loads(modules.read_bytes()) if modules.is_file() else ():
            if not re.fullmatch(r"sentence_transformers\.[\w.]+", module["type"]):
                raise ValueError(
                    f"it asks to run its own code ({module['type']}), which we never do."
                )

    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    with _loading(folder):
        network = SentenceTransformer(str(folder), trust_remote_code=False, local_files_only=True)
    if not modules.is_file():
        network[1] = Pooling(network[0].get_embedding_dimension(), "mean")
        # Decoders such as GPT-2 were never padded, and count positions from the left.
        network.tokenizer.pad_token = network.tokenizer.pad_token or network.tokenizer.eos_token
        network.tokenizer.padding_side = "right"
    return network


@contextmanager
def _loading(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The loaders raise types of their own, and bare Exception.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The text model in {folder} cannot be loaded: {cause}\n"
            "If its files are incomplete, fetch them again; else choose another model."
        ) from error
