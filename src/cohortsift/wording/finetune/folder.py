"""A fine-tuned model's folder: written whole or not at all, with a card that lists its data."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from cohortsift.errors import InputError, listing
from cohortsift.wording.loading import TRAINING_RECORD, training_record


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A new folder that takes the place of ``out`` once the block has ended well."""
    _refuse_to_lose_files(out)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(mkdtemp(prefix=f".{out.name}-", dir=out.parent))
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        _refuse_to_lose_files(out)
        if out.exists():
            out.rename(old)
        new.rename(out)
    finally:
        if old.exists() and not out.exists():
            old.rename(out)
        shutil.rmtree(scratch)


def _refuse_to_lose_files(out: Path) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file. --out names a folder for the model.")
    ours = {TRAINING_RECORD, ".DS_Store", *training_record(out).get("files", ())}
    if others := sorted(each.name for each in out.glob("*") if each.name not in ours):
        raise InputError(
            f"{out} holds {listing(others, most=3)}, which finetune did not write and would "
            "replace. Choose another --out, or move those files."
        )


def describe(folder: Path, record: Mapping[str, Any]) -> None:
    """Write the model card, and the record that cohortsift itself reads."""
    stages = "".join(map(_stage, record["stages"]))
    (folder / "README.md").write_text(_CARD + stages, encoding="utf-8")
    files = sorted(each.name for each in folder.iterdir())
    (folder / TRAINING_RECORD).write_text(json.dumps({**record, "files": files}), encoding="utf-8")


_CARD = """\
---
library_name: sentence-transformers
pipeline_tag: sentence-similarity
---

# A text model fine-tuned with cohortsift

Use it with `--encoder FOLDER`. The terms of the base model and of the data below apply to it.
Do not use it to select variables in a survey that it was trained on: the figures would be too good.
"""


def _stage(stage: Mapping[str, Any]) -> str:
    evaluations = [
        (each["name"], each["n_pairs"], f"{each['before']:.3f}", f"{each['after']:.3f}")
        for each in stage["results"]
    ]
    return (
        f"\n## Training from {_as_text(stage['base'])}\n"
        + _table(("Data", "Used for training"), stage["data"])
        + _table(("Setting", "Value"), stage["settings"].items())
        + _table(("Unseen pairs", "Number", "Spearman before", "Spearman after"), evaluations)
    )


def _table(headers: tuple[str, ...], rows: Iterable[Iterable[object]]) -> str:
    lines = [headers, ["---"] * len(headers), *(map(_as_text, row) for row in rows)]
    return "\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _as_text(value: object) -> str:
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(str(value).split()))
