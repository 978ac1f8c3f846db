"""A check, its remedies, and how both are put into words."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from typing import Any, Literal

from cohortsift.errors import InputError, counted, listing
from cohortsift.settings import COMPARE, VALIDATE, flag_of

#: mended: only one reading was plausible, and it was taken. stop: two are, so nothing is computed.
#: caution: the result is right, but limited. note: it is only worth knowing.
Level = Literal["mended", "stop", "caution", "note"]

#: Of the checks that share a code: how many are spelled out, and how many values a remedy shows.
_MOST_SHOWN, _MOST_VALUES = 6, 12
#: The user's own text, or a command.
_QUOTED = r'`[^`]*`|"[^"]*"'
_SENTENCE = re.compile(rf"(?:{_QUOTED}|.)+?(?:\.\s+|$)", re.DOTALL)
_FLAG = re.compile(rf"{_QUOTED}|(?<![\w“-])(--[a-z][a-z-]*|-k)(?![\w-])")
_BY_FLAG = {each.flag: name for name, each in reversed((VALIDATE | COMPARE).items()) if each.flag}


def settings_in(message: str) -> list[tuple[str, re.Match[str]]]:
    """Those whose flags it names, each with its place."""
    return [(_BY_FLAG[each[1]], each) for each in _FLAG.finditer(message) if each[1] in _BY_FLAG]


@dataclass(frozen=True)
class Remedy:
    """A change of settings. The values of a list are added to those that the setting has.

    >>> print(Remedy("If 99 means no answer", {"missing": ["pain score=99"]}))
    If 99 means no answer, pass --missing "pain score=99".
    """

    #: When it is the right one, as the start of a sentence.
    when: str
    settings: Mapping[str, Any] = field(hash=False)

    def __str__(self) -> str:
        options = []
        for name, value in self.settings.items():
            flag = flag_of(name)
            if isinstance(value, bool):
                options.append(flag)
            else:
                values = value if isinstance(value, list | tuple) else [value]
                options += [_as_typed(flag, str(each)) for each in values[:_MOST_VALUES]]
                options += ["(and so on)"] * (len(values) > _MOST_VALUES)
        return f"{self.when}, pass {' '.join(options)}."


@dataclass(frozen=True)
class Edit(Remedy):
    """A change within a table of the study file, which no option can say.

    >>> scales = {"mood": {"items": ["q*"], "reverse": ["q2"]}}
    >>> print(Edit("If so", {"scales": scales}, ("scales", "mood", "reverse")))
    If so, write under [scales.mood] in the study file: reverse = ["q2"]
    """

    #: The keys that lead to the changed entry. ``settings`` has the whole of the first.
    path: tuple[str, ...]

    def __str__(self) -> str:
        value = json.dumps(reduce(getitem, self.path, self.settings), ensure_ascii=False)
        keys = (k if re.fullmatch(r"[\w-]+", k, re.ASCII) else f'"{k}"' for k in self.path[:-1])
        return (
            f"{self.when}, write under [{'.'.join(keys)}] in the study file: "
            f"{self.path[-1]} = {value}"
        )


def _as_typed(flag: str, value: str) -> str:
    """Quoted for any shell, if double quotes keep the value as text."""
    if not re.fullmatch(r"[\w.:=@+/-]+", value):
        value = shlex.quote(value) if re.search(r'["$`\\!]', value) else f'"{value}"'
    return f"{flag}={value}" if re.match("['\"]?-", value) else f"{flag} {value}"


@dataclass(frozen=True)
class Check:
    """Something that the data or a result gives reason to say.

    Attributes
    ----------
    code : a name that stays the same, which the manual's page "Checks" explains
    level : "mended", "stop", "caution" or "note"
    message : what was seen; it names no person
    columns : the columns that it concerns
    rows : how many rows it concerns, if it concerns some
    remedies : changes of settings, each with the ``when`` in which it is right
    """

    code: str
    level: Level
    message: str
    columns: tuple[str, ...] = ()
    rows: int | None = None
    remedies: tuple[Remedy, ...] = ()
    #: Whether it is told as soon as it is found, as a warning.
    warns: bool = False
    #: Whether it was a stop, which --as-is answered.
    answered: bool = False
    #: The message with people's ids or cells, which the user is shown and no run keeps.
    private: str = ""

    def __str__(self) -> str:
        return " ".join([self.private or self.message, *map(str, self.remedies)])

    @property
    def statement(self) -> str:
        """What was seen, for a report. A sentence that says what to type is left out.

        >>> Check("", "note", '--fdr did nothing to "a. --seed". Pass --seed 1. Or not.').statement
        'The setting “fdr” did nothing to "a. --seed". Or not.'
        """
        first, *others = _SENTENCE.findall(self.message) or [""]
        for name, flag in reversed(settings_in(first)):
            words = f"{'the' if flag.start() else 'The'} setting “{name.replace('_', ' ')}”"
            first = first[: flag.start()] + words + first[flag.end() :]
        facts = (each for each in others if not (settings_in(each) or "`cohortsift " in each))
        return "".join([first, *facts]).rstrip()

    @property
    def public(self) -> "Check":
        """As a run may keep it."""
        return replace(self, private="")


def grouped(checks: Iterable[Check]) -> list[Check]:
    """For showing: one check for those of a code that say the same of different columns."""
    groups: dict[object, list[Check]] = {}
    for each in checks:
        whens = tuple(remedy.when for remedy in each.remedies)
        is_alike = len(each.columns) == 1 and each.level == "stop"
        is_alike &= not any(isinstance(remedy, Edit) for remedy in each.remedies)
        groups.setdefault((each.code, whens) if is_alike else each, []).append(each)
    return [_merged(group) if group[1:] else group[0] for group in groups.values()]


def _merged(group: Sequence[Check]) -> Check:
    lines = [each.private or each.message for each in group[:_MOST_SHOWN]]
    if rest := [each.columns[0] for each in group[_MOST_SHOWN:]]:
        lines.append(
            f"So it is with {counted(len(rest), 'more column')}: {listing(rest, most=20)}."
        )
    remedies = []
    for alike in zip(*(each.remedies for each in group), strict=True):
        settings = dict(alike[0].settings)
        for name, value in settings.items():
            if name == "as_is":
                settings[name] = [group[0].code]
            elif isinstance(value, list | tuple):
                settings[name] = [*dict.fromkeys(v for r in alike for v in r.settings[name])]
        remedies.append(Remedy(alike[0].when, settings))
    columns = tuple(each.columns[0] for each in group)
    return replace(group[0], private="\n".join(lines), columns=columns, remedies=tuple(remedies))


class Stopped(InputError):
    """The data can be read in ways that give different results. ``checks`` has each question."""

    def __init__(self, checks: Sequence[Check]) -> None:
        super().__init__(tuple(checks))
        self.checks = tuple(checks)

    def __str__(self) -> str:
        blocks = [
            "\n".join([each.private or each.message, *map(str, each.remedies)])
            if each.remedies[1:]
            else str(each)
            for each in grouped(self.checks)
        ]
        if len(blocks) == 1:
            return blocks[0]
        numbered = (f"{n}. {text}".replace("\n", "\n   ") for n, text in enumerate(blocks, 1))
        return "\n\n".join(
            [f"Nothing was computed, as {len(blocks)} questions are open.", *numbered]
        )
