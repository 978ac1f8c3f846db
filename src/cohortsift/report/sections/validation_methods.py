"""The methods text of a validation."""

import math
from collections.abc import Callable, Iterator

from cohortsift.errors import counted, listing
from cohortsift.report.phrases import people
from cohortsift.report.sections import scales, validation
from cohortsift.report.sections.methods import Methods, unusable
from cohortsift.report.sections.published import as_published
from cohortsift.runs.record import Validation


class ValidationMethods(Methods):
    def _steps(self) -> list[Callable[[], Iterator[str]]]:
        return [self._data, self._judging, self._case_mix, self._updating]

    @property
    def _entry(self) -> Validation:
        assert self._record.validation
        return self._record.validation

    def _data(self) -> Iterator[str]:
        record, data = self._record, self._record.data
        if self._settings.simulated:
            yield "The data are simulated."
        formula, size = self._entry.origin.formula, record.model.n_variables
        parts = counted(size, "term" if formula else "variable")
        what = f"{record.model.classifier_description} with {parts}"
        yield f"We validated an existing model{'' if formula and formula.risk else f', {what}'}."
        if formula:
            yield from as_published(record, formula)
        yield from list(validation.history(record))[: len(self._entry.origin.history)]
        yield from validation.on_other_outcome(record)
        yield f"We applied it to {people(data)} ({record.in_words(data)}). {record.definition}"
        yield from scales.methods(self._run, self._cite)
        if lost := unusable(data):
            yield f"We excluded {' and '.join(lost)}."
        yield from self._mends()
        # Where many lack an input it is a caution, and no mend.
        yield from (
            c.statement for c in record.checks if (c.code, c.level) == ("lacks-input", "caution")
        )
        if self._has_missing():
            how = "took the average answer of the people that it learned from"
            if any(mean is not None for each in self._model.parts[:1] for mean in each.means):
                how = "was estimated from the person's other answers, by the model's own rule"
            yield f"A missing value {how}."
        if data.grouped_by:
            yield f"Rows that share {listing(data.grouped_by)} counted as one unit."
        if survey := record.design.survey:
            yield (
                "Every figure used the survey's weights. "
                * bool(self._settings.weight)
                + f"The design had {counted(survey.units, 'sampling unit')} in "
                f"{counted(survey.strata, 'stratum', 'strata')}."
            )

    def _judging(self) -> Iterator[str]:
        record, settings = self._record, self._settings
        yield "The model was judged as it was given, with nothing refitted."
        yield from filter(None, [record.kind.words.methods])
        yield self._on_design() + "." if record.design.survey else self._on_one_set()
        yield from self._on_risks()
        if record.design.prevalence:
            yield f"The figures were restated for a prevalence of {record.design.prevalence:g}."
        if self._has_net_benefit:
            yield f"Clinical usefulness was assessed by net benefit {self._cite('vickers')}."
        if settings.comparator:
            yield (
                f"We compared the model with {listing(settings.comparator, most=20)}, "
                "recalibrated on these people, by paired differences on the rows that had it."
            )
        yield from self._on_published()
        if record.stopping:
            yield "Its rule for stopping early was applied, in its order, to the answers given."
        if sites := record.sites:
            yield f"We judged the model as given at each of {sites.sites} sites."
            yield from self._on_pooling()
        if settings.subgroup:
            yield f"We assessed subgroups by {listing(settings.subgroup, most=20)}."
        if (precision := self._entry.precision).needed:
            source = self._cite("archer" if record.outcome.kind == "continuous" else "riley_2021")
            how = "published criteria for a validation"
            if not precision.by_formula:
                how = "the size at which its intervals would be as narrow as recommended"
            yield f"The sample's size was set against {how} {source}."

    def _case_mix(self) -> Iterator[str]:
        if self._record.outcome.kind == "continuous":
            if not math.isnan(self._entry.expected):
                yield "The R² expected from the case mix supposed the model's earlier error."
        else:
            yield (
                "A change of case mix was told from a change of effects by the model-based "
                f"concordance {self._cite('klaveren')}."
                + " Each pair was weighted by its chance of being comparable under the censoring."
                * self._record.kind.has_time
            )
        if "effects_here" in self._tables:
            yield "Each variable's effect was estimated again, as a multiple of the model's."

    def _updating(self) -> Iterator[str]:
        record, design, update = self._record, self._record.design, self._entry.update
        repeats = f", repeated {design.repeats} times" if design.repeats > 1 else ""
        if self._entry.recommended:
            tried = [
                validation.updated(record, each) for each in self._tables["results"]["update"][1:]
            ]
            yield (
                f"We tried updating the model's {', then its '.join(tried)} "
                f"{self._cite('steyerberg')}. "
                f"Each step's squared error was estimated by {design.folds}-fold cross-validation"
                f"{repeats}, and the smallest step within one standard error of the best was "
                f"taken as supported: {validation.named(record, self._entry.recommended).lower()}."
            )
            if "all" in set(self._tables["results"]["update"]):
                yield (
                    "The last step was a ridge regression towards the recalibrated coefficients, "
                    "with the penalty set by marginal likelihood."
                )
        if not update:
            return
        yield from validation.on_update(record)
        yield (
            f"The updated model's performance was estimated by {design.folds}-fold "
            f"cross-validation{repeats}, with the update redone within each fold."
        )
        yield self._on_intervals()
        if record.cutoff:
            yield (
                f"Its cut-off for a sensitivity of {record.cutoff.sensitivity:.0%} was set on the "
                "training rows, afresh in each fold."
            )
        if record.points:
            yield "Its points score was updated with it, afresh in each fold."
