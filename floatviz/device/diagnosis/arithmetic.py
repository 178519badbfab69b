"""The hook through which every operation of a run passes, and which knows where each came from."""

import linecache
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from floatviz.device.diagnosis.calls import Call, first_float
from floatviz.device.diagnosis.copies import address_of, weights_of
from floatviz.device.diagnosis.records import Source

_TORCH, _HERE = Path(torch.__file__).parent, Path(__file__).parent


class Arithmetic(TorchDispatchMode):
    """Runs each operation as torch would, but for three things.

    Random numbers are drawn in fp32, so every precision gets the same ones. If `simulates`, a
    16-bit matrix product is done in fp32 and rounded once, which most CPUs do far sooner. And
    what a model writes to its own weights is undone afterwards, since its copies share them.
    """

    def __init__(self, simulates: bool) -> None:
        super().__init__()
        self.simulates = simulates
        self.has_simulated = False
        self.weights: set[int] = set()
        self._overwritten: list[tuple[Tensor, Tensor]] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operation imports torch's compiler, which takes seconds

    @contextmanager
    def over(self, model: nn.Module) -> Iterator[None]:
        self.weights = {address_of(weight) for weight in weights_of(model)} - {0}
        try:
            with self:
                yield
        finally:
            while self._overwritten:
                weight, before = self._overwritten.pop()
                weight.copy_(before)

    def __torch_dispatch__(
        self, function: Any, _: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        call = Call(function, args, kwargs or {})
        if not call.kernel.computes:
            return call.run()
        for tensor in call.written():
            if address_of(tensor) in self.weights:
                self._overwritten.append((tensor.data, tensor.clone()))
        return self.perform(call)

    def perform(self, call: Call) -> Any:
        return self.compute(call)[0]

    def compute(self, call: Call) -> tuple[Any, Any]:
        """The result, and the fp32 result that it was rounded from, if there was one."""
        is_simulated = self.simulates and call.kernel.is_product
        if (is_simulated or call.kernel.is_draw) and (dtype := call.low_dtype()):
            self.has_simulated |= is_simulated
            true = call.in_fp32()
            return call.rounded(true, dtype), true
        return call.run(), None


class Place(NamedTuple):
    """Names an operation alike in two runs, even if one takes a branch that the other does not."""

    module: str
    source: Source | None
    name: str
    repeat: int


class Observer(Arithmetic):
    """Also keeps track of the module that is running. Use it only on a copy: it adds hooks."""

    def __init__(self, simulates: bool) -> None:
        super().__init__(simulates)
        self.modules = [""]  # the innermost is last
        self.called: dict[str, None] = {"": None}  # in the order of their first calls
        self._repeats: Counter[tuple[str, Source | None, str]] = Counter()

    @contextmanager
    def over(self, model: nn.Module) -> Iterator[None]:
        for name, module in model.named_modules():
            module.register_forward_pre_hook(partial(self._enter, name), prepend=True)
            module.register_forward_hook(partial(self._leave, name))
        with super().over(model):
            yield

    def _enter(self, name: str, *_: Any) -> None:
        self.modules.append(name)
        self.called[name] = None

    def _leave(self, name: str, *_: Any) -> None:
        while self.modules.pop() != name:
            pass  # an inner module raised, and this one caught the exception

    def place_of(self, call: Call, result: Any) -> Place | None:
        """Call it once for each operation. One that gives no floats has no place."""
        if first_float(result) is None:
            return None
        name = call.kernel.name
        if name == "_to_copy":
            name = "cast" if call.args[0].is_floating_point() else "to_float"
        return self.place_named(name)

    def place_named(self, name: str) -> Place:
        site = self.modules[-1], source_of(sys._getframe()), name
        self._repeats[site] += 1
        return Place(*site, self._repeats[site])


def source_of(frame: FrameType | None) -> Source | None:
    """The innermost line outside torch or, in a model that is all torch's, of a `forward`."""
    in_torch = None
    while frame and _owner(frame.f_code.co_filename) == _HERE:
        frame = frame.f_back
    while frame:
        file = frame.f_code.co_filename
        owner = _owner(file)
        if owner is None:
            return _source(file, frame.f_lineno)
        if frame.f_code.co_name == "forward":
            in_torch = in_torch or _source(file, frame.f_lineno)
        if owner == _HERE and frame.f_code.co_name == "run":
            break  # the rest of the stack is the caller's
        frame = frame.f_back
    return in_torch


@cache
def _owner(file: str) -> Path | None:
    return next((folder for folder in (_TORCH, _HERE) if Path(file).is_relative_to(folder)), None)


def _source(file: str, line: int) -> Source:
    return Source(file, line, linecache.getline(file, line).strip())
