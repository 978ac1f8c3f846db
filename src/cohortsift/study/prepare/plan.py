"""What a study tries: its methods, its sizes and its classifiers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, Literal, Self

from cohortsift.errors import InputError, listing, missing_extra, near_names
from cohortsift.models.classifiers import (
    OWN_MODEL,
    SURVIVAL_MODELS,
    Classifier,
    classifiers_of,
    is_survival_estimator,
)
from cohortsift.outcomes import Outcome
from cohortsift.selection.decoys import NOT_WITH_A_BUDGET
from cohortsift.settings import Settings, Size
from cohortsift.study.methods import GUIDED, Method


@dataclass(frozen=True)
class Plan:
    """With every default filled in. ``select`` has one method, and one size or a budget."""

    command: Literal["select", "compare"]
    methods: tuple[Method, ...]
    sizes: tuple[Size, ...]
    classifiers: tuple[str, ...] = ()

    def check_budget(self, settings: Settings) -> None:
        if settings.budget is None:
            return
        if others := [each.name for each in self.methods if each != GUIDED]:
            raise InputError(
                f"Only the guided method can keep to a --budget, and {listing(others)} would pick "
                f"with no regard to cost. Leave out --{'preset' if settings.preset else 'method'}, "
                "or give a number of variables in place of the budget."
            )
        if settings.fdr:
            raise InputError(NOT_WITH_A_BUDGET)

    def for_outcome(self, outcome: Outcome) -> Self:
        """With the usual classifiers for it, if a grid names none."""
        if self.classifiers or self.command == "select":
            return self
        guided, bayes = [OWN_MODEL] * (GUIDED in self.methods), ["bayes"] * outcome.has_classes
        return replace(self, classifiers=(*guided, outcome.words.classifier, *bayes, "forest"))


def classifiers_for(
    outcome: Outcome, plan: Plan, settings: Settings, own: Mapping[str, Any]
) -> dict[str, Classifier]:
    """Every model by name, once those in the plan are known to suit the study."""
    known = classifiers_of(type(outcome), settings.preset == "survey")
    for name, estimator in own.items():
        if name in (*known, OWN_MODEL):
            raise InputError(f'"{name}" names one of our classifiers. Give yours another name.')
        _check_own(name, estimator, outcome)
        known[name] = Classifier(type(estimator).__name__, lambda estimator=estimator: estimator)  # type: ignore[misc]
    for name in plan.classifiers:
        if name not in (*known, OWN_MODEL):
            hint = near_names(name, known) or f" There are {listing(known, most=20)}."
            raise InputError(f'There is no classifier "{name}" for {outcome.kind} outcomes.{hint}')
        if name in SURVIVAL_MODELS and not find_spec("sksurv"):
            raise missing_extra("survival", f'The model "{name}"')
        if settings.weight and name != OWN_MODEL and not known[name].takes_weights:
            raise InputError(f'The classifier "{name}" cannot use --weight. Choose another.')
    return known


def _check_own(name: str, estimator: Any, outcome: Outcome) -> None:
    from sklearn.base import is_classifier, is_regressor

    fits, needed = (
        (is_classifier, "classifier") if outcome.has_classes else (is_regressor, "regressor")
    )
    if outcome.has_time and is_survival_estimator(estimator):
        return
    if not hasattr(estimator, "get_params") or not fits(estimator):
        raise InputError(
            f'"{name}" is not a scikit-learn {needed}, as {outcome.kind} outcomes need.'
        )
