"""From what a user names to an encoder, made once a process."""

import json
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

from cohortsift.errors import InputError
from cohortsift.wording import hub
from cohortsift.wording.encoder import Encoder, unit_rows
from cohortsift.wording.fingerprint import Fingerprint
from cohortsift.wording.models import (
    FunctionModel,
    Model,
    OnnxModel,
    TorchModel,
    Vocabulary,
    onnx_file,
    require_torch,
)
from cohortsift.wording.store import Embedding, read_embeddings, write_embeddings

EncoderSpec = str | PathLike[str] | Callable[[list[str]], Any] | Encoder | None

#: In a fine-tuned model's folder: what it was trained on.
TRAINING_RECORD = "cohortsift.json"

_loading = threading.RLock()


def load_encoder(spec: EncoderSpec = None) -> Encoder:
    """The default text model, or one by name or folder, or a function from texts to vectors.

    >>> encoder = load_encoder(lambda texts: [[len(text), 0] for text in texts])
    >>> encoder.embed(["pain"])
    array([[1., 0.]], dtype=float32)
    """
    if isinstance(spec, Encoder):
        return spec
    with _loading:
        if spec is None:
            return _named(hub.DEFAULT_MODEL)
        if isinstance(spec, str | PathLike):
            return _named_or_in_folder(spec)
        if callable(spec):
            return _of_function(_ByIdentity(spec))
    raise InputError(
        "An encoder is a model's name, a folder, or a function from texts to vectors, "
        f"not {type(spec).__name__}."
    )


def preload_default() -> bool:
    """Have the default model ready for new wording. Returns whether it is on this machine."""
    if not hub.pinned_copy(hub.DEFAULT_MODEL):
        return False
    with _loading:
        _named(hub.DEFAULT_MODEL)._model(["ready"])
    return True


class ModelEncoder(Encoder):
    """Keeps its vectors on disk too, unless the model is a function, which may change unseen."""

    def __init__(self, spec: EncoderSpec, name: str, revision: str | None, model: Model) -> None:
        record = {} if isinstance(model, FunctionModel) else training_record(model.folder)
        files = tuple(file for stage in record.get("stages", ()) for file, _ in stage["data"])
        load = None if revision is None else partial(load_encoder, spec)
        super().__init__(name, revision, record.get("surveys", ()), files, load)
        self._spec, self._model = spec, model

    @property
    def vocabulary(self) -> Vocabulary | None:
        return self._model.vocabulary

    def _compute(self, texts: Sequence[str]) -> Iterable[Embedding]:
        if self.revision is None:
            return self._run_model(texts).values()
        key = f"{type(self._model).__name__} {self.revision}"
        # One revision gives other vectors once its modules.json has arrived.
        if isinstance(self._model, TorchModel) and hub.has_modules(self._model.folder):
            key += " with modules"
        found = read_embeddings(key, texts)
        if new := [text for text in texts if text not in found]:
            write_embeddings(key, fresh := self._run_model(new))
            found |= fresh
        return [found[text] for text in texts]

    def _run_model(self, texts: Sequence[str]) -> dict[str, Embedding]:
        vectors, vocabulary = unit_rows(self._model(texts), len(texts), self.name), self.vocabulary
        return {
            text: Embedding(vector, vocabulary is not None and not vocabulary.fits(text))
            for text, vector in zip(texts, vectors, strict=True)
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return load_encoder, (self._spec,)


def training_record(folder: Path) -> dict[str, Any]:
    """What ``finetune`` noted of a model, with its surveys' fingerprints; empty for any other."""
    if not (path := folder / TRAINING_RECORD).is_file():
        return {}
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        return record | {"surveys": tuple(map(Fingerprint.from_json, record["surveys"]))}
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged. Copy the model again, or retrain it.") from error


def folder_of(spec: str | PathLike[str]) -> Path:
    """Where a model's files are, fetching them if ``spec`` is a name."""
    path = Path(spec).expanduser()
    if not path.exists():
        return hub.fetch(str(spec))
    if not hub.is_model(path):
        raise InputError(
            f"{path} is not a text model's folder: it has no model.safetensors, "
            "pytorch_model.bin or model.onnx. Name the folder that holds one of them."
        )
    return path.resolve()


def _named_or_in_folder(spec: str | PathLike[str]) -> Encoder:
    if not Path(spec).expanduser().exists():
        return _named(str(spec))
    folder = folder_of(spec)
    return _in_folder(folder, tuple(each.stat().st_mtime_ns for each in hub.model_files(folder)))


@lru_cache(maxsize=8)
def _named(name: str) -> ModelEncoder:
    folder = hub.fetch(name)
    return ModelEncoder(name, name, folder.name, _model_in(folder, name))


@lru_cache(maxsize=8)
def _in_folder(folder: Path, _written_at: tuple[int, ...]) -> Encoder:
    revision = hub.checksum(hub.model_files(folder))
    return ModelEncoder(folder, folder.name, revision, _model_in(folder, folder.name))


def _model_in(folder: Path, name: str) -> Model:
    if onnx_file(folder) and not hub.has_torch_weights(folder):
        return OnnxModel(folder)
    require_torch(f'The text model "{name}"')
    return TorchModel(folder)


class _ByIdentity:
    """A cache key for any callable, hashable or not."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def __hash__(self) -> int:
        return id(self.function)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.function is self.function


@lru_cache(maxsize=8)
def _of_function(key: _ByIdentity) -> Encoder:
    given = key.function
    name = getattr(given, "__name__", type(given).__name__)
    # A SentenceTransformer is callable too, but takes texts through its encode method.
    return ModelEncoder(given, name, None, FunctionModel(getattr(given, "encode", given)))
