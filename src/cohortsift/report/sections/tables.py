"""The page's tables, each as text for reading and, where the run has none, as a new CSV file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cohortsift.appraisal.masking import OTHER_SETS
from cohortsift.appraisal.sets import CROSS_VALIDATION, PREFIXES, SHORT_TITLES, TITLES
from cohortsift.cohort import Kind
from cohortsift.models.saved import Model, ModelVariable, SavedTerm
from cohortsift.outcomes import Binary
from cohortsift.report import views
from cohortsift.report.phrases import in_full, number, p_value, wording_of
from cohortsift.report.sections.parts import Table
from cohortsift.runs.files import MODEL
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import POINTS

_MOST_TERMS = 400
_CROSS_VALIDATED = (
    " The updated model’s figures are cross-validated, so its concordance can differ a little even "
    "where it keeps everyone’s order."
)
_FOR_PARTS = ("auroc", "brier", "observed_to_expected")


def cohort(run: Findings, opening: str = "Who was studied, and the leading picks.") -> Table:
    table, data = run.tables["cohort"], run.record.data
    texts, names = wording_of(table), table["variable"]
    shared = names.groupby(texts).transform("nunique") > 1
    cells = {
        "Variable": texts.mask(shared, texts + " (" + names.astype(object) + ")"),
        "Characteristic": table["level"],
    }
    sizes: Mapping[str, Any] = data.described or {"controls": data.controls, "cases": data.cases}
    for (group, size), column in zip(sizes.items(), table.columns[3:], strict=True):
        cells[f"{group[:1].upper()}{group[1:]}, n = {size:,}"] = table[column]
    caption = (
        f"{opening} Counts under {run.settings.min_count} are masked. A count that would give a "
        "masked one away is shown as a range, or withheld."
    )
    if set(OTHER_SETS) & set(sizes):
        caption += (
            " The columns before those of the other sets are the rows that were learned from."
        )
    caption += " The table describes the sample, without weights." * bool(run.settings.weight)
    title = "The cohort by outcome" if len(sizes) > 1 else "The cohort"
    shown = pd.DataFrame(cells)
    return Table(
        "tables/cohort.csv", title, caption, shown, ["Characteristic"], grouped_by="Variable"
    )


def performance(run: Findings) -> Table:
    values = pd.DataFrame(
        [
            (data, model, metric, *figures[metric])
            for data in run.record.performance
            for model, figures in (views.contenders(run, data) | views.published(run, data)).items()
            for metric in run.record.metrics
            if metric in figures
        ],
        columns=["data", "model", "metric", "value", "low", "high"],
    )
    cells = {"Measure": list(map(run.record.label_of, run.record.metrics.values()))} | {
        run.record.titles[data]: [
            number(figures[name].value, 3) if name == "prevalence" else in_full(figures[name])
            for name in run.record.metrics
        ]
        for data, figures in run.record.performance.items()
    }
    measures, metric = pd.DataFrame(cells), run.record.headline
    if run.record.grid:
        key, title = f"{metric.key}_corrected", f"{metric.label}, corrected for being the best"
        corrected = run.record.performance[CROSS_VALIDATION][key]
        values.loc[len(values)] = [CROSS_VALIDATION, "The picks", key, *corrected]
        measures.loc[0.5] = {"Measure": title, TITLES[CROSS_VALIDATION]: in_full(corrected)}
    others = {
        0.75: (POINTS, "of the points score"),
        0.8: ("without_expectations", "without expectations"),
    }
    for at, (name, whose) in others.items():
        if sets := run.record.comparisons.get(name):
            own = {
                run.record.titles[data]: in_full(each[metric.key]) for data, each in sets.items()
            }
            measures.loc[at] = {"Measure": f"{metric.label} {whose}", **own}
    restated = run.record.design.prevalence
    caption = (
        f"With 95% intervals. {run.record.kind.words.metrics} A calibration slope under 1 means "
        "that the predictions are too extreme; over 1, too timid."
    ) + (f" Risks are restated for a prevalence of {restated:g}." if restated else "")
    title = "Every measure of the final model"
    if entry := run.record.validation:
        title = "Every measure"
        caption += _CROSS_VALIDATED * bool(entry.update)
    return Table(
        "tables/performance.csv", title, caption, measures.sort_index(), ["Measure"], values=values
    )


def parts(run: Findings) -> Table:
    table, record = run.tables["parts"], run.record
    labels = {each.key: each.label for each in (*Binary.metrics, *record.kind.metrics)}
    shown = table[table["metric"].isin(_FOR_PARTS)]
    cells = shown.assign(
        cell=[in_full(each) for each in shown[["value", "low", "high"]].to_numpy()]
    )
    cells = cells.pivot_table("cell", ["data", "part"], "metric", aggfunc="first", sort=False)
    cells, heading = cells.rename(columns=labels).reset_index(), record.kind.words.part
    cells = cells.assign(data=cells["data"].map(record.titles)).rename(columns={"part": heading})
    if record.outcome.horizons:
        cells[heading] = cells[heading].map(lambda time: record.at_horizon(float(time)))
    caption = "With 95% intervals. The file has every measure."
    title = f"The {'final ' * (not record.validation)}model, by {heading.lower()}"
    return Table("tables/parts.csv", title, caption, cells, [heading], grouped_by="data")


def coefficients(run: Findings, name: str = MODEL) -> Table:
    model: Model = run.models[name]
    terms = [(each, term) for each in model.variables for term in each.terms]
    by_score = {"coefficient": "Coefficient"}
    if classes := run.record.data.classes:
        by_score = {f"coefficient_{name}": f"“{name}”" for name in classes}
    columns = ["variable", "wording", "x", "fill", "center", "scale", *by_score]
    rows: list[tuple[Any, ...]] = []
    if run.record.kind.has_intercept or model.intercept:
        rows.append(("(intercept)", None, None, None, None, None, *np.ravel(model.intercept)))
    rows += [
        (
            each.name,
            each.wording,
            _meaning(each, term),
            term.fill,
            term.center,
            term.scale,
            *np.ravel(term.coefficient or 0),
        )
        for each, term in terms
    ]
    values = pd.DataFrame(rows, columns=columns)
    shown = values.head(_MOST_TERMS).copy()
    for column in ("fill", "center"):  # A mean of 0 is stored with its rounding error.
        numbers = shown[column].astype(float)
        shown[column] = numbers.mask(numbers.abs() < 1e-9 * shown["scale"].astype(float), 0)
    shown["x"] = shown["x"].str.replace(r"(?<=[:;→] )-(?=\d)", "−", regex=True)
    titles = {
        **by_score,
        "center": "Centre",
        "scale": "Scale",
        "fill": "If unanswered",
    }
    cells = {"Variable": shown["variable"], "x": shown["x"]} | {
        title: shown[column].map(
            lambda value: f"{value:z.6g}".replace("-", "−"), na_action="ignore"
        )
        for column, title in titles.items()
    }
    caption = f"The coefficients are shrunk for prediction{views.but_forced(run)}."
    caption += " They are not effect sizes."
    if entry := run.record.validation:
        caption = "As they were updated." if entry.update else "As they were given."
    if len(shown) < len(values):
        caption += f" Only the file has the other {len(values) - len(shown):,} terms."
    title = "The model" if run.record.validation else "The final model"
    title = title if name == MODEL else "The model that adds the confounders"
    file = f"tables/{name.replace(MODEL, 'coefficients')}.csv"
    return Table(file, title, caption, pd.DataFrame(cells), ["Variable", "x"], values=values)


def _meaning(variable: ModelVariable, term: SavedTerm) -> str:
    if term.x == "unanswered":
        return "1 if unanswered, else 0"
    if term.knots and term.heights:
        named = variable.levels and all(each.is_integer() for each in term.knots)
        points = (
            f"{variable.answer_at(at) if named else format(at, '.12g')} → {height:z.6g}"
            for at, height in zip(term.knots, term.heights, strict=True)
        )
        return f"a curve: {'; '.join(points)}"
    if term.answer is not None:
        return f"1 if “{variable.label(term.answer)}”, else 0"
    if variable.levels:
        return ", ".join(
            f"{at} = {variable.label(each)}" for at, each in enumerate(variable.levels)
        )
    if variable.kind is Kind.GENOTYPE:
        counted = variable.alleles[0] if variable.alleles else "present"
        allele = "the allele" if counted == "present" else counted
        return f"1 if carrying {allele}, else 0" if variable.carrier else f"copies of {allele}"
    return ", ".join(f"{code} = {label}" for code, label in variable.choices) or "the value"


def best_by_classifier(run: Findings) -> Table:
    best, metric = views.best_by_classifier(run), run.record.headline
    cells = _described(best) | {
        TITLES[data]: [
            in_full(figure)
            for figure in views.with_interval(best, f"{PREFIXES[data]}_{metric.key}")
        ]
        for data in run.record.performance
    }
    return Table(
        "tables/best_by_classifier.csv",
        "The best model of each classifier",
        f"{metric.label} with its 95% interval. Cross-validation chose each, and so flatters it.",
        pd.DataFrame(cells),
        ["Ranking", "Classifier"],
        run.record.model.number,
        values=best.drop(columns="ranking"),
    )


def results(run: Findings) -> Table:
    metric = run.record.headline
    table = views.models(run).sort_values(f"cv_{metric.key}", ascending=False, kind="stable")
    columns = {f"Train {metric.label}": f"train_{metric.key}"}
    for data in run.record.performance:
        columns[f"{SHORT_TITLES[data]} {metric.label}"] = f"{PREFIXES[data]}_{metric.key}"
    columns |= {f"CV {each.label}": f"cv_{each.key}" for each in views.further_metrics(run)}
    cells = _described(table) | {
        title: table[column].map(lambda value: number(value, 3))
        for title, column in columns.items()
    }
    references = table.index.difference(views.grid(run).index)
    cells["Ranking"][references] = "Reference: " + cells["Ranking"][references]
    if table["error"].notna().any():
        cells["Failed because"] = table["error"]
    return Table(
        "results.csv",
        "Every result",
        "Train is on all the training rows, where the figure of training against test has "
        f"{'the same' if len(run.record.performance) > 1 else 'the mean over the folds’ own'}. "
        "CV is cross-validation. The reference models, in italics, did not compete. The file adds "
        "every interval.",
        pd.DataFrame(cells),
        ["Ranking", "Classifier", "Failed because"],
        run.record.model.number,
        sortable=True,
        references=list(references),
        keywords=_keywords(run, table),
    )


def significance(run: Findings) -> Table:
    tests = run.tables["significance"].set_index("model")
    cells = _described(views.models(run).loc[tests.index.unique()])
    for data in run.record.performance:
        rows = tests[tests["data"] == data]
        cells[f"{TITLES[data]}: behind by"] = rows["difference"].map(lambda gap: number(gap, 3))
        cells[f"{TITLES[data]}: adjusted p"] = rows["p_adjusted"].map(p_value)
    caption = (
        f"How far each model's {run.record.headline.label} is behind the one kept: by the "
        f"corrected resampled t-test in cross-validation, and by the {run.record.kind.paired_test} "
        "test elsewhere. Where p is above 0.05, the data cannot tell the two apart."
    )
    title, words = "Each model against the one kept", ["Ranking", "Classifier"]
    return Table(
        "tables/significance.csv",
        title,
        caption,
        pd.DataFrame(cells),
        words,
        sortable=True,
        keywords=_keywords(run, views.models(run)),
    )


def families(run: Findings) -> Table:
    table = run.tables["families"]
    cells = {
        "Classifier": table["classifier"],
        "Measure": table["value"].map(lambda column: _measure(column, run.record.headline.label)),
        "By": table["factor"].map(lambda name: name.replace("_", "-")),
        "Families": [
            f"{a} less {b}" if pd.notna(a) and a else "all" for a, b in table[["a", "b"]].to_numpy()
        ],
        "Test": table["test"],
        "Difference": table["difference"].map(lambda gap: number(gap, 3)),
        "p": table["p"].map(p_value),
    }
    caption = "The models share their patients, so these tests describe and do not prove."
    title = "Families of models against each other"
    return Table(
        "tables/families.csv", title, caption, pd.DataFrame(cells), list(cells)[:5], sortable=True
    )


def _measure(column: str, label: str) -> str:
    data = "Hold-out" if column.startswith("hold_out") else "CV"
    return f"{data} {label}" + " less train" * column.endswith("train")


def _keywords(run: Findings, models: pd.DataFrame) -> dict[int, str]:
    """The full names by which the page and the methods know each model's classifier."""
    assert run.record.grid
    names = models["classifier"].astype(object).map(run.record.grid.classifiers).dropna()
    return dict(zip(names.index, names, strict=True))


def _described(models: pd.DataFrame) -> dict[str, Any]:
    ranking = models["ranking"] + models["with_confounders"].map(
        {True: " + confounders", False: ""}
    )
    alone = models.get("comparator", pd.Series(None, models.index, object)).astype(object)
    return {
        "Model": models["model"],
        "Ranking": ranking.mask(models["size"] == "0", alone.fillna("confounders") + " alone"),
        "Classifier": models["classifier"],
        "Variables": models["n_variables"].map("{:.0f}".format, na_action="ignore"),
    }
