import numpy as np
import pandas as pd
import pytest

from cohortsift.cohort import Cohort, FrameBlock, Kind, Variable
from cohortsift.wording import (
    expand,
    indicator_text,
    load_encoder,
    shortlist,
    similarity_of,
    texts_for,
)
from cohortsift.wording.texts import shortened

STEM = (
    "We would like to know how things have been for you lately. Please think back over the past "
    "four weeks, including weekends and holidays, and tell us how often each of the following "
    "has been true of your life at home:"
)
ITEMS = {"sleep": "I lay awake", "money": "Rent went unpaid", "pet": "The dog needed a walk"}


def compass(texts):
    directions = {"east": (2, 0), "north": (0, 5), "between": (3, 4), "west": (-1, 0)}
    return [directions[text] for text in texts]


def test_cosines_are_averaged_over_the_outcomes_texts():
    wording = {"a": "east", "blank": " ", "c": "between", "unused": "west"}
    found = similarity_of(["a", "gene", "blank", "c"], wording, ["east", "north"], compass)
    np.testing.assert_allclose(found.relevance, [0.5, np.nan, np.nan, 0.7], atol=1e-6)
    np.testing.assert_allclose(found.to_question(3), [0.6, np.nan, np.nan, 1], atol=1e-6)
    np.testing.assert_allclose(found.text_vectors, [[1, 0], [0.6, 0.8]])
    assert np.isnan(found.to_question(1)).all()
    assert found.has_text.tolist() == [True, False, False, True]


def test_without_wording_no_model_is_asked_for():
    found = similarity_of(["a", "b"], None, "pain", "./no/such/model")
    assert np.isnan([found.relevance, found.to_question(0)]).all()
    assert found.text_vectors.shape == (0, 0)


def test_without_an_outcome_questions_can_still_be_compared():
    found = similarity_of(["a", "b"], {"a": "east", "b": "west"}, None, compass)
    assert np.isnan(found.relevance).all()
    assert found.to_question(0).tolist() == [1, -1]


@pytest.mark.parametrize("layout", ["{stem} {item}", "{item} {stem}"])
def test_a_long_stem_does_not_drown_what_differs(layout):
    wording = {name: layout.format(stem=STEM, item=item) for name, item in ITEMS.items()}
    whole = load_encoder().embed([*wording.values(), "Insomnia"])
    found = similarity_of(list(wording), wording, "Insomnia")
    assert found.to_question(0)[1:].max() < (whole[1:3] @ whole[0]).min()
    assert found.relevance[0] - found.relevance[1:].max() > whole[0] @ whole[3] - max(
        whole[1:3] @ whole[3]
    )


def test_only_long_stems_of_several_questions_are_cut_and_only_once():
    texts = [f"{STEM} {item}" for item in ITEMS.values()]
    short = shortened(texts, also=[f"{STEM} I wept"])
    assert short[texts[0]].endswith("your life at home: I lay awake")
    assert len(short[texts[0]].split()) == 6 + 4 + 3
    assert short[f"{STEM} I wept"] == short[texts[0]].replace("lay awake", "wept")
    assert not shortened(short.values())
    assert not shortened([texts[0], texts[1], texts[1]])
    assert not shortened(f"How much difficulty do you have {item}" for item in ITEMS.values())


def test_indicators_can_keep_their_question_whole():
    texts = [indicator_text(STEM, answer) for answer in ITEMS.values()]
    frozen = load_encoder(lambda texts: [[len(text), 1] for text in texts]).frozen(texts)
    found = similarity_of(
        texts, dict(zip(texts, texts, strict=True)), None, frozen, cut_stems=False
    )
    np.testing.assert_array_equal(found.text_vectors, frozen.embed(texts))


def test_a_stems_topic_is_kept():
    texts = [f"{STEM.replace('things', 'gout')} {item}" for item in ITEMS.values()]
    short = shortened([*texts, " ".join(sorted(STEM.split()))])
    assert all("gout" in short[text] for text in texts)


def test_texts_fall_back_to_names_but_not_for_genotypes():
    variables = [
        Variable("q1", Kind.BINARY, "Ever had HBP"),
        Variable("sleep_hours", Kind.NUMERIC),
        Variable("rs4680", Kind.GENOTYPE),
    ]
    names = [each.name for each in variables]
    cohort = Cohort((FrameBlock(pd.DataFrame(columns=names), variables),))
    texts = {"q1": "Ever had hypertension", "sleep_hours": "sleep hours"}
    assert texts_for(cohort, names, {"HBP": "hypertension"}) == (texts, 1)


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("MI in Miami, mi", "heart attack in Miami, mi"),
        ("Prob/probs, problem", "problem/probs, problem"),
        ("#nights w/fam, w/o", "number of nights with fam, without"),
        ("Do {you/SP} smoke", "Do you smoke"),
        ("a", r"\1 prob"),
    ],
)
def test_a_glossary_replaces_whole_terms_once(text, expanded):
    glossary = {"MI": "heart attack", "prob": "problem", "#": "number of", "w/": "with"}
    glossary |= {"w/o": "without", "{you/SP}": "you", "a": r"\1 prob"}
    assert expand(text, glossary) == expanded


def test_the_shortlist_passes_over_a_repeat():
    wording = {"n": "north", "b": "between", "b2": "between", "e": "east"}
    # Relevance is 0.5, 0.7, 0.7 and 0.5; the cosines with "between" are 0.8, 1, 1 and 0.6.
    first, second = shortlist(wording, ["east", "north"], k=2, redundancy=1, encoder=compass)
    assert (first.variable, second.variable, second.most_like) == ("b", "e", "b")
    assert (second.relevance, second.redundancy) == pytest.approx((0.5, 0.6))
    plain = shortlist(wording, ["east", "north"], k=9, redundancy=0, encoder=compass)
    assert [each.variable for each in plain] == ["b", "b2", "n", "e"]
