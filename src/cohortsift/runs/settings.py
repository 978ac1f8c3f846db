"""Everything that decides a study's result: the content of study.toml."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from cohortsift.errors import InputError, near_names
from cohortsift.readers.options import Paths, ReadOptions, Strings

DEFAULT_BOOTSTRAPS = 100
PATHS = (
    *("data", "codebook", "join", "catalog", "events", "glossary", "priors", "out"),
    *("expected", "external", "external_codebook", "external_join"),
)

Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
NumberOfVariables = Count | Literal["auto"]
Several = BeforeValidator(lambda given: given if _is_list(given) else [given])
Cases = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: [str(each) for each in (given if _is_list(given) else [given])]),
]


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | set | range)


class DerivedOutcome(BaseModel):
    """An outcome made of several questions, each given by name or by pattern."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = "outcome"
    sum: Strings = ()
    any: Strings = ()
    all: Strings = ()
    #: Applies to the sum, or to each question. The study's own ``case`` serves if this is empty.
    case: Cases = ()

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if [bool(self.sum), bool(self.any), bool(self.all)].count(True) != 1:
            raise ValueError("give the questions under exactly one of sum, any and all")
        return self

    @property
    def how(self) -> str:
        return "sum" if self.sum else "any" if self.any else "all"

    @property
    def questions(self) -> tuple[str, ...]:
        return self.sum or self.any or self.all


class Settings(ReadOptions):
    """The keywords of ``select`` and ``compare``. docs/topics/studies.md explains each."""

    data: Path | None = None
    outcome: str | DerivedOutcome
    kind: Literal["binary", "classes", "continuous", "ordinal", "survival"] | None = None
    case: Cases = ()
    time: Strings = ()
    horizon: Annotated[tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...], Several] = ()
    competing: Cases = ()
    exclude: Strings = ()
    include: Strings = ()
    force: Strings = ()
    group: str | None = None

    method: str | None = None
    k: NumberOfVariables | None = None
    linear: bool = False
    points: bool = False
    alpha: Annotated[float, Field(ge=0)] | None = None
    beta: Annotated[float, Field(ge=0)] = 1.0
    deviations: float = 1.0
    bins: Annotated[int, Field(ge=2)] | None = None
    impute: bool = False
    correct_bias: bool = True

    wording: bool = True
    outcome_text: Strings = ()
    encoder: Strings = ()
    glossary: Path | None = None
    priors: Path | None = None
    expected: Path | None = None

    confounders: Strings = ()
    adjust: Literal["balance", "subsample", "condition"] = "balance"
    bootstraps: Annotated[int, Field(ge=0)] | None = None
    half_samples: bool = False
    fdr: Share | None = None

    folds: Annotated[int, Field(ge=2)] = 5
    repeats: Count | None = None
    inner_folds: Annotated[int, Field(ge=2)] = 5
    tuning: Literal["nested", "flat"] = "nested"
    preparation: Literal["standard", "warner"] = "standard"
    hold_out: Annotated[float, Field(ge=0, lt=1)] = 0
    external: Path | None = None
    external_codebook: Path | None = None
    external_join: Paths = ()
    prevalence: Share | None = None
    site: str | None = None
    subgroup: Strings = ()
    comparator: Strings = ()
    sensitivity: Share | None = None
    describe: Strings = ()

    weight: str | None = None
    stratum: str | None = None
    psu: str | None = None

    preset: Literal["hla", "survey"] | None = None
    methods: Strings = ()
    sizes: Annotated[tuple[NumberOfVariables, ...], Several] = ()
    classifiers: Strings = ()
    save_neighbours: bool = False

    min_count: Count = 5
    #: Makes the report say that these people do not exist.
    simulated: bool = False
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Check a user's settings, where None stands for "not given"."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise InputError(_explained(error)) from None

    @property
    def n_bootstraps(self) -> int:
        return DEFAULT_BOOTSTRAPS if self.bootstraps is None else self.bootstraps

    @property
    def design_columns(self) -> dict[str, str]:
        """Each with its role."""
        roles = {self.weight: "the weight", self.stratum: "the stratum", self.psu: "the PSU"}
        return {name: role for name, role in roles.items() if name}

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.model_fields})

    def without_paths(self) -> dict[str, Any]:
        """The settings that run.json records."""
        return {
            key: each for key, each in tomllib.loads(self.as_toml()).items() if key not in PATHS
        }

    @property
    def input_files(self) -> list[Path]:
        given = [getattr(self, name, None) for name in PATHS]
        return [path for each in given if each for path in (each if _is_list(each) else [each])]

    def as_toml(self) -> str:
        """Every setting, defaults too, so that the file means the same when a default changes."""
        values = self.model_dump(mode="json", exclude_none=True)
        values = _with_paths_from(Path.cwd(), values)
        return tomli_w.dumps({name: value for name, value in values.items() if value != []})


def read_study(path: Path) -> dict[str, Any]:
    """The settings in a study file, whose paths count from the file's own folder."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    values = {name.replace("-", "_"): value for name, value in values.items()}
    return _with_paths_from(path.resolve().parent, values)


def _with_paths_from(folder: Path, values: dict[str, Any]) -> dict[str, Any]:
    def anchored(value: Any, only_if_there: bool = False) -> Any:
        if isinstance(value, list):
            return [anchored(each, only_if_there) for each in value]
        if not isinstance(value, str):
            return value
        path = (folder / Path(value).expanduser()).resolve()
        return value if only_if_there and not path.is_dir() else str(path)

    paths = {name: anchored(values[name]) for name in PATHS if name in values}
    if "encoder" in values:  # A folder, or else a model's name.
        paths["encoder"] = anchored(values["encoder"], only_if_there=True)
    return values | paths


def _explained(error: ValidationError) -> str:
    faults = error.errors()
    name = str(faults[0]["loc"][0])
    if name not in Settings.model_fields:
        return f'There is no setting "{name}".{near_names(name, Settings.model_fields)}'
    if name == "outcome" and faults[0]["type"] == "missing":
        return "Name the column to predict with --outcome. `cohortsift inspect` lists the columns."
    if name == "outcome":
        return f"The outcome must be a column's name or a table of questions: {faults[-1]['msg']}."
    if name in ("k", "sizes"):
        return f'{name} takes whole numbers of at least 1, or "auto"; not {faults[0]["input"]!r}.'
    return f"--{name.replace('_', '-')} is {faults[0]['input']!r}: {faults[0]['msg'].lower()}."
