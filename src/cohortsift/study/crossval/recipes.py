"""Recipes, each a way of ranking, a size and a classifier; and the grids that compare runs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import product
from typing import Any, Literal

from cohortsift import checks
from cohortsift.cohort.costs import Limit
from cohortsift.errors import InputError, listing, missing_extra
from cohortsift.information.criteria import CRITERIA
from cohortsift.models.classifiers import OWN_MODEL
from cohortsift.runs.missing import WITHOUT_IMPUTATION
from cohortsift.runs.record import (
    COMPARATOR,
    CONFOUNDERS_ALONE,
    PICKS_AND,
    PICKS_AND_CONFOUNDERS,
    POINTS,
)
from cohortsift.selection.importances import BASELINES
from cohortsift.selection.rules import RULES
from cohortsift.settings import Settings
from cohortsift.study.methods import GUIDED, NO_SELECTION, Method, Vote, method_named
from cohortsift.study.prepare import Study
from cohortsift.study.prepare.plan import Plan

#: A number of variables; "auto", to choose it in inner folds; "all" that the method keeps.
Size = int | Literal["auto", "all"]
_ALL: list[Size] = ["all"]
_SURVEY_SCORERS = ("wording", "mi", "r", "f", "mi+wording", "r+wording", "f+wording")

#: The shares of a budget that show how performance grows with cost.
_CHEAPER = (0, 0.1, 0.2, 0.35, 0.5, 0.75)
_PLANNED = ("methods", "sizes", "classifiers")
#: By preset: the settings that it gives where the user gave none.
PRESETS: dict[str | None, dict[str, Any]] = {
    None: {
        "methods": ("guided", "jmi", "mrmr", "top:r", "lasso", "all"),
        "sizes": (5, 10, 20),
        "repeats": 1,
        "inner_folds": 3,
    },
    "hla": {
        "methods": (*(f"vote:{name}" for name in CRITERIA), "vote"),
        "sizes": (1, 10, 20, 30, 40, 50, 60, 70),
        "classifiers": ("logistic", "adaboost", "tree", "xgboost", "neighbours", "bayes", "forest"),
        "hold_out": 0.2,
        "repeats": 1,
        "inner_folds": 3,
    },
    "survey": {
        "methods": (
            *(f"{rule}:{scorer}" for rule, scorer in product(RULES, _SURVEY_SCORERS)),
            *BASELINES,
            "all",
        ),
        "sizes": (40,),
        "classifiers": ("svm", "mlp", "bayes", "neighbours"),
        "hold_out": 0.2,
        "tuning": "flat",
        "preparation": "warner",
        "linear": True,
    },
}


@dataclass(frozen=True)
class Ranker:
    method: Method
    #: Whether the confounders are adjusted for.
    adjusted: bool = False
    #: The encoder's name, for a method that reads the wording.
    encoder: str | None = None
    #: Whether the guided method is denied the study's expected correlations.
    without_expectations: bool = False
    #: With a budget, each limit has a best set of its own, which is no part of a longer one.
    limit: Limit | None = None
    #: Whether it, and the model on its picks, learn from imputations of the training rows.
    imputed: bool = False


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


def within_budget(recipe: Recipe, budget: float | None) -> Recipe:
    if budget is None:
        return recipe
    limit = Limit(budget, recipe.size if isinstance(recipe.size, int) else None)
    return replace(recipe, ranker=replace(recipe.ranker, limit=limit))


def cheaper_models(study: Study, recipe: Recipe) -> list[Recipe]:
    """The same within some smaller budgets, if it has one."""
    costs, budget, names = study.data.costs, study.settings.budget, study.data.rows.table.names
    if costs is None or budget is None:
        return []
    least, most = costs.least_budget(names, study.settings.force), min(budget, costs.of(names))
    smaller = dict.fromkeys(float(f"{share * most:.2g}") for share in _CHEAPER)
    return [within_budget(recipe, each) for each in smaller if least <= each < budget]


def reference_models(study: Study, recipe: Recipe) -> dict[str, Recipe]:
    """The models that a final model is set against, by their names in run.json."""
    found, ridge = {}, study.data.ridge
    if study.workload.allows_all_variables:
        found["all_variables"] = Recipe(Ranker(NO_SELECTION), "all", ridge)
    if study.data.has_expectations and recipe.ranker.method == GUIDED:
        ranker = replace(recipe.ranker, without_expectations=True)
        found["without_expectations"] = replace(recipe, ranker=ranker)
    if recipe.ranker.imputed:
        found[WITHOUT_IMPUTATION] = replace(recipe, ranker=replace(recipe.ranker, imputed=False))
    if study.settings.points:
        linear = OWN_MODEL if recipe.classifier == OWN_MODEL else ridge
        found[POINTS] = replace(recipe, classifier=linear, points=True)
    nothing = Recipe(Ranker(NO_SELECTION), 0, ridge)
    picks = replace(recipe, classifier=ridge) if recipe.classifier == OWN_MODEL else recipe
    if study.settings.confounders:
        found[CONFOUNDERS_ALONE] = replace(nothing, with_confounders=True)
        found[PICKS_AND_CONFOUNDERS] = replace(picks, with_confounders=True)
    for name in study.settings.comparator:
        found[COMPARATOR + name] = replace(nothing, comparator=name)
        found[PICKS_AND + COMPARATOR + name] = replace(picks, comparator=name)
    return found


def grid_plan(settings: Settings, own_classifiers: Mapping[str, Any]) -> Plan:
    """``method`` and ``k`` join the grid. The preset gives any part of it that is not named."""
    preset = PRESETS[settings.preset]
    if settings.budget is not None and not settings.preset:
        preset = {"methods": [GUIDED.name], "sizes": []}
    names = [*filter(None, [settings.method]), *settings.methods] or preset["methods"]
    sizes = [*filter(None, [settings.k]), *settings.sizes] or preset["sizes"]
    classifiers = [*settings.classifiers, *own_classifiers] or preset.get("classifiers", ())
    methods = tuple(dict.fromkeys(map(method_named, names)))
    if "xgboost" in (*(each.name for each in methods), *classifiers) and not find_spec("xgboost"):
        raise missing_extra("xgboost", "This grid includes XGBoost, which")
    return Plan("compare", methods, tuple(sizes), tuple(dict.fromkeys(classifiers)))


def with_preset(settings: Settings) -> Settings:
    """Over the preset's other defaults, such as its hold-out."""
    defaults = {k: v for k, v in PRESETS[settings.preset].items() if k not in _PLANNED}
    return Settings.of(**defaults | settings.model_dump(exclude_unset=True))


def check_method(method: Method, study: Study) -> None:
    if method.needs_wording and not study.data.wording.encoders:
        why = "none of the variables has any" if study.settings.wording else "--no-wording is set"
        raise InputError(f'The method "{method.name}" reads the wording, but {why}.')
    if isinstance(method, Vote) and not study.settings.n_bootstraps:
        raise InputError(f'The method "{method.name}" votes over bootstraps. Raise --bootstraps.')


def recipes_for(study: Study) -> list[Recipe]:
    settings, plan, n_variables = study.settings, study.plan, study.data.places.stop - 1
    if too_many := [size for size in plan.sizes if size != "auto" and size > n_variables]:
        checks.warn(
            "few-variables",
            f"With {n_variables} variables, a size of {listing(too_many, quote=False)} means all.",
        )
    sizes: list[Size] = [
        size if size == "auto" else max(min(size, n_variables), study.data.places.start)
        for size in plan.sizes
    ]
    recipes = []
    for method in plan.methods:
        check_method(method, study)
        encoders: list[str | None] = (
            list(study.data.wording.encoders) if method.uses_wording else []
        )
        its_sizes: list[Size] = list(dict.fromkeys(sizes)) if method.has_size else []
        adjustable = settings.confounders and method != NO_SELECTION
        for adjusted, encoder in product(
            [False, True] if adjustable else [False], encoders or [None]
        ):
            ranker = Ranker(method, adjusted, encoder, imputed=bool(study.data.n_imputations))
            recipes += [
                within_budget(Recipe(ranker, size, classifier), settings.budget)
                for size in its_sizes or _ALL
                for classifier in plan.classifiers
                if classifier != OWN_MODEL or method == GUIDED
            ]
    if not recipes:
        raise InputError('The classifier "guided" goes with the method "guided" only. Add that.')
    return recipes
