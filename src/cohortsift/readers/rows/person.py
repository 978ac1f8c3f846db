"""Which column says whose a row is, where the file's own id does not."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Block, Cohort, FrameBlock, Kind, Variable
from cohortsift.errors import listing
from cohortsift.readers.columns.texts import words_of

Rows = NDArray[np.intp]
_WHO = (
    "patient|pat|pt|subject|subj|usubj|participant|person|respondent|individual|donor|client"
    "|child|patienten|proband|paciente|paziente|pacjent|sujet|deelnemer"
)
_NUMBER = "id|identifier|no|nr|num|number|nummer|numero|número|code|key"
#: Unlike a record, a sample or a plain "id", these can only be a person.
_PERSON = re.compile(
    rf"(?:(?:unique|anon|study) )?(?:{_WHO}) ?(?:{_NUMBER})?"
    rf"|(?:{_NUMBER}|n) ?(?:de |du )?(?:{_WHO})"
    r"|mrn|ssn|iid|ptid|seqn|nhc|ipp|(?:nhs|chi|medical record|insurance) ?(?:no|nr|num|number)"
)
#: A patient's number, unless it is so short that it numbers the hospitals.
_CHART = re.compile(r"(?:hosp|hospital|chart|file|registration|unit) ?(?:no|nr|num|number)")
_SITE = re.compile(
    r"(?:study )?(?:site|cent(?:re|er|ro)|zentrum|clinic|hospital|family|household)"
    r" ?(?:id|no|nr|number|code|name)?"
)
#: What follows the person in a sample's id, as in P07_left or P07-2.
_SUFFIX = r"(?<=\d)(?:[-_ .][^\W_]+|[^\W\d_]{1,2})$"
_MOST_SUFFIXES = 6
_FEWEST_PEOPLE, _FEWEST_PAIRS = 10, 10
#: How many columns are tried as the person, and how many rows and columns are compared.
_MOST_TRIED, _MOST_PAIRS, _MOST_COMPARED = 20, 2_000, 100
#: One person's rows differ by less than this share of what two people's do.
_ALIKE = 0.85
#: And by so many standard errors.
_CLEAR = 4.5


class Likeness:
    """Whether some pairs of rows are much more alike than other pairs, across the columns."""

    def __init__(self, values: NDArray[Any], names: list[str], unordered: NDArray[np.bool_]):
        self._values, self._names, self._unordered = values, np.array(names), unordered

    @classmethod
    def of(cls, cohort: Cohort, apart_from: Collection[str] = ()) -> "Likeness":
        used = [v for v in _in_frames(cohort) if not v.set_aside and v.name not in apart_from]
        names = [each.name for each in used[:: len(used) // _MOST_COMPARED + 1]]
        frame = cohort.columns(names)
        unordered = np.array([dtype.kind not in "biuf" for dtype in frame.dtypes], bool)
        values = np.empty(frame.shape)
        for at, (_, column) in enumerate(frame.items()):
            codes = pd.factorize(column)[0] if unordered[at] else column
            values[:, at] = np.where(column.isna(), np.nan, codes)
        return cls(values, names, unordered)

    def holds(self, pairs: tuple[Rows, Rows], others: tuple[Rows, Rows], but: str = "") -> bool:
        near, far = self._gaps(*pairs), self._gaps(*others)
        n_pairs = np.minimum(near.count(), far.count())
        telling = (n_pairs >= _FEWEST_PAIRS) & (far.mean() > 0) & (self._names != but)
        if telling.sum() < 3:
            return False
        near, far = ((each / far.mean()).loc[:, telling] for each in (near, far))
        # Columns may be as good as copies of each other, so each pair counts once.
        ours, theirs = near.mean(axis=1), far.mean(axis=1)
        error = np.hypot(ours.sem(), theirs.sem())
        return bool(near.mean().median() < _ALIKE and theirs.mean() - ours.mean() > _CLEAR * error)

    def _gaps(self, rows: Rows, partners: Rows) -> pd.DataFrame:
        step = len(rows) // _MOST_PAIRS + 1
        gaps = np.abs(self._values[rows[::step]] - self._values[partners[::step]])
        return pd.DataFrame(np.where(self._unordered, np.sign(gaps), gaps))


def with_person(
    cohort: Cohort,
    taken: Collection[str] = (),
    *,
    group: str | None = None,
    by_likeness: bool = True,
) -> Cohort:
    """Make a column the id if it shows that people have several rows. ``taken`` have roles."""
    own = cohort.id_columns[-1:]
    named = {
        each.name: keys
        for each in _in_frames(cohort)
        if each.name not in taken and (keys := _named_person(cohort, each)) is not None
    }
    ids = cohort.columns(cohort.id_columns)
    if group and _named_person(cohort, cohort.variables[group]) is not None:
        return cohort
    if len(cohort.id_columns) == 1 and not group:
        _ask_about_spellings(ids[own[0]])
    # An id that was given for a join may be a sample's.
    if "ids" in cohort.read_with and (_repeats(ids) or not named.keys().isdisjoint(own)):
        return cohort
    if len(cohort.id_columns) == 1 and _repeats(ids):
        keys = _keys(ids[own[0]])
        # Samples or stays that each belong to one patient are no rival to the patient.
        if not any(_is_within(keys, other) for other in named.values()):
            named = {own[0]: keys} | named
    elif len(cohort.id_columns) > 1:
        named.pop(own[0], None)
    repeating = [
        name
        for name, keys in named.items()
        if keys.max() + 1 < len(keys)
        and (name in own or not checks.is_as_is("repeated-person", name))
    ]
    if repeating and not checks.is_as_is("which-person"):
        first = named[repeating[0]]
        rivals = [n for n, keys in named.items() if n in (*repeating, *own) and _clash(first, keys)]
        if rivals:
            return _ask_which(cohort, [repeating[0], *rivals])
    if repeating:
        is_new = repeating[0] not in own
        if by_likeness:
            _ask_if_numbered_by_site(cohort, repeating[0], taken)
        return _identified_by(cohort, repeating[0], "") if is_new else cohort
    if _repeats(ids) or any(name in named for name in own) or len(cohort.id_columns) > 1:
        return cohort
    return _by_likeness(cohort, taken, group) if by_likeness else cohort


def _in_frames(cohort: Cohort) -> Iterator[Variable]:
    return (v for block in cohort.blocks if isinstance(block, FrameBlock) for v in block.variables)


def _repeats(ids: pd.DataFrame) -> bool:
    return bool(ids.shape[1] and ids.dropna().duplicated().any())


def _keys(values: pd.Series) -> Rows:
    """A number for each value, and one of its own for each blank."""
    codes = pd.factorize(values)[0]
    keys: Rows = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    return keys


def _is_within(keys: Rows, others: Rows) -> bool:
    return bool(len(np.unique(keys * (others.max() + 1) + others)) == keys.max() + 1)


def _clash(keys: Rows, others: Rows) -> bool:
    return not (_is_within(keys, others) and _is_within(others, keys))


def _could_be_key(values: pd.Series) -> bool:
    if values.count() * 2 <= len(values) or values.nunique() <= _FEWEST_PEOPLE:
        return False
    return values.dtype.kind != "f" or bool((values.dropna() % 1 == 0).all())


def _named_person(cohort: Cohort, variable: Variable) -> Rows | None:
    texts = [words_of(variable.name), words_of(variable.wording or "")]
    is_person = any(map(_PERSON.fullmatch, texts))
    if not (is_person or any(map(_CHART.fullmatch, texts))):
        return None
    values = cohort.column(variable.name)
    if not _could_be_key(values):
        return None
    return _keys(values) if is_person or _length(values) >= 4 else None


def _length(values: pd.Series) -> int:
    return min(len(str(each).removesuffix(".0")) for each in values.dropna().unique())


def _by_likeness(cohort: Cohort, taken: Collection[str], group: str | None) -> Cohort:
    """Whatever a column is called, it is the person if the rows that share a value are alike.

    Rows that share an age or a total are alike too, but no more so than those one value apart.
    """
    variables = [v for v in _in_frames(cohort) if v.name not in taken and not v.fault]
    others = [v for v in variables[_MOST_TRIED:] if v.kind in (Kind.ID, Kind.TEXT, Kind.NOMINAL)]
    frame = cohort.columns(
        [each.name for each in [*variables[:_MOST_TRIED], *others[:_MOST_TRIED]]]
    )
    likeness, found = None, {}
    groups = _keys(cohort.column(group)) if group else None
    for name, values in frame.items():
        kind = cohort.variables[name].kind
        if kind is Kind.DATE or not _could_be_key(values) or values.dropna().is_unique:
            continue
        if groups is not None and (
            not _is_within(keys := _keys(values), groups) or keys.max() == groups.max()
        ):
            continue
        likeness = likeness or Likeness.of(cohort, taken)
        if likeness.holds(*_neighbours(values), but=name) and not checks.is_as_is(
            "repeated-person", name
        ):
            found[name] = _is_code(cohort.variables[name], values), values.nunique()
    if not found:
        if not group:
            _ask_about_stems(cohort, taken)
        return cohort
    # What never changes in a person, such as a year of birth, tells fewer of them apart.
    name = max(found, key=found.__getitem__)
    if found[name][0]:
        return _identified_by(cohort, name, ", and such rows are much alike")
    checks.stop(
        "repeated-person",
        f'Rows that share "{name}" are much alike in the other columns too, as one person\'s rows '
        "would be. A person on both sides of a split makes the figures too good. If people have "
        "several rows and no column says whose each is, add one.",
        remedies=[checks.Remedy("If this one does", {"ids": [name]} if group else {"group": name})],
        as_is="If every row is a different person",
    )
    return cohort


def _neighbours(values: pd.Series) -> tuple[tuple[Rows, Rows], tuple[Rows, Rows]]:
    """Pairs of rows that share a value, and pairs that are one value apart."""
    codes = pd.factorize(values, sort=values.dtype.kind in "iuf")[0]
    # Ties are shuffled, so that a file's own order makes no rows alike.
    rows = np.lexsort((np.random.default_rng(0).random(len(codes)), codes))
    rows = rows[codes[rows] >= 0]
    is_same = np.diff(codes[rows]) == 0
    same, next_door = [(rows[:-1][which], rows[1:][which]) for which in (is_same, ~is_same)]
    return same, next_door


def _ask_about_spellings(ids: pd.Series) -> None:
    if ids.dtype.kind in "iuf":
        return
    written = pd.Series(ids.dropna().unique()).astype(str)
    twice = written[written.str.casefold().str.lstrip("0").duplicated()]
    if len(twice):
        seen = f'Some ids in "{ids.name}" differ from others only in letter case or leading zeros'
        remedy = "Write each person's id in one way."
        checks.stop(
            "which-person",
            f"{seen}. {remedy}",
            private=f"{seen}: {listing(twice)}. {remedy}",
            as_is="If they are different people",
        )


def _ask_about_stems(cohort: Cohort, taken: Collection[str]) -> None:
    for name, ids in cohort.columns(cohort.id_columns).items():
        if ids.dtype.kind in "iuf":
            continue
        texts = ids.astype("string")
        if not 1 < texts.str.extract(f"({_SUFFIX})")[0].nunique() <= _MOST_SUFFIXES:
            continue
        stems = texts.str.replace(_SUFFIX, "", regex=True)
        if _could_be_key(stems) and Likeness.of(cohort, taken).holds(*_neighbours(stems)):
            checks.stop(
                "repeated-person",
                f'Rows whose "{name}" differs only in its ending are much alike, as one person\'s '
                "samples or eyes would be. A person on both sides of a split makes the figures too "
                "good. Add a column with the person's id alone.",
                as_is="If every row is a different person",
            )


def _ask_if_numbered_by_site(cohort: Cohort, name: str, taken: Collection[str]) -> None:
    """Where each centre has a patient 1, the number alone puts strangers together."""
    for site in (v.name for v in _in_frames(cohort) if _SITE.fullmatch(words_of(v.name))):
        keys = cohort.columns(list(dict.fromkeys([name, site])))
        ids = keys[name].mask(keys.duplicated() | keys[site].isna())
        is_shared = ids.count() > 1.5 * ids.nunique()
        if is_shared and not Likeness.of(cohort, [*taken, site]).holds(*_neighbours(ids)):
            checks.stop(
                "which-person",
                f'The same "{name}" occurs under more than one "{site}", in rows that are not '
                "alike, so they may be different people.",
                remedies=[checks.Remedy("If each numbers its own people", {"ids": [site, name]})],
                as_is=f'If "{name}" alone is the person',
            )
            return


def _is_code(variable: Variable, values: pd.Series) -> bool:
    """Text, long numbers of one length, or people numbered from 1."""
    if variable.kind is not Kind.NUMERIC:
        return variable.kind is not Kind.ORDINAL
    distinct = values.dropna().unique()
    is_counted = distinct.min() in (0, 1) and np.ptp(distinct) == len(distinct) - 1
    return bool(is_counted or len(str(int(distinct.max()))) == _length(values) >= 5)


def _ask_which(cohort: Cohort, names: list[str]) -> Cohort:
    checks.stop(
        "which-person",
        f"{listing(names)} could each be the person, and they put different rows together. A "
        "person on both sides of a split makes the figures too good.",
        remedies=[checks.Remedy(f'If "{name}" is the person', {"ids": [name]}) for name in names],
        as_is=f'To go by "{names[0]}"',
    )
    return cohort


def _identified_by(cohort: Cohort, name: str, evidence: str) -> Cohort:
    n_people = _keys(cohort.column(name)).max() + 1
    checks.mended(
        "repeated-person",
        f'"{name}" repeats{evidence}, so it was taken for the person: the {len(cohort):,} rows '
        f"are of {n_people:,} people.",
        columns=[name],
        remedies=[checks.Remedy("If it is no person", {"as_is": [f"repeated-person:{name}"]})],
    )
    return replace(_with_column(cohort, name), id_columns=(name,))


def _with_column(cohort: Cohort, name: str, values: pd.Series | None = None) -> Cohort:
    """With the column set aside as an id, and perhaps with other values."""

    def changed(block: Block) -> Block:
        if not isinstance(block, FrameBlock) or name not in block.values:
            return block
        variables = [
            replace(each, set_aside=each.set_aside or "id") if each.name == name else each
            for each in block.variables
        ]
        frame = block.values if values is None else block.values.assign(**{name: values})
        return FrameBlock(frame, variables)

    return replace(cohort, blocks=tuple(map(changed, cohort.blocks)))


def with_blank_ids_settled(cohort: Cohort, taken: Collection[str] = ()) -> Cohort:
    """Hand-kept tables often name a person only in the first of their rows."""
    if len(cohort.id_columns) != 1:
        return cohort
    name = cohort.id_columns[0]
    ids = cohort.column(name)
    is_blank = ids.isna().to_numpy()
    if (n_blank := int(is_blank.sum())) <= max(1, 0.05 * len(ids)):
        return cohort
    seen = f'{n_blank:,} of the {len(ids):,} rows have no "{name}"'
    blank, named = [(rows, rows + 1) for rows in map(np.flatnonzero, (is_blank[1:], ~is_blank[1:]))]
    may_run_on = not is_blank[0] and not checks.is_as_is("blank-ids", name)
    if may_run_on and Likeness.of(cohort, taken).holds(blank, named):
        checks.mended(
            "blank-ids",
            f"{seen} and are much like the row above, so each was given that row's id.",
            columns=[name],
            rows=n_blank,
            remedies=[checks.Remedy("If each is another person", {"as_is": [f"blank-ids:{name}"]})],
        )
        return _with_column(cohort, name, ids.ffill())
    if not is_blank[0] and n_blank > 0.3 * len(ids):
        checks.stop(
            "blank-ids",
            f"{seen}. If a blank means the person above, fill it in: a person on both sides of a "
            "split makes the figures too good.",
            columns=[name],
            rows=n_blank,
            as_is="If each is another person",
        )
    else:
        checks.caution(
            "blank-ids", f"{seen}, so each counts as a person.", columns=[name], rows=n_blank
        )
    return cohort
