"""Costs and panels as a codebook gives them, and studies within a budget."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift import checks
from cohortsift.cohort import FrameBlock, Kind, Variable
from cohortsift.cohort.costs import Price
from cohortsift.cohort.variable import RecordSummary
from cohortsift.readers.writing import write_codebook
from cohortsift.report import figures
from cohortsift.report.contents import sections
from cohortsift.report.sections.methods import Methods
from cohortsift.report.sections.overview import overview
from cohortsift.selection.guided import GuidedSelector
from cohortsift.settings import Settings
from cohortsift.study.prepare.variables.costs import costs_of

QUICK = {"wording": False, "bootstraps": 0, "folds": 2, "repeats": 1, "inner_folds": 2, "jobs": 1}
NAMES = ["hb", "wbc", "crp", "mri", "age"]
COSTS, PANELS = ["£4.50", "", "£3", "£200", "0"], ["Blood count", "blood count", "", "", ""]


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 5)).round(2), columns=NAMES)
    risk = frame @ [0.9, 0.8, 0.6, 1.2, 0.6]
    return frame.assign(ill=(risk + random.logistic(size=300) > 0).astype(int))


def book(costs=COSTS, panels=PANELS, **more):
    return pd.DataFrame({"name": NAMES, "cost": costs, "panel": panels, **more})


def priced(cohort, **options):
    names = [name for name in cohort.variables if name != "ill" and name not in cohort.set_aside]
    settings = Settings.of(outcome="ill", budget=1e6, **options)
    with checks.collecting(as_is=settings.as_is):
        costs = costs_of(cohort.prices, cohort.variables, names, settings)
        checks.settle()
    return costs


def studied(data, codebook=None, **options):
    codebook = book() if codebook is None else codebook
    return cs.select(data, "ill", codebook=codebook, **QUICK | options)


@pytest.mark.parametrize(
    ("costs", "unit"),
    [
        ([4.5, None, 3, 1200, 0], ""),
        (["4.50", "4.50", "3", "1,200", "0"], ""),
        (["4.50E+00", "", "３", "1.2E+03", "0"], ""),
        (["", "4,50", "3", "1.200", "free"], ""),
        (["4,50 €", "0", "EUR 3", "1 200,- €", "0"], "€"),
        (["£4.50", "-", "3 GBP", "£1,200.00", "£0"], "£"),
        (["4.5 min", "n/a", "3 Minutes", "1200 mins", "0 s"], "min"),
    ],
)
def test_costs_are_read_as_people_type_them(data, costs, unit):
    found = priced(cs.read_cohort(data, book(costs, ["FBC", " fbc", "none", "None", "-"])))
    assert [found.of([name]) for name in NAMES] == [4.5, 4.5, 3, 1200, 0]
    assert (found.of(NAMES), found.unit) == (1207.5, unit)


@pytest.mark.parametrize(
    ("header", "unit"), [("COST", ""), ("Cost (£)", "£"), ("cost_in_minutes", "min"), ("Price", "")]
)
def test_the_header_may_give_the_unit(data, header, unit):
    headers = {"name": "Variable", "cost": header, "panel": "Panel"}
    codebook = book([4.5, None, 3, 200, 0], costume="x").rename(columns=headers)
    found = priced(cs.read_cohort(data, codebook))
    assert (found.of(NAMES), found.unit) == (207.5, unit)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        *((cell, "is no amount") for cell in ("-3", "2 to 3", "2:30", "<5", "1 min 30")),
        ("3 min", 'costs in "£" and "min"'),
        ("1,200", "decimals or thousands"),
    ],
)
def test_a_cost_in_doubt_is_a_stop_only_with_a_budget(data, cell, message):
    cohort = cs.read_cohort(data, book(["£4", "", cell, "£200", "0"]))
    with pytest.raises(cs.Stopped, match=message):
        priced(cohort)
    with checks.collecting() as found:
        assert not costs_of(cohort.prices, cohort.variables, NAMES, Settings.of(outcome="ill"))
    assert [(each.code, each.level) for each in found] == [("costs-unused", "note")]


def test_a_panel_with_several_costs_is_a_stop(data):
    cohort = cs.read_cohort(data, book([4.5, 5.4, 3, 200, 0]))
    with pytest.raises(cs.Stopped, match=r"4\.5 and 5\.4") as stopped:
        priced(cohort)
    ((remedy,),) = (each.remedies for each in stopped.value.checks)
    assert priced(cohort, **remedy.settings).of(["hb"]) == 5.4


def test_a_panel_may_have_a_row_of_its_own_and_a_written_codebook_keeps_it(data, tmp_path):
    codebook = book(["", "", 3, 200, 0])
    codebook.loc[5] = ["BLOOD COUNT", 4.5, ""]
    write_codebook(cohort := cs.read_cohort(data, codebook), tmp_path / "codebook.csv")
    assert not cohort.checks
    for each in cohort, cs.read_cohort(data, tmp_path / "codebook.csv"):
        assert priced(each).of(["hb", "wbc"]) == 4.5


def test_a_redcap_dictionary_prices_the_boxes_of_a_question_once():
    columns = ["field_name", "form_name", "field_type", "field_label", "select_choices", "Cost"]
    rows = [
        ("record_id", "f", "text", "Id", "", ""),
        ("sx", "f", "checkbox", "Symptoms", "1, Cough | 2, Fever", "2"),
        ("mass", "f", "text", "Weight", "", "1"),
        ("tall", "f", "text", "Height", "", "0,5"),
        ("bmi", "f", "calc", "BMI", "[mass]/[tall]^2", ""),
    ]
    export = {"record_id": [1, 2, 3], "sx___1": [0, 1, 1], "sx___2": [1, 0, 1]}
    export |= {"mass": [60, 70, 90], "tall": [1.6, 1.7, 1.8], "bmi": [23.4, 24.2, 27.8]}
    costs = priced(cs.read_cohort(pd.DataFrame(export), pd.DataFrame(rows, columns=columns)))
    assert costs.of(["sx___1", "sx___2"]) == 2
    assert costs.of(["bmi"]) == costs.of(["bmi", "mass"]) == 1.5
    lacking = pd.DataFrame(export).drop(columns="tall"), pd.DataFrame(rows, columns=columns)
    with checks.quietly(), pytest.raises(cs.Stopped, match='no cost for "bmi"'):
        priced(cs.read_cohort(*lacking))


def test_an_xlsform_prices_questions_groups_and_lists(tmp_path):
    survey = [
        ("begin_group", "mood", "Mood", 5, ""),
        ("integer", "sad", "Sad", "", ""),
        ("integer", "low", "Low", "", ""),
        ("end_group", "", "", "", ""),
        ("select_multiple sx", "sx", "Symptoms", 2, ""),
        ("decimal", "hb", "Haemoglobin", 4, "blood"),
        ("decimal", "wbc", "White cells", "", "Blood"),
    ]
    with pd.ExcelWriter(tmp_path / "form.xlsx") as form:
        columns = ["type", "name", "label", "Cost", "Panel"]
        pd.DataFrame(survey, columns=columns).to_excel(form, sheet_name="survey", index=False)
        choices = pd.DataFrame({"list_name": "sx", "name": ["a", "b"], "label": ["Ache", "Boil"]})
        choices.to_excel(form, sheet_name="choices", index=False)
    numbers = dict.fromkeys(["mood/sad", "mood/low", "hb", "wbc"], (4, 7, 5))
    for lists in {"sx": ["a", "a b", "b"]}, {"sx/a": [1, 1, 0], "sx/b": [0, 1, 1]}:
        costs = priced(cs.read_cohort(pd.DataFrame(numbers | lists), tmp_path / "form.xlsx"))
        pairs = ["mood/sad", "mood/low"], ["sx/a", "sx/b"], ["hb", "wbc"]
        assert [costs.of(each) for each in pairs] == [5, 2, 4]


def test_the_summaries_of_an_item_share_its_cost():
    summaries = {each: RecordSummary("Creatinine", "2160-0", each) for each in ("last", "mean")}
    variables = {n: Variable(n, Kind.NUMERIC, summary=each) for n, each in summaries.items()}
    settings = Settings.of(outcome="ill", budget=5)
    for row in "creatinine", "2160-0":
        assert costs_of({row: Price("3")}, variables, [*variables], settings).of(variables) == 3


def test_a_variable_with_no_cost_is_a_stop_and_both_remedies_work(data):
    codebook = book(["£4.50", "", "£3", "", "0"])
    with pytest.raises(cs.Stopped) as stopped:
        studied(data, codebook, budget=5)
    (check,) = stopped.value.checks
    assert (check.code, check.columns) == ("no-cost", ("mri",))
    assert cs.inspect(data, "ill", codebook=codebook, budget=5, wording=False).stops == [check]
    without, free = (studied(data, codebook, budget=5, **each.settings) for each in check.remedies)
    assert set(without.selected["variable"]) == {"hb", "wbc", "age"}
    assert set(free.selected["variable"]) == {"mri", "hb", "wbc", "age"}
    assert "no stated cost counted as free" in Methods(free).text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "jmi"}, 'Only the guided method can keep to a --budget, and "jmi"'),
        ({"fdr": 0.1}, "false discovery rate"),
        ({"force": ["mri"]}, 'Forcing in "mri" costs £200, but the budget is £5'),
        ({"exclude": ["age"], "budget": 2}, "The cheapest variable costs £3"),
        ({"codebook": pd.DataFrame({"name": NAMES, "text": NAMES})}, 'a column "cost"'),
        ({"budget": -1}, "greater than or equal to 0"),
    ],
)
def test_a_budget_that_cannot_be_kept_is_refused(data, options, message):
    with pytest.raises(cs.InputError, match=message):
        studied(data, **{"budget": 5} | options)


def test_costs_change_no_result_without_a_budget(data):
    plain, priced = cs.select(data, "ill", k=2, **QUICK), studied(data, k=2)
    assert plain.selected.equals(priced.selected) and plain.results.equals(priced.results)
    assert plain.record.costs is None
    assert priced.record.costs.total == 204.5
    assert "cost had no part" in Methods(priced).text


def test_every_fold_and_resample_keeps_to_the_budget_on_its_own_rows(data, monkeypatch):
    fits, fit, picks_in = [], GuidedSelector.fit_training, GuidedSelector._picks_in

    def watched(selector, training):
        fits.append((len(training.table), set(fit(selector, training).selected_)))
        return selector

    def watched_resample(selector, whole, resample):
        picks = picks_in(selector, whole, resample)
        fits.append((len(resample.table), {resample.table.names[at] for at in picks}))
        return picks

    monkeypatch.setattr(GuidedSelector, "fit_training", watched)
    monkeypatch.setattr(GuidedSelector, "_picks_in", watched_resample)
    run = studied(data, budget=5, bootstraps=4)
    assert sum(n_rows < len(data) for n_rows, _ in fits) == 2 + 4
    assert all(found <= {"hb", "wbc", "age"} or found <= {"crp", "age"} for _, found in fits)
    assert run.settings.k is None and run.record.stability.resamples == 4


def test_the_report_tells_what_was_spent(data):
    run = studied(data, budget=8, k=3, force=["crp"], confounders=["age"], bootstraps=0)
    assert run.selected["variable"].tolist()[0] == "crp"
    costs = run.summary["costs"]
    assert (costs["budget"], costs["total"], costs["unit"]) == (8, 7.5, "£")
    sentence, figure, table = sections(run)["Cost"]
    assert sentence == "The picks cost £7.50 per person, within a budget of £8."
    assert overview(run)["costs"] == sentence
    assert table.values[["paid_for", "cost"]].to_numpy().tolist() == [
        ["crp", 3],
        ["Blood count", 4.5],
    ]
    assert figure.name == "cost_curve"
    curve = figures.cost_curve(run).lines[0]
    assert curve.get_xdata().tolist() == [4, 6, 8]
    alone = studied(data, budget=4, k=3, force=["crp"], confounders=["age"])
    assert curve.get_ydata()[0] == pytest.approx(alone.performance["cross_validation"]["auroc"])
    methods = Methods(run).text
    assert "a budget of £8 per person and at most 3 variables" in methods
    assert 'The cost of "age", outside the picks, was not counted' in methods


def test_the_report_names_a_smaller_budget_that_does_as_well(data):
    costs = ["£4.50", "", "£3", "£2", "0", "£90"]
    codebook = pd.DataFrame({"name": [*NAMES, "idle"], "cost": costs, "panel": [*PANELS, ""]})
    # It is faintly linked with the outcome, and takes nearly all of the money.
    idle = 0.3 * data["ill"] + np.random.default_rng(1).normal(size=len(data))
    run = studied(data.assign(idle=idle), codebook, budget=100)
    assert (
        "£99.50 per person, within a budget of £100. A budget of £10 may" in overview(run)["costs"]
    )


def test_compare_gives_each_size_its_own_best_set(data, tmp_path, monkeypatch):
    monkeypatch.setattr(cs.Run, "_saved", lambda run, *_: run)  # Checkpoints, but no report.
    options = QUICK | {"codebook": book(), "budget": 204, "classifiers": ["guided", "logistic"]}
    run = cs.compare(data, "ill", sizes=[1, 4], out=tmp_path / "run", **options)
    grid = run.results[: run.record.grid.models]
    assert grid["n_variables"].tolist() == [1, 1, 4, 4] and set(grid["method"]) == {"guided"}
    assert set(run.selected["variable"]) == {"hb", "wbc", "crp", "age"}
    assert len(figures.cost_curve(run).lines[0].get_xdata()) > 2
    with pytest.raises(cs.InputError, match='"lasso" would pick with no regard to cost'):
        cs.compare(data, "ill", methods=["guided", "lasso"], **options)


@pytest.mark.parametrize("method", ["guided", "top:r", "jmi"])
def test_k_counts_items_by_every_method(data, method):
    cohort = cs.read_cohort(data.drop(columns="mri"))
    (block,), summary = cohort.blocks, RecordSummary("Blood", "b", "last")
    variables = [replace(v, summary=summary) if v.name in NAMES[:2] else v for v in block.variables]
    cohort = replace(cohort, blocks=(FrameBlock(block.values, variables),))
    run = cs.select(cohort, "ill", method=method, k=2, **QUICK | {"bootstraps": 2})
    assert len(names := set(run.selected["variable"])) == 3 and names > {"hb", "wbc"}
    assert run.record.model.size == 2
