"""The report's sections on cut-offs, existing scores, sites, subgroups and the sample's size."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cohortsift.appraisal.cutoffs import MEASURES
from cohortsift.appraisal.sets import CROSS_VALIDATION
from cohortsift.report import views
from cohortsift.report.phrases import estimate, in_full, percentage, wording_of
from cohortsift.report.sections.parts import Figure, Part, Table
from cohortsift.report.views import with_interval
from cohortsift.runs.findings import Findings

#: The sites' second forest plot shows the first of these that the outcome has.
_CALIBRATIONS = ("observed_to_expected", "calibration_slope")


def cutoffs(run: Findings) -> Iterator[Part]:
    if (table := run.tables.get("cutoffs")) is None:
        return
    if run.record.cutoff:
        yield run.record.cutoff.sentence
    own = table["set_for_sensitivity"]
    risks = (100 * table["threshold"]).map("{:.3g}%".format)
    cells: dict[str, Any] = {
        "data": table["data"].map(run.record.titles),
        "From a risk of": risks.mask(own, risks + " (set)"),
    }
    cells[MEASURES["called"]] = table["called"].map("{:.0%}".format)
    for key, title in list(MEASURES.items())[1:]:
        shown = estimate if key.startswith("lr_") else percentage
        cells[title] = list(map(shown, with_interval(table, key)))
    by = run.record.at_horizon() and f" A case is an event by {run.record.at_horizon()}."
    caption = (
        f"With 95% intervals.{by} Predictive values hold only where cases are as common as here. "
        "Choose a cut-off by what a missed case and a false alarm cost, not by the best row."
    )
    yield Table(
        "tables/cutoffs.csv", "The model as a test", caption, pd.DataFrame(cells), grouped_by="data"
    )


def comparators(run: Findings) -> Iterator[Part]:
    rivals = (run.record.rivals or [])[bool(run.record.confounders) :]
    if not rivals:
        return
    yield from (each.sentence for each in rivals)
    record, ours = run.record, views.subject(run)
    cells = pd.DataFrame(
        [
            (each.name, record.titles[data], in_full(gap), in_full(each.added.get(data)))
            for each in rivals
            for data, gap in each.difference.items()
        ],
        columns=["Score", "Tested in", f"{ours} less the score", "Both less the score"],
    )
    how = "on the training rows, which keeps its order."
    if record.validation:
        cells = cells.iloc[:, :-1]
        how = "on these people. That keeps its order, and favours it over the model as given."
    caption = (
        f"Paired differences in {record.headline.label} on the same rows, with 95% intervals. "
        f"Each score was recalibrated {how}"
    )
    yield Table("run.json", f"{ours} against each score", caption, cells, ["Score", "Tested in"])
    if any(each.published for each in rivals):
        yield _as_published(run)
    for number, name in enumerate(
        run.tables["net_benefit"]["comparator"].unique() if "net_benefit" in run.tables else (), 1
    ):
        yield Figure(
            f"net_benefit_{number}",
            f"Decision curves beside {name}",
            f"{_where(run)}. At the risk at which you would act, the highest line serves best.",
            "net_benefit",
            {"comparator": name},
        )


def _where(run: Findings) -> str:
    """The set of test rows that a figure shows."""
    if not run.record.validation:
        return "In cross-validation"
    is_updated = run.record.own_set == CROSS_VALIDATION
    return "For the updated model, in cross-validation" if is_updated else "For the model as given"


def _as_published(run: Findings) -> Table:
    keys = (run.record.headline.key, "brier", "observed_to_expected", "calibration_slope")
    cells = pd.DataFrame(
        [
            (title, run.record.titles[data], *(in_full(own[key]) for key in keys))
            for data in run.record.performance
            for title, own in views.published(run, data).items()
        ],
        columns=["Score", "Tested in", *(run.record.metrics[key].label for key in keys)],
    )
    caption = (
        "Each score is read as a risk of this outcome, with nothing refitted, on all the rows "
        "that have it. With 95% intervals."
    )
    title = "The existing risks as published"
    return Table("tables/performance.csv", title, caption, cells, ["Score", "Tested in"])


def sites(run: Findings) -> Iterator[Part]:
    if not (entry := run.record.sites):
        return
    yield entry.sentence
    keys, how = list(entry.summary), "a model that was selected and fitted without it"
    how = "the model as it was given" if run.record.validation else how
    for key in keys[0], next(each for each in _CALIBRATIONS if each in keys):
        yield Figure(
            f"sites_{key}",
            f"{run.record.metrics[key].label} at each site",
            f"Each site was predicted by {how}. Lines are 95% intervals. The diamond is their "
            "random-effects summary.",
            "sites",
            {"metric": key},
        )
    cells = {"Site": run.tables["sites"]["site"]} | _figures(run, run.tables["sites"])
    yield Table(
        "tables/sites.csv", "Each site", _caption(run), pd.DataFrame(cells), ["Site", "Note"]
    )


def subgroups(run: Findings) -> Iterator[Part]:
    if (table := run.tables.get("subgroups")) is None:
        return
    yield Figure(
        "subgroups",
        f"{run.record.headline.label} within each subgroup",
        f"{_where(run)}, with 95% intervals. People in a subgroup are more alike, which "
        "lowers this figure by itself. Among many subgroups, a few differ by chance.",
        "subgroups",
    )
    headings = wording_of(table)
    if table["data"].nunique() > 1:
        headings = table["data"].map(run.record.titles).astype(object) + ": " + headings
    cells = pd.DataFrame({"of": headings, "Subgroup": table["subgroup"]} | _figures(run, table))
    yield Table(
        "tables/subgroups.csv",
        "Each subgroup",
        _caption(run),
        cells,
        ["Subgroup", "Note"],
        grouped_by="of",
    )


def sample_size(run: Findings) -> Iterator[Part]:
    if size := run.record.sample_size:
        yield size.sentences[0] + f" The criteria suppose an R² of {size.r2:.2f}."
        yield from size.sentences[1:]


def _figures(run: Findings, table: pd.DataFrame) -> dict[str, Any]:
    cells: dict[str, Any] = {
        name[2].upper() + name[3:]: table[name]
        .astype(str)
        .str.replace(r"(\d)(?=(\d{3})+\b)", r"\1,", regex=True)
        for name in table
        if name.startswith("n_")
    }
    for key, metric in run.record.metrics.items():
        if key in table:
            cells[metric.label] = list(map(estimate, with_interval(table, key)))
    return cells | ({"Note": table["note"]} if table["note"].notna().any() else {})


def _caption(run: Findings) -> str:
    return (
        "With 95% intervals. A calibration slope, or a ratio of observed to expected, should be "
        f"1. Counts under {run.settings.min_count} are masked, and have no figures."
    )
