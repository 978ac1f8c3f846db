"""Values such as 9 or -99 that look like codes for no answer. Only the user can be sure."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Code, Kind, Variable, as_code
from cohortsift.errors import counted, listing
from cohortsift.readers.columns.non_answers import may_be_no_answer
from cohortsift.readers.columns.texts import words_of
from cohortsift.readers.sheet import Field

#: What studies choose for no answer: 7 to 9, 95 to 99, 995 to 999, 77, 888, 99.9 and so on.
HIGH_CODES = {7, 8, 9} | {
    float(code)
    for digits in range(2, 9)
    for code in (
        *(digit * digits for digit in ("78" if digits == 2 else "5678")),
        *("9" * (digits - 1) + last for last in ("5", "6", "7", "8", "9", "9.9", "9.99")),
    )
}
LOW_CODES = {-1, -55, -66} | {-code for code in HIGH_CODES}
CODES = HIGH_CODES | LOW_CODES
#: These are also sought among the values, where they show as a heap.
_NINES = (99, 999, 9999)
#: What is named so has small negative values of its own.
_SIGNED = re.compile(r"\b(change|chg|delta|diff|difference|gain|balance|offset|excess|rass)\b")
_FEW, _NEIGHBOURS, _MOST_NEGATIVE = 5, 10, 8

Suspects = Mapping[str, tuple[Code, ...]]
#: How many rows have each value, from the lowest value up.
Tally = Mapping[float, int]


def suspected_codes(tally: Tally, *, is_scale: bool = False) -> tuple[Code, ...]:
    """The values that stand apart from the rest as codes do. A scale has no tail, as a count has.

    >>> suspected_codes({-3: 4, 0: 90, 1: 30, 2: 9, 3: 4, 7: 1, 9: 2})
    (-3, 7, 9)
    >>> suspected_codes({0: 90, 1: 30, 2: 9, 3: 4, 4: 2, 5: 1, 7: 1})
    ()
    """
    found: list[float] = []
    while more := _high(tally, is_scale) or _low(tally) or _negative(tally) or _heaps(tally):
        found += more
        tally = {value: n for value, n in tally.items() if value not in more}
    return tuple(map(as_code, sorted(found)))


def _are_whole(values: Collection[float]) -> bool:
    return all(float(value).is_integer() for value in values)


def _thins_out(tally: Tally, end: float, beyond: Sequence[float]) -> bool:
    """Whether the values fade towards this end, so that a gap there is nothing strange."""
    peak = max(tally.values())
    is_rare = tally[end] <= min(_FEW, max(0.15 * peak, 3 * (peak > 3)))
    return is_rare and sum(tally[each] for each in beyond) <= max(2, tally[end])


def _high(tally: Tally, is_scale: bool) -> list[float]:
    values = list(tally)
    n_codes = len(list(takewhile(HIGH_CODES.__contains__, reversed(values))))
    for at in range(max(len(values) - n_codes, 2), len(values)):
        rest, codes = values[:at], values[at:]
        top, code, times = rest[-1], codes[0], sum(tally[each] for each in codes)
        is_whole, is_short = _are_whole(rest[-20:]), top <= 10
        if code <= 9:
            digits = [each for each in codes if each <= 9]
            is_tail = not is_scale and digits[-1] <= 2.5 * top and _thins_out(tally, top, digits)
            is_sparse = max(tally[each] for each in (*rest[-2:], *digits)) <= _FEW
            is_tail |= is_sparse and len(rest) > _FEW and times < 2 * _FEW and not is_scale
            # A dozen rows may skip a point, and a rare value just past the end weighs little.
            is_slight = tally[top] + times < 2 * _FEW or 200 * times < sum(tally.values())
            is_chance = code == top + 2 == digits[-1] and is_slight
            stands_apart = is_whole and code >= top + 2 and not (is_tail or is_chance)
        elif times == 1 and not (is_whole and is_short):
            # The largest of a skewed measurement lies far from the next, and may be 88 or 95.
            skew = math.sqrt(top / middle) if (middle := rest[len(rest) // 2]) > 0 else 1
            stands_apart = code % 10 >= 7 and code > max(1.5, skew) * top
            stands_apart &= is_whole or code >= 99
        else:
            last = rest[-_FEW:]
            is_heap = times >= max(3, sum(tally[each] for each in last) / len(last))
            has_gap = code - top > max(2, top - last[0])
            stands_apart = (is_heap and has_gap) or code > 1.5 * top
        if stands_apart:
            return codes
    return []


def _low(tally: Tally) -> list[float]:
    """The usual negative codes, also below values that are negative themselves."""
    values = list(tally)
    below = list(takewhile(LOW_CODES.__contains__, values))
    if len(rest := values[len(below) :]) < 2:
        return []
    codes = [code for code in below if code < min(-1, 2.5 * rest[0])]
    is_tail = codes and rest[0] < 0 and codes[0] >= -9 and _thins_out(tally, rest[0], codes)
    return [] if is_tail or (-1 in below and _runs_through_zero(below, rest)) else codes


def _runs_through_zero(negative: Sequence[float], rest: Sequence[float]) -> bool:
    """Whether the negative values mirror the others, as on a scale from -2 to 2."""
    return {-value for value in negative} == {value for value in rest if value}


def _negative(tally: Tally) -> list[float]:
    """Any few negative whole numbers under values that are otherwise never negative."""
    values = list(tally)
    negative = list(takewhile(lambda value: value < 0, values))
    rest = values[len(negative) :]
    if not 0 < len(negative) <= _MOST_NEGATIVE or len(rest) < 2 or not _are_whole(negative):
        return []
    if _runs_through_zero(negative, rest):
        return []
    step = math.gcd(*map(int, values)) if _are_whole(values) else 1
    if rest[0] - negative[-1] <= 4 * step and _is_a_bell(tally, negative, rest, step):
        return []
    recur = sum(tally[each] for each in negative) >= 2 * len(negative)
    if rest[0] == 0 and -step in tally:  # They may go on from the rest, as changes do.
        is_parted = negative == [-1] or (len(negative) > 1 and -2 * step not in tally)
        return negative if recur and is_parted and rest[-1] >= 3 else []
    has_gap = rest[0] - negative[-1] > max(step, (rest[-1] - rest[0]) / 4)
    return negative if recur or (has_gap and rest[0] > 0) else []


def _is_a_bell(tally: Tally, negative: Sequence[float], rest: Sequence[float], step: int) -> bool:
    """Whether the values fall away to both sides, as changes do. Few rows leave gaps in that."""
    peak, at_zero = max(tally.values()), tally.get(0, 0)
    if any(tally[each] >= 4 and each + step not in tally for each in negative):
        return False
    mean = sum(value * n for value, n in tally.items()) / sum(tally.values())
    below, above = mean - negative[0], rest[-1] - mean
    # A count has a long tail above and ends sharply below.
    is_even = below <= 3 * above and (below >= 0.8 * above or tally[negative[0]] < 4)
    falls = tally[rest[-1]] <= max(3, peak / 3)
    rises = peak <= 2 * _FEW or (at_zero < 1.25 * tally[rest[1]] and tally[rest[0]] < at_zero + 5)
    is_low = max(tally[each] for each in negative) <= max(_FEW, 1.5 * at_zero)
    return is_even and falls and rises and is_low and len(rest) > 3


def _heaps(tally: Tally) -> list[float]:
    """A code within a measurement's range, which far more rows have than any value near it."""
    values, found = list(tally), []
    for code in _NINES if len(values) > 2 * _NEIGHBOURS else ():
        if tally.get(code, 0) >= 2 * _FEW:
            at = values.index(code)
            near = values[max(at - _NEIGHBOURS, 0) : at] + values[at + 1 : at + 1 + _NEIGHBOURS]
            most = max(tally[each] for each in near)
            # A saturation or a percentile may well have its ceiling at 99.
            is_ceiling = values[-1] <= 100 and values[at - 1] >= code - 1 and most > _FEW
            if tally[code] >= 4 * most and not is_ceiling:
                found.append(float(code))
    return found


def suspects_in(values: Any, variable: Variable, said: Field) -> tuple[Code, ...]:
    """A code that has a label is suspect only if that label may say "no answer"."""
    if variable.set_aside or values.dtype.kind != "f" or variable.kind is Kind.GENOTYPE:
        return ()
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    has_heap = high > 99 and any((values == code).sum() >= 2 * _FEW for code in _NINES)
    if not (high in HIGH_CODES or low in LOW_CODES or (low < 0 and low.is_integer()) or has_heap):
        return ()
    distinct, times = np.unique(values[~np.isnan(values)], return_counts=True)
    tally = dict(zip(distinct.tolist(), times.tolist(), strict=True))
    labels = {code: label for code, label in variable.choices.items() if not isinstance(code, str)}
    if variable.kind is Kind.NOMINAL:  # Its codes are names, so only a list can tell against one.
        codes: Collection[Any] = [v for v in tally if labels and v in CODES and v not in labels]
    else:
        # Labelled points that nobody chose still belong to the scale, and may close the gap.
        whole = dict(sorted((dict.fromkeys(labels, 2 * _FEW) | tally).items()))
        codes = suspected_codes(whole, is_scale=said.kind in (Kind.ORDINAL, Kind.BINARY))
    least_real = 0
    if is_signed(f"{variable.name} {variable.wording or ''}"):
        least_real = -8 if tally.get(-9, 0) >= 3 else -50
    return tuple(
        as_code(code)
        for code in codes
        if code in tally
        and (labels.get(code, str(code)) == str(code) or may_be_no_answer(labels[code]))
        and not (least_real <= float(code) < 0)
        and not (said.trained and _is_left_to_the_model(said.trained, float(code), tally))
    )


def is_signed(name: str) -> bool:
    return bool(_SIGNED.search(words_of(name)))


def _is_left_to_the_model(trained: Variable, code: float, tally: Tally) -> bool:
    """A value that it was trained on is real, and a single stray one costs only its own row."""
    if code in trained.choices:
        return True
    if not trained.span:
        return False
    return trained.span[0] <= code <= trained.span[1] or tally[code] == 1


def unlisted_in(values: Any, variable: Variable) -> list[Code]:
    """The answers that a list of choices leaves out. A scale may list its ends alone."""
    listed = variable.choices
    if variable.set_aside or variable.kind not in (Kind.BINARY, Kind.ORDINAL, Kind.NOMINAL):
        return []
    distinct = np.asarray(pd.unique(values))
    if not (others := set(distinct[pd.notna(distinct)].tolist()).difference(listed)):
        return []
    unlisted = set(map(as_code, others)).difference(listed)
    if variable.kind is Kind.ORDINAL:
        points = [code for code in listed if not isinstance(code, str)]
        if len(points) < max(2, len(listed)):
            return []
        unlisted = {each for each in unlisted if not min(points) < float(each) < max(points)}
        # Where more are unlisted than listed, it is only some special answers that have labels.
        unlisted = unlisted if len(unlisted) < len(points) else set()
    is_one_sided = variable.kind is Kind.BINARY and len({*listed, *unlisted}) <= 2
    return [] if is_one_sided else sorted(unlisted, key=str)


def report_unlisted(variable: Variable, said: Field, unlisted: Sequence[Code]) -> None:
    """Among categories such an answer is one more. On a scale it would be given a place."""
    name, n_answers = variable.name, counted(len(unlisted), "answer")
    message = f'"{name}" has {n_answers} that its choices do not list'
    private = f"{message}: {listing(unlisted)}."
    if variable.kind is Kind.NOMINAL and said.kind is not Kind.BINARY:
        more = " Each is a category of its own."
        checks.warn("unlisted-answers", f"{message}.{more}", columns=[name], private=private + more)
        return
    missing = {"missing": [as_missing_option(name, unlisted)]}
    checks.stop(
        "unlisted-answers",
        f"{message}.",
        private=f"{private} Correct any slips in the data or in the codebook.",
        columns=[name],
        remedies=[checks.Remedy("If they stand for no answer", missing)],
        as_is="If they are real answers",
    )


def as_missing_option(pattern: str, codes: Sequence[Code]) -> str:
    return f"{pattern}={','.join(map(str, codes))}"


def ask_about(name: str, codes: Sequence[Code], values: Any) -> None:
    n_rows = int(np.isin(values, codes).sum())
    found = f"{listing(codes, most=10, quote=False)} in {counted(n_rows, 'row')}"
    checks.stop(
        "missing-codes",
        f'"{name}" has values that stand apart, as codes for no answer do.',
        private=f'"{name}" has {found}, which may stand for no answer (refused, not known).',
        columns=[name],
        rows=n_rows,
        remedies=[
            checks.Remedy("If all such values stand for no answer", {"accept_missing_codes": True}),
            checks.Remedy("If only these do", {"missing": [as_missing_option(name, codes)]}),
        ],
        as_is="If they are real values",
    )


def report_accepted(suspects: Suspects) -> None:
    """The user asked for it, so it goes to the record and the methods without a warning."""
    names = defaultdict(list)
    for name, codes in suspects.items():
        names[codes].append(name)
    parts = (
        f"{listing(codes, most=10, quote=False)} in {listing(each, most=100)}"
        for codes, each in sorted(names.items(), key=lambda group: -len(group[1]))
    )
    message = f"These codes were counted as no answer: {'; '.join(parts)}."
    checks.report(checks.Check("missing-codes", "mended", message, tuple(suspects)))
