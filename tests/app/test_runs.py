"""A run, what follows it, and who may see what."""

import html
import io
import json
import os
import re
import shlex
import shutil
import zipfile
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.app.rehearsal import rehearse
from cohortsift.app.runner import Runner
from cohortsift.report import write_report
from cohortsift.wording.loading import _named

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def made(user_in, people, tmp_path_factory):
    """One study, run by a real worker."""
    user = user_in(tmp_path_factory.mktemp("studies"), Runner())
    user.drop({"ward.csv": people(120, n_noise=2)})
    user.choose(outcome="ill", k=2)
    user.send("text", SCRIPT, to="correction?column=pain")
    user.send("type", "nominal", to="correction?column=noise0")
    user.hurry()
    user.ask(user.at("run"), "POST")
    assert user.desk.runner.jobs["ward"].is_settled.wait(600)
    user.saved_at_once = user.ask(f"{user.ask(user.at('run')).request.path}/run.zip").data
    user.desk.runner.close()
    return user


@pytest.fixture
def ran(made, user_in, tmp_path):
    """A copy of it, and the address of its results."""
    shutil.copytree(made.desk.shelf.root, tmp_path / "studies")
    stored = tmp_path / "studies/ward/runs/1/study.toml"
    old, new = (json.dumps(str(p))[1:-1] for p in (made.desk.shelf.root, tmp_path / "studies"))
    stored.write_text(stored.read_text().replace(old, new))
    user = user_in(tmp_path / "studies")
    user.study = user.desk.shelf.study("ward")
    return user, user.ask("studies/ward/run").request.path


def command_in(page, out):
    words = shlex.split(html.unescape(re.search("<code>cohortsift (.*)</code>", page.text)[1]))
    return [*words[:-1], out]


def frame_of(user, address):
    return re.search(r'<iframe src="([^"]*)"', user.ask(address).text)[1]


@pytest.mark.parametrize("page", ["checks", pytest.param("next", marks=pytest.mark.slow)])
def test_the_command_that_is_shown_gives_the_same_run(ran, command, no_report, page):
    user, address = ran
    shown = user.ask(user.at(page) if page == "checks" else f"{address}?show=next")
    out = user.desk.shelf.root / "typed"
    assert command(*command_in(shown, out), "--jobs", 1).status == 0
    ours, theirs = cs.load_run(user.study.runs()[0]), cs.load_run(out)
    assert ours.performance == theirs.performance
    pd.testing.assert_frame_equal(ours.selected, theirs.selected)
    assert SCRIPT in set(ours.selected["wording"])
    assert "typed Predicting ill" in user.read("")
    assert "different settings" not in user.read(address)


def test_the_pngs_follow_the_report_and_a_download_waits_for_them(made, ran):
    saved, folder = zipfile.ZipFile(io.BytesIO(made.saved_at_once)), ran[0].study.runs()[0]
    assert sorted(saved.namelist()) == sorted(cs.load_run(folder).record.files)
    write_report(folder)
    for name in ("figures/roc.png", "figures/effects.png", "report.html"):
        assert saved.read(name) == (folder / name).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("is_wanted", [False, True])
def test_a_rehearsal_gives_way_leaves_nothing_and_downloads_nothing(
    is_wanted, monkeypatch, tmp_path
):
    drawn = []
    monkeypatch.setattr("cohortsift.report.write_report", lambda folder, **_: drawn.append(folder))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "none"))
    monkeypatch.setattr("cohortsift.wording.hub.fetch", pytest.fail)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    rehearse(lambda: is_wanted)
    assert len(drawn) == (not is_wanted)
    assert not list(tmp_path.iterdir())


def test_a_rehearsal_that_fails_leaves_its_process_to_the_run(monkeypatch):
    broken = Mock(side_effect=ImportError("DLL load failed while importing onnxruntime"))
    monkeypatch.setattr("cohortsift.app.rehearsal.preload_default", broken)
    rehearse(lambda: False)
    broken.assert_called_once()


def test_a_run_whose_process_was_killed_before_its_pngs_opens_and_gets_them_again(ran):
    user, address = ran
    for png in (pngs := list((folder := user.study.runs()[0]).glob("figures/*.png"))):
        png.unlink()
    with cs.checks.collecting() as found:
        cs.load_run(folder)
    assert not [each for each in found if "png" in each.message]
    assert (
        "report.html" in zipfile.ZipFile(io.BytesIO(user.ask(f"{address}/run.zip").data)).namelist()
    )
    cs.load_run(folder).save(folder)
    assert pngs and all(map(Path.is_file, pngs))


@pytest.mark.parametrize("stored", ["format_1/select", "format_2/select", "format_3/survival"])
def test_a_run_from_elsewhere_opens_and_only_its_own_files_are_deleted(user, stored):
    folder = user.desk.shelf.root / "theirs"
    shutil.copytree(Path(__file__).parents[1] / "fixtures" / stored, folder)
    stored = (folder / "study.toml").read_text("utf-8")
    (folder / "study.toml").write_text(f'data = "../../gone.csv"\n{stored}', "utf-8")
    (folder / "mine.csv").write_text("id\n1\n")
    address = re.search(r'href="([^"]*/runs/\w+)"', user.ask("").text)[1]
    page = user.read(f"{address}?show=files")
    assert "selected.csv" in page
    assert "mine.csv" not in page
    assert "Missing" in user.ask(f"{address}/copy", "POST").text
    user.ask(f"{address}/delete", "POST")
    assert [each.name for each in folder.iterdir()] == ["mine.csv"]


def test_a_second_setting_is_said_to_flatter_and_a_stop_leaves_both_whole(ran, no_report):
    user, first = ran
    user.choose(k=1)
    assert "Your choices have changed" in user.read(first)
    assert user.run() != first
    assert "2 different settings have been tried" in user.read(first)
    user.choose(budget=3)
    assert user.run().endswith("/run")
    page = user.read(user.at("run"))
    assert "“Budget” needs the cost" in page
    assert "Enter the costs" in page
    assert [len(cs.load_run(each).selected) for each in user.study.runs()] == [2, 1]


def test_with_no_network_it_goes_on_without_wording(ran, no_report, monkeypatch, tmp_path):
    def fail(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.model_info", fail)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "none"))
    _named.cache_clear()
    user, _ = ran
    user.choose(wording="true")
    assert "Ready to run" in user.read(user.at("checks"))
    assert "did without the questions’ wording" in user.read(user.run())
    assert not cs.load_run(user.study.runs()[-1]).settings.wording


def test_new_patients_get_the_commands_scores(ran, people, command, tmp_path):
    user, address = ran
    user.ask(f"{address}/predict", "POST")
    user.drop({"new.csv": people(12, 1, n_noise=2).drop(columns="ill")}, user.at("files"))
    assert "12 rows of new.csv, scored" in user.read(user.run())
    assert command(*command_in(user.ask(user.at("scores")), tmp_path / "typed.csv")).status == 0
    assert user.ask(user.at("scores?save")).data == (tmp_path / "typed.csv").read_bytes()
    user.ask(user.at("delete/data"), "POST")
    assert user.ask(user.at("scores")).status_code == 404


def test_a_model_is_validated_and_updated(ran, people, no_report):
    user, address = ran
    user.ask(f"{address}/validate", "POST")
    user.drop({"new.csv": (new := people(120, 1, n_noise=2))}, user.at("files"))
    user.choose(update="intercept")
    user.hurry()
    assert "Should the model be updated" in user.read(user.at("question"))
    user.run()
    ours = cs.load_run(user.study.runs()[0])
    theirs = cs.validate(user.desk.shelf.root / "ward/runs/1", new, jobs=1)
    assert ours.performance["external"]["auroc"] == theirs.performance["external"]["auroc"]
    assert ours.record.validation.update.step == "intercept"


@pytest.mark.slow
def test_a_formula_among_the_files_begins_a_validation(user, people, no_report):
    formula = b'kind = "binary"\nscore = "(pain - 50) / 6"\n'
    user.drop({"ward.csv": people(), "published.toml": formula})
    user.choose(outcome="ill")
    user.hurry()
    assert "/runs/" in user.run()
    assert cs.load_run(user.study.runs()[0]).record.command == "validate"


@pytest.mark.slow
def test_a_comparison_starts_from_the_run(ran, no_report):
    user, address = ran
    assert "Which ways of selecting?" in user.ask(f"{address}/compare", "POST").text
    user.choose(classifiers="logistic")
    user.send("methods", "lasso", "remove")
    user.hurry()
    user.run()
    assert {"guided", "top:r"} <= set(cs.load_run(user.study.runs()[0]).results["method"])


def test_the_copy_of_the_data_can_be_deleted_and_added_again(ran, people):
    user, address = ran
    root = user.desk.shelf.root

    def holders():
        return [p for p in root.rglob("*") if p.is_file() and b"P0-17" in p.read_bytes()]

    assert holders() == [root / "ward/data/ward.csv"]
    assert str(root / "ward/data") in user.read(user.at("files"))
    user.ask(user.at("delete/data"), "POST")
    assert not holders()
    assert user.ask(frame_of(user, address)).status_code == 200
    user.drop({"ward.csv": people(120, n_noise=2)}, user.at("files"))
    assert "Ready to run" in user.read(user.at("checks"))
    user.ask(user.at("copy"), "POST")
    user.ask("studies/ward/delete/study", "POST")
    assert holders() == [root / "ward 2/data/ward.csv"]
    assert "Ready to run" in user.read(user.at("checks"))


def test_every_address_needs_the_key_the_host_and_the_origin(ran):
    user, address = ran
    values = {"name": "ward", "run_id": address.rpartition("/")[2], "filename": "app.css"}
    values |= {"view": "costs", "example": "pain", "what": "study", "action": "copy"}
    values["ticket"] = user.desk.ticket_for(values["run_id"])
    for rule in user.client.application.url_map.iter_rules():
        path = re.sub(r"<(?:[^>]*:)?(\w+)>", lambda found: values[found[1]], rule.rule)
        method = "POST" if "POST" in rule.methods else "GET"
        refusals = [
            user.ask(re.sub(r"/[0-9a-f]{40}/", f"/{'0' * 40}/", path), method),
            user.ask(re.sub(r"/[0-9a-f]{40}/", "/", path), method),
            user.ask(path, method, base_url="http://elsewhere.invalid:8123"),
            user.ask(path, method, headers={"Origin": "http://127.0.0.1:8124"}),
            user.ask(path, method, headers={"Origin": "null"}),
        ]
        assert [each.status_code for each in refusals] == [403] * 5, path
        assert all(user.desk.key not in f"{each.headers}{each.text}" for each in refusals)
    assert user.study.runs()
    assert "Set-Cookie" not in user.ask("").headers


def test_a_runs_pages_reach_only_that_runs_files(ran, tmp_path):
    user, address = ran
    frame, run = frame_of(user, address), user.study.runs()[0]
    report, beside = user.ask(frame), frame.rpartition("/")[0]
    assert user.desk.key not in frame
    assert user.ask(address).headers["Referrer-Policy"] == "strict-origin"
    assert re.match("sandbox (?!.*same-origin)", report.headers["Content-Security-Policy"])
    alone = user.ask(frame, headers={"Sec-Fetch-Dest": "document"})
    assert alone.headers["Content-Disposition"].startswith("attachment")
    assert user.ask(f"/{frame.split('/')[2]}/").status_code == 403

    (tmp_path / "outside.txt").write_text("SECRET")
    names = ["../../data/ward.csv", "../../../../outside.txt", str(tmp_path / "outside.txt")]
    if os.name != "nt":
        (run / "link.txt").symlink_to(tmp_path / "outside.txt")
        names.append("link.txt")
    summary = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(summary | {"files": summary["files"] + names}))
    for name in [*names, "..%2F..%2Fdata%2Fward.csv", "..\\..\\data\\ward.csv", "%00"]:
        response = user.ask(f"{beside}/{name}")
        assert response.status_code in (403, 404)
        assert user.desk.key not in response.text
    saved = zipfile.ZipFile(io.BytesIO(user.ask(f"{address}/run.zip").data))
    assert sorted(saved.namelist()) == sorted(summary["files"])


def test_no_name_leads_out_of_the_folder(user, people, tmp_path):
    people().to_csv(tmp_path / "outside.csv", index=False)
    user.drop({"../../planted.csv": people()})
    assert sorted(each.name for each in tmp_path.iterdir()) == ["outside.csv", "studies"]
    assert user.study.files() == [tmp_path / "studies" / user.study.name / "data/planted.csv"]
    for name in ("..", "..%2F..", "%2E%2E"):
        assert user.ask(f"studies/{name}/delete/study", "POST").status_code == 404
    with user.study.changing() as settings:
        settings["data"] = "../../outside.csv"
    assert "outside.csv Missing" in user.read(user.at("variables"))
    assert user.ask(user.at("run"), "POST").status_code == 422
    user.ask(user.at("copy"), "POST")
    assert not user.study.files()


def test_users_text_stays_text(ran, people):
    user, address = ran
    pages = [user.ask(f"{address}?show=next").text]
    data = people().rename(columns={"ill": SCRIPT}).replace("north", SCRIPT)
    user.drop({"a'&b.csv": data.assign(**{f"'{SCRIPT}": data[SCRIPT]})})
    user.choose(outcome=SCRIPT, title=SCRIPT)
    steps = ["files", "variables", "costs", "question", "checks", "variable?column=site"]
    steps.append(f"scale?scale=x{SCRIPT}")
    pages += [user.ask(each).text for each in ["", *map(user.at, steps)]]
    assert not any(SCRIPT in each for each in pages)
    assert all(html.escape(SCRIPT) in each for each in pages[1:])


def test_an_upload_has_the_stated_limit(user):
    assert "up to 2 GB" in user.read("")
    assert user.client.application.config["MAX_CONTENT_LENGTH"] == 2e9
    user.client.application.config["MAX_CONTENT_LENGTH"] = 1000
    response = user.drop({"large.csv": b"1" * 2000})
    assert (response.status_code, "The limit is" in response.text) == (413, True)
    assert not user.desk.shelf.studies()


def test_a_model_outlasts_the_study_that_made_it(ran, people):
    user, address = ran
    user.ask(f"{address}/predict", "POST")
    assert "Made outside the app" not in user.read("")
    user.ask("studies/ward/delete/study", "POST")
    user.ask(user.at("copy"), "POST")
    assert "from “ward, run 1”" in user.read(user.at("files"))
    user.drop({"monday.csv": people(12, 1, n_noise=2)}, user.at("files"))
    assert "12 rows of monday.csv, scored" in (page := user.read(user.run()))
    assert "have changed" not in page
    user.drop({"tuesday.csv": people(9, 2, n_noise=2)}, user.at("files"))
    assert "have changed" in user.read(user.at("scores"))
    assert "9 rows of tuesday.csv, scored" in user.read(user.run())
    user.drop({"tuesday.csv": people(9, 2).drop(columns=["pain", "sleep"])}, user.at("files"))
    assert "Correct your file, and add it again" in user.read(user.run())


def test_results_are_outdated_by_the_choices_and_not_by_the_clock(ran):
    user, address = ran
    user.choose(k=3)
    (user.study.runs()[0] / "study.toml").touch()  # As when the run ends after the change.
    assert "Your choices have changed" in user.read(address)
    user.choose(k=2)
    assert "Your choices have changed" not in user.read(address)
