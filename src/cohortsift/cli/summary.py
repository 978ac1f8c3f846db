"""What select, compare and validate print when they end."""

from functools import partial

import pandas as pd

from cohortsift.appraisal.sets import (
    EXTERNAL,
    HOLD_OUT,
    PREFIXES,
    SHORT_TITLES,
    TITLES,
)
from cohortsift.cli.console import out, say, show_table
from cohortsift.errors import counted, listing
from cohortsift.models.updating import STEPS
from cohortsift.report.phrases import (
    dropped,
    estimate,
    in_full,
    n_items,
    number,
    on_wording,
    people,
    winner,
)
from cohortsift.report.sections import missing, regression, scales, validation
from cohortsift.report.sections.associations import in_words, linked
from cohortsift.report.sections.imputation import on_prediction
from cohortsift.report.sections.overview import beyond_groups, on_costs
from cohortsift.report.views import first_contenders, notable_expectations, with_interval
from cohortsift.report.vote_changes import VoteChanges
from cohortsift.result import Run
from cohortsift.runs.files import CALCULATOR, CARD, MODEL, REPORT, SHORT_FORM
from cohortsift.runs.record import Confounders, Grid

_MOST_PICKS, _MOST_MODELS, _MOST_VOTES = 40, 10, 8


def show_findings(run: Run) -> None:
    record = run.record
    say()
    _show_data(run)
    if record.grid:
        _show_grid(run, record.grid)
    if not record.validation:
        _show_picks(run)
    if record.confounders:
        _show_confounders(run, record.confounders)
    _show_performance(run)
    if record.validation:
        _show_validation(run)
    _show_regression(run)
    _show_appraisal(run)
    if record.short_form:
        say(scales.on_short_form(record.short_form))
        say("tables/short_form.csv leads from the plain sum to the full score.")
    for caution in record.cautions:
        say(f"Take care: {caution}", "yellow")
    if record.skipped:
        say(f"Skipped at this size: {'; '.join(record.skipped)}.")


def show_files(run: Run) -> None:
    if run.folder is not None:
        say(f"Report: {run.folder / REPORT}", "bold")
        for title, name in [
            ("Calculator", CALCULATOR),
            ("Points card", CARD),
            ("Short form", SHORT_FORM),
        ]:
            if name in (run.record.files or ()):
                say(f"{title}: {run.folder / name}")


def _show_data(run: Run) -> None:
    record, data = run.record, run.record.data
    grouped = ""
    if data.people < data.rows:
        grouped = f" in {data.people:,} groups"
        grouped += f" by {listing(data.grouped_by)}" * bool(data.grouped_by)
    candidates = f" {counted(data.candidates, 'candidate variable')}." * (not record.validation)
    say(f"{counted(data.rows, 'row')}{grouped}: {record.in_words(data)}.{candidates}")
    say(record.definition)
    if record.validation:
        say(validation.lede(record))
    for line in scales.in_brief(run):
        say(line)
    if lost := dropped(data):
        say(f"Dropped: {' and '.join(lost)}.")
    if survey := record.design.survey:
        say(
            f"Survey design: {counted(survey.units, 'sampling unit')} in "
            f"{counted(survey.strata, 'stratum', 'strata')}."
            + f" The weights leave {survey.effective_rows:,} effective rows."
            * bool(run.settings.weight)
        )
    for name, counts in [(HOLD_OUT, data.hold_out), (EXTERNAL, data.external)]:
        if counts and not record.validation:
            lost = [f" Dropped: {each}." for each in dropped(counts)]
            say(f"{TITLES[name]}: {people(counts)}; {record.in_words(counts)}.{''.join(lost)}")
    for reason, names in run.tables["left_out"].groupby("reason", sort=False)["variable"]:
        if reason != "the outcome":
            say(f"Set aside ({reason}): {listing(names, most=6, quote=False)}.")
    if incomplete := missing.in_words(record, ", and are still used"):
        say(incomplete)
    for check in record.checks:
        if check.level == "note" and not check.warns:  # The others have been told, or will be.
            say(check.message)
    say()


def _show_grid(run: Run, grid: Grid) -> None:
    metric = run.record.headline
    results = run.results[: grid.models].sort_values(
        f"cv_{metric.key}", ascending=False, kind="stable"
    )
    is_kept = results["model"] == run.record.model.number
    shown = results[
        is_kept
        | (results[f"cv_{metric.key}"].rank(method="first", ascending=False) <= _MOST_MODELS)
    ]
    columns = {
        "": ["kept" if kept else "" for kept in is_kept[shown.index]],
        "Method": shown["method"] + shown["treated"].map({True: " (adjusted)", False: ""}),
        "Size": shown["size"],
        "Classifier": shown["classifier"],
    }
    if results["encoder"].nunique() > 1:
        columns["Encoder"] = shown["encoder"].fillna("")
    for data, title in SHORT_TITLES.items():
        if (column := f"{PREFIXES[data]}_{metric.key}") in shown:
            columns[title] = shown[column].map(partial(number, decimals=3))
    say(f"The best of {counted(grid.models, 'model')}, by {metric.label}:", "bold")
    show_table(list(columns), zip(*columns.values(), strict=True), numeric=["Size"])
    say(winner(run.record))
    say()


def _show_picks(run: Run) -> None:
    picks, record = run.selected.head(_MOST_PICKS), run.record
    kept = counted(len(run.selected), "variable")
    if (items := n_items(run.models[MODEL])) < len(run.selected):
        kept = f"{counted(items, 'item')} ({kept})"
    say(f"{kept} kept by {record.model.method}:", "bold")
    columns = {"#": picks["rank"], "Variable": _short(picks["variable"], 24)}
    if (picks["wording"].fillna(picks["variable"]) != picks["variable"]).any():
        columns["Wording"] = _short(picks["wording"], max(110, out.width - 60))
    else:
        columns["Variable"] = picks["variable"]
    columns[record.kind.words.effect] = _short(
        picks["higher_risk_with"].str.replace("answers towards ", "→ "), 60
    ) + picks["reversed_alone"].map({True: " *", False: ""})
    if "frequency" in picks:
        is_forced = picks["variable"].isin(run.settings.force)
        columns["Picked"] = picks["frequency"].map("{:.0%}".format).mask(is_forced, "forced")
    if "real" in picks:
        columns["Real"] = picks["real"].map({True: "yes", False: ""})
    show_table(list(columns), zip(*columns.values(), strict=True), numeric=["#", "Picked"])
    if picks["reversed_alone"].any():
        say("* With the other picks held fixed. On its own it points the other way.")
    if len(picks) < len(run.selected):
        say(f"selected.csv has the other {len(run.selected) - len(picks):,}.")
    if record.costs:
        say(on_costs(run))
    for name, others in (groups := linked(run)).items():
        say(f"{name} cannot be told from {in_words(others, 'variable', 5)}.")
    if stability := record.stability:
        has_items = run.models[MODEL].has_summaries
        what = "the variable" + ", or another summary of its item" * has_items
        say(
            f'"Picked" is the share of {stability.resamples} resamples that chose {what}. '
            f"Stability: {estimate((stability.index, *stability.interval))}."
        )
        turns = picks[beyond_groups(picks, groups).notna()]
        pairs = map(frozenset, zip(turns["variable"], turns["stand_ins"], strict=True))
        for pick in dict(zip(pairs, turns.itertuples(), strict=True)).values():
            names = listing(str(pick.stand_ins).split("; "), quote=False)
            say(
                f"{pick.variable} takes turns with {names}: one of them was picked in "
                f"{pick.frequency_with_stand_ins:.0%}."
            )
    decoys, given = record.false_discovery, notable_expectations(run.record)
    for sentence in (decoys and decoys.sentence, on_wording(record), given and given.sentence):
        if sentence:
            say(sentence)
    say()


def _show_confounders(run: Run, confounders: Confounders) -> None:
    say("Confounders:", "bold")
    say(" ".join(confounders.sentences))
    if (balance := run.tables.get("balance")) is not None:
        by_confounder = balance["before"].abs().fillna(0).groupby(balance["confounder"], sort=False)
        worst = balance.loc[by_confounder.idxmax()].itertuples()
        rows = [(each.confounder, number(each.before), number(each.after)) for each in worst]
        headers = ["Between the classes, in SDs", "Before", "After"]
        show_table(headers, rows, numeric=headers[1:])
    if votes := run.record.votes:
        shown = (changes := VoteChanges.of(run)).table.head(_MOST_VOTES)
        shares = shown[["before", "after"]].map("{:.0%}".format, na_action="ignore").fillna("")
        marks = shown.index.isin(changes.faded.index)
        notes = [
            "confounder" if own else "faded" * mark
            for own, mark in zip(shown["confounder"], marks.tolist(), strict=True)
        ]
        headers = [f"Votes for the top {votes.k}", "Before", "After adjusting", ""]
        names = _short(shown.index.to_series(), 28)
        lines = list(zip(names, shares["before"], shares["after"], notes, strict=True))
        show_table(headers, lines, numeric=headers[1:3])


def _show_performance(run: Run) -> None:
    record = run.record
    what = "it predicts here" if record.validation else "they predict for new people"
    say(f"How well {what}, with 95% intervals:", "bold")
    metrics, figures = list(record.metrics.values())[:2], record.performance[record.own_set]
    for data in record.performance:
        rows = [
            (title, *(in_full(each.get(metric.key)) for metric in metrics))
            for title, each in first_contenders(run, data).items()
            if metrics[0].key in each
        ]
        own = record.performance[data]
        chances = (
            own[each.chance].value if isinstance(each.chance, str) else each.chance
            for each in metrics
        )
        rows.append(("By chance", *(number(each, 3) for each in chances)))
        show_table([record.titles[data], *map(record.label_of, metrics)], rows)
        if "observed_risk" in own and number(own["observed_risk"].value):
            say(
                f"Risk by {record.at_horizon()}: {own['predicted_risk'].value:.1%} predicted on "
                f"average, and {own['observed_risk'].value:.1%} observed."
            )
    if record.grid:
        corrected = f"{metrics[0].label} {in_full(figures[f'{metrics[0].key}_corrected'])}"
        say(f"Corrected for being the best of {record.grid.contenders:,}: {corrected}.")
    if record.validation:
        return
    if prevalence := record.design.prevalence:
        say(f"Probabilities, precision and AUPRC are restated for a prevalence of {prevalence:g}.")
    elif "auprc" in figures and not run.settings.weight:
        say("Probabilities, precision and AUPRC hold for this sample only; see --prevalence.")


def _show_validation(run: Run) -> None:
    record = run.record
    for sentence in filter(
        None, [validation.on_calibration(record), *validation.on_case_mix(record)]
    ):
        say(sentence)
    if record.validation and record.validation.recommended:
        steps = validation.steps(run)
        show_table(list(steps), steps.to_numpy().tolist())
    say(" ".join([*validation.on_update(record), validation.advice(record)]), "bold")
    entry = record.validation
    if entry and entry.recommended in set(STEPS) - {entry.update and entry.update.step}:
        say(f"For that, pass --update {entry.recommended}.")
    say(validation.on_size(record))


def _show_regression(run: Run) -> None:
    """Only where the table that a paper needs is not simply of everyone, and whole."""
    if regression.could_impute(run):
        say(
            f"The regression table rests on {regression.whom(run)}. To use everyone, pass "
            "--imputations 10, or more."
        )
    elif entry := run.record.imputation:
        say(f"The regression table is pooled over {entry.count} imputations.")
    if withheld := regression.on_withheld(run):
        say(f"{withheld} If you may publish that count, pass --min-count 1.")


def _show_appraisal(run: Run) -> None:
    record = run.record
    if gain := on_prediction(record):
        say(gain)
    parts = record.points, record.cutoff, record.stopping, record.sites
    for part in (*(record.rivals or ()), *parts):
        if part:
            say(part.sentence)
    if (table := run.tables.get("subgroups")) is not None:
        table, metric = table[table["data"] == record.own_set], record.headline
        names = _short(table["variable"].astype(object) + ": " + table["subgroup"], 50)
        figures = zip(with_interval(table, metric.key), table["note"], strict=True)
        cells = [in_full(figure) or note for figure, note in figures]
        show_table(["Subgroup", metric.label], zip(names, pd.Series(cells).fillna(""), strict=True))


def _short(texts: pd.Series, width: int) -> pd.Series:
    """Long texts lose their end; or their start, if it is a stem that they share."""
    texts = texts.astype(object).fillna("").map(lambda text: " ".join(text.split()))
    shares_stem = texts.map(lambda text: text[: width // 2]).duplicated(keep=False)
    shares_stem &= ~texts.duplicated(keep=False)

    def short(text: str, keep_end: bool) -> str:
        if len(text) <= width:
            return text
        if keep_end:
            return "… " + text[1 - width :].split(" ", 1)[-1]
        return text[: width - 1].rsplit(" ", 1)[0] + " …"

    return pd.Series(map(short, texts, shares_stem), texts.index, dtype=object)
