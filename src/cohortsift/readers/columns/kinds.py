"""A column's kind, and the order of its answers, from its choices and its values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from cohortsift.cohort import Code, Kind
from cohortsift.readers.columns import scales

#: Whole numbers with more levels than this are a measurement and not a scale.
MOST_POINTS = 11


@dataclass(frozen=True)
class Reading:
    kind: Kind
    choices: Mapping[Code, str] = field(default_factory=dict)
    #: Answers such as "Refused", which count as missing under this kind.
    non_answers: Collection[Code] = ()


def reading_of(
    present: Collection[Code], choices: Mapping[Code, str], declared: Kind | None
) -> Reading:
    if declared is Kind.NOMINAL:
        return Reading(declared, choices)
    words = sorted(code for code in present if isinstance(code, str) and code not in choices)
    if not choices and not words:
        return Reading(declared or _kind_of_numbers(present))
    labels = dict(choices)
    labels.update(zip(words, words, strict=True))
    off_scale = _off_scale(labels)
    points = {code: label for code, label in labels.items() if code not in off_scale}
    unlabelled = [code for code in present if code not in labels]
    has_words = any(isinstance(code, str) for code in points)
    if declared in (Kind.NUMERIC, Kind.GENOTYPE) or (declared is Kind.ORDINAL and not words):
        return Reading(declared, points, off_scale)
    if declared is None and not has_words and _is_partly_labelled(points, unlabelled):
        return Reading(_kind_of_numbers({*points, *unlabelled}), points, off_scale)
    points |= {code: str(code) for code in unlabelled if has_words}
    may_be_scale = declared is Kind.ORDINAL or (declared is None and len(points) > 2)
    if may_be_scale and (ordered := _in_scale_order(points, listed=bool(choices) and not words)):
        return Reading(Kind.ORDINAL, ordered, off_scale)
    declined = [code for code in off_scale if declared or _is_declined(code, labels[code])]
    if len({*labels, *unlabelled}) - len(declined) <= 2:
        kept = {code: label for code, label in choices.items() if code not in declined}
        return Reading(Kind.BINARY, kept, declined)
    unasked = [code for code in off_scale if _is_unasked(code, labels[code])]
    kept = {code: label for code, label in choices.items() if code not in unasked}
    return Reading(Kind.NOMINAL, kept, unasked)


def _is_partly_labelled(labelled: Collection[Code], unlabelled: Collection[Code]) -> bool:
    """Whether only the ends of a scale, or the special codes of a measurement, have labels."""
    if len(labelled) < 2 or len(unlabelled) > len(labelled) + 1:
        return True
    ends = [float(code) for code in labelled]
    return len(ends) <= 3 and any(min(ends) < float(code) < max(ends) for code in unlabelled)


def _kind_of_numbers(values: Collection[Code]) -> Kind:
    if len(values) > MOST_POINTS or not values:
        return Kind.NUMERIC
    numbers = [float(value) for value in values]
    if not all(value.is_integer() for value in numbers):
        return Kind.NUMERIC
    if len(numbers) <= 2 and min(numbers) >= -1 and max(numbers) <= 2:
        return Kind.BINARY
    return Kind.ORDINAL if max(map(abs, numbers)) < MOST_POINTS else Kind.NUMERIC


def _off_scale(labels: Mapping[Code, str]) -> list[Code]:
    inner, unassessed = list(labels)[1:-1], scales.unassessed_among(labels.values())
    return [
        code
        for code, label in labels.items()
        if scales.is_off_scale(label)
        or label in unassessed
        or (scales.is_unsure(label) and (code == label or code not in inner))
        or _is_negative_flag(code, labels)
    ]


def _is_negative_flag(code: Code, labels: Mapping[Code, str]) -> bool:
    """Large surveys number answers from 1, and their many reasons for no answer below 0."""
    if isinstance(code, str) or code >= 0:
        return False
    if scales.tells_of_no_data(labels[code]):
        return True
    is_bipolar = -code in labels and 0 in labels
    return not is_bipolar and any(
        not isinstance(other, str) and other < 0 and scales.is_off_scale(label)
        for other, label in labels.items()
    )


def _is_unasked(code: Code, label: str) -> bool:
    return scales.was_not_asked(label) or (not isinstance(code, str) and code < 0)


def _is_declined(code: Code, label: str) -> bool:
    return scales.declines(label) or _is_unasked(code, label)


def _in_scale_order(points: Mapping[Code, str], *, listed: bool) -> dict[Code, str] | None:
    """``listed`` says that a codebook chose the order in which the points come."""
    codes, labels = list(points), list(points.values())
    order = scales.scale_order(labels)
    if order is None:
        return dict(points) if listed and scales.reads_as_graded(labels) else None
    ordered = [codes[at] for at in order]
    if all(not isinstance(code, str) for code in codes) and ordered == sorted(codes, reverse=True):
        ordered.reverse()
    return {code: points[code] for code in ordered}
