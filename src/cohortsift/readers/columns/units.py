"""Units of measurement: in a column's cells, as in "70 kg", and in its header or wording."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from statistics import median

from cohortsift.cohort import Kind, Variable
from cohortsift.errors import InputError, listing
from cohortsift.readers.columns.kinds import MOST_POINTS
from cohortsift.readers.columns.non_answers import is_no_result
from cohortsift.readers.columns.numbers import UNIT, number
from cohortsift.readers.sheet import Column, Field, Sheet

_PREFIXES = {"k": 1e3, "": 1, "d": 0.1, "c": 0.01, "m": 1e-3, "u": 1e-6, "mc": 1e-6}
_PREFIXES |= {"n": 1e-9, "p": 1e-12, "f": 1e-15}
_PREFIX_WORDS = {"kilo": 1e3, "": 1, "deci": 0.1, "centi": 0.01, "milli": 1e-3, "micro": 1e-6}
#: By what they measure: the symbols and the words that take a prefix.
_METRIC = {
    "mass": ("g", "gram gramme gramm"),
    "length": ("m", "metre meter"),
    "volume": ("l", "litre liter"),
    "amount": ("mol", "mole"),
    "charge": ("eq", ""),
    "activity": ("u iu", "unit"),
    "catalysis": ("kat", ""),
}
#: The others: what each measures, its size, and its spellings.
_OTHERS = [
    ("mass", 1e3, "kgs kilo kilos"),
    ("mass", 1, "gm gms"),
    ("mass", 453.6, "lb lbs pound pounds"),
    ("mass", 28.35, "oz ounce ounces"),
    ("mass", 6350, "stone"),
    ("length", 0.0254, "in inch inches"),
    ("length", 0.3048, "ft foot feet"),
    ("area", 1, "m2"),
    ("volume", 1e-3, "cc cm3"),
    ("volume", 1e-6, "mm3 cumm"),
    ("time", 1e-3, "ms msec milliseconds"),
    ("time", 1, "s sec secs second seconds"),
    ("time", 60, "min mins minute minutes"),
    ("time", 3600, "h hr hrs hour hours"),
    ("time", 86400, "d day days tag tage tagen jour jours dia dias día días giorni dagen"),
    ("time", 604800, "wk wks week weeks woche wochen semaine semaines semana semanas"),
    ("time", 2629800, "mo mos mth mths month months monat monate monaten mois mes meses mesi"),
    ("time", 31557600, "y yr yrs yo year years jahr jahre jahren an ans año años anos anni jaar"),
    ("pressure", 133.3, "mmhg torr"),
    ("pressure", 1000, "kpa"),
    ("pressure", 98.07, "cmh2o"),
    ("energy", 4184, "kcal"),
    ("energy", 1000, "kj"),
    ("celsius", 1, "°c c celsius degc"),
    ("fahrenheit", 1, "°f f fahrenheit degf"),
    ("share", 0.01, "% percent pct"),
    *((sign, 1, sign) for sign in "$€£¥"),
]
_SIZES: dict[str, tuple[str, float]] = {
    spelling: (measure, size)
    for measure, (symbols, words) in _METRIC.items()
    for prefixes, stems in [
        (_PREFIXES, symbols.split()),
        (_PREFIX_WORDS, [word + end for word in words.split() for end in ("", "s")]),
    ]
    for prefix, size in prefixes.items()
    for spelling in (prefix + stem for stem in stems)
} | {each: (measure, size) for measure, size, words in _OTHERS for each in words.split()}
_COUNT = re.compile(r"(?:[x×*]?10[\^*e]?(\d\d?)|(k)|cells|copies|)")
_AMOUNT = re.compile(
    rf"([$€£¥]?)\s*([-+−]?(?:\d+[\s'’](?=\d\d\d))*[\d.,]*\d(?:e[+-]?\d+)?)\s*({UNIT}|)", re.I
)
#: What follows a number without being its unit: 1st, or the stage 3a.
_NO_UNIT = re.compile(r"st|nd|rd|th|[ap]m|[a-z]", re.IGNORECASE)
_STATED = re.compile(r"[(\[]\s*(?:in )?([^()\[\]]{1,25})[)\]]|\bin (?!an\b)([^\s,;:?()]+)|, (\S+)$")
_RATIO = re.compile(r"(?<![\w/])[^\s,;:()\[\]_/]+/[^\s,;:?()\[\]_]+")
#: At the end of a name, few words are surely units: bp_min is no time.
_ENDS_A_NAME = re.compile(
    r"(?<!\d)[_ .]((?:[munp]?(?:g|mol)|meq|m?i?u)[_ .]?[dm]?l|kg|g|lbs?|cm|mm|mmhg|kpa"
    r"|hours|days|weeks|months|years)$"
)


@lru_cache(maxsize=1024)
def _size(unit: str) -> tuple[tuple[str, ...], float] | None:
    """What a unit measures, and how large it is; None if it is not known."""
    plain = unicodedata.normalize("NFKC", unit.replace("º", "°")).casefold().replace("μ", "u")
    plain = re.sub(r"[\s.]|^degrees? ", "", re.sub(r" (per|an?) ", "/", plain))
    top, *below = plain.replace("/173m2", "/m2").split("/")
    if below and top not in _SIZES and (count := _COUNT.fullmatch(top)):
        parts = [("count", 10.0 ** int(count[1] or 3 * bool(count[2])))]
    elif top in _SIZES:
        parts = [_SIZES[top]]
    else:
        return None
    if not all(each in _SIZES for each in below):
        return None
    parts += [(_SIZES[each][0], 1 / _SIZES[each][1]) for each in below]
    return tuple(measure for measure, _ in parts), float(f"{math.prod(s for _, s in parts):.6g}")


def _identity(unit: str) -> object:
    return _size(unit) or "".join(unit.casefold().split()).rstrip("s.")


def are_one_unit(one: str, other: str) -> bool:
    """
    >>> are_one_unit("ng/mL", "µg/l"), are_one_unit("10^9/L", "K/uL"), are_one_unit("g/L", "g/dL")
    (True, True, False)
    """
    return _identity(one) == _identity(other)


def stated_unit(text: str) -> str | None:
    """The unit that a header or a question gives.

    >>> [stated_unit(each) for each in ("Urea (mmol/L)", "Age in years", "crp_mg_dl", "Pain (now)")]
    ['mmol/L', 'years', 'mg/dl', None]
    """
    marked = ("".join(groups).strip(" .") for groups in _STATED.findall(text))
    # A letter in brackets more often numbers an item, or says "left".
    plausible = (each for each in marked if each[1:] or each in ("%", "g", "m"))
    known = [each for each in (*plausible, *_RATIO.findall(text)) if _size(each)]
    if known:
        return str(known[0]) if len(set(map(_identity, known))) == 1 else None
    if text.count(" ") < 2 and (ending := _ENDS_A_NAME.search(text.casefold())):
        return re.sub(r"(?<=[glqu])[_ .]?(?=[dm]?l$)", "/", ending[1])
    return None


def unit_of(variable: Variable, *, by_name: bool = True) -> str | None:
    """As its cells give it, or else its wording, or else its name."""
    if variable.unit or variable.kind not in (Kind.NUMERIC, Kind.ORDINAL):
        return variable.unit
    if variable.kind is Kind.ORDINAL and variable.choices:
        return None
    texts = [variable.wording or "", variable.name]
    told = (text for text in texts if by_name or text != variable.name)
    return next(filter(None, map(stated_unit, told)), None)


def without_units(column: Column, counts: Mapping[str, int], sheet: Sheet) -> Column | None:
    """The column as bare numbers, with its unit in its field; None if it holds no amounts.

    Nothing is converted, so a column in two units cannot be read.
    """
    said = column.field
    is_measured = said.kind is Kind.NUMERIC or bool(
        said.trained and said.trained.span and not said.choices
    )
    if not is_measured and (said.kind or said.choices):
        return None
    letters = {*"gmdyhCF"} if is_measured or len(counts) > MOST_POINTS else {*"gm"}
    bare: dict[str, str] = {}
    values: dict[object, dict[str, float]] = defaultdict(dict)
    spelled: dict[object, str] = {}
    for at, cell in enumerate(counts):
        if at == 100 and len(bare) < 20:  # Spares reading the rest of a column of text.
            return None
        match = _AMOUNT.fullmatch(cell) if len(cell) < 50 else None
        if not match or (value := number(match[2], said.decimal or ".")) is None:
            continue
        unit = match[1] or match[3]
        if _NO_UNIT.fullmatch(unit) and not (unit in letters or (_size(unit) and " " in cell)):
            continue
        bare[cell] = match[2]
        values[key := _identity(unit)][cell] = value
        spelled.setdefault(key, unit)
    units = [key for key in values if key]
    labels = set((said.choices or {}).values())
    words = [cell for cell in counts if not (cell in bare or cell in labels or is_no_result(cell))]
    # A few amounts that recur are answers, such as "1 year", "2 years" and "3 or more years".
    are_answers = len(bare) <= MOST_POINTS and not is_measured
    if not units or len(units) > 5 or len(words) >= len(bare) or (words and are_answers):
        return None
    if len(units) == 1 and _bare_ones_fit(column, counts, values, spelled[units[0]]):
        field = replace(said, unit=spelled[units[0]])
        return replace(column.map(lambda cell: bare.get(cell, cell)), field=field)
    if said.open_ended or (are_answers and not all(_size(spelled[key]) for key in units)):
        return None
    if are_answers and sum(counts.values()) > 2 * len(counts):  # 1 g is no less than 500 mg.
        return column.described(Field(kind=Kind.NOMINAL)) if units[1:] else None
    names = {key: f'"{spelled[key]}"' if key else "no unit" for key in values}
    parts = (f"{names[key]} ({sheet.rows_with(column, cells)})" for key, cells in values.items())
    raise InputError(
        f'Column "{column.name}" mixes units: {listing(parts, most=6, quote=False)}.\n'
        "Convert them all to one unit."
    )


def _bare_ones_fit(
    column: Column, counts: Mapping[str, int], values: Mapping[object, dict[str, float]], unit: str
) -> bool:
    """Whether the numbers with no unit are in the others' unit.

    Where few have a unit, it may mark them as the exceptions, as "154 lb" among kilograms.
    """
    bare, marked = values.get("", {}), values[_identity(unit)]
    if not (sizes := [abs(value) for value in bare.values() if value]):
        return True
    others = [abs(value) for value in marked.values()]
    if unit == "%":
        return not (median(sizes) <= 1 and median(others) > 5 * median(sizes))
    if stated := stated_unit(column.field.wording or "") or stated_unit(column.name):
        return are_one_unit(stated, unit)
    is_usual = sum(map(counts.__getitem__, marked)) >= sum(map(counts.__getitem__, bare))
    return unit in "$€£¥" or (
        is_usual and min(others) / 1.25 <= median(sizes) <= 1.25 * max(others)
    )
