import pandas as pd
import pytest

from cohortsift.cohort import Table
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers import read_cohort
from cohortsift.readers.codebooks.codebook import is_codebook, parse_choices


@pytest.mark.parametrize(
    "text",
    [
        "1, Yes, often | 2, No",
        "1=Yes, often; 2=No",
        "1 = Yes, often, 2 = No",
        "1. Yes, often\n2. No",
    ],
)
def test_choices_as_people_type_them(text):
    assert parse_choices(text) == {1: "Yes, often", 2: "No"}


def test_commas_inside_bare_answers():
    assert list(parse_choices("No | Yes, often")) == ["No", "Yes, often"]


@pytest.mark.parametrize("header", ["name,text", "Variable,Label", "Field,Question"])
def test_headers_and_names_in_any_case(read, header):
    cohort = read("Q1,q2\n1,2\n2,1\n", f"{header}\nq1,Any pain?\nq2,Any fever?\n")
    assert cohort.wording == {"Q1": "Any pain?", "q2": "Any fever?"}


def test_names_that_match_nothing_are_reported(read):
    with pytest.warns(CohortsiftWarning, match='"wieght".*Did you mean "weight"'):
        read("age,weight\n1,2\n", "name,text\nage,Age\nwieght,Weight\n")
    with pytest.raises(InputError, match="another project"):
        read("age,weight\n1,2\n", "name,text\nq1,Pain\n")
    with pytest.raises(InputError, match='"age" twice, in rows 2 and 3'):
        read("age\n1\n", "name,text\nage,Age\nage,Years\n")
    with pytest.raises(InputError, match="is no codebook"):
        read("age\n1\n", "a,b\n1,2\n")


def test_listed_answers_outrank_the_usual_blanks(read, values):
    codebook = "name,type,choices\nregion,nominal,NA | EU\npain,ordinal,None | Some | Lots\n"
    cohort = read("region,pain\nNA,Lots\nEU,None\n,NA\n", codebook)
    assert values(cohort, "region") == ["NA", "EU", None]
    assert values(cohort, "pain") == ["Lots", "None", None]


def test_labels_stand_for_their_codes_and_refusals_are_off_the_scale(read, values):
    codebook = 'name,choices\nq,"1, Never | 2, Sometimes | 3, Often | 7, Refused"\n'
    for text in ("q\n3\n7\n1\n", "q\nOften\nRefused\nnever\n"):
        cohort = read(text, codebook)
        assert values(cohort, "q") == [3, None, 1]
        assert cohort.variable("q").choices == {1: "Never", 2: "Sometimes", 3: "Often"}


def test_a_scale_coded_alphabetically_is_put_in_order(read):
    cohort = read("q\n1\n2\n3\n", 'name,choices\nq,"1, Always | 2, Never | 3, Sometimes"\n')
    assert Table.of_cohort(cohort, ["q"]).values()[:, 0].tolist() == [2, 0, 1]


def test_answers_outside_the_choices(read):
    with pytest.warns(CohortsiftWarning, match='"q" has 1 answer that its choices do not list'):
        read("q\n1\n2\n3\n", 'name,type,choices\nq,binary,"1, Yes | 2, No"\n')
    with pytest.raises(InputError, match='the place of "Huge"'):
        book = "name,type,choices\nq,ordinal,Wee | Middling | Big\n"
        read("q\nWee\nHuge\n", book).variable("q", "outcome")


def test_a_declared_multi_select(read, values):
    codebook = 'name,text,type,choices\nq,Where?,multiple,"1, Head | 2, Hand, left | 3, Foot"\n'
    cohort = read('q\n"Head,Hand, left"\nHead\n', codebook)
    assert [values(cohort, f"q___{code}") for code in (1, 2, 3)] == [[1, 1], [1, 0], [0, 0]]
    assert cohort.wording["q___2"] == "Where?: Hand, left"


@pytest.mark.filterwarnings("ignore::cohortsift.errors.CohortsiftWarning")
@pytest.mark.parametrize("survey", ["nhanes_2017", "osmi_2016", "help_baseline"])
def test_public_surveys_read_as_pandas_reads_them(shared, survey):
    data, codebook = (
        shared / "surveys" / survey / name for name in ("data.csv.gz", "codebook.csv")
    )
    cohort = read_cohort(data, codebook)
    pd.testing.assert_frame_equal(cohort.data, pd.read_csv(data).astype(float))
    assert not cohort.set_aside
    for entry in pd.read_csv(codebook).itertuples():
        assert cohort.variable(entry.name).kind == entry.type
    assert is_codebook(codebook)
    assert not is_codebook(data)


def test_a_codebook_typed_in_excel(shared):
    data = shared / "surveys/cfpb_wellbeing/data.csv.gz"
    with pytest.warns(CohortsiftWarning) as caught:
        cohort = read_cohort(data, shared / "formats/xlsx/cfpb_codebook.xlsx")
    assert cohort.wording["SWB_1"] == "I am satisfied with my life"
    assert any("ON2correct9" in str(each.message) for each in caught)


def test_labels_on_only_some_codes(read):
    ends = read("q\n1\n2\n5\n", "name,values\nq,1 = not at all; 5 = a lot\n")
    assert ends.variable("q").kind == "ordinal"
    with pytest.warns(CohortsiftWarning, match="2 answers that its choices do not list"):
        strays = read("q\n1\n2\n4\n5\n", "name,values\nq,1 = Red; 2 = Green; 3 = Blue\n")
    assert strays.nominal == ["q"]


def test_an_unlisted_code_past_the_end_of_a_scale_is_suspected(read):
    with pytest.warns(CohortsiftWarning, match="--missing q=9"):
        read("q\n1\n2\n3\n9\n", 'name,type,choices\nq,ordinal,"1, Low | 2, Mid | 3, High"\n')
