"""The public cohorts from file to picks, with no preparation.

The two largest leave out some of their SNPs, for speed.
"""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow
QUICK = "--method mim --bootstraps 0 --no-wording --folds 2 --repeats 1 --jobs 1 -k 5"


@pytest.fixture
def picks(command, tmp_path):
    def select(data, *arguments):
        out = tmp_path / data.name
        result = command("select", data, *arguments, *QUICK.split(), "--out", out)
        assert result.status == 0, result.err
        return pd.read_csv(out / "selected.csv", index_col="variable")

    return select


def test_five_forms_give_the_same_picks_effects_and_predictions(shared, picks, command, tmp_path):
    pytest.importorskip("cyvcf2")
    pytest.importorskip("pgenlib")
    folder = shared / "formats"
    bed = folder / "plink_bed/cad.bed"
    first = picks(bed, "--outcome", "phenotype")
    risks = []
    for file, sign, more in (
        ("plink_raw/cad.plink1.raw", 1, ()),
        ("plink_raw/cad.plink2.raw", -1, ()),
        ("plink_pgen/cad.pgen", 1, ()),
        ("vcf_gt/cad.vcf", 1, ("--join", bed.with_suffix(".fam"))),
    ):
        other = picks(folder / file, "--outcome", "phenotype", *more)
        assert list(other.index) == list(first.index)
        # PLINK 2 counts the other allele of every SNP, and the table says which.
        np.testing.assert_allclose(other["coefficient"], sign * first["coefficient"], rtol=1e-4)
        named = [each["higher_risk_with"].str[-1] for each in (first, other)]
        assert list(named[0] == named[1]) == [sign == 1] * 5
        scored = tmp_path / f"{len(risks)}.csv"
        assert command("predict", tmp_path / bed.name, folder / file, "--out", scored).status == 0
        risks.append(pd.read_csv(scored)["probability"])
    np.testing.assert_allclose(risks[1:], [risks[0]] * 3)


@pytest.mark.parametrize(
    ("data", "joined", "options", "among_the_picks"),
    [
        ("asthma/asthma.csv", [], "--outcome casecontrol --confounder country", "rs"),
        ("bigdawg_hla/HLA_data.csv", [], "--outcome Disease", "HLA_"),
        (
            "midas_hla/MiDAS_tut_HLA.txt",
            ["MiDAS_tut_pheno.txt", "MiDAS_tut_KIR.txt"],
            "--outcome disease --exclude outcome --carriers",
            "HLA_DQB1*06:02",
        ),
        ("parkinson/PD.csv", [], "--outcome pd --as-is leak", "abc"),
        (
            "penncath/penncath_lite.bed",
            ["penncath_clinical.csv"],
            "--outcome CAD --id FID --id FamID --exclude rs1*",
            "hdl",
        ),
        ("schizophrenia_hla/hla.csv", [], "--outcome y", "HLA_"),
        (
            "snpstats_exercise/exercise.bed",
            ["covariates.csv"],
            "--outcome phenotype --exclude cc --exclude rs[1-7]* --confounder stratum",
            "rs870041",
        ),
    ],
)
def test_select_runs_on_every_public_cohort(shared, picks, data, joined, options, among_the_picks):
    path = shared / "genetics" / data
    joins = [part for name in joined for part in ("--join", path.with_name(name))]
    chosen = picks(path, *joins, *options.split()).index
    assert chosen.str.startswith(among_the_picks).any(), list(chosen)
