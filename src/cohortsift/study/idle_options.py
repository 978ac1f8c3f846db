"""Options that were given, and do nothing in this study. Those that contradict it are refused."""

from collections.abc import Iterator

from cohortsift import checks
from cohortsift.cohort import Kind
from cohortsift.readers.formats.redcap.timeline import EVENT
from cohortsift.readers.formats.tables import EXCEL, R_DATA
from cohortsift.settings import COMPARE, DEFAULT_K, DerivedOutcome, flag_of
from cohortsift.study.crossval.recipes import PRESETS
from cohortsift.study.methods import GUIDED, NO_SELECTION, Criterion, Scoring, Vote
from cohortsift.study.prepare import Study


def note_idle_options(study: Study) -> None:
    settings = study.settings
    # A run's own study.toml spells these out, though nobody chose them.
    filled_in = {"k": DEFAULT_K, **PRESETS[settings.preset]}
    for names, is_used, reason in (*_of_the_method(study), *_of_the_data(study)):
        for name in () if is_used else names.split():
            default = COMPARE[name].default
            if getattr(settings, name) not in (default, filled_in.get(name, default)):
                checks.warn("idle-option", f"{flag_of(name)} does nothing in this study: {reason}.")


def _of_the_method(study: Study) -> Iterator[tuple[str, object, str]]:
    """Some options, whether anything reads them, and what to say if not."""
    settings, methods = study.settings, study.plan.methods
    criteria = [each for each in methods if isinstance(each, Criterion)]
    # With confounders, the report has all the criteria's votes, whichever method picks.
    votes = (settings.confounders and settings.n_bootstraps) or any(
        isinstance(each, Vote) for each in methods
    )
    has_mifs = any(each.criterion == "mifs" for each in criteria)
    has_threshold = any(isinstance(each, Scoring) and each.rule == "threshold" for each in methods)
    yield (
        "impute bins correct_bias",
        criteria or votes,
        "it is for information criteria such as jmi",
    )
    yield "beta", has_mifs or votes, "it is for the mifs criterion"
    yield "deviations", has_threshold, "it is for a threshold rule, such as threshold:f"
    yield "alpha", any(each.blended for each in methods), "it is for a method with +wording"
    yield "priors", GUIDED in methods, "it is for the guided method"
    yield "k sizes", any(each.has_size for each in methods), "the method sets its own number"
    yield "fdr", methods != (NO_SELECTION,), "every variable is kept"
    yield "adjust", settings.confounders, "there is no confounder"
    yield "half_samples", settings.n_bootstraps, "there are no bootstraps"
    yield "folds repeats", study.outer, "flat tuning has only its inner folds"
    yield "encoder glossary", study.data.wording.encoders, "no wording is read"
    has_own_case = isinstance(settings.outcome, DerivedOutcome) and settings.outcome.case
    yield "case", not has_own_case, "the outcome's own table says who is a case"


def _of_the_data(study: Study) -> Iterator[tuple[str, object, str]]:
    settings, cohort = study.settings, study.people.cohort
    suffixes = {each.suffix.lower() for each in cohort.sources}
    has_genotypes = any(each.kind is Kind.GENOTYPE for each in cohort.variables.values())
    has_external = settings.external or study.in_memory.external is not None
    for_genotypes = "hla_fields carriers min_frequency min_call_rate min_quality"
    yield for_genotypes, has_genotypes, "the data have no genotypes"
    yield "same_strand", has_genotypes and has_external, "it is for genotypes in external data"
    yield "imputations", study.imputing, "no candidate or confounder has a missing value"
    yield "sheet", suffixes & {*EXCEL.suffixes, *R_DATA.suffixes}, "it is for workbooks and R files"
    yield "catalog", ".sas7bdat" in suffixes, "it is for a .sas7bdat file"
    yield "events", EVENT in cohort.variables, "the data have no REDCap events"
