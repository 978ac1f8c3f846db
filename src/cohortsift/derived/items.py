"""From a scale as it is declared to its total: which columns, which scores, and which range."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.cohort import Code, Cohort, Kind, Table, Variable, as_code
from cohortsift.cohort.answers import answers_in, fold
from cohortsift.derived.reliability import alpha_of, running_against, with_the_rest
from cohortsift.derived.totals import Ends, Item, Total
from cohortsift.errors import InputError, counted, listing, near_names
from cohortsift.readers.columns.kinds import MOST_POINTS
from cohortsift.readers.columns.non_answers import is_no_result
from cohortsift.readers.columns.scales import NO, YES, is_unknown, is_unsure, scale_order
from cohortsift.readers.columns.suspects import as_missing_option
from cohortsift.readers.columns.texts import words_of
from cohortsift.settings import Scale, Settings

#: The last answer that occurs is the scale's end if so many answers would have been expected past
#: it, were there another point. For one item to have a shorter scale than the rest takes more.
_AT_THE_END, _AT_AN_EARLIER_END = 3, 20
#: So many zeros are no slips, and nothing is scored below them.
_AT_ZERO = 10
#: A column whose values spread this many times wider than the usual item's range is no item.
_TOO_WIDE = 2
#: A correlation with the rest that is worth a caution, where alpha says that the items are a scale.
_DOUBTFUL, _IS_A_SCALE = -0.1, 0.5
#: Beyond the usual item's ends, answers are slips or codes if under this share of those expected.
_STRAY, _FEWEST_ITEMS = 0.1, 4
#: In so many rows, two items do not agree throughout.
_FEWEST_FOR_COPY = 30
#: The last words of the columns that are exported beside a questionnaire's items.
_NO_ITEMS = {"total", "tot", "sum", "mean", "avg", "average", "complete", "missing", "nmiss"}
_ANY = (-math.inf, math.inf)
_AS_IN_THE_STUDY = " Code each item as the study's data had it, before any reversing."


@dataclass(frozen=True)
class ScaleTable:
    """A scale as the settings have it."""

    name: str
    #: Its place in the study file: ("scales", NAME), or ("outcome",) for a summed outcome.
    path: tuple[str, ...]
    given: Scale
    #: The whole of the setting that it is part of.
    setting: Mapping[str, Any]

    @property
    def _items_key(self) -> str:
        return "items" if self.path[1:] else "sum"

    def mistake(self, key: str, message: str) -> InputError:
        key = self._items_key if key == "items" else key
        return InputError(f"{'.'.join([*self.path, key])}: {message}")

    def remedy(self, when: str, key: str, value: Any) -> checks.Remedy:
        key, (setting, *inner) = self._items_key if key == "items" else key, self.path
        table = {**(self.setting[self.name] if inner else self.setting), key: value}
        whole = {**self.setting, self.name: table} if inner else table
        return checks.Edit(when, {setting: whole}, (*self.path, key))

    def matches(self, pattern: str, columns: Collection[str], made: Collection[str]) -> list[str]:
        """A pattern fits no derived column, nor an answer's copy from an earlier event."""
        if pattern in columns or pattern in made:
            return [pattern]
        own = [
            name
            for name in columns
            if name not in made and ("@" in pattern or name.rpartition("@")[0] not in columns)
        ]
        exact = [name for name in own if fnmatchcase(name, pattern)]
        return exact or [name for name in own if fnmatchcase(name.casefold(), pattern.casefold())]

    def total(self, cohort: Cohort, made: Collection[str]) -> Total:
        """Whatever is in doubt is a stop, which the caller settles."""
        made = [*made, *cohort.before_the_outcome]
        names = self._named("items", self.given.items, cohort.variables, made, "in the data")
        if self.path[1:] and not names[1:]:
            raise self.mistake("items", f'a scale has two items or more, not "{names[0]}" alone.')
        turned = self._named("reverse", self.given.reverse, names, made, "among the items")
        answers = cohort.columns(names)
        items = self._items([cohort.variables[name] for name in names], answers)
        fewest = math.ceil(round(self.given.min_answered * len(items), 9))
        total = Total(self.name, tuple(items), max(fewest, 1))
        scores = total.scores(answers)
        # Until a code such as 9 is settled, it would pass for the end of the scale.
        is_in_doubt = any(
            each.level == "stop" and not {*names}.isdisjoint(each.columns)
            for each in checks.so_far()
        ) or self._has_strangers(total, scores)
        with checks.quietly() if is_in_doubt else checks.concerning(""):
            total = self._with_ends(total, scores, turned)
            if not ask_about_other_answers(total, answers):
                self._ask_about_direction(total, total.scores(answers))
        return total

    def _named(
        self,
        key: str,
        patterns: Sequence[str],
        columns: Collection[str],
        made: Collection[str],
        where: str,
    ) -> list[str]:
        names: list[str] = []
        for pattern in patterns:
            if not (found := [n for n in self.matches(pattern, columns, made) if n in columns]):
                raise self.mistake(
                    key, f'"{pattern}" is not {where}.{near_names(pattern, columns)}'
                )
            names += found
        return list(dict.fromkeys(names))

    def _items(self, variables: Sequence[Variable], answers: pd.DataFrame) -> list[Item]:
        items, words = [], {}
        for each in variables:
            if each.fault:
                raise self.mistake("items", each.fault)
            column = answers[each.name]
            if each.kind in (Kind.DATE, Kind.ID) or column.isna().all():
                holds = f"{each.kind}s" if column.notna().any() else "no answers"
                raise self.mistake("items", f'"{each.name}" holds {holds}. List only the items.')
            items.append(Item(each, non_answers=_non_answers(each, column)))
            if column.dtype.kind not in "biuf":
                codes = dict.fromkeys([*each.choices, *answers_in(column)])
                words[each.name] = [code for code in codes if code not in items[-1].non_answers]
        pooled = list({fold(code): code for codes in words.values() for code in codes}.values())
        return [
            replace(each, points=self._points(each.variable, words[each.name], pooled))
            if each.name in words
            else each
            for each in items
        ]

    def _points(self, item: Variable, own: list[Code], pooled: list[Code]) -> dict[Code, float]:
        """For answers in words. An item may lack an answer that the others have."""
        stated, spelling = self.given.range, {fold(code): code for code in own}
        if not any(isinstance(code, str) for code in own):
            return {code: float(code) for code in own}
        if spelling.keys() <= YES | NO:
            others = [code for code in pooled if fold(code) in (YES | NO) - spelling.keys()]
            low, high = stated or (0, 1)
            codes = sorted([*own, *others], key=lambda code: fold(code) in YES)
            return {code: high if fold(code) in YES else low for code in codes}
        order = scale_order([str(code) for code in pooled]) or ()
        ordered = [spelling.get(fold(pooled[at]), pooled[at]) for at in order]
        n_points = stated and stated[1] - stated[0] + 1
        if item.kind is Kind.ORDINAL and (not ordered or len(own) == n_points):
            ordered = own
        if not ordered:
            raise self.mistake(
                "items",
                f'"{item.name}" holds words whose order is not known. If it is an item, give it '
                "the type ordinal in a --codebook, and list its choices from the lowest up.",
            )
        shown = f'The answers to "{item.name}" are the words {" < ".join(map(str, ordered))}'
        if not stated:
            raise checks.question(
                "scale-range",
                f'{shown}. Say what they score in "{self.name}".',
                columns=[item.name],
                remedies=[
                    self.remedy(f"If {ordered[0]} scores {low}", "range", [low, low + last])
                    for low, last in [(0, len(ordered) - 1), (1, len(ordered) - 1)]
                ],
            )
        if len(ordered) != n_points:
            raise self.mistake(
                "range",
                f"{shown}, which are not one for each point from {stated[0]:g} to {stated[1]:g}. "
                "If nobody gave some answer, list all the choices in a --codebook.",
            )
        return {code: stated[0] + place for place, code in enumerate(ordered)}

    def _has_strangers(self, total: Total, scores: pd.DataFrame) -> bool:
        """A pattern such as "phq*" also fits "phq_total", "phq_complete" and a reversed copy."""
        usual, spreads = (scores.max() - scores.min()).median(), scores.quantile([0.1, 0.9]).diff()
        is_likert = len(total.items) > 2 and usual < MOST_POINTS
        is_whole = (scores % 1 > 0).sum() <= scores.count() / 2
        agree = scores.corr(min_periods=_FEWEST_FOR_COPY).abs() > 1 - 1e-9
        is_copy = dict(zip(scores, np.triu(agree, 1).any(axis=0), strict=True))
        strangers = [
            each.name
            for each in total.items
            if each.name not in self.given.items
            and (
                (is_likert and spreads[each.name].iloc[1] > _TOO_WIDE * usual)
                or (is_likert and not is_whole[each.name] and is_whole.mean() > 0.5)
                or (is_likert and is_copy[each.name] and scores[each.name].nunique() > 2)
                or (_is_summary(each.name) and not all(map(_is_summary, total.names)))
                or not {*total.names}.isdisjoint(each.variable.computed_from)
            )
        ]
        if not strangers or checks.is_as_is("scale-items", *strangers):
            return False
        kept = [name for name in total.names if name not in strangers]
        checks.stop(
            "scale-items",
            f'The pattern for the items of "{self.name}" also fits {listing(strangers)}, which '
            "looks more like a total, a copy or a measurement than an item.",
            columns=strangers,
            remedies=[self.remedy(f'If it is no part of "{self.name}"', "items", kept)],
            as_is="If it is an item",
        )
        return True

    def _with_ends(self, total: Total, scores: pd.DataFrame, turned: Collection[str]) -> Total:
        """As the study file states them, or else the codebook, or else as all the items show."""
        stated = (self.given.range[0], self.given.range[1]) if self.given.range else None
        ends = {each.name: stated or _listed(each, scores) for each in total.items}
        is_prorated = total.fewest < len(total.items)
        if unknown := [name for name, each in ends.items() if each is None]:
            scores = _without_strays(scores[unknown])
            seen = float(scores[unknown].min().min()), float(scores[unknown].max().max())
            shorter = [name for name in unknown if _ends_earlier(scores[name], seen)]
            is_plain = not shorter and _has_plain_ends(scores[unknown].stack())
            is_needed = not {*turned}.isdisjoint(unknown)
            if is_plain or is_needed:
                ends |= dict.fromkeys(unknown, seen)
            if is_needed and not is_plain:
                self._ask_for_range(seen, shorter, [name for name in unknown if name in turned])
            elif is_needed:
                checks.note(
                    "scale-range",
                    f'The items of "{self.name}" were taken to run from {seen[0]:g} to '
                    f"{seen[1]:g}, as their answers do.",
                )
            elif shorter and is_prorated:
                self._ask_about_prorating()
        if is_prorated and len({*ends.values()} - {None}) > 1:
            self._ask_about_prorating()
        items = (
            replace(each, ends=ends[each.name], is_reversed=each.name in turned)
            for each in total.items
        )
        return replace(total, items=tuple(items))

    def _ask_for_range(self, seen: Ends, shorter: Sequence[str], turned: Sequence[str]) -> None:
        message = (
            f'An item of "{self.name}" is reversed within its range, which is not stated, and '
        )
        if shorter:
            message += f"{listing(shorter)} seem{'s' * (not shorter[1:])} to have a shorter one."
            advice = "If the ranges differ, list each item's choices in a --codebook."
        else:
            message += "few answers lie at an end of it."
            advice = "If the questionnaire has another range, write that one."
        shown, ends = f"from {seen[0]:g} to {seen[1]:g}", [as_code(each) for each in seen]
        checks.stop(
            "scale-range",
            message,
            private=f"{message} The answers run {shown}. {advice}",
            columns=turned,
            remedies=[self.remedy(f'If each item of "{self.name}" runs {shown}', "range", ends)],
            as_is="To go by the answers that occur",
        )

    def _ask_about_prorating(self) -> None:
        checks.stop(
            "scale-range",
            f'The items of "{self.name}" have different ranges, so the mean of those that were '
            "answered is a poor stand-in for one that was skipped.",
            columns=[self.name],
            remedies=[self.remedy(f'To score "{self.name}" only in full', "min_answered", 1)],
            as_is="If the scale is prorated all the same",
        )

    def _ask_about_direction(self, total: Total, scores: pd.DataFrame) -> None:
        """The answers show two camps, but not which of them the total should rise with."""
        if not (against := running_against(scores)):
            doubtful = with_the_rest(scores) < _DOUBTFUL
            if doubtful.any() and alpha_of(scores) > _IS_A_SCALE:
                checks.caution(
                    "reversed-items",
                    f"{listing(names := list(doubtful.index[doubtful]))} may run against the other "
                    f'items of "{self.name}", though these rows cannot settle it. Check which '
                    "items the questionnaire reverses.",
                    columns=names,
                )
            return
        others = [name for name in total.names if name not in against]
        done, remedies = {each.name for each in total.items if each.is_reversed}, []
        for camp, kept in [(against, others), (others, against)]:
            lead = scores[kept].corrwith(scores[kept].mean(axis=1)).fillna(0).idxmax()
            when = f'If "{self.name}" should {"fall" if lead in done else "rise"} with "{lead}"'
            reverse = [name for name in total.names if (name in done) != (name in camp)]
            remedies.append(self.remedy(when, "reverse", reverse))
        _stop_for_direction(self.name, against, "", remedies)


def ask_about_new_answers(total: Total, answers: pd.DataFrame) -> None:
    """In other people's data, where an item may have been reversed already."""
    if against := running_against(total.scores(answers)):
        _stop_for_direction(total.name, against, _AS_IN_THE_STUDY, ())


def ask_about_new_direction(settings: Settings, answers: Table) -> None:
    """The same for a model's recoded inputs, by its run's settings, which name each item."""
    if any(each.startswith("reversed-items") for each in settings.as_is):
        return
    for name, scale in settings.scales.items():
        if {*scale.items} <= {*answers.names}:
            table, (low, high) = answers.named(scale.items), scale.range or _ANY
            scores = pd.DataFrame(table.dense, columns=table.names)
            if scale.range:  # An answer in words stands as its place, and a non-answer comes last.
                scores += [low * (item in table.levels) for item in table.names]
            scores = scores.where((scores >= low) & (scores <= high))
            signs = [-1 if item in scale.reverse else 1 for item in table.names]
            if against := running_against(scores * signs):
                _stop_for_direction(name, against, _AS_IN_THE_STUDY, ())


def _stop_for_direction(
    name: str, against: Sequence[str], advice: str, remedies: Sequence[checks.Remedy]
) -> None:
    checks.stop(
        "reversed-items",
        f"{listing(against, most=20)} run{'s' * (not against[1:])} against the other items of "
        f'"{name}", and would cancel them in the sum.{advice}',
        columns=against,
        remedies=remedies,
        as_is="If the sum is meant so",
    )


def ask_about_other_answers(total: Total, answers: pd.DataFrame) -> bool:
    """Stop for answers that are no points of the scale. Returns whether any is open."""
    is_open = False
    for each in total.items:
        given = answers[each.name].dropna()
        given = given[~given.isin(each.non_answers)]
        if each.points:
            strange, scale = given[~given.isin(list(each.points))], ""
        elif each.ends:
            strange, scale = given[~given.between(*each.ends)], " ({:g} to {:g})".format(*each.ends)
        else:
            continue
        if strange.empty:
            continue
        codes = answers_in(strange)
        message = f'"{each.name}" has answers outside the range of "{total.name}"{scale}'
        missing = {"missing": [as_missing_option(each.name, codes)]}
        checks.stop(
            "scale-range",
            f"{message}.",
            private=f"{message}: {listing(codes, quote=False)}, in {counted(len(strange), 'row')}.",
            columns=[each.name],
            rows=len(strange),
            remedies=[checks.Remedy("If they stand for no answer", missing)],
            as_is="If they are to be scored as they are",
        )
        is_open |= not checks.is_as_is("scale-range", each.name)
    return is_open


def _non_answers(item: Variable, answers: pd.Series) -> tuple[Code, ...]:
    """A code that is labelled "Not applicable" must not be added up."""
    labels = {code: item.choices.get(code, code) for code in (*item.choices, *answers_in(answers))}
    found = {
        code: label
        for code, label in labels.items()
        if isinstance(label, str)
        and (
            is_unknown(label)
            or is_no_result(label)
            or (is_unsure(label) and item.kind is not Kind.ORDINAL)
        )
    }
    if checks.is_as_is("scale-items", item.name):
        return ()
    if n_rows := int(answers.isin(list(found)).sum()):
        checks.mended(
            "scale-items",
            f'Counted {listing(found.values())} as no answer to the item "{item.name}".',
            columns=[item.name],
            rows=n_rows,
            remedies=[checks.Remedy("If it is scored", {"as_is": [f"scale-items:{item.name}"]})],
        )
    return tuple(found)


def _listed(item: Item, scores: pd.DataFrame) -> Ends | None:
    listed = item.variable.choices.keys() - set(item.non_answers)
    points = [*item.points.values()] or [code for code in listed if not isinstance(code, str)]
    if len(points) < 2:
        return None
    points = [*points, *scores[item.name].dropna().unique()]
    return float(min(points)), float(max(points))


def _expected_beyond(scores: pd.Series) -> tuple[float, float]:
    """How many answers there would be one point past each end, if they went on thinning out."""
    counts = scores.value_counts().sort_index()
    if len(counts) < 2:
        return 0, 0
    steps, n = np.diff(counts.index), counts.to_numpy()
    low, high = (
        n[end] ** 2 / max(n[end], n[inner]) if steps[end] <= np.median(steps) else 0
        for end, inner in [(0, 1), (-1, -2)]
    )
    return low, high


def _is_summary(name: str) -> bool:
    return words_of(name).rpartition(" ")[2] in _NO_ITEMS


def _without_strays(scores: pd.DataFrame) -> pd.DataFrame:
    """A 33 or a 0 in one item, where the others clearly run from 1 to 4, is no end of the scale."""
    low, high = scores.min().median(), scores.max().median()
    if scores.shape[1] < _FEWEST_ITEMS or high - low >= MOST_POINTS:
        return scores
    within = scores.where((scores >= low) & (scores <= high)).stack().dropna()
    for beyond, expected in zip(
        (scores < low, scores > high), _expected_beyond(within), strict=True
    ):
        is_rare = beyond.mean().max() < _STRAY / 2 and beyond.sum().sum() < _STRAY * expected
        scores = scores.mask(beyond & is_rare & (expected >= _AT_AN_EARLIER_END))
    return scores


def _has_plain_ends(scores: pd.Series) -> bool:
    low, high = _expected_beyond(scores)
    has_floor = scores.min() == 0 and (scores == 0).sum() >= _AT_ZERO
    return bool((has_floor or low >= _AT_THE_END) and high >= _AT_THE_END)


def _ends_earlier(scores: pd.Series, ends: Ends) -> bool:
    own = zip((scores.min(), scores.max()), ends, _expected_beyond(scores), strict=True)
    return any(end != others and beyond >= _AT_AN_EARLIER_END for end, others, beyond in own)
