"""Each method gives scores for a split's test rows, higher for a higher or sooner outcome."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import lasso_path

from benchmarks.cohorts.protocol import Split
from cohortsift.models.classifiers import ridge_path
from cohortsift.models.preparation import Preparation
from cohortsift.models.terms import Unanswered
from cohortsift.outcomes import Continuous, Outcome, Survival
from cohortsift.selection.base import Training
from cohortsift.selection.guided import GuidedSelector

RIDGE = 10


def guided(split: Split, **options: Any) -> np.ndarray:
    fitted = GuidedSelector(k=split.k, **options).fit_training(Training(split.train, split.outcome))
    return fitted.model_.scores(split.test.select(fitted.picks_))


def guided_and_filled(split: Split) -> np.ndarray:
    """A missing pick is predicted from the others by ridge regression, in place of its mean."""
    fitted = GuidedSelector(k=split.k).fit_training(Training(split.train, split.outcome))
    preparation, tables = (
        fitted.model_.preparation,
        [t.select(fitted.picks_) for t in (split.train, split.test)],
    )
    (train, test), answers = map(preparation.transform, tables), ~preparation.are(Unanswered)
    unseen, to_fill = (
        np.isnan(each.values())[:, preparation.variable] & answers for each in tables
    )
    filled = test.copy()
    for term in np.flatnonzero(to_fill.any(axis=0)):
        others = np.flatnonzero((preparation.variable != preparation.variable[term]) & answers)
        known = train[~unseen[:, term]]
        gram = known[:, others].T @ known[:, others] + 30 * np.eye(len(others))
        slopes = np.linalg.solve(gram, known[:, others].T @ known[:, term])
        filled[to_fill[:, term], term] = test[to_fill[:, term]][:, others] @ slopes
    return fitted.model_.scorer.scores(filled)


def _terms(split: Split) -> tuple[Preparation, np.ndarray, np.ndarray]:
    preparation = Preparation.fit(split.train)
    return preparation, preparation.transform(split.train), preparation.transform(split.test)


def _response(outcome: Outcome) -> np.ndarray:
    """The outcome itself; for survival, its martingale residual."""
    plain = outcome if isinstance(outcome, Survival) else Continuous(outcome.order.astype(float))
    return plain.response(np.ones(len(outcome)))[:, 0]


def _events(outcome: Survival) -> np.ndarray:
    time = outcome.time + 1e-3  # The peers refuse a time of zero.
    return np.rec.fromarrays([outcome.is_event, time], names=["event", "time"])


def _ridge_on_first(split: Split, terms_in_order: Sequence[int]) -> np.ndarray:
    preparation, train, test = _terms(split)
    picks = list(dict.fromkeys(preparation.variable[list(terms_in_order)]))[: split.k]
    kept = preparation.terms_of(picks)
    return next(ridge_path(train[:, kept], split.outcome, [RIDGE])).scores(test[:, kept])


def filtered(split: Split) -> np.ndarray:
    train = _terms(split)[1]
    r = np.abs(_response(split.outcome) @ train) / np.maximum(train.std(axis=0), 1e-9)
    return _ridge_on_first(split, np.argsort(-r, kind="stable"))


def lasso(split: Split) -> np.ndarray:
    train = _terms(split)[1]
    if isinstance(split.outcome, Survival):
        from sksurv.linear_model import CoxnetSurvivalAnalysis

        least = 0.3 if train.shape[1] > 1000 else 0.1 if train.shape[1] > 30 else 0.005
        coxnet = CoxnetSurvivalAnalysis(l1_ratio=1, alpha_min_ratio=least)
        path = coxnet.fit(train, _events(split.outcome)).coef_
    else:
        path = lasso_path(train, _response(split.outcome), eps=0.01, tol=1e-3)[1]
    entered = np.flatnonzero(path.any(axis=1))
    step = (path[entered] != 0).argmax(axis=1)
    return _ridge_on_first(split, entered[np.lexsort((-np.abs(path[entered, step]), step))])


def best_subset(split: Split) -> np.ndarray:
    import abess

    preparation, train, _ = _terms(split)
    varies, outcome = np.flatnonzero(train.std(axis=0) > 0), split.outcome
    group = np.unique(preparation.variable[varies], return_inverse=True)[1]
    options = {"support_size": [split.k], "alpha": [0.01], "group": group}
    if isinstance(outcome, Survival):
        y = np.column_stack([outcome.time, outcome.is_event])
        fitted = abess.CoxPHSurvivalAnalysis(**options).fit(train[:, varies], y)
    elif outcome.has_classes:
        fitted = abess.LogisticRegression(**options).fit(train[:, varies], outcome.labels)
    else:
        fitted = abess.LinearRegression(**options).fit(train[:, varies], _response(outcome))
    return _ridge_on_first(split, varies[np.flatnonzero(fitted.coef_)])


def forest(split: Split) -> np.ndarray:
    _, train, test = _terms(split)
    options = {"n_estimators": 200, "min_samples_leaf": 5, "random_state": 0}
    if isinstance(split.outcome, Survival):
        from sksurv.ensemble import RandomSurvivalForest

        fitted = RandomSurvivalForest(**options, low_memory=True)
        return fitted.fit(train, _events(split.outcome)).predict(test)
    if split.outcome.has_classes:
        fitted = RandomForestClassifier(**options).fit(train, split.outcome.labels)
        return fitted.predict_proba(test)[:, 1]
    share = 1 / 3 if train.shape[1] < 1000 else "sqrt"
    fitted = RandomForestRegressor(**options, max_features=share)
    return fitted.fit(train, _response(split.outcome)).predict(test)


def boosted_curves(split: Split) -> np.ndarray:
    """InterpretML's additive model, for two classes only."""
    if not split.outcome.has_classes:
        return np.full(len(split.test), np.nan)
    from interpret.glassbox import ExplainableBoostingClassifier

    types = ["nominal" if each else "continuous" for each in split.train.nominal]
    options = {"interactions": 0, "outer_bags": 8, "n_jobs": 1, "random_state": 0}
    fitted = ExplainableBoostingClassifier(feature_types=types, **options)
    return fitted.fit(split.train.values(), split.outcome.labels).decision_function(
        split.test.values()
    )


METHODS: dict[str, Callable[[Split], np.ndarray]] = {
    "Filter": filtered,
    "Lasso": lasso,
    "abess": best_subset,
    "Forest, all variables": forest,
    "EBM, all variables": boosted_curves,
    "Guided, --linear": partial(guided, linear=True),
    "Guided, filling from other picks": guided_and_filled,
    "Guided": guided,
}
PEERS = {"abess": "abess", "EBM, all variables": "interpret"}
