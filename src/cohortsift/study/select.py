"""One method, one model: select, fit, and estimate how it does on new people."""

from functools import cache, partial

from cohortsift.errors import InputError, listing
from cohortsift.models.classifiers import OWN_MODEL
from cohortsift.progress import Progress
from cohortsift.runs.findings import Findings
from cohortsift.selection.base import checked_k
from cohortsift.settings import DEFAULT_K, Settings
from cohortsift.study.conclude.conclusion import Conclusion
from cohortsift.study.conclude.results import Results
from cohortsift.study.conclude.stability import cores_for
from cohortsift.study.crossval.engine import AUTO_SIZES, Engine
from cohortsift.study.crossval.recipes import (
    Ranker,
    Recipe,
    Size,
    cheaper_models,
    check_method,
    reference_models,
    within_budget,
)
from cohortsift.study.crossval.runner import Checkpoints, Runner
from cohortsift.study.methods import GUIDED, method_named
from cohortsift.study.prepare.arguments import InMemory
from cohortsift.study.prepare.people.external import check_external, code_external
from cohortsift.study.prepare.people.rows import People
from cohortsift.study.prepare.plan import Plan
from cohortsift.study.prepare.study import Study

#: The smaller models that show how performance grows with the number of variables.
_SMALLER = (1, 2, 3, 5, 7, 10, 15, 20, 30, 40, 60, 100)
_FOR_COMPARE = ("preset", "methods", "sizes", "classifiers")


def prepare_select(
    settings: Settings, in_memory: InMemory, n_jobs: int, progress: Progress
) -> Study:
    given = [name for name in _FOR_COMPARE if getattr(settings, name)]
    if given := given + ['tuning = "flat"'] * (settings.tuning == "flat"):
        raise InputError(f"{listing(given, quote=False)}: only compare takes that. Run compare.")
    if len(in_memory.encoders or settings.encoder) > 1:
        raise InputError("select takes one --encoder. compare sets several against each other.")
    method = method_named(settings.method or GUIDED.name)
    k = settings.k or (DEFAULT_K if settings.budget is None else None)
    plan = Plan("select", (method,), (k,) if k else ())
    study = Study.prepare(settings, in_memory, plan, n_jobs, progress)
    check_method(method, study)
    return study


def run_select(
    study: Study, checkpoints: Checkpoints | None, progress: Progress, others: People | None
) -> Findings:
    """``others`` are the external rows. It is short, so it keeps no checkpoints."""
    external = None
    final, *smaller = _recipes(study)
    recipes = list(dict.fromkeys([final, *smaller, *reference_models(study, final).values()]))
    runner, folds = Runner(cores_for(study, final), progress), [study.final, *study.outer]
    engine = Engine(study.data, runner, True, study.workload.allows_resampling)

    progress.begin("Selecting")
    selector = cache(partial(engine.rank_here, recipes, study.final, final.ranker))
    if others is not None:
        selector()
        check_external(study, others, engine.picks(study.final, final))
        used = {column for each in recipes for column in engine.picks(study.final, each)}
        external = code_external(study, others, sorted(used))
    engine.rank(recipes, study.outer, "Selecting afresh in each fold", meanwhile=selector)
    results = Results(study, external, engine.fit(recipes, folds, external, "Cross-validating"))
    return Conclusion(engine, results, final, selector(), others).findings(progress)


def _recipes(study: Study) -> list[Recipe]:
    """The final model, and then the same with fewer variables or a smaller budget."""
    (method,), settings, places = study.plan.methods, study.settings, study.data.places
    encoder = next(iter(study.data.wording.encoders), None) if method.uses_wording else None
    ranker = Ranker(
        method, bool(settings.confounders), encoder, imputed=bool(study.data.n_imputations)
    )
    classifier = OWN_MODEL if method == GUIDED else study.data.ridge
    if not method.has_size:
        return [Recipe(ranker, "all", classifier)]
    size: Size = next(iter(study.plan.sizes), "all")
    beyond = min(max(AUTO_SIZES), places[-1]) + 1
    if isinstance(size, int):
        if size == DEFAULT_K:  # It means "up to", as a run's own study.toml spells it out.
            size = min(size, places.stop - 1)
        size = beyond = checked_k(size, places.stop - 1, places.start)
    if settings.budget is not None:
        final = within_budget(Recipe(ranker, size, classifier), settings.budget)
        return [final, *cheaper_models(study, final)]
    sizes = [each for each in _SMALLER if places.start <= each < beyond]
    return [Recipe(ranker, each, classifier) for each in [size, *sizes]]
