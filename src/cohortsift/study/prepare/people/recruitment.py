"""Whether cases and controls were recruited apart, so that their mix says nothing of risk."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Kind, Variable, as_code
from cohortsift.readers.columns.texts import words_of
from cohortsift.study.prepare.outcome.definition import CasesAndControls, Definition
from cohortsift.study.prepare.people.rows import People

_CONTROL = re.compile(
    r"(?:(?:healthy|normal|matched|population|hospital|unaffected|gesunde) )?"
    r"(?:controls?|ctrls?|ctl|kontroll(?:e|en|er)?|t[eé]moins?|control[el]s?|controll[oi]|対照|对照"
    r"|контроль)(?: (?:group|subjects?|samples?|sanos?))?|hc|healthy (?:volunteer|donor)s?"
)
_DESIGN = re.compile(r"\b(?:cases? ?(?:or |vs |and )?(?:controls?|ctrl)|caco|cc status)\b")
_SET = re.compile(r"\b(?:match(?:ed|ing)?|pair|set|stratum|strata|triplet)(?: ?id)?\b")
_FEWEST_SETS, _FEWEST_IN_A_BLOCK, _MOST_CONTROLS = 15, 30, 5


def were_recruited_apart(people: People, definition: Definition) -> bool:
    """If so, and the population's share of cases is not given, a caution says so."""
    if not isinstance(definition, CasesAndControls) or definition.prevalence:
        return False
    if people.weights is not None or checks.is_as_is("case-control", *definition.columns):
        return False
    is_case = people.outcome.labels == 1
    if not (sign := _by_words(people, definition, is_case) or _by_counts(people, is_case)):
        return False
    message = (
        f"Cases and controls were recruited apart ({sign}), so the sample's probabilities hold for "
        "no clinic. The calculator and the forms give relative odds. For risks, pass --prevalence "
        "with the share of cases where the model will be used."
    )
    remedy = checks.Remedy("If they are one sample of that population", {"as_is": ["case-control"]})
    columns = tuple(definition.columns)
    checks.report(checks.Check("case-control", "caution", message, columns, remedies=(remedy,)))
    return True


def _by_words(people: People, definition: Definition, is_case: NDArray[np.bool_]) -> str | None:
    variable, *others = definition.questions
    if others:
        return None
    if any(_DESIGN.search(words_of(text)) for text in (variable.name, variable.wording or "")):
        return "as the outcome's name says"
    answers = people.cohort.column(variable.name)[~is_case].unique()
    labels = (variable.choices.get(code, str(code)) for code in map(as_code, answers))
    if any(_CONTROL.fullmatch(words_of(each)) for each in labels):
        return "as the outcome's answers say"
    return None


def _by_counts(people: People, is_case: NDArray[np.bool_]) -> str | None:
    for variable in filter(_may_number_sets, people.cohort.variables.values()):
        sets = people.cohort.column(variable.name).to_numpy()
        counts = pd.Series(is_case).groupby(sets).agg(["sum", "size"])
        is_matched = (counts["sum"] == 1) & (counts["size"] > 1)
        if len(counts) >= _FEWEST_SETS and is_matched.mean() > 0.9:
            return f'each "{variable.name}" has one case'
    n_cases, n_controls = int(is_case.sum()), int((~is_case).sum())
    ratio, rest = divmod(n_controls, n_cases)
    are_blocks = np.count_nonzero(np.diff(is_case)) == 1 and n_cases >= _FEWEST_IN_A_BLOCK
    if are_blocks and not rest and ratio <= _MOST_CONTROLS:
        return f"they are listed apart, and are exactly 1 to {ratio}"
    return None


def _may_number_sets(variable: Variable) -> bool:
    return variable.kind is not Kind.GENOTYPE and bool(_SET.search(words_of(variable.name)))
