"""The options of select and compare."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from cohortsift.options.option import Count, File, Files, Number, Option, Text, Texts, Values
from cohortsift.options.reading import InputOptions

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from cohortsift.cohort import Cohort
    from cohortsift.wording import EncoderSpec

_study, _outcome = partial(Option, "The study"), partial(Option, "Other kinds of outcome")
_method, _wording = partial(Option, "Selection"), partial(Option, "Wording")
_trust, _testing = partial(Option, "Confounders and stability"), partial(Option, "Validation")
_survey = partial(Option, "A sample survey")
_grid, _no_flag = partial(Option, "The grid"), partial(Option, None, None)


class QuestionOptions(TypedDict, total=False):
    """What is to be predicted, and from what."""

    case: Annotated[Values, _study("VALUE", 'An answer that makes a case, or a threshold: ">=4".')]
    kind: Annotated[
        Text,
        _outcome("KIND", "binary, classes, continuous, ordinal or survival, if it is not plain."),
    ]
    time: Annotated[
        Texts, _outcome("COLUMN", "The follow-up time. For two dates, give it twice: start, end.")
    ]
    horizon: Annotated[Values, _outcome("T", "Predict the risk by this time. Repeat it for more.")]
    competing: Annotated[
        Values, _outcome("VALUE", "An answer, or a yes/no column, for an event that prevents it.")
    ]
    exclude: Annotated[Texts, _study("PATTERN", 'Columns that may not be picked: "PHQ*".')]
    include: Annotated[Texts, _study("PATTERN", "Bring back columns that were set aside.")]
    study: Annotated[File, _study("FILE", "Take settings from a study.toml.")]
    min_count: Annotated[Count, _study("N", "In the report, hide counts below this (5).")]
    outcome_text: Annotated[Texts, _wording("TEXT", "The outcome in words.")]


class AskOptions(QuestionOptions, InputOptions, total=False):
    pass


class StudyOptions(QuestionOptions, total=False):
    data: Annotated[File, _no_flag("The cohort's file, in place of ``cohort``.")]
    out: Annotated[File, _study("DIR", "The folder to write the run to.")]
    seed: Annotated[Count, _study("N", "Fixes every random choice (0).")]
    jobs: Annotated[Count, _study("N", "How many cores to use (all).")]
    simulated: Annotated[bool, _no_flag("The report says that the people do not exist.")]
    k: Annotated[
        int | Literal["auto"] | None,
        _method("N", "How many variables to keep (20), or auto.", "-k"),
    ]
    force: Annotated[Texts, _method("COLUMN", "Always keep this variable.")]
    linear: Annotated[bool, _method(None, "Straight lines only: no curves, and no ranks.")]
    points: Annotated[bool, _method(None, "Also make a score that can be added up on paper.")]
    beta: Annotated[Number, _method("X", "MIFS's weight on redundancy (1).")]
    deviations: Annotated[Number, _method("C", "The threshold rule's mean + C × SD (1).")]
    bins: Annotated[Count, _method("N", "The information criteria's bins for a number (5).")]
    impute: Annotated[bool, _method(None, "The information criteria fill in missing answers.")]
    correct_bias: Annotated[
        bool,
        _method(
            None,
            "The criteria subtract their small-sample bias.",
            "--no-bias-correction",
            off="The criteria use the plain estimate.",
        ),
    ]
    priors: Annotated[File, _method("FILE", "Your own scores, for the guided method.")]
    expected: Annotated[
        "File | Mapping[str, float] | Series | DataFrame",
        _method("FILE", "Expected correlations, from ask or an earlier run.", typed=Path),
    ]
    encoder: Annotated[
        "EncoderSpec | Sequence[EncoderSpec]",
        _wording("NAME_OR_FOLDER", "The text model.", typed=list[str]),
    ]
    glossary: Annotated[File, _wording("FILE", "Abbreviations and what they stand for.")]
    alpha: Annotated[Number, _wording("X", "The weight in a +wording method (tuned).")]
    wording: Annotated[
        bool, _wording(None, "Use a text model.", "--no-wording", off="Use no text model.")
    ]
    confounders: Annotated[Texts, _trust("COLUMN", "Adjust for this.", "--confounder")]
    adjust: Annotated[Text, _trust("HOW", "balance (default), subsample or condition.")]
    write_balanced: Annotated[File, _trust("FILE", "Save the balanced training rows.")]
    bootstraps: Annotated[
        Count, _trust("N", "Resamples, to show how often each pick recurs (100).")
    ]
    half_samples: Annotated[bool, _trust(None, "Resample halves, not bootstraps.")]
    fdr: Annotated[
        Number, _trust("RATE", "Mark the picks that pass this false discovery rate: 0.1.")
    ]
    group: Annotated[
        Text, _testing("COLUMN", "Rows that share this, such as a family, are never split.")
    ]
    folds: Annotated[Count, _testing("N", "Folds of the cross-validation (5).")]
    repeats: Annotated[Count, _testing("N", "Its repeats (3 on a small table, else 1).")]
    inner_folds: Annotated[Count, _no_flag("Folds within each of those, for tuning.")]
    preparation: Annotated[Text, _no_flag("standard, or warner for the survey preset's scaling.")]
    hold_out: Annotated[Number, _testing("SHARE", "Keep this share for a final test.")]
    external: Annotated[
        "File | DataFrame | Cohort", _testing("DATA", "Another cohort to test on.", typed=Path)
    ]
    external_codebook: Annotated[File, _testing("FILE", "Its codebook.")]
    external_join: Annotated[Files, _testing("FILE", "A file to join to it.")]
    prevalence: Annotated[Number, _testing("SHARE", "The population's share of cases.")]
    site: Annotated[Text, _testing("COLUMN", "Also test on each site, having left it out.")]
    subgroup: Annotated[Texts, _testing("COLUMN", "Give the figures within each of its answers.")]
    comparator: Annotated[Texts, _testing("COLUMN", "An existing score to set the picks against.")]
    sensitivity: Annotated[Number, _testing("SHARE", "Set the cut-off to find this share: 0.9.")]
    describe: Annotated[Texts, _testing("COLUMN", "For the cohort table, in place of age and sex.")]
    weight: Annotated[Text, _survey("COLUMN", "How many people each row stands for.")]
    stratum: Annotated[Text, _survey("COLUMN", "The design's strata.")]
    psu: Annotated[Text, _survey("COLUMN", "Its primary sampling units.")]


class SelectOptions(StudyOptions, InputOptions, total=False):
    method: Annotated[
        Text,
        _method(
            "NAME",
            "guided (default), jmi or another criterion, vote, vote:jmi, top:r, mrmr:wording, "
            "threshold:f, jmi+wording, lasso, ...",
        ),
    ]


class CompareOptions(StudyOptions, InputOptions, total=False):
    preset: Annotated[Text, _grid("NAME", "A published design: hla or survey.")]
    method: Annotated[Text, _no_flag("The same as ``methods``, for one.")]
    methods: Annotated[Texts, _grid("NAME", "A method to try.", "--method")]
    sizes: Annotated[Values, _grid("N", "A number of variables to try.", "--size")]
    classifiers: Annotated[
        Texts | Sequence[Any] | Mapping[str, Any],
        _grid("NAME", "A classifier to try.", "--classifier", list[str]),
    ]
    tuning: Annotated[Text, _no_flag("nested, or flat: the same folds tune and score.")]
    save_neighbours: Annotated[bool, _grid(None, "Save a winner that holds patients' rows.")]
    scheduler: Annotated[Text, _grid("ADDRESS", "Run on this Dask cluster.")]
