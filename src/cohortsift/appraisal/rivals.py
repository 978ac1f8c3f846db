"""The picks against what is known already: an existing score, or the confounders."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from cohortsift.appraisal.entries import Entry, Triple
from cohortsift.appraisal.sets import Sets, curves_of, gains, on_rows_of
from cohortsift.stats.intervals import Estimate

CONFOUNDERS = "the confounders"


class Comparator(NamedTuple):
    """The predictions of an existing score, or of the confounders."""

    name: str
    alone: Sets
    #: With the picks, in one model. It is empty where no such model was fitted.
    both: Sets


class Rival(Entry):
    """An existing score, or the confounders. Its figures are by set of test rows."""

    name: str
    #: The picks' headline less its own.
    difference: Mapping[str, Triple]
    #: The headline of both together less its own.
    added: Mapping[str, Triple]
    sentence: str


def rival_entry(picks: Sets, comparator: Comparator) -> Rival:
    name, alone, both = comparator
    difference, added = gains(picks, alone), gains(both, alone)
    data, tested = next(iter(alone.items()))
    title, pronoun = (name, "them") if name == CONFOUNDERS else (f"“{name}”", "it")
    gap, how = difference[data], "not clearly better or worse"
    if gap.low > 0 or gap.high < 0:
        how = "better" if gap.low > 0 else "worse"
    label = tested.outcome.metrics[0].label
    sentence = f"The picks predict {how} than {title} ({label} {signed(gap)})"
    if gain := added.get(data):
        adds = "add to" if gain.low > 0 else "do not clearly add to"
        sentence += f", and {adds} {pronoun} ({signed(gain)})"
    share = sum(map(len, tested.rows)) / tested.n_repeats / len(tested.outcome)
    if share < 0.975:  # An exact count could give a masked one away.
        sentence += f". That is on the rows that have it, about {round(20 * share) / 20:.0%}"
    return Rival(name=name, difference=difference, added=added, sentence=f"{sentence}.")


def net_benefit(picks: Sets, comparators: Sequence[Comparator]) -> pd.DataFrame:
    """Each existing score's beside the picks', on the same rows. Empty if there is no one risk."""
    curves = [
        curves_of(on_rows_of(sets[data], theirs)).assign(comparator=name, data=data, model=model)
        for name, alone, both in comparators
        for data, theirs in alone.items()
        if name != CONFOUNDERS and theirs.outcome.has_risk and data in picks
        for model, sets in {"picks": picks, "comparator": alone, "both": both}.items()
        if data in sets
    ]
    if not curves:
        return pd.DataFrame()
    table = pd.concat(curves)[["comparator", "data", "model", "curve", "x", "y"]]
    return table[table["curve"].str.startswith("net_benefit")].reset_index(drop=True)


def signed(change: Estimate) -> str:
    """
    >>> signed(Estimate(0.02, -0.01, 0.05))
    '+0.020, 95% interval −0.010 to +0.050'
    """
    return "{:+z.3f}, 95% interval {:+z.3f} to {:+z.3f}".format(*change).replace("-", "−")
