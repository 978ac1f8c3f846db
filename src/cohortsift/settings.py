"""Every option, declared once.

The command line, ``help()``, study.toml and the manual's reference are built from these fields.
Nothing heavy is imported here, so that --help is quick.
"""

import inspect
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    StrictStr,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from cohortsift.errors import InputError, listing, near_names

DEFAULT_K, DEFAULT_BOOTSTRAPS = 20, 100
#: The panel of the options that most studies need, which are all that plain --help shows.
COMMON = "Options"
NO_DATA = 'Name the data file, or give a --study file that has `data = "..."`.'
_LONGEST_LINE = 100
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    #: The heading in --help-all; None for an option that the command line lacks.
    panel: str | None
    help: str
    metavar: str = ""
    #: If it is not the name with hyphens.
    flag: str = ""
    #: What ``help()`` says, where Python takes more or a flag turns the setting off.
    in_python: str = ""
    #: ``options_of`` takes these two from the field.
    annotation: Any = None
    default: Any = None

    @property
    def is_repeatable(self) -> bool:
        return get_origin(self.annotation) is tuple

    @property
    def value_type(self) -> type:
        """What one value is parsed as on the command line."""
        found = _types_in(self.annotation)
        return found.pop() if len(found) == 1 and found <= {bool, int, float, Path} else str


def _types_in(annotation: Any) -> set[Any]:
    parts = get_args(annotation)[: 1 if get_origin(annotation) is Annotated else None]
    return set().union(*map(_types_in, parts)) - {type(None), ...} if parts else {annotation}


def _several(given: Any) -> Any:
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _is_table(given: Any) -> bool:
    return hasattr(given, "columns")


def _check(holds: Callable[[Any], bool], advice: str) -> AfterValidator:
    def checked(value: Any) -> Any:
        if not holds(value):
            raise ValueError(advice)
        return value

    return AfterValidator(checked)


def _up_to(most: float) -> AfterValidator:
    return _check(lambda x: 0 <= x <= most, f"give a share from 0 to {most}, such as 0.05 for 5%")


Strings = Annotated[tuple[str, ...], BeforeValidator(_several)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(lambda x: [x] if _is_table(x) else _several(x))]
Answers = Annotated[tuple[str, ...], BeforeValidator(lambda given: [*map(str, _several(given))])]
Time = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Times = Annotated[tuple[Time, ...], BeforeValidator(_several)]
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Parts = Annotated[int, Field(ge=2)]
Weight = Annotated[float, Field(ge=0)]
Size = Count | Literal["auto"]
Sizes = Annotated[tuple[Size, ...], BeforeValidator(_several)]

_common, _no_flag = partial(Option, COMMON), partial(Option, None)
_reading, _visits = partial(Option, "Reading the data"), partial(Option, "Several rows a person")
_genes, _outcome = partial(Option, "Genotypes"), partial(Option, "Other kinds of outcome")
_study, _survey = partial(Option, "The study"), partial(Option, "A sample survey")
_method, _wording = partial(Option, "Selection"), partial(Option, "Wording")
_trust, _testing = partial(Option, "Confounders and stability"), partial(Option, "Validation")
_grid, _records = partial(Option, "The grid"), partial(Option, "Long tables of records")


class _Options(
    BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
):
    @classmethod
    def of(cls, **given: Any) -> Self:
        """Check a user's keywords, where None stands for "not given"."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise _explained(error, options_of(cls)) from None


class GenotypeOptions(_Options, frozen=True):
    """No filter is on by default. A variant that fails one is set aside, and keeps its calls."""

    #: None reads typing tables at two fields, and marker files as they come.
    hla_fields: Annotated[
        int | None,
        _check({None, 1, 2}.__contains__, "give 1 for alleles such as B*27, or 2 for B*27:05"),
        _genes("HLA fields: 1 (2-digit) or 2 (4-digit).", "1|2"),
    ] = None
    carriers: Annotated[bool, _genes("HLA alleles as carrier status, not counts.")] = False
    min_frequency: Annotated[float, _up_to(0.5), _genes("Leave out rarer alleles.", "SHARE")] = 0
    min_call_rate: Annotated[
        float, _up_to(1), _genes("Leave out variants called less often.", "SHARE")
    ] = 0
    min_quality: Annotated[
        float, _up_to(1), _genes("Leave out variants imputed less well.", "R2")
    ] = 0
    region: Annotated[Strings, _genes("Read only the variants here.", "CHR:FROM-TO")] = ()
    same_strand: Annotated[bool, _genes("Trust the letters of A/T and C/G in new data.")] = False
    genotype_columns: Annotated[
        Strings, _genes("Exactly these columns of a table hold genotypes, or 'none'.", "PATTERN")
    ] = ()


class Correction(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    """What the user says of a column. It outranks the codebook, whose headers these are."""

    type: Literal["binary", "ordinal", "nominal", "numeric", "id", "date", "text"] | None = None
    text: str | None = None
    cost: str | None = None
    panel: str | None = None


class ReadOptions(GenotypeOptions, frozen=True):
    """The keywords of ``read_cohort``."""

    codebook: Annotated[
        Path | None,
        _common(
            "The questions' wording and choices.",
            "FILE",
            in_python="The wording and choices: a table, a REDCap dictionary or an XLSForm.",
        ),
    ] = None
    as_is: Annotated[
        Strings, _common("Answer a stop: the data are right as they are.", "CODE[:COLUMN]")
    ] = ()
    join: Annotated[Paths, _reading("Add the columns of another file, by id.", "FILE")] = ()
    ids: Annotated[Strings, _reading("A column that identifies people.", "COLUMN", "--id")] = ()
    missing: Annotated[
        Strings,
        _reading(
            'A code that means no answer. For some columns: "DPQ*=7,9", or a limit, "pH>8".', "CODE"
        ),
    ] = ()
    accept_missing_codes: Annotated[
        bool, _reading("Count as no answer every code that is suspected, such as 99.")
    ] = False
    encoding: Annotated[str | None, _reading("Of text that is not UTF-8: cp1252.", "NAME")] = None
    decimal: Annotated[
        Literal[".", ","] | None, _reading("The decimal mark, '.' or ',', if in doubt.", "MARK")
    ] = None
    sheet: Annotated[str | None, _reading("The workbook's sheet or the R object.", "NAME")] = None
    catalog: Annotated[Path | None, _reading("SAS's value labels (.sas7bcat).", "FILE")] = None
    transpose: Annotated[bool, _reading("The table has a row a gene, a column a sample.")] = False
    recode: Annotated[
        Strings,
        _reading(
            'Match new data to the model: an answer, "sex:2=0", or a column, "Gender=sex".',
            "[COLUMN:]HERE=MODEL",
        ),
    ] = ()
    corrections: Annotated[
        dict[str, Correction], _no_flag("By column: a type, text, cost or panel that is right.")
    ] = {}

    events: Annotated[Path | None, _visits("REDCap's list of events, in order.", "FILE")] = None
    predictor_event: Annotated[Strings, _visits("A REDCap event with predictors.", "EVENT")] = ()
    outcome_event: Annotated[Strings, _visits("The REDCap event with the outcome.", "EVENT")] = ()
    responses: Annotated[
        Literal["first", "last", "keep"] | None,
        _visits(
            "Merge a person's rows, taking each question's first or last answer; "
            "or keep the rows, grouped by person.",
            "first|last|keep",
        ),
    ] = None

    records: Annotated[Paths, _records("A table with a row a result or diagnosis.", "FILE")] = ()
    index_date: Annotated[
        str | None,
        _records("Each person's moment of prediction: no later record is used.", "COLUMN"),
    ] = None
    look_back: Annotated[Time | None, _records("Use only so many days before it.", "DAYS")] = None
    record_columns: Annotated[
        Strings,
        _records(
            "The records' person, item, value, unit or time, if it is not plain: item=Analyte.",
            "ROLE=COLUMN",
            "--record-column",
        ),
    ] = ()


def _rising(ends: tuple[float, ...] | None) -> bool:
    return ends is None or (len(ends) == 2 and ends[0] < ends[1])


def _with_underscores(table: Any) -> Any:
    is_table = isinstance(table, Mapping)
    return {str(k).replace("-", "_"): v for k, v in table.items()} if is_table else table


#: The least and the most that an item can score.
Range = Annotated[
    Annotated[tuple[FiniteFloat, ...], BeforeValidator(_several)] | None,
    _check(_rising, "give an item's lowest and highest score, such as [1, 4]"),
]


class Scale(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    """A total of items, each given by name or by pattern."""

    items: Annotated[Strings, _check(bool, "name the items")]
    #: Those that are worded the other way round.
    reverse: Strings = ()
    range: Range = None
    #: With this share of the items answered, the total is prorated.
    min_answered: Annotated[
        float, _check(lambda x: 0 < x <= 1, "give a share of the items, such as 0.8")
    ] = 1


class Deriving(_Options, frozen=True):
    """The columns that a study makes for itself."""

    scales: Annotated[
        dict[str, Annotated[Scale, BeforeValidator(_with_underscores)]],
        _no_flag("Totals to score, by name: items, and any reverse, range and min_answered."),
    ] = {}
    derive: Annotated[
        dict[str, StrictStr], _no_flag('Columns to work out, by name: "weight / height ** 2".')
    ] = {}


class DerivedOutcome(BaseModel, extra="forbid", frozen=True):
    """An outcome made of several questions, each given by name or by pattern."""

    name: str = "outcome"
    sum: Strings = ()
    any: Strings = ()
    all: Strings = ()
    #: Applies to the sum, or to each question. The study's own ``case`` serves if this is empty.
    case: Answers = ()
    #: The items of a sum that are worded the other way round.
    reverse: Strings = ()
    range: Range = None

    def model_post_init(self, _: Any, /) -> None:
        if [bool(self.sum), bool(self.any), bool(self.all)].count(True) != 1:
            raise ValueError("give the questions under exactly one of sum, any and all")
        if (self.reverse or self.range) and not self.sum:
            raise ValueError("reverse and range are for the items of a sum")

    @property
    def scale(self) -> Scale:
        return Scale(items=self.sum, reverse=self.reverse, range=self.range)


class Question(_Options, frozen=True):
    """What is to be predicted, from what, and in whom."""

    data: Annotated[Path | None, _no_flag("The cohort's file, in place of ``cohort``.")] = None
    outcome: Annotated[str | DerivedOutcome, _common("The column to predict.", "COLUMN")]
    case: Annotated[Answers, _common('A case\'s answer, or a threshold: ">=4".', "VALUE")] = ()
    time: Annotated[Strings, _common("Follow-up time; twice for two dates.", "COLUMN")] = ()
    kind: Annotated[
        Literal["binary", "classes", "continuous", "ordinal", "survival"] | None,
        _outcome("binary, classes, continuous, ordinal or survival, if it is not plain.", "KIND"),
    ] = None
    last_seen: Annotated[
        str | None, _outcome("Where follow-up ends for those whose --time is blank.", "COLUMN")
    ] = None
    horizon: Annotated[Times, _outcome("The time that risks are for. Repeatable.", "T")] = ()
    competing: Annotated[
        Answers, _outcome("An answer, or a yes/no column, for an event that prevents it.", "VALUE")
    ] = ()
    exclude: Annotated[Strings, _common('Never pick these columns: "PHQ*".', "PATTERN")] = ()
    include: Annotated[Strings, _study("Bring back columns that were set aside.", "PATTERN")] = ()
    group: Annotated[
        str | None, _study("Rows that share this, such as a family, are never split.", "COLUMN")
    ] = None
    min_count: Annotated[Count, _study("In the report, hide counts below this.", "N")] = 5
    outcome_text: Annotated[Strings, _wording("The outcome in words.", "TEXT")] = ()
    weight: Annotated[str | None, _survey("How many people each row stands for.", "COLUMN")] = None
    stratum: Annotated[str | None, _survey("The design's strata.", "COLUMN")] = None
    psu: Annotated[str | None, _survey("Its primary sampling units.", "COLUMN")] = None

    @property
    def design_columns(self) -> dict[str, str]:
        """Each with its role."""
        roles = {self.weight: "the weight", self.stratum: "the stratum", self.psu: "the PSU"}
        return {name: role for name, role in roles.items() if name}


class Analysis(_Options, frozen=True):
    """How the variables are picked, and how the model is tested."""

    k: Annotated[Size | None, _common(f"How many to keep ({DEFAULT_K}), or auto.", "N", "-k")] = (
        None
    )
    budget: Annotated[
        Annotated[float, Field(ge=0, allow_inf_nan=False)] | None,
        _method("Keep the best set that costs at most this, by the codebook's costs.", "X"),
    ] = None
    method: Annotated[
        str | None,
        _method(
            "guided (default), jmi or another criterion, vote, vote:jmi, top:r, mrmr:wording, "
            "threshold:f, jmi+wording, lasso, ...",
            "NAME",
        ),
    ] = None
    force: Annotated[Strings, _method("Always keep this variable.", "COLUMN")] = ()
    imputations: Annotated[
        Parts | None, _study("Impute missing values this often, and pool the tables: 10.", "N")
    ] = None
    linear: Annotated[bool, _method("Straight lines only: no curves, and no ranks.")] = False
    whole_score: Annotated[bool, _no_flag("guided learns from the score that is cut.")] = True
    points: Annotated[bool, _method("Also make a score that can be added up on paper.")] = False
    beta: Annotated[Weight, _method("MIFS's weight on redundancy.", "X")] = 1.0
    deviations: Annotated[float, _method("The threshold rule's mean + C × SD.", "C")] = 1.0
    bins: Annotated[Parts | None, _method("The criteria's bins for a number (5).", "N")] = None
    impute: Annotated[bool, _method("The information criteria fill in missing answers.")] = False
    correct_bias: Annotated[
        bool,
        _method(
            "The criteria use the plain estimate.",
            flag="--no-bias-correction",
            in_python="The criteria subtract their small-sample bias.",
        ),
    ] = True
    priors: Annotated[
        Path | None, _method("For guided: variable names, then columns of your own scores.", "FILE")
    ] = None
    expected: Annotated[
        Path | None,
        _method(
            "Expected correlations, from ask or an earlier run; none for no built-in ones.",
            "FILE",
            in_python='Expected correlations: a file, mapping, Series or DataFrame; or "none".',
        ),
    ] = None
    concepts: Annotated[
        bool, _no_flag("Draw expectations from the built-in table of concepts, too.")
    ] = True

    wording: Annotated[
        bool, _wording("Use no text model.", flag="--no-wording", in_python="Use a text model.")
    ] = True
    encoder: Annotated[
        Strings,
        _wording("The text model.", "NAME_OR_FOLDER", in_python="A text model, or a function."),
    ] = ()
    glossary: Annotated[Path | None, _wording("What abbreviations stand for.", "FILE")] = None
    alpha: Annotated[Weight | None, _wording("The weight in +wording (tuned).", "X")] = None

    confounders: Annotated[Strings, _trust("Adjust for this.", "COLUMN", "--confounder")] = ()
    adjust: Annotated[
        Literal["balance", "subsample", "condition"],
        _trust("balance, subsample or condition.", "HOW"),
    ] = "balance"
    bootstraps: Annotated[
        Annotated[int, Field(ge=0)] | None,
        _trust(f"Resamples, to show how often each pick recurs ({DEFAULT_BOOTSTRAPS}).", "N"),
    ] = None
    half_samples: Annotated[bool, _trust("Resample halves, not bootstraps.")] = False
    fdr: Annotated[
        Share | None, _trust("Mark the picks that pass this false discovery rate: 0.1.", "RATE")
    ] = None

    folds: Annotated[Parts, _testing("Folds of the cross-validation.", "N")] = 5
    repeats: Annotated[Count | None, _testing("Repeats (3 on a small table, else 1).", "N")] = None
    inner_folds: Annotated[Parts, _no_flag("Folds within each of those, for tuning.")] = 5
    preparation: Annotated[
        Literal["standard", "warner"], _no_flag("warner is the survey preset's scaling.")
    ] = "standard"
    hold_out: Annotated[
        float, Field(ge=0, lt=1), _testing("Keep this share for a final test.", "SHARE")
    ] = 0
    external: Annotated[
        Path | None,
        _testing("Another cohort to test on.", "DATA", in_python="A file or cohort to test on."),
    ] = None
    external_codebook: Annotated[Path | None, _testing("Its codebook.", "FILE")] = None
    external_join: Annotated[Paths, _testing("A file to join to it.", "FILE")] = ()
    external_records: Annotated[Paths, _testing("A long table of its records.", "FILE")] = ()
    prevalence: Annotated[Share | None, _testing("The population's case share.", "SHARE")] = None
    site: Annotated[str | None, _testing("Also test on each site, left out.", "COLUMN")] = None
    subgroup: Annotated[Strings, _testing("Give the figures for each answer.", "COLUMN")] = ()
    comparator: Annotated[Strings, _testing("An existing score to compare with.", "COLUMN")] = ()
    sensitivity: Annotated[
        Share | None, _testing("Set the cut-off to find this share of cases: 0.9.", "SHARE")
    ] = None
    describe: Annotated[
        Strings, _study("For the cohort table, in place of age and sex.", "COLUMN")
    ] = ()
    simulated: Annotated[bool, _no_flag("The report says that the people do not exist.")] = False
    seed: Annotated[int, Field(ge=0, lt=2**32), _study("Fixes every random choice (0).", "N")] = 0

    @property
    def n_bootstraps(self) -> int:
        return DEFAULT_BOOTSTRAPS if self.bootstraps is None else self.bootstraps


class Grid(_Options, frozen=True):
    """What ``compare`` tries. ``method`` and ``k`` join its methods and sizes."""

    methods: Annotated[Strings, _common("A method to try.", "NAME", "--method")] = ()
    sizes: Annotated[Sizes, _common("A number of variables to try.", "N", "--size")] = ()
    classifiers: Annotated[Strings, _common("A classifier to try.", "NAME", "--classifier")] = ()
    preset: Annotated[
        Literal["hla", "survey"] | None, _grid("A published design: hla or survey.", "NAME")
    ] = None
    tuning: Annotated[
        Literal["nested", "flat"], _no_flag("With flat, the same folds tune and score.")
    ] = "nested"
    save_neighbours: Annotated[bool, _grid("Save a winner that holds patients' rows.")] = False


class RunOptions(_Options, frozen=True):
    """Where and how a study runs. They change no result, so a run's study.toml leaves them out."""

    out: Annotated[Path | None, _common("The folder to write the run to.", "DIR")] = None
    study: Annotated[Path | None, _study("Take settings from a study.toml.", "FILE")] = None
    jobs: Annotated[
        int | None,
        _check(lambda jobs: jobs != 0, "give a number of cores, or -1 for all"),
        _study("How many cores to use (all).", "N"),
    ] = None
    write_balanced: Annotated[Path | None, _trust("Save the balanced rows.", "FILE")] = None
    scheduler: Annotated[str | None, _grid("Run on this Dask cluster.", "ADDRESS")] = None


class Settings(Grid, Analysis, ReadOptions, Deriving, Question, frozen=True):
    """Everything that decides a study's result: the content of study.toml."""

    @model_validator(mode="before")
    @classmethod
    def _without_expectations(cls, given: dict[str, Any]) -> dict[str, Any]:
        is_off = _is_none(given.get("expected"))
        return given | {"expected": None, "concepts": False} if is_off else given

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in READING})

    @property
    def input_files(self) -> list[Path]:
        return [path for name, each in self if name in PATHS and each for path in _several(each)]

    def as_toml(self) -> str:
        """Every setting, defaults too, so that the file means the same when a default changes."""
        values = _with_paths_from(Path.cwd(), self.model_dump(mode="json", exclude_none=True))
        return tomli_w.dumps(
            {name: value for name, value in values.items() if value not in ([], {})}
        )

    def without_paths(self) -> dict[str, Any]:
        """The settings that run.json records."""
        values = tomllib.loads(self.as_toml())
        return {name: value for name, value in values.items() if name not in PATHS}


class ValidationSettings(Settings, frozen=True):
    """Those of ``validate``, which has no use for the options that pick variables."""

    model: Annotated[Path | None, _no_flag("The model's folder, in place of the argument.")] = None
    update: Annotated[
        Literal["intercept", "slope", "all"] | None,
        _common("Refit the intercept, the slope too, or all the coefficients.", "STEP"),
    ] = None

    @classmethod
    def of(cls, **given: Any) -> Self:
        if idle := [name for name in given if name in COMPARE and name not in VALIDATE]:
            raise InputError(f'"{idle[0]}" is for developing a model. validate does not take it.')
        return super().of(**given)

    def as_toml(self) -> str:
        values = tomllib.loads(super().as_toml())
        return tomli_w.dumps({name: values[name] for name in values if name in VALIDATE})


def options_of(*models: type[BaseModel]) -> dict[str, Option]:
    """By name, each completed with what its field says."""
    options = {}
    for name, field in (each for model in models for each in model.model_fields.items()):
        [option] = (each for each in field.metadata if isinstance(each, Option))
        default = None if field.is_required() else field.default
        shown = f" ({default})." if default and default is not True else "."
        options[name] = replace(
            option,
            help=option.help.removesuffix(".") + shown,
            flag=option.flag or (f"--{name.replace('_', '-')}" if option.panel else ""),
            annotation=field.annotation,
            default=default,
        )
    return options


READING, COMPARE = options_of(ReadOptions), options_of(Settings, RunOptions)
SELECT = {name: COMPARE[name] for name in COMPARE if name not in (*Grid.model_fields, "scheduler")}
_EVERY = options_of(ValidationSettings, RunOptions)
_FOR_VALIDATING = {*Question.model_fields, *Deriving.model_fields, *READING} - {
    "exclude",
    "include",
} | {
    *("model", "update", "points", "folds", "repeats", "prevalence", "site", "subgroup"),
    *("comparator", "describe", "simulated", "seed", "out", "study", "jobs"),
}
VALIDATE = {name: option for name, option in _EVERY.items() if name in _FOR_VALIDATING} | {
    "outcome": replace(_EVERY["outcome"], help="The outcome's column, if not as in the run."),
    "site": replace(_EVERY["site"], help="Give the figures for each site."),
    "points": replace(_EVERY["points"], help="With --update: also make a score for paper."),
    "data": replace(_EVERY["data"], help="The new people's file, in place of the argument."),
}
#: The reading options that a study applies, after the file is read.
ARRANGING = {"predictor_event", "outcome_event", "responses", "recode"}
PATHS = {name for name, option in _EVERY.items() if option.value_type is Path}


def flag_of(name: str) -> str:
    """How a setting is typed on the command line; its key, if it has no flag.

    >>> flag_of("hold_out"), flag_of("ids"), flag_of("inner_folds")
    ('--hold-out', '--id', 'inner_folds')
    """
    return _EVERY[name].flag or name


def shows_options(options: Mapping[str, Option]) -> Callable[[F], F]:
    """Spell a function's ``**options`` out for ``help()``."""

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        lines = [inspect.cleandoc(function.__doc__ or ""), "", "Other Parameters", "-" * 16]
        for name, option in options.items():
            lines.append(f"{name} : {option.in_python or option.help}")
            if name not in signature.parameters:
                keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
                parameters += [
                    keyword.replace(default=option.default, annotation=option.annotation)
                ]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = "\n".join(lines)
        return function

    return decorate


def read_study(path: Path) -> dict[str, Any]:
    """The settings in a study file, whose paths count from the file's own folder."""
    text = ""
    try:
        values = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except ValueError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
        shown = f"\n  {line.strip()[:_LONGEST_LINE]}" * bool(line.strip())
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.{shown}") from None
    return _with_paths_from(path.resolve().parent, _with_underscores(values))


@contextmanager
def naming_keys(study: str | Path | None, typed: Mapping[str, Any]) -> Iterator[None]:
    """Have a refusal name the study file's keys that it is about, unless they were ``typed``."""
    try:
        yield
    except InputError as error:
        if not study or type(error) not in (InputError, _BadSetting):
            raise
        file, message = Path(study).name, str(error)
        values = {k: v for k, v in read_study(Path(study)).items() if typed.get(k) is None}
        if isinstance(error, _BadSetting) and error.key in values:
            raise InputError(f"In {file}: {error.by_key}") from None
        if (table := re.match(r"(scales|derive|outcome)\.", message)) and table[1] in values:
            raise InputError(f"In {file}: {message}") from None
        if not (keys := list(_keys_told_of(message, values))):
            raise
        raise InputError(f"{message}\nIn {file}, see {listing(keys, quote=False)}.") from None


def _keys_told_of(message: str, values: Mapping[str, Any]) -> Iterator[str]:
    """Those whose flag or whose value a message has."""
    for key, value in values.items():
        if key == "outcome" and isinstance(value, Mapping):
            yield from (f"outcome.{each}" for each in _keys_told_of(message, value))
            continue
        texts = [each for each in _several(value) if isinstance(each, str)]
        flag = COMPARE[key].flag if key in COMPARE else ""
        # A data file's name heads many messages that are about its content.
        is_told = any(
            each in message and not Path(each).exists() if key in PATHS else f'"{each}"' in message
            for each in texts
        )
        if is_told or (flag and re.search(rf"(?<![\w-]){flag}(?![\w-])", message)):
            yield key


def misplaced(key: str) -> str:
    """What to say if a setting stands in a table, as any does that is written below one."""
    advice = f"If it is the setting {key}, move it above the first [table] of the study file."
    return advice if key.replace("-", "_") in COMPARE else ""


def _is_none(expected: Any) -> bool:
    return str(expected).lower() == "none" and expected is not None


def _with_paths_from(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    def anchored(value: Any, only_if_there: bool = False) -> Any:
        if isinstance(value, list):
            return [anchored(each, only_if_there) for each in value]
        if not isinstance(value, str):
            return value
        path = (folder / Path(value).expanduser()).resolve()
        return value if only_if_there and not path.is_dir() else str(path)

    paths = {name: anchored(values[name]) for name in PATHS if name in values}
    if _is_none(values.get("expected")):
        del paths["expected"]
    if "encoder" in values:  # A folder, or else a model's name.
        paths["encoder"] = anchored(values["encoder"], only_if_there=True)
    return values | paths


class _BadSetting(InputError):
    key = ""
    #: The message for a setting that stands in a study file, and so has no flag.
    by_key = ""


def _explained(error: ValidationError, options: Mapping[str, Option]) -> InputError:
    # An outcome may be missing because it is misspelt, or stands below a table.
    faults = sorted(error.errors(), key=lambda each: each["loc"] == ("outcome",))
    name = str(faults[0]["loc"][0])
    faults = [each for each in faults if each["loc"][0] == name]
    given, reason = faults[0]["input"], _reason(faults[0])
    by_flag = ""
    if name not in options:
        message = f'There is no setting "{name}".{near_names(name, options)}'
    elif name == "outcome" and faults[0]["type"] == "missing":
        message = (
            "Name the column to predict with --outcome, or as outcome above the first [table] of "
            "a study file. `cohortsift inspect` lists the columns."
        )
    elif name in ("outcome", "scales", "derive"):
        message = _of_table(name, faults[name == "outcome" :])
    elif name in PATHS and _is_table(given):
        message = f"{name} takes a file. Save the DataFrame, as with to_parquet, and give its path."
    elif name == "corrections":
        message = f"{'.'.join(map(str, faults[0]['loc']))} is {given!r}: {reason}."
    elif name in ("k", "sizes"):
        message = f'{name} takes whole numbers of at least 1, or "auto"; not {given!r}.'
    else:
        message = f"{name} is {given!r}: {reason}."
        # A flag that turns a setting off takes no value, so the fault is in a keyword or a file.
        if options[name].default is not True:
            by_flag = f"{flag_of(name)} is {given!r}: {reason}."
    bad = _BadSetting(by_flag or message)
    bad.key, bad.by_key = name, message
    return bad


def _reason(fault: ErrorDetails) -> str:
    reason = fault["msg"].removeprefix("Value error, ")
    return reason[0].lower() + reason[1:]


def _of_table(name: str, faults: Sequence[ErrorDetails]) -> str:
    """A misspelt key is also a missing one, and the spelling is the news."""
    fault = min(faults, key=lambda each: each["type"] != "extra_forbidden")
    inner = [str(each) for each in fault["loc"][1 + (name == "outcome") :]]
    path, given = [name, *inner[: 1 + (name == "scales")]], fault["input"]
    key, last = ".".join(path), path[-1]
    if fault["type"] == "extra_forbidden":
        known = (Scale if name == "scales" else DerivedOutcome).model_fields
        advice = misplaced(last) or near_names(last, known).strip()
        return f"There is no key {key}. {advice or f'The keys are {listing(known, most=9)}.'}"
    if fault["type"] == "missing":
        return f'{key} is missing. Name the items, as in items = ["q*"].'
    if name == "outcome" and not inner:
        return f"The outcome must be a column's name or a table of questions: {_reason(fault)}."
    reason = _reason(fault)
    if name == "derive":
        reason = 'give each name a formula in quotes, as in bmi = "weight / height ** 2"'
        reason += ", and put a name with dots in quotes too" * isinstance(given, Mapping)
    elif name == "scales" and len(path) < 3:
        reason = 'give each scale a table of its own, as in [scales.mood] with items = ["q*"]'
    hint = misplaced(last) if len(path) == 2 and name != "outcome" else ""
    return f"{key} is {given!r}: {reason}. {hint}".strip()
