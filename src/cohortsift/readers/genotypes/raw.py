"""PLINK .raw text: a row a person, and a column a variant, named for its counted allele."""

import re
from pathlib import Path

import numpy as np

from cohortsift.cohort import Cohort
from cohortsift.errors import InputError
from cohortsift.readers.genotypes.lines import parse_copies, split_lines
from cohortsift.readers.genotypes.markers import Marker, check_variant_count
from cohortsift.readers.genotypes.people import PEDIGREE, people_of, with_genotypes
from cohortsift.readers.genotypes.storage import check_size, store_of
from cohortsift.settings import GenotypeOptions

#: rs1_A, or rs1_A(/G) with PLINK's `include-alt`.
_COLUMN = re.compile(r"(.+)_([^_(]+)(?:\(/(.+)\))?")
_FIRST = len(PEDIGREE)


def read_raw(path: Path, options: GenotypeOptions) -> Cohort:
    lines = split_lines(path)
    number, header = next(lines)
    if tuple(name.lstrip("#").upper() for name in header[:_FIRST]) != PEDIGREE:
        raise InputError(
            f"{path.name}, line {number}: expected the header {' '.join(PEDIGREE)} and then the "
            "variants, between spaces or tabs, as `plink --recode A` writes it."
        )
    check_variant_count(len(header), path.name)
    markers = {}
    for at, name in enumerate(header[_FIRST:]):
        if not (match := _COLUMN.fullmatch(name)):
            raise InputError(
                f'{path.name}: the column "{name}" does not end in the allele that it counts, as '
                "rs123_A does. Keep other variables in a file of their own, and --join it."
            )
        # `--recode AD` follows each variant with a column that marks heterozygotes.
        if (marker := Marker.of(match[1], match[2], match[3] or "")).counted != "HET":
            markers[at] = marker
    rows, calls = [], []
    for number, fields in lines:
        rows.append(fields[:_FIRST])
        calls.append(parse_copies(fields[_FIRST:], f"{path.name}, line {number}"))
        check_size(len(calls) * len(header))
    people = people_of(PEDIGREE, rows, path)
    by_variant = np.stack(calls, axis=1)
    store = store_of((by_variant[at] for at in markers), len(people))
    return with_genotypes(people, [*markers.values()], store, options, path)
