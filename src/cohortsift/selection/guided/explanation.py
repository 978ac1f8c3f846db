"""The tables and the sentence by which a fit explains itself."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.models.fitted import LinearModel
from cohortsift.models.shapes import shapes_of
from cohortsift.models.terms import Unanswered
from cohortsift.selection.base import Training
from cohortsift.selection.guided.opinions import WORDING
from cohortsift.selection.guided.sample import Sample
from cohortsift.selection.guided.terms import MOST_LEVELS, Terms
from cohortsift.selection.guided.trust import Trust
from cohortsift.stats.newton import Floats
from cohortsift.wording.concepts import Matches

_Z_95 = 1.96


def trust_table(opinions: Sequence[str], trust: Trust) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "trust": trust.measured,
            "standard_error": trust.standard_errors,
            "low": trust.measured - _Z_95 * trust.standard_errors,
            "high": trust.measured + _Z_95 * trust.standard_errors,
            "applied": trust.applied,
        },
        index=pd.Index(opinions, name="opinion"),
    )


def concepts_table(found: tuple[Matches, Sequence[str], Floats] | None) -> pd.DataFrame:
    """``found`` has the variables' names and directions, with 0 for one that has only a size."""
    rows = {}
    if found:
        matches, names, directions = found
        for name, direction in zip(names, directions, strict=True):
            if (row := matches.rows.get(name)) is not None:
                expected = matches.correlations[row]
                rows[name] = matches.concepts[row], direction * expected or abs(expected)
    table = pd.DataFrame(rows.values(), list(rows), ["concept", "expected"])
    return table.rename_axis("variable")


def associations(sample: Sample) -> Floats:
    """A correlation has a sign only where one term meets two classes."""
    strongest = sample.correlations[sample.terms.best_of_each_variable(sample.z_squared)]
    signed = (sample.terms.breadth == 1) & (sample.degrees == 1)
    return np.where(signed, strongest[:, 0], np.linalg.norm(strongest, axis=1))


def correlations_of(training: Training, columns: Sequence[int] | NDArray[np.intp]) -> pd.Series:
    """Those variables' plain correlations with the outcome, in the sense of ``expected``.

    A skewed number counts by its ranks. Without an order, it is the size of the strongest term's.
    """
    table, outcome = training.table.select(columns), training.outcome
    names, weights = table.names, training.weights.astype(float)
    usable = [at for at, name in enumerate(names) if len(table.levels.get(name, ())) <= MOST_LEVELS]
    if not usable:
        return pd.Series(np.nan, names)
    table = table.select(usable)
    terms = Terms.of(
        table, weights, partial(shapes_of, outcome=outcome, weights=weights, curves=False)
    )
    sample = Sample.of(terms, outcome, weights, plain=True)
    best = terms.best_of_each_variable(sample.z_squared)
    strongest, signed = sample.correlations[best], table.has_order & (outcome.n_scores == 1)
    values = np.where(signed, strongest[:, 0], np.linalg.norm(strongest, axis=1))
    return pd.Series(values, table.names).where(sample.varies[best]).reindex(names)


def with_coefficients(
    evidence: pd.DataFrame, signed: Sequence[bool], model: LinearModel
) -> pd.DataFrame:
    """The picks' evidence, and for each the largest coefficient among its terms."""
    by_class = model.coefficients
    sizes = by_class[:, 0] if by_class.shape[1] == 1 else np.ptp(by_class, axis=1)
    variable, is_gap = model.preparation.variable, model.preparation.are(Unanswered)
    sizes = np.where(np.array(signed)[variable] | is_gap, sizes, np.abs(sizes))
    figures = evidence.assign(
        coefficient=pd.Series(sizes[~is_gap]).groupby(variable[~is_gap]).max().to_numpy()
    )
    if is_gap.any():
        gaps = pd.Series(sizes[is_gap], evidence.index[variable[is_gap]])
        figures["unanswered_coefficient"] = gaps
    return figures


def verdict(trust: pd.DataFrame) -> str:
    if WORDING not in trust.index:
        return "The wording played no part in the picks."
    wording = trust.loc[WORDING]
    figures = "trust {trust:z.2f}, 95% interval {low:z.2f} to {high:z.2f}".format(**wording)
    figures = figures.replace("-", "−")
    if wording["low"] > 0:
        return (
            "The wording helped: questions worded like the outcome were more strongly associated "
            f"with it, and were favoured ({figures})."
        )
    if wording["high"] < 0:
        return (
            "The wording did not help: questions worded like the outcome were less strongly "
            f"associated with it ({figures}). Check the outcome's wording and the codebook."
        )
    weight = (
        "some weight, as it helps in most surveys" if wording["applied"] > 0.2 else "little weight"
    )
    return f"These data do not show that the wording helped ({figures}); it was given {weight}."
