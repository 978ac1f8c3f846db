"""What each candidate costs, from the codebook, with the questions that a budget raises."""

from collections.abc import Mapping, Sequence

from cohortsift import checks
from cohortsift.checks.calculated import sources_of
from cohortsift.cohort import Table, Variable
from cohortsift.cohort.costs import Costs, Price, amount_in_words
from cohortsift.errors import InputError, listing
from cohortsift.readers.codebooks.costs import amounts_of, rows_of
from cohortsift.readers.columns.scales import folded
from cohortsift.settings import Settings

#: A remedy shows no more names than this, and a part of the list would not answer the stop.
_MOST_EXCLUDED = 12


def items_of(variables: Mapping[str, Variable], table: Table) -> dict[str, str]:
    names = table.names[: table.dense.shape[1]]
    return {name: item for name in names if (item := variables[name].item)}


def costs_of(
    stated: Mapping[str, Price],
    variables: Mapping[str, Variable],
    candidates: Sequence[str],
    settings: Settings,
) -> Costs | None:
    """With no budget, costs are only reported, so any doubt about them just leaves them out."""
    if not any(each.cost for each in stated.values()):
        if settings.budget is None:
            return None
        raise InputError(
            '--budget needs the cost of each variable. Give the codebook a column "cost", and a '
            'column "panel" for what is paid for together. `cohortsift inspect DATA '
            "--write-codebook FILE` writes a codebook to start from."
        )
    if settings.budget is not None:
        costs = _costs(stated, variables, candidates, settings)
        costs.check_budget(settings.budget, candidates, settings.force)
        return costs
    try:
        with checks.collecting():
            costs = _costs(stated, variables, candidates, settings)
            checks.settle()
    except checks.Stopped as stopped:
        message = f"The codebook's costs were not used. {stopped.checks[0].message}"
        checks.note("costs-unused", message)
        return None
    return costs


def _costs(
    stated: Mapping[str, Price],
    variables: Mapping[str, Variable],
    candidates: Sequence[str],
    settings: Settings,
) -> Costs:
    panels = {folded(each.panel): each.panel for each in reversed([*stated.values()]) if each.panel}
    # A row with a panel's name and no panel of its own is that panel's row.
    purchase_of = {row: panels.get(folded(each.panel or row), row) for row, each in stated.items()}
    bought = {name: purchase_of[row] for name, row in rows_of(variables.values(), stated).items()}
    wanted = {bought.get(name) for name in _with_inputs(candidates, variables)}
    cells = {row: each.cost for row, each in stated.items() if purchase_of[row] in wanted}
    amounts, unit = amounts_of(cells, settings.decimal)
    rows_by_purchase: dict[str, dict[str, float]] = {}
    for row, amount in amounts.items():
        rows_by_purchase.setdefault(purchase_of[row], {})[row] = amount
    prices = {each: _price(each, rows, unit) for each, rows in rows_by_purchase.items()}

    needs: dict[str, tuple[str, ...]] = {}
    unpriced: list[str] = []

    def needed_by(name: str) -> tuple[str, ...]:
        if name not in needs:
            needs[name] = (bought[name],) if bought.get(name) in prices else ()
            inputs = variables[name].computed_from
            if inputs and not needs[name] and all(each in variables for each in inputs):
                needs[name] = tuple(dict.fromkeys(p for each in inputs for p in needed_by(each)))
            elif not needs[name]:
                needs[name] = (name,)
                unpriced.append(name)
        return needs[name]

    for name in candidates:
        needed_by(name)
    if unpriced:
        _ask_about(unpriced, candidates, variables, settings)
    return Costs(needs, dict.fromkeys(unpriced, 0.0) | prices, unit)


def _with_inputs(names: Sequence[str], variables: Mapping[str, Variable]) -> set[str]:
    return {*names, *(sources_of(names, variables) & variables.keys())}


def _price(panel: str, amounts: Mapping[str, float], unit: str) -> float:
    """A 0 on the further rows of a panel says that they add nothing to its cost."""
    if len(different := sorted(set(amounts.values()) - {0})) > 1:
        shown = listing((amount_in_words(each, unit) for each in different), quote=False)
        checks.stop(
            "panel-cost",
            f'The codebook gives the panel "{panel}" the costs {shown}. A panel is paid for once, '
            "so write its whole cost on one of its rows, or the same on each. Variables that are "
            "paid for one by one need no panel.",
            columns=[panel],
            as_is="If the panel costs the highest of these",
        )
    return max(amounts.values())


def _ask_about(
    unpriced: Sequence[str],
    candidates: Sequence[str],
    variables: Mapping[str, Variable],
    settings: Settings,
) -> None:
    """Those that were declared free by name are asked about no more."""
    names = [name for name in unpriced if not checks.is_as_is("no-cost", name)] or unpriced
    lacking, rows = set(names), dict.fromkeys(variables[name].item or name for name in names)
    shown = listing(rows, most=_MOST_EXCLUDED)
    affected = [name for name in candidates if _with_inputs([name], variables) & lacking]
    can_exclude = len(affected) < len(candidates) and not set(affected) & set(settings.force)
    remedy = checks.Remedy("If the model can do without them", {"exclude": affected})
    is_short = len(affected) <= _MOST_EXCLUDED
    checks.stop(
        "no-cost",
        f"The codebook gives no cost for {shown}.",
        private=f'The codebook gives no cost for {shown}. Write each in its column "cost", with 0 '
        "for what is free"
        + (", or leave them out with --exclude." if can_exclude and not is_short else "."),
        columns=names,
        remedies=[remedy] * (can_exclude and is_short),
        as_is="If they cost nothing",
    )
