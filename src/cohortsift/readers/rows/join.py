"""Adding the columns of one file to the rows of another, by id."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Block, Cohort, FrameBlock, Kind, Variable, as_code
from cohortsift.errors import InputError, counted, listing, near_names
from cohortsift.readers.genotypes.formats import FORMATS

_PLINK_IDS = ("FID", "IID")
_PEOPLE_NAMED = 10


class Key(NamedTuple):
    columns: tuple[str, ...]
    #: A row's id as a tuple of texts; None where a part is blank.
    ids: list[tuple[str, ...] | None]

    def __str__(self) -> str:
        return " + ".join(self.columns)


def join_cohorts(cohort: Cohort, other: Cohort, ids: Sequence[str] = ()) -> Cohort:
    """Keep every row of ``cohort``, and give it the columns of the same person in ``other``.

    Each file is keyed by those of ``ids`` that it has, or else by its own id columns.
    """
    key, other_key = _keys(cohort, other, ids)
    _refuse_repeats(other, other_key)
    if _may_mix_people(cohort, key):
        _refuse_repeats(cohort, key)
    rows = _rows(key, other_key)
    if (rows < 0).all():
        raise InputError(
            f"No {key} of {_name(cohort)} ({_examples(key.ids)}) is among the {other_key} of "
            f"{_name(other)} ({_examples(other_key.ids)}). Ids are compared as text."
            f"{_near_misses(key.ids, other_key.ids)} Name each file's id column with --id."
        )
    _report(cohort, key, other, other_key, rows)
    added = other.take(rows)
    added = _with(added, {name: _as_id(added.variables[name]) for name in other_key.columns})
    cohort = with_ids(cohort, key.columns)
    cohort, added = _settle_names(cohort, added, other_key.columns)
    return replace(
        cohort,
        blocks=(*cohort.blocks, *added.blocks),
        sources=tuple(dict.fromkeys((*cohort.sources, *other.sources))),
    )


def with_ids(cohort: Cohort, key: Sequence[str]) -> Cohort:
    """Set aside the columns that people are matched by. They are the id, if there is no other."""
    cohort = _with(cohort, {name: _as_id(cohort.variables[name]) for name in key})
    return replace(cohort, id_columns=cohort.id_columns or tuple(key))


def _name(cohort: Cohort) -> str:
    return cohort.sources[0].name if cohort.sources else "the data"


def _keys(cohort: Cohort, other: Cohort, ids: Sequence[str]) -> tuple[Key, Key]:
    given = [[name for name in dict.fromkeys(ids) if name in c.variables] for c in (cohort, other)]
    ours, theirs = given[0] or [*cohort.id_columns], given[1] or [*other.id_columns]
    folded = {_folded(name): name for name in theirs}
    if common := [name for name in ours if _folded(name) in folded]:
        # A name in both files is the key, unless --id also pairs two different names.
        if not all(given) or len(ours) != len(theirs):
            ours, theirs = common, [folded[_folded(name)] for name in common]
        else:
            partners = [folded[_folded(name)] for name in common]
            ours = [*common, *(name for name in ours if name not in common)]
            theirs = [*partners, *(name for name in theirs if name not in partners)]
        return _shared_key(cohort, ours, other, theirs, trust=any(given))
    if len(ours) == 1 and not theirs and ours[0] in other.variables:
        theirs = ours
    elif len(theirs) == 1 and not ours and theirs[0] in cohort.variables:
        ours = theirs
    elif not (ours and theirs and any(given)):
        raise _no_shared_id(cohort, ours, other, theirs, ids)
    if len(ours) == len(theirs):
        return _key(cohort, ours), _key(other, theirs)
    return _shared_key(cohort, ours, other, theirs, trust=False)


def _folded(name: str) -> str:
    """PLINK 2 starts its header with #."""
    return name.casefold().lstrip("#")


def _shared_key(
    cohort: Cohort, ours: list[str], other: Cohort, theirs: list[str], *, trust: bool
) -> tuple[Key, Key]:
    """Where one file has PLINK's two ids and the other has one, find which it has."""
    pairs = [(_key(cohort, ours), _key(other, theirs))] if len(ours) == len(theirs) else []
    if pairs and (trust or (_rows(*pairs[0]) >= 0).any()):
        return pairs[0]
    single = []
    if cohort.id_columns == _PLINK_IDS and len(theirs) == 1:
        single = [(each, _key(other, theirs)) for each in _plink_keys(cohort)]
    elif other.id_columns == _PLINK_IDS and len(ours) == 1:
        single = [(_key(cohort, ours), each) for each in _plink_keys(other)]
    matching = [pair for pair in single if (_rows(*pair) >= 0).any()]
    if len({_rows(*pair).tobytes() for pair in matching}) > 1 or not (pairs or single):
        raise _no_shared_id(cohort, ours, other, theirs, ())
    return (matching or pairs or single)[0]


def _plink_keys(cohort: Cohort) -> list[Key]:
    """IID or FID where one tells everyone apart, and FID_IID as PLINK writes it in a VCF."""
    both = _key(cohort, _PLINK_IDS)
    alone = [_key(cohort, [name]) for name in ("IID", "FID")]
    pasted = Key(both.columns, [each and ("_".join(each),) for each in both.ids])
    return [*(key for key in alone if len(set(key.ids)) == len(set(both.ids))), pasted]


def _key(cohort: Cohort, columns: Sequence[str]) -> Key:
    parts = [
        ["" if pd.isna(value) else str(as_code(value)).strip() for value in values.tolist()]
        for _, values in cohort.columns(columns).items()
    ]
    return Key(tuple(columns), [each if all(each) else None for each in zip(*parts, strict=True)])


def _rows(key: Key, other_key: Key) -> NDArray[np.intp]:
    row_of: dict[Any, int] = {each: row for row, each in enumerate(other_key.ids) if each}
    return np.array([row_of.get(each, -1) for each in key.ids], np.intp)


def _no_shared_id(
    cohort: Cohort, ours: list[str], other: Cohort, theirs: list[str], ids: Sequence[str]
) -> InputError:
    def guess(each: Cohort, columns: list[str]) -> str:
        if tuple(columns) == _PLINK_IDS:
            return _plink_keys(each)[0].columns[-1]
        return columns[0] if columns else next(iter(each.variables))

    known = [*cohort.variables, *other.variables] if ids else []
    near = "".join(near_names(name, known) for name in ids if name not in known)
    guesses = dict.fromkeys((guess(cohort, ours), guess(other, theirs)))
    return checks.question(
        "join",
        f"It is not clear which columns match the people of {_name(other)} to those of "
        f"{_name(cohort)}.{near} Name the id column of each file.",
        remedies=[checks.Remedy("If these are they", {"ids": list(guesses)})],
    )


def _may_mix_people(cohort: Cohort, key: Key) -> bool:
    """A person's visits may share a key. Two people may not, nor two rows of genotypes."""
    if any(cohort.format == each.name for each in FORMATS):
        return True
    people = _key(cohort, cohort.id_columns).ids if cohort.id_columns else key.ids
    keyed = {(each, person) for each, person in zip(key.ids, people, strict=True) if each}
    return len(keyed) > len({each for each, _ in keyed})


def _refuse_repeats(cohort: Cohort, key: Key) -> None:
    ids = pd.Series([" ".join(each) if each else None for each in key.ids], dtype=object).dropna()
    if len(repeated := ids[ids.duplicated(keep=False)]):
        rows = repeated.index[repeated == repeated.iloc[0]] + 1
        raise InputError(
            f"{_name(cohort)} repeats the {key} {listing(repeated.unique(), most=3)} (the first in "
            f"data rows {listing(rows, most=3, quote=False)}), so it cannot be joined. Keep one "
            "row a person, or name the columns that together tell people apart with --id. A file "
            "with several visits a person must be the main one, and one with a row for each test "
            "or diagnosis goes in --records."
        )


def _report(cohort: Cohort, key: Key, other: Cohort, other_key: Key, rows: NDArray[Any]) -> None:
    lacking = [each for each, row in zip(key.ids, rows, strict=True) if row < 0]
    unused = [other_key.ids[row] for row in np.setdiff1d(np.arange(len(other)), rows)]
    n_people = len({*rows[rows >= 0].tolist()})
    by = key if str(key) == str(other_key) else f"{key} = {other_key}"
    note = f"Joined {_name(other)} by {by}: {counted(n_people, 'person', 'people')} matched"
    if n_people < len(rows) - len(lacking):
        note += f" in {len(rows) - len(lacking):,} rows"
    unmatched = []
    for ids, source, fate in (
        (lacking, cohort, f"left blank in the columns of {_name(other)}"),
        (unused, other, "left out"),
    ):
        if ids:
            rest = f"{counted(len(ids), 'row')} of {_name(source)} had no match ({fate})"
            note += f"; {rest}"
            unmatched.append(f"{rest}: {_examples(ids, _PEOPLE_NAMED)}.")
    checks.note("join", f"{note}.")
    if unmatched:
        message = f"Some rows of {_name(cohort)} and {_name(other)} had no match."
        private, n_rows = "\n".join(unmatched), len(lacking) + len(unused)
        if near := _near_misses(lacking, unused):
            private += f"{near} Write those ids alike in both files."
            as_is = "If they are different people"
            checks.stop("join", message + near, rows=n_rows, private=private, as_is=as_is)
        else:
            checks.warn("join", message, rows=n_rows, private=private)


def _examples(ids: Sequence[tuple[str, ...] | None], most: int = 2) -> str:
    return listing(dict.fromkeys(" ".join(each or ("",)) for each in ids), most=most)


def _near_misses(*sides: Sequence[tuple[str, ...] | None]) -> str:
    ours, theirs = (
        {tuple(part.casefold().lstrip("0") for part in each) for each in side if each}
        for side in sides
    )
    if near := len(ours & theirs):
        return f" {near:,} would match but for letter case or leading zeros."
    return ""


def _as_id(variable: Variable) -> Variable:
    return variable if variable.set_aside else Variable(variable.name, Kind.ID, None, {}, "id")


def _settle_names(cohort: Cohort, added: Cohort, keys: Collection[str]) -> tuple[Cohort, Cohort]:
    """Where both files have a column, a name must not silently stand for the wrong one."""
    shared = [name for name in added.variables if name in cohort.variables]
    both = (cohort, added)
    if calls := [n for n in shared if any(c.variables[n].kind is Kind.GENOTYPE for c in both)]:
        raise InputError(
            f"Both {_name(cohort)} and {_name(added)} hold {listing(calls)}. --join adds columns "
            "for the same people; merge files of the same variants with PLINK."
        )
    ours: dict[str, Variable | None] = {}
    theirs: dict[str, Variable | None] = {}
    taken, differing = {*cohort.variables, *added.variables}, []

    def renamed(variable: Variable, suffix: str) -> Variable:
        name = variable.name + suffix
        while name in taken:
            name += suffix
        taken.add(name)
        return replace(variable, name=name)

    our_values, their_values = cohort.columns(shared), added.columns(shared)
    for name in shared:
        our, their = cohort.variables[name], added.variables[name]
        mine, other = our_values[name], their_values[name]
        replaces = our.set_aside and not their.set_aside and name not in cohort.id_columns
        if replaces and _repeats(mine, other):
            ours[name] = None
        elif replaces:
            ours[name] = renamed(our, ".x")
        elif name in keys or _repeats(other, mine):
            theirs[name] = None
        elif their.set_aside or name in cohort.id_columns:
            theirs[name] = renamed(their, ".y")
        elif _repeats(mine, other):
            ours[name] = None
        else:
            ours[name], theirs[name] = renamed(our, ".x"), renamed(their, ".y")
            differing.append(name)
    for changes, source in ((ours, cohort), (theirs, added)):
        if moved := [each.name for each in changes.values() if each]:
            checks.note(
                "repeated-name",
                f"Renamed in {_name(source)}, as both files use the name: {listing(moved)}.",
            )
    if differing:
        checks.warn(
            "repeated-name",
            f"{_name(cohort)} and {_name(added)} have different values in {listing(differing)}. "
            "Both are kept, ending in .x and .y. Pass --exclude for the one that you do not want.",
            columns=differing,
        )
    return _with(cohort, ours), _with(added, theirs)


def _repeats(column: pd.Series, other: pd.Series) -> bool:
    """Whether ``other`` has every value that ``column`` has."""
    given = column.notna()
    if other[given].isna().any():
        return False
    return [*map(as_code, column[given])] == [*map(as_code, other[given])]


def _with(cohort: Cohort, changes: Mapping[str, Variable | None]) -> Cohort:
    """Replace or drop variables. The blocks that hold none of them, as genotypes do, stay."""
    new_name = {name: each.name for name, each in changes.items() if each}

    def changed(block: Block) -> Block:
        if not any(each.name in changes for each in block.variables):
            return block
        kept = {old.name: new for old in block.variables if (new := changes.get(old.name, old))}
        variables = [
            replace(each, computed_from=tuple(new_name.get(n, n) for n in each.computed_from))
            for each in kept.values()
        ]
        return FrameBlock(block.frame([*kept]).rename(columns=new_name), variables)

    return replace(cohort, blocks=tuple(map(changed, cohort.blocks)))
