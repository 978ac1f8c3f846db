"""Principal components as PLINK writes them: with a header from 2.0, without one from 1.9."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cohortsift.cohort import Cohort, FrameBlock, Kind, Variable
from cohortsift.errors import InputError
from cohortsift.readers.formats.delimited import read_delimited
from cohortsift.readers.genotypes.people import people_of
from cohortsift.settings import GenotypeOptions


def read_eigenvec(path: Path, options: GenotypeOptions) -> Cohort:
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
