"""What answers say about their own order, and which of them are no answer at all."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

from cohortsift.cohort.answers import folded as folded

#: Each scale from low to high. A bar separates wordings of one point.
_SCALES = """
never|none of the time|not at all|no, almost never|very rarely|hardly ever, rarely|seldom,
  a little of the time, once in a while, occasionally, sometimes|some of the time,
  about half the time, fairly often|a good bit of the time, often|frequently,
  very often|very frequently, usually|most of the time|mostly, almost always|nearly always,
  always|all of the time|all the time|constantly
strongly disagree|completely disagree|totally disagree|disagree strongly|definitely disagree,
  disagree|moderately disagree|mostly disagree, somewhat disagree|disagree somewhat,
  slightly disagree|disagree a little|disagree slightly,
  neutral|undecided|neither|neither agree nor disagree|neither disagree nor agree|uncertain,
  slightly agree|agree a little|agree slightly, somewhat agree|agree somewhat,
  agree|moderately agree|mostly agree,
  strongly agree|completely agree|totally agree|agree strongly|definitely agree
none|no|absent|normal|not at all, minimal|very mild, slight, mild, moderate, moderately severe,
  severe|marked, very severe, extreme|unbearable|worst possible
not at all|none, very little|very slightly, a little|a little bit|slightly|mildly,
  somewhat|some, moderately|a moderate amount|fairly, quite a bit|quite a lot|quite,
  a lot|much|very|severely, very much|a great deal, extremely, completely
not at all, several days, more than half the days, nearly every day
very poor|very bad|terrible, poor|bad, below average, fair|average|ok|okay|acceptable,
  above average, good, very good, excellent
very low, low, medium|moderate|middle|normal|average|intermediate, high, very high
much worse, worse, somewhat worse|slightly worse|a little worse,
  about the same|the same|same|no change|unchanged,
  somewhat better|slightly better|a little better, better, much better
never, less than monthly|less than once a month, monthly or less, monthly|once a month,
  2-4 times a month|a few times a month|several times a month, weekly|once a week,
  2-3 times a week|a few times a week|several times a week, 4 or more times a week,
  daily or almost daily|almost daily, daily|every day|once a day, several times a day
definitely not, probably not, might or might not|maybe|possibly, probably|probably yes,
  definitely|definitely yes
"""
_OPPOSITES = {
    "satisfied": "dissatisfied",
    "likely": "unlikely",
    "important": "unimportant",
    "easy": "difficult",
    "comfortable": "uncomfortable",
    "happy": "unhappy",
    "accurate": "inaccurate",
    "true": "untrue",
}
_BIPOLAR = (
    "extremely {low}|completely {low}, very {low}, {low}|moderately {low}, somewhat {low}, "
    "slightly {low}, neutral|neither|neither {high} nor {low}|neither {low} nor {high}, "
    "slightly {high}, somewhat {high}, {high}|moderately {high}, very {high}, "
    "extremely {high}|completely {high}"
)
_DEGREES = (
    "not at all|not|no, not very|not too|not much|not so, slightly|a little|slight|mild, "
    "somewhat|some, moderately|fairly|moderate, quite, very|very much|severe|a lot of, "
    "extremely|very severe|extreme, completely"
)


def _ranks(scale: str) -> dict[str, int]:
    points = enumerate(scale.split(","))
    return {word.strip(): rank for rank, point in points for word in point.split("|")}


_RANKS = [
    *map(_ranks, _SCALES.replace("\n  ", " ").strip().splitlines()),
    *(_ranks(_BIPOLAR.format(high=high, low=low)) for high, low in _OPPOSITES.items()),
]
_DEGREE_RANKS = _ranks(_DEGREES)
_GRADED = re.compile(
    r"\b(not|very|somewhat|slight(ly)?|mild(ly)?|moderate(ly)?|severe(ly)?|extreme(ly)?|strongly"
    r"|quite|fairly|little|lot|much|never|rarely|sometimes|often|always|less|more)\b"
)
_BELOW = r"(?:<|≤|<=|less than|fewer than|under|below|up to) ?"
_ABOVE = r"(?:>|≥|>=|more than|over|above|at least) ?"
_AMOUNT = re.compile(
    rf"(?:(?P<below>{_BELOW})|(?P<above>{_ABOVE}))?[$€£]?(?P<amount>\d[\d,]*(?:\.\d+)?)"
    r"(?:\+|%|\)|\.|| ?(?:[-–]|to|or) ?[$€£]?\d[\d,.]*[%+]?)"
    r"(?P<words>(?: ?[-–=:] ?| )\(?[a-z][^\d]*)?"
)
_SPELLED = {"once": "1", "twice": "2"} | {
    word: str(n)
    for n, word in enumerate("zero one two three four five six seven eight nine ten".split())  # noqa: SIM905
}
#: A point's number beside its words: "agree (4)", "[4] agree", "agree - 4" or "agree = 4".
_NUMBERED = re.compile(
    r"[(\[](-?\d\d?)[)\]] ?([^\W\d].*)|(.*[^\d ]) ?(?:[(\[]|[-–=:] )(-?\d\d?)[)\]]?"
)
_DECLINED = re.compile(
    r"refus(ed|al)( to answer)?|(i )?(do not|don'?t) (know|remember|recall)|dk|dk/rf"
    r"|(i )?(would )?(prefer|rather|choose) not to (say|answer|respond|disclose)"
    r"|(i'd |i would )?rather not say|declined?( to (answer|state|say))?|can'?t (say|choose)"
)
_NOT_ASKED = re.compile(
    r"missing|skipped|no answer|no response|not (asked|answered|ascertained)|inapplicable|iap"
)
_OFF_SCALE = re.compile(
    r"unknown|not known|not reported|not applicable|n/a|does not apply|no opinion"
)
_UNKNOWN = re.compile(
    r"unkn?|not (recorded|documented|stated|specified|assessed|evaluated|evaluable|available|done)"
    r"|not (tested|determined)|un(determined|recorded|evaluable)|no (data|information)|pending"
    r"|unbekannt|keine angabe|weiss nicht|inconnue?|ne sait pas|non renseignée?|desconocid[oa]"
    r"|no sabe|desconhecid[oa]|ignorad[oa]|sconosciut[oa]|non noto|onbekend|okän[dt]|uk[ej]+n[dt]+"
    r"|nieznan[ye]|bilinmiyor|неизвестно|不明|不详|未知"
)
_NO_DATA = re.compile(r"error|interview|no data|not (in universe|available)|restricted|invalid")
_UNSURE = re.compile(r"(i am |i'm )?(not sure|unsure)")

#: In the languages that clinical tables most often come in.
YES = {"yes", "y", "true", "ja", "j", "oui", "sí", "si", "sì", "sim", "tak", "ano", "evet", "да"}
YES |= {"wahr", "vrai", "verdadero", "是", "はい"}
NO = {"no", "n", "false", "nein", "nee", "nej", "nei", "non", "não", "nao", "nie", "ne", "hayır"}
NO |= {"falsch", "faux", "falso", "нет", "否", "いいえ"}
_ROMAN = {"i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5, "vi": 6, "vii": 7, "viii": 8}
#: A numeral with its stem, its subdivision and its words: "stage iiib", "pt2a", "1_good".
_GRADE = re.compile(
    r"(?P<stem>[^\d]*?)[ _.:=-]*"
    r"(?P<numeral>\d\d?|(?<![^\W_])(?:viii|vii|vi|iv|v|iii|ii|i))"
    r"(?:st|nd|rd|th|°|º)?(?P<part> ?[a-d]\d?)?(?P<words>(?:[ _:)-]|\.(?!\d)|期|级)[^\d]*)?"
)
#: TNM's letters in place of a numeral: Ta and Tis come before T1, and X was not assessed.
_TNM = re.compile(r"(?P<stem>y?[cp]?[tng])(?P<part>x|(?<=t)(?:a|is))")
#: What is counted in steps. "Site 2" and "Type II" have a numeral, but no order.
_STEPS = re.compile(
    r"(?<![^\W_])(stage|stadi(um|o)|stade|est[aá][dg]io|grad[eo]?|graad|grau|class[e]?|clase"
    r"|klasse|level|niveau|nivel|degree|step|score|(ter|quar|quin)tile|nyha|ecog|asa|who|ps|killip"
    r"|ckd|gold|figo|ajcc|uicc|isup|mrs|ccs|[bp]i-?rads|y?[cp]?[tn]|[gf]|стадия|степень)(?![^\W_])"
)


@lru_cache(maxsize=4096)
def _words_and_number(text: str) -> tuple[str, int | None]:
    if len(text) < 200 and (match := _NUMBERED.fullmatch(text)):
        return match[2] or match[3], int(match[1] or match[4])
    return text, int(text) if text.isdecimal() and len(text) < 4 else None


def _says(pattern: re.Pattern[str], label: str) -> bool:
    """Also for a label that joins several, such as "Don't know / Refused"."""
    text, _ = _words_and_number(folded(label))
    return any(pattern.fullmatch(part.strip()) for part in [text, *re.split(r"/| or ", text)[:1]])


def was_not_asked(label: str) -> bool:
    return _says(_NOT_ASKED, label)


def declines(label: str) -> bool:
    return _says(_DECLINED, label) or was_not_asked(label)


@lru_cache(maxsize=4096)
def is_off_scale(label: str) -> bool:
    return declines(label) or _says(_OFF_SCALE, label)


def is_unknown(label: str) -> bool:
    """Whether it leaves open if something happened."""
    return is_off_scale(label) or _says(_UNKNOWN, label)


def tells_of_no_data(label: str) -> bool:
    return bool(_NO_DATA.search(folded(label)))


def is_unsure(label: str) -> bool:
    """Such an answer is a point on a scale only where a codebook puts it in the middle."""
    return _says(_UNSURE, label)


def scale_order(labels: Sequence[str]) -> list[int] | None:
    """The labels' positions from low to high, if they are points of one common scale.

    >>> scale_order(["Often", "never", "Sometimes"]), scale_order(["Red", "Green", "Blue"])
    ([1, 2, 0], None)
    """
    parts = [_words_and_number(folded(label)) for label in labels]
    words = [text for text, _ in parts]
    candidates: list[Sequence[float | None]] = [[each.get(w) for w in words] for each in _RANKS]
    amounts = [_amounts([folded(label) for label in labels]), _amounts(words)]
    for ranks in (*candidates, _degrees(words), *amounts, _numbers(parts), _steps(labels)):
        known = [rank for rank in ranks if rank is not None]
        if len(set(known)) == len(words):
            return sorted(range(len(words)), key=known.__getitem__)
    return None


def reads_as_graded(labels: Sequence[str]) -> bool:
    """Whether choices, in the order that a codebook lists them, read like steps of a scale."""
    words = [folded(label) for label in labels]
    if any(word.startswith("other") for word in words):
        return False
    amounts = [amount for amount in _amounts(words) if amount is not None]
    if len(amounts) >= max(2, len(words) - 2) and all(a < b for a, b in pairwise(amounts)):
        return True
    graded = [bool(_GRADED.search(word)) for word in words]
    return graded[0] and graded[-1] and sum(graded) * 2 > len(words)


def unassessed_among(labels: Collection[str]) -> list[str]:
    """
    >>> unassessed_among(["pT1", "pT2", "pTX"]), unassessed_among(["CA", "NY", "TX"])
    (['pTX'], [])
    """
    found = [each for each in labels if each[-1:] in "xX" and _TNM.fullmatch(folded(each))]
    rest = (
        [each for each in labels if each not in found and not is_off_scale(each)] if found else []
    )
    return found if grades_of([*rest, *(f"{each[:-1]}0" for each in found)]) and rest else []


def grades_of(labels: Sequence[str]) -> list[tuple[int, str]] | None:
    """Each label's numeral and subdivision, if all have one after the same words.

    >>> grades_of(["Stage IV", "stage IIb", "None"]), grades_of(["Stage 1", "Grade 2"])
    ([(4, ''), (2, 'b'), (0, '')], None)
    """
    grades, stems = [], set()
    for text in map(folded, labels):
        if text == "none":
            grades.append((0, ""))
        elif len(text) < 100 and (match := _GRADE.fullmatch(text)):
            numeral = match["numeral"]
            grades.append((_ROMAN.get(numeral) or int(numeral), (match["part"] or "").strip()))
            stems.add(match["stem"])
        elif (match := _TNM.fullmatch(text)) and match["part"] != "x":
            grades.append((0, match["part"]))
            stems.add(match["stem"])
        else:
            return None
    return grades if len(stems) == 1 else None


def _steps(labels: Sequence[str]) -> list[int | None]:
    """Ranks for "Stage I" to "Stage IV", "G1" to "G3", "I" to "III" or "1_Good" to "3_Poor"."""
    if not (grades := grades_of(labels)):
        return [None]
    matches = [match for label in labels if (match := _GRADE.fullmatch(folded(label)))]
    if stem := matches[0]["stem"] if matches else "t":
        is_graded = bool(_STEPS.search(stem))
    else:  # Bare, 1a and 1b are as likely a virus's genotypes.
        is_graded = all(
            "other" not in (words := each["words"] or "")
            and (each["numeral"] in _ROMAN or words.startswith("_") or _STEPS.search(words))
            for each in matches
        )
    return [sorted(grades).index(each) for each in grades] if is_graded else [None]


def _numbers(parts: Sequence[tuple[str, int | None]]) -> list[int | None]:
    """Ranks for "calm (1)", "2" and "tense (3)", but not for "married (1)" and "single (2)"."""
    numbers = [n for _, n in parts]
    if None in numbers or not numbers:
        return [None]
    words = [text for text, _ in sorted(parts, key=lambda part: part[1] or 0)]
    has_bare_middle = len(words) > 2 and all(word.isdecimal() for word in words[1:-1])
    return numbers if has_bare_middle or reads_as_graded(words) else [None]


def _degrees(words: Sequence[str]) -> list[int | None]:
    """Ranks for "not at all worried" to "very worried", whatever the last word is."""
    parts = [word.rpartition(" ") for word in words]
    if len({last for _, _, last in parts}) > 1:
        return [None]
    return [_DEGREE_RANKS.get(degree) for degree, _, _ in parts]


def _amounts(words: Sequence[str]) -> list[float | None]:
    """Ranks for "under 18", "18-24" and "65+", or for "1 - not at all", "2" and "3 - a lot"."""
    amounts: list[float | None] = []
    units = set()
    for word in words:
        in_digits = " ".join(_SPELLED.get(each, each) for each in word.removeprefix("all ").split())
        if not (match := _AMOUNT.fullmatch(in_digits)):
            amounts.append(-1 if word in ("none", "never") else None)
            continue
        nudge = -1e-6 if match["below"] else 1e-6 if match["above"] else 0
        amounts.append(float(match["amount"].replace(",", "")) + nudge)
        units.update(re.findall(r"\b(minute|hour|day|week|month|year)s?\b", word)[:1])
    # 6 months is less than 2 years.
    return amounts if len(units) <= 1 else [None]
