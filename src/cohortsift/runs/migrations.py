"""Older run folders, brought up to today's record in memory. Their files are never rewritten."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from cohortsift.checks import Check
from cohortsift.errors import counted
from cohortsift.runs.cautions import with_cautions
from cohortsift.runs.record import Record

#: What its runs did without a setting, and its study files must do again.
FORMAT_1_SETTINGS: dict[str, Any] = {"linear": True}
#: By how their sentences began: the checks that the methods or the changelog look for.
_CODES = {
    "Results beyond a detection limit": "detection-limit",
    "The model is not clearly better than chance": "chance",
    "There are only": "few-cases",
    "The picks are unstable": "unstable",
}


def record_of(summary: Mapping[str, Any], picks: Collection[str]) -> Record:
    """From the run.json of any format."""
    if summary["format"] >= 3:
        return Record(**summary)
    entries = {key: summary[key] for key in summary.keys() & Record.model_fields}
    entries["model"] = {k: v for k, v in summary["model"].items() if k != "train_auroc"}
    record = Record(**entries, checks=list(_checks_of_sentences(summary)))
    # Format 1 left all the cautions but those of leaks to the page.
    return with_cautions(record, picks) if summary["format"] == 1 else record


def _checks_of_sentences(summary: Mapping[str, Any]) -> Iterator[Check]:
    """Formats 1 and 2 kept sentences, in a list for each way of showing them."""
    leaks = {each["message"]: each for each in summary["leaks"]}
    for text in summary.get("cautions", leaks):
        if leak := leaks.get(text):
            code = "strong-marker" if leak.get("marker") else "leak"
            yield Check(code, "caution", text, (leak["variable"],))
        else:
            yield Check(_code_of(text), "caution", text)
    for text in dict.fromkeys([*summary["warnings"], *summary["notes"]]):
        yield Check(_code_of(text), "note", text, warns=text in summary["warnings"])
    for name, count in (summary.get("outliers") or {}).items():
        text = f'"{name}" has {counted(count, "value")} far outside the rest.'
        yield Check("outliers", "note", text, (name,), count)


def _code_of(text: str) -> str:
    return next(
        (code for start, code in _CODES.items() if text.startswith(start)), "earlier-release"
    )
