"""What a study found, written to a run folder and read back from it."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Self

import pandas as pd

from cohortsift import checks
from cohortsift.appraisal.masking import Masking
from cohortsift.errors import InputError, listing
from cohortsift.models.saved import FORMAT, Model
from cohortsift.readers.writing import write_csv
from cohortsift.runs.files import (
    METHODS_TEXT,
    MODEL,
    ORIGINALS,
    REPORT,
    STUDY,
    SUMMARY,
    checksum,
    table_file,
)
from cohortsift.runs.folder import files_in, staging, swap_in
from cohortsift.runs.loading import load, stored_summary
from cohortsift.runs.record import Record
from cohortsift.settings import Settings


@dataclass(frozen=True, repr=False)
class Findings:
    """What a run folder is written from. Only a model that ``holds_rows`` has patients' data."""

    record: Record
    settings: Settings
    tables: dict[str, pd.DataFrame]
    models: dict[str, Model]
    #: Where it was saved or loaded from.
    folder: Path | None = field(default=None, compare=False)

    @classmethod
    def load(cls, folder: str | Path, trusted: tuple[str, ...] = ()) -> Self:
        return cls(*load(Path(folder), trusted), Path(folder))

    @property
    def masking(self) -> Masking:
        picks = self.tables["selected"].set_index("variable")
        missing = picks.get("missing", pd.Series(0.0, picks.index))
        n_people = self.record.data.masked_among or self.record.data.training.rows
        return Masking.of(self.tables["cohort"], missing, n_people, self.settings.min_count)

    def write(self, out: Path, draw: Callable[[Path], object]) -> Record:
        """Into a locked folder: write beside any earlier run, let ``draw`` add to it, and swap."""
        earlier = check_out(out)
        with staging(out) as staged:
            (staged / "tables").mkdir()
            (staged / STUDY).write_text(self.settings.as_toml(), encoding="utf-8")
            with zipfile.ZipFile(staged / ORIGINALS, "w") as originals:
                for name, table in self.tables.items():
                    write_csv(table, path := staged / table_file(name))
                    member = zipfile.ZipInfo(table_file(name))  # With no date, so that it repeats.
                    originals.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)
            for name, model in self.models.items():
                model.save(staged / f"{name}.json", with_estimator=self.record.model.saved)
            texts = {name: _text_columns(table) for name, table in self.tables.items()}
            entries = {"format": FORMAT, "settings": self.settings.without_paths(), "tables": texts}
            unlisted = self.record.model_copy(update=entries | {"files": [], "checksums": {}})
            write_summary(unlisted.model_dump(mode="json"), staged)
            draw(staged)
            record = unlisted.model_copy(
                update=write_summary(unlisted.model_dump(mode="json"), staged)
            )
            _refuse_to_overwrite(out, set(files_in(staged)).difference(earlier))
            kept = _keep_edited_methods(out, staged, earlier.get(METHODS_TEXT))
            swap_in(staged, out, earlier)
        if kept:
            checks.warn(
                "edited-files",
                f"The earlier run's {METHODS_TEXT} may hold your edits. It is kept as {kept}.",
            )
        return record


def write_summary(summary: dict[str, Any], staged: Path) -> dict[str, Any]:
    """run.json, which vouches for the staged files beside those that it lists already.

    Returns the entries that list them. A figure's PNG has no checksum, as it may be added later.
    """
    names = {*summary["checksums"], *(own := files_in(staged))} - {SUMMARY}
    pngs = {f"{name.removesuffix('svg')}png" for name in names if name.endswith(".svg")}
    checksums = {
        name: checksum(staged / name) if name in own else summary["checksums"][name]
        for name in sorted(names - pngs)
    }
    listed = {"files": [*sorted(names | pngs), SUMMARY], "checksums": checksums}
    text = json.dumps(summary | listed, indent=1, ensure_ascii=False)
    (staged / SUMMARY).write_text(text + "\n", encoding="utf-8")
    return listed


def check_out(out: Path) -> dict[str, str | None]:
    """Refuse a folder where a run would overwrite other work. Returns an earlier run's files."""
    places = (out / "tables", out / "figures", out, *out.parents)
    if blocked := next((path for path in places if path.is_file()), None):
        raise InputError(f"{blocked} must be a folder, but is a file. Choose another --out.")
    summary = stored_summary(out)
    earlier = {
        name: summary.get("checksums", {}).get(name)
        for name in summary.get("files", ())
        if (out / name).resolve().is_relative_to(out.resolve())
    }
    ours = {SUMMARY, STUDY, REPORT, METHODS_TEXT, f"{MODEL}.json", "selected.csv", "results.csv"}
    _refuse_to_overwrite(out, ours.difference(earlier))
    return earlier


def _refuse_to_overwrite(out: Path, names: set[str]) -> None:
    if taken := sorted(name for name in names if (out / name).exists()):
        raise InputError(
            f"{out} holds {listing(taken)}, which no earlier run wrote and this one would "
            "overwrite. Choose another --out."
        )


def _keep_edited_methods(out: Path, staged: Path, as_written: str | None) -> str | None:
    if not (out / METHODS_TEXT).is_file() or checksum(out / METHODS_TEXT) == as_written:
        return None
    name = next(f for n in count(1) if not (out / (f := f"methods_edited_{n}.txt")).exists())
    (staged / name).write_bytes((out / METHODS_TEXT).read_bytes())
    return name


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if pd.api.types.infer_dtype(table[name]) == "string"]
