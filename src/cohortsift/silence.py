"""Silencing other libraries' warnings in one thread, where Python's filters hold for them all."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_silenced = ContextVar("is_silenced", default=False)
_filtering = threading.Lock()


class _WhileSilenced(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_silenced.get()


class _Silenced(Warning, metaclass=_WhileSilenced):
    """As a filter's category, it matches every warning within ``silenced``, and none outside."""


@contextmanager
def silenced() -> Iterator[None]:
    with _filtering:  # The first filter that matches decides, and a program may add its own.
        if not warnings.filters or warnings.filters[0][2] is not _Silenced:
            warnings.simplefilter("ignore", _Silenced)
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)
