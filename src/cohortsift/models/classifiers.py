"""The models that a study can fit on its picks, and the settings tried for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cohortsift.errors import InputError, missing_extra
from cohortsift.models.fitted import Estimator, Linear, Scorer
from cohortsift.models.forced import least_precision
from cohortsift.outcomes import Outcome
from cohortsift.silence import silenced
from cohortsift.stats.newton import Floats, minimise, minimise_wide, warn_unconverged

#: The guided method's own model, which needs no second fit.
OWN_MODEL = "guided"
#: scikit-survival's models keep every distinct time, so they are given this many ranks instead.
_MOST_TIMES = 50
_ITERATIVE = {
    **dict.fromkeys(["LinearSVC", "LinearSVR"], "a linear SVM"),
    **dict.fromkeys(["MLPClassifier", "MLPRegressor"], "a multilayer perceptron"),
}
#: Heaviest first, so that each fit starts near its answer. scikit-learn's C is 1 / penalty.
PENALTIES = (1e5, 1e4, 3000.0, 1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3)
#: With more coefficients than this, a Newton step costs more than it saves.
_MOST_FOR_NEWTON = 100
#: So does a path of them, beyond so many rows times coefficients squared.
_LONG_PATH = 1_000_000


def _each(name: str, values: Any) -> tuple[dict[str, Any], ...]:
    return tuple({name: value} for value in np.asarray(values).tolist())


@dataclass(frozen=True)
class Classifier:
    description: str
    #: Gives an unfitted scikit-learn estimator.
    build: Callable[[], Any]
    #: The settings to choose among in the inner folds.
    grid: Sequence[Mapping[str, Any]] = field(default=({},))
    #: Whether its scores are put on the outcome's scale by out-of-fold predictions.
    calibrated: bool = True

    @property
    def takes_weights(self) -> bool:
        if isinstance(self, Ridge):
            return True
        from sklearn.utils.validation import has_fit_parameter

        return bool(has_fit_parameter(self.build(), "sample_weight"))

    def fit_each(
        self,
        terms: NDArray[Any],
        outcome: Outcome,
        grid: Sequence[Mapping[str, Any]],
        seed: int,
        weights: Floats | None = None,
        is_forced: NDArray[np.bool_] | None = None,
    ) -> Iterator[Scorer]:
        """A fit for each of the settings, in turn. Only a ridge can spare the forced terms."""
        from sklearn.base import clone

        for settings in grid:
            estimator = clone(self.build()).set_params(**settings)
            if "n_neighbors" in settings:
                estimator.set_params(n_neighbors=min(settings["n_neighbors"], len(terms)))
            unseeded = {
                name: seed
                for name, value in estimator.get_params().items()
                if name.endswith("random_state") and value is None
            }
            weighted = {} if weights is None else {"sample_weight": weights}
            estimator.set_params(**unseeded)
            fit_estimator(estimator, terms, _y_for(estimator, outcome), **weighted)
            if type(estimator).__name__ in ("LinearSVC", "LinearSVR"):
                yield Linear(np.atleast_2d(estimator.coef_).T, estimator.intercept_)
            else:
                yield Estimator(estimator)

    def error(self, fit: Any, scores: Floats, outcome: Outcome, weights: Floats | None) -> float:
        """What tuning minimises on test rows."""
        return -float(outcome.discrimination(scores, outcome.as_row(weights))[0])


@dataclass(frozen=True)
class RidgeFit(Linear):
    baseline: Floats


def ridge_path(
    terms: Floats,
    outcome: Outcome,
    penalties: Sequence[float],
    weights: Floats | None = None,
    is_forced: NDArray[np.bool_] | None = None,
) -> Iterator[RidgeFit]:
    """Minimise the summed loss + penalty × |coefficients|² / 2. The baseline is free.

    So are the terms that are forced.
    """
    weights = np.ones(len(terms)) if weights is None else weights
    n_coefficients = terms.shape[1] * outcome.n_scores
    found = np.append(np.zeros(n_coefficients), outcome.baseline(weights))
    is_forced = np.zeros(terms.shape[1], bool) if is_forced is None else is_forced
    free = np.flatnonzero(np.repeat(is_forced, outcome.n_scores))
    least = least_precision(terms[:, is_forced], outcome)
    squares, axes = np.full(len(found), weights.sum()), None
    is_narrow = n_coefficients <= _MOST_FOR_NEWTON
    is_long = len(penalties) > 1 and terms.size * n_coefficients > _LONG_PATH
    if is_narrow and is_long and outcome.has_risk and not len(free):
        # A ridge is the same along the terms' principal axes, where L-BFGS needs very few steps.
        squares[:n_coefficients], axes = np.linalg.eigh((terms.T * weights) @ terms)
        terms = (axes.T @ terms.T).T
    loss = outcome.loss(terms)
    for penalty in penalties:
        precision = penalty * (np.arange(len(found)) < n_coefficients).astype(float)
        precision[free] = least
        if is_narrow and axes is None:
            solution = minimise(loss, found, weights, precision)
        else:
            solution = minimise_wide(loss, found, weights, precision, squares * outcome.information)
        found = solution.or_nearest("a ridge regression")
        coefficients = outcome.unit * found[:n_coefficients].reshape(-1, outcome.n_scores)
        coefficients = coefficients if axes is None else axes @ coefficients
        baseline = found[n_coefficients:]
        yield RidgeFit(coefficients, outcome.intercept(baseline), baseline)


class Ridge(Classifier):
    """The outcome's own regression. Its settings run from the heaviest penalty to the lightest."""

    def fit_each(
        self,
        terms: NDArray[Any],
        outcome: Outcome,
        grid: Sequence[Mapping[str, Any]],
        seed: int,
        weights: Floats | None = None,
        is_forced: NDArray[np.bool_] | None = None,
    ) -> Iterator[Scorer]:
        return ridge_path(terms, outcome, [each["penalty"] for each in grid], weights, is_forced)

    def error(self, fit: Any, scores: Floats, outcome: Outcome, weights: Floats | None) -> float:
        return outcome.deviance(scores, fit.baseline, weights)


def fit_estimator(estimator: Any, *rows: Any, **weighted: Any) -> None:
    """Where one of our own runs out of steps, a check takes the place of scikit-learn's warning."""
    what = _ITERATIVE.get(type(estimator).__name__)
    with silenced() if what else nullcontext():
        estimator.fit(*rows, **weighted)
    if what and estimator.n_iter_ >= estimator.max_iter:
        warn_unconverged(what)


def is_survival_estimator(estimator: Any) -> bool:
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    return type(last).__module__.startswith("sksurv.")


def _y_for(estimator: Any, outcome: Outcome) -> NDArray[Any]:
    if outcome.has_time and is_survival_estimator(estimator):
        return outcome.as_ranks(_MOST_TIMES)
    return outcome.labels if outcome.has_classes else outcome.response(np.ones(len(outcome)))[:, 0]


def import_xgboost() -> Any:
    try:
        return import_module("xgboost")
    except ImportError:
        raise missing_extra("xgboost", "XGBoost") from None
    except ValueError as error:  # Its own error, for a compiled library that does not load.
        if "libomp" not in str(error):
            raise
        raise InputError(
            "XGBoost is installed, but cannot start without the OpenMP library. On macOS, run: "
            "brew install libomp"
        ) from None


def xgboost_model(has_classes: bool, **settings: Any) -> Any:
    xgboost = import_xgboost()
    return (xgboost.XGBClassifier if has_classes else xgboost.XGBRegressor)(n_jobs=1, **settings)


def _build(path: str, **settings: Any) -> Any:
    """Imported when first needed, as most runs use none of them."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)(**settings)


def classifiers_of(kind: type[Outcome], survey_preset: bool = False) -> dict[str, Classifier]:
    """By name, with the outcome's own regression first."""

    def sklearn(path: str, **settings: Any) -> Callable[[], Any]:
        ending = "Classifier" if kind.has_classes else "Regressor"
        return partial(_build, f"sklearn.{path}{ending}", **settings)

    svm = partial(_build, "sklearn.svm.LinearSVR", dual=False, loss="squared_epsilon_insensitive")
    ridge = f"ridge {kind.words.regression}"
    found = {
        kind.words.classifier: Ridge(ridge, object, _each("penalty", PENALTIES), calibrated=False),
        "svm": Classifier(
            "linear SVM",
            partial(_build, "sklearn.svm.LinearSVC", dual=False) if kind.has_classes else svm,
            _each("C", [1e-4, 1e-3, 0.01, 0.1, 1]),
        ),
        "bayes": Classifier(
            "Gaussian naive Bayes",
            partial(_build, "sklearn.naive_bayes.GaussianNB"),
            ({"var_smoothing": 1e-2},),
        ),
        "neighbours": Classifier(
            "k nearest neighbours",
            sklearn("neighbors.KNeighbors"),
            _each("n_neighbors", [5, 15, 45]),
        ),
        "tree": Classifier(
            "decision tree",
            sklearn("tree.DecisionTree", min_samples_leaf=10),
            _each("max_depth", [2, 4, 6]),
        ),
        "forest": Classifier(
            "random forest",
            sklearn("ensemble.RandomForest", min_samples_leaf=5, max_features="sqrt"),
            # Its votes serve as they are only for the risk of being a case.
            calibrated=not (kind.has_classes and kind.has_risk),
        ),
        "adaboost": Classifier("AdaBoost", sklearn("ensemble.AdaBoost")),
        "xgboost": Classifier(
            "XGBoost",
            partial(xgboost_model, kind.has_classes, n_estimators=100, learning_rate=0.1),
            _each("max_depth", [1, 3]),
        ),
        "mlp": Classifier(
            "multilayer perceptron", sklearn("neural_network.MLP"), _each("alpha", [1, 10])
        ),
    }
    if not kind.has_classes:
        del found["bayes"]
    if survey_preset:
        found |= {name: replace(found[name], grid=grid) for name, grid in _SURVEY_GRIDS.items()}
    return found | (SURVIVAL_MODELS if kind.has_time else {})


SURVIVAL_MODELS = {
    "survival-forest": Classifier(
        "random survival forest",
        partial(
            _build, "sksurv.ensemble.RandomSurvivalForest", min_samples_leaf=10, low_memory=True
        ),
    ),
    "survival-boosting": Classifier(
        "gradient-boosted Cox model",
        partial(_build, "sksurv.ensemble.GradientBoostingSurvivalAnalysis", max_depth=1),
    ),
}
_TEN_STEPS = np.logspace(-2, 0, 10)
#: The settings of Warner et al. (2025), which the survey preset tries instead.
_SURVEY_GRIDS = {
    "svm": _each("C", _TEN_STEPS),
    "mlp": tuple(
        {"activation": activation, **alpha}
        for activation in ("tanh", "relu")
        for alpha in _each("alpha", _TEN_STEPS)
    ),
    "bayes": ({},),
    "neighbours": _each("n_neighbors", [3, 5, 7]),
}
