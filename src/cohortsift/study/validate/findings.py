"""What a validation found, as a run folder holds it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cohortsift import checks
from cohortsift.appraisal.appraise import Appraisal, appraise
from cohortsift.appraisal.breakdown import Grouping
from cohortsift.appraisal.calibration import faults_of
from cohortsift.appraisal.case_mix import effects_here, expected_headline, spread_of
from cohortsift.appraisal.cutoffs import round_thresholds
from cohortsift.appraisal.entries import Figures
from cohortsift.appraisal.estimates import Tested
from cohortsift.appraisal.masking import Masking
from cohortsift.appraisal.points import Points, card_of, distance, points_entry
from cohortsift.appraisal.precision import precision_of
from cohortsift.appraisal.rivals import Comparator, Rival
from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, Sets, SurveyEntry
from cohortsift.appraisal.steps import NONE, steps_table
from cohortsift.appraisal.stopping import Stopping, appraise_stopping
from cohortsift.cohort import Cohort, FrameBlock, Table
from cohortsift.errors import counted
from cohortsift.models.coding import Coding
from cohortsift.models.saved import Model
from cohortsift.models.stopping import as_questions, can_stop
from cohortsift.models.updating import Update, changed
from cohortsift.progress import Progress
from cohortsift.readers.align import align
from cohortsift.runs import record
from cohortsift.runs.cautions import with_cautions
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS, MODEL_WITH_CONFOUNDERS
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import COMPARATOR, PICKS_AND_CONFOUNDERS, POINTS
from cohortsift.study.conclude.cohort_table import MOST_DESCRIBED, cohort_table
from cohortsift.study.conclude.effects import effects_of
from cohortsift.study.conclude.provenance import (
    counts_of,
    data_entry,
    inputs_of,
    outcome_entry,
    table_in_memory,
    versions,
)
from cohortsift.study.conclude.variants import score_table
from cohortsift.study.validate.derived import entries
from cohortsift.study.validate.prepare import Validating
from cohortsift.study.validate.trials import Trials

#: The names in ``comparisons`` of the models that go with the final one.
_BESIDE = {MODEL_IN_POINTS: POINTS, MODEL_WITH_CONFOUNDERS: PICKS_AND_CONFOUNDERS}


@dataclass(frozen=True)
class Validation:
    study: Validating

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self.study)

    def findings(self, progress: Progress) -> Findings:
        study, trials, step = self.study, self._trials, self.study.settings.update
        self._ask_if_its_own_people()
        progress.begin("Scoring, and cross-validating each update")
        models = dict(study.models)
        beside = {_BESIDE[n]: {EXTERNAL: trials.as_given(n)} for n in models if n in _BESIDE}
        tried, update = trials.every_step(), None
        tested = {EXTERNAL: tried[NONE]}
        if step:
            update = trials.update(step, trials.everyone)
            tested = {CROSS_VALIDATION: trials.cross_validated(step)} | tested
            models = {MODEL: self._as_learned_here(update.of(models[MODEL]))}
            if study.settings.points or POINTS in beside:
                card, in_folds = trials.points(step)
                models[MODEL_IN_POINTS] = self._as_learned_here(card)
                beside[POINTS] = {CROSS_VALIDATION: in_folds} | beside.get(POINTS, {})

        progress.begin("Working out the intervals")
        names = dict.fromkeys(study.settings.comparator)
        comparators = {data: [trials.comparator(name, data) for name in names] for data in tested}
        appraisal = _joined([self._appraised(data, tested, comparators[data]) for data in tested])
        for each in (comparator for own in comparators.values() for comparator in own):
            beside[COMPARATOR + each.name] = {
                **beside.get(COMPARATOR + each.name, {}),
                **each.alone,
            }
        steps = steps_table(tried) if len(tried) > 1 else pd.DataFrame()
        points, card_tables = self._points(models, beside.get(POINTS, {}), tested)
        tables = appraisal.tables | card_tables | self._tables(models[MODEL], steps, tried[NONE])

        stopped, stopping = self._stopping(models[MODEL], tested)
        score, score_file = self._score(models[MODEL])
        optional = {"stopping": stopped, "score": score}
        tables |= {name: each for name, each in optional.items() if each is not None}

        self._caution(appraisal)
        found = record.Record(
            command="validate",
            versions=versions(),
            seed=study.settings.seed,
            inputs=self._inputs,
            encoder=None,
            encoders=[],
            outcome=self._outcome_entry(),
            data=self._data,
            design=self._design(len(tried) > 1),
            model=self._model_entry(models[MODEL], list(tables["results"]["update"])),
            performance=self._performance(tested),
            comparisons={name: _figures(each) for name, each in beside.items()},
            wording=record.Wording(),
            leaks=[],
            checks=checks.so_far(),
            skipped=[],
            rivals=appraisal.rivals or None,
            points=points,
            derived=entries(study.given, study.people.derived, study.people.cohort, study.settings),
            sites=appraisal.sites,
            cutoff=appraisal.cutoff,
            stopping=stopping,
            score_file=score_file,
            score_sd=self._spread(models[MODEL]) if update else None,
            validation=self._entry(tried[NONE], update, steps),
        )
        picks = dict.fromkeys(tables["selected"]["variable"], np.nan)
        return Findings(with_cautions(found, picks), study.settings, tables, models)

    def _as_learned_here(self, model: Model) -> Model:
        """With this outcome, and a range that takes in any far-out values declared to be real."""
        table, variables = self._answers_to(model), []
        for at, each in enumerate(model.variables):
            if each.span and checks.is_as_is("out-of-range", each.name):
                here = Coding.of(each.variable, table, at, self.study.persons)
                ends = *each.span, *(here.span or ())
                each = each.model_copy(
                    update={"span": (min(ends), max(ends)), "typical": here.typical}
                )
            variables.append(each)
        return changed(model, case=self.study.definition.description, variables=variables)

    def _appraised(self, data: str, tested: Sets, comparators: list[Comparator]) -> Appraisal:
        study, own, persons = self.study, tested[data], self.study.persons.numbers
        column = study.people.cohort.column
        subgroups = [
            Grouping(name, data, each.members(column(name)), each.variable.wording, persons=persons)
            for each in study.appraising.subgroups
            for name in [each.variable.name]
        ]
        sites = None
        if data == EXTERNAL and study.settings.site:
            sites = Grouping(study.settings.site, data, study.sites, persons=persons)
        link, round_risks, earlier = own.folds[0].link, study.given.round_risks, study.given.run
        if data == CROSS_VALIDATION and study.settings.update:
            link = self._trials.update(study.settings.update, self._trials.everyone).link
            (pooled,) = own.pooled.folds
            if risks := pooled.outcome.risks(pooled):
                round_risks = sorted(
                    {*round_risks, *round_thresholds(float(risks.weights @ risks.y))}
                )
        return appraise(
            {data: own},
            min_count=study.settings.min_count,
            comparators=comparators,
            sites=sites,
            subgroups=subgroups,
            sensitivity=earlier.record.cutoff.sensitivity
            if earlier and earlier.record.cutoff
            else None,
            threshold=getattr(link, "threshold", None),
            recruited_apart=getattr(link, "recruited_apart", False) or study.recruited_apart,
            round_risks=round_risks,
            subject=f"The {'updated ' * (data == CROSS_VALIDATION)}model predicts",
            is_validation=True,
        )

    def _stopping(self, model: Model, tested: Sets) -> tuple[pd.DataFrame | None, Stopping | None]:
        """If the model's own run had a questionnaire that stops early, which keeps its order."""
        study, earlier = self.study, self.study.given.run
        if not (earlier and earlier.record.stopping and can_stop(model.fitted)):
            return None, None
        given, table, asked = study.models[MODEL], study.tables[MODEL], {}
        if step := study.settings.update:
            asked[CROSS_VALIDATION] = [
                (self._trials.update(step, fold.train).of(given).fitted, table.take(fold.test))
                for fold in study.folds
            ]
        asked[EXTERNAL] = [(given.fitted, table)]
        variables = {each.name: each.variable for each in model.asked}
        inputs = {name: [each] for name, each in variables.items()}
        inputs |= {name: [variables[e] for e in each.names] for name, each in model.derived.items()}
        questions = as_questions(inputs)
        order, min_count = earlier.record.stopping.steps, study.settings.min_count
        return appraise_stopping(model, tested, asked, questions, None, min_count, order)

    def _score(self, model: Model) -> tuple[pd.DataFrame | None, record.ScoreFile | None]:
        """PLINK's score file, on the alleles of the earlier one: the model still counts those."""
        run, here = self.study.given.run, self.study.people.cohort.variables
        if not (run and run.record.score_file and "score" in run.tables):
            return None, None
        variables = {}
        for name, counted_allele, other, *_ in run.tables["score"].to_numpy()[::-1]:
            if not (name in here and (site := here[name].site)):
                return None, None
            site = site._replace(id=name, counted=counted_allele, other=other)
            variables[name] = replace(here[name], site=site)
        table, entry = score_table(model, variables)
        return table, entry and entry.model_copy(update={"capped": run.record.score_file.capped})

    def _answers_to(self, model: Model) -> Table:
        table = self.study.tables[MODEL]
        return table.named([each.name for each in model.variables])

    def _points(
        self, models: Mapping[str, Model], in_points: Sets, tested: Sets
    ) -> tuple[Points | None, dict[str, pd.DataFrame]]:
        if not (model := models.get(MODEL_IN_POINTS)):
            return None, {}
        card = card_of(model, self._answers_to(model), self.study.persons)
        both = model, models[MODEL]
        within = distance(*both, list(map(self._answers_to, both))) if both[1].linear else None
        earlier = self.study.given.run
        if earlier and earlier.record.points and not self.study.settings.update:
            # The card speaks of the people that it was made from.
            within = earlier.record.points.within
            card.totals["rare"] = earlier.tables["totals"].get("rare", False)
        return points_entry(card, in_points, tested, within), card._asdict()

    def _tables(self, model: Model, steps: pd.DataFrame, given: Tested) -> dict[str, pd.DataFrame]:
        study, table = self.study, self.study.tables[MODEL]
        cohort = self._cohort_table
        missing = table.gaps().mean()
        masking = Masking.of(cohort, missing, study.persons.n_people, study.settings.min_count)
        derived = [k for k, each in model.derived.items() if masking.names.intersection(each.names)]
        masking = replace(masking, names=masking.names.union(derived))
        selected, effects = self._on_variables(model, masking, missing)
        here = effects_here(self._trials.updaters[MODEL], given)
        if len(here):
            here = selected[["variable", "wording"]].merge(here)
            exact, is_masked = here.filter(like="multiple"), here["variable"].isin(masking.names)
            here = here.assign(**exact.mask(is_masked, exact.round(1), axis=0))
        if steps.empty:
            steps = pd.DataFrame({"update": [study.settings.update or NONE]})
        left_out = pd.DataFrame({"variable": study.definition.columns, "reason": "the outcome"})
        tables = {
            "selected": selected,
            "results": steps.assign(model=steps.index + 1)[["model", *steps]],
            "cohort": cohort,
            "left_out": left_out,
        }
        earlier = study.given.cohort_table
        optional = {"earlier_cohort": earlier, "effects": effects, "effects_here": here}
        return tables | {k: each for k, each in optional.items() if each is not None and len(each)}

    @cached_property
    def _cohort_table(self) -> pd.DataFrame:
        """With the model's variables in its own coding, and summed up as its run summed them."""
        study, cohort, earlier = self.study, self.study.people.cohort, self.study.given.cohort_table
        codings = {each.name: each.variable for each in study.models[MODEL].asked}
        leading = [*(name for name in self._order if name in codings), *codings]
        summaries = {} if earlier is None else dict(earlier[["variable", "level"]][::-1].to_numpy())
        names = [*study.appraising.described, *study.settings.comparator]
        names += [name for name in summaries if name in cohort.variables][::-1]
        names = list(dict.fromkeys([*names, *list(dict.fromkeys(leading))[:MOST_DESCRIBED]]))
        asked = [codings[name] for name in names if name in codings]
        others = [cohort.variable(name) for name in names if name not in codings]
        others = [each for each in others if not each.fault]
        with checks.quietly():
            blocks = [FrameBlock(align(cohort, asked), asked)]
        blocks.append(FrameBlock(cohort.columns([each.name for each in others]), others))
        shown = Cohort(tuple(blocks))
        return cohort_table(
            shown,
            study.people.outcome.columns(),
            [name for name in names if name in shown.variables],
            study.settings.min_count,
            person_numbers=study.persons.numbers,
            summaries=summaries,
        )

    @cached_property
    def _order(self) -> list[str]:
        """The model's variables, as its run ranked them."""
        ranked = self.study.given.stored("selected")
        return list(ranked["variable"]) if len(ranked) else self.study.tables[MODEL].names

    def _on_variables(
        self, model: Model, masking: Masking, missing: pd.Series
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """selected.csv, and effects.csv for an updated model."""
        study, names, effects = self.study, self._order, None
        wording = {each.name: each.wording for each in model.variables}
        selected = pd.DataFrame({"rank": np.arange(1, len(names) + 1), "variable": names})
        selected["wording"] = [wording[name] for name in names]
        stored = study.given.stored("selected")
        directions = ["direction", "higher_risk_with"]
        if model.linear and (study.settings.update or stored.empty):
            rows = study.tables[MODEL], study.people.outcome
            found = effects_of(model, *rows, names, study.persons)
            effects, stored = found.points, found.summary.reindex(names)
            effects["share"] = masking.shares(effects["share"].astype(float), effects["variable"])
        selected[directions] = stored[directions].reset_index(drop=True)
        selected["missing"] = masking.shares(
            selected["variable"].map(missing), selected["variable"]
        )
        return selected, effects if study.settings.update else None

    def _ask_if_its_own_people(self) -> None:
        given, sha256 = self.study.given, self._inputs[0].sha256
        if given.learned_from(sha256, self._cohort_table, self._data.described or {}):
            seen = "All or nearly all of these people are those that the model learned from"
        elif shared := given.own_people_in(sha256):
            seen = (
                f"The model's own run found {counted(shared, 'row')} of this file to be people "
                "that it learned from"
            )
        else:
            return
        if self.study.settings.update:
            checks.stop(
                "same-people",
                f"{seen}, so no cross-validation here can test an update. Leave them out, or "
                "update the model as it was before it saw them.",
                as_is="To update it all the same",
            )
            checks.settle()
        checks.caution("same-people", f"{seen}, so its figures here are too good.")

    def _caution(self, appraisal: Appraisal) -> None:
        study, link = self.study, self.study.models[MODEL].link
        for each in study.given.lasting_checks:
            checks.report(each)
        has_no_risks = getattr(link, "recruited_apart", False) or study.recruited_apart
        if study.settings.update or not has_no_risks:
            for sentence in appraisal.miscalibration:
                checks.report(checks.Check("miscalibrated", "caution", sentence))

    @cached_property
    def _inputs(self) -> list[record.Input]:
        """The data come first."""
        study, given = self.study, self.study.given
        inputs = inputs_of(study.people.cohort.sources)
        if study.settings.data is None:
            inputs.insert(0, table_in_memory(study.tables[MODEL], study.people.outcome))
        name = f"{MODEL}.json of {given.name}" if given.run else given.name
        return [*inputs, record.Input(name=name, sha256=given.origin.sha256)]

    def _performance(self, tested: Sets) -> dict[str, Figures]:
        performance, metrics = _figures(tested), self.study.people.outcome.metrics
        key, earlier = metrics[0].key, self.study.given.run
        if earlier and f"train_{key}" in (results := earlier.tables["results"]):
            headline = performance[EXTERNAL][key]
            gap = headline.value - results[f"train_{key}"].iloc[earlier.record.model.number - 1]
            performance[EXTERNAL]["test_minus_train"] = headline.moved_to(gap)
        if (published := self.study.given.published) and not published.residual_sd:
            performance[EXTERNAL].pop("interval_coverage", None)  # These errors set the range.
        for figures in performance.values():
            figures.update({each.alias: figures[each.key] for each in metrics if each.alias})
        return performance

    def _spread(self, model: Model) -> float:
        study = self.study
        return spread_of(
            model.fitted.sums(study.tables[MODEL]), study.people.weights, study.persons
        )

    def _entry(
        self, given: Tested, update: Update | None, steps: pd.DataFrame
    ) -> record.Validation:
        study, origin = self.study, self.study.given.origin
        error = (
            origin.figures["rmse"].value if origin.figures and "rmse" in origin.figures else None
        )
        sums = self._trials.updaters[MODEL].sums
        return record.Validation(
            origin=origin,
            faults=list(faults_of(given)),
            score_sd=spread_of(sums, study.people.weights, study.persons),
            expected=expected_headline(given.folds[0], error),
            precision=precision_of(given, study.persons.n_people),
            recommended=steps["update"][steps["recommended"]].iloc[0] if len(steps) else None,
            update=None
            if update is None
            else record.Updated(
                step=update.step,
                slope=update.slope,
                shift=update.shift.tolist() if given.outcome.has_intercept else None,
                deviation=update.deviation,
            ),
        )

    def _outcome_entry(self) -> record.OutcomeEntry:
        study = self.study
        own = outcome_entry(study.people, study.definition, study.settings)
        if not study.given.run:
            return own
        earlier = study.given.run.record.outcome
        inherited = {
            "wording": own.wording or earlier.wording * (earlier.name == own.name),
            "time_unit": earlier.time_unit or own.time_unit,
            "unit": own.unit or earlier.unit,
        }
        return own.model_copy(update=inherited)

    @cached_property
    def _data(self) -> record.Data:
        people = self.study.people
        return data_entry(
            *(people, self.study.persons, self._trials.everyone),
            external=counts_of(people),
            left_out={},
            candidates=0,
            genotypes=0,
            without_wording=0,
            described={name: rows.sum() for name, rows in people.outcome.columns().items()},
        )

    def _design(self, has_folds: bool) -> record.Design:
        study, survey = self.study, self.study.people.survey
        return record.Design(
            tuning="nested",
            folds=study.settings.folds * has_folds,
            repeats=len(study.folds) // study.settings.folds * has_folds,
            inner_folds=0,
            selection_in_inner_folds=False,
            prevalence=study.settings.prevalence,
            survey=SurveyEntry.of(survey) if survey else None,
            intervals="influence",
        )

    def _model_entry(self, model: Model, steps: list[str]) -> record.ModelEntry:
        earlier, step = self.study.given.run, self.study.settings.update or NONE
        regression = f"a {self.study.people.outcome.words.regression}"
        return record.ModelEntry(
            number=steps.index(step) + 1,
            method="updated" if self.study.settings.update else "given",
            method_description="the given model's variables",
            treated=False,
            size=len(model.variables),
            n_variables=len(model.variables),
            alpha=None,
            classifier=model.classifier,
            classifier_description=earlier.record.model.classifier_description
            if earlier and not model.linear
            else regression,
            tuned={},
            saved=earlier.record.model.saved if earlier else True,
        )


def _figures(tested: Sets) -> dict[str, Figures]:
    return {data: dict(each.figures) for data, each in tested.items()}


def _joined(appraisals: list[Appraisal]) -> Appraisal:
    """The verdicts are on the first, which is of the model that the run keeps."""
    first, last = appraisals[0], appraisals[-1]
    names = dict.fromkeys(name for each in appraisals for name in each.tables)
    tables = {
        name: pd.concat([a.tables[name] for a in appraisals if name in a.tables], ignore_index=True)
        for name in names
    }
    rivals = list(map(_one_rival, zip(*(each.rivals for each in appraisals), strict=True)))
    earlier = [
        f"As given, {each[0].lower()}{each[1:]}" for each in last.at_sites if last is not first
    ]
    off = [*first.miscalibration, *earlier]
    return replace(first, rivals=rivals, sites=last.sites, tables=tables, miscalibration=off)


def _one_rival(by_set: Iterable[Rival]) -> Rival:
    first, *rest = by_set
    differences = {data: gap for each in (first, *rest) for data, gap in each.difference.items()}
    return first.model_copy(update={"difference": differences})
