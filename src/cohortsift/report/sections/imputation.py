"""What the report says of multiple imputation: how it was done, its gain, and its sensitivity."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from cohortsift.appraisal.sets import CROSS_VALIDATION
from cohortsift.errors import listing
from cohortsift.models.classifiers import OWN_MODEL
from cohortsift.models.imputation import N_DONORS, ROUNDS, ROUNDS_IN_FOLDS
from cohortsift.report.phrases import estimate, n_of, number, wording_of
from cohortsift.report.sections.parts import Part, Table
from cohortsift.report.sections.regression import effects, footnotes, holds_all, labels
from cohortsift.runs.findings import Findings
from cohortsift.runs.missing import COMPLETE_CASES, SHIFTED_DOWN, SHIFTED_UP, WITHOUT_IMPUTATION
from cohortsift.runs.record import Record


def section(run: Findings) -> Iterator[Part]:
    if not (entry := run.record.imputation):
        return
    whose = "the file’s own " * entry.from_file
    which = " of the picks and the confounders" * entry.picks_only
    yield (
        f"The regression and association tables are pooled over {whose}{entry.count} "
        f"imputations{which}. {on_prediction(run.record)} Imputing assumes that values are missing "
        "at random: that they are like those of similar people who have them."
    )
    if "sensitivity" in run.tables:
        yield from _sensitivity(run)


def on_prediction(record: Record) -> str:
    """Whether the model gained by imputation; empty if there was none."""
    if not (entry := record.imputation):
        return ""
    if entry.gain is None:
        return "The picks and the model were made without imputation."
    metric, (_, low, high) = record.headline, entry.gain
    ours, plain = (
        number(each[CROSS_VALIDATION][metric.key].value, 3)
        for each in (record.performance, record.comparisons[WITHOUT_IMPUTATION])
    )
    verdict = "Imputing did not clearly improve prediction"
    if low > 0 or high < 0:
        verdict = "Imputing improved prediction" if low > 0 else "Imputing made prediction worse"
    return (
        f"{verdict}: the cross-validated {metric.label} is {ours} with it and {plain} without, a "
        f"difference of {estimate(entry.gain, 3)}."
    )


def methods(run: Findings, cite: Callable[[str], str]) -> Iterator[str]:
    if not (entry := (record := run.record).imputation):
        return
    outcome = "the event and the cumulative hazard" if record.kind.has_time else "the outcome"

    def how(rounds: int) -> str:
        return (
            f"by chained equations {cite('white')} in up to {rounds} iterations, with predictive "
            f"mean matching among about {N_DONORS} donors after a Bayesian bootstrap"
        )

    if entry.from_file:
        yield f"The regression and association tables used the file's {entry.count} imputations."
    else:
        others = ["confounders"] * bool(record.confounders)
        others += ["survey's weight"] * bool(run.settings.weight)
        others += ["most telling of the other candidates"] * (not entry.picks_only)
        had = listing([outcome, "the picks", *(f"the {each}" for each in others)], quote=False)
        yield (
            f"For the regression and association tables, missing values"
            f"{' of the picks and confounders' * entry.picks_only} were imputed {entry.count} "
            f"times {how(ROUNDS)}, assuming that they were missing at random. As far as the rows "
            f"allowed, each imputation model had {had}."
        )
        if record.data.people < record.data.rows and not record.design.survey:
            yield "It did not use a group's other rows to fill a gap in one."
    yield (
        "Estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom "
        f"{cite('barnard')}."
    )
    if "sensitivity" in run.tables:
        is_shifted = SHIFTED_UP in set(run.tables["sensitivity"]["analysis"])
        shifted = (
            ", and with the picks' imputed values shifted by half a standard deviation either way"
        )
        yield (
            "As a sensitivity analysis, the regression was repeated on complete cases"
            f"{shifted * is_shifted}."
        )
    if not entry.in_folds:
        yield on_prediction(record)
        return
    is_stacked = record.model.classifier in (OWN_MODEL, record.kind.words.classifier)
    same = f"by the same method in up to {ROUNDS_IN_FOLDS} iterations"
    yield (
        f"For prediction, each fold's training rows were imputed {entry.in_folds} times "
        f"{how(ROUNDS_IN_FOLDS) if entry.from_file else same}, using {outcome} and the most "
        "telling variables of those rows alone. The picks were made once on the stacked "
        "imputations, with each person counting once, and the model was fitted to "
        f"{'that stack' if is_stacked else 'the first imputation'}. Test rows were not imputed: "
        "the model scored them as it would a new person with gaps, without their outcome."
        + " The model of all variables had no imputation." * ("all_variables" in record.comparisons)
        + f" {on_prediction(record)}"
    )


def _sensitivity(run: Findings) -> Iterator[Part]:
    main, record = run.tables["regression"], run.record
    others = {
        str(name): each.reset_index(drop=True)
        for name, each in run.tables["sensitivity"].groupby("analysis", sort=False)
    }
    higher = {"continuous": "outcome", "ordinal": "level"}.get(record.outcome.kind, "risk")
    titles = {
        COMPLETE_CASES: "Complete cases",
        SHIFTED_DOWN: f"Towards lower {higher}",
        SHIFTED_UP: f"Towards higher {higher}",
    }
    caption = "The regression again, with 95% intervals."
    if SHIFTED_UP in others:
        changed = _changed(main, others[SHIFTED_DOWN], others[SHIFTED_UP])
        yield (
            "The data cannot test that assumption, so each pick’s imputed values were also moved "
            f"by half an SD, all towards a lower {higher} and then all towards a higher one. "
        ) + (
            f"Whether p is under 0.05 then changes for {changed}."
            if changed
            else "No pick’s p then crosses 0.05."
        )
        caption += " Confounders, and answers with no order, are not shifted."
    if changed := _changed(main, others[COMPLETE_CASES]):
        yield (
            f"On complete cases alone, whether p is under 0.05 changes for {changed}. Such figures "
            "are less precise, and may be biased."
        )
    if record.missing and not record.confounders and holds_all(run, others[COMPLETE_CASES]):
        titles[COMPLETE_CASES] += f", n = {n_of(record.missing.with_every_pick)}"
    caption += footnotes(main, *others.values())
    cells = labels(run, main) | {"As imputed": effects(run, main)}
    cells |= {titles[name]: effects(run, each) for name, each in others.items()}
    title = f"How far the {record.kind.effect.replace('_', ' ')}s depend on the imputations"
    yield Table("tables/sensitivity.csv", title, caption, pd.DataFrame(cells), ["Variable", "For"])


def _changed(main: pd.DataFrame, *others: pd.DataFrame) -> str:
    """The picks whose p crosses 0.05 in another analysis, or whose clear effect turns round."""
    ours, *theirs = (np.sign(each["estimate"]) * (each["p"] < 0.05) for each in (main, *others))
    differs = np.any([abs(each - ours) > 0 for each in theirs], axis=0)
    return listing(dict.fromkeys(wording_of(main[differs])), most=10)
