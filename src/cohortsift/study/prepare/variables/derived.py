"""Derived columns among the candidates: what they stand in for, and what they would give away."""

import glob
from collections.abc import Collection, Mapping, Sequence

from cohortsift import checks
from cohortsift.derived import Derived
from cohortsift.errors import listing
from cohortsift.settings import DEFAULT_K, Settings
from cohortsift.study.methods import method_named
from cohortsift.study.prepare.outcome.definition import Definition


def items_behind_totals(
    derived: Derived, left_out: Collection[str], wanted: Collection[str]
) -> dict[str, str]:
    """A total that is a candidate stands in the place of its items, unless they are ``wanted``."""
    return {
        item: f"an item of {name}"
        for name, total in derived.totals.items()
        for item in total.names
        if not (name in left_out or item in left_out or item in wanted)
    }


def ask_about_excluded_inputs(
    derived: Derived, excluded: Mapping[str, str], settled: Collection[str]
) -> None:
    """--exclude may mean "not known in time", or only "not by itself"."""
    for name in (each for each in derived.formulas if each not in settled):
        inputs = [*derived.sources([name]), *derived.behind([name])]
        if unfair := [each for each in inputs if each in excluded]:
            checks.stop(
                "excluded-input",
                f'"{name}" is made from {listing(unfair)}, which cannot be picked '
                f"({excluded[unfair[0]]}).",
                columns=[name],
                remedies=[
                    checks.Remedy(
                        "If that would not be known before the outcome",
                        {"exclude": [glob.escape(name)]},
                    )
                ],
                as_is="If it is known in time, and the derived column is to stand in its place",
            )


def ask_about_roles(
    settings: Settings, outcome: Definition, tied: Mapping[str, str], own_items: Collection[str]
) -> None:
    """An older short form may be the comparator of a new one, as both share the outcome's items."""
    derived = outcome.derived
    unfair = {*outcome.columns, *(tied.keys() - derived.formulas.keys())} - {*own_items}
    roles = {"comparator": settings.comparator, "confounder": settings.confounders}
    for role, names in (roles | {"subgroup": settings.subgroup}).items():
        for name in filter(tied.__contains__, names):
            inputs = [*derived.sources([name]), *derived.behind([name])]
            shared = [each for each in inputs if each in unfair]
            # A change's baseline is a source of the outcome too, and is rightly adjusted for.
            is_made = name in derived.formulas and name not in derived.behind(outcome.columns)
            if shared and (is_made or (outcome.total and name in outcome.total.names)):
                checks.stop(
                    "leak",
                    f'The {role} "{name}" holds some of the outcome, through {listing(shared)}. '
                    f"Change it, or choose another {role}.",
                    columns=[name],
                    as_is="If that is known before the outcome",
                )


def tell_of_made_outcome(
    tied: Sequence[str], outcome: Definition, own_items: Collection[str]
) -> list[str]:
    """Of the columns that were set aside. Returns those that only a codebook ties to it."""
    derived = outcome.derived
    parts = {*derived.sources(outcome.columns), *derived.behind(outcome.columns)}
    if others := [name for name in tied if name in derived.formulas and name not in parts]:
        fair = [name for name in others if name not in derived.made_from(outcome.columns)]
        checks.mended(
            "calculated",
            f"Set aside {listing(others, most=12)}, as made from the outcome or its sources.",
            columns=others,
            remedies=[checks.Remedy("If that is known in time", {"include": fair})] * bool(fair),
        )
    if not own_items and (sources := [name for name in tied if name in parts]):
        advice = next(iter(short_form_remedies(outcome)), "--include brings back any that is fair.")
        message = f"The outcome is made from {listing(sources)}, which cannot be picked. {advice}"
        checks.note("calculated", message, columns=sources)
    return [name for name in tied if name not in parts and name not in others]


def ask_about_length(settings: Settings, outcome: Definition, own_items: Collection[str]) -> None:
    """The usual number of picks would keep the whole of most scales."""
    n_items = len({*own_items} & {*outcome.total.names}) if outcome.total else 0
    is_sized = settings.k or settings.sizes or settings.preset or settings.budget is not None
    methods = [method_named(name) for name in (settings.method, *settings.methods) if name]
    if 1 < n_items <= DEFAULT_K and not is_sized and all(each.has_size for each in methods):
        lengths = sorted({max(n_items // 3, 1), n_items // 2})
        checks.stop(
            "short-form",
            f'Say how many of the {n_items} items of "{outcome.name}" the short form is to keep.',
            remedies=[checks.Remedy(f"If a clinic could ask {k}", {"k": k}) for k in lengths],
            as_is=f"To keep up to {DEFAULT_K} variables",
        )


def short_form_remedies(outcome: Definition) -> list[checks.Remedy]:
    remedy = checks.Remedy("To find a short form", {"include": outcome.columns[:1]})
    return [remedy] if outcome.total else []
