"""Regions, BGEN, strands, and the files that geneticists bring without a header."""

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.errors import InputError
from cohortsift.readers.align import align

CALLS = {f"rs{at} A G": [0, 1, 2, at % 3] for at in range(1, 6)}


def variants(cohort):
    return [name for name, each in cohort.variables.items() if each.alleles]


@pytest.mark.parametrize("regions", [["6:2-4"], ["CHR6: 2–3", "6:4..4"], ["7", "06:0.002kb-4"]])
def test_a_region_keeps_its_variants_and_both_ends(regions, write_bed, write_vcf, column):
    bed = cs.read_cohort(write_bed(CALLS), region=regions)
    assert variants(bed) == ["rs2", "rs3", "rs4"]
    assert column(bed, "rs4") == [0, 1, 2, 1]
    vcf = write_vcf(*(f"rs{at} A G . GT 0/0 0/1" for at in range(1, 6)))
    assert variants(cs.read_cohort(vcf, region=regions)) == ["rs2", "rs3", "rs4"]


@pytest.mark.parametrize(
    ("region", "message"),
    [("6:4-2", "Give a chromosome"), ("6:4", "Give a chromosome"), ("7", "no variant in 7")],
)
def test_a_wrong_region_is_refused(region, message, write_bed):
    with pytest.raises(InputError, match=message):
        cs.read_cohort(write_bed(CALLS), region=region)


def test_a_region_needs_positions():
    with pytest.raises(InputError, match="needs positions"):
        cs.read_cohort(pd.DataFrame({"rs123": ["AA", "AG", "GG"]}), region="6")


def test_bgen_gives_expected_copies_of_each_later_allele(tmp_path, column):
    bgen, path, nan = pytest.importorskip("bgen"), tmp_path / "calls.bgen", np.nan
    with bgen.BgenWriter(path, 3, samples=["a", "b", "c"]) as file:

        def add(name, alleles, chances, **options):
            file.add_variant(
                name,
                name,
                "06",
                5,
                list(alleles),
                np.array(chances, float),
                bit_depth=16,
                **options,
            )

        add("plain", "AG", [[0.1, 0.6, 0.3], [1, 0, 0], [nan] * 3])
        add("phased", "AG", [[0.9, 0.1, 0.3, 0.7], [0, 1, 0, 1], [1, 0, 1, 0]], phased=True)
        add(
            "men",
            "AG",
            [[0.2, 0.8, nan], [0, 1, 0], [1, 0, nan]],
            ploidy=np.array([1, 2, 1], np.uint8),
        )
        add("three", "ACT", np.eye(6)[[2, 3, 4]])
    cohort = cs.read_cohort(path)
    assert {name: column(cohort, name) for name in ["IID", *variants(cohort)]} == {
        "IID": ["a", "b", "c"],
        "plain": [1.2, 0, None],
        "phased": [0.8, 2, 0],
        "men": [1.6, 1, 0],
        "three_C": [2, 0, 1],
        "three_T": [0, 1, 1],
    }
    path.with_suffix(".sample").write_text("ID_1 ID_2 missing\n0 0 0\n1 1 0\n2 2 0\n")
    with pytest.raises(InputError, match=r"lists 2 people, but calls\.bgen holds 3"):
        cs.read_cohort(path)
    for size in (10, path.stat().st_size - 9):
        (cut := tmp_path / "cut.bgen").write_bytes(path.read_bytes()[:size])
        with pytest.raises(InputError, match="cut short"):
            cs.read_cohort(cut)


def test_same_strand_trusts_the_letters(write_bed):
    trained = cs.read_cohort(write_bed({"rs1 A T": [0] * 20 + [1] * 5})).variable("rs1")
    other = write_bed({"rs1 T A": [0] * 20 + [1] * 5}, "other")
    with pytest.raises(InputError, match="--same-strand"):
        align(cs.read_cohort(other), [trained])
    assert (
        list(align(cs.read_cohort(other, same_strand=True), [trained])["rs1"]) == [2] * 20 + [1] * 5
    )


def test_subtypes_are_summed_once_to_the_models_resolution(write_bed):
    trained = cs.read_cohort(pd.DataFrame({"B_1": ["57:01", "08:01"], "B_2": ["08:01"] * 2}))
    finer = {
        "HLA_B*57:01:01 P A": [1, 0, 1, None],
        "HLA_B*57:01:01:02 P A": [1, 0, 0, 0],
        "HLA_B*57:01:03 A P": [1, 2, 2, 2],
        "HLA_B*57:03:01 P A": [0, 2, 0, 0],
    }
    found = align(cs.read_cohort(write_bed(finer)), [trained.variable("HLA_B*57:01")])
    np.testing.assert_array_equal(found["HLA_B*57:01"], [2, 0, 1, np.nan])


@pytest.mark.parametrize(
    "lines", [["f1 p1 2", "f0 p0 1", "f2 p2 0"], ["#IID\tphenotype", "p1\t2", "p0\t1", "p2\t-9"]]
)
def test_plinks_phenotype_files_join(lines, write, write_vcf, column):
    cohort = cs.read_cohort(write_vcf("rs1 A G . GT 0/0 0/1 1/1"), join=write("y.pheno", *lines))
    assert column(cohort, "phenotype") == [1, 2, None]


def test_alleles_lettered_from_a_are_one_locus(column):
    cohort = cs.read_cohort(pd.DataFrame({"TAP1.a1": [*"BAAC"], "TAP1.a2": [*"AABC"]}))
    assert [column(cohort, f"TAP1_{each}") for each in "ABC"] == [
        [1, 2, 1, 0],
        [1, 0, 1, 0],
        [0, 0, 0, 2],
    ]


def test_a_ped_of_unnamed_genes_asks_for_a_header_that_then_works(write, column):
    rows = ["f0 p0 0 0 1 1 01:01 02:01 08:01 08:01", "f1 p1 0 0 1 2 02:01 02:01 27:05 08:01"]
    with pytest.raises(InputError, match="genes in their order") as refusal:
        cs.read_cohort(write("types.ped", *rows))
    header = str(refusal.value).partition("such as: ")[2].rstrip(".")
    cohort = cs.read_cohort(write("types.ped", header, *rows))
    assert (column(cohort, "HLA_A*02:01"), column(cohort, "HLA_B*27:05")) == ([1, 2], [0, 1])


@pytest.mark.parametrize("method", ["guided", "jmi"])
def test_dosages_that_stay_at_a_byte_give_the_same_study(method, write_vcf, select, monkeypatch):
    rng = np.random.default_rng(0)
    dosages = rng.uniform(0, 2, (12, 150)).round(2)
    vcf = write_vcf(
        *(f"rs{at} A G . DS {' '.join(map(str, each))}" for at, each in enumerate(dosages))
    )
    ill = 3 * dosages[3] + 2 * dosages[7] + rng.logistic(size=150) > 5
    pd.DataFrame({"IID": [f"p{at}" for at in range(150)], "ill": 1 * ill}).to_csv(
        outcome := vcf.with_name("outcome.csv"), index=False
    )
    cohort, options = (
        cs.read_cohort(vcf, join=outcome),
        {"method": method, "k": 2, "folds": 2, "fdr": 0.2},
    )
    widened = select(cohort, **options)
    monkeypatch.setattr("cohortsift.readers.genotypes.storage._MOST_WIDENED", 0)
    assert cohort.blocks[1].calls(["rs0"]) is not None
    kept = select(cohort, **options)
    assert list(kept.selected["variable"]) == ["rs3", "rs7"]
    for name in ("selected", "associations"):
        pd.testing.assert_frame_equal(kept.tables[name], widened.tables[name], rtol=1e-4)
