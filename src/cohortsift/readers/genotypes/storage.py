"""Genotypes in memory: whole calls at two bits each, dosages at one byte."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import PackedCalls, Variable
from cohortsift.cohort.calls import NO_CALL, ONE_COPY, Dosages, Genotypes, four_to_a_byte
from cohortsift.errors import InputError
from cohortsift.readers.genotypes.loci import Locus

#: Up to this many dosages, every fold is quicker with them as plain numbers.
_MOST_WIDENED = 5_000_000
MOST_BYTES = 8_000_000_000

_NOT_WHOLE = 4
_CODE_OF_BYTE = np.full(256, _NOT_WHOLE, np.uint8)
_CODE_OF_BYTE[[2 * ONE_COPY, NO_CALL, ONE_COPY, 0]] = range(4)
_LOW_BITS = np.uint64(0x5555_5555_5555_5555)
#: Small enough to stay in the processor's cache.
_BYTES_AT_ONCE = 1 << 18


@dataclass(frozen=True, repr=False)
class GenotypeBlock:
    store: Genotypes
    variables: Sequence[Variable]
    #: The types that alleles were counted from, by gene or column. They also answer for an
    #: allele that nobody here carries, which has no column.
    loci: Mapping[str, Locus] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        return self.store.shape[0]

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        return pd.DataFrame(self._select(names).as_floats(), columns=list(names), copy=False)

    def calls(self, names: Sequence[str]) -> Genotypes | None:
        selected = self._select(names)
        is_large = len(names) * self.n_rows > _MOST_WIDENED
        return selected if is_large or isinstance(selected, PackedCalls) else None

    def take(self, rows: NDArray[Any]) -> "GenotypeBlock":
        loci = {name: locus.take(rows) for name, locus in self.loci.items()}
        return GenotypeBlock(self.store.take(rows), self.variables, loci)

    @cached_property
    def _position_of(self) -> dict[str, int]:
        return {variable.name: position for position, variable in enumerate(self.variables)}

    def _select(self, names: Sequence[str]) -> Genotypes:
        return self.store.select(np.array([self._position_of[name] for name in names], np.intp))


def as_bytes(copies: NDArray[Any]) -> NDArray[np.uint8]:
    """Copies from 0 to 2, or NaN, in hundredths."""
    return np.where(np.isnan(copies), NO_CALL, np.rint(copies * ONE_COPY)).astype(np.uint8)


def store_of(variants: Iterable[NDArray[np.uint8]], n_people: int) -> Genotypes:
    """Gather each variant's ``as_bytes``, and pack them for as long as all calls are whole."""
    held, whole = bytearray(), True
    for chunk in _stacked(variants, n_people):
        if whole and (packed := _packed(chunk)) is not None:
            chunk = packed
        elif whole:
            whole = False
            held = bytearray(_widened(_matrix(held, -(-n_people // 4)), n_people).tobytes())
        held += chunk.tobytes()
        check_size(len(held))
    if whole:
        return PackedCalls.of(_matrix(held, -(-n_people // 4)), n_people)
    return Dosages.of(_matrix(held, n_people), n_people)


def check_size(n_bytes: int) -> None:
    if n_bytes > MOST_BYTES:
        raise InputError(
            f"These genotypes would take more than {MOST_BYTES / 1e9:g} GB of memory. Keep fewer "
            "variants with --region, or convert them with `plink2 --make-bed`: a .bed file stays "
            "on disk."
        )


def extended(store: Genotypes, copies: NDArray[Any]) -> Genotypes:
    """A freshly read store with more columns (people by variants) after its own."""
    added: Any = as_bytes(copies.T)
    if isinstance(store, PackedCalls):
        added = _packed(added)
    return replace(
        store,
        data=np.concatenate([store.data, added]),
        variants=np.append(store.variants, len(store.data) + np.arange(len(added))),
        flipped=np.append(store.flipped, np.zeros(len(added), bool)),
    )


class Summary(NamedTuple):
    """An entry a variant. Where nobody has a call, frequency and variance are 0."""

    call_rate: NDArray[np.float64]
    frequency: NDArray[np.float64]
    variance: NDArray[np.float64]


def summarise(store: Genotypes) -> Summary:
    """One pass over a freshly read store, which unpacks nothing."""
    n_people = store.shape[0]
    packed = isinstance(store, PackedCalls)
    sums, unit = (_sums_of_packed, 1) if packed else (_sums_of_dosages, ONE_COPY)
    step = max(1, _BYTES_AT_ONCE // store.data.shape[1])
    data = np.asarray(store.data)
    parts = [sums(data[start : start + step], n_people) for start in range(0, len(data), step)]
    called, total, squares = np.hstack([np.empty((3, 0), np.int64), *parts])[:, store.variants]
    copies = np.maximum(called, 1) * float(unit)
    # In whole numbers, so that a variant that never varies has a variance of exactly 0.
    variance = (called * squares - total**2) / copies**2
    total = np.where(store.flipped, 2 * unit * called - total, total)
    return Summary(called / n_people, total / copies / 2, variance)


def _sums_of_packed(chunk: NDArray[np.uint8], n_people: int) -> NDArray[np.int64]:
    width = chunk.shape[1]
    padded = np.zeros((len(chunk), -(-width // 8) * 8), np.uint8)
    padded[:, :width] = chunk
    padded[:, width - 1] &= 0xFF >> 2 * (-n_people % 4)
    words = padded.view(np.uint64)
    low, high = words & _LOW_BITS, (words >> np.uint64(1)) & _LOW_BITS
    n_low, n_high, none = (
        np.bitwise_count(bits).sum(axis=1, dtype=np.uint32).astype(np.int64)
        for bits in (low, high, low & high)
    )
    called, one = n_people - (n_low - none), n_high - none
    two = called - one - none
    return np.stack([called, one + 2 * two, one + 4 * two])


def _sums_of_dosages(chunk: NDArray[np.uint8], n_people: int) -> NDArray[np.int64]:
    called = chunk != NO_CALL
    values = (chunk * called).astype(np.int64)
    return np.stack([called.sum(axis=1), values.sum(axis=1), np.einsum("ij,ij->i", values, values)])


def _stacked(variants: Iterable[NDArray[np.uint8]], n_people: int) -> Iterator[NDArray[np.uint8]]:
    waiting = []
    for variant in variants:
        waiting.append(variant)
        if len(waiting) * n_people >= _BYTES_AT_ONCE:
            yield np.stack(waiting)
            waiting = []
    if waiting:
        yield np.stack(waiting)


def _matrix(held: bytearray, width: int) -> NDArray[np.uint8]:
    return np.frombuffer(held, np.uint8).reshape(-1, width)


def _packed(chunk: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
    """None if some call is a fraction."""
    codes = _CODE_OF_BYTE[chunk]
    return None if (codes == _NOT_WHOLE).any() else four_to_a_byte(codes)


def _widened(packed: NDArray[np.uint8], n_people: int) -> NDArray[np.uint8]:
    check_size(len(packed) * n_people)
    byte_of_code = np.array([2 * ONE_COPY, NO_CALL, ONE_COPY, 0], np.uint8)
    codes: NDArray[Any] = packed[:, :, None] >> np.array([0, 2, 4, 6], np.uint8) & 3
    return byte_of_code.take(codes.reshape(len(packed), 4 * packed.shape[1])[:, :n_people])
