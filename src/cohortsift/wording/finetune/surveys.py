"""Learning from surveys: the cosine of two questions should track how their answers correlate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cohortsift.cohort import Cohort, Kind, Table
from cohortsift.errors import InputError, counted, listing
from cohortsift.wording.finetune.held_out import FEWEST_PAIRS, Batch, Evaluation, is_held_out
from cohortsift.wording.fingerprint import Fingerprint
from cohortsift.wording.texts import Glossary, texts_for

_STEPS = 360
_FEWEST_QUESTIONS = 8
_FEWEST_ANSWERING_BOTH = 30
_COMMONEST_LEVELS = 10
#: A batch is embedded in this many parts, by length, so that little of it is padding.
_PARTS = 4


@dataclass(frozen=True)
class SurveyPairs:
    """A survey's worded questions, and how strongly each two go together."""

    name: str
    texts: Sequence[str]
    #: |Spearman ρ|; NaN on the diagonal and where too few people answered both.
    strength: NDArray[np.float64]
    fingerprint: Fingerprint

    @classmethod
    def of(cls, name: str, cohort: Cohort, glossary: Glossary | None = None) -> Self:
        names = [
            each.name
            for each in cohort.variables.values()
            if each.wording and not each.set_aside and each.kind is not Kind.GENOTYPE
        ]
        if len(names) < _FEWEST_QUESTIONS:
            raise InputError(
                f"{name} has {counted(len(names), 'question')} with wording, and at least "
                f"{_FEWEST_QUESTIONS} are needed. Give its codebook."
            )
        table = Table.of_cohort(cohort, names)
        strength = _strength(table)
        usable = np.flatnonzero(~np.isnan(strength).all(axis=1))
        if len(usable) < _FEWEST_QUESTIONS:
            raise InputError(
                f"{name} has too few responses to learn from: a pair of questions counts when "
                f"{_FEWEST_ANSWERING_BOTH} people answered both. Use a larger survey."
            )
        texts, _ = texts_for(cohort, names, glossary)
        return cls(
            name,
            [texts[table.names[each]] for each in usable.tolist()],
            strength[np.ix_(usable, usable)],
            Fingerprint.of(name, cohort),
        )

    def as_evaluation(self, asked: NDArray[np.bool_] | None = None) -> Evaluation:
        """All pairs, or those with one of the given questions in them."""
        known = np.triu(~np.isnan(self.strength))
        if asked is None:
            return Evaluation(self.name, self.texts, np.argwhere(known), self.strength[known])
        known &= asked | asked[:, None]
        name = f"{self.name} (held-out questions)"
        return Evaluation(name, self.texts, np.argwhere(known), self.strength[known])


def _strength(table: Table) -> NDArray[np.float64]:
    """Each column is ranked once. A nominal one counts by its most telling answer."""
    terms: list[pd.Series] = []
    starts = []
    for column, nominal in zip(table.values().T, table.nominal, strict=True):
        starts.append(len(terms))
        answers = pd.Series(column)
        if nominal and answers.nunique() > 2:
            levels = answers.value_counts().index[:_COMMONEST_LEVELS]
            terms += [(answers == level).astype(float).mask(answers.isna()) for level in levels]
        else:
            terms.append(answers.rank())
    values = np.column_stack(terms)
    answered = (~np.isnan(values)).astype(float)
    values = np.nan_to_num(values)
    # Sums over the people who answered both; ranks and indicators make a constant's spread 0.
    both, sums = answered.T @ answered, values.T @ answered
    spread = both * ((values**2).T @ answered) - sums**2
    known = (both >= _FEWEST_ANSWERING_BOTH) & (spread > 1e-9 * sums**2)
    scale = np.sqrt(np.where(known & known.T, spread * spread.T, np.nan))
    by_term = np.abs(both * (values.T @ values) - sums * sums.T) / scale
    strength: NDArray[np.float64] = np.fmax.reduceat(np.fmax.reduceat(by_term, starts), starts, 1)
    np.fill_diagonal(strength, np.nan)
    return strength


class SurveyDataset:
    """Surveys to train on, less a held-out share of their questions, and others to test on."""

    objective = "1 − the correlation between cosines and |Spearman ρ|, over questions of one survey"
    learning_rate = 6e-5
    batch_size = 48

    def __init__(
        self,
        surveys: Sequence[SurveyPairs],
        tests: Sequence[SurveyPairs] = (),
        *,
        hold_out: float = 0.2,
        seed: int = 0,
    ) -> None:
        self.fingerprints = [survey.fingerprint for survey in surveys]
        trained = [each.sets for each in self.fingerprints]
        if both := [test.name for test in tests if test.fingerprint.sets in trained]:
            raise InputError(f"{listing(both)} is given to train on and to test on. Choose one.")
        self._surveys = surveys
        held = [np.array([is_held_out(text, hold_out, seed) for text in s.texts]) for s in surveys]
        self._trained_on = [np.flatnonzero(~each) for each in held]
        if min(map(len, self._trained_on)) < 3:
            raise InputError("Too few questions are left to train on. Lower --hold-out.")
        evaluations = [
            *map(SurveyPairs.as_evaluation, tests),
            *map(SurveyPairs.as_evaluation, surveys, held),
        ]
        self.evaluations = [each for each in evaluations if len(each.pairs) >= FEWEST_PAIRS]
        self.sources = [
            (each.name, f"{len(questions):,} questions, {each.fingerprint.n_rows:,} responses")
            for each, questions in zip(surveys, self._trained_on, strict=True)
        ]

    def batches(self, size: int, steps: int | None, random: np.random.Generator) -> list[Batch]:
        # Square-root sampling: a long survey counts for more, but cannot swamp the others.
        shares = np.sqrt([len(questions) for questions in self._trained_on])
        batches = []
        for which in random.choice(len(shares), steps or _STEPS, p=shares / shares.sum()).tolist():
            texts, drawn = self._surveys[which].texts, random.permutation(self._trained_on[which])
            questions = sorted(drawn[:size].tolist(), key=lambda each: len(texts[each]))
            batches.append([{"text": texts[each], "label": [which, each]} for each in questions])
        return batches

    def loss(self, network: Any) -> Any:
        import torch

        surveys = self._surveys

        class CorrelationLoss(torch.nn.Module):
            def __init__(self) -> None:
                super().__init__()
                self.model = network

            def forward(self, features: list[dict[str, Any]], labels: Any) -> Any:
                parts = [self.model(part)["sentence_embedding"] for part in _parts(features[0])]
                vectors = torch.nn.functional.normalize(torch.cat(parts))
                which, questions = labels.T.tolist()
                strength = surveys[which[0]].strength[np.ix_(questions, questions)]
                wanted = torch.tensor(strength, dtype=vectors.dtype, device=vectors.device)
                cosines, wanted = (vectors @ vectors.T)[~wanted.isnan()], wanted[~wanted.isnan()]
                return 1 - torch.cosine_similarity(
                    cosines - cosines.mean(), wanted - wanted.mean(), dim=0
                )

        return CorrelationLoss()


def _parts(features: dict[str, Any]) -> list[dict[str, Any]]:
    """A tokenized batch in runs of rows, each without the padding that none of its rows needs."""
    mask = features["attention_mask"]
    tensors = [key for key, each in features.items() if getattr(each, "shape", ()) == mask.shape]
    size = -(-len(mask) // _PARTS)
    runs = [slice(start, start + size) for start in range(0, len(mask), size)]
    return [
        features | {key: features[key][run][:, mask[run].any(dim=0)] for key in tensors}
        for run in runs
    ]
