"""This package's torch modules, for a process that must not import torch.

`remote.libraries.cast` has the real function's type, so mypy checks each job's arguments. At run
time it is only the function's name, and it turns into the function when the worker unpickles it.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

__all__ = ["compute_type", "hardware", "libraries", "linear", "model", "speed", "training"]


@dataclass(frozen=True)
class Function:
    name: str

    def __call__(self, *_: Any) -> None:
        raise TypeError(f"{self.name} runs only in the worker: make a Job of it.")

    def __reduce__(self) -> tuple[Any, ...]:
        return resolve_name, (self.name,)


@dataclass(frozen=True)
class _Module:
    _name: str

    def __getattr__(self, function: str) -> Function:
        return Function(f"floatviz.device.{self._name}:{function}")


if TYPE_CHECKING:
    from floatviz.device import compute_type, hardware, libraries, linear, model, speed, training
else:
    globals().update({name: _Module(name) for name in __all__})
