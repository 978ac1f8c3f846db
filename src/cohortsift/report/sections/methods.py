"""The methods text, from what was really run."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from cohortsift.association.linkage import CLOSE
from cohortsift.association.regression import FIRTH, PROFILE, SCORE
from cohortsift.cohort import NO_ANSWER
from cohortsift.cohort.cohort import BLANK
from cohortsift.errors import counted, listing
from cohortsift.report.phrases import drew_on_wording, dropped, has_only_names, n_items, people
from cohortsift.report.sections import costs, imputation, missing, regression, scales, stopping
from cohortsift.report.sections.references import REFERENCES
from cohortsift.report.views import but_forced
from cohortsift.runs.files import MODEL
from cohortsift.runs.findings import Findings
from cohortsift.runs.record import Counts
from cohortsift.selection.guided.opinions import WORDING
from cohortsift.stats.sampling import MOST_REPLICATES
from cohortsift.study.methods import GUIDED, METHODS, NO_SELECTION, Criterion

_ADJUSTMENTS = {
    "balance": "weighting the classes to the same mix of {} of the confounders",
    "subsample": "drawing equally many rows of each class from each of {} of the confounders",
    "condition": "conditioning on {} of the confounders",
    "regress": "selecting on the residuals of a regression of the outcome on them",
}
#: By ``SavedTerm.ranks``.
_SHAPES = {
    True: "For skewness, we transformed {} towards normal ranks.",
    False: "We fitted a curve for {}, as a Bayes factor on the training rows favoured one over a "
    "straight line.",
    None: "The model has a curve, and no straight line, for {}.",
}
#: How many checks of one code are spelled out.
_MOST_ALIKE = 3


def unusable(counts: Counts) -> list[str]:
    """The other rows that were left out are told by their mends."""
    blank = {cause: count for cause, count in counts.lost.items() if cause == BLANK}
    return dropped(counts.model_copy(update={"rows_left_out": blank}))


class Methods:
    def __init__(self, run: Findings) -> None:
        self._record, self._settings, self._tables = run.record, run.settings, run.tables
        self._run, self._model = run, run.models[MODEL]
        self._has_net_benefit = (run.tables["curves"]["curve"] == "net_benefit").any()
        kept = run.record.model
        self._is_planned = kept.size == kept.n_variables == len(run.settings.force)
        #: In the order of their numbers.
        self.references: list[str] = []
        steps = [*self._steps(), self._software, self._cautions]
        self.paragraphs = [text for step in steps if (text := " ".join(step()))]
        self.text = "\n\n".join(self.paragraphs)

    def _steps(self) -> list[Callable[[], Iterator[str]]]:
        return [self._data, self._selection, self._fitting, self._associations, self._validation]

    def __str__(self) -> str:
        numbered = (f"[{number}] {each}\n" for number, each in enumerate(self.references, 1))
        return f"{self.text}\n\n{''.join(numbered)}"

    def _cite(self, key: str) -> str:
        if REFERENCES[key] not in self.references:
            self.references.append(REFERENCES[key])
        return f"[{self.references.index(REFERENCES[key]) + 1}]"

    def _data(self) -> Iterator[str]:
        data = self._record.data
        if self._settings.simulated:
            yield "The data are simulated."
        yield (
            f"We analysed {people(data)} ({self._record.in_words(data)}), with "
            f"{counted(data.candidates, 'candidate variable')}. {self._record.definition}"
        )
        if self._record.is_short_form:
            yield "The outcome's own items were candidates, so that a short form could be found."
        yield from scales.methods(self._run, self._cite)
        if lost := unusable(data):
            yield f"We excluded {' and '.join(lost)}."
        yield from self._mends()
        if data.grouped_by:
            yield f"Rows that share {listing(data.grouped_by)} stayed together in every split."
        if survey := self._record.design.survey:
            weighted = "Selection, fitting and every figure used the survey's weights. " * bool(
                self._settings.weight
            )
            yield (
                f"{weighted}The design had {counted(survey.units, 'sampling unit')} in "
                f"{counted(survey.strata, 'stratum', 'strata')}, and folds were made of whole "
                "units."
            )
        if data.hold_out:
            yield f"We held out {people(data.hold_out)} from selection and fitting."

    def _mends(self) -> Iterator[str]:
        """What was done to the data, and each question that the user answered with "as it is"."""
        by_code = defaultdict(list)
        for each in self._record.checks:
            # Earlier releases kept detection limits as a note.
            if each.level == "mended" or each.answered or each.code == "detection-limit":
                by_code[each.code, each.answered].append(each)
        for alike in by_code.values():
            yield from (each.statement for each in alike[:_MOST_ALIKE])
            if rest := alike[_MOST_ALIKE:]:
                names = listing(dict.fromkeys(c for each in rest for c in each.columns), most=20)
                yield f"The same holds for {names or counted(len(rest), 'more case')}."

    def _selection(self) -> Iterator[str]:
        record, model = self._record, self._record.model
        if grid := record.grid:
            tried = self._tables["results"][: grid.models]
            classifiers = (
                grid.classifiers.get(name, "the guided method's own model")
                for name in tried["classifier"].unique()
            )
            yield (
                f"We compared {counted(grid.models, 'model')}, combining selectors "
                f"({', '.join(self._settings.methods)}), numbers of variables "
                f"({', '.join(tried['size'].unique())}) and classifiers "
                f"({', '.join(classifiers)}), and kept the highest "
                f"cross-validated {record.headline.label} among "
                f"{counted(grid.contenders, 'eligible model')}."
            )
        method, how = METHODS[model.method], model.method_description
        if method == GUIDED and self._is_planned:
            how += f", which here only fitted them {self._cite('piironen')}"
        elif method == GUIDED and record.kept_all:
            how += f", which fits a shrunken model {self._cite('piironen')} and here left none out"
        elif method == GUIDED:
            how += (
                ", which fits a shrunken reference model and picks the few variables that best "
                f"reproduce its predictions, as in projection {self._cite('piironen')}"
            )
        elif isinstance(method, Criterion):
            how += f" {self._cite('brown')}"
        source = "with no selection" if method == NO_SELECTION else f"from {how}"
        size = counted(model.n_variables, "variable")
        if (items := n_items(self._model)) < model.n_variables:
            size += f" of {counted(items, 'item')}"
        yield f"The final model has {size}{', all named beforehand' * self._is_planned}, {source}."
        if record.outcome.learned_from_score:
            yield "It learned from the whole score that was cut to define cases."
        if model.size == "auto":
            yield "Their number was chosen in inner folds."
        if self._settings.force:
            free = ", with no shrinkage" * bool(self._model.linear and but_forced(self._run))
            yield f"We forced in {listing(self._settings.force, most=50)}{free}."
        yield from costs.methods(self._run)
        if drew_on_wording(record) and (encoder := record.encoder):
            what = "The method" if record.kept_all or self._is_planned else "Selection"
            text = "column name" if has_only_names(record) else "wording"
            revision = f" (revision {encoder.revision[:12]})" if encoder.revision else ""
            yield (
                f"{what} drew on the likeness of each variable's {text} to the outcome's, as "
                f"embedded by {encoder.name}{revision}."
            )
        if model.alpha is not None and record.wording.sentence:
            yield record.wording.sentence
        if self._settings.priors and set(record.wording.trust or ()) - {WORDING}:
            yield "It was also given prior scores for the variables."
        given = record.expectations
        if concepts := given.concepts if given else record.grid and record.grid.concepts:
            whose = "Its prior" if method == GUIDED else "In the comparison, the guided method"
            text = "column names" if has_only_names(record) else "wording"
            yield (
                f"{whose} drew on cohortsift's table of concepts (version {concepts.version}), "
                "which is model-labelled: a language model wrote it from general knowledge"
                f"{', and we edited it' * concepts.edited}. It gave expected correlations for "
                f"{counted(concepts.variables, 'variable')}, matched by their {text}, and these "
                "were followed as far as each fold's training rows bore them out."
            )
        if given and given.source:
            source = "from another cohort" if given.borrowed else "that we supplied"
            if given.dates:
                names = listing(given.models, quote=False) or "of unrecorded name"
                dates = " to ".join(dict.fromkeys([given.dates[0], given.dates[-1]]))
                source = f"that a language model ({names}; {dates}) gave from the codebook alone"
            yield (
                f"Its prior drew on expected correlations {source}, for "
                f"{counted(given.variables, 'variable')}, as far as each fold's training rows bore "
                "them out."
            )
        if given:
            yield "Performance without expectations is also reported."
        if model.treated and (confounders := record.confounders):
            how = _ADJUSTMENTS[confounders.adjust].format(
                counted(confounders.strata, "stratum", "strata")
            )
            yield f"Selection was adjusted for {listing(confounders.names, most=50)} by {how}."
        is_imputed = record.imputation and record.imputation.in_folds
        if isinstance(method, Criterion) and self._has_missing() and not is_imputed:
            how = "were filled in" if self._settings.impute else "counted as an answer of their own"
            yield f"In selection, missing values {how}."

    def _fitting(self) -> Iterator[str]:
        record, model = self._record, self._record.model
        tuned = ", ".join(f"{name} = {value}" for name, value in model.tuned.items())
        tuned = tuned and f" ({tuned}, tuned in {record.design.inner_folds} inner folds)"
        yield f"The model was {model.classifier_description}{tuned}."
        if record.data.competing:
            yield (
                f"Competing events were allowed for by Fine and Gray's method {self._cite('fine')}."
            )
        yield from self._shapes()
        yield from self._model.link.methods()
        yield from self._missing()
        if record.points:
            yield (
                "For the points score, each variable's effect in the linear model was averaged "
                "within bands with round cut-offs and rounded to whole points, afresh in each fold."
            )

    def _shapes(self) -> Iterator[str]:
        for ranks, how in _SHAPES.items():
            if names := [
                each.name
                for each in self._model.variables
                if any(term.x == "curve" and term.ranks is ranks for term in each.terms)
            ]:
                yield how.format(listing(names, most=10))

    def _has_missing(self) -> bool:
        """Whether anyone lacks a pick. Only the cohort table tells of those who trained nothing."""
        picks, cohort = self._tables["selected"], self._tables["cohort"]
        lacking = cohort.loc[cohort["level"] == NO_ANSWER, "variable"]
        return bool(picks["variable"].isin(lacking).any() or np.any(picks.get("missing", 0)))

    def _missing(self) -> Iterator[str]:
        model = self._model
        yield from filter(None, [missing.in_words(self._record)])
        estimated = [mean is not None for each in model.parts[:1] for mean in each.means]
        if self._has_missing() and any(estimated):
            yield (
                "In the model, missing values were estimated from the person's other answers, as "
                "the expected contribution to the score under a joint normal distribution that was "
                "learned from the training rows."
            )
            if not all(estimated):
                yield "A failed genotype call took the mean."
        elif self._has_missing():
            filling = "mean or mode" if self._settings.preparation == "warner" else "mean"
            yield f"In the model, missing values were filled with the training rows' {filling}."
        if names := [each.name for each in model.variables if each.unanswered_effects]:
            yield (
                f"Having no answer to {listing(names, most=20)} was itself a predictor, with a "
                "term of its own."
            )
        if model.uncertainty:
            yield (
                "Each person's 95% interval came from the model's information matrix, widened for "
                "selection, shrinkage and any skipped answers."
            )

    def _associations(self) -> Iterator[str]:
        if not (entry := self._record.associations):
            return
        table = self._tables["associations"]
        tests = set(table["test"]) | set(table["conditional_test"])
        yield (
            f"Each candidate's {'subdistribution ' * bool(self._record.data.competing)}"
            f"{entry.effect.replace('_', ' ')} was estimated in the training rows"
            + ", adjusted for the confounders" * bool(self._record.confounders)
            + ", with sandwich variances" * entry.allows_for_design
            + (
                "; Wald tests were used for the leaders and score tests for the rest"
                if SCORE in tests
                else ", with Wald tests"
            )
            + f", and p values were adjusted for the false discovery rate {self._cite('hochberg')}."
        )
        yield from regression.methods(self._run)
        yield from imputation.methods(self._run, self._cite)
        if {FIRTH, PROFILE} & {*tests, *self._tables.get("regression", table)["test"]}:
            yield f"Infinite estimates were replaced by Firth's {self._cite('firth')}."
        if (groups := self._tables.get("groups")) is None or not groups["pick"].duplicated().any():
            return
        has_signal = groups["probability"].notna().groupby(groups["pick"]).any()
        if has_signal.any():
            yield (
                "For a pick with a clear signal, the variables that could not be told from it were "
                f"found as a 95% credible set of a sum of single effects {self._cite('wang')}."
            )
        if not has_signal.all():
            yield (
                "A pick with no clear signal was grouped with the variables that had an r² of "
                f"{CLOSE:g} or more with it."
            )

    def _validation(self) -> Iterator[str]:
        record, design = self._record, self._record.design
        repeats = f", repeated {design.repeats} times" if design.repeats > 1 else ""
        folds = f"Performance was estimated by {design.folds}-fold cross-validation{repeats}"
        if design.tuning == "flat":
            yield f"{folds}; the same folds tuned the models, so that estimate is optimistic."
        else:
            steps = {
                "preparation": True,
                "selection": record.grid
                or not (record.model.method == NO_SELECTION.name or self._is_planned),
                "tuning": record.grid or record.model.tuned or record.model.method == GUIDED.name,
                "fitting": True,
            }
            redone = listing((step for step, ran in steps.items() if ran), quote=False)
            yield f"{folds}, with {redone} redone within each fold."
        yield self._on_intervals()
        if external := record.data.external:
            yield (
                f"We tested the model on external data: {people(external)}, "
                f"{record.in_words(external)}"
                + (
                    f", after excluding {' and '.join(lost)}."
                    if (lost := unusable(external))
                    else "."
                )
            )
        yield from filter(None, [record.kind.words.methods, record.kind.words.training])
        if (len(record.performance) > 1 or record.sites) and not design.survey:
            yield self._on_one_set()
        yield from self._appraisal()
        if record.grid:
            yield (
                f"The winner's {record.headline.label} was corrected for its selection by "
                f"bootstrapping the out-of-fold predictions {self._cite('tsamardinos')}."
            )
        if len(self._tables.get("significance", ())):
            yield (
                "Tests against the other models were adjusted for their number "
                f"{self._cite('benjamini')}."
            )
        if design.prevalence:
            yield f"Probabilities were restated for a prevalence of {design.prevalence:g}."
        if self._has_net_benefit:
            yield f"Clinical usefulness was assessed by net benefit {self._cite('vickers')}."
        if stability := record.stability:
            kind = "half-sample" if stability.half_samples else "bootstrap sample"
            kept = ", keeping the variables' coding," * bool(stability.kept_terms)
            yield (
                f"We repeated the selection in {counted(stability.resamples, kind)}{kept} to "
                f"measure its stability {self._cite('nogueira')}."
            )
        if votes := record.votes:
            yield (
                f"We counted how often information criteria put each variable in their top "
                f"{votes.k}, in {counted(votes.resamples, 'resample')}"
                f"{', before and after adjustment' * bool(record.confounders)}."
            )
        if decoys := record.false_discovery:
            yield (
                f"Picks were set against permuted decoys in {decoys.rounds} rounds, at an "
                f"estimated false discovery rate of {decoys.rate:g}."
            )
        if record.skipped:
            yield f"For the size of the data, we skipped {'; '.join(record.skipped)}."

    def _software(self) -> Iterator[str]:
        record = self._record
        versions = record.versions.items()
        ours, *others = (f"{name} {version}" for name, version in versions if self._used(name))
        yield f"We used {ours} ({', '.join(others)}), with random seed {record.seed}."

    def _cautions(self) -> Iterator[str]:
        told = self._record.all_cautions
        if told:
            yield f"The run gave {'these cautions' if told[1:] else 'one caution'}."
        yield from told

    def _on_one_set(self) -> str:
        record = self._record
        labels = (each.label for each in record.metrics.values() if each.variance)
        by_formula = [each.lower() if each[1:].islower() else each for each in labels]
        source = "infinitesimal jackknife"
        if record.kind.paired_test == "DeLong":
            clustered = ", as Obuchowski extends it to groups" * (
                record.data.people < record.data.rows
            )
            source = f"delta method (for the AUROC, DeLong's {self._cite('delong')}{clustered})"
        return (
            f"On a single test set, the intervals of {listing(by_formula, quote=False)} came "
            f"from the {source}, on the logit scale for shares and the log scale for ratios, "
            "and the others from the bootstrap."
        )

    def _on_design(self) -> str:
        assert self._record.design.survey
        jackknifed = self._record.design.survey.units <= MOST_REPLICATES
        source = "the stratified jackknife" if jackknifed else "Rao and Wu's bootstrap"
        return f"All intervals are design-based, from {source} over the sampling units"

    def _on_intervals(self) -> str:
        record = self._record
        if not record.design.intervals:
            return (
                "Its 95% intervals allow for the folds' shared training rows "
                f"{self._cite('nadeau')}."
            )
        if record.design.survey:
            source = self._on_design()
        else:
            source = (
                "Its 95% intervals came from the influence function of "
                f"{record.headline.definite} {self._cite('ledell')}, and for other measures from "
                "their variance within the folds"
            )
        return (
            f"{source}. In cross-validation they are for the final model's performance in new "
            "people, and the variance was raised by up to twofold, by how much the folds' models "
            "differed, because each person also helped to train the other folds' models."
        )

    def _on_risks(self) -> Iterator[str]:
        if "calibration" in self._tables:
            yield (
                "Calibration was assessed by the ratio of observed to expected, the intercept and "
                "slope, and a restricted cubic spline."
            )
        if "cutoffs" in self._tables:
            yield (
                "At cut-offs, shares have Wilson's interval, and likelihood ratios one on the log "
                "scale."
            )

    def _on_published(self) -> Iterator[str]:
        if published := [each.name for each in self._record.rivals or () if each.published]:
            yield f"We also judged {listing(published, most=20)} as published, with no refitting."

    def _on_pooling(self) -> Iterator[str]:
        if (sites := self._record.sites) and any(each.sites > 1 for each in sites.summary.values()):
            yield (
                "The sites' figures were pooled by restricted maximum likelihood with random "
                f"effects and a Hartung-Knapp interval {self._cite('hartung')}."
            )

    def _appraisal(self) -> Iterator[str]:
        record, settings = self._record, self._settings
        yield from self._on_risks()
        if cutoff := record.cutoff:
            yield (
                f"The cut-off for a sensitivity of {cutoff.sensitivity:.0%} was set on predictions "
                "from inner folds of the training rows, afresh in each fold."
            )
        yield from stopping.methods(record)
        if settings.comparator:
            yield (
                f"We compared the model with {listing(settings.comparator, most=20)}, "
                "recalibrated on the training rows, by paired differences on the rows that had "
                "the score."
            )
        yield from self._on_published()
        if sites := record.sites:
            yield f"We left out each of {sites.sites} sites in turn, and built the model afresh."
            yield from self._on_pooling()
        if settings.subgroup:
            yield (
                "Out-of-fold predictions were pooled to assess subgroups by "
                f"{listing(settings.subgroup, most=20)}."
            )
        yield from scales.short_form_methods(self._run)
        if record.sample_size:
            yield f"The sample's size was set against Riley's criteria {self._cite('riley')}."

    def _used(self, library: str) -> bool:
        """run.json has the versions of all that were installed."""
        settings = self._settings
        if library.startswith("xgboost"):
            return "xgboost" in (settings.method, *settings.methods, *settings.classifiers)
        if library == "scikit-survival":
            return any(name.startswith("survival-") for name in settings.classifiers)
        if library == "sentence-transformers":
            return bool(settings.encoder)
        return library != "onnxruntime" or bool(self._record.encoders)
