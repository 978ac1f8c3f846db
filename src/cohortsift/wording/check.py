"""The wording check: what in a codebook a text model will misread."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cohortsift import checks
from cohortsift.wording.encoder import Encoder
from cohortsift.wording.loading import EncoderSpec, load_encoder
from cohortsift.wording.texts import Glossary, expand, name_as_text, shortened

_NEAR_DUPLICATE = 0.95
#: Where SAS transport files, Stata and SPSS cut a label off.
_LABEL_LIMITS = (40, 80, 255, 256)
_EMPTY_WORDS = {"col", "column", "field", "item", "question", "unnamed", "var", "variable"}
_NOT_ACRONYMS = {"ALL", "AND", "ANY", "II", "III", "NO", "NOT", "NOW", "ONE", "OR", "YES", "YOU"}
_MARKUP = re.compile(
    r"""</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*=[^<>]*|\s?/)?>  # an HTML tag
    | &\#?\w+;                                             # an HTML entity
    | \$?\{[^{}]*\}                                        # {you/SP}, and Qualtrics' piped text
    | \[[\w:()-]+\]                                        # REDCap's piped text
    | _{3,}""",
    re.VERBOSE,
)
WORD = re.compile(r"[^\W\d_]+")

_ENGLISH = {"and", "any", "did", "ever", "for", "have", "how", "the", "what", "with", "you", "your"}
#: Common in questions in Spanish, Portuguese, French, Italian, German, Dutch and Scandinavian.
_NOT_ENGLISH = set(
    WORD.findall(
        "de del el en es ha la las los para por que qué se su tiene un una usted com em não uma "
        "você au avez des du est et le les ou une vous votre che di il nel nella sua das der ein "
        "eine haben ich ihr ihre ist sie und wie een hebt heeft het hoe uw van av er har hur hvor "
        "och og på"
    )
)
_PROBES = {
    "How well do you sleep at night?": ("¿Qué tal duerme por la noche?", "Wie gut schlafen Sie?"),
    "Do you own a car?": ("¿Tiene usted coche?", "Besitzen Sie einen Wagen?"),
}


@dataclass(frozen=True)
class Finding:
    variable: str
    #: A key of ``PROBLEMS``.
    problem: str
    #: The words at fault, or a short explanation.
    details: tuple[str, ...]


@dataclass(frozen=True)
class _Codebook:
    #: The wording of the questions that have some, after the glossary.
    texts: Mapping[str, str]
    #: Every variable's label as it was given, or "".
    labels: Mapping[str, str]
    encoder: Encoder

    @cached_property
    def as_read(self) -> dict[str, str]:
        short = shortened(self.texts.values())
        return {name: short.get(text, text) for name, text in self.texts.items()}

    @cached_property
    def foreign(self) -> list[str]:
        return [n for n, text in self.prose.items() if _is_unknown_language(text, self.encoder)]

    @cached_property
    def prose(self) -> dict[str, str]:
        """The texts that are more than a code, without their markup."""
        return {n: _MARKUP.sub(" ", text) for n, text in self.texts.items() if not _is_code(text)}

    def n_pieces(self, word: str) -> int:
        """1 if the model's way of cutting words is not known."""
        vocabulary = self.encoder.vocabulary
        return 1 if vocabulary is None else len(vocabulary.pieces(f" {word}"))


Found = Iterator[tuple[str, list[str]]]


def _is_code(text: str) -> bool:
    words = re.findall(r"[^\W_]+", text)
    if len(text.split()) == 1 and re.fullmatch(r"[A-Z_.\d]*\d[\w.]*", text):
        return True
    return not any(
        not re.search(r"\d", word) and not re.fullmatch(r"[a-z]|[A-Z]{1,2}", word)
        for word in words
        if word.lower() not in _EMPTY_WORDS
    )


def _no_wording(book: _Codebook) -> Found:
    for name in book.labels:
        if name not in book.texts:
            yield name, [f'read as "{name_as_text(name)}"']


def _codes(book: _Codebook) -> Found:
    return ((name, [text]) for name, text in book.texts.items() if name not in book.prose)


def _acronyms(book: _Codebook) -> Found:
    lower_case = {word for text in book.prose.values() for word in WORD.findall(text)}

    def is_emphasis(word: str) -> bool:
        ordinary = len(word) > 3 and book.n_pieces(word.lower()) == 1
        return ordinary or word.lower() in lower_case or word in _NOT_ACRONYMS

    for name, text in book.prose.items():
        # Runs of capitals are instructions to the interviewer.
        text = re.sub(r"\b[A-Z]+(?:[ ,]+[A-Z]+\b){2,}", " ", text)
        words = re.findall(r"\b[A-Z]{2,6}s?\b", text)
        yield name, [w for w in words if not is_emphasis(w) and not _is_spelled_out(w, text)]


def _is_spelled_out(acronym: str, text: str) -> bool:
    initials = "".join(word[0] for word in WORD.findall(text) if len(word) > 3).upper()
    return f"({acronym})" in text or f"{acronym} (" in text or acronym.rstrip("s") in initials


def _fragmented(book: _Codebook) -> Found:
    def is_fragmented(word: str) -> bool:
        pieces = min(book.n_pieces(word), book.n_pieces(word.removesuffix("s")))
        return pieces >= 4 or (pieces > 1 and len(word) <= 2.5 * pieces)

    foreign = set(book.foreign)
    for name, text in book.prose.items():
        if name not in foreign:
            # Scripts without letter case have no such abbreviations, nor always spaces.
            words = [word for word in WORD.findall(text) if word[1:].islower()]
            yield name, [word.lower() for word in words if word.isascii() and is_fragmented(word)]


def _markup(book: _Codebook) -> Found:
    return ((name, _MARKUP.findall(text)) for name, text in book.texts.items())


def _too_long(book: _Codebook) -> Found:
    if (vocabulary := book.encoder.vocabulary) is not None:
        for name, text in book.as_read.items():
            if (pieces := len(vocabulary.pieces(text))) > vocabulary.max_pieces:
                yield name, [f"{pieces:,} tokens, of which {vocabulary.max_pieces} are read"]


def _cut_off(book: _Codebook) -> Found:
    longest = max(map(len, book.labels.values()))
    for name, label in book.labels.items():
        if len(label) == longest and longest in _LABEL_LIMITS and label[-1] not in ".?!)":
            yield name, [f'stops at {longest} characters: "…{label[-25:]}"']


def _near_duplicates(book: _Codebook) -> Found:
    names = list(book.prose)
    with checks.quietly():  # That a text is too long for the model is a finding of its own.
        vectors = book.encoder.embed(book.as_read[name] for name in names)
    # A question mark alone can move a short text's vector further than a change of word does.
    words = np.array(
        [" ".join(re.findall(r"[\w<>]+", book.texts[n].lower())) for n in names], object
    )
    # The boxes of one tick-all question are meant to be alike.
    questions = np.array([name.partition("___")[0] for name in names], object)
    for later in range(1, len(names)):
        cosines = vectors[:later] @ vectors[later]
        alike = np.where(words[:later] == words[later], 1, cosines)
        alike[questions[:later] == questions[later]] = 0
        if alike[nearest := int(alike.argmax())] >= _NEAR_DUPLICATE:
            yield names[later], [f"like {names[nearest]} (cosine {cosines[nearest]:.2f})"]


def _language(book: _Codebook) -> Found:
    return ((name, [book.texts[name][:60]]) for name in book.foreign)


def _stems(book: _Codebook) -> Found:
    for name, text in book.as_read.items():
        if text != book.texts[name]:
            yield name, [f'read as "{text}"']


@dataclass(frozen=True)
class Problem:
    title: str
    remedy: str
    find: Callable[[_Codebook], Found]
    #: Whether the details are terms that a glossary could expand.
    finds_terms: bool = False


PROBLEMS = {
    "no wording": Problem("No wording", "Add the question to the codebook.", _no_wording),
    "code": Problem("Only a code", "Replace the label with the question as it was asked.", _codes),
    "language": Problem(
        "A language that the model does not know",
        "Translate it, or pass --encoder paraphrase-multilingual-MiniLM-L12-v2.",
        _language,
    ),
    "acronym": Problem("Unexpanded acronyms", "Spell them out in a --glossary.", _acronyms, True),
    "shattered": Problem(
        "Words that the model breaks into fragments",
        "Correct typos, and put abbreviations in a --glossary. Rare terms may be fine.",
        _fragmented,
        True,
    ),
    "markup": Problem(
        "Markup and fill-ins", "Give the words that people saw in a --glossary.", _markup, True
    ),
    "too long": Problem("Longer than the model reads", "Keep just the question.", _too_long),
    "cut off": Problem("Cut off by an export", "Give the full text in a --codebook.", _cut_off),
    "duplicate": Problem(
        "Near-duplicate questions",
        "The model cannot tell them apart. Drop a repeat, or word the difference more fully.",
        _near_duplicates,
    ),
    "stem": Problem(
        "A long stem shared with other questions",
        "Most of the stem is left out for you. Check that what remains says what is asked.",
        _stems,
    ),
}


def check_wording(
    wording: Mapping[str, str | None], encoder: EncoderSpec = None, glossary: Glossary | None = None
) -> list[Finding]:
    """What is wrong with each variable's wording, in the order of ``PROBLEMS``.

    >>> check_wording({"mi": "Told by a doctor you had MI", "age": "Age in years"})
    [Finding(variable='mi', problem='acronym', details=('MI',))]
    """
    if not wording:
        return []
    labels = {name: (text or "").strip() for name, text in wording.items()}
    texts = {name: expand(label, glossary) for name, label in labels.items() if label}
    book = _Codebook(texts, labels, load_encoder(encoder))
    return [
        Finding(name, problem, tuple(dict.fromkeys(details)))
        for problem, kind in PROBLEMS.items()
        for name, details in kind.find(book)
        if details
    ]


def terms_to_expand(findings: list[Finding]) -> Counter[str]:
    """The words that a glossary could mend, each with the number of questions that have it."""
    return Counter(
        t for each in findings if PROBLEMS[each.problem].finds_terms for t in each.details
    )


def _is_unknown_language(text: str, encoder: Encoder) -> bool:
    """A rule of thumb: text in another language is cut into unknown or tiny tokens."""
    vocabulary, words = encoder.vocabulary, WORD.findall(text.lower())
    if vocabulary is None or not words or _ENGLISH.intersection(words):
        return False
    pieces = [vocabulary.pieces(f" {word}") for word in words]
    if np.mean([vocabulary.unknown in each for each in pieces]) > 0.3:
        return True
    broken = np.mean([len(each) > 1 for each in pieces])
    # Terse English is broken up too, so the language has to show in some other way.
    signs = sum(word in _NOT_ENGLISH or not word.isascii() for word in set(words))
    letters = "".join(words)
    other_script = sum(letter > "\u036f" for letter in letters) > len(letters) / 2
    least_broken = 0.2 if signs > 1 else 0.5 if signs or other_script else 0.7
    foreign = broken >= least_broken and (signs or other_script or len(words) >= 5)
    return bool(foreign) and not _knows_many_languages(encoder)


def _knows_many_languages(encoder: Encoder) -> bool:
    """Whether the model puts sentences far nearer to their translations than to other ones."""
    english = encoder.embed(_PROBES)
    translated = np.array([encoder.embed(each).mean(axis=0) for each in _PROBES.values()])
    same, other = np.trace(english @ translated.T), np.trace(english[::-1] @ translated.T)
    return bool((same - other) / (len(english) - other) > 0.5)
