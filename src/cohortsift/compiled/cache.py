"""Kernels kept on disk: in NUMBA_CACHE_DIR, beside the source, or else in the user's cache.

numba's own cache notices a change only in a kernel's own file, so after an upgrade it would run
the old parts from other files. It also loads the whole compiler before it reads a kernel. And it
tries each folder with ``tempfile``, which on Windows never returns from one that is read-only.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import llvmlite
import numba
import numpy as np
from llvmlite.binding import add_symbol
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

_COMPILER = repr((numba.__version__, llvmlite.__version__)).encode() + b"".join(
    path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))
)
_USERS_CACHE = user_cache_path("cohortsift") / "kernels"


@cache
def fingerprint(module: str) -> bytes:
    """Of a module's source, and of what it imports by name that a kernel can use.

    It is taken as the module loads, since the files may be replaced under a running process.
    """
    names = vars(sys.modules[module])
    digest = sha256(_COMPILER + Path(names["__file__"]).read_bytes())
    for value in list(names.values()):
        if _is_constant(value):
            digest.update(repr(value.tolist() if type(value) is np.ndarray else value).encode())
        elif _is_compiled(value) and value.__module__ != module:
            digest.update(fingerprint(value.__module__))
    return digest.digest()


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | np.number | np.ndarray)


def _is_compiled(value: Any) -> bool:
    """A kernel, a part, an intrinsic, or a named tuple, whose fields a kernel reads by position."""
    if isinstance(value, type):
        return issubclass(value, tuple) and hasattr(value, "_fields")
    return isinstance(value, numba.core.dispatcher.Dispatcher | numba.core.extending._Intrinsic)


class _Callee(NamedTuple):
    module: str
    name: str
    signature: Any
    #: What its caller knows it as. Each process that compiles it gives it another name.
    symbol: str

    def load(self) -> None:
        kernel = getattr(sys.modules[self.module], self.name)
        kernel.compile(self.signature)
        found = kernel.overloads[self.signature]
        add_symbol(self.symbol, found.library.get_pointer_to_function(found.fndesc.mangled_name))


class KernelCache(NullCache):
    """One file for each signature, replaced whole, so that processes can compile side by side."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._source = function, fingerprint(function.__module__)

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        """The best place first."""
        if not (source := Path(self._function.__code__.co_filename)).is_file():
            return []
        variant = signature, context.codegen().magic_tuple(), sys.implementation.cache_tag
        name = f"{source.stem}.{self._function.__name__}-{_short(variant)}.nbc"
        own = f"{source.parent.name}-{_short(str(source.parent))}"
        if chosen := numba.config.CACHE_DIR:
            return [Path(chosen, own, name)]
        return [source.parent / "__pycache__" / name, _USERS_CACHE / own / name]

    def _seal(self, code: bytes) -> bytes:
        return sha256(self._source + code).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context):
            try:
                stored = path.read_bytes()
            except OSError:
                continue
            seal, code = stored[:32], stored[32:]
            if seal == self._seal(code):  # Otherwise it is of other source, or was cut short.
                callees, reduced = pickle.loads(code)
                for callee in callees:
                    callee.load()
                return self._noted(signature, CompileResult._rebuild(context, *reduced))
        return None

    def _noted(self, signature: Any, result: Any) -> Any:
        where = self._function.__module__, self._function.__name__
        result.library.as_callee = _Callee(*where, signature, result.fndesc.mangled_name)
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        self._noted(signature, result)
        if result.library.has_dynamic_globals:  # Addresses that hold only in this process.
            return
        for path in self._paths(signature, result.target_context):
            code = dumps((result.library.callees, result._reduce()))
            with suppress(OSError):  # Read-only or full, or Windows has the file open elsewhere.
                _replace(path, self._seal(code) + code)
                return


def _short(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:12]


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid4().hex[:8]}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
