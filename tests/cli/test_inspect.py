import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text(
        "id,pain,[bold]age,site\n1,Often,50,A\n2,Never,61,A\n3,Always,,A\n4,Never,47,A\n"
    )
    return path


def test_it_shows_what_was_understood(command, data):
    result = command("inspect", data)
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert result.status == 0
    assert lines[0] == "data.csv (text table): 4 rows of 4 people (by id), 2 usable variables"
    assert "pain ordinal 0% Never < Often < Always" in lines
    assert "[bold]age numeric 25% 47 to 61" in lines
    assert "constant site" in lines


def test_a_corrected_codebook_can_be_passed_back(command, data, tmp_path):
    book, table = tmp_path / "book.csv", tmp_path / "table.csv"
    assert command("inspect", data, "--write-codebook", book, "--write-table", table).status == 0
    assert table.read_text() == data.read_text()
    book.write_text(book.read_text().replace("ordinal", "nominal"))
    assert "Never | Often | Always" in command("inspect", data, "--codebook", book).out


def test_it_does_not_overwrite_its_input(command, data):
    before = data.read_text()
    result = command("inspect", data, "--write-table", data)
    assert (result.status, data.read_text()) == (2, before)
    assert "overwrite" in result.err


def test_it_warns_of_leaks(command, tmp_path):
    ill = np.arange(120) % 2
    noise = np.random.default_rng(0).normal(size=120)
    pd.DataFrame({"ill": ill, "ward": ill + 1, "x": noise}).to_csv(tmp_path / "d.csv", index=False)
    result = command("inspect", tmp_path / "d.csv", "--outcome", "ill")
    assert result.status == 0
    assert '"ward"' in result.err
    assert '"x"' not in result.err


def test_many_genotypes_are_summarised(command, shared):
    result = command("inspect", shared / "genetics/penncath/penncath_lite.bed")
    assert "genotypes, of which the first 10 are listed" in result.out
    assert len(result.out.splitlines()) < 40
