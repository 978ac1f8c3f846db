"""``--recode``: new data's own names and codes, turned into those that a model knows."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Code, Cohort, Kind, Variable, as_code
from cohortsift.cohort.answers import answers_in, fold, matching_codes
from cohortsift.errors import InputError, listing, near_names
from cohortsift.readers.replacing import as_spelled, with_columns, without_columns

#: An answer may itself hold the sign, as ">=65" does.
_PAIR = re.compile(r"\s*(.*[^<>\s])\s*=\s*(.+?)\s*")
_HAS_PAIR = re.compile(r"[^<>]=")
_MANY_PEOPLE = 10


def as_number(code: Code) -> Code:
    try:
        return as_code(float(code))
    except ValueError:
        return code


def as_recode_option(name: str, pairs: Mapping[Any, Code]) -> list[str]:
    """
    >>> as_recode_option("sex", {1: 1, 2: 0}), as_recode_option("pain", {"Yes, a lot": 1, "No": 0})
    (['sex:1=1,2=0'], ['pain:Yes, a lot=1', 'pain:No=0'])
    """
    parts = [f"{here}={there}" for here, there in pairs.items()]
    return [f"{name}:{each}" for each in (parts if "," in "".join(parts) else [",".join(parts)])]


@dataclass(frozen=True)
class Recoding:
    #: By the model's name for a column: its name here; and its answers here, with the model's.
    names: Mapping[str, str]
    answers: Mapping[str, Mapping[str, str]]

    @classmethod
    def of(cls, entries: Sequence[str], known: Collection[str], *, is_typed: bool = True) -> Self:
        """The ``known`` names tell the two forms apart, as a name may hold any sign.

        >>> found = Recoding.of(["Q1: sex = sex", "sex: 1=1, 2=0", "age:>=65=2"], ["sex", "age"])
        >>> found.names, found.answers
        ({'sex': 'Q1: sex'}, {'sex': {'1': '1', '2': '0'}, 'age': {'>=65': '2'}})
        """
        names, answers = {}, dict[str, dict[str, str]]()
        for entry in entries:
            for name in sorted((each for each in known if each in entry), key=len, reverse=True):
                if found := re.fullmatch(rf"{re.escape(name)}\s*:(.+)", entry):
                    parts = found[1].split(",")
                    parts = parts if all("=" in each for each in parts) else [found[1]]
                    if len(pairs := [*filter(None, map(_PAIR.fullmatch, parts))]) == len(parts):
                        answers.setdefault(name, {}).update((each[1], each[2]) for each in pairs)
                        break
                if found := re.fullmatch(rf"(.+?)\s*=\s*{re.escape(name)}", entry):
                    names[name] = found[1]
                    break
            else:
                if is_typed:
                    raise InputError(
                        f'--recode "{entry}" fits none of the model\'s columns'
                        + f", which are {listing(known, most=20)}" * bool(known)
                        + '. Write "sex:2=0" if 2 here is the model\'s 0 for sex, or "Gender=sex" '
                        "if the column Gender is the model's sex. It is not for records."
                    )
        return cls(names, answers)

    def as_in_the_file(self, variable: Variable) -> Variable:
        """For reading it. Answers that are to be recoded must stay as they are written."""
        if pairs := self.answers.get(variable.name):
            variable = Variable(variable.name, Kind.NOMINAL, to_recode=(*pairs,))
        name = self.names.get(variable.name)
        return replace(variable, name=name) if name else variable

    def applied(self, cohort: Cohort, trained: Sequence[Variable]) -> Cohort:
        kinds = {each.name: each.kind for each in trained}
        wanted = dict.fromkeys([*self.names, *self.answers])
        columns, variables = {}, []
        for name in wanted:
            source = self.names.get(name, name)
            source = as_spelled(source, cohort) or source
            if source not in cohort.variables:
                raise InputError(
                    f'--recode names "{source}", which is not in the data.'
                    + near_names(source, cohort.variables)
                )
            variable, values = cohort.variables[source], cohort.column(source)
            if name in self.names:
                message = f'The column "{source}" was read as the model\'s "{name}".'
                checks.mended("other-coding", message, columns=[name])
            if pairs := self.answers.get(name):
                variable, values = _recoded(replace(variable, name=name), values, pairs)
                variable = replace(variable, kind=kinds.get(name, variable.kind))
            columns[name] = values
            variables.append(replace(variable, name=name))
        cohort = without_columns(cohort, self.names.values())
        return with_columns(cohort, pd.DataFrame(columns), variables)

    def ask_if_it_holds(self, cohort: Cohort, trained: Sequence[Variable], own: Self) -> None:
        """This was for the run's own new data. A few more rows may fit both codings."""
        for each in trained:
            pairs = {fold(a): fold(b) for a, b in self.answers.get(each.name, {}).items()}
            if not pairs or each.name in own.answers or each.name not in cohort.variables:
                continue
            given = set(map(fold, answers_in(cohort.column(each.name))))
            fits_theirs = given.isdisjoint({*pairs.values()} - pairs.keys())
            fits_both = fits_theirs and given <= set(map(fold, each.choices or given))
            if fits_both and any(pairs.get(answer, answer) != answer for answer in given):
                again = as_recode_option(each.name, self.answers[each.name])
                checks.stop(
                    "other-coding",
                    f'"{each.name}" had to be recoded in the data that the model was tested on, '
                    "and the answers here fit both codings.",
                    columns=[each.name],
                    remedies=[checks.Remedy("If it is coded as in that data", {"recode": again})],
                    as_is="If it is coded as in the model's first study",
                )


def _recoded(
    variable: Variable, values: pd.Series, pairs: Mapping[str, str]
) -> tuple[Variable, pd.Series]:
    """All at once, so that two answers can swap. Those that change lose their labels."""
    name, found = variable.name, {a: matching_codes(a, values, variable.choices) for a in pairs}
    if slips := [old for old in pairs if not found[old] and _HAS_PAIR.search(old)]:
        raise InputError(
            f'--recode takes "{slips[0]}" for one answer, which "{name}" has not. Put one comma '
            f'between pairs, as in "{name}:1=0,2=1". An answer with a comma needs its own --recode.'
        )
    if done := [f"{old} as {new}" for old, new in pairs.items() if found[old]]:
        message = f'"{name}" was recoded to match the model: {listing(done, most=10, quote=False)}.'
        checks.mended("other-coding", message, columns=[name])
    else:
        message = f'"{name}" was not recoded to match the model, as nobody has {listing(pairs)}.'
        checks.warn("other-coding", message, columns=[name])
    codes = {code: as_number(new) for old, new in pairs.items() for code in found[old]}
    given = {each: each for each in answers_in(values)}
    gone = {*codes, *codes.values()}
    choices = {code: label for code, label in variable.choices.items() if code not in gone}
    recoded = values.map(given | codes)
    if recoded.nunique() == 1 < len(given) and recoded.count() >= _MANY_PEOPLE:
        checks.stop(
            "other-coding",
            f'Recoding gave everyone the same answer to "{name}". An answer that --recode does '
            "not name stays as it is.",
            columns=[name],
            as_is="If they all mean the same",
        )
    return replace(variable, choices=choices), recoded
