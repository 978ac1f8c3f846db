"""Expected correlations in the guided method. All data is simulated."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import cohortsift as cs
from cohortsift.errors import InputError
from cohortsift.selection.guided.estimators import GuidedEstimator
from cohortsift.selection.targets import outcome_of

N_COLUMNS = 80
EFFECTS = np.append(0.45 * np.resize([1, -1], 10), np.zeros(N_COLUMNS - 10))
NAMES = [f"q{at}" for at in range(N_COLUMNS)]
#: For independent standard columns, the correlations are in proportion to the effects.
TRUE = pd.Series(EFFECTS / 2, NAMES)


def cohort(n, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, N_COLUMNS)), columns=NAMES)
    return X, X.to_numpy() @ EFFECTS + rng.logistic(size=n)


FRESH, LIABILITY = cohort(3000, 99)


def mean_auroc(expected_for, n=100):
    found = []
    for seed in range(20):
        X, liability = cohort(n, seed)
        model = cs.GuidedClassifier(10, expected=expected_for(np.random.default_rng(seed)))
        risks = model.fit(X, liability > 0).predict_proba(FRESH)[:, 1]
        found.append(roc_auc_score(LIABILITY > 0, risks))
    return np.mean(found)


@pytest.fixture(scope="module")
def plain():
    return mean_auroc(lambda rng: None)


def test_true_expectations_close_most_of_the_gap_to_the_true_model(plain):
    best = roc_auc_score(LIABILITY > 0, FRESH.to_numpy() @ EFFECTS)
    assert best - mean_auroc(lambda rng: TRUE) < (best - plain) / 3


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rng: -TRUE,
        lambda rng: pd.Series(rng.permutation(TRUE), NAMES),
        lambda rng: TRUE.where(rng.random(N_COLUMNS) > 1 / 3, -TRUE),
    ],
    ids=["reversed", "shuffled", "a third flipped"],
)
def test_spoiled_expectations_cost_little(plain, spoil):
    assert mean_auroc(spoil) > plain - 0.01


def test_the_rows_overrule_an_expectation_of_nothing():
    """The expectations have ten weak causes right, and miss the two that matter most."""
    special, losses = ["q78", "q79"], []
    truth = LIABILITY + 1.2 * FRESH[special].sum(axis=1) > 0
    for seed in range(30):
        X, liability = cohort(100, seed)
        y = liability + 1.2 * X[special].sum(axis=1) > 0
        fits = [cs.GuidedClassifier(5, expected=each).fit(X, y) for each in (None, TRUE)]
        plain, led = (roc_auc_score(truth, each.predict_proba(FRESH)[:, 1]) for each in fits)
        losses.append(plain - led)
    assert np.mean(losses) < 0.01


def test_their_scale_does_not_matter():
    X, liability = cohort(100, 0)
    small, large = (
        cs.GuidedClassifier(5, expected=TRUE * by).fit(X, liability > 0) for by in (0.1, 4)
    )
    np.testing.assert_allclose(small.predict_proba(FRESH), large.predict_proba(FRESH))


def test_the_rows_overrule_one_misread_sign():
    X, liability = cohort(400, 0)
    model = cs.GuidedClassifier(10, expected=TRUE.mask(TRUE.index == "q0", -TRUE))
    coefficients = model.fit(X, liability > 0).figures_["coefficient"]
    assert model.followed_ > 0.7 and coefficients["q0"] > 0.2 and coefficients["q1"] < -0.2


def test_turning_a_column_with_its_expectation_changes_no_prediction():
    X, liability = cohort(100, 0)
    signs = np.resize([1, 1, -1], N_COLUMNS)
    found = [
        cs.GuidedClassifier(5, expected=TRUE * by, linear=True).fit(X * by, liability > 0).path_[-1]
        for by in (1, signs)
    ]
    sizes = [np.abs(each.coefficients / each.coefficients[0]) for each in found]
    np.testing.assert_allclose(*sizes, rtol=1e-6)


@pytest.mark.parametrize("kind", ["continuous", "ordinal", "survival"])
def test_positive_means_a_higher_outcome_or_an_earlier_event(kind):
    X, liability = cohort(150, 0)
    make, y = cs.GuidedRegressor, liability
    if kind == "ordinal":
        make, y = GuidedEstimator, outcome_of(np.digitize(liability, [-1, 0, 1]), kind)
    if kind == "survival":
        make, y = (
            cs.GuidedSurvival,
            np.rec.fromarrays([liability > -1, np.exp(-liability.clip(-1))]),
        )
    right, wrong = (make(10, expected=TRUE * sign).fit(X, y) for sign in (1, -1))
    assert right.followed_ > 0.7 and wrong.followed_ < -0.7


def test_unordered_answers_and_classes_take_only_the_size():
    X, liability = cohort(150, 0)
    X["q0"] = np.array(["b", "c", "a"])[np.digitize(X["q0"], [-0.5, 0.5])]
    turned = TRUE.mask(TRUE.index == "q0", -TRUE)
    for y, other in [(liability > 0, turned), (np.digitize(liability, [-1, 1]), -TRUE)]:
        a, b = (cs.GuidedClassifier(10, expected=each).fit(X, y) for each in (TRUE, other))
        np.testing.assert_allclose(a.predict_proba(X), b.predict_proba(X))


def test_an_expectation_does_not_bring_back_what_only_tracks_a_confounder():
    kept = 0
    for seed in range(6):
        X, liability = cohort(300, seed)
        old = np.random.default_rng(seed).integers(0, 2, 300)
        X["q79"] += 2 * old
        model = cs.GuidedClassifier(5, expected=TRUE.mask(TRUE.index == "q79", 0.3))
        kept += "q79" in model.fit(X, liability + 2.5 * old > 1, confounders=old).selected_
    assert kept <= 1


def test_faulty_expectations_are_named():
    X, liability = cohort(60, 0)
    with pytest.raises(InputError, match="a number such as"):
        cs.GuidedClassifier(2, expected={"q0": "high"}).fit(X, liability > 0)
    with pytest.warns(UserWarning, match='"Q1", which X lacks'):
        cs.GuidedClassifier(2, expected={"q0": 0.2, "Q1": 0.1}).fit(X, liability > 0)
