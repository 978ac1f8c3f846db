import gzip
import sys

import numpy as np
import pytest

from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers.genotypes import storage
from cohortsift.readers.read import read_cohort

RAW = "FID IID PAT MAT SEX PHENOTYPE"


def random_variants(n_people, n_variants=60):
    calls = np.random.default_rng(0).binomial(2, 0.3, (n_variants, n_people))
    return {f"rs{at} A G": row.tolist() for at, row in enumerate(calls)}


def test_bed_counts_the_first_allele_and_stays_on_disk(write_bed, column):
    cohort = read_cohort(write_bed({"rs1 C T": [0, 1, 2, None, 1]}, phenotypes=[1, 2, 0, -9, 2]))
    assert column(cohort, "rs1") == [0, 1, 2, None, 1]
    assert column(cohort, "phenotype") == [1, 2, None, None, 2]
    assert cohort.variable("rs1").alleles == ("C", "T")
    assert cohort.variable("rs1").frequency == 0.5
    assert cohort.id_columns == ("FID", "IID")
    assert set(cohort.variables) - set(cohort.set_aside) == {"rs1"}
    assert not cohort.wording
    assert isinstance(cohort.blocks[-1].calls(["rs1"]).data, np.memmap)


def test_a_measured_phenotype_keeps_its_zeros(write_bed, column):
    cohort = read_cohort(write_bed({"rs1 C T": [0, 1, 2]}, phenotypes=[0, -9, 3.5]))
    assert column(cohort, "phenotype") == [0, None, 3.5]


def test_a_phenotype_of_zeros_and_ones_is_pointed_out(write_bed):
    with pytest.warns(CohortsiftWarning, match="missing and control"):
        read_cohort(write_bed({"rs1 C T": [0, 1, 2]}, phenotypes=[0, 1, 1]))


def test_hla_markers_count_presence_one_at_a_time(write_bed, column):
    calls = [0, 1, 2, None]
    counting_presence = ["HLA_B_27 P A", "HLA_A*02:01 T A", "AA_B_45_31432581_E P A"]
    counting_absence = ["HLA_B_08 A P", "HLA_C_01 a p", "AA_B_-5_31432581_x A P", "SNP_B_314_T A P"]
    real_letters = ["AA_A_193_30019908 A P", "SNP_DQB1_32740810 A T", "AA_A_9_2991_exon2 A T"]
    sites = counting_presence + counting_absence + real_letters
    cohort = read_cohort(write_bed(dict.fromkeys(sites, calls)))
    for site in sites:
        name, *letters = site.split()
        assert column(cohort, name) == ([2, 1, 0, None] if site in counting_absence else calls)
        named = tuple(letters) if site in real_letters else ("present", "absent")
        assert cohort.variable(name).alleles == named


def test_an_hla_marker_with_one_allele_seen(write_bed, column):
    cohort = read_cohort(write_bed({"HLA_B_27 0 A": [0, 0], "HLA_DRA_01 0 P": [0, 0]}))
    assert (column(cohort, "HLA_B_27"), column(cohort, "HLA_DRA_01")) == ([0, 0], [2, 2])


def test_an_hla_marker_with_other_letters_is_left_and_pointed_out(write_bed):
    with pytest.warns(CohortsiftWarning, match="not known which means present"):
        cohort = read_cohort(write_bed({"HLA_B_27 1 2": [0, 1]}))
    assert cohort.variable("HLA_B_27").alleles == ("1", "2")


def test_carrier_status_applies_to_hla_markers_alone(write_bed, column):
    calls = [0, 1, 2, None]
    cohort = read_cohort(write_bed({"HLA_B_27 A P": calls, "rs1 A G": calls}), carriers=True)
    assert column(cohort, "HLA_B_27") == [1, 1, 0, None]
    assert column(cohort, "rs1") == calls
    assert [cohort.variable(name).carrier for name in ("HLA_B_27", "rs1")] == [True, False]


@pytest.mark.parametrize(
    ("fields", "candidates"),
    [
        (None, {"HLA_B_2705", "HLA_B_15", "HLA_B_1501", "HLA_A*02:01:01", "HLA_A*02:01:02"}),
        (1, {"HLA_B_27", "HLA_B_15", "HLA_A*02"}),
        (2, {"HLA_B_2705", "HLA_B_1501", "HLA_A*02:01"}),
    ],
)
def test_resolution_of_hla_markers(write_bed, column, fields, candidates):
    markers = {
        "HLA_B_27 P A": [0, 1, 1],
        "HLA_B_2705 P A": [0, 1, 1],
        "HLA_B_15 P A": [2, 1, 0],
        "HLA_B_1501 P A": [1, 1, 0],
        "HLA_A*02:01:01 P A": [1, 1, 0],
        "HLA_A*02:01:02 A P": [1, 2, 2],
    }
    cohort = read_cohort(write_bed(markers), hla_fields=fields)
    assert set(cohort.variables) - set(cohort.set_aside) == candidates
    if fields:
        assert column(cohort, "HLA_A*02" if fields == 1 else "HLA_A*02:01") == [2, 1, 0]


def test_repeated_and_absent_ids_get_names_of_their_own(write_bed):
    sites = [". T C", "rs1 A G", "rs1 T G", "rs2 A C", "rs2 C A"]
    with pytest.warns(CohortsiftWarning, match="only their order"):
        cohort = read_cohort(write_bed({site: [0, 1] for site in sites}))
    names = ["6:1:C:T", "rs1:A:G", "rs1:G:T", "rs2:A:C#1", "rs2:A:C#2"]
    assert list(cohort.variables)[-5:] == names


def test_filters_set_variants_aside_and_keep_those_at_the_limit(write_bed, column):
    variants = {
        "at_limit A G": [1, 1] + [0] * 8,
        "rare A G": [1] + [0] * 9,
        "rare_other A G": [1] + [2] * 9,
        "nine_called A G": [None] + [1, 0, 1] * 3,
        "patchy A G": [None, None] + [1, 0] * 4,
        "constant A G": [1] * 10,
        "blank A G": [None] * 10,
    }
    cohort = read_cohort(write_bed(variants), min_frequency=0.1, min_call_rate=0.9)
    assert dict(list(cohort.set_aside.items())[6:]) == {
        "rare": "frequency below 0.1",
        "rare_other": "frequency below 0.1",
        "patchy": "call rate below 0.9",
        "constant": "the same in everyone",
        "blank": "no calls",
    }
    assert "set.bed: set aside 2 variants (frequency below 0.1)." in cohort.notes
    assert column(cohort, "rare") == variants["rare A G"]


@pytest.mark.parametrize("options", [{"hla_fields": 4}, {"min_frequency": 5}, {"min_quality": -1}])
def test_impossible_options_are_refused(write_bed, options):
    with pytest.raises(InputError, match=next(iter(options)).replace("_", "-")):
        read_cohort(write_bed({"rs1 A G": [0, 1]}), **options)


def drop_lines(number):
    return lambda content: b"".join(content.splitlines(keepends=True)[number:])


@pytest.mark.parametrize(
    ("suffix", "damage", "message"),
    [
        (".bed", lambda content: content[:-1], "set.bed has 662 bytes.*need 663.*truncated"),
        (".bed", lambda content: content[:-11], "holds 59 variants"),
        (".bed", lambda content: b"chr1\t1\t2\n", "does not begin as a PLINK"),
        (".bed", lambda content: b"", "does not begin as a PLINK"),
        (".bed", lambda content: b"\x6c\x1b\x00" + content[3:], "a row a person"),
        (".fam", drop_lines(8), "set.fam seems the wrong length.*41 to 44 people"),
        (".fam", drop_lines(1), "set.fam lists 41 people.*calls for more"),
        (".fam", lambda content: content + b"f p 0 0 1 1\n", "43 people.*calls for fewer"),
        (".fam", lambda content: content + b"f p 0\n", "set.fam, line 43: 3 fields"),
        (".fam", lambda content: b"", "set.fam is empty"),
        (".bim", drop_lines(1), "59 variants in set.bim"),
        (".bim", lambda content: b"CHR SNP CM BP A1 A2\n" + content, "set.bim, line 1"),
    ],
)
def test_a_damaged_plink_set_is_refused(write_bed, suffix, damage, message):
    bed = write_bed(random_variants(42))
    part = bed.with_suffix(suffix)
    part.write_bytes(damage(part.read_bytes()))
    with pytest.raises(InputError, match=message):
        read_cohort(bed)


def test_a_missing_or_wrong_part_of_a_set_is_named(write_bed):
    bed = write_bed({"rs1 A G": [0, 1]})
    with pytest.raises(InputError, match=r"Give set\.bed"):
        read_cohort(bed.with_suffix(".bim"))
    bed.with_suffix(".fam").unlink()
    with pytest.raises(InputError, match=r"without set\.fam"):
        read_cohort(bed)


def test_too_many_variants_are_refused_before_the_list_is_read(write_bed):
    bed = write_bed({"rs1 A G": [0, 1]})
    with bed.open("r+b") as file:
        file.truncate(6_000_000)
    with pytest.raises(InputError, match="more than 5,000,000 variants"):
        read_cohort(bed)


def test_raw_takes_the_counted_allele_from_the_last_suffix(write, column):
    names = "rs1_G(/A) rs1_HET HLA_B_27_A AA_B_45_31432581_E_P AA_A_193_30019908_A"
    path = write("a.raw", f"{RAW} {names}", "1 007 0 0 1 2 0 0 0 1 2", "1 7 0 0 2 1 NA NA 1.5 0 1")
    cohort = read_cohort(path)
    assert {
        name: (column(cohort, name), each.alleles)
        for name, each in cohort.variables.items()
        if each.alleles
    } == {
        "rs1": ([0, None], ("G", "A")),
        "HLA_B_27": ([2, 0.5], ("present", "absent")),
        "AA_B_45_31432581_E": ([1, 0], ("present", "absent")),
        "AA_A_193_30019908": ([2, 1], ("A", "")),
    }
    assert column(cohort, "IID") == ["007", "7"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"{RAW} rs1_A rs2_C", "1 1 0 0 1 1 0 1", "2 2 0 0 1 1 0"], "line 3: 7 fields"),
        ([f"{RAW} rs1_A", "1 1 0 0 1 1 3"], "line 2: 3 is no count"),
        ([f"{RAW} rs1_A", "1 1 0 0 1 1 AG"], "line 2.*AG"),
        ([f"{RAW} age", "1 1 0 0 1 1 1"], '"age" does not end in the allele'),
        ([f"{RAW} rs1_A"], "lists no people"),
        ([RAW, "1 1 0 0 1 1"], "holds no variants"),
        (["id,rs1_A", "1,0"], "expected the header"),
    ],
)
def test_a_faulty_raw_file_is_refused(write, lines, message):
    with pytest.raises(InputError, match=message):
        read_cohort(write("a.raw", *lines))


def test_snp2hla_dosages(write, column):
    write("imputed.fam", *(f"{at} {at} 0 0 1 1" for at in range(3)))
    write("imputed.bgl.r2", "HLA_B_27\t0.95", "HLA_B_08\t0.2", "rs1\tNaN")
    rows = ["HLA_B_27 P A 0.004 1.2 2.001", "HLA_B_08 A P 2 0.75 NA", "rs1 G T 0 1 2"]
    cohort = read_cohort(write("imputed.dosage", *rows), min_quality=0.5)
    assert column(cohort, "HLA_B_27") == [0, 1.2, 2]
    assert column(cohort, "HLA_B_08") == [0, 1.25, None]
    assert cohort.set_aside["HLA_B_08"] == cohort.set_aside["rs1"] == "imputation r² below 0.5"
    assert "HLA_B_27" not in cohort.set_aside
    assert cohort.blocks[-1].store.data.nbytes == 9
    assert column(cohort.take(np.array([1, -1])), "HLA_B_08") == [1.25, None]
    with pytest.raises(InputError, match=r"2 values.*lists 3 people"):
        read_cohort(write("imputed.dosage", "rs1 G T 0 1"))


def test_quality_is_estimated_from_dosages_where_none_is_stated(write):
    write("a.fam", *(f"{at} {at} 0 0 1 1" for at in range(4)))
    # At a frequency of a half the binomial variance is 0.5; these have 0.5 and 0.125.
    path = write("a.dosage", "sharp A G 0 1 1 2", "rounded A G 0.5 1 1 1.5")
    assert "rounded" not in read_cohort(path, min_quality=0.25).set_aside
    assert {"sharp", "rounded"} & set(read_cohort(path, min_quality=0.26).set_aside) == {"rounded"}


def test_a_quality_filter_that_cannot_act_says_so(write_bed):
    with pytest.warns(CohortsiftWarning, match="--min-quality removed nothing"):
        read_cohort(write_bed({"rs1 A G": [0, 1]}), min_quality=0.5)


def test_a_late_fraction_keeps_the_calls_that_were_packed_before_it(monkeypatch):
    monkeypatch.setattr(storage, "_BYTES_AT_ONCE", 10)
    copies = np.random.default_rng(0).choice([0, 1, 2, np.nan], (9, 5))
    copies[-1, 0] = 0.25
    store = storage.store_of(storage.as_bytes(copies), 5)
    np.testing.assert_array_equal(store.as_floats(), copies.T)


@pytest.mark.parametrize("n_people", [1, 4, 31, 32, 33, 70])
def test_summaries_of_packed_calls_equal_those_of_the_numbers(n_people):
    copies = np.random.default_rng(n_people).choice([0, 1, 2, np.nan], (20, n_people))
    copies[:, 0] = 1
    summary = storage.summarise(storage.store_of(storage.as_bytes(copies), n_people))
    np.testing.assert_allclose(summary.call_rate, np.isfinite(copies).mean(axis=1))
    np.testing.assert_allclose(summary.frequency, np.nanmean(copies, axis=1) / 2)
    np.testing.assert_allclose(summary.variance, np.nanvar(copies, axis=1))


def test_vcf_calls_and_dosages(write_vcf, column):
    path = write_vcf(
        "rs1 A G . GT 0|1 1/1 ./. ./1",
        "male A G . GT 1 0 0/1 .",
        "males A G . GT 1 0 1 .",
        "rs2 A G . GT:GQ:DS 0/0:9:0.2 1/1:9:. ./.:9:1.1 ./.",
        "rs3 A G . DS 0.5 . 2 0",
        "half A G . GT:DS 1:0.9 0:0.1 0/1:0.9 0/0:0",
        "rs4 A C,T . GT 0/1 1/2 2/2 ./.",
        "HLA_B_27 P A R2=0.9 GT:DS 0|0:0.1 0|1:1 1|1:1.9 1|1:2",
        "HLA_A*02:01 A T R2=0.2 GT:DS 0|0:0.1 0|1:1 1|1:1.9 1|1:2",
        ". C . . GT 0/0 0/0 0/0 0/0",
    )
    cohort = read_cohort(path, min_quality=0.3)
    assert {name: column(cohort, name) for name in list(cohort.variables)[1:]} == {
        "rs1": [1, 2, None, None],
        "male": [2, 0, 1, None],
        "males": [2, 0, 2, None],
        "rs2": [0.2, 2, 1.1, None],
        "rs3": [0.5, None, 2, 0],
        "half": [1.8, 0.2, 0.9, 0],
        "rs4_C": [1, 1, 0, None],
        "rs4_T": [0, 1, 2, None],
        "HLA_B_27": [1.9, 1, 0.1, 0],
        "HLA_A*02:01": [0.1, 1, 1.9, 2],
        "6:10:C": [0, 0, 0, 0],
    }
    assert cohort.variable("rs1").alleles == ("G", "A")
    assert cohort.set_aside["HLA_A*02:01"] == "imputation r² below 0.3"


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("rs2 A G . GT 0/1", "the record after 6:1 cannot be read"),
        ("rs2 A G . GT 0/1/1 0/0", "6:2 has a call with more than two"),
        ("rs2 A G . GT 0/2 0/0", "6:2 has a call"),
        ("rs2 A G . DS 0 7", "6:2: 7 is no count"),
        ("rs2 A G . GQ 1 1", "neither GT nor DS"),
    ],
)
def test_a_faulty_vcf_record_is_refused(write_vcf, record, message):
    with pytest.raises(InputError, match=message):
        read_cohort(write_vcf("rs1 A G . GT 0/1 0/0", record))


@pytest.mark.parametrize("kept", [0.02, 0.6, -12])
def test_a_vcf_that_is_cut_short_is_refused(write_vcf, kept):
    path = write_vcf(*(f"rs{at} A G . DS 0.{at} 1.25" for at in range(300)))
    content = path.read_bytes()
    zipped, whole = path.with_suffix(".vcf.gz"), gzip.compress(content)
    zipped.write_bytes(whole)
    assert len(read_cohort(zipped).variables) == 301
    for file, full in ((path, content), (zipped, whole)):
        file.write_bytes(full[: kept if kept < 0 else int(kept * len(full))])
        with pytest.raises(InputError, match=file.name):
            read_cohort(file)


def test_a_vcf_that_may_end_inside_a_call_is_pointed_out(write_vcf):
    path = write_vcf("rs1 A G . GT 0/1 1/0")
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.warns(CohortsiftWarning, match="not cut short"):
        read_cohort(path)


def test_bgzip_that_ends_between_blocks_is_refused(write_vcf, column):
    cyvcf2 = pytest.importorskip("cyvcf2")
    plain = write_vcf("rs1 A G . GT 0/1 0/0")
    path = plain.with_suffix(".vcf.gz")
    records = cyvcf2.VCF(str(plain))
    writer = cyvcf2.Writer(str(path), records, mode="wz")
    writer.write_record(next(records))
    writer.close()
    assert column(read_cohort(path), "rs1") == [1, 0]
    path.write_bytes(path.read_bytes()[:-28])
    with pytest.raises(InputError, match="cut short"):
        read_cohort(path)


@pytest.fixture
def write_pgen(write):
    pgenlib = pytest.importorskip("pgenlib")

    def saved(alternative, append, **how):
        write("a.psam", "#IID\tSEX\tPHENO1\tbmi", "x\tM\t2\t21.5", "y\t2\tNA\t30", "z\tNA\t1\t25")
        pvar = write("a.pvar", "#CHROM\tPOS\tID\tREF\tALT", f"1\t5\trs1\tA\t{alternative}")
        path = pvar.with_suffix(".pgen")
        with pgenlib.PgenWriter(bytes(path), 3, 1, False, **how) as writer:
            append(writer)
        return path

    return saved


def test_pgen_dosages(write_pgen, column):
    dosages = np.array([0.25, -9, 2], np.float32)
    path = write_pgen("G", lambda writer: writer.append_dosages(dosages), dosage_present=True)
    cohort = read_cohort(path)
    assert column(cohort, "rs1") == [0.25, None, 2]
    assert (column(cohort, "phenotype"), column(cohort, "sex")) == ([2, None, 1], [1, 2, None])
    path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(InputError, match=r"a\.pgen cannot be read"):
        read_cohort(path)


def test_pgen_with_three_alleles(write_pgen, write, column):
    alleles = np.array([0, 2, 1, 2, -9, -9], np.int32)
    path = write_pgen(
        "C,T", lambda writer: writer.append_alleles(alleles, allele_ct=3), allele_ct_limit=3
    )
    cohort = read_cohort(path)
    assert (column(cohort, "rs1_C"), column(cohort, "rs1_T")) == ([0, 1, None], [1, 1, None])
    write("a.psam", "#IID", "x", "y")
    with pytest.raises(InputError, match=r"2 people of a\.psam"):
        read_cohort(path)


@pytest.mark.parametrize(("name", "library"), [("a.vcf", "cyvcf2"), ("a.pgen", "pgenlib")])
def test_a_missing_extra_is_named(write, monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match='"genetics" extra'):
        read_cohort(write(name, "anything"))


@pytest.mark.parametrize("header", [[], ["#FID\tIID\tPC1\tPC2"], ["FID IID PC1 PC2"]])
def test_eigenvec_with_or_without_a_header(write, column, header):
    separator = "\t" if "\t" in "".join(header) else " "
    rows = [separator.join(row.split()) for row in ("f 01 0.5 -1e-1", "f 1 0.25 0")]
    cohort = read_cohort(write("a.eigenvec", *header, *rows))
    assert [column(cohort, name) for name in cohort.variables] == [
        ["f", "f"],
        ["01", "1"],
        [0.5, 0.25],
        [-0.1, 0],
    ]
    assert list(cohort.variables) == ["FID", "IID", "PC1", "PC2"]
