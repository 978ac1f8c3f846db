"""The glossary and the scored pairs, as people save them."""

import pytest

from cohortsift.errors import InputError
from cohortsift.readers.codebooks.wording_files import read_glossary, read_pairs


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "file.csv").write_bytes(text.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "term,meaning\nHBP,high blood pressure\nNA,not asked\n",
        "HBP,high blood pressure\nNA,not asked",
        "\ufeffAbbreviation;Stands for\r\n\r\n HBP ;high blood pressure\r\nNA;not asked\r\nTB;\r\n",
        "Our glossary\n\nterm\tmeaning\nHBP\thigh blood pressure\nNA\tnot asked\n",
    ],
)
def test_a_glossary_reads_the_same_however_it_is_saved(saved, text):
    assert read_glossary(saved(text)) == {"HBP": "high blood pressure", "NA": "not asked"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("term,meaning\nMI,heart attack\nMI,Michigan\n", '"MI" a second meaning in row 3'),
        ("term,meaning\nMI,\n", "no term a meaning"),
        ("MI\nTB\n", "two columns"),
    ],
)
def test_a_faulty_glossary_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_glossary(saved(text))


@pytest.mark.parametrize(
    "text", ["a,b,score\nnull,none,4.5\nx,y,0\n", "Score;A;B\n4,5;null;none\n\n0;x;y\n"]
)
def test_pairs_read_the_same_however_they_are_saved(saved, text):
    texts, scores = read_pairs(saved(text), 0, 5)
    assert (texts, scores.tolist()) == ([("null", "none"), ("x", "y")], [4.5, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b,score\n", "no pairs"),
        ("first,second,score\nx,y,1\n", 'needs the columns "a", "b" and "score"'),
        ("a,b,score\nx,y,1\nx,z,9\n", r"outside the stated range of 0 to 5 \(row 3\).*1 to 9"),
        ("a,b,score\nx,y,high\nx,z,2\n", r"no number \(row 2\)"),
        ("a,b,score\nx,y,1\nx,,2\n", r"empty text \(row 3\)"),
        ("a,b,score\nx,y,1\nx,z,1\n", "same score"),
    ],
)
def test_faulty_pairs_are_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_pairs(saved(text), 0, 5)
