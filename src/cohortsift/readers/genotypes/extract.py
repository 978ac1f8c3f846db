"""Taking HLA types and SNP letter pairs out of a table, as counts of alleles."""

from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import InputError, counted, listing, near_names
from cohortsift.readers.genotypes.alleles import ANY_OTHER, PRESENCE
from cohortsift.readers.genotypes.loci import (
    Cells,
    Locus,
    are_lettered,
    hla_locus,
    letter_locus,
    letter_pair,
    split_letter_locus,
)
from cohortsift.readers.genotypes.markers import Marker, genotype_block
from cohortsift.readers.genotypes.recognise import (
    Evidence,
    Pair,
    accepted,
    are_numbered_alleles,
    hla_evidence,
    is_gene,
    named_pairs,
    names_a_variant,
    snp_evidence,
    split_snp_evidence,
)
from cohortsift.readers.genotypes.storage import GenotypeBlock, as_bytes, store_of
from cohortsift.readers.sheet import Column
from cohortsift.settings import GenotypeOptions

#: A column whose first cells are plainly something else is not looked at further.
_FIRST_ROWS = 20
#: So many people with one allele, and none with the same two, are a convention and no accident.
_SEVERAL = 5


class Extracted(NamedTuple):
    blocks: tuple[GenotypeBlock, ...] = ()
    #: The columns that the blocks replace.
    positions: frozenset[int] = frozenset()
    #: By position, why a column of genotypes cannot be read.
    faults: Mapping[int, InputError] = {}


def extract_genotypes(
    columns: Sequence[Column],
    options: GenotypeOptions,
    *,
    missing: Collection[str],
    keep: Collection[int],
    source: str,
) -> Extracted:
    """Find the genotypes among a sheet's columns. Those at ``keep`` stay, unless asked for."""
    names = [column.name for column in columns]

    def cells(at: int, n_rows: int | None = None) -> Cells:
        return Cells.of(columns[at].texts()[:n_rows], f'Column "{names[at]}" of {source}', missing)

    asked = bool(options.genotype_columns)
    if asked:
        among = _matching(names, options.genotype_columns)
    else:
        among = [at for at in range(len(names)) if at not in keep]
    hla, split = _paired_columns(named_pairs(names, among), cells, asked)
    paired = {at for pair in hla + split for at in (pair.first, pair.second)}
    single = [at for at in among if at not in paired]
    if not asked:
        single = _snp_columns(names, single, cells, beside=paired)
    if not paired and not single:
        return Extracted()

    loci: list[tuple[str, Locus]] = []
    positions: set[int] = set()
    faults: dict[int, InputError] = {}

    def read(name: str, columns: Sequence[int], locus: Callable[..., Locus]) -> None:
        try:
            loci.append((name, locus(*map(cells, columns))))
            positions.update(columns)
        except InputError as fault:
            faults.update(dict.fromkeys(columns, fault))

    for pair in hla:
        as_types = partial(hla_locus, pair.gene, only_gene=_names_one_gene(pair.gene))
        read(pair.gene, (pair.first, pair.second), as_types)
    for pair in split:
        read(pair.stem, (pair.first, pair.second), split_letter_locus)
    for at in single:
        read(names[at], (at,), letter_locus)
    if not loci:
        return Extracted(faults=faults)
    block = counted_loci(loci, options, source)
    if numbered := [pair.stem for pair in hla if cells(pair.first).typed & {*"123456789"}]:
        checks.note(
            "genotypes",
            f"{source}: the alleles of {listing(numbered)} are bare numbers. If these are the "
            "study's own codes, so are the numbers in the variables' names.",
        )
    return Extracted((block,), frozenset(positions), faults)


def check_genotype_columns(names: Sequence[str], options: GenotypeOptions) -> None:
    """Refuse a pattern that matches none of the columns of all the files that were read."""
    for pattern in options.genotype_columns:
        if pattern.casefold() != "none" and not _matching(names, [pattern]):
            raise InputError(
                f'--genotype-columns "{pattern}" matches no column.{near_names(pattern, names)}'
            )


def counted_loci(
    named: Sequence[tuple[str, Locus]], options: GenotypeOptions, source: str
) -> GenotypeBlock:
    """A block with a column for each biallelic SNP, and for each allele of any other locus."""
    loci = _by_name(named, source)
    found = [
        each for name, locus in loci.items() for each in _alleles(name, locus, options.hla_fields)
    ]
    store = store_of((as_bytes(copies) for _, copies in found), len(named[0][1].pairs))
    # A biallelic SNP's column says all that its types do.
    kept = {name: each for name, each in loci.items() if each.hla_alleles or len(each.alleles) != 2}
    block = genotype_block([marker for marker, _ in found], store, options, source, kept)
    _warn_of_gaps(loci, options.hla_fields or 2, source)
    read = f"{source}: read {counted(len(loci), 'locus', 'loci')} as genotypes ({listing(loci)})."
    checks.note("genotypes", read)
    return block


def _names_one_gene(gene: str) -> bool:
    """Whether a column's name settles the gene of its cells."""
    return is_gene(gene) and gene not in ("DRB345", "DR", "DQ", "DP", "DRB", "DQA", "DQB", "DPB")


def _matching(names: Sequence[str], patterns: Sequence[str]) -> list[int]:
    return [
        at
        for at, name in enumerate(names)
        if any(name == each or fnmatchcase(name.casefold(), each.casefold()) for each in patterns)
    ]


def _paired_columns(
    pairs: Sequence[Pair], cells: Callable[[int], Cells], asked: bool
) -> tuple[list[Pair], list[Pair]]:
    """The pairs that hold HLA types, and those that hold a SNP's two alleles."""
    evidence, split = {}, set()
    for pair in pairs:
        texts = cells(pair.first).typed | cells(pair.second).typed
        is_letters = texts <= set("ACGTID") or are_lettered(texts)
        is_plain = bool(texts) and (is_letters or are_numbered_alleles(pair, texts))
        if found := Evidence.FIRM if asked and is_plain else split_snp_evidence(pair, texts):
            evidence[pair] = found
            split.add(pair)
        elif not asked:
            evidence[pair] = hla_evidence(pair, texts)
        elif not snp_evidence("", texts):
            evidence[pair] = Evidence.FIRM
    columns = {at: found for pair, found in evidence.items() for at in (pair.first, pair.second)}
    sure = set(accepted(columns))
    if doubtful := [pair.stem for pair in pairs if pair in split and pair.first not in sure]:
        checks.warn(
            "genotype-columns",
            f"The two columns of {listing(doubtful)} were read as answers. If they hold a "
            "marker's two alleles, name them with --genotype-columns.",
        )
    kept = [pair for pair in evidence if pair.first in sure]
    return [pair for pair in kept if pair not in split], [pair for pair in kept if pair in split]


def _snp_columns(
    names: Sequence[str], among: Sequence[int], cells: Callable[..., Cells], beside: set[int]
) -> list[int]:
    evidence = dict.fromkeys(beside, Evidence.FIRM)
    for at in among:
        first = cells(at, _FIRST_ROWS).typed
        if not first or any(map(letter_pair, first)):
            typed = cells(at).typed
            untyped = Evidence.SHAPE if names_a_variant(names[at]) else Evidence.NONE
            evidence[at] = snp_evidence(names[at], typed) if typed else untyped
    return [at for at in accepted(evidence) if at not in beside]


def _by_name(named: Sequence[tuple[str, Locus]], source: str) -> dict[str, Locus]:
    loci: dict[str, Locus] = {}
    genes: set[str] = set()
    for name, locus in named:
        own = {allele.gene for allele in locus.hla_alleles}
        if name in loci or own & genes:
            raise InputError(
                f'{source} gives the genotypes of "{min(own & genes, default=name)}" twice. '
                "Name the columns to use with --genotype-columns, or remove the others."
            )
        loci[name] = locus
        genes |= own
    return loci


def _alleles(name: str, locus: Locus, n_fields: int | None) -> list[tuple[Marker, NDArray[Any]]]:
    if locus.hla_alleles:
        alleles = sorted({allele.cut(n_fields or 2) for allele in locus.hla_alleles})
        return [(Marker(each.name, *PRESENCE), locus.copies(each)) for each in alleles]
    letters = locus.letters
    if len(letters) > 2:
        return [(Marker(f"{name}_{each}", each, ANY_OTHER), locus.copies(each)) for each in letters]
    if not letters:
        return []
    rarer, *other = sorted(letters, key=lambda each: np.nansum(locus.copies(each)))
    return [(Marker(name, rarer, "".join(other)), locus.copies(rarer))]


def _warn_of_gaps(loci: Mapping[str, Locus], n_fields: int, source: str) -> None:
    def tally(rows: Callable[[Locus], NDArray[Any]]) -> str:
        counts = ((name, int(rows(locus).sum())) for name, locus in loci.items())
        return listing((f"{name} ({number:,})" for name, number in counts if number), quote=False)

    def too_coarse(locus: Locus) -> NDArray[Any]:
        deepest = min(n_fields, max((len(each.fields) for each in locus.hla_alleles), default=0))
        shallow = {each for each in locus.hla_alleles if len(each.fields) < deepest}
        coarse = [at for at, each in enumerate(locus.alleles) if each in shallow]
        return np.asarray(np.isin(locus.pairs, coarse).any(axis=1))

    def half_typed(locus: Locus) -> NDArray[Any]:
        return np.asarray((locus.pairs < 0).sum(axis=1) == 1)

    # Most people have one copy of DRB3, DRB4 or DRB5 at most.
    if without_homozygotes := [
        name
        for name, locus in loci.items()
        if half_typed(locus).sum() >= _SEVERAL
        and not ((locus.pairs[:, 0] >= 0) & (locus.pairs[:, 0] == locus.pairs[:, 1])).any()
        and not name.upper().endswith(("DRB3", "DRB4", "DRB5"))
    ]:
        checks.stop(
            "partly-typed",
            f"{source}: at {listing(without_homozygotes)}, some people have only one allele and "
            "nobody has one twice. If a single allele means homozygous, write it in both columns.",
            as_is="If their other allele was not typed",
        )
    elif halves := tally(half_typed):
        checks.warn(
            "partly-typed",
            f"{source}: some people have only one of their two alleles at {halves}, and count "
            "as untyped there. If one allele means homozygous, write it in both columns.",
        )
    if coarse := tally(too_coarse):
        checks.warn(
            "partly-typed",
            f"{source}: some people are typed to one field only at {coarse}, so their two-field "
            "alleles in that group are missing. --hla-fields 1 reads everyone alike.",
        )
