"""What select and compare share once the folds are done: the final model and the findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.appraisal.case_mix import spread_of
from cohortsift.appraisal.entries import Figures
from cohortsift.appraisal.ledger import Ledger
from cohortsift.appraisal.masking import Masking
from cohortsift.appraisal.points import card_of, distance, points_entry
from cohortsift.appraisal.sample_size import sample_size
from cohortsift.appraisal.sets import CROSS_VALIDATION, SurveyEntry, gains
from cohortsift.checks.outliers import caution_of_stray_picks
from cohortsift.cohort import Persons, Table
from cohortsift.models.saved import Model
from cohortsift.models.uncertainty import Uncertainty
from cohortsift.progress import Progress
from cohortsift.runs import record
from cohortsift.runs.cautions import shares_of, with_cautions
from cohortsift.runs.costs import PickCosts
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS, MODEL_WITH_CONFOUNDERS
from cohortsift.runs.findings import Findings
from cohortsift.runs.missing import WITHOUT_IMPUTATION
from cohortsift.runs.record import PICKS_AND_CONFOUNDERS, POINTS
from cohortsift.selection.base import Selector
from cohortsift.selection.guided import GuidedSelector
from cohortsift.study.conclude.associations import association_tables
from cohortsift.study.conclude.cohort_table import MOST_DESCRIBED, describe_sets
from cohortsift.study.conclude.completed import Completed
from cohortsift.study.conclude.confounding import adjustment, figures_within_strata, votes_table
from cohortsift.study.conclude.differences import Differences
from cohortsift.study.conclude.effects import coarse_coefficients, effects_of
from cohortsift.study.conclude.evidence import evidence_tables
from cohortsift.study.conclude.judging import appraise_final
from cohortsift.study.conclude.missing import MissingData, imputation_entry
from cohortsift.study.conclude.provenance import checksums, data_summary, outcome_entry, versions
from cohortsift.study.conclude.regression import JointRegression
from cohortsift.study.conclude.results import Results
from cohortsift.study.conclude.scales import on_scales
from cohortsift.study.conclude.stability import n_bootstraps_for, stabilities
from cohortsift.study.conclude.stopping import stopping_of
from cohortsift.study.conclude.unanswered import caution_of_ordered_tests, caution_of_sites
from cohortsift.study.conclude.variants import score_table
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.ranking import Ranked
from cohortsift.study.crossval.recipes import Recipe, reference_models
from cohortsift.study.expectations import expectations_entry
from cohortsift.study.methods import GUIDED, Vote
from cohortsift.study.prepare import People, Study
from cohortsift.study.prepare.people.recruitment import were_recruited_apart

_MOST_VOTED = 20
_HOLDS_ROWS = {
    True: "model.skops holds the training patients' rows. Guard it as you guard the data.",
    False: "The best model works by keeping patients' rows, so it was not saved, and predict "
    "cannot use this run. Pass --save-neighbours to save it.",
}


@dataclass(frozen=True)
class Conclusion:
    engine: Engine
    results: Results
    #: The final model's, and its selector as fitted on the final fold.
    recipe: Recipe
    selector: Selector | None
    external: People | None
    #: The models that it won against, in compare.
    grid: Sequence[Recipe] = ()

    @property
    def study(self) -> Study:
        return self.results.study

    @property
    def _ranked(self) -> Ranked:
        return self.engine.ranking(self.study.final, self.recipe.ranker)

    @cached_property
    def _picks(self) -> list[int]:
        return self.engine.picks(self.study.final, self.recipe)

    @cached_property
    def _persons(self) -> Persons:
        return self.study.persons.take(self.study.final.train)

    @cached_property
    def _references(self) -> dict[str, Recipe]:
        """The reference models that could be fitted."""
        wanted = reference_models(self.study, self.recipe)
        return {name: each for name, each in wanted.items() if each in self.results.fitted}

    def findings(self, progress: Progress) -> Findings:
        """Summing up keeps only one core busy, so the bootstraps have the others meanwhile."""
        summed_up = cache(partial(self._summed_up, progress, *self._votes(progress)))
        resampled = stabilities(
            self.study, self.engine, self.recipe, self.selector, progress, summed_up
        )
        (stable, stability, false_discovery), found = resampled, summed_up()
        selected = pd.concat([found.tables["selected"], stable.reset_index(drop=True)], axis=1)
        late = {"stability": stability, "false_discovery": false_discovery}
        whole = found.record.model_copy(update=late | {"checks": checks.so_far()})
        return replace(
            found,
            record=with_cautions(whole, shares_of(selected)),
            tables=found.tables | {"selected": selected},
        )

    def _summed_up(
        self, progress: Progress, ballots: pd.DataFrame | None, votes: record.Votes | None
    ) -> Findings:
        study, settings, recipe = self.study, self.study.settings, self.recipe
        picks, others = self._picks, self._references
        cohort, masking = self._cohort_table()
        saved = {MODEL: recipe, MODEL_WITH_CONFOUNDERS: others.get(PICKS_AND_CONFOUNDERS)}
        exact = {name: self._model(each) for name, each in saved.items() if each}
        models = {name: masking.model(each) for name, each in exact.items()}
        results = self.results.as_saved(
            {
                each: models[name]
                for name, each in saved.items()
                if each and models[name] is not exact[name]
            }
        )
        every_result, tested = results.table(progress), results.tested(recipe)
        card = points = None
        if in_points := others.get(POINTS):
            models[MODEL_IN_POINTS] = self._model(in_points)
            scored = models[MODEL_IN_POINTS]
            card = card_of(scored, self._training(scored), self._persons)
            both = models[MODEL_IN_POINTS], models[MODEL]
            within = distance(*both, list(map(self._training, both))) if both[1].linear else None
            points = points_entry(card, results.tested(in_points), tested, within)

        progress.begin("Summing up")
        appraisal = appraise_final(self.engine, results, recipe, others, self.external)
        stopped, stopping = stopping_of(self.engine, results, recipe, models[MODEL])
        completed = Completed.of(study, picks, results.sets[CROSS_VALIDATION])
        analysed = completed, study.people.cohort.variables, picks, settings.force
        associated, associations = association_tables(*analysed, masking, study.data.n_threads)
        regression, ledger = JointRegression(*analysed), self._ledger(cohort)
        on_gaps, missing = MissingData(study, picks, masking, ledger).found(
            tested[CROSS_VALIDATION]
        )
        unimputed = results.tested(plain) if (plain := others.get(WITHOUT_IMPUTATION)) else None
        score, score_file = score_table(models[MODEL], study.people.cohort.variables)
        balance, confounders = adjustment(study) if settings.confounders else (None, None)
        comparisons = {name: results.figures(each) for name, each in others.items()}
        if confounders:
            comparisons["within_strata"] = figures_within_strata(results, tested)
        concepts = getattr(self.selector, "concepts_", None)
        evidence = evidence_tables(study, picks, recipe.ranker.encoder, concepts)
        grid = Differences.of(results, every_result, self.grid, recipe) if self.grid else None
        names = [study.data.rows.table.names[at] for at in picks]
        selected, effects = self._on_picks(exact[MODEL], names, masking)
        scales = on_scales(study, self.engine, recipe)

        tables = {
            "selected": selected,
            "effects": effects,
            "results": every_result,
            "cohort": cohort,
            "regression": regression.table(),
            "sensitivity": regression.sensitivity(),
            "points": card and card.points,
            "totals": card and card.totals,
            "stopping": stopped,
            "votes": ballots,
            "score": score,
            "balance": balance,
            "left_out": pd.DataFrame(study.left_out.items(), columns=["variable", "reason"]),
            "significance": grid and grid.significance,
            "families": grid and grid.families,
            **appraisal.tables,
            **associated,
            **on_gaps,
            **evidence,
            **scales.tables,
        }
        encoders = {
            name: record.Encoder(name=name, revision=each.revision)
            for name, each in study.data.wording.encoders.items()
        }
        caution_of_stray_picks(study.people.cohort, [each.name for each in models[MODEL].variables])
        caution_of_ordered_tests(models[MODEL])
        caution_of_sites(study, models[MODEL], self._training(models[MODEL]))
        late = {
            "miscalibrated": appraisal.miscalibration,
            "assumptions": self._violations(models[MODEL]),
        }
        for code, sentences in late.items():
            for sentence in sentences:
                checks.report(checks.Check(code, "caution", sentence))
        found = record.Record(
            command=study.plan.command,
            versions=versions(),
            seed=settings.seed,
            inputs=checksums(study, self.external),
            encoder=encoders.get(recipe.ranker.encoder or next(iter(encoders), "")),
            encoders=list(encoders.values()),
            outcome=self._outcome_entry(),
            data=data_summary(study, self.external),
            design=self._design(),
            model=self._model_entry(models[MODEL]),
            performance=self._performance(results, grid),
            comparisons=comparisons,
            wording=self._wording(),
            expectations=self._expectations(results, evidence),
            costs=PickCosts.of(study.data.costs, names, settings.budget),
            votes=votes,
            confounders=confounders,
            grid=grid.entry if grid else None,
            rivals=appraisal.rivals or None,
            points=points,
            derived=scales.columns,
            short_form=scales.short_form,
            associations=associations,
            regression=regression.entry(ledger),
            missing=missing,
            imputation=imputation_entry(study, completed, tested, unimputed),
            score_file=score_file,
            sites=appraisal.sites,
            cutoff=appraisal.cutoff,
            stopping=stopping,
            sample_size=sample_size(
                study.data.rows.table, picks, tested[CROSS_VALIDATION], self._persons.numbers
            ),
            score_sd=self._spread(models[MODEL]),
            skipped=self._skipped(),
            leaks=[
                record.LeakEntry(
                    variable=leak.variable,
                    reason=leak.reason,
                    message=str(leak.caution),
                    marker=leak.is_marker or None,
                )
                for leak in study.leaks
            ],
            checks=[],
        )
        present = {name: table for name, table in tables.items() if table is not None}
        present = masking.tables(present, settings.min_count)
        return Findings(found, study.stored_settings, present, models)

    def _cohort_table(self) -> tuple[pd.DataFrame, Masking]:
        study, settings = self.study, self.study.settings
        picked = study.data.columns(self._picks).take(study.final.train)
        names = [*study.appraising.described, *settings.confounders, *settings.comparator]
        cohort = describe_sets(study, self.external, [*names, *picked.names[:MOST_DESCRIBED]])
        missing = picked.gaps().mean()
        return cohort, Masking.of(cohort, missing, self._persons.n_people, settings.min_count)

    def _votes(self, progress: Progress) -> tuple[pd.DataFrame | None, record.Votes | None]:
        settings = self.study.settings
        is_voted = settings.confounders or isinstance(self.recipe.ranker.method, Vote)
        if not (is_voted and n_bootstraps_for(self.study)):
            return None, None
        progress.begin("Counting the votes")
        k = max(min(len(self._picks), _MOST_VOTED), len(settings.force))
        return votes_table(self.study, k), record.Votes(k=k, resamples=settings.n_bootstraps)

    def _ledger(self, cohort: pd.DataFrame) -> Ledger:
        """It starts from the counts of missing values that the cohort table has."""
        study, names = self.study, list(cohort["variable"].unique())
        gaps = study.people.cohort.columns(names).isna().to_numpy()[study.final.train]
        columns = list(study.development.outcome.columns().values())
        return Ledger(gaps.T[gaps.any(axis=0)], columns, self._persons)

    def _performance(self, results: Results, grid: Differences | None) -> dict[str, Figures]:
        performance, metrics = results.figures(self.recipe), self.study.people.outcome.metrics
        if grid:
            performance[CROSS_VALIDATION][f"{metrics[0].key}_corrected"] = grid.corrected
        for figures in performance.values():
            figures.update({each.alias: figures[each.key] for each in metrics if each.alias})
        return performance

    def _expectations(
        self, results: Results, evidence: Mapping[str, pd.DataFrame]
    ) -> record.Expectations | None:
        if not (plain := self._references.get("without_expectations")):
            return None
        return expectations_entry(
            self.study.data.expected,
            self.study.data.wording.concepts,
            self.study.development,
            evidence["evidence"],
            self.study.data.columns(self.engine.picks(self.study.final, plain)).names,
            gains(results.tested(self.recipe), results.tested(plain))[CROSS_VALIDATION],
            getattr(self.selector, "followed_", 0),
        )

    def _model(self, recipe: Recipe) -> Model:
        study, tuned = self.study, self.engine.refit(self.study.final, recipe)
        fitted = tuned.model
        if were_recruited_apart(study.people, study.definition):
            fitted = replace(fitted, link=fitted.link.model_copy(update={"recruited_apart": True}))
        train, groups = study.final.train, study.data.rows.groups
        table = study.data.columns(tuned.picks, recipe.beside(study.settings))
        rows, uncertainty = study.data.training_rows(table, train), None
        if fitted.parts and fitted.link.has_risk:
            uncertainty = Uncertainty.of(fitted, rows, None if groups is None else groups[train])
        model = Model.of(
            fitted,
            rows.table,
            study.people.derived.as_asked(study.people.cohort, rows.table.names),
            rows.persons,
            uncertainty=uncertainty,
            classifier=recipe.classifier,
            case=study.definition.description,
        )
        if not (derived := study.people.derived).whole.keys() & {*rows.table.names}:
            return model
        inputs = derived.as_inputs(study.people.cohort).take(train)
        return model.deriving(derived.formulas, inputs, self._persons)

    def _training(self, model: Model) -> Table:
        table, names = self.study.data.rows.table, [each.name for each in model.variables]
        return table.named(names).take(self.study.final.train)

    def _spread(self, model: Model) -> float:
        weights = self.study.data.weights_of(self.study.final.train)
        return spread_of(model.fitted.sums(self._training(model)), weights, self._persons)

    def _on_picks(
        self, model: Model, names: list[str], masking: Masking
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """selected.csv and effects.csv."""
        outcome = self.study.development.outcome
        if not model.linear:  # Directions then come from a linear model of the same picks.
            model = self._model(replace(self.recipe, classifier=self.study.data.ridge))
        own = pd.DataFrame(index=names) if self.selector is None else self.selector.figures_
        wording = self.study.people.cohort.wording
        rows = self._training(model), outcome
        effects = effects_of(model, *rows, names, self._persons)
        points, summary = effects.points, effects.summary
        if masking.names:
            shown = masking.model(model)
            points = effects_of(shown, *rows, names, self._persons).points
            points["share"] = masking.shares(points["share"].astype(float), points["variable"])
            summary["missing"] = masking.shares(summary["missing"], summary.index.to_series())
            for name, each in coarse_coefficients(shown, rows[0], masking).items():
                summary.loc[name, "coefficient"] = each
        ranked = {"rank": np.arange(1, len(names) + 1), "variable": names}
        parts = [
            pd.DataFrame(ranked | {"wording": [wording.get(name) for name in names]}, index=names),
            own.reindex(names).drop(columns=["coefficient", "frequency"], errors="ignore"),
            summary.reindex(names),
        ]
        return pd.concat(parts, axis=1).reset_index(drop=True), points

    def _outcome_entry(self) -> record.OutcomeEntry:
        study, definition = self.study, self.study.definition
        from_score = study.people.outcome.cut_from is not None
        own = {
            "own_items": study.own_items or None,
            "is_calculated": bool(definition.derived.behind(definition.columns)) or None,
            "learned_from_score": (from_score and self.recipe.ranker.method == GUIDED) or None,
        }
        return outcome_entry(study.people, definition, study.settings).model_copy(update=own)

    def _design(self) -> record.Design:
        study, survey = self.study, self.study.people.survey
        return record.Design(
            tuning=study.settings.tuning,
            folds=self.results.n_folds,
            repeats=self.results.n_repeats,
            inner_folds=len(study.final.inner),
            selection_in_inner_folds=bool(self._ranked.inner),
            prevalence=study.settings.prevalence,
            survey=SurveyEntry.of(survey) if survey else None,
            intervals="influence",
        )

    def _model_entry(self, model: Model) -> record.ModelEntry:
        study, ranker, final = self.study, self.recipe.ranker, self.results.fitted[self.recipe][0]
        saved = study.settings.save_neighbours or not model.holds_rows
        if model.holds_rows:
            checks.warn("patient-rows", _HOLDS_ROWS[saved])
        outcome, classifier = study.people.outcome, study.data.classifiers.get(model.classifier)
        regression = outcome.words.regression.removesuffix(" regression")
        own = f"the guided method's own {regression} model"
        return record.ModelEntry(
            number=list(self.results.by_recipe).index(self.recipe) + 1,
            method=ranker.method.name,
            method_description=ranker.method.description,
            treated=ranker.adjusted,
            size=self.recipe.size,
            n_variables=final.n_variables,
            alpha=self._ranked.alpha,
            classifier=model.classifier,
            classifier_description=classifier.description if classifier else own,
            tuned=final.chosen,
            saved=saved,
        )

    def _violations(self, model: Model) -> list[str]:
        training, preparation = self.study.development, model.fitted.preparation
        table = self._training(model)
        names = [table.names[at] for at in preparation.variable]
        return training.outcome.violations(preparation.transform(table), names)

    def _wording(self) -> record.Wording:
        if isinstance(self.selector, GuidedSelector):
            trust = self.selector.trust_.to_dict(orient="index")
            return record.Wording(sentence=self.selector.wording_verdict(), trust=trust)
        if (alpha := self._ranked.alpha) is None:
            return record.Wording()
        how = "as given" if self.study.settings.alpha is not None else "as tuned in inner folds"
        sentence = f"The wording was added with the weight α = {alpha:.3g}, {how}."
        return record.Wording(sentence=sentence)

    def _skipped(self) -> list[str]:
        workload, skipped = self.study.workload, []
        if not workload.allows_all_variables:
            skipped.append("the all-variables model")
        if not workload.allows_resampling and not n_bootstraps_for(self.study):
            skipped.append("the bootstrap votes and frequencies")
        if not self.engine.inner_rankings:
            skipped.append("repeating the selection in the inner folds (the outer folds repeat it)")
        return skipped
