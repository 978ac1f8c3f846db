"""Fine-tuning a text model, from scored pairs or from surveys. Training needs the models extra."""

from cohortsift.wording.finetune.pairs import PairDataset, ScoredPairs
from cohortsift.wording.finetune.run import DEFAULT_BASE, Tuned, finetune
from cohortsift.wording.finetune.surveys import SurveyDataset, SurveyPairs

__all__ = [
    "DEFAULT_BASE",
    "PairDataset",
    "ScoredPairs",
    "SurveyDataset",
    "SurveyPairs",
    "Tuned",
    "finetune",
]
