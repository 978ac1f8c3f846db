"""The app's folder: its studies, their copies of the user's files, and any runs that lie in it.

A study's whole state is its study.toml. Nothing is read from outside the folder, whatever that
file names, and only what the app itself or a run wrote is ever deleted.
"""

import filecmp
import hashlib
import os
import re
import shutil
import tempfile
import threading
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import IO, Any

import tomli_w

from cohortsift.app.fields import listed
from cohortsift.app.runner import CHOICES, digest_of
from cohortsift.errors import InputError
from cohortsift.readers.roles import SIDE_FILES, Guess, guess, roles_of
from cohortsift.readers.writing import write_whole
from cohortsift.runs.files import STUDY, SUMMARY
from cohortsift.runs.loading import stored_summary
from cohortsift.settings import COMPARE, PATHS, READING, SELECT, VALIDATE, Option, RunOptions

#: Marks a folder as the app's own, and holds what is no setting, such as the title.
_MARK = "app.toml"
_COPIES, _RUNS, _GIVEN = "data", "runs", "given"
_TAKES = {
    "select": SELECT,
    "compare": COMPARE,
    "validate": VALIDATE,
    "predict": READING | {name: VALIDATE[name] for name in ("model", "data")},
}
_FILE_SETTINGS = sorted(PATHS - RunOptions.model_fields.keys(), key=lambda name: name != "data")
_UNSAFE = re.compile(r'[<>:"/\\|?*%\x00-\x1f\x7f]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_writing = threading.RLock()


def safe_name(name: str) -> str:
    r"""A name that any system takes for one plain file.

    >>> safe_name("..\\..\\研究: 1.csv"), safe_name("../NUL.txt"), safe_name("..")
    ('研究_ 1.csv', '_NUL.txt', 'file')
    """
    name = _UNSAFE.sub("_", re.split(r"[/\\]", name)[-1]).strip(". ")[-60:].lstrip(". ")
    return f"_{name}" if _DEVICE.fullmatch(name) else name or "file"


def _unused(path: Path) -> Path:
    stem, dot, suffixes = path.name.partition(".")
    others = (path.with_name(f"{stem} {n}{dot}{suffixes}") for n in count(2))
    return next(each for each in others if not each.exists()) if path.exists() else path


@lru_cache(maxsize=256)
def _guessed(path: Path, *_stamp: int) -> Guess:
    return guess(path)


def stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


@dataclass(frozen=True)
class Study:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def title(self) -> str:
        return str(self._read(_MARK).get("title") or self.name)

    @property
    def command(self) -> str:
        return str(found if (found := self._read(_MARK).get("command")) in _TAKES else "select")

    @property
    def takes(self) -> dict[str, Option]:
        """The settings that a page may change: no path, and none that moves patients' rows."""
        barred = {*PATHS, *RunOptions.model_fields, "save_neighbours"}
        return {name: each for name, each in _TAKES[self.command].items() if name not in barred}

    @property
    def roles(self) -> list[str]:
        """The settings that take a file."""
        return [name for name in _FILE_SETTINGS if name in _TAKES[self.command]]

    @property
    def copies(self) -> Path:
        return self.folder / _COPIES

    @property
    def scores(self) -> Path:
        """Patients' own predictions, which go when the copies do."""
        return self.copies / "scored"

    @property
    def holds_data(self) -> bool:
        return any(self.copies.glob("[!.]*"))

    def has_changed_since(self, results: Path) -> bool:
        with suppress(InputError, OSError):  # A file is gone, or they were made in a terminal.
            return (results / CHOICES).read_bytes() != digest_of(self.options()).encode()
        return False

    def _read(self, name: str) -> dict[str, Any]:
        try:
            with _writing:  # Windows cannot replace a file that is open.
                return tomllib.loads((self.folder / name).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            if name == _MARK:
                return {}
            raise InputError(f"{self.folder / name} cannot be read: {error}.") from None

    def mark(self, **entries: str) -> None:
        with _writing:
            write_whole(self.folder / _MARK, tomli_w.dumps(self._read(_MARK) | entries).encode())

    @property
    def settings(self) -> dict[str, Any]:
        found = {name.replace("-", "_"): value for name, value in self._read(STUDY).items()}
        if str(found.get("expected", "")).lower() == "none":  # It names no file.
            del found["expected"]
            found["concepts"] = False
        return found

    @contextmanager
    def changing(self) -> Iterator[dict[str, Any]]:
        """The settings, which are saved whole or not at all."""
        with _writing:
            yield (settings := self.settings)
            kept = {name: each for name, each in settings.items() if each not in (None, "", [], {})}
            if kept != self.settings:
                write_whole(self.folder / STUDY, tomli_w.dumps(kept).encode())

    def options(self) -> dict[str, Any]:
        """The settings as the API's keywords."""
        if lacking := self.lacking():
            raise InputError(f"{PureWindowsPath(lacking[0][1]).name} is missing. Add it again.")
        known = {*self.takes, *self.roles, "jobs"}
        given = {name: value for name, value in self.settings.items() if name in known}
        for role in given.keys() & self.roles:
            paths = [(self.folder / each).resolve() for each in listed(given[role])]
            given[role] = paths if isinstance(given[role], list) else paths[0]
        return given

    def named(self) -> list[tuple[str, str]]:
        """Each path in the settings, with its role."""
        settings = self.settings
        return [(role, str(each)) for role in self.roles for each in listed(settings.get(role))]

    def lacking(self) -> list[tuple[str, str]]:
        root = self.folder.parent
        return [each for each in self.named() if not lies_in(self.folder / each[1], root)]

    def files(self) -> list[Path]:
        found = self.copies.glob("[!.]*")
        return sorted(each for each in found if each.is_file() and lies_in(each, self.folder))

    def file_roles(self) -> dict[Path, str]:
        """Each copy's; "" if it has none."""
        roles = {path: role for role, path in reversed(self.named())}
        return {each: roles.get(_stored(each.name), "") for each in self.files()}

    @staticmethod
    def guess_of(file: Path) -> Guess:
        return _guessed(file, *stamp_of(file))

    def add(self, uploads: Iterable[tuple[str, IO[bytes]]]) -> None:
        """Copy files in, and give each its likely role. No earlier copy is overwritten."""
        self.copies.mkdir(exist_ok=True)
        new, awaited = [], {PureWindowsPath(path).name: path for _, path in self.lacking()}
        for given, stream in uploads:
            # A file that is corrected and added again takes over from its latest version.
            name, key = safe_name(given), f"latest {safe_name(given)}"
            namesake = self.copies / safe_name(str(self._read(_MARK).get(key, name)))
            if not (namesake.exists() or namesake.name in awaited):
                namesake = self.copies / name
            with tempfile.TemporaryDirectory(prefix=".adding-", dir=self.copies) as scratch:
                with (whole := Path(scratch, "file")).open("wb") as file:
                    shutil.copyfileobj(stream, file)
                if namesake.is_file() and filecmp.cmp(whole, namesake, shallow=False):
                    continue
                path = whole.rename(_unused(self.copies / name))
            if path.name != name:
                self.mark(**{key: path.name})
            if namesake.name in awaited or (path != namesake and self.file_roles().get(namesake)):
                self._replace(awaited.get(namesake.name, _stored(namesake.name)), path)
            else:
                new.append(path)
        is_blank = self.command == "select" and "outcome" not in self.settings
        if is_blank and any(self.guess_of(each).role == "model" for each in new):
            self.mark(command="validate")
        self._cast(new)

    def _replace(self, old: str, new: Path) -> None:
        with self.changing() as settings:
            for role in settings.keys() & self.roles:
                paths = [_stored(new.name) if p == old else p for p in listed(settings[role])]
                settings[role] = paths if isinstance(settings[role], list) else paths[0]

    def _cast(self, files: list[Path]) -> None:
        present = set(self.named()) - set(self.lacking())
        main = next((self.folder / path for role, path in present if role == "data"), None)
        guesses = [self.guess_of(each) for each in files]
        roles = roles_of(guesses, self.guess_of(main) if main else None)
        for file, found, role in zip(files, guesses, roles, strict=True):
            if self.command == "predict" and (found.role, role, len(files)) == ("data", "", 1):
                self.give(file.name, "data")  # The same columns again are the next patients.
            is_taken = any(role == each for each, _ in present) and role not in ("join", "records")
            if role in self.roles and not is_taken:
                self.give(file.name, role)
            if role == "data" and found.has_codebook:
                with self.changing() as settings:
                    settings.setdefault("codebook", _stored(file.name))

    def give(self, name: str, role: str) -> None:
        """Give a copy this role and no other; with "", none."""
        self.forget(_stored(name))
        with self.changing() as settings:
            if role and _TAKES[self.command][role].is_repeatable:
                settings[role] = [*listed(settings.get(role)), _stored(name)]
            elif role:
                settings[role] = _stored(name)

    def forget(self, path: str) -> None:
        with self.changing() as settings:
            for role in settings.keys() & self.roles:
                rest = [each for each in listed(settings[role]) if each != path]
                settings[role] = rest if isinstance(settings[role], list) or not rest else rest[0]

    def remove(self, file: Path) -> None:
        """If that was the data, the next best table takes its place."""
        was_data = self.file_roles().get(file) == "data"
        self.forget(_stored(file.name))
        file.unlink()
        if was_data:
            tables = (each for each, role in self.file_roles().items() if role in ("", "join"))
            self._cast([each for each in tables if self.guess_of(each).role in ("data", "join")])

    def runs(self) -> list[Path]:
        """The finished ones, oldest first."""
        found = (each.parent for each in self.folder.glob(f"{_RUNS}/*/{SUMMARY}"))
        numbered = (each for each in found if each.name.isdecimal() and lies_in(each, self.folder))
        return sorted(numbered, key=lambda each: int(each.name))

    def next_run(self) -> Path:
        return self.folder / _RUNS / str(1 + max((int(run.name) for run in self.runs()), default=0))

    def delete_copies(self) -> None:
        """And any unfinished run, as a comparison's holds predictions. The settings stay."""
        for each in filter(Path.exists, [self.copies, self.next_run()]):
            shutil.rmtree(each)


def _stored(name: str) -> str:
    return f"{_COPIES}/{name}"


def lies_in(path: Path, folder: Path) -> bool:
    """Whether it exists there, by its name and by where any link leads."""
    try:
        # By name first: on Windows, merely looking at \\server\share would call that server.
        is_named_there = Path(os.path.normpath(path)).is_relative_to(folder)
        return is_named_there and path.resolve(strict=True).is_relative_to(folder)
    except (OSError, ValueError, RuntimeError):
        return False


class Shelf:
    def __init__(self, root: Path) -> None:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root = root.resolve()
        self._runs: dict[str, Path] = {}

    def studies(self) -> list[Study]:
        """The last changed comes first."""
        found = [each.parent for each in self.root.glob(f"*/{_MARK}")]
        found = [each for each in found if not each.is_symlink() and (each / STUDY).is_file()]
        return sorted(map(Study, found), key=lambda s: stamp_of(s.folder / STUDY), reverse=True)

    def study(self, name: str) -> Study | None:
        return next((each for each in self.studies() if each.name == name), None)

    def new(self, title: str, command: str = "select") -> Study:
        with _writing:
            folder = _unused(self.root / safe_name(title.replace(".", " ")))
            folder.mkdir(mode=0o700)
            (folder / STUDY).touch()
            (study := Study(folder)).mark(title=folder.name, command=command)
        return study

    def copy(self, title: str, command: str, settings: Mapping[str, Any], base: Path) -> Study:
        """A study with these settings, whose paths count from ``base``, and copies of its own."""
        study = self.new(title, command)
        study.copies.mkdir()
        copied: dict[Path, str] = {}

        def brought(path: Path) -> str:
            if lies_in(path / SUMMARY, self.root):
                return self._hand_over(path.resolve(), study)
            if lies_in(path, self.root) and path.is_dir():
                return Path("..", path.resolve().relative_to(self.root)).as_posix()
            if path not in copied:
                copy = _unused(study.copies / safe_name(path.name))
                copied[path] = _stored(copy.name)
                sides = {path.with_suffix(end): copy.with_suffix(end) for end in SIDE_FILES}
                for source, target in {path: copy, **sides}.items():
                    if lies_in(source, self.root) and not target.exists():
                        shutil.copyfile(source, target)
            return copied[path]

        known = {*study.takes, "jobs"}
        with study.changing() as new:
            new |= {name: settings[name] for name in settings if name in known}
            for role in filter(settings.get, study.roles):
                paths = [brought(base / each) for each in listed(settings[role])]
                new[role] = paths if isinstance(settings[role], list) else paths[0]
        return study

    def _hand_over(self, run: Path, study: Study) -> str:
        """A copy, because the run may be deleted, and another model come to lie in its place."""
        has_rows = stored_summary(run).get("settings", {}).get("save_neighbours")
        name = run.name if _is_handed_over(run) else safe_name(self.place_of(run))
        copy = study.folder / (_COPIES if has_rows else _GIVEN) / name
        for path in files_of(run).values():
            target = copy / path.resolve().relative_to(run)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
        return copy.relative_to(study.folder).as_posix()

    def place_of(self, run: Path) -> str:
        if owner := self.owner(run):
            return f"{owner.title}, run {run.name}"
        return "/".join(run.relative_to(self.root).parts) or run.name

    def runs(self) -> list[Path]:
        """Every run in the folder, whoever made it."""
        every = (each.parent for depth in range(4) for each in self._summaries(depth))
        found = (each for each in every if not _is_handed_over(each))
        self._runs = {self.id_of(each): each for each in found if lies_in(each, self.root)}
        return list(self._runs.values())

    def _summaries(self, depth: int) -> list[Path]:
        return sorted(self.root.glob("[!.]*/" * depth + SUMMARY))

    def id_of(self, run: Path) -> str:
        """Addresses hold this, and never a path."""
        return hashlib.sha256(os.fsencode(run.relative_to(self.root))).hexdigest()[:16]

    def run(self, run_id: str) -> Path | None:
        if run_id not in self._runs:
            self.runs()
        found = self._runs.get(run_id)
        return found if found and lies_in(found / SUMMARY, self.root) else None

    def owner(self, run: Path) -> Study | None:
        study = self.study(run.parent.parent.name)
        return study if study and run in study.runs() else None


def _is_handed_over(run: Path) -> bool:
    return run.parent.name in (_GIVEN, _COPIES) and (run.parent.parent / _MARK).exists()


def files_of(run: Path) -> dict[str, Path]:
    """What a run wrote. Its folder may hold the user's own files too, such as the data."""
    names = stored_summary(run).get("files")
    paths = {name: run / name for name in listed(names) if isinstance(name, str)}
    return {name: path for name, path in paths.items() if lies_in(path, run) and path.is_file()}


def delete_run(run: Path, root: Path) -> None:
    for path in files_of(run).values():
        path.unlink()
    for folder in {run / "tables", run / "figures"}, {run} - {root}:
        for each in folder:
            with suppress(OSError):  # It is not empty.
                each.rmdir()
