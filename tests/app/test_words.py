"""The app rewords the terminal's messages, and a report leaves out what to type."""

import ast
import re
from pathlib import Path

import pytest

import cohortsift
from cohortsift.app.fields import REWORDINGS, worded
from cohortsift.checks.check import settings_in

SOURCE = Path(cohortsift.__file__).parent


def texts_in(node):
    """Each text of some code but its docstrings, with 1 for whatever is filled in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(each.value if isinstance(each, ast.Constant) else "1" for each in node.values)
    elif isinstance(node, ast.Constant):
        yield str(node.value)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for each in ast.iter_child_nodes(node):
            yield from texts_in(each)


@pytest.fixture(scope="module")
def texts():
    """By module."""
    paths = (each for each in SOURCE.rglob("*.py") if each.parent.name not in ("app", "cli"))
    codes = {each.relative_to(SOURCE).as_posix(): each.read_text("utf-8") for each in paths}
    return {
        name: list(texts_in(ast.parse(code)))
        for name, code in codes.items()
        if re.search(r"--\w|-k\b|`cohortsift|min_answered|Kind: ", code)
    }


def refusal(**options):
    with pytest.raises(cohortsift.InputError) as raised:
        cohortsift.select("data.csv", "ill", **options)
    return str(raised.value)


def test_each_rewording_still_finds_its_message(texts):
    messages = [each for own in texts.values() for each in own]
    messages += [refusal(folds=1), refusal(scales={"mood": {"items": ["q*"], "min_answered": -1}})]
    assert not [each for each in REWORDINGS if not any(re.search(each, m) for m in messages)]


def test_a_refusal_is_worded_for_the_page():
    assert worded(refusal(folds=1)).striptags().startswith("“Folds” cannot be 1")
    assert worded(refusal(k=0)).startswith("This takes whole numbers")


def test_no_text_of_a_report_names_a_flag(texts):
    """A figure's refusal is for a programmer."""
    pages = ("report/sections/", "report/bedside/", "report/contents.py", "runs/cautions.py")
    ours = [each for name, own in texts.items() if name.startswith(pages) for each in own]
    ours += [each.read_text("utf-8") for each in (SOURCE / "report/templates").glob("*.html")]
    named = [each for each in ours if re.search(r"(?<![\w(])(--[a-z][a-z-]*|-k)(?![\w:-])", each)]
    assert [each for each in named if settings_in(each.replace('"', ""))] == []


def test_imputing_is_offered_where_values_are_missing(user, people):
    data = people()
    user.drop({"ward.csv": data.dropna(axis="columns")})
    user.choose(outcome="ill")
    assert "Multiple imputations" not in user.read(user.at("checks"))
    user.drop({"gaps.csv": data.assign(noise0=data["noise0"].where(data.index % 4 > 0))})
    user.choose(outcome="ill")
    assert "only complete cases, unless you impute" in user.read(user.at("checks"))
    user.choose(imputations="10")
    assert "and so does the regression table" in user.read(user.at("checks"))
