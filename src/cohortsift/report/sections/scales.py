"""Scales, derived columns and a short form, for the page, the methods and the terminal."""

import math
from collections.abc import Callable, Iterator

import pandas as pd

from cohortsift.appraisal.points import FEWEST_BEYOND
from cohortsift.appraisal.short_form import ShortForm
from cohortsift.errors import counted, listing
from cohortsift.report.phrases import dropped, estimate, number, wording_of
from cohortsift.report.sections.parts import Part, Table
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import DerivedColumn

_OFFERED = {
    "total": "Its total was a candidate, and its items were not.",
    "items": "Its items were candidates, and its total was not.",
    "both": "Both its total and its items were candidates.",
    "neither": "Neither its total nor its items were candidates.",
}


def _scales(run: Findings) -> Iterator[tuple[DerivedColumn, pd.Series]]:
    entries = [each for each in run.record.derived or () if each.offered]
    rows = run.tables["scales"].iterrows() if entries else ()
    return zip(entries, (row for _, row in rows), strict=True)


def _offer(run: Findings, scale: DerivedColumn) -> str:
    aside = {*scale.inputs} & {*run.tables["left_out"]["variable"]}
    sentence = _OFFERED[scale.offered or ""]
    if aside and scale.offered in ("items", "both"):
        some = f"{len(scale.inputs) - len(aside)} of its {len(scale.inputs)} items"
        return sentence.replace("its items", some).replace("Its items", some)
    return sentence


def _alpha(row: pd.Series) -> str:
    if math.isnan(row["alpha_low"]):
        return number(row["alpha"])
    return estimate((row["alpha"], row["alpha_low"], row["alpha_high"]))


def in_brief(run: Findings) -> Iterator[str]:
    for scale, row in _scales(run):
        yield (
            f"Scale {scale.name}: {counted(len(scale.inputs), 'item')}, Cronbach's alpha "
            f"{_alpha(row)}. {_offer(run, scale)}"
        )
    if formulas := [
        f"{e.name} = {e.definition}" for e in run.record.derived or () if not e.offered
    ]:
        yield f"Derived: {listing(formulas, quote=False)}."


def on_short_form(form: ShortForm) -> str:
    sentence = f"The short form of {form.scale} is {form.definition}."
    if not math.isnan(form.alpha):
        sentence += f" Its Cronbach's alpha is {number(form.alpha)} in the rows that picked it."
    if not math.isnan(form.with_rest):
        sentence += (
            " Its correlation there with the sum of the other items, with which it shares no "
            f"answer, is {number(form.with_rest)}."
        )
    return f"{sentence} {on_agreement(form)}".strip()


def on_agreement(form: ShortForm) -> str:
    if math.isnan(form.rmse):
        return ""
    return (
        "In cross-validation, with the items picked afresh in each fold, the full score that "
        f"was estimated from the plain sum had a correlation of {number(form.correlation)} "
        f"with the true one, and a root mean squared error of {form.rmse:.2g}."
    )


def methods(run: Findings, cite: Callable[[str], str]) -> Iterator[str]:
    for scale, row in _scales(run):
        alpha = ""
        if not math.isnan(row["alpha"]):
            alpha = (
                f" Among the training rows with every item, Cronbach's alpha {cite('cronbach')} "
                f"was {_alpha(row)}."
            )
        yield f'The scale "{scale.name}" was {scale.definition}.{alpha} {_offer(run, scale)}'
    for each in run.record.derived or ():
        if not each.offered:
            yield f'We calculated "{each.name}" as {each.definition}.'
        if each.alpha is not None:
            yield (
                f"Among these people with every item, its Cronbach's alpha {cite('cronbach')} was "
                f"{number(each.alpha)}."
            )


def short_form_methods(run: Findings) -> Iterator[str]:
    if form := run.record.short_form:
        yield (
            f"{on_short_form(form)} The table from the plain sum to the full score came from a "
            "regression of the other items on it."
        )


def section(run: Findings) -> Iterator[Part]:
    for each in run.record.derived or ():
        offer = f" {_offer(run, each)}" if each.offered else ""
        yield f"{each.name} is {each.definition}.{offer}"
    if "scales" not in run.tables:
        return
    scales, items = run.tables["scales"], run.tables["scale_items"]
    decimals = 1 if scales["sd"].min() > 2 else 2
    means, sds = ([number(each, decimals) for each in scales[name]] for name in ("mean", "sd"))
    cells = {
        "Scale": scales["scale"],
        "Items": scales["items"].astype(str),
        "Alpha": scales.apply(_alpha, axis=1),
        "Mean (SD)": list(map("{} ({})".format, means, sds)),
    } | {name.capitalize(): scales[name] for name in ("complete", "prorated", "unscored")}
    lost = " or the ".join(dropped(run.record.data))
    caption = (
        f"Among the training rows{f', so not the {lost}' * bool(lost)}. Cronbach's alpha says how "
        "well the items go together in those who answered them all; 0.7 is often taken as enough."
        + " Brackets hold Feldt's 95% interval." * bool(scales["alpha_low"].notna().any())
        + " The table describes the sample, without weights." * bool(run.settings.weight)
    )
    yield Table("tables/scales.csv", "The scales", caption, pd.DataFrame(cells), ["Scale"])
    cells = {
        "Scale": items["scale"],
        "Item": wording_of(items.rename(columns={"item": "variable"})),
        "Reversed": items["reversed"].map({True: "yes", False: ""}),
        "Correlation with the rest": items["correlation_with_rest"].map(number),
        "Alpha without it": items["alpha_without"].map(lambda each: number(each, 3)),
    }
    caption = (
        "Each item, after any reversing, against the sum of the others. One under about 0.3 has "
        "little to do with its scale."
    )
    shown, words = pd.DataFrame(cells), ["Item", "Reversed"]
    yield Table("tables/scale_items.csv", "The items", caption, shown, words, grouped_by="Scale")


def short_form(run: Findings) -> Iterator[Part]:
    if not (form := run.record.short_form):
        return
    yield on_short_form(form)
    if others := [name for name in run.tables["selected"]["variable"] if name not in form.items]:
        yield f"The model also uses {listing(others)}, which this sum leaves out."
    caption = "Add up the short form's items, after any reversing, and look the sum up."
    if not math.isnan(form.coverage):
        caption += f" In cross-validation, the range held {form.coverage:.0%} of the full scores."
    if run.tables["short_form"]["rare"].any():
        caption += f" * Fewer than {FEWEST_BEYOND} people had so extreme a sum, so it is uncertain."
    title = "From the short form to the full score"
    yield Table("tables/short_form.csv", title, caption, conversion_of(run))


def conversion_of(run: Findings) -> pd.DataFrame:
    table = run.tables["short_form"]
    decimals = 1 if table["full_score"].max() - table["full_score"].min() > 5 else 2
    ends = ([number(each, decimals) for each in table[name]] for name in ("low", "high"))
    cells = {
        "Plain sum": table["sum"].map("{:g}".format) + table["rare"].map({True: "*", False: ""}),
        "Full score": table["full_score"].map(lambda each: number(each, decimals)),
        "Range for 95 in 100 people": list(map("{} to {}".format, *ends)),
    }
    return pd.DataFrame(cells)


def how_to_work_out(run: Findings, name: str) -> str:
    """For paper: a derived variable's definition, with the questions that it needs."""
    entries = {each.name: each for each in run.record.derived or ()}
    asked = {each.name: each for model in run.models.values() for each in model.asked}
    sentences, waiting = [], [name] * (name in entries)
    for each in waiting:
        if entry := entries.get(each):
            sentences.append(f"{each} is {entry.definition}.")
            waiting += [new for new in entry.inputs if new not in waiting]
    codings = [asked[each] for each in waiting if each not in entries and each in asked]
    answers: dict[str, list[str]] = {}
    for coding in codings:
        labels = [(c, label) for c, label in coding.choices if not isinstance(c, str)]
        told = [f"{c} = {label}" if label != str(c) else label for c, label in labels]
        if text := ", ".join(told) or (f"in {coding.unit}" if coding.unit else ""):
            answers.setdefault(text, []).append(coding.name)
        if coding.wording and coding.wording != coding.name:
            sentences.append(f"{coding.name}: “{coding.wording}”")
    for text, names in answers.items():
        which = listing(names, most=len(names), quote=False)
        which = "Each answer" if names[1:] and len(names) == len(codings) else which
        sentences.append(f"{which}: {text}.")
    return " ".join(sentences)
