"""Values such as 9 or -99 that look like codes for no answer. Only the user can be sure."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from os.path import commonprefix
from typing import Any

import numpy as np

from cohortsift import checks
from cohortsift.cohort import Code, Kind, Variable, as_code
from cohortsift.errors import counted, listing
from cohortsift.readers.columns.missing import HIGH_CODES, LOW_CODES, matches

Suspects = Mapping[str, tuple[Code, ...]]
_CODES = HIGH_CODES | LOW_CODES
_MOST_GROUPS_WARNED = 12


def suspected_codes(distinct: Sequence[float]) -> tuple[Code, ...]:
    """The usual codes, where they stand apart from the rest. ``distinct`` is sorted.

    >>> suspected_codes([0, 1, 2, 3, 7, 9]), suspected_codes([4, 5, 6, 7, 8, 9])
    ((7, 9), ())
    """
    below = list(takewhile(LOW_CODES.__contains__, distinct))
    above = list(takewhile(HIGH_CODES.__contains__, reversed(distinct)))[::-1]
    rest = distinct[len(below) : len(distinct) - len(above)]
    if len(rest) < 2:
        return ()
    top = rest[-1]
    is_whole = all(float(value).is_integer() for value in rest[-20:])
    # -1 alone is as likely a point on a scale.
    suspects = [code for code in below if code < min(-1, 2.5 * rest[0])]
    for code in above:
        if code <= 9:
            stands_apart = is_whole and above[0] >= top + 2
        else:
            stands_apart = code > 1.5 * top and (is_whole or code >= 99)
        if stands_apart:
            suspects.append(code)
    return tuple(map(as_code, suspects))


def suspects_in(values: Any, variable: Variable) -> tuple[Code, ...]:
    """A labelled code is still suspect, since its label may say "no answer" in any language.

    Labelled points that nobody chose still belong to the scale, and may close the gap.
    """
    if variable.set_aside or variable.kind not in (Kind.ORDINAL, Kind.NUMERIC):
        return ()
    if values.dtype.kind != "f" or _CODES.isdisjoint(
        (float(np.fmin.reduce(values)), float(np.fmax.reduce(values)))
    ):
        return ()
    present = set(np.unique(values[~np.isnan(values)]).tolist())
    points = (code for code in variable.choices if not isinstance(code, str))
    return tuple(code for code in suspected_codes(sorted({*present, *points})) if code in present)


def as_missing_option(pattern: str, codes: Sequence[Code]) -> str:
    return f"{pattern}={','.join(map(str, codes))}"


def _by_codes(suspects: Suspects) -> list[tuple[tuple[Code, ...], list[str]]]:
    names = defaultdict(list)
    for name, codes in suspects.items():
        names[codes].append(name)
    return sorted(names.items(), key=lambda group: -len(group[1]))


def warn_of_suspects(suspects: Suspects, columns: Collection[str]) -> None:
    """One warning for all the files, with the option that settles it."""
    if not (groups := _by_codes(suspects)):
        return
    lines = [
        f"{listing(names, most=6)}: {listing(codes, most=10, quote=False)}"
        for codes, names in groups[:_MOST_GROUPS_WARNED]
    ]
    if rest := [name for _, names in groups[_MOST_GROUPS_WARNED:] for name in names]:
        lines.append(f"{listing(rest, most=6)}: other codes")
    codes, names = groups[0]
    pattern = commonprefix(names) + "*"  # noqa: RUF071 (these are no paths)
    if len(names) == 1 or {name for name in columns if matches(name, pattern)} != set(names):
        pattern = names[0]
    checks.warn(
        "missing-codes",
        f"In {counted(len(suspects), 'column')}, values that may stand for no answer (refused, "
        "don't know) were counted as numbers:" + "".join(f"\n  {line}" for line in lines) + "\n",
        columns=suspects,
        remedies=[
            checks.Remedy("If they all stand for no answer", {"accept_missing_codes": True}),
            checks.Remedy("If only some do", {"missing": [as_missing_option(pattern, codes)]}),
        ],
    )


def note_on_accepted(suspects: Suspects) -> str:
    parts = (
        f"{listing(codes, most=10, quote=False)} in {listing(names, most=100)}"
        for codes, names in _by_codes(suspects)
    )
    return f"Counted these codes as no answer: {'; '.join(parts)}."
