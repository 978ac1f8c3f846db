"""From a recipe's predictions to its figures, and the table of every recipe's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.appraisal.entries import Figures, as_columns
from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, HOLD_OUT, PREFIXES, ScoredSet
from cohortsift.models.saved import Model
from cohortsift.progress import Progress
from cohortsift.stats.splits import Split
from cohortsift.study.crossval.engine import Predictions
from cohortsift.study.crossval.recipes import Recipe
from cohortsift.study.crossval.runner import Failure
from cohortsift.study.prepare import External, Study


@dataclass(frozen=True)
class Results:
    study: Study
    external: External | None
    #: Each recipe's predictions in the final fold, then in each outer fold.
    by_recipe: Mapping[Recipe, Sequence[Predictions] | Failure]

    @cached_property
    def fitted(self) -> dict[Recipe, Sequence[Predictions]]:
        return {key: each for key, each in self.by_recipe.items() if not isinstance(each, Failure)}

    @cached_property
    def splits(self) -> list[Split]:
        """The cross-validation's. Flat tuning has no outer folds, and reports its tuning folds."""
        return [(fold.train, fold.test) for fold in self.study.outer] or self.study.final.inner

    @property
    def n_folds(self) -> int:
        return self.study.settings.folds if self.study.outer else len(self.splits)

    @property
    def n_repeats(self) -> int:
        return len(self.splits) // self.n_folds

    @cached_property
    def sets(self) -> dict[str, ScoredSet]:
        people, final, seed = self.study.people, self.study.final, self.study.settings.seed
        whole = people.outcome, people.groups, people.survey, seed
        persons = self.study.persons.numbers
        found = {CROSS_VALIDATION: ScoredSet.of(*whole, final.train, persons)}
        if len(final.test):
            found[HOLD_OUT] = ScoredSet.of(*whole, final.test, persons)
        if theirs := self.external:
            design = theirs.outcome, theirs.groups, theirs.survey, seed
            found[EXTERNAL] = ScoredSet.of(*design, persons=theirs.persons)
        return found

    def as_saved(self, models: Mapping[Recipe, Model]) -> "Results":
        """With the hold-out and the external rows scored by the very models that are saved."""
        by_recipe, study, external = dict(self.by_recipe), self.study, self.external
        for recipe, model in models.items():
            (final, *outer), names = self.fitted[recipe], [each.name for each in model.variables]
            beside = recipe.beside(study.settings)
            picks = study.data.rows.table.positions([each for each in names if each not in beside])
            held = study.data.columns(picks.tolist(), beside).take(study.final.test)
            final = replace(final, test=model.fitted.scores(held))
            if external and len(final.external):
                theirs = external.table.named(names)
                final = replace(final, external=model.fitted.scores(theirs))
            by_recipe[recipe] = [final, *outer]
        return replace(self, by_recipe=by_recipe)

    def existing_score(self, comparator: str, data: str) -> NDArray[np.float64]:
        """For the rows of a set; NaN where it is unknown."""
        table = (
            self.external.table
            if self.external and data == EXTERNAL
            else self.study.data.covariates
        )
        assert table is not None
        return np.asarray(table.dense[self.sets[data].rows, table.positions([comparator])[0]])

    @cached_property
    def _tested(self) -> dict[Recipe, dict[str, Tested]]:
        return {}

    def tested(self, recipe: Recipe) -> dict[str, Tested]:
        """The predictions for each set of test rows that the recipe has any for."""
        if recipe in self._tested:
            return self._tested[recipe]
        final, *outer = self.fitted[recipe]
        in_folds = [(each.test, each.link) for each in outer]
        by_folds = self.sets[CROSS_VALIDATION].tested(
            in_folds or [(scores, final.link) for scores in final.inner],
            [test for _, test in self.splits],
        )
        probes = np.array([each.probe for each in outer]) if outer else None
        found = {CROSS_VALIDATION: replace(by_folds, n_repeats=self.n_repeats, probes=probes)}
        for data, scores in [(HOLD_OUT, final.test), (EXTERNAL, final.external)]:
            if len(scores):
                found[data] = self.sets[data].tested([(scores, final.link)])
        if name := recipe.comparator:
            known = {data: ~np.isnan(self.existing_score(name, data)) for data in found}
            found = {data: found[data].within(rows) for data, rows in known.items() if rows.any()}
        return self._tested.setdefault(recipe, found)

    def figures(self, recipe: Recipe) -> dict[str, Figures]:
        """Every metric with its interval, for each set of test rows."""
        (final, *outer), figures = self.fitted[recipe], {}
        for data, tested in self.tested(recipe).items():
            models = outer if data == CROSS_VALIDATION and outer else [final]
            headline = tested.figures[tested.outcome.metrics[0].key]
            gap = headline.value - float(np.nanmean([each.on_training for each in models]))
            figures[data] = tested.figures | {"test_minus_train": headline.moved_to(gap)}
        return figures

    def merit(self, recipe: Recipe) -> float:
        tested = self.tested(recipe)[CROSS_VALIDATION]
        return tested.outcome.metrics[0].direction * tested.headline

    def table(self, progress: Progress) -> pd.DataFrame:
        """results.csv: a row a recipe, numbered from 1."""
        progress.begin("Working out the intervals", len(self.by_recipe))
        rows = []
        for number, recipe in enumerate(self.by_recipe, 1):
            rows.append({"model": number} | self._row(recipe))
            progress.advance()
        errors = [getattr(each, "reason", None) for each in self.by_recipe.values()]
        return pd.DataFrame(rows).assign(error=errors)

    def _row(self, recipe: Recipe) -> dict[str, Any]:
        row: dict[str, Any] = {
            "method": recipe.ranker.method.name,
            "encoder": recipe.ranker.encoder,
            "treated": recipe.ranker.adjusted,
            "size": str(recipe.size),
            "classifier": recipe.classifier,
            "with_confounders": recipe.with_confounders,
        }
        if self.study.data.has_expectations:
            row["without_expectations"] = recipe.ranker.without_expectations
        if self.study.data.n_imputations:
            row["imputed"] = recipe.ranker.imputed
        if self.study.settings.comparator:
            row["comparator"] = recipe.comparator
        if self.study.settings.points:
            row["points"] = recipe.points
        if self.study.settings.budget is not None:
            row["budget"] = recipe.ranker.limit and recipe.ranker.limit.budget
        if recipe not in self.fitted:
            return row
        (final, *outer), key = self.fitted[recipe], self.study.people.outcome.metrics[0].key
        row["n_variables"] = final.n_variables
        row["tuned"] = ", ".join(f"{name} = {value}" for name, value in final.chosen.items())
        row[f"cv_train_{key}"] = np.mean([each.on_training for each in outer or [final]])
        row[f"train_{key}"] = final.on_training
        for name, figures in self.figures(recipe).items():
            row |= as_columns(figures, f"{PREFIXES[name]}_")
        return row
