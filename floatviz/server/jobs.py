"""A job: one call, to be made in the worker process.

Job.of(remote.casts.cast, code, "float16")       one visitor's, and never remembered
Job.of(remote.hardware.devices).shared()         run once for all who ask the same
Job.in_slices(remote.speed.finish, series)       a generator, which lets other jobs in
"""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, ParamSpec, TypeVar

from floatviz.device.records import Slices

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

Environment = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Job(Generic[T]):
    call: "partial[Any]"
    is_sliced: bool = False
    environment: Environment = ()
    key: bytes | None = None  # jobs with the same key share one run, and its result is cached

    @staticmethod
    def of(function: Callable[P, R], *arguments: P.args, **named: P.kwargs) -> "Job[R]":
        return Job(partial(function, *arguments, **named))

    @staticmethod
    def in_slices(
        function: Callable[P, Slices[R]], *arguments: P.args, **named: P.kwargs
    ) -> "Job[R]":
        return Job(partial(function, *arguments, **named), is_sliced=True)

    def under(self, environment: Environment) -> "Job[T]":
        """The same job, in a process that has these environment variables."""
        return replace(self, environment=environment)

    def shared(self, name: object = None) -> "Job[T]":
        """The same job, shared with all who give the same `name` or else the same arguments.

        Never share a job that is made from an upload.
        """
        arguments = (self.call.args, self.call.keywords) if name is None else name
        request = pickle.dumps((self.call.func, arguments, self.environment))
        return replace(self, key=hashlib.sha256(request).digest())
