import html
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy.special import expit

import cohortsift as cs
from cohortsift.models.saved import Model
from cohortsift.report import figures, notebook_html, write_report
from cohortsift.report.page import without_paths
from cohortsift.report.phrases import winner
from cohortsift.report.sections.methods import Methods
from cohortsift.report.sections.overview import headline, picks
from cohortsift.report.vote_changes import VoteChanges
from cohortsift.runs.cautions import with_cautions
from cohortsift.runs.record import Record


def page_of(run):
    return (run.folder / "report.html").read_text(encoding="utf-8")


def changed(run, **entries):
    return replace(run, record=Record(**run.summary | entries))


def test_every_figure_and_table_is_also_a_file(selected, compared):
    for run, own in [(selected, "votes_after"), (compared, "auroc_grid_hold_out")]:
        named = set(re.findall(r'class="file">([\w/]+\.(?:svg|csv|txt))<', page_of(run)))
        assert {f"figures/{own}.svg", "figures/roc.svg", "methods.txt"} <= named
        assert all((run.folder / name).is_file() for name in named)
        for svg in run.folder.glob("figures/*.svg"):
            with Image.open(svg.with_suffix(".png")) as image:
                assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)


def test_no_id_and_no_folder_is_in_the_page(selected):
    assert not re.search("PATIENT|secret_ward", page_of(selected))
    assert "a&amp;b.csv" in page_of(selected)


def test_folders_are_cut_from_messages_and_text_models(selected):
    run = changed(
        selected,
        checks=[
            cs.Check("header", "note", text)
            for text in (f"{selected.settings.data} is odd.", 'So is "ward/book.csv".')
        ],
        encoders=[{"name": name, "revision": None} for name in ("/home/me/tuned", "maker/model")],
    )
    summary = without_paths(run).summary
    assert [each["message"] for each in summary["checks"]] == [
        "a&b.csv is odd.",
        'So is "book.csv".',
    ]
    assert [each["name"] for each in summary["encoders"]] == ["tuned", "maker/model"]


def test_only_simulated_data_is_called_so(selected, compared):
    assert "Simulated data" in page_of(selected)
    assert "imulated" not in re.sub(r"base64,[^\"]+", "", page_of(compared))


def test_the_written_model_gives_the_models_probabilities(selected, patients):
    table = pd.read_csv(selected.folder / "tables/coefficients.csv")
    log_odds = table["coefficient"][0]
    for term in table[1:].itertuples():
        x = patients[term.variable]
        if answer := re.fullmatch("1 if “(.*)”, else 0", term.x):
            x = (x == answer[1]).astype(float)
        log_odds += term.coefficient * np.clip(
            (x.fillna(term.fill) - term.center) / term.scale, -5, 5
        )
    # The table scores a skipped answer as the average, as the model does without its parts.
    fields = selected.models["model"].model_dump()
    del fields["parts"], fields["uncertainty"]
    model = Model(**fields)
    averaged = replace(selected, models={"model": model}).predict(patients)
    np.testing.assert_allclose(expit(log_odds), averaged["probability"], atol=1e-6)
    whole = selected.predict(patients).query("unanswered == 0")["probability"]
    np.testing.assert_allclose(expit(log_odds)[whole.index], whole, atol=1e-6)
    assert "'=1+1" in (selected.folder / "tables/coefficients.csv").read_text(encoding="utf-8")


def test_redrawing_gives_the_same_bytes(compared, tmp_path):
    write_report(copy := shutil.copytree(compared.folder, tmp_path / "copy"))
    for path in compared.folder.rglob("*.*"):
        assert path.read_bytes() == (copy / path.relative_to(compared.folder)).read_bytes()


def test_an_interruption_leaves_the_folder_as_it_was(selected, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    def stamps():
        return {path: path.stat().st_mtime_ns for path in selected.folder.rglob("*.*")}

    before = stamps()
    monkeypatch.setattr("cohortsift.report.page.write_csv", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_report(selected.folder)
    assert stamps() == before


def test_redrawing_mends_a_figure_and_keeps_edits_to_the_methods(selected, tmp_path):
    copy = shutil.copytree(selected.folder, tmp_path / "copy")
    (copy / "methods.txt").write_text("We recruited at three hospitals.")
    (copy / "figures/roc.svg").write_text("")
    with pytest.warns(cs.CohortsiftWarning, match="Not as this run drew them: figures/roc.svg"):
        cs.load_run(copy)
    with pytest.warns(cs.CohortsiftWarning, match="methods.txt may hold your edits"):
        write_report(copy)
    assert (copy / "methods.txt").read_text() == "We recruited at three hospitals."
    for ours, theirs in [("methods_unedited.txt", "methods.txt"), ("figures/roc.svg",) * 2]:
        assert (copy / ours).read_bytes() == (selected.folder / theirs).read_bytes()


def test_a_grids_headline_is_never_the_flattered_figure(compared):
    assert (
        headline(compared.record)[0].value
        == compared.performance["cross_validation"]["auroc_corrected"]
    )
    flat = changed(compared, design=compared.summary["design"] | {"tuning": "flat"})
    assert headline(flat.record)[0].value == compared.performance["hold_out"]["auroc"]


def test_a_picked_leak_leads_the_cautions(compared):
    given = [cs.Check("leak", "caution", name, (name,)) for name in ("age2", "pain")]
    given += [cs.Check("miscalibrated", "caution", "Hold-out: the risks are too high.")]
    failing = compared.performance | {"external": {"auroc": 0.52, "auroc_interval": [0.45, 0.6]}}
    unstable = compared.summary["stability"] | {"index": 0.1}
    entries = compared.summary | {"checks": given, "performance": failing, "stability": unstable}
    found = with_cautions(Record(**entries), {"pain": 1})
    starts = ["pain", "The picks are unstable", "Hold-out", "External data", "age2"]
    assert [
        each[: len(start)] for each, start in zip(found.cautions, starts, strict=True)
    ] == starts


def test_the_terminal_the_page_and_the_record_give_the_same_cautions(command, tmp_path):
    rng = np.random.default_rng(0)
    for name in ("ours", "theirs"):
        noise = pd.DataFrame(rng.integers(0, 2, (60, 4)), columns=["a", "b", "c", "ill"])
        noise.to_csv(tmp_path / f"{name}.csv", index=False)
    result = command(
        *("select", tmp_path / "ours.csv", "--outcome", "ill", "-k", 1, "--no-wording"),
        *("--external", tmp_path / "theirs.csv", "--bootstraps", 0, "--out", tmp_path / "run"),
    )
    run = cs.load_run(tmp_path / "run")
    cautions = run.summary["cautions"]
    assert "External data: the model is not clearly better than chance there." in cautions
    assert re.findall("Take care: (.*)", result.out) == cautions
    assert all(each in html.unescape(page_of(run)) for each in cautions)


def test_the_methods_tell_only_what_was_run(selected, compared):
    one, many = Methods(selected), Methods(compared)
    for phrase in ('adjusted for "age"', "external data"):
        assert phrase in one.text
        assert phrase not in many.text
    assert "embedded by" not in one.text  # Seven variables are too few to use their wording.
    assert "We compared 8 models" in many.text
    assert "3-fold" in many.text
    assert re.findall(r"\[(\d+)]", many.text) == [str(at + 1) for at in range(len(many.references))]


def test_a_notebook_needs_no_folder(selected):
    fragment = notebook_html(replace(selected, folder=None))
    assert "&lt;script&gt;" in fragment
    assert "<script" not in fragment


def test_a_comparison_names_its_winner_and_calls_a_tie_a_tie(compared):
    page, grid = html.unescape(page_of(compared)), compared.summary["grid"]
    first_screen = page[page.index("<header") : page.index("</header>")]
    assert (
        f"The best of 8 models is “{compared.record.model.method}” with 3 variables" in first_screen
    )
    tied = changed(compared, grid=grid | {"clearly_worse": 0})
    assert winner(tied.record).endswith("It is a tie: no other model is clearly worse.")
    assert "ties with 4 " in winner(changed(compared, grid=grid | {"clearly_worse": 3}).record)
    assert page.count('class="reference"') == 1
    assert "numbers of variables (1, 3)" in Methods(compared).text
    table = pd.read_csv(compared.folder / "tables/performance.csv", index_col="metric")
    corrected = compared.performance["cross_validation"]["auroc_corrected"]
    assert table.loc["auroc_corrected", "value"] == pytest.approx(corrected)


def test_the_finding_on_confounders_names_who_faded_and_who_held(selected):
    rows = [("before", "age", 1), ("before", "pain", 0.8), ("before", "sleep", 0.9)]
    rows += [("after", "sleep", 1), ("after", "noise0", 0.1)]
    votes = pd.DataFrame(rows, columns=["stage", "variable", "jmi"])
    about = {"wording": None, "confounder": votes["variable"] == "age", "overall_rank": 1}
    votes = votes.assign(**about)[["stage", "variable", *about, "jmi"]]
    run = replace(selected, tables=selected.tables | {"votes": votes})
    sentence = VoteChanges.of(run).sentence
    assert re.search(r"confounders: “pain” \(80% to 0%\)\. .* “sleep” \(90% to 100%\)\.$", sentence)
    assert [each["variable"] for each in picks(run) if each["faded"]] == ["pain"]
    for stage in ("before", "after"):
        labels = figures.votes(run, Figure().gca(), stage=stage).get_yticklabels()
        assert [each.get_text() for each in labels] == ["◆ age", "sleep", "pain", "noise0"]
    assert 'was adjusted for "What is your age?"' in html.unescape(page_of(selected))
