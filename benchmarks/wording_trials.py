"""What the text-model benchmarks share: surveys to learn from, and the protocol as judge."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from benchmarks.common import SHARED
from benchmarks.quality.protocol import Task, auroc
from cohortsift.models.preparation import Preparation
from cohortsift.readers import read_cohort
from cohortsift.selection.guided.estimators import GuidedClassifier
from cohortsift.wording import EncoderSpec, Glossary, expand, similarity_of
from cohortsift.wording.finetune.surveys import SurveyPairs


def survey_pairs(survey: str) -> SurveyPairs:
    folder = SHARED / "surveys" / survey
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cohort = read_cohort(folder / "data.csv.gz", codebook=folder / "codebook.csv")
    # The derived outcomes repeat other questions.
    blocks = [
        replace(block, variables=[v for v in block.variables if not v.name.startswith("y_")])
        for block in cohort.blocks
    ]
    return SurveyPairs.of(survey, replace(cohort, blocks=tuple(blocks)))


def reworded(task: Task, glossary: Glossary) -> Task:
    return replace(
        task,
        wording={name: expand(text, glossary) for name, text in task.wording.items()},
        outcome_wording=[expand(text, glossary) for text in task.outcome_wording],
    )


def relevance_correlation(task: Task, encoder: EncoderSpec) -> float:
    """The correlation of similarity with true relevance: |r| with the outcome over all rows."""
    preparation = Preparation.fit(task.table)
    by_term = np.abs(preparation.transform(task.table).T @ (task.y - task.y.mean()))
    truth = np.zeros(task.table.shape[1])
    np.maximum.at(truth, preparation.variable, by_term)
    similarity = similarity_of(task.table.names, task.wording, task.outcome_wording, encoder)
    known = similarity.has_text
    return float(np.corrcoef(similarity.relevance[known], truth[known])[0, 1])


def guided_auroc(task: Task, encoder: EncoderSpec, n_rows: int, seeds: Iterable[int]) -> float:
    """The protocol's figure for one task: a question is kept for every ten training rows."""
    model = GuidedClassifier(
        n_rows // 10, wording=task.wording, outcome_wording=task.outcome_wording, encoder=encoder
    )
    scores = []
    for seed in seeds:
        train, test = task.split(n_rows, seed)
        model.fit(task.table.take(train), task.y[train])
        unseen = task.table.select(model.picks_).take(test)
        scores.append(auroc(task.y[test], model.predict_proba(unseen)[:, 1]))
    return float(np.mean(scores))


FIGURES = ("Similarity with true relevance", "AUROC at 100 rows", "AUROC at 200 rows")


def figures(tasks: Iterable[Task], encoder: EncoderSpec, seeds: Sequence[int]) -> np.ndarray:
    """A row a task, a column for each of ``FIGURES``."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* read only the start of")
        return np.array(
            [
                [
                    relevance_correlation(task, encoder),
                    *(guided_auroc(task, encoder, n_rows, seeds) for n_rows in (100, 200)),
                ]
                for task in tasks
            ]
        )


def means(by_task: np.ndarray) -> list[str]:
    return [f"{each:.3f}" for each in by_task.mean(axis=0)]


def gains(by_task: np.ndarray, baseline: np.ndarray) -> list[str]:
    """Mean differences on the same splits, each with its standard error over the tasks."""
    differences = by_task - baseline
    errors = differences.std(axis=0, ddof=1) / np.sqrt(len(differences))
    return [f"{m:+.4f} ± {e:.4f}" for m, e in zip(differences.mean(axis=0), errors, strict=True)]
