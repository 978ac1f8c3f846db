"""Where checks go. Each piece of work has a log of its own, also when several run in threads."""

import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict, Unpack

from cohortsift.checks.check import Check, Level, Remedy, Stopped, grouped
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.silence import silenced

AS_IS = "If the data are right as they are"


class Details(TypedDict, total=False):
    columns: Iterable[str]
    rows: int
    remedies: Iterable[Remedy]
    private: str


def as_warning(check: Check) -> None:
    """Raise a Python warning, from the line that called into this package."""
    frame: Any = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OURS):
        frame, level = frame.f_back, level + 1
    warnings.warn(str(check), CohortsiftWarning, stacklevel=level)


_OURS = ("cohortsift.", "contextlib")


@dataclass
class Log:
    #: Called once with each check that warns.
    tell: Callable[[Check], object]
    #: The user's answers, each CODE or CODE:COLUMN.
    as_is: Collection[str] = ()
    #: What the checks are about, as the start of a sentence, if not the study's own data.
    about: str = ""
    checks: list[Check] = field(default_factory=list)

    def add(self, check: Check, *, tell: bool) -> None:
        if self.about:
            check = _prefixed(check, self.about)
        if check not in self.checks:
            self.checks.append(check)
            if tell and check.warns:
                self.tell(check)


_log: ContextVar[Log | None] = ContextVar("log", default=None)


@contextmanager
def collecting(
    tell: Callable[[Check], object] | None = None, as_is: Collection[str] = (), about: str = ""
) -> Iterator[list[Check]]:
    """Gather the checks of some work, in a list that grows as it goes.

    They are told as those of the work around it are, unless ``tell`` is given. If the work is
    refused, the stops that are open so far are raised with the refusal, to be seen at once.
    """
    outer = _log.get()
    log = Log(
        tell or (outer.tell if outer else as_warning),
        (*as_is, *(outer.as_is if outer else ())),
        about or (outer.about if outer else ""),
    )
    token = _log.set(log)
    try:
        yield log.checks
    except InputError as error:
        if isinstance(error, OSError) or not (about or _open_stops(log)):
            raise
        last = error.checks if isinstance(error, Stopped) else [Check("input", "stop", str(error))]
        stops = [*_open_stops(log), *(_prefixed(each, about) for each in last)]
        raise Stopped(list(dict.fromkeys(stops))) from None
    finally:
        _log.reset(token)
    if outer is None:  # Reading alone computes nothing, so its questions are only put.
        for each in grouped(_open_stops(log)):
            log.tell(each)


@contextmanager
def concerning(about: str) -> Iterator[None]:
    """Begin each check and refusal of some work with ``about``."""
    with collecting(about=about) as found:
        yield
    adopt(found)


def _prefixed(check: Check, about: str) -> Check:
    if check.message.startswith(about):
        return check
    return replace(
        check, message=about + check.message, private=check.private and about + check.private
    )


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the checks and other libraries' warnings, where they would only repeat."""
    with collecting(tell=lambda check: None), silenced():
        yield


def report(check: Check) -> Check:
    """Add a check to the log. The estimators have none: they warn."""
    if log := _log.get():
        log.add(check, tell=True)
    elif check.warns or check.level == "stop":
        as_warning(check)
    return check


def adopt(checks: Iterable[Check], unused: Collection[str] = ()) -> None:
    """Take over checks that have been told, but for the stops about columns that go unused."""
    if log := _log.get():
        for each in checks:
            if not (
                each.level == "stop" and each.columns and all(c in unused for c in each.columns)
            ):
                log.add(each, tell=False)


def mended(code: str, message: str, **details: Unpack[Details]) -> Check:
    """Only one reading is plausible, and it was taken."""
    return report(_check(code, "mended", message, details, warns=True))


def caution(code: str, message: str, **details: Unpack[Details]) -> Check:
    """The result will be right, but limited."""
    return report(_check(code, "caution", message, details, warns=True))


def warn(code: str, message: str, **details: Unpack[Details]) -> Check:
    """A note that the user would not expect, and so is told at once."""
    return report(_check(code, "note", message, details, warns=True))


def note(code: str, message: str, **details: Unpack[Details]) -> Check:
    """Something for the record."""
    return report(_check(code, "note", message, details, warns=False))


def stop(code: str, message: str, *, as_is: str = AS_IS, **details: Unpack[Details]) -> Check:
    """Two readings are plausible. Work goes on with the data as they are, until ``settle``.

    ``as_is`` says when that reading is right. Make a check a column, and they are shown as one.
    """
    check = _check(code, "stop", message, details, warns=False)
    answer = f"{code}:{check.columns[0]}" if len(check.columns) == 1 else code
    return report(replace(check, remedies=(*check.remedies, Remedy(as_is, {"as_is": [answer]}))))


def question(code: str, message: str, **details: Unpack[Details]) -> Stopped:
    """A stop to raise, where work cannot go on without the answer."""
    return Stopped([_check(code, "stop", message, details, warns=False)])


def _check(code: str, level: Level, message: str, details: Details, *, warns: bool) -> Check:
    rows = details.get("rows")
    return Check(
        code,
        level,
        message,
        tuple(map(str, details.get("columns", ()))),
        None if rows is None else int(rows),
        tuple(details.get("remedies", ())),
        warns,
        private=details.get("private", ""),
    )


def is_as_is(code: str, *columns: str) -> bool:
    """Whether the user has said that the data are right, for this code or for all these columns."""
    return bool((log := _log.get()) and _is_answered(log.as_is, code, columns))


def _is_answered(as_is: Collection[str], code: str, columns: Sequence[str]) -> bool:
    return code in as_is or (bool(columns) and all(f"{code}:{each}" in as_is for each in columns))


def _open_stops(log: Log) -> list[Check]:
    stops = (each for each in log.checks if each.level == "stop")
    return [each for each in stops if not _is_answered(log.as_is, each.code, each.columns)]


def settle() -> None:
    """Before anything is computed: raise all the stops that are open."""
    if not (log := _log.get()):
        return
    if stops := _open_stops(log):
        raise Stopped(stops)


def so_far() -> list[Check]:
    """The log's checks, with each stop that was answered as a note that says so."""
    if not (log := _log.get()):
        return []
    still_open = _open_stops(log)
    return [
        each if each.level != "stop" or each in still_open else _as_answered(each)
        for each in dict.fromkeys(log.checks)
    ]


def _as_answered(check: Check) -> Check:
    message = f"{check.message} The data were declared right as they are."
    return Check(check.code, "note", message, check.columns, check.rows, answered=True)
