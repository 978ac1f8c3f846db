"""Finding the answer that a user means, by its code or its label, and those that are private."""

import re
import unicodedata
from collections.abc import Collection, Mapping

import pandas as pd

from cohortsift.cohort.variable import Code, Kind, Variable, as_code, in_order

#: Answers that are nobody's own words.
_STOCK = frozenset(
    {"yes", "no", "y", "n", "true", "false", "positive", "negative", "pos", "neg", "present"}
    | {"absent", "male", "female", "m", "f", "checked", "unchecked", "normal", "abnormal"}
)


def answers_in(answers: pd.Series) -> list[Code]:
    return in_order(map(as_code, answers.dropna().unique()))


def usual_of(answers: pd.Series) -> Code | None:
    """Of just two answers, the one that over two thirds gave; None among too few to tell."""
    times = answers.value_counts()
    is_clear = len(times) == 2 and times.sum() >= 30 and times.iloc[0] > 2 * times.iloc[1]
    return as_code(times.index[0]) if is_clear else None


def matching_codes(wanted: Code, answers: pd.Series, labels: Mapping[Code, str]) -> list[Code]:
    """The answers that have this code, or else this label."""
    codes = dict.fromkeys([*answers_in(answers), *labels])
    if wanted in codes and isinstance(wanted, str):  # In AA, Aa and aa the letter case matters.
        return [wanted]
    by_code = [code for code in codes if fold(code) == fold(wanted)]
    return by_code or [code for code in labels if fold(labels[code]) == fold(wanted)]


def impersonal(variable: Variable, levels: Collection[Code]) -> frozenset[Code]:
    """The answers that can be kept however few gave them, as they point to no one."""
    if variable.kind is Kind.BINARY and set(levels) <= {-1, 0, 1, 2}:
        return frozenset([*levels, *variable.choices])
    stock = (each for each in levels if str(each).casefold() in _STOCK)
    return frozenset([*variable.named_answers, *stock])


def folded(text: str) -> str:
    """A text without its letter case, spare spaces, curly apostrophes and full stop."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())
    return plain[:-1] if plain.endswith(".") and plain[-2:-1].isalpha() else plain


def fold(answer: object) -> str:
    text = str(answer).strip().casefold()
    return str(as_code(float(text))) if re.fullmatch(r"-?\d*\.?\d+", text) else text
