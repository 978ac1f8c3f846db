"""The section on missing data, against counts made in pandas."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cohortsift.report.sections.missing import in_words, section

pytestmark = pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")
QUICK = {"folds": 2, "inner_folds": 2}


def cohort(n=400):
    """Simulated: the old lack the marker, some of them the score too, and smokers the outcome."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"age": rng.normal(60, 10, n).round(), "smoker": rng.integers(0, 2, n)})
    data["marker"], data["score"] = rng.normal(size=(2, n)).round(2)
    data["ill"] = 1.0 * (3 * data["marker"] + data["smoker"] + rng.logistic(size=n) > 0.5)
    data.loc[data["age"] > 66, "marker"] = data.loc[data["age"] > 72, "score"] = np.nan
    data.loc[(data["smoker"] == 1) & (rng.random(n) < 0.2), "ill"] = np.nan
    return data


def test_it_says_who_is_complete_and_how_the_others_differ(select):
    data = cohort()
    run, used = select(data, k=4, **QUICK), data.dropna(subset="ill")
    lacks, entry = used.isna().any(axis=1), run.record.missing
    assert (entry.complete, entry.incomplete) == ((~lacks).sum(), lacks.sum())
    both = used["score"].isna().sum()
    patterns = run.tables["missing_patterns"]
    assert list(patterns["rows"].astype(int)) == [lacks.sum() - both, both]
    assert [set(each.split("; ")) for each in patterns["lacking"]] == [
        {"marker"},
        {"marker", "score"},
    ]
    age, old = run.tables["incomplete"].set_index("variable").loc["age"], used["age"][lacks]
    assert age["without"] == f"{old.mean():.1f} ({old.std():.1f})"
    assert age["standardised_difference"] > 2
    smoker = run.tables["no_outcome"].set_index("variable").loc["smoker"]
    assert list(smoker[["with", "without"]]) == [f"{used['smoker'].mean():.0%}", "100%"]
    complete = used[~lacks]
    truth = roc_auc_score(complete["ill"], 3 * complete["marker"] + complete["smoker"])
    assert entry.complete_cases["auroc"].value == pytest.approx(truth, abs=0.02)
    assert run.performance["cross_validation"]["auroc"] < truth - 0.03
    text = " ".join(each for each in section(run) if isinstance(each, str))
    assert f"{lacks.sum()} had a missing value" in text
    assert f"{data['ill'].isna().sum()} rows had no outcome" in text


def test_a_few_people_are_masked_whatever_their_number(select):
    shown = []
    for n_few in (2, 4):
        data = cohort().dropna().reset_index(drop=True).iloc[:200]
        data.loc[:29, "marker"] = data.loc[30 : 29 + n_few, "score"] = np.nan
        run = select(data, k=4, **QUICK)
        shown.append((run.record.missing.incomplete, run.record.regression.rows))
        assert list(run.tables["missing_patterns"]["lacking"]) == ["marker"]
        assert run.tables["incomplete"]["without"].iloc[0].startswith("about")
        assert np.isnan(run.tables["incomplete"]["standardised_difference"].iloc[0])
    assert shown == [("31–34", "166–169")] * 2


def test_gaps_in_other_candidates_alone_are_only_counted(select):
    run = select(cohort().dropna(subset="ill"), force="smoker", k=1, **QUICK)
    (text,) = section(run)
    assert text.endswith("in some candidate. Nobody lacked a pick.")
    for complete, who in [(0, "All of the"), ("<5", "All but a few of the")]:
        entry = run.record.missing.model_copy(update={"complete": complete})
        assert in_words(run.record.model_copy(update={"missing": entry})).startswith(who)


def test_complete_data_have_no_such_section(select):
    run = select(cohort().dropna(), imputations=5, **QUICK)
    assert (run.record.missing, run.record.imputation, list(section(run))) == (None, None, [])
    assert "idle-option" in [each.code for each in run.record.checks]
