"""Reasons to distrust a result. They are worked out here, once, and stored in run.json."""

import math
from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, TITLES
from cohortsift.checks import Check
from cohortsift.errors import counted, listing, plural_of
from cohortsift.models.updating import STEPS
from cohortsift.outcomes.slopes import INTERCEPT, OBSERVED_TO_EXPECTED, SLOPE
from cohortsift.runs.record import Record
from cohortsift.stats.intervals import Estimate

_FEW_CASES = 50
_UNSTABLE = 0.4
#: A pick that fewer of the resamples chose is marked, and under the second it is a caution.
SELDOM, _HARDLY = 0.3, 0.1
#: The gravest first. Other cautions follow, and then leaks that were not picked.
_GRAVITY = (
    *(
        "leak",
        "strong-marker",
        "same-people",
        "repeated-rows",
        "short-form",
        "uneven-calls",
        "chance",
    ),
    *("few-cases", "unstable", "miscalibrated", "weaker-elsewhere", "unanswered-by-site"),
    *("best-of-many", "expectations", "exploratory"),
)


def with_cautions(found: Record, picks: Mapping[str, float]) -> Record:
    """Add the cautions that follow from the figures, and put all the checks in order.

    ``picks`` has the share of resamples that chose each, or NaN.
    """
    families = (_on_calls, _on_evidence, _on_validation, _on_expectations)
    added = [c for family in ([_on_given] if found.validation else families) for c in family(found)]
    added += [] if found.validation else _on_short_form(found, picks)
    added += [*_on_stability(found, picks), *_on_size(found)]

    def gravity(check: Check) -> tuple[bool, bool, int]:
        is_unpicked = check.code in _GRAVITY[:2] and not any(c in picks for c in check.columns)
        rank = _GRAVITY.index(check.code) if check.code in _GRAVITY else len(_GRAVITY)
        return check.level != "caution", is_unpicked, rank

    every = sorted((each.public for each in [*found.checks, *added]), key=gravity)
    return found.model_copy(update={"checks": every})


def shares_of(selected: pd.DataFrame) -> dict[str, float]:
    """By pick of selected.csv: the share of resamples that chose it, or NaN."""
    shares = selected.reindex(columns=["frequency"]).iloc[:, 0]
    return dict(zip(selected["variable"], shares.astype(float), strict=True))


def _caution(code: str, message: str) -> Check:
    return Check(code, "caution", message)


def _at_chance(found: Record, estimate: Estimate | None, chance: float | None = None) -> bool:
    return estimate is not None and estimate.low <= float(chance or found.headline.chance or 0)


def _on_calls(found: Record) -> Iterator[Check]:
    if names := found.associations and found.associations.uneven_calls:
        yield _caution(
            "uneven-calls",
            f"The call rate of {listing(names)} differs with the outcome, as when cases and "
            "controls are typed in different batches. Such a pick may be an artefact of "
            "genotyping.",
        )


def _on_short_form(found: Record, picks: Collection[str]) -> Iterator[Check]:
    if not (own := found.outcome.own_items):
        return
    if not found.is_short_form:
        yield _caution(
            "short-form",
            f"The outcome shares {listing(own)} with the candidates, so some of what the model "
            "explains may be arithmetic, as when a change is predicted from its own baseline.",
        )
    else:
        figures = found.performance[CROSS_VALIDATION]
        shown = (
            each
            for key, each in found.metrics.items()
            if each is found.headline or key == "agreement"
        )
        agreement = ", ".join(f"{each.label} {figures[each.key].value:.2f}" for each in shown)
        which = "the picks are" if {*picks} <= {*own} else "some picks may be"
        yield _caution(
            "short-form",
            f"This is a short form: {which} among the outcome's own questions. The model's figures "
            f"({agreement}) show agreement with the full score, and are no validation against a "
            "diagnosis.",
        )


def _on_expectations(found: Record) -> Iterator[Check]:
    if not (given := found.expectations):
        return
    is_edited = bool(given.concepts and given.concepts.edited)
    if not (given.source or is_edited):
        return
    plain = found.comparisons["without_expectations"][CROSS_VALIDATION][found.headline.key]
    them = "any expectations" if given.concepts else "them"
    without = f"Without {them}, the cross-validated {found.headline.label} is {plain.value:.2f}."
    if is_edited:
        without = (
            "The table of concepts was edited. If that was done with these data or their results "
            f"in sight, the figures are too good. {without}"
        )
    if not given.source:
        doubt = ""
    elif given.too_close:
        doubt = (
            "The expected correlations match these rows more closely than another source could. If "
            "they came from some of the same people, the figures are too good."
        )
    elif given.borrowed:
        doubt = "The figures are too good if the earlier run shares people with this one."
    else:
        doubt = (
            "The figures are too good if the expectations came from a model or a person who has "
            "read papers on this very cohort."
        )
    yield _caution("expectations", f"{doubt} {without}".strip())


def _on_evidence(found: Record) -> Iterator[Check]:
    metric, training = found.headline, found.data.training
    if _at_chance(found, found.performance[CROSS_VALIDATION][metric.key]):
        yield _caution(
            "chance",
            f"The model is not clearly better than chance: its {metric.label}'s interval includes "
            f"{metric.chance:g}.",
        )
    fewest, noun = found.kind.fewest(training.model_dump())
    fewest, once = found.data.scarcest_people or fewest, bool(found.data.scarcest_people)
    if fewest < _FEW_CASES:
        yield _caution(
            "few-cases",
            f"There are only {counted(fewest, noun, plural_of(noun))} to learn from"
            f"{' (each person counts once)' * once}, so the "
            "picks and the figures could change much with more data.",
        )


def _on_stability(found: Record, picks: Mapping[str, float]) -> Iterator[Check]:
    if found.stability and found.stability.index < _UNSTABLE:
        yield _caution(
            "unstable",
            f"The picks are unstable (stability {found.stability.index:.2f}): another sample would "
            "give a rather different list. Rely on those that were picked most often.",
        )
    elif hardly := [name for name, share in picks.items() if share < _HARDLY]:
        message = (
            f"Under a tenth of the resamples chose {listing(hardly)}, so another sample would "
            "hardly keep that. Rely on the picks that were chosen most often."
        )
        yield Check("unstable", "caution", message, tuple(hardly))


def _on_size(found: Record) -> Iterator[Check]:
    """A wide study is seldom large enough for all its candidates, so that alone is a note."""
    size, people = found.sample_size, found.data.training.people
    if size and people < size.needed_for_candidates and EXTERNAL not in found.performance:
        is_small = people < size.needed_for_picks
        needed = size.needed_for_picks if is_small else size.needed_for_candidates
        yield Check(
            "exploratory",
            "caution" if is_small else "note",
            f"The model is exploratory until it is validated elsewhere. It learned from {people:,} "
            f"people, and Riley's criteria ask for {needed:,} for a regression on "
            f"{'the picks alone' if is_small else 'all the candidates'}.",
        )


def _on_given(found: Record) -> Iterator[Check]:
    """A validation's are of the model that it keeps: the updated one, if there is one."""
    entry = found.validation
    assert entry
    metric, size = found.headline, found.data.masked_among or found.data.rows
    here = found.performance[found.own_set][metric.key]
    there = entry.origin.figures and entry.origin.figures[metric.key]
    if _at_chance(found, here):
        yield _caution(
            "chance",
            f"The model is not clearly better than chance here: its {metric.label}'s interval "
            f"includes {metric.chance:g}."
            if here.high >= float(metric.chance or 0)
            else "The model does worse than chance here. Check that the outcome, its unit and the "
            "answers are coded as they were.",
        )
    elif there and there.value - here.value > math.hypot(
        there.value - there.low, here.high - here.value
    ):
        yield _caution(
            "weaker-elsewhere",
            f"The {metric.label} is clearly lower here than where the model was made: "
            f"{here.value:.2f} against {there.value:.2f}.",
        )
    if size < (fewest := min(entry.precision.needed.values(), default=0)):
        yield _caution(
            "small-validation",
            f"With {counted(size, 'person', 'people')}, none of the validation's main figures is "
            f"precise. The first would be with {fewest:,}.",
        )
    steps = ("none", *STEPS)
    if entry.update and steps.index(entry.update.step) > steps.index(entry.recommended or "all"):
        smaller = "the model as given" if entry.recommended == "none" else "a smaller one"
        message = f"These data do not call for this update: {smaller} predicts about as well."
        yield _caution("unsupported-update", message)


def all_clear(found: Record, picks: Mapping[str, float]) -> list[str]:
    """What was looked for, and of which no check and no figure shows a sign."""
    raised = {each.code for each in found.checks if each.level == "caution" or each.answered}
    ideals = {SLOPE.key: 1, OBSERVED_TO_EXPECTED.key: 1, INTERCEPT.key: 0}
    may_be_calibrated = all(
        figures[key].low <= ideal <= figures[key].high
        for data, figures in found.performance.items()
        if data == found.own_set or not found.validation
        for key, ideal in ideals.items()
        if key in figures and not math.isnan(figures[key].low + figures[key].high)
    )
    is_steady = bool(found.stability) and not any(share < SELDOM for share in picks.values())
    signs = {
        "leak": ("a leak", not found.leaks and found.data.candidates > found.data.genotypes),
        "miscalibrated": ("miscalibration", bool(found.design.intervals) and may_be_calibrated),
        "unstable": ("unstable picks", is_steady),
        "chance": ("a model no better than chance", True),
    }
    return [sign for code, (sign, is_clear) in signs.items() if is_clear and code not in raised]


def _on_validation(found: Record) -> Iterator[Check]:
    key, folds = found.headline.key, found.performance[CROSS_VALIDATION]
    chance_key = found.kind.discrimination_key
    for data, figures in found.performance.items():
        if data != CROSS_VALIDATION and _at_chance(found, figures[key]):
            yield _caution(
                "weaker-elsewhere",
                f"{TITLES[data]}: the model is not clearly better than chance there.",
            )
    if not _at_chance(found, folds[key]):
        within = found.comparisons.get("within_strata", {}).get(CROSS_VALIDATION, {})
        if _at_chance(found, within.get(chance_key), 0.5):
            yield _caution(
                "weaker-elsewhere",
                "Among people who are alike in the confounders, the picks are not clearly better "
                "than chance.",
            )
        if _at_chance(found, folds.get(f"{key}_corrected")):
            yield _caution(
                "best-of-many",
                "Corrected for being the best of many, it is not clearly above chance.",
            )
        if found.sites and (sites := found.sites.summary[key]).mean[0] < folds[key].low:
            low, high = sites.prediction_interval
            at_new = f"A new site could give anything from {low:.2f} to {high:.2f}."
            yield _caution(
                "weaker-elsewhere",
                f"At sites that were left out of training, {found.headline.definite} is lower: "
                f"{sites.mean[0]:.2f} on average."
                + f" {at_new}".replace(" -", " −")
                * (sites.sites > 2),
            )
    if found.design.tuning == "flat":
        yield _caution(
            "best-of-many", "The cross-validation also tuned the models, so it flatters them."
        )
