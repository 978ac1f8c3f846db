"""Pick the few variables that predict an outcome in a small, wide clinical cohort."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cohortsift._version import __version__
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.progress import Cancelled, Progress

if TYPE_CHECKING:
    from cohortsift.api import compare, select
    from cohortsift.checks import Check, Remedy, Stopped
    from cohortsift.cohort import Cohort
    from cohortsift.inspection import Inspection, inspect
    from cohortsift.readers import read_cohort
    from cohortsift.report import figures
    from cohortsift.result import Run, load_run
    from cohortsift.selection.baselines import BaselineSelector
    from cohortsift.selection.decoys import real_picks
    from cohortsift.selection.guided import GuidedClassifier, GuidedRegressor, GuidedSurvival
    from cohortsift.selection.information import InformationSelector, rank
    from cohortsift.selection.resampling import resample_selector
    from cohortsift.selection.score_selector import ScoreSelector
    from cohortsift.selection.votes import VoteSelector, vote
    from cohortsift.simulate import simulate_hla, simulate_pain, simulate_survival

__all__ = [
    "BaselineSelector",
    "Cancelled",
    "Check",
    "Cohort",
    "CohortsiftWarning",
    "GuidedClassifier",
    "GuidedRegressor",
    "GuidedSurvival",
    "InformationSelector",
    "InputError",
    "Inspection",
    "Progress",
    "Remedy",
    "Run",
    "ScoreSelector",
    "Stopped",
    "VoteSelector",
    "__version__",
    "compare",
    "figures",
    "inspect",
    "load_run",
    "rank",
    "read_cohort",
    "real_picks",
    "resample_selector",
    "select",
    "simulate_hla",
    "simulate_pain",
    "simulate_survival",
    "vote",
]

# Loaded on first use, so that `cohortsift --help` need not wait for pandas and numba.
_NAMES_IN = {
    "api": ("compare", "select"),
    "result": ("Run", "load_run"),
    "checks": ("Check", "Remedy", "Stopped"),
    "inspection": ("Inspection", "inspect"),
    "cohort": ("Cohort",),
    "readers": ("read_cohort",),
    "selection.baselines": ("BaselineSelector",),
    "selection.decoys": ("real_picks",),
    "selection.guided": ("GuidedClassifier", "GuidedRegressor", "GuidedSurvival"),
    "selection.information": ("InformationSelector", "rank"),
    "selection.resampling": ("resample_selector",),
    "selection.score_selector": ("ScoreSelector",),
    "selection.votes": ("VoteSelector", "vote"),
    "simulate": ("simulate_hla", "simulate_pain", "simulate_survival"),
}


def __getattr__(name: str) -> Any:
    if name == "figures":
        return import_module("cohortsift.report.figures")
    for module, names in _NAMES_IN.items():
        if name in names:
            return getattr(import_module(f"cohortsift.{module}"), name)
    raise AttributeError(f"module 'cohortsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
