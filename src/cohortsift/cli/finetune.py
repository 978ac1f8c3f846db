"""cohortsift finetune: train a text model on scored pairs or on surveys."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cohortsift.cli.console import say, show_table
from cohortsift.cli.options import FOR_WORDING
from cohortsift.errors import InputError, counted

if TYPE_CHECKING:
    from cohortsift.wording.finetune.pairs import ScoredPairs
    from cohortsift.wording.finetune.run import Tuned

_NUMBER = r"-?\d+(?:\.\d+)?"
_WITH_RANGE = re.compile(rf"(.+?):({_NUMBER})(?:-|–|\.\.|:)({_NUMBER})")


def _training(metavar: str, help: str, **limits: Any) -> Any:
    return typer.Option(
        metavar=metavar, help=help, rich_help_panel="Training", hidden=True, **limits
    )


def finetune(
    *,
    data: Annotated[
        Path | None, typer.Argument(metavar="INPUT", help="A survey to learn from.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new model's folder.")],
    pairs: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE:LOW-HIGH", help="A table of a,b,score, and its scale."),
    ] = None,
    test_pairs: Annotated[
        list[str] | None, _training("FILE:LOW-HIGH", "Pairs to judge the model on.")
    ] = None,
    survey: Annotated[
        list[str] | None,
        typer.Option(metavar="DATA[,CODEBOOK]", help="A further survey to learn from."),
    ] = None,
    test_survey: Annotated[
        list[str] | None, _training("DATA[,CODEBOOK]", "A survey to judge the model on.")
    ] = None,
    glossary: Path | None = None,
    base: Annotated[
        str, _training("NAME_OR_FOLDER", "The model to start from.")
    ] = "sentence-transformers/all-MiniLM-L6-v2",
    hold_out: Annotated[
        float | None,
        _training("SHARE", "Of pairs or questions, kept to judge on: 0.2, or 0 given a test file."),
    ] = None,
    steps: Annotated[
        int | None, _training("N", "By default two passes over pairs, or 360 for surveys.")
    ] = None,
    batch_size: Annotated[
        int | None, _training("N", "By default 32 pairs or 48 questions.")
    ] = None,
    learning_rate: Annotated[
        float | None, _training("RATE", "By default 1e-4 for pairs and 6e-5 for surveys.")
    ] = None,
    seed: Annotated[
        int, _training("N", "For the split and the batches.", min=0, max=2**32 - 1)
    ] = 0,
    reading: Annotated[dict[str, Any], FOR_WORDING],
) -> None:
    """Train a text model for --encoder, from scored pairs or from the answers in surveys."""
    from cohortsift.cli.progress import ShownProgress
    from cohortsift.readers import read_cohort
    from cohortsift.readers.codebooks.wording_files import read_glossary
    from cohortsift.wording.finetune import run
    from cohortsift.wording.finetune.pairs import PairDataset
    from cohortsift.wording.finetune.surveys import SurveyDataset, SurveyPairs

    from_pairs, from_surveys = bool(pairs), bool(data or survey)
    if not (from_pairs or from_surveys):
        raise InputError("Give something to learn from: a survey, or --pairs FILE:LOW-HIGH.")
    if (from_pairs or test_pairs) and (from_surveys or test_survey):
        raise InputError(
            "Give pairs or surveys, not both. To use both, train twice, and pass the first "
            "model's folder as --base."
        )
    if reading and not data:
        raise InputError(
            "--codebook and the other reading options apply to INPUT, which is not given. "
            "A --survey takes its codebook after a comma: --survey DATA,CODEBOOK."
        )
    meanings = read_glossary(glossary) if glossary else None
    if hold_out is None:
        hold_out = 0 if test_pairs or test_survey else 0.2

    def survey_in(path: str | Path, **options: Any) -> SurveyPairs:
        name = Path(*Path(path).resolve().parts[-2:]).as_posix()
        return SurveyPairs.of(name, read_cohort(path, **options), meanings)

    def surveys_in(given: list[str] | None) -> list[SurveyPairs]:
        parts = [
            (each, "") if Path(each).exists() else each.partition(",")[::2] for each in given or ()
        ]
        return [survey_in(path, codebook=codebook or None) for path, codebook in parts]

    dataset: PairDataset | SurveyDataset
    if from_pairs:
        files, tests = (
            [_pairs_in(e, meanings) for e in given or ()] for given in (pairs, test_pairs)
        )
        dataset = PairDataset(files, tests, hold_out=hold_out, seed=seed)
    else:
        surveys = ([survey_in(data, **reading)] if data else []) + surveys_in(survey)
        dataset = SurveyDataset(surveys, surveys_in(test_survey), hold_out=hold_out, seed=seed)
    for name, used in dataset.sources:
        say(f"Learning from {name}: {used}.")

    with ShownProgress() as progress:
        tuned = run.finetune(
            dataset,
            out,
            base=base,
            steps=steps,
            batch_size=batch_size,
            learning_rate=learning_rate,
            seed=seed,
            progress=progress,
        )
    _show(tuned, out)


def _pairs_in(given: str, glossary: dict[str, str] | None) -> "ScoredPairs":
    from cohortsift.readers.codebooks.wording_files import read_pairs
    from cohortsift.wording import expand
    from cohortsift.wording.finetune.pairs import ScoredPairs

    if not (match := _WITH_RANGE.fullmatch(given)):
        raise InputError(f'State the scale of the scores in "{given}", like this: {given}:0-5')
    path, low, high = Path(match[1]), float(match[2]), float(match[3])
    texts, scores = read_pairs(path, low, high)
    texts = [(expand(first, glossary), expand(second, glossary)) for first, second in texts]
    return ScoredPairs(path.name, texts, scores, low, high)


def _show(tuned: "Tuned", out: Path) -> None:
    if tuned.results:
        header = ("Unseen pairs", "Number", "Spearman before", "Spearman after")
        rows = [
            (each.name, f"{each.n_pairs:,}", f"{each.before:.3f}", f"{each.after:.3f}")
            for each in tuned.results
        ]
        show_table(header, rows, numeric=header[1:])
    else:
        say("Too little was held out to judge the model on.")
    say(
        f"Trained for {counted(tuned.steps, 'step')} on {tuned.device}. Use it with --encoder {out}"
    )
