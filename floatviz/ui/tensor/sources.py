"""Where a page's tensors come from, and who may see what has been worked out about them.

Examples and the checkpoint are public, so answers about them go in the server's cache. Every
answer about a paste or an upload is held by that source alone. The values in a file never enter
the server: a worker reads them, and answers.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

import cachetools
import numpy as np

from floatviz.inputs.examples import example
from floatviz.inputs.tensors import MAX_UPLOADED_TENSORS, Tensor
from floatviz.server import cache as server_cache
from floatviz.server import tensor_jobs
from floatviz.server.disk import Space
from floatviz.server.jobs import Job
from floatviz.server.tensor_jobs import OnDisk, Request
from floatviz.simulate.arrays import Floats
from floatviz.simulate.casts import Profile, profile
from floatviz.ui import live

Details = TypeVarTuple("Details")
T = TypeVar("T")

MAX_PRIVATE_ANSWERS = MAX_UPLOADED_TENSORS + 500
_LARGE_VALUES = 8_000_000
# A long list of questions is cut into jobs of a second or two, so that others get their turn.
_VALUES_IN_A_JOB, _REQUESTS_IN_A_JOB = 120_000_000, 1_000

_UNKNOWN = object()


class Source:
    """Named tensors, and the answers that are known about them."""

    def __init__(self, kind: str, tensors: dict[str, Tensor], public_name: str | None = None):
        self.kind, self.tensors, self._public_name = kind, tensors, public_name
        self.is_in_page = not any(isinstance(each.fetch, OnDisk) for each in tensors.values())
        private: cachetools.Cache[Any, Any] = cachetools.LRUCache(MAX_PRIVATE_ANSWERS)
        self._known = server_cache.results if public_name else private

    def answers(self, requests: Sequence[Request], doing: str) -> list[Any]:
        """An answer to each request. Those that are not yet known are worked out together."""
        with server_cache.lock:
            found = {
                each: self._known.get((self._public_name, each), _UNKNOWN) for each in requests
            }
        unknown = [request for request, answer in found.items() if answer is _UNKNOWN]
        sizes = [self.tensors[request.name].size for request in unknown]
        total = sum(sizes) or 1
        shares = [done / total for done in accumulate(sizes, initial=0)][:-1]
        for batch in _batches(sizes):
            answered = self._work_out(unknown[batch], shares[batch], doing)
            for request, answer in zip(unknown[batch], answered, strict=True):
                with server_cache.lock:
                    found[request] = self._known[self._public_name, request] = answer
        return [found[request] for request in requests]

    def _work_out(self, requests: list[Request], shares: list[float], doing: str) -> list[Any]:
        tensors = {request.name: self.tensors[request.name] for request in requests}
        job = Job.reporting(tensor_jobs.answers, tensors, requests, shares)
        if self.is_in_page:
            return job.call()
        job = job.large(any(tensor.size > _LARGE_VALUES for tensor in tensors.values()))
        return live.run(job.shared() if self._public_name else job, doing)


def _batches(sizes: list[int]) -> Iterator[slice]:
    start = values = 0
    for end, size in enumerate(sizes, 1):
        values += size
        if values >= _VALUES_IN_A_JOB or end - start == _REQUESTS_IN_A_JOB or end == len(sizes):
            yield slice(start, end)
            start, values = end, 0


@dataclass(frozen=True)
class Picked:
    source: Source
    name: str
    transposed: bool = False
    # Where every wait is shown. A placeholder for each would shift the page between runs.
    status: AbstractContextManager[Any] = field(default_factory=nullcontext)

    @property
    def tensor(self) -> Tensor:
        return self.source.tensors[self.name]

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self.tensor.shape or (1,)
        return (*shape[:-2], shape[-1], shape[-2]) if self.transposed else shape

    @property
    def profile(self) -> Profile:
        return self.ask(profile)

    def request(self, question: Callable[..., Any], *details: Any) -> Request:
        return Request(self.name, self.transposed, question, details)

    def ask(self, question: Callable[[Floats, *Details], T], *details: *Details) -> T:
        """`question(values, *details)`, remembered. Details are hashable, and answers small."""
        return self.answers([self.request(question, *details)])[0]

    def answers(self, requests: Sequence[Request], doing: str = "Counting the values") -> list[Any]:
        with self.status:
            return self.source.answers(requests, doing)

    def array(self, question: Callable[[Floats, *Details], Floats], *details: *Details) -> Floats:
        """An answer that is too large to remember. It must not be changed.

        From a worker it comes as a mapped file, so a page that waits with it holds no memory.
        """
        if self.source.is_in_page:
            return question(tensor_jobs.values_of(self.tensor, self.transposed), *details)
        space = Space()
        try:
            path, request = space.path / "answer.npy", self.request(question, *details)
            with self.status:
                live.run(self.saving(request, path), "Reading the tensor")
            return np.asarray(np.load(path, mmap_mode="c"))
        finally:
            space.release()

    def saving(self, request: Request, path: Path) -> Job[None]:
        """The job that writes a large answer to `path`."""
        job = Job.of(tensor_jobs.save_answer, self.tensor, request, path)
        return job.large(self.tensor.size > _LARGE_VALUES)


@cache
def of_example(name: str) -> Source:
    tensor = Tensor.of(example(name), "A generated example, not taken from a real network.")
    return Source(name, {name: tensor}, public_name=name)


@cache
def of_checkpoint(path: str) -> Source:
    job = Job.of(tensor_jobs.describe_checkpoint, Path(path)).shared()
    return Source("model", live.run(job, "Opening the checkpoint"), public_name=path)
