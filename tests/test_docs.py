"""The manual names everything that the code offers, and its links lead somewhere."""

import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import cohortsift as cs
from cohortsift.information.criteria import CRITERIA
from cohortsift.models.classifiers import classifiers_of
from cohortsift.outcomes import KINDS
from cohortsift.selection.importances import BASELINES
from cohortsift.selection.rules import RULES
from cohortsift.selection.scorers import SCORERS
from cohortsift.settings import COMPARE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def text_of(*names):
    return "".join(page.read_text(encoding="utf-8") for page in PAGES if page.stem in names)


def test_every_method_and_classifier_is_documented():
    for name in (*CRITERIA, *SCORERS, *RULES, *BASELINES):
        assert f"`{name}`" in text_of("choosing")
    for name in {name for kind in KINDS.values() for name in classifiers_of(kind)}:
        assert f"`{name}`" in text_of("compare")


@pytest.mark.parametrize("name", sorted(set(cs.__all__) - {"__version__"}))
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(cs, name).__doc__
    assert name in text_of("python")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_that_says_auroc_spells_it_out(page):
    text = " ".join(page.read_text("utf-8").lower().split())
    assert "auroc" not in re.sub(r"`.*?`", "", text) or re.search(
        "area under the r(oc|eceiver)", text
    )


def test_every_page_is_in_the_menu_and_on_the_index():
    menu = (ROOT / "zensical.toml").read_text("utf-8")
    for name in {page.relative_to(ROOT / "docs").as_posix() for page in PAGES[2:]} - {"index.md"}:
        assert f'"{name}"' in menu
        assert f"({name})" in text_of("index")


def test_the_generated_reference_has_every_option_and_name():
    macros = runpy.run_path(str(ROOT / "tools/reference.py"))
    commands, names = "\n".join(macros["commands"]()), "\n".join(macros["python_names"]())
    assert "<!-- generated: commands() -->" in text_of("commands")
    assert "<!-- generated: python_names() -->" in text_of("python")
    for name, option in COMPARE.items():
        assert f"| `{name}` |" in names
        assert f"| `{option.flag}" in commands
    assert all(f"### `{name}`" in names for name in cs.__all__ if name != "__version__")


def test_the_names_in_the_architecture_exist():
    for dotted in re.findall(r"`([a-z_]+(?:\.\w+)+)`", text_of("architecture")):
        if not dotted.endswith((".json", ".py", ".toml", ".yml")):
            pkgutil.resolve_name(f"cohortsift.{dotted}")
