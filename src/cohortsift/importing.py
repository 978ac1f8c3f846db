"""Importing the libraries without waiting for the garbage collector."""

import gc
import sys
from importlib import import_module
from types import ModuleType

#: Python 3.12 freezes a few hundred objects of its own. A program that freezes has thousands.
_FROZEN_BY_PYTHON = 1000


def collect_rarely() -> None:
    """For a process of our own, which would search the libraries' objects again and again."""
    gc.set_threshold(100_000)


def imported(module: str) -> ModuleType:
    """They make half a million objects that live to the end, and a search would find no garbage."""
    if module in sys.modules or not gc.isenabled() or gc.get_freeze_count() > _FROZEN_BY_PYTHON:
        return import_module(module)
    gc.disable()
    try:
        return import_module(module)
    finally:
        gc.freeze()  # Frozen and thawed, they count as old, and are seldom searched.
        gc.unfreeze()
        gc.enable()
