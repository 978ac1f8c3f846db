"""Where no answer is itself a predictor: whether it only marks a site, or the habits of one."""

import re

import numpy as np
import pandas as pd
import scipy  # Its larger parts load on first use, and most studies use none.
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Kind, Table
from cohortsift.errors import listing
from cohortsift.models.saved import Model
from cohortsift.readers.columns.texts import words_of
from cohortsift.study.prepare import Study
from cohortsift.study.prepare.people.subgroups import MOST_SITES

_SITE = re.compile(
    r"(?:study |project |recruiting )?(?:site|cent(?:re|er)|clinic|hospital|practice)"
    r"(?: ?(?:id|no|number|code|name))?"
)
#: A link is clear below this p, if the site also explains this share of who has no answer.
_CLEAR_P, _LEAST_EXPLAINED = 0.001, 0.05


def caution_of_ordered_tests(model: Model) -> None:
    """Where it predicts how often an item of the records was measured, or that it was at all."""
    summaries = {each.name: each.summary for each in model.asked if each.summary}
    counts = [name for name, each in summaries.items() if each.statistic == "count"]
    blanks = [
        each.name for each in model.variables if each.name in summaries and each.unanswered_effects
    ]
    if names := [*counts, *blanks]:
        items = listing(dict.fromkeys(summaries[name].item for name in names), most=10)
        message = (
            f"The model uses whether or how often people were tested for {items}. That reflects a "
            "clinician's concern and a hospital's habits, so it may not hold elsewhere."
        )
        checks.report(checks.Check("ordered-test", "caution", message, tuple(names)))


def caution_of_sites(study: Study, model: Model, training: Table) -> None:
    """The site is --site, or else any column that is named like one."""
    if not (at := [at for at, each in enumerate(model.variables) if each.unanswered_effects]):
        return
    cohort, blanks = study.people.cohort, training.select(at).gaps()
    sites = [study.settings.site] if study.settings.site else []
    sites = sites or [
        name
        for name, each in cohort.variables.items()
        if each.kind is not Kind.GENOTYPE and _SITE.fullmatch(words_of(name))
    ]
    for site in (cohort.variable(each, "site").name for each in sites):
        places = pd.factorize(cohort.column(site).iloc[study.final.train])[0]
        linked = [name for name in blanks if name != site and _goes_with(blanks[name], places)]
        if linked:
            message = (
                f"Having no answer to {listing(linked)} is itself a predictor, and goes with the "
                f'site ("{site}"). It may mark where someone was seen, and not how they are, so it '
                "may not hold elsewhere."
            )
            checks.report(checks.Check("unanswered-by-site", "caution", message, tuple(linked)))


def _goes_with(is_blank: pd.Series, places: NDArray[np.intp]) -> bool:
    counts = pd.crosstab(is_blank, places).drop(columns=-1, errors="ignore")
    counts = counts[counts.any(axis=1)].to_numpy()
    if min(counts.shape) < 2 or counts.shape[1] > MOST_SITES:
        return False
    test = scipy.stats.chi2_contingency(counts)
    explained = (test.statistic - test.dof) / counts.sum()
    return bool(test.pvalue < _CLEAR_P and explained > _LEAST_EXPLAINED)
