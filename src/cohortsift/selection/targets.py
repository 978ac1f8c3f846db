"""From the y that a caller gives to an outcome."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.errors import InputError, counted, listing
from cohortsift.outcomes import KINDS, Continuous, Ordinal, Outcome, Survival, classes_of

#: More different numbers than this are more likely a score than classes.
_MOST_NUMBERED_CLASSES = 10


def outcome_of(y: Any, kind: str | None = None) -> Outcome:
    """Without a ``kind``, y is classes, unless it is a structured array of events and times."""
    if y is None:
        raise InputError("Selection requires y to be passed, but the target y is None.")
    if kind is not None and kind not in KINDS:
        raise InputError(f'kind is "{kind}"; choose among {listing(KINDS)}.')
    if isinstance(y, Outcome):
        return y
    if kind == "survival" or (kind is None and _fields_of(y)):
        return _survival(y)
    if kind == "ordinal" and getattr(getattr(y, "dtype", None), "ordered", False):
        y = pd.Categorical(y).codes.astype(float)
        y[y < 0] = np.nan
    values = _one_column(y)
    if kind == "continuous":
        return Continuous(_numbers(values))
    if kind == "ordinal":
        return Ordinal(*np.unique(_numbers(values), return_inverse=True)[::-1])
    from sklearn.utils.multiclass import type_of_target

    found = "multiclass" if values.dtype.kind in "biu" else type_of_target(values)
    if found not in ("binary", "multiclass"):
        raise InputError(
            f"Unknown label type: y is {found}, but classes are needed. For a score, use "
            'GuidedRegressor or kind="continuous"; or cut it at a threshold, such as y >= 4.'
        )
    outcome = classes_of(values)
    is_numeric = values.dtype.kind in "iuf"
    if kind is None and is_numeric and len(outcome.classes) > _MOST_NUMBERED_CLASSES:
        checks.warn(
            "outcome-kind",
            f"y has {len(outcome.classes)} different numbers, which are taken as unordered "
            "classes. "
            'If it is a score, use GuidedRegressor or kind="continuous".',
        )
    return outcome


def _one_column(given: Any) -> NDArray[Any]:
    y: NDArray[Any] = np.asarray(given)
    if y.ndim == 1 and y.dtype.kind in "biu":  # Nothing can be amiss, and the checks are slow.
        return y
    from sklearn.utils.validation import column_or_1d

    y = column_or_1d(given, warn=True)
    if missing := int(pd.isna(y).sum()):
        raise InputError(f"y is missing (NaN) in {counted(missing, 'row')}. Drop those rows.")
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise InputError("y has infinite values (inf). Drop those rows.")
    return y


def _numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    try:
        return values.astype(float)
    except (TypeError, ValueError):
        raise InputError(
            "y holds text. Give numbers, or an ordered Categorical for a scale."
        ) from None


def _fields_of(y: Any) -> tuple[str, ...]:
    """Of a structured array."""
    return getattr(getattr(y, "dtype", None), "names", None) or ()


def _survival(y: Any) -> Survival:
    fields = list(y) if isinstance(y, pd.DataFrame) else _fields_of(y)
    if len(fields) != 2:
        raise InputError(
            "y must have two fields, as in scikit-survival: whether the event happened, and the "
            'time. Make it with numpy.rec.fromarrays([event, time], names=["event", "time"]).'
        )
    event, time = (_numbers(_one_column(y[name])) for name in fields)
    if not np.isin(event, [0, 1]).all():
        raise InputError(
            "y's first field must be True or 1 for an event, and otherwise False or 0."
        )
    if len(negative := np.flatnonzero(time < 0)):
        raise InputError(
            f"y has negative times, at the positions {listing(negative, quote=False)}."
        )
    return Survival(time, event.astype(np.intp))
