"""SNP2HLA's own files: .dosage, with a row a marker, and the r² of each marker in .bgl.r2."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import Cohort
from cohortsift.errors import InputError, counted
from cohortsift.readers.genotypes.lines import beside, parse_copies, split_lines, without_gz
from cohortsift.readers.genotypes.markers import Marker, check_variant_count
from cohortsift.readers.genotypes.people import read_people, with_genotypes
from cohortsift.readers.genotypes.storage import store_of
from cohortsift.settings import GenotypeOptions


def read_dosage(path: Path, options: GenotypeOptions) -> Cohort:
    fam = beside(path, ".fam")
    people = read_people(fam)
    markers: list[Marker] = []

    def variants() -> Iterator[NDArray[np.uint8]]:
        for number, fields in split_lines(path):
            if len(fields) - 3 != len(people):
                raise InputError(
                    f"{path.name}, line {number}: {counted(max(len(fields) - 3, 0), 'value')} "
                    f"after the marker and its alleles, but {fam.name} lists "
                    f"{counted(len(people), 'person', 'people')}. Use the .fam that SNP2HLA "
                    "wrote with it."
                )
            markers.append(Marker.of(fields[0], fields[1], fields[2]))
            check_variant_count(len(markers), path.name)
            yield parse_copies(fields[3:], f"{path.name}, line {number}")

    store = store_of(variants(), len(people))
    rated, stated = with_stated_quality(markers, path)
    return with_genotypes(people, rated, store, options, path, *stated)


def with_stated_quality(markers: list[Marker], path: Path) -> tuple[list[Marker], list[Path]]:
    """The markers with their r², and the file that gave it, if one stands beside ``path``."""
    file = without_gz(path).with_suffix(".bgl.r2")
    if not file.is_file():
        return markers, []
    stated = pd.Series({fields[0]: fields[-1] for _, fields in split_lines(file)})
    # Beagle writes NaN for a marker that it could not impute at all.
    quality = pd.to_numeric(stated, errors="coerce").fillna(0).to_dict()
    return [each._replace(quality=quality.get(each.name, np.nan)) for each in markers], [file]
