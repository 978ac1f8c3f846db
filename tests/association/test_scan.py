"""The sums, the scan and the groups, on simulated genotypes."""

from math import comb, factorial

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.association.regression import Regression
from cohortsift.association.scan import Scan
from cohortsift.association.variants import hardy_weinberg
from cohortsift.cohort import Table
from cohortsift.cohort.calls import Dosages
from cohortsift.information.sums import power_sums
from cohortsift.outcomes import Binary
from cohortsift.readers.genotypes.storage import as_bytes, store_of
from cohortsift.report.sections.methods import Methods
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector
from cohortsift.stats.sampling import Sampling


def packed_table(copies):
    n_rows, n = copies.shape
    store = store_of(as_bytes(copies.T), n_rows)
    names = [f"v{at}" for at in range(n)]
    return Table(np.empty((n_rows, 0)), names, np.zeros(n, bool), np.ones(n, bool), packed=store)


def calls(rng, n_rows, n_variants, missing=0.0):
    copies = rng.binomial(2, rng.uniform(0.1, 0.5, n_variants), (n_rows, n_variants))
    return np.where(rng.random(copies.shape) < missing, np.nan, copies)


@pytest.mark.parametrize("blur", [0, 0.3])
def test_sums_over_packed_genotypes_are_the_plain_sums(blur):
    rng = np.random.default_rng(0)
    copies = np.abs(calls(rng, 531, 37, 0.1) - blur * rng.random((531, 37))).round(2)
    table, rows = packed_table(copies), np.append(rng.integers(0, 531, 600), -1)
    assert isinstance(table.packed, Dosages) == bool(blur)
    table.packed.flipped[::3] = True
    copies[:, ::3] = 2 - copies[:, ::3]
    x = np.vstack([copies, np.full(37, np.nan)])[rows]
    columns = [rng.normal(size=(601, width)) for width in (9, 12, 1)]
    found = power_sums(table.take(rows), columns, threads=2)
    for power, (ours, v) in enumerate(zip(found, columns, strict=True)):
        np.testing.assert_allclose(ours, np.where(np.isnan(x), 0, x**power).T @ v, atol=2e-4)
    rounded = table.take(rows).packed.as_calls().as_floats()
    np.testing.assert_array_equal(rounded, x.astype(np.float32).round())


def test_the_score_test_is_armitages():
    rng = np.random.default_rng(1)
    copies, y = calls(rng, 400, 30), rng.integers(0, 2, 400)
    copies[:, 0] = 1
    null = Regression.of(Binary(y, np.arange(2)), np.empty((400, 0)), np.ones(400), None)
    z = Scan.of(packed_table(copies), null).z
    assert np.isnan(z[0])
    np.testing.assert_allclose(z[1:], 20 * np.corrcoef(y, copies[:, 1:].T)[0, 1:], atol=1e-4)


def test_repeated_rows_add_no_evidence_to_the_scan():
    rng = np.random.default_rng(2)
    person = np.repeat(np.arange(200), 4)
    copies, y = calls(rng, 200, 600)[person], rng.integers(0, 2, 200)[person]
    null = Regression.of(
        Binary(y, np.arange(2)), np.empty((800, 0)), np.ones(800), Sampling.of(y, person)
    )
    assert np.mean(Scan.of(packed_table(copies), null).z ** 2) == pytest.approx(1, abs=0.15)


def test_hardy_weinberg_sums_the_tables_that_are_no_likelier():
    def chance(a, mixed, b):
        n = a + mixed + b
        ways = 2**mixed * factorial(n) // (factorial(a) * factorial(mixed) * factorial(b))
        return ways / comb(2 * n, 2 * a + mixed)

    counts = np.random.default_rng(3).integers(0, 40, (60, 3))
    for (a, mixed, b), found in zip(counts.tolist(), hardy_weinberg(counts), strict=True):
        chances = [chance(a - d, mixed + 2 * d, b - d) for d in range(-(mixed // 2), min(a, b) + 1)]
        own = chance(a, mixed, b) * (1 + 1e-9)
        assert found == pytest.approx(sum(each for each in chances if each <= own), rel=1e-6)
    assert hardy_weinberg(np.array([[40_000, 0, 40_000]]))[0] < 1e-200


@pytest.mark.parametrize("method", ["guided", "jmi"])
def test_a_pick_comes_with_its_five_proxies(method, shared, select, tmp_path):
    pytest.importorskip("cyvcf2")
    folder = shared / "faults" / "genotypes"
    cohort = cs.read_cohort(folder / "perfect_ld.vcf", join=folder / "outcome.csv")
    run = select(cohort, "y", method=method, folds=2, out=tmp_path if method == "guided" else None)
    group = run.tables["groups"].query("pick == 'rs_ld0'")
    assert list(group["variable"]) == [f"rs_ld{at}" for at in range(6)]
    assert list(group["r2"]) == [1] * 6
    assert list(group["probability"]) == pytest.approx([1 / 6] * 6, abs=0.01)
    if method == "guided":
        assert run.selected["variable"].str.startswith("rs_ld").sum() == 1
        assert "Cannot be told from “rs_ld1” (r² 1.00)" in (tmp_path / "report.html").read_text(
            "utf-8"
        )


def test_a_copy_takes_no_place_whatever_its_sign_and_gaps():
    rng = np.random.default_rng(4)
    X = pd.DataFrame(rng.normal(size=(150, 12))).add_prefix("x")
    y = 3 * X["x0"] + rng.logistic(size=150) > 0
    X["turned"], X["gappy"] = 2 - X["x0"], X["x0"].mask(rng.random(150) < 0.1)
    picks = cs.GuidedClassifier(k=14).fit(X, y).selected_
    assert {picks[0], *picks[-2:]} == {"x0", "turned", "gappy"}


def test_two_linked_causes_have_a_group_each(select):
    rng = np.random.default_rng(5)
    X = pd.DataFrame(rng.normal(size=(600, 30))).add_prefix("x")
    X["x1"] += 0.8 * X["x0"]
    X["twin"], X["cousin"] = X["x0"] + rng.normal(0, 0.04, 600), X["x1"] + rng.normal(0, 0.9, 600)
    X["y"] = X["x0"] + X["x1"] + rng.normal(0, 2, 600)
    groups = select(X, "y", method="guided", k=2, folds=2).tables["groups"]
    assert sorted(map(sorted, groups.groupby("pick")["variable"].agg(list))) == [
        ["twin", "x0"],
        ["x1"],
    ]


@pytest.mark.parametrize("effect", [0, 1])
def test_the_methods_claim_a_credible_set_only_for_a_clear_signal(effect, select):
    rng = np.random.default_rng(6)
    X = pd.DataFrame(rng.normal(size=(300, 10))).add_prefix("x")
    X = X.join((X + rng.normal(0, 0.02, X.shape)).add_prefix("twin_"))
    X["y"] = effect * X["x0"] + rng.normal(size=300)
    methods = str(Methods(select(X, "y", k=1, folds=2)))
    assert ("credible set" in methods, "r² of 0.8" in methods) == (bool(effect), not effect)


def test_uneven_calls_are_a_caution(select):
    rng = np.random.default_rng(6)
    y, letters = rng.integers(0, 2, 400), np.array(["AA", "AG", "GG"])
    data = pd.DataFrame({f"rs10{at}": letters[rng.binomial(2, 0.3 + 0.1 * y)] for at in range(2)})
    data["rs100"] = data["rs100"].mask(rng.random(400) < 0.2 * y)
    data["rs101"] = data["rs101"].mask(rng.random(400) < 0.1)
    cautions = select(data.assign(ill=y), k=2, folds=2).record.cautions
    assert [each.partition(" differs")[0] for each in cautions if "call rate" in each] == [
        'The call rate of "rs100"'
    ]


class TestShortlist:
    @pytest.fixture(autouse=True)
    def small(self, monkeypatch):
        monkeypatch.setattr("cohortsift.selection.guided.shortlist._LEADERS", (40, 40))
        self.limit = lambda most: monkeypatch.setattr(
            "cohortsift.selection.guided.shortlist.MOST_UNPACKED", most
        )

    def fit(self, copies, y, most, **options):
        self.limit(most)
        return GuidedSelector(k=4, **options).fit_training(Training.of(packed_table(copies), y))

    def test_it_picks_what_the_whole_table_would(self):
        rng = np.random.default_rng(7)
        copies = calls(rng, 600, 3000, 0.01)
        # One locus is strong and long enough to fill a list by itself.
        copies[:, :300] = np.where(rng.random((600, 300)) < 0.9, copies[:, :1], copies[:, :300])
        risk = np.nan_to_num(copies[:, [0, 1500, 2900]]) @ [2, 1, 1]
        y = risk + rng.logistic(size=600) > np.median(risk)
        whole, short = (self.fit(copies, y, most, forced=["v777"]) for most in (np.inf, 0))
        assert len(short.evidence_) < 500
        assert set(short.selected_) == set(whole.selected_) == {"v777", "v0", "v1500", "v2900"}
        assert [f"v{at}" for at in short.picks_] == short.selected_ == list(short.figures_.index)

    def test_its_model_is_that_of_the_whole_table(self):
        rng = np.random.default_rng(8)
        copies = calls(rng, 600, 3000)
        y = copies[:, :4].sum(axis=1) + rng.logistic(size=600) > 2.5
        whole, short = (self.fit(copies, y, most).figures_["coefficient"] for most in (np.inf, 0))
        assert short.to_dict() == pytest.approx(whole.to_dict(), rel=0.15)

    def test_noise_is_not_calibrated_as_if_it_were_signal(self):
        spreads = {np.inf: [], 0: []}
        for seed in range(6):
            rng = np.random.default_rng(seed)
            copies, y = calls(rng, 300, 3000), rng.integers(0, 2, 300)
            for most, found in spreads.items():
                model = self.fit(copies, y, most)
                found.append(model.model_.scores(Table.of(copies[:, model.picks_])).std())
        assert np.mean(spreads[0]) < np.mean(spreads[np.inf]) + 0.05 < 0.25
