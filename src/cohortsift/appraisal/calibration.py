"""Whether the predictions can be taken at face value: a smooth curve, and where they cannot."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.sets import EXTERNAL, TITLES, Sets
from cohortsift.errors import listing
from cohortsift.outcomes.risk_curves import smooth_calibration
from cohortsift.outcomes.slopes import INTERCEPT, OBSERVED_TO_EXPECTED, SLOPE
from cohortsift.stats.intervals import Estimate

#: As factors: a figure is clearly off if it is past the first, and all its interval the second.
_RATIO, _SLOPE, _SURELY = 1.25, 1.4, 1.1
#: The same for the mean error, in the outcome's standard deviations.
_ERROR, _SURE_ERROR = 0.25, 0.1


def smooth_curves(tested: Sets) -> pd.DataFrame:
    """Empty for an outcome with no one risk, or too few cases."""
    curves = [
        smooth_calibration(risks, each.n_repeats).assign(data=data)
        for data, each in tested.items()
        for scored in each.pooled.folds
        if (risks := scored.outcome.risks(scored))
    ]
    columns = ["data", "x", "y", "low", "high"]
    return pd.concat(curves, ignore_index=True)[columns] if curves else pd.DataFrame()


def miscalibration(tested: Sets, is_validation: bool = False) -> Iterator[str]:
    for data, each in tested.items():
        faults = list(faults_of(each))
        off = [name for name, part in each.parts.items() if _is_off(part.figures)]
        if off and not faults:
            whole = each.outcome.words.part.lower()
            faults = [f"the risks are too high or too low for the {whole} {listing(off)}"]
        if faults and is_validation:  # It says itself whether an update would help.
            when = "As given" if data == EXTERNAL else "Even after the update"
            yield f"{when}, {'; and '.join(faults)}, so do not take predictions at face value."
        elif faults:
            yield (
                f"{TITLES[data]}: {'; and '.join(faults)}. Recalibrate the model before its "
                "predictions are taken at face value, on people whom it did not learn from. "
                "`cohortsift validate --update` does that."
            )


def faults_of(tested: Tested) -> Iterator[str]:
    figures, outcome = tested.figures, tested.outcome
    if _is_off(figures):
        ratio = figures[OBSERVED_TO_EXPECTED.key].value
        observed = (figures.get("observed_risk") or figures["prevalence"]).value
        predicted = f"{observed / ratio:.0%} predicted on average, and " * bool(ratio > 0)
        yield (
            f"the risks are too {'low' if ratio > 1 else 'high'} ({predicted}{observed:.0%} "
            "observed)"
        )
    error = None if outcome.has_risk else figures.get(INTERCEPT.key)
    if error and _beyond(np.divide(error, outcome.unit), _ERROR, _SURE_ERROR):
        side = "low" if error.value > 0 else "high"
        yield f"the predictions are too {side}, by {abs(error.value):.3g} on average"
    slope, headline = figures[SLOPE.key], outcome.metrics[0]
    # A model that predicts nothing has a slope of 0, and a caution of its own.
    is_useful = figures[headline.key].low > float(headline.chance or 0)
    if is_useful and _beyond(_log(slope), np.log(_SLOPE), np.log(_SURELY)):
        how = "extreme" if slope.value < 1 else "timid"
        yield f"the predictions are too {how} (calibration slope {slope.value:.2f})"


def _is_off(figures: Mapping[str, Estimate]) -> bool:
    ratio = figures.get(OBSERVED_TO_EXPECTED.key)
    return (
        ratio is not None
        and _beyond(_log(ratio), np.log(_RATIO), np.log(_SURELY))
        and ratio.value > 0
    )


def _log(estimate: Estimate) -> np.ndarray:
    return np.asarray(np.log(np.maximum(estimate, 1e-9)))


def _beyond(estimate: np.ndarray, far: float, surely: float) -> bool:
    value, low, high = estimate
    return bool(abs(value) > far and (low > surely or high < -surely))
