"""A recipe says how to make one model: a way of ranking, a size and a classifier."""

from dataclasses import dataclass, replace
from typing import Literal

from cohortsift.models.classifiers import OWN_MODEL
from cohortsift.runs.record import COMPARATOR, PICKS_AND, POINTS
from cohortsift.settings import Settings
from cohortsift.study.methods import GUIDED, NO_SELECTION, Method
from cohortsift.study.prepare import Study

#: A number of variables; "auto", to choose it in inner folds; "all" that the method keeps.
Size = int | Literal["auto", "all"]


@dataclass(frozen=True)
class Ranker:
    method: Method
    #: Whether the confounders are adjusted for.
    adjusted: bool = False
    #: The encoder's name, for a method that reads the wording.
    encoder: str | None = None
    #: Whether the guided method is denied the study's expected correlations.
    without_expectations: bool = False


@dataclass(frozen=True)
class Recipe:
    ranker: Ranker
    size: Size
    classifier: str
    #: Whether the confounders enter the model beside the picks; or which existing score does.
    with_confounders: bool = False
    comparator: str | None = None
    #: Whether the model is then turned into a points score.
    points: bool = False

    def beside(self, settings: Settings) -> tuple[str, ...]:
        return (
            (self.comparator,) if self.comparator else settings.confounders * self.with_confounders
        )


def reference_models(study: Study, recipe: Recipe) -> dict[str, Recipe]:
    """The models that a final model is set against, by their names in run.json."""
    found, ridge = {}, study.data.ridge
    if study.workload.allows_all_variables:
        found["all_variables"] = Recipe(Ranker(NO_SELECTION), "all", ridge)
    if study.data.expected and recipe.ranker.method == GUIDED:
        ranker = replace(recipe.ranker, without_expectations=True)
        found["without_expectations"] = replace(recipe, ranker=ranker)
    if study.settings.points:
        linear = OWN_MODEL if recipe.classifier == OWN_MODEL else ridge
        found[POINTS] = replace(recipe, classifier=linear, points=True)
    nothing = Recipe(Ranker(NO_SELECTION), 0, ridge)
    picks = replace(recipe, classifier=ridge) if recipe.classifier == OWN_MODEL else recipe
    if study.settings.confounders:
        found["confounders_alone"] = replace(nothing, with_confounders=True)
        found["picks_and_confounders"] = replace(picks, with_confounders=True)
    for name in study.settings.comparator:
        found[COMPARATOR + name] = replace(nothing, comparator=name)
        found[PICKS_AND + COMPARATOR + name] = replace(picks, comparator=name)
    return found
