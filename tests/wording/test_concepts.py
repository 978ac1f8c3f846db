"""The table of concepts, and matching wording to it."""

import re

import numpy as np
import pandas as pd
import pytest

from cohortsift.cohort import Table
from cohortsift.errors import InputError
from cohortsift.wording import load_encoder, shortlist
from cohortsift.wording.concepts import MIXTURE, matches_in, matches_of
from cohortsift.wording.concepts.table import (
    FOLDER,
    SHIPPED_VERSION,
    built_in_table,
    key_of,
    read_concepts,
    shipped_vectors,
)

DEATH = "The patient dies in hospital"
KNOWN = {"age": "Age in years", "albumin": "Serum albumin (g/L)", "shock": "In shock on admission"}
LINE = "age | Age in years; Age of the hospital's cat | Year of birth | AGE .8, SES -.1\n"


def signs(matches):
    return dict(zip(matches.rows, np.sign(matches.correlations * matches.directions), strict=True))


def test_the_shipped_vectors_are_the_default_models_of_every_wording():
    """If this fails after an edit, run tools/embed_concepts.py."""
    wordings, shipped = built_in_table().wordings, shipped_vectors()
    assert built_in_table().version == SHIPPED_VERSION
    assert set(map(key_of, wordings)) == set(shipped) and len(shipped) == len(set(wordings))
    some = wordings[::200]
    cosines = np.vecdot(load_encoder().embed(some), [shipped[key_of(each)] for each in some])
    assert cosines.min() > 0.999
    assert sum(each.stat().st_size for each in FOLDER.iterdir()) < 5e6


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.txt")), ids=lambda path: path.name)
def test_each_file_says_who_labelled_it_and_what_its_factors_mean(path):
    text = path.read_text(encoding="utf-8")
    used = {factor for each in read_concepts([path]).concepts for factor in each.loadings}
    assert "model-labelled" in text and used <= set(re.findall(r"^#\s+([A-Z]+)\s", text, re.M))


def test_an_edit_changes_the_version_and_is_embedded_but_the_way_of_saving_does_not(tmp_path):
    def read(text, encoding="utf-8"):
        (path := tmp_path / "own.txt").write_bytes(text.encode(encoding))
        return read_concepts([path])

    table = read(LINE)
    retyped = "# A note\r\n\r\n" + LINE.replace(" -", "  −").replace("\n", ",\r\n")
    assert (
        read(retyped, "utf-8-sig").version
        == table.version
        != read(LINE.replace(".8", ".7")).version
    )
    added = load_encoder().embed("Age of the hospital's cat")[0]
    np.testing.assert_array_equal(table.vectors(load_encoder())[1], added)
    for faulty in (LINE.replace(".8", "0,8"), LINE.replace(".8", "8"), "age | Age | AGE .8"):
        with pytest.raises(InputError, match=r"Line 2 of .* is no concept"):
            read(LINE + faulty)


def test_a_misspelt_factor_or_a_copy_of_a_file_is_refused(tmp_path):
    own, copy = tmp_path / "own.txt", tmp_path / "own - Copy.txt"
    key = "#   AGE  older age\n#   SES  disadvantage\n"
    own.write_text(key + LINE.replace("SES", "SSE"), encoding="utf-8")
    with pytest.raises(InputError, match=r"Line 3 of .* the factor SSE"):
        read_concepts([own])
    for each in (own, copy):
        each.write_text(key + LINE, encoding="utf-8")
    assert len(read_concepts([own]).concepts) == 1
    with pytest.raises(InputError, match="keep copies elsewhere"):
        read_concepts([own, copy])


def test_a_blend_is_named_only_after_a_concept_that_leads_it():
    """Plain "Died" is nearest to death after burns, but hardly more so than to any other death."""
    wording = KNOWN | {"abp": "DiasABP, mean in the first 48 hours"}
    vague, plain = (matches_of(wording, each) for each in ("Died", "In-hospital death"))
    assert (vague.outcome, plain.outcome) == (MIXTURE, "death in hospital")
    assert [plain.concepts[plain.rows[each]] for each in ("age", "abp")] == ["age", MIXTURE]


def test_it_knows_what_goes_with_death():
    assert signs(matches_of(KNOWN, DEATH)) == {"age": 1, "albumin": -1, "shock": 1}


@pytest.mark.parametrize(
    ("text", "less", "more"),
    [
        ("Has the patient had a stroke?", "No", "Yes"),
        ("I get out of breath easily", "Strongly disagree", "Strongly agree"),
        ("How often do you cough?", "Not very often", "Every day"),
        ("How is your health in general?", "Excellent", "Poor"),
    ],
)
def test_the_answers_labels_give_the_direction(text, less, more):
    for answers, sign in [((less, more), 1), ((more, less), -1)]:
        data = pd.DataFrame({"age": [50, 70], "q": pd.Categorical(answers, answers, ordered=True)})
        assert signs(matches_in(Table.of(data), KNOWN | {"q": text}, DEATH))["q"] == sign


@pytest.mark.parametrize(
    "text",
    ["1552325_at", "AADK at", "q1", "noise3", "var 3", "site", "Wie alt sind Sie?", "Edad", "年龄"],
)
def test_a_code_or_another_language_matches_nothing(text):
    assert list(matches_of(KNOWN | {"other": text}, DEATH).rows) == list(KNOWN)


@pytest.mark.parametrize(
    "outcome", ["y", "outcome", "event", "status", "group", "Verstorben", None]
)
def test_an_outcome_that_says_nothing_has_no_expectations(outcome):
    assert matches_of(KNOWN, outcome) is None


def test_it_is_not_used_for_a_few_variables_among_many_genes():
    wording = KNOWN | {f"g{at}": f"{at}_at" for at in range(20)}
    table = Table.of(pd.DataFrame(0, index=[0], columns=list(wording)))
    assert matches_in(table.select(range(10)), wording, DEATH)
    assert matches_in(table, wording, DEATH) is None


def test_a_genotype_or_another_text_model_has_none():
    table = Table(np.zeros((2, 3)), list(KNOWN), np.zeros(3, bool), np.array([False, False, True]))
    assert list(matches_in(table, KNOWN, DEATH).rows) == ["age", "albumin"]
    assert matches_of(KNOWN, DEATH, lambda texts: np.ones((len(texts), 384))) is None


def test_a_draft_is_ranked_by_what_is_known_and_not_only_by_what_sounds_alike(command, tmp_path):
    draft = KNOWN | {"parking": "Was it easy to park at the hospital?"}
    ranks = [
        [each.variable for each in shortlist(draft, DEATH, redundancy=0, concepts=on)]
        for on in (True, False)
    ]
    assert ranks[0].index("age") < ranks[0].index("parking")
    assert ranks[1].index("age") > ranks[1].index("parking")
    pd.Series(draft, name="text").rename_axis("name").to_csv(file := tmp_path / "codebook.csv")
    assert "serum albumin" in command("wording", file, "--outcome-text", DEATH).out
    plain = command("wording", file, "--outcome-text", DEATH, "--expected", "none").out
    assert "wording alone" in plain and "concept" not in plain
