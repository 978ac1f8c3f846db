"""A locus as a table gives it: two named alleles a person."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import as_code
from cohortsift.errors import InputError, listing
from cohortsift.readers.genotypes.alleles import HlaAllele, Spelling

Allele = HlaAllele | str
#: The allele of a chromosome that lacks the gene, as many lack DRB3, DRB4 and DRB5.
GENE_ABSENT = "no gene"
MOST_ALLELES = 5_000

_UNTYPED = re.compile(
    r"|0+|[0.?*X-]+|-9|N/?A|NAN|NULL|NONE|N[DTCN]?|UNK(NOWN)?|(NOT |UN)TYPED|MISSING|NO ?CALL"
    r"|UNDETERMINED|(?P<blank>[0.?N-])[/|: ](?P=blank)"
)
_HLA_TYPE = re.compile(
    r"(?:HLA[-_ ]?)?(?:(?P<gene>[A-Z][A-Z0-9]*) ?\* ?|(?P<antigen>[AB]|CW?|D[PQR]))?"
    r"(?P<digits>\d+(?::\d+)*)(?::[A-Z]{2,5}|(?P<suffix>[GPNLSCAQ]))?"
)
_LETTER_PAIR = re.compile(r"([ACGTID])[/|: ]?([ACGTID])")
_CODE_PAIR = re.compile(r"[EΕ]?(\d{1,3}|[ACGT]+|-) ?[/|] ?[EΕ]?(\d{1,3}|[ACGT]+|-)")


@dataclass(frozen=True)
class Locus:
    alleles: Sequence[Allele]
    #: People by two, as positions in ``alleles``; -1 where untyped.
    pairs: NDArray[np.int16]

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(self, pairs=np.where(rows[:, None] < 0, np.int16(-1), self.pairs[rows]))

    def copies(self, wanted: Allele) -> NDArray[np.float32]:
        """NaN for someone untyped, or typed too coarsely to tell."""
        each = np.array([*(_copies(wanted, held) for held in self.alleles), np.nan], np.float32)
        copies: NDArray[np.float32] = each[self.pairs[:, 0]] + each[self.pairs[:, 1]]
        return copies

    @property
    def hla_alleles(self) -> list[HlaAllele]:
        return [allele for allele in self.alleles if isinstance(allele, HlaAllele)]

    @property
    def letters(self) -> list[str]:
        return [each for each in self.alleles if isinstance(each, str) and each != GENE_ABSENT]


def _copies(wanted: Allele, held: Allele) -> float:
    if isinstance(wanted, HlaAllele) and isinstance(held, HlaAllele):
        if wanted.fields[0] != held.fields[0]:
            return 0
        return 1 if wanted.covers(held) else np.nan if held.covers(wanted) else 0
    return wanted == held


@dataclass(frozen=True)
class Cells:
    """A column as its distinct texts, so that each is parsed once."""

    #: The column and its file, as an error names them.
    place: str
    #: In upper case and without padding; "" where there is no genotype.
    texts: Sequence[str]
    #: Each row's position in ``texts``.
    codes: NDArray[np.intp]
    remedy: str = (
        "Correct that, or pass it as --missing if it means no result. If the column holds no "
        "genotypes, name those that do with --genotype-columns (`none` for no column)."
    )

    @classmethod
    def of(cls, column: Any, place: str, missing: Collection[str] = ()) -> Self:
        codes, values = pd.factorize(np.asarray(column, dtype=object))
        blank = {code.strip().upper() for code in missing}
        texts = [str(as_code(value)).strip().upper() for value in values]
        return cls(place, [*("" if text in blank else text for text in texts), ""], codes)

    @property
    def typed(self) -> set[str]:
        return {text for text in self.texts if not _UNTYPED.fullmatch(text)}

    def parsed(self, parse: Callable[[str], Any], what: str) -> dict[str, Any]:
        """What each typed text means. ``parse`` gives None for a text that it cannot read."""
        meaning = {text: parse(text) for text in self.typed}
        if bad := [at for at, text in enumerate(self.texts) if meaning.get(text, "") is None]:
            rows = np.flatnonzero(np.isin(self.codes, bad)) + 1
            raise InputError(
                f"{self.place} holds {what}, but also {listing(self.texts[at] for at in bad)} "
                f"(data row {listing(rows, most=3, quote=False)}). {self.remedy}"
            )
        return meaning


def hla_locus(gene: str, first: Cells, second: Cells, only_gene: bool) -> Locus:
    """Two columns of HLA types. Unless ``only_gene``, a cell may name a gene of its own."""
    spelling = Spelling.of(gene, first.typed | second.typed)
    for cells in (first, second):
        if spoiled := sorted(filter(is_spoiled_type, cells.typed)):
            raise InputError(
                f"{cells.place} holds {listing(spoiled, most=3)}: a spreadsheet has taken HLA "
                "types for times. Format the column as text, and enter or import them again."
            )
        if unclear := sorted(text for text in cells.typed if spelling.restored(text) is None):
            raise InputError(
                f"{cells.place} holds {listing(unclear, most=3)}, which may have lost a leading "
                "zero, so the fields cannot be told apart. Write the types with colons: 02:01:01."
            )

    def parse(text: str) -> Allele | None:
        allele = hla_type(spelling.restored(text) or text, gene, old=spelling.old)
        stray = only_gene and isinstance(allele, HlaAllele) and allele.gene != gene
        return None if stray else allele

    what = f"HLA-{gene} types"
    return _locus([(cells, cells.parsed(parse, what)) for cells in (first, second)])


def is_spoiled_type(text: str) -> bool:
    """Whether a spreadsheet has made a fraction of a day, or a date in 1900, of a type."""
    if re.fullmatch(r"\d[.,]\d{5,}", text):
        minutes = float(text.replace(",", ".")) * 24 * 60
        return abs(minutes - round(minutes)) < 0.01
    return bool(re.search(r"\b(1899|1900|1904)\b.* \d+:\d\d", text))


def hla_type(text: str, gene: str, *, old: bool = False) -> Allele | None:
    """One typing result. An ambiguous one counts as far as its alternatives agree.

    >>> hla_type("B*27:05:02G", "B").name, hla_type("02:01/02:09", "A").name
    ('HLA_B*27:05:02', 'HLA_A*02')
    """
    if re.fullmatch(r"(\w+\*)?00(:00)+|\^|ABSENT", text):
        return GENE_ABSENT
    # A spreadsheet takes 27:05 for a time, and adds the seconds. No field is ever 00.
    text = re.sub(r"^(\d+:\d\d):00( AM)?$", r"\1", text)
    options: list[HlaAllele] = []
    for option in text.split("/"):
        match = _HLA_TYPE.fullmatch(option.strip())
        if not match or not gene.startswith((match["antigen"] or "").removesuffix("W")):
            return None
        gene, digits = match["gene"] or gene, match["digits"]
        if options and ":" not in digits and len(options[0].fields) > 1 and len(digits) < 4:
            # 02:01/09 is short for 02:01/02:09.
            digits = ":".join([*map(str, options[0].fields[:-1]), digits])
        options.append(HlaAllele.of(gene, digits, match["suffix"] or "", old=old))
    for n_fields in range(len(options[0].fields), 0, -1):
        if len({(each.gene, each.fields[:n_fields]) for each in options}) == 1:
            return options[0].cut(n_fields)
    return None


def letter_pair(text: str) -> tuple[str, str] | None:
    """
    >>> letter_pair("GA"), letter_pair("1/2"), letter_pair("E3/E4"), letter_pair("NY")
    (('G', 'A'), ('1', '2'), ('3', '4'), None)
    """
    match = _LETTER_PAIR.fullmatch(text) or _CODE_PAIR.fullmatch(text)
    return (match[1], match[2]) if match else None


def letter_locus(cells: Cells) -> Locus:
    """One column of pairs such as AG, A/G or 1/2."""
    pairs = cells.parsed(letter_pair, "genotypes")
    # 0/0 is no call, unless the column numbers its alleles from 0 as a VCF does.
    if any(sorted(pair) == ["0", "1"] for pair in pairs.values()):
        pairs |= {"0/0": ("0", "0"), "0|0": ("0", "0")}
    return _locus([(cells, {text: pair[side] for text, pair in pairs.items()}) for side in (0, 1)])


def are_lettered(texts: set[str]) -> bool:
    """Whether alleles are named from A onwards, as TAP's are. One may be too rare to be seen.

    >>> are_lettered({*"ABD"}), are_lettered({*"ABG"}), are_lettered({*"AC"})
    (True, False, False)
    """
    return "B" in texts and texts <= set(ascii_uppercase[: len(texts) + 1])


def split_letter_locus(first: Cells, second: Cells) -> Locus:
    """Two columns with an allele each, such as A and G, or 3 and 4."""

    def parse(text: str) -> str | None:
        match = re.fullmatch(rf"({letters})|[EΕ]?(\d{{1,3}})", text)
        return match and (match[1] or match[2])

    letters = "[A-Z]" if are_lettered(first.typed | second.typed) else "[ACGTID]+"

    return _locus([(cells, cells.parsed(parse, "alleles")) for cells in (first, second)])


def _locus(sides: Sequence[tuple[Cells, dict[str, Allele]]]) -> Locus:
    alleles = sorted({allele for _, meaning in sides for allele in meaning.values()}, key=str)
    if len(alleles) > MOST_ALLELES:
        raise InputError(
            f"{sides[0][0].place} has {len(alleles):,} alleles, and the limit is "
            f"{MOST_ALLELES:,}. Name the columns that hold genotypes with --genotype-columns."
        )
    position: dict[Allele | None, int] = {allele: at for at, allele in enumerate(alleles)}
    columns = [
        np.take([position.get(meaning.get(text), -1) for text in cells.texts], cells.codes)
        for cells, meaning in sides
    ]
    return Locus(alleles, np.stack(columns, axis=1).astype(np.int16))
