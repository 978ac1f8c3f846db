"""Cells that list several options, and how to cut them apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from itertools import pairwise

from cohortsift.readers import limits
from cohortsift.readers.columns.numbers import number
from cohortsift.readers.columns.scales import folded

LIST_OF_CODES = re.compile(r"(?:0|[1-9]\d{0,2})(?: ?[,;|] ?(?:0|[1-9]\d{0,2}))*")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})*")
_NAME = re.compile(r"[\w.-]+")
_JOINING_WORDS = frozenset(("and", "or", "to", "of", "not", "but", "with", "yes", "no"))
#: More options than this are free text, unless a codebook says otherwise.
_MOST_OPTIONS = 60


def separator_of(cells: Iterable[str]) -> str:
    joined = "".join(cells)
    return next((mark for mark in ";|" if mark in joined), ",")


def options_in(cell: str, separator: str, known: Collection[str]) -> list[str]:
    """Split a cell, but not inside a known option that has the separator in its own wording."""
    parts = cell.split(None if separator == " " else separator, limits.MAX_LEVELS)
    longest = 1 + max((option.count(separator) for option in known), default=0)
    options = []
    while parts:
        runs = range(min(len(parts), longest), 1, -1)
        length = next((n for n in runs if folded(separator.join(parts[:n])) in known), 1)
        options.append(separator.join(parts[:length]).strip())
        del parts[:length]
    return [option for option in options if option]


def compound_options(cells: Collection[str], separator: str) -> set[str]:
    """The options that hold the separator themselves, in folded form.

    Two parts are one option if a bracket is open between them, or if the first never ends a cell
    and what follows it occurs nowhere else.

    >>> sorted(compound_options(["Rest, Pills (a, b)", "Pain, left", "Pain, right, Rest"], ","))
    ['pain, left', 'pain, right', 'pills (a, b)']
    """
    lists = [cell.split(separator, _MOST_OPTIONS) for cell in cells if cell]
    before, after = defaultdict(set), defaultdict(set)
    for parts in lists:
        for first, second in pairwise(["", *map(folded, parts), ""]):
            after[first].add(second)
            before[second].add(first)
    unfinished = {
        part
        for part, followers in after.items()
        if separator == "," and part and number(part) is None
        if all(each and before[each] == {part} for each in followers)
    }
    compounds = set()
    for parts in lists:
        option = parts[0]
        for previous, part in pairwise(parts):
            is_open = any(option.count(left) > option.count(right) for left, right in ("()", "[]"))
            if is_open or folded(previous) in unfinished:
                option += separator + part
            else:
                compounds.add(folded(option))
                option = part
        compounds.add(folded(option))
    return {option for option in compounds if separator in option}


def could_list_codes(cells: Collection[str]) -> bool:
    """Whether every cell could be a list of option numbers, as 1,2 could and 2,0 could not."""
    if not all(map(LIST_OF_CODES.fullmatch, cells)) or all(map(_THOUSANDS.fullmatch, cells)):
        return False
    lists = [[int(code) for code in re.split("[,;|]", cell)] for cell in cells]
    if any(len(codes) > 2 for codes in lists) or re.search("[;|]", "".join(cells)):
        return True
    return all(codes == sorted(set(codes)) and codes[-1] <= 30 for codes in lists)


def recombines_words(cells: Collection[str]) -> bool:
    """Whether cells are varying combinations of a few options, unlike "Yes, often" and "No"."""
    separator = separator_of(cells)
    parts: set[str] = set()
    for cell in cells:
        parts.update(map(folded, cell.split(separator, _MOST_OPTIONS)))
        if len(parts) > 2 * _MOST_OPTIONS:
            return False
        if separator in cell and (number(cell) is not None or number(cell, ",") is not None):
            return False
    whole = compound_options(cells, separator)
    lists = {frozenset(map(folded, options_in(cell, separator, whole))) for cell in cells}
    times = Counter(option for options in lists for option in options)
    combined = set[str]().union(*(each for each in lists if len(each) > 1))
    alone = set[str]().union(*(each for each in lists if len(each) == 1))
    recurring = sum(times[option] > 1 for option in combined)
    return (
        len(times) <= _MOST_OPTIONS
        and bool(combined & alone)
        and recurring >= 2
        and recurring > 0.6 * len(combined)
        and combined.isdisjoint(("yes", "no"))
    )


def lists_between_spaces(cells: Collection[str]) -> bool:
    """Whether cells are lists as ODK writes them, "cough fever" or "1 3", and not phrases.

    In phrases such as "very good" and "left knee", each word keeps its place, and "non" in "non
    hispanic white" always has the same word after it.
    """
    lists, names = set(), set[str]()
    for cell in filter(None, cells):
        options = tuple(folded(cell).split(" ", _MOST_OPTIONS))
        lists.add(options)
        names.update(options)
        is_list = len(set(options)) == len(options) and all(map(_NAME.fullmatch, options))
        if not is_list or len(names) > _MOST_OPTIONS or (options[1:] and number(cell) is not None):
            return False
    leading = {name for options in lists for name in options[:-1]}
    trailing = {name for options in lists for name in options[1:]}
    alone = {options[0] for options in lists if len(options) == 1}
    if all(name.isdigit() and len(name) < 3 for name in names):
        return bool(alone & (leading | trailing) or leading & trailing) and len(leading) > 1
    followers = defaultdict(list)
    for options in lists:
        for name, follower in pairwise([*options, ""]):
            followers[name].append(follower)
    is_bound = any(len(each) > 1 and each[0] and len({*each}) == 1 for each in followers.values())
    return not is_bound and (
        len({frozenset(options) for options in lists}) > len(names)
        and len(alone | (leading & trailing)) * 2 > len(names)
        and bool(leading & trailing)
        and names.isdisjoint(_JOINING_WORDS)
    )
