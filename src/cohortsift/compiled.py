"""How the kernels are compiled and cached."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts, which threads would contend
# for. They let go of the interpreter's lock, so that threads can share the cores.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# If it were not set, it would be inherited from whichever kernel calls first.
_OPTIONS["fastmath"] = False
_SUMMING = {"fastmath": {"reassoc", "nsz", "contract"}}


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, and cache beside the source or else in the user's cache folder."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS | options)(function))
    except RuntimeError:  # Neither place can be written to.
        return cast(Function, numba.njit(**_OPTIONS | options)(function))


def summing_kernel(function: Function) -> Function:
    """A kernel that adds several numbers at a time. Equal columns still give equal sums."""
    return kernel(function, **_SUMMING)


def inlined(function: Function) -> Function:
    """A part of a kernel, which Python cannot call."""
    compiler = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compiler(function))


def part(function: Function) -> Function:
    """A large part of a kernel, compiled once for all its callers. Its sums are as above."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS | _SUMMING)(function))


def template(function: Function) -> Function:
    """A part that takes other parts as arguments. Written into its caller, it can be cached."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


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
