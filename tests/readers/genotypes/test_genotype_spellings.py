"""Genotypes as particular programs, older rules and spreadsheets write them."""

import datetime
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers import read_cohort
from cohortsift.readers.align import align


@pytest.mark.parametrize(
    ("name", "present", "absent"),
    [
        ("INS_SNPS_A_100x101_30000000", "Z", "z"),
        ("AA_A_9_30018537_exon2_.", "p", "a"),
        ("SNPS_B_5_31432581_exon1_*", "p", "a"),
    ],
)
def test_hatk_markers_count_presence_either_way_round(write_bed, column, name, present, absent):
    for alleles, copies in ((f"{present} {absent}", [0, 1, 2]), (f"{absent} {present}", [2, 1, 0])):
        assert column(read_cohort(write_bed({f"{name} {alleles}": copies})), name) == [0, 1, 2]
    assert column(read_cohort(write_bed({f"{name} {absent} 0": [2, 2]})), name) == [0, 0]


def test_zero_is_missing_in_a_plink_phenotype_alone(write, column):
    lines = ["FID IID RA smoker", "f 0 0 0", "f 1 1 1", "f 2 2 0", "f 3 -9 1"]
    with pytest.warns(CohortsiftWarning, match='In "RA" of a.pheno, 0 counts as missing'):
        cohort = read_cohort(write("a.pheno", *lines))
    assert (column(cohort, "RA"), column(cohort, "smoker")) == ([None, 1, 2, None], [0, 1, 0, 1])
    assert column(read_cohort(write("a.covar", *lines)), "RA") == [0, 1, 2, None]


def read_types(gene, cells):
    return read_cohort(pd.DataFrame({f"HLA_{gene}_1": cells, f"HLA_{gene}_2": cells}))


@pytest.mark.parametrize(
    ("gene", "cells", "types"),
    [
        ("A", "20101 30101 240201 201", "02:01 03:01 24:02 02:01"),
        ("DRB1", "40501 11001 150101", "04:05 01:10 15:01"),
        ("B", "B*27052 B*07021 B*15171 B*0801", "27:05 07:02 15:17 08:01"),
        ("B", "70201 40101 15220 801", "07:02 40:101 15:220 08:01"),
        ("A", "02101 0201 0210101", "02:101 02:01 02:101"),
        ("DPB1", "10401 401 1301", "104:01 04:01 13:01"),
        ("DPB1", "04011 02012 13011", "04:01 02:01 13:01"),
        ("B", "27:05:00 8:01:00", "27:05 08:01"),
    ],
)
def test_the_fields_of_a_type(gene, cells, types):
    found = read_types(gene, cells.split()).data.idxmax(axis=1)
    assert found.tolist() == [f"HLA_{gene}*{each}" for each in types.split()]


@pytest.mark.parametrize(
    ("gene", "cells"), [("A", "24101 201"), ("A", "24021 2011"), ("DPB1", "40101 130101")]
)
def test_digits_that_read_two_ways_are_set_aside(gene, cells):
    with pytest.warns(UserWarning, match="may have lost a leading zero"):
        read_types(gene, cells.split())


def test_types_that_a_spreadsheet_took_for_times(tmp_path, column):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["id", "B_1", "B_2"])
    book.active.append([1, datetime.timedelta(hours=27, minutes=5), datetime.time(8, 1)])
    book.active.append([2, datetime.timedelta(hours=44, minutes=2), datetime.time(8, 1)])
    book.save(tmp_path / "types.xlsx")
    cohort = read_cohort(tmp_path / "types.xlsx")
    assert (column(cohort, "HLA_B*27:05"), column(cohort, "HLA_B*08:01")) == ([1, 0], [1, 1])


def test_types_that_became_fractions_of_a_day_are_set_aside():
    days = [(27 * 60 + 5) / 1440, (8 * 60 + 1) / 1440]
    with pytest.warns(UserWarning, match="a spreadsheet has taken HLA types for times"):
        read_cohort(pd.DataFrame({"B_1": days, "B_2": days}))


@pytest.mark.parametrize("options", [{}, {"genotype_columns": "*a?"}])
@pytest.mark.parametrize("mark", [".a", "_a"])
def test_two_columns_of_numbered_alleles(write, column, mark, options):
    header = ",".join(f"{locus}{mark}{n}" for locus in ("APOE", "R6") for n in (1, 2))
    cohort = read_cohort(write("a.csv", header, "3,3,1,2", "2,4,1,1", "4,4,1,1"), **options)
    assert {name: column(cohort, name) for name in cohort.variables} == {
        "APOE_2": [0, 1, 0],
        "APOE_3": [2, 0, 0],
        "APOE_4": [0, 1, 2],
        "R6": [1, 0, 0],
    }
    new = read_cohort(write("b.csv", header, "4,4,2,2"))
    assert align(new, list(cohort.variables.values())).iloc[0].tolist() == [0, 0, 2, 2]


def test_two_answers_to_a_question_are_no_alleles(write):
    with pytest.warns(CohortsiftWarning, match='"Q5" were read as answers'):
        cohort = read_cohort(write("a.csv", "Q5_a1,Q5_a2", "1,2", "3,1"))
    assert list(cohort.variables) == ["Q5_a1", "Q5_a2"]


FILTERS = ["PASS", ".", "PASS;GENOTYPED", "LowQual"]


def test_a_site_that_failed_its_filter_is_set_aside_and_counted(write_vcf):
    path = write_vcf(*(f"rs{at} A G . GT 0/0 0/1" for at in range(4)))
    text = path.read_text()
    for each in FILTERS:
        text = text.replace("G\t.\t.\t", f"G\t50\t{each}\t", 1)
    path.write_text(text)
    cohort = read_cohort(path)
    assert cohort.set_aside == {"IID": "id", "rs3": "failed the file's FILTER"}
    assert "set aside 1 variant" in cohort.notes[0]
    with pytest.warns(CohortsiftWarning, match="FILTER in the new data"):
        align(cohort, [cohort.variable("rs3")])


def test_haploid_dosages_are_summed(write_vcf, column):
    path = write_vcf(
        "rs1 A G . GT:HDS 0|0:0.4,0.4 1|0:0.9,0.3 1:0.7 0|1:.",
        "rs2 A G . HDS 0.1,0.2 1,1 0.5 .",
    )
    declared = '##FORMAT=<ID=HDS,Number=2,Type=Float,Description="Haploid dosage">\n#CHROM'
    path.write_text(path.read_text().replace("#CHROM", declared))
    cohort = read_cohort(path)
    assert column(cohort, "rs1") == [0.8, 1.2, 1.4, 1]
    assert column(cohort, "rs2") == [0.3, 2, 1, None]


@pytest.mark.parametrize("suffix", [".pvar", ".pvar.zst"])
def test_a_pvar_gives_quality_and_filter(write, tmp_path, suffix):
    pgenlib = pytest.importorskip("pgenlib")
    write("a.psam", "#IID", "x", "y", "z")
    sites = ["PASS\tAF=0.5;R2=0.3", "PASS\tR2=0.9;TYPED", "LowQual\t."]
    with pa.output_stream(tmp_path / f"a{suffix}") as pvar:
        pvar.write(b"##contig=<ID=1>\n#CHROM\tPOS\tID\tREF\tALT\tFILTER\tINFO\n")
        for at, site in enumerate(sites, start=1):
            pvar.write(f"1\t{at}\trs{at}\tA\tG\t{site}\n".encode())
    with pgenlib.PgenWriter(bytes(tmp_path / "a.pgen"), 3, variant_ct=3) as writer:
        for _ in sites:
            writer.append_biallelic(np.array([0, 1, 2], np.int8))
    assert read_cohort(tmp_path / "a.pgen", min_quality=0.8).set_aside == {
        "IID": "id",
        "rs1": "imputation r² below 0.8",
        "rs3": "failed the file's FILTER",
    }


def test_windows_is_not_told_to_install_what_it_cannot(write, monkeypatch):
    path = write("a.vcf", "anything")
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    with monkeypatch.context() as windows, pytest.raises(InputError, match="plink2 --make-bed"):
        windows.setattr(sys, "platform", "win32")
        read_cohort(path)
