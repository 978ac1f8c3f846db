"""The wording that a study's selectors read, embedded once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cohortsift import checks
from cohortsift.cohort import Cohort, Table, Variable
from cohortsift.errors import counted
from cohortsift.readers.codebooks.wording_files import read_glossary
from cohortsift.selection.scorers import indicator_texts
from cohortsift.settings import Settings
from cohortsift.study.prepare.outcome.definition import Definition
from cohortsift.wording import (
    Encoder,
    EncoderSpec,
    Similarity,
    expand,
    load_encoder,
    similarity_of,
    texts_for,
    warn_if_trained_on,
)
from cohortsift.wording.concepts import Matches, matches_in, reads_concepts


@dataclass(frozen=True)
class StudyWording:
    texts: dict[str, str] = field(default_factory=dict)
    outcome: Sequence[str] = ()
    #: How many variables have only their name to go by.
    n_unworded: int = 0
    encoders: dict[str, Encoder] = field(default_factory=dict)
    #: By encoder: what it was fine-tuned on.
    fine_tuning: dict[str, str] = field(default_factory=dict)
    #: What the table of concepts takes the variables to be, if it is used.
    concepts: Matches | None = None

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        table: Table,
        outcome: Definition,
        settings: Settings,
        specs: Sequence[EncoderSpec] = (),
        with_indicators: bool = False,
        with_concepts: bool = False,
    ) -> "StudyWording":
        if not settings.wording:
            return cls()
        glossary = read_glossary(settings.glossary) if settings.glossary else None
        wording, n_unworded = texts_for(cohort, table.names, glossary)
        outcome_texts = [expand(text, glossary) for text in settings.outcome_text]
        outcome_texts = outcome_texts or list(
            texts_for(cohort, [each.name for each in outcome.asked], glossary)[0].values()
        )
        if not wording or not outcome_texts:
            return cls()
        every_text = [*wording.values(), *outcome_texts]
        if with_indicators:
            every_text += [
                text for each in indicator_texts(table, wording).values() for text in each
            ]
        encoders, fine_tuning = dict[str, Encoder](), {}
        loaded = [load_encoder(spec) for spec in specs or settings.encoder or [None]]
        for number, encoder in enumerate(loaded, 1):
            warn_if_trained_on(encoder, cohort)
            name = f"{encoder.name} ({number})" if encoder.name in encoders else encoder.name
            encoders[name] = encoder.frozen(every_text)
            fine_tuning[name] = ", ".join(encoder.tuned_on) or "none"
        if n_unworded:
            checks.note(
                "no-wording",
                f"{counted(n_unworded, 'variable')} had no wording, so the column's name stood in. "
                "A --codebook gives wording.",
            )
        items = {name: _item_of(cohort.variables[name], text) for name, text in wording.items()}
        concepts = _concepts(table, items, outcome_texts, loaded) if with_concepts else None
        return cls(wording, outcome_texts, n_unworded, encoders, fine_tuning, concepts)

    def similarity(self, names: Sequence[str], encoder: str | None = None) -> Similarity:
        chosen = self.encoders.get(encoder or next(iter(self.encoders), ""))
        return similarity_of(names, self.texts, self.outcome, chosen)

    def nearest_to_outcome(self, names: Sequence[str]) -> NDArray[np.float64] | None:
        """Each variable's highest cosine with any one of the outcome's texts."""
        if not self.encoders:
            return None
        found = self.similarity(names)
        nearest = np.full(len(names), np.nan)
        nearest[found.has_text] = (found.text_vectors @ found.outcome_vectors.T).max(axis=1)
        return nearest


def _item_of(variable: Variable, text: str) -> str:
    """In "NIMAP, lowest in the first 48 hours", the ending alone would find a concept."""
    if variable.summary is None:
        return text
    from cohortsift.readers.records.summaries import without_ending  # It is slow to load.

    return without_ending(text, variable.summary)


def _concepts(
    table: Table, wording: dict[str, str], outcome: Sequence[str], encoders: Sequence[Encoder]
) -> Matches | None:
    """Every encoder of a grid gets the same, so that the table favours none of them."""
    why = "it is matched by the default text model only"
    if encoder := next(filter(reads_concepts, encoders), None):
        if found := matches_in(table, wording, outcome, encoder):
            return found
        why = "it does not know the outcome, or knows too few variables, by their wording"
    checks.note("no-concepts", f"The built-in table of concepts was not used: {why}.")
    return None
