"""Which figures and tables a run's report has, in which section, and how to read each."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from cohortsift.appraisal.sets import CROSS_VALIDATION, TITLES
from cohortsift.errors import counted, listing
from cohortsift.models.rare import FEW_PEOPLE
from cohortsift.report import views
from cohortsift.report.bedside.calculator import short_form_card
from cohortsift.report.bedside.questions import MOST_QUESTIONS, Questionnaire
from cohortsift.report.phrases import has_only_names, number, on_wording, winner, wording_of
from cohortsift.report.sections import (
    appraisal,
    associations,
    costs,
    missing,
    published,
    regression,
    scales,
    stopping,
    tables,
    validation,
)
from cohortsift.report.sections.parts import Bedside, Figure, Part, Table
from cohortsift.report.views import but_forced
from cohortsift.report.vote_changes import VoteChanges
from cohortsift.runs.files import (
    CALCULATOR,
    CARD,
    INSTRUMENT,
    INSTRUMENT_STOPPING,
    MODEL,
    MODEL_IN_POINTS,
    SHORT_FORM,
    XLSFORM,
    XLSFORM_STOPPING,
)
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import Expectations
from cohortsift.wording.concepts import MIXTURE

_MOST_SURPRISES = 10
#: The sections that a validation's page has too, after its own.
_OF_VALIDATION = (
    *("Cut-offs", "Stopping early", "Existing scores", "Sites", "Subgroups", "Sample size"),
    *("Calculator", "Points", "Effects", "Model"),
)


def sections(run: Findings) -> dict[str, list[Part]]:
    """By heading; only those that apply."""
    makers: dict[str, Callable[[Findings], Iterator[Part]]] = {
        "Calculator": _calculator,
        "Points": _points,
        "Short form": _short_form,
        "Cohort": _cohort,
        "Scales" if "scales" in run.tables else "Derived columns": scales.section,
        "Missing data": missing.section,
        "Effects": _effects,
        "Regression": partial(_tested, regression.section),
        "Associations": partial(_tested, associations.section),
        "Performance": _performance,
        "Cost": costs.section,
        "Cut-offs": appraisal.cutoffs,
        "Stopping early": stopping.section,
        "Existing scores": appraisal.comparators,
        "Sites": appraisal.sites,
        "Subgroups": appraisal.subgroups,
        "Comparison": _comparison,
        "Confounders" if run.record.confounders else "Votes": _confounders,
        "Expectations": _expectations,
        "Wording" if _has_wording(run) else "Overlap": _wording,
        "Model": _model,
        "Sample size": appraisal.sample_size,
    }
    if run.record.validation:
        makers = {
            "Performance": _performance,
            "Updating": validation.updating,
            "Case mix": validation.case_mix,
            "Cohort": _cohort,
        } | {heading: makers[heading] for heading in _OF_VALIDATION}
        makers["Sample size"] = validation.sample_size
    return {heading: parts for heading, make in makers.items() if (parts := list(make(run)))}


def _calculator(run: Findings) -> Iterator[Part]:
    if not (form := Questionnaire.of(run)):
        return
    if form.model is form.points:
        yield "The final model has no short formula, so this works out its points score."
    files = {
        CALCULATOR: "is this calculator by itself.",
        INSTRUMENT: "asks the same questions as a REDCap form.",
        XLSFORM: "is that form for ODK and KoboToolbox.",
    }
    if run.record.stopping:
        files |= {INSTRUMENT_STOPPING: "and", XLSFORM_STOPPING: "stop early, like the calculator."}
    yield Bedside("calculator", files)


def _points(run: Findings) -> Iterator[Part]:
    if points := run.record.points:
        how = " It was built afresh in each fold."
        if entry := run.record.validation:
            how = " It was updated afresh in each fold." * bool(entry.update)
        yield points.sentence + how
        yield Bedside("card", {CARD: "prints this card.", "tables/points.csv": "has its points."})


def _short_form(run: Findings) -> Iterator[Part]:
    yield from scales.short_form(run)
    if short_form_card(run):
        yield Bedside("", {SHORT_FORM: "is this form and its table, to print."})


def _cohort(run: Findings) -> Iterator[Part]:
    flows = [
        ("rows", "Read downwards, from the file to the model. Those in a side box were not used."),
        ("variables", "tables/left_out.csv names each column that was set aside."),
    ]
    for of, caption in flows[: 1 if run.record.validation else None]:
        yield Figure(f"flow_of_{of}", f"Flow of {of}", caption, "flow", {"of": of})
    yield validation.cohorts(run) if run.record.validation else tables.cohort(run)


def _tested(section: Callable[[Findings], Iterator[Part]], run: Findings) -> Iterator[Part]:
    if (parts := list(section(run))) and run.record.is_short_form:
        yield (
            "The items are part of the outcome, and go with it by arithmetic. So their p values "
            "test nothing, and are not worth reporting."
        )
    yield from parts


def _effects(run: Findings) -> Iterator[Part]:
    if len(run.tables.get("effects", ())):
        whose = "" if run.models[MODEL].linear else " They are a regression's, on the same picks."
        if run.tables["effects"]["x"].isna().any():
            whose += (
                " A dashed line is the effect of having no answer, which is itself a predictor."
            )
        noun = "variable" if run.record.validation else "pick"
        shrunk = f"shrunk for prediction{but_forced(run)}, and are " * (not run.record.validation)
        yield Figure(
            "effects",
            f"The effect of each leading {noun}",
            f"Each is against the average answer, with the other {noun}s held fixed. The grey bars "
            f"show where the people are. The effects are {shrunk}not causal." + whose,
            "effects",
        )
    if rare := [
        f"{listing(each.rare_answers)} for {f'“{each.wording}”' if each.wording else each.name}"
        for each in run.models[MODEL].variables
        if each.rare_answers
    ]:
        rare[MOST_QUESTIONS:] = ["and more in model.json"] * (len(rare) > MOST_QUESTIONS)
        yield (
            f"Few people{' in its development' * bool(run.record.validation)} gave some answers "
            f"(under {FEW_PEOPLE} each), so their effects, and the "
            f"predictions for people who give them, are less sure: {'; '.join(rare)}."
        )


def _performance(run: Findings) -> Iterator[Part]:
    if not run.record.validation and (sized := views.by_size(run))["n_variables"].nunique() > 1:
        caption = "Where the line levels off, more variables add little. " + (
            "The band is the cross-validation's 95% interval."
            if sized["classifier"].nunique() == 1
            else "Each line is a classifier on the ranking that was kept."
        )
        yield Figure("size_curve", "How many variables are needed", caption, "size_curve")
    yield tables.performance(run)
    if "parts" in run.tables:
        yield tables.parts(run)
    curves, record = run.tables["curves"], run.record
    has, by = set(curves["curve"]), record.at_horizon() and f", by {record.at_horizon()}"
    for data in curves.loc[curves["curve"] == "incidence", "data"].unique():
        name = "Cumulative incidence" if record.data.competing else "Kaplan-Meier curves"
        yield Figure(
            f"kaplan_meier_{data}",
            f"{name} by predicted risk: {record.titles[data].lower()}",
            "People are split into equal groups by a model that did not learn from them. The "
            "further apart the curves, the better. Bands are 95% intervals, the dotted line is the "
            "horizon, and a curve ends where fewer than 10 are at risk. The curves step only at "
            "round times, so that no one's own time shows: each step holds the events since the "
            "last.",
            "kaplan_meier",
            {"data": data},
        )
    is_apart = getattr(run.models[MODEL].link, "recruited_apart", False)
    for curve, figure in _CURVES.items():
        if is_apart and curve in ("calibration", "net_benefit"):
            figure = replace(figure, caption=f"{figure.caption} {_NO_RISKS}")
        if curve in has and record.kind.words.part and not record.outcome.horizons:
            for data in curves.loc[curves["curve"] == curve, "data"].unique():
                title = (
                    f"{figure.title} by {record.kind.words.part.lower()}: "
                    f"{record.titles[data].lower()}"
                )
                name = figure.name if data == CROSS_VALIDATION else f"{figure.name}_{data}"
                yield replace(figure, name=name, title=title, options={"data": data})
        elif curve in has:
            yield replace(figure, title=figure.title + by)


_NO_RISKS = (
    "But cases and controls were recruited apart, so these risks hold for this sample alone, and "
    "for no clinic."
)
#: By the curve that each needs.
_CURVES = {
    "observed": Figure(
        "predicted_against_observed",
        "Predicted against observed",
        "Each point is a group of people with a similar prediction, with the 95% interval of their "
        "mean. The band holds the middle 80% of their outcomes. The dotted line is a perfect "
        "match.",
        "predicted_against_observed",
    ),
    "roc": Figure(
        "roc",
        "ROC curve",
        "Each point is a cut-off for calling someone a case. The nearer the top left corner, the "
        "better. The area under the curve is the AUROC, given with its 95% interval.",
        "roc",
    ),
    "precision_recall": Figure(
        "precision_recall",
        "Precision and recall",
        "To find more of the cases, one accepts more false alarms. Higher is better; chance is "
        "the share of cases. The number is the area, the AUPRC.",
        "precision_recall",
    ),
    "calibration": Figure(
        "calibration",
        "Calibration",
        "Each point is a group of people with a similar predicted risk, with its 95% interval. "
        "With enough cases, a smooth curve and its band go through everyone. On the diagonal, the "
        "risks can be taken at face value.",
        "calibration",
    ),
    "net_benefit": Figure(
        "decision_curve",
        "Decision curve",
        "Find the risk at which you would act. The model helps where its line is above both "
        "acting for everyone and acting for no one.",
        "decision_curve",
    ),
}


def _comparison(run: Findings) -> Iterator[Part]:
    if not (grid := run.record.grid):
        return
    yield f"{winner(run.record)} Cross-validation alone chose it." + (
        f" Another {grid.failed:,} failed." if grid.failed else ""
    )
    yield tables.best_by_classifier(run)
    for data in run.record.performance:
        yield Figure(
            f"auroc_grid_{data}",
            f"{run.record.headline.label} of every model: {TITLES[data].lower()}",
            "Darker is better, and the model kept is outlined. Where a ranking has a block, its "
            "columns are numbers of variables. Trust broad patterns more than single cells.",
            "auroc_grid",
            {"data": data},
        )
    data = list(run.record.performance)[:2][-1]
    yield Figure(
        "metrics",
        "Other measures",
        "Each mark is a model. A tight cluster means that the ranking and the size matter little.",
        "metrics",
        {"data": data},
    )
    yield Figure(
        "train_against_test",
        "Training against test",
        "Each mark is a model. The further below the dotted line, the more it has learned "
        "accidents of its training rows.",
        "train_against_test",
        {"data": data},
    )
    yield tables.results(run)
    for name, make in [("significance", tables.significance), ("families", tables.families)]:
        if len(run.tables[name]):
            yield make(run)


def _confounders(run: Findings) -> Iterator[Part]:
    if confounders := run.record.confounders:
        yield from filter(None, [VoteChanges.of(run).sentence, " ".join(confounders.sentences)])
        yield from (each.sentence for each in (run.record.rivals or ())[:1])
    if run.record.votes:
        reading = f"How often each criterion had the variable in its top {run.record.votes.k}."
        if forced := run.settings.force:
            reading += f" Being forced in, {listing(forced)} had every vote."
        stages = {
            "plain": ("Votes", "A row that is dark throughout is a sturdy pick."),
            "before": ("Votes before adjusting", "The confounders (◆) compete here too."),
            "after": (
                "Votes after adjusting",
                "The rows are the same. One that has faded only tracked the confounders.",
            ),
        }
        for stage in run.tables["votes"]["stage"].unique():
            title, hint = stages[stage]
            name = "votes" if stage == "plain" else f"votes_{stage}"
            yield Figure(name, title, f"{reading} {hint}", "votes", {"stage": stage})
    if "balance" in run.tables:
        yield Figure(
            "balance",
            "Balance of the confounders",
            "How far the classes differ, before and after adjusting. Within the grey band, "
            "±0.1, they are usually called balanced.",
            "balance",
        )


def _expectations(run: Findings) -> Iterator[Part]:
    if not (given := run.record.expectations):
        return
    of_all, said = f"of the {counted(run.record.data.candidates, 'candidate')}", []
    if given.source:
        said.append(f"{given.source} gave expected correlations for {given.variables:,} {of_all}.")
    if concepts := given.concepts:
        table = "An edited copy of the" if concepts.edited else "The"
        text = "column names" if has_only_names(run.record) else "wording"
        outcome = (
            "No one concept fitted the outcome, so it was taken as a mixture of those that are "
            "worded most like it. Fuller wording for the outcome can sharpen that."
            if concepts.outcome == MIXTURE
            else f'The concept that is worded most like the outcome is "{concepts.outcome}".'
        )
        said.append(
            f"{table} built-in table of concepts, which is model-labelled from general knowledge, "
            f"matched {concepts.variables:,} {of_all} by their {text}. {outcome}"
        )
    yield " ".join([*said, given.sentence])
    whose = f"The expectations here are those of {given.source}. " * bool(given.source and concepts)
    turned = " The table's were turned to face the outcome, so even chance tilts it a little."
    yield Figure(
        "expectations",
        "Expected against observed",
        f"{whose}Each dot is a variable; numbers are ranks. If the cloud rises to the right, the "
        f"expectations agree with the training rows.{turned * (not given.source)} Only their "
        "pattern counts, not their scale.",
        "expectations",
    )
    if concepts:
        yield _concepts_table(run, concepts.edited)
    if given.rest_on_them or given.surprises:
        yield _expectations_table(run, given)
    else:
        surprise = ", and there was no clear surprise" * bool(given.source)
        yield f"No pick rests more on expectation than on data{surprise}."


def _concepts_table(run: Findings, is_edited: bool) -> Table:
    picks = run.tables["selected"][["variable", "wording"]]
    rows = picks.merge(run.tables["evidence"].drop(columns="wording"), how="left")
    taken_as = rows["concept"].astype(object).fillna("nothing in the table")
    cells = {"Variable": wording_of(rows), "Taken to be": taken_as, **_expected_cells(run, rows)}
    caption = (
        "The match is by wording, and may be to a concept's opposite or a wrong one. A mixture is "
        "a weak match to many, as an abbreviation often gives. The table's signs are turned by the "
        "answers' labels and the training rows, and all together to face the outcome. So they "
        "confirm no finding, nor which way the outcome was coded."
    )
    if not is_edited:
        caption += (
            " A wrong match can cost accuracy, but cannot flatter the cross-validated figures."
        )
    title = "What each pick was taken to be"
    return Table("tables/evidence.csv", title, caption, pd.DataFrame(cells), list(cells)[:3])


def _expected_cells(run: Findings, rows: pd.DataFrame) -> dict[str, pd.Series]:
    sources = {"was_expected": "Expected"}
    if "table_expected" in rows:
        sources = {"was_expected": "Expected by the file", "table_expected": "By the table"}
    towards = rows["towards"].astype(object).fillna("higher values")
    if "has_sign" in rows:
        towards = towards.mask(rows["has_sign"].eq(False), "no order, so a size only")
    # That of a variable with a masked count is stored to the nearest tenth.
    is_rough = rows["variable"].isin(run.masking.names) & (run.record.format >= 3)
    rough = rows["correlation"].map(lambda each: f"about {number(each, 1)}", na_action="ignore")
    return {
        "Positive means": towards,
        **{title: rows[column].map(number) for column, title in sources.items()},
        "Observed": rows["correlation"].map(number).mask(is_rough, rough.fillna("")),
    }


def _expectations_table(run: Findings, given: Expectations) -> Table:
    evidence = run.tables["evidence"].set_index("variable", drop=False)
    kinds = {
        "Picks that rest more on expectation than on data": given.rest_on_them,
        "Clear surprises": given.surprises[:_MOST_SURPRISES],
    }
    rows = pd.concat(
        evidence.loc[names].assign(kind=kind) for kind, names in kinds.items() if names
    )
    cells = {"kind": rows["kind"], "Variable": wording_of(rows), **_expected_cells(run, rows)}
    caption = (
        "Such a pick would not have been made without the expectations, and these rows alone do "
        "not bear it out."
    )
    caption += " A surprise is a finding, or a coding that was misread: check it." * bool(
        given.surprises
    )
    title, shown = "Where expectation and data part", pd.DataFrame(cells).reset_index(drop=True)
    return Table("tables/evidence.csv", title, caption, shown, list(cells)[:3], grouped_by="kind")


def _has_wording(run: Findings) -> bool:
    return views.is_worded(run) and not has_only_names(run.record)


def _wording(run: Findings) -> Iterator[Part]:
    rounded = " Associations of a variable with a masked count are rounded to the nearest tenth."
    rounded *= bool(run.masking.names) and run.record.format >= 3
    if sentence := on_wording(run.record) if views.is_worded(run) else "":
        yield sentence
    if worded := _has_wording(run):
        if not sentence:
            yield "The wording had no part in the final model."
        yield Figure(
            "wording",
            "Wording against data",
            "Each dot is a variable; numbers are ranks. If the cloud rises to the right, questions "
            "worded like the outcome also go with it in the data." + rounded,
            "wording",
        )
    captions = {
        "data": "The first column is each leading pick's association with the outcome. A dark cell "
        "elsewhere marks two picks that say much the same." + rounded,
        "wording": "The same pairs, judged by a text model from their wording alone.",
    }
    for by in list(captions)[: 1 + worded]:
        title = f"The picks against each other, by {by}"
        yield Figure(f"pairs_by_{by}", title, captions[by], "pairs", {"by": by})


def _model(run: Findings) -> Iterator[Part]:
    if not Questionnaire.of(run):
        yield f"A calculator needs a linear model of up to {MOST_QUESTIONS} variables."
    if run.models[MODEL].needs_all:
        yield from published.section(run)
        return
    yield from associations.score_sentences(run)
    for name, model in run.models.items():
        if name == MODEL_IN_POINTS:
            continue
        if not model.linear:
            where = (
                "cohortsift predict applies it"
                if run.record.model.saved
                else ("it holds patients' rows, so it was not saved")
            )
            yield f"The model in {name}.json ({model.classifier}) has no coefficients; {where}."
            continue
        steps = [
            "For each row below, work out z = (x − centre) / scale, with the last column as x "
            "where there is no answer; z is 0 where there is no scale."
        ]
        if any(term.knots for each in model.variables for term in each.terms):
            steps.append(
                "Where x is a curve, read it off the straight lines between the points given, and "
                "beyond them take the nearest one."
            )
        if model.clip:
            is_free = any(not term.clipped for each in model.variables for term in each.terms)
            but = ", except for copies of an allele" * is_free
            steps.append(f"Keep z within ±{model.clip:g}{but}.")
        if model.unit_norm:
            steps.append(
                "Divide each z but those of “1 if …” rows by the root of their sum of squares."
            )
        steps.append(model.link.by_hand())
        steps += filter(None, (scales.how_to_work_out(run, each) for each in model.derived))
        if model.parts:
            steps.append(
                "That scores a skipped answer as the average one. The calculator and predict "
                f"estimate it from the other answers, by the “parts” in {name}.json."
            )
        yield " ".join(steps)
        yield tables.coefficients(run, name)
