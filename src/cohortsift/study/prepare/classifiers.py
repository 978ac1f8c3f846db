"""Which models a study may fit, for its kind of outcome."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from sklearn.base import is_classifier, is_regressor

from cohortsift.errors import InputError, listing, missing_extra, near_names
from cohortsift.models.classifiers import (
    OWN_MODEL,
    SURVIVAL_MODELS,
    Classifier,
    classifiers_of,
    is_survival_estimator,
)
from cohortsift.outcomes import Outcome
from cohortsift.settings import Settings


def classifiers_for(
    outcome: Outcome, settings: Settings, own: Mapping[str, Any]
) -> tuple[dict[str, Classifier], Settings]:
    """Every model by name; and the settings, with the usual ones named if a grid names none."""
    known = classifiers_of(type(outcome), settings.preset == "survey")
    if settings.methods and not settings.classifiers:
        usual = [outcome.words.classifier, *(name for name in ("bayes", "forest") if name in known)]
        guided = [OWN_MODEL] * (OWN_MODEL in settings.methods)
        settings = settings.model_copy(update={"classifiers": (*guided, *usual)})
    for name, estimator in own.items():
        if name in (*known, OWN_MODEL):
            raise InputError(f'"{name}" names one of our classifiers. Give yours another name.')
        _check_own(name, estimator, outcome)
        known[name] = Classifier(type(estimator).__name__, lambda estimator=estimator: estimator)  # type: ignore[misc]
    for name in settings.classifiers:
        if name not in (*known, OWN_MODEL):
            hint = near_names(name, known) or f" There are {listing(known, most=20)}."
            raise InputError(f'There is no classifier "{name}" for a {outcome.kind} outcome.{hint}')
        if name in SURVIVAL_MODELS and not find_spec("sksurv"):
            raise missing_extra("survival", f'The model "{name}"')
        if settings.weight and name != OWN_MODEL and not known[name].takes_weights:
            raise InputError(f'The classifier "{name}" cannot use --weight. Choose another.')
    return known, settings


def _check_own(name: str, estimator: Any, outcome: Outcome) -> None:
    fits, needed = (
        (is_classifier, "classifier") if outcome.has_classes else (is_regressor, "regressor")
    )
    if outcome.has_time and is_survival_estimator(estimator):
        return
    if not hasattr(estimator, "get_params") or not fits(estimator):
        raise InputError(
            f'"{name}" is not a scikit-learn {needed}, as a {outcome.kind} outcome needs.'
        )
