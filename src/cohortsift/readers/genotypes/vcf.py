"""VCF and BCF through cyvcf2: the dosage (DS or HDS) where there is one, else the call (GT)."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort
from cohortsift.errors import InputError
from cohortsift.readers.genotypes.lines import checked_copies, lacks_genetics_extra
from cohortsift.readers.genotypes.markers import Marker, check_variant_count, markers_of_site
from cohortsift.readers.genotypes.people import people_of, with_genotypes
from cohortsift.readers.genotypes.regions import is_within
from cohortsift.readers.genotypes.storage import store_of
from cohortsift.settings import GenotypeOptions

#: In htslib's array of alleles: the filling after a call with fewer alleles than others have.
_NO_SUCH_COPY = -2
#: The empty block that ends every bgzip file.
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def read_vcf(path: Path, options: GenotypeOptions) -> Cohort:
    try:
        import cyvcf2
    except ImportError:
        raise lacks_genetics_extra(path) from None
    _check_complete(path)
    # Its complaints about undeclared contigs and keys are harmless, and errors are raised too.
    cyvcf2.cyvcf2.set_htslib_log_level(0)
    try:
        # Resolved, because htslib would take some relative names for addresses.
        records = cyvcf2.VCF(str(path.resolve()))
    except Exception:  # cyvcf2 raises nothing narrower.
        raise InputError(
            f"{path.name} has no valid VCF header. It must begin with ##fileformat, and end with "
            "a tab-separated #CHROM line that names each sample once."
        ) from None
    markers: list[Marker] = []
    try:
        people = people_of(["IID"], [[sample] for sample in records.samples], path)
        store = store_of(_variants(records, markers, path, options), len(people))
    finally:
        records.close()
    return with_genotypes(people, markers, store, options, path)


def _check_complete(path: Path) -> None:
    """htslib does not notice a cut between two bgzip blocks, or inside the last sample's call."""
    with path.open("rb") as file:
        start = file.read(len(_BGZIP_END))
        file.seek(max(0, path.stat().st_size - len(_BGZIP_END)))
        end = file.read()
    if start[:4] == _BGZIP_END[:4] and start[12:14] == b"BC" and end != _BGZIP_END:
        raise InputError(f"{path.name} is cut short: its end is missing. Copy it again.")
    if start.startswith(b"##") and not end.endswith(b"\n"):
        checks.warn(
            "cut-short",
            f"The last line of {path.name} has no end. Check that the file was not cut short.",
        )


def _variants(
    records: Any, markers: list[Marker], path: Path, options: GenotypeOptions
) -> Iterator[NDArray[np.uint8]]:
    """The copies of each ALT allele, whose markers are added to ``markers``."""
    while True:
        try:
            record = next(records, None)
        except Exception:
            after = f"the record after {markers[-1].place}" if markers else "the first record"
            raise InputError(
                f"{path.name}: {after} cannot be read. It is cut short, lacks a column for some "
                "sample, or has a value of the wrong type. Copy or export the file again."
            ) from None
        if record is None:
            return
        place = f"{record.CHROM.removeprefix('chr')}:{record.POS}"
        if not is_within(place, options.region):
            continue
        others = record.ALT or ["."]
        markers += markers_of_site(
            record.ID or ".", record.REF, others, place, record.FILTER, record.INFO.get
        )
        check_variant_count(len(markers), path.name)
        where = f"{path.name}, the record at {place}"
        yield from checked_copies(_copies(record, len(others), where), where)


def _copies(record: Any, n_others: int, where: str) -> NDArray[np.float32]:
    """ALT alleles by people. A haploid call counts as 0 or 2, as it does in PLINK."""
    copies: Any = None
    haploid: Any = False
    if "GT" in record.FORMAT:
        alleles = record.genotype.array()[:, :-1]
        if alleles.shape[1] > 2 or alleles.max() > n_others:
            raise InputError(
                f"{where} has a call with more than two alleles, or with one that ALT does not "
                "list. Remove or correct the record."
            )
        first, second = alleles[:, 0], alleles[:, -1]
        haploid = (second == _NO_SUCH_COPY) | (alleles.shape[1] == 1)
        second = np.where(haploid, first, second)
        wanted = np.arange(1, n_others + 1)[:, None]
        copies = (first == wanted).astype(np.float32) + (second == wanted)
        copies[:, (first < 0) | (second < 0)] = np.nan
        haploid &= first >= 0
    if "HDS" in record.FORMAT and "DS" not in record.FORMAT:
        halves = record.format("HDS")
        if halves is None or halves.dtype.kind != "f" or n_others > 1 or halves.shape[1] > 2:
            raise InputError(
                f"{where} does not give HDS as a number for each chromosome, of one ALT allele. "
                "Export the file with DS."
            )
        single = np.isnan(halves[:, -1]) if copies is None else haploid
        dosages = (halves[:, 0] + np.where(single, halves[:, 0], halves[:, -1]))[None]
        copies = dosages if copies is None else np.where(np.isnan(dosages), copies, dosages)
    if "DS" in record.FORMAT:
        dosages = record.format("DS")
        if dosages is None or dosages.dtype.kind != "f" or dosages.shape[1] != n_others:
            raise InputError(
                f"{where} does not give DS as a number for each ALT allele. The header must "
                'declare it: ##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">.'
            )
        dosages = dosages.T * np.where(haploid & (dosages.T <= 1), 2, 1)
        copies = dosages if copies is None else np.where(np.isnan(dosages), copies, dosages)
    if copies is None:
        raise InputError(f"{where} has neither GT nor DS nor HDS. Export the file with one.")
    return np.asarray(copies, np.float32)
