"""PLINK 1 binary files. The .bed is mapped into memory as it is, and never unpacked whole."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Cohort, PackedCalls
from cohortsift.errors import InputError, counted
from cohortsift.readers.genotypes.lines import beside, split_lines
from cohortsift.readers.genotypes.markers import Marker, check_variant_count
from cohortsift.readers.genotypes.people import read_people, with_genotypes
from cohortsift.readers.genotypes.regions import is_within
from cohortsift.readers.genotypes.snp2hla import with_stated_quality
from cohortsift.settings import GenotypeOptions

_MAGIC = b"\x6c\x1b"
_BY_VARIANT = b"\x01"
_HEADER = 3
_VARIANTS_CHECKED = 500


def read_bed(path: Path, options: GenotypeOptions) -> Cohort:
    _check_header(path)
    fam, bim = beside(path, ".fam"), beside(path, ".bim")
    people = read_people(fam)
    width = -(-len(people) // 4)
    size = path.stat().st_size
    if not options.region:
        check_variant_count(size // width, path.name)
    wanted, n_variants = _read_bim(bim, options)
    if size != (needed := _HEADER + n_variants * width):
        raise InputError(
            f"{path.name} has {size:,} bytes, but {counted(len(people), 'person', 'people')} in "
            f"{fam.name} and {counted(n_variants, 'variant')} in {bim.name} need {needed:,}. "
            f"{_likely_cause(size - _HEADER, width, n_variants, fam, bim)}. Copy or export all "
            "three again."
        )
    data = np.memmap(path, np.uint8, "r", offset=_HEADER, shape=(n_variants, width))
    _check_last_byte(data, len(people), path, fam)
    markers, stated = with_stated_quality(list(wanted.values()), path)
    store = PackedCalls.of(data[list(wanted)] if options.region else data, len(people))
    return with_genotypes(people, markers, store, options, path, bim, *stated)


def _check_header(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(_HEADER)
    if start[:2] != _MAGIC or len(start) < _HEADER:
        raise InputError(
            f"{path.name} does not begin as a PLINK .bed file does. It is damaged, compressed, or "
            "a BED file of genome regions. Unpack it, or write it with `plink --make-bed`."
        )
    if start[2:] != _BY_VARIANT:
        raise InputError(
            f"{path.name} is in the old PLINK layout of a row a person. Rewrite it with "
            "`plink --make-bed`."
        )


def _read_bim(path: Path, options: GenotypeOptions) -> tuple[dict[int, Marker], int]:
    """The wanted variants by their place in the file, and how many it lists in all."""
    markers, n_variants = {}, 0
    for number, fields in split_lines(path):
        if len(fields) != 6 or not fields[3].lstrip("-")[:1].isdigit():
            raise InputError(
                f"{path.name}, line {number}: expected chromosome, id, genetic distance, position "
                "and two alleles, with no header. Export it again."
            )
        chromosome, name, _, position, first, second = fields
        if is_within(place := f"{chromosome}:{position}", options.region):
            markers[n_variants] = Marker.of(name, first, second, place)
            check_variant_count(len(markers), path.name)
        n_variants += 1
    return markers, n_variants


def _likely_cause(n_bytes: int, width: int, n_variants: int, fam: Path, bim: Path) -> str:
    if n_bytes and n_bytes % n_variants == 0:
        most = n_bytes // n_variants * 4
        return f"{fam.name} seems the wrong length: the calls are of {most - 3} to {most} people"
    if n_bytes % width == 0:
        return f"It holds {n_bytes // width:,} variants: it is cut short, or {bim.name} is wrong"
    return "It is truncated" if n_bytes < width * n_variants else "The files do not belong together"


def _check_last_byte(data: NDArray[np.uint8], n_people: int, path: Path, fam: Path) -> None:
    """Catch a .fam that is wrong by up to three people, which the file's size cannot show."""
    sample = np.asarray(data[:: max(1, len(data) // _VARIANTS_CHECKED)])
    last = (n_people - 1) % 4
    padding = sample[:, -1] >> 2 * last >> 2
    # Padding is all zeros, which reads as two copies of the first allele.
    share_of_zeros = np.mean([(sample >> shift & 3 == 0).mean(axis=1) for shift in (0, 2, 4, 6)], 0)
    last_is_padding = (
        last > 0
        and not (sample[:, -1] >> 2 * last & 3).any()
        and np.log(share_of_zeros).sum() < np.log(1e-12)
        and np.median(share_of_zeros) < 0.5
    )
    if last_is_padding or (padding != padding[0]).any():
        raise InputError(
            f"{fam.name} lists {counted(n_people, 'person', 'people')}, but {path.name} holds "
            f"calls for {'fewer' if last_is_padding else 'more'}. Lines were added to or removed "
            "from the .fam, which shifts everyone after them. Restore it; to leave people out, "
            "use `plink --remove`."
        )
