"""What the tables say of variants alone: their place and calls, and the model as a PLINK score."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import scipy  # Its larger parts load on first use, and most studies use none.

from cohortsift.association.variants import genotype_counts, hardy_weinberg
from cohortsift.cohort import Kind, Variable
from cohortsift.information.sums import power_sums
from cohortsift.models.saved import Model
from cohortsift.readers.genotypes.alleles import ANY_OTHER
from cohortsift.readers.genotypes.regions import located
from cohortsift.runs.record import ScoreFile
from cohortsift.selection.base import Training

#: The chance that any pick's calls are said to be uneven, where none are.
_FALSE_ALARM = 0.01
#: One copy of these counts as two in men, or in everyone.
_HAPLOID = ("X", "Y", "MT")


def variant_columns(rows: Training, variables: Sequence[Variable], threads: int) -> pd.DataFrame:
    """By the position of each genotype among the variables."""
    table, controls = rows.table, rows.outcome.controls
    if not len(at := np.flatnonzero(table.genotype)):
        return pd.DataFrame()
    chosen, everyone = [variables[each] for each in at.tolist()], np.ones(len(table), bool)
    is_counted = everyone if controls is None else controls
    if rows.groups is not None:  # Repeated rows, and relatives, are not independent draws.
        is_counted = (
            is_counted & ~pd.Series(np.where(is_counted, rows.groups, -1)).duplicated().to_numpy()
        )
    sets = np.column_stack([everyone, is_counted]).astype(float)
    called, copies = (each[at] for each in power_sums(table, [sets, sets], threads))
    is_carrier = np.array([each.carrier for each in chosen])
    frequencies = copies / np.where(called > 0, called, np.nan) / (2 - is_carrier[:, None])
    places = [(each.site and located(each.site.place)) or (None, None) for each in chosen]
    found = pd.DataFrame(places, at, ["chromosome", "position"]).astype({"position": float})
    found[["allele", "other_allele"]] = [each.alleles or ("", "") for each in chosen]
    found["call_rate"], found["frequency"] = called[:, 0] / len(table), frequencies[:, 0]
    if controls is not None:
        found["frequency_in_controls"] = frequencies[:, 1]
    p = hardy_weinberg(genotype_counts(table, is_counted, threads)[at])
    found["hardy_weinberg_p"] = np.where(is_carrier | found["chromosome"].isin(_HAPLOID), np.nan, p)
    return found


def uneven_calls(rows: Training, picks: Sequence[int]) -> list[str]:
    """The picked variants whose calls fail more often for some outcomes than for others."""
    table = rows.table.select([at for at in picks if rows.table.genotype[at]])
    found = []
    for name, values in zip(table.names, table.dense.T, strict=True):
        counts = pd.crosstab(np.isnan(values), rows.outcome.fold_strata).to_numpy()
        if min(counts.shape) > 1:
            test = (
                scipy.stats.fisher_exact if counts.shape[1] == 2 else scipy.stats.chi2_contingency
            )
            found += [name] * bool(test(counts).pvalue < _FALSE_ALARM / table.shape[1])
    return found


def score_table(
    model: Model, variables: Mapping[str, Variable]
) -> tuple[pd.DataFrame | None, ScoreFile | None]:
    """A weight for each copy of each picked allele, if the model adds them up."""
    variants = [each for each in model.variables if each.kind is Kind.GENOTYPE]
    sites = [variables[each.name].site for each in variants]
    if not (any(sites) and model.linear and not model.unit_norm and np.ndim(model.intercept) == 0):
        return None, None
    rows, intercept, unfit = [], float(np.ravel(model.intercept)[0]), []
    for variant, site in zip(variants, sites, strict=True):
        term, *others = variant.terms
        is_named = (
            site and site.id == variant.name and site.counted and site.other not in ("", ANY_OTHER)
        )
        if not (site and is_named) or others or term.x != "value" or variant.carrier:
            unfit.append(variant.name)
        elif term.scale:
            weight = float(np.ravel(term.coefficient or 0)[0]) / term.scale
            intercept -= weight * term.center
            chromosome, share = (located(site.place) or ("",))[0], term.fill / 2
            # PLINK counts a call on Y or MT as one copy, where the model counts two.
            per_copy = weight * (2 if chromosome in ("Y", "MT") else 1)
            if chromosome == "Y":  # Women get 0 there, so 0 must be what no call gives.
                intercept += weight * term.fill
                rows.append((site.id, site.counted, site.other, per_copy * (1 - share), share))
                rows.append((site.id, site.other, site.counted, -per_copy * share, 1 - share))
            else:
                rows.append((site.id, site.counted, site.other, per_copy, share))
    if unfit or not rows:
        return None, ScoreFile(unfit=unfit) if unfit else None
    table = pd.DataFrame(rows, columns=["variant", "allele", "other_allele", "weight", "frequency"])
    is_whole = len(variants) == len(model.variables)
    return table, ScoreFile(intercept=intercept, is_whole=is_whole)
