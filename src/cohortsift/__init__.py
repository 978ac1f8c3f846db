"""Pick the few variables that predict an outcome in a small, wide clinical cohort."""

from typing import TYPE_CHECKING, Any

from cohortsift._version import __version__
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.importing import imported
from cohortsift.progress import Cancelled, Progress

if TYPE_CHECKING:
    from cohortsift.api import compare as compare
    from cohortsift.api import select as select
    from cohortsift.api import validate as validate
    from cohortsift.checks import Check as Check
    from cohortsift.checks import Remedy as Remedy
    from cohortsift.checks import Stopped as Stopped
    from cohortsift.cohort import Cohort as Cohort
    from cohortsift.inspection import Inspection as Inspection
    from cohortsift.inspection import inspect as inspect
    from cohortsift.readers import read_cohort as read_cohort
    from cohortsift.report import figures as figures
    from cohortsift.result import Run as Run
    from cohortsift.result import load_run as load_run
    from cohortsift.selection.baselines import BaselineSelector as BaselineSelector
    from cohortsift.selection.decoys import real_picks as real_picks
    from cohortsift.selection.guided.estimators import GuidedClassifier as GuidedClassifier
    from cohortsift.selection.guided.estimators import GuidedRegressor as GuidedRegressor
    from cohortsift.selection.guided.estimators import GuidedSurvival as GuidedSurvival
    from cohortsift.selection.information import InformationSelector as InformationSelector
    from cohortsift.selection.information import rank as rank
    from cohortsift.selection.resampling import resample_selector as resample_selector
    from cohortsift.selection.score_selector import ScoreSelector as ScoreSelector
    from cohortsift.selection.votes import VoteSelector as VoteSelector
    from cohortsift.selection.votes import vote as vote
    from cohortsift.simulate import simulate_hla as simulate_hla
    from cohortsift.simulate import simulate_pain as simulate_pain
    from cohortsift.simulate import simulate_records as simulate_records
    from cohortsift.simulate import simulate_survival as simulate_survival

# Loaded on first use, so that `cohortsift --help` need not wait for pandas and numba.
_NAMES_IN = {
    "api": ("compare", "select", "validate"),
    "result": ("Run", "load_run"),
    "checks": ("Check", "Remedy", "Stopped"),
    "inspection": ("Inspection", "inspect"),
    "cohort": ("Cohort",),
    "readers": ("read_cohort",),
    "selection.baselines": ("BaselineSelector",),
    "selection.decoys": ("real_picks",),
    "selection.guided.estimators": ("GuidedClassifier", "GuidedRegressor", "GuidedSurvival"),
    "selection.information": ("InformationSelector", "rank"),
    "selection.resampling": ("resample_selector",),
    "selection.score_selector": ("ScoreSelector",),
    "selection.votes": ("VoteSelector", "vote"),
    "simulate": ("simulate_hla", "simulate_pain", "simulate_records", "simulate_survival"),
}
__all__ = ["Cancelled", "CohortsiftWarning", "InputError", "Progress", "__version__"]
__all__ += ["figures", *(name for names in _NAMES_IN.values() for name in names)]


def __getattr__(name: str) -> Any:
    if name == "figures":
        return imported("cohortsift.report.figures")
    for module, names in _NAMES_IN.items():
        if name in names:
            return getattr(imported(f"cohortsift.{module}"), name)
    raise AttributeError(f"module 'cohortsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
