"""A one-bit count sketch, to recognise the data that a model was trained on without keeping it.

A few sets of columns are chosen, each just wide enough to tell people apart. A person's answers to
a set are hashed to a bucket and a vote of ±1, and a bucket keeps one bit: the majority of about
sixteen people's votes. The people who were there agree with those bits more often than chance,
which shows in a few dozen rows but not in one. New people who answer the same questions do not.
"""

import hashlib
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import Cohort, Kind

_SETS = 16
_PEOPLE_A_BUCKET = 16
_SHARE_TOLD_APART = 0.99
#: How far above 0 a member's mean agreement lies: about √(2 / (π × people a bucket)).
_AGREEMENT_OF_MEMBERS = 0.2
_SURE_Z = 4.5
#: Less overlap than this can be strangers who happen to give the same answers.
_LEAST_OVERLAP = 0.1


@dataclass(frozen=True)
class Fingerprint:
    """One survey that a model was trained on."""

    name: str
    n_rows: int
    #: For each set, its columns, and its buckets' bits in hexadecimal.
    sets: tuple[tuple[tuple[str, ...], str], ...]

    @classmethod
    def of(cls, name: str, cohort: Cohort) -> Self:
        columns = [
            each.name
            for each in cohort.variables.values()
            if not each.set_aside and each.kind is not Kind.GENOTYPE
        ]
        answers = _answers(cohort, columns)
        # A set is a run of neighbours, because columns are kept or dropped a form at a time.
        starts = np.linspace(0, len(columns), _SETS, endpoint=False).astype(int)
        sets = []
        for number, start in enumerate(starts):
            chosen = _telling_apart(answers, np.roll(np.arange(len(columns)), -start))
            hashes, votes = _votes(answers[:, chosen], number)
            n_buckets = 8 * max(1, round(len(votes) / _PEOPLE_A_BUCKET / 8))
            majority = np.bincount(hashes % n_buckets, votes, n_buckets) > 0
            names = tuple(columns[each].casefold() for each in chosen)
            sets.append((names, np.packbits(majority).tobytes().hex()))
        return cls(name, len(cohort), tuple(sets))

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> Self:
        sets = tuple((tuple(names), bits) for names, bits in record["sets"])
        return cls(record["name"], record["n_rows"], sets)

    def matches(self, cohort: Cohort) -> bool:
        """Whether the cohort shares a good part of its people with this survey."""
        spelled = {name.casefold(): name for name in cohort.variables}
        agreement, n_votes, could_overlap = 0.0, 0, 0
        for number, (names, bits) in enumerate(self.sets):
            if all(name in spelled for name in names):
                majority = 2.0 * np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8)) - 1
                hashes, votes = _votes(_answers(cohort, [spelled[name] for name in names]), number)
                agreement += float(votes @ majority[hashes % len(majority)])
                n_votes += len(votes)
                could_overlap += min(len(votes), _PEOPLE_A_BUCKET * len(majority))
        return bool(
            agreement > _SURE_Z * np.sqrt(n_votes)
            and agreement / _AGREEMENT_OF_MEMBERS > _LEAST_OVERLAP * could_overlap
        )


def _answers(cohort: Cohort, names: Sequence[str]) -> NDArray[np.float32]:
    """Answers in a form that saving as another kind of file does not change."""
    frame = cohort.columns(names)
    answers = np.empty(frame.shape, "<f4")
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "biuf":
            column = column.astype(object).map(_text_as_number, na_action="ignore")
        answers[:, position] = column.astype(float).round(3).fillna(np.inf) + 0.0
    return answers


def _text_as_number(answer: object) -> int:
    return zlib.crc32(str(answer).strip().casefold().encode())


def _telling_apart(answers: NDArray[np.float32], order: NDArray[Any]) -> list[int]:
    """The fewest leading columns whose answers are unique to nearly everyone."""
    patterns = np.zeros(len(answers), np.intp)
    for count, column in enumerate(order, start=1):
        patterns = pd.factorize(patterns * len(answers) + pd.factorize(answers[:, column])[0])[0]
        if (np.bincount(patterns) == 1).sum() >= _SHARE_TOLD_APART * len(answers):
            return list(order[:count])
    return list(order)


def _votes(answers: NDArray[np.float32], salt: int) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """A hash and a vote for each distinct pattern of answers."""
    patterns = {bytes([salt]) + row.tobytes() for row in answers}
    digests = b"".join(hashlib.blake2b(each, digest_size=4).digest() for each in patterns)
    hashes = np.frombuffer(digests, "<u4").astype(np.intp)
    return hashes >> 1, 2.0 * (hashes & 1) - 1
