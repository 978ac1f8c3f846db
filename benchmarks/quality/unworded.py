"""Tables with no wording: microarrays, Madelon, and a few strong causes among thousands."""

import warnings

import numpy as np
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.common import SHARED, print_table
from benchmarks.quality import rivals
from benchmarks.quality.protocol import auroc
from benchmarks.quality.rivals import FILTER, LASSO, Split
from benchmarks.quality.surveys import with_interval
from cohortsift.cohort import Table
from cohortsift.selection.baselines import BaselineSelector
from cohortsift.selection.guided.estimators import GuidedClassifier

K = 20
MATRICES = ("colon", "leukemia", "lung_small", "lymphoma", "nci9", "madelon")
#: Rows, causes, each cause's log odds ratio, and the correlation within blocks of ten columns.
SPARSE_COHORTS = [(200, 5, 1.0, 0), (200, 5, 1.0, 0.5), (500, 5, 1.0, 0), (500, 10, 0.6, 0.5)]
SPARSE_COLUMNS = 3000


def matrices(quick: bool) -> None:
    names, repeats = (MATRICES[:3:2], 2) if quick else (MATRICES, 10)
    print(f"## Matrices: test AUROC at k = {K}, over {repeats} splits that train on two thirds")
    print("\nSeveral classes are scored one against the rest, without those of under four rows.")
    rows = []
    for name in names:
        with np.load(SHARED / "matrices" / f"{name}.npz") as matrix:
            X, y = matrix["X"], matrix["y"].ravel()
        _, y, counts = np.unique(y, return_inverse=True, return_counts=True)
        X, y = X[counts[y] >= 4], np.unique(y[counts[y] >= 4], return_inverse=True)[1]
        splits = StratifiedShuffleSplit(repeats, test_size=1 / 3, random_state=0).split(X, y)
        measured = Parallel(n_jobs=2)(delayed(_on_matrix)(X, y, *each) for each in splits)
        guided, lasso, jmi = (np.array(each) for each in zip(*measured, strict=True))
        lasso = lasso[:, lasso.mean(axis=0).argmax()]
        means = [f"{each.mean():.3f}" for each in (guided, lasso, jmi)]
        rows.append([name, "{:,} × {:,}".format(*X.shape), y.max() + 1, *means])
    print_table(["Matrix", "Shape", "Classes", "Guided", "Lasso", "JMI, nearest neighbours"], rows)


def _on_matrix(X, y, train, test) -> tuple[float, list[float], float]:
    warnings.simplefilter("ignore")
    split = Split(Table.of(X[train]), y[train], Table.of(X[test]), K)

    def judged(chances: np.ndarray) -> float:
        chances = chances[:, 1] if y.max() == 1 else chances
        return roc_auc_score(y[test], chances, multi_class="ovr")

    def after(picks, model) -> float:
        fitted_on, tested_on = split.columns(picks)
        return judged(model.fit(fitted_on, split.y).predict_proba(tested_on))

    if y.max() == 1:
        lasso = [auroc(y[test], scores) for scores in rivals.scores_of(LASSO, split)]
    else:
        picks = BaselineSelector("lasso", K).fit(split.train, split.y).picks_
        lasso = [after(picks, LogisticRegression(C=C)) for C in (*rivals.RIDGE_C, 1)]
    guided = judged(GuidedClassifier(K).fit(split.train, split.y).predict_proba(split.test))
    return guided, lasso, after(rivals.jmi(split), KNeighborsClassifier(7, weights="distance"))


def sparse(quick: bool) -> None:
    cohorts, seeds = (SPARSE_COHORTS[:1], range(2)) if quick else (SPARSE_COHORTS, range(20))
    print(f"## Simulated: a few strong causes among {SPARSE_COLUMNS:,} columns")
    print(f"\nTest AUROC at k = {K}, over {len(seeds)} cohorts each.")
    rows = []
    for cohort in cohorts:
        measured = Parallel(n_jobs=2)(delayed(_on_sparse)(*cohort, seed) for seed in seeds)
        guided, *others = (np.array(each) for each in zip(*measured, strict=True))
        lasso, top = (each[:, each.mean(axis=0).argmax()] for each in others)
        means = [f"{each.mean():.3f}" for each in (top, lasso, guided)]
        rows.append([*cohort, *means, with_interval(guided - lasso)])
    design = ["Rows", "Causes", "Log odds ratio", "Correlation"]
    print_table([*design, FILTER, "Lasso", "Guided", "Guided less lasso"], rows)


def _on_sparse(n_rows: int, n_causes: int, effect: float, correlation: float, seed: int) -> tuple:
    warnings.simplefilter("ignore")
    random = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * random.normal(size=(n_rows + 2000, SPARSE_COLUMNS))
    X += np.sqrt(correlation) * random.normal(size=(len(X), SPARSE_COLUMNS // 10)).repeat(10, 1)
    causes = 10 * random.choice(SPARSE_COLUMNS // 10, n_causes, replace=False)
    y = (random.random(len(X)) < expit(effect * X[:, causes].sum(axis=1) - 1)).astype(np.intp)
    split, truth = Split(Table.of(X[:n_rows]), y[:n_rows], Table.of(X[n_rows:]), K), y[n_rows:]
    guided = GuidedClassifier(K).fit(split.train, split.y).predict_proba(split.test)[:, 1]
    others = ([auroc(truth, s) for s in rivals.scores_of(each, split)] for each in (LASSO, FILTER))
    return auroc(truth, guided), *others
