"""Reasons to distrust a result. They are worked out here, once, and stored in run.json."""

from collections.abc import Collection, Iterator

from cohortsift.appraisal.sets import CROSS_VALIDATION, TITLES
from cohortsift.checks import Check
from cohortsift.errors import counted, listing
from cohortsift.runs.record import Record
from cohortsift.stats.intervals import Estimate

_FEW_CASES = 50
_UNSTABLE = 0.4
_PLURALS = {"person": "people", "member of the rarest class": "members of the rarest class"}
#: The gravest first. Other cautions follow, and then leaks that were not picked.
_GRAVITY = (
    *("leak", "strong-marker", "repeated-rows", "short-form", "uneven-calls", "chance"),
    *("few-cases", "unstable", "miscalibrated", "weaker-elsewhere", "best-of-many", "expectations"),
)


def with_cautions(found: Record, picks: Collection[str]) -> Record:
    """Add the cautions that follow from the figures, and put all the checks in order."""
    families = (_on_short_form, _on_calls, _on_evidence, _on_validation, _on_expectations)
    added = [check for family in families for check in family(found)]

    def gravity(check: Check) -> tuple[bool, bool, int]:
        is_unpicked = check.code in _GRAVITY[:2] and not any(c in picks for c in check.columns)
        rank = _GRAVITY.index(check.code) if check.code in _GRAVITY else len(_GRAVITY)
        return check.level != "caution", is_unpicked, rank

    every = sorted((each.public for each in [*found.checks, *added]), key=gravity)
    return found.model_copy(update={"checks": every})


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


def _on_short_form(found: Record) -> Iterator[Check]:
    if found.outcome.own_items:
        figures = found.performance[CROSS_VALIDATION]
        shown = (
            each
            for key, each in found.metrics.items()
            if each is found.headline or key == "agreement"
        )
        agreement = ", ".join(f"{each.label} {figures[each.key].value:.2f}" for each in shown)
        yield _caution(
            "short-form",
            "This is a short form: the picks may be among the outcome's own questions. Its figures "
            f"({agreement}) show agreement with the full score, and are no validation against a "
            "diagnosis.",
        )


def _on_expectations(found: Record) -> Iterator[Check]:
    if not (given := found.expectations):
        return
    plain = found.comparisons["without_expectations"][CROSS_VALIDATION][found.headline.key]
    without = f"Without them, the cross-validated {found.headline.label} is {plain.value:.2f}."
    if given.too_close:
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
    yield _caution("expectations", f"{doubt} {without}")


def _on_evidence(found: Record) -> Iterator[Check]:
    metric, training = found.headline, found.data.training
    if _at_chance(found, found.performance[CROSS_VALIDATION][metric.key]):
        yield _caution(
            "chance",
            f"The model is not clearly better than chance: its {metric.label}'s interval includes "
            f"{metric.chance:g}.",
        )
    fewest, noun = found.kind.fewest(training.model_dump())
    fewest, once = training.scarcest_groups or fewest, training.people < training.rows
    if fewest < _FEW_CASES:
        yield _caution(
            "few-cases",
            f"There are only {counted(fewest, noun, _PLURALS.get(noun))} to learn from"
            f"{' (each group of rows counts once)' * once}, so the "
            "picks and the figures could change much with more data.",
        )
    if found.stability and found.stability.index < _UNSTABLE:
        yield _caution(
            "unstable",
            f"The picks are unstable (stability {found.stability.index:.2f}): another sample would "
            "give a rather different list. Rely on those that were picked most often.",
        )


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
        if found.sites and (mean := found.sites.summary[key].mean[0]) < folds[key].low:
            yield _caution(
                "weaker-elsewhere",
                f"At sites that were left out of training, the {found.headline.label} is lower: "
                f"{mean:.2f} on average. Expect that at a new site.",
            )
    if found.design.tuning == "flat":
        yield _caution(
            "best-of-many", "The cross-validation also tuned the models, so it flatters them."
        )
