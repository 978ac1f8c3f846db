"""What the names and allele letters of markers mean, with or without colons between HLA fields."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

#: ``Variable.alleles`` of a marker that counts the copies of an HLA allele or residue.
PRESENCE = ("present", "absent")
#: The other allele of a marker that counts one allele among three or more.
ANY_OTHER = "any other"

_MARKER = re.compile(r"HLA[-_]([A-Z][A-Z0-9]*)[_*](\d+(?::\d+)*)([A-Z]?)", re.IGNORECASE)
#: A position with three or more residues or bases has a marker for each, or for a set of them.
#: A gap is written as a full stop, and an unknown residue as x or *.
_RESIDUE_MARKER = re.compile(r"(AA|SNPS?)_[^_]+_\D*\d.*_(?!UTR$)[A-Zx.*]+|(INS|INDEL)_.+")
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_DIGITS = re.compile(r"(?:^|\*\s?)(\d+)[A-Z]?$")


class HlaAllele(NamedTuple):
    """One allele under all of its spellings.

    >>> HlaAllele.of_marker("HLA_B_2705") == HlaAllele.of_marker("HLA_B*27:05:02").cut(2)
    True
    >>> HlaAllele.of_marker("HLA_DPB1_10401").name
    'HLA_DPB1*104:01'
    """

    gene: str
    fields: tuple[int, ...]
    #: A null allele (suffix N) makes no protein, so it is not counted with those that do.
    null: bool = False

    @classmethod
    def of(cls, gene: str, digits: str, suffix: str = "", *, old: bool = False) -> Self:
        gene = gene.upper().replace("CW", "C")
        fields = fields_of(gene, digits, old=old)
        return cls(gene, tuple(map(int, fields)), suffix.upper() == "N")

    @classmethod
    def of_marker(cls, name: str) -> Self | None:
        match = _MARKER.fullmatch(name)
        return cls.of(*match.groups()) if match else None

    @property
    def name(self) -> str:
        digits = ":".join(f"{field:02}" for field in self.fields)
        return f"HLA_{self.gene}*{digits}{'N' * self.null}"

    def cut(self, n_fields: int) -> Self:
        return self._replace(fields=self.fields[:n_fields])

    def covers(self, other: "HlaAllele") -> bool:
        """Whether ``other`` is this allele, or one of its subtypes."""
        return other.cut(len(self.fields)) == self


def counts_presence(name: str, counted: str, other: str) -> bool | None:
    """Whether an HLA marker's number counts presence or absence; None for any other variant.

    >>> counts_presence("HLA_B_27", "A", "P"), counts_presence("HLA_B*27", "T", "A")
    (False, True)
    >>> counts_presence("AA_A_193_30019908", "P", "A")  # proline and alanine
    """
    if not (_MARKER.fullmatch(name) or _RESIDUE_MARKER.fullmatch(name)):
        return None
    if name.startswith("IN") and counted != other and {counted, other} <= {"", "Z", "z"}:
        return counted == "Z" or other == "z"  # HATK's Z is an insertion, and z is none.
    counted, other = counted.upper(), other.upper()
    if counted == other or not any({counted, other} <= {"", "A", letter} for letter in "PT"):
        return None
    return counted != "A" if counted else other == "A"


def on_other_strand(allele: str) -> str:
    """
    >>> on_other_strand("A"), on_other_strand("CT"), on_other_strand("1")
    ('T', 'AG', '1')
    """
    return allele.translate(_COMPLEMENT)[::-1] if set(allele) <= set("ACGT") else allele


def fields_of(gene: str, digits: str, *, old: bool = False) -> list[str]:
    """``old`` says that a fifth digit counts silent changes, as it did until 2002.

    >>> fields_of("B", "27052"), fields_of("B", "15220"), fields_of("DPB1", "10401")
    (['27', '05', '2'], ['15', '220'], ['104', '01'])
    """
    if ":" in digits or len(digits) <= 3:
        return digits.split(":")
    # Only at DPB1 does the first field pass 99, and no field of three digits starts with 0.
    if len(digits) % 2 and gene == "DPB1" and digits[0] != "0" and not old:
        return [digits[:3], *re.findall(r"\d\d", digits[3:])]
    if len(digits) % 2 and digits[2] != "0" and not old:
        return [digits[:2], digits[2:5], *re.findall(r"\d\d", digits[5:])]
    return re.findall(r"\d\d?", digits)


@dataclass(frozen=True)
class Spelling:
    """How a locus's cells are written, as far as all of them together show."""

    gene: str
    #: A spreadsheet turns 0101 into 101, and 020101 into 20101.
    zeros_lost: bool
    old: bool
    lengths: frozenset[int]

    @classmethod
    def of(cls, gene: str, texts: Collection[str]) -> Self:
        runs = [match[1] for match in map(_DIGITS.search, texts) if match]
        lengths = frozenset(len(text) for text in texts if text.isdigit())
        zeros_lost = not any(text.startswith("0") for text in texts) and (
            gene != "DPB1" or bool(lengths & {4, 6})
        )
        # 27052 cannot be 27:052, and at DPB1 a leading zero rules out 040:11.
        old = any(
            len(run) == 5 and run[2] == "0" != run[3] and (gene != "DPB1" or run[0] == "0")
            for run in runs
        )
        return cls(gene, zeros_lost, old, lengths)

    def restored(self, text: str) -> str | None:
        """The text with any lost zero; None where that cannot be told."""
        if not (self.zeros_lost and text.isdigit()):
            return text
        may_have_lost = text[0] in "78" or self.gene != "B"
        if len(text) == 3:
            return "0" + text
        if len(text) == 4 and self.old and may_have_lost and re.fullmatch(r"\d0[1-9]\d", text):
            return None  # 2011 is 20:11, or what is left of 02011.
        if len(text) not in (5, 7) or not may_have_lost:
            return text
        if self.gene == "DPB1":
            return None if 6 in self.lengths else text
        if re.fullmatch(r"\d(0[1-9])+", text) or (text[3] == "0" and 6 in self.lengths):
            return "0" + text
        return text if len(text) == 5 and text[2] == "0" != text[3] else None
