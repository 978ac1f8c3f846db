"""What we raise and warn with, and the phrases that such messages share."""

import difflib
import errno
from collections.abc import Iterable


class InputError(ValueError):
    """The data or the options are at fault. The message names the cause and the remedy."""


class WriteError(InputError, OSError):
    """A file cannot be written."""

    @classmethod
    def of(cls, error: OSError, place: object) -> "WriteError":
        if isinstance(error, cls):
            return error
        advice = "Choose a place where you can write."
        if error.errno in (errno.ENOSPC, getattr(errno, "EDQUOT", None), errno.EFBIG):
            advice = "The disk is full: free some space, or choose a place on another disk."
        elif isinstance(error, PermissionError):
            advice = (
                "Close any of its files that a program such as Excel has open, or " + advice.lower()
            )
        return cls(f"Cannot write {place} ({error.strerror or error}). {advice}")


class CohortsiftWarning(UserWarning):
    """How a check reaches a program. Work went on, but the user should know how."""


def listing(items: Iterable[object], *, most: int = 5, quote: bool = True) -> str:
    """Name a few items and count the rest.

    >>> listing(["a", "b"])
    '"a" and "b"'
    >>> listing([14, 88, 90, 91, 97], most=2, quote=False)
    '14, 88 and 3 more'
    """
    words = [f'"{item}"' if quote else str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row"), counted(2, "person", "people")
    ('1 row', '1,200 rows', '2 people')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def plural_of(noun: str) -> str:
    """For what limits a study, as an outcome names it.

    >>> plural_of("person"), plural_of("member of the rarest class")
    ('people', 'members of the rarest class')
    """
    first, space, rest = noun.partition(" ")
    return "people" if noun == "person" else f"{first}s{space}{rest}"


def near_names(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name; empty if nothing is near."""
    quoted = " or ".join(f'"{each}"' for each in nearest(name, known))
    return quoted and f" Did you mean {quoted}?"


def nearest(name: str, known: Iterable[str]) -> list[str]:
    by_folded = {str(candidate).casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=0.6)
    return [by_folded[match] for match in near]


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(
        f'{purpose} needs the "{extra}" extra. In your copy of cohortsift, run: '
        f'pip install ".[{extra}]"'
    )
