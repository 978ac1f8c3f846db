"""The text that stands for a column: its wording or name, with abbreviations expanded."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from cohortsift.cohort import Cohort, Kind
from cohortsift.wording.stems import shortened

Glossary = Mapping[str, str]


def texts_for(
    cohort: Cohort, names: Iterable[str], glossary: Glossary | None = None
) -> tuple[dict[str, str], int]:
    """The text to embed for each column, and how many columns have only their name to go by.

    Abbreviations are expanded and long shared stems cut. Genotypes get no text: "rs4680" tells a
    text model nothing.
    """
    texts = {
        name: expand(each.wording or name_as_text(name), glossary)
        for name, each in cohort.variables.items()
        if each.kind is not Kind.GENOTYPE
    }
    short = shortened(texts.values())
    wanted = {name: short.get(texts[name], texts[name]) for name in names if name in texts}
    return wanted, sum(not cohort.variables[name].wording for name in wanted)


def name_as_text(name: str) -> str:
    """
    >>> name_as_text("sleep_hours"), name_as_text("painAtRest.2")
    ('sleep hours', 'pain At Rest 2')
    """
    return re.sub(r"[_.]+|(?<=[a-z])(?=[A-Z])", " ", name).strip() or name


def indicator_text(question: str, answer: object) -> str:
    """
    >>> indicator_text("Where is the pain?", "Lower back")
    'Where is the pain? Lower back'
    >>> indicator_text("Marital status", "Widowed")
    'Marital status: Widowed'
    """
    question = question.rstrip()
    return f"{question}{'' if question.endswith(('?', ':', '.', '…')) else ':'} {answer}"


def expand(text: str, glossary: Glossary | None) -> str:
    """Replace whole words, longest first. A term with a capital matches only as it is written.

    >>> expand("Req med attn in ER, ever", {"req": "requiring", "med attn": "medical attention",
    ...                                     "ER": "emergency room"})
    'requiring medical attention in emergency room, ever'
    """
    if not glossary:
        return text
    pattern, terms = _compiled(tuple(glossary))

    def meaning(match: re.Match[str]) -> str:
        # A term such as "w/" or "#" may touch its neighbours; its expansion must not.
        before = " " * text[: match.start()][-1:].isalnum()
        after = " " * text[match.end() :][:1].isalnum()
        return before + glossary[terms[(match.lastindex or 0) - 1]] + after

    return pattern.sub(meaning, text)


@lru_cache(maxsize=4)
def _compiled(terms: tuple[str, ...]) -> tuple[re.Pattern[str], list[str]]:
    ordered = sorted(terms, key=lambda term: (-len(term), term.islower()))
    return re.compile("|".join(f"({_whole_word(term)})" for term in ordered)), ordered


def _whole_word(term: str) -> str:
    start = r"(?<![^\W_])" if term[:1].isalnum() else ""
    end = r"(?![^\W_])" if term[-1:].isalnum() else ""
    return f"{start}(?{'i' if term.islower() else ''}:{re.escape(term)}){end}"
