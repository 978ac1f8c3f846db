"""Reasons to distrust a result. They are worked out here, once, and stored in run.json."""

from collections.abc import Collection, Iterator

from cohortsift.appraisal.sets import CROSS_VALIDATION, TITLES
from cohortsift.errors import counted, listing
from cohortsift.runs.record import Evidence, Record
from cohortsift.stats.intervals import Estimate

_FEW_CASES = 50
_UNSTABLE = 0.4
_PLURALS = {"person": "people", "member of the rarest class": "members of the rarest class"}


def with_cautions(found: Evidence, picks: Collection[str]) -> Record:
    doubts = list(_doubts(found))
    picked = [leak.message for leak in found.leaks if leak.variable in picks]
    unpicked = [leak.message for leak in found.leaks if leak.variable not in picks]
    cautions = [
        *picked,
        *filter(None, [found.repeated_rows]),
        *_on_short_form(found),
        *_on_calls(found),
        *doubts,
        *(found.miscalibration or ()),
        *_on_validation(found),
        *_on_expectations(found),
        *(found.violations or ()),
        *unpicked,
    ]
    return Record(**dict(found), cautions=cautions, doubts=doubts)


def _at_chance(found: Evidence, estimate: Estimate | None, chance: float | None = None) -> bool:
    return estimate is not None and estimate.low <= float(chance or found.headline.chance or 0)


def _on_calls(found: Evidence) -> Iterator[str]:
    if names := found.associations and found.associations.uneven_calls:
        yield (
            f"The call rate of {listing(names)} differs with the outcome, as when cases and "
            "controls are typed in different batches. Such a pick may be an artefact of genotyping."
        )


def _on_short_form(found: Evidence) -> Iterator[str]:
    if found.outcome.own_items:
        figures = found.performance[CROSS_VALIDATION]
        shown = (
            each
            for key, each in found.metrics.items()
            if each is found.headline or key == "agreement"
        )
        agreement = ", ".join(f"{each.label} {figures[each.key].value:.2f}" for each in shown)
        yield (
            "This is a short form: the picks may be among the outcome's own questions. Its figures "
            f"({agreement}) show agreement with the full score, and are no validation against a "
            "diagnosis."
        )


def _on_expectations(found: Evidence) -> Iterator[str]:
    if not (given := found.expectations):
        return
    plain = found.comparisons["without_expectations"][CROSS_VALIDATION][found.headline.key]
    without = f"Without them, the cross-validated {found.headline.label} is {plain.value:.2f}."
    if given.too_close:
        yield (
            "The expected correlations match these rows more closely than another source could. If "
            f"they came from some of the same people, the figures are too good. {without}"
        )
    elif given.borrowed:
        yield f"The figures are too good if the earlier run shares people with this one. {without}"
    else:
        yield (
            "The figures are too good if the expectations came from a model or a person who has "
            f"read papers on this very cohort. {without}"
        )


def _doubts(found: Evidence) -> Iterator[str]:
    metric, training = found.headline, found.data.training
    if _at_chance(found, found.performance[CROSS_VALIDATION][metric.key]):
        yield (
            f"The model is not clearly better than chance: its {metric.label}'s interval includes "
            f"{metric.chance:g}."
        )
    fewest, noun = found.kind.fewest(training.model_dump())
    if fewest < _FEW_CASES:
        yield (
            f"There are only {counted(fewest, noun, _PLURALS.get(noun))} to learn from, so the "
            "picks and the figures could change much with more data."
        )
    if found.stability and found.stability.index < _UNSTABLE:
        yield (
            f"The picks are unstable (stability {found.stability.index:.2f}): another sample would "
            "give a rather different list. Rely on those that were picked most often."
        )


def _on_validation(found: Evidence) -> Iterator[str]:
    key, folds = found.headline.key, found.performance[CROSS_VALIDATION]
    chance_key = found.kind.discrimination_key
    for data, figures in found.performance.items():
        if data != CROSS_VALIDATION and _at_chance(found, figures[key]):
            yield f"{TITLES[data]}: the model is not clearly better than chance there."
    if not _at_chance(found, folds[key]):
        within = found.comparisons.get("within_strata", {}).get(CROSS_VALIDATION, {})
        if _at_chance(found, within.get(chance_key), 0.5):
            yield (
                "Among people who are alike in the confounders, the picks are not clearly better "
                "than chance."
            )
        if _at_chance(found, folds.get(f"{key}_corrected")):
            yield "Corrected for being the best of many, it is not clearly above chance."
        if found.sites and (mean := found.sites.summary[key].mean[0]) < folds[key].low:
            yield (
                f"At sites that were left out of training, the {found.headline.label} is lower: "
                f"{mean:.2f} on average. Expect that at a new site."
            )
    if found.design.tuning == "flat":
        yield "The cross-validation also tuned the models, so it flatters them."
