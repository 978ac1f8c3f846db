"""Text tables as people save them."""

import gzip
from dataclasses import replace

import pytest

from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers import limits, read_cohort

CLEAN = """id,weight,pain,smoker
1,71.5,Never,Yes
2,88.25,Often,No
3,,Sometimes,No
4,1092.1,Never,Yes
"""
SAVED_OTHERWISE = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("71.5", '"71,5"').replace("88.25", '"88,25"'),
    "thousands": CLEAN.replace("1092.1", '"1,092.1"'),
    "white space": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "byte order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Pain study, second wave\n\n" + CLEAN,
    "padded title": "Pain study,,,\nExported:,2024-01-01,,\n,,,\n" + CLEAN,
    "wordy title": "# by Ann, Bo, Cy\n# draft\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n3", "\n\n,,,\n  \n3") + "\n\n",
    "spare separators": CLEAN.replace("\n", ",,\n"),
    "spare separators in some rows": CLEAN.replace("\n", ",,\n").replace("No,,", "No"),
    "spare separators under the header": CLEAN.replace("Yes", "Yes,").replace("No", "No,"),
    "quotes": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"').removesuffix('\n"'),
    "padding": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace("4,1092.1,Never,Yes", "4,1092.1,NEVER ,yes"),
    "missing spelled out": CLEAN.replace(",,", ",#N/A,"),
}


def test_a_clean_table(read, values):
    cohort = read(CLEAN)
    assert values(cohort, "id") == [1, 2, 3, 4]
    assert values(cohort, "weight") == [71.5, 88.25, None, 1092.1]
    assert values(cohort, "smoker") == ["Yes", "No", "No", "Yes"]
    assert list(cohort.data["pain"].cat.categories) == ["Never", "Sometimes", "Often"]
    assert [each.kind for each in cohort.variables.values()] == [
        "id",
        "numeric",
        "ordinal",
        "binary",
    ]
    assert (cohort.id_columns, cohort.set_aside) == (("id",), {"id": "id"})


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_another_way_of_saving_gives_the_same_cohort(read, assert_same, way):
    assert_same(read(SAVED_OTHERWISE[way]), read(CLEAN))


def test_a_row_of_totals_is_nobody(read, assert_same):
    with pytest.warns(CohortsiftWarning, match=r"data.csv \(row 6"):
        assert_same(read(CLEAN + "Total,1251.85,,\n"), read(CLEAN))


def test_a_row_of_units_is_nobody_and_gives_the_units(read):
    with pytest.warns(CohortsiftWarning, match="Row 2 of data.csv"):
        cohort = read(CLEAN.replace("smoker\n", "smoker\n,kg,,\n"))
    expected = read(CLEAN)
    assert cohort.data.equals(expected.data)
    assert cohort.variables == expected.variables | {
        "weight": replace(expected.variables["weight"], unit="kg")
    }


def test_total_can_be_an_answer(read):
    assert len(read("age,knee\n61,Partial\n72,Partial\n58,Partial\n66,Total\n")) == 4


def test_gzip_and_what_a_run_needs_to_repeat(tmp_path, read, assert_same):
    path = tmp_path / "data.tsv.gz"
    path.write_bytes(gzip.compress(CLEAN.replace(",", "\t").encode()))
    cohort = read_cohort(path, missing="refused")
    assert_same(cohort, read(CLEAN))
    assert cohort.sources == (path,)
    assert cohort.read_with == {"data": path, "missing": ("refused",)}
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="cannot be read"):
        read_cohort(path)


def test_another_encoding_is_asked_for(tmp_path, values):
    path = tmp_path / "data.csv"
    path.write_bytes("a,b\n1,café\n2,thé\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"not utf-8 text.*--encoding cp1252"):
        read_cohort(path)
    assert values(read_cohort(path, encoding="cp1252"), "b") == ["café", "thé"]


@pytest.mark.parametrize("given", [None, "cp1252"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_declares_the_encoding(tmp_path, values, encoding, given):
    path = tmp_path / "data.txt"
    path.write_bytes("\ufeffb\ta\r\ncafé\t1\r\nthé\t2\r\n".encode(encoding))
    assert values(read_cohort(path, encoding=given), "b") == ["café", "thé"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "data.csv is empty"),
        ("a,b\n", "no rows under the header"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Row 3 of data.csv has 2 cells, but the header has 3"),
        ("a,b,c\n1,2,3\n4,5,6,7\n6,7,8\n", "Row 3 of data.csv has 4 cells"),
        ("a,b\n1,2,3\n4,5,6\n7,8,9\n", "Row 2 of data.csv has 3 cells"),
        ("a,b,c\n1,2,3\n4,5,6,7,8,9,10\n6,7,8\n", "Row 3 of data.csv has 7 cells"),
        ('a,b,c\n1,2,x\n4,5,"y\n6,7,z\n', "Row 3 of data.csv has a quotation mark"),
        ('a,b,c\r1,2,"x\r4,5,"y"\r6,7,z\r', "Row 2 of data.csv has a quotation mark"),
        ('a,b,c\n1,2,"x"\n4,5,"cut sh', "Row 3 of data.csv has a quotation mark.*cut short"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "Row 4 of data.csv has 2 cells.*cut short"),
        ("a,b\n" + "1,2,\n" * 50 + "3,4,5\n", "Row 52 of data.csv has 3 cells"),
        ("id,a\n1,70,5\n2,81,0\n", "So has every row. If they start with R's row names"),
        ("a b\n1,2,3\n", "If row 1 is not the header"),
        ("S1,S1,1\nS2,S2,2\n", "If the first row is no header"),
    ],
)
def test_bad_files_name_the_place_and_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,-inf\n", r'"b" has infinite values \(row 3'),
        (
            "a,b\n1,70\n2,absent\n3,80\n4,66\n",
            r'"b" mixes numbers with the text "absent" \(row 3.*\n.*--missing b=absent',
        ),
        ("a;b\n1;1,5\n2;2,5\n3;3\n", "a decimal number or a list of options"),
    ],
)
def test_a_bad_column_is_set_aside_with_the_place_and_the_cause(read, text, message):
    with pytest.warns(CohortsiftWarning, match=message):
        cohort = read(text)
    assert cohort.set_aside["b"] == "cannot be read"
    with pytest.raises(InputError, match=message):
        cohort.variable("b", "outcome")


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"a,b\n1,2\n", mtime=0),
        "a,b\n1,2\n".encode("utf-16-le"),
        "a,b\n1,2\n".encode("utf-16")[:-1],
        b"name,age\nAnn,4\x001\n",
    ],
    ids=["gzip", "no byte order mark", "cut inside a letter", "stray zero"],
)
def test_what_is_not_text_in_the_encoding_is_refused(tmp_path, content):
    (path := tmp_path / "data.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"data.csv is not utf-\d+ text.*--encoding"):
        read_cohort(path)


@pytest.mark.parametrize("separator", [",", ", ", " , ", ";  ", "\t", "   "])
def test_a_quoted_cell_keeps_its_separators_lines_and_quotes(read, values, separator):
    rows = [["n", "note"], ["1", '"a, ""b"";  c"'], ["2", '"d\ne"'], ["3", "5'11\""]]
    cohort = read("\n".join(map(separator.join, rows)))
    assert values(cohort, "note") == ['a, "b";  c', "d\ne", "5'11\""]


def test_rows_keep_their_numbers_among_blank_and_shorter_ones(read):
    with pytest.warns(CohortsiftWarning, match=r'"absent" \(row 5'):
        read("a,b,\n1,70,\n  \n2,80\n3,absent\n4,66,\n")


@pytest.mark.parametrize(
    "text",
    [
        '"age" "sex"\n"1" 70 "M"\n"4" NA "F, probably"\n"7" 38 "M"\n',
        '"age","sex"\n"1",70,"M"\n"4",NA,"F, probably"\n"7",38,"M"\n',
        "age\tsex\n1\t70\tM\n4\tNA\tF, probably\n7\t38\tM\n",
    ],
)
def test_the_row_names_of_r_are_set_aside(read, values, text):
    with pytest.warns(CohortsiftWarning, match="taken for row names"):
        cohort = read(text)
    assert values(cohort, "age") == [70, None, 38]
    assert list(cohort.set_aside) == ["column 1"]


def test_repeated_names_are_made_unique(read, values):
    with pytest.warns(CohortsiftWarning, match=r'is named "a". All were kept.* as "a.1"'):
        cohort = read("a,b,a\n1,2,3\n4,5,6\n", "name,text\na.1,Once more?\n")
    assert (values(cohort, "a"), values(cohort, "a.1")) == ([1, 4], [3, 6])
    assert cohort.wording == {"a.1": "Once more?"}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_cell_limit_holds_to_the_row(read, monkeypatch, end):
    monkeypatch.setattr(limits, "MAX_CELLS", 100 * 4)
    header, row = f"a,b,c,d{end}", f'1,2,3,"x, y"{end}'
    assert len(read(header + row * 100)) == 100
    with pytest.raises(InputError, match="101 rows of 4 columns"):
        read(header + row.replace(", ", "") * 101)


def test_the_decimal_option_settles_doubt(read, values):
    text = 'a,cost\n1,"1,200"\n2,"3,450"\n'
    with pytest.warns(CohortsiftWarning, match=r'"cost" .* has "1,200" \(row 2\).*--decimal'):
        read(text)
    assert values(read(text, decimal="."), "cost") == [1200, 3450]
    assert values(read(text, decimal=","), "cost") == [1.2, 3.45]


def test_one_column_shows_the_decimal_mark_of_the_others(read, values):
    cohort = read("weight;dose;cost\n71,25;1,5;1.200\n80,0;2,5;950\n")
    assert values(cohort, "dose") == [1.5, 2.5]
    assert values(cohort, "cost") == [1200, 950]


@pytest.mark.parametrize(
    ("limit", "size", "message"),
    [
        ("MAX_COLUMNS", 3, "4 columns; the limit is 3"),
        ("MAX_CELLS", 8, "the limit is 8 cells"),
        ("MAX_BYTES", 50, "limit of 50 bytes"),
        ("MAX_CELL_LENGTH", 8, r"Column 3 .* limit of 8 characters \(row 4\)"),
        ("MAX_NAME_LENGTH", 5, "name of column 2"),
        ("MAX_LEVELS", 2, '"pain" of data.csv has 3 different answers'),
    ],
)
def test_limits(read, monkeypatch, limit, size, message):
    monkeypatch.setattr(limits, limit, size)
    with pytest.raises(InputError, match=message):
        read(CLEAN, "name,type\npain,nominal\n").variable("pain", "outcome")


def test_wrong_paths_and_options_get_suggestions(file):
    path = file(CLEAN)
    with pytest.raises(InputError, match=r'Did you mean "data.csv"'):
        read_cohort(path.with_name("dta.csv"))
    with pytest.raises(InputError, match='Did you mean "missing"'):
        read_cohort(path, mising=[9])
    with pytest.raises(InputError, match=r'The id "ID" is not in the data. Did you mean "id"'):
        read_cohort(path, ids="ID")
    with pytest.raises(InputError, match="--responses"):
        read_cohort(path, responses="best")


def test_commas_in_questions_and_decimals_are_no_separator(read, values):
    cohort = read("a, the first;b, the second\n1,5;2,25\n3,25;4,0\n")
    assert values(cohort, "b, the second") == [2.25, 4]


def test_a_first_person_who_refused_everything_is_no_header(read):
    text = "id,a,b\nA,refused,declined\nB,1,2\nC,2,3\nD,3,1\n"
    assert len(read(text, missing=["refused", "declined"])) == 4


def test_a_file_with_no_header_is_queried(read):
    with pytest.warns(CohortsiftWarning, match="read as the header, but holds numbers"):
        read("1,52,70.5\n2,61,80\n")
