"""How the kernels are compiled and cached."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from cohortsift.compiled.cache import KernelCache, fingerprint
from cohortsift.compiled.pipeline import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts, which threads would contend
# for. They let go of the interpreter's lock, so that threads can share the cores.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# If these were not set, they would be inherited from whichever kernel calls first.
_OPTIONS |= {"fastmath": False, "forceinline": False}
_SUMMING = {"fastmath": {"reassoc", "nsz", "contract"}}


def _compiled(function: Function, **options: Any) -> Function:
    fingerprint(function.__module__)
    return cast(Function, numba.njit(pipeline_class=Compiler, **_OPTIONS | options)(function))


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, and keep the result for later runs."""
    compiled = _compiled(function, **options)
    compiled._cache = KernelCache(function)  # type: ignore[attr-defined]
    return compiled


def summing_kernel(function: Function) -> Function:
    """A kernel that adds several numbers at a time. Equal columns still give equal sums."""
    return kernel(function, **_SUMMING)


def inlined(function: Function) -> Function:
    """A part of a kernel, which Python cannot call."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True)


def part(function: Function) -> Function:
    """A large part of a kernel, compiled once for all its callers. Its sums are as above."""
    return _compiled(function, no_cpython_wrapper=True, **_SUMMING)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view for a kernel, which would be compiled twice if only some inputs were writable."""
    view = array.view()
    view.flags.writeable = False
    return view


def dense(array: Any, dtype: type = float) -> NDArray[Any]:
    """One type and layout for a kernel's input, as each other would be compiled afresh."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable else array.copy()  # type: ignore[no-any-return]


_listener = ContextVar[event.Listener | None]("listener", default=None)


@contextmanager
def on_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """Call ``tell`` once if a kernel is not in the cache, before the wait for it begins."""

    class Listener(event.Listener):
        told = False

        def on_start(self, _: Any) -> None:
            if not self.told and _listener.get() is self:  # numba tells of every thread.
                self.told = True
                tell()

        def on_end(self, _: Any) -> None:
            pass

    token = _listener.set(listener := Listener())
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        _listener.reset(token)
