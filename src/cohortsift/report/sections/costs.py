"""What the picks cost, and what smaller budgets would buy."""

from collections.abc import Iterator

import pandas as pd

from cohortsift.errors import counted, listing
from cohortsift.report import views
from cohortsift.report.phrases import wording_of
from cohortsift.report.sections.overview import on_costs
from cohortsift.report.sections.parts import Figure, Part, Table
from cohortsift.runs.files import MODEL
from cohortsift.runs.findings import Findings

_MOST_NAMED = 12
#: What it meant to answer these stops with --as-is.
_AS_IS = {
    "no-cost": "Variables with no stated cost counted as free.",
    "panel-cost": "A panel with several stated costs took the highest.",
}


def section(run: Findings) -> Iterator[Part]:
    if not (costs := run.record.costs):
        return
    yield on_costs(run)
    if len(views.by_budget(run)) > 1:
        caption = (
            "Each budget has its own best set, picked afresh in each fold. Where the line levels "
            "off, spending more adds little. The band is the cross-validation's 95% interval."
        )
        yield Figure("cost_curve", "Performance against cost", caption, "cost_curve")
    if not costs.purchases:
        return
    picks = run.tables["selected"]
    worded = dict(zip(picks["variable"], wording_of(picks), strict=True))
    rows = [(each.name, each.cost, "; ".join(each.variables)) for each in costs.purchases]
    values = pd.DataFrame(rows, columns=["paid_for", "cost", "variables"])
    cells = {
        "Paid for": values["paid_for"],
        "Picks": [
            listing([f"“{worded[name]}”" for name in each.variables], most=_MOST_NAMED, quote=False)
            for each in costs.purchases
        ],
        "Cost": values["cost"].map(costs.in_words),
    }
    caption = "A panel is paid for once, however many of its variables are used."
    shown = pd.DataFrame(cells)
    yield Table(
        "tables/costs.csv",
        "What the picks cost",
        caption,
        shown,
        ["Paid for", "Picks"],
        values=values,
    )


def methods(run: Findings) -> Iterator[str]:
    costs, size = run.record.costs, run.record.model.size
    if not costs:
        return
    total, once = costs.in_words(costs.total), "with each panel paid for once"
    answered = {each.code for each in run.record.checks if each.answered}
    yield from (sentence for code, sentence in _AS_IS.items() if code in answered)
    if costs.budget is None:
        yield f"The picks cost {total} per person, {once}; cost had no part in choosing them."
        return
    has_items = run.models[MODEL].has_summaries
    places = "item" if has_items else "variable"
    most = f" and at most {counted(size, places)}" if isinstance(size, int) else ""
    yield (
        f"Selection kept to a budget of {costs.in_words(costs.budget)} per person{most}, by the "
        f"codebook's costs and {once}. In each fold, it searched for the set that best reproduced "
        "the reference model within that limit, by forward selection on gain over cost and then "
        f"by exchanges. The final picks cost {total}."
    )
    if run.settings.force:
        yield "Forced variables counted towards the budget."
    if beside := [*dict.fromkeys([*run.settings.confounders, *run.settings.comparator])]:
        yield f"The cost of {listing(beside, most=50)}, outside the picks, was not counted."
