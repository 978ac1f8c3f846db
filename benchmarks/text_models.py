"""What fine-tuning and a glossary are worth. Needs the models extra.

Pairs are trained for fewer steps than the command's default, so that they take minutes on a CPU.
"""

import argparse
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import SHARED, machine, print_table
from benchmarks.quality.protocol import CONFIRMATION, DEVELOPMENT, SEEDS, tasks
from benchmarks.wording_trials import FIGURES, figures, gains, means, reworded, survey_pairs
from cohortsift.readers.codebooks.wording_files import read_glossary, read_pairs
from cohortsift.wording import check_wording, load_encoder
from cohortsift.wording.finetune.pairs import PairDataset, ScoredPairs
from cohortsift.wording.finetune.run import finetune
from cohortsift.wording.finetune.surveys import SurveyDataset

SCALES = {
    "stsb_train": (0, 5),
    "stsb_test": (0, 5),
    "sts_companion": (0, 5),
    "bio_simlex": (0, 10),
    "bio_simverb": (0, 10),
    "mayosrs": (1, 10),
}
GENERAL = ("stsb_train", "sts_companion")
CLINICAL = ("bio_simlex", "bio_simverb", "mayosrs")
RECIPES = {"general": GENERAL, "clinical": CLINICAL, "combined": GENERAL + CLINICAL}
PAIR_STEPS = 60


def scored_pairs(name: str) -> ScoredPairs:
    low, high = SCALES[name]
    return ScoredPairs(
        name, *read_pairs(SHARED / "similarity" / f"{name}.csv", low, high), low, high
    )


def pairs(scratch: Path, quick: bool) -> None:
    files, steps = {name: scored_pairs(name) for name in SCALES}, 1 if quick else PAIR_STEPS
    test = files["stsb_test"]
    test = test.where([not quick or row < 20 for row in range(len(test.texts))])
    # The held-out share depends on a pair's text alone, so no recipe trains on these.
    evaluations = PairDataset([files[name] for name in CLINICAL], [test]).evaluations

    def marks(folder: Path | None) -> list[str]:
        encoder = load_encoder(folder)
        return [f"{each.spearman(encoder.embed(each.texts)):.3f}" for each in evaluations]

    rows = [("none", *marks(None))]
    for recipe, names in RECIPES.items():
        dataset = PairDataset([files[name] for name in names], [test])
        dataset.evaluations = []  # Every recipe is scored on the same ones instead.
        rows.append((recipe, *marks(finetune(dataset, scratch / recipe, steps=steps).folder)))
    print(f"Spearman on unseen pairs: all-MiniLM-L6-v2, {steps} steps of 32 pairs.")
    print_table(
        ("Recipe", *(f"{each.name}, {len(each.pairs):,} pairs" for each in evaluations)), rows
    )


def surveys(scratch: Path, quick: bool) -> None:
    steps, seeds = (1, SEEDS[:1]) if quick else (None, SEEDS)
    left_out = CONFIRMATION[-1:] if quick else CONFIRMATION
    dataset = SurveyDataset([survey_pairs(name) for name in DEVELOPMENT], hold_out=0)
    tuned = finetune(dataset, scratch / "surveys", steps=steps)
    before, after = (figures(tasks(left_out), each, seeds) for each in (None, tuned.folder))
    print(
        f"Trained on {', '.join(DEVELOPMENT)} with the command's defaults; "
        f"the guided method on the {len(before)} tasks of {', '.join(left_out)}."
    )
    _print_change("Fine-tuned", before, after)


def glossary(scratch: Path, quick: bool) -> None:
    seeds = SEEDS[:1] if quick else range(50)
    meanings = read_glossary(Path(__file__).with_name("help_glossary.csv"))
    terse = list(tasks(["help_baseline"]))
    before = figures(terse, None, seeds)
    after = figures([reworded(task, meanings) for task in terse], None, seeds)
    flagged = [
        len({each.variable for each in check_wording(terse[0].wording, glossary=given)})
        for given in (None, meanings)
    ]
    print(
        f"help_baseline, {len(terse)} tasks, {len(seeds)} seeds, with a model-written glossary of "
        f"{len(meanings)} terms. Questions that the check flags: {flagged[0]}, then {flagged[1]}."
    )
    _print_change("With the glossary", before, after)


def _print_change(label: str, before, after) -> None:
    rows = [("Plain", *means(before)), (label, *means(after))]
    print_table(("", *FIGURES), [*rows, ("Gain ± standard error", *gains(after, before))])


SECTIONS = {section.__name__: section for section in (pairs, surveys, glossary)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; default all")
    parser.add_argument("--quick", action="store_true", help="only see that it runs")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    warnings.filterwarnings("ignore", ".* only the start of")
    print(machine(), end="\n\n")
    with TemporaryDirectory() as scratch:
        for name in options.sections or SECTIONS:
            SECTIONS[name](Path(scratch), options.quick)


if __name__ == "__main__":
    main()
