"""``Formula``: what the rest of the code uses."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from pydantic_core import core_schema

from cohortsift.cohort import Cohort, Kind, Variable, as_code
from cohortsift.cohort.answers import answers_in, folded, matching_codes
from cohortsift.errors import InputError, listing, near_names
from cohortsift.formula.dialects import REDCAP, Dialect, Field, Writer, Written
from cohortsift.formula.parsing import MOST_PARTS, mistake, parse
from cohortsift.formula.tree import CONDITIONS, Node, quoted, spelled
from cohortsift.formula.values import Labels, Values, work_out

_MOST_ANSWERS = 10


@dataclass(frozen=True)
class Formula:
    """Arithmetic on columns. In a pydantic model it is stored as its text.

    >>> frame = pd.DataFrame({"weight": [81, 70, None], "height": [180, 0, 170]})
    >>> bmi = Formula.parse("weight / (height / 100)^2").on(frame)
    >>> bmi.numbers.round(1).tolist(), bmi.undefined.tolist()
    ([25.0, nan, nan], [False, True, False])
    """

    text: str
    tree: Node = field(repr=False, compare=False)

    @staticmethod
    def parse(text: str) -> "Formula":
        """A mistake raises an InputError that points at it."""
        formula = Formula(text, parse(text))
        # Refused now, and not once a study has run and its form is due.
        formula.written(REDCAP, dict.fromkeys(formula.names, Field("[a_long_name]")))
        return formula

    def __str__(self) -> str:
        """On one line, and without comments."""
        return spelled(self.tree)

    @property
    def names(self) -> list[str]:
        """The columns that it uses, in the order of their first use."""
        return list(dict.fromkeys(each.text for each in self.tree.walk() if each.op == "column"))

    @property
    def quantities(self) -> list[str]:
        """Those that it calculates with, and does not only compare."""
        uses = _uses(self.tree)
        return list(
            dict.fromkeys(each.text for parent, each in uses if parent.op not in CONDITIONS)
        )

    @property
    def is_condition(self) -> bool:
        """Whether it is true or false, which is 1 or 0."""
        return self.tree.op in CONDITIONS

    @property
    def column(self) -> str | None:
        """Its name, if the formula is just one column."""
        return self.tree.text if self.tree.op == "column" else None

    def answers(self, name: str) -> set[str]:
        """The words that it compares that column with."""
        tests = (each.args for each in self.tree.walk() if each.tests_answer)
        return {answer.text for column, answer in tests if column.text == name}

    def bound(self, cohort: Cohort) -> "Formula":
        """With the cohort's own spelling of each name, once all that it asks of them is there."""
        by_spelling = defaultdict(list)
        for name in cohort.variables:
            by_spelling[folded(name)].append(name)

        def respelled(node: Node) -> Node:
            alike = [node.text] if node.text in cohort.variables else by_spelling[folded(node.text)]
            if len(alike) != 1:
                near = near_names(node.text, cohort.variables)
                advice = near or " `cohortsift inspect` lists the columns."
                if any(quoted(name) != name and f'"{name}"' in near for name in cohort.variables):
                    advice += " A name with spaces or signs goes between backticks."
                raise mistake(self.text, node.span, f'"{node.text}" is not in the data.{advice}')
            return replace(node, text=cohort.variable(alike[0], "input").name)

        own = Formula(self.text, _with_columns(self.tree, respelled))
        frame = cohort.columns(own.names)
        answers = {name: pd.Series(frame[name].dropna().unique()) for name in frame}
        for parent, column in _uses(own.tree):
            if fault := _fault(parent, column, cohort.variables[column.text], answers[column.text]):
                raise mistake(self.text, fault[0].span, fault[1])
        return self if own.tree == self.tree else Formula.parse(str(own))

    def of(self, cohort: Cohort) -> Values:
        """Its value in each row of the cohort that it is bound to."""
        names = self.names
        return self.on(cohort.columns(names), {n: cohort.variables[n].choices for n in names})

    def on(self, frame: pd.DataFrame, labels: Labels | None = None) -> Values:
        """The same for columns that are coded as those were to which it was bound."""
        return work_out(self.tree, frame, labels or {})

    def written(self, dialect: Dialect, fields: Mapping[str, Field]) -> Written:
        return Writer(dialect, fields).written(self.tree)

    def using(self, others: Mapping[str, "Formula"]) -> "Formula":
        """With each of those formulas in the place of the column that it makes."""
        if not any(name in others for name in self.names):
            return self
        tree = _with_columns(
            self.tree, lambda node: others[node.text].tree if node.text in others else node
        )
        if tree.size > MOST_PARTS:
            raise InputError("With the formulas that it uses written out, it is too long.")
        return Formula.parse(spelled(_as_conditions(tree)))

    def addends(self) -> tuple[float, list[tuple[float, "Formula"]]]:
        """As a constant, and terms with their coefficients. A term that recurs is given once.

        >>> constant, terms = Formula.parse("-2 + 0.5 * log(a) - (b - 60) / 10").addends()
        >>> constant, [(coefficient, str(term)) for coefficient, term in terms]
        (-2.0, [(0.5, 'log(a)'), (-0.1, 'b - 60')])
        """
        terms: dict[str, float] = defaultdict(float)
        for coefficient, node in _addends(self.tree, 1.0, is_outermost=True):
            terms[spelled(node) if node else ""] += coefficient
        constant = terms.pop("", 0.0)
        return constant, [(each, Formula.parse(text)) for text, each in terms.items()]

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        def read(given: object) -> Formula:
            if not isinstance(given, str | Formula):
                raise InputError("A formula is text, in quotes.")
            return given if isinstance(given, Formula) else Formula.parse(given)

        as_text = core_schema.plain_serializer_function_ser_schema(lambda each: each.text)
        return core_schema.no_info_plain_validator_function(read, serialization=as_text)


def in_full(formulas: Mapping[str, Formula]) -> dict[str, Formula]:
    """Each with the earlier ones in the place of the columns that they make."""
    whole: dict[str, Formula] = {}
    for name, formula in formulas.items():
        whole[name] = formula.using(whole)
    return whole


def _with_columns(node: Node, changed: Callable[[Node], Node]) -> Node:
    if node.op == "column":
        return changed(node)
    return replace(node, args=tuple(_with_columns(each, changed) for each in node.args))


def _as_conditions(node: Node) -> Node:
    """Where a column of 0 and 1 stood for true or false, what makes it is compared with 1."""
    args = [_as_conditions(each) for each in node.args]
    for at in range(len(args)) if node.op in ("and", "or", "not") else range(node.op == "if"):
        if args[at].op not in (*CONDITIONS, "column"):
            args[at] = Node("!=", (args[at], Node("number")))
    return replace(node, args=tuple(args))


def _uses(tree: Node) -> Iterator[tuple[Node, Node]]:
    """Each use of a column, after the operation that it is part of."""
    for parent in Node("+", (tree,)).walk():
        yield from ((parent, each) for each in parent.args if each.op == "column")


def _fault(
    parent: Node, column: Node, variable: Variable, answers: pd.Series
) -> tuple[Node, str] | None:
    """Where and why the column, whose distinct ``answers`` these are, cannot be used so."""
    name, labels, present = variable.name, variable.choices, answers_in(answers)
    if parent.op == "missing":
        return None
    if variable.kind is Kind.DATE:
        return column, f'"{name}" holds dates. Turn them into numbers, such as years of age.'
    shown = (f"{c} ({labels[c]})" if labels.get(c, str(c)) != str(c) else c for c in present)
    has = listing(shown, most=_MOST_ANSWERS, quote=False) or "none"
    other = next((each for each in parent.args if each is not column), column)
    if not parent.tests_answer and (texts := [c for c in present if isinstance(c, str)]):
        example = Node("==", (column, Node("answer", text=texts[-1])))
        return column, (
            f'"{name}" holds no numbers, but the answers {has}. Compare it with one, as in '
            f"({spelled(example)})."
        )
    is_code = variable.kind in (Kind.BINARY, Kind.NOMINAL) and other.is_constant
    if parent.tests_answer or (parent.op in ("==", "!=") and is_code):
        wanted = other.text if parent.tests_answer else as_code(other.number)
        found = matching_codes(wanted, answers, labels)
        if not (found if parent.tests_answer else wanted in found):
            return other, (
                f'"{wanted}" is not an answer to "{name}", which has {has}. If nobody here gave '
                "it, list it among the column's choices in a --codebook."
            )
    is_test = parent.op in ("and", "or", "not") or (parent.op == "if" and parent.args[0] is column)
    if is_test and not {*present} <= {0, 1}:
        return column, (
            f'"{name}" is not 0 or 1, for false or true: it has {has}. Compare it with one.'
        )
    return None


def _addends(node: Node, factor: float, is_outermost: bool) -> Iterator[tuple[float, Node | None]]:
    """A sum in brackets is one term, as in 0.1 * (age - 60), unless it has coefficients itself."""
    own, rest = _factored(node)
    if rest is None or rest.op != "+":
        yield factor * own, rest
        return
    parts = [(own_factor, each) for own_factor, each in map(_factored, rest.args) if each]
    if (is_outermost and rest is node) or (parts[1:] and any(abs(f) != 1 for f, _ in parts)):
        for each in rest.args:
            yield from _addends(each, factor * own, is_outermost=False)
    else:
        yield factor * own, rest


def _factored(node: Node) -> tuple[float, Node | None]:
    """The numbers that it is multiplied by, and the rest."""
    if node.is_constant:
        return node.number, None
    if node.op == "-":
        factor, rest = _factored(node.args[0])
        return -factor, rest
    if node.op not in ("*", "/"):
        return 1.0, node
    (first, left), (second, right) = map(_factored, node.args)
    if node.op == "*":
        return first * second, Node("*", (left, right)) if left and right else left or right
    if right is None and second:
        return first / second, left
    return first, Node("/", (left or Node("number", number=1), node.args[1]))
