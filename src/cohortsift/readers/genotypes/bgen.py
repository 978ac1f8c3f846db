"""BGEN, as biobanks ship it, through the bgen package."""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.cohort import Cohort
from cohortsift.errors import InputError, counted, missing_extra
from cohortsift.readers.genotypes.lines import beside, checked_copies, split_lines
from cohortsift.readers.genotypes.markers import Marker, check_variant_count, markers_of_site
from cohortsift.readers.genotypes.people import people_of, with_genotypes
from cohortsift.readers.genotypes.regions import is_within
from cohortsift.readers.genotypes.storage import store_of
from cohortsift.settings import GenotypeOptions

#: A .sample file's own names for PLINK's columns.
_NAMES = {"ID_1": "FID", "ID_2": "IID", "ID": "IID", "SEX": "SEX"}


def read_bgen(path: Path, options: GenotypeOptions) -> Cohort:
    try:
        from bgen import BgenReader
    except ImportError:
        raise missing_extra("genetics", f"Reading {path.name}") from None
    markers: list[Marker] = []
    try:
        with BgenReader(str(path.resolve()), delay_parsing=True) as file:
            people = _people(path, file)
            store = store_of(_variants(file, markers, path, options), len(people))
    except InputError:
        raise
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        raise InputError(
            f"{path.name} cannot be read as BGEN ({error}). It may be cut short: copy it again."
        ) from None
    return with_genotypes(people, markers, store, options, path)


def _people(path: Path, file: Any) -> Cohort:
    """A biobank's .sample file outranks the ids within, which may only be placeholders."""
    try:
        sample = beside(path, ".sample")
    except InputError:
        if not file.header.has_sample_ids:
            raise
        return people_of(["IID"], [[each] for each in file.samples], path)
    header, *rows = (fields for _, fields in split_lines(sample))
    if not rows or rows.pop(0)[0] != "0":
        raise InputError(
            f"{sample.name} lacks its second line, which gives each column's type and starts "
            "with 0. Use the file as it came with the genotypes."
        )
    if len(rows) != file.header.nsamples:
        raise InputError(
            f"{sample.name} lists {counted(len(rows), 'person', 'people')}, but {path.name} holds "
            f"{file.header.nsamples:,}. Use the .sample file that came with it."
        )
    kept = [at for at, name in enumerate(header) if name.lower() != "missing"]
    names = [_NAMES.get(header[at].upper(), header[at]) for at in kept]
    return people_of(names, [[row[at] for at in kept] for row in rows], sample, as_plink=False)


def _variants(
    file: Any, markers: list[Marker], path: Path, options: GenotypeOptions
) -> Iterator[NDArray[np.uint8]]:
    """The copies of each allele after the first, whose markers are added to ``markers``."""
    n_read = 0
    for variant in file:
        n_read += 1
        if is_within(place := f"{variant.chrom.removeprefix('chr')}:{variant.pos}", options.region):
            first, *others = variant.alleles
            name = next((each for each in (variant.rsid, variant.varid) if each.strip(".")), ".")
            markers += markers_of_site(name, first, others, place, None, lambda _: None)
            check_variant_count(len(markers), path.name)
            where = f"{path.name}, the variant at {place}"
            yield from checked_copies(_copies(variant, len(others) + 1, where)[1:], where)
    if n_read < file.header.nvariants:
        raise ValueError(f"it has {n_read:,} of its {file.header.nvariants:,} variants")


def _copies(variant: Any, n_alleles: int, where: str) -> NDArray[np.float32]:
    """Alleles by people. A haploid call counts as 0 or 2, as it does in PLINK."""
    chances, ploidy = variant.probabilities, variant.ploidy
    if ploidy.max() > 2:
        raise InputError(f"{where} has a call with more than two alleles. Remove it.")
    copies = 2 * chances[:, :n_alleles]
    if (is_diploid := ploidy == 2).any():
        one = np.eye(n_alleles, dtype=np.float32)
        # Genotypes come in the order AA, AB, BB, AC, BC, CC; haplotypes come one after the other.
        pairs = sorted(combinations_with_replacement(range(n_alleles), 2), key=lambda p: p[::-1])
        held = np.vstack([one, one]) if variant.is_phased else one[pairs].sum(axis=1)
        copies[is_diploid] = chances[is_diploid] @ held
    # The first layout writes a missing call as three zeros.
    return np.asarray(np.where(copies.sum(axis=1) > 0, copies.T, np.nan), np.float32)
