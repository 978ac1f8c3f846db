"""run.json, as types."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, PlainSerializer, computed_field, model_validator

from cohortsift.appraisal.breakdown import Sites
from cohortsift.appraisal.cutoffs import Cutoff
from cohortsift.appraisal.entries import Entry, Figures, Number, Triple
from cohortsift.appraisal.ledger import Count
from cohortsift.appraisal.masking import Masking
from cohortsift.appraisal.points import Points
from cohortsift.appraisal.precision import Precision
from cohortsift.appraisal.rivals import Rival
from cohortsift.appraisal.sample_size import SampleSize
from cohortsift.appraisal.sets import CROSS_VALIDATION, EXTERNAL, TITLES, SurveyEntry
from cohortsift.appraisal.short_form import ShortForm
from cohortsift.appraisal.stopping import Stopping
from cohortsift.checks import Check
from cohortsift.derived import Derived
from cohortsift.errors import counted
from cohortsift.models.published import Published
from cohortsift.models.saved import FORMAT
from cohortsift.models.updating import Step
from cohortsift.outcomes import KINDS, Outcome
from cohortsift.outcomes.survival.horizons import whole_years
from cohortsift.runs.costs import PickCosts
from cohortsift.runs.missing import ImputationEntry, MissingEntry
from cohortsift.stats.metrics import Metric

#: The names of the reference models in ``comparisons``, or how they begin.
COMPARATOR, PICKS_AND, POINTS = "comparator:", "picks_and_", "points"
CONFOUNDERS_ALONE, PICKS_AND_CONFOUNDERS = "confounders_alone", PICKS_AND + "confounders"
_LONGEST_TITLE = 80
_OF_VALIDATION = {EXTERNAL: "As given", CROSS_VALIDATION: "Updated, cross-validated"}
#: The metrics that are in a number's own unit, and those of a time to an event with no horizon.
_IN_UNITS = ("rmse", "mae", "calibration_intercept")
_AT_ALL_TIMES = ("concordance", "calibration_slope")


class Input(Entry):
    name: str
    sha256: str


class Encoder(Entry):
    name: str
    revision: str | None


class OutcomeEntry(Entry):
    name: str
    kind: Annotated[str, AfterValidator(lambda kind: KINDS[kind].kind)] = "binary"
    #: Its definition.
    case: str
    wording: list[str]
    #: The labels of its levels or classes, in the model's order.
    labels: list[str] | None = None
    #: Its questions' codes, if they are a few numbers; without any that few people gave.
    codes: list[int] | None = None
    horizons: list[float] | None = None
    time_unit: str | None = None
    #: Of a number, such as "mg a week".
    unit: str | None = None
    #: For a short form: the questions of a summed outcome that were candidates themselves.
    own_items: list[str] | None = None
    #: Whether the study made it from other columns.
    is_calculated: bool | None = None
    #: Whether the guided method learned from the score that was cut to make cases.
    learned_from_score: bool | None = None


class DerivedColumn(Entry):
    """A scale's total, or a formula on other columns."""

    name: str
    definition: str
    inputs: list[str]
    #: For a scale: which were candidates.
    offered: Literal["total", "items", "both", "neither"] | None = None
    #: In a validation: a scale's Cronbach's alpha, among the new people who have every item.
    alpha: float | None = None

    @staticmethod
    def of(derived: Derived, name: str) -> "DerivedColumn":
        title = derived.totals[name].name if name in derived.totals else name
        inputs = derived.formulas[name].names
        return DerivedColumn(name=title, definition=derived.in_words(name), inputs=inputs)


class Counts(Entry):
    rows: int
    people: int
    cases: int | None = None
    controls: int | None = None
    events: int | None = None
    competing: int | None = None
    censored: int | None = None
    classes: dict[str, int] | None = None
    levels: int | None = None
    mean: float | None = None
    sd: float | None = None
    rows_without_outcome: int | None = None
    rows_without_weight: int | None = None
    #: The rows that a mend dropped or merged, by cause.
    rows_left_out: dict[str, int] | None = None

    @property
    def lost(self) -> dict[str, int]:
        """The rows that were read and not used, by words that follow "3 rows"."""
        unusable = {
            "with no outcome": self.rows_without_outcome,
            "with no weight": self.rows_without_weight,
        }
        return {**(self.rows_left_out or {}), **{why: n for why, n in unusable.items() if n}}


class Data(Counts):
    """The flow of rows and variables from the file to the model."""

    format: str
    rows_read: int
    training: Counts
    grouped_by: list[str]
    columns: int
    left_out: dict[str, int]
    candidates: int
    genotypes: int
    #: How many people the masks count in the training rows, where some have several.
    masked_among: int | None = None
    without_wording: int
    #: Where people have several training rows: how many have the scarcest outcome.
    scarcest_people: int | None = None
    #: The rows in each column of the cohort table.
    described: dict[str, int] | None = None
    hold_out: Counts | None = None
    external: Counts | None = None


class Design(Entry):
    tuning: Literal["nested", "flat"]
    folds: int
    repeats: int
    inner_folds: int
    selection_in_inner_folds: bool
    prevalence: float | None
    survey: SurveyEntry | None = None
    #: Without this, cross-validation's intervals are Nadeau and Bengio's, as in format 1.
    intervals: Literal["influence"] | None = None


class ModelEntry(Entry):
    #: Its row in results.csv, from 1.
    number: int
    method: str
    method_description: str
    treated: bool
    size: int | str
    n_variables: int
    alpha: float | None
    classifier: str
    classifier_description: str
    tuned: dict[str, Any]
    saved: bool


class Wording(Entry):
    sentence: str | None = None
    trust: dict[str, dict[str, Number]] | None = None


class Concepts(Entry):
    """The use of the built-in table."""

    version: str
    #: What the outcome was taken to be, and how many candidates were matched.
    outcome: str
    variables: int
    #: Whether the user had changed its files.
    edited: bool = False


class Expectations(Entry):
    #: The file that the user gave; None if there was only the table of concepts.
    source: str | None
    #: Whether they are an earlier run's evidence.
    borrowed: bool
    #: The language models that gave them, and when.
    models: list[str]
    dates: list[str]
    variables: int
    #: How far their signs were followed, from 0 to 1; negative if in reverse.
    followed: float
    #: The cross-validated headline less that without them, with its interval.
    gain: Triple
    #: The picks that the data alone would not have made.
    rest_on_them: list[str]
    surprises: list[str]
    too_close: bool
    sentence: str
    concepts: Concepts | None = None


class LeakEntry(Entry):
    variable: str
    reason: str
    message: str
    #: Whether it reads as a strong measurement, and not as a copy of the outcome.
    marker: bool | None = None


class Stability(Entry):
    index: Number
    interval: tuple[Number, Number]
    resamples: int
    half_samples: bool
    #: Whether the resamples kept the terms that all the rows gave.
    kept_terms: bool | None = None


class FalseDiscovery(Entry):
    rate: float
    rounds: int
    n_real: int
    sentence: str


class Votes(Entry):
    k: int
    resamples: int


class Confounders(Entry):
    names: list[str]
    adjust: str
    strata: int
    merged: int = 0
    dropped: int = 0
    rows_dropped: int = 0
    rows_with_a_missing_value: int
    sentences: list[str]


class Associations(Entry):
    #: The name of the effect's column.
    effect: str
    #: Whether the variances are a sandwich's, for groups or a survey.
    allows_for_design: bool
    #: The picked variants whose call rate differs with the outcome.
    uneven_calls: list[str] | None = None


class RegressionEntry(Entry):
    """The picks in one ordinary regression."""

    #: The training rows that it rests on.
    rows: Count
    #: What there are under ten of for each term, such as "case".
    scarce: str | None = None


class ScoreFile(Entry):
    """The picked variants as a file for PLINK's --score."""

    #: What to add to PLINK's sum, and whether that is then the model's whole score.
    intercept: float | None = None
    is_whole: bool | None = None
    #: The rare alleles whose effect a model of format 1 or 2 caps, as PLINK cannot.
    capped: list[str] | None = None
    #: If there is no file: the picks that it could not hold.
    unfit: list[str] | None = None


class Grid(Entry):
    preset: str | None
    models: int
    failed: int
    contenders: int
    clearly_worse: int
    classifiers: dict[str, str]
    #: The table that the guided method drew on, whether or not that method won.
    concepts: Concepts | None = None


class Stage(Entry):
    """People that a model learned from: in its development, or in an update."""

    update: Step | None = None
    counts: Counts
    #: Of their file.
    sha256: str
    simulated: bool = False


class Origin(Entry):
    """Where a validated model came from. Of a formula file, only the first three are known."""

    name: str
    sha256: str
    #: The formula file that it began as, in the names and units of the first data that it met.
    formula: Published | None = None
    #: Its own outcome's definition.
    case: str | None = None
    history: tuple[Stage, ...] = ()
    #: Of the last stage: the rows in each column of its cohort table, its cross-validated figures
    #: with their horizon, and the spread of its score.
    described: dict[str, int] | None = None
    figures: Figures | None = None
    horizon: float | None = None
    score_sd: float | None = None
    #: For a model of format 1: the variables whose centres a page must round, and to what share.
    to_round: tuple[list[str], float] | None = None

    @property
    def is_simulated(self) -> bool:
        return any(each.simulated for each in self.history)

    @property
    def masking(self) -> Masking:
        names, step = self.to_round or ([], 0)
        return Masking(frozenset(names), step)


class Updated(Entry):
    """The new score is shift + slope × the old one. The step "all" then moves each coefficient."""

    step: Step
    slope: float
    #: One for each score. A baseline hazard or thresholds take its place in model.json.
    shift: list[float] | None = None
    #: The prior SD of those moves.
    deviation: float | None = None


class Validation(Entry):
    """But for ``update``, all is of the model as it was given, in the new people."""

    origin: Origin
    #: Where its predictions are clearly off.
    faults: list[str]
    score_sd: float
    #: The headline figure that these people would give if the model were right.
    expected: Number
    precision: Precision
    #: The step that these people support; None if they cannot show it.
    recommended: Literal["none"] | Step | None
    update: Updated | None = None


def _stored(check: Check) -> dict[str, Any]:
    return {name: value for name, value in asdict(check).items() if name != "private"}


class Record(Entry):
    """What a run found."""

    format: int = FORMAT
    command: Literal["select", "compare", "validate"]
    versions: dict[str, str]
    seed: int
    inputs: list[Input]
    encoder: Encoder | None
    encoders: list[Encoder]
    outcome: OutcomeEntry
    data: Data
    design: Design
    model: ModelEntry
    #: By set of test rows; and the same for each reference model.
    performance: dict[str, Figures]
    comparisons: dict[str, dict[str, Figures]]
    wording: Wording
    leaks: list[LeakEntry]
    #: The cautions come first, and the gravest of them first.
    checks: list[Annotated[Check, PlainSerializer(_stored)]]
    skipped: list[str]
    expectations: Expectations | None = None
    stability: Stability | None = None
    false_discovery: FalseDiscovery | None = None
    costs: PickCosts | None = None
    votes: Votes | None = None
    confounders: Confounders | None = None
    grid: Grid | None = None
    #: The confounders, and then each comparator.
    rivals: list[Rival] | None = None
    points: Points | None = None
    derived: list[DerivedColumn] | None = None
    short_form: ShortForm | None = None
    associations: Associations | None = None
    regression: RegressionEntry | None = None
    missing: MissingEntry | None = None
    imputation: ImputationEntry | None = None
    score_file: ScoreFile | None = None
    sites: Sites | None = None
    cutoff: Cutoff | None = None
    stopping: Stopping | None = None
    sample_size: SampleSize | None = None
    #: The standard deviation of the model's score, in the rows that it learned from.
    score_sd: float | None = None
    validation: Validation | None = None
    #: Once saved: the settings but for paths, each table's columns of text, and the folder's files.
    settings: dict[str, Any] | None = None
    tables: dict[str, list[str]] | None = None
    files: list[str] | None = None
    checksums: dict[str, str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_views(cls, entries: dict[str, Any]) -> dict[str, Any]:
        return {key: entries[key] for key in entries.keys() - cls.model_computed_fields}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cautions(self) -> list[str]:
        """What to distrust, in words."""
        return [str(each) for each in self.checks if each.level == "caution"]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        """What else the user was told at once."""
        return [str(each) for each in self.checks if each.warns and each.level != "caution"]

    @property
    def kind(self) -> type[Outcome]:
        return KINDS[self.outcome.kind]

    @property
    def own_set(self) -> str:
        """The set of test rows by which the run's model is judged."""
        return CROSS_VALIDATION if CROSS_VALIDATION in self.performance else EXTERNAL

    @property
    def titles(self) -> dict[str, str]:
        """By set of test rows. A validation's are the same people, under two models."""
        return _OF_VALIDATION if self.validation else TITLES

    @property
    def all_cautions(self) -> list[str]:
        """What must go wherever the model goes: the cautions, and that it is exploratory."""
        told = (
            each for each in self.checks if each.level == "caution" or each.code == "exploratory"
        )
        return [each.statement for each in told]

    @property
    def kept_all(self) -> bool:
        """Whether the model has every candidate, so that nothing was chosen."""
        return self.model.n_variables == self.data.candidates

    @property
    def is_short_form(self) -> bool:
        """Whether the outcome's items were candidates, and not just the inputs of its formula."""
        items = {name for each in self.derived or () if each.offered for name in each.inputs}
        own = self.outcome.own_items or ()
        return bool(own) and not (self.outcome.is_calculated and items.isdisjoint(own))

    @property
    def outcome_label(self) -> str:
        """Its wording, if it has one that is short; else its name."""
        wording = self.outcome.wording
        is_short = len(wording) == 1 and len(wording[0]) <= _LONGEST_TITLE
        return wording[0].rstrip(".") if is_short else self.outcome.name.replace("_", " ")

    @property
    def title(self) -> str:
        label = self.outcome_label
        is_worded = any(label == each.rstrip(".") for each in self.outcome.wording)
        return f"Predicting “{label}”" if is_worded else f"Predicting {label}"

    @property
    def unit(self) -> str:
        """The outcome's; empty if it is no number, or nothing gives one."""
        return self.outcome.unit or ""

    def in_unit(self, label: str) -> str:
        """The label of something that is measured as the outcome is."""
        return f"{label} ({self.unit})" if self.unit and self.unit not in label else label

    def by_horizon(self, label: str) -> str:
        """The label of something that holds at the first horizon, if there is one."""
        return f"{label} by {self.at_horizon()}" if self.outcome.horizons else label

    def label_of(self, metric: Metric) -> str:
        """With the unit or the horizon that its figure is for."""
        if metric.key in _IN_UNITS and self.unit:
            return self.in_unit(metric.label)
        return metric.label if metric.key in _AT_ALL_TIMES else self.by_horizon(metric.label)

    @property
    def definition(self) -> str:
        """The outcome, in a sentence or two."""
        text = self.kind.words.definition.format(self.outcome.case)
        if self.unit:
            return text.replace(", as a number.", f", in {self.unit}.")
        if not (horizons := self.outcome.horizons):
            return text
        said, exact = self.at_horizon(), self._time(horizons[0])
        return f"{text} Risks are by {said}{f' ({exact})' * (said != exact)}."

    def in_words(self, counts: Counts) -> str:
        return self.kind.in_words(counts.model_dump() | {"unit": self.unit})

    def at_horizon(self, horizon: float | None = None) -> str:
        """Such as "90 days" or "5 years"; empty if the outcome has no time."""
        if not (horizons := self.outcome.horizons):
            return ""
        horizon = horizon or horizons[0]
        years = self.in_years(horizon)
        is_clear = years and [*map(self.in_years, horizons)].count(years) < 2
        return counted(years, "year") if is_clear else self._time(horizon)

    def in_years(self, time: float) -> int:
        """0 unless a clinician would give that time in years."""
        if self.outcome.time_unit == "months" and time > 12 and not time % 12:
            return int(time // 12)
        return whole_years(time) if self.outcome.time_unit == "days" else 0

    def _time(self, time: float) -> str:
        text, unit = f"{time:,g}", self.outcome.time_unit
        return f"{text} {unit.removesuffix('s' * (time == 1))}" if unit else f"time {text}"

    @property
    def parts(self) -> list[str]:
        """What to call the outcome's horizons, levels or classes."""
        return self.outcome.labels or list(map(self.at_horizon, self.outcome.horizons or ()))

    @property
    def metrics(self) -> dict[str, Metric]:
        """Those that it has: older runs lack some."""
        return {
            each.key: each
            for each in self.kind.metrics
            if each.key in self.performance[self.own_set]
        }

    @property
    def headline(self) -> Metric:
        return self.kind.metrics[0]
