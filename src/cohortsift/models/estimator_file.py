"""model.skops: a non-linear model's estimator, which is stored without pickling."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from cohortsift.errors import InputError, listing

#: What our classifiers are made of, beyond the types that skops itself trusts.
_TRUSTED = (
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRegressor",
    "sksurv.ensemble.forest.RandomSurvivalForest",
    "sksurv.tree.tree.SurvivalTree",
    "sksurv.ensemble.boosting.GradientBoostingSurvivalAnalysis",
    "sksurv.ensemble.survival_loss.CoxPH",
    "sksurv.linear_model.coxph.BreslowEstimator",
    "sksurv.functions.StepFunction",
)


def holds_rows(part: Any) -> bool:
    if isinstance(part, list | tuple):
        return any(map(holds_rows, part))
    if not hasattr(part, "get_params"):
        return False
    kept = vars(part)
    row_stores = {"_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_"}
    return not row_stores.isdisjoint(kept) or any(map(holds_rows, kept.values()))


def load_estimator(path: Path, trusted: tuple[str, ...]) -> Any:
    import skops.io

    from cohortsift.models.classifiers import import_xgboost

    try:
        needed = skops.io.get_untrusted_types(file=path)
        if unknown := sorted(set(needed).difference(_TRUSTED, trusted)):
            raise InputError(
                f"{path.name} holds types that cohortsift does not vouch for: {listing(unknown)}. "
                "If you trust them, name them in load_run(..., trusted=[...])."
            )
        if any(name.startswith("xgboost.") for name in needed):
            import_xgboost()
        return skops.io.load(path, trusted=needed)
    except ImportError as error:
        raise InputError(f"The model in {path.name} needs {error.name}. Install it.") from None
    except (OSError, KeyError, BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error}). Copy the run folder again.") from None
