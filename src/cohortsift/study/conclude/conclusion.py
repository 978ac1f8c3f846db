"""What select and compare share once the folds are done: the final model and the findings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cohortsift.cohort import Table
from cohortsift.errors import warn
from cohortsift.models.saved import Model
from cohortsift.outcomes import Binary
from cohortsift.runs import record
from cohortsift.runs.appraisal import POINTS
from cohortsift.runs.cautions import with_cautions
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS, MODEL_WITH_CONFOUNDERS
from cohortsift.runs.findings import Findings
from cohortsift.runs.masking import Masking
from cohortsift.runs.record import CROSS_VALIDATION
from cohortsift.selection.base import Selector
from cohortsift.selection.guided import GuidedSelector
from cohortsift.study.conclude.appraisal import appraise
from cohortsift.study.conclude.cohort_table import describe_sets
from cohortsift.study.conclude.confounding import adjustment, votes_table, within_strata
from cohortsift.study.conclude.differences import Differences
from cohortsift.study.conclude.effects import effects_of
from cohortsift.study.conclude.evidence import evidence_tables
from cohortsift.study.conclude.expectations import expectations_entry
from cohortsift.study.conclude.points import card_tables, points_entry
from cohortsift.study.conclude.provenance import checksums, data_summary, survey_summary, versions
from cohortsift.study.conclude.results import Results
from cohortsift.study.conclude.stability import Stabilities, n_bootstraps_for
from cohortsift.study.conclude.variants import score_table
from cohortsift.study.crossval.engine import Engine
from cohortsift.study.crossval.recipes import Recipe, reference_models
from cohortsift.study.methods import GUIDED, Vote
from cohortsift.study.prepare import People, Study
from cohortsift.study.progress import Progress

_MOST_IN_COHORT_TABLE = 25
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

    def findings(
        self, stabilities: Stabilities, progress: Progress, warnings: Sequence[str]
    ) -> Findings:
        study, settings, recipe = self.study, self.study.settings, self.recipe
        people, picks = study.people, self.engine.picks(study.final, recipe)
        others = reference_models(study, recipe)
        others = {name: each for name, each in others.items() if each in self.results.fitted}
        names, entries = [study.data.rows.table.names[at] for at in picks], dict[str, Any]()
        described = [*study.appraising.described, *settings.confounders, *settings.comparator]
        leading = names[:_MOST_IN_COHORT_TABLE]
        cohort = describe_sets(study, self.external, [*described, *leading])
        missing = pd.DataFrame(self._training(names).values(), columns=names).isna()
        masking = Masking.of(cohort, missing.mean(), len(missing), settings.min_count)

        saved = {MODEL: recipe, MODEL_WITH_CONFOUNDERS: others.get("picks_and_confounders")}
        exact = {name: self._model(each) for name, each in saved.items() if each}
        models = {name: masking.model(each) for name, each in exact.items()}
        results = self.results.as_saved(
            {
                each: models[name]
                for name, each in saved.items()
                if each and models[name] is not exact[name]
            }
        )
        every_result = results.table(progress)
        tested, performance = results.tested(recipe), results.figures(recipe)
        comparisons = {name: results.figures(each) for name, each in others.items()}
        tables = {"results": every_result, "cohort": cohort}
        if scored := others.get(POINTS):
            card = models[MODEL_IN_POINTS] = self._model(scored)
            tables |= card_tables(card, self._training([each.name for each in card.variables]))
            metric = people.outcome.metrics[0]
            own = comparisons[POINTS][CROSS_VALIDATION][metric.key]
            entries[POINTS] = points_entry(tables, metric.label, own, results.gains(scored, recipe))
        voted = settings.confounders or isinstance(recipe.ranker.method, Vote)
        if voted and n_bootstraps_for(study):
            progress.begin("Counting the votes")
            n_voted = max(min(len(picks), _MOST_VOTED), len(settings.force))
            tables["votes"] = votes_table(study, n_voted)
            entries["votes"] = record.Votes(k=n_voted, resamples=settings.n_bootstraps)
        progress.begin("Summing up")
        more_tables, more_entries = appraise(self.engine, results, recipe, others, self.external)
        score, entries["score_file"] = score_table(models[MODEL], people.cohort.variables)
        tables, entries = tables | more_tables | score, entries | more_entries
        if settings.confounders:
            balance, entries["confounders"] = adjustment(study)
            tables |= balance
            comparisons["within_strata"] = within_strata(results, tested)
        curves = {
            data: people.outcome.curves(each.folds, each.n_repeats) for data, each in tested.items()
        }
        tables["curves"] = pd.concat(curves, names=["data"]).reset_index(0).reset_index(drop=True)
        if len(parts := results.parts(recipe)):
            tables["parts"] = parts
        tables["left_out"] = pd.DataFrame(study.left_out.items(), columns=["variable", "reason"])
        tables |= evidence_tables(study, picks, recipe.ranker.encoder)
        if plain := others.get("without_expectations"):
            entries["expectations"] = expectations_entry(
                study,
                tables["evidence"],
                study.data.columns(self.engine.picks(study.final, plain)).names,
                results.gains(recipe, plain)[CROSS_VALIDATION],
                getattr(self.selector, "followed_", 0),
            )
        if self.grid:
            differences = Differences.of(results, every_result, self.grid, recipe)
            tables, entries["grid"] = tables | differences.tables, differences.grid
            corrected = {f"{people.outcome.metrics[0].key}_corrected": differences.corrected}
            performance = performance | {
                CROSS_VALIDATION: performance[CROSS_VALIDATION] | corrected
            }

        stable, more_entries = stabilities(progress)
        tables, entries = (
            self._on_picks(exact[MODEL], stable, masking) | tables,
            entries | more_entries,
        )

        aliases = {each.alias: each.key for each in people.outcome.metrics if each.alias}
        entries["comparisons"] = comparisons
        entries["performance"] = {
            data: figures | {alias: figures[key] for alias, key in aliases.items()}
            for data, figures in performance.items()
        }
        entries |= self._description(models[MODEL])
        leaks = {leak.message for leak in study.leaks} | {study.twins}
        found = record.Evidence(
            **entries, warnings=[each for each in warnings if each not in leaks]
        )
        return Findings(with_cautions(found, stable.index), settings, tables, models)

    def _model(self, recipe: Recipe) -> Model:
        study, tuned = self.study, self.engine.refit(self.study.final, recipe)
        return Model.of(
            tuned.model,
            study.data.columns(tuned.picks, recipe.beside(study.settings)).take(study.final.train),
            study.people.cohort.variables,
            classifier=recipe.classifier,
            case=study.definition.description,
        )

    def _training(self, names: Sequence[str]) -> Table:
        table = self.study.data.rows.table
        return table.select(table.positions(names)).take(self.study.final.train)

    def _on_picks(
        self, model: Model, stable: pd.DataFrame, masking: Masking
    ) -> dict[str, pd.DataFrame]:
        names, outcome = stable.index, self.study.development.outcome
        if not model.linear:  # Directions then come from a linear model of the same picks.
            model = self._model(replace(self.recipe, classifier=self.study.data.ridge))
        own = pd.DataFrame(index=names) if self.selector is None else self.selector.figures_
        wording = self.study.people.cohort.wording
        rows = self._training([each.name for each in model.variables]), outcome
        effects = effects_of(model, *rows, list(names), self.study.settings.min_count)
        points = effects.points
        if masking.names:
            shown = masking.model(model)
            points = effects_of(shown, *rows, list(names), self.study.settings.min_count).points
            points["share"] = masking.shares(points["share"].astype(float), points["variable"])
        ranked = {"rank": np.arange(1, len(names) + 1), "variable": names}
        parts = [
            pd.DataFrame(ranked | {"wording": [wording.get(name) for name in names]}, index=names),
            own.reindex(names).drop(columns=["coefficient", "frequency"], errors="ignore"),
            effects.summary.reindex(names),
            stable,
        ]
        return {
            "selected": pd.concat(parts, axis=1).reset_index(drop=True),
            "effects": points,
        }

    def _description(self, model: Model) -> dict[str, Any]:
        """The entries of run.json that say what was done."""
        study, settings, ranker = self.study, self.study.settings, self.recipe.ranker
        ranked, final = (
            self.engine.ranking(study.final, ranker),
            self.results.fitted[self.recipe][0],
        )
        encoders = {
            name: record.Encoder(name=name, revision=each.revision)
            for name, each in study.data.wording.encoders.items()
        }
        saved = settings.save_neighbours or not model.holds_rows
        if model.holds_rows:
            warn(_HOLDS_ROWS[saved])
        classifier, definition = study.data.classifiers.get(model.classifier), study.definition
        outcome, questions = study.development.outcome, definition.questions
        own_items = [each.name for each in questions if each.name not in study.left_out]
        regression = outcome.words.regression.removesuffix(" regression")
        from_score = isinstance(outcome, Binary) and outcome.cut_from is not None
        return {
            "command": "compare" if self.grid else "select",
            "versions": versions(),
            "seed": settings.seed,
            "inputs": checksums(study, self.external),
            "encoder": encoders.get(ranker.encoder or next(iter(encoders), "")),
            "encoders": list(encoders.values()),
            "outcome": record.OutcomeEntry(
                name=definition.name,
                case=definition.description,
                wording=list(settings.outcome_text)
                or [each.wording for each in questions if each.wording],
                kind=outcome.kind,
                labels=[str(each) for each in getattr(outcome, "titles", ())] or None,
                horizons=list(settings.horizon) or None,
                time_unit=definition.time_unit or None,
                own_items=own_items or None,
                learned_from_score=(from_score and ranker.method == GUIDED) or None,
            ),
            "data": data_summary(study, self.external),
            "design": record.Design(
                tuning=settings.tuning,
                folds=self.results.n_folds,
                repeats=self.results.n_repeats,
                inner_folds=len(study.final.inner),
                selection_in_inner_folds=bool(ranked.inner),
                prevalence=settings.prevalence,
                survey=survey_summary(study),
                intervals="influence",
            ),
            "model": record.ModelEntry(
                number=list(self.results.by_recipe).index(self.recipe) + 1,
                method=ranker.method.name,
                method_description=ranker.method.description,
                treated=ranker.adjusted,
                size=self.recipe.size,
                n_variables=final.n_variables,
                alpha=ranked.alpha,
                classifier=model.classifier,
                classifier_description=classifier.description
                if classifier
                else f"the guided method's own {regression} model",
                tuned=final.chosen,
                train_auroc=final.on_training if outcome.metrics[0].key == "auroc" else None,
                saved=saved,
            ),
            "wording": self._wording(ranked.alpha),
            "leaks": [
                record.LeakEntry(
                    variable=leak.variable,
                    reason=leak.reason,
                    message=leak.message,
                    marker=leak.is_marker or None,
                )
                for leak in study.leaks
            ],
            "repeated_rows": study.twins,
            "notes": [*study.people.cohort.notes, *study.data.wording.notes],
            "skipped": self._skipped(),
            "outliers": study.outliers or None,
            "violations": self._violations(model) or None,
        }

    def _violations(self, model: Model) -> list[str]:
        training, preparation = self.study.development, model.fitted.preparation
        table = self._training([each.name for each in model.variables])
        names = [table.names[at] for at in preparation.variable]
        return training.outcome.violations(preparation.transform(table), names)

    def _wording(self, alpha: float | None) -> record.Wording:
        if isinstance(self.selector, GuidedSelector):
            trust = self.selector.trust_.to_dict(orient="index")
            return record.Wording(sentence=self.selector.wording_verdict(), trust=trust)
        if alpha is None:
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
