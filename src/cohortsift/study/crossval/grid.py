"""The grids that compare runs: presets, and the recipes that a study's settings come to."""

from collections.abc import Mapping
from importlib.util import find_spec
from itertools import product
from typing import Any

from cohortsift import checks
from cohortsift.errors import InputError, listing, missing_extra
from cohortsift.information.criteria import CRITERIA
from cohortsift.models.classifiers import OWN_MODEL
from cohortsift.selection.baselines import BASELINES
from cohortsift.selection.rules import RULES
from cohortsift.settings import Settings
from cohortsift.study.crossval.recipes import Ranker, Recipe, Size
from cohortsift.study.methods import GUIDED, NO_SELECTION, Method, Vote, method_named
from cohortsift.study.prepare import Study
from cohortsift.study.prepare.plan import Plan

_SURVEY_SCORERS = ("wording", "mi", "r", "f", "mi+wording", "r+wording", "f+wording")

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


def grid_plan(settings: Settings, own_classifiers: Mapping[str, Any]) -> Plan:
    """``method`` and ``k`` join the grid. The preset gives any part of it that is not named."""
    preset = PRESETS[settings.preset]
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
    settings, plan, n_variables = study.settings, study.plan, study.data.rows.table.shape[1]
    if too_many := [size for size in plan.sizes if size != "auto" and size > n_variables]:
        checks.warn(
            "few-variables",
            f"With {n_variables} variables, a size of {listing(too_many, quote=False)} means all.",
        )
    sizes: list[Size] = [
        size if size == "auto" else max(min(size, n_variables), len(settings.force))
        for size in plan.sizes
    ]
    recipes = []
    for method in plan.methods:
        check_method(method, study)
        encoders: list[str | None] = (
            list(study.data.wording.encoders) if method.uses_wording else []
        )
        its_sizes: list[Size] = list(dict.fromkeys(sizes)) if method.has_size else ["all"]
        adjustable = settings.confounders and method != NO_SELECTION
        for adjusted, encoder in product(
            [False, True] if adjustable else [False], encoders or [None]
        ):
            recipes += [
                Recipe(Ranker(method, adjusted, encoder), size, classifier)
                for size in its_sizes
                for classifier in plan.classifiers
                if classifier != OWN_MODEL or method == GUIDED
            ]
    if not recipes:
        raise InputError('The classifier "guided" goes with the method "guided" only. Add that.')
    return recipes
