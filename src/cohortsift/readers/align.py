"""New data in the coding that a model was trained on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.checks import Check
from cohortsift.cohort import OTHERS, Code, Cohort, Kind, Variable, as_code, in_order
from cohortsift.cohort.answers import usual_of
from cohortsift.errors import counted, listing, nearest
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.columns.ticks import is_flag
from cohortsift.readers.columns.units import are_one_unit, unit_of
from cohortsift.readers.genotypes.matching import GenotypeMatcher, Mismatch
from cohortsift.readers.recoding import as_number, as_recode_option

_NAMES_A_FAULT, _MOST_MATCHED = 50, 5
_COMMON_ROWS, _COMMON_SHARE = 10, 0.1
_ABSENT = "not in the data."
_NO_RECORDS = "made from records. Pass the new people's with --records, or --external-records."
#: An item is asked about if chance would leave it out of so many people's records this seldom.
_UNLIKELY, _HIGHEST_SHARE = 0.005, 0.9


class _CodedOtherwise(Mismatch):
    def __init__(
        self, trained: Mapping[Code, str], labels: Mapping[Code, str], given: Sequence[Code]
    ):
        #: Each side's answers, with their labels.
        self.here = {each: labels.get(each, "") for each in in_order(given)}
        self.trained = trained
        super().__init__(
            f"coded {_coding(self.here)} here, but {_coding(self.trained)} in training."
        )


def align(cohort: Cohort, expected: Sequence[Variable]) -> pd.DataFrame:
    """Exactly the expected columns. Raises one error that names all that cannot be had."""
    frame, faults = _aligned(cohort, expected)
    if not faults:
        return frame
    by_name = {each.name: each for each in expected}
    stops = [
        _ask_about_codes(by_name[name], fault, cohort)
        for name, fault in faults.items()
        if isinstance(fault, _CodedOtherwise)
    ]
    reasons = {n: str(each) for n, each in faults.items() if not isinstance(each, _CodedOtherwise)}
    raise checks.Stopped([_ask_about_the_rest(reasons, by_name, cohort), *stops][not reasons :])


def _ask_about_codes(expected: Variable, fault: _CodedOtherwise, cohort: Cohort) -> Check:
    """Only the user knows whether 1 and 2 are 0 and 1, or 1 and 0."""
    name, here, trained = expected.name, fault.here, fault.trained
    message = f'"{name}": {fault}'
    by_label = {_folded(label): code for code, label in trained.items()}
    orders: list[Sequence[Code]] = []
    if all(_has_label(here, each) and _folded(here[each]) in by_label for each in here):
        orders = [[by_label[_folded(label)] for label in here.values()]]
    elif len(here) == len(trained) == 2:
        orders = [[*trained], [*trained][::-1]]
        usual = usual_of(cohort.column(name)) if name in cohort.variables else None
        if usual in here and expected.usual is not None:
            message += f" Most people have {usual} here, and most had {expected.usual} in training."
            orders.sort(key=lambda order: order[[*here].index(usual)] != expected.usual)
    elif len(here) == len(trained) and _all_numbers(here) and expected.kind is Kind.ORDINAL:
        orders = [[*trained]]
    remedies = []
    for pairs in (dict(zip(here, order, strict=True)) for order in orders):
        read = (f"{a} is the model's {_coding({b: trained[b]})}" for a, b in pairs.items())
        when = f"If {listing(read, most=7, quote=False)}"
        remedies.append(checks.Remedy(when, {"recode": as_recode_option(name, pairs)}))
    if len(remedies) < 2:
        message += f' Match each answer with --recode, as in "{name}:HERE=MODEL".'
    return Check("other-coding", "stop", message, (name,), remedies=tuple(remedies))


def _ask_about_the_rest(
    reasons: Mapping[str, str], expected: Mapping[str, Variable], cohort: Cohort
) -> Check:
    # A variant with a similar name is another variant.
    spare = [n for n, v in cohort.variables.items() if v.kind is not Kind.GENOTYPE]
    spare = [each for each in spare if each not in expected]
    absent = [n for n in reasons if reasons[n] == _ABSENT and expected[n].kind is not Kind.GENOTYPE]
    remedies = [
        checks.Remedy(f'If "{near}" is the model\'s "{name}"', {"recode": [f"{near}={name}"]})
        for name in absent[:_MOST_MATCHED]
        for near in nearest(name, spare)
    ]
    hint = f' If it has another name, pass --recode, as in "NAME={absent[0]}".' if absent else ""
    names_of = defaultdict(list)
    for name, why in reasons.items():
        names_of[why + hint * (why == _ABSENT)].append(name)
    source = cohort.sources[0].name if cohort.sources else "The new data"
    lines = [f"\n  {listing(names, most=_NAMES_A_FAULT)}: {why}" for why, names in names_of.items()]
    message = (
        f"{source} lacks, or codes differently, {counted(len(reasons), 'variable')} of the "
        f"training data.{''.join(lines)}"
    )
    return Check("other-coding", "stop", message, remedies=tuple(remedies))


def align_what_fits(
    cohort: Cohort, expected: Sequence[Variable]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The expected columns that can be had, and for each of the others the reason why not."""
    frame, faults = _aligned(cohort, expected)
    return frame, {name: str(each) for name, each in faults.items()}


def _aligned(
    cohort: Cohort, expected: Sequence[Variable]
) -> tuple[pd.DataFrame, dict[str, Mismatch]]:
    genotypes = GenotypeMatcher(cohort)
    by_spelling = defaultdict(list)
    for name in cohort.variables:
        by_spelling[_folded(name)].append(name)
    columns, reasons = {}, {}
    for variable in expected:
        spellings = by_spelling.get(_folded(variable.name), [])
        name = spellings[0] if len(spellings) == 1 else variable.name
        try:
            values = None
            if variable.kind is Kind.GENOTYPE:
                values = genotypes.column(variable, name)
            elif name in cohort.variables:
                _compare_units(variable, cohort.variables[name])
                values = _answers(variable, cohort.variables[name], genotypes.values(name))
                _compare_usual(variable, cohort.variables[name], values)
            if values is None:
                raise Mismatch(_NO_RECORDS if variable.summary else _ABSENT)
            columns[variable.name] = values
        except Mismatch as fault:
            reasons[variable.name] = fault
    genotypes.warn_of_assumptions()
    _ask_about_absent_items(cohort, expected)
    return pd.DataFrame(columns, index=pd.RangeIndex(len(cohort))), reasons


def _compare_units(expected: Variable, found: Variable) -> None:
    """The names are the same, so only the new cells or their codebook can tell of another unit."""
    here = unit_of(found, by_name=False)
    if here and (trained := unit_of(expected)) and not are_one_unit(here, trained):
        checks.stop(
            "other-unit",
            f'"{expected.name}" is in {here} here, but {trained} in training. Convert it.',
            columns=[expected.name],
            as_is="If they are one unit",
        )


def _compare_usual(expected: Variable, found: Variable, answers: pd.Series) -> None:
    """The same two numbers may mean the reverse at another hospital. Only a codebook would say."""
    if expected.usual is None or isinstance(expected.usual, str) or found.summary:
        return
    if found.is_listed and _has_label(expected.choices, expected.usual):
        return
    if (usual := usual_of(answers)) != expected.usual and usual in expected.choices:
        checks.caution(
            "other-coding",
            f'"{expected.name}" is mostly {usual} here, but was mostly {expected.usual} in '
            "training. Check that its codes are the right way round.",
            columns=[expected.name],
        )


def _ask_about_absent_items(cohort: Cohort, expected: Sequence[Variable]) -> None:
    """An item under another name, or in a file that was left out, would be scored as none."""
    absent = {}
    for each in expected:
        found = cohort.variables.get(each.name)
        if not (each.summary and found and found.summary) or found.summary.share or found.fault:
            continue
        if (1 - min(each.summary.share, _HIGHEST_SHARE)) ** len(cohort) > _UNLIKELY:
            absent[each.item] = each.name
            continue
        checks.stop(
            "absent-item",
            f'Nobody has a usable record for "{each.name}", as about {each.summary.share:.0%} had '
            f'in training. Check that the records are all given, call it "{each.summary.code}", '
            "and lie before the index date.",
            columns=[each.name],
            as_is="If these people really have none",
        )
    if absent:
        checks.caution(
            "absent-item",
            f"Nobody has a usable record of {listing(absent, most=_NAMES_A_FAULT)}, which counts "
            "as no diagnosis or an unknown result. Check that the records are all given.",
            columns=absent.values(),
        )


def _folded(text: object) -> str:
    return folded(str(text))


def _answers(expected: Variable, found: Variable, values: pd.Series) -> pd.Series:
    if found.fault:
        raise Mismatch(found.fault.replace("\n", " "))
    if found.kind is Kind.GENOTYPE:
        raise Mismatch(
            "read as a genotype here, but not in training. Name the columns that hold genotypes "
            "with --genotype-columns."
        )
    positions, distinct = pd.factorize(values)
    given = [as_code(value) for value in distinct]
    trained = {code: label for code, label in expected.choices.items() if code != OTHERS}
    if is_flag(trained) and not found.choices and set(given) <= {1}:
        return values.notna().astype(float)  # Too few rows to have shown that it is a flag.
    answers = _in_training_codes(trained, found.choices, given) if trained else given
    if OTHERS in expected.choices:
        answers = _with_rare_pooled(answers, positions, trained)
    on_a_scale = expected.kind in (Kind.NUMERIC, Kind.ORDINAL) and _all_numbers(trained)
    if on_a_scale:
        answers = [as_number(answer) for answer in answers]
    texts = [answer for answer in answers if isinstance(answer, str)]
    if texts and on_a_scale:
        raise Mismatch(
            "numbers in training, but text here. Correct it, or pass --missing for any text that "
            "means no answer."
        )
    own = [each for each in answers if each != OTHERS]
    if trained and expected.kind is not Kind.NUMERIC and _is_another_coding(expected, own):
        raise _CodedOtherwise(trained, found.choices, given)
    return pd.Series(np.array([*answers, np.nan], dtype=object if texts else float)[positions])


def _with_rare_pooled(answers: list[Code], positions: Any, trained: Collection[Code]) -> list[Code]:
    """As in training. A new answer that is common here is rather another word for a known one."""
    times = np.bincount(positions[positions >= 0], minlength=len(answers))
    is_rare = times < max(_COMMON_ROWS, _COMMON_SHARE * times.sum())
    is_new = np.array([each not in trained for each in answers], bool)
    if trained and is_new.all() and times.sum() >= 2 * _COMMON_ROWS:
        return answers
    return [OTHERS if pooled else a for a, pooled in zip(answers, is_new & is_rare, strict=True)]


def _in_training_codes(
    trained: Mapping[Code, str], labels: Mapping[Code, str], given: Sequence[Code]
) -> list[Code]:
    """Each given answer as a training code; as it is, if training never saw it."""
    by_code = {_folded(code): code for code in trained}
    by_label = defaultdict(list)
    for each, label in trained.items():
        by_label[_folded(label)].append(each)
    codes = [each if each in trained else by_code.get(_folded(as_number(each))) for each in given]
    # Labels can be numbers too: where 1 means "0" and 2 means "1", the column decides as a whole.
    all_labels = None in codes and all(_folded(each) in by_label for each in given)
    answers = []
    for answer, code in zip(given, codes, strict=True):
        labelled = by_label.get(_folded(labels.get(answer) or answer), [])
        if _has_label(labels, answer) and _all_numbers(trained):
            if code not in labelled and (labelled or _has_label(trained, code)):
                raise _CodedOtherwise(trained, labels, given)
        elif (code is None or all_labels) and len(labelled) == 1:
            code = labelled[0]
        answers.append(answer if code is None else code)
    return answers


def _all_numbers(codes: Iterable[Code]) -> bool:
    return not any(isinstance(code, str) for code in codes)


def _has_label(choices: Mapping[Code, str], code: Code | None) -> bool:
    return code is not None and _folded(choices.get(code, "")) not in ("", _folded(code))


def _is_another_coding(expected: Variable, answers: Sequence[Any]) -> bool:
    """Tell 1/2 for 0/1, or words for numbers, from a new answer among known ones."""
    trained: set[Any] = set(expected.choices) - {OTHERS}
    new = set(answers) - trained
    if not new:
        return False
    if not _all_numbers(trained):
        return len(new) == len(answers) and (len(new) > 1 or _all_numbers(new))
    if not _all_numbers(new) or any({a + step for a in answers} == trained for step in (-1, 1)):
        return True
    # A scale may label its ends alone.
    return expected.kind is not Kind.ORDINAL and len(new) == len(answers) > 1


def _coding(choices: Mapping[Code, str]) -> str:
    parts = (
        f"{code} = {label}" if _has_label(choices, code) else str(code)
        for code, label in choices.items()
    )
    return listing(parts, most=7, quote=False)
