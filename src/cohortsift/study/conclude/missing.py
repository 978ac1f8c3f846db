"""Who lacks a value or the outcome, how they differ, and the figures on complete cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.appraisal.breakdown import figures_among
from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.ledger import Ledger, Mask
from cohortsift.appraisal.masking import Masking
from cohortsift.appraisal.sets import CROSS_VALIDATION, Sets, gains
from cohortsift.cohort import Kind, Persons, Variable, as_code
from cohortsift.readers.rows.responses import people_of
from cohortsift.runs.missing import THE_OUTCOME, ImputationEntry, MissingEntry
from cohortsift.stats.newton import Floats
from cohortsift.stats.rounding import round_step
from cohortsift.study.conclude.completed import Completed
from cohortsift.study.prepare import Study
from cohortsift.study.prepare.people.subgroups import answers_to_show

_MOST_PATTERNS, _MOST_COMPARED, _MOST_ANSWERS = 6, 10, 6
#: The mean of so few values could give one's count away. A gap is one of them.
_SHORT_SCALE = 9
#: Figures that are rounded to this many SDs say nothing of their difference.
_TOO_COARSE = 0.2
_MEAN = "Mean (SD)"
_COLUMNS = ["variable", "wording", "level", "with", "without", "standardised_difference"]
#: A characteristic, its value in each group, and their standardised difference.
_Row = tuple[str, str, str, float]


def imputation_entry(
    study: Study, completed: Completed, tested: Sets, unimputed: Sets | None
) -> ImputationEntry | None:
    if not (study.imputing and completed.imputations):
        return None
    if not (completed.imputations.draws or study.imputing.in_folds):
        checks.warn("idle-option", "Nothing was imputed, as no pick or confounder has a gap.")
        return None
    return ImputationEntry(
        count=study.imputing.count,
        from_file=bool(study.imputing.given),
        picks_only=study.imputing.is_wide and not study.imputing.given,
        in_folds=study.imputing.in_folds,
        gain=gains(tested, unimputed)[CROSS_VALIDATION] if unimputed else None,
    )


@dataclass(frozen=True)
class MissingData:
    """Among the training rows."""

    study: Study
    picks: Sequence[int]
    masking: Masking
    ledger: Ledger

    def found(self, tested: Tested) -> tuple[dict[str, pd.DataFrame], MissingEntry | None]:
        """``tested`` is the cross-validation."""
        lacks_pick, lacks_any = self._gaps.any(axis=1).to_numpy(), self._lacks_any()
        if not (lacks_any.any() or self.study.people.n_without_outcome):
            return {}, None
        lacking, having = self.ledger.split(lacks_pick)
        incomplete, complete = self.ledger.split(lacks_any)
        tables = {
            "missing_patterns": self._patterns(),
            "incomplete": self._incomplete(
                _Sides(lacks_pick, self._persons, isinstance(lacking, int))
            ),
            "no_outcome": self._without_outcome(),
        }
        entry = MissingEntry(
            complete=complete,
            incomplete=incomplete,
            with_every_pick=having,
            lacking_a_pick=lacking,
            complete_cases=figures_among(tested, ~lacks_pick, self._persons)
            if lacks_pick.any()
            else None,
        )
        return {name: each for name, each in tables.items() if len(each)}, entry

    @cached_property
    def _persons(self) -> Persons:
        return self.study.persons.take(self.study.final.train)

    @cached_property
    def _gaps(self) -> pd.DataFrame:
        """Rows by picks."""
        return self.study.development.table.select(self.picks).gaps()

    def _lacks_any(self) -> Mask:
        """Nearly everyone has a failed call, so a genotype counts only if it is a pick."""
        rows = self.study.development
        is_plain = ~rows.table.genotype[: rows.table.dense.shape[1]]
        lacks = self._gaps.any(axis=1).to_numpy() | np.isnan(rows.table.dense)[:, is_plain].any(1)
        if rows.confounders is not None:
            lacks = lacks | rows.confounders.isna().any(axis=1).to_numpy()
        return np.asarray(lacks)

    def _patterns(self) -> pd.DataFrame:
        """The commonest sets of picks that people lack. A rare set could point to someone."""
        gaps, found = self._gaps.to_numpy(bool), []
        pattern = pd.factorize(np.array([*map(bytes, np.packbits(gaps, axis=1))], object))[0]
        for each in self._persons.common(pd.Series(pattern).where(gaps.any(axis=1)))[
            :_MOST_PATTERNS
        ]:
            names = self._gaps.columns[gaps[(rows := pattern == each).argmax()]]
            found.append(("; ".join(names), str(self.ledger.split(rows)[0])))
        return pd.DataFrame(found, columns=["lacking", "rows"])

    @cached_property
    def _compared(self) -> list[Variable]:
        study, names = self.study, self._gaps.columns[:_MOST_COMPARED]
        every = dict.fromkeys([*study.appraising.described, *study.settings.confounders, *names])
        variables = map(study.people.cohort.variable, every)
        return [each for each in variables if each.kind not in (Kind.ID, Kind.TEXT, Kind.DATE)]

    @cached_property
    def _values(self) -> pd.DataFrame:
        values = self.study.people.cohort.columns([each.name for each in self._compared])
        return values.iloc[self.study.final.train]

    def _incomplete(self, sides: "_Sides") -> pd.DataFrame:
        outcome, name = self.study.development.outcome, self.study.definition.name
        columns, found = [*outcome.columns().items()], list[_Row]()
        if columns[1:]:
            counts = [self.ledger.split(rows & sides.lacks)[0] for _, rows in columns]
            is_coarse = not all(isinstance(each, int) for each in counts)
            for title, rows in columns[len(columns) == 2 :]:
                found += sides.shares(title, rows.astype(float), is_coarse)
        else:
            title = "Mean level, from 0 (SD)" if outcome.titles else _MEAN
            found += sides.means(title, outcome.order.astype(float), is_coarse=True)
        first = [(name, THE_OUTCOME, *each) for each in found]
        return pd.DataFrame([*first, *self._rows(self._values, sides)], columns=_COLUMNS)

    def _without_outcome(self) -> pd.DataFrame:
        if not (theirs := self.study.people.without_outcome):
            return pd.DataFrame()
        values = pd.concat([self._values, theirs.columns(list(self._values))], ignore_index=True)
        ours, others = self._persons.numbers, np.arange(len(theirs))
        others = ours.max() + 1 + (people_of(theirs) if theirs.id_columns else others)
        persons = Persons(np.append(ours, others), self._persons.min_count)
        sides = _Sides(np.arange(len(values)) >= len(ours), persons, is_exact=True)
        return pd.DataFrame(self._rows(values, sides), columns=_COLUMNS)

    def _rows(self, values: pd.DataFrame, sides: "_Sides") -> list[tuple[object, ...]]:
        return [
            (each.name, each.wording, *row)
            for each in self._compared
            for row in sides.rows(each, values[each.name], each.name in self.masking.names)
        ]


@dataclass(frozen=True)
class _Sides:
    """Two groups side by side. A coarse figure is rounded so that a few people are lost in it.

    Whatever few people of either group have is left out.
    """

    lacks: Mask
    persons: Persons
    #: Whether the groups' sizes are shown. If not, a small group's percentages could give them.
    is_exact: bool

    def rows(self, variable: Variable, answers: pd.Series, is_coarse: bool) -> Iterator[_Row]:
        is_number = variable.kind is not Kind.NOMINAL and answers.dtype.kind in "biuf"
        if is_number and answers.nunique() > 2:
            yield from self.means(_MEAN, answers.to_numpy(float, na_value=np.nan), is_coarse)
            return
        shown = answers_to_show(variable, answers, self.persons, _MOST_ANSWERS)
        places, given = pd.factorize(answers)
        counts = self.persons.per(np.where(places < 0, -1, 2 * places + self.lacks), 2 * len(given))
        is_coarse |= bool(((counts > 0) & (counts < self.persons.min_count)).any())
        for code in shown[int(len(shown) == len(given) == 2) :]:
            values = np.where(places < 0, np.nan, places == [*map(as_code, given)].index(code))
            yield from self.shares(variable.choices.get(code) or str(code), values, is_coarse)

    def shares(self, title: str, values: Floats, is_coarse: bool) -> Iterator[_Row]:
        if not (parts := self._parts(values)):
            return
        texts, shares, steps = [], [], []
        for own, few in parts:
            least = few if is_coarse else 0 if self.is_exact else 1 / len(own)
            steps.append(step := min(round_step(max(least, 0.01)), 0.5))
            shares.append(share := step * np.rint(own.mean() / step))
            texts.append(f"{'about ' * (step > 0.01)}{share:.0%}")
            if is_coarse and not 0 < share < 1:
                texts[-1] = f"over {1 - step:.0%}" if share else f"under {step:.0%}"
        difference = _standardised(shares, [np.sqrt(each * (1 - each)) for each in shares])
        yield title, texts[0], texts[1], difference if max(steps) < _TOO_COARSE / 2 else np.nan

    def means(self, title: str, values: Floats, is_coarse: bool) -> Iterator[_Row]:
        if not (parts := self._parts(values)):
            return
        spread = float(np.nanstd(values)) or 1
        step = 10 ** np.floor(np.log10(spread / 20))
        if is_coarse and len(np.unique(values)) <= _SHORT_SCALE:
            step = round_step(spread * max(few for _, few in parts))
        if step > spread / 2:  # Rounding alone could then set two equal means far apart.
            return
        found = step * np.rint(np.array([(own.mean(), own.std(ddof=1)) for own, _ in parts]) / step)
        decimals = int(max(-np.floor(np.log10(step) + 1e-9), 0))
        first, second = (f"{mean:z,.{decimals}f} ({sd:,.{decimals}f})" for mean, sd in found)
        difference = _standardised(*found.T.tolist()) if step < _TOO_COARSE * spread else np.nan
        yield title, first.replace("-", "−"), second.replace("-", "−"), difference

    def _parts(self, values: Floats) -> list[tuple[Floats, float]]:
        """Each side's values, and the share of them that is twice a masked count."""
        sides = [side & ~np.isnan(values) for side in (~self.lacks, self.lacks)]
        few, counts = 2 * self.persons.min_count, [*map(self.persons.count, sides)]
        pairs = zip(sides, counts, strict=True)
        return [(values[side], few / count) for side, count in pairs] if min(counts) >= few else []


def _standardised(means: Sequence[float], deviations: Sequence[float]) -> float:
    """From the figures as they are shown, so that it tells no more than they do."""
    pooled = np.sqrt(np.mean(np.square(deviations)))
    return float(np.round((means[1] - means[0]) / pooled, 2)) if pooled else np.nan
