"""Variables that give the outcome away."""

import glob
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, logsumexp

from cohortsift import checks
from cohortsift.cohort import Table

#: A split of the values gives a class away if its sensitivity + specificity − 1 reaches this.
SEPARATION = 0.85
#: So does a split that holds half of a class, and others at most this many times as often.
STRAYS = 0.01
#: A class "nearly never" does a thing if it does so at most this many times as often as the
#: others. Blanks are held to less, as a question that is not put to the young leaves many.
NEARLY_NEVER = {"answered": 0.05, "left blank": 0.02}
#: The cosine from which two wordings count as nearly the same.
SAME_WORDING = 0.8
#: The most that luck may raise an alarm by values, or by who answered, in a whole table.
FALSE_ALARM_CHANCE = 0.005

#: Where the classes' shares of answers differ by less, the blanks alone give an AUROC under 0.55.
_SLIGHT = 0.1
#: The order of this many values or fewer is not relied on: they may be codes.
_FEW_VALUES = 10
#: A measurement reads as a copy of the outcome if one value has this share of a class, as 0 years
#: of illness would; or if a cut-off reaches this sensitivity + specificity − 1.
_PINNED, _AS_A_COPY = 0.9, 0.99


@dataclass(frozen=True)
class Leak:
    variable: str
    #: "time", "values", "answered", "formula" or "wording": the first that applies.
    reason: str
    #: What was seen, as a phrase that follows the variable's name.
    evidence: str
    #: Whether it is a measurement in which the classes still overlap, as a real marker's do.
    is_marker: bool = False
    #: Whether it is only blank, or only answered, for too few people to carry a model.
    is_slight: bool = False

    @property
    def is_certain(self) -> bool:
        """Whether to stop for it. A baseline value is worded like the outcome, and is no leak."""
        return not (self.is_marker or self.is_slight or self.reason == "wording")

    @property
    def caution(self) -> checks.Check:
        """What a run that keeps the variable says of it."""
        name, left_out = self.variable, {"exclude": [glob.escape(self.variable)]}
        code, message = "leak", f'"{name}" may give the outcome away: {self.evidence}.'
        remedies = [checks.Remedy("If it would not be known before the outcome", left_out)]
        if self.reason == "time":
            as_time = checks.Remedy("To study the time to the event", {"time": [name]})
            remedies = [as_time, checks.Remedy("To study only whether it happened", left_out)]
        elif self.is_marker:
            code, remedies = "strong-marker", [checks.Remedy("Otherwise", left_out)]
            message = (
                f'"{name}" is a very strong marker: {self.evidence}. That is a finding if it was '
                "measured without knowledge of the outcome, and played no part in deciding it."
            )
        return checks.Check(code, "caution", message, (name,), None, tuple(remedies), warns=True)

    def report(self) -> None:
        caution, name = self.caution, self.variable
        if self.is_certain:
            checks.stop(
                "leak",
                caution.message,
                columns=[name],
                remedies=caution.remedies,
                as_is="If it is known in time, and plays no part in deciding the outcome",
            )
            if not checks.is_as_is("leak", name):
                return
        checks.report(caution)


def find_leaks(
    table: Table,
    y: Any,
    *,
    outcome_columns: Sequence[str] = (),
    similarity: NDArray[Any] | None = None,
    part: str = "one class",
) -> list[Leak]:
    """The table's suspect variables, in its order. Packed genotypes are not looked at.

    ``similarity`` is each column's highest cosine to an outcome text, or NaN. ``part`` is what
    to call one of y's classes.

    >>> import pandas as pd
    >>> y = np.arange(60) % 2
    >>> X = pd.DataFrame({"age": np.arange(60), "onset": np.where(y, 40, np.nan)})
    >>> [(leak.variable, leak.reason) for leak in find_leaks(Table.of(X), y)]
    [('onset', 'answered')]
    """
    y = np.unique(y, return_inverse=True)[1]
    n_classes, n_dense = int(y.max()) + 1, table.dense.shape[1]
    log_chance = math.log(FALSE_ALARM_CHANCE / n_classes / max(n_dense, 1))
    members = [np.flatnonzero(y == each) for each in range(n_classes)]
    sizes = np.bincount(y)
    cosines = np.full(n_dense, np.nan) if similarity is None else similarity

    leaks = []
    for position, column in enumerate(_columns(table.dense)):
        counts = _counts([column[rows] for rows in members])
        name, nominal = table.names[position], table.nominal[position]
        # The outcome's question as asked at an earlier event is a fair predictor.
        worded = name.rpartition("@")[0] not in outcome_columns
        found = {
            "values": _by_values(counts, nominal, log_chance),
            "answered": _by_who_answered(counts.sum(axis=0), sizes, log_chance),
            "wording": _by_wording(cosines[position]) if worded else None,
        }
        if reasons := [reason for reason, seen in found.items() if seen]:
            is_marker = reasons == ["values"] and not nominal and _overlaps_as_measured(counts)
            seen = str(found[reasons[0]]).replace("one class", part)
            is_slight = reasons[0] == "answered" and np.ptp(counts.sum(axis=0) / sizes) < _SLIGHT
            leaks.append(Leak(name, reasons[0], seen, is_marker, bool(is_slight)))
    return leaks


def _columns(values: NDArray[Any]) -> Iterator[NDArray[np.float64]]:
    """Copied some at a time, as reading one column of a wide table is slow."""
    for start in range(0, values.shape[1], 64):
        yield from np.ascontiguousarray(values[:, start : start + 64].T, dtype=float)


def _counts(by_class: Sequence[NDArray[np.float64]]) -> NDArray[np.intp]:
    """Distinct answers, in order, by classes."""
    answers = [np.sort(values[~np.isnan(values)]) for values in by_class]
    levels = np.unique(np.concatenate(answers))
    up_to = np.column_stack([np.searchsorted(each, levels, "right") for each in answers])
    return np.diff(up_to, axis=0, prepend=0)


def _by_values(counts: NDArray[np.intp], nominal: bool, log_chance: float) -> str | None:
    """Look for a set of answers that holds nearly all of a class, or half of it and no one else."""
    n_levels = len(counts)
    unordered = nominal or n_levels <= _FEW_VALUES
    # The more sets there are to choose from, the better the best one looks by luck.
    log_sets = n_levels * math.log(2) if unordered else math.log(2 * n_levels)
    totals = counts.sum(axis=1)
    for inside in counts.T:
        n_inside, n_outside = inside.sum(), totals.sum() - inside.sum()
        if not (n_inside and n_outside):
            continue
        by_value = np.arange(n_levels)
        for order in [np.argsort(-inside / totals)] if unordered else [by_value, by_value[::-1]]:
            hits, misses = inside[order].cumsum(), (totals - inside)[order].cumsum()
            caught, strays = hits / n_inside, misses / n_outside
            telling = caught - strays >= SEPARATION
            telling |= (caught >= 0.5) & (strays <= STRAYS * caught)
            if not telling.any():
                continue
            best = np.argmax(np.where(telling, caught - strays, 0))
            luck = log_chance_of(hits[best], n_inside, misses[best], n_outside)
            if luck + log_sets < log_chance:
                return (
                    f"its values single out {hits[best]:,} of {n_inside:,} rows of one class, "
                    f"and {misses[best]:,} of the {n_outside:,} others"
                )
    return None


def _overlaps_as_measured(counts: NDArray[np.intp]) -> bool:
    """Many values, none of which a class is pinned to, and no cut-off that copies a class."""
    sizes, below = counts.sum(axis=0).clip(1), counts.cumsum(axis=0)
    others = (below.sum(axis=1, keepdims=True) - below) / (sizes.sum() - sizes).clip(1)
    return bool(
        len(counts) > _FEW_VALUES
        and (counts / sizes).max() < _PINNED
        and np.abs(below / sizes - others).max() < _AS_A_COPY
    )


def _by_who_answered(
    answered: NDArray[np.intp], sizes: NDArray[np.intp], log_chance: float
) -> str | None:
    """Look for a class that nearly never answers, or nearly never leaves the question blank."""
    for verb, counts in (("answered", answered), ("left blank", sizes - answered)):
        for rare, size in zip(counts, sizes, strict=True):
            others, n_others = counts.sum() - rare, sizes.sum() - size
            if (
                others
                and rare / size <= NEARLY_NEVER[verb] * others / n_others
                and log_chance_of(others, n_others, rare, size) + math.log(2) < log_chance
            ):
                return (
                    f"it is {verb} in {rare:,} of the {size:,} rows of one class but in "
                    f"{others:,} of the {n_others:,} others, as a follow-up question would be"
                )
    return None


def log_chance_of(hits: int, n_inside: int, misses: int, n_outside: int) -> float:
    """Fisher's exact test: that rows drawn at random would hold so many from inside."""

    def log_ways(n: Any, drawn: Any) -> Any:
        return -betaln(n - drawn + 1, drawn + 1) - math.log(n + 1)

    drawn = hits + misses
    inside = np.arange(hits, min(drawn, n_inside) + 1)
    so_many = logsumexp(log_ways(n_inside, inside) + log_ways(n_outside, drawn - inside))
    return float(so_many - log_ways(n_inside + n_outside, drawn))


def _by_wording(cosine: float) -> str | None:
    if cosine >= SAME_WORDING:
        return f"its wording is nearly the same as the outcome's (similarity {cosine:.2f})"
    return None
