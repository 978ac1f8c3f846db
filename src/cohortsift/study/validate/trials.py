"""What the given model, its updates and any existing score predict for the new people."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cohortsift.appraisal.cutoffs import threshold_for
from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.rivals import Comparator, as_published
from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, ScoredSet
from cohortsift.appraisal.steps import NONE
from cohortsift.cohort import Table
from cohortsift.errors import InputError
from cohortsift.models.classifiers import PENALTIES, ridge_path
from cohortsift.models.fitted import FittedModel
from cohortsift.models.points import as_points
from cohortsift.models.saved import Model
from cohortsift.models.shapes import beside_a_score
from cohortsift.models.skipped import with_coarse_intercept
from cohortsift.models.updating import MOST_COEFFICIENTS, Step, Update, Updater, changed
from cohortsift.outcomes import Link, Scored
from cohortsift.progress import stop_if_cancelled
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS
from cohortsift.stats.newton import Floats
from cohortsift.stats.splits import Rows
from cohortsift.study.crossval.engine import probe_of
from cohortsift.study.prepare import Fold
from cohortsift.study.validate.prepare import Validating

#: In the cards' bands, an answer that nobody gave stands for this many people.
_NOBODY = 1e-9


@dataclass(frozen=True)
class Trials:
    study: Validating
    _updates: dict[tuple[Step, str, bytes], Update] = field(default_factory=dict, init=False)

    @cached_property
    def everyone(self) -> Rows:
        return np.arange(len(self.study.people.outcome))

    @cached_property
    def _few(self) -> Rows:
        """Those on whom the folds' models are compared with each other."""
        return self.everyone[:: len(self.everyone) // 200 + 1]

    @cached_property
    def rows(self) -> ScoredSet:
        study, people = self.study, self.study.people
        design = people.outcome, people.groups, people.survey, study.settings.seed
        return ScoredSet.of(*design, persons=study.persons.numbers)

    @cached_property
    def updaters(self) -> dict[str, Updater]:
        study = self.study
        found = {name: Updater(each, study.rows_of(name)) for name, each in study.models.items()}
        if study.settings.update not in (None, *found[MODEL].steps):
            raise InputError(
                f"--update all refits a linear model of up to {MOST_COEFFICIENTS} coefficients, "
                "and this is none. Use --update slope, or run select on these people."
            )
        return found

    def as_given(self, name: str) -> Tested:
        link = self.study.models[name].link
        return self.rows.tested([(link.from_sums(self.updaters[name].sums), link)])

    def every_step(self) -> dict[str, Tested]:
        """The model as given, and each update that these people allow, in cross-validation."""
        study, steps = self.study, self.updaters[MODEL].steps
        can_update = study.folds and (study.settings.update or not study.recruited_apart)
        return {NONE: self.as_given(MODEL)} | {
            step: self.cross_validated(step, folds=study.plain_folds)
            for step in (steps if can_update else ())
        }

    def update(self, step: Step, train: Rows, name: str = MODEL) -> Update:
        """Each is fitted once, though the steps, the card and the stopping rule all ask for it."""
        if (key := (step, name, train.tobytes())) not in self._updates:
            self._updates[key] = self._fitted(step, train, name)
        return self._updates[key]

    def _fitted(self, step: Step, train: Rows, name: str) -> Update:
        """With the cut-off set afresh, if the model has one for a sensitivity."""
        stop_if_cancelled()
        updater, earlier = self.updaters[name], self.study.given.run
        update = updater.fit(step, train)
        link = update.link
        if self.study.recruited_apart:
            link = link.model_copy(update={"recruited_apart": True})
        if earlier and earlier.record.cutoff and step == self.study.settings.update:
            outcome, weights = updater.rows.outcome.take(train), updater.rows.weights[train]
            seen = Scored(outcome, updater.scores(update, train), link, None, weights)
            threshold = threshold_for(seen, earlier.record.cutoff.sensitivity)
            link = link.model_copy(update={"threshold": threshold})
        return replace(update, link=link)

    def cross_validated(self, step: Step, name: str = MODEL, folds: Sequence[Fold] = ()) -> Tested:
        updater, folds = self.updaters[name], folds or self.study.folds
        updates = [self.update(step, fold.train, name) for fold in folds]
        return self._in_folds(
            [
                (updater.scores(u, fold.test), u.link)
                for u, fold in zip(updates, folds, strict=True)
            ],
            [updater.scores(each, self._few) for each in updates],
            folds,
        )

    def _in_folds(
        self,
        predicted: Sequence[tuple[Floats, Link]],
        probed: list[Floats],
        folds: Sequence[Fold] = (),
    ) -> Tested:
        folds = folds or self.study.folds
        tested = self.rows.tested(predicted, [each.test for each in folds])
        probes = np.array(list(map(probe_of, probed)))
        return replace(tested, n_repeats=len(folds) // self.study.settings.folds, probes=probes)

    def points(self, step: Step) -> tuple[Model, Tested]:
        """A card keeps its points unless the coefficients are refitted, and gets new risks."""
        if MODEL_IN_POINTS in self.study.models and step != "all":
            update = self.update(step, self.everyone, MODEL_IN_POINTS)
            model = update.of(self.study.models[MODEL_IN_POINTS])
            return model, self.cross_validated(step, MODEL_IN_POINTS)
        predicted, probed, table = [], [], self.study.tables[MODEL]
        for fold in self.study.folds:
            kept, fitted = self._as_points(step, fold.train)
            scores = fitted.scores(table.select(kept))
            predicted.append((scores[fold.test], fitted.link))
            probed.append(scores[self._few])
        (kept, fitted), full = self._as_points(step, self.everyone), self.study.models[MODEL]
        rows = replace(self.study.rows_of(MODEL), table=table.select(kept))
        fresh = Model.of(
            with_coarse_intercept(fitted, rows),
            rows.table,
            {each.name: each.variable for each in full.variables},
            rows.persons,
            classifier=full.classifier,
            case=full.case,
        )
        variables = [
            full.variables[at].model_copy(update={"terms": each.terms})
            for at, each in zip(kept, fresh.variables, strict=True)
        ]
        own = ("intercept", "link", "clip", "unit_norm", "parts", "uncertainty")
        entries = {name: getattr(fresh, name) for name in own}
        derived = {
            each.name: full.derived[each.name] for each in variables if each.name in full.derived
        }
        needed = {name for each in derived.values() for name in each.names}
        inputs = [each for each in full.asked if each.name in needed]
        model = changed(full, variables=variables, derived=derived, inputs=inputs, **entries)
        return model, self._in_folds(predicted, probed)

    def _as_points(self, step: Step, train: Rows) -> tuple[list[int], FittedModel]:
        """An answer that the model knows, and that nobody here gave, gets its own points too."""
        model = self.update(step, train).of(self.study.models[MODEL])
        rows = self.study.rows_of(MODEL)
        table = rows.table.take(train)
        absent = [
            (at, answer)
            for at, each in enumerate(model.variables)
            for answer in np.setdiff1d(list(each.answers), table.dense[:, at])
        ]
        padded = np.append(train, train[:1].repeat(len(absent)))
        table, weights = rows.table.take(padded), rows.weights[padded]
        for row, (at, answer) in enumerate(absent, len(train)):
            table.dense[row, at], weights[row] = answer, _NOBODY
        return as_points(model.fitted, table, rows.outcome.take(padded), weights)

    def comparator(self, name: str, data: str) -> Comparator:
        """Recalibrated by a straight line: in each fold, or else on the very rows that judge it."""
        study = self.study
        table = Table.of_cohort(study.people.cohort, [name]).select([0])
        known, rows = ~np.isnan(table.dense[:, 0]), study.rows_of(MODEL)

        def recalibrated(train: Rows) -> tuple[Floats, Link]:
            train = train[known[train]]
            outcome, weights = rows.outcome.take(train), rows.weights[train]
            preparation = beside_a_score(table.take(train), outcome, weights, None, linear=True)
            terms = preparation.transform(table)
            sums = next(ridge_path(terms[train], outcome, PENALTIES[-1:], weights)).scores(terms)
            link = outcome.link(sums[train], weights)
            return link.from_sums(sums), link

        if data == EXTERNAL:
            alone = self.rows.tested([recalibrated(self.everyone)])
        else:
            assert data == CROSS_VALIDATION
            fits = [(*recalibrated(fold.train), fold.test) for fold in study.folds]
            predicted = [(scores[test], link) for scores, link, test in fits]
            alone = self._in_folds(predicted, [scores[self._few] for scores, _, _ in fits])
        published = as_published({data: self.rows}, {data: table.dense[:, 0].astype(float)})
        return Comparator(name, {data: alone.within(known)}, {}, published)
