"""Long haplotypes, whose many variants would crowd out every other locus."""

import numpy as np
from numpy.typing import NDArray

from cohortsift.selection.guided.sample import Sample
from cohortsift.selection.guided.terms import Floats

#: A variant leads a locus from this z². Those with this r² to it echo it.
_LEADING, _ECHO = 25, 0.3
MOST_ECHOES, _MOST_LOCI = 20, 5


def voices_of(sample: Sample, is_variant: NDArray[np.bool_]) -> Floats:
    """How much each term counts. Like questions each add to a trait, so they all count in full."""
    voices, left = np.ones(len(is_variant)), sample.z_squared * is_variant
    for _ in range(_MOST_LOCI):
        if left.max() < _LEADING:
            break
        echoes = (left > 0) & (sample.correlations_with(lead := int(left.argmax())) ** 2 > _ECHO)
        voices[echoes] = min(1, MOST_ECHOES / sample.terms.stands_for[echoes].sum())
        voices[lead], left[echoes] = 1, 0
    return voices
