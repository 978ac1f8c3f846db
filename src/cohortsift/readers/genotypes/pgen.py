"""PLINK 2 binary files, through pgenlib."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cohortsift.cohort import Cohort
from cohortsift.errors import InputError, counted
from cohortsift.readers.genotypes.lines import beside, lacks_genetics_extra
from cohortsift.readers.genotypes.markers import Marker, check_variant_count, markers_of_site
from cohortsift.readers.genotypes.people import read_people, with_genotypes
from cohortsift.readers.genotypes.regions import is_within
from cohortsift.readers.genotypes.storage import as_bytes, check_size, store_of
from cohortsift.settings import GenotypeOptions


def read_pgen(path: Path, options: GenotypeOptions) -> Cohort:
    try:
        import pgenlib
    except ImportError:
        raise lacks_genetics_extra(path) from None
    psam, pvar = beside(path, ".psam", ".fam"), beside(path, ".pvar", ".pvar.zst", ".bim")
    people = read_people(psam)
    markers: list[Marker] = []
    try:
        with pgenlib.PvarReader(os.fsencode(pvar)) as sites:
            if not options.region:
                check_variant_count(n_sites := sites.get_variant_ct(), path.name)
                check_size(n_sites * len(people) // 4)
            with pgenlib.PgenReader(os.fsencode(path), len(people), pvar=sites) as calls:
                variants = _variants(sites, _records(pvar), calls, markers, options)
                store = store_of(variants, len(people))
    except RuntimeError as error:
        raise InputError(
            f"{path.name} cannot be read with {pvar.name} and the "
            f"{counted(len(people), 'person', 'people')} of {psam.name} ({str(error).strip()}). "
            "One is cut short, or they do not belong together. Copy or export all three again."
        ) from None
    return with_genotypes(people, markers, store, options, path, pvar)


def _records(pvar: Path) -> Iterator[dict[str, str]]:
    """Each site's columns, since pgenlib gives neither FILTER nor INFO. A .bim has none."""
    header: list[str] = []
    # Arrow unpacks a .zst.
    with io.TextIOWrapper(pa.input_stream(pvar), "utf-8", errors="replace") as lines:
        for line in lines:
            if line.startswith("#CHROM"):
                header = line.split()
            elif line.strip() and not line.startswith("#"):
                cells = line.rstrip("\n").split("\t" if "\t" in line else None)
                yield dict(zip(header, cells, strict=False))


def _variants(
    sites: Any,
    records: Iterator[dict[str, str]],
    calls: Any,
    markers: list[Marker],
    options: GenotypeOptions,
) -> Iterator[NDArray[np.uint8]]:
    """The copies of each ALT allele, whose markers are added to ``markers``."""
    copies = np.empty(calls.get_raw_sample_ct(), np.float32)
    whole = np.empty(len(copies), np.int8)
    for site, record in zip(range(sites.get_variant_ct()), records, strict=True):
        reference, *others = (
            sites.get_allele_code(site, at).decode() for at in range(sites.get_allele_ct(site))
        )
        place = f"{sites.get_variant_chrom(site).decode()}:{sites.get_variant_pos(site)}"
        if not is_within(place, options.region):
            continue
        name = sites.get_variant_id(site).decode()
        info = dict(each.partition("=")[::2] for each in record.get("INFO", "").split(";"))
        markers += markers_of_site(name, reference, others, place, record.get("FILTER"), info.get)
        for allele in range(1, len(others) + 1):
            if len(others) == 1:
                calls.read_dosages(site, copies)
            else:
                calls.read(site, whole, allele)
                copies[:] = whole
            yield as_bytes(np.where(copies < 0, np.nan, copies))
