"""Finding a trained variant in new data, and counting the same allele there."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Block, Cohort, Kind, Variable
from cohortsift.errors import InputError, listing
from cohortsift.readers.genotypes.alleles import ANY_OTHER, PRESENCE, HlaAllele, on_other_strand
from cohortsift.readers.genotypes.loci import Cells, Locus, letter_locus
from cohortsift.readers.genotypes.markers import FAILED, allele_suffix
from cohortsift.readers.genotypes.storage import GenotypeBlock

#: A frequency must lie this far from a half, on opposite sides, to speak against the letters.
_CLEARLY_RARER = 0.15
_PEOPLE_FOR_FREQUENCY = 20
_OTHER_STRAND = "Put both files on the same strand, as with `plink --flip`."
_IF_SURE = "If you know that the letters are right, pass --same-strand."


class Mismatch(Exception):
    """Why a variable cannot be had in the training data's coding."""


class GenotypeMatcher:
    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        self._block_of: dict[str, Block] = {
            each.name: block for block in cohort.blocks for each in block.variables
        }
        self._same_strand = bool(cohort.read_with.get("same_strand"))
        self._assumed: dict[str, list[str]] = defaultdict(list)
        #: The SNPs that cannot show their strand, and whether another has shown it to be the same.
        self._strandless: list[str] = []
        self._strand_is_shown = False

    def values(self, name: str) -> pd.Series:
        return self._block_of[name].frame([name])[name]

    def column(self, expected: Variable, name: str) -> pd.Series | None:
        """None if the data lacks it. ``name`` is the expected name as this data spells it."""
        if expected.alleles == PRESENCE:
            copies = self._presence(expected, name)
        else:
            copies = self._snp(expected, name)
            if copies is not None and not self._same_strand:
                self._note_strand(expected, copies)
        if copies is None:
            return None
        if name in self._block_of and self._cohort.variables[name].set_aside == FAILED:
            self._assumed[f"{FAILED} in the new data, but its calls were used."].append(name)
        # Through single precision, as the training data's dosages came.
        return copies.astype(np.float32).astype(float)

    def _note_strand(self, expected: Variable, copies: pd.Series) -> None:
        letters = {*(expected.alleles or ())}
        if _is_ambiguous(expected, copies):
            self._strandless.append(expected.name)
            # The very same frequency comes from the very same file.
            self._strand_is_shown |= abs(copies.mean() / 2 - (expected.frequency or 0)) < 1e-4
        elif len(letters & {*"ACGT"}) == 2 and not _is_palindrome(letters):
            self._strand_is_shown = True

    def warn_of_assumptions(self) -> None:
        for assumption, names in self._assumed.items():
            checks.caution("allele-coding", f"{listing(names)}: {assumption}", columns=names)
        if not (names := self._strandless):
            return
        message = (
            f"{listing(names)}: both alleles are common and read the same on either strand, so the "
            "strand cannot be checked."
        )
        if self._strand_is_shown:
            message += " The other variants give no cause to doubt it."
            checks.caution("allele-coding", message, columns=names)
        else:
            sure = checks.Remedy("If both files are on one strand", {"same_strand": True})
            stop = checks.Check("allele-coding", "stop", f"{message} {_OTHER_STRAND}", tuple(names))
            checks.report(replace(stop, remedies=(sure,)))

    @cached_property
    def _loci(self) -> dict[str, Locus]:
        blocks = (each for each in self._cohort.blocks if isinstance(each, GenotypeBlock))
        loci = {name: locus for block in blocks for name, locus in block.loci.items()}
        return loci | {each.gene: locus for locus in loci.values() for each in locus.hla_alleles}

    @cached_property
    def _hla_markers(self) -> dict[HlaAllele | None, str]:
        return {HlaAllele.of_marker(name): name for name in self._block_of if name[:3] == "HLA"}

    def _presence(self, expected: Variable, name: str) -> pd.Series | None:
        allele = HlaAllele.of_marker(expected.name)
        if allele and allele.gene in self._loci:
            copies = pd.Series(_from_types(self._loci[allele.gene], allele))
            return copies.clip(upper=1) if expected.carrier else copies
        if allele and name not in self._block_of:
            name = self._hla_markers.get(allele, name)
        if name not in self._block_of:
            return self._of_subtypes(expected, allele) if allele else None
        found = self._cohort.variables[name]
        if found.kind is not Kind.GENOTYPE:
            copies = self._plain_numbers(expected, name)
        elif found.alleles != PRESENCE:
            raise Mismatch("its alleles do not say which means present. Code them P and A.")
        elif found.carrier and not expected.carrier:
            raise Mismatch("carrier status here, but counts in training. Leave out --carriers.")
        else:
            copies = self.values(name)
        return copies.clip(upper=1) if expected.carrier else copies

    def _of_subtypes(self, expected: Variable, allele: HlaAllele) -> pd.Series | None:
        """A marker within another one is counted already."""
        finer = [each for each in self._hla_markers if each and allele.covers(each)]
        names = [
            self._hla_markers[each]
            for each in finer
            if not any(other != each and other.covers(each) for other in finer)
        ]
        if not names:
            return None
        parts = [self._presence(replace(expected, name=name), name) for name in names]
        self._assumed["summed from its subtypes in the new data."].append(expected.name)
        return pd.concat(parts, axis=1).sum(axis=1, skipna=False).clip(upper=2 - expected.carrier)

    def _snp(self, expected: Variable, name: str) -> pd.Series | None:
        counted, other = expected.alleles or ("", "")
        suffix = allele_suffix(counted, other)
        site = name.removesuffix(f"_{counted}" if other == ANY_OTHER else suffix)
        if site in self._loci:
            return _from_letters(self._loci[site], expected, self._same_strand)
        spellings = (name, site + suffix, site, f"{site}_{counted}")
        name = next((each for each in spellings if each in self._block_of), "")
        if not name:
            return self._count_of_other(f"{site}_{other}")
        found, values = self._cohort.variables[name], self.values(name)
        if values.isna().all():
            return pd.Series(np.nan, index=values.index)
        if found.kind is Kind.GENOTYPE:
            return self._oriented(expected, found, values)
        if values.dtype.kind in "biuf":
            return _frequency_checked(expected, self._plain_numbers(expected, name))
        # Too few people for the table's reader to be sure that these are genotypes.
        try:
            return _from_letters(letter_locus(Cells.of(values, name)), expected, self._same_strand)
        except InputError:
            raise Mismatch("a genotype in training, but other text here.") from None

    def _count_of_other(self, name: str) -> pd.Series | None:
        """A table made from a .raw file may have rs1_G where training counted rs1's A."""
        if name not in self._block_of or self._cohort.variables[name].kind is Kind.GENOTYPE:
            return None
        return 2 - _as_copies(self.values(name))

    def _plain_numbers(self, expected: Variable, name: str) -> pd.Series:
        values = _as_copies(self.values(name))
        self._assumed[
            "plain numbers in the new data, taken to count the same allele as in training."
        ].append(expected.name)
        return values

    def _oriented(self, expected: Variable, found: Variable, values: pd.Series) -> pd.Series:
        ours, theirs = expected.alleles or ("", ""), found.alleles or ("", "")
        if ANY_OTHER in (ours[1], theirs[1]):
            if ours[0] == theirs[0]:
                return values
            if theirs[1] == ANY_OTHER or (not theirs[1] and values.min() < 2):
                raise _other_alleles(ours, theirs)
            return 2 - values if ours[0] == theirs[1] else values * 0
        if len(({*ours} | {*theirs}) - {""}) > 2:
            raise _other_alleles(ours, theirs)
        same = any(a and a == b for a, b in zip(ours, theirs, strict=True))
        swapped = any(a and a == b for a, b in zip(ours, theirs[::-1], strict=True))
        if not (same or swapped):
            # Each file names one allele, and they differ: the two alleles of the SNP.
            if not (any(ours) and any(theirs)):
                raise _other_alleles(ours, theirs)
            same = bool(ours[0]) != bool(theirs[0])
            self._assumed[
                "the two files each name only one allele, and these were taken for the SNP's two."
            ].append(expected.name)
        copies = values if same else 2 - values
        letters = ({*ours} | {*theirs}) - {""}
        is_named = len(letters) == 2 and (same or swapped) and (all(ours) or all(theirs))
        if is_named and (self._same_strand or not _is_palindrome(letters)):
            return copies
        return _frequency_checked(expected, copies, _IF_SURE * is_named)


def _as_copies(values: pd.Series) -> pd.Series:
    if values.dtype.kind not in "biuf" or not values.dropna().between(0, 2).all():
        raise Mismatch("copies of an allele in training, but not numbers from 0 to 2 here.")
    return values


def _from_types(locus: Locus, allele: HlaAllele) -> np.ndarray:
    typed = [each for each in locus.hla_alleles if each.gene == allele.gene]
    if typed and max(len(each.fields) for each in typed) < len(allele.fields):
        raise Mismatch(
            "typed to fewer fields here than in training. Train with --hla-fields 1 to use it."
        )
    return locus.copies(allele)


def _from_letters(locus: Locus, expected: Variable, same_strand: bool) -> pd.Series:
    counted, other = ours = expected.alleles or ("", "")
    letters = {*locus.letters}
    if other != ANY_OTHER and len((letters | {*ours}) - {""}) > 2:
        raise _other_alleles(ours, tuple(locus.letters))
    if other == ANY_OTHER and letters and counted.isdigit() != min(letters).isdigit():
        raise _other_alleles(ours, tuple(locus.letters))
    copies = pd.Series(locus.copies(counted) if counted else 2 - locus.copies(other))
    is_sure = same_strand or not _is_palindrome({*ours})
    return copies if is_sure else _frequency_checked(expected, copies, _IF_SURE)


def _is_palindrome(letters: set[str]) -> bool:
    """A/T and C/G read the same on both strands, and 1/2 are numbered by each study."""
    return {on_other_strand(each) for each in letters} == letters


def _is_ambiguous(expected: Variable, copies: pd.Series) -> bool:
    return (
        {*(expected.alleles or ())} in ({"A", "T"}, {"C", "G"})
        and abs((expected.frequency or 0) - 0.5) <= _CLEARLY_RARER
        and copies.count() >= _PEOPLE_FOR_FREQUENCY
    )


def _frequency_checked(expected: Variable, copies: pd.Series, advice: str = "") -> pd.Series:
    """Where the letters cannot show that the same allele is counted, the frequency may deny it."""
    if expected.frequency is not None and copies.count() >= _PEOPLE_FOR_FREQUENCY:
        before, now = expected.frequency, copies.mean() / 2
        low, high = sorted([before, now])
        error = np.sqrt(before * (1 - before) / copies.count())  # Of a difference of two samples.
        is_mirrored = high - low > max(4 * error, 0.1) and abs(before + now - 1) < 2 * error
        if is_mirrored or (low < 0.5 - _CLEARLY_RARER and high > 0.5 + _CLEARLY_RARER):
            raise Mismatch(
                f"its allele had a frequency of {before:.2f} in training and has {now:.2f} here, "
                f"so this is probably the other allele or strand. {_OTHER_STRAND} {advice}".strip()
            )
    return copies


def _other_alleles(ours: tuple[str, ...], theirs: tuple[str, ...]) -> Mismatch:
    here, before = ("/".join(sorted(filter(None, each))) or "unnamed" for each in (theirs, ours))
    if any(theirs) and {on_other_strand(each) for each in theirs} <= {*ours, ""}:
        return Mismatch(f"alleles {here} here, but {before} in training. {_OTHER_STRAND}")
    return Mismatch(f"alleles {here} here, but {before} in training. Check that it is one variant.")
