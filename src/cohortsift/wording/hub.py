"""Finding a model's files: on this machine if they are here, else from huggingface.co, once."""

import hashlib
import os
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from cohortsift import checks
from cohortsift.errors import InputError
from cohortsift.wording.models import ONNX_FILES, onnx_file, require_torch

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
#: Pinned, so that a change on the hub cannot change a study's result.
_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}

#: Says how a sentence-transformers model pools its tokens. A plain model has none.
_MODULES = "modules.json"
_DESCRIPTIONS = ("*.json", "*.txt", "*.model", "*.codes")
#: In order of preference. A repository often holds the same weights in several forms.
_WEIGHTS = ("*.safetensors", "*pytorch_model*.bin", *ONNX_FILES)


class NotFetched(InputError):
    """The hub could not be reached, or would not answer."""


def fetch(name: str) -> Path:
    """The folder of a named model. The folder's own name is the model's revision."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if pinned := pinned_copy(name):
        return pinned
    repositories = [name] if "/" in name else [f"sentence-transformers/{name}", name]
    repository, cached = next(filter(None, map(_cached, repositories)), (name, None))
    # Other programs share the cache, and fetch only the files that they need.
    if cached and (not has_torch_weights(cached) or _look_up(repository, _MODULES)):
        return cached
    try:
        return _from_the_hub(name, repositories)
    except InputError:
        if cached is None:
            raise
    checks.warn(
        "text-model",
        f'The copy of the text model "{name}" on this machine has no {_MODULES}, and '
        "huggingface.co could not say whether it should. Mean pooling was used, which may not be "
        "the model's own. Connect to the network once to settle it.",
    )
    return cached


def pinned_copy(name: str) -> Path | None:
    """By the cache's documented layout, as the client's own look-up imports its HTTP library."""
    from huggingface_hub.constants import HF_HUB_CACHE

    if name not in _REVISIONS:
        return None
    folder = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots", _REVISIONS[name])
    return folder if (folder / "config.json").is_file() and is_model(folder) else None


def _cached(repository: str) -> tuple[str, Path] | None:
    config = _look_up(repository, "config.json")
    if isinstance(config, str) and is_model(folder := Path(config).parent):
        return repository, folder
    return None


def _look_up(repository: str, file: str) -> object:
    """The file's path in the cache, or the cache's mark for a file that is known not to exist."""
    from huggingface_hub import errors, try_to_load_from_cache

    with suppress(errors.HFValidationError):
        return try_to_load_from_cache(repository, file, revision=_REVISIONS.get(repository))
    return None


def _from_the_hub(name: str, repositories: list[str]) -> Path:
    from huggingface_hub import errors, model_info

    statuses = []
    try:
        for repository in repositories:
            try:
                found = model_info(repository, revision=_REVISIONS.get(repository), timeout=20)
            except errors.HfHubHTTPError as error:
                statuses.append(error.response.status_code)
            else:
                return _download(repository, [each.rfilename for each in found.siblings or ()])
    except errors.HFValidationError:
        pass  # Not a possible name, so it was meant as a folder.
    except InputError:
        raise
    except Exception as error:  # Which HTTP library raises depends on the hub client's version.
        raise _not_fetched(name, type(error).__name__, "Connect to the network once") from error
    # The hub itself answers 401 for a name that it does not know.
    if refusals := [status for status in statuses if status not in (401, 404)]:
        raise _not_fetched(
            name,
            f"HTTP {refusals[0]}",
            "A proxy or firewall may be blocking it, or the model may be restricted. Get access"
            if refusals[0] in (403, 407)
            else "Try again later",
        )
    raise InputError(
        f'The text model "{name}" is neither a folder here nor a public model on huggingface.co. '
        'Check the spelling (a full name looks like "sentence-transformers/all-MiniLM-L12-v2"), '
        "or do without it: --no-wording."
    )


def _not_fetched(name: str, cause: str, remedy: str) -> InputError:
    return NotFetched(
        f'The text model "{name}" is not on this machine, and could not be fetched from '
        f"huggingface.co ({cause}). {remedy}, or copy the model here and pass --encoder FOLDER, "
        "or do without it: --no-wording."
    )


def _download(repository: str, files: list[str]) -> Path:
    from huggingface_hub import errors, hf_hub_download

    forms = ([file for file in files if fnmatch(file, pattern)] for pattern in _WEIGHTS)
    weights = next(filter(None, forms), None)
    if weights is None or "config.json" not in files:
        raise InputError(f'"{repository}" holds no text model that we can read. Choose another.')
    if weights[0] not in ONNX_FILES:
        require_torch(f'The text model "{repository}"')
    described = [file for file in files if any(fnmatch(file, each) for each in _DESCRIPTIONS)]
    # These come last, so that an interrupted download is not taken for a whole one.
    last = {_MODULES: 1, "config.json": 2}
    for file in sorted([*described, *weights], key=lambda file: last.get(file, 0)):
        folder = Path(hf_hub_download(repository, file, revision=_REVISIONS.get(repository))).parent
    if _MODULES not in files and has_torch_weights(folder):
        # Asking makes the cache note that there is none, so that the next run needs no network.
        with suppress(errors.EntryNotFoundError):
            hf_hub_download(repository, _MODULES)
    return folder


def has_modules(folder: Path) -> bool:
    return (folder / _MODULES).is_file()


def has_torch_weights(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in _WEIGHTS[:2])


def is_model(folder: Path) -> bool:
    return has_torch_weights(folder) or onnx_file(folder) is not None


def model_files(folder: Path) -> list[Path]:
    """The files that decide what the model in a folder computes."""
    patterns = (*_DESCRIPTIONS, *_WEIGHTS)
    return sorted({*folder.glob("*/config.json")}.union(*map(folder.glob, patterns)))


def checksum(files: list[Path]) -> str:
    """Stands for the revision of a model that has none."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
