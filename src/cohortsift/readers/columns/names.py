"""Columns that name people, which no model or table of a run may repeat."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from statistics import median

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Kind
from cohortsift.errors import listing
from cohortsift.readers.columns.numbers import is_whole
from cohortsift.readers.columns.texts import holds_dates, words_of
from cohortsift.readers.sheet import Column, Field, Sheet

NAMES, SECOND_ID = "names", "matches the id"

_WHOSE = (
    r"(?:patient|pat|pt|participant|subject|respondent|client|person|child|mother|father|parent"
    r"|carer|guardian|donor|student|your|paciente|paziente|patienten|your child)(?: ?s)?"
)
_PART = (
    r"(?:first|last|given|family|middle|maiden|sur|fore|nick|f|l|vor|nach|familien|voor|achter"
    r"|for|efter|etter) ?(?:names?|naam|namn|navn)|name (?:first|last)|initials|prenoms?"
    r"|nom de famille|apellidos?|cognome|sobrenome|imie|nazwisko|soyadi?|имя|фамилия|отчество"
)
_WHOLE = (
    r"(?:full ?)?names?|nom|nombres?|nome|naam|namn|navn|nimi|nama|isim|adi|фио|ονομα|الاسم|שם"
    r"|(?:患者)?(?:姓名|氏名|名前)|이름|성명"
)
_ASKED = r"(?:(?:what is|please enter|enter|please give) )?"
_OF = rf"(?: (?:(?:of|of the|du|del|do|des) )?{_WHOSE}| complet[oa]?)?"
_HEADER = re.compile(
    rf"{_ASKED}(?:{_WHOSE} ?)?(?:(?P<part>{_PART})|{_WHOLE})"
    rf"(?P<more> (?:(?:and|et|y|e|und|i) )?(?:{_PART}|{_WHOLE}))?{_OF}(?: ?\d)?"
)
_TITLE = re.compile(r"(?:mr|mrs|ms|miss|dr|prof|herr|frau|mme|mlle|sr|sra)\.? ", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
_QUANTITY = re.compile(r"\W{0,3}\d[\d.,/ ]*\S{0,12}")
_PARTICLES = frozenset(["al", "bin", "da", "de", "del", "der", "di", "la", "le", "van", "von"])
#: A few that are common somewhere, and are no ordinary word or place.
_GIVEN_NAMES = re.compile(
    r"ahme[dt]|aisha|alan|ali|alice|amy|ana|andrea|andrew|ann[ae]?|anthony|antonio|barbara|ben"
    r"|bob|brian|carlos|carol|catherine|charles|chris|claire|daniel|david|deborah|edward|elena"
    r"|elizabeth|emily|emma|eric|ev[ae]|fatima|francesco|fred|george|giovanni|giuseppe|hannah"
    r"|hans|hassan|helen|henry|ian|ibrahim|ivan|jack|james|jane?|jean|jennifer|jessica|john"
    r"|jorge|jose|joseph|juan|julia|karen|kate|kevin|laura|linda|lisa|lucy|luis|manuel|marco"
    r"|margaret|mari[ae]|mark|martin|mary|matthew|michael|miguel|m[ou]hamm?[ae]d|nancy|olga"
    r"|oliver|olivia|omar|patricia|patrick|paul|pedro|peter|pierre|priya|rachel|rahul|richard"
    r"|robert|ruth|sam|sandra|sarah?|simon|sofia|sophie|stephen|steven|susan|thomas|tom|wei"
    r"|william|yusuf"
)
_FEWEST_NAMES, _FEWEST_BY_SHAPE = 5, 20
#: Words that look like names are taken for clinics or diagnoses if each has more rows than this.
_MOST_VISITS = 10
#: Chance namesakes are fewer than this share of the rows.
_REPEATS = 0.1
_DIGITS_OF_AN_ID = 7


def set_aside_names(sheet: Sheet) -> None:
    """Names, and anything else that tells people apart. Where names recur, they are the id."""
    people = _numbered(sheet, sheet.id_columns)
    n_people, found = int(people.max()) + 1, {}
    for at, column in enumerate(sheet.columns):
        said = column.field
        is_meant = said.set_aside is not None or said.is_listed or said.multiple
        if is_meant or said.kind not in (None, Kind.NOMINAL, Kind.BINARY, Kind.TEXT):
            continue
        cell = next(filter(None, column.cells), "")
        if cell[:1].isalpha() and _names_people(column):
            found[column.name] = NAMES
        elif n_people < len(people) and _matches(column, cell, people, n_people):
            found[column.name] = SECOND_ID
        else:
            continue
        sheet.columns[at] = column.described(Field(kind=Kind.TEXT, set_aside=found[column.name]))
    if found:
        checks.note(
            "names",
            f"{listing(found)} could identify people, and so could not be picked.",
            columns=found,
        )
    if not sheet.id_columns:
        _take_as_id(sheet, [name for name, why in found.items() if why == NAMES])


def _numbered(sheet: Sheet, names: Collection[str]) -> np.ndarray:
    """A number for each distinct entry in these columns, and for each row that has none."""
    numbers, is_filled = np.zeros(len(sheet.rows), np.int64), np.zeros(len(sheet.rows), bool)
    for column in (each for each in sheet.columns if each.name in names):
        cells = pd.factorize(np.array(column.cells, object))[0]
        numbers = pd.factorize(numbers * len(cells) + cells[column.codes])[0]
        is_filled |= column.filled()
    return np.asarray(pd.factorize(np.where(is_filled, numbers, -1 - np.arange(len(numbers))))[0])


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFD", words_of(text))
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


def _header(column: Column) -> re.Match[str] | None:
    texts = filter(None, (column.name, column.field.wording))
    return next(filter(None, (_HEADER.fullmatch(_plain(text)) for text in texts)), None)


def _names_people(column: Column) -> bool:
    if _header(column):
        return True
    if len(column.cells) < _FEWEST_NAMES or column.field.kind is Kind.TEXT:
        return False
    return _look_like_names(dict(list(column.counts().items())[:200]))


def _look_like_names(counts: Mapping[str, int]) -> bool:
    """Capitalised words, as "Heart Failure" is too. So titles, given names or rarity must agree."""
    if sum(map(bool, map(_EMAIL.fullmatch, counts))) > len(counts) / 2:
        return True
    written = {cell: cell.title() if cell.islower() else cell for cell in counts}
    names = {cell: words for cell in counts if (words := _words_of_a_name(written[cell]))}
    if len(names) < max(0.8 * len(counts), _FEWEST_NAMES):
        return False
    n_personal = sum(
        bool(_TITLE.match(cell))
        or (len(words) < 4 and any(_GIVEN_NAMES.fullmatch(_plain(each)) for each in words))
        for cell, words in names.items()
    )
    if n_personal >= max(0.25 * len(names), 3):
        return True
    n_whole = sum(len(words) > 1 and not cell.islower() for cell, words in names.items())
    is_rare = median(counts.values()) <= _MOST_VISITS
    return is_rare and n_whole >= max(0.9 * len(names), _FEWEST_BY_SHAPE)


def _words_of_a_name(cell: str) -> list[str]:
    """
    >>> _words_of_a_name("van Dijk, J."), _words_of_a_name("Left knee"), _words_of_a_name("Ward 7")
    (['Dijk', 'J'], [], [])
    """
    if len(cell) > 50 or _WORD.sub("", cell).strip(" ,."):
        return []
    words = [each for each in _WORD.findall(cell) if each not in _PARTICLES]
    return words if len(words) <= 4 and all(each[0].isupper() for each in words) else []


def _matches(column: Column, cell: str, people: np.ndarray, n_people: int) -> bool:
    """Whether each person has one entry of their own. A baseline measurement may, and is no id."""
    is_number = not re.search(r"[^\d.,+<>eE -]", cell)
    if len(column.cells) < max(n_people / 2, _FEWEST_NAMES) or (is_number and not _is_long(cell)):
        return False
    counts, filled = column.counts(), column.filled()
    if holds_dates(column.name, counts, numeric=is_number):
        return False
    if is_number and not (all(map(_is_long, counts)) and len(set(map(len, counts))) == 1):
        return False
    if not is_number and sum(map(bool, map(_QUANTITY.fullmatch, counts))) > len(counts) / 2:
        return False
    n_pairs = len(set(zip(people[filled].tolist(), column.texts()[filled], strict=True)))
    return 0.9 * n_pairs <= min(len(counts), len(np.unique(people[filled]))) >= _FEWEST_NAMES


def _is_long(cell: str) -> bool:
    digits = cell.replace(" ", "").lstrip("+0")
    return len(digits) >= _DIGITS_OF_AN_ID and is_whole(digits)


def _take_as_id(sheet: Sheet, names: list[str]) -> None:
    """A surname alone recurs by chance, and a doctor's name in too many rows."""
    columns = {at: each for at, each in enumerate(sheet.columns) if each.name in names}
    if len(names) == 1 and (header := _header(*columns.values())):
        names = [] if header["part"] and not header["more"] else names
    if not names:
        return
    n_rows, times = len(sheet.rows), np.bincount(_numbered(sheet, names))
    if _FEWEST_BY_SHAPE <= len(times) < (1 - _REPEATS) * n_rows:
        sheet.id_columns = tuple(names)
        for at, column in columns.items():
            sheet.columns[at] = column.described(Field(kind=Kind.ID))
