"""The first screen: the picks, how well they predict, and what to distrust."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cohortsift.appraisal.masking import Masking
from cohortsift.appraisal.sets import HOLD_OUT
from cohortsift.errors import listing
from cohortsift.models.uncertainty import CRITICAL
from cohortsift.report.phrases import n_items, number, winner, wording_of
from cohortsift.report.sections import validation
from cohortsift.report.sections.associations import in_words, linked
from cohortsift.report.views import by_budget, first_contenders
from cohortsift.report.vote_changes import VoteChanges
from cohortsift.runs.cautions import SELDOM, all_clear, shares_of
from cohortsift.runs.files import MODEL
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import Record
from cohortsift.selection.resampling import MOST_STAND_INS
from cohortsift.stats.intervals import Estimate

_MOST_PICKS = 500


def headline(record: Record) -> tuple[Estimate, str]:
    """The one figure to quote, which neither choosing nor tuning has flattered; and its source."""
    key, folds = record.headline.key, record.performance[record.own_set]
    if record.validation:
        is_updated = bool(record.validation.update)
        return folds[key], "in cross-validation of the update" if is_updated else "on these people"
    if record.design.tuning == "flat" and HOLD_OUT in record.performance:
        return record.performance[HOLD_OUT][key], "on the held-out rows"
    if record.grid:
        source = f"in cross-validation, corrected for being the best of {record.grid.contenders:,}"
        return folds[f"{key}_corrected"], source
    return folds[key], "in cross-validation"


def on_costs(run: Findings) -> str:
    """With the least budget that does about as well, by the rule that -k auto follows for sizes."""
    if not (costs := run.record.costs):
        return ""
    metric, table = run.record.headline, by_budget(run)
    kept, key = table.iloc[-1], f"cv_{metric.key}"
    error = (kept[f"{key}_high"] - kept[f"{key}_low"]) / (2 * CRITICAL)
    for _, row in table[:-1].iterrows():
        if row["budget"] < costs.total and metric.direction * (kept[key] - row[key]) <= error:
            return (
                f"{costs.sentence} A budget of {costs.in_words(row['budget'])} may be enough: its "
                f"cross-validated {metric.label} is {number(row[key], 3)}, against "
                f"{number(kept[key], 3)}, which is no more than one standard error worse."
            )
    return costs.sentence


def _missing(shares: pd.Series, variables: pd.Series, masking: Masking) -> pd.Series:
    """An exact share could give a masked count away, so it may be known only to half a step.

    >>> shares, names = pd.Series([0.3, 0.3, 0.05, 0.002]), pd.Series([*"abcd"])
    >>> _missing(shares, names, Masking(frozenset("b"), 0.1)).tolist()
    ['30%', '25% to 35%', 'A few', 'Under 1%']
    """
    half, is_masked = masking.step / 2, variables.isin(masking.names)
    coarse = masking.shares(shares, variables)
    ranges = coarse.map(lambda share: f"{share - half:.0%} to {min(share + half, 1):.0%}")
    texts = coarse.map("{:.0%}".format).mask(shares < 0.01, "Under 1%").mask(is_masked, ranges)
    # Half a step stands for a masked count, also where the cohort table does not have that.
    is_few = (is_masked & (coarse < masking.step)) | (shares == np.round(half, 3))
    return texts.mask(is_few, "A few").where(shares > 0)


def picks(run: Findings) -> list[dict[str, Any]]:
    """The rows of selected.csv, with None where a cell is empty."""
    table = run.tables["selected"].head(_MOST_PICKS)
    flags = {
        leak.variable: "Very strong marker" if leak.marker else "May give the outcome away"
        for leak in run.record.leaks
    }
    table = table.assign(wording=wording_of(table), leak=table["variable"].map(flags))
    table = table.assign(faded=table["variable"].isin(VoteChanges.of(run).faded.index))
    if "missing" in table:
        table = table.assign(missing=_missing(table["missing"], table["variable"], run.masking))
    groups = linked(run)
    table = table.assign(linked=table["variable"].map({k: in_words(v) for k, v in groups.items()}))
    if "frequency" in table:
        turns = [alternatives(run, each) for each in beyond_groups(table, groups)]
        table = table.assign(stand_ins=turns, seldom=table["frequency"] < SELDOM)
    telling = {each.name for each in run.models[MODEL].variables if each.unanswered_effects}
    table = table.assign(telling=table["variable"].isin(telling))
    table = table.assign(forced=table["variable"].isin(run.settings.force))
    rows: list[dict[str, Any]] = table.astype(object).where(table.notna(), None).to_dict("records")
    return rows


def beyond_groups(picks: pd.DataFrame, groups: Mapping[str, pd.DataFrame]) -> pd.Series:
    """Each pick's stand-ins, unless its group has named them all.

    Earlier releases counted other picks among them, and then the share of either is not known.
    """
    kept, named = set(picks["variable"]), (set(str(c).split("; ")) for c in picks["stand_ins"])
    is_idle = [
        bool(others & kept) or (name in groups and others <= set(groups[name]["variable"]))
        for name, others in zip(picks["variable"], named, strict=True)
    ]
    return picks["stand_ins"].mask(np.array(is_idle))


def alternatives(run: Findings, stand_ins: Any) -> str:
    """A cell of selected.csv, in the variables' own wording."""
    names = stand_ins.split("; ") if isinstance(stand_ins, str) else []
    return (
        listing([f"“{each}”" for each in _worded(run, names)], most=MOST_STAND_INS, quote=False)
        if names
        else ""
    )


def _worded(run: Findings, names: list[str]) -> list[str]:
    texts = {name: name for name in names}
    for table in map(run.tables.get, ("evidence", "cohort")):
        if table is not None:
            rows = table[table["variable"].isin(names)]
            texts |= zip(rows["variable"], wording_of(rows), strict=True)
    return list(texts.values())


class Track(NamedTuple):
    """A figure on the first screen's forest, in percent of its width."""

    value: float
    low: float
    high: float
    #: The ends at which the interval goes on: "low", "high", both or neither.
    arrows: list[str]

    @classmethod
    def of(cls, figure: Estimate, chance: float) -> Self:
        """The track ends at 1, and chance is a sixth of the way along."""
        value, low, high = 100 * (1 + 5 * (np.array(figure) - chance) / (1 - chance)) / 6
        beyond = {"low": not low >= 0, "high": not high <= 100 + 1e-9}
        places = np.clip([value, np.nan_to_num(low), np.nan_to_num(high, nan=100)], 0, 100)
        arrows = [end for end in beyond if beyond[end] and not np.isnan([low, high]).all()]
        return cls(places[0].round(1), places[1].round(1), places[2].round(1), arrows)


def overview(run: Findings) -> dict[str, Any]:
    """What the templates of the first screen and of the notebook's view need."""
    figure, source = headline(run.record)
    return {
        "record": run.record,
        "simulated": run.settings.simulated,
        "model_simulated": run.record.validation and run.record.validation.origin.is_simulated,
        "weighted": bool(run.settings.weight),
        "metric": run.record.headline,
        "winner": run.record.grid and winner(run.record),
        "confounders": _worded(run, list(run.settings.confounders)),
        "origin": run.record.validation and validation.lede(run.record),
        "verdicts": validation.verdicts(run.record) if run.record.validation else [],
        "headline": figure,
        "track_of": Track.of,
        "source": source,
        "picks": picks(run),
        "n_picks": len(run.tables["selected"]),
        "n_items": n_items(run.models[MODEL]),
        "has_items": run.models[MODEL].has_summaries,
        "costs": on_costs(run),
        "cautions": [each.statement for each in run.record.checks if each.level == "caution"],
        "clear_of": all_clear(run.record, shares_of(run.tables["selected"])),
        "exploratory": [
            each.message
            for each in run.record.checks
            if (each.code, each.level) == ("exploratory", "note")
        ],
        "tested": {
            run.record.titles[data]: first_contenders(run, data) for data in run.record.performance
        },
    }
