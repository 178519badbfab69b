"""The first release's import path for `evaluate`, `sweep` and `repeat`, which still works."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name not in ("evaluate", "repeat", "sweep"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("floatviz"), name)
