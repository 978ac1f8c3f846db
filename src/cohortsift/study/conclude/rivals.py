"""The picks against what is known already: an existing score, or the confounders."""

from collections.abc import Mapping

import pandas as pd

from cohortsift.runs.appraisal import COMPARATOR, PICKS_AND, Rival
from cohortsift.runs.record import CROSS_VALIDATION
from cohortsift.stats.intervals import Estimate
from cohortsift.study.conclude.results import Results
from cohortsift.study.crossval.recipes import Recipe

CONFOUNDERS = "the confounders"


def rivals_of(
    results: Results, recipe: Recipe, references: Mapping[str, Recipe]
) -> tuple[list[Rival], dict[str, pd.DataFrame]]:
    """Their entries; and, for a risk, each one's net benefit beside the picks' on the same rows."""
    names = {CONFOUNDERS: ("confounders_alone", "picks_and_confounders")} | {
        name: (COMPARATOR + name, PICKS_AND + COMPARATOR + name)
        for name in results.study.settings.comparator
    }
    rivals, curves = [], []
    for name, keys in names.items():
        if not set(keys) <= set(references):
            continue
        alone, both = (references[key] for key in keys)
        difference, added = results.gains(recipe, alone), results.gains(both, alone)
        tested = results.tested(alone)[CROSS_VALIDATION]
        share = sum(map(len, tested.rows)) / tested.n_repeats / len(tested.outcome)
        sentence = _verdict(name, tested.outcome.metrics[0].label, difference, added)
        if share < 0.975:  # An exact count could give a masked one away.
            sentence += f" That is on the rows that have it, about {round(20 * share) / 20:.0%}."
        rivals.append(
            Rival(
                name=name,
                difference=dict(difference),
                added=dict(added),
                sentence=sentence,
            )
        )
        if alone.comparator and tested.outcome.has_risk:
            models = {"picks": recipe, "comparator": alone, "both": both}
            curves += [
                _net_benefit(results, each, alone, data).assign(
                    comparator=name, data=data, model=model
                )
                for data in added
                for model, each in models.items()
            ]
    columns = ["comparator", "data", "model", "curve", "x", "y"]
    return rivals, {"net_benefit": pd.concat(curves, ignore_index=True)[columns]} if curves else {}


def _net_benefit(results: Results, recipe: Recipe, rival: Recipe, data: str) -> pd.DataFrame:
    tested = results.on_same_rows(results.tested(recipe)[data], rival, data)
    curves = results.study.people.outcome.curves(tested.folds, tested.n_repeats)
    return curves[curves["curve"].str.startswith("net_benefit")]


def _verdict(
    name: str, label: str, difference: Mapping[str, Estimate], added: Mapping[str, Estimate]
) -> str:
    against, beside = difference[CROSS_VALIDATION], added[CROSS_VALIDATION]
    title = name if name == CONFOUNDERS else f"“{name}”"
    how = (
        "better"
        if against.low > 0
        else "worse"
        if against.high < 0
        else "not clearly better or worse"
    )
    adds = "add to" if beside.low > 0 else "do not clearly add to"
    return (
        f"The picks predict {how} than {title} ({label} {signed(against)}), and {adds} "
        f"{'them' if name == CONFOUNDERS else 'it'} ({signed(beside)})."
    )


def signed(change: Estimate) -> str:
    """
    >>> signed(Estimate(0.02, -0.01, 0.05))
    '+0.020, 95% interval −0.010 to +0.050'
    """
    return "{:+z.3f}, 95% interval {:+z.3f} to {:+z.3f}".format(*change).replace("-", "−")
