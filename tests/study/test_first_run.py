import subprocess
import sys

import pytest

from cohortsift.compiled import kernel
from cohortsift.parallel import Cores
from cohortsift.study import first_run

STUDIES = """
import gc, cohortsift as cs
from numba.core.dispatcher import Dispatcher
from cohortsift.study import first_run

def loaded():
    kernels = [each for each in gc.get_objects() if type(each).__base__ is Dispatcher]
    return {(each.__name__, signature) for each in kernels for signature in each.signatures}

for number in range(len(first_run.KERNELS)):
    first_run._compile(number)
ahead = loaded()
assert ahead
quick = dict(k=3, bootstraps=2, folds=2, repeats=1, wording=False, jobs=1)
pain, heart = cs.simulate_pain(), cs.simulate_survival()
cs.select(pain.data, pain.outcome, codebook=pain.codebook, **quick)
events = dict(time="days", case="Died", competing="Transplant")
cs.select(heart.data, heart.outcome, codebook=heart.codebook, **events, **quick)
print(*loaded() - ahead, end="")
"""


@pytest.mark.slow
def test_default_studies_call_no_kernel_that_was_not_compiled_ahead():
    assert not subprocess.check_output([sys.executable, "-c", STUDIES], text=True)


def test_what_the_cache_lacks_is_compiled_by_the_time_the_study_is_prepared(monkeypatch):
    doubled = kernel(eval("lambda number: 2 * number"))
    monkeypatch.setattr(first_run, "KERNELS", [{doubled: (0.5,)}])

    def prepare():
        return len(doubled.signatures)

    # With no worker there is nobody to share with, and kernels wait until they are called.
    assert first_run.while_compiling(prepare, Cores(), is_survival=False) == 0
    assert not doubled.signatures
    # A worker that never comes leaves the work to this process, after the preparing.
    monkeypatch.setattr("cohortsift.parallel._borrow", lambda: None)
    assert first_run.while_compiling(prepare, Cores(1, 1), is_survival=False) == 0
    assert len(doubled.signatures) == 1
