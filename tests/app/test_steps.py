"""The steps up to the run, through the framework's test client."""

import io
import json
import mimetypes
import re
import shlex
import threading

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.app.fields import OPTIONS, worded
from cohortsift.app.shortcut import shortcut_for
from cohortsift.app.steps import DEMOS
from cohortsift.sketches import OutcomeSketch


def roles(user):
    return {each.name: role for each, role in user.study.file_roles().items()}


def redcap(user, shared):
    folder = shared / "formats/redcap_longitudinal"
    names = ("arm.csv", "event.csv", "dictionary.csv", "data.csv")
    user.drop({name: folder / name for name in names})


def test_a_redcap_project_is_told_apart_and_ticked_by_form(user, shared):
    redcap(user, shared)
    assert roles(user) == {
        "data.csv": "data",
        "dictionary.csv": "codebook",
        "event.csv": "events",
        "arm.csv": "",
    }
    assert "A REDCap dictionary" in user.read(user.at("files"))
    book = pd.read_csv(shared / "formats/redcap_longitudinal/dictionary.csv")
    expected = set(book.iloc[:, 0][book.iloc[:, 1] == "baseline_data"])
    user.send("late", "", "add", "late?form=baseline_data")
    ticked = set(user.study.settings["exclude"])
    assert len(ticked) > 3
    assert ticked <= expected
    user.send("late", "", "remove", "late?form=baseline_data")
    assert "exclude" not in user.study.settings


def test_other_files_find_their_roles(user, people, shared):
    data, records = people(), cs.simulate_records(n_people=40).records
    user.drop(
        {
            "genes.csv": data[["patient_id"]].assign(score=range(200)),
            "people.csv": data,
            "later.csv": people(seed=1),
            "labs.csv": records["labs"],
            "protocol.pdf": b"%PDF-1.4",
            "empty.csv": b"",
            **{f"cad.{e}": shared / f"formats/plink_bed/cad.{e}" for e in ("bed", "bim", "fam")},
        }
    )
    assert {name: role for name, role in roles(user).items() if role} == {
        "people.csv": "data",
        "genes.csv": "join",
        "cad.bed": "join",
        "labs.csv": "records",
    }


def test_the_studys_file_can_be_edited_by_hand(user, people):
    user.drop({"ward.csv": people()})
    with (user.study.folder / "study.toml").open("a") as file:
        file.write('outcome = "ill"\nexpected = "None"\nhold-out = 0.2\n')
    assert "Ready to run" in user.read(user.at("checks"))
    assert {"concepts": False, "hold_out": 0.2}.items() <= user.study.options().items()


def test_a_workbook_can_be_its_own_codebook(user, people):
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        (data := people()).to_excel(book, sheet_name="Data", index=False)
        texts = pd.DataFrame({"name": data.columns, "label": "What of " + data.columns + "?"})
        texts.to_excel(book, sheet_name="Key", index=False)
    user.drop({"ward.xlsx": content.getvalue()})
    assert "What of sleep?" in user.read(user.at("variables"))


def test_a_wrong_file_is_named_and_can_be_replaced(user, people):
    user.drop({"scan.csv": b"\x00\x01\x02\xff" * 50})
    assert "Something must be put right" in (page := user.read(user.at("variables")))
    assert str(user.study.folder) not in page.partition("Where your data")[0]
    user.drop({"ward.csv": people()}, user.at("files"))
    user.send("scan.csv", "", "remove", "file")
    assert roles(user) == {"ward.csv": "data"}
    assert "200 rows" in user.read(user.at("files"))


def test_a_new_version_takes_the_role_and_overwrites_nothing(user, people):
    user.drop({"ward.csv": people()})
    user.drop({"ward.csv": people()}, user.at("files"))
    user.drop({"ward.csv": people(150)}, user.at("files"))
    assert roles(user) == {"ward.csv": "", "ward 2.csv": "data"}
    assert "150 rows" in user.read(user.at("files"))


def test_the_terminal_reads_what_was_corrected(user, people):
    user.drop({"ward.csv": (data := people())})
    user.send("type", "nominal", to="correction?column=noise0")
    user.send("text", "How bad is it?", to="correction?column=pain")
    user.send("cost", "4,50", to="correction?column=pain")
    assert user.send("cost", "dear", to="correction?column=pain").status_code == 422
    user.send("missing", "noise1=5", "add")
    for item in ("noise2", "noise3"):
        user.send("items", item, "add", "scale?scale=mood")
    user.send("reverse", "noise4", "add", "scale?scale=mood")
    assert "How bad is it? pain Measurement" in user.read(user.at("variables?q=BAD"))
    assert "3 items, 1 reversed" in user.read(user.at("scale?scale=mood"))
    assert 'value="4,50"' in user.ask(user.at("costs")).text

    cohort = cs.inspect(study=user.study.folder / "study.toml").cohort
    assert (cohort.variable("noise0").kind, cohort.wording["pain"]) == ("nominal", "How bad is it?")
    assert cohort.prices["pain"].cost == "4,50"
    assert cohort.data["noise1"].isna().sum() == (data["noise1"] == 5).sum()
    assert list(cohort.data["mood"]) == list(data["noise2"] + data["noise3"] + 6 - data["noise4"])
    assert user.study.files()[0].read_text() == data.to_csv(index=False)


def test_costs_that_are_typed_in_answer_a_budgets_stop(user, people):
    user.drop({"ward.csv": people(n_noise=0)})
    user.send("cost", "2", to="correction?column=pain")
    user.choose(outcome="ill", budget=3)
    assert "What do these variables cost?" in user.read(user.at("checks"))
    for column in ("sleep", "site"):
        user.send("cost", "1", to=f"correction?column={column}")
    assert "Ready to run" in user.read(user.at("checks"))


def test_unticking_one_of_a_pattern_keeps_the_rest(user, people):
    user.drop({"ward.csv": people(n_noise=3)})
    user.send("exclude", "noise*", "add")
    user.send("late", "noise1", "remove", "late")
    assert user.study.settings["exclude"] == ["noise0", "noise2"]


def test_the_outcome_is_counted_and_a_new_one_starts_afresh(user, people):
    user.drop({"ward.csv": (data := people())})
    user.choose(outcome="pain", kind="binary")
    assert "Say who is a case" in user.read(user.at("question"))
    user.choose(case=">=55")
    counts = f"{(data['pain'] >= 55).sum()} cases and {(data['pain'] < 55).sum()} controls"
    assert counts in user.read(user.at("question"))
    user.choose(outcome="ill")
    assert user.study.settings == {"data": "data/ward.csv", "outcome": "ill"}


def test_the_survival_curve_is_kaplan_and_meiers():
    data = pd.DataFrame({"days": [1, 2, 3, 4, 5], "died": [1, 0, 1, 0, 1], "x": [3, 1, 4, 1, 5]})
    curve = OutcomeSketch.of(cs.read_cohort(data), outcome="died", time="days").curve
    free = [4 / 5, 4 / 5, 4 / 5 * 2 / 3, 4 / 5 * 2 / 3, 0]
    assert np.allclose(curve, np.column_stack([data["days"], 1 - np.array(free)]))


def test_each_stop_is_answered_by_a_button_and_can_be_taken_back(user, people):
    data = people().assign(treated=lambda each: each["ill"])
    data.loc[:14, "noise0"] = 99
    user.drop({"ward.csv": data})
    user.choose(outcome="ill")
    page = user.read(user.at("checks"))
    assert "2 questions before the run" in page
    assert "--" not in page.partition("The same in a terminal")[0]
    user.press("checks", "It would not be known before the outcome")
    user.press("checks", "They are real values")
    assert "Ready to run" in user.read(user.at("checks"))
    assert not cs.inspect(study=user.study.folder / "study.toml", wording=False).stops
    user.send("as_is", "missing-codes:noise0", "remove")
    assert "Do these values stand for no answer?" in user.read(user.at("checks"))


def test_a_message_that_names_a_flag_brings_its_field(user, shared):
    redcap(user, shared)
    user.choose(outcome="pmq1")
    page = user.ask(user.at("checks")).text
    assert "--predictor-event" not in page
    assert 'name="predictor_event" value="enrollment"' in page
    flags = " ".join(each.flag for each in OPTIONS.values())
    assert not re.search(r"(?<!\w)-[-k]", worded(flags))
    assert worded("Use `plink --pca --region`.") == "Use `plink --pca --region`."


@pytest.mark.parametrize(
    ("name", "value"),
    [("k", "0"), ("folds", "many"), ("data", "other.csv"), ("out", "elsewhere"), ("nothing", "1")],
)
def test_a_refused_change_leaves_the_study_as_it_was(user, people, name, value):
    user.drop({"ward.csv": people()})
    refusals = [user.send(name, value), user.send("remedy", json.dumps({"seed": 1, name: value}))]
    assert [each.status_code for each in refusals] == [422, 422]
    assert "--" not in refusals[0].text
    assert user.study.settings == {"data": "data/ward.csv"}


def test_changes_from_two_tabs_add_up_and_outlast_a_restart(user, user_in, people):
    user.drop({"ward.csv": people()})
    names = [f"noise{n}" for n in range(6)]
    tabs = [threading.Thread(target=user.send, args=["confounders", n, "add"]) for n in names]
    for step in (threading.Thread.start, threading.Thread.join):
        for tab in tabs:
            step(tab)
    user.choose(outcome="ill")
    again = user_in(user.desk.shelf.root)
    assert again.desk.key != user.desk.key
    page = again.ask(user.at("question")).text
    assert sorted(re.findall(r'aria-label="Remove (noise\d)"', page)) == names


def test_a_slow_reading_does_not_hold_the_page(user, people, monkeypatch):
    may_end, read = threading.Event(), cs.read_cohort
    monkeypatch.setattr(
        "cohortsift.app.looks.read_cohort", lambda *a, **k: may_end.wait() and read(*a, **k)
    )
    user.desk.patience = 0
    assert user.drop({"ward.csv": people()}).status_code == 202
    may_end.set()
    user.desk.patience = 600
    assert "200 rows" in user.read(user.at("files"))


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.slow] * (n != "survival")) for n in DEMOS]
)
def test_a_demo_is_ready_to_run(user, name):
    user.ask(f"demos/{name}", "POST")
    assert "Simulated" in user.read(user.at("files"))
    assert "variables" in user.read(user.at("variables"))
    assert "rows in all" in user.read(user.at("question"))
    assert "Ready to run" in user.read(user.at("checks"))


def test_a_shortcut_keeps_an_awkward_path_whole(user, tmp_path, monkeypatch):
    words = ["/opt/my python", "--folder", "a 'b' $c 5%"]
    assert shlex.split(shortcut_for("darwin", words)[1].splitlines()[1]) == ["exec", *words]
    quoted = '"/opt/my python" "--folder" "a \'b\' {}c 5%%"'
    assert f"\r\n{quoted.format('$')} || pause\r\n" in shortcut_for("win32", words)[1]
    assert "\nExec=" + quoted.format(r"\\$") + "\n" in shortcut_for("linux", words)[1]
    monkeypatch.setattr("cohortsift.app.shortcut.user_desktop_path", lambda: tmp_path)
    assert "is on your desktop" in user.ask("shortcut", "POST").text
    [made] = tmp_path.glob("cohortsift.*")
    assert user.desk.shelf.root.name in made.read_text()


def test_each_corrected_version_takes_over_from_the_last(user, people):
    user.drop({"ward.csv": people()})
    for n_rows in (150, 140, 200):
        user.drop({"ward.csv": people(n_rows)}, user.at("files"))
        assert f"{n_rows} rows" in user.read(user.at("files"))
    assert "ward 3.csv Not used" in user.read(user.at("files"))


def test_a_scale_is_ticked_at_once_turned_round_and_shortened(user, shared):
    user.drop({"state.csv.gz": shared / "studies/state_anxiety/data.csv.gz"})
    user.send("found", "", "add", "scale?scale=ed&q=worr")
    user.send("found", "", "add", "scale?scale=anxiety")
    user.press("scale?scale=anxiety", '"anxiety" should rise with "tense"')
    page = user.read(user.at("scale?scale=anxiety"))
    assert "20 items, 10 reversed 0.91 Cronbach’s alpha The mean total is 39.6" in page
    assert user.study.settings["scales"]["ed"]["items"] == ["worrying", "worried"]
    user.choose(outcome="anxiety")
    assert 'name="include" value="anxiety"' in user.ask(user.at("question")).text
    assert "Prorate from 16 answers (80%)" in page
    user.press("checks", "Find a short form")
    user.press("checks", "A clinic could ask 6")
    assert "It keeps up to 6 variables" in user.read(user.at("checks"))


def test_an_unfinished_scale_leads_back_to_its_page(user, people):
    user.drop({"ward.csv": people(n_noise=0)})
    assert "already a variable &#34;pain&#34;" in user.ask(user.at("scale?scale=Pain")).text
    user.send("items", "pain", "add", "scale?scale=mood")
    user.choose(outcome="ill")
    page = user.read(user.at("checks"))
    assert "Change or remove “mood”" in page
    assert "scales." not in page


def test_a_variable_is_computed_and_can_be_the_outcome(user, people):
    user.drop({"ward.csv": (data := people(n_noise=0))})
    user.send("formula", "pian >= 55", to="computed?as=bad")
    assert 'Did you mean "pain"' in user.read(user.at("computed?as=bad"))
    user.send("formula", "pain >= 55", to="computed?as=bad")
    assert f"1 {(n := (data['pain'] >= 55).sum())} Missing" in user.read(user.at("computed?as=bad"))
    user.choose(outcome="bad")
    assert user.send("formula", "pain >=", to="computed?as=bad").status_code == 422
    assert f"{n} cases" in user.read(user.at("question"))
    user.send("formula", "", to="computed?as=bad")
    assert "Change the question" in user.read(user.at("checks"))


def test_a_measurement_cannot_be_given_two_answers(user, people):
    user.drop({"ward.csv": people(n_noise=0)})
    assert user.send("type", "binary", to="correction?column=pain").status_code == 422
    assert user.send("type", "binary", to="correction?column=ill").status_code == 204


def test_the_script_is_a_script_whatever_the_system_calls_it(user_in, tmp_path):
    mimetypes.add_type("text/plain", ".js")
    with user_in(tmp_path).ask("static/app.js") as response:
        assert response.mimetype == "text/javascript"
