"""The built-in table of concepts, and what it takes a cohort's variables to be."""

from cohortsift.wording.concepts.matching import (
    MIXTURE,
    Matches,
    matches_in,
    matches_of,
    reads_concepts,
)

__all__ = ["MIXTURE", "Matches", "matches_in", "matches_of", "reads_concepts"]
