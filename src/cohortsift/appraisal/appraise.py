"""What a reviewer asks of a model, in cross-validation or on new people alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from cohortsift.appraisal.breakdown import Grouping, Sites, by_site, by_subgroup
from cohortsift.appraisal.calibration import miscalibration, smooth_curves
from cohortsift.appraisal.cutoffs import Cutoff, cutoff_entry, cutoffs_table
from cohortsift.appraisal.rivals import PICKS_PREDICT, Comparator, Rival, net_benefit, rival_entry
from cohortsift.appraisal.sets import Sets, curves_of
from cohortsift.errors import counted, listing


@dataclass(frozen=True)
class Appraisal:
    rivals: list[Rival]
    sites: Sites | None
    cutoff: Cutoff | None
    #: Where the predictions are clearly off, in sentences.
    miscalibration: list[str]
    #: Those of its sentences that are on the sites.
    at_sites: list[str]
    #: By their names in a run folder. But for the curves, those with no rows are left out.
    tables: dict[str, pd.DataFrame]


def appraise(
    tested: Sets,
    *,
    min_count: int,
    comparators: Sequence[Comparator] = (),
    sites: Grouping | None = None,
    subgroups: Sequence[Grouping] = (),
    sensitivity: float | None = None,
    threshold: float | None = None,
    recruited_apart: bool = False,
    round_risks: Sequence[float] = (),
    subject: str = PICKS_PREDICT,
    is_validation: bool = False,
) -> Appraisal:
    """``threshold`` is the model's own cut-off, if one was set to reach a ``sensitivity``.

    The other cut-offs are ``round_risks``, or by default some around the average risk.
    """
    curves = pd.concat({data: curves_of(each) for data, each in tested.items()}, names=["data"])
    tables = {
        "curves": curves.reset_index(0).reset_index(drop=True),
        "parts": _parts(tested),
        "calibration": smooth_curves(tested),
        "cutoffs": cutoffs_table(tested, threshold, min_count, round_risks),
        "net_benefit": net_benefit(tested, comparators),
    }
    off, summary, cutoff = list(miscalibration(tested, is_validation)), None, None
    at_sites = []
    if sites:
        (tables["sites"], titles), summary = by_site(tested, sites, min_count)
        at_sites = [*_off_in(titles, "site", " when left out of training" * bool(sites.left_out))]
        off += at_sites
    if subgroups:
        tables["subgroups"], titles = by_subgroup(tested, subgroups, min_count)
        off += _off_in(titles, "subgroup")
    if sensitivity and threshold is not None:
        cutoff = cutoff_entry(tables["cutoffs"], sensitivity, threshold, recruited_apart)
    rivals = [rival_entry(tested, each, subject) for each in comparators]
    tables = {name: table for name, table in tables.items() if len(table) or name == "curves"}
    return Appraisal(rivals, summary, cutoff, off, at_sites, tables)


def _parts(tested: Sets) -> pd.DataFrame:
    """Every metric for each class, cut or horizon."""
    rows = [
        (data, name, metric, *estimate)
        for data, each in tested.items()
        for name, part in each.parts.items()
        for metric, estimate in part.figures.items()
    ]
    return pd.DataFrame(rows, columns=["data", "part", "metric", "value", "low", "high"])


def _off_in(titles: Sequence[str], noun: str, when: str = "") -> list[str]:
    where = counted(len(titles), noun)
    sentence = f"The model is clearly miscalibrated in {where}{when}: {listing(titles)}."
    return [sentence] if titles else []
