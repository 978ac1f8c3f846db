"""Who the genotypes belong to: .fam, .psam and .eigenvec files, and their columns elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Code, Cohort, FrameBlock, Kind, Variable
from cohortsift.cohort.calls import Genotypes
from cohortsift.errors import InputError, listing
from cohortsift.readers.formats.delimited import read_delimited
from cohortsift.readers.genotypes.lines import split_lines
from cohortsift.readers.genotypes.markers import Marker, genotype_block
from cohortsift.settings import GenotypeOptions

PEDIGREE = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")
#: Such columns serve as an outcome or a confounder. As predictors they would make the picks
#: depend on the format, and a stale phenotype would give the outcome away.
DESCRIBES_SAMPLE = "describes the sample in a genotype file"
_IDENTIFIERS = ("FID", "IID", "SID", "PAT", "MAT")
_NO_VALUE = ("NA", "NAN", "NONE", ".", "-9")
_SEX: dict[Code, str] = {1: "male", 2: "female"}
_STATUS: dict[Code, str] = {1: "control", 2: "case"}


def read_people(path: Path, options: GenotypeOptions | None = None) -> Cohort:
    """A .fam or .psam file."""
    rows = [fields for _, fields in split_lines(path)]
    header: Sequence[str] = PEDIGREE
    if rows[0][0].lstrip("#") in ("FID", "IID"):
        header = [name.lstrip("#") for name in rows.pop(0)]
    elif len(rows[0]) == 5:
        header = PEDIGREE[:5]
    elif len(rows[0]) != 6:
        raise InputError(
            f"{path.name} has {len(rows[0])} columns and no header. Expected PLINK's six: "
            "family, person, father, mother, sex and phenotype."
        )
    return people_of(header, rows, path)


def people_of(
    header: Sequence[str], rows: Sequence[Sequence[str]], path: Path, *, as_plink: bool = True
) -> Cohort:
    """``as_plink`` takes a phenotype of 0 for missing, and not for a control."""
    if not rows:
        raise InputError(f"{path.name} lists no people. Export it again.")
    if len(set(header)) < len(header):
        raise InputError(f"The header of {path.name} repeats a name. Rename one of the columns.")
    columns, variables = {}, []
    for name, cells in zip(header, zip(*rows, strict=True), strict=True):
        values, variable = _column(name, pd.Series(cells), path, as_plink)
        columns[variable.name] = values
        variables.append(variable)
    return Cohort(
        (FrameBlock(pd.DataFrame(columns), variables),),
        id_columns=tuple(name for name in ("FID", "IID") if name in columns),
        sources=(path,),
    )


def with_genotypes(
    people: Cohort,
    markers: Sequence[Marker],
    store: Genotypes,
    options: GenotypeOptions,
    *files: Path,
) -> Cohort:
    """The people with their calls, which were read from ``files``."""
    source = files[0].name
    if options.region and not markers:
        raise InputError(
            f"{source} has no variant in {listing(options.region, quote=False)}. Check the "
            "chromosome, and that the positions are in the file's own genome build."
        )
    if not markers:
        raise InputError(f"{source} holds no variants. Export it again.")
    block = genotype_block(markers, store, options, source)
    if options.region:
        checks.note(
            "genotypes",
            f"{source}: read only the variants in {listing(options.region, quote=False)}.",
        )
    if clash := next((each.name for each in block.variables if each.name in people.variables), ""):
        raise InputError(f'{source} has a variant named "{clash}", as a column is. Rename it.')
    return replace(
        people,
        blocks=(*people.blocks, block),
        sources=tuple(dict.fromkeys((*files, *people.sources))),
    )


def _column(name: str, cells: pd.Series, path: Path, as_plink: bool) -> tuple[pd.Series, Variable]:
    if name in _IDENTIFIERS:
        return cells, Variable(name, Kind.ID, set_aside="id")
    cells = cells.mask(cells.str.upper().isin(_NO_VALUE))
    if name == "SEX":
        sex = cells.map({"1": 1.0, "M": 1.0, "m": 1.0, "2": 2.0, "F": 2.0, "f": 2.0}).astype(float)
        return sex, Variable("sex", Kind.BINARY, choices=_SEX, set_aside=DESCRIBES_SAMPLE)
    name = "phenotype" if name in ("PHENOTYPE", "PHENO1") else name
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if numbers.count() < cells.count():
        return cells, Variable(name, Kind.NOMINAL, set_aside=DESCRIBES_SAMPLE)
    present = set(numbers.dropna())
    # 0 and 1 alone are PLINK's coding only in the column where it writes its own.
    if not (as_plink and present <= {0, 1, 2}) or (name != "phenotype" and 2 not in present):
        kind = Kind.BINARY if len(present) == 2 else Kind.NUMERIC
        return numbers, Variable(name, kind, set_aside=DESCRIBES_SAMPLE)
    if present == {0, 1}:
        checks.warn(
            "plink-phenotype",
            f"The phenotype in {path.name} is 0 or 1, which PLINK reads as missing and control. "
            "If it means control and case, recode it (`plink --1 --make-bed`) or add the "
            "outcome with --join.",
        )
    variable = Variable(name, Kind.BINARY, choices=_STATUS, set_aside=DESCRIBES_SAMPLE)
    return numbers.mask(numbers == 0), variable


def read_eigenvec(path: Path, options: GenotypeOptions) -> Cohort:
    """Principal components. PLINK 2.0 writes them with a header, and 1.9 without."""
    sheet = read_delimited(path, header=False)
    header = [name.lstrip("#").upper() for name in sheet.record(0)]
    if header[0] in ("FID", "IID"):
        sheet.keep_rows(slice(1, None))
    else:
        header = ["FID", "IID", *(f"PC{n}" for n in range(1, len(header) - 1))]
    n_ids = sum(name in ("FID", "IID", "SID") for name in header)
    if len(header) <= n_ids:
        raise InputError(f"{path.name} has no components after its ids. Run `plink --pca` again.")
    cells = sheet.frame().set_axis(header, axis=1)
    people = people_of(header[:n_ids], cells.iloc[:, :n_ids].to_numpy().tolist(), path)
    texts = cells.iloc[:, n_ids:]
    components = texts.apply(pd.to_numeric, errors="coerce").astype(float)
    wrong = ~np.isfinite(components) & ~texts.isin(["", "NA", "nan"])
    for row, column in np.argwhere(wrong.to_numpy())[:1]:
        raise InputError(
            f'Row {sheet.rows[row]} of {path.name} has "{texts.iat[row, column]}" where '
            f"{texts.columns[column]} should be a number. Use the file as PLINK wrote it."
        )
    variables = [Variable(name, Kind.NUMERIC) for name in components.columns]
    return replace(people, blocks=(*people.blocks, FrameBlock(components, variables)))
