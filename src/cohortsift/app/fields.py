"""Settings as a clinician meets them: plain questions, and messages with no flags in them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any, Literal, get_args, get_origin

from markupsafe import Markup

from cohortsift import checks
from cohortsift.checks import Check, Edit, Remedy
from cohortsift.checks.check import settings_in
from cohortsift.errors import InputError, listing
from cohortsift.settings import (
    COMMON,
    COMPARE,
    VALIDATE,
    Deriving,
    Option,
    Settings,
    ValidationSettings,
)

OPTIONS = VALIDATE | COMPARE
#: By setting: its name on a page, and what to say under it if its own help will not do.
_WORDS = {
    "outcome": ("What to predict", ""),
    "kind": ("Sort of outcome", ""),
    "case": ("Who is a case", "An answer, or a threshold such as >=4."),
    "time": ("Follow-up time", "One column of times; or two of dates, the start and then the end."),
    "last_seen": ("Last seen", "Where follow-up ends for those whose time is blank."),
    "horizon": ("Give risks by", "In the units of the follow-up, or days for dates. Optional."),
    "competing": ("Competing event", "Something that prevents the event, as a transplant may."),
    "k": (
        "Variables to keep",
        "As many as a clinic could ask. Type “auto” to let the data choose.",
    ),
    "budget": ("Budget", "The most that the variables may cost for one patient."),
    "points": ("A score for paper", "Also make a score that can be added up by hand."),
    "group": ("Rows that belong together", "Such as two eyes, or a family. They are never split."),
    "predictor_event": (
        "Visit of the predictors",
        "Only answers from then may be used to predict.",
    ),
    "outcome_event": ("Visit of the outcome", "Needed only if it was recorded more than once."),
    "responses": (
        "A person’s several rows",
        "Take the first answer or the last, or keep every row.",
    ),
    "index_date": ("Moment of prediction", "No later record is used."),
    "look_back": ("Days to look back", "Use only the records of so many days before that moment."),
    "record_columns": ("Columns of the records", ""),
    "confounders": ("Adjust for", "To find what predicts beyond age, sex, site or ancestry."),
    "prevalence": (
        "Share of cases in practice",
        "If cases and controls were recruited apart: 0.02.",
    ),
    "weight": ("Survey weight", ""),
    "stratum": ("Survey strata", ""),
    "psu": ("Survey sampling units", "The primary sampling units (PSUs)."),
    "force": ("Always keep", "A variable that must be in the model, whatever the data say."),
    "linear": ("Straight lines only", "A plain equation, with no curves."),
    "sensitivity": (
        "Sensitivity wanted",
        "For screening: the share of cases to find, such as 0.9.",
    ),
    "site": ("Hospital or site", "Shows whether the model works at each."),
    "subgroup": ("Subgroups", "Shows whether it works as well for women as for men, say."),
    "comparator": ("An existing score", "Shows whether it beats the score that you already use."),
    "fdr": ("False discovery rate", "Marks the variables that are more than chance. Try 0.1."),
    "imputations": (
        "Multiple imputations",
        "How many: at least 10. The regression table then uses those who lack a value too.",
    ),
    "wording": ("Use the wording", "Turn it off if the questions are not in English."),
    "concepts": ("Built-in expectations", "Also draw on the built-in table of clinical concepts."),
    "update": ("Update the model", ""),
    "methods": ("Ways of selecting", ""),
    "sizes": ("Numbers of variables", "Each is tried with each way of selecting."),
    "classifiers": ("Models", "With none ticked, the usual few for this outcome are tried."),
    "missing": ("Codes for no answer", "Such as 99 for every column, pain=99 for one, or pH>8."),
    "accept_missing_codes": ("All suspected codes mean no answer", ""),
    "recode": (
        "Match to the model",
        "For new data. Type sex:2=0 if 2 is the model’s 0, or Gender=sex for a renamed column.",
    ),
    "ids": ("Patient id", ""),
    "transpose": ("Turn the table", ""),
    "decimal": ("Decimal mark", ""),
    "encoding": ("Text encoding", "Excel on Windows writes cp1252."),
    "exclude": ("Leave out", "A column, or a pattern such as followup_*."),
    "include": ("Bring back", ""),
    "as_is": ("Right as they are", ""),
    "min_count": ("Smallest count shown", ""),
    "encoder": ("Text model", ""),
    "hla_fields": ("HLA fields", "1 for alleles such as B*27, or 2 for B*27:05."),
    "min_frequency": ("Lowest allele frequency", ""),
    "min_call_rate": ("Lowest call rate", ""),
    "min_quality": ("Lowest imputation quality", ""),
}
#: The settings that take a file, as its role is offered.
ROLES = {
    "data": "The data",
    "codebook": "Codebook",
    "events": "List of events",
    "join": "More columns, joined by id",
    "records": "Records, a row a result",
    "catalog": "SAS value labels",
    "model": "The model",
    "external": "Another cohort, to test on",
    "external_codebook": "That cohort’s codebook",
    "external_join": "That cohort’s further columns",
    "external_records": "That cohort’s records",
    "expected": "Expected correlations",
    "priors": "Your own scores for variables",
    "glossary": "Glossary of abbreviations",
}
OUTCOME_KINDS = {
    "binary": "Yes or no",
    "survival": "The time until it happens",
    "continuous": "A measurement or a score",
    "ordinal": "An ordered scale",
    "classes": "One of several classes",
}
#: What lies behind "More", before the settings that few studies need.
MORE = {
    "How were the people chosen?": "prevalence confounders weight stratum psu",
    "What do you want from the model?": "force linear sensitivity imputations wording concepts",
    "What will a reviewer ask?": "site subgroup comparator fdr",
}
#: Those that name columns.
_OF_COLUMNS = {name for name, each in OPTIONS.items() if each.metavar == "COLUMN"}
#: How a message about a scale or a computed variable begins.
_OF_MADE = re.compile(r"^(scales|derive)\.(.+?)(?:\.(?:items|reverse|range|min_answered))?: ")
#: The terminal's words, and a page's. A test finds each pattern in some message of the source.
REWORDINGS = {
    _OF_MADE.pattern: r"In “\2”: ",
    r"\bKind: \w+; ": "In the data: ",
    "Lower min_answered": "Allow more items to be skipped",
    "`cohortsift predict`": "“Score new patients”",
    r" ?`cohortsift (inspect|validate)[^`]*`[^.]*\.": "",
    r"\b([Aa]) --(codebook|budget|confounder)\b": r"\1 \2",
    'pass --missing "[^"]*LIMIT"': "open the variable, and give it limits",
    r"\bPass(?= -)": "Use",
    r"\bpass(?= -)": "use",
    r"\bPass\b(?=[^.]* --)": "Give",
    r"\bpass\b(?=[^.]* --)": "give",
    r"(--\w[\w-]*) is (?=['\d])": r"\1 cannot be ",
    "--case can be repeated, or be": "Give one or more, or",
    r"^\w+ takes whole numbers": "This takes whole numbers",
}
_QUESTIONS = {
    "leak": "Would this be known in time?",
    "missing-codes": "Do these values stand for no answer?",
    "real-values-blanked": "Are these values real?",
    "unlisted-answers": "Are these real answers?",
    "outliers": "Are these values real?",
    "mixed-units": "Is this measured in one unit?",
    "short-form": "How long is the short form to be?",
    "sheet": "Which sheet has the data?",
    "events": "Which visits are to be used?",
    "event-order": "Which visit came first?",
    "responses": "What is to be done with a person’s several rows?",
    "repeated-person": "Is each row a different person?",
    "repeated-rows": "Is each row a different person?",
    "which-person": "Which column tells people apart?",
    "no-index-date": "When is the prediction made?",
    "outcome-kind": "What sort of outcome is it?",
    "case": "Who is a case?",
    "censoring-flag": "Which answer marks the event?",
    "unknown-outcome": "Is this outcome known?",
    "reversed-items": "Are some items worded the other way round?",
    "survey-design": "Is this a sample survey?",
    "no-cost": "What do these variables cost?",
    "out-of-range": "Are these values in the model’s units?",
    "other-unit": "Are these values in the model’s units?",
    "time-units": "Is the follow-up in the model’s units?",
    "other-outcome": "Is this the model’s outcome?",
    "other-coding": "How do these data match the model?",
    "same-people": "Are these new people?",
    "calculated": "What should predict it?",
    "scale-range": "What do the items score?",
    "scale-items": "Are these all items of the scale?",
    "excluded-input": "Would this be known in time?",
    "no-value": "Should these rows have no value?",
    "date-order": "Does the day or the month come first?",
    "join": "Do the files hold the same people?",
    "input": "Something must be put right",
}


def label_of(name: str) -> str:
    return ROLES.get(name) or _WORDS.get(name, (name.replace("_", " ").capitalize(),))[0]


def by_panel(names: Iterable[str]) -> dict[str, list[str]]:
    """Under the headings of --help-all, with genotypes last. Those with no flag are left out."""
    panels: dict[str, list[str]] = {}
    for name in names:
        if panel := OPTIONS[name].panel:
            panels.setdefault(panel, []).append(name)
    common = panels.pop(COMMON, [])
    if panels:
        panels[min(panels, key=lambda panel: panel == "Genotypes")] += common
    return dict(sorted(panels.items(), key=lambda each: each[0] == "Genotypes"))


def worded(message: str) -> Markup:
    """With each flag as the name of its field, and none of the terminal's advice.

    >>> worded("<b> is text. If it means no answer, pass --missing with it.").striptags()
    '<b> is text. If it means no answer, use “Codes for no answer” with it.'
    """
    for pattern, words in REWORDINGS.items():
        message = re.sub(pattern, words, message)
    parts, end = [], 0
    for name, match in settings_in(message):
        label = Markup("<b>“{}”</b>").format(label_of(name))
        turned_off = " turned off" * (OPTIONS[name].default is True)
        parts += [message[end : match.start()], label, turned_off]
        end = match.end()
    return Markup().join([*parts, message[end:]])


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    help: str
    #: A switch is on or off, and a list takes several values.
    control: Literal["switch", "one", "list"]
    value: Any
    #: Each value with its label; None where it is typed.
    choices: Mapping[str, str] | None = None
    names_columns: bool = False
    placeholder: str = ""


def _literals(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif len(parts := [each for each in get_args(annotation) if each is not type(None)]) == 1:
        yield from _literals(parts[0])


def field_of(name: str, settings: Mapping[str, Any], visits: Sequence[str] = ()) -> Field:
    option = OPTIONS[name]
    text = _WORDS.get(name, ("", ""))[1] or (option.default is True and option.in_python)
    choices = {str(each): str(each) for each in _literals(option.annotation)} or None
    if name == "kind":
        choices = OUTCOME_KINDS
    if name.endswith("_event") and visits:
        choices = {each: each for each in visits}
    value, control = settings.get(name), "one"
    if option.is_repeatable:
        control, value = "list", [_shown(each) for each in listed(value)]
    elif option.value_type is bool:
        control, value = "switch", option.default if value is None else value
    else:
        value = _shown(value.get("name", "outcome") if isinstance(value, dict) else value)
    return Field(
        *(name, label_of(name), text or option.help, control, value, choices),  # type: ignore[arg-type]
        names_columns=name in _OF_COLUMNS,
        placeholder=_shown(option.default or None) if control == "one" else "",
    )


def _shown(value: Any) -> str:
    return "" if value is None else str(value).removesuffix(".0" * isinstance(value, float))


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def change(
    settings: dict[str, Any], takes: Mapping[str, Option], name: str, how: str, value: Any
) -> None:
    """Set a setting, or add values to it, or remove one. The result must be valid."""
    if name not in takes:
        raise InputError(f'This study has no setting "{name}".')
    earlier, values = settings.get(name), [each for each in listed(value) if each != ""]
    if takes[name].is_repeatable:
        kept = [each for each in listed(earlier) if how != "set" and _shown(each) not in values]
        value = kept if how == "remove" else kept + values
    elif how == "add" and isinstance(value, Mapping) and name in Deriving.model_fields:
        value = {**(earlier or {}), **value}  # A remedy may know of only one scale.
    model = ValidationSettings if name == "update" else Settings
    checked = model.of(**{"outcome": ""} | {name: value if value != "" else None})
    value = checked.model_dump(mode="json", exclude_none=True, exclude_unset=True).get(name)
    settings[name] = None if value is takes[name].default else value
    if name == "outcome" and isinstance(value, str | None) and earlier not in (None, value):
        for each in ("kind", "case", "time", "last_seen", "horizon", "competing", "outcome_event"):
            settings.pop(each, None)
        settings.pop("outcome_text", None)
    if name == "kind":
        idle = ["time", "last_seen", "horizon", "competing"] * (value != "survival")
        idle += ["case"] * (value not in ("binary", "survival"))
        for each in [*idle, *["prevalence"] * (value != "binary")]:
            settings.pop(each, None)


@dataclass(frozen=True)
class Asked:
    """A check as a page puts it."""

    check: Check
    #: The checks that it stands for, if they can also be answered one by one.
    members: Sequence["Asked"] = field(default_factory=list)

    @classmethod
    def all_of(cls, found: Sequence[Check]) -> list["Asked"]:
        asked = []
        for each in checks.grouped(found):
            members = [
                cls(one)
                for one in found
                if each not in found and one.code == each.code
                if len(one.columns) == 1 and one.columns[0] in each.columns
            ]
            asked += members if 0 < len(members) <= 2 else [cls(each, members[:50])]
        return asked

    @property
    def question(self) -> str:
        return _QUESTIONS.get(self.check.code, "How are these data to be read?")

    @property
    def message(self) -> str:
        return self.check.private or self.check.message

    @property
    def made(self) -> tuple[str, ...]:
        """If it is about a scale or a computed variable: the setting, and the name in it."""
        return found.groups() if (found := _OF_MADE.match(self.message)) else ()

    @property
    def buttons(self) -> list[tuple[str, str, Mapping[str, Any]]]:
        """Each remedy's label, what it does, and its settings."""
        return [
            (label[0].upper() + label[1:], _effect(each), each.settings)
            for each in self.check.remedies
            if "COLUMN" not in each.settings.values()
            if (label := re.sub("^(If|To) ", "", each.when))
        ]

    @property
    def settings(self) -> list[str]:
        """Those that the user may need to fill in."""
        remedies = (each.settings.items() for each in self.check.remedies)
        blank = [name for each in remedies for name, value in each if value == "COLUMN"]
        named = [name for name, _ in settings_in(self.message)]
        answered = {name for _, _, each in self.buttons for name in each}
        answered -= {"sheet", "case", "recode"}
        return [name for name in dict.fromkeys(blank + named) if name not in answered]


def _effect(remedy: Remedy) -> str:
    parts = []
    for name, value in remedy.settings.items():
        if name == "as_is":
            parts.append("Go on, and record that answer")
        elif name == "accept_missing_codes":
            parts.append("Here and in any other column")
        elif name == "kind":
            parts.append(OUTCOME_KINDS[value])
        elif isinstance(remedy, Edit) and remedy.path[-1] == "reverse":
            items = reduce(getitem, remedy.path, remedy.settings)
            parts.append(f"Reversed: {listing(items, most=3, quote=False) if items else 'none'}")
        elif isinstance(value, Mapping):
            parts.append("Change how it is scored")
        elif isinstance(value, bool):
            parts.append(label_of(name))
        else:
            parts.append(f"{label_of(name)}: {listing(listed(value), most=3, quote=False)}")
    return "; ".join(parts)
