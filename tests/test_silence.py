import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cohortsift.silence import silenced


def test_one_thread_is_silenced_without_another_and_only_for_a_while():
    with warnings.catch_warnings(record=True, action="always") as heard:
        with silenced(), ThreadPoolExecutor(1) as other:
            warnings.warn("Silenced.", FutureWarning, stacklevel=1)
            np.log(0)
            other.submit(warnings.warn, "From another thread.").result()
        warnings.warn("Afterwards.", stacklevel=1)
    assert [str(each.message) for each in heard] == ["From another thread.", "Afterwards."]
