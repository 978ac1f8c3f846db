"""What the questions say: text encoders, similarity, the wording check and fine-tuning."""

from cohortsift.wording.check import check_wording
from cohortsift.wording.encoder import Encoder, warn_if_trained_on
from cohortsift.wording.loading import EncoderSpec, load_encoder
from cohortsift.wording.similarity import Similarity, shortlist, similarity_of
from cohortsift.wording.texts import Glossary, expand, indicator_text, texts_for

__all__ = [
    "Encoder",
    "EncoderSpec",
    "Glossary",
    "Similarity",
    "check_wording",
    "expand",
    "indicator_text",
    "load_encoder",
    "shortlist",
    "similarity_of",
    "texts_for",
    "warn_if_trained_on",
]
