"""--expected in a whole study. All data is simulated."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import scale

import cohortsift as cs
from cohortsift.errors import InputError
from cohortsift.report import views
from cohortsift.study.expectations import read_expectations

GIVEN = {"pain": 0.4, "sleep": -0.35, "site": 0.3, "noise0": 0.02, "noise1": -0.01}


@pytest.fixture
def guided(select):
    return lambda data, *outcome, **options: select(
        data, *outcome, **{"method": "guided", "folds": 3} | options
    )


def given_to(run):
    return run.tables["evidence"].set_index("variable")["was_expected"].dropna().to_dict()


def test_the_figure_without_them_is_that_of_a_run_without_them(guided, people, tmp_path):
    run, plain = guided(people(), expected=GIVEN, out=tmp_path), guided(people())
    without = run.record.comparisons["without_expectations"]["cross_validation"]["auroc"]
    assert without == plain.record.performance["cross_validation"]["auroc"]
    gain = run.performance["cross_validation"]["auroc"] - without.value
    assert run.record.expectations.gain[0] == pytest.approx(gain) and gain != 0
    assert views.by_size(run)["n_variables"].tolist() == [1, 2, 3]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Expected against observed" in page and "Without expectations" in page


@pytest.mark.parametrize("kind", ["binary", "continuous", "ordinal", "survival", "classes"])
def test_evidence_is_signed_and_can_be_borrowed(guided, patients_of, kind, tmp_path, no_report):
    (large, options), small = patients_of(kind, 600), patients_of(kind, 120, seed=1)[0]
    large["marker"], small["marker"] = -large["marker"], -small["marker"]
    lender = guided(large, "y", out=tmp_path, **options).tables["evidence"].set_index("variable")
    if kind in ("binary", "continuous"):
        assert lender["correlation"]["marker"] == pytest.approx(large["marker"].corr(large["y"]))
    assert lender["correlation"]["marker"] * (1 if kind == "classes" else -1) > 0.15
    run = guided(small, "y", expected=tmp_path / "tables" / "evidence.csv", **options)
    assert run.record.expectations.borrowed and not run.record.expectations.too_close
    assert given_to(run) == pytest.approx(lender["correlation"].to_dict(), abs=1e-5)


def test_a_cohort_cannot_borrow_from_itself(guided, people, tmp_path, no_report):
    (data := people()).to_csv(file := tmp_path / "data.csv", index=False)
    guided(file, out=tmp_path / "run")
    evidence = tmp_path / "run" / "tables" / "evidence.csv"
    with pytest.raises(InputError, match="read this very data file"):
        guided(file, expected=evidence)
    with pytest.raises(InputError, match="own correlations"):
        guided(data[::-1], expected=evidence)


def test_borrowing_from_mostly_the_same_people_is_a_caution(guided, people):
    data = people(n_noise=80)
    own = data.filter(like="noise").corrwith(data["ill"])
    assert "more closely than another source" in " ".join(
        guided(data[:175], expected=own).record.cautions
    )


def test_evidence_without_signs_is_used_by_size(guided, people):
    sizes = pd.Series(GIVEN | {f"noise{at}": at / 500 for at in range(30)}).abs()
    run = guided(people(n_noise=30), expected=sizes.to_frame("association").assign(picked=True))
    assert "Only their sizes" in run.record.expectations.sentence
    assert list(run.record.wording.trust) == ["earlier run"]


def test_a_sign_is_turned_where_the_file_points_to_the_other_end(guided, people):
    file = pd.DataFrame(
        {"variable": ["Sleep", "pain"], "expected": [0.3, 0.4], "towards": ["never", None]}
    )
    assert given_to(guided(people(), expected=file)) == {"sleep": -0.3, "pain": 0.4}


def test_surprises_and_picks_that_rest_on_expectation_are_named(guided, people):
    data = people(400, n_noise=20)
    run = guided(data, expected=GIVEN | {"sleep": 0.35}, k=3)
    assert run.record.expectations.surprises == ["sleep"]
    assert run.record.expectations.rest_on_them == []
    # This column's correlation is 0.12 by construction, which 90 rows cannot tell from 0.
    data = people(90, n_noise=60)
    ill, noise = scale(data["ill"]), np.random.default_rng(0).normal(size=90)
    data["faint"] = 0.12 * ill + np.sqrt(1 - 0.12**2) * scale(noise - ill * (ill @ noise) / 90)
    expected = GIVEN | {f"noise{at}": 0 for at in range(60)} | {"faint": 0.3}
    run = guided(data, expected=expected, k=5)
    assert run.record.expectations.rest_on_them == ["faint"]


def test_a_random_outcome_stays_at_chance(guided):
    found = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(rng.normal(size=(80, 60))).add_prefix("q")
        expected = pd.Series(rng.normal(0, 0.15, 60), data.columns)
        run = guided(data.assign(ill=rng.integers(0, 2, 80)), expected=expected, k=1)
        found.append(run.performance["cross_validation"]["auroc"])
    assert abs(np.mean(found) - 0.5) < 3 * np.std(found, ddof=1) / np.sqrt(12)


def test_compare_and_the_study_file_keep_them(compare, people, tmp_path, no_report):
    people().to_csv(tmp_path / "data.csv", index=False)
    pd.Series(GIVEN, name="expected").rename_axis("variable").to_csv(file := tmp_path / "e.csv")
    grid = {"methods": ["guided"], "classifiers": ["guided"], "inner_folds": 2}
    run = compare(tmp_path / "data.csv", expected=file, out=tmp_path / "run", **grid)
    assert "e.csv" in [each.name for each in run.record.inputs] and run.record.grid.models == 1
    again = cs.compare(study=tmp_path / "run" / "study.toml", out=tmp_path / "again", jobs=1)
    assert again.record.expectations == run.record.expectations is not None


def test_what_cannot_be_used_is_refused_or_named(guided, people):
    with pytest.raises(InputError, match="Only the guided method"):
        guided(people(), method="jmi", expected=GIVEN)
    with pytest.raises(InputError, match="no expected correlation"):
        guided(people(), expected={"PHQ1": 0.2})
    with pytest.warns(UserWarning, match='"PHQ1", which the data lack'):
        guided(people(), expected=GIVEN | {"PHQ1": 0.2})


@pytest.mark.parametrize(
    "text",
    [
        "variable,expected\npain,0.125\nsleep,-0.25\nage,\n",
        "Variable;Expected\r\npain;0,125\r\n;\r\nsleep;-0,25\r\nage;NA\r\n",
        "name\tpain\till\npain\t1\t+.125\nsleep\t1\t−0.25\nage\t1\t\n",
        "Our priors\n\nvariable,wording,expected\npain,Pain,0.125\nsleep,Sleep,-0.25\nage,Age,\n",
    ],
)
def test_the_file_reads_the_same_however_it_was_saved(text, tmp_path):
    (file := tmp_path / "expected.csv").write_bytes(text.encode())
    assert read_expectations(file, "ill").values.dropna().to_dict() == {
        "pain": 0.125,
        "sleep": -0.25,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pain,0.2\nsleep,0.1\n", "must begin with the header"),
        ("variable,expected\npain,0.2\npain,0.1\n", "more than once"),
        ("variable,expected\npain,high\nsleep,0.1\n", 'no number for "pain"'),
        ("variable,a,b\npain,0.2,0.1\n", "Name the one"),
    ],
)
def test_a_faulty_file_is_explained(text, cause, tmp_path):
    (file := tmp_path / "expected.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_expectations(file, "ill")
