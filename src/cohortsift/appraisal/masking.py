"""Hiding small counts, so that nothing else that is shown gives them back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import NO_ANSWER, Persons
from cohortsift.models.rounding import rounded
from cohortsift.models.saved import Model
from cohortsift.stats.rounding import round_step

#: Stands for a figure where even a range would give a masked count away.
WITHHELD = "withheld"
#: The cohort table's columns for rows that trained nothing.
OTHER_SETS = ("hold-out", "external data")
#: Where fewer people than this set a variable apart, its association would give a masked count
#: back; and where fewer than the second do, its last digits might.
FEWEST_TO_SHOW, FEWEST_UNROUNDED = 20, 100
#: A regression of so many variables needs no rounding.
_FEWEST_TO_BLUR = 3


@dataclass(frozen=True)
class Masking:
    """The variables that have a masked count."""

    names: frozenset[str]
    #: Their shares of the rows are shown in steps of this, which is twice any masked count.
    step: float

    @classmethod
    def of(cls, cohort: pd.DataFrame, missing: pd.Series, n_people: int, min_count: int) -> Self:
        """From the cohort table, and each pick's share of the training rows with no answer."""
        # The model and the shares come from the training rows, and must not depend on the others.
        has_mask = _in_training(cohort).isin([f"<{min_count}", WITHHELD]).any(axis=1)
        few_lack = (missing > 0) & (missing * n_people < min_count - 0.5)
        names = frozenset([*cohort["variable"][has_mask], *missing.index[few_lack]])
        return cls(names, min(max(round_step(2 * min_count / n_people), 0.01), 0.5))

    def model(self, model: Model) -> Model:
        return rounded(model, self.names, self.step) if self.names else model

    def shares(self, shares: pd.Series, variables: pd.Series) -> pd.Series:
        """A share that is not 0 stays so."""
        coarse = (np.rint(shares / self.step).clip(lower=0.5) * self.step).round(3)
        return shares.mask(variables.isin(self.names) & (shares > 0), coarse)

    def associations(self, table: pd.DataFrame, min_count: int) -> pd.DataFrame:
        """associations.csv, without the counts and exact shares of the masked variables."""
        names, is_masked = table["variable"], table["variable"].isin(self.names)
        shares = table.filter(["frequency", "frequency_in_controls"])
        changed = {name: self.shares(each, names) for name, each in shares.items()}
        if "call_rate" in table:
            changed["call_rate"] = table["call_rate"].mask(
                is_masked, 1 - self.shares(1 - table["call_rate"], names)
            )
            rough = table.loc[is_masked, "hardy_weinberg_p"].clip(lower=1e-300).map(np.log10)
            changed["hardy_weinberg_p"] = table["hardy_weinberg_p"].mask(
                is_masked, 10 ** np.ceil(rough)
            )
        few_lack = (table["rows"].max() - table["rows"]).between(1, min_count - 1)
        changed["rows"] = table["rows"].mask(is_masked & few_lack)
        if "fewest" in table:
            ends = sorted({0, min_count, FEWEST_TO_SHOW, FEWEST_UNROUNDED})
            bands = pd.cut(table["fewest"], [*ends, np.inf], right=False, labels=ends)
            changed["fewest"] = table["fewest"].mask(is_masked, bands.astype(float))
        return table.assign(**{str(name): each for name, each in changed.items()})

    def hidden(
        self, table: pd.DataFrame, cohort: pd.DataFrame, min_count: int
    ) -> tuple[pd.Series, pd.Series]:
        """The rows of associations.csv whose figures are rounded, and those that are withheld."""
        is_masked = table["variable"].isin(self.names) & table["fewest"].notna()
        is_contrast = table["per"].str.contains(" against ", na=False)
        # Of several answers, p is for them all, and so for the rare ones too.
        is_coarse = is_masked & ((table["fewest"] < FEWEST_UNROUNDED) | is_contrast)
        # A measurement's effect depends on its values, and so gives no count back.
        is_coarse &= ~table["per"].str.fullmatch(r"[\d.]+ (unit|year)s?", na=False)
        is_plain = is_contrast & (table["fewest"] >= min_count)
        is_plain &= ~table["variable"].isin(_with_small_ranges(cohort))
        is_withheld = is_masked & (table["fewest"] < FEWEST_TO_SHOW) & ~is_plain
        return is_coarse, is_withheld

    def tables(self, tables: Mapping[str, pd.DataFrame], min_count: int) -> dict[str, pd.DataFrame]:
        """With a cell's neighbours known, an exact ratio, p or correlation would give its count."""
        found = dict(tables)
        for name in found.keys() & {"selected", "evidence", "pairs"}:
            is_masked = found[name].filter(["variable", "against"]).isin(self.names).any(axis=1)
            exact = found[name].filter(["association", "correlation"])
            found[name] = found[name].assign(**exact.mask(is_masked, exact.round(1), axis=0))
        if "fewest" in (table := found.get("associations", pd.DataFrame())):
            is_coarse, is_withheld = self.hidden(table, found["cohort"], min_count)
            # The rows that have a variable, less a cell's count without it, are the other cell's.
            rows = table["rows"].mask(table["variable"].isin(_few_lack(found["cohort"])))
            found["associations"] = _blurred(table.assign(rows=rows), is_coarse, is_withheld)
            alone = table.assign(is_coarse=is_coarse, is_withheld=is_withheld)
            for name in found.keys() & {"regression", "sensitivity"}:
                found[name] = self._regression(found[name], alone, min_count)
        if (table := found.get("associations_by_answer")) is not None:
            is_masked = table["variable"].isin(self.names)
            is_withheld = is_masked & _is_wide(table, min_count)
            found["associations_by_answer"] = _blurred(table, is_masked, is_withheld)
        return found

    def _regression(self, table: pd.DataFrame, alone: pd.DataFrame, min_count: int) -> pd.DataFrame:
        """``alone`` is associations.csv, with how each variable is hidden there."""
        names = table["variable"]
        own = alone.set_index("variable").loc[names].set_axis(table.index)
        # Each further variable moves an effect by more than rounding would, and by no known sum.
        is_short = names[table["note"].isna()].nunique() < _FEWEST_TO_BLUR
        is_coarse = own["is_coarse"] & is_short
        is_withheld = own["is_withheld"] & (is_short | (own["fewest"] < min_count))
        has_several = table.groupby("variable")["per"].transform("nunique") > 1
        is_withheld |= has_several & names.isin(self.names) & _is_wide(table, min_count)
        table = _blurred(table, is_coarse, is_withheld)
        for name, digits in {"estimate": 2, "standard_error": 1}.items():
            rough = table[name].map(f"{{:.{digits}g}}".format).astype(float)
            table[name] = table[name].mask(is_coarse, rough).mask(is_withheld)
        table.loc[is_withheld, table.columns == "missing_information"] = np.nan
        return table.assign(rounded=is_coarse | is_withheld)


def _is_wide(table: pd.DataFrame, min_count: int) -> pd.Series:
    """A log ratio's variance is at least 1 over each count, so only wide ones rest on few."""
    ends, widest = table.filter(regex="ratio_(l|h)"), 2 * 1.96 / math.sqrt(max(min_count - 1, 1))
    return ends.max(axis=1) >= 0.9 * math.exp(widest) * ends.min(axis=1)


def _in_training(cohort: pd.DataFrame) -> pd.DataFrame:
    """The cohort table's cells, without those of the rows that trained nothing."""
    return cohort[[name for name in cohort.columns[3:] if not name.startswith(OTHER_SETS)]]


def _few_lack(cohort: pd.DataFrame) -> pd.Series:
    """The variables whose count of missing values is masked in some column."""
    is_hidden = _in_training(cohort).map(lambda cell: str(cell).startswith(("<", WITHHELD)))
    return cohort["variable"][is_hidden.any(axis=1) & (cohort["level"] == NO_ANSWER)]


def _blurred(table: pd.DataFrame, is_coarse: pd.Series, is_withheld: pd.Series) -> pd.DataFrame:
    table, rows = table.copy(), is_coarse | is_withheld
    for name in table.filter(regex=r"(ratio|difference)(_low|_high)?$|(^|l_)p(_adjusted)?$"):
        is_p = name.endswith(("p", "p_adjusted"))
        rough = table.loc[rows, name].map(coarse_p if is_p else lambda each: float(f"{each:.2g}"))
        table.loc[rows, name] = rough.astype(float).mask(is_withheld[rows])
    if "minus_log10_p" in table:
        table.loc[rows, "minus_log10_p"] = -np.log10(table.loc[rows, "p"]) + 0
    return table


def _with_small_ranges(cohort: pd.DataFrame) -> pd.Series:
    """The variables with a count that hides a masked one, and that a rounded ratio could fix."""
    cells = cohort.set_index("variable").iloc[:, 2:].stack().astype(str)
    starts = cells.str.extract(r"^(\d+)–", expand=False).astype(float)
    return cells.index[(starts < FEWEST_TO_SHOW) | (cells == WITHHELD)].to_frame().iloc[:, 0]


def coarse_p(p: float) -> float:
    """
    >>> coarse_p(0.0312), coarse_p(4.2e-8)
    (0.03, 1e-07)
    """
    return float(f"{p:.1g}" if not p < 0.001 else f"1e{np.ceil(np.log10(max(p, 1e-300))):.0f}")


def _percent(share: float) -> str:
    """
    >>> [_percent(each) for each in (0, 6 / 1578, 0.25, 0.998, 1)]
    ['0%', '<1%', '25%', '>99%', '100%']
    """
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def masked_rows(parts: Sequence[NDArray[np.bool_]], total: int, persons: Persons) -> list[str]:
    """A table's cells for parts of the rows, each masked if it has few people."""
    counts, people = [int(each.sum()) for each in parts], list(map(persons.count, parts))
    return masked(counts, total, persons.min_count, people)


def masked(
    counts: list[int], total: int, min_count: int, people: list[int] | None = None
) -> list[str]:
    """Cells for counts of rows that add up to a known total. By default each row is a person."""
    people = people or counts
    cells = [
        f"<{min_count}" if 0 < n_people < min_count else f"{count:,} ({_percent(count / total)})"
        for count, n_people in zip(counts, people, strict=True)
    ]
    small = [at for at, n_people in enumerate(people) if 0 < n_people < min_count]
    large = sorted(
        (at for at, n_people in enumerate(people) if n_people >= min_count), key=counts.__getitem__
    )
    least, most = len(small), len(small) * (min_count - 1)
    # The total pins the masked counts down if there is one, or if all are at one end of the range.
    is_open = len(small) > 1 and least < sum(people[at] for at in small) < most
    if not large or least == most or is_open:
        return cells
    most *= max(math.ceil(counts[at] / people[at]) for at in small)
    # The commonest answer suffers least from being rounded. Its range is what the total implies.
    *others, commonest = large
    hidden = sum(counts[at] for at in small) + counts[commonest]
    # Being rounded shows that it is the commonest, and a tie would have gone to the later answer.
    to_lead = max((counts[at] + (at > commonest) for at in others), default=min_count)
    low, high = max(hidden - most, to_lead), hidden - least
    if low < high:
        cells[commonest] = f"{low:,}–{high:,} ({_percent((low + high) / 2 / total)})"
        return cells
    return [WITHHELD if count else cell for count, cell in zip(counts, cells, strict=True)]
