"""One list of checks: how they are gathered, answered, shown and stored."""

import ast
import pickle
import re
import shlex
import warnings
from pathlib import Path

import pytest

import cohortsift as cs
from cohortsift import checks
from cohortsift.checks import Remedy, Stopped

ROOT = Path(__file__).parents[2]
VERBS = {"mended", "stop", "caution", "warn", "note", "question", "Check", "_caution"}


def suspect(column):
    remedy = Remedy("If 99 means no answer", {"missing": [f"{column}=99"]})
    checks.stop("missing-codes", f'"{column}" has 99.', columns=[column], remedies=[remedy])


def test_the_manual_explains_every_code_and_no_other():
    page = (ROOT / "docs/reference/checks.md").read_text("utf-8")
    explained = re.findall(r'^\| <a id="([a-z-]+)"></a>`\1` \|', page, re.MULTILINE)
    assert len(explained) == len(set(explained))
    given, texts = set(), set()
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant):
                texts.add(node.value)
            elif isinstance(node, ast.Call) and node.args:
                name = ast.unparse(node.func).removeprefix("checks.")
                if name in VERBS and isinstance(node.args[0], ast.Constant):
                    given.add(node.args[0].value)
    assert given <= set(explained) <= texts


def test_all_stops_are_raised_at_once_and_those_alike_are_shown_as_one():
    with pytest.raises(Stopped) as stopped, checks.collecting():
        suspect("a")
        suspect("b c")
        checks.stop("leak", "It leaks.")
        checks.settle()
    assert [each.columns for each in stopped.value.checks] == [("a",), ("b c",), ()]
    assert "2 questions are open" in (text := str(stopped.value))
    assert 'pass --missing a=99 --missing "b c=99".' in text
    assert "pass --as-is missing-codes." in text
    assert pickle.loads(pickle.dumps(stopped.value)).checks == stopped.value.checks


def test_a_refusal_brings_the_open_stops_with_it():
    with pytest.raises(Stopped) as stopped, checks.collecting():
        suspect("a")
        raise cs.InputError("Too few cases.")
    assert [each.message for each in stopped.value.checks] == ['"a" has 99.', "Too few cases."]


@pytest.mark.parametrize(
    ("as_is", "still_open"),
    [(["missing-codes"], []), (["missing-codes:a"], ["b"]), (["leak", "leak:a"], ["a", "b"])],
)
def test_an_answer_holds_for_its_code_or_its_column(as_is, still_open):
    with checks.collecting(lambda check: None, as_is):
        suspect("a")
        suspect("b")
        found = checks.so_far()
    assert [each.columns[0] for each in found if each.level == "stop"] == still_open
    assert all(each.answered == (each.level == "note") for each in found)


def test_a_stop_about_an_unused_column_is_dropped():
    with checks.collecting(lambda check: None) as read:
        suspect("used")
        suspect("unused")
    with checks.collecting(lambda check: None) as found:
        checks.adopt(read, unused={"unused"})
    assert [each.columns for each in found] == [("used",)]


@pytest.mark.parametrize("value", ["plain", "two words", 'it\'s $5 `a` "b"', "-9", "a*", ">=4"])
def test_a_remedy_can_be_pasted_into_a_shell(value):
    words = shlex.split(str(Remedy("If so", {"missing": [value]})).partition("pass ")[2][:-1])
    assert words == ([f"--missing={value}"] if value == "-9" else ["--missing", value])


def test_a_warning_points_at_the_callers_line(people):
    with warnings.catch_warnings(record=True, action="always") as caught:
        cs.rank(people()[["pain", "noise0"]], people()["ill"], k=5)
    assert {(each.category, each.filename) for each in caught} == {(cs.CohortsiftWarning, __file__)}


def test_a_run_keeps_the_checks_of_a_cohort_that_was_read_before(people, select, tmp_path):
    data = people()
    data.loc[3, "pain"] = 5012.5
    run = select(cs.read_cohort(data.assign(code=["X-17", *range(500, 699)])), out=tmp_path)
    stored = {each["code"]: each for each in run.summary["checks"]}
    assert (stored["unreadable"]["columns"], stored["outliers"]["rows"]) == (["code"], 1)
    assert not re.search("X-17|5012|P0-3", (tmp_path / "run.json").read_text("utf-8"))
    assert cs.load_run(tmp_path).record.checks == run.record.checks
    assert "far outside the rest" in (tmp_path / "report.html").read_text("utf-8")


def test_inspect_returns_a_stop_whose_remedy_answers_it(people):
    data = people()
    (stop,) = cs.inspect(data, "noise0", wording=False).stops
    assert (stop.code, stop.columns) == ("outcome-kind", ("noise0",))
    for remedy in stop.remedies:
        found = cs.inspect(data, "noise0", wording=False, **remedy.settings)
        assert not found.stops
        assert f"Kind: {remedy.settings.get('kind', 'binary')};" in found.outcome
