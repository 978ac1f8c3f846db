"""The report's section with the picks in one ordinary regression."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cohortsift.appraisal.masking import WITHHELD
from cohortsift.association.regression import FIRTH, PROFILE
from cohortsift.errors import listing, plural_of
from cohortsift.outcomes.base import DIFFERENCE
from cohortsift.report.phrases import count_of, training_rows, wording_of
from cohortsift.report.sections.associations import MASKED, contrast, effect_text, p_texts
from cohortsift.report.sections.parts import Part, Table
from cohortsift.runs.files import MODEL
from cohortsift.runs.findings import Findings

_MARKS = {FIRTH: " †", PROFILE: " ‡"}
_INTERVALS = {FIRTH: "Wald intervals and p", PROFILE: "profile likelihood intervals and p"}


def section(run: Findings) -> Iterator[Part]:
    if not (entry := run.record.regression):
        return
    table, record = run.tables["regression"], run.record
    if table["note"].notna().all():
        yield f"The picks could not be put into an ordinary regression ({table['note'].iloc[0]})."
        return
    sentences = [f"Here the picks are in {_model(run)}.", f"It rests on {whom(run)}."]
    if could_impute(run):
        sentences.append("With multiple imputations it would use everyone.")
    if not table["forced"].all() and _n_fitted(table) < record.data.candidates:
        sentences.append(
            "Selection inflates these figures, and makes their p too small: the picks were chosen "
            "for looking strong in the same people."
        )
        if forced := [*dict.fromkeys(wording_of(table[table["forced"]]))]:
            sentences.append(f"It does not inflate {listing(forced)}, which you forced in.")
    if entry.scarce:
        sentences.append(
            f"There are under 10 {plural_of(entry.scarce)} for each term, so the estimates are "
            "unsteady. A model of fewer variables would be steadier."
        )
    if withheld := on_withheld(run):
        sentences += [withheld, "If you may publish that count, set the smallest count shown to 1."]
    yield " ".join(sentences)
    yield _table(run, table)


def methods(run: Findings) -> Iterator[str]:
    if not run.record.regression or (table := run.tables["regression"])["note"].notna().all():
        return
    which = "picks" if holds_all(run, table) else "picks that the data could support"
    kinds = dict.fromkeys(
        _INTERVALS.get(each, _INTERVALS[FIRTH]) for each in table["test"].dropna()
    )
    yield (
        f"The {which} were also put into {_model(run)}, with {' or '.join(kinds)}. "
        f"It rests on {whom(run)}."
    )
    if forced := run.settings.force:
        yield f"The p of {listing(forced, most=50)} was not adjusted among the candidates."


def _n_fitted(table: pd.DataFrame) -> int:
    return int(table.loc[table["note"].isna(), "variable"].nunique())


def holds_all(run: Findings, table: pd.DataFrame) -> bool:
    return _n_fitted(table) == len(run.tables["selected"])


def could_impute(run: Findings) -> bool:
    """Whether the regression leaves people out whom imputing would bring in."""
    record = run.record
    leaves_out = record.regression and record.regression.rows != record.data.training.rows
    return bool(leaves_out and record.design.tuning == "nested" and not record.imputation)


def on_withheld(run: Findings) -> str:
    """Empty if the table has every figure that could be estimated."""
    if (table := run.tables.get("regression")) is None:
        return ""
    names = dict.fromkeys(wording_of(table[table["estimate"].isna() & table["note"].isna()]))
    return bool(names) * (
        f"The regression table withholds the figure for {listing(names)}, as it could give away a "
        f"count of under {run.settings.min_count} people."
    )


def _model(run: Findings) -> str:
    record, table = run.record, run.tables["regression"]
    assert record.associations
    name = record.kind.words.regression
    if "class" in table:
        name = "logistic regression for each class against the rest"
    elif record.data.competing:
        name = "Fine and Gray regression"
    model = f"one {'ordinary' if table['test'].isin(_MARKS).any() else 'unpenalised'} {name}"
    model += ", as straight lines" * (not table["per"].str.contains(" against ").all())
    parts = ["the confounders"] * bool(record.confounders)
    if record.associations.allows_for_design:
        parts.append("the survey’s design" if record.design.survey else "the groups")
    return model + f", allowing for {' and '.join(parts)}" * bool(parts)


def whom(run: Findings) -> str:
    """The people on whom it rests."""
    record, everyone = run.record, training_rows(run.record)
    assert record.regression
    if (rows := record.regression.rows) == record.data.training.rows:
        pooled = run.tables["regression"].get("missing_information", pd.Series()).any()
        return f"all {everyone}{', with missing values imputed' * bool(pooled)}"
    return f"the complete cases, who have all its variables: {count_of(rows)} of the {everyone}"


def _table(run: Findings, table: pd.DataFrame) -> Table:
    name, record = run.record.kind.effect, run.record
    title, words = name.replace("_", " "), record.kind.words
    towards = "the class that is named" if "class" in table else words.towards
    caption = (
        f"{words.definition.format(record.outcome.case)} A figure above {int(name != DIFFERENCE)} "
        f"points towards {towards}. Brackets hold 95% intervals."
    )
    shown = pd.DataFrame(
        labels(run, table)
        | {
            record.in_unit(title.capitalize()): effects(run, table),
            "p": p_texts(run, table["p"], table["rounded"]),
        }
    )
    key = table.filter(["variable", "class"])
    if (is_first := key.duplicated(keep=False) & ~key.duplicated()).any():
        overall = table["overall_p"].where(is_first)
        shown["p for all its answers"] = p_texts(run, overall, table["rounded"])
    if "missing_information" in table:
        shown["Missing information"] = table["missing_information"].map(
            "{:.0%}".format, na_action="ignore"
        )
        caption += (
            " Missing information is Rubin’s fraction: the share of an estimate’s variance that "
            "the gaps add, and a few points more if there are few events or sampling units."
        )
    if record.data.competing:
        caption += " Hazards are Fine and Gray’s."
    caption += footnotes(table)
    if table["note"].notna().any():
        caption += " Where a pick has no figure, the reason stands in its place."
    if (n_listed := table["variable"].nunique()) < len(run.tables["selected"]):
        caption += f" Only the first {n_listed} picks were tried."
    heading = f"The picks’ {title}s, each given all the others"
    return Table("tables/regression.csv", heading, caption, shown, ["Variable", "For"])


def footnotes(*tables: pd.DataFrame) -> str:
    table = pd.concat(tables)
    return "".join(
        f"{mark} With Firth’s correction, as a plain estimate in this model is infinite, and "
        f"{_INTERVALS[test]}."
        for test, mark in _MARKS.items()
        if (table["test"] == test).any()
    ) + MASKED * bool(table["rounded"].any())


def labels(run: Findings, table: pd.DataFrame) -> dict[str, list[str]]:
    units = {each.name: each.unit for each in run.models[MODEL].variables}
    alleles = run.tables["associations"].set_index("variable").get("allele", {})
    rows = table.assign(allele=table["variable"].map(alleles)).to_dict("records")
    return {
        "Variable": list(wording_of(table) + np.where(table["forced"], " (forced in)", "")),
        "For": [contrast(row, units) for row in rows],
    }


def effects(run: Findings, table: pd.DataFrame) -> list[str]:
    """Each with its interval; or why there is none."""
    ends = table[[f"{run.record.kind.effect}{end}" for end in ("", "_low", "_high")]].to_numpy()
    texts = pd.Series(map(effect_text, ends, table["rounded"]), table.index, object)
    texts = (texts + [_MARKS.get(each, "") for each in table["test"]]).mask(texts == "", WITHHELD)
    return list(texts.mask(table["note"].notna(), table["note"]))
