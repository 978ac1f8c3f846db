"""The fields of a form, for REDCap or ODK alike: their names, and what the calculated ones hold."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from cohortsift.formula import Dialect
from cohortsift.outcomes.link import Output
from cohortsift.report.bedside.formulas import Formulas, added, short_sum, variables_from
from cohortsift.report.bedside.questions import Questionnaire

#: People edit both kinds of form in Excel, whose cells hold 32,767 characters.
LONGEST = 32_000
#: Longer names are cut by some statistics programs, and REDCap warns of them.
_LONGEST_NAME = 26


class Calculation(NamedTuple):
    name: str
    label: str
    formula: str
    is_hidden: bool


class Fields:
    """A form as it is written. Each calculation uses only those before it."""

    def __init__(
        self,
        form: Questionnaire,
        dialect: Dialect,
        pattern: str,
        reserved: Iterable[str],
        room: float = 1,
    ) -> None:
        """``pattern`` makes a reference of a name. A formula may fill that share of a cell."""
        self.longest = room * LONGEST
        self.form, self.dialect, self.reference = form, dialect, pattern.format
        self._taken = set(reserved)
        self.questions = [self.name_for(each.coding.name) for each in form.questions]
        self.answers = list(map(self.reference, self.questions))
        self.calculations: list[Calculation] = []

    def name_for(self, wanted: str) -> str:
        self._taken.add(name := next(e for e in _spellings(wanted) if e not in self._taken))
        return name

    def add(self, formula: str, label: str = "Part of the calculation", shown_as: str = "") -> str:
        """Gives the reference to a new field, which is hidden unless it is given a name.

        Older REDCaps work fields out in the order of their names, so these are numbered, and come
        before every output.
        """
        name = self.name_for(f"calc_{len(self.calculations) + 1:04} {shown_as}")
        self.calculations.append(Calculation(name, label, formula, not shown_as))
        return self.reference(name)

    def outputs(self, outputs: Sequence[Output], is_empty: str) -> list[Output]:
        """With their fields' names as their columns."""
        choose, blank = self.dialect.choose.format, self.dialect.blank
        return [
            each._replace(
                column=self.name_for(each.column),
                formula=choose(is_empty, blank, f"round({each.formula}, 8)"),
            )
            for each in outputs
        ]

    def of_all_answers(self) -> list[Output]:
        """The results of a form that asks everything."""
        form, dialect = self.form, self.dialect
        values, is_sound = variables_from(form, dialect, self.answers)
        needs_all = form.model.needs_all
        for at, (variable, _, is_derived) in enumerate(form.variables):
            if is_derived:  # It gets a field of its own, as the score may use it many times.
                name = "" if needs_all else variable.coding.name
                values[at] = self.add(values[at], variable.text, name)
        formulas, joint = Formulas(form, dialect, values), (dialect.both, dialect.either)[needs_all]
        is_empty = joint.join(map(dialect.is_blank.format, values))
        if is_sound and not needs_all:
            is_empty = f"({is_empty}) or if({is_sound}, 0, 1) = 1"
        sums = formulas.scores(form.model) + ([formulas.total(form.points)] if form.points else [])
        # Each is written out in full, as REDCap advises against one calculation that uses another.
        outputs = _outputs(formulas, sums)
        if max(len(each.formula) for each in outputs) + len(is_empty) > self.longest:
            outputs = _outputs(formulas, [[*map(self.add, self.in_cells(each))] for each in sums])
        outputs = self.outputs(outputs, is_empty)
        if form.short_sum:
            value, is_whole = short_sum(form, dialect, self.answers)
            total = Output("short_form", "The short form’s sum", value, False)
            outputs += self.outputs([total], f"if({is_whole}, 0, 1) = 1")
        return outputs

    def in_cells(self, addends: Sequence[str]) -> list[str]:
        """Sums that each fit a cell."""
        cells = list(addends[:1]) or ["0"]
        for addend in addends[1:]:
            if len(cells[-1]) + len(addend) < self.longest:
                cells[-1] += f" + {addend}"
            else:
                cells.append(addend)
        return cells


def _outputs(formulas: Formulas, sums: list[list[str]]) -> list[Output]:
    """From what adds up to each score, and then to any total of points."""
    form, written = formulas.form, list(map(added, sums))
    total = [Output("points", "Total points", written.pop(), False)] if form.points else []
    return total + formulas.outputs(form.model, written)


def _spellings(name: str) -> Iterator[str]:
    """Within REDCap's rules, which are stricter than ODK's.

    >>> [next(_spellings(each)) for each in ("age", "HLA-B*27", "2nd Größe")]
    ['age', 'hla_b_27', 'q_2nd_grosse']
    """
    plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    stem = "_".join(re.findall("[a-z0-9]+", plain))
    stem = stem if re.match("(?!redcap_)[a-z]", stem) else f"q_{stem}"
    for number in count(1):
        end = f"_{number}" * (number > 1)
        yield stem[: _LONGEST_NAME - len(end)].rstrip("_") + end


def notes_on(
    form: Questionnaire, stops_early: str, validation: str, cautions: Sequence[str]
) -> Iterator[str]:
    """What stands above a form's results, starting with how it differs from the calculator."""
    yield "For research only."
    if stops_early:
        yield stops_early
    elif form.model.parts:
        yield (
            "With every question answered, this form agrees with the calculator. It scores a "
            "skipped answer as the average one, where the calculator estimates it from the "
            "others, so use the calculator if any is skipped."
        )
    if form.model.needs_all:
        yield "The result appears once every question that applies is answered."
    if form.model.uncertainty:
        yield "Only the calculator gives the risk’s interval."
    yield validation
    if cautions:
        yield from ("Take care:", *cautions)
