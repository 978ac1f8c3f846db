"""Tables of HLA types with no header: .hped, or ids followed by pairs such as A*02:01."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cohortsift.cohort import Cohort
from cohortsift.errors import InputError
from cohortsift.readers.formats.delimited import read_delimited
from cohortsift.readers.genotypes.extract import counted_loci
from cohortsift.readers.genotypes.lines import split_lines, without_gz
from cohortsift.readers.genotypes.loci import Cells, hla_locus
from cohortsift.readers.genotypes.people import PEDIGREE, people_of
from cohortsift.settings import GenotypeOptions

#: The order of an .hped file, whose cells need not name their gene.
_HPED_GENES = ("A", "B", "C", "DPA1", "DPB1", "DQA1", "DQB1", "DRB1")
_NAMED_TYPE = re.compile(r"\b([A-Z][A-Z0-9]{0,4})\*\d\d", re.IGNORECASE)
_BARE_TYPE = re.compile(r"^(\S+ ){6}.*\b\d\d+:\d\d")
_UNTYPED_END = re.compile(r"([ ,;](0|NA|-)){2}$")
_REMEDY = "Correct that, or write 0 for no result."
_LINES_SEEN = 10
_LEADING = {1: ("IID",), 2: PEDIGREE[:2], 6: PEDIGREE}


def is_headerless_typing(path: Path) -> bool:
    """Whether the first line holds HLA types, or none, as the lines below it do."""
    lines = []
    with suppress(InputError):
        for _, fields in islice(split_lines(path, even=False), _LINES_SEEN):
            lines.append(" ".join(fields))
    if (suffix := without_gz(path).suffix.lower()) in (".hped", ".ped"):
        has_header = bool(lines and re.match(r"#?(FID|IID|ID)\b", lines[0], re.IGNORECASE))
        if suffix == ".hped" or (not has_header and any(map(_BARE_TYPE.search, lines))):
            return not has_header
    typed = [len(_NAMED_TYPE.findall(line)) >= 2 for line in lines]
    # A header of allele names has only numbers below it.
    return any(typed[1:] or typed) and (typed[0] or bool(_UNTYPED_END.search(lines[0])))


def read_typing(path: Path, options: GenotypeOptions) -> Cohort:
    sheet = read_delimited(path, header=False)
    columns = [
        replace(Cells.of(column.texts(), f"Column {at} of {path.name}"), remedy=_REMEDY)
        for at, column in enumerate(sheet.columns, 1)
    ]
    named = [_genes_named(column) for column in columns]
    first_named = next((at for at, genes in enumerate(named) if genes), len(PEDIGREE))
    fitting = [n for n in _LEADING if n <= first_named and (len(columns) - n) % 2 == 0]
    if not fitting or fitting[-1] >= len(columns):
        raise InputError(
            f"{path.name} has no header, so it must have one id, two ids or PLINK's six columns, "
            "and then two columns a gene. Add a header such as ID,A_1,A_2,B_1,B_2."
        )
    start = fitting[-1]
    in_hped_order = len(columns) == len(PEDIGREE) + 2 * len(_HPED_GENES) and start == len(PEDIGREE)
    loci = []
    for at in range(start, len(columns), 2):
        first, second = columns[at : at + 2]
        if genes := named[at] + named[at + 1]:
            gene = genes.most_common(1)[0][0]
        elif not first.typed | second.typed:
            continue
        elif in_hped_order:
            gene = _HPED_GENES[(at - start) // 2]
        else:
            raise InputError(
                f"{first.place} does not say which gene it types, and the file does not have the "
                "22 columns of an .hped. Add a first line that gives the genes in their order, "
                f"such as: {' '.join(_LEADING[start])} A_1 A_2 B_1 B_2."
            )
        one_gene = gene not in ("DRB3", "DRB4", "DRB5")
        loci.append((gene, hla_locus(gene, first, second, one_gene)))
    if not loci:
        raise InputError(f"{path.name} holds no HLA types. Export it again.")
    people = people_of(_LEADING[start], sheet.frame().iloc[:, :start].to_numpy().tolist(), path)
    block = counted_loci(loci, options, path.name)
    return replace(people, blocks=(*people.blocks, block))


def _genes_named(column: Cells) -> Counter[str]:
    return Counter(match[1] for text in column.texts if (match := _NAMED_TYPE.search(text)))
