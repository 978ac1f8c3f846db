"""The page, the terminal and the methods agree with each other, and with what was fitted."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.markers import TICKLEFT

import cohortsift as cs
from benchmarks.awkward import untrue_methods
from cohortsift.appraisal.breakdown import Sites, SiteSummary
from cohortsift.report import figures, notebook_html
from cohortsift.report.contents import sections
from cohortsift.report.figures.canvas import Plate
from cohortsift.report.figures.flowchart import flow_of_rows
from cohortsift.report.phrases import on_wording
from cohortsift.report.sections.associations import linked
from cohortsift.report.sections.methods import Methods
from cohortsift.report.sections.overview import Track, picks
from cohortsift.report.views import as_shown, measured
from cohortsift.selection.resampling import Resampled
from cohortsift.stats.intervals import Estimate
from cohortsift.study.conclude.cohort_table import cohort_table

pytestmark = pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")
N = 400
QUICK = {"folds": 2, "inner_folds": 2, "repeats": 1, "bootstraps": 0, "jobs": 1, "wording": False}
PAINS = ["Typical angina", "Atypical angina", "Not angina at all", "No symptoms"]


def letters(texts):
    return [[1 + text.count(each) for each in "aeinost"] for text in texts]


@pytest.fixture(scope="module")
def people():
    """Simulated: y follows a skewed marker, a U in the pulse, and the kind of pain."""
    rng = np.random.default_rng(0)
    log_marker, pulse, age = rng.normal(size=(3, N))
    data = pd.DataFrame(
        {"marker": np.exp(log_marker), "pulse": 70 + 9 * pulse, "age": 60 + 9 * age}
    )
    data["pain"] = rng.choice(PAINS, N)
    data["y"] = 50 + 2 * log_marker + 2 * pulse**2 + age + 4 * (data["pain"] == PAINS[0])
    return data.assign(y=data["y"] + rng.normal(size=N)).round(2)


@pytest.fixture(scope="module")
def shaped(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shaped")
    lines = people.to_csv(index=False).splitlines()
    lines[5:5] = [",,,,"] * 3
    (folder / "data.csv").write_text("\n".join([*lines, ",,,,", ",,,,"]))
    (folder / "book.csv").write_text("name,text\ny,Stable dose (mg a week)\nage,Age in years\n")
    options = {"codebook": folder / "book.csv", "wording": True, "encoder": letters, "force": "age"}
    return cs.select(folder / "data.csv", "y", k=4, **QUICK | options)


def with_record(run, **entries):
    return replace(run, record=run.record.model_copy(update=entries))


def test_the_methods_name_the_variables_that_were_shaped_and_no_idle_step(shaped):
    text = Methods(shaped).text
    assert 'we transformed "marker" towards normal ranks' in text
    assert 'We fitted a curve for "pulse", as' in text
    # Four variables are too few to learn how far to trust their wording.
    assert shaped.record.encoder
    assert not any(each in text for each in ("likeness", "missing values"))
    assert untrue_methods(shaped) == []


def test_with_competing_events_the_regressions_are_named_as_fine_and_grays(people):
    rng = np.random.default_rng(0)
    data = people[["age", "pain"]].assign(days=rng.integers(1, 900, N), end=rng.integers(0, 3, N))
    text = Methods(cs.select(data, "end", case=1, competing=2, time="days", **QUICK)).text
    assert "Cox regression, as" not in text
    assert "one unpenalised Fine and Gray regression" in text
    assert "subdistribution hazard ratio" in text


def test_the_methods_tell_of_filling_and_end_with_the_cautions(people):
    data = people[["age", "pain", "y"]].head(40).assign(age=people["age"].mask(people.index < 8))
    run = cs.select(data, "y", method="all", **QUICK)
    text = Methods(run).text
    assert "In the model, missing" in text
    assert not any(each in text for each in ("normal ranks", "Bayes factor", "selection, "))
    assert text.index("There are only 40 people") > text.index("with random seed")
    assert untrue_methods(run) == []


def test_the_sweep_sees_methods_that_say_too_much_or_too_little(shaped, monkeypatch):
    monkeypatch.setattr(Methods, "_shapes", lambda self: ["Selection drew on the likeness."])
    run = with_record(shaped, checks=[cs.Check("chance", "caution", "Mind this.")])
    monkeypatch.setattr(Methods, "_cautions", lambda self: [])
    assert untrue_methods(run) == [
        'The methods wrongly say "drew on the likeness"',
        'The methods omit "normal ranks"',
        'The methods omit "Bayes factor"',
        'The methods do not end with "Mind this."',
    ]


def test_column_names_are_not_called_wording(people):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(N, 8)))
    data = people.join(
        noise.set_axis(["sat", "sun", "rain", "tea", "iron", "salt", "noon", "east"], axis=1)
    )
    run = cs.select(data, "y", k=2, **QUICK | {"wording": True, "encoder": letters})
    assert "wording" in run.record.wording.trust
    assert "columns' names" in on_wording(run.record)
    assert "trust" not in on_wording(run.record)
    assert "each variable's column name" in Methods(run).text
    assert "Wording" not in sections(run)


def test_blank_rows_among_the_people_are_in_the_flow_and_the_methods(shaped):
    assert [step.text for step in flow_of_rows(shaped)[:2]] == [
        "403 rows read",
        "3 rows with no answer at all",
    ]
    assert "We excluded 3 rows with no answer at all." in Methods(shaped).text


def test_a_blank_row_after_everyone_is_only_spacing(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n" + "".join(f"{at},{at % 3}\n,\n" for at in range(9)))
    assert not cs.read_cohort(tmp_path / "data.csv").rows_left_out


def test_titles_use_the_wording_and_results_carry_the_unit(shaped):
    record = shaped.record
    assert record.title == "Predicting “Stable dose (mg a week)”"
    assert record.definition == "The outcome is y, in mg a week."
    assert " mg a week, SD " in record.in_words(record.data)
    table = next(each for each in sections(shaped)["Associations"] if hasattr(each, "cells"))
    assert "Difference (mg a week)" in table.cells
    assert table.cells.set_index("Variable").loc["Age in years", "For"] == "1 year"
    unworded = record.outcome.model_copy(update={"wording": [], "name": "weekly_dose"})
    assert with_record(shaped, outcome=unworded).record.title == "Predicting weekly dose"


@pytest.mark.parametrize(
    ("unit", "horizons", "parts"),
    [
        ("days", [1826, 365, 90, 1000], ["5 years", "1 year", "90 days", "1,000 days"]),
        ("days", [1825, 1826], ["1,825 days", "1,826 days"]),
        ("months", [60, 18, 12], ["5 years", "18 months", "12 months"]),
        ("hours", [730], ["730 hours"]),
    ],
)
def test_a_horizon_reads_as_years_where_it_is_whole_years(shaped, unit, horizons, parts):
    outcome = shaped.record.outcome.model_copy(update={"time_unit": unit, "horizons": horizons})
    assert with_record(shaped, outcome=outcome).record.parts == parts


def test_a_survival_figure_counts_in_years_and_names_its_horizon(people):
    days = (np.random.default_rng(0).exponential(2e4, N) / (people["y"] - 40)).clip(1, 2400).round()
    data = people[["marker", "pulse"]].assign(days=days, died=1 * (days < 2400))
    run = cs.select(data, "died", time="days", horizon=1826, k=1, **QUICK)
    assert run.record.definition.endswith("Risks are by 5 years (1,826 days).")
    ax = figures.kaplan_meier(run, Figure().gca())
    years = np.array([float(each.get_text()) for each in ax.get_xticklabels()])
    assert (ax.get_xlabel(), list(years)) == ("Years", [0, 2, 4, 6])
    np.testing.assert_allclose(ax.get_xticks(), years * 365.25, atol=1)
    at_two_years = [each for each in ax.texts if each.xy[0] == ax.get_xticks()[1]]
    assert sum(int(each.get_text()) for each in at_two_years) == (days > 730).sum()
    for draw in (figures.roc, figures.calibration, figures.decision_curve):
        ax = draw(run, Figure().gca())
        assert "by 5 years" in ax.get_xlabel() + ax.get_ylabel()


def test_a_forced_variable_is_not_said_to_be_always_picked(shaped):
    table = shaped.selected.assign(frequency=1.0, stand_ins=None)
    run = replace(shaped, tables=shaped.tables | {"selected": table})
    assert [each["variable"] for each in picks(run) if each["forced"]] == ["age"]
    assert notebook_html(run).count("100%") == 3


def test_a_pick_never_stands_in_for_another(shaped, people):
    rows = [("age", "age", 1), ("age", "pulse", 0.9), ("marker", "marker", 1)]
    rows += [("marker", "far", 0.15), ("pulse", "pulse", 1), ("pulse", "twin", 0.9)]
    groups = pd.DataFrame(rows, columns=["pick", "variable", "r2"])
    run = replace(
        shaped, tables=shaped.tables | {"groups": groups.assign(wording=None, probability=0.5)}
    )
    assert {name: list(each["variable"]) for name, each in linked(run).items()} == {
        "pulse": ["twin"]
    }
    assert list(sections(run)["Associations"][2].cells["Variable"]) == ["pulse", "twin"]
    twins = cs.cohort.Table.of(people[["age"]].assign(twin=people["age"] + people["marker"]))
    in_turn = Resampled.of_picks(twins, [[0], [1]])
    assert list(in_turn.stand_ins([0])["stand_ins"]) == [["twin"]]
    assert list(in_turn.stand_ins([0, 1])["stand_ins"]) == [[], []]


def test_unordered_answers_are_whole_words_apart_and_the_axis_holds_every_effect(shaped):
    ax = figures.effects(shaped, Plate().add_axes((0, 0, 1, 1)))
    ax.figure.draw_without_rendering()
    lines = {line.get_gid(): line for line in ax.lines if line.get_gid()}
    styles = {name: line.get_linestyle() for name, line in lines.items()}
    assert styles == {"age": "-", "marker": "-", "pulse": "-", "pain": "None"}
    boxes = {" ".join(each.get_text().split()): each.get_window_extent() for each in ax.texts}
    assert not any(boxes[a].overlaps(boxes[b]) for a, b in combinations(PAINS, 2))
    ticks = next(line.get_ydata() for line in ax.lines if line.get_marker() == TICKLEFT)
    assert shaped.tables["effects"]["effect"].between(ticks[0], ticks[-1]).all()


def test_an_interval_that_leaves_a_forest_or_has_no_end_has_an_arrow(shaped):
    slopes = [(1, 0.9, 1.1), (1.1, 1, 1.2), (0.9, 0.8, 1), (1, -30, 1.1), (1.2, 1, np.nan)]
    table = pd.DataFrame(
        slopes, columns=[f"calibration_slope{end}" for end in ("", "_low", "_high")]
    )
    summary = SiteSummary(mean=(1, 0.9, 1.1), prediction_interval=(0.8, 40), sites=5)
    sites = Sites(column="site", sites=5, summary={"calibration_slope": summary}, sentence="")
    tables = {"sites": table.assign(site=[*"abcde"], note=None)}
    ax = figures.sites(replace(with_record(shaped, sites=sites), tables=tables), Figure().gca())
    arrows = [
        (line.get_marker(), *line.get_ydata()) for line in ax.lines if line.get_marker() in "<>"
    ]
    assert arrows == [("<", 3), (">", 4), (">", 6.5)]
    assert {"1.20 (1.00 or more)", "0.80 to 40.00"} <= {each.get_text() for each in ax.texts}


def test_the_first_screens_track_has_arrows_too():
    assert Track.of(Estimate(0.7, 0.5, 1), 0.5) == (50, 16.7, 100, [])
    assert Track.of(Estimate(0.7, 0.34, 0.94), 0.5) == (50, 0, 90, ["low"])
    assert Track.of(Estimate(0.4, 0.1, np.nan), 0) == (50, 25, 100, ["high"])


def test_a_scale_of_many_named_answers_is_counted_and_not_averaged(tmp_path):
    choices = " | ".join(f"{at}, {at + 1}0 to {at + 1}9 years" for at in range(9))
    (tmp_path / "book.csv").write_text(f'name,text,type,choices\nage,Age,ordinal,"{choices}"\n')
    data = pd.DataFrame({"age": np.arange(90) % 9, "pain": np.arange(90) % 10})
    cohort = cs.read_cohort(data, codebook=tmp_path / "book.csv")
    table = cohort_table(cohort, {"all": np.ones(90, bool)}, ["age", "pain"], 5)
    assert list(table["level"].iloc[[0, -2, -1]]) == [
        "10 to 19 years",
        "90 to 99 years",
        "Mean (SD)",
    ]


def test_only_a_figure_that_rests_on_few_people_is_withheld_and_then_no_plot_has_it(people):
    data = people.assign(y=1 * (people["y"] > people["y"].median()), trace=0.0)
    data.loc[data.index[data["y"] == 1][:3], "pain"] = "Referred"
    data.loc[data.index[data["y"] == 0][:9], "pain"] = "Referred"
    data.loc[data.index[data["y"] == 1][3:12], "trace"] = np.arange(9) + 0.5
    data.loc[:1, "trace"] = np.nan
    run = cs.select(data, "y", k=3, force=["pain", "trace"], linear=True, **QUICK)
    assert run.masking.names == {"pain", "trace"}
    cells = sections(run)["Associations"][1].cells.set_index("Variable")["Odds ratio"]
    assert (cells["pain"][0].isdigit(), cells["trace"]) == (True, "withheld")
    scarce = run.tables["associations"].assign(fewest=lambda table: table["fewest"].clip(upper=12))
    shown = as_shown(replace(run, tables=run.tables | {"associations": scarce}))
    assert list(shown.loc[shown["is_withheld"], "variable"]) == ["trace"]  # Table 1 has the 12.
    assert set(measured(run)["variable"]) == {"marker", "pulse", "age"}
    stored = run.tables["associations"].set_index("variable").loc["trace"]
    assert stored[["rows", "odds_ratio", "p", "minus_log10_p", "conditional_p"]].isna().all()
    answers = run.tables["associations_by_answer"].query("variable == 'pain'").set_index("per")
    assert list(answers["odds_ratio"].isna()) == list(answers.index.str.contains("Referred"))
    evidence = run.tables["evidence"].set_index("variable")["association"]
    assert list(evidence.index[evidence == evidence.round(1)]) == ["pain", "trace"]


def test_no_stored_frequency_gives_a_masked_count_back(shaped):
    masking = replace(shaped.masking, names=frozenset("abcd"), step=0.02)
    counts = np.arange(1, 5)
    table = pd.DataFrame({"variable": [*"abcd"], "rows": 500 - counts, "fewest": counts})
    table["frequency"] = table["frequency_in_controls"] = (100 + counts) / 1000
    table["call_rate"], table["hardy_weinberg_p"] = 1 - counts / 500, counts / 5
    table.loc[4] = ["other", 500, 150, 0.123, 0.123, 1, 0.5]
    stored = masking.associations(table, 5)
    assert len(stored[:4].drop(columns="variable").drop_duplicates()) == 1
    assert list(stored.loc[4]) == list(table.loc[4])
