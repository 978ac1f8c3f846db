"""What the expected correlations did for a study, and where the data disagreed with them."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import stats

from cohortsift.appraisal.rivals import signed
from cohortsift.readers.codebooks.expectations import CORRELATION, GIVEN
from cohortsift.runs import record
from cohortsift.stats.intervals import Estimate
from cohortsift.study.prepare import Study

#: A pick's own correlation shows little within this many standard errors of 0.
_UNREMARKABLE = 2
#: A surprise is at least so far from what was expected, however many rows there are.
_LEAST_SURPRISE = 0.15


def expectations_entry(
    study: Study,
    evidence: pd.DataFrame,
    picked_anyway: Collection[str],
    gain: Estimate,
    followed: float,
) -> record.Expectations:
    """``picked_anyway`` are the picks without them, and ``gain`` is the headline's over those."""
    expected, training = study.data.expected, study.development
    assert expected is not None
    table = evidence.set_index("variable").dropna(subset=[GIVEN, CORRELATION])
    ordered = training.table.has_order[training.table.positions(table.index)]
    has_sign = ordered & expected.signed & (training.outcome.n_scores == 1)
    observed, given = (table[key].where(has_sign, table[key].abs()) for key in (CORRELATION, GIVEN))
    error = (len(training.table) if training.groups is None else len(set(training.groups))) ** -0.5
    leaning = table["picked"] & ~table.index.isin(picked_anyway) & (given != 0)
    leaning &= observed * np.sign(given) * (-1 if followed < 0 else 1) < _UNREMARKABLE * error
    return record.Expectations(
        source=expected.source,
        borrowed=expected.borrowed,
        models=expected.models,
        dates=expected.dates,
        variables=len(expected.values),
        followed=followed,
        gain=gain,
        rest_on_them=list(table.index[leaning]),
        surprises=surprises(observed, given, error),
        too_close=expected.too_close,
        sentence=_verdict(gain, followed, training.outcome.metrics[0].label, bool(has_sign.any())),
    )


def surprises(observed: pd.Series, given: pd.Series, error: float) -> list[str]:
    """The furthest first. The scale of ``given`` is free, so it is matched to the data's.

    >>> observed = pd.Series({"a": 0.31, "b": 0.19, "c": -0.2, "d": -0.3, "e": 0.3})
    >>> surprises(observed, pd.Series({"a": 0.3, "b": 0.2, "c": -0.2, "d": 0.2, "e": 0.3}), 0.05)
    ['d']
    """
    if not given.any():
        return []
    at_our_scale = given * observed.abs().nlargest(5).mean() / given.abs().nlargest(5).mean()
    gaps = (observed - at_our_scale).abs()
    bar = max(_LEAST_SURPRISE, stats.norm.isf(0.025 / len(gaps)) * error)
    # A strong variable that is merely stronger or weaker than expected surprises no one.
    clear = (gaps > bar) & (gaps > 2 / 3 * np.maximum(observed.abs(), at_our_scale.abs()))
    return list(gaps[clear].sort_values(ascending=False, kind="stable").index)


def _verdict(gain: Estimate, followed: float, label: str, has_signs: bool) -> str:
    figures = f"the cross-validated {label} changed by {signed(gain)}"
    verdict = f"These data are too few to show whether the expectations helped: {figures}."
    if gain.low > 0 or gain.high < 0:
        verdict = f"The expectations {'helped' if gain.low > 0 else 'did harm'}: {figures}."
    elif max(-gain.low, gain.high) < 0.01:
        verdict = f"The expectations made little difference: {figures}."
    if not has_signs:
        return f"{verdict} Only their sizes could be used."
    if followed < -0.3:
        return f"{verdict} Most of their signs were wrong, and were reversed. Check what a case is."
    how = "closely" if followed > 0.7 else "in part" if followed > 0.3 else "little"
    return f"{verdict} The training rows led the method to follow their signs {how}."
