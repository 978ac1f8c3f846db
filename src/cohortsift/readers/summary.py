"""What was understood of a cohort, in words short enough for a terminal."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from cohortsift.cohort import Cohort, Kind, Variable, as_code, in_order
from cohortsift.errors import counted, listing
from cohortsift.readers.rows.responses import people_of

_MOST_GENOTYPES_LISTED = 150
_GENOTYPES_AS_EXAMPLES = 10
_GENOTYPES_SAMPLED = 2000
_MOST_LEVELS_LISTED = 8
_MOST_SET_ASIDE_LISTED = 100


@dataclass(frozen=True)
class Summary:
    size: str
    #: Name, kind, share missing, levels and wording of each candidate predictor.
    variables: list[tuple[str, str, str, str, str]]
    #: Sentences on genotypes that are too many to list.
    genotypes: list[str]
    #: Each reason, with its columns.
    set_aside: list[tuple[str, str]]

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        candidates = [each for each in cohort.variables.values() if not each.set_aside]
        genotypes = [each.name for each in candidates if each.kind is Kind.GENOTYPE]
        is_long = len(genotypes) > _MOST_GENOTYPES_LISTED
        unlisted = set(genotypes[_GENOTYPES_AS_EXAMPLES:] if is_long else ())
        listed = [each for each in candidates if each.name not in unlisted]
        frame = cohort.columns([each.name for each in listed])
        reasons = defaultdict(list)
        for name, reason in cohort.set_aside.items():
            reasons[reason].append(name)
        return cls(
            size_in_words(cohort),
            [_row(each, frame[each.name]) for each in listed],
            [_of_genotypes(cohort, genotypes)] if is_long else [],
            [(why, _named(cohort, names)) for why, names in reasons.items()],
        )


def _named(cohort: Cohort, names: list[str]) -> str:
    are_genotypes = cohort.variables[names[0]].kind is Kind.GENOTYPE
    most = _GENOTYPES_AS_EXAMPLES if are_genotypes else _MOST_SET_ASIDE_LISTED
    return listing(names, most=most, quote=False)


def size_in_words(cohort: Cohort) -> str:
    n_usable = len(cohort.variables) - len(cohort.set_aside)
    rows = counted(len(cohort), "row")
    if cohort.id_columns:
        people = counted(len(np.unique(people_of(cohort))), "person", "people")
        rows += f" of {people} (by {listing(cohort.id_columns, quote=False)})"
    return f"{rows}, {counted(n_usable, 'usable variable')}"


def share_in_words(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _row(variable: Variable, values: pd.Series) -> tuple[str, str, str, str, str]:
    wording = variable.wording or ""
    # "Urea, lowest so far" says no more than Urea_lowest, and takes three lines of a terminal.
    if wording == variable.name or (variable.summary and wording.startswith(f"{variable.item}, ")):
        wording = ""
    levels = levels_in_words(variable, values.dropna())
    return variable.name, variable.kind, share_in_words(values.isna().mean()), levels, wording


def levels_in_words(variable: Variable, values: pd.Series) -> str:
    if values.empty:
        return ""
    if variable.kind is Kind.GENOTYPE and variable.alleles:
        allele, other = variable.alleles
        counts = "presence" if allele == "present" else allele + (f", not {other}" if other else "")
        return f"counts {counts} (mean {values.mean():.2f})"
    if variable.kind in (Kind.NUMERIC, Kind.GENOTYPE):
        return f"{values.min():.6g} to {values.max():.6g}"
    present = {as_code(value) for value in values.unique()}
    codes = [*variable.choices, *sorted(present - variable.choices.keys(), key=str)]
    if variable.choices.keys() < present or not variable.choices:
        codes = in_order(codes)
    labels = ((code, variable.choices.get(code, str(code))) for code in codes)
    words = [label if label == str(code) else f"{code}={label}" for code, label in labels]
    if len(words) > _MOST_LEVELS_LISTED:
        words[_MOST_LEVELS_LISTED - 2 : -1] = [f"({len(words) - _MOST_LEVELS_LISTED + 1} more)"]
    return (" < " if variable.kind is Kind.ORDINAL else " | ").join(words)


def _of_genotypes(cohort: Cohort, names: list[str]) -> str:
    sample = names[:: -(-len(names) // _GENOTYPES_SAMPLED)]
    missing = share_in_words(cohort.columns(sample).isna().to_numpy().mean())
    among = f" in a sample of {len(sample):,}" if len(sample) < len(names) else ""
    return (
        f"{len(names):,} genotypes, of which the first {_GENOTYPES_AS_EXAMPLES} are listed; "
        f"{missing} of calls are missing{among}. --write-codebook saves the whole list."
    )
