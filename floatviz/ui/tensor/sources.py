"""Where a page's tensors come from, and who may see what has been worked out about them.

Examples and the checkpoint are public, so answers about them go in the server's cache. What a
visitor pastes or uploads, and every answer about it, is held by that visitor's session alone.
"""

import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

import cachetools

from floatviz.inputs.checkpoint import open_checkpoint
from floatviz.inputs.examples import example
from floatviz.inputs.tensors import MAX_UPLOADED_TENSORS, Tensor
from floatviz.server.cache import cached
from floatviz.simulate.arrays import Floats
from floatviz.simulate.casts import Profile, profile

Details = TypeVarTuple("Details")
T = TypeVar("T")

MAX_PRIVATE_ANSWERS = MAX_UPLOADED_TENSORS + 500
LARGE = 500_000  # values; work on more takes turns, so that its memory cannot add up

_large_work = threading.Lock()


class Source:
    """Named tensors, of which only the last one read stays in memory."""

    def __init__(self, kind: str, tensors: dict[str, Tensor], public: bool = False) -> None:
        self.kind, self.tensors = kind, tensors
        self._held: dict[tuple[str, bool], Floats] = {}
        self._lock = threading.Lock()
        self._answers: cachetools.Cache[Any, Any] = cachetools.LRUCache(MAX_PRIVATE_ANSWERS)
        remembered = cached if public else cachetools.cached(self._answers)
        self.answer = remembered(Source.work_out)

    def read(self, name: str, transposed: bool) -> Floats:
        with self._lock:
            if (name, transposed) not in self._held:
                self._held.clear()
                values = self.tensors[name].read()
                self._held[name, transposed] = values.mT.copy() if transposed else values
            return self._held[name, transposed]

    def work_out(self, name: str, transposed: bool, question: Any, *details: Any) -> Any:
        with _large_work if self.tensors[name].size > LARGE else nullcontext():
            return question(self.read(name, transposed), *details)

    def forget(self) -> None:
        """Free the data now, whatever still refers to this."""
        for store in (self.tensors, self._held, self._answers):
            store.clear()


@dataclass(frozen=True)
class Picked:
    source: Source
    name: str
    transposed: bool = False

    @property
    def tensor(self) -> Tensor:
        return self.source.tensors[self.name]

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self.tensor.shape or (1,)
        return (*shape[:-2], shape[-1], shape[-2]) if self.transposed else shape

    @property
    def values(self) -> Floats:
        """float32 or float64. They are shared, and must not be changed."""
        return self.source.read(self.name, self.transposed)

    @property
    def profile(self) -> Profile:
        return self.ask(profile)

    def ask(self, question: Callable[[Floats, *Details], T], *details: *Details) -> T:
        """`question(values, *details)`, remembered. Details are hashable, and answers small."""
        return self.source.answer(self.source, self.name, self.transposed, question, *details)

    def ask_afresh(self, question: Callable[[Floats, *Details], T], *details: *Details) -> T:
        """For an answer that is too large to remember."""
        return self.source.work_out(self.name, self.transposed, question, *details)


@cache
def of_example(name: str) -> Source:
    tensor = Tensor.of(example(name), "A generated example, not taken from a real network.")
    return Source(name, {name: tensor}, public=True)


@cache
def of_checkpoint(path: str) -> Source:
    return Source("model", open_checkpoint(Path(path)), public=True)
