"""The calculator, the card and the REDCap form must all give what ``predict`` gives."""

import ast
import html
import re
import warnings
from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.models.saved import Model, ModelVariable
from cohortsift.report.bedside.calculator import card_of
from cohortsift.report.bedside.questions import Choice, Question, Questionnaire
from cohortsift.report.bedside.redcap import COLUMNS, instrument
from cohortsift.report.bedside.xlsform import workbook, write_workbook
from cohortsift.report.figures import effects
from cohortsift.report.page import _render
from cohortsift.report.sections.methods import Methods
from cohortsift.report.sections.overview import overview
from tests.report.xform import XForm

SLEEP = ["Never", "Rarely", "Sometimes", "Often"]
WARDS = ["<b>north</b>", "south | east", "=west"]
WORDING = {"Na+": "-Sodium [age] </script> (mmol/L)", "marker": "Troponin {ng/L} & more"}


def people(seed, n=400):
    """Simulated, with a U, a skew, a scale, a date, an allele, and a blank that says something."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"Na+": rng.normal(140, 4, n).round(1), "age": rng.integers(20, 90, n)})
    data["marker"] = rng.lognormal(size=n).round(2)
    data["sleep"], data["ward"] = rng.choice(SLEEP, n), rng.choice(WARDS, n)
    data["seen"] = (np.datetime64("2015-01-01") + rng.integers(0, 3000, n)).astype(str)
    data["rs123"] = rng.choice(["AA", "AG", "GG"], n, p=[0.8, 0.19, 0.01])
    data["lactate"] = rng.normal(0, 1, n).round(2)
    is_untested = rng.random(n) < 0.3
    score = (data["Na+"] - 140) ** 2 / 14 + data["age"] / 25 + np.log(data["marker"] + 0.01)
    score += (data["ward"] == WARDS[0]) + data["sleep"].map(SLEEP.index) / 2 - 2.5 * is_untested
    score += (data["seen"] > "2019") + 1.0 * data["rs123"].str.count("G") + rng.logistic(size=n)
    data.loc[is_untested, "lactate"] = np.nan
    data.loc[:2, "age"] = np.nan
    return data, (score - score.mean()).to_numpy()


def outcomes(score):
    rng, third = np.random.default_rng(0), np.digitize(score, [-1, 1])
    time = rng.exponential(np.exp(-score / 2))
    return {
        "binary": ({"y": 1 * (score > 0.5)}, {"prevalence": 0.1}),
        "case-control": ({"y": np.where(score > 0.5, "case", "control")}, {}),
        "continuous": ({"y": 100 + 20 * score}, {}),
        "cost": ({"y": np.exp(4 + score.clip(-6, 6) / 2) * (score > -2)}, {}),
        "dose": ({"y": (7 + score.clip(-6.5, 6.5)) ** 2}, {}),
        "ordinal": ({"y": third}, {"kind": "ordinal"}),
        "classes": ({"y": np.array(["b", "a", "c"])[third]}, {"points": False}),
        "survival": (
            {"y": 1 * (time < 2), "time": time.clip(max=2)},
            {"time": "time", "horizon": [0.5, 1]},
        ),
        "unit norm": ({"y": 1 * (score > 0.5)}, {"preparation": "warner", "points": False}),
    }


@pytest.fixture(scope="module")
def run_of(tmp_path_factory):
    data, score = people(0)
    book = pd.DataFrame({"name": list(WORDING), "text": list(WORDING.values())})
    book.to_csv(codebook := tmp_path_factory.mktemp("book") / "book.csv", index=False)
    quick = {"folds": 2, "inner_folds": 2, "repeats": 1, "bootstraps": 0, "wording": False}
    quick |= {"k": 8, "points": True, "codebook": codebook, "include": "seen"}

    @cache
    def made(kind):
        columns, options = outcomes(score)[kind]
        method = {"method": "top:r"} if kind == "unit norm" else {}
        with warnings.catch_warnings(action="ignore"), pytest.MonkeyPatch.context() as patch:
            patch.setattr("cohortsift.report.page.sections", lambda run: {})  # No figures.
            out = tmp_path_factory.mktemp("run")
            return cs.select(data.assign(**columns), "y", out=out, **quick | options | method)

    return made


KINDS = list(outcomes(np.zeros(1)))


def new_people(run):
    """Some with blanks, some far out of range and some on each cut-off; and their predictions."""
    data, rng = people(1, 40)[0], np.random.default_rng(2)
    data = data.mask(rng.random(data.shape) < 0.15)
    data.loc[0, ["Na+", "age", "marker", "rs123"]] = [99, 200, 1e4, "GG"]
    data.loc[1, ["Na+", "age", "lactate"]] = [180, 0, -30]
    for variable in getattr(run.models.get("model_points"), "variables", ()):
        if variable.kind == "numeric":
            cuts = variable.terms[0].knots
            data.loc[2 : 1 + len(cuts), variable.name] = cuts
    with warnings.catch_warnings(action="ignore"):
        return data, run.predict(data, as_is="out-of-range")


def as_asked(run, data):
    """Each row as someone would read it off the form."""
    allele = next(each for each in run.models["model"].variables if each.name == "rs123").alleles[0]
    copies = data["rs123"].str.count(allele).map({0: "No copy", 1: "1 copy", 2: "2 copies"})
    return data.assign(rs123=copies).astype(object).fillna("").astype(str).to_dict("records")


FILL_IN = """
    return given.map((row) => {
      for (const field of document.querySelectorAll("[data-variable]")) {
        const answer = row[field.dataset.variable];
        field.value = field.options && answer
          ? [...field.options].find((each) => each.textContent === answer).value : answer;
        field.dispatchEvent(new Event("input", { bubbles: true }));
        if (!answer) field.parentElement.querySelector(".absent input")?.click();
      }
      const cells = [...document.querySelectorAll("[data-column]")];
      return {
        ...Object.fromEntries(cells.map((each) => [each.dataset.column, each.dataset.value])),
        hidden: document.querySelector(".calculator dl").hidden,
        points: document.querySelector(".total")?.textContent,
        marked: [...document.querySelectorAll("[aria-invalid=true]")]
          .map((each) => each.dataset.variable).sort().join("; "),
      };
    });
"""


def test_the_runs_have_every_kind_of_term_and_question(run_of):
    variables = [v for kind in KINDS for m in run_of(kind).models.values() for v in m.variables]
    terms = {term.x for each in variables for term in each.terms}
    assert terms == {"value", "answer", "unanswered", "curve", "steps"}
    assert {each.kind for each in variables} == {
        "numeric",
        "ordinal",
        "nominal",
        "date",
        "genotype",
    }
    assert run_of("unit norm").models["model"].unit_norm
    scales = [run_of(kind).models["model"].link.transform for kind in ("cost", "dose")]
    assert scales == ["log", "sqrt"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_calculator_gives_what_predict_gives(visit, run_of, kind):
    run = run_of(kind)
    data, expected = new_people(run)
    found = pd.DataFrame(visit(run.folder / "calculator.html")(FILL_IN, as_asked(run, data)))
    with warnings.catch_warnings(action="ignore"):
        is_far = run.predict(data).iloc[:, 0].isna()
    assert found.pop("hidden").tolist() == is_far.tolist()
    outside = expected["out_of_range"].map(lambda names: "; ".join(sorted(names.split("; "))))
    assert found.pop("marked").tolist() == outside.tolist()
    found, expected = found[~is_far].dropna(axis=1, how="all").astype(float), expected[~is_far]
    assert ("points" in found) == run.settings.points
    assert found.columns.str.match("probability|prediction|relative_odds").any()
    assert found.columns.str.endswith("_low").any() != (kind in ("ordinal", "classes", "unit norm"))
    np.testing.assert_allclose(found, expected[found.columns].astype(float), rtol=1e-9, atol=1e-6)


def test_the_calculator_by_keyboard_on_a_phone(browser, run_of):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    events = []
    page.goto((run_of("binary").folder / "calculator.html").as_uri())
    for kind in ("console", "pageerror", "dialog", "request"):
        page.on(kind, lambda event: events.append(event))
    risk, sodium = page.locator("[data-column=probability]"), page.get_by_label(WORDING["Na+"])
    assert not risk.is_visible()
    order = []
    for _ in range(9):  # One question can also be ticked as not measured.
        page.keyboard.press("Tab")
        order.append(page.evaluate("document.activeElement.dataset.variable"))
    assert list(filter(None, order)) == run_of("binary").selected["variable"].tolist()

    sodium.press_sequentially("150,5")
    with_comma = risk.get_attribute("data-value")
    sodium.fill("150.5")
    sodium.press("Enter")
    assert risk.get_attribute("data-value") == with_comma
    assert 0 < risk.bounding_box()["y"] < 800
    assert "7 questions are not answered" in page.inner_text(".result")
    assert f"Higher: {WORDING['Na+']} — 150.5" in page.inner_text(".drivers")
    assert "few people" not in page.inner_text(".result")
    page.locator("[data-variable=rs123]").select_option(page.get_attribute("[data-rare]", "value"))
    assert "rests on few people" in page.inner_text(".result")
    for unclear in ("1,500", "140 mmol", "<130"):
        sodium.fill(unclear)
        assert not risk.is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate("localStorage.length + sessionStorage.length + location.search") == "0"
    assert not events
    assert re.search("For research only.*area under the ROC curve", page.inner_text("main"), re.S)


@pytest.fixture
def calculator(browser, run_of):
    page = browser.new_page()
    page.goto((run_of("binary").folder / "calculator.html").as_uri())
    yield page
    page.close()


def test_a_far_out_value_gives_no_result_until_it_is_confirmed(calculator, run_of):
    risk, age = (calculator.locator(each) for each in ("dd[data-column]", "[data-variable=age]"))
    for far in ("-3", "777"):
        age.fill(far)
        assert not risk.is_visible()
        calculator.get_by_label(f"{far.replace('-', '−')} is right").check()
        assert risk.is_visible()
        assert "the result may be wrong" in calculator.inner_text(".result")
    age.fill("778")
    assert not risk.is_visible()
    age.fill("")
    marker = calculator.locator("[data-variable=marker]")
    marker.fill("1.200")  # It cannot be 1200.
    assert risk.is_visible()
    marker.evaluate("(field) => { field.dataset.most = 5000; }")
    marker.fill("1.300")
    assert not risk.is_visible()
    assert "If you mean 1300" in calculator.inner_text(".questions")


@pytest.mark.parametrize(
    ("kind", "span", "real", "slips"),
    [
        ("numeric", (50, 700), [40, 800], [7.8]),
        ("numeric", (0, 10), [0, 10], [-0.2, 12, 77]),
        ("ordinal", (1, 5), [1, 5], [0, 6]),
    ],
)
def test_another_unit_or_a_step_past_a_scale_must_be_confirmed(kind, span, real, slips):
    least, most = Question.of(ModelVariable(name="x", kind=kind, span=span, terms=[])).bounds
    assert [each for each in real + slips if least <= each <= most] == real


def test_not_asked_yet_is_not_not_measured(calculator):
    def risk():
        return float(calculator.get_attribute("dd[data-column]", "data-value"))

    calculator.fill("[data-variable=age]", "60")
    not_asked, measured = risk(), []
    calculator.check(".absent input")
    not_measured = risk()
    assert "Lower: lactate — not measured" in calculator.inner_text(".drivers")
    for value in ("-2", "2"):
        calculator.fill("[data-variable=lactate]", value)
        measured.append(risk())
    assert not calculator.is_checked(".absent input")
    assert not_measured < min(measured) / 2
    assert min(measured) < not_asked < max(measured)


def test_a_predictor_of_no_answer_is_shown_and_a_link_with_a_site_is_a_caution():
    data, score = people(0)
    rng, options = np.random.default_rng(1), {"folds": 2, "repeats": 1, "bootstraps": 0, "k": 5}
    data = data.assign(y=1 * (score > 0), hospital=rng.choice(list("ABC"), len(data)))
    by_site = data.assign(hospital=data["hospital"].mask(data["lactate"].isna(), "A"))
    for cohort, is_linked in [(data, False), (by_site, True)]:
        with warnings.catch_warnings(action="ignore"):
            run = cs.select(cohort, "y", exclude="hospital", wording=False, **options)
        assert ("unanswered-by-site" in [each.code for each in run.record.checks]) == is_linked
    assert "Having no answer is itself a predictor" in run._repr_html_()
    assert 'no answer to "lactate" was itself a predictor' in Methods(run).text
    blank = run.tables["effects"].query("answer == 'No answer'")
    assert blank["variable"].tolist() == ["lactate"]
    assert blank["effect"].item() < -0.5
    assert "No answer" in [text.get_text() for text in effects(run).get_legend().get_texts()]


def test_every_caution_goes_with_the_model_and_each_form_says_how_it_differs(run_of):
    run = run_of("case-control")
    cautions = [each.statement for each in run.record.checks if each.level == "caution"]
    assert cautions
    cautions += [each.statement for each in run.record.checks if each.code == "exploratory"]
    pages = [run.folder / name for name in ("calculator.html", "points_card.html")]
    texts = [*(each.read_text("utf-8") for each in pages), "".join(dictionary_of(run)["section"])]
    calculator, card, form = map(html.unescape, texts)
    assert all(each in text for each in cautions for text in (calculator, card, form))
    assert "The card rounds, and gives" in calculator
    assert re.search(r"differs from the calculator.*within a factor of \d", card)
    assert "use the calculator if any is skipped" in form


@pytest.mark.parametrize("kind", ["binary", "continuous", "survival"])
def test_a_card_fits_one_sheet_or_says_that_it_goes_on(browser, run_of, kind, tmp_path):
    run, page, said = run_of(kind), browser.new_page(), []
    for n_words in (0, 25, 60, 150):
        points = run.tables["points"].copy()
        points["wording"] = points["variable"] + " word" * n_words
        card = card_of(replace(run, tables=run.tables | {"points": points}))
        context = overview(run) | {"card": card, "purpose": "points score"}
        _render("alone.html", path := tmp_path / "card.html", [], context)
        page.goto(path.as_uri())
        n_sheets = len(re.findall(rb"/Type /Page\b(?!s)", page.pdf(format="Letter")))
        said.append(page.locator(".goes-on").count())
        assert said[-1] or n_sheets == 1
    page.close()
    assert n_sheets > 1
    assert kind != "binary" or not said[0]


def test_a_card_names_the_first_answers_of_a_scale():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"nodes": rng.poisson(1.0, 300), "grade": rng.integers(1, 5, 300)})
    data["y"] = 2 * (data["nodes"] > 0) + data["grade"] + rng.normal(0, 0.5, 300)
    run = cs.select(data, "y", k=2, points=True, folds=2, repeats=1, bootstraps=0, wording=False)
    first = run.tables["points"].groupby("variable")["answer"].first()
    assert first.to_dict() == {"grade": "1", "nodes": "0"}


def by_card(card, variable, answer):
    """The points that someone would ring, going by the card's words alone."""
    rows = card[card["variable"] == variable].set_index("answer")["points"]

    def holds(words):
        if answer == "" or words == "Not answered":
            return (answer == "") == (words == "Not answered")
        if variable in ("sleep", "ward", "rs123"):
            return answer in words.split("; ")
        read = str if variable == "seen" else lambda text: float(text.replace("−", "-"))
        x = read(answer)
        rules = {
            "Any answer": lambda: True,
            r"(?:Under|Before) (\S+)": lambda high: x < high,
            r"(\S+) or (?:more|later)": lambda low: x >= low,
            r"(\S+) to (?:under|before) (\S+)": lambda low, high: low <= x < high,
            r"(\S+) to (\S+)": lambda low, high: low <= x <= high,
            r"(\S+)": lambda only: x == only,
        }
        pattern = next(each for each in rules if re.fullmatch(each, words))
        return rules[pattern](*map(read, re.fullmatch(pattern, words).groups()))

    (points,) = rows[rows.index.map(holds)]
    return points


@pytest.mark.parametrize("kind", ["binary", "continuous", "cost", "ordinal", "survival"])
def test_the_card_added_up_by_hand_gives_what_predict_gives(run_of, kind):
    run = cs.load_run(run_of(kind).folder)
    card, totals = run.tables["points"], run.tables["totals"].set_index("points")
    data, expected = new_people(run)
    names = card["variable"].unique()
    by_hand = [sum(by_card(card, name, row[name]) for name in names) for row in as_asked(run, data)]
    assert by_hand == expected["points"].tolist()
    first = totals.columns[0]
    np.testing.assert_allclose(
        totals.loc[by_hand, first], expected[f"points_{first}"].astype(float)
    )
    assert totals.index.max() == card.groupby("variable")["points"].max().sum() <= 30
    assert f"<td>{totals.index.max()}*</td>" in (run.folder / "points_card.html").read_text("utf-8")


class Blank(float):
    """REDCap's empty value, which a browser also takes to equal 0."""

    __hash__ = None

    def __eq__(self, other):
        return other in ("", 0)

    def __ne__(self, other):
        return not self == other


def as_redcap_would(formula, record):
    """Takes only the operators and functions that REDCap documents."""

    def datediff(start, end, unit, order, is_signed):
        assert (unit, order, is_signed) == ("d", "ymd", True)
        return (
            end
            if type(end) is Blank
            else (date.fromisoformat(end) - date.fromisoformat(start)).days
        )

    functions = {"choose": lambda test, a, b: a if test else b, "datediff": datediff, "true": True}
    functions |= {"min": min, "max": max, "round": round, "sqrt": np.sqrt, "__builtins__": {}}
    functions["log"] = lambda x, base: np.log(x) / np.log(base)
    return eval(_in_python(formula), functions | record)


@cache
def _in_python(formula):
    assert not re.search(r"[^)]\^|\^[^(]|\de|\*\*|==", formula)  # A power is (base)^(exponent).
    code = re.sub(r"\[(\w+)\((\d+)\)]", r"\1___\2", formula)  # A checkbox.
    code = re.sub(r"\[(\w+)]", r"\1", code).replace("if(", "choose(").replace(" = ", " == ")
    tree = ast.parse(code.replace("^", "**").replace("<>", "!="), mode="eval")
    return compile(tree, "formula", "eval")


def dictionary_of(run):
    table = pd.read_csv(run.folder / "redcap_instrument.csv", dtype=str, keep_default_na=False)
    assert tuple(table) == COLUMNS
    short = ["name", "form", "section", "type", "label", "choices", "note", "check", "low", "high"]
    return table.iloc[:, :10].set_axis(short, axis=1)


def as_entered(run, data):
    questions, records = dictionary_of(run)[1:9], pd.DataFrame(as_asked(run, data))
    entered = {}
    for name, field in zip(run.selected["variable"], questions.itertuples(), strict=True):
        pairs = (each.split(", ", 1) for each in field.choices.split(" | ") if each)
        codes = {html.unescape(label): code for code, label in pairs}
        entered[field.name] = records[name].map(codes | {"": ""}) if codes else records[name]
    return pd.DataFrame(entered)


def by_the_mean(run):
    """The run whose model scores a skipped answer as the average one, as the form says it does."""
    entries = {name: getattr(run.models["model"], name) for name in Model.model_fields}
    model = Model(**entries | {"parts": [], "uncertainty": None})
    return replace(run, models=run.models | {"model": model})


@pytest.mark.parametrize("kind", KINDS)
def test_the_redcap_formulas_give_what_predict_gives(run_of, kind):
    run = by_the_mean(run_of(kind))
    ours, theirs = (new_people(each)[1].query("unanswered == 0") for each in (run, run_of(kind)))
    assert len(ours) > 3
    pd.testing.assert_frame_equal(ours, theirs[ours.columns])
    (data, expected), calculated = new_people(run), dictionary_of(run).query("type == 'calc'")
    records = [
        {k: Blank("nan") if not v else v if k == "seen" else float(v) for k, v in row.items()}
        for row in as_entered(run, data).to_dict("records")
    ]
    assert len(calculated) > run.settings.points
    for field in calculated.itertuples():
        found = [as_redcap_would(field.choices, each) for each in records]
        np.testing.assert_allclose(found, expected[field.name].astype(float), rtol=1e-9, atol=1e-6)
        assert as_redcap_would(field.choices, dict.fromkeys(records[0], Blank("nan"))) == ""


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_a_formula_too_long_for_a_cell_is_worked_out_in_parts(run_of, kind, monkeypatch):
    monkeypatch.setattr("cohortsift.report.bedside.fields.LONGEST", longest := 1200)
    monkeypatch.setattr("cohortsift.report.bedside.formulas._MOST_NESTED", 1)
    run = by_the_mean(run_of(kind))
    data, expected = new_people(run)
    fields = instrument(Questionnaire.of(run), "").set_index(COLUMNS[0])
    fields = fields[fields["Field Type"] == "calc"]
    formulas, is_part = fields[COLUMNS[5]], fields["Field Annotation"] == "@HIDDEN"
    assert is_part.sum() > 1
    assert formulas.str.len().max() < longest + 20
    for at, row in enumerate(as_entered(run, data).to_dict("records")[:9]):
        record = {
            k: Blank("nan") if not v else v if k == "seen" else float(v) for k, v in row.items()
        }
        for name, formula in formulas.sort_index().items():  # As older REDCaps do.
            record[name] = as_redcap_would(formula, record)
        for name in fields.index[~is_part]:
            assert record[name] == pytest.approx(expected[name][at], abs=1e-6)


def test_no_cell_is_too_long_for_excel(run_of):
    form = Questionnaire.of(run_of("binary"))
    at = next(at for at, each in enumerate(form.questions) if each.coding.name == "sleep")
    choices = [Choice(code, code % 4, "A & B " * 20) for code in range(1000)]
    coding = form.questions[at].coding.model_copy(update={"wording": "<long> " * 9000})
    questions = [*form.questions[:at], Question(coding, choices), *form.questions[at + 1 :]]
    fields = instrument(replace(form, questions=questions), "", ["Take care. " * 9000])
    assert 30_000 < fields.stack().str.len().max() <= 32_767
    assert fields[COLUMNS[5]].str.count(r" \| ").max() == 999


@pytest.mark.parametrize("kind", ["binary", "classes"])
def test_the_dictionary_keeps_redcaps_rules(run_of, kind):
    fields = dictionary_of(run_of(kind))
    assert fields.loc[0, ["name", "type"]].tolist() == ["record_id", "text"]
    assert fields["name"].is_unique
    assert fields[["name", "form"]].stack().str.fullmatch("[a-z]([a-z0-9_]{0,24}[a-z0-9])?").all()
    assert set(fields["type"]) == {"text", "radio", "calc"}
    assert (fields["label"] != "").all()
    assert (fields["choices"].eq("") == fields["type"].eq("text")).all()
    assert set(fields.loc[fields["type"] != "text", ["check", "low", "high"]].stack()) == {""}
    assert set(fields["check"]) == {"", "number", "date_ymd"}
    for choices in fields.loc[fields["type"] == "radio", "choices"]:
        codes = [re.fullmatch(r"(\d+), .+", each.strip())[1] for each in choices.split("|")]
        assert len(set(codes)) == len(codes) > 1
    asked = set(fields.loc[fields["type"] != "calc", "name"])
    for formula in fields.loc[fields["type"] == "calc", "choices"]:
        assert set(re.findall(r"\[(.*?)]", formula)) == asked - {"record_id"}
    assert not fields[["label", "note"]].stack().str.contains(r"[<>\[{]|^['=+@-]").any()


def test_our_own_reader_reads_the_form_back(run_of, tmp_path):
    run = run_of("binary")
    export = as_entered(run, people(3, 30)[0]).assign(points=range(30), probability=0.5)
    export.insert(0, "record_id", range(1, 31))
    export.to_csv(tmp_path / "export.csv", index=False)
    cohort = cs.read_cohort(tmp_path / "export.csv", codebook=run.folder / "redcap_instrument.csv")
    assert cohort.variable("na").wording == WORDING["Na+"]
    assert cohort.variable("marker").wording == WORDING["marker"]
    assert sorted(cohort.variable("ward").choices.values()) == sorted(WARDS)
    assert list(cohort.variable("sleep").choices.values()) == SLEEP
    assert "sleep" in cohort.variable("points").computed_from


@pytest.mark.parametrize("kind", KINDS)
def test_the_xlsform_gives_what_predict_gives(run_of, kind):
    run = by_the_mean(run_of(kind))
    (data, expected), form = new_people(run), XForm(run.folder / "xlsform.xlsx")
    answers = as_entered(run, data).to_dict("records")
    found = pd.DataFrame(map(form.filled_in, answers))
    columns = found.columns.intersection(expected.columns)
    assert len(columns) > run.settings.points
    np.testing.assert_allclose(
        found[columns].astype(float), expected[columns].astype(float), rtol=1e-9, atol=1e-6
    )
    assert {"check_na", "check_age", "result"} <= set(found["notes"][0])
    assert found["notes"].map(["result"].__eq__).mean() > 0.7
    nobody = form.filled_in(dict.fromkeys(answers[0], ""))
    assert not nobody["notes"]
    assert all(np.isnan(nobody[name]) for name in columns)


def test_an_xlsforms_wording_stays_text_and_reads_back(run_of, tmp_path):
    run = run_of("binary")
    form, texts = Questionnaire.of(run), {}
    hostile = [
        "=HYPERLINK(A1) costs ${age}",
        "# of *strong* drinks in_a_day \\ week",
        "<b>[see](x)</b> &amp; instance('ward')/root/item[name=1]/label",
        "HLA-B*27 < 5",
        "+ or more on the dipstick",
    ]
    for at, text in enumerate(hostile):
        coding = form.questions[at].coding.model_copy(update={"wording": text})
        form.questions[at], texts[at] = replace(form.questions[at], coding=coding), text
    write_workbook(workbook(form, run.record, ""), path := tmp_path / "form.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value} == {"s"}
    assert "=west" in [cell.value for cell in cells]
    assert not any(re.match("[-+*] ", cell.value or "") for cell in cells)  # Enketo's bullets.
    for kind in ("input", "select1"):
        for field in XForm(path).root.iterfind(f".//{{*}}{kind}"):
            is_note = re.match("/data/(check_|result)", field.get("ref"))
            assert is_note or field.find(".//{*}output") is None

    export = as_entered(run, people(3, 30)[0])
    export.to_csv(tmp_path / "export.csv", index=False)
    cohort = cs.read_cohort(tmp_path / "export.csv", codebook=path)
    assert [cohort.variable(export.columns[at]).wording for at in texts] == hostile
    assert sorted(cohort.variable("ward").choices.values()) == sorted(WARDS)
    assert list(cohort.variable("sleep").choices.values()) == SLEEP


def test_stars_in_the_names_of_two_classes_do_not_make_italics_in_an_xlsform(run_of):
    form = Questionnaire.of(run := run_of("classes"))
    form = replace(form, parts=[f"B*{at}" for at in range(len(form.parts))])
    label = workbook(form, run.record, "")["survey"][-1]["label"]
    assert label.count("\\*") == label.count("*") > 1


def test_a_question_may_have_the_name_of_an_xlsforms_root(run_of, tmp_path):
    form = Questionnaire.of(run := run_of("binary"))
    first = form.questions[0]
    renamed = first.coding.model_copy(update={"name": "Data"})
    model = form.model.model_copy(update={"variables": [renamed]})
    form = replace(form, questions=[replace(first, coding=renamed)], model=model, points=None)
    write_workbook(workbook(form, run.record, ""), tmp_path / "form.xlsx")
    assert "data_2" in XForm(tmp_path / "form.xlsx").binds


def test_a_winner_with_no_formula_still_has_its_points():
    data, score = people(0, 200)
    grid = {"method": "top:r", "k": 3, "classifiers": "bayes", "wording": False, "bootstraps": 0}
    run = cs.compare(data.assign(y=1 * (score > 0)), "y", folds=2, points=True, **grid)
    assert Questionnaire.of(run).model is run.models["model_points"]
    assert Questionnaire.of(replace(run, models={"model": run.models["model"]})) is None
