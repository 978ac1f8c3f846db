"""The genotype formats, and how each is recognised."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cohortsift.cohort import Cohort
from cohortsift.errors import InputError
from cohortsift.readers.genotypes.bed import read_bed
from cohortsift.readers.genotypes.bgen import read_bgen
from cohortsift.readers.genotypes.hped import is_headerless_typing, read_typing
from cohortsift.readers.genotypes.lines import without_gz
from cohortsift.readers.genotypes.people import read_eigenvec, read_people
from cohortsift.readers.genotypes.pgen import read_pgen
from cohortsift.readers.genotypes.raw import read_raw
from cohortsift.readers.genotypes.snp2hla import read_dosage
from cohortsift.readers.genotypes.vcf import read_vcf
from cohortsift.settings import GenotypeOptions


class Format(NamedTuple):
    name: str
    #: In lower case, and before any .gz.
    suffixes: tuple[str, ...]
    read: Callable[[Path, GenotypeOptions], Cohort]
    #: For suffixes that other tables have too.
    recognises: Callable[[Path], bool] = lambda path: True


FORMATS = (
    Format("PLINK .bed", (".bed",), read_bed),
    Format("PLINK .raw", (".raw",), read_raw),
    Format("PLINK .pgen", (".pgen",), read_pgen),
    Format("PLINK sample list", (".fam", ".psam"), read_people),
    Format("PLINK principal components", (".eigenvec",), read_eigenvec),
    Format("VCF", (".vcf", ".bcf"), read_vcf),
    Format("BGEN", (".bgen",), read_bgen),
    Format("SNP2HLA dosages", (".dosage",), read_dosage),
    Format(
        "HLA types",
        (".hped", ".chped", ".ped", ".txt", ".tsv", ".csv"),
        read_typing,
        is_headerless_typing,
    ),
)
_VARIANT_LISTS = {".bim": ".bed", ".pvar": ".pgen", ".bgi": ""}


def read_genotypes(path: Path, options: GenotypeOptions) -> Cohort | None:
    """None if the file is in none of these formats."""
    suffix = without_gz(path).suffix.lower()
    if suffix in _VARIANT_LISTS:
        raise InputError(
            f"{path.name} only lists variants. Give {path.stem}{_VARIANT_LISTS[suffix]} instead."
        )
    for each in FORMATS:
        if suffix in each.suffixes and each.recognises(path):
            try:
                return replace(each.read(path, options), format=each.name)
            except OSError as error:
                raise InputError(f"{path} cannot be read ({error.strerror}).") from None
    return None
