"""Changing a run folder: one writer at a time, and all of its files or none.

The folder itself cannot be swapped by one rename, as it may hold the user's own files. So the old
files are first moved aside, from where an error, or the next command after a kill, restores them.
"""

import errno
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from cohortsift.errors import InputError, WriteError
from cohortsift.runs.files import SUMMARY

_LOCK, _SOFT_LOCK, _ASIDE, _SCRATCH = ".lock", ".lock-soft", ".replacing", ".writing-"
#: How a network drive says that it has no locks.
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
#: What interrupted commands leave, the second in release 0.1.0.
_LEFTOVERS = (_SCRATCH, ".drawing-")
#: About what a report with its figures takes.
_LEAST_FREE_BYTES = 5_000_000


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands out, and clear up after any that was killed.

    The folder is made if need be, which shows early that it can be written to.
    """
    made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    lock = None
    try:
        with _advice_on(folder):
            folder.mkdir(parents=True, exist_ok=True)
            lock = _acquired(folder)
            _undo(folder)
            for leftover in [path for start in _LEFTOVERS for path in folder.glob(f"{start}*")]:
                shutil.rmtree(leftover, ignore_errors=True)
        yield
    finally:
        if lock:
            with suppress(OSError):  # Windows cannot remove it yet, and filelock does so there.
                (folder / _LOCK).unlink()
            lock.release()
        with suppress(OSError):
            for path in made:
                path.rmdir()


def _acquired(folder: Path) -> BaseFileLock:
    busy = (
        f"Another cohortsift command is at work in {folder}. Wait until it has ended, or use "
        "another folder."
    )
    lock: BaseFileLock = FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(busy) from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        (folder / _LOCK).unlink(missing_ok=True)
        lock = SoftFileLock(folder / _SOFT_LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:  # The file outlives a command that was killed on another computer.
            raise InputError(f"{busy} If none is, delete {folder / _SOFT_LOCK}.") from None
    return lock


def check_replaceable(folder: Path, names: Collection[str]) -> None:
    """Meet now, and not after the computing, what would stop these files from being replaced."""
    with _advice_on(folder):
        if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        for path in filter(Path.is_file, map(folder.joinpath, names)):
            os.rename(path, path)  # noqa: PTH104  Windows refuses this of a file that is open.
        for parent in filter(Path.is_dir, {(folder / name).parent for name in names}):
            tempfile.TemporaryFile(dir=parent).close()


def recover(folder: Path) -> None:
    """If a command was killed while it replaced the files, bring the earlier ones back."""
    if (folder / _ASIDE).exists():
        with locked(folder):
            pass


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty place in a locked folder, to write new files in."""
    with _advice_on(folder), tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=folder) as scratch:
        yield Path(scratch)


def swap_in(staged: Path, folder: Path, outdated: Collection[str] = ()) -> None:
    """Move every staged file into the folder, and remove the outdated ones; or change nothing."""
    new, aside = files_in(staged), folder / _ASIDE
    try:
        # The summary goes first and comes last: without it, no version takes the rest for a run.
        for name in sorted({*new, *outdated}, key=lambda name: (name != SUMMARY, name)):
            if (folder / name).is_file():
                (folder / name).rename(_with_parent(aside / "old" / name))
        for name in new:
            _with_parent(aside / "new" / name).touch()
            (staged / name).replace(_with_parent(folder / name))
        aside.rename(staged / _ASIDE)
    except BaseException:
        _undo(folder)
        raise


def files_in(folder: Path) -> list[str]:
    """By their paths within it, with the summary last."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(names, key=lambda name: (name == SUMMARY, name))


def _undo(folder: Path) -> None:
    """It can itself be interrupted, and run again."""
    if not (aside := folder / _ASIDE).exists():
        return
    for name in reversed(files_in(aside / "new")):
        if (folder / name).is_file():
            (folder / name).unlink()
        (aside / "new" / name).unlink()
    for name in files_in(aside / "old"):
        (aside / "old" / name).rename(folder / name)
    shutil.rmtree(aside)


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def _advice_on(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError.of(error, folder) from None
