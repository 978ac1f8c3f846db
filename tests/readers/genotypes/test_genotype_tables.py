import pandas as pd
import pytest

from cohortsift.cohort import Kind
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers.read import read_cohort


@pytest.fixture
def genotypes(write, column):
    """The genotype columns that a table gives."""

    def read(*lines, name="table.csv", **options):
        cohort = read_cohort(write(name, *lines), **options)
        found = [each.name for each in cohort.variables.values() if each.kind is Kind.GENOTYPE]
        return {name: column(cohort, name) for name in found}

    return read


A_TYPES = {"HLA_A*01:01": [1, 0, None], "HLA_A*02:01": [1, 2, None]}


@pytest.mark.parametrize(
    "header",
    [
        "A_1,A_2",
        "A.1,A.2",
        "A.a1,A.a2",
        "A,A",
        "A,A.1",
        "A1,A2",
        "HLA_A1,HLA_A2",
        "hla-a allele 1,hla-a allele 2",
    ],
)
def test_ways_to_pair_columns(genotypes, header):
    assert genotypes(f"id,{header}", "x,01:01,02:01", "y,02:01,02:01", "z,,") == A_TYPES


@pytest.mark.parametrize(
    ("one", "two", "blank"),
    [
        ("0101", "0201", "0"),
        ("101", "201", "NA"),
        ("010101", "02010102", "0000"),
        ("A*01:01:01G", " a*02:01P ", "-"),
        ("HLA-A*01:01", "HLA-A*02:01:01:02L", "Not typed"),
        ("01:01:01/01:01:02", "02:01:01/02", "****"),
    ],
)
def test_ways_to_spell_an_allele(genotypes, one, two, blank):
    rows = [f"x,{one},{two}", f"y,{two},{two}", f"z,{blank},{blank}"]
    assert genotypes("id,A_1,A_2", *rows) == A_TYPES


def test_0101_is_not_101(genotypes):
    with pytest.warns(CohortsiftWarning, match="one field only"):
        found = genotypes("id,DPB1_1,DPB1_2", "x,0101,0101", "y,101,10401")
    assert found == {"HLA_DPB1*01:01": [2, 0], "HLA_DPB1*101": [0, 1], "HLA_DPB1*104:01": [0, 1]}


def test_one_field_and_carriers(genotypes):
    rows = ["id,B_1,B_2", "x,27:05,27:02", "y,27,08:01", "z,08:01,07:02"]
    assert genotypes(*rows, hla_fields=1)["HLA_B*27"] == [2, 1, 0]
    assert genotypes(*rows, hla_fields=1, carriers=True)["HLA_B*27"] == [1, 1, 0]


def test_a_coarse_type_is_unknown_only_within_its_group(genotypes):
    with pytest.warns(CohortsiftWarning, match=r"one field only at B \(1\)"):
        found = genotypes("id,B_1,B_2", "x,27:05,27:05", "y,27:ABC,08:01")
    assert found == {"HLA_B*08:01": [0, 1], "HLA_B*27": [2, 1], "HLA_B*27:05": [2, None]}


def test_absent_genes_null_alleles_and_half_types(genotypes):
    rows = ["w,00:00,00:00", "x,01:03:01,00:00", "y,01:03:01:02N,01:03", "z,01:03,"]
    with pytest.warns(CohortsiftWarning, match=r"only one of their two alleles at DRB4 \(1\)"):
        found = genotypes("id,DRB4,DRB4", *rows)
    assert found == {"HLA_DRB4*01:03": [0, 1, 1, None], "HLA_DRB4*01:03N": [0, 0, 1, None]}


def test_antigens_count_beside_a_sure_locus(genotypes):
    found = genotypes("id,A_1,A_2,DRB1_1,DRB1_2", "x,A2,A24,4,15", "y,2,2,4,4")
    assert found["HLA_A*02"] == found["HLA_DRB1*04"] == [1, 2]


@pytest.mark.parametrize("stray", ["pending", "B*07:02"])
def test_a_stray_type_is_set_aside_or_declared_missing(genotypes, stray):
    rows = ["id,A_1,A_2", "x,01:01,02:01", "y,02:01,02:01", f"z,{stray},{stray}"]
    with pytest.warns(UserWarning, match=r'Column "A_1" of table\.csv.*data row 3.*--missing'):
        assert not genotypes(*rows)
    assert genotypes(*rows, missing=[stray]) == A_TYPES


def test_a_gene_typed_twice_is_refused(genotypes):
    with pytest.raises(InputError, match='"A" twice'):
        genotypes("id,donor_1,donor_2,A_1,A_2", "x,A*01:01,A*02:01,A*01:01,A*03:01")


@pytest.mark.parametrize(
    ("calls", "counted"),
    [
        ("GG,AG,GA,AA,GG,NN", "A"),
        ("G/G,a/g,G|A,A/A,G/G,--", "A"),
        ("2/2,1/2,2/1,1/1,2/2,0/0", "1"),
        ("0/0,0/1,1|0,1/1,0/0,./.", "1"),
    ],
)
def test_letter_pairs_count_the_rarer_allele(write, column, calls, counted):
    rows = (f"p{at},{call}" for at, call in enumerate(calls.split(",")))
    cohort = read_cohort(write("table.csv", "id,rs1", *rows))
    assert column(cohort, "rs1") == [0, 1, 1, 2, 0, None]
    assert cohort.variable("rs1").alleles[0] == counted


def test_three_alleles_and_alleles_in_two_columns(genotypes):
    found = genotypes("id,APOE,rs1_1,rs1_2", "x,e3/e4,A,G", "y,E2/E3,G,G", "z,3/3,G,G")
    assert found == {
        "rs1": [1, 0, 0],
        "APOE_2": [0, 1, 0],
        "APOE_3": [1, 1, 2],
        "APOE_4": [1, 0, 0],
    }


LOOK_ALIKES = {
    "Q1_1": [1, 2, 3, 4],
    "Q1_2": [2, 2, 5, 1],
    "A_1": [1, 2, 3, 4],
    "A_2": [4, 4, 2, 1],
    "B1": [1985, 2001, 2010, 2012],
    "B2": [1990, 2003, 2011, 2015],
    "DQ1": [1, 2, 1, 2],
    "DQ2": [35, 41, 28, 66],
    "Q2a1": [1, 2, 3, 4],
    "Q2a2": [1, 2, 3, 4],
    "C_1": ["A1", "A2", "A3", "A1"],
    "C_2": ["A2", "A2", "A3", "A1"],
    "woke_1": ["07:30", "08:15", "06:45", "07:00"],
    "woke_2": ["07:10", "08:00", "06:05", "07:20"],
    "HLA_DR1": [0, 1, 0, 1],
    "HLA_DR2": [1, 0, 2, 0],
    "snp_1": [0, 1, 2, 1],
    "snp_2": [2, 1, 0, 0],
    "RS1_1": [1, 2, 3, 4],
    "RS1_2": [2, 2, 4, 1],
    "state": ["CA", "GA", "CT", "CA"],
    "race": ["AA", "CA", "AA", "CA"],
    "grade": ["A", "C", "AA", "B"],
    "gleason": ["3/3", "3/4", "4/3", "4/4"],
    "vision": ["20/20", "20/40", "20/30", "20/20"],
}


def test_survey_columns_are_not_taken_for_genotypes():
    cohort = read_cohort(pd.DataFrame(LOOK_ALIKES))
    assert list(cohort.variables) == list(LOOK_ALIKES)
    assert Kind.GENOTYPE not in {each.kind for each in cohort.variables.values()}


def test_nor_are_they_in_a_table_that_has_genotypes():
    calls = {"rs1": ["AA", "AG", "GG", "GG"], "DRB1_1": ["04:01"] * 4, "DRB1_2": ["15:01"] * 4}
    cohort = read_cohort(pd.DataFrame(calls | LOOK_ALIKES))
    found = [each.name for each in cohort.variables.values() if each.kind is Kind.GENOTYPE]
    assert found == ["HLA_DRB1*04:01", "HLA_DRB1*15:01", "rs1"]


def test_the_user_can_say_which_columns_are_genotypes(genotypes):
    rows = ["id,rs1,age,comt,A_1,A_2", "x,AG,30,1/2,1,2", "y,GG,41,2/2,2,2"]
    assert genotypes(*rows, genotype_columns="none") == {}
    assert genotypes(*rows, genotype_columns=["comt", "A_*"]) == {
        "HLA_A*01": [1, 0],
        "HLA_A*02": [1, 2],
        "comt": [1, 0],
    }
    with pytest.raises(InputError, match=r'"comp" matches no column.*"comt"'):
        genotypes(*rows, genotype_columns="comp")


@pytest.mark.parametrize(
    ("name", "ids", "more"),
    [
        ("types.txt", "{0}", ""),
        ("types.txt", "{0} {0}", ""),
        ("a.hped", "{0} {0} 0 0 1 2", " 0" * 14),
    ],
)
def test_typing_without_a_header(genotypes, name, ids, more):
    types = {"x": "A*01:01 A*02:01", "y": "A*02:01 A*02:01", "z": "0 0"}
    rows = [f"{ids.format(id)} {pair}{more}" for id, pair in types.items()]
    assert genotypes(*rows, name=name) == A_TYPES
    if name.endswith(".hped"):
        assert genotypes(*(row.replace("A*", "") for row in rows), name=name) == A_TYPES
    else:
        assert list(genotypes(*rows[::-1], name=name).values()) == [[None, 0, 1], [None, 2, 1]]


def test_a_header_of_allele_names_is_a_header(write):
    cohort = read_cohort(write("counts.csv", "id,A*01:01,A*02:01", "x,1,1", "y,0,2"))
    assert len(cohort) == 2
