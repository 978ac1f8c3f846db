"""A run's results, arranged as both the page's tables and the figures need them."""

import numpy as np
import pandas as pd

from cohortsift.appraisal.entries import Figures
from cohortsift.appraisal.masking import coarse_p
from cohortsift.errors import InputError
from cohortsift.report.phrases import REFERENCE_MODELS
from cohortsift.runs.files import MODEL
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import (
    COMPARATOR,
    PICKS_AND,
    PICKS_AND_CONFOUNDERS,
    Expectations,
    Record,
)
from cohortsift.stats.intervals import Estimate
from cohortsift.stats.metrics import Metric

#: The column that gives the height of an association's dot.
HEIGHT = "minus_log10_p"
#: A region reaches at least this far to each side, and far enough for so many variants.
_FLANK, _FEWEST_IN_REGION = 250_000, 30


def table_of(run: Findings, name: str, needs: str) -> pd.DataFrame:
    if name not in run.tables:
        raise InputError(f"This run has no {name} to draw. That needs {needs}.")
    return run.tables[name]


def models(run: Findings) -> pd.DataFrame:
    """results.csv by model number, with a column ``ranking`` that names how it selected."""
    # The copy joins the columns that were read one by one, or pandas would warn of them.
    table = run.tables["results"].copy().set_index("model", drop=False).rename_axis(index=None)
    ranking = table["method"].astype(object)
    if table["encoder"].nunique() > 1:
        ranking += table["encoder"].map(" ({})".format, na_action="ignore").fillna("")
    if "without_expectations" in table:
        ranking += table["without_expectations"].map({True: ", without expectations", False: ""})
    if "imputed" in table:
        ranking += table["imputed"].map({True: ", imputed", False: ""})
    ranking += table["treated"].map({True: ", adjusted", False: ""})
    if "comparator" in table:
        ranking += (
            table["comparator"].astype(object).map(" + {}".format, na_action="ignore").fillna("")
        )
    if "points" in table:
        ranking += table["points"].map({True: ", as points", False: ""})
    if costs := run.record.costs:
        cheaper = _budgets(run, table).dropna().map(costs.in_words).astype(object)
        ranking += (", within " + cheaper).reindex(table.index, fill_value="")
    return table.assign(ranking=ranking)


def _budgets(run: Findings, table: pd.DataFrame) -> pd.Series:
    """Those of the models that had less to spend than the study, and else NaN."""
    budgets = table.get("budget", pd.Series(float("nan"), table.index))
    return budgets.where(budgets != run.settings.budget)


def grid(run: Findings) -> pd.DataFrame:
    """The models that competed, failed ones too; in a select run, all."""
    table = models(run).iloc[: run.record.grid and run.record.grid.models]
    return table[~table["points"]] if "points" in table else table


def by_size(run: Findings) -> pd.DataFrame:
    """The models that share the final one's ranking and have a set size, smallest first."""
    table = grid(run).dropna(subset=f"cv_{run.record.headline.key}")
    ranking = table.loc[run.record.model.number, "ranking"]
    alike = (table["ranking"] == ranking) & ~table["with_confounders"]
    return table[alike & table["size"].str.isdigit()].sort_values("n_variables", kind="stable")


def by_budget(run: Findings) -> pd.DataFrame:
    """The final model, after the same within each smaller budget."""
    table = models(run).dropna(subset=f"cv_{run.record.headline.key}")
    cheaper = _budgets(run, table).dropna().sort_values()
    return table.loc[[*cheaper.index, run.record.model.number]]


def best_by_classifier(run: Findings) -> pd.DataFrame:
    """Chosen as the winner was: by cross-validation, and among adjusted picks if there are any."""
    table = grid(run).dropna(subset=f"cv_{run.record.headline.key}")
    table = table[table["treated"]] if table["treated"].any() else table
    table = table.sort_values(
        [f"cv_{run.record.headline.key}", "n_variables"], ascending=[False, True]
    )
    return table.drop_duplicates("classifier")


def but_forced(run: Findings) -> str:
    """What follows "shrunk" where a regression was left free for the forced variables."""
    is_free = run.models[MODEL].classifier != "svm" and run.record.format >= 3
    return ", except a forced variable’s" * bool(run.settings.force and is_free)


def is_worded(run: Findings) -> bool:
    return "evidence" in run.tables and bool(run.tables["evidence"]["similarity"].notna().any())


def with_interval(table: pd.DataFrame, key: str) -> list[Estimate]:
    """A figure's column, each with the ends of its interval."""
    return [Estimate(*each) for each in table[[key, f"{key}_low", f"{key}_high"]].to_numpy(float)]


def further_metrics(run: Findings) -> list[Metric]:
    """After the headline: those that are better one way."""
    return [each for each in run.record.metrics.values() if each.direction][1:]


def published(run: Findings, data: str) -> dict[str, Figures]:
    """The figures of each existing risk as it stands, by title, on one set of test rows."""
    return {
        f"{each.name}, as published": each.published[data]
        for each in run.record.rivals or ()
        if each.published and data in each.published
    }


def subject(run: Findings) -> str:
    return "The model" if run.record.validation else "The picks"


def notable_expectations(record: Record) -> Expectations | None:
    """Nobody asked for the built-in ones, so a first screen has them only if they mattered."""
    if not (given := record.expectations):
        return None
    _, low, high = given.gain
    return given if given.source or low > 0 or high < 0 else None


def first_contenders(run: Findings, data: str) -> dict[str, Figures]:
    """Those that a first screen shows."""
    found = contenders(run, data)
    if not notable_expectations(run.record):
        found.pop(REFERENCE_MODELS["without_expectations"], None)
    return found


def reference_titles(record: Record) -> dict[str, str]:
    """Where the model has all the variables too, only the way of fitting differs."""
    return REFERENCE_MODELS | ({"all_variables": "Ridge regression"} if record.kept_all else {})


def contenders(run: Findings, data: str) -> dict[str, Figures]:
    """The figures of the picks and of each reference model, by title, on one set of test rows."""
    comparisons, titles = run.record.comparisons, reference_titles(run.record)
    for name in run.settings.comparator:
        titles |= {
            COMPARATOR + name: f"{name}, recalibrated",
            PICKS_AND + COMPARATOR + name: f"Picks and {name}",
        }
    if run.record.validation:
        titles[PICKS_AND_CONFOUNDERS] = "With the confounders"
    return {subject(run): run.record.performance[data]} | {
        title: comparisons[name][data]
        for name, title in titles.items()
        if data in comparisons.get(name, {})
    }


def as_shown(run: Findings) -> pd.DataFrame:
    """associations.csv, with ``is_coarse`` and ``is_withheld`` for the picks with masked counts.

    The height of a dot must say no more than the page's table does.
    """
    table = table_of(run, "associations", "a newer run")
    if "fewest" not in table:
        return table.assign(is_coarse=False, is_withheld=False)
    is_coarse, is_withheld = run.masking.hidden(table, run.tables["cohort"], run.settings.min_count)
    rounded = table.loc[is_coarse, "p"].map(coarse_p)
    heights = table[HEIGHT].mask(is_coarse, -np.log10(rounded.astype(float))).mask(is_withheld)
    return table.assign(is_coarse=is_coarse, is_withheld=is_withheld, **{HEIGHT: heights})


def placed(run: Findings) -> pd.DataFrame:
    """The variants that have a position and a p."""
    table = as_shown(run) if "associations" in run.tables else pd.DataFrame()
    return table.dropna(subset=["position", HEIGHT]) if "position" in table else table[:0]


def measured(run: Findings) -> pd.DataFrame:
    """The candidates that are numbers in units of their own."""
    table = as_shown(run).dropna(subset=["sd", HEIGHT])
    return table[table["per"].str.fullmatch(r"[\d.]+ units?")]


def region_of(table: pd.DataFrame, name: str) -> pd.DataFrame:
    own = table[table["variable"] == name].iloc[0]
    table = table[table["chromosome"] == own["chromosome"]]
    distances = (table["position"] - own["position"]).abs()
    return table[distances <= max(_FLANK, distances.nsmallest(_FEWEST_IN_REGION).max())]
