"""From a column's distinct cells to its answers: numbers, a codebook's codes, or words."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from cohortsift.cohort import Code, Kind, as_code
from cohortsift.readers.columns.numbers import code_of, number
from cohortsift.readers.columns.scales import folded
from cohortsift.readers.sheet import Column

_TRUTH = {"false": 0, "true": 1}
TRUTH_CHOICES: Mapping[Code, str] = {0: "False", 1: "True"}
_PADDED = re.compile(r"^0\d\d[\d.]*$", re.MULTILINE | re.ASCII)


def padded_codes(column: Column, cells: Collection[str]) -> dict[str, str]:
    """Each cell's code, if these are codes such as the postcode 00777 and not numbers.

    Two digits are not enough: 07 is as likely a month, or an age.
    """
    said, choices = column.field, column.field.choices or {}
    if said.kind not in (None, Kind.NOMINAL, Kind.BINARY):
        return {}
    if not _PADDED.search("\n".join(choices.values() or cells)):
        return {}
    if any(code not in (label, code_of(label)) for code, label in choices.items()):
        return {}
    if not choices and any(len(cell) < 3 and cell.isdigit() for cell in cells):
        return {}
    # A spreadsheet may have taken the zeros from codes that the choices list.
    listed = {code_of(label): label for label in choices.values()}
    labels = set(choices.values())
    return {cell: cell if cell in labels else listed.get(code_of(cell), cell) for cell in cells}


def holds_truth_values(counts: Mapping[str, int]) -> bool:
    return all(cell.lower() in _TRUTH for cell in counts)


def answers_of(
    counts: Mapping[str, int], choices: Mapping[Code, str], decimal: str
) -> dict[str, Code]:
    """Each cell's answer. A label stands for its code, and spellings of one word are one answer."""
    by_label = {folded(label): code for code, label in reversed([*choices.items()])}
    by_code = {folded(f"{code}, {label}"): code for code, label in choices.items()}
    by_code |= {folded(code): code for code in choices if isinstance(code, str)}
    if choices.keys() == {0, 1}:
        by_label = _TRUTH | by_label
    values = {cell: number(cell, decimal) for cell in counts}
    # Labels can be numbers too, so they come first only where some cell can be nothing else.
    labels_first = all(folded(cell) in by_label for cell in counts) and any(
        value not in choices and folded(cell) not in by_code for cell, value in values.items()
    )
    spellings = _spellings({cell: n for cell, n in counts.items() if values[cell] is None})
    answers: dict[str, Code] = {}
    for cell, value in values.items():
        if labels_first:
            answers[cell] = by_label[folded(cell)]
        elif value is not None:
            answers[cell] = as_code(value)
        elif cell in choices:
            answers[cell] = cell
        else:
            answers[cell] = by_code.get(folded(cell), by_label.get(folded(cell), spellings[cell]))
    return answers


def _spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Each text's commonest spelling. In AA, Aa and aa the letter case is the answer."""
    if any(len(cell) == 2 and cell.istitle() and cell[0].lower() == cell[1] for cell in counts):
        return {cell: cell for cell in counts}
    tidy: Counter[str] = Counter()
    for cell, times in counts.items():
        tidy[" ".join(cell.split())] += times
    ranked = sorted(tidy, key=lambda text: (tidy[text], text == text.capitalize(), text))
    best = {folded(text): text for text in ranked}
    return {cell: best[folded(cell)] for cell in counts}
