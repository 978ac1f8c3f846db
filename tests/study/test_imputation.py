"""Pooling against R's mice, and that no test row's outcome reaches its own prediction."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortsift as cs
from benchmarks.imputation import EFFECTS, tables_of
from cohortsift.cohort import Table
from cohortsift.errors import listing
from cohortsift.models.imputation import impute
from cohortsift.outcomes import Continuous
from cohortsift.parallel import Cores
from cohortsift.report.sections.imputation import on_prediction, section
from cohortsift.report.sections.methods import Methods
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.ranking import training_for
from cohortsift.study.crossval.recipes import Ranker, Recipe
from cohortsift.study.crossval.runner import Runner
from cohortsift.study.methods import METHODS
from cohortsift.study.prepare.arguments import separate
from cohortsift.study.select import prepare_select

pytestmark = pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")

FROM_R = Path(__file__).parents[1] / "fixtures" / "from_r"
STACK = pd.read_csv(FROM_R / "imputations.csv", index_col=0)
POOLED = pd.read_csv(FROM_R / "pooled.csv").set_index("fit")
QUICK = {"folds": 2, "inner_folds": 2}


@pytest.mark.parametrize("outcome", ["ill", "score", "died"])
def test_a_stack_is_pooled_as_mice_pools_it(outcome, select):
    options = {"time": "days"} if outcome == "died" else {}
    data = STACK[[".imp", ".id", outcome, "marker", "ward", "age", *options.values()]]
    options |= {"force": ["marker", "ward"], "k": 2, "confounders": ["age"], "min_count": 1}
    run, theirs = select(data, outcome, **options | QUICK), POOLED.loc[outcome]
    table, low = run.tables["regression"], f"{run.record.kind.effect}_low"
    table = table.assign(low=table[low] if outcome == "score" else np.log(table[low]))
    for name in theirs.columns[1:]:
        assert list(table[name]) == pytest.approx(list(theirs[name]), rel=2e-3), name
    assert (run.record.data.people, run.record.regression.rows) == (90, 90)
    if outcome == "ill":
        ratio, n_terms, freedom, *_ = pd.read_csv(FROM_R / "pooled_together.csv").iloc[0]
        together = stats.f.sf(ratio, n_terms, min(freedom, 90 - 5))
        assert table["overall_p"][1] == pytest.approx(together, rel=1e-3)
        own, theirs = run.tables["associations"].iloc[0], POOLED.loc["alone"]
        found = np.log(own["odds_ratio_low"]), own["p"], own["missing_information"]
        assert found == pytest.approx(tuple(theirs[["low", "p", "missing_information"]]), rel=2e-3)


def test_a_derived_column_is_made_from_each_of_a_stacks_imputations(select):
    data = STACK[[".imp", ".id", "score", "marker", "age"]]
    run = select(data, "score", derive={"both": "marker + age / 10"}, force="both", k=1, **QUICK)
    copies = [each for number, each in data.groupby(".imp") if number]
    slopes = [np.polyfit(each["marker"] + each["age"] / 10, each["score"], 1)[0] for each in copies]
    assert run.tables["regression"]["estimate"][0] == pytest.approx(np.mean(slopes))


def test_the_back_pain_stack_gives_the_published_rules_values(shared, select):
    picks, folder = ["Pain", "Tampascale", "Function"], shared / "studies" / "back_pain"
    run = select(folder / "imputed.csv", "Chronic", force=picks, **QUICK)
    found = run.tables["regression"][["estimate", "standard_error"]].to_numpy()
    expected = [[0.4908, 0.2116], [0.1266, 0.0777], [-0.0674, 0.0528]]
    np.testing.assert_allclose(found, expected, atol=5e-5)
    assert (run.record.data.rows, run.record.data.candidates) == (159, 14)
    assert on_prediction(run.record).startswith("Imputing did not clearly improve prediction")
    p = run.tables["sensitivity"].query("analysis == 'complete cases'")["p"].to_numpy()
    crossing = [*np.array(picks)[(p < 0.05) != (run.tables["regression"]["p"] < 0.05)]]
    said = " ".join(each for each in section(run) if isinstance(each, str))
    assert f"alone, whether p is under 0.05 changes for {listing(crossing)}." in said
    text = Methods(run).text
    cited = [*dict.fromkeys(map(int, re.findall(r"\[(\d+)\]", text)))]
    assert cited == sorted(cited)
    assert "the counts of missing values may be too low" in text


def noise(n=120, n_columns=8, seed=0):
    """Simulated: a random outcome, and candidates that each lack two values in five."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, n_columns))).add_prefix("x")
    return data.mask(rng.random(data.shape) < 0.4).assign(ill=np.arange(n) % 2)


def prepared(data, **options):
    options = {"outcome": "ill", "wording": False, "repeats": 1, "imputations": 3} | QUICK | options
    in_memory, settings = separate(data, options)
    return prepare_select(settings, in_memory, 1, cs.Progress())


@pytest.mark.parametrize(
    ("method", "classifier"), [("guided", "guided"), ("top:r", "logistic"), ("top:r", "tree")]
)
def test_changing_the_test_rows_changes_no_other_prediction(method, classifier):
    study = prepared(noise())
    fold, rows = study.outer[0], study.data.rows
    recipe = Recipe(Ranker(METHODS[method], imputed=True), 3, classifier)

    def predictions(y=rows.outcome.y, dense=rows.table.dense):
        changed = replace(
            rows, outcome=replace(rows.outcome, y=y), table=replace(rows.table, dense=dense)
        )
        engine = Engine(replace(study.data, rows=changed), Runner(Cores(), cs.Progress()), True)
        engine.rank([recipe], [fold], "")
        return engine.fit([recipe], [fold], None, "")[recipe][0].test

    is_tested = np.isin(np.arange(len(rows.table)), fold.test)
    before, moved = predictions(), rows.table.dense.copy()
    moved[fold.test[1:]] += 3
    np.testing.assert_array_equal(predictions(rows.outcome.y ^ is_tested), before)
    np.testing.assert_array_equal(predictions(dense=moved)[0], before[0])
    assert not np.allclose(predictions(rows.outcome.y ^ ~is_tested), before)


def test_a_person_counts_once_in_a_folds_stack():
    data = noise().assign(sex=np.arange(120) // 7 % 2)
    study, ranker = (
        prepared(data, confounders=["sex"]),
        Ranker(METHODS["guided"], True, imputed=True),
    )
    engine, fold = Engine(study.data, Runner(Cores(), cs.Progress())), study.outer[0]
    stack = training_for(engine.data_for(fold, ranker), ranker, fold.train)
    assert not np.isnan(stack.table.dense).any()
    assert (len(stack.table), len(set(stack.groups))) == (180, 60)
    assert stack.weights.sum() == pytest.approx(60)
    plain = study.data.rows.take(fold.train).adjusted("balance").weights
    np.testing.assert_allclose(stack.adjusted("balance").weights.reshape(3, -1).sum(axis=0), plain)


def test_draws_are_measured_values_that_suit_the_persons_others():
    rng = np.random.default_rng(0)
    age = rng.normal(size=600)
    ward = np.array(["a", "b", "c"])[np.digitize(age, [-0.5, 0.5])]
    whole = pd.DataFrame({"age": age, "dose": (age + rng.normal(size=600)).round(1), "ward": ward})
    table = Table.of(whole.mask((rng.random((600, 3)) < 0.3) & [False, True, True]))
    found = impute(table, Continuous(rng.normal(size=600)), count=20, rounds=3, seed=[0]).draws
    assert np.isin(found["dose"].values, table.dense[:, 1]).all()
    errors = found["dose"].values - age[found["dose"].rows]
    assert (errors.mean(), errors.std()) == pytest.approx((0, 1), abs=0.12)
    assert (found["ward"].values == Table.of(whole).dense[found["ward"].rows, 2]).mean() > 0.9


def test_the_draws_vary_as_much_as_the_donors_are_in_doubt():
    # With nothing to go by, Rubin's variance of a mean must be that of the 100 measured values.
    values = np.random.default_rng(0).normal(size=(200, 1))
    values[100:] = np.nan
    drawn = impute(Table.of(values), Continuous(np.ones(200)), count=600, rounds=1, seed=[0])
    between = (drawn.draws["x0"].values.sum(axis=1) / 200).var()
    assert between + np.nanvar(values) / 200 == pytest.approx(np.nanvar(values) / 100, rel=0.1)


def test_the_sensitivity_analysis_shifts_the_imputed_values_by_half_an_sd(select):
    data = STACK[[".imp", ".id", "score", "marker"]]
    table = select(data, "score", k=1, **QUICK).tables["sensitivity"].set_index("analysis")
    original, *imputed = (each for _, each in data.groupby(".imp"))
    shift = original["marker"].isna().to_numpy() * original["marker"].std(ddof=0) / 2
    for analysis, sign in {"shifted up": 1, "shifted down": -1}.items():
        slopes = [
            np.polyfit(each["marker"] + sign * shift, each["score"], 1)[0] for each in imputed
        ]
        assert table.loc[analysis, "estimate"] == pytest.approx(np.mean(slopes))
    complete = np.polyfit(*original.dropna()[["marker", "score"]].to_numpy().T, 1)[0]
    assert table.loc["complete cases", "estimate"] == pytest.approx(complete)


@pytest.mark.slow
def test_a_wide_table_imputes_only_for_its_regression(select):
    run = select(noise(60, 450), imputations=3, k=2, **QUICK)
    entry = run.record.imputation
    assert (entry.picks_only, entry.in_folds, run.record.regression.rows) == (True, 0, 60)
    assert "imputations" in [each.code for each in run.record.checks]


def test_what_cannot_be_imputed_honestly_is_refused(compare, select):
    with pytest.raises(cs.InputError, match="nested tuning"):
        compare(noise(), imputations=3, tuning="flat")
    with pytest.raises(cs.InputError, match="already has 5"):
        select(STACK, "score", imputations=10)


@pytest.mark.slow
@pytest.mark.parametrize("stacked", [False, True])
def test_a_random_outcome_stays_at_chance(stacked, select):
    aurocs = []
    for seed in range(6):
        data, options = noise(200, seed=seed), {"imputations": 3}
        if stacked:  # Its imputations give the outcome away.
            copies = [data.T.fillna(data["ill"] * 5 + number).T for number in range(1, 4)]
            data, options = pd.concat([data, *copies], keys=range(4), names=[".imp"]), {}
            data = data.reset_index(0).reset_index(drop=True)
        run = select(data, method="guided", **options | QUICK)
        aurocs.append(run.performance["cross_validation"]["auroc"])
    assert np.mean(aurocs) == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
def test_imputing_removes_the_bias_of_complete_cases():
    tables = [tables_of("survival", 1500, seed) for seed in range(12)]
    imputed, complete = (np.mean([t[way]["estimate"] for t in tables], axis=0) for way in tables[0])
    assert list(imputed) == pytest.approx(list(EFFECTS.values()), rel=0.1)
    assert complete[-1] < 0.75 * EFFECTS["age"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["continuous", "ordinal", "classes", "survival"])
def test_every_kind_of_outcome_is_imputed(kind, patients_of, select):
    whole, options = patients_of(kind)
    data = whole.assign(marker=whole["marker"].where(np.arange(240) % 4 > 0))
    options |= {"method": "guided", "force": ["marker", "smoker"], "confounders": ["age"], "k": 2}
    ours, theirs = (
        select(each, "y", **options | QUICK, imputations=5).tables["regression"]
        for each in (data, whole)
    )
    assert ((ours["estimate"] - theirs["estimate"]).abs() < 1.5 * ours["standard_error"]).all()
    assert ours["missing_information"][0] > 0.05
