"""Vectors on disk, by model and text. SQLite makes that safe across threads and processes."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_dir

from cohortsift import checks

Vectors = NDArray[np.float32]


class Embedding(NamedTuple):
    vector: Vectors
    #: Whether the text was longer than the model reads.
    cut_off: bool = False


def read_embeddings(model: str, texts: Sequence[str]) -> dict[str, Embedding]:
    """Those of the texts that have been stored."""
    found = {}
    with _warning_of_faults(), _database() as database:
        for text in texts:
            query = "SELECT vector, cut_off FROM embeddings WHERE key = ?"
            if row := database.execute(query, [_key(model, text)]).fetchone():
                found[text] = Embedding(np.frombuffer(row[0], "<f4"), bool(row[1]))
    return found


def write_embeddings(model: str, embeddings: Mapping[str, Embedding]) -> None:
    rows = [
        (_key(model, text), each.vector.astype("<f4").tobytes(), each.cut_off)
        for text, each in embeddings.items()
    ]
    with _warning_of_faults(), _database() as database:
        database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)", rows)


def _key(model: str, text: str) -> bytes:
    return hashlib.sha256(f"{model}\0{text}".encode()).digest()


def _path() -> Path:
    return Path(os.environ.get("COHORTSIFT_CACHE") or user_cache_dir("cohortsift"), "vectors.db")


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    _path().parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(_path(), timeout=30)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS embeddings (key PRIMARY KEY, vector, cut_off)")
        yield database


@contextmanager
def _warning_of_faults() -> Iterator[None]:
    """The cache only saves time, so a full disk or a damaged file must not stop a run."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        checks.warn(
            "text-model",
            f"The cache of text vectors cannot be used ({error}), so wording is read afresh. "
            f"Delete {_path()}, or set COHORTSIFT_CACHE to a folder that you can write to.",
        )
